"""Each row's nearest centre, exactly, skipping the distances that cannot matter.

This is Yinyang k-means (Ding et al., 2015); with one group it is Hamerly's method (2010).
Centres are laid out in groups, and every row keeps, in frame units,

    upper[row]        >= its distance to the centre that it is labelled with
    lower[group, row] <= its distance to every other centre of the group.

A row whose lower bounds all exceed its upper bound is proved right. The rest are searched in
float32 tiles, and near-ties in float64. So labels depend on rows and centres alone, never on
the bounds, the grouping or the frame. Exact ties go to the lowest label.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel, routine
from covey.engine.kernels.nearest.layout import Centres
from covey.engine.kernels.simd import (
    LANES,
    count_bits,
    if_less,
    lanes,
    load,
    lowest_bit,
    maximum,
    minimum,
    not_above,
    store,
)
from covey.engine.kernels.simd_indexing import gather, list_set_bits
from covey.engine.kernels.tiles import (
    CENTRES_AT_ONCE,
    OVERFLOWED,
    ROUND_DOWN,
    ROUND_UP,
    UNDERFLOWED,
    aligned,
    at_least,
    at_most,
    four_squared_distances,
    framing_error,
    index_all,
    new_index,
    new_tile,
    pack,
    pack_in_line,
    pad_index,
    prefetch_row,
    squared_distance,
)


class DistanceBounds(NamedTuple):
    """A block's labels, and the bounds that prove them."""

    labels: Array  # (n,) int32
    upper: Array  # (n padded,) float32
    lower: Array  # (tiles, groups, LANES) float32


class Workspace(NamedTuple):
    """Working space for one search of one block."""

    pending: Array  # the rows whose labels the bounds did not prove, in order
    before: Array  # (n,) every row's label before this search
    chosen: Array  # the rows to be searched in one group
    own: Array  # (n,) a lower bound on a pending row's distance to its own centre
    tile: Array
    found: Array  # (groups + 4, LANES) results, on their way from lanes to rows


def new_bounds(rows: int, groups: int) -> DistanceBounds:
    tiles = -(-rows // LANES)
    return DistanceBounds(
        np.empty(rows, np.int32), aligned(tiles * LANES), aligned(tiles, groups, LANES)
    )


def new_workspace(rows: int, columns: int, groups: int) -> Workspace:
    grouped = rows if groups > 1 else 0
    return Workspace(
        new_index(rows),
        np.empty(rows, np.int32),
        new_index(grouped),
        np.empty(grouped, np.float32),
        new_tile(columns),
        np.empty((groups + 4, LANES), np.float32),
    )


@inlined
def place(row: int, group: int) -> tuple[Any, Any, Any]:
    """Where a lower bound is. Unsigned, which spares Numba's test for negative indices."""
    return np.uint64(row) // np.uint64(LANES), np.uint64(group), np.uint64(row) % np.uint64(LANES)


@inlined
def rank(squared: Any, slot: int, best: Any, second: Any, best_slot: Any) -> tuple[Any, Any, Any]:
    return (
        minimum(squared, best),
        minimum(maximum(squared, best), second),
        if_less(squared, best, slot, best_slot),
    )


@inlined
def _two_nearest(tile: Array, framed: Array, group: int, size: int) -> tuple[Any, Any, Any]:
    """Per lane, the two least squared distances within a group, and the slot of the least."""
    first = group * size
    stop = first + size if first + size < framed.shape[0] else framed.shape[0]
    best = second = lanes(np.inf)
    best_slot = lanes(first)
    for slot in range(first, stop, CENTRES_AT_ONCE):
        a, b, c, d = four_squared_distances(tile, framed, slot)
        best, second, best_slot = rank(a, slot, best, second, best_slot)
        best, second, best_slot = rank(b, slot + 1, best, second, best_slot)
        best, second, best_slot = rank(c, slot + 2, best, second, best_slot)
        best, second, best_slot = rank(d, slot + 3, best, second, best_slot)
    return best, second, best_slot


@inlined
def _real_lanes(start: int, count: int) -> int:
    """A bit for each lane of the tile at `start` that holds one of `count` rows."""
    return ~(-2 << ((count - start if count - start < LANES else LANES) - 1))


@inlined
def float32_below(distance: float) -> float:
    return distance * ROUND_DOWN - UNDERFLOWED if distance < OVERFLOWED else OVERFLOWED


@routine
def _settle(rows: Array, row: int, centres: Centres, bounds: DistanceBounds) -> None:
    """Decide a near-tie in float64, among the groups that the bounds leave open."""
    label = bounds.labels[row]
    least = squared_distance(rows, row, centres.exact, label, centres.scale)
    for group in range(bounds.lower.shape[1]):
        if bounds.lower[place(row, group)] > bounds.upper[row]:
            continue
        first = group * centres.group_size
        for slot in range(first, min(first + centres.group_size, centres.label_at.shape[0])):
            rival = centres.label_at[slot]
            squared = squared_distance(rows, row, centres.exact, rival, centres.scale)
            if squared < least or (squared == least and rival < label):
                label, least = rival, squared
    if label != bounds.labels[row]:
        # The old centre is now one of the others, and nothing is nearer than the new one.
        nearest = float32_below(math.sqrt(least))
        bounds.lower[place(row, centres.group_of[bounds.labels[row]])] = nearest
        bounds.labels[row] = label


@inlined
def record_tile(
    found: Array, index: Array, start: int, count: int, centres: Centres, bounds: DistanceBounds
) -> None:
    """Move a search of all groups from lanes to rows.

    `found` holds the nearest slot, its upper bound, the lower bound on the rest of its group
    and, from row 4, that of each group.
    """
    groups = bounds.lower.shape[1]
    filled = count - start if count - start < LANES else LANES
    lanes_are_rows = count == bounds.labels.shape[0]
    if groups == 1 and lanes_are_rows:
        store(bounds.upper, start, load(found, (1, 0)))
        store(bounds.lower, (start // LANES, 0, 0), load(found, (2, 0)))
        for lane in range(filled):
            bounds.labels[np.uint64(start + lane)] = np.int32(found[0, lane])
    elif groups == 1:  # Slots are labels.
        for lane in range(filled):
            row = index[np.uint64(start + lane)]
            bounds.labels[row], bounds.upper[row] = np.int32(found[0, lane]), found[1, lane]
            bounds.lower[place(row, 0)] = found[2, lane]
    else:
        for group in range(groups if lanes_are_rows else 0):
            store(bounds.lower, (start // LANES, group, 0), load(found, (4 + group, 0)))
        for lane in range(filled):
            row, label = index[np.uint64(start + lane)], centres.label_at[np.uint32(found[0, lane])]
            bounds.labels[row], bounds.upper[row] = label, found[1, lane]
            for group in range(0 if lanes_are_rows else groups):
                bounds.lower[place(row, group)] = found[4 + group, lane]
            bounds.lower[place(row, centres.group_of[label])] = found[2, lane]


@inlined
def _search_all_groups(
    rows: Array, count: int, centres: Centres, bounds: DistanceBounds, workspace: Workspace
) -> None:
    """Label and bound the pending rows afresh, as far as float32 can tell."""
    columns, groups = rows.shape[1], bounds.lower.shape[1]
    index, tile, found = workspace.pending, workspace.tile, workspace.found
    for start in range(0, count, LANES):
        pack_in_line(rows, index, start, count, centres.origin, centres.scale, tile)
        framing = framing_error(tile, columns)
        best = runner_up = lanes(np.inf)
        best_slot = lanes(0.0)
        for group in range(groups):
            near, second, slot = _two_nearest(tile, centres.framed, group, centres.group_size)
            if groups > 1:
                store(found, (4 + group, 0), at_least(near, columns, framing))
            runner_up = if_less(near, best, second, runner_up)
            best_slot = if_less(near, best, slot, best_slot)
            best = minimum(near, best)
        store(found, (0, 0), best_slot)
        store(found, (1, 0), at_most(best, columns, framing))
        store(found, (2, 0), at_least(runner_up, columns, framing))
        record_tile(found, index, start, count, centres, bounds)


@inlined
def _search_group(
    rows: Array, group: int, centres: Centres, bounds: DistanceBounds, workspace: Workspace
) -> int:
    """Search one group for the rows that it could win, and return how many there were."""
    columns, index, tile, found = rows.shape[1], workspace.chosen, workspace.tile, workspace.found
    count: Any = np.int64(0)  # Numba would compile `pack` a second time for a plain 0.
    for start in range(0, rows.shape[0], LANES):
        bits = not_above(load(bounds.lower, (start // LANES, group, 0)), load(bounds.upper, start))
        count = list_set_bits(index, count, bits & _real_lanes(start, rows.shape[0]), start)
    pad_index(index, count)
    for start in range(0, count, LANES):
        pack(rows, index, start, count, centres.origin, centres.scale, tile)
        framing = framing_error(tile, columns)
        near, second, slot = _two_nearest(tile, centres.framed, group, centres.group_size)
        store(found, (0, 0), slot)
        store(found, (1, 0), at_most(near, columns, framing))
        store(found, (2, 0), at_least(second, columns, framing))
        store(found, (3, 0), at_least(near, columns, framing))
        for lane in range(count - start if count - start < LANES else LANES):
            row = index[np.uint64(start + lane)]
            rival, label = centres.label_at[np.uint32(found[0, lane])], bounds.labels[row]
            lower = found[2 if rival == label else 3, lane]
            if rival != label and found[1, lane] < workspace.own[row]:
                lower = found[2, lane]
                loser = place(row, centres.group_of[label])
                if workspace.own[row] < bounds.lower[loser]:
                    bounds.lower[loser] = workspace.own[row]
                bounds.labels[row] = rival
                bounds.upper[row] = found[1, lane]
                workspace.own[row] = found[3, lane]
            bounds.lower[place(row, group)] = lower
    return count


@kernel
def list_pending(centres: Centres, bounds: DistanceBounds, workspace: Workspace) -> tuple[int, int]:
    """Loosen the bounds by the drift, and list the rows that they no longer prove right.

    Returns their number, and that of the pairs of such a row and a group that could win it.
    """
    rows, count, pairs = bounds.labels.shape[0], 0, 0
    for start in range(0, rows, LANES):
        drift = gather(bounds.labels, start, rows - start, centres.drift)
        upper = (load(bounds.upper, start) + drift) * ROUND_UP
        store(bounds.upper, start, upper)
        real, unproved = _real_lanes(start, rows), 0
        for group in range(bounds.lower.shape[1]):
            at = (start // LANES, group, 0)
            lower = (load(bounds.lower, at) - centres.group_drift[group]) * ROUND_DOWN
            store(bounds.lower, at, lower)
            open_rows = not_above(lower, upper) & real
            unproved |= open_rows
            pairs += count_bits(open_rows)
        count = list_set_bits(workspace.pending, count, unproved, start)
    pad_index(workspace.pending, count)
    for row in range(rows):
        workspace.before[row] = bounds.labels[row]
    return count, pairs


@kernel
def relabel(
    rows: Array, centres: Centres, bounds: DistanceBounds, workspace: Workspace, afresh: bool
) -> int:
    """Bring `bounds.labels` up to date for `rows` (n, d), or with `afresh` make them anew.

    Returns how many distances were computed.
    """
    n, k, groups = rows.shape[0], centres.exact.shape[0], bounds.lower.shape[1]
    if afresh:
        index_all(workspace.pending, n)
        count, pairs = n, n * groups
    else:
        count, pairs = list_pending(centres, bounds, workspace)

    # With most pairs of row and group open, searching them all is quicker than choosing.
    if 4 * pairs > 3 * count * groups:
        _search_all_groups(rows, count, centres, bounds, workspace)
        distances = count * k
    else:
        for position in range(count):
            row = workspace.pending[position]
            prefetch_row(rows, workspace.pending[position + 8])
            squared = squared_distance(rows, row, centres.exact, bounds.labels[row], centres.scale)
            bounds.upper[row] = math.sqrt(squared) * ROUND_UP + UNDERFLOWED
            workspace.own[row] = float32_below(math.sqrt(squared))
        distances = count
        for group in range(groups if count else 0):
            distances += centres.group_size * _search_group(rows, group, centres, bounds, workspace)

    for start in range(0, n if count else 0, LANES):
        upper, near_ties = load(bounds.upper, start), 0
        for group in range(groups):
            near_ties |= not_above(load(bounds.lower, (start // LANES, group, 0)), upper)
        near_ties &= _real_lanes(start, n)
        while near_ties:
            _settle(rows, start + lowest_bit(near_ties), centres, bounds)
            near_ties &= near_ties - 1
    return distances
