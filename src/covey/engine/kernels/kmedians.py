"""Weighted medians of each cluster's columns, found by a short walk from the previous ones."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.kmeans.tally import weight_of
from covey.engine.kernels.nearest.metrics import rows_ahead
from covey.engine.kernels.simd import DOUBLES, if_less, load, load_doubles, prefetch, store

# Weights such as 0.1 reach exactly half of their sum only to within rounding.
_SLACK = 1e-10


@kernel
def weigh_sides(rows: Array, weights: Array, labels: Array, centres: Array, sides: Array) -> None:
    """Add to `sides` (k, 2, d padded) the weight below and above each value of `centres` (k, d)."""
    columns = rows.shape[1]
    for row in range(rows.shape[0]):
        label, weight = labels[row], weight_of(weights, row)
        for column in range(0, columns, DOUBLES):
            prefetch(rows, (row + rows_ahead(rows), column))
            values = load_doubles(rows, (row, column), columns - column)
            centre = load_doubles(centres, (label, column), columns - column)
            below, above = load(sides, (label, 0, column)), load(sides, (label, 1, column))
            store(sides, (label, 0, column), if_less(values, centre, below + weight, below))
            store(sides, (label, 1, column), if_less(centre, values, above + weight, above))


@inlined
def _count_before(
    rows: Array, column: int, order: Array, value: float, or_equal: bool, guess: int
) -> int:
    """A binary search that strides out from `guess` first, since every probe misses the cache."""
    low, high, probe, stride = 0, order.shape[0], guess, 1
    while low < high:
        probe = probe if low <= probe < high else (low + high) // 2
        met = rows[order[probe], column]
        if met < value or (or_equal and met == value):
            low, probe = probe + 1, probe + stride
        else:
            high, probe = probe, probe - stride
        stride = min(4 * stride, order.shape[0])
    return low


@kernel
def move_to_medians(
    rows: Array,
    weights: Array,
    labels: Array,
    orders: Array,
    sides: Array,
    totals: Array,
    centres: Array,
    guesses: Array,
    first_column: int,
    stop_column: int,
) -> None:
    """Replace some columns of `centres` by the medians; by the midpoint where two values tie.

    `orders` (d, n) sorts each column. `sides` is from `weigh_sides`; `totals` (k,) is its weight,
    or 0 to leave a centre alone.
    `guesses` (d, k) remembers where in `orders` each centre lies.
    """
    for column in range(first_column, stop_column):
        order = orders[column]
        for label in range(centres.shape[0]):
            half, slack = totals[label] / 2, totals[label] * _SLACK
            below, above = sides[label, 0, column], sides[label, 1, column]
            if half == 0 or (below < half - slack and above < half - slack):
                continue
            # Start just before the heavier side, among any values that equal the centre's.
            upwards = above >= below
            ahead, step = (above, 1) if upwards else (below, -1)
            centre, guess = centres[label, column], guesses[column, label]
            at = _count_before(rows, column, order, centre, upwards, guess) - (not upwards)
            nearer = np.nan
            if ahead <= half + slack:
                back = at - step
                while labels[order[back]] != label or weight_of(weights, order[back]) == 0:
                    back -= step
                nearer = np.float64(rows[order[back], column])
            while 0 <= at < order.shape[0]:
                row = order[np.uint64(at)]
                if labels[row] == label and weight_of(weights, row) > 0:
                    ahead -= weight_of(weights, row)
                    if ahead < half - slack:
                        value, tied = np.float64(rows[row, column]), nearer == nearer
                        centres[label, column] = (nearer + value) / 2 if tied else value
                        guesses[column, label] = at
                        break
                    if ahead <= half + slack and nearer != nearer:
                        nearer = np.float64(rows[row, column])
                at += step
