"""How strongly variables depend on each other, by the squared correlations of their ranks."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread


def centred_ranks(values: Array) -> Array:
    """Return ranks (n,) between -1 and 1. Ties share their mean rank, and a blank has 0."""
    known = np.isfinite(values)
    _, which, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    below = counts.cumsum() - counts
    ranks = np.zeros(len(values))
    ranks[known] = (2 * below + counts - len(which))[which] / max(len(which), 1)
    return ranks


def folded_ranks(values: Array, ranks: Array) -> Array:
    """Return the ranks of the distances from the middle rank. A U shape is a trend in these."""
    return centred_ranks(np.where(np.isfinite(values), np.abs(ranks), np.nan))


@dataclass(frozen=True)
class Variables:
    """Numbers, which have one row of ranks each, and categories, which have one for each level."""

    ranks: Array  # (f, n)
    sizes: Array  # (p,): how many of those rows each variable has

    @property
    def starts(self) -> Array:
        return self.sizes.cumsum() - self.sizes

    @property
    def freedom(self) -> Array:
        """Return the degrees of freedom. A category's last level follows from its others."""
        return np.maximum(self.sizes - 1, 1)

    def chosen(self, mask: Array) -> "Variables":
        return Variables(self.ranks[mask.repeat(self.sizes)], self.sizes[mask])


@dataclass(frozen=True)
class Dependence:
    """A test of each of p variables with each of q. The arrays are (p, q)."""

    squared_correlations: Array
    statistics: Array  # which follow about a chi-square distribution if the two are independent
    freedom: Array  # its degrees of freedom

    def beyond_chance(self, chance: float) -> Array:
        """Return the squared correlations, with 0 for those that luck gives with this chance."""
        # The quantiles of the chi-square distribution, by Wilson and Hilferty's approximation.
        freedom = np.arange(1, self.freedom.max() + 1)
        variance = 2 / (9 * freedom)
        deviations = -NormalDist().inv_cdf(chance)
        by_luck = freedom * (1 - variance + deviations * np.sqrt(variance)) ** 3
        return np.where(self.statistics > by_luck[self.freedom - 1], self.squared_correlations, 0)


def _pooled(of_levels: Array, first: Variables, second: Variables) -> Array:
    """Sum over the levels of each category, less the share of the one that adds nothing."""
    if of_levels.shape == (len(first.sizes), len(second.sizes)):
        return of_levels
    sums = np.add.reduceat(np.add.reduceat(of_levels, second.starts, axis=1), first.starts)
    return sums * np.outer(first.freedom / first.sizes, second.freedom / second.sizes)


def between(first: Variables, second: Variables) -> Dependence:
    """Return a test for a trend between each of the first variables and each of the second."""
    n_rows = first.ranks.shape[1]
    first_squares = np.square(first.ranks)
    second_squares = np.square(second.ranks)
    with one_blas_thread():
        squared_products = np.square(first.ranks @ second.ranks.T)
        own_variances = first_squares @ second_squares.T
    most = np.outer(first_squares.sum(axis=1), second_squares.sum(axis=1))
    most[most == 0] = 1  # A constant is related to nothing.
    # With the variance of the products themselves, a few rows in which two rare flags happen to
    # meet count as few rows, however high they make the correlation.
    variances = np.maximum(own_variances, most / n_rows)
    return Dependence(
        _pooled(squared_products / most, first, second),
        _pooled(squared_products / variances, first, second),
        np.outer(first.freedom, second.freedom),
    )
