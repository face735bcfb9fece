"""Two things that make a density too rough to climb, and what is done about each.

In many columns all rows are about equally far apart, so a window holds one row or nearly all.
Flags and counts put the rows on a grid, every cell of which is a mode.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from covey.engine.arrays import Array
from covey.engine.neighbours.graph import nearest_neighbours

# Chosen by measurement, on labelled tables, the Titanic's passengers and generated embeddings.
_MOST_NEIGHBOURS = 16
_PASSES = 12
_LEAST_CELL_SHARE = 0.075  # of the rows, for a cell to be a cluster beside a heavier one

# A judgement: the chance that two rows share a value, as with ten that are equally common.
_DISCRETE = 0.1
_CELL_COLUMNS = 2  # A change of category lowers one column and raises another.


def smoothed(points: Array, weights: Array) -> Array:
    """Each point moved to the mean of its neighbours, as in blurring mean shift (Cheng, 1995).

    What neighbours share stays, and their own noise cancels. Two pull on each other by the
    neighbours that they have in common (Jarvis and Patrick, 1973), which are few across a border.
    """
    n = len(points)
    others = nearest_neighbours(points, min(math.isqrt(n), _MOST_NEIGHBOURS) - 1 or 1).indices
    nearest = np.c_[np.arange(n), others]
    starts = np.arange(n + 1) * nearest.shape[1]
    listed = csr_array((np.ones(nearest.size), nearest.ravel(), starts), (n, n))
    pulls = csr_array((listed + listed.T) * (listed @ listed.T).power(2) * weights)
    totals = pulls.sum(axis=1)[:, None]
    for _ in range(_PASSES):
        points = pulls @ points / totals
    return points


def discrete_columns(points: Array) -> Array:
    """Which are flags, ratings or small counts."""
    shares = (np.unique_counts(column).counts / len(points) for column in points.T)
    return np.array([1 < len(each) < len(points) and each @ each >= _DISCRETE for each in shares])


def are_minor_cells(modes: Array, shares: Array, bandwidth: float, discrete: Array) -> Array:
    """Which modes are small, and parted from a heavier one mostly by a flag or a count."""
    minor = np.zeros(len(modes), np.bool_)
    if not discrete.any():
        return minor
    order = np.argsort(-shares, kind="stable")
    for rank, mode in enumerate(order):
        if shares[mode] < _LEAST_CELL_SHARE:
            squares = (modes[order[:rank]] - modes[mode]) ** 2
            steps = np.sort(squares[:, discrete], axis=1)[:, -_CELL_COLUMNS:].sum(axis=1)
            rest = squares.sum(axis=1) - steps
            minor[mode] = np.any(rest <= np.maximum(steps, bandwidth**2))
    return minor
