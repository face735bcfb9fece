"""Cells as values: a number as itself, a word as a code that stands for it, and missing as NaN."""

import hashlib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl
import pyarrow as pa

from covey.kernels.tiles import Array
from covey.tables.dates import read_dates
from covey.tables.numbers import Evidence, Mark, Misfits, is_missing, read_numbers
from covey.tables.pieces import is_numeric, side_by_side
from covey.tables.table import Table

_WIDE, _STACKED = 32, 256  # columns


@dataclass(frozen=True)
class Days:
    """Dates as days since 1970."""

    spelling: str | None  # None if they are stored as dates


# How a column is read: as numbers with this decimal mark, as words, or as dates.
Reading = Mark | Literal["word"] | Days
Readings = Mapping[str, Reading]


def stored_as_numbers(schema: pa.Schema, readings: Readings) -> bool:
    return all(
        reading in (".", ",") and is_numeric(schema.field(name).type)
        for name, reading in readings.items()
    )


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or kind == pa.string_view()


def as_words(cells: pl.Series) -> pl.Series:
    """Cells of any type as text without padding, and null where they are missing."""
    words = cells.cast(pl.String).str.strip_chars()
    # Among numbers "none" is a gap. Among words it is an answer, like "some".
    return words.set(is_missing(words) & (words.str.to_lowercase() != "none").fill_null(True), None)


def word_code(word: str) -> float:
    """The same on every machine and in any letter case, so that no dictionary has to travel."""
    plain = " ".join(unicodedata.normalize("NFKC", word).casefold().split())
    return int.from_bytes(hashlib.blake2b(plain.encode(), digest_size=6).digest())


def _codes(cells: pl.Series) -> pl.Series:
    cells = cells.cast(pl.String)
    distinct = cells.drop_nulls().unique()
    codes = [word and word_code(word) for word in as_words(distinct)]
    return cells.replace_strict(
        distinct, pl.Series(codes, dtype=pl.Float64), default=None, return_dtype=pl.Float64
    )


def _read_stacked(
    batch: pa.RecordBatch, mark: Mark, file: str
) -> tuple[Array, list[Evidence]] | None:
    """Many columns of text as one, if they leave no doubt. Short columns are mostly overhead."""
    cells = pl.concat([pl.Series(cells).cast(pl.String) for cells in batch.columns], rechunk=True)
    numbers, found = read_numbers(cells, mark, file)
    if found.misfits(mark).count or found.two_faced:
        return None
    values = numbers.to_numpy().reshape(batch.num_columns, batch.num_rows)
    known, example = ~np.isnan(values), found.under_point.first or found.under_comma.first
    # A fraction shows which mark its column has.
    fractions = (known & (values != np.floor(values))).sum(axis=1).tolist()
    others = (Misfits(count, example if count else "") for count in fractions)
    return values, [
        Evidence(filled, under_comma=other) if mark == "." else Evidence(filled, under_point=other)
        for filled, other in zip(known.sum(axis=1).tolist(), others, strict=True)
    ]


def parse_batch(
    batch: pa.RecordBatch, readings: Readings, file: str = "", start: int = 0
) -> tuple[Array, dict[str, Evidence]]:
    """The values (n, len(readings)), and how the text that was read as numbers fared."""
    batch = batch.select(list(readings))
    if readings and stored_as_numbers(batch.schema, readings):
        return side_by_side(batch), {}
    columns = np.empty((len(readings), batch.num_rows))
    evidence: dict[str, Evidence] = {}
    texts = [name for name in readings if is_text(batch.schema.field(name).type)]
    positions = {name: row for row, name in enumerate(readings)}
    for mark in get_args(Mark):
        alike = [name for name in texts if readings[name] == mark]
        for at in range(0, len(alike) if len(alike) >= _WIDE else 0, _STACKED):
            names = alike[at : at + _STACKED]
            if stack := _read_stacked(batch.select(names), mark, file):
                columns[[positions[name] for name in names]] = stack[0]
                evidence.update(zip(names, stack[1], strict=True))
    for row, (name, reading) in enumerate(readings.items()):
        if name in evidence:
            continue
        values = pl.Series(batch[name])
        if reading == "word":
            values = _codes(values)
        elif isinstance(reading, Days):
            values = read_dates(
                values.cast(pl.String) if reading.spelling else values, reading.spelling
            )
        elif values.dtype == pl.Duration:
            values = values.dt.total_seconds(fractional=True)
        elif not is_numeric(batch[name].type):
            values, evidence[name] = read_numbers(values.cast(pl.String), reading, file, start)
        columns[row] = values.cast(pl.Float64).to_numpy()
    return np.ascontiguousarray(columns.T), evidence


def _marks_shown(evidence: Mapping[str, Evidence]) -> set[Mark]:
    return {found.mark for found in evidence.values() if found.mostly_numbers and found.mark}


def choose_marks(table: Table, evidence: Mapping[str, Evidence]) -> dict[str, Mark]:
    """A column's own cells decide its mark. Where they cannot, its neighbours' do."""
    shown = _marks_shown(evidence)
    usual = shown.pop() if len(shown) == 1 else "."
    return {name: table.options.decimal or found.mark or usual for name, found in evidence.items()}


def require_clear_mark(table: Table, evidence: Mapping[str, Evidence], name: str) -> None:
    """Refuse to guess whether 1,234 is about one or about a thousand."""
    found = evidence.get(name, Evidence())
    if not found.two_faced or found.mark or table.options.decimal:
        return
    # Files with decimal commas are seldom separated by commas, and most that have semicolons are.
    separator, cell = table.files[0].separator, found.two_faced
    if len(_marks_shown(evidence)) != 1 and (
        separator == ";" or (separator != "," and "," in cell)
    ):
        raise ValueError(
            f"Column {name!r} of {table.name} has {cell!r}, where the mark could be decimal or "
            "separate thousands. Name the decimal mark with --decimal."
        )
