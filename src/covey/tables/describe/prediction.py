"""Labelling new rows with a saved model, and noticing where they are unlike the fitted ones."""

import itertools
import operator
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.later_tables import profile_for
from covey.tables.columns.names import respelt
from covey.tables.describe.moves import EarlierLabels, Moves
from covey.tables.describe.treatments import misread
from covey.tables.model.baseline import drift_warning
from covey.tables.model.file import SavedModel
from covey.tables.model.table_model import NOISE_GROUP, Placing, labels_among
from covey.tables.read.arrow import as_cells
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.render.labelled_table import FileFormat, LabelledTable, why_unplaced
from covey.wording import counted, option

_MOST_EXAMPLES, _LONGEST_EXAMPLE = 3, 40  # what fits in a warning
# Judgements: the least chance that a cell is taken to have of being empty, and what is unlikely.
_LEAST_EMPTY_SHARE, _CHANCE = 0.25, 1e-6


@dataclass(frozen=True)
class Prediction:
    rows: int
    sizes: list[int]
    unplaced: int
    noise: int
    far_off: int
    unseen: dict[str, int]  # for each column with new categories, how many rows have one
    drifted: list[str]  # columns
    warnings: list[str]


def with_columns_of(table: Table, model: SavedModel) -> SavedModel:
    preparation = model.table_model.preparation
    spellings = respelt(preparation.encoding.names, table.schema.names)
    return model.preparing_by(preparation.renamed(spellings))


def adapted_to(profile: TableProfile, model: SavedModel) -> SavedModel:
    """For a table that may write its columns' names and values in another way."""
    model = with_columns_of(profile.table, model)
    return model.preparing_by(model.table_model.preparation.adapted(profile))


@dataclass(frozen=True)
class _CheckedRows:
    """Some rows' labels, and the positions of those that are unlike the fitted ones."""

    labels: Array
    far: Array
    far_in: Array  # the feature that each of those is clipped in, or -1
    unseen: dict[str, Array]
    placed: Array  # the positions of those that the model was given
    rows: Array  # and what it was given

    @classmethod
    def of(cls, model: SavedModel, batch: TypedBatch) -> "_CheckedRows":
        preparation = model.table_model.preparation
        placed, features = preparation.placed(preparation.encoding(batch))
        rows, excess = preparation.rows(features), preparation.excess(features)
        found = model.table_model.label_rows(rows)
        labels = labels_among(len(batch), placed, found)
        columns = preparation.encoding.columns
        strange = model.baseline.far_off(rows, found) | (excess.worst > 0)
        for column in (column for column in columns if column.embedded):
            strange |= column.unfamiliar(batch)[placed]
        far = np.flatnonzero(strange)
        unseen = {column.name: column.unseen(batch) for column in columns if column.levels}
        far_in = np.where(excess.worst[far], excess.where[far], -1)
        return cls(labels, placed[far], far_in, unseen, placed, rows)


class Predictor:
    """Labels a table once, by `labels`, `check` or `write`, and then gives its `prediction`."""

    def __init__(
        self,
        model: SavedModel,
        table: Table,
        resources: Resources,
        since: Table | None = None,
        id: str | None = None,
    ) -> None:
        """With the labelled table `since`, it gives the `moves` too."""
        preparation = model.table_model.preparation
        id = id or (preparation.per if since else None)
        if (since is None) != (id is None):
            raise InputError(
                f"To see who moved, give both the earlier labels, with {option('since')}, "
                f"and the column that tells who is who, with {option('id')}."
            )
        table = preparation.rolled_up(table, resources)
        self._earlier = (
            EarlierLabels.of(since, table, id, resources.budget) if since and id else None
        )
        self._labels: list[Array] = []  # if they are wanted
        model = with_columns_of(table, model)
        self._profile = profile_for(table, model.table_model.preparation.wanted_types, resources)
        self._model = adapted_to(self._profile, model)
        self._preparation = self._model.table_model.preparation
        self._profile = self._profile.thinned(len(self._preparation.encoding.features))
        self.n_rows = self._profile.n_rows
        self._require_values()
        self._sizes, self._far_off = np.zeros(len(model.names), np.int64), 0
        self._noise = 0
        self._unseen: Counter[str] = Counter()
        self._counting = threading.Lock()

    def _require_values(self) -> None:
        """A column with nothing in it is as good as missing, unless chance could explain that."""
        profile, encoding = self._profile, self._preparation.encoding
        empty = np.array([column.is_empty(profile.typed_sample) for column in encoding.columns])
        usual = np.maximum(self._model.baseline.missing[encoding.firsts], _LEAST_EMPTY_SHARE)
        for at in np.flatnonzero(
            empty & (profile.sample.num_rows * np.log(usual) < np.log(_CHANCE))
        ):
            raise InputError(f"Column {encoding.names[at]!r} of {profile.table.name} is empty.")

    def _require_placed(self) -> None:
        if self._sizes.sum() + self._noise:
            return
        profile, preparation = self._profile, self._preparation
        gaps = preparation.missing(preparation.encoding(profile.typed_sample)).mean(axis=0)
        worst = [preparation.encoding.names[at] for at in np.argsort(-gaps)[:3] if gaps[at]]
        raise InputError(
            f"No row of {profile.table.name} could be placed: too many values are missing or "
            f"unlike the fitted ones, above all in {', '.join(map(repr, worst))}."
        )

    def _checked(self, batch: TypedBatch) -> _CheckedRows:
        checked = _CheckedRows.of(self._model, batch)
        with self._counting:
            self._sizes += np.bincount(checked.labels[checked.labels >= 0], None, len(self._sizes))
            self._noise += int((checked.labels == NOISE_GROUP).sum())
            self._far_off += len(checked.far)
            self._unseen += Counter({name: len(rows) for name, rows in checked.unseen.items()})
        return checked

    def _remarks(self, batch: TypedBatch, start: int) -> tuple[Placing, dict[int, str]]:
        checked, features = self._checked(batch), self._preparation.encoding.features
        remarks = why_unplaced(self._model, batch, checked.labels)

        def add(row: int, remark: str) -> None:
            remarks[row] = f"{remarks[row]}; {remark}" if row in remarks else remark

        for name, rows in checked.unseen.items():
            for row in rows.tolist():
                add(row, f"unseen category in {name}")
        for row, at in zip(checked.far.tolist(), checked.far_in.tolist(), strict=True):
            where = "from its group" if at < 0 else f"in {features[at].column.name}"
            add(row, f"far off {where}")
        if self._earlier:
            self._labels[0][start : start + len(batch)] = checked.labels
        placing = self._model.table_model.place_rows(checked.rows, checked.labels[checked.placed])
        return placing.among(len(batch), checked.placed), remarks

    def _label(self, keep: bool) -> None:
        def work(batch: TypedBatch) -> list[Array]:
            labels = self._checked(batch).labels
            self._profile.resources.progress.rows(len(labels))
            return [labels] * keep

        encoding = self._preparation.encoding
        rows = self._profile.rows(encoding.names, len(encoding.features))
        self._labels = rows.reduce(work, operator.iadd)
        self._require_placed()

    def labels(self) -> Array:
        self._label(keep=True)
        return np.concatenate(self._labels)

    def check(self) -> None:
        """Label every row for the sake of the `prediction` alone."""
        self._label(keep=self._earlier is not None)

    def write(self, file: IO[bytes], form: FileFormat) -> None:
        earlier = self._earlier.labels if self._earlier else None
        self._labels = [np.empty(self.n_rows, np.int32)] if self._earlier else []
        LabelledTable(self._profile, self._model, self._remarks, earlier).write(file, form)
        self._require_placed()

    def moves(self) -> Moves | None:
        if self._earlier is None:
            return None
        return self._earlier.moves(np.concatenate(self._labels), self._model.generations)

    def _unseen_examples(self, column: Encoder) -> str:
        """From the sample or, if they are too rare for that, from the first rows that have any."""
        profile, cells = self._profile, []
        for batch in itertools.chain([profile.sample], profile.table.batches()):
            unseen = column.unseen(profile.parse(batch, [column.name]))
            if cells := batch[column.name].take(as_cells(unseen)).unique()[:_MOST_EXAMPLES]:
                break
        return ", ".join(repr(str(cell.as_py())[:_LONGEST_EXAMPLE]) for cell in cells)

    def _warnings(self, unplaced: int, changes: list[str]) -> Iterator[str]:
        for name in self._profile.evidence:
            yield from (f"{name}: {problem}." for problem in misread(self._profile, name))
        for column in self._preparation.encoding.columns:
            if (factor := getattr(column, "factor", 1)) != 1:
                how = (
                    "fractions of the fitted percentages" if factor > 1 else "fractions, as fitted"
                )
                yield f"{column.name}: read as {how}."
            if count := self._unseen[column.name]:
                rows, examples = counted(count, "row"), self._unseen_examples(column)
                what = f"{rows} with a category unseen or very rare in fitting"
                yield f"{column.name}: {what}, such as {examples}."
        if unplaced and self._preparation.directional:
            yield f"{counted(unplaced, 'row')} got no group: {self._preparation.why_unplaced}."
        elif unplaced:
            yield f"{counted(unplaced, 'row')} got no group, being too incomplete."
        if self._far_off:
            rows = counted(self._far_off, "row")
            yield f"{rows} far off from the fitted rows, but labelled all the same."
        if changes:
            yield drift_warning(changes)

    def prediction(self) -> Prediction:
        profile, baseline = self._profile, self._model.baseline
        encoding = self._preparation.encoding
        features = self._preparation.placed(encoding(profile.typed_sample))[1]
        drift = baseline.drift(self._preparation, features) if len(features) else {}
        changes = [*drift.values(), *baseline.drift_in_shares(self._sizes)]
        unplaced = profile.n_rows - int(self._sizes.sum()) - self._noise
        return Prediction(
            profile.n_rows,
            self._sizes.tolist(),
            unplaced,
            self._noise,
            self._far_off,
            dict(self._unseen),
            list(drift),
            [*profile.table.notes, *self._warnings(unplaced, changes)],
        )
