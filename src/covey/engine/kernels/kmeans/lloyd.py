"""The two halves of an iteration of Lloyd's algorithm, and its stopping rule.

`assign` runs where the rows are. `review` and `move` see only the merged sums.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels import team
from covey.engine.kernels.compiler import inlined, kernel, routine
from covey.engine.kernels.kmeans.tally import (
    ABSOLUTE,
    COUNT,
    WEIGHT,
    Tally,
    add_sums,
    clear,
    merge_tallies,
    squares_about,
    sums_width,
    tally_changes,
)
from covey.engine.kernels.nearest.layout import Centres, frame_centre
from covey.engine.kernels.nearest.search import DistanceBounds, Workspace, relabel
from covey.engine.kernels.simd import LANES
from covey.engine.kernels.sphere import to_unit_length
from covey.engine.kernels.tiles import ROUND_UP, UNDERFLOWED, squared_distance

# The status that `review` returns. RECOUNT asks for another pass with the same centres.
MOVE, RECOUNT, EMPTY, CONVERGED, OUT_OF_ITERATIONS, NOT_FINITE = range(6)

# Adding and removing rows cancels. Sums are rebuilt once that has cost 5 of float64's 16 digits.
_MOST_CANCELLATION = 1e5

_APART = 32  # counts between the tallies of two threads, so that they share no cache line

_SCALARS = np.dtype(
    [
        ("max_iter", np.int64),
        ("tol", np.float64),  # on the squared movement of the centres, over the mean variance
        ("least_gain", np.float64),  # on the share of the SSE that their movement saved
        ("single", np.bool_),  # round centres to float32
        ("spherical", np.bool_),  # keep centres at length 1
        ("allow_empty", np.bool_),
        ("iteration", np.int64),
        ("distances", np.int64),
        ("shift", np.float64),
        ("gain", np.float64),
        ("sse", np.float64),
        ("weight", np.float64),
        ("total_squares", np.float64),
    ],
    align=True,
)
SCALAR_NAMES = tuple(_SCALARS.names or ())


class RunState(NamedTuple):
    """Everything that a run keeps between passes, apart from the centres. In frame units."""

    sums: Array  # (k, width), as in a tally, for all rows
    anchors: Array  # (k, d) the points that the sums are taken about
    recount: Array  # (k,) clusters whose sums the next pass builds from nothing
    changed: Array  # (k,) clusters whose rows or centre changed since their last review
    within: Array  # (k,) squared distances to the centre
    spare: Array  # (1, d) working space
    scalars: Array  # one record of _SCALARS


def new_state(
    centres: Array, prior: Array | None, single: bool, spherical: bool, *limits: float
) -> RunState:
    """`prior` (k,) is weight that sits at the centres. `limits` are the first three scalars."""
    (k, columns), scalars = centres.shape, np.empty(1, _SCALARS)
    scalars[0] = (*limits, single, spherical, False, 0, 0, math.inf, math.inf, 0, 0, math.inf)
    marks = np.empty((2, k), np.bool_)
    marks.fill(True)
    sums = np.zeros((k, sums_width(columns)))
    if prior is not None:
        sums[:, WEIGHT], sums[:, COUNT] = prior, prior > 0
    return RunState(
        sums, centres.copy(), marks[0], marks[1], np.empty(k), np.empty((1, columns)), scalars
    )


@kernel
def assign(
    rows: Array,
    weights: Array,
    centres: Centres,
    anchors: Array,
    recount: Array,
    bounds: DistanceBounds,
    workspace: Workspace,
    afresh: bool,
    tally: Tally,
) -> int:
    """Relabel a block and tally what changed. Returns the number of distances computed."""
    distances = relabel(rows, centres, bounds, workspace, afresh)
    labels, before = bounds.labels, workspace.before
    tally_changes(rows, weights, labels, before, anchors, centres.scale, recount, tally)
    return distances


@inlined
def _add_tally(tally: Tally, state: RunState, centres: Centres) -> None:
    """Add a pass's tally to the sums. Clear it, and the drift and recounts that the pass used."""
    for label in range(state.sums.shape[0]):
        if tally.slot_of[label]:
            add_sums(state.sums, label, tally.sums, tally.slot_of[label] - 1)
            state.changed[label] = True
        tally.slot_of[label] = 0
        state.recount[label] = False
        centres.drift[label] = centres.group_drift[centres.group_of[label]] = 0.0
    tally.slot_of[-1] = 0


@routine
def _total_squares(state: RunState, scale: float, weight: float) -> float:
    """The weighted squared distances from all rows to their mean, or to its direction."""
    sums, anchors, mean = state.sums, state.anchors, state.spare
    k, columns = anchors.shape
    heaviest = 0
    for label in range(k):
        heaviest = label if sums[label, WEIGHT] > sums[heaviest, WEIGHT] else heaviest
    for column in range(columns):
        mean[0, column] = 0.0
    for label in range(k):
        for column in range(columns):
            gap = (anchors[label, column] - anchors[heaviest, column]) * scale
            mean[0, column] += sums[label, column] + sums[label, WEIGHT] * gap
    for column in range(columns):
        mean[0, column] = anchors[heaviest, column] + mean[0, column] / weight / scale
    if state.scalars[0].spherical and not to_unit_length(mean[0], mean[0], state.scalars[0].single):
        mean[0, 0] = 1.0
    squares = 0.0
    first: Any = np.int64(0)  # Numba would compile `squares_about` a second time for a plain 0.
    for label in range(k):
        squares += squares_about(sums, anchors, label, mean, first, scale)
    return squares


@kernel
def review(tally: Tally, state: RunState, centres: Centres) -> int:
    """Take in a pass's merged tally, leaving it empty, and say what comes next."""
    _add_tally(tally, state, centres)
    sums, scalars = state.sums, state.scalars[0]
    k, columns = centres.exact.shape
    scalars.sse = scalars.weight = 0.0
    empty = imprecise = False
    for label in range(k):
        if state.changed[label]:
            within = squares_about(sums, state.anchors, label, centres.exact, label, centres.scale)
            if not abs(within) < np.inf:
                return NOT_FINITE
            occupied = sums[label, COUNT] > 0
            state.within[label] = within if occupied else 0.0
            state.recount[label] = occupied and sums[label, ABSOLUTE] > _MOST_CANCELLATION * within
            if state.recount[label] or not occupied:
                clear(sums, label)
                for column in range(columns):
                    state.anchors[label, column] = centres.exact[label, column]
        imprecise |= state.recount[label]
        empty |= sums[label, COUNT] == 0
        scalars.sse += state.within[label]
        scalars.weight += sums[label, WEIGHT]
    if imprecise:
        return RECOUNT

    # When no row changes cluster no centre moves, so this one rule covers both ways to converge.
    tolerance = scalars.tol / (scalars.weight * columns)
    repair = empty and not scalars.allow_empty
    settled = (
        scalars.iteration > 0 and not repair and not scalars.gain > scalars.least_gain * scalars.sse
    )
    spent = scalars.iteration >= scalars.max_iter
    if spent or (settled and not scalars.shift > tolerance * scalars.total_squares):
        scalars.total_squares = _total_squares(state, centres.scale, scalars.weight)
        if settled and not scalars.shift > tolerance * scalars.total_squares:
            return CONVERGED
    return OUT_OF_ITERATIONS if spent else EMPTY if repair else MOVE


@kernel
def move(sums: Array, state: RunState, centres: Centres) -> None:
    """Move each centre to its cluster's mean, or to its direction, according to `sums`."""
    scalars, mean, columns = state.scalars[0], state.spare, centres.exact.shape[1]
    scalars.iteration += 1
    scalars.shift = scalars.gain = 0.0
    for slot in range(centres.label_at.shape[0]):
        label = centres.label_at[slot]
        weight = sums[label, WEIGHT]
        if not (state.changed[label] and sums[label, COUNT] > 0 and weight > 0):
            continue
        for column in range(columns):
            offset = sums[label, column] / weight * (1 / centres.scale)
            mean[0, column] = state.anchors[label, column] + offset
        if scalars.spherical:
            # The less that rows agree on a direction, the less a move saves.
            weight *= to_unit_length(mean[0], mean[0], scalars.single)
            if weight == 0:
                continue
        for column in range(columns if scalars.single else 0):
            mean[0, column] = np.float32(mean[0, column])
        shift = squared_distance(mean, 0, centres.exact, label, centres.scale)
        state.changed[label] = shift != 0
        if shift != 0:
            for column in range(columns):
                centres.exact[label, column] = mean[0, column]
            frame_centre(centres.exact, label, centres.origin, centres.scale, centres.framed, slot)
            centres.drift[label] = math.sqrt(shift) * ROUND_UP + UNDERFLOWED
            if not centres.drift[label] < centres.group_drift[centres.group_of[label]]:
                centres.group_drift[centres.group_of[label]] = centres.drift[label]
            scalars.shift += shift
            scalars.gain += weight * shift


class Leaves(NamedTuple):
    """All the rows, which are summed in runs of `size`, and what the threads share."""

    rows: Array
    weights: Array
    bounds: DistanceBounds
    size: int  # a multiple of LANES
    board: Array
    # One tally for each of the board's slots, and a last one for their total.
    sums: Array  # (slots + 1, k, width)
    slots_of: Array  # (slots + 1, k + 1 or more)
    distances: Array  # (slots,)


def new_leaves(
    rows: Array, weights: Array, bounds: DistanceBounds, size: int, k: int, slots: int
) -> Leaves:
    sums = np.empty((slots + 1, k, sums_width(rows.shape[1])))
    slots_of = np.zeros((slots + 1, k + _APART), np.uint32)
    distances = np.empty(slots, np.int64)
    return Leaves(rows, weights, bounds, size, team.new_board(slots), sums, slots_of, distances)


@inlined
def _tally_in(leaves: Leaves, slot: int) -> Tally:
    return Tally(leaves.sums[slot], leaves.slots_of[slot])


@inlined
def _assign_leaf(
    leaves: Leaves,
    leaf: int,
    slot: int,
    centres: Centres,
    state: RunState,
    workspace: Workspace,
    afresh: bool,
) -> None:
    """These are the steps of `assign`. Calling it would compile the whole search once more."""
    start = leaf * leaves.size
    stop = start + leaves.size
    rows, weights = leaves.rows[start:stop], leaves.weights[start:stop]
    labels, upper, lower = leaves.bounds
    labels = labels[start:stop]
    bounds = DistanceBounds(labels, upper[start:stop], lower[start // LANES : stop // LANES])
    leaves.distances[slot] = relabel(rows, centres, bounds, workspace, afresh)

    tally = _tally_in(leaves, slot)
    for label in range(tally.slot_of.shape[0]):
        tally.slot_of[label] = 0
    tally_changes(
        rows, weights, labels, workspace.before, state.anchors, centres.scale, state.recount, tally
    )


@kernel
def iterate(
    leaves: Leaves,
    centres: Centres,
    state: RunState,
    workspace: Workspace,
    afresh: bool,
    passes: int,
    leads: bool,
) -> int:
    """Take up to `passes` of assign, review and move, as one of a team of threads.

    The one that `leads` merges the leaves in order, and returns the last review, not yet acted on.
    """
    board = leaves.board
    count = -(-leaves.rows.shape[0] // leaves.size)
    total = _tally_in(leaves, leaves.sums.shape[0] - 1)
    merged = spins = 0
    if leads:
        team.open_tasks(board, merged, count)
    while not team.is_dismissed(board):
        if leads and team.is_finished(board, merged):
            slot = team.slot_of(board, merged)
            merge_tallies(total, _tally_in(leaves, slot))
            state.scalars[0].distances += leaves.distances[slot]
            merged += 1
            if merged % count == 0:
                status = review(total, state, centres)
                if merged == passes * count or status > RECOUNT:
                    team.dismiss(board)
                    return status
                if status == MOVE:
                    move(state.sums, state, centres)
            team.open_tasks(board, merged, (merged // count + 1) * count)
            continue

        task = team.take_task(board)
        if task == team.NO_TASK:
            spins = team.wait(spins)
            continue
        is_first = afresh and task < count
        slot = team.slot_of(board, task)
        _assign_leaf(leaves, task % count, slot, centres, state, workspace, is_first)
        team.finish_task(board, task)
        spins = 0
    return RECOUNT
