"""The two halves of an iteration of Lloyd's algorithm, and its stopping rule.

`assign` runs where the rows are. `review` and `move` see only the merged sums.
"""

import math
from typing import NamedTuple

import numpy as np

from covey.kernels.compiler import inlined, kernel, routine, thin_kernel
from covey.kernels.kmeans.tally import (
    COUNT,
    TURNOVER,
    WEIGHT,
    Tally,
    add_sums,
    clear,
    squares_about,
    sums_width,
    tally_changes,
)
from covey.kernels.nearest.centres import Centres, frame_centre
from covey.kernels.nearest.search import Bounds, Scratch, relabel
from covey.kernels.sphere import to_unit_length
from covey.kernels.tiles import ROUND_UP, UNDERFLOWED, Array, squared_distance

# What `review` finds.
MOVE, RECOUNT, EMPTY, CONVERGED, OUT_OF_ITERATIONS, NOT_FINITE = range(6)

# Sums whose turnover passes this many times what they hold have lost as many digits.
_TURNOVER_LIMIT = 1e5

_GAUGES = np.dtype(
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


class Ledger(NamedTuple):
    """Everything that a run keeps between passes, apart from the centres. Frame units."""

    sums: Array  # (k, width), as in a tally, for all rows
    anchors: Array  # (k, d)
    recount: Array  # (k,) clusters whose sums the next pass builds from nothing
    changed: Array  # (k,) clusters whose rows or centre changed since their last review
    within: Array  # (k,) squared distances to the centre
    spare: Array  # (1, d)
    gauges: Array  # one record


def new_ledger(
    centres: Array, single: bool, spherical: bool, max_iter: int, tol: float, least_gain: float
) -> Ledger:
    k, columns = centres.shape
    gauges, rules = np.empty(1, _GAUGES), (max_iter, tol, least_gain, single, spherical)
    gauges[0] = (*rules, False, 0, 0, math.inf, math.inf, 0, 0, math.inf)
    marks, sums = np.empty((2, k), np.bool_), np.empty((k, sums_width(columns)))
    return Ledger(
        sums, centres.copy(), marks[0], marks[1], np.empty(k), np.empty((1, columns)), gauges
    )


def start_sums(ledger: Ledger, prior: Array | None) -> None:
    """Have the next pass count every row, on top of any `prior` weight (k,) at the anchors."""
    ledger.sums.fill(0.0)
    ledger.recount.fill(True)
    ledger.changed.fill(True)
    if prior is not None:
        ledger.sums[:, WEIGHT] = prior
        ledger.sums[:, COUNT] = prior > 0


@thin_kernel
def assign(
    rows: Array,
    weights: Array,
    centres: Centres,
    anchors: Array,
    recount: Array,
    bounds: Bounds,
    scratch: Scratch,
    afresh: bool,
    tally: Tally,
) -> int:
    """Relabel a block and tally what changed. Returns the number of distances computed."""
    distances = relabel(rows, centres, bounds, scratch, afresh)
    labels, before = bounds.labels, scratch.before
    tally_changes(rows, weights, labels, before, anchors, centres.scale, recount, tally)
    return distances


@inlined
def _post(tally: Tally, ledger: Ledger, centres: Centres) -> None:
    """Move a pass's tally into the ledger. That pass has used up the drift and the marks."""
    for label in range(ledger.sums.shape[0]):
        if tally.slot_of[label]:
            add_sums(ledger.sums, label, tally.sums, tally.slot_of[label] - 1)
            ledger.changed[label] = True
        tally.slot_of[label] = 0
        ledger.recount[label] = False
        centres.drift[label] = centres.group_drift[centres.group_of[label]] = 0.0
    tally.slot_of[-1] = 0


@routine
def _total_squares(ledger: Ledger, scale: float, weight: float) -> float:
    """The weighted squared distances from all rows to their mean, or to its direction."""
    sums, anchors, mean = ledger.sums, ledger.anchors, ledger.spare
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
    if ledger.gauges[0].spherical and not to_unit_length(mean[0], mean[0], ledger.gauges[0].single):
        mean[0, 0] = 1.0
    squares = 0.0
    for label in range(k):
        squares += squares_about(sums, anchors, label, mean, 0, scale)
    return squares


@kernel
def review(tally: Tally, ledger: Ledger, centres: Centres) -> int:
    """Take in a pass's merged tally, leaving it empty, and say what comes next."""
    _post(tally, ledger, centres)
    sums, gauges = ledger.sums, ledger.gauges[0]
    k, columns = centres.exact.shape
    gauges.sse = gauges.weight = 0.0
    empty = imprecise = False
    for label in range(k):
        if ledger.changed[label]:
            within = squares_about(sums, ledger.anchors, label, centres.exact, label, centres.scale)
            if not abs(within) < np.inf:
                return NOT_FINITE
            occupied = sums[label, COUNT] > 0
            ledger.within[label] = within if occupied else 0.0
            ledger.recount[label] = occupied and sums[label, TURNOVER] > _TURNOVER_LIMIT * within
            if ledger.recount[label] or not occupied:
                clear(sums, label)
                for column in range(columns):
                    ledger.anchors[label, column] = centres.exact[label, column]
        imprecise |= ledger.recount[label]
        empty |= sums[label, COUNT] == 0
        gauges.sse += ledger.within[label]
        gauges.weight += sums[label, WEIGHT]
    if imprecise:
        return RECOUNT

    # When no row changes cluster no centre moves, so this one rule covers both ways to converge.
    tolerance = gauges.tol / (gauges.weight * columns)
    repair = empty and not gauges.allow_empty
    settled = (
        gauges.iteration > 0 and not repair and not gauges.gain > gauges.least_gain * gauges.sse
    )
    spent = gauges.iteration >= gauges.max_iter
    if spent or (settled and not gauges.shift > tolerance * gauges.total_squares):
        gauges.total_squares = _total_squares(ledger, centres.scale, gauges.weight)
        if settled and not gauges.shift > tolerance * gauges.total_squares:
            return CONVERGED
    return OUT_OF_ITERATIONS if spent else EMPTY if repair else MOVE


@kernel
def move(sums: Array, ledger: Ledger, centres: Centres) -> None:
    """Move each centre to its cluster's mean, or to its direction, according to `sums`."""
    gauges, mean, columns = ledger.gauges[0], ledger.spare, centres.exact.shape[1]
    gauges.iteration += 1
    gauges.shift = gauges.gain = 0.0
    for slot in range(centres.label_at.shape[0]):
        label = centres.label_at[slot]
        weight = sums[label, WEIGHT]
        if not (ledger.changed[label] and sums[label, COUNT] > 0 and weight > 0):
            continue
        for column in range(columns):
            offset = sums[label, column] / weight * (1 / centres.scale)
            mean[0, column] = ledger.anchors[label, column] + offset
        if gauges.spherical:
            # The less that rows agree on a direction, the less a move saves.
            weight *= to_unit_length(mean[0], mean[0], gauges.single)
            if weight == 0:
                continue
        for column in range(columns if gauges.single else 0):
            mean[0, column] = np.float32(mean[0, column])
        shift = squared_distance(mean, 0, centres.exact, label, centres.scale)
        ledger.changed[label] = shift != 0
        if shift != 0:
            for column in range(columns):
                centres.exact[label, column] = mean[0, column]
            frame_centre(centres.exact, label, centres.origin, centres.scale, centres.framed, slot)
            centres.drift[label] = math.sqrt(shift) * ROUND_UP + UNDERFLOWED
            if not centres.drift[label] < centres.group_drift[centres.group_of[label]]:
                centres.group_drift[centres.group_of[label]] = centres.drift[label]
            gauges.shift += shift
            gauges.gain += weight * shift


@kernel
def iterate(
    rows: Array,
    weights: Array,
    centres: Centres,
    ledger: Ledger,
    bounds: Bounds,
    scratch: Scratch,
    afresh: bool,
    tally: Tally,
    passes: int,
) -> int:
    """Up to `passes` of assign, review and move on a block that holds all the rows.

    Small data would otherwise spend its time in the interpreter. Returns the last review,
    not yet acted on.
    """
    while True:
        ledger.gauges[0].distances += assign(
            rows, weights, centres, ledger.anchors, ledger.recount, bounds, scratch, afresh, tally
        )
        finding = review(tally, ledger, centres)
        afresh, passes = False, passes - 1
        if passes == 0 or finding > RECOUNT:
            return finding
        if finding == MOVE:
            move(ledger.sums, ledger, centres)
