"""One step of mean shift, for `DOUBLES` positions at a time, over a tree of the rows.

Where the kernel is constant across a node (all of it outside the window, or inside one band) the
node counts as its weight at its mean. That is exact. Each lane decides this for itself, so a
position's step never depends on which others share its vector.
"""

from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.nearest.tree import Tree
from covey.engine.kernels.simd import (
    DOUBLES,
    doubles,
    fma,
    if_less,
    load,
    maximum,
    minimum,
    not_above,
    sqrt,
    store,
)

LEAF_SIZE = 32  # rows; a judgement
GAUSSIAN_REACH = 6.0  # bandwidths, where the weight is down to 1.5e-8


class Window(NamedTuple):
    """A kernel: bands of constant height, or with none a Gaussian."""

    squared_edges: Array  # from the outermost band inwards
    heights: Array
    squared_bandwidth: float


class ShiftSpace(NamedTuple):
    positions: Array  # (d, DOUBLES)
    sums: Array  # (d, DOUBLES)
    pulls: Array  # (LEAF_SIZE + 3, DOUBLES) each row's weight times the kernel


def new_shift_space(columns: int) -> ShiftSpace:
    space = np.empty((2 * columns + LEAF_SIZE + 4) * DOUBLES)
    start = -space.__array_interface__["data"][0] % 64 // 8
    lines = space[start : start + len(space) - DOUBLES].reshape(-1, DOUBLES)
    return ShiftSpace(lines[:columns], lines[columns : 2 * columns], lines[2 * columns :])


@inlined
def _height(squared: Any, window: Window) -> Any:
    height = doubles(0.0)
    for band in range(window.heights.shape[0]):
        height = if_less(doubles(window.squared_edges[band]), squared, height, window.heights[band])
    if window.heights.shape[0]:
        return height
    # exp(x) as exp(x / 32) ** 32, of which nine terms of the series are enough.
    units = squared * (1 / window.squared_bandwidth)
    x, height = minimum(units, GAUSSIAN_REACH**2) * (-1 / 64), doubles(1 / 362880)
    for factorial in (40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0):
        height = fma(height, x, 1 / factorial)
    for _ in range(5):
        height = height * height
    return if_less(units, GAUSSIAN_REACH**2, height, 0.0)


@inlined
def _pull_of_rows(
    rows: Array,
    weights: Array,
    start: int,
    stop: int,
    open_lanes: Any,
    window: Window,
    work: ShiftSpace,
) -> Any:
    """Add a leaf's rows to the sums of the lanes where `open_lanes` is 1; return their weight."""
    columns, last = rows.shape[1], stop - 1
    for row in range(start, stop, 4):
        r0, r1 = np.uint64(row), np.uint64(min(row + 1, last))
        r2, r3 = np.uint64(min(row + 2, last)), np.uint64(min(row + 3, last))
        a = b = c = d = doubles(0.0)
        for column in range(columns):
            at = load(work.positions, (column, 0))
            to_a, to_b = at - rows[r0, column], at - rows[r1, column]
            to_c, to_d = at - rows[r2, column], at - rows[r3, column]
            a, b = fma(to_a, to_a, a), fma(to_b, to_b, b)
            c, d = fma(to_c, to_c, c), fma(to_d, to_d, d)
        store(work.pulls, (row - start, 0), a)
        store(work.pulls, (row - start + 1, 0), b)
        store(work.pulls, (row - start + 2, 0), c)
        store(work.pulls, (row - start + 3, 0), d)
    weight = doubles(0.0)
    for row in range(start, stop):
        height = _height(load(work.pulls, (row - start, 0)), window)
        pull = height * open_lanes * weights[np.uint64(row)]
        store(work.pulls, (row - start, 0), pull)
        weight = weight + pull
    pulled = not_above(weight, 0.0) != (1 << DOUBLES) - 1
    for column in range(0, columns if pulled else 0, 4):
        c0, c1 = np.uint64(column), np.uint64(min(column + 1, columns - 1))
        c2, c3 = np.uint64(min(column + 2, columns - 1)), np.uint64(min(column + 3, columns - 1))
        a, b = load(work.sums, (c0, 0)), load(work.sums, (c1, 0))
        c, d = load(work.sums, (c2, 0)), load(work.sums, (c3, 0))
        for row in range(np.uint64(start), np.uint64(stop)):
            pull = load(work.pulls, (row - np.uint64(start), 0))
            a, b = fma(pull, rows[row, c0], a), fma(pull, rows[row, c1], b)
            c, d = fma(pull, rows[row, c2], c), fma(pull, rows[row, c3], d)
        store(work.sums, (c0, 0), a)
        store(work.sums, (c1, 0), b)
        store(work.sums, (c2, 0), c)
        store(work.sums, (c3, 0), d)
    return weight


@kernel
def shift(
    rows: Array,
    weights: Array,
    tree: Tree,
    window: Window,
    positions: Array,
    means: Array,
    densities: Array,
    work: ShiftSpace,
) -> int:
    """Fill `means` (m, d) and `densities` (m,) for the windows at `positions` (m, d).

    An empty window stays where it is. Returns how many rows and nodes vectors were compared with.
    """
    (count, columns), compared = positions.shape, 0
    for first in range(0, count, DOUBLES):
        for column in range(columns):
            store(work.sums, (column, 0), doubles(0.0))
            for lane in range(DOUBLES):
                work.positions[column, lane] = positions[min(first + lane, count - 1), column]
        weight, resume, node = doubles(0.0), doubles(0.0), np.uint64(0)  # Lanes wait for `resume`.
        while node < tree.after.shape[0]:
            squared = doubles(0.0)
            for column in range(columns):
                gap = load(work.positions, (column, 0)) - tree.means[node, column]
                squared = fma(gap, gap, squared)
            distance, radius = sqrt(squared), tree.radii[node]
            near = maximum(distance * (1 - 1e-12) - radius * (1 + 1e-12), 0.0)
            far = (distance + radius) * (1 + 1e-12)
            lowest, highest = _height(far * far, window), _height(near * near, window)
            awake = if_less(resume, node + 0.5, 1.0, 0.0)
            undecided = if_less(lowest, highest, awake, 0.0)
            pull = (awake - undecided) * lowest * tree.weights[node]
            if not_above(pull, 0.0) != (1 << DOUBLES) - 1:
                weight = weight + pull
                for column in range(columns):
                    so_far = load(work.sums, (column, 0))
                    store(work.sums, (column, 0), fma(pull, tree.means[node, column], so_far))
            resume = if_less(undecided, awake, tree.after[node], resume)
            compared += 4
            if not_above(undecided, 0.0) == (1 << DOUBLES) - 1:
                node = np.uint64(tree.after[node])
                continue
            if tree.columns[node] < 0:
                start, stop = tree.spans[node, 0], tree.spans[node, 1]
                weight = weight + _pull_of_rows(rows, weights, start, stop, undecided, window, work)
                compared += stop - start
            node += np.uint64(1)
        store(work.pulls, (0, 0), weight)
        for lane in range(min(DOUBLES, count - first)):
            density = densities[first + lane] = work.pulls[0, lane]
            for column in range(columns):
                mean = work.sums[column, lane] / density
                means[first + lane, column] = mean if density > 0 else work.positions[column, lane]
    return compared
