"""Filling a missing number from similar rows.

A column's median would put all the rows that lack it in one place, often between the real
groups, where they would pass for a group of their own.
"""

import numpy as np

from covey.kernels.tiles import Array
from covey.methods.latent_class.variables import MAX_LEVELS
from covey.sources.blas import one_blas_thread
from covey.sources.sampling import positions_along_a_line

# Judgements, which keep a saved model small and filling quick.
_MOST_DONORS, _LEAST_DONORS, _DONOR_CELLS = 200, 32, 2**14
_POOL_ROWS = 2000
_NEIGHBOURS = 5  # A donor is the mean of so many rows, so that a saved model holds nobody's own.
_LEAST_KNOWN = 3  # of them must have a feature. With fewer, the donor takes the column's median.


def find_donors(scaled: Array, known: Array) -> Array | None:
    """Points (m, f) spread as the rows are. `scaled` has a plain filling where not `known`."""
    count = min(_MOST_DONORS, max(_LEAST_DONORS, _DONOR_CELLS // scaled.shape[1]), len(scaled) // 3)
    if scaled.shape[1] < 2 or count < 2:
        return None
    along = positions_along_a_line(scaled).argsort()  # so the order of the rows changes nothing
    drawn = np.random.default_rng(0).permutation(along)[:_POOL_ROWS]
    rows, weights = scaled[drawn].astype(np.float64), known[drawn].astype(np.float64)
    values = rows * weights
    seeds = np.argsort(-weights.sum(axis=1), kind="stable")[:count]  # complete rows first
    with one_blas_thread():
        # Over the features that both rows have. Holes count against a neighbour, but only a little.
        squares = np.square(values[seeds]) @ weights.T + weights[seeds] @ np.square(values).T
        shared = weights[seeds] @ weights.T
        distances = squares - 2 * values[seeds] @ values.T + (scaled.shape[1] - shared)
    distances, nearest = distances.round(9), np.empty((count, _NEIGHBOURS), np.intp)
    for rank in nearest.T:  # Far quicker than sorting, and ties still go to the earlier row.
        rank[:] = distances.argmin(axis=1)
        distances[np.arange(count), rank] = np.inf
    counts = weights[nearest].sum(axis=1)
    means = values[nearest].sum(axis=1) / np.maximum(counts, 1)
    means = np.where(counts >= _LEAST_KNOWN, means, np.median(rows, axis=0)).round(4)
    for column, donated, seen in zip(rows.T, means.T, weights.T, strict=True):
        # A rating is filled with one of its levels, or it would no longer look like a rating.
        if 0 < len(levels := np.unique(column[seen > 0])) <= MAX_LEVELS:
            donated[:] = levels[abs(donated[:, None] - levels).argmin(axis=1)]
    return means
