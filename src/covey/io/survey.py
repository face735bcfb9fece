"""The first pass over a table: what each column holds, judged on all rows, and a sample of them.

Text is parsed in this pass only. Its values stay in a temporary file, or on a cluster's workers.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl
import pyarrow as pa

from covey.errors import InputError
from covey.io.dates import date_format, holds_dates
from covey.io.drawing import Drawn, highest_ticket, pooled
from covey.io.numbers import Evidence, Misfits
from covey.io.parsing import (
    Days,
    Reading,
    Readings,
    choose_marks,
    is_text,
    parse_batch,
    parse_columns,
    stored_as_numbers,
)
from covey.io.pieces import Piece, is_numeric
from covey.io.runs import Reader, Resources, Run, Values, float_type, stored_runs
from covey.io.table import Table
from covey.kernels.columns import add_ranges
from covey.kernels.tiles import Array
from covey.sources.base import read_only
from covey.sources.memory import as_plain, working_dtype
from covey.sources.scratch import ScratchFile
from covey.sources.threads import one_ahead

SAMPLE_ROWS = 50_000
MOST_WORDS = 1000  # A column with more different words is free text.
_SAMPLE_CELLS, _SAMPLE_BYTES, _LEAST_SAMPLE = 2**21, 2**26, 2000
_HEAD_ROWS = 2000
_MOST_PARTS = 64  # of a sample, each of which costs more memory than its few rows
_CHEAP_CELLS = 10**7  # In a table of no more, columns that nobody asked about are sampled too.

Kind = Literal["number", "word", "date"]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    missing: int


@dataclass(frozen=True)
class Survey:
    table: Table
    resources: Resources
    n_rows: int
    readings: Readings  # of the columns that hold numbers, or few words
    evidence: dict[str, Evidence]  # of text
    ranges: dict[str, Range]  # of numbers
    head: pa.RecordBatch  # the first rows
    sample: pa.RecordBatch  # all the rows, if they are not many
    sample_rows: Array  # their positions in the table
    parsed: list[Run] | None
    parsed_columns: list[str]

    def values(self, columns: Sequence[str]) -> Values:
        names = list(columns)
        if self.parsed is None:
            runs = stored_runs(self.table, {name: self.readings[name] for name in names})
            return Values(self.table, names, runs, None, self.resources)
        at = {name: position for position, name in enumerate(self.parsed_columns)}
        positions = None if names == self.parsed_columns else [at[name] for name in names]
        return Values(self.table, names, self.parsed, positions, self.resources)

    def misfits(self, name: str) -> Misfits:
        """The cells of a column of numbers that are neither numbers nor missing."""
        reading = self.readings[name]
        if name not in self.evidence or reading == "word" or isinstance(reading, Days):
            return Misfits()
        return self.evidence[name].misfits(reading)

    def _by_column(self, batch: pa.RecordBatch) -> dict[str, Array]:
        return dict(zip(self.readings, parse_columns(batch, self.readings)[0], strict=True))

    @functools.cached_property
    def first_values(self) -> dict[str, Array]:
        return self._by_column(self.head)

    @functools.cached_property
    def sampled_columns(self) -> dict[str, Array]:
        return self._by_column(self.sample)

    def sampled(self, columns: Sequence[str]) -> Array:
        """The sample's values (n, len(columns))."""
        if not columns:
            return np.empty((self.sample.num_rows, 0))
        values = np.stack([self.sampled_columns[name] for name in columns])
        return as_plain(values.T, float_type(self.table, columns), threads=1)

    def parse(self, batch: pa.RecordBatch, columns: Sequence[str]) -> Array:
        return parse_batch(batch, {name: self.readings[name] for name in columns})[0]


def _added(earlier: dict[str, Evidence], later: dict[str, Evidence]) -> dict[str, Evidence]:
    return earlier | {
        n: earlier[n] + found if n in earlier else found for n, found in later.items()
    }


@dataclass(frozen=True)
class _Found:
    """What some consecutive rows showed."""

    evidence: dict[str, Evidence]
    ranges: Array  # (3, d): the lowest and highest values, and how many are missing
    drawn: Drawn
    runs: list[Run]  # with a Reader only if the values were kept

    def __add__(self, later: "_Found") -> "_Found":
        (low, high, missing), ranges = self.ranges, later.ranges
        return _Found(
            _added(self.evidence, later.evidence),
            np.array(
                [np.minimum(low, ranges[0]), np.maximum(high, ranges[1]), missing + ranges[2]]
            ),
            pooled([self.drawn, later.drawn]),
            self.runs + later.runs,
        )


@dataclass(frozen=True)
class _Task:
    piece: Piece
    file: int
    name: str
    start: int
    plain: bool  # whether its columns are all stored as numbers
    alone: bool  # whether it is the only one, so that a second thread is free to read ahead


def _look(
    task: _Task,
    columns: list[str],
    readings: Readings,
    size: int,
    highest: int,
    keep: Callable[[Array], Reader | None],
) -> list[_Found]:
    """One result, or none if the piece has no rows."""
    ranges = np.repeat([[np.inf], [-np.inf], [0.0]], len(readings), axis=1)
    evidence: dict[str, Evidence] = {}
    drawn: list[Drawn] = []
    runs, start, held = [], task.start, 0
    batches: Iterator[Any] = (task.piece.arrays if task.plain else task.piece.batches)(columns)
    for cells in filter(len, one_ahead(batches) if task.alone else batches):
        if task.plain:
            values = cells = as_plain(cells, working_dtype(cells.dtype), threads=1)
        else:
            values, found = parse_batch(cells, readings, task.name, start)
            evidence = _added(evidence, found)
        add_ranges(read_only(values), *ranges)
        drawn.append(Drawn.of(cells, size, task.file, start, highest))
        runs.append(Run(task.file, len(values), keep(values)))
        start, held = start + len(values), held + len(drawn[-1].tickets)
        if held > 2 * size or len(drawn) > _MOST_PARTS:
            drawn = [pooled(drawn)]
            held = len(drawn[0].tickets)
            highest = int(drawn[0].tickets.max()) if held == size else highest
    return [_Found(evidence, ranges, pooled(drawn), runs)] if runs else []


def _join(earlier: list[_Found], later: list[_Found]) -> list[_Found]:
    return [earlier[0] + later[0]] if earlier and later else earlier or later


def _in_memory(rows: Array) -> Reader:
    return functools.partial(list, [rows])


def _nowhere(rows: Array) -> None:
    return None


def _count(found: list[_Found]) -> int:
    return sum(run.n_rows for each in found for run in each.runs)


def _chained(runs: list[Run]) -> Iterator[Array]:
    return itertools.chain.from_iterable(run.read() for run in runs)


def _reader(found: list[_Found]) -> Reader:
    return functools.partial(_chained, found[0].runs)


def _summary(found: list[_Found], highest: int) -> list[_Found]:
    return [replace(each, drawn=each.drawn.up_to(highest), runs=[]) for each in found]


def _pass(
    table: Table, columns: list[str], readings: Readings, size: int, resources: Resources
) -> _Found:
    plain = columns == list(readings) and stored_as_numbers(table.schema, readings)
    alone = table.format == "text" and len(table.files) == 1 and resources.budget.readers > 1
    tasks = [
        _Task(piece, number, file.location.name, start, plain, alone)
        for number, file in enumerate(table.files)
        for piece, start in zip(
            file.pieces,
            itertools.accumulate((piece.n_rows for piece in file.pieces), initial=0),
            strict=False,
        )
    ]
    highest = highest_ticket(size, sum(task.piece.n_rows for task in tasks))
    look = functools.partial(_look, columns=columns, readings=readings, size=size, highest=highest)
    keeps = table.format == "text" and bool(readings)
    if resources.client is None:
        scratch = ScratchFile(np.float64, len(readings)) if keeps else None

        def keep(rows: Array) -> Reader | None:
            resources.progress.rows(len(rows))
            if scratch is None:
                return None
            start = scratch.append(rows)
            return functools.partial(scratch.read, start, start + len(rows))

        return resources.reduce(functools.partial(look, keep=keep), tasks, _join)[0]

    client = resources.client
    looks = client.map(
        functools.partial(look, keep=_in_memory if keeps else _nowhere), tasks, pure=False
    )
    lengths = client.gather(client.map(_count, looks))
    summary = functools.partial(_summary, highest=highest_ticket(size, sum(lengths)))
    runs = [
        Run(task.file, rows, client.submit(_reader, found))
        for task, rows, found in zip(tasks, lengths, looks, strict=True)
        if rows
    ]
    return replace(resources.reduce(summary, looks, _join)[0], runs=runs)


def _first_rows(table: Table, columns: list[str]) -> pa.RecordBatch:
    for piece in (piece for file in table.files for piece in file.pieces):
        batches: Any = (batch for batch in piece.batches(columns) if batch.num_rows)
        with contextlib.closing(batches):
            if first := next(batches, None):
                return first
    raise InputError(f"{table.name} has no rows.")


def _is_plain(kind: pa.DataType) -> bool:
    timed = pa.types.is_temporal(kind) and not pa.types.is_interval(kind)
    return is_numeric(kind) or is_text(kind) or timed


def _choose_readings(
    table: Table,
    kinds: Mapping[str, Kind | None],
    evidence: Mapping[str, Evidence],
    cells: pa.RecordBatch,
    named: Collection[str],
) -> Readings:
    marks = choose_marks(table, evidence)
    readings: dict[str, Reading] = {}
    for name, kind in kinds.items():
        stored = table.schema.field(name).type
        if name in evidence:
            numeric = evidence[name].mostly_numbers
        else:
            numeric = pa.types.is_duration(stored) or (is_numeric(stored) and stored != pa.bool_())
        if kind == "date" or (name in named and holds_dates(pl.Series(cells[name]))):
            typed = pa.types.is_date(stored) or pa.types.is_timestamp(stored)
            if (spelling := None if typed else date_format(pl.Series(cells[name]))) or typed:
                readings[name] = Days(spelling)
        elif kind == "number" or (numeric and not kind):
            readings[name] = marks.get(name, ".")
        elif kind or (
            (name in evidence or pa.types.is_boolean(stored))
            and (name in named or pl.Series(cells[name]).n_unique() <= MOST_WORDS)
        ):
            readings[name] = "word"
    return readings


def require_columns(table: Table, names: Sequence[str]) -> None:
    known = set(table.schema.names)
    if absent := [name for name in names if name not in known]:
        there = ", ".join(map(repr, table.schema.names[:20]))
        more = f" (nor {', '.join(map(repr, absent[1:9]))})" if absent[1:] else ""
        raise InputError(f"{table.name} has no column {absent[0]!r}{more}. It has {there}.")


def take_survey(
    table: Table,
    kinds: Mapping[str, Kind | None],
    resources: Resources,
    named: Collection[str] = (),
    most_rows: int = SAMPLE_ROWS,
) -> Survey:
    """Read the columns in `kinds`, each as that kind or, given None, as its cells suggest.

    Dates, and words of which there are many different ones, are read only in `named` columns.
    """
    require_columns(table, list(kinds))
    stored_rows = sum(piece.n_rows for file in table.files for piece in file.pieces)
    cheap = most_rows == SAMPLE_ROWS and stored_rows * len(table.schema) <= _CHEAP_CELLS
    columns = [f.name for f in table.schema if _is_plain(f.type) and (cheap or f.name in kinds)]
    for name in kinds.keys() - set(columns):
        if kinds[name]:
            raise InputError(f"Column {name!r} holds {table.schema.field(name).type}.")
    if not columns:
        raise InputError(f"{table.name} has no usable column.")
    first = _first_rows(table, columns)
    most_rows = min(most_rows, max(_LEAST_SAMPLE, _SAMPLE_CELLS // len(columns)))
    while most_rows > _LEAST_SAMPLE and most_rows * first.nbytes > _SAMPLE_BYTES * first.num_rows:
        most_rows //= 2

    texts = [
        n for n in kinds if is_text(table.schema.field(n).type) and kinds[n] in (None, "number")
    ]
    name, head = table.files[0].location.name, first[:_HEAD_ROWS]
    evidence = parse_columns(head, dict.fromkeys(texts, "."), name)[1]
    readings = _choose_readings(table, kinds, evidence, head, named)
    counted: dict[str, Evidence] = {}  # on all rows
    while True:
        found = _pass(table, columns, readings, most_rows, resources)
        drawn = found.drawn
        sample = drawn.as_batch(pa.schema(map(table.schema.field, columns)))
        counted |= found.evidence
        if sample.num_rows > head.num_rows:
            rest = [text for text in texts if text not in counted]
            evidence |= parse_columns(sample, dict.fromkeys(rest, "."), name)[1]
        evidence |= counted
        parsed, readings = readings, _choose_readings(table, kinds, evidence, sample, named)
        # Only if later rows overturn what the first ones showed is a second pass needed.
        if all(_alike(parsed.get(n), readings[n], evidence.get(n)) for n in readings):
            break

    for name in (n for n in columns if n in kinds and n not in readings):
        if kinds[name] == "date" or (name in named and holds_dates(pl.Series(sample[name]))):
            raise InputError(
                f"Column {name!r} of {table.name} does not hold dates in one clear spelling. "
                "Write them as 2024-01-31."
            )
    lengths = np.zeros(len(table.files) + 1, np.int64)
    np.add.at(lengths, [run.file + 1 for run in found.runs], [run.n_rows for run in found.runs])
    ranges = map(Range, *found.ranges[:2].tolist(), map(int, found.ranges[2]))
    return Survey(
        table,
        resources,
        int(lengths.sum()),
        readings,
        evidence,
        {n: extent for n, extent in zip(parsed, ranges, strict=True) if parsed[n] != "word"},
        head,
        sample,
        lengths.cumsum()[drawn.places[:, 0]] + drawn.places[:, 1],
        found.runs if table.format == "text" else None,
        list(parsed),
    )


def _alike(used: Reading | None, better: Reading, evidence: Evidence | None) -> bool:
    """Whether reading a column the `better` way would give the same values."""
    if used == better or {used, better} != {".", ","}:
        return used == better
    return evidence is None or not (evidence.mark or evidence.two_faced)


def require_only_numbers(survey: Survey, name: str) -> None:
    if (misfits := survey.misfits(name)).count:
        raise InputError(
            f"Column {name!r} holds numbers but also {misfits.first}. "
            "Mend such cells, or leave the column out."
        )
