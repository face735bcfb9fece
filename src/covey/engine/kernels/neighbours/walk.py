"""One walk down a tree of boxes, for a tile of queries at a time.

It serves nearest neighbours, Boruvka's spanning tree and DBSCAN. Boxes and tiles only rule rows
out, always with room for their rounding; `squared_between` measures a row that is left. So the
answers depend on neither the tree nor the tiles. All distances here are scaled and squared.
"""

from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.nearest.tree import LEAF, Boxes
from covey.engine.kernels.neighbours.distances import (
    IndexedRows,
    four_products,
    rough_limits,
    rough_squares,
    squared_between,
)
from covey.engine.kernels.simd import (
    LANES,
    WIDE,
    count_bits,
    fma,
    load,
    load_wide,
    lowest_bit,
    maximum,
    not_above,
    store,
    wide,
)
from covey.engine.kernels.tiles import aligned

COPIES = LEAF - 1  # a leaf of equal rows, in the order of their names
NO_ROW = np.iinfo(np.int32).max
MIXED, EMPTY = -1, -2  # the group of a node whose rows are of several groups, or cannot be found
LONGEST_SORTED = 32  # Longer lists of neighbours are heaps. A judgement.

_FLOAT64_ROUNDING = 2.0**-53
_LIMIT, _GROUP = range(2)
_STEP, _NORM, _SQUARES = range(1, 4)


class Targets(NamedTuple):
    """What the rows in the tree count as."""

    names: Array  # (n,) int32, as they are reported. Of rows equally near, the lowest wins.
    groups: Array  # (n,) int32; a query passes over the rows of its own group
    node_groups: Array  # (nodes,) int32
    floors: Array  # (n,) no distance to a row counts as less
    weights: Array  # (n,)


class Queries(NamedTuple):
    """Neighbouring queries should be near each other: they share a tile."""

    rows: Array  # (m,) int32, positions in their IndexedRows
    roots: Array  # (m,) int32, the node to search under
    # (m,) int32, or empty for 0, 1, 2... Each query's place in the arrays below. Queries under
    # different roots may share one.
    slots: Array
    groups: Array  # (m,) int32
    floors: Array  # (m,) a search ends once it has found rows this near
    # (m,) or empty. If given, weights within squared[:, 0] are taken off until none is lacking,
    # and found[:, 0] is any row that was met.
    lacking: Array
    found: Array  # (m, k) int32, the farthest first; they start as NO_ROW
    squared: Array  # (m, k) they start as the farthest that is of interest


class Scratch(NamedTuple):
    boxed: Array  # (columns of IndexedRows.boxed, LANES) float64
    lanes: Array  # (2, LANES) float64: _LIMIT, _GROUP
    pairs: Array  # (d / 2, LANES) int32
    rough: Array  # (7, LANES) float32: _LIMIT, _STEP, _NORM, and _SQUARES to four rows
    pending: Array  # (2 * depth, 2) nodes, each with a bit for the lanes that are to visit it
    hits: Array  # (4,) a bit for each lane that four rows may be near
    slots: Array  # (LANES,) uint32


def new_scratch(points: IndexedRows, depth: int) -> Scratch:
    scratch = Scratch(
        np.zeros((points.boxed.shape[1], LANES)),
        np.zeros((2, LANES)),
        aligned(points.pairs.shape[1], LANES).view(np.int32),
        np.zeros((7, LANES), np.float32),
        np.empty((2 * depth + 2, 2), np.int64),
        np.empty(4, np.int64),
        np.empty(LANES, np.uint32),
    )
    scratch.pairs[:] = 0
    return scratch


@inlined
def _set_limit(scratch: Scratch, lane: Any, squared: float) -> None:
    """Let through every row that may be within `squared` of a lane's query."""
    if scratch.pairs.shape[0]:
        limit, rough = rough_limits(squared, scratch.rough[_STEP, lane], scratch.pairs.shape[0])
        scratch.lanes[_LIMIT, lane], scratch.rough[_LIMIT, lane] = limit, rough
    else:
        # A tile and `squared_between` sum the same d squares, and each can be off by d roundings.
        # The slack is twice what the two come to, which covers its own rounding too.
        slack = 4 * (scratch.boxed.shape[0] + 1) * _FLOAT64_ROUNDING
        scratch.lanes[_LIMIT, lane] = squared * (1 + slack)


@inlined
def _fill_tile(asking: IndexedRows, queries: Queries, first: int, scratch: Scratch) -> int:
    """Load the queries from `first` that share its root and fit in a tile. Returns how many."""
    lane, most = np.uint64(0), LANES if scratch.pairs.shape[0] else WIDE
    for query in range(first, min(first + most, queries.rows.shape[0])):
        if queries.roots[query] != queries.roots[first]:
            break
        row = np.uint32(queries.rows[query])
        scratch.slots[lane] = queries.slots[query] if queries.slots.shape[0] else query
        slot = scratch.slots[lane]
        for column in range(scratch.boxed.shape[0]):
            scratch.boxed[column, lane] = asking.boxed[row, column]
        for pair in range(scratch.pairs.shape[0]):
            scratch.pairs[pair, lane] = asking.pairs[row, pair]
        if scratch.pairs.shape[0]:
            scratch.rough[_STEP, lane] = asking.steps[row]
            scratch.rough[_NORM, lane] = asking.norms[row]
        scratch.lanes[_GROUP, lane] = queries.groups[slot]
        _set_limit(scratch, lane, queries.squared[slot, 0])
        lane += np.uint64(1)
    return np.int64(lane)  # type: ignore[return-value]


@inlined
def _lanes_in_group(scratch: Scratch, count: int, group: int) -> int:
    bits = 0
    for lane in range(0, count, WIDE):
        gap = load_wide(scratch.lanes, (_GROUP, lane)) - group
        bits |= not_above(gap * gap, 0.0) << lane
    return bits


@inlined
def _lanes_near_box(scratch: Scratch, count: int, boxes: Boxes, node: Any) -> tuple[int, int]:
    """A bit for each query within its limit of the box, and one for each inside it."""
    near = inside = 0
    for lane in range(0, count, WIDE):
        squares = wide(0.0)
        for column in range(scratch.boxed.shape[0]):
            values = load_wide(scratch.boxed, (column, lane))
            below = wide(boxes.corners[node, 0, column]) - values
            gap = maximum(maximum(below, values - boxes.corners[node, 1, column]), 0.0)
            squares = fma(gap, gap, squares)
        near |= not_above(squares, load_wide(scratch.lanes, (_LIMIT, lane))) << lane
        inside |= not_above(squares, 0.0) << lane
    return near, inside


@inlined
def _lanes_at_most(scratch: Scratch, count: int, column: int, threshold: float) -> int:
    bits = 0
    for lane in range(0, count, WIDE):
        bits |= not_above(load_wide(scratch.boxed, (column, lane)), threshold) << lane
    return bits


@inlined
def _compare_narrow(scratch: Scratch, points: IndexedRows, row: Any) -> tuple[int, int, int, int]:
    a = b = c = d = wide(0.0)
    for column in range(scratch.boxed.shape[0]):
        values = load_wide(scratch.boxed, (column, 0))
        gap = values - points.boxed[row, column]
        a = fma(gap, gap, a)
        gap = values - points.boxed[row + np.uint64(1), column]
        b = fma(gap, gap, b)
        gap = values - points.boxed[row + np.uint64(2), column]
        c = fma(gap, gap, c)
        gap = values - points.boxed[row + np.uint64(3), column]
        d = fma(gap, gap, d)
    limit = load_wide(scratch.lanes, (_LIMIT, 0))
    return not_above(a, limit), not_above(b, limit), not_above(c, limit), not_above(d, limit)


@inlined
def _note_squares(scratch: Scratch, offset: Any, squares: Any) -> int:
    store(scratch.rough, (_SQUARES + offset, 0), squares)
    return not_above(squares, load(scratch.rough, (_LIMIT, 0)))


@inlined
def _compare_wide(scratch: Scratch, points: IndexedRows, row: Any) -> tuple[int, int, int, int]:
    a, b, c, d = four_products(scratch.pairs, points, row)
    steps, norms = load(scratch.rough, (_STEP, 0)), load(scratch.rough, (_NORM, 0))
    first = rough_squares(a, steps, norms, points, row)
    second = rough_squares(b, steps, norms, points, row + np.uint64(1))
    third = rough_squares(c, steps, norms, points, row + np.uint64(2))
    fourth = rough_squares(d, steps, norms, points, row + np.uint64(3))
    return (
        _note_squares(scratch, np.int64(0), first),
        _note_squares(scratch, np.int64(1), second),
        _note_squares(scratch, np.int64(2), third),
        _note_squares(scratch, np.int64(3), fourth),
    )


@inlined
def nearer(squared: float, name: int, other_squared: float, other_name: int) -> bool:
    return (squared < other_squared) | ((squared == other_squared) & (name < other_name))


@inlined
def replace_farthest(queries: Queries, slot: Any, squared: float, name: Any) -> None:
    """A short list is kept in descending order, and a long one as a heap."""
    found, squares = queries.found, queries.squared
    one, k = np.uint64(1), np.uint64(found.shape[1])
    place, below = np.uint64(0), one
    while below < k:
        if k > LONGEST_SORTED and below + one < k:
            other = below + one
            below += np.uint64(
                nearer(
                    squares[slot, below],
                    found[slot, below],
                    squares[slot, other],
                    found[slot, other],
                )
            )
        if not nearer(squared, name, squares[slot, below], found[slot, below]):
            break
        squares[slot, place], found[slot, place] = squares[slot, below], found[slot, below]
        place, below = below, below + one + (below if k > LONGEST_SORTED else np.uint64(0))
    squares[slot, place], found[slot, place] = squared, name


@inlined
def _offer(
    points: IndexedRows,
    targets: Targets,
    row: Any,
    offset: Any,
    asking: IndexedRows,
    queries: Queries,
    first: int,
    bits: int,
    scratch: Scratch,
) -> tuple[bool, int]:
    """Measure a row against some lanes. Returns whether any took it, and those now finished."""
    name, floor, taken, finished = targets.names[row], targets.floors[row], False, 0
    while bits:
        lane = np.uint64(lowest_bit(bits))
        bit, slot = bits & -bits, scratch.slots[lane]
        bits ^= bit
        if floor > queries.squared[slot, 0]:
            continue
        squared: Any = np.float64(scratch.rough[np.uint64(_SQUARES) + offset, lane])
        if not squared > asking.trusted * scratch.rough[_NORM, lane]:
            query = np.uint32(queries.rows[np.uint64(first) + lane])
            squared = squared_between(asking, query, points, row)
        squared = floor if floor > squared else squared
        if queries.lacking.shape[0]:
            if squared <= queries.squared[slot, 0]:
                queries.lacking[slot] -= targets.weights[row]
                queries.found[slot, 0], taken = name, True
                finished |= bit if queries.lacking[slot] <= 0 else 0
        elif nearer(squared, name, queries.squared[slot, 0], queries.found[slot, 0]):
            replace_farthest(queries, slot, squared, name)
            _set_limit(scratch, lane, queries.squared[slot, 0])
            taken = True
            finished |= bit if queries.squared[slot, 0] <= queries.floors[slot] else 0
    return taken, finished


@kernel
def walk(
    boxes: Boxes,
    points: IndexedRows,
    targets: Targets,
    asking: IndexedRows,
    queries: Queries,
    scratch: Scratch,
) -> int:
    """Answer the queries. Returns how many pairs of a row and a lane were compared.

    `points` must be readable for three rows past the last in the tree.
    """
    pending, hits = scratch.pending, scratch.hits
    first: Any = np.int64(0)
    compared = 0
    while first < queries.rows.shape[0]:
        count = _fill_tile(asking, queries, first, scratch)
        unfinished = ~(-2 << (count - 1))
        pending[0, 0], pending[0, 1], waiting = queries.roots[first], unfinished, 1
        while waiting and unfinished:
            waiting -= 1
            node, bits = np.uint64(pending[waiting, 0]), pending[waiting, 1] & unfinished
            group, child = targets.node_groups[node], boxes.children[node]
            if group != MIXED:
                bits &= 0 if group == EMPTY else ~_lanes_in_group(scratch, count, group)
            if not bits:
                continue
            near, inside = _lanes_near_box(scratch, count, boxes, node)
            bits &= near
            if not bits:
                continue
            if child > 0:
                low = _lanes_at_most(scratch, count, boxes.columns[node], boxes.thresholds[node])
                side = np.int64(2 * count_bits(bits & low) < count_bits(bits))
                # Most lanes choose which side comes first. But a query must meet its own leaf
                # before any other, or its limit would stay loose and let every row through.
                late = bits & inside & (low if side else ~low)
                pending[waiting, 0], pending[waiting, 1] = child + side, late
                waiting += late != 0
                pending[waiting, 0], pending[waiting, 1] = child + 1 - side, bits
                pending[waiting + 1, 0], pending[waiting + 1, 1] = child + side, bits & ~late
                waiting += 2
                continue
            start, stop = np.uint64(boxes.spans[node, 0]), np.uint64(boxes.spans[node, 1])
            for four in range(start, stop, np.uint64(4)):
                if scratch.pairs.shape[0]:
                    a, b, c, d = _compare_wide(scratch, points, four)
                else:
                    a, b, c, d = _compare_narrow(scratch, points, four)
                compared, any_taken = compared + 4 * count, False
                if (a | b | c | d) & bits:
                    hits[0], hits[1], hits[2], hits[3] = a, b, c, d
                    for row in range(four, min(four + np.uint64(4), stop)):
                        hit = hits[row - four] & bits
                        hit &= ~_lanes_in_group(scratch, count, targets.groups[row])
                        taken, finished = _offer(
                            points, targets, row, row - four, asking, queries, first, hit, scratch
                        )
                        any_taken |= taken
                        bits, unfinished = bits & ~finished, unfinished & ~finished
                if not bits or (child == COPIES and not any_taken):
                    break
        first += count
    return compared
