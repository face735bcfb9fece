"""Tables of distances, for callers that want the distances themselves."""

import math

import numpy as np

from covey.kernels.centres import Centres
from covey.kernels.compiler import kernel
from covey.kernels.simd import DOUBLES, doubles, fma, load, sqrt, store
from covey.kernels.tiles import Array, squared_distance


@kernel
def distances_to_all(
    rows: Array, by_column: Array, scale: float, line: Array, table: Array
) -> None:
    """Fill `table` (n, k) by direct float64 differences.

    `by_column` (d, k padded) is the centres times `scale`, transposed. `line` is (4, k padded).
    """
    last = rows.shape[0] - 1
    for row in range(0, rows.shape[0], 4):
        second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        for label in range(0, by_column.shape[1], DOUBLES):
            a = b = c = d = doubles(0.0)
            for column in range(rows.shape[1]):
                values = load(by_column, (column, label))
                to_a = values - np.float64(rows[row, column]) * scale
                to_b = values - np.float64(rows[second, column]) * scale
                to_c = values - np.float64(rows[third, column]) * scale
                to_d = values - np.float64(rows[fourth, column]) * scale
                a, b = fma(to_a, to_a, a), fma(to_b, to_b, b)
                c, d = fma(to_c, to_c, c), fma(to_d, to_d, d)
            store(line, (0, label), sqrt(a) * (1 / scale))
            store(line, (1, label), sqrt(b) * (1 / scale))
            store(line, (2, label), sqrt(c) * (1 / scale))
            store(line, (3, label), sqrt(d) * (1 / scale))
        for offset in range(min(4, rows.shape[0] - row)):
            for label in range(table.shape[1]):
                table[row + offset, label] = line[offset, label]


@kernel
def distances_to_own(rows: Array, centres: Centres, labels: Array, distances: Array) -> None:
    """Fill `distances` (n,) with each row's float64 distance to its centre, in frame units."""
    for row in range(rows.shape[0]):
        squared = squared_distance(rows, row, centres.exact, labels[row], centres.scale)
        distances[row] = math.sqrt(squared)
