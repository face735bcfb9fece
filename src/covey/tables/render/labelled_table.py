"""Giving a table back with every cell as it was, and each row's group beside it."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, get_args

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.sources.threads import one_ahead, reduce_in_order
from covey.errors import InputError
from covey.tables.describe.prediction import UnusualRows
from covey.tables.model.label_columns import FILTERED_OUT, NEW_COLUMNS, new_names
from covey.tables.model.labels import NOISE_GROUP, NOISE_NAME, UNPLACED, Placing
from covey.tables.model.table_model import TableModel
from covey.tables.read.arrow import as_arrow, as_cells
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.conforming import readable
from covey.tables.read.profiling import TableProfile
from covey.tables.read.segments import batch_rows
from covey.tables.read.stored_types import plain_batch
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import RowRange
from covey.tables.read.views import every_stored_batch
from covey.tables.render.sentences import sentence
from covey.tables.render.writing import require_sheet_room, write_csv, write_parquet, write_xlsx
from covey.tables.spec import FileFormat

LABELLED_FILES = [f"labelled.{form}" for form in get_args(FileFormat)]
# Given a batch and its first row: its groups, and a remark on some of its rows, by position.
Annotator = Callable[[TypedBatch, int], tuple[Placing, dict[int, str]]]
_AT_ONCE = 4  # batches, which make a row group of Parquet. More threads would wait for the writer.
_COPIES = 4  # of a batch, that writing makes and a tight limit must allow for; an estimate
_CONFIDENCE_DECIMALS = 3  # enough to rank rows by; a judgement


def usual_format(table: Table) -> FileFormat:
    return "parquet" if table.format == "parquet" else "csv"


def _why_unplaced(model: TableModel, batch: TypedBatch, labels: Array) -> dict[int, str]:
    preparation = model.preparation
    rows = np.flatnonzero(labels == UNPLACED)
    if not len(rows):
        return {}
    missing = preparation.missing(preparation.encoding(batch)[rows])
    if preparation.directional:
        columns = preparation.encoding.columns
        reasons = (sentence(columns[at].why_missing) for at in missing.argmax(axis=1))
        return dict(zip(rows.tolist(), reasons, strict=True))
    return {
        row: f"too incomplete: {count} of {missing.shape[1]} values are missing"
        for row, count in zip(rows.tolist(), missing.sum(axis=1).tolist(), strict=True)
    }


def row_remarks(
    model: TableModel, batch: TypedBatch, labels: Array, unusual: UnusualRows | None = None
) -> dict[int, str]:
    """Return what the last column says of some rows, by their positions in the batch."""
    remarks = _why_unplaced(model, batch, labels)
    if unusual is None:
        return remarks

    def add(row: int, remark: str) -> None:
        remarks[row] = f"{remarks[row]}; {remark}" if row in remarks else remark

    for name, rows in unusual.unseen.items():
        for row in rows.tolist():
            add(row, f"unseen category in {name}")
    features = model.preparation.encoding.features
    for row, at in zip(unusual.far.tolist(), unusual.far_in.tolist(), strict=True):
        where = "from its group" if at < 0 else f"in {features[at].column.name}"
        add(row, f"far off {where}")
    return remarks


def _nullable(values: Array, known: Array) -> pa.Array:
    """Return an Arrow array without a copy. `pa.array` would import pandas."""
    buffers = map(pa.py_buffer, (np.packbits(known, bitorder="little"), values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), list(buffers))


def _groups(labels: Array) -> pa.Array:
    return _nullable(np.ascontiguousarray(labels, np.int32), labels != UNPLACED)


def _notes(remarks: dict[int, str], rows: int) -> pa.Array:
    notes = pl.Series(dtype=pl.String).clear(rows)
    if remarks:
        positions = sorted(remarks)  # Older versions of Polars take them only in order.
        notes.scatter(positions, [remarks[row] for row in positions])
    return as_arrow(notes)


@dataclass(frozen=True)
class TableTarget:
    """An open file for a labelled table."""

    path: Path
    file: IO[bytes]
    form: FileFormat


@dataclass(frozen=True)
class _Slice:
    start: int  # its first row in the table
    cells: pa.RecordBatch
    parsed: TypedBatch | None  # if the first pass kept it
    is_kept: Array | None = None  # for each row, if a filter has left some out


@dataclass(frozen=True)
class LabelledTable:
    profile: TableProfile
    model: TableModel
    annotator: Annotator | None = None  # Without one there is no column for remarks.
    earlier: Array | None = None  # each row's group in an earlier table

    @property
    def _added(self) -> list[str]:
        has_remarks = bool(self.annotator or self.profile.table.selection)
        wanted = {"cluster_earlier": self.earlier is not None, "cluster_note": has_remarks}
        return [name for name in NEW_COLUMNS if wanted.get(name, True)]

    @functools.cached_property
    def schema(self) -> pa.Schema:
        schema = self.profile.table.stored_schema
        names = new_names(schema.names)
        for name in self._added:
            schema = schema.append(pa.field(names[name], NEW_COLUMNS[name]))
        return schema

    @functools.cached_property
    def _parsed_earlier(self) -> dict[tuple[int, int], RowRange]:
        """Batches of text that this process has kept, by their first row and their length."""
        spans = [] if self.profile.resources.client else self.profile.kept or []
        starts = itertools.accumulate((span.n_rows for span in spans), initial=0)
        return {(start, span.n_rows): span for start, span in zip(starts, spans, strict=False)}

    @functools.cached_property
    def _names(self) -> pa.Array:
        """The name for each label, from that of noise upwards."""
        return as_arrow(pl.Series([NOISE_NAME, None, *self.model.names.texts], dtype=pl.String))

    def _slices(self, copies: int) -> Iterator[_Slice]:
        """Yield slices that are short enough for their features, and for copies of their cells."""
        table = self.profile.table
        features = self.model.preparation.encoding.features
        rows = batch_rows(max(len(features), copies * len(table.schema)))
        done = 0
        for batch, is_kept in every_stored_batch(table):
            n_kept = len(batch) if is_kept is None else int(is_kept.sum())
            if done + n_kept > self.profile.n_rows:
                raise self._changed()
            span = self._parsed_earlier.get((done, len(batch))) if is_kept is None else None
            parsed = iter(next(iter(span.read())).slices(rows) if span else ())
            for start in range(0, len(batch), rows):
                cells = batch[start : start + rows]
                flags = None if is_kept is None else is_kept[start : start + rows]
                yield _Slice(done, cells, next(parsed, None), flags)
                done += len(cells) if flags is None else int(flags.sum())
        if done != self.profile.n_rows:
            raise self._changed()

    def _changed(self) -> InputError:
        return InputError(f"{self.profile.table.name} changed while it was being read.")

    def _parsed(self, cells: pa.RecordBatch, is_kept: Array | None = None) -> TypedBatch:
        names = self.model.preparation.encoding.names
        table = self.profile.table
        plain = readable(cells.select(names), table.options.missing, table.derived)
        if is_kept is not None:
            plain = plain.take(as_cells(np.flatnonzero(is_kept)))
        return self.profile.parse(plain, names)

    def _new_columns(self, typed: TypedBatch, start: int) -> list[pa.Array]:
        if self.annotator:
            placing, remarks = self.annotator(typed, start)
        else:
            placing = self.model.place(self.model.label(typed))
            remarks = {}
        confidence = placing.confidence.round(_CONFIDENCE_DECIMALS)
        added = [
            _groups(placing.labels),
            self._names.take(as_cells(placing.labels - NOISE_GROUP)),
            _nullable(confidence, ~np.isnan(confidence)),
            _groups(placing.second),
        ]
        if self.earlier is not None:
            added.append(_groups(self.earlier[start : start + len(typed)]))
        if "cluster_note" in self._added:
            added.append(_notes(remarks, len(typed)))
        self.profile.resources.progress.rows(len(typed))
        return added

    def _with_filtered_rows(self, rows: _Slice, is_kept: Array) -> list[pa.Array]:
        """Return the new columns, in which the rows that are not kept have only a remark."""
        added = [pa.nulls(0, NEW_COLUMNS[name]) for name in self._added]
        if is_kept.any():
            added = self._new_columns(self._parsed(rows.cells, is_kept), rows.start)
        places = _nullable(is_kept.cumsum(dtype=np.int64) - 1, is_kept)
        *groups, notes = (column.take(places) for column in added)
        return [*groups, as_arrow(pl.Series(notes).scatter(np.flatnonzero(~is_kept), FILTERED_OUT))]

    def _labelled(self, rows: _Slice) -> list[pa.RecordBatch]:
        if rows.is_kept is None:
            added = self._new_columns(rows.parsed or self._parsed(rows.cells), rows.start)
        else:
            added = self._with_filtered_rows(rows, rows.is_kept)
        return [pa.record_batch([*rows.cells.columns, *added], schema=self.schema)]

    def _batches(self) -> Iterator[pa.RecordBatch]:
        """If there is room, the next few are read and labelled while the caller writes."""
        budget = self.profile.resources.budget
        if budget.planned_readers == 1:
            slices = one_ahead(self._slices(_COPIES))
            return itertools.chain.from_iterable(map(self._labelled, slices))
        slices = self._slices(1)
        runs = iter(lambda: list(itertools.islice(slices, _AT_ONCE)), [])
        threads = budget.readers
        labelled = (reduce_in_order(self._labelled, run, operator.iadd, threads) for run in runs)
        return itertools.chain.from_iterable(one_ahead(labelled))

    def write(self, file: IO[bytes], form: FileFormat) -> None:
        batches = self._batches()
        selection = self.profile.table.selection
        n_rows = selection.n_rows if selection else self.profile.n_rows
        if form == "parquet":
            write_parquet(batches, self.schema, n_rows, file)
        elif form == "xlsx":
            require_sheet_room(n_rows, len(self.schema))
            write_xlsx(map(plain_batch, batches), file)
        else:
            write_csv(map(plain_batch, batches), file)
