"""Labelling new rows with a saved model, and noticing where they are unlike the fitted ones."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
import polars as pl
import pyarrow as pa

from covey.analysis.baseline import drift_warning
from covey.analysis.findings import counted
from covey.analysis.labelled import FileFormat, Labelled, why_unplaced
from covey.analysis.labeller import UNPLACED
from covey.analysis.saved import SavedModel
from covey.analysis.treatments import misread
from covey.kernels.tiles import Array
from covey.tables.features import Encoding
from covey.tables.parsing import require_clear_mark
from covey.tables.runs import Workplace
from covey.tables.survey import Kind, Survey, take_survey
from covey.tables.table import Table

_MOST_EXAMPLES, _LONGEST_EXAMPLE = 3, 40
_SELDOM, _CHANCE = 0.25, 1e-6


@dataclass(frozen=True)
class Prediction:
    rows: int
    sizes: list[int]
    unplaced: int
    far_off: int
    unseen: dict[str, int]  # for each column with new categories, how many rows have one
    drifted: list[str]  # columns
    warnings: list[str]


def survey_for(table: Table, kinds: dict[str, Kind], place: Workplace) -> Survey:
    """Columns are matched by name, and read as for fitting, however this table was saved."""
    survey = take_survey(table, kinds, place)
    for name, evidence in survey.evidence.items():
        require_clear_mark(table, survey.evidence, name)
        if 2 * (misfits := survey.misfits(name)).count > max(evidence.filled, 2):
            raise ValueError(
                f"Column {name!r} held numbers for fitting, but now holds text, "
                f"such as {misfits.first}."
            )
    return survey


def _gist(name: str) -> str:
    return re.sub(r"[\s_.]", "", unicodedata.normalize("NFKC", name).casefold())


def _with_columns_of(table: Table, model: SavedModel) -> SavedModel:
    """Letter case, spaces and underscores may differ, as long as only one column is meant."""
    preparation, present = model.labeller.preparation, set(table.schema.names)
    spare = defaultdict(list)
    for name in present.difference(preparation.encoding.names):
        spare[_gist(name)].append(name)
    columns = tuple(
        replace(column, name=spare.pop(_gist(column.name))[0])
        if column.name not in present and len(spare[_gist(column.name)]) == 1
        else column
        for column in preparation.encoding.columns
    )
    preparation = replace(preparation, encoding=Encoding(columns))
    return replace(model, labeller=replace(model.labeller, preparation=preparation))


class Predictor:
    """Labels a table once, by `labels` or by `write`, and then gives its `prediction`."""

    def __init__(self, model: SavedModel, table: Table, place: Workplace) -> None:
        model = _with_columns_of(table, model)
        self._model, self._preparation = model, model.labeller.preparation
        self._survey = survey_for(table, self._preparation.kinds, place)
        self.n_rows = self._survey.n_rows
        self._require_values()
        self._labelled = Labelled(self._survey, model, self._remarks)
        self._sizes, self._far_off = np.zeros(len(model.names), np.int64), 0
        self._unseen: Counter[str] = Counter()
        self._examples: dict[str, dict[str, None]] = defaultdict(dict)

    def _require_values(self) -> None:
        """A column with nothing in it is as good as missing, unless chance could explain that."""
        survey, encoding = self._survey, self._preparation.encoding
        empty = np.isnan(survey.sampled(encoding.names)).all(axis=0)
        usual = np.maximum(self._model.baseline.missing[encoding.firsts], _SELDOM)
        for at in np.flatnonzero(
            empty & (survey.sample.num_rows * np.log(usual) < np.log(_CHANCE))
        ):
            raise ValueError(f"Column {encoding.names[at]!r} of {survey.table.name} is empty.")

    def _new_levels(self, batch: pa.RecordBatch, values: Array) -> Iterator[tuple[int, str]]:
        for column, codes in zip(self._preparation.encoding.columns, values.T, strict=True):
            if column.role == "number":
                continue
            new = ~np.isnan(codes) & ~np.isin(codes, column.codes.astype(codes.dtype))
            for row in np.flatnonzero(new).tolist():
                self._unseen[column.name] += 1
                if len(examples := self._examples[column.name]) < _MOST_EXAMPLES:
                    examples[repr(str(batch[column.name][row].as_py())[:_LONGEST_EXAMPLE])] = None
                yield row, f"unseen category in {column.name}"

    def _far_rows(self, values: Array, labels: Array) -> Iterator[tuple[int, str]]:
        preparation, placed = self._preparation, np.flatnonzero(labels != UNPLACED)
        features = preparation.encoding(values[placed])
        excess = preparation.excess(features)
        far = self._model.baseline.far_off(preparation.rows(features), labels[placed])
        for at in np.flatnonzero(far | excess.any(axis=1)).tolist():
            self._far_off += 1
            name = preparation.encoding.features[excess[at].argmax()].column.name
            yield (
                int(placed[at]),
                f"far off in {name}" if excess[at].any() else "far off from its group",
            )

    def _remarks(self, batch: pa.RecordBatch, values: Array, labels: Array) -> dict[int, str]:
        self._sizes += np.bincount(labels[labels != UNPLACED], minlength=len(self._sizes))
        remarks = why_unplaced(self._model, values, labels)
        for row, remark in (*self._new_levels(batch, values), *self._far_rows(values, labels)):
            remarks[row] = f"{remarks[row]}; {remark}" if row in remarks else remark
        return remarks

    def labels(self) -> Array:
        at = len(self._survey.table.schema)
        parts = [
            pl.Series(b.column(at)).fill_null(UNPLACED).to_numpy() for b in self._labelled.batches()
        ]
        return np.concatenate(parts)

    def check(self) -> None:
        """Label every row for the sake of the `prediction` alone."""
        for _ in self._labelled.batches():
            pass

    def write(self, file: IO[bytes], form: FileFormat) -> None:
        self._labelled.write(file, form)

    def _warnings(self, unplaced: int, changes: list[str]) -> Iterator[str]:
        for name in self._survey.evidence:
            yield from (f"{name}: {problem}." for problem in misread(self._survey, name))
        for name, count in self._unseen.items():
            rows, examples = counted(count, "row"), ", ".join(self._examples[name])
            yield f"{name}: {rows} with a category unseen in fitting, such as {examples}."
        if unplaced:
            yield f"{counted(unplaced, 'row')} got no group, being too incomplete."
        if self._far_off:
            rows = counted(self._far_off, "row")
            yield f"{rows} far off from the fitted rows, but labelled all the same."
        if changes:
            yield drift_warning(changes)

    def prediction(self) -> Prediction:
        survey, baseline, encoding = self._survey, self._model.baseline, self._preparation.encoding
        features = encoding(survey.sampled(encoding.names))
        features = features[self._preparation.placeable(features)]
        drift = baseline.drift(self._preparation, features) if len(features) else {}
        changes = [*drift.values(), *baseline.drift_in_shares(self._sizes)]
        unplaced = survey.n_rows - int(self._sizes.sum())
        return Prediction(
            survey.n_rows,
            self._sizes.tolist(),
            unplaced,
            self._far_off,
            dict(self._unseen),
            list(drift),
            [*survey.table.notes, *self._warnings(unplaced, changes)],
        )
