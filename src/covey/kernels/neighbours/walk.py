"""One walk down a tree of boxes, for a tile of queries at a time.

It serves nearest neighbours, Boruvka's spanning tree and DBSCAN. Boxes and tiles only rule rows
out, always with room for their rounding; `squared_between` measures a row that is left. So the
answers depend on neither the tree nor the tiles. All distances here are scaled and squared.

Rows of up to `NARROW` columns are compared in float64. Wider ones are boxed by their leading
principal components, and compared as 16-bit integers, as in `kernels.nearest.quantized`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.kernels.compiler import inlined, kernel
from covey.kernels.nearest.tree import LEAF, Boxes
from covey.kernels.simd import (
    DOUBLES,
    LANES,
    WIDE,
    count_bits,
    doubles,
    fma,
    load,
    load_doubles,
    load_wide,
    lowest_bit,
    maximum,
    not_above,
    store,
    total,
    wide,
)
from covey.kernels.simd_pairs import add_products, as_floats, load_pairs, no_products
from covey.kernels.tiles import FLOAT32_ROUNDING, Array, aligned

# Up to here scikit-learn uses a tree too, and sums as `squared_between` does, so the two agree on
# which rows are just within a radius.
NARROW = 15
# A wide row's length in steps of its grid. It keeps values within 16 bits and products within 32.
STEPS = 32000
COPIES = LEAF - 1  # a leaf of equal rows, in the order of their names
NOBODY = np.iinfo(np.int32).max
MIXED, EMPTY = -1, -2  # the group of a node whose rows are of several groups, or cannot be found
LONGEST_SORTED = 32  # Longer lists of neighbours are heaps. A judgement.

_FLOAT64_SLACK = 1 + 64 * 2.0**-53  # outweighs the rounding of two sums of NARROW squares
_FLOAT32_SLACK = 12 * FLOAT32_ROUNDING  # of |x|^2 + |y|^2, in assembling a distance from products
_LIMIT, _GROUP = range(2)
_STEP, _NORM, _SQUARES = range(1, 4)


class Points(NamedTuple):
    """Rows as the walk reads them. For narrow rows only the first two arrays are filled."""

    boxed: Array  # (n, at most NARROW) float64
    order: Array  # (n,) int32, each one's number among the rows as they were given
    singles: Array  # the rows as they were given, if they are float32
    doubles: Array  # or else
    pairs: Array  # (n, d / 2) int32, each row rounded to a grid of its own
    steps: Array  # (n,) float32, that grid's spacing
    norms: Array  # (n,) float32, the rounded row's squared length
    scale: float
    # Rounded distances above this share of the query's norm are taken as they are. For exact
    # answers it is infinite.
    trusted: float = math.inf


class Targets(NamedTuple):
    """What the rows in the tree count as."""

    names: Array  # (n,) int32, as they are reported. Of rows equally near, the lowest wins.
    groups: Array  # (n,) int32; a query passes over the rows of its own group
    node_groups: Array  # (nodes,) int32
    floors: Array  # (n,) no distance to a row counts as less
    weights: Array  # (n,)


class Queries(NamedTuple):
    """Neighbouring queries should be near each other: they share a tile."""

    rows: Array  # (m,) int32, positions in their Points
    roots: Array  # (m,) int32, the node to search under
    # (m,) int32, or empty for 0, 1, 2... Each query's place in the arrays below. Queries under
    # different roots may share one.
    slots: Array
    groups: Array  # (m,) int32
    floors: Array  # (m,) a search ends once it has found rows this near
    # (m,) or empty. If given, weights within squared[:, 0] are taken off until none is lacking,
    # and found[:, 0] is any row that was met.
    lacking: Array
    found: Array  # (m, k) int32, the farthest first; they start as NOBODY
    squared: Array  # (m, k) they start as the farthest that is of interest


class Scratch(NamedTuple):
    boxed: Array  # (at most NARROW, LANES) float64
    lanes: Array  # (2, LANES) float64: _LIMIT, _GROUP
    pairs: Array  # (d / 2, LANES) int32
    rough: Array  # (7, LANES) float32: _LIMIT, _STEP, _NORM, and _SQUARES to four rows
    pending: Array  # (2 * depth, 2) nodes, each with a bit for the lanes that are to visit it
    hits: Array  # (4,) a bit for each lane that four rows may be near
    slots: Array  # (LANES,) uint32


def new_scratch(points: Points, depth: int) -> Scratch:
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
def _add_squares(
    left: Array, i: Any, right: Array, j: Any, at: int, count: int, scale: float, sums: Any
) -> Any:
    gap = (load_doubles(left, (i, at), count) - load_doubles(right, (j, at), count)) * scale
    return fma(gap, gap, sums)


@inlined
def _squared_wide(left: Array, i: Any, right: Array, j: Any, scale: float) -> float:
    """Two sums run side by side, and only the last columns need masked loads."""
    even = odd = doubles(0.0)
    whole = left.shape[1] - left.shape[1] % (2 * DOUBLES)
    for at in range(0, whole, 2 * DOUBLES):
        even = _add_squares(left, i, right, j, at, DOUBLES, scale, even)
        odd = _add_squares(left, i, right, j, at + DOUBLES, DOUBLES, scale, odd)
    for at in range(whole, left.shape[1], DOUBLES):
        even = _add_squares(left, i, right, j, at, left.shape[1] - at, scale, even)
    return total(even + odd)


@inlined
def squared_between(asking: Points, query: Any, points: Points, row: Any) -> float:
    if not points.pairs.shape[1]:
        squared = 0.0
        for column in range(points.boxed.shape[1]):
            gap = asking.boxed[query, column] - points.boxed[row, column]
            squared += gap * gap
        return squared
    query, row = asking.order[query], points.order[row]
    if points.singles.shape[0]:
        return _squared_wide(asking.singles, query, points.singles, row, points.scale)
    return _squared_wide(asking.doubles, query, points.doubles, row, points.scale)


@inlined
def rough_limits(squared: float, step: float, pairs: int) -> tuple[float, float]:
    """What a distance from a wide row can come to once rounded; and in float32 besides.

    Rounding moves a row by at most half a step in each column, and a row that is near enough is
    no longer than this one plus the distance.
    """
    blur = 0.51 * math.sqrt(2 * pairs) / STEPS
    distance, length = math.sqrt(squared), np.float64(step) * STEPS
    reach = distance + blur * (2 * length + distance)
    return reach * reach, reach * reach + 2 * _FLOAT32_SLACK * (length + reach) * (length + reach)


@inlined
def _set_limit(scratch: Scratch, lane: Any, squared: float) -> None:
    """Let through every row that may be within `squared` of a lane's query."""
    if scratch.pairs.shape[0]:
        limit, rough = rough_limits(squared, scratch.rough[_STEP, lane], scratch.pairs.shape[0])
        scratch.lanes[_LIMIT, lane], scratch.rough[_LIMIT, lane] = limit, rough
    else:
        scratch.lanes[_LIMIT, lane] = squared * _FLOAT64_SLACK


@inlined
def _fill_tile(asking: Points, queries: Queries, first: int, scratch: Scratch) -> int:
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
def _compare_narrow(scratch: Scratch, points: Points, row: Any) -> tuple[int, int, int, int]:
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
def four_products(tile: Array, points: Points, row: Any) -> tuple[Any, Any, Any, Any]:
    """Of each lane of `tile` (d / 2, LANES) with four rounded rows."""
    a = b = c = d = no_products()
    for pair in range(tile.shape[0]):
        values = load_pairs(tile, (pair, 0))
        a = add_products(values, points.pairs[row, pair], a)
        b = add_products(values, points.pairs[row + np.uint64(1), pair], b)
        c = add_products(values, points.pairs[row + np.uint64(2), pair], c)
        d = add_products(values, points.pairs[row + np.uint64(3), pair], d)
    return a, b, c, d


@inlined
def rough_squares(products: Any, steps: Any, norms: Any, points: Points, row: Any) -> Any:
    """From lanes with these `steps` and `norms` to a row, once all are rounded."""
    factor = np.float32(-2) * points.steps[row]
    return fma(as_floats(products) * steps, factor, norms + points.norms[row])


@inlined
def _note_squares(scratch: Scratch, offset: Any, squares: Any) -> int:
    store(scratch.rough, (_SQUARES + offset, 0), squares)
    return not_above(squares, load(scratch.rough, (_LIMIT, 0)))


@inlined
def _compare_wide(scratch: Scratch, points: Points, row: Any) -> tuple[int, int, int, int]:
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
def replace_farthest(queries: Queries, slot: Any, squared: float, name: int) -> None:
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
    points: Points,
    targets: Targets,
    row: Any,
    offset: Any,
    asking: Points,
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
    points: Points,
    targets: Targets,
    asking: Points,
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
