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


def _single_peaked(levels: Array, quantiles: Array) -> Array:
    """For each line of `quantiles`, those of a density with one peak (Grenander, 1956)."""
    # The peak is the middle of the shortest stretch that holds a quarter of the rows.
    starts, knots = levels[levels <= 0.75], np.arange(len(levels))
    ends = _between(quantiles, np.interp(starts + 0.25, levels, knots)[None])
    shortest = (ends - quantiles[:, : len(starts)]).argmin(axis=1)
    peaks = levels[:-1].searchsorted(starts[shortest] + 0.125)[:, None]
    # Up to the peak the quantiles become concave, and after it convex: the outermost chords.
    single = quantiles.copy()
    for left in knots[:-2]:
        runs = levels[left + 1 :] - levels[left]
        slopes = (quantiles[:, left + 1 :] - quantiles[:, left, None]) / runs
        rising = knots[left + 1 :] <= peaks
        steepest = np.maximum.accumulate(np.where(rising, slopes, 0)[:, ::-1], axis=1)[:, ::-1]
        flattest = np.minimum.accumulate(slopes[:, ::-1], axis=1)[:, ::-1]
        later, start = single[:, left + 1 :], quantiles[:, left, None]
        np.maximum(later, start + steepest * runs, out=later, where=rising)
        np.minimum(later, start + flattest * runs, out=later, where=left >= peaks)
    return single


def _between(lines: Array, places: Array) -> Array:
    """Each line's values at fractional places along it."""
    below = np.minimum(places.astype(np.intp), lines.shape[1] - 2)
    low = np.take_along_axis(lines, below, axis=1)
    return low + np.take_along_axis(np.diff(lines), below, axis=1) * (places - below)


class Reference:
    """Draws as many rows as it was made from."""

    def __init__(self, rows: Array, generator: np.random.Generator) -> None:
        n, normal = len(rows), NormalDist()
        self._generator = generator
        edge = normal.inv_cdf(1 - 0.5 / max(n, 2))
        self._scores = np.linspace(-edge, edge, _KNOTS)
        levels = np.array([normal.cdf(score) for score in self._scores])
        by_rank = np.interp((np.arange(n) + 0.5) / n, levels, self._scores)
        scores, quantiles = np.empty(rows.shape[::-1]), np.empty((rows.shape[1], _KNOTS))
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
            quantiles[column] = np.interp(self._scores, by_rank, ranked)
        self._quantiles = _single_peaked(levels, quantiles)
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
        places = (columns / self._scores[-1] + 1) * (_KNOTS // 2)
        drawn = _between(self._quantiles, places.clip(0, _KNOTS - 1))
        for column, (borders, values) in self._levels.items():
            drawn[column] = values[borders.searchsorted(columns[column])]
        return drawn.T
