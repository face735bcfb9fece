"""Undoing rounding. Between the values of a count or a rating lie gaps that are no groups."""

import numpy as np

from covey.kernels.tiles import Array

# Neighbouring gaps within this ratio are steps of one scale: logged counts 1, 2, 3 have 1.7.
_SAME_STEP = 2.1


def _cell_edges(values: Array) -> tuple[Array, Array]:
    """How far below and above it each of two or more sorted, distinct values reaches.

    That is half way to the next, unless that gap is much wider than the gaps beside it.
    """
    gaps = np.diff(values)
    beside = np.fmax(np.r_[np.nan, gaps[:-1]], np.r_[gaps[1:], np.nan])
    reach = np.where(gaps > _SAME_STEP * beside, beside, gaps) / 2
    return np.r_[reach[0], reach], np.r_[reach, reach[-1]]


def distinct_counts(rows: Array) -> Array:
    """How many different values each column has."""
    return 1 + np.count_nonzero(np.diff(np.sort(rows.T, axis=1), axis=1), axis=1)


def spread_ties(rows: Array, flags: bool = False) -> Array:
    """Scatter the copies of each repeated value evenly over its cell. Flags stay, unless asked."""
    rows, counts, generator = rows.copy(), distinct_counts(rows), np.random.default_rng(0)
    for at in np.flatnonzero((counts > (1 if flags else 2)) & (counts < 0.9 * len(rows))):
        values, which, copies = np.unique(rows[:, at], return_inverse=True, return_counts=True)
        below, above = _cell_edges(values)
        rows[:, at] += generator.uniform(-below[which], above[which]) * (copies[which] > 1)
    return rows
