"""Columns with few values. Between the values of a count or a flag lie gaps that are no groups."""

import numpy as np

from covey.kernels.tiles import Array

# Neighbouring gaps within this ratio are steps of one scale, as those of logged counts are.
_SAME_STEP = 2.1
_MOST_STEPS = 24


def cell_edges(values: Array) -> tuple[Array, Array]:
    """How far below and above it each of three or more sorted, distinct values reaches.

    That is half way to the next, unless that gap is much wider than the gaps beside it.
    """
    gaps = np.diff(values)
    beside = np.fmax(np.r_[np.nan, gaps[:-1]], np.r_[gaps[1:], np.nan])
    reach = np.where(gaps <= _SAME_STEP * beside, gaps, beside) / 2
    return np.r_[reach[0], reach], np.r_[reach, reach[-1]]


def is_stepped(values: Array, rows: int) -> bool:
    """Whether a column with these sorted, distinct values is a flag, a count or a scale."""
    if len(values) <= 2:
        return True
    gaps = np.diff(values)
    ratios = np.maximum(gaps[1:] / gaps[:-1], gaps[:-1] / gaps[1:])
    return len(values) <= min(_MOST_STEPS, rows / 4) and float(np.mean(ratios <= _SAME_STEP)) > 0.7


def spread_ties(rows: Array, generator: np.random.Generator) -> Array:
    """Undo rounding: scatter the copies of each repeated value evenly over its cell."""
    rows = rows.copy()
    for column in rows.T:
        values, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        if 2 < len(values) < 0.9 * len(column):
            below, above = cell_edges(values)
            column += generator.uniform(-below[which], above[which]) * (counts[which] > 1)
    return rows


def distinct_counts(rows: Array) -> Array:
    """How many different values each column has."""
    return 1 + np.count_nonzero(np.diff(np.sort(rows.T, axis=1), axis=1), axis=1)


def has_common_values(rows: Array) -> bool:
    """Whether, in a column that varies, over a quarter of the rows have one value."""
    ranked, span = np.sort(rows.T, axis=1), max(2, len(rows) // 4)
    common = (ranked[:, span:] == ranked[:, : max(0, len(rows) - span)]).any(axis=1)
    return bool((common & (ranked[:, 0] < ranked[:, -1])).any())
