"""Typed columns: numbers and dates are parsed, and every other column keeps its cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.sources.memory import as_plain
from covey.tables.read.arrow import as_matrix, is_numeric
from covey.tables.read.compound import read_durations
from covey.tables.read.dates import read_dates
from covey.tables.read.numbers import NumberEvidence, read_numbers
from covey.tables.read.numbers import Numbers as Numbers
from covey.tables.read.vectors import read_vectors


@dataclass(frozen=True)
class Durations:
    """Lengths of time, in seconds."""

    two_parts: int = 3600  # the seconds in the 1 of 1:30


@dataclass(frozen=True)
class Dates:
    """Dates, as days since 1970."""

    spelling: str | None  # None if they are stored as dates


@dataclass(frozen=True)
class Verbatim:
    """Cells as they are stored, for an encoder to make sense of."""


@dataclass(frozen=True)
class Vectors(Verbatim):
    """Lists of one length, which stay among the cells as float32."""

    width: int


ColumnType = Numbers | Durations | Dates | Verbatim
ColumnTypes = Mapping[str, ColumnType]


@dataclass(frozen=True)
class TypedBatch:
    """Some rows. Their numbers and dates lie side by side, since most tables have little else."""

    numeric: list[str]  # the columns of `numbers`
    numbers: Array  # (n, d), NaN where a value is missing
    cells: dict[str, pa.Array]  # of the other columns

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.numeric)}

    def slices(self, rows: int) -> list["TypedBatch"]:
        if len(self) <= rows:
            return [self]
        slices = []
        for start in range(0, len(self), rows):
            span = slice(start, start + rows)
            cells = {name: column[span] for name, column in self.cells.items()}
            slices.append(TypedBatch(self.numeric, self.numbers[span], cells))
        return slices

    def column(self, name: str) -> Array:
        return self.numbers[:, self._positions[name]].copy()

    def matrix(self, names: list[str]) -> Array:
        if names == self.numeric:
            return self.numbers
        return self.numbers.take([self._positions[name] for name in names], axis=1)


def numeric_names(types: ColumnTypes) -> list[str]:
    return [name for name, wanted in types.items() if not isinstance(wanted, Verbatim)]


def stored_as_numbers(schema: pa.Schema, types: ColumnTypes) -> bool:
    if not all(isinstance(wanted, Numbers) for wanted in types.values()):
        return False
    stored = dict(zip(schema.names, schema.types, strict=True))
    return all(is_numeric(stored[name]) for name in types)


def parse_batch(
    batch: pa.RecordBatch, types: ColumnTypes, file: str = "", start: int = 0
) -> tuple[TypedBatch, dict[str, NumberEvidence]]:
    """Return the typed rows, and the evidence of each column of text that was read as numbers.

    `start` rows of `file` came before these.
    """
    parsed = {name: wanted for name, wanted in types.items() if not isinstance(wanted, Verbatim)}
    names = list(parsed)
    others = {name: batch[name] for name in types if name not in parsed}
    for name, wanted in types.items():
        if isinstance(wanted, Vectors):
            others[name] = read_vectors(others[name], wanted.width, name, file, start)
    if not (names and batch.num_rows):
        return TypedBatch(names, np.empty((batch.num_rows, len(names))), others), {}
    if names != batch.schema.names:
        batch = batch.select(names)
    if stored_as_numbers(batch.schema, parsed):
        return TypedBatch(names, as_matrix(batch), others), {}

    columns = np.empty((len(names), batch.num_rows))
    written: dict[Numbers, list[int]] = {}  # the positions of text, by how it is read
    for at, (wanted, cells) in enumerate(zip(parsed.values(), batch.columns, strict=True)):
        if isinstance(wanted, Dates):
            columns[at] = read_dates(pl.Series(cells), wanted.spelling).to_numpy()
        elif pa.types.is_duration(cells.type):
            columns[at] = pl.Series(cells).dt.total_seconds(fractional=True).to_numpy()
        elif is_numeric(cells.type):
            columns[at] = pl.Series(cells).cast(pl.Float64).to_numpy()
        elif isinstance(wanted, Durations):
            columns[at] = read_durations(pl.Series(cells), wanted.two_parts).to_numpy()
        else:
            written.setdefault(wanted, []).append(at)
    evidence = {}
    for how, positions in written.items():
        texts = [batch.column(at) for at in positions]
        found = read_numbers(texts, how, file, start)
        for at, (values, seen) in zip(positions, found, strict=True):
            columns[at] = values
            evidence[names[at]] = seen
    return TypedBatch(names, as_plain(columns.T, columns.dtype, threads=1), others), evidence
