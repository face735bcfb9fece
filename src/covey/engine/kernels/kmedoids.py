"""What making a row a medoid would gain, as in FasterPAM (Schubert and Rousseeuw, 2021)."""

from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.nearest.metrics import (
    TILE_ROWS,
    Points,
    TwoNearest,
    four_distances,
    lanes_at_once,
    load_lanes,
)
from covey.engine.kernels.simd import WIDE, fma, maximum, minimum, store, wide

LEAST_GAIN = 1e-12  # of the loss: less may be rounding, and could go round in circles


@inlined
def _account(
    distance: Any, weight: float, near: TwoNearest, point: int, lane: int, sums: Array, shared: Any
) -> Any:
    """A point moves to a nearer candidate in any case; to a farther one if its medoid goes."""
    first, label = near.first[np.uint64(point)], near.labels[np.uint64(point)]
    change = minimum(distance, near.second[np.uint64(point)]) - first
    store(sums, (label, lane), fma(maximum(change, 0.0), weight, load_lanes(sums, (label, lane))))
    return fma(minimum(change, 0.0), weight, shared)


@kernel
def weigh_swaps(
    tile: Array,
    offset: int,
    points: Points,
    weights: Array,
    near: TwoNearest,
    sums: Array,
    changes: Array,
    slots: Array,
) -> None:
    """For each candidate, which medoid it had best replace and how the loss would change.

    The candidates are lanes of `tile` from `offset`, as many as `changes` and `slots` are long.
    `sums` (k + 1, whole vectors) is zeros of the tile's type; the last line is for every medoid.
    """
    m, k = points.values.shape[0], sums.shape[0] - 1
    for point in range(0, m, 4):
        for lane in range(0, changes.shape[0], lanes_at_once(tile)):
            a, b, c, d = four_distances(tile, offset + lane, points, point, m)
            shared = _account(
                a, weights[point], near, point, lane, sums, load_lanes(sums, (k, lane))
            )
            if point + 1 < m:
                shared = _account(b, weights[point + 1], near, point + 1, lane, sums, shared)
            if point + 2 < m:
                shared = _account(c, weights[point + 2], near, point + 2, lane, sums, shared)
            if point + 3 < m:
                shared = _account(d, weights[point + 3], near, point + 3, lane, sums, shared)
            store(sums, (k, lane), shared)
    for lane in range(changes.shape[0]):
        best, least = 0, sums[0, lane]
        for slot in range(1, k):
            if sums[slot, lane] < least:
                best, least = slot, sums[slot, lane]
        changes[lane], slots[lane] = least + sums[k, lane], best


@inlined
def _entry(table: Array, point: int, candidate: int) -> Any:
    at = np.uint64(candidate)
    return table[at // np.uint64(TILE_ROWS), np.uint64(point), at % np.uint64(TILE_ROWS)]


@inlined
def _place(
    table: Array, weights: Array, medoids: Array, near: TwoNearest, old: int, new: int
) -> Any:
    """Update `near` now that row `new` has replaced `old` as a medoid, and return the loss."""
    loss = 0.0
    for point in range(weights.shape[0]):
        if min(_entry(table, point, old), _entry(table, point, new)) <= near.second[point]:
            label, first, second = 0, np.inf, np.inf
            for slot in range(medoids.shape[0]):
                distance = _entry(table, point, medoids[slot])
                label = slot if distance < first else label
                first, second = min(first, distance), min(second, max(first, distance))
            near.labels[point], near.first[point], near.second[point] = label, first, second
        loss += weights[point] * near.first[point]
    return loss


@kernel
def swap_in_table(
    table: Array,
    lines: Points,
    weights: Array,
    medoids: Array,
    near: TwoNearest,
    sums: Array,
    changes: Array,
    slots: Array,
    since_swap: int,
) -> int:
    """One pass of swaps, `WIDE` candidates at a time, where every distance is known.

    `table` (tiles, n, TILE_ROWS) holds those from each row to each candidate, and `lines` numbers
    its rows. `near.second` is infinite at first. `since_swap` counts the candidates tried since the
    last swap; the pass ends early when that reaches n. Returns the new count.
    """
    n = weights.shape[0]
    loss = _place(table, weights, medoids, near, 0, 0)
    for first in range(0, n, WIDE):
        count = min(WIDE, n - first)
        while since_swap < n:
            for line in range(sums.shape[0]):
                store(sums, (line, 0), wide(0.0))
            tile, lane = table[first // TILE_ROWS], first % TILE_ROWS
            weigh_swaps(tile, lane, lines, weights, near, sums, changes[:count], slots)
            best = 0
            for other in range(count):
                best = other if changes[other] < changes[best] else best
            if not changes[best] < -LEAST_GAIN * loss:
                since_swap += count
                break
            old, medoids[slots[best]] = medoids[slots[best]], first + best
            loss, since_swap = _place(table, weights, medoids, near, old, first + best), 0
    return since_swap
