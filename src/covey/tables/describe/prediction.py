"""Noticing where later rows are unlike the fitted ones."""

import itertools
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables.columns.encoders import Encoder
from covey.tables.describe.treatments import misread
from covey.tables.model.baseline import drift_warning
from covey.tables.model.labels import NOISE_GROUP, LabelledRows
from covey.tables.model.later_tables import LaterTable
from covey.tables.model.table_model import TableModel
from covey.tables.read.arrow import as_cells
from covey.tables.read.column_types import TypedBatch
from covey.tables.render.sentences import sentence
from covey.wording import counted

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
    """A column with nothing in it is as good as missing, unless chance could explain that."""
    profile = later.profile
    encoding = later.model.preparation.encoding
    fitted_shares = later.model.fitted_rows.missing[encoding.firsts]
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
        worst = [encoding.names[at] for at in np.argsort(-gaps)[:3] if gaps[at]]
        return InputError(
            f"No row of {self._profile.table.name} could be placed: too many values are missing or "
            f"unlike the fitted ones, above all in {', '.join(map(repr, worst))}."
        )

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
            why = sentence(self._preparation.why_unplaced)
            yield f"{counted(unplaced, 'row')} got no group: {why}."
        elif unplaced:
            yield f"{counted(unplaced, 'row')} got no group, being too incomplete."
        if self._far_off:
            rows = counted(self._far_off, "row")
            yield f"{rows} far off from the fitted rows, but labelled all the same."
        if changes:
            yield drift_warning(changes)

    def prediction(self) -> Prediction:
        profile = self._profile
        baseline = self._model.fitted_rows
        unplaced = profile.n_rows - int(self._sizes.sum()) - self._noise
        if unplaced == profile.n_rows:
            raise self._none_placed()
        _, features = self._preparation.placed(self._preparation.encoding(profile.typed_sample))
        drift = baseline.drift(self._preparation, features) if len(features) else {}
        changes = [*drift.values(), *baseline.drift_in_shares(self._sizes)]
        return Prediction(
            profile.n_rows,
            self._sizes.tolist(),
            unplaced,
            self._noise,
            self._far_off,
            dict(self._unseen),
            list(drift),
            [*map(sentence, profile.table.notes), *self._warnings(unplaced, changes)],
        )
