"""Tables of distances, for callers that want the distances themselves."""

import math
from typing import Any

import numpy as np

from covey.kernels.compiler import inlined, kernel
from covey.kernels.nearest.centres import Centres
from covey.kernels.simd import DOUBLES, WIDE, doubles, fma, load_like, sqrt, store, wide
from covey.kernels.tiles import Array, squared_distance


@inlined
def _fill_line(
    rows: Array, row: int, by_column: Array, scale: float, label: int, zero: Any, line: Array
) -> None:
    """From four rows to as many centres as the vector `zero` is long."""
    last = rows.shape[0] - 1
    second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
    a = b = c = d = zero
    for column in range(rows.shape[1]):
        values = load_like(by_column, (column, label), zero)
        gap = values - np.float64(rows[np.uint64(row), column]) * scale
        a = fma(gap, gap, a)
        gap = values - np.float64(rows[np.uint64(second), column]) * scale
        b = fma(gap, gap, b)
        gap = values - np.float64(rows[np.uint64(third), column]) * scale
        c = fma(gap, gap, c)
        gap = values - np.float64(rows[np.uint64(fourth), column]) * scale
        d = fma(gap, gap, d)
    store(line, (0, label), sqrt(a) * (1 / scale))
    store(line, (1, label), sqrt(b) * (1 / scale))
    store(line, (2, label), sqrt(c) * (1 / scale))
    store(line, (3, label), sqrt(d) * (1 / scale))


@kernel
def distances_to_all(
    rows: Array, by_column: Array, scale: float, line: Array, table: Array
) -> None:
    """Fill `table` (n, k) by direct float64 differences.

    `by_column` (d, k padded) is the centres times `scale`, transposed. `line` is (4, k padded).
    """
    in_wide = by_column.shape[1] // WIDE * WIDE
    for row in range(0, rows.shape[0], 4):
        for label in range(0, in_wide, WIDE):
            _fill_line(rows, row, by_column, scale, label, wide(0.0), line)
        for label in range(in_wide, by_column.shape[1], DOUBLES):
            _fill_line(rows, row, by_column, scale, label, doubles(0.0), line)
        for offset in range(min(4, rows.shape[0] - row)):
            for label in range(table.shape[1]):
                table[np.uint64(row + offset), label] = line[offset, label]


@kernel
def distances_to_own(rows: Array, centres: Centres, labels: Array, distances: Array) -> None:
    """Fill `distances` (n,) with each row's float64 distance to its centre, in frame units."""
    for row in range(rows.shape[0]):
        squared = squared_distance(rows, row, centres.exact, labels[row], centres.scale)
        distances[row] = math.sqrt(squared)


@kernel
def drop_apart(
    by_column: Array, order: Array, count: int, squares: Array, droppable: Array, keep: Array
) -> None:
    """Clear `keep` for the first `count` of `order`, but never for a dropped point's neighbour.

    `by_column` (d, k) is the points, transposed. `squares` (k,) is working space.
    """
    for point in order:
        if count and droppable[point]:
            keep[point], count = False, count - 1
            for column in range(by_column.shape[0]):
                own = by_column[column, point]
                for other in range(squares.shape[0]):
                    gap = by_column[column, other] - own
                    squares[other] = (squares[other] if column else 0.0) + gap * gap
            neighbour, least = point, np.inf
            for other in range(squares.shape[0]):
                if squares[other] < least and other != point:
                    neighbour, least = other, squares[other]
            droppable[neighbour] = False
