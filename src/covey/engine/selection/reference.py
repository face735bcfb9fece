"""Rows like the sample's, but with no groups: one cloud, unrelated columns, or an even spread.

Rows have structure only if they lie closer together than every kind does: around a few centres, or
beside their nearest neighbours.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.engine.neighbours.graph import nearest_neighbours
from covey.engine.selection import constants
from covey.engine.selection.families import grown_partitions
from covey.engine.selection.sample import Sample
from covey.engine.sources.memory import MemorySource
from covey.engine.stats.ties import distinct_counts

_TESTED_COUNTS = [2, 3, 5, 8]  # Finer structure shows in these too.


def _variables(rows: Array) -> list[list[int]]:
    """Each column alone, except flags that exclude each other: they are one category's levels."""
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
    """The quantiles of the likeliest density with one peak, by Grenander's estimator."""
    from scipy.optimize import isotonic_regression  # It is slow to load.

    gaps, window = np.diff(np.sort(column)), math.isqrt(len(column))
    peak = int(np.convolve(gaps, np.ones(window), "valid").argmin()) + window // 2
    below = isotonic_regression(gaps[:peak], increasing=False)
    above = isotonic_regression(gaps[peak:])
    return np.r_[0, below.x, above.x].cumsum()


def _log_losses(rows: Array, counts: list[int]) -> Array:
    """Of k-means with each count, over the loss with one centre."""
    losses = [fit.loss for fit in grown_partitions(MemorySource(rows, k=counts[-1]), counts)]
    losses += losses[-1:] * (1 + len(counts) - len(losses))
    return np.log(np.maximum(np.divide(losses[1:], losses[0] or 1), 1e-15))


def _skew(rows: Array) -> float:
    """Mardia's (1970), of the leading components, in a Gaussian cloud's standard errors."""
    leading = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    kept = constants.NEGLIGIBLE * leading.S[0] < leading.S
    white = leading.U[:, kept][:, : int(constants.MIXTURE_DIMENSIONS)]
    moments = np.tensordot(white, white[:, :, None] * white[:, None], axes=(0, 0))
    freedom = max(1, math.comb(len(moments) + 2, 3))
    chi_square = len(rows) ** 2 * float(np.square(moments).sum()) / 6
    return (math.cbrt(chi_square / freedom) - 1) * math.sqrt(9 * freedom / 2)  # Wilson-Hilferty


def _looseness(rows: Array, counts: list[int]) -> Array:
    """Lower where rows gather: broadly, along thin shapes, or to one side, as unequal groups do."""
    distances = nearest_neighbours(rows, int(constants.ROWS_PER_GROUP)).distances.mean(axis=1)
    floor = constants.NEGLIGIBLE * math.sqrt(rows.var(axis=0).sum())  # for copies
    return np.r_[_log_losses(rows, counts), np.log(distances + floor).mean(), -_skew(rows)]


class Reference:
    def __init__(self, sample: Sample) -> None:
        size = int(constants.SAMPLE_ROWS) // 4
        self._generator, self._points = np.random.default_rng(0), sample.spread[:size]
        # Each kind of reference, with the rows that it is compared with.
        self._kinds: list[tuple[Array, Callable[[], Array]]] = [(self._points, self._elliptical)]
        if (rows := sample.varying_columns) is not None:
            # Whether k-means gives a far row a centre is luck, which would swamp the comparison.
            ends = [constants.NEGLIGIBLE, 1 - constants.NEGLIGIBLE]
            rows = rows[:size].clip(*np.quantile(rows[:size], ends, axis=0, method="nearest"))
            rows = (rows - rows[0]) / (np.ptp(rows, axis=0).max() or 1)
            self._rows, self._variables = rows, _variables(rows)
            self._quantiles: dict[int, Array] = {}
            if len(self._variables) > 1 and len(rows) >= 2 * constants.ROWS_PER_GROUP:
                for at in np.flatnonzero(distinct_counts(rows) > constants.NEARLY_ALL * len(rows)):
                    self._quantiles[int(at)] = _without_dips(rows[:, at])
            if len(self._variables) > 1 or distinct_counts(rows).max() > 2:
                self._kinds.append((rows, self._unrelated))

    def _elliptical(self) -> Array:
        """Each row as far out as before, in a random direction; with the same covariance."""
        centred = self._points - self._points.mean(axis=0)
        whitened, mixing = np.linalg.qr(centred)
        drawn = self._generator.standard_normal(whitened.shape)
        if drawn.shape[1] > 1:  # On a line, two groups would only change places.
            drawn *= (np.linalg.norm(whitened, axis=1) / np.linalg.norm(drawn, axis=1))[:, None]
        return np.linalg.qr(drawn - drawn.mean(axis=0)).Q @ mixing

    def _unrelated(self) -> Array:
        """Each variable shuffled on its own. Measurements are drawn anew, without their dips."""
        drawn = np.empty_like(self._rows)
        for columns in self._variables:
            drawn[:, columns] = self._rows[:, columns][self._generator.permutation(len(drawn))]
        for at, quantiles in self._quantiles.items():
            ranks = self._generator.uniform(0, len(drawn) - 1, len(drawn))
            values = np.interp(ranks, np.arange(len(drawn)), quantiles)
            drawn[:, at] = values * (self._rows[:, at].std() / values.std())
        return drawn

    def _even(self) -> Array:
        """Evenly spread in a box along the principal axes, with the same variances."""
        return self._generator.uniform(0, math.sqrt(12), self._points.shape) * self._points.std(0)

    def _lead(
        self, rows: Array, draw: Callable[[], Array], counts: list[int], either_way: bool = False
    ) -> float:
        """By how many standard errors the rows are less loose, by the clearest measure."""
        own, drawn = _looseness(rows, counts), [_looseness(draw(), counts) for _ in range(2)]
        needed = constants.REFERENCE_ERRORS
        while True:
            drawn.append(_looseness(draw(), counts))
            variances = np.var(drawn, axis=0, ddof=1) * (1 + 1 / len(drawn))
            # A few draws can agree by chance, so no error is taken to be below the usual one.
            usual = max(float(np.median(variances[:-1])), (constants.NEGLIGIBLE / 4) ** 2)
            least = [*[usual] * (len(variances) - 1), 1]
            leads = (np.mean(drawn, axis=0) - own) / np.sqrt(np.maximum(variances, least))
            lead = float((abs(leads) if either_way else leads).max())
            in_doubt = needed / 2 < lead < needed**3 / len(drawn)
            if not in_doubt or len(drawn) >= 2 * constants.RESAMPLES:
                return lead

    def is_like_the_rows(self, k: int) -> bool:
        """Small groups may show only at their own count, so `k` is tried too, if it is cheap."""
        if len(self._points) < 2 * constants.ROWS_PER_GROUP or not self._points.any():
            return True
        counts = sorted({*_TESTED_COUNTS, min(k, 2 * _TESTED_COUNTS[-1])})
        return any(self._lead(*kind, counts) < constants.REFERENCE_ERRORS for kind in self._kinds)

    @cached_property
    def is_even(self) -> bool:
        if self._points.shape[1] > constants.FLAT_DIMENSIONS:
            return False
        # Groups that overlap are looser than an even spread, so only a close match counts.
        lead = self._lead(self._points, self._even, _TESTED_COUNTS, either_way=True)
        return lead < constants.REFERENCE_ERRORS

    def loss_shares(self, most: int) -> Array:
        """For k from 1, the loss over that with one centre, on the kind that k-means fits best."""
        counts = [2**power for power in range(1, 1 + math.ceil(math.log2(max(most, 2))))]
        counts = sorted({*counts, *_TESTED_COUNTS})
        logs = np.min([_log_losses(draw(), counts) for _, draw in self._kinds], axis=0)
        return np.exp(np.interp(np.log(np.arange(1, most + 1)), np.log([1, *counts]), [0, *logs]))
