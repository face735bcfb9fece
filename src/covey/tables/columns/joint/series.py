"""A run of periods as one series, whose rows are compared by the shape of their curves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.sphere import at_unit_length
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.dependence import centred_ranks
from covey.tables.columns.encoders import Feature
from covey.tables.columns.joint.encoder import JointEncoder, part_for
from covey.tables.columns.joint.periods import Run, runs_among
from covey.tables.columns.scaling import LITTLE_SAY, Scaler, fit_scaler
from covey.tables.columns.titles import name_in_words
from covey.tables.read.column_types import Numbers, TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.wording import counted

FEWEST_PERIODS = 3
# Judgements.
_FEWEST_RECOGNISED = 6  # periods, or twice as many if their names are weak evidence
_COMPARED_ROWS = 2000
_ALIKE = 0.3  # a rank correlation
_SMOOTH = 0.1  # by which that of neighbouring periods exceeds that of distant ones
_MOST_RATINGS = 11  # different answers to a survey's question
_FEWEST_FOR_NOISE = 8  # periods
_LITTLE_NOISE = 0.1  # in the square roots of a curve, which is about 20% of its values
_BEYOND_NOISE = 1.3  # times the variance that noise has along its strongest direction
_NEGATIVES = 0.05  # of the values of amounts, such as net refunds


def _likeness(ranks: Array, lag: int) -> float:
    """Return the usual correlation of periods (p, n) that lie so far apart."""
    lengths = np.linalg.norm(ranks, axis=1)
    products = np.einsum("ij,ij->i", ranks[lag:], ranks[:-lag])
    sizes = lengths[lag:] * lengths[:-lag]
    return float(np.median(products[sizes > 0] / sizes[sizes > 0])) if sizes.any() else 0.0


def _is_one_measure(run: Run, columns: list[ColumnSample]) -> bool:
    """Return whether the values bear the names out: each period is like the one before it.

    Flags for the months are not. The questions of a survey are, but so are any two of them.
    """
    n_distinct = np.median([column.n_distinct for column in columns])
    if run.evidence == "none" or n_distinct <= (2 if run.evidence == "plain" else _MOST_RATINGS):
        return False
    if any(column.declared.value_labels for column in columns):
        return False
    ranks = np.array([centred_ranks(column.values[:_COMPARED_ROWS]) for column in columns])
    near = _likeness(ranks, 1)
    if run.evidence == "plain":
        return near >= _ALIKE
    far = _likeness(ranks, len(ranks) // 3)
    return len(ranks) >= 2 * _FEWEST_RECOGNISED and near >= max(_ALIKE, far + _SMOOTH)


def _is_noise(shapes: Array) -> bool:
    """Return whether no periods of these shapes (n, p) rise and fall together.

    If none do, the largest eigenvalue of their correlations stays near the Marchenko-Pastur bound.
    Each row is brought to one length first, since small rows are often noisier than large ones.
    """
    n_rows, n_periods = shapes.shape
    deviations = at_unit_length(shapes - shapes.mean(axis=0))[0]
    periods = at_unit_length(np.ascontiguousarray(deviations.T))[0]
    with one_blas_thread():
        largest = np.linalg.norm(periods, 2) ** 2
    n_free = n_periods - 1  # The last share follows from the others.
    bound = (1 + math.sqrt(n_free / n_rows)) ** 2 * n_periods / n_free
    return bool(largest < _BEYOND_NOISE * bound)


def _declared_runs(names: list[str]) -> list[Run]:
    """Return a run for each stem or, if the names have none, one run in the table's order."""
    runs = list(runs_among(names, FEWEST_PERIODS))
    if sum(len(run.names) for run in runs) == len(names):
        return runs
    if len(names) < FEWEST_PERIODS:
        raise InputError(
            f"A series needs {FEWEST_PERIODS} columns or more, and that of {names[0]!r} has "
            f"{counted(len(names), 'column')}."
        )
    return [Run(names, "", names, "none", [])]


def _interpolated(values: Array) -> Array:
    """Fill each gap along the line between its ends. A row that lacks most periods is all NaN."""
    rows = np.flatnonzero(np.isnan(values).any(axis=1))
    gappy = values[rows]
    is_known = ~np.isnan(gappy)
    n_periods = values.shape[1]
    periods = np.arange(n_periods)
    before = np.maximum.accumulate(np.where(is_known, periods, -1), axis=1)
    after = np.minimum.accumulate(np.where(is_known, periods, n_periods)[:, ::-1], axis=1)[:, ::-1]
    # A gap at either end takes the nearest value.
    before = np.where(before < 0, np.minimum(after, n_periods - 1), before)
    after = np.where(after == n_periods, before, after)
    first, last = (np.take_along_axis(gappy, ends, axis=1) for ends in (before, after))
    filled = first + (last - first) * (periods - before) / np.maximum(after - before, 1)
    filled[2 * is_known.sum(axis=1) < n_periods] = np.nan
    values[rows] = filled
    return values


@dataclass(frozen=True)
class SeriesEncoder(JointEncoder):
    """The features are a row's shape, which is the same for a curve and for its double.

    For amounts they are the square roots of the periods' shares, which gives Hellinger's distance.
    With plain shares, each row that has a single spike would be an outlier.
    """

    periods: tuple[str, ...] = ()  # the label of each
    days: tuple[float, ...] = ()  # since 1970, if the periods are dates
    stem: str = ""  # what is measured, if the names say
    signed: bool = False  # whether values fall below 0, so that shares would mean nothing
    # Whether the shapes differ only by a little noise. The saved scaling has its effect.
    one_shape: bool = field(default=False, compare=False)

    role = "series"

    @classmethod
    def _of(cls, run: Run, columns: list[ColumnSample]) -> Self:
        n_negative = sum(np.count_nonzero(column.values < 0) for column in columns)
        n_filled = sum(np.count_nonzero(column.filled) for column in columns)
        return cls(
            f"{run.stem} {run.labels[0]} to {run.labels[-1]}".strip(),
            Numbers,
            members=tuple(map(part_for, columns)),
            periods=tuple(run.labels),
            days=tuple(run.days),
            stem=run.stem,
            signed=bool(n_negative > _NEGATIVES * n_filled),
        )

    @classmethod
    def find(cls, columns: Sequence[ColumnSample]) -> Iterator[Self]:
        by_name = {column.name: column for column in columns if column.read_as is Numbers}
        declared = [name for name, column in by_name.items() if column.declared.role == "series"]
        for run in _declared_runs(declared):
            yield cls._of(run, [by_name[name] for name in run.names])
        others = [name for name, column in by_name.items() if not column.declared.role]
        for run in runs_among(others, _FEWEST_RECOGNISED):
            own = [by_name[name] for name in run.names]
            if _is_one_measure(run, own):
                yield cls._of(run, own)

    @property
    def width(self) -> int:
        return len(self.members)

    @property
    def bound(self) -> float:
        return 1.1 * math.sqrt(self.width)

    @property
    def level(self) -> "LevelEncoder":
        """The encoder of each row's average over the periods."""
        return LevelEncoder(f"level of {self.name}", Numbers, members=self.members, stem=self.stem)

    def curves(self, batch: TypedBatch) -> Array:
        """Return (n, periods) multiples of each row's own average, in which a flat row is all 1.

        If the values are `signed`, they are standard deviations from that average.
        """
        values = _interpolated(self.values(batch))
        if self.signed:
            values -= values[:, :1].copy()  # so that a flat row is exactly 0
            spreads = values.std(axis=1, keepdims=True)
            return (values - values.mean(axis=1, keepdims=True)) / np.where(spreads, spreads, 1)
        values = np.maximum(values, 0)
        averages = values.mean(axis=1, keepdims=True)
        return np.divide(values, averages, out=np.ones_like(values), where=averages != 0)

    def encode(self, batch: TypedBatch) -> Array:
        curves = self.curves(batch)
        return curves if self.signed else np.sqrt(curves)

    def share_of_zeros(self, batch: TypedBatch) -> float:
        return float(np.mean(self.values(batch) == 0))

    def judged(self, batch: TypedBatch) -> Self:
        """Return it with `one_shape` as these rows show it."""
        return replace(self, one_shape=self._has_one_shape(batch))

    def _has_one_shape(self, batch: TypedBatch) -> bool:
        """Return whether the rows' curves differ only by a little noise."""
        shapes = self.encode(batch)[:_COMPARED_ROWS]
        shapes = shapes[np.isfinite(shapes[:, 0])]
        # With few periods, a group may peak in each of them, and then none move together either.
        if self.width < _FEWEST_FOR_NOISE or not len(shapes):
            return False
        return bool(np.sqrt(shapes.var(axis=0).mean()) < _LITTLE_NOISE) and _is_noise(shapes)

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        """Shapes that are only noise get little say, or the noisiest rows would be cut up."""
        say = LITTLE_SAY if self.one_shape else 1
        return [scaler.weighted(say) for scaler in super().scalers(features, profile)]

    def to_json(self) -> dict[str, Any]:
        own = {"periods": self.periods, "days": self.days, "stem": self.stem, "signed": self.signed}
        return super().to_json() | own

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        encoder = super().from_json(saved)
        periods = tuple(map(str, saved["periods"]))
        days = tuple(numbers(saved["days"], encoder.width).tolist()) if saved["days"] else ()
        if len(periods) != encoder.width:
            raise InputError("a column is not described in full")
        stem = str(saved["stem"])
        return replace(encoder, periods=periods, days=days, stem=stem, signed=bool(saved["signed"]))


@dataclass(frozen=True)
class LevelEncoder(JointEncoder):
    """A row's average over the periods of a series, which is an ordinary number."""

    stem: str = ""  # of the series

    role = "series"
    variant = "level"
    embedded = False

    @property
    def title(self) -> str:
        return f"average {name_in_words(self.stem or 'level')}"

    @property
    def width(self) -> int:
        return 1

    @property
    def bound(self) -> float:
        return math.inf

    @cached_property
    def features(self) -> list[Feature]:
        return [Feature(self, None)]

    def encode(self, batch: TypedBatch) -> Array:
        averages: Array = _interpolated(self.values(batch)).mean(axis=1, keepdims=True)
        return averages

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        return [fit_scaler(features[np.isfinite(features)], np.empty(0))]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"stem": self.stem}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        return replace(super().from_json(saved), stem=str(saved["stem"]))
