"""Greedy k-means++ (Arthur and Vassilvitskii, 2007) on rows that are packed into tiles once."""

from typing import Any, NamedTuple

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.simd import LANES, lanes, load, minimum, store, total
from covey.engine.kernels.tiles import CENTRES_AT_ONCE, four_squared_distances, index_all, pack


class Trials(NamedTuple):
    """Working space for one seeding."""

    candidates: Array  # (trials, d) float32, framed
    rows: Array  # (trials,) the row that each candidate is
    nearest: Array  # (trials + 1, n padded) squared distance to the nearest seed; row 0 is current
    cost: Array  # (trials + 1, tiles) float64: `nearest`, weighted, summed up to each tile


@kernel
def pack_all(rows: Array, index: Array, origin: Array, scale: float, tiles: Array) -> None:
    """Fill `tiles` (tiles, d padded, LANES), repeating the last row in spare lanes."""
    index_all(index, rows.shape[0])
    for tile in range(tiles.shape[0]):
        pack(rows, index, tile * LANES, index.shape[0], origin, scale, tiles[tile])


@inlined
def _draw(trials: Trials, weights: Array, uniform: float) -> int:
    """A row, with a chance in proportion to its weight times its squared distance."""
    target = uniform * trials.cost[0, -1]
    tile, last = 0, trials.cost.shape[1] - 1
    while tile < last:
        middle = (tile + last) // 2
        tile, last = (tile, middle) if trials.cost[0, middle] > target else (middle + 1, last)
    reached = trials.cost[0, tile - 1] if tile else 0.0
    chosen = tile * LANES
    for row in range(tile * LANES, (tile + 1) * LANES):
        share = weights[row] * trials.nearest[0, row]
        chosen = row if share > 0 and reached <= target else chosen
        reached += share
    return chosen


@inlined
def _record(trials: Trials, trial: int, tile: int, nearest: Any, weights: Array) -> None:
    store(trials.nearest, (trial, tile * LANES), nearest)
    before = trials.cost[trial, tile - 1] if tile else 0.0
    trials.cost[trial, tile] = before + total(nearest * load(weights, tile * LANES))


@kernel
def add_seeds(
    tiles: Array,
    weights: Array,
    uniforms: Array,
    trials: Trials,
    seeds: Array,
    first: int,
    stop: int,
) -> None:
    """Choose the rows seeds[first:stop], each the best of as many draws as `uniforms` (k, trials).

    `weights` (n padded,) is float32, at most 1, and 0 in spare lanes.
    """
    for seed in range(first, stop):
        for tile in range(tiles.shape[0] if seed == 0 else 0):
            _record(trials, 0, tile, lanes(1.0), weights)
        for trial in range(uniforms.shape[1]):
            # The first seed is a plain draw: the best of several would always be central.
            row = trials.rows[trial] = _draw(trials, weights, uniforms[seed, trial if seed else 0])
            for column in range(trials.candidates.shape[1]):
                trials.candidates[trial, column] = tiles[row // LANES, column, row % LANES]
        for tile in range(tiles.shape[0]):
            current = load(trials.nearest, (0, tile * LANES)) if seed else lanes(1e30)
            for trial in range(0, uniforms.shape[1], CENTRES_AT_ONCE):
                a, b, c, d = four_squared_distances(tiles[tile], trials.candidates, trial)
                _record(trials, trial + 1, tile, minimum(a, current), weights)
                _record(trials, trial + 2, tile, minimum(b, current), weights)
                _record(trials, trial + 3, tile, minimum(c, current), weights)
                _record(trials, trial + 4, tile, minimum(d, current), weights)
        best = 1
        for trial in range(2, uniforms.shape[1] + 1):
            best = trial if trials.cost[trial, -1] < trials.cost[best, -1] else best
        seeds[seed] = trials.rows[best - 1]
        for tile in range(tiles.shape[0]):
            store(trials.nearest, (0, tile * LANES), load(trials.nearest, (best, tile * LANES)))
            trials.cost[0, tile] = trials.cost[best, tile]
