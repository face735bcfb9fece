"""Tables of distances, for callers that want the distances themselves."""

import math
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.nearest.layout import Centres
from covey.engine.kernels.nearest.search import Workspace
from covey.engine.kernels.simd import (
    DOUBLES,
    LANES,
    WIDE,
    doubles,
    fma,
    load_like,
    sqrt,
    store,
    wide,
)
from covey.engine.kernels.tiles import (
    CENTRES_AT_ONCE,
    four_squared_distances,
    index_all,
    pack,
    squared_distance,
)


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
def distances_in_tiles(
    rows: Array, framed: Array, origin: Array, scale: float, workspace: Workspace, table: Array
) -> None:
    """Fill `table` (n, k) with distances to `framed` (k padded, d), the centres times `scale`.

    `origin` (d,) is zero, so framing is exact and each difference is rounded only once.
    """
    (count, k), found = table.shape, workspace.found
    index_all(workspace.pending, count)
    for start in range(0, count, LANES):
        pack(rows, workspace.pending, start, count, origin, scale, workspace.tile)
        for first in range(0, k, CENTRES_AT_ONCE):
            a, b, c, d = four_squared_distances(workspace.tile, framed, first)
            store(found, (0, 0), sqrt(a) * (1 / scale))
            store(found, (1, 0), sqrt(b) * (1 / scale))
            store(found, (2, 0), sqrt(c) * (1 / scale))
            store(found, (3, 0), sqrt(d) * (1 / scale))
            for offset in range(min(CENTRES_AT_ONCE, k - first)):
                for lane in range(min(LANES, count - start)):
                    table[np.uint64(start + lane), np.uint64(first + offset)] = found[offset, lane]
