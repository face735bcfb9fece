"""A table with one more column, or with only some of its rows. Neither is ever held whole."""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables.read.arrow import as_arrow, as_cells
from covey.tables.read.conforming import readable
from covey.tables.read.row_selection import RowMask, RowSelection
from covey.tables.read.segments import CleanColumns, Segment
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources

# It gives a value for each row of a batch, from that row alone. It may be sent to a cluster.
RowFunction = Callable[[pa.RecordBatch], pl.Series]


def _joined(names: Iterable[str], *more: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*names, *(name for group in more for name in group)]))


@dataclass
class _WithColumn(Segment):
    inner: Segment
    name: str
    sources: list[str]
    compute: RowFunction
    as_read: Callable[[pa.RecordBatch], pa.RecordBatch]  # from stored cells to those of `batches`

    def __post_init__(self) -> None:
        self.n_rows = self.inner.n_rows
        self.notes = self.inner.notes

    def _added(
        self, columns: Sequence[str], read: Callable[[list[str]], Iterable[pa.RecordBatch]]
    ) -> Iterator[pa.RecordBatch]:
        if self.name not in columns:
            yield from read(list(columns))
        else:
            others = [name for name in columns if name != self.name]
            for batch in filter(len, read(_joined(others, self.sources))):
                yield self._with_values(batch).select(columns)
        self.notes = self.inner.notes

    def _with_values(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        values = self.compute(self.as_read(batch.select(self.sources)))
        return batch.append_column(self.name, as_arrow(values))

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return self._added(columns, self.inner.batches)

    def stored_batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return self._added(columns, self.inner.stored_batches)

    def typed_batches(
        self, columns: Sequence[str], clean: CleanColumns
    ) -> Iterator[pa.RecordBatch]:
        types = {name: kind for name, kind in clean.types.items() if name not in self.sources}
        others = replace(clean, types=types)
        return self._added(columns, lambda names: self.inner.typed_batches(names, others))


def with_column(table: Table, name: str, sources: Sequence[str], compute: RowFunction) -> Table:
    """Return the table with a last column computed from others, in place of any namesake."""
    sources = _joined(sources)
    schema = table.stored_schema
    if name in schema.names:
        schema = schema.remove(schema.get_field_index(name))
    kind = as_arrow(compute(table.first_rows(sources))).type
    as_read = functools.partial(readable, missing=table.options.missing, derived=table.derived)
    files = [
        replace(
            file,
            segments=[_WithColumn(each, name, sources, compute, as_read) for each in file.segments],
        )
        for file in table.files
    ]
    schema = schema.append(pa.field(name, kind))
    return replace(table, stored_schema=schema, files=files, derived=(*table.derived, name))


def _flagged(
    batches: Iterable[pa.RecordBatch], mask: RowMask
) -> Iterator[tuple[pa.RecordBatch, Array]]:
    start = 0
    for batch in batches:
        stop = start + len(batch)
        if stop > mask.n_rows:
            raise InputError(f"{mask.file} changed while it was being read.")
        yield batch, mask.flags(start, stop)
        start = stop


@dataclass
class _WithSomeRows(Segment):
    inner: Segment
    mask: RowMask

    def __post_init__(self) -> None:
        self.n_rows = self.mask.n_kept if self.inner.n_rows else 0
        self.notes = self.inner.notes

    def _kept(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch, flags in _flagged(batches, self.mask):
            if flags.any():
                yield batch.take(as_cells(np.flatnonzero(flags)))
        self.notes = self.inner.notes

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return self._kept(self.inner.batches(columns))

    def stored_batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return self._kept(self.inner.stored_batches(columns))

    def typed_batches(
        self, columns: Sequence[str], clean: CleanColumns
    ) -> Iterator[pa.RecordBatch]:
        return self._kept(self.inner.typed_batches(columns, clean))

    def first_rows(self, columns: Sequence[str], wanted: int) -> pa.RecordBatch | None:
        """Return rows from several batches, since the first may have kept few."""
        if not self.mask.n_kept:
            return None
        found = []
        with contextlib.closing(batch for batch in self.batches(columns)) as batches:
            for batch in batches:
                found.append(batch)
                if sum(map(len, found)) >= min(wanted, self.mask.n_kept):
                    break
        return pa.concat_batches(found)


def _mask(sources: list[str], condition: RowFunction, task: tuple[str, Segment]) -> list[RowMask]:
    file, segment = task
    batches = filter(len, segment.batches(sources))
    parts = [condition(batch).fill_null(False).to_numpy() for batch in batches]
    flags = np.concatenate([np.empty(0, bool), *parts])
    return [RowMask(np.packbits(flags), len(flags), int(flags.sum()), file)]


def with_rows_where(
    table: Table, sources: Sequence[str], condition: RowFunction, resources: Resources
) -> Table:
    """Return the table with only the rows in which the condition is true. This takes one pass."""
    tasks = [(file.location.name, segment) for file in table.files for segment in file.segments]
    work = functools.partial(_mask, _joined(sources), condition)
    masks = resources.reduce(work, tasks, operator.iadd)
    in_order = iter(masks)
    files = [
        replace(file, segments=[_WithSomeRows(each, next(in_order)) for each in file.segments])
        for file in table.files
    ]
    return replace(table, files=files, selection=RowSelection(masks))


def every_stored_batch(table: Table) -> Iterator[tuple[pa.RecordBatch, Array | None]]:
    """Yield all rows as they are to be written back and, if there is a filter, which it kept."""
    names = table.schema.names
    for segment in table.segments:
        if isinstance(segment, _WithSomeRows):
            yield from _flagged(segment.inner.stored_batches(names), segment.mask)
        else:
            yield from ((batch, None) for batch in segment.stored_batches(names))
