"""How strongly columns depend on each other, beyond what chance gives.

There are two tests. The G-test of binned columns sees a dependence of any form. The test of rank
correlation sees only a trend, but needs far fewer rows for it.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread

BLANK = -1  # the code of a missing value
_ROWS_PER_CELL = 5  # of a contingency table: the usual rule of thumb for a chi-square test
_FEWEST_BINS, _MOST_BINS = 3, 6  # judgements


def centred_ranks(values: Array) -> Array:
    """Return ranks (n,) between -1 and 1. Ties share their mean rank, and a blank has 0."""
    known = np.isfinite(values)
    _, which, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    below = counts.cumsum() - counts
    ranks = np.zeros(len(values))
    ranks[known] = (2 * below + counts - len(which))[which] / max(len(which), 1)
    return ranks


def _codes(values: Array, known: Array) -> Array:
    codes = np.full(len(values), BLANK)
    codes[known] = np.unique(values[known], return_inverse=True)[1]
    return codes


def quantile_bins(values: Array) -> Array:
    """Return codes from 0 for a few bins of about equal size. More rows get more bins."""
    n_bins = int(np.clip(len(values) ** 0.25, _FEWEST_BINS, _MOST_BINS))
    known = np.isfinite(values)
    codes = _codes(values, known)
    if codes.max() < n_bins:
        return codes
    return _codes(np.floor((centred_ranks(values) + 1) / 2 * n_bins), known)


def level_bins(values: Array) -> Array:
    """Return codes from 0 for the commonest values, with one more for all the others."""
    most = max(_FEWEST_BINS, math.isqrt(len(values) // _ROWS_PER_CELL))
    known = np.isfinite(values)
    codes = _codes(values, known)
    commonest_first = np.argsort(-np.bincount(codes[known]), kind="stable")
    codes[known] = np.minimum(commonest_first.argsort(), most - 1)[codes[known]]
    return codes


@dataclass(frozen=True)
class Dependence:
    """A test of each pair of columns. An array is (p, p), or one figure for all the pairs."""

    statistics: Array  # which follow a chi-square distribution if the two are independent
    freedom: Array  # its degrees of freedom
    rows: Array  # in which both have a value

    def beyond_chance(self, chance: float) -> Array:
        """Return about the squared correlations, less what luck gives with this probability."""
        # The quantile of the chi-square distribution, by Wilson and Hilferty's approximation.
        freedom = np.maximum(self.freedom, 1)
        variance = 2 / (9 * freedom)
        deviations = -NormalDist().inv_cdf(chance)
        by_luck = freedom * (1 - variance + deviations * np.sqrt(variance)) ** 3
        return np.maximum(self.statistics - by_luck, 0) / np.maximum(self.rows, 1)


def of_bins(columns: list[Array]) -> Dependence:
    """Return the G-test of each pair of columns of codes. Blanks are passed over."""
    n_rows = len(columns[0])
    sizes = [max(int(codes.max()), 0) + 1 for codes in columns]
    starts = np.cumsum([0, *sizes[:-1]])
    pairs = zip(columns, sizes, strict=True)
    indicators = np.vstack([codes == np.arange(size)[:, None] for codes, size in pairs])
    indicators = indicators.astype(np.float32)  # Its sums of so few ones are exact.
    with one_blas_thread():
        cells = (indicators @ indicators.T).astype(np.intp)  # every contingency table, side by side
    margins = np.add.reduceat(cells, starts, axis=1)
    rows = np.add.reduceat(margins, starts)

    counts = np.arange(n_rows + 1)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    of_cells = np.add.reduceat(np.add.reduceat(n_log_n[cells], starts, axis=1), starts)
    of_margins = np.add.reduceat(n_log_n[margins], starts)
    statistics = 2 * (of_cells - of_margins - of_margins.T + n_log_n[rows])
    filled_bins = np.add.reduceat((margins > 0).astype(np.intp), starts)
    return Dependence(statistics, (filled_bins - 1) * (filled_bins.T - 1), rows)


def of_ranks(ranks: Array) -> Dependence:
    """Return a test for a trend between each pair of columns of `centred_ranks` (p, n).

    The variance is taken from the products themselves. So a few rows in which two rare flags
    happen to meet count as few rows, however high they make the correlation.
    """
    squares = np.square(ranks)
    with one_blas_thread():
        products = ranks @ ranks.T
        variances = squares @ squares.T
    statistics = np.square(products) / np.where(variances > 0, variances, 1)
    return Dependence(statistics, np.ones(()), np.array(ranks.shape[1]))
