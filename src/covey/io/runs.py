"""A table's values in runs of rows, each of which any thread or machine can read by itself."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from covey.io.parsing import Readings, parse_batch, stored_as_numbers
from covey.io.pieces import Piece
from covey.io.table import Table
from covey.kernels.tiles import Array
from covey.progress import SILENT, Progress
from covey.sources.base import UNWEIGHTED, Naming, Source
from covey.sources.budget import Budget
from covey.sources.memory import MemorySource
from covey.sources.parts import Part
from covey.sources.stream import StreamSource
from covey.sources.threads import reduce_in_order

Result = TypeVar("Result")
Reader = Callable[[], Iterable[Array]]
Transform = Callable[[Array], Array]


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
class Run:
    file: int  # its position among the table's
    n_rows: int
    read: Any  # a Reader or, on a cluster, a future of one


def _read_piece(piece: Piece, readings: Readings) -> Iterator[Array]:
    return (parse_batch(batch, readings)[0] for batch in piece.batches(list(readings)))


def stored_runs(table: Table, readings: Readings) -> list[Run]:
    """Of a format that knows its length, and is quick enough to be read for each pass."""
    names, plain = list(readings), stored_as_numbers(table.schema, readings)
    return [
        Run(
            number,
            piece.n_rows,
            functools.partial(piece.arrays, names)
            if plain
            else functools.partial(_read_piece, piece, readings),
        )
        for number, file in enumerate(table.files)
        for piece in file.pieces
        if piece.n_rows
    ]


def float_type(table: Table, columns: Sequence[str]) -> np.dtype[Any]:
    single = all(table.schema.field(name).type == pa.float32() for name in columns)
    return np.dtype(np.float32 if single else np.float64)


def _arrays(read: Reader, positions: list[int] | None, transform: Transform | None) -> Any:
    for rows in read():
        chosen = rows if positions is None else rows.take(positions, axis=1)
        yield transform(chosen) if transform else chosen


def _part(read: Reader, positions: Any, transform: Any, *about: Any) -> Part:
    return Part(functools.partial(_arrays, read, positions, transform), *about)


def _fold(read: Reader, positions: Any, work: Any, merge: Any) -> Any:
    return functools.reduce(merge, _arrays(read, positions, work))


def _length(transform: Transform, rows: Array) -> int:
    return len(transform(rows))


def _listed(work: Callable[[Reader], Result], read: Reader) -> list[Result]:
    return [work(read)]


@dataclass(frozen=True)
class Values:
    """Some columns of a table, as `parse_batch` gives them."""

    table: Table
    columns: list[str]
    runs: list[Run]
    positions: list[int] | None  # of the columns in what the runs give, if they give more
    resources: Resources

    @property
    def n_rows(self) -> int:
        return sum(run.n_rows for run in self.runs)

    @property
    def dtype(self) -> np.dtype[Any]:
        return float_type(self.table, self.columns)

    def streams(self, width: int) -> bool:
        """Whether rows this wide are read again for each pass, and not held in this process."""
        held = self.resources.budget.holds(self.n_rows, width * self.dtype.itemsize)
        return self.resources.client is not None or not held

    def reduce(
        self, work: Callable[[Array], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """One pass: `work` on each array of rows, merged in row order."""
        fold = functools.partial(_fold, positions=self.positions, work=work, merge=merge)
        return self.resources.reduce(fold, [run.read for run in self.runs], merge)

    def lengths_after(self, transform: Transform) -> list[int]:
        """One pass: how many rows of each run a transform that drops some would keep."""
        work = functools.partial(_length, transform)
        fold = functools.partial(_fold, positions=self.positions, work=work, merge=operator.add)
        reads = [run.read for run in self.runs]
        return self.resources.reduce(functools.partial(_listed, fold), reads, operator.iadd)

    def source(
        self,
        k: int,
        weights: Array | None = None,
        transform: Transform | None = None,
        names: Sequence[str] | None = None,
        lengths: Sequence[int] | None = None,
    ) -> Source:
        """The rows, in memory if they fit. `names` and `lengths` are of what `transform` gives."""
        names, resources, dtype = names or self.columns, self.resources, self.dtype
        lengths = lengths or [run.n_rows for run in self.runs]
        file_starts: dict[int, int] = {}
        about = []
        for run, rows, start in zip(
            self.runs, lengths, itertools.accumulate(lengths, initial=0), strict=False
        ):
            file = self.table.files[run.file].location.name
            naming = Naming(names, file, file_starts.setdefault(run.file, start))
            share = UNWEIGHTED if weights is None else weights[start : start + rows].copy()
            if rows:
                about.append(
                    (run.read, self.positions, transform, start, rows, dtype, share, naming)
                )
        if resources.client is not None:
            from covey.sources.dask_cluster import ClusterSource, delay

            return ClusterSource(
                resources.client,
                [delay(_part, *arguments) for arguments in about],
                list(filter(None, lengths)),
                len(names),
                dtype,
                sum(lengths) if weights is None else float(weights.sum()),
                k,
                hold=self.table.format == "text",
                progress=resources.progress,
            )
        parts = [_part(*arguments) for arguments in about]
        stream = StreamSource(parts, len(names), k, resources.budget, resources.progress)
        if self.streams(len(names)):
            return stream
        return MemorySource(stream.load(), weights, k, names)
