"""Labelling new rows with a saved model, and noticing where they are unlike the fitted ones."""

import itertools
import operator
import re
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from covey.analysis.baseline import drift_warning
from covey.analysis.labelled_table import FileFormat, LabelledTable, why_unplaced
from covey.analysis.saved import SavedModel
from covey.analysis.table_model import NOISE_GROUP, labels_among
from covey.analysis.treatments import misread
from covey.errors import InputError
from covey.io.arrow import as_cells
from covey.io.column_types import TypedBatch
from covey.io.profiling import TableProfile, WantedTypes, profile_table
from covey.io.table import Table
from covey.io.typed_rows import Resources
from covey.kernels.tiles import Array
from covey.prepare.encoders import Encoder
from covey.prepare.preparation import Preparation
from covey.wording import counted

_MOST_EXAMPLES, _LONGEST_EXAMPLE = 3, 40  # what fits in a warning
_SAMPLE_ROWS = 20_000  # enough to tell a shift of a thirtieth of a deviation
# Judgements: the least chance that a cell is taken to have of being empty, and what is not luck.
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


def profile_for(table: Table, wanted: WantedTypes, resources: Resources) -> TableProfile:
    """Columns are matched by name, and read as for fitting, however this table was saved."""
    any_type = [name for name in wanted if wanted[name] is None]
    profile = profile_table(table, wanted, resources, any_type, _SAMPLE_ROWS)
    for name in (name for name in any_type if name not in profile.types):
        raise InputError(f"Column {name!r} holds {table.schema.field(name).type}.")
    for name, evidence in profile.evidence.items():
        profile.require_clear_mark(name)
        if 2 * (non_numbers := profile.non_numbers(name)).count > max(evidence.filled, 2):
            raise InputError(
                f"Column {name!r} held numbers for fitting, but now holds text, "
                f"such as {non_numbers.first}."
            )
    return profile


def _gist(name: str) -> str:
    return re.sub(r"[\s_.]", "", unicodedata.normalize("NFKC", name).casefold())


def _with_columns_of(table: Table, model: SavedModel) -> SavedModel:
    """Letter case, spaces and underscores may differ, as long as only one column is meant."""
    preparation, present = model.table_model.preparation, set(table.schema.names)
    spare = defaultdict(list)
    for name in present.difference(preparation.encoding.names):
        spare[_gist(name)].append(name)
    absent = (name for name in preparation.encoding.names if name not in present)
    preparation = preparation.renamed(
        {name: spare.pop(_gist(name))[0] for name in absent if len(spare[_gist(name)]) == 1}
    )
    return _preparing_by(model, preparation)


def _preparing_by(model: SavedModel, preparation: Preparation) -> SavedModel:
    return replace(model, table_model=replace(model.table_model, preparation=preparation))


@dataclass(frozen=True)
class _CheckedRows:
    """Some rows' labels, and the positions of those that are unlike the fitted ones."""

    labels: Array
    far: Array
    far_in: Array  # the feature that each of those is clipped in, or -1
    unseen: dict[str, Array]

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
        return cls(labels, placed[far], np.where(excess.worst[far], excess.where[far], -1), unseen)


class Predictor:
    """Labels a table once, by `labels`, `check` or `write`, and then gives its `prediction`."""

    def __init__(self, model: SavedModel, table: Table, resources: Resources) -> None:
        model = _with_columns_of(table, model)
        self._profile = profile_for(table, model.table_model.preparation.wanted_types, resources)
        self._preparation = model.table_model.preparation.adapted(self._profile)
        self._model = _preparing_by(model, self._preparation)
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

    def _remarks(self, batch: TypedBatch) -> tuple[Array, dict[int, str]]:
        checked, features = self._checked(batch), self._preparation.encoding.features
        remarks = why_unplaced(self._model, batch, checked.labels)

        def add(row: int, remark: str) -> None:
            remarks[row] = f"{remarks[row]}; {remark}" if row in remarks else remark

        for name, rows in checked.unseen.items():
            for row in rows.tolist():
                add(row, f"unseen category in {name}")
        for row, at in zip(checked.far.tolist(), checked.far_in.tolist(), strict=True):
            add(
                row,
                "far off from its group" if at < 0 else f"far off in {features[at].column.name}",
            )
        return checked.labels, remarks

    def _label(self, keep: bool) -> list[Array]:
        def work(batch: TypedBatch) -> list[Array]:
            labels = self._checked(batch).labels
            self._profile.resources.progress.rows(len(labels))
            return [labels] * keep

        encoding = self._preparation.encoding
        rows = self._profile.rows(encoding.names, len(encoding.features))
        labels = rows.reduce(work, operator.iadd)
        self._require_placed()
        return labels

    def labels(self) -> Array:
        return np.concatenate(self._label(keep=True))

    def check(self) -> None:
        """Label every row for the sake of the `prediction` alone."""
        self._label(keep=False)

    def write(self, file: IO[bytes], form: FileFormat) -> None:
        LabelledTable(self._profile, self._model, self._remarks).write(file, form)
        self._require_placed()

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
        profile, baseline, encoding = (
            self._profile,
            self._model.baseline,
            self._preparation.encoding,
        )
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
