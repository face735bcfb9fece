"""What making a row a medoid would gain, as in FasterPAM (Schubert and Rousseeuw, 2021)."""

from typing import Any

import numpy as np

from covey.kernels.compiler import inlined, kernel
from covey.kernels.metrics import Nearest, Points, four_distances, lanes_at_once
from covey.kernels.simd import fma, load, maximum, minimum, store
from covey.kernels.tiles import Array


@inlined
def _account(
    distance: Any, weight: float, near: Nearest, point: int, lane: int, sums: Array, shared: Any
) -> Any:
    """A point moves to a nearer candidate in any case; to a farther one if its medoid goes."""
    first, label = near.first[np.uint64(point)], near.labels[np.uint64(point)]
    change = minimum(distance, near.second[np.uint64(point)]) - first
    store(sums, (label, lane), fma(maximum(change, 0.0), weight, load(sums, (label, lane))))
    return fma(minimum(change, 0.0), weight, shared)


@kernel
def weigh_swaps(
    tile: Array,
    offset: int,
    points: Points,
    weights: Array,
    near: Nearest,
    sums: Array,
    changes: Array,
    slots: Array,
) -> None:
    """For each candidate, which medoid it had best replace and how the loss would change.

    The candidates are lanes of `tile` from `offset`, as many as `changes` and `slots` are long.
    `sums` (k + 1, TILE_ROWS) is zeros of the tile's type; the last line is for every medoid.
    """
    m, k = points.values.shape[0], sums.shape[0] - 1
    for point in range(0, m, 4):
        for lane in range(0, changes.shape[0], lanes_at_once(tile)):
            a, b, c, d = four_distances(tile, offset + lane, points, point, m)
            shared = _account(a, weights[point], near, point, lane, sums, load(sums, (k, lane)))
            if point + 1 < m:
                shared = _account(b, weights[point + 1], near, point + 1, lane, sums, shared)
            if point + 2 < m:
                shared = _account(c, weights[point + 2], near, point + 2, lane, sums, shared)
            if point + 3 < m:
                shared = _account(d, weights[point + 3], near, point + 3, lane, sums, shared)
            store(sums, (k, lane), shared)
    for lane in range(changes.shape[0]):
        best = 0
        for slot in range(1, k):
            best = slot if sums[slot, lane] < sums[best, lane] else best
        changes[lane], slots[lane] = sums[best, lane] + sums[k, lane], best
