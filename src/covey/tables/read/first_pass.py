"""One pass over a table, for the range of each number, its evidence and a sample of the rows.

Text is parsed in this pass only. Its typed batches stay in a spool, or on a cluster's workers.
Those of other formats stay in memory if they are small, and are otherwise read for each pass.
"""

import functools
import itertools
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
from covey.tables.read.row_sample import RowSample, priority_cutoff
from covey.tables.read.segments import CleanColumns, Segment
from covey.tables.read.spool import Spool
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
    size: int  # of the sample
    cutoff: int
    plain: bool  # whether the columns are all stored as numbers
    read_ahead: bool  # on a second thread
    clean: CleanColumns

    def read(self, task: _Task, keep: Callable[[TypedBatch], Reader | None]) -> PassResult:
        names, start, cutoff = numeric_names(self.types), task.start, self.cutoff
        extents = np.repeat([[np.inf], [-np.inf], [0.0]], len(names), axis=1)
        evidence: dict[str, NumberEvidence] = {}
        samples, ranges = list[RowSample](), list[RowRange]()
        segment, columns = task.segment, self.columns
        batches: Iterator[Any] = (
            segment.arrays(columns) if self.plain else segment.typed_batches(columns, self.clean)
        )
        for cells in filter(len, one_ahead(batches) if self.read_ahead else batches):
            if self.plain:
                cells = as_plain(cells, working_dtype(cells.dtype), threads=1)
                typed = TypedBatch(names, cells, {})
            else:
                typed, found = parse_batch(cells, self.types, task.name, start)
                evidence = _added(evidence, found)
                cells = self._with_numbers(cells, typed) if self.clean.types else cells
            add_ranges(read_only(typed.numbers), *extents)
            samples.append(RowSample.of(cells, task.file, start).up_to(cutoff))
            ranges.append(RowRange(task.file, len(typed), keep(typed)))
            start += len(typed)
            held = sum(len(sample.places) for sample in samples)
            if held > 2 * self.size or len(samples) > _MOST_UNMERGED:
                samples = [RowSample.merged(samples, self.size)]
                cutoff = int(samples[0].priorities.max()) if held >= self.size else cutoff
        return PassResult(evidence, extents, self._as_one(samples), ranges)

    def _with_numbers(self, cells: pa.RecordBatch, typed: TypedBatch) -> Any:
        """Clean columns are sampled as floats, whether or not this batch had them as text."""
        if typed.numeric == self.columns and len(self.clean.types) == len(self.columns):
            return typed.numbers
        columns = [
            as_cells(typed.column(name))
            if name in self.clean.types and own.type != pa.float64()
            else own
            for name, own in zip(self.columns, cells.columns, strict=True)
        ]
        return pa.record_batch(columns, self.columns)

    def _as_one(self, samples: list[RowSample]) -> list[RowSample]:
        return [RowSample.merged(samples, self.size)] if samples else []

    def merge(self, earlier: PassResult, later: PassResult) -> PassResult:
        low, high, missing = np.stack([earlier.extents, later.extents], axis=1)
        return PassResult(
            _added(earlier.evidence, later.evidence),
            np.array([low.min(axis=0), high.max(axis=0), missing.sum(axis=0)]),
            self._as_one(earlier.samples + later.samples),
            earlier.ranges + later.ranges,
        )


def _compact(batch: TypedBatch) -> TypedBatch:
    words = {n: c.dictionary_encode() for n, c in batch.cells.items() if not is_number_list(c.type)}
    return replace(batch, cells=batch.cells | words)


def _spooled(spool: Spool, batch: TypedBatch) -> Reader:
    names, shape = batch.numeric, batch.numbers.shape
    numbers = spool.keep(batch.numbers.ravel())
    cells = spool.keep(pickle.dumps(_compact(batch).cells))
    return lambda: [
        TypedBatch(names, numbers().view(np.float64).reshape(shape), pickle.loads(cells().data))
    ]


def _held(wanted: bool, batch: TypedBatch) -> Reader | None:
    return functools.partial(list, [_compact(batch)]) if wanted else None


def _chained(ranges: list[RowRange]) -> Iterator[TypedBatch]:
    return itertools.chain.from_iterable(rows.read() for rows in ranges)


def _on_cluster(work: _Pass, tasks: list[_Task], is_text: bool, resources: Resources) -> PassResult:
    """The workers keep their batches, and send only the rows that may end up in the sample."""
    client = resources.client
    results = client.map(work.read, tasks, keep=functools.partial(_held, is_text), pure=False)
    lengths = client.gather(client.map(lambda r: sum(rows.n_rows for rows in r.ranges), results))
    cutoff = priority_cutoff(work.size, sum(lengths))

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
    size: int,
    resources: Resources,
    hold: bool,
) -> PassResult:
    """Parse the columns in `types`, and sample at most `size` rows of all `columns`.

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
    cutoff = priority_cutoff(size, table.stored_rows)
    work = _Pass(columns, types, size, cutoff, plain, read_ahead, clean)
    if resources.client is not None:
        return _on_cluster(work, tasks, is_text, resources)
    spool = Spool() if is_text else None

    def keep(batch: TypedBatch) -> Reader | None:
        resources.progress.rows(len(batch))
        return _spooled(spool, batch) if spool else _held(hold, batch)

    return resources.reduce(functools.partial(work.read, keep=keep), tasks, work.merge)
