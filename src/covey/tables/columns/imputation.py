"""Filling a missing number from similar rows.

A column's median would put all the rows that lack it in one place, often between the real
groups, where they would pass for a group of their own.
"""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.latent_class.variables import MAX_LEVELS
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.distinct_rows import positions_along_a_line

# Judgements, which keep a saved model small and filling quick.
_MOST_DONORS, _LEAST_DONORS, _DONOR_CELLS = 200, 32, 2**14
_POOL_ROWS, _FIRST_ROWS = 2000, 4 * MAX_LEVELS
_NEIGHBOURS = 5  # A donor is the mean of so many rows, so that a saved model holds nobody's own.
_LEAST_KNOWN = 3  # of them must have a feature. With fewer, the donor takes the column's median.


def _nearest_rows(values: Array, known: Array, seeds: Array) -> Array:
    """Return the positions of each seed's neighbours. `values` is 0 where `known` is.

    Distances are over the features that both rows have. Holes count against a neighbour a little.
    """
    with one_blas_thread():
        squares = np.square(values[seeds]) @ known.T + known[seeds] @ np.square(values).T
        n_shared = known[seeds] @ known.T
        distances = squares - 2 * values[seeds] @ values.T + (values.shape[1] - n_shared)
    distances = distances.round(9)
    nearest = np.empty((len(seeds), _NEIGHBOURS), np.intp)
    for rank in range(_NEIGHBOURS):  # Far quicker than sorting, and ties go to the earlier row.
        nearest[:, rank] = distances.argmin(axis=1)
        distances[np.arange(len(seeds)), nearest[:, rank]] = np.inf
    return nearest


def find_donors(scaled: Array, known: Array) -> Array | None:
    """Return points (m, f) spread as the rows are. `scaled` is plainly filled where not `known`."""
    n_rows, width = scaled.shape
    count = min(_MOST_DONORS, max(_LEAST_DONORS, _DONOR_CELLS // width), n_rows // 3)
    if width < 2 or count < 2:
        return None
    along = positions_along_a_line(scaled).argsort()  # so the order of the rows changes nothing
    drawn = np.random.default_rng(0).permutation(along)[:_POOL_ROWS]
    rows = scaled[drawn].astype(np.float64)
    weights = known[drawn].astype(np.float64)
    values = rows * weights
    seeds = np.argsort(-weights.sum(axis=1), kind="stable")[:count]  # complete rows first
    nearest = _nearest_rows(values, weights, seeds)
    counts = weights[nearest].sum(axis=1)
    means = values[nearest].sum(axis=1) / np.maximum(counts, 1)
    scarce = (counts < _LEAST_KNOWN).any(axis=0)
    medians = np.median(rows[:, scarce], axis=0)
    means[:, scarce] = np.where(counts[:, scarce] >= _LEAST_KNOWN, means[:, scarce], medians)
    return _at_levels(means.round(4), rows, weights > 0)


def _at_levels(donors: Array, rows: Array, known: Array) -> Array:
    """A rating is filled with one of its levels, or it would no longer look like a rating."""
    # The first rows rule out most columns of measurements at once.
    first = np.sort(np.where(known[:_FIRST_ROWS], rows[:_FIRST_ROWS], np.nan), axis=0)
    for at in np.flatnonzero((first[1:] > first[:-1]).sum(axis=0) < MAX_LEVELS):
        levels = np.unique(rows[known[:, at], at])
        if 0 < len(levels) <= MAX_LEVELS:
            donors[:, at] = levels[abs(donors[:, at, None] - levels).argmin(axis=1)]
    return donors
