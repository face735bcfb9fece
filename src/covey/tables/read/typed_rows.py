"""All the rows of a typed table, in ranges that any thread or machine can read by itself."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import UNWEIGHTED, Naming, Source
from covey.engine.sources.budget import Budget
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.parts import Part
from covey.engine.sources.stream import StreamSource
from covey.engine.sources.threads import reduce_in_order
from covey.tables.read.column_types import ColumnTypes, TypedBatch, parse_batch, stored_as_numbers
from covey.tables.read.segments import Segment, batch_rows
from covey.tables.read.table import Table

Result = TypeVar("Result")
Reader = Callable[[], Iterable[TypedBatch]]
Transform = Callable[[TypedBatch], Array]


@dataclass(frozen=True)
class Resources:
    """Where reading is done: on a Dask `client`'s workers, or else on this process's threads."""

    budget: Budget
    client: Any = None
    progress: Progress = SILENT

    def reduce(
        self,
        work: Callable[[Any], Result],
        items: Sequence[Any],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        if self.client is None:
            return reduce_in_order(work, items, merge, threads=self.budget.readers)
        futures = self.client.map(work, items, pure=False)
        return functools.reduce(merge, (future.result() for future in futures))


@dataclass(frozen=True)
class RowRange:
    file: int  # its position among the table's
    n_rows: int
    read: Any  # a Reader or, on a cluster, a future of one


def _parsed(segment: Segment, types: ColumnTypes, plain: bool) -> Iterator[TypedBatch]:
    names = list(types)
    if plain:
        return (TypedBatch(names, rows, {}) for rows in segment.arrays(names))
    return (parse_batch(batch, types)[0] for batch in segment.batches(names))


def stored_ranges(table: Table, types: ColumnTypes) -> list[RowRange]:
    """Return the ranges of a format that knows its length, and is quick to read for each pass."""
    plain = stored_as_numbers(table.schema, types)
    return [
        RowRange(number, segment.n_rows, functools.partial(_parsed, segment, types, plain))
        for number, file in enumerate(table.files)
        for segment in file.segments
        if segment.n_rows
    ]


# These are no methods of TypedRows, so that the table is not sent to a cluster with them.
def _mapped(read: Reader, work: Callable[[TypedBatch], Result], rows: int) -> Iterator[Result]:
    return (work(piece) for batch in read() for piece in batch.slices(rows))


def _part(read: Reader, transform: Transform, rows: int, *about: Any) -> Part:
    return Part(functools.partial(_mapped, read, transform, rows), *about)


def _fold(work: Any, merge: Any, rows: int, read: Reader) -> Any:
    return functools.reduce(merge, _mapped(read, work, rows))


def _length(transform: Transform, rows: int, read: Reader) -> list[int]:
    return [sum(map(len, _mapped(read, transform, rows)))]


def _transformed(
    transform: Transform, names: list[str], rows: int, span: RowRange
) -> list[RowRange]:
    batches = [TypedBatch(names, own, {}) for own in _mapped(span.read, transform, rows)]
    return [RowRange(span.file, sum(map(len, batches)), functools.partial(list, batches))]


@dataclass(frozen=True)
class TypedRows:
    table: Table
    columns: list[str]  # The batches may hold others too.
    ranges: list[RowRange]
    resources: Resources
    width: int = 1  # how many numbers the work makes of a row, which may be more than its columns

    @property
    def n_rows(self) -> int:
        return sum(span.n_rows for span in self.ranges)

    @property
    def dtype(self) -> np.dtype[Any]:
        single = all(self.table.schema.field(name).type == pa.float32() for name in self.columns)
        return np.dtype(np.float32 if single else np.float64)

    def streams(self, width: int, dtype: np.dtype[Any] | None = None) -> bool:
        """Return whether rows this wide are read again for each pass, and not held in memory."""
        held = self.resources.budget.holds(self.n_rows, width * (dtype or self.dtype).itemsize)
        return self.resources.client is not None or not held

    def reduce(
        self, work: Callable[[TypedBatch], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Do `work` on each batch in one pass, and merge the results in row order."""
        fold = functools.partial(_fold, work, merge, batch_rows(self.width))
        return self.resources.reduce(fold, [span.read for span in self.ranges], merge)

    def lengths_after(self, transform: Transform) -> list[int]:
        """Return how many rows of each range a transform keeps. This takes one pass."""
        reads = [span.read for span in self.ranges]
        length = functools.partial(_length, transform, batch_rows(self.width))
        return self.resources.reduce(length, reads, operator.iadd)

    def transformed(self, transform: Transform, names: list[str]) -> "TypedRows":
        """Return what a transform gives, held in this process's memory. This takes one pass."""
        work = functools.partial(_transformed, transform, names, batch_rows(self.width))
        ranges = self.resources.reduce(work, self.ranges, operator.iadd)
        return replace(self, columns=names, ranges=ranges)

    def source(
        self,
        k: int,
        weights: Array | None = None,
        transform: Transform | None = None,
        names: Sequence[str] | None = None,
        lengths: Sequence[int] | None = None,
        dtype: np.dtype[Any] | None = None,
    ) -> Source:
        """Return the rows as a source, in memory if they fit.

        `names`, `lengths` and `dtype` describe what `transform` gives.
        """
        resources = self.resources
        names = names or self.columns
        dtype = dtype or self.dtype
        lengths = lengths or [span.n_rows for span in self.ranges]
        transform = transform or operator.methodcaller("matrix", self.columns)
        file_starts: dict[int, int] = {}
        at_once = batch_rows(self.width)
        about = []  # the arguments of each part
        starts = itertools.accumulate(lengths, initial=0)
        for span, rows, start in zip(self.ranges, lengths, starts, strict=False):
            file = self.table.files[span.file].location.name
            naming = Naming(names, file, file_starts.setdefault(span.file, start))
            share = UNWEIGHTED if weights is None else weights[start : start + rows].copy()
            if rows:
                about.append((span.read, transform, at_once, start, rows, dtype, share, naming))
        if resources.client is not None:
            from covey.engine.sources.dask_cluster import ClusterSource, delay

            return ClusterSource(
                resources.client,
                [delay(_part, *arguments) for arguments in about],
                list(filter(None, lengths)),
                len(names),
                dtype,
                sum(lengths) if weights is None else float(weights.sum()),
                k,
                resources.budget,
                hold=self.table.format == "text",
                progress=resources.progress,
            )
        parts = [_part(*arguments) for arguments in about]
        stream = StreamSource(parts, len(names), k, resources.budget, resources.progress)
        if self.streams(len(names), dtype):
            return stream
        held = MemorySource(stream.load(), weights, k, names)
        held.room = resources.budget.room_beside(held.rows.nbytes)
        return held
