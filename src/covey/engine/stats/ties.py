"""Undoing rounding. Between the values of a count or a rating lie gaps that are no groups."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.distinct_rows import positions_along_a_line

# Neighbouring gaps within this ratio are steps of one scale: logged counts 1, 2, 3 have 1.7.
_SAME_STEP = 2.1
DIRECTION_ERROR = 1e-6  # in a value of a row of length 1: a few roundings of float32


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


def merge_equal_directions(unit_rows: Array) -> Array:
    """Make rows of length 1 exactly equal where they differ only by floating-point error."""
    order = positions_along_a_line(unit_rows).argsort(kind="stable")
    rows = unit_rows[order]
    starts_run = np.ones(len(rows), np.bool_)
    starts_run[1:] = ~(np.abs(np.diff(rows, axis=0)).max(axis=1) <= DIRECTION_ERROR)
    firsts = np.flatnonzero(starts_run)[starts_run.cumsum() - 1]
    later = np.flatnonzero(~starts_run)
    # Many small steps can add up to a real difference.
    later = later[np.abs(rows[later] - rows[firsts[later]]).max(axis=1) <= DIRECTION_ERROR]
    rows[:] = unit_rows
    rows[order[later]] = unit_rows[order[firsts[later]]]
    return rows
