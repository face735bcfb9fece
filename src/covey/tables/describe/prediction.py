"""Noticing where later rows are unlike the fitted ones."""

import itertools
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic

import numpy as np

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns.encoders import Encoder
from covey.tables.describe import notes
from covey.tables.describe.drift import column_shifts, group_shifts
from covey.tables.describe.joint.account import doubts_about
from covey.tables.describe.notes import Text
from covey.tables.model.labels import NOISE_GROUP, LabelledRows
from covey.tables.model.later_tables import LaterTable
from covey.tables.model.table_model import TableModel
from covey.tables.privacy import Value
from covey.tables.read.arrow import as_cells
from covey.tables.read.column_types import TypedBatch

# Judgements, all of them.
_MOST_EXAMPLES = 3  # in a warning
_LONGEST_EXAMPLE = 40  # characters
_LEAST_EMPTY_SHARE = 0.25  # the least chance that a cell is taken to have of being empty
_CHANCE = 1e-6  # Less is too unlikely to be chance.


@dataclass(frozen=True)
class Prediction(Generic[Text]):
    """What labelling a later table showed."""

    rows: int
    sizes: list[int]
    unplaced: int
    noise: int
    far_off: int
    unseen: dict[str, int]  # for each column with new categories, how many rows have one
    drifted: list[str]  # columns
    warnings: list[Text]


@dataclass(frozen=True)
class UnusualRows:
    """The positions in a batch of the rows that are unlike the fitted ones."""

    far: Array
    far_in: Array  # the feature that each of those is clipped in, or -1
    unseen: dict[str, Array]  # for each column, the rows at a level that the fit did not meet


def _unusual_rows(model: TableModel, batch: TypedBatch, labelled: LabelledRows) -> UnusualRows:
    columns = model.preparation.encoding.columns
    excess = model.preparation.excess(labelled.features)
    is_far = model.fitted_rows.far_off(labelled.rows, labelled.labels) | (excess.worst > 0)
    for column in columns:
        if column.embedded:
            is_far |= column.unfamiliar(batch)[labelled.positions]
    far = np.flatnonzero(is_far)
    far_in = np.where(excess.worst[far], excess.where[far], -1)
    unseen = {column.name: column.unseen(batch) for column in columns if column.levels}
    return UnusualRows(labelled.positions[far], far_in, unseen)


def require_values(later: LaterTable) -> None:
    """Refuse a column with nothing in it, unless chance could explain that."""
    profile = later.profile
    encoding = later.model.preparation.encoding
    fitted_shares = later.model.fitted_rows.spread.missing[encoding.firsts]
    log_chances = profile.sample.num_rows * np.log(np.maximum(fitted_shares, _LEAST_EMPTY_SHARE))
    for column, log_chance in zip(encoding.columns, log_chances, strict=True):
        if log_chance < np.log(_CHANCE) and column.is_empty(profile.typed_sample):
            raise InputError(f"Column {column.name!r} of {profile.table.name} is empty.")


class PredictionTally:
    """Counts what each batch shows, from any thread, and then gives the whole `prediction`."""

    def __init__(self, later: LaterTable) -> None:
        self._profile = later.profile
        self._model = later.model
        self._preparation = later.model.preparation
        self._sizes = np.zeros(later.model.k, np.int64)
        self._noise = 0
        self._far_off = 0
        self._unseen: Counter[str] = Counter()
        self._counting = threading.Lock()

    def check(self, batch: TypedBatch, labelled: LabelledRows) -> UnusualRows:
        unusual = _unusual_rows(self._model, batch, labelled)
        labels = labelled.labels
        with self._counting:
            self._sizes += np.bincount(labels[labels >= 0], minlength=len(self._sizes))
            self._noise += int((labels == NOISE_GROUP).sum())
            self._far_off += len(unusual.far)
            self._unseen += Counter({name: len(rows) for name, rows in unusual.unseen.items()})
        return unusual

    def _none_placed(self) -> InputError:
        encoding = self._preparation.encoding
        gaps = self._preparation.missing(encoding(self._profile.typed_sample)).mean(axis=0)
        worst = [encoding.columns[at].name for at in np.argsort(-gaps)[:3] if gaps[at]]
        return InputError(
            f"No row of {self._profile.table.name} could be placed: too many values are missing or "
            f"unlike the fitted ones, above all in {', '.join(map(repr, worst))}."
        )

    def _unseen_examples(self, column: Encoder) -> tuple[Value, ...]:
        """Return a few cells of the sample or, if it has none, of the first rows that have any."""
        profile = self._profile
        cells = []
        for batch in itertools.chain([profile.sample], profile.table.batches()):
            unseen = column.unseen(profile.parse(batch, [column.name]))
            if cells := batch[column.name].take(as_cells(unseen)).unique()[:_MOST_EXAMPLES]:
                break
        return tuple(Value(str(cell.as_py())[:_LONGEST_EXAMPLE]) for cell in cells)

    def _column_warnings(self) -> Iterator[Note]:
        for name in self._profile.evidence:
            yield from (notes.InColumn(name, other) for other in self._profile.other_units(name))
            strays = self._profile.non_numbers(name)
            if strays.first:
                yield notes.InColumn(name, notes.NonNumbers(strays.count, strays.first))
        for column in self._preparation.encoding.columns:
            if (factor := getattr(column, "factor", 1)) != 1:
                yield notes.InColumn(column.name, notes.Rescaled(factor))
            if rows := self._unseen[column.name]:
                unseen = notes.UnseenLevels(rows, self._unseen_examples(column))
                yield notes.InColumn(column.name, unseen)

    def _warnings(self, unplaced: int, shifts: tuple[notes.Shift, ...]) -> Iterator[Note]:
        yield from self._profile.table.notes
        yield from self._column_warnings()
        yield from doubts_about(self._preparation.encoding.columns, self._profile)
        if unplaced and self._preparation.directional:
            yield notes.RowsUnplaced(unplaced, self._preparation.why_unplaced)
        elif unplaced:
            yield notes.RowsIncomplete(unplaced)
        if self._far_off:
            yield notes.RowsFarOff(self._far_off)
        if shifts:
            yield notes.Drift(shifts)

    def prediction(self) -> Prediction[Note]:
        profile = self._profile
        baseline = self._model.fitted_rows
        unplaced = profile.n_rows - int(self._sizes.sum()) - self._noise
        if unplaced == profile.n_rows:
            raise self._none_placed()
        _, features = self._preparation.placed(self._preparation.encoding(profile.typed_sample))
        drift = column_shifts(baseline, self._preparation, features)
        shifts = (*drift.values(), *group_shifts(baseline, self._sizes))
        return Prediction(
            profile.n_rows,
            self._sizes.tolist(),
            unplaced,
            self._noise,
            self._far_off,
            dict(self._unseen),
            list(drift),
            list(self._warnings(unplaced, shifts)),
        )
