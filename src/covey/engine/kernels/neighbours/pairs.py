"""Pairs of rows, compared without a tree."""

from typing import Any, NamedTuple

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
from covey.engine.kernels.neighbours.walk import Queries, replace_farthest
from covey.engine.kernels.simd import (
    LANES,
    least,
    load,
    lowest_bit,
    maximum,
    minimum,
    not_above,
    store,
)


class Pairing(NamedTuple):
    """What is known so far of each row. Distances are rough and squared.

    `limits` and `gaps` start as infinity, and have room for `LANES` rows past the last.
    """

    lists: Queries  # the nearest rows to each, by their positions
    limits: Array  # (n,) float32, the distance to the farthest of those
    gaps: Array  # (cells, n) float32, the least distance to each cell
    shift: int  # A cell is 2 ** shift consecutive positions, which are whole tiles.


@inlined
def _close_lanes(
    products: Any, points: IndexedRows, known: Pairing, first: int, row: Any, distances: Array
) -> int:
    """Note the distances between a row and the tile from `first`. Returns those worth listing."""
    steps, norms = load(points.steps, first), load(points.norms, first)
    squares = rough_squares(products, steps, norms, points, row)
    store(distances, (row % np.uint64(4), 0), squares)
    from_tile = np.int64(row) >> known.shift, first
    store(known.gaps, from_tile, minimum(squares, load(known.gaps, from_tile)))
    from_row = np.uint64(first >> known.shift), row
    known.gaps[from_row] = min(known.gaps[from_row], least(squares))
    return not_above(squares, maximum(load(known.limits, first), known.limits[row]))


@inlined
def _offer(known: Pairing, row: Any, other: int, squared: float) -> None:
    if squared < known.limits[row]:
        replace_farthest(known.lists, row, np.float64(squared), np.int32(other))
        known.limits[row] = known.lists.squared[row, 0]


@kernel
def compare_blocks(
    points: IndexedRows,
    known: Pairing,
    blocks: tuple[int, int, int, int],
    tile: Array,
    distances: Array,
    hits: Array,
) -> None:
    """Offer to each other the rows of two spans, of which the first does not start later.

    This is for wide rows that no box rules out. Each pair is compared once, for both its rows.
    Spans start at whole tiles, and `points` must be readable for `LANES` rows past the last.
    `tile` (d / 2, LANES), `distances` (4, LANES) and `hits` (4,) are working space.
    """
    start, stop, other_start, other_stop = blocks
    for first in range(start, stop, LANES):
        for lane in range(LANES):
            for pair in range(tile.shape[0]):
                tile[pair, lane] = points.pairs[np.uint64(first + lane), pair]
        for four in range(max(other_start, first), other_stop, 4):
            at, one = np.uint64(four), np.uint64(1)
            a, b, c, d = four_products(tile, points, at)
            hits[0] = _close_lanes(a, points, known, first, at, distances)
            hits[1] = _close_lanes(b, points, known, first, at + one, distances)
            hits[2] = _close_lanes(c, points, known, first, at + one + one, distances)
            hits[3] = _close_lanes(d, points, known, first, at + one + one + one, distances)
            if not hits[0] | hits[1] | hits[2] | hits[3]:
                continue
            for row in range(four, min(four + 4, other_stop)):
                bits = hits[row - four]
                while bits:
                    lane, bits = lowest_bit(bits), bits & (bits - 1)
                    if first + lane < min(row, stop):
                        squared = distances[np.uint64(row - four), np.uint64(lane)]
                        _offer(known, np.uint64(first + lane), row, squared)
                        _offer(known, np.uint64(row), first + lane, squared)


@kernel
def widen_limits(points: IndexedRows, queries: Queries, limits: Array) -> None:
    """Fill `limits` (m,) with the most that a rough distance of interest to each query can be."""
    for slot in range(limits.shape[0]):
        step = points.steps[queries.rows[slot]]
        limits[slot] = rough_limits(queries.squared[slot, 0], step, points.pairs.shape[1])[1]


@kernel
def measure_lists(points: IndexedRows, positions: Array, lists: Queries) -> None:
    """Put exact distances in the place of rounded ones. `positions` (n,) is by name."""
    for slot in range(lists.found.shape[0]):
        query = np.uint64(lists.rows[slot])
        for place in range(lists.found.shape[1]):
            row = np.uint64(positions[lists.found[slot, place]])
            lists.squared[slot, place] = squared_between(points, query, points, row)
