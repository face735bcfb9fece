"""The path of a later table through the stages: a saved model labels it, and checks its rows."""

import operator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.describe.moves import EarlierLabels, Moves
from covey.tables.describe.prediction import Prediction, PredictionTally, require_values
from covey.tables.model.labels import Placing, for_every_row
from covey.tables.model.later_tables import LaterTable, read_later
from covey.tables.model.table_model import TableModel
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.opening import paths_in, table_of
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.render.labelled_table import (
    LABELLED_FILES,
    LabelledTable,
    TableTarget,
    row_remarks,
)
from covey.tables.render.sentences import with_words
from covey.tables.spec import ReadOptions
from covey.tables.store.folder import recover
from covey.wording import option


@dataclass(frozen=True)
class Predicted:
    prediction: Prediction[str]
    labels: Array | None  # if they were kept
    moves: Moves[str] | None  # since an earlier labelled table

    @property
    def warnings(self) -> list[str]:
        return [*self.prediction.warnings, *(self.moves.warnings if self.moves else ())]


def labelled_table_of(since: Any, budget: Budget | None = None) -> Table:
    """Open an earlier labelled table. An output folder stands for the newest one in it."""
    paths = paths_in(since)
    if len(paths) == 1:
        recover(Path(paths[0]))
        found = [path for name in LABELLED_FILES if (path := Path(paths[0], name)).is_file()]
        since = max(found, key=lambda path: path.stat().st_mtime_ns, default=since)
    return table_of(since, ReadOptions(), budget=budget)


def _label(later: LaterTable, tally: PredictionTally, keep_labels: bool) -> Array | None:
    def label_batch(batch: TypedBatch) -> list[Array]:
        labelled = later.model.label(batch)
        tally.check(batch, labelled)
        later.profile.resources.progress.rows(len(batch))
        return [labelled.every_label] if keep_labels else []

    encoding = later.model.preparation.encoding
    rows = later.profile.rows(encoding.names, len(encoding.features))
    batches = rows.reduce(label_batch, operator.iadd)
    return np.concatenate(batches) if keep_labels else None


def _label_and_write(
    later: LaterTable,
    tally: PredictionTally,
    earlier: EarlierLabels | None,
    target: TableTarget,
) -> Array | None:
    """Return the labels only if they are to be compared with earlier ones."""
    model = later.model
    labels = np.empty(later.profile.n_rows, np.int32) if earlier else None

    def annotate(batch: TypedBatch, start: int) -> tuple[Placing, dict[int, str]]:
        labelled = model.label(batch)
        unusual = tally.check(batch, labelled)
        placing = model.place(labelled)
        if labels is not None:
            labels[start : start + len(batch)] = placing.labels
        return placing, row_remarks(model, batch, placing.labels, unusual)

    earlier_labels = earlier.labels if earlier else None
    LabelledTable(later.profile, model, annotate, earlier_labels).write(target.file, target.form)
    return labels


def predict(
    model: TableModel,
    table: Table,
    resources: Resources,
    since: Table | None = None,
    id: str | None = None,
    *,
    keep_labels: bool = False,
    write_to: TableTarget | None = None,
) -> Predicted:
    """Label a table in one pass. With the labelled table `since`, also count who moved."""
    if since and not id:
        id = model.preparation.per
    if (since is None) != (id is None):
        raise InputError(
            f"To see who moved, give both the earlier labels, with {option('since')}, "
            f"and the column that tells who is who, with {option('id')}."
        )
    resources.progress.stage("Reading")
    later = read_later(model, table, resources)
    width = len(later.model.preparation.encoding.features)
    later = replace(later, profile=later.profile.thinned(width))
    require_values(later)
    earlier = None
    if since and id:
        earlier = EarlierLabels.of(since, later.profile.table, id, resources.budget)

    resources.progress.stage("Labelling")
    resources.progress.expect(later.profile.n_rows)
    tally = PredictionTally(later)
    if write_to:
        labels = _label_and_write(later, tally, earlier, write_to)
    else:
        labels = _label(later, tally, keep_labels or earlier is not None)
    prediction = with_words(tally.prediction(), "warnings")
    moves = None
    if earlier and labels is not None:
        counted = earlier.moves(labels, model.names.generations)
        moves = with_words(counted, "earlier_names", "warnings")
    if labels is not None:
        labels = for_every_row(labels, later.profile.table)
    return Predicted(prediction, labels, moves)
