"""Cells as values: a number as itself, a word as a code that stands for it, and missing as NaN."""

import functools
import hashlib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl
import pyarrow as pa

from covey.errors import InputError
from covey.io.dates import read_dates
from covey.io.numbers import (
    Evidence,
    Mark,
    Misfits,
    is_blank,
    read_numbers,
    read_plain,
)
from covey.io.pieces import is_numeric, side_by_side
from covey.io.strings import as_text, distinct_texts, values_in
from covey.io.table import Table
from covey.kernels.tiles import Array
from covey.sources.memory import as_plain

_WIDE, _STACKED = 32, 256  # columns


@dataclass(frozen=True)
class Days:
    """Dates as days since 1970."""

    spelling: str | None  # None if they are stored as dates


# How a column is read: as numbers with this decimal mark, as words, or as dates.
Reading = Mark | Literal["word"] | Days
Readings = Mapping[str, Reading]


def stored_as_numbers(schema: pa.Schema, readings: Readings) -> bool:
    return set(readings.values()) <= {".", ","} and all(
        map(is_numeric, {schema.field(name).type for name in readings})
    )


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or kind == pa.string_view()


def _is_gap(text: str) -> bool:
    """Among numbers "none" is a gap. Among words it is an answer, like "some"."""
    return is_blank(text) and text.strip().lower() != "none"


def as_words(cells: pa.Array) -> pl.Series:
    """Cells of any type as text without padding, and null where they are missing."""
    texts, which = distinct_texts(cells)
    words = [None if _is_gap(text) else text.strip() for text in texts.to_list()]
    return pl.Series(words, dtype=pl.String)[which]


@functools.lru_cache(2**14)
def word_code(word: str) -> float:
    """The same on every machine and in any letter case, so that no dictionary has to travel."""
    plain = " ".join(unicodedata.normalize("NFKC", word).casefold().split())
    return int.from_bytes(hashlib.blake2b(plain.encode(), digest_size=6).digest())


def _codes(cells: pa.Array) -> Array:
    texts, which = distinct_texts(cells)
    codes = [np.nan if _is_gap(text) else word_code(text) for text in texts.to_list()]
    return np.array(codes, np.float64).take(which)


def _stored_values(cells: pa.Array, reading: Reading) -> Array:
    if cells.type == pa.float64() and not cells.null_count:
        return values_in(cells, np.float64)
    values = pl.Series(cells)
    if isinstance(reading, Days):
        values = read_dates(
            values.cast(pl.String) if reading.spelling else values, reading.spelling
        )
    elif values.dtype == pl.Duration:
        values = values.dt.total_seconds(fractional=True)
    return (values if values.dtype == pl.Float64 else values.cast(pl.Float64)).to_numpy()


def _read_stacked(
    batch: pa.RecordBatch, mark: Mark, file: str
) -> tuple[Array, list[Evidence]] | None:
    """Many columns of text as one, if they leave no doubt. Short columns are mostly overhead."""
    columns = list(map(as_text, batch.columns))
    alike = len({cells.type for cells in columns}) == 1
    plain = read_plain(pa.concat_arrays(columns), mark, file) if alike else None
    if plain is None or plain[1].two_faced:
        return None
    values, found = plain[0].reshape(batch.num_columns, batch.num_rows), plain[1]
    known, example = ~np.isnan(values), found.under_point.first or found.under_comma.first
    # A fraction shows which mark its column has.
    fractions = (known & (values != np.floor(values))).sum(axis=1).tolist()
    others = (Misfits(count, example if count else "") for count in fractions)
    return values, [
        Evidence(filled, under_comma=other) if mark == "." else Evidence(filled, under_point=other)
        for filled, other in zip(known.sum(axis=1).tolist(), others, strict=True)
    ]


def parse_columns(
    batch: pa.RecordBatch, readings: Readings, file: str = "", start: int = 0
) -> tuple[Array, dict[str, Evidence]]:
    """The values (len(readings), n), and how the text that was read as numbers fared."""
    batch = batch.select(list(readings))
    columns = np.empty((len(readings), batch.num_rows))
    evidence: dict[str, Evidence] = {}
    texts = [name for name, kind in zip(readings, batch.schema.types, strict=True) if is_text(kind)]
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
        cells = batch.column(row)
        if reading == "word":
            columns[row] = _codes(cells)
        elif (
            isinstance(reading, Days) or is_numeric(cells.type) or pa.types.is_duration(cells.type)
        ):
            columns[row] = _stored_values(cells, reading)
        else:
            columns[row], evidence[name] = read_numbers(cells, reading, file, start)
    return columns, evidence


def parse_batch(
    batch: pa.RecordBatch, readings: Readings, file: str = "", start: int = 0
) -> tuple[Array, dict[str, Evidence]]:
    """As `parse_columns`, with the values in rows."""
    if not (readings and batch.num_rows):
        return np.empty((batch.num_rows, len(readings))), {}
    if stored_as_numbers(batch.schema, readings):
        return side_by_side(batch.select(list(readings))), {}
    columns, evidence = parse_columns(batch, readings, file, start)
    return as_plain(columns.T, columns.dtype, threads=1), evidence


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
        raise InputError(
            f"Column {name!r} of {table.name} has {cell!r}, where the mark could be decimal or "
            "separate thousands. Name the decimal mark with --decimal."
        )
