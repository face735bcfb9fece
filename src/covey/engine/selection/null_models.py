"""Rows like the sample's, but with no groups: one cloud, unrelated columns, or an even spread.

Rows have structure only if they gather more than under every null model: around a few centres,
beside their nearest neighbours, or to one side.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property, partial

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.kmeans.method import grown_partitions
from covey.engine.neighbours.graph import nearest_neighbours
from covey.engine.selection.sample import Sample
from covey.engine.selection.settings import SETTINGS
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import side_by_side
from covey.engine.stats.circles import Unrolling
from covey.engine.stats.ties import distinct_counts

_TESTED_COUNTS = [2, 3, 5, 8]  # of centres. Finer structure shows in these too.
_MOST_TESTED = 16
_LEAST_DRAWS = 3
_SKEW_DIMENSIONS = 12  # The work grows with their cube.
_LEAST_ERROR = 0.0025  # of a log loss


class _NullModel(ABC):
    rows: Array  # the real ones, in the columns that it draws

    @abstractmethod
    def draw(self, generator: np.random.Generator) -> Array: ...


class _OneCloud(_NullModel):
    """Each row is as far out as before, in a random direction. The covariance is the same."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows
        self._whitened, self._mixing = np.linalg.qr(rows - rows.mean(axis=0))

    def draw(self, generator: np.random.Generator) -> Array:
        drawn = generator.standard_normal(self._whitened.shape)
        if drawn.shape[1] > 1:  # On a line, two groups would only change places.
            lengths = np.linalg.norm(self._whitened, axis=1)
            drawn *= (lengths / np.linalg.norm(drawn, axis=1))[:, None]
        return np.linalg.qr(drawn - drawn.mean(axis=0)).Q @ self._mixing


class _EvenSpread(_NullModel):
    """The rows fill a box along the principal axes. The variances are the same."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    def draw(self, generator: np.random.Generator) -> Array:
        return generator.uniform(0, math.sqrt(12), self.rows.shape) * self.rows.std(axis=0)


def _variables(rows: Array) -> list[list[int]]:
    """Return each column alone, except flags that exclude each other: a category's levels."""
    flags = np.flatnonzero(distinct_counts(rows) == 2).tolist()
    raised = rows > rows.min(axis=0)
    categories: list[list[int]] = []
    for flag in sorted(flags, key=lambda at: -int(raised[:, at].sum())):
        for levels in categories:
            if not raised[raised[:, flag]][:, levels].any():
                levels.append(flag)
                break
        else:
            categories.append([flag])
    return categories + [[at] for at in range(rows.shape[1]) if at not in flags]


def _without_dips(column: Array) -> Array:
    """Return the quantiles of the likeliest density with one peak, by Grenander's estimator."""
    from scipy.optimize import isotonic_regression  # It is slow to load.

    gaps = np.diff(np.sort(column))
    window = math.isqrt(len(column))
    peak = int(np.convolve(gaps, np.ones(window), "valid").argmin()) + window // 2
    below = isotonic_regression(gaps[:peak], increasing=False)
    above = isotonic_regression(gaps[peak:])
    return np.r_[0, below.x, above.x].cumsum()


class _UnrelatedColumns(_NullModel):
    """Each variable is shuffled on its own. Measurements are drawn anew, without their dips."""

    def __init__(self, columns: Array) -> None:
        # Whether k-means gives a far row a centre is luck, which would swamp the comparison.
        rows = columns.clip(*np.quantile(columns, [0.01, 0.99], axis=0, method="nearest"))
        self.unit = float(np.ptp(rows, axis=0).max()) or 1.0
        self.rows = (rows - rows[0]) / self.unit
        self._variables = _variables(self.rows)
        self._quantiles: dict[int, Array] = {}
        if len(self._variables) > 1 and len(rows) >= 2 * SETTINGS.smallest_group:
            is_measurement = distinct_counts(self.rows) > 0.9 * len(rows)
            for at in np.flatnonzero(is_measurement).tolist():
                self._quantiles[at] = _without_dips(self.rows[:, at])

    @property
    def is_one_category(self) -> bool:
        return len(self._variables) == 1 and distinct_counts(self.rows).max() <= 2

    def draw(self, generator: np.random.Generator) -> Array:
        n = len(self.rows)
        drawn = np.empty_like(self.rows)
        for columns in self._variables:
            drawn[:, columns] = self.rows[:, columns][generator.permutation(n)]
        for at, quantiles in self._quantiles.items():
            values = np.interp(generator.uniform(0, n - 1, n), np.arange(n), quantiles)
            drawn[:, at] = values * (self.rows[:, at].std() / values.std())
        return drawn


class _OnCircles(_NullModel):
    """Draws unrelated columns, of which each pair that lies on a circle is one."""

    def __init__(self, unrolled: _UnrelatedColumns, unrolling: Unrolling) -> None:
        self._unrolled = unrolled
        self._unrolling = unrolling
        self.rows = unrolling.rolled(unrolled.rows, unrolled.unit)

    def draw(self, generator: np.random.Generator) -> Array:
        return self._unrolling.rolled(self._unrolled.draw(generator), self._unrolled.unit)


def _log_losses(rows: Array, counts: list[int]) -> Array:
    """Return the log of k-means' loss with each count, over its loss with one centre."""
    whole, *losses = (
        fit.loss for fit in grown_partitions(MemorySource(rows, k=counts[-1]), counts)
    )
    while len(losses) < len(counts):  # There are fewer rows than centres.
        losses.append(losses[-1] if losses else whole)
    return np.log(np.maximum(np.divide(losses, whole or 1), 1e-15))


def _skew(rows: Array) -> float:
    """Return Mardia's (1970) skewness of the leading components, in standard errors."""
    components = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    kept = components.S[0] / 100 < components.S
    white = components.U[:, kept][:, :_SKEW_DIMENSIONS]
    moments = np.tensordot(white, white[:, :, None] * white[:, None], axes=(0, 0))
    freedom = max(1, math.comb(len(moments) + 2, 3))
    chi_square = len(rows) ** 2 * float(np.square(moments).sum()) / 6
    return (math.cbrt(chi_square / freedom) - 1) * math.sqrt(9 * freedom / 2)  # Wilson-Hilferty


def _looseness(rows: Array, counts: list[int]) -> Array:
    """Return measures that are lower where rows gather. The last is in standard errors."""
    distances = nearest_neighbours(rows, SETTINGS.smallest_group).distances.mean(axis=1)
    floor = math.sqrt(rows.var(axis=0).sum()) / 100  # for copies
    return np.r_[_log_losses(rows, counts), np.log(distances + floor).mean(), -_skew(rows)]


class NullModels:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._generator = np.random.default_rng(0)

    @property
    def _points(self) -> Array:
        return self._sample.unrounded[: SETTINGS.null_rows]

    @cached_property
    def _models(self) -> list[_NullModel]:
        models: list[_NullModel] = [_OneCloud(self._points)]
        if (columns := self._sample.varying_columns) is not None:
            columns = columns[: SETTINGS.null_rows]
            unrolling = self._sample.unrolling(columns)
            unrelated = _UnrelatedColumns(unrolling.unrolled(columns))
            if not unrelated.is_one_category:  # Shuffling that would change nothing.
                models.append(_OnCircles(unrelated, unrolling))
        return models

    def _differs(self, model: _NullModel, counts: list[int], either_way: bool = False) -> bool:
        """Return whether the rows gather clearly more, by any measure. Doubt takes more draws."""
        needed = SETTINGS.null_errors
        first_draws = [model.draw(self._generator) for _ in range(_LEAST_DRAWS)]
        own, *drawn = side_by_side(partial(_looseness, counts=counts), [model.rows, *first_draws])
        while True:
            variances = np.var(drawn, axis=0, ddof=1) * (1 + 1 / len(drawn))
            # A few draws can agree by chance, so no error is taken to be below the usual one.
            usual = max(float(np.median(variances[:-1])), _LEAST_ERROR**2)
            variances[:-1] = np.maximum(variances[:-1], usual)
            variances[-1] = max(variances[-1], 1)
            leads = (np.mean(drawn, axis=0) - own) / np.sqrt(variances)
            lead = float((abs(leads) if either_way else leads).max())
            in_doubt = needed / 2 < lead < needed**3 / len(drawn)
            if not in_doubt or len(drawn) >= SETTINGS.null_draws:
                return lead >= needed
            drawn.append(_looseness(model.draw(self._generator), counts))

    def explain_the_rows(self, k: int) -> bool:
        """Return whether the rows are like one cloud, or like unrelated columns.

        Small groups may show only at their own count, so `k` centres are tried too.
        """
        if len(self._points) < 2 * SETTINGS.smallest_group or not self._points.any():
            return True
        counts = sorted({*_TESTED_COUNTS, min(k, _MOST_TESTED)})
        return not all(self._differs(model, counts) for model in self._models)

    @cached_property
    def rows_are_even(self) -> bool:
        if self._points.shape[1] > SETTINGS.flat_dimensions:
            return False
        # Groups that overlap are looser than an even spread, so only a close match counts.
        return not self._differs(_EvenSpread(self._points), _TESTED_COUNTS, either_way=True)

    def loss_shares(self, most: int) -> Array:
        """Return, for k from 1, k-means' least loss on a null model over that with one centre."""
        doublings = [2**power for power in range(1, 1 + math.ceil(math.log2(max(most, 2))))]
        counts = sorted({*doublings, *_TESTED_COUNTS})
        draws = [model.draw(self._generator) for model in self._models]
        logs = np.min(side_by_side(partial(_log_losses, counts=counts), draws), axis=0)
        return np.exp(np.interp(np.log(np.arange(1, most + 1)), np.log([1, *counts]), [0, *logs]))
