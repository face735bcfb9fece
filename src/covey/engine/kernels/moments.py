"""Sums over the rows of each group."""

import math

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import kernel
from covey.engine.kernels.kmeans.tally import weight_of
from covey.engine.kernels.nearest.metrics import rows_ahead
from covey.engine.kernels.simd import (
    DOUBLES,
    doubles,
    fma,
    if_less,
    load,
    load_doubles,
    prefetch,
    store,
    total,
)


@kernel
def add_moments(rows: Array, weights: Array, labels: Array, sums: Array) -> None:
    """Fill `sums` (k, 4, d padded), which starts as zeros, from each group's finite values.

    It holds their weight, the first of them, and their summed offsets from that and squared
    offsets. Sums about one of the values do not cancel, however far all are from zero.
    A row with a negative label is in no group.
    """
    columns, zero = rows.shape[1], doubles(0.0)
    for row in range(rows.shape[0]):
        group, weight = np.uint64(labels[row]), weight_of(weights, row)
        for column in range(0, columns if labels[row] >= 0 else 0, DOUBLES):
            prefetch(rows, (row + rows_ahead(rows), column))
            values = load_doubles(rows, (row, column), columns - column)
            share = if_less(values - values, 1.0, weight, 0.0)  # 0 for NaN and infinity
            count, anchor = load(sums, (group, 0, column)), load(sums, (group, 1, column))
            anchor = if_less(zero, count, anchor, if_less(zero, share, values, 0.0))
            gap = if_less(zero, share, values - anchor, 0.0)
            store(sums, (group, 0, column), count + share)
            store(sums, (group, 1, column), anchor)
            store(sums, (group, 2, column), fma(gap, share, load(sums, (group, 2, column))))
            store(sums, (group, 3, column), fma(gap * share, gap, load(sums, (group, 3, column))))


@kernel
def add_distances(rows: Array, labels: Array, anchors: Array, offsets: Array, sums: Array) -> None:
    """Add to `sums` (k,) each row's distance to its group's mean, anchor + offset, each (k, d)."""
    columns = rows.shape[1]
    for row in range(rows.shape[0]):
        group, squares = np.uint64(labels[row]), doubles(0.0)
        for column in range(0, columns, DOUBLES):
            prefetch(rows, (row + rows_ahead(rows), column))
            at, rest = (group, column), columns - column
            gap = load_doubles(rows, (row, column), rest) - load_doubles(anchors, at, rest)
            gap = gap - load_doubles(offsets, at, rest)
            squares = fma(gap, gap, squares)
        sums[group] += math.sqrt(total(squares))
