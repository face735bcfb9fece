"""Giving a table back with every cell as it was, and each row's group beside it."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Literal, get_args

import numpy as np
import polars as pl
import pyarrow as pa

from covey.analysis.model.saved import SavedModel
from covey.analysis.table_model import NOISE_NAME, UNPLACED, Placing
from covey.errors import InputError
from covey.io.column_types import TypedBatch
from covey.io.conforming import readable
from covey.io.profiling import TableProfile
from covey.io.segments import batch_rows
from covey.io.stored_types import plain_batch
from covey.io.table import Table
from covey.io.typed_rows import RowRange
from covey.io.writing import require_sheet_room, write_csv, write_parquet, write_xlsx
from covey.kernels.tiles import Array
from covey.sources.threads import one_ahead

FileFormat = Literal["csv", "parquet", "xlsx"]
LABELLED_FILES = [f"labelled.{form}" for form in get_args(FileFormat)]
# Given a batch: its groups, and a remark on some of its rows, by position.
Annotator = Callable[[TypedBatch], tuple[Placing, dict[int, str]]]
_NEW_COLUMNS = {
    "cluster": pa.int32(),
    "cluster_name": pa.large_string(),
    "cluster_confidence": pa.float64(),
    "cluster_second": pa.int32(),
    "cluster_earlier": pa.int32(),
    "cluster_note": pa.large_string(),
}
_MAIN_COLUMNS = ("cluster", "cluster_name", "cluster_note")
_CONFIDENCE_DECIMALS = 3  # enough to rank rows by; a judgement


def usual_format(table: Table) -> FileFormat:
    return "parquet" if table.format == "parquet" else "csv"


def _endings() -> Iterator[str]:
    return (f"_{n}" if n > 1 else "" for n in itertools.count(1))


def _free_ending(taken: Sequence[str], names: Collection[str] = _MAIN_COLUMNS) -> str:
    return next(end for end in _endings() if {name + end for name in names}.isdisjoint(taken))


def new_names(taken: Sequence[str]) -> dict[str, str]:
    """What each new column is called in a table that has these.

    Someone who drops `cluster` and `cluster_name` from a labelled table gets those names again,
    even if an earlier confidence is still there.
    """
    main, other = _free_ending(taken), _free_ending(taken, _NEW_COLUMNS)
    return {name: name + (main if name in _MAIN_COLUMNS else other) for name in _NEW_COLUMNS}


def latest_columns(present: Sequence[str]) -> list[str]:
    """Of a labelled table: the group's number and name from its last labelling, if it has them."""
    used = list(itertools.takewhile(_free_ending(present).__ne__, _endings()))
    ending = next((end for end in reversed(used) if f"cluster{end}" in present), None)
    names = [] if ending is None else [f"cluster{ending}", f"cluster_name{ending}"]
    return [name for name in names if name in present]


def why_unplaced(model: SavedModel, batch: TypedBatch, labels: Array) -> dict[int, str]:
    preparation, rows = model.table_model.preparation, np.flatnonzero(labels == UNPLACED)
    if not len(rows):
        return {}
    missing = preparation.missing(preparation.encoding(batch)[rows])
    if preparation.directional:
        columns = preparation.encoding.columns
        reasons = (columns[at].why_missing for at in missing.argmax(axis=1))
        return dict(zip(rows.tolist(), reasons, strict=True))
    return {
        row: f"too incomplete: {count} of {missing.shape[1]} values are missing"
        for row, count in zip(rows.tolist(), missing.sum(axis=1).tolist(), strict=True)
    }


def _texts(values: pl.Series) -> pa.Array:
    return values.to_arrow(compat_level=pl.CompatLevel.oldest())


def _groups(labels: Array) -> pa.Array:
    return pl.Series(labels).set(pl.Series(labels == UNPLACED), None).to_arrow()


def _notes(remarks: dict[int, str], rows: int) -> pa.Array:
    notes = pl.Series(dtype=pl.String).clear(rows)
    return _texts(notes.scatter(list(remarks), list(remarks.values())) if remarks else notes)


@dataclass(frozen=True)
class LabelledTable:
    profile: TableProfile
    model: SavedModel
    annotator: Annotator | None = None  # Without one there is no column for remarks.
    earlier: Array | None = None  # each row's group in an earlier table

    @property
    def _added(self) -> list[str]:
        wanted = {"cluster_earlier": self.earlier is not None, "cluster_note": bool(self.annotator)}
        return [name for name in _NEW_COLUMNS if wanted.get(name, True)]

    @property
    def schema(self) -> pa.Schema:
        schema = self.profile.table.stored_schema
        names = new_names(schema.names)
        for name in self._added:
            schema = schema.append(pa.field(names[name], _NEW_COLUMNS[name]))
        return schema

    @functools.cached_property
    def _parsed_earlier(self) -> dict[tuple[int, int], RowRange]:
        """Batches of text that this process has kept, by their first row and their length."""
        spans = [] if self.profile.resources.client else self.profile.kept or []
        starts = itertools.accumulate((span.n_rows for span in spans), initial=0)
        return {(start, span.n_rows): span for start, span in zip(starts, spans, strict=False)}

    def _slices(self) -> Iterator[tuple[pa.RecordBatch, TypedBatch]]:
        """Short enough for their features, and for the copies that writing makes of their text."""
        table, encoding = self.profile.table, self.model.table_model.preparation.encoding
        rows, done = batch_rows(max(len(encoding.features), 4 * len(table.schema))), 0
        for batch in table.stored_batches():
            span = self._parsed_earlier.get((done, len(batch)))
            stored = [batch[start : start + rows] for start in range(0, len(batch), rows)]
            if span:
                yield from zip(stored, next(iter(span.read())).slices(rows), strict=True)
            for cells in () if span else stored:
                plain = readable(cells.select(encoding.names), table.options.missing)
                yield cells, self.profile.parse(plain, encoding.names)
            done += len(batch)

    def batches(self) -> Iterator[pa.RecordBatch]:
        profile, table_model, schema, done = self.profile, self.model.table_model, self.schema, 0
        names = pl.Series([*self.model.names, NOISE_NAME, None], dtype=pl.String)  # as -2 and -1
        for batch, typed in one_ahead(self._slices()):
            if done + len(batch) > profile.n_rows:
                raise self._changed()
            placing, remarks = (
                self.annotator(typed) if self.annotator else (table_model.place_batch(typed), {})
            )
            confidence = placing.confidence.round(_CONFIDENCE_DECIMALS)
            added = [
                _groups(placing.labels),
                _texts(names.gather(placing.labels)),
                pl.Series(confidence, nan_to_null=True).to_arrow(),
                _groups(placing.second),
            ]
            if self.earlier is not None:
                added.append(_groups(self.earlier[done : done + len(batch)]))
            if self.annotator:
                added.append(_notes(remarks, len(batch)))
            yield pa.record_batch([*batch.columns, *added], schema=schema)
            profile.resources.progress.rows(batch.num_rows)
            done += batch.num_rows
        if done != profile.n_rows:
            raise self._changed()

    def _changed(self) -> InputError:
        return InputError(f"{self.profile.table.name} changed while it was being read.")

    def write(self, file: IO[bytes], form: FileFormat) -> None:
        roomy = self.profile.resources.budget.readers > 1
        batches = one_ahead(self.batches()) if roomy else self.batches()
        if form == "parquet":
            write_parquet(batches, self.schema, file)
        elif form == "xlsx":
            require_sheet_room(self.profile.n_rows, len(self.schema))
            write_xlsx(map(plain_batch, batches), file)
        else:
            write_csv(map(plain_batch, batches), file)
