"""Pairs of rows, compared without a tree."""

from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.neighbours.distances import (
    IndexedRows,
    four_products,
    rough_limits,
    rough_squares,
    squared_between,
)
from covey.engine.kernels.neighbours.walk import Queries, nearer, replace_farthest
from covey.engine.kernels.simd import LANES, load, lowest_bit, maximum, not_above


@inlined
def _close_lanes(products: Any, points: IndexedRows, limits: Array, first: int, row: Any) -> int:
    steps, norms = load(points.steps, first), load(points.norms, first)
    limit = maximum(load(limits, first), limits[row])
    return not_above(rough_squares(products, steps, norms, points, row), limit)


@inlined
def _offer_both(
    points: IndexedRows, names: Array, lists: Queries, limits: Array, one: Any, other: Any
) -> None:
    squared = squared_between(points, one, points, other)
    for side in range(2):
        slot, name = (one, names[other]) if side else (other, names[one])
        if nearer(squared, name, lists.squared[slot, 0], lists.found[slot, 0]):
            replace_farthest(lists, slot, squared, name)
            farthest = lists.squared[slot, 0]
            limits[slot] = rough_limits(farthest, points.steps[slot], points.pairs.shape[1])[1]


@kernel
def compare_blocks(
    points: IndexedRows,
    names: Array,
    lists: Queries,
    limits: Array,
    blocks: tuple[int, int, int, int],
    tile: Array,
    hits: Array,
) -> None:
    """Offer to each other the rows of two spans, of which the first does not start later.

    This is for wide rows that no box rules out. Each pair is compared once, for both its lists.
    `lists` has a query for every row. `limits` (n,) float32 start as infinity. They and `points`
    must be readable for `LANES` rows past the last. `tile` is (d / 2, LANES), and `hits` (4,).
    """
    start, stop, other_start, other_stop = blocks
    for first in range(start, stop, LANES):
        for lane in range(LANES):
            for pair in range(tile.shape[0]):
                tile[pair, lane] = points.pairs[np.uint64(first + lane), pair]
        for four in range(max(other_start, first), other_stop, 4):
            at, one = np.uint64(four), np.uint64(1)
            a, b, c, d = four_products(tile, points, at)
            hits[0] = _close_lanes(a, points, limits, first, at)
            hits[1] = _close_lanes(b, points, limits, first, at + one)
            hits[2] = _close_lanes(c, points, limits, first, at + one + one)
            hits[3] = _close_lanes(d, points, limits, first, at + one + one + one)
            if not hits[0] | hits[1] | hits[2] | hits[3]:
                continue
            for row in range(four, min(four + 4, other_stop)):
                bits = hits[row - four]
                while bits:
                    query, bits = first + lowest_bit(bits), bits & (bits - 1)
                    if query < min(row, stop):
                        _offer_both(points, names, lists, limits, np.uint64(query), np.uint64(row))


@kernel
def measure_lists(points: IndexedRows, positions: Array, lists: Queries) -> None:
    """Put exact distances in the place of rounded ones. `positions` (n,) is by name."""
    for slot in range(lists.found.shape[0]):
        query = np.uint64(lists.rows[slot])
        for place in range(lists.found.shape[1]):
            row = np.uint64(positions[lists.found[slot, place]])
            lists.squared[slot, place] = squared_between(points, query, points, row)
