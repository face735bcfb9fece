"""Data like the given rows, but with no groups.

Each column keeps its skew, tails and rounding, with any dips filled in. The columns keep their rank
correlations and nothing more: a Gaussian copula. Skewed noise beats a plain Gaussian or uniform
reference, and does not beat this one.
"""

import math
from statistics import NormalDist

import numpy as np

from covey.kernels.tiles import Array
from covey.selection.ties import is_stepped
from covey.sources.blas import one_blas_thread

_KNOTS = 49


def _convex_minorant(x: Array, y: Array) -> Array:
    """The greatest convex function below the points, at each x: the lowest chord over it."""
    hull = [0]
    while hull[-1] < len(x) - 1:
        slopes = (y[hull[-1] + 1 :] - y[hull[-1]]) / (x[hull[-1] + 1 :] - x[hull[-1]])
        hull.append(hull[-1] + 1 + int(slopes.argmin()))
    return np.interp(x, x[hull], y[hull])


def _single_peaked(levels: Array, quantiles: Array) -> Array:
    """The quantiles of a density that rises to one peak and falls (Grenander, 1956)."""
    # The peak is the middle of the shortest stretch that holds a quarter of the rows.
    starts = levels[levels <= 0.75]
    shortest = (np.interp(starts + 0.25, levels, quantiles) - quantiles[: len(starts)]).argmin()
    peak = int(levels[:-1].searchsorted(starts[shortest] + 0.125))
    rising = -_convex_minorant(levels[: peak + 1], -quantiles[: peak + 1])
    return np.r_[rising[:-1], _convex_minorant(levels[peak:], quantiles[peak:])]


class Reference:
    """Draws as many rows as it was made from."""

    def __init__(self, rows: Array, generator: np.random.Generator) -> None:
        n, normal = len(rows), NormalDist()
        self._generator = generator
        edge = normal.inv_cdf(1 - 0.5 / max(n, 2))
        self._scores = np.linspace(-edge, edge, _KNOTS)
        levels = np.array([normal.cdf(score) for score in self._scores])
        by_rank = np.interp((np.arange(n) + 0.5) / n, levels, self._scores)
        scores, self._quantiles = np.empty(rows.shape[::-1]), []
        self._levels: dict[int, tuple[Array, Array]] = {}
        for column, values in enumerate(rows.T):
            order = values.argsort()
            ranked = values[order].astype(np.float64)
            firsts = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1]])
            tied = np.diff(firsts, append=n)
            scores[column, order] = np.repeat(np.add.reduceat(by_rank, firsts) / tied, tied)
            if is_stepped(ranked[firsts], n):
                self._levels[column] = (
                    (by_rank[firsts[1:]] + by_rank[firsts[1:] - 1]) / 2,
                    ranked[firsts],
                )
            quantiles = np.interp(self._scores, by_rank, ranked)
            self._quantiles.append(_single_peaked(levels, quantiles))
        scores /= np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-6)
        with one_blas_thread():
            triangle = np.asarray(np.linalg.qr(scores.T, mode="r"))
            self._n, self._mixing = n, triangle[: max(1, n - 1)]

    @property
    def is_a_grid(self) -> bool:
        """Whether every column moves in regular steps, and some take more than two."""
        steps = [len(values) for _, values in self._levels.values()]
        return len(steps) == len(self._quantiles) and max(steps) > 2

    def draw(self) -> Array:
        noise = self._generator.standard_normal((self._n, len(self._mixing)))
        with one_blas_thread():
            # With exactly uncorrelated noise, chance adds no stretch to that which the rows have.
            basis = np.linalg.qr(noise - noise.mean(axis=0)).Q
            columns = self._mixing.T @ (basis * math.sqrt(self._n)).T
        for column, scores in enumerate(columns):
            if column in self._levels:
                borders, values = self._levels[column]
                scores[:] = values[borders.searchsorted(scores)]
            else:
                scores[:] = np.interp(scores, self._scores, self._quantiles[column])
        return columns.T
