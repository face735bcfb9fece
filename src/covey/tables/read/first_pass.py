"""One pass over a table, for the range of each number, its evidence and a sample of the rows.

Text is parsed in this pass only. Its typed batches stay in a spool, or on a cluster's workers.
Those of other formats stay in memory if they are small, and are otherwise read for each pass.
"""

import functools
import itertools
import operator
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.kernels.columns import add_ranges
from covey.engine.sources.base import read_only
from covey.engine.sources.memory import as_plain, working_dtype
from covey.engine.sources.threads import one_ahead
from covey.tables.read.arrow import as_cells
from covey.tables.read.column_types import (
    ColumnTypes,
    TypedBatch,
    numeric_names,
    parse_batch,
    stored_as_numbers,
)
from covey.tables.read.numbers import NumberEvidence
from covey.tables.read.row_sample import RowSample, SampleSize, priority_cutoff
from covey.tables.read.segments import CleanColumns, Segment, Spool
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Reader, Resources, RowRange
from covey.tables.read.vectors import is_number_list

_MOST_UNMERGED = 64  # samples of batches, each of which costs more than its rows; a judgement


def _added(
    earlier: dict[str, NumberEvidence], later: dict[str, NumberEvidence]
) -> dict[str, NumberEvidence]:
    return earlier | {
        name: earlier[name] + found if name in earlier else found for name, found in later.items()
    }


@dataclass(frozen=True)
class PassResult:
    """What some consecutive rows showed."""

    evidence: dict[str, NumberEvidence]
    extents: Array  # (3, d): the lowest and highest values, and how many are missing
    samples: list[RowSample]  # one, or none if there were no rows
    ranges: list[RowRange]  # which can be read only if their batches were kept

    @property
    def n_rows(self) -> int:
        return sum(span.n_rows for span in self.ranges)


@dataclass(frozen=True)
class _Task:
    segment: Segment
    file: int
    name: str
    start: int


@dataclass(frozen=True)
class _Pass:
    columns: list[str]  # that are sampled
    types: ColumnTypes
    sample_size: SampleSize
    cutoff: int  # No row with a higher priority can end up in the sample.
    plain: bool  # whether the columns are all stored as numbers
    read_ahead: bool  # on a second thread
    clean: CleanColumns

    def _batches(self, segment: Segment) -> Iterator[Any]:
        batches: Iterator[Any]
        if self.plain:
            batches = segment.arrays(self.columns)
        else:
            batches = segment.typed_batches(self.columns, self.clean)
        return filter(len, one_ahead(batches) if self.read_ahead else batches)

    def read(self, task: _Task, keep: Callable[[TypedBatch], Reader | None]) -> PassResult:
        names = numeric_names(self.types)
        extents = np.repeat([[np.inf], [-np.inf], [0.0]], len(names), axis=1)
        evidence: dict[str, NumberEvidence] = {}
        samples: list[RowSample] = []
        ranges = []
        cutoff = self.cutoff
        n_rows = 0
        for cells in self._batches(task.segment):
            start = task.start + n_rows
            if self.plain:
                cells = as_plain(cells, working_dtype(cells.dtype), threads=1)
                typed = TypedBatch(names, cells, {})
            else:
                typed, found = parse_batch(cells, self.types, task.name, start)
                evidence = _added(evidence, found)
                if self.clean.types:
                    cells = self._with_numbers(cells, typed)
            add_ranges(read_only(typed.numbers), *extents)
            samples.append(RowSample.of(cells, task.file, start).up_to(cutoff))
            ranges.append(RowRange(task.file, len(typed), keep(typed)))
            n_rows += len(typed)

            size = self.sample_size.of(n_rows)
            held = sum(len(sample.places) for sample in samples)
            if held > 2 * size or len(samples) > _MOST_UNMERGED:
                samples = self._as_one(samples, n_rows)
                if held > size:
                    cutoff = int(samples[0].priorities.max())
        return PassResult(evidence, extents, self._as_one(samples, n_rows), ranges)

    def _with_numbers(self, cells: pa.RecordBatch, typed: TypedBatch) -> Any:
        """Return the cells to sample, with clean columns as floats even if they came as text."""
        if typed.numeric == self.columns and len(self.clean.types) == len(self.columns):
            return typed.numbers
        columns = [
            as_cells(typed.column(name))
            if name in self.clean.types and own.type != pa.float64()
            else own
            for name, own in zip(self.columns, cells.columns, strict=True)
        ]
        return pa.record_batch(columns, self.columns)

    def _as_one(self, samples: list[RowSample], n_rows: int) -> list[RowSample]:
        return [RowSample.merged(samples, self.sample_size.of(n_rows))] if samples else []

    def merge(self, earlier: PassResult, later: PassResult) -> PassResult:
        low, high, missing = np.stack([earlier.extents, later.extents], axis=1)
        return PassResult(
            _added(earlier.evidence, later.evidence),
            np.array([low.min(axis=0), high.max(axis=0), missing.sum(axis=0)]),
            self._as_one(earlier.samples + later.samples, earlier.n_rows + later.n_rows),
            earlier.ranges + later.ranges,
        )


def _compact(batch: TypedBatch) -> TypedBatch:
    words = {
        name: cells.dictionary_encode()
        for name, cells in batch.cells.items()
        if not is_number_list(cells.type)
    }
    return replace(batch, cells=batch.cells | words)


def _spooled(spool: Spool, batch: TypedBatch) -> Reader:
    batch = _compact(batch)
    if spool.may_hold(batch.numbers.nbytes + sum(cells.nbytes for cells in batch.cells.values())):
        return functools.partial(list, [batch])
    # The reader must not hold on to the batch itself.
    names = batch.numeric
    shape = batch.numbers.shape
    numbers = spool.keep(batch.numbers.ravel())
    cells = spool.keep(pickle.dumps(batch.cells))
    return lambda: [
        TypedBatch(names, numbers().view(np.float64).reshape(shape), pickle.loads(cells().data))
    ]


def _held(wanted: bool, batch: TypedBatch) -> Reader | None:
    return functools.partial(list, [_compact(batch)]) if wanted else None


def _chained(ranges: list[RowRange]) -> Iterator[TypedBatch]:
    return itertools.chain.from_iterable(rows.read() for rows in ranges)


def _on_cluster(work: _Pass, tasks: list[_Task], is_text: bool, resources: Resources) -> PassResult:
    """Read on workers, which keep their batches and send only the rows that may be sampled."""
    client = resources.client
    results = client.map(work.read, tasks, keep=functools.partial(_held, is_text), pure=False)
    lengths = client.gather(client.map(operator.attrgetter("n_rows"), results))
    size = work.sample_size.of(sum(lengths))
    cutoff = priority_cutoff(size, sum(lengths))
    work = replace(work, sample_size=SampleSize(size, whole=0))

    def reader(result: PassResult) -> Reader:
        return functools.partial(_chained, result.ranges)

    def summary(result: PassResult) -> PassResult:
        return replace(result, samples=[each.up_to(cutoff) for each in result.samples], ranges=[])

    ranges = [
        RowRange(task.file, rows, client.submit(reader, result))
        for task, rows, result in zip(tasks, lengths, results, strict=True)
        if rows
    ]
    return replace(resources.reduce(summary, results, work.merge), ranges=ranges)


def read_once(
    table: Table,
    columns: list[str],
    types: ColumnTypes,
    clean: CleanColumns,
    sample_size: SampleSize,
    resources: Resources,
    hold: bool,
) -> PassResult:
    """Parse the columns in `types`, and sample the rows of all `columns`.

    With `hold`, the batches of a table that is not text stay in memory.
    """
    tasks = []
    for number, file in enumerate(table.files):
        start = 0
        for segment in file.segments:
            tasks.append(_Task(segment, number, file.location.name, start))
            start += segment.n_rows
    is_text = table.format == "text"
    plain = columns == list(types) and stored_as_numbers(table.schema, types)
    read_ahead = is_text and len(table.files) == 1 and resources.budget.readers > 1
    if table.stored_rows:
        sample_size = SampleSize(sample_size.of(table.stored_rows), whole=0)
    cutoff = priority_cutoff(sample_size.usual, table.stored_rows)
    work = _Pass(columns, types, sample_size, cutoff, plain, read_ahead, clean)
    if resources.client is not None:
        return _on_cluster(work, tasks, is_text, resources)
    spool = Spool(resources.budget) if is_text else None

    def keep(batch: TypedBatch) -> Reader | None:
        resources.progress.rows(len(batch))
        return _spooled(spool, batch) if spool else _held(hold, batch)

    return resources.reduce(functools.partial(work.read, keep=keep), tasks, work.merge)
