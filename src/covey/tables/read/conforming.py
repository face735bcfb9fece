"""Making one file's rows fit the table that it is part of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from covey.errors import InputError
from covey.tables.read.arrow import is_numeric, is_text
from covey.tables.read.locations import Location
from covey.tables.read.segments import Segment
from covey.tables.read.stored_types import plain_batch

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"  # Hive's name for a null


def partition_cells(values: Sequence[str]) -> pl.Series:
    cells = pl.Series(values, dtype=pl.String)
    return cells.set(cells == _NO_PARTITION, None)


def _without(cells: pa.Array, missing: Sequence[str]) -> pa.Array:
    if not (is_numeric(cells.type) or is_text(cells.type)) or cells.type == pa.bool_():
        return cells
    series = pl.Series(cells)
    declared = pl.Series(missing).str.strip_chars().str.to_lowercase()
    if is_text(cells.type):
        text = series.cast(pl.String).str.strip_chars().str.to_lowercase()
        numbers = text.str.replace(r",(0|00)$", "")
        gap = text.is_in(declared.to_list())
    else:
        numbers = series
        gap = pl.repeat(False, len(series), eager=True)
    codes = declared.cast(pl.Float64, strict=False).drop_nulls().to_list()
    gap |= numbers.cast(pl.Float64, strict=False).is_in(codes)
    kept = pl.int_range(len(series), eager=True).set(gap.fill_null(False), None)
    return cells.take(kept.to_arrow())


def readable(
    stored: pa.RecordBatch, missing: Sequence[str], derived: Sequence[str] = ()
) -> pa.RecordBatch:
    """Return the batch in plain types, with nulls in the cells that are declared missing.

    The values of `derived` columns were computed, so none of them is a code.
    """
    batch = plain_batch(stored)
    if not missing:
        return batch
    names = batch.schema.names
    columns = [batch[name] if name in derived else _without(batch[name], missing) for name in names]
    return pa.record_batch(columns, names)


@dataclass
class ConformingSegment(Segment):
    inner: Segment
    location: Location
    own: list[str]  # the columns that the file itself has
    schema: pa.Schema  # the table's, as it is stored
    missing: Sequence[str]

    def __post_init__(self) -> None:
        self.n_rows = self.inner.n_rows

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return (readable(batch, self.missing) for batch in self.stored_batches(columns))

    def stored_batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        own = set(self.own)
        schema = pa.schema(map(self.schema.field, columns))
        # Some column must be read, if only to count the rows.
        from_file = [name for name in columns if name in own] or self.own[:1]
        for batch in self.inner.batches(from_file):
            cells = [self._cells(batch, field, field.name in own) for field in schema]
            yield pa.record_batch(cells, schema=schema)
        self.notes = self.inner.notes

    def _cells(self, batch: pa.RecordBatch, field: pa.Field, in_file: bool) -> pa.Array:
        if not in_file:
            value = partition_cells([dict(self.location.partition)[field.name]])
            return value.new_from_index(0, len(batch)).to_arrow().cast(field.type)
        cells = batch[field.name]
        try:
            return cells if cells.type == field.type else cells.cast(field.type)
        except pa.ArrowInvalid:
            raise InputError(
                f"Column {field.name!r} is {cells.type} in {self.location.name} and {field.type} "
                "in another file, and neither holds all its values. Save it as text in both."
            ) from None
