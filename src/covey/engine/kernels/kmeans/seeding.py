"""Greedy k-means++ (Arthur and Vassilvitskii, 2007) on rows that are packed into tiles once."""

from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.simd import LANES, WIDTH, lanes, load, minimum, store, total
from covey.engine.kernels.tiles import (
    CENTRES_AT_ONCE,
    aligned,
    four_squared_distances,
    index_all,
    pack,
    pad_index,
    padded,
)


class Trials(NamedTuple):
    """Working space for one seeding."""

    candidates: Array  # (trials, d) float32, framed
    rows: Array  # (trials,) the row that each candidate is
    nearest: Array  # (trials + 1, n padded) squared distance to the nearest seed; row 0 is current
    cost: Array  # (trials + 1, tiles) float64: `nearest`, weighted, summed up to each tile


def new_tiles(rows: int, columns: int) -> Array:
    return aligned(padded(rows) // LANES, padded(columns, WIDTH), LANES)


def new_trials(count: int, rows: int, columns: int) -> Trials:
    return Trials(
        np.empty((count, columns), np.float32),
        np.empty(count, np.intp),
        aligned(count + 1, padded(rows)),
        np.empty((count + 1, padded(rows) // LANES)),
    )


@kernel
def pack_all(rows: Array, index: Array, origin: Array, scale: float, tiles: Array) -> None:
    """Fill `tiles` (tiles, d padded, LANES), repeating the last row in spare lanes."""
    index_all(index, rows.shape[0])
    for tile in range(tiles.shape[0]):
        pack(rows, index, tile * LANES, index.shape[0], origin, scale, tiles[tile])


@inlined
def _draw(trials: Trials, tiles: int, weights: Array, uniform: float) -> int:
    """A row, with a chance in proportion to its weight times its squared distance."""
    tile, last = 0, tiles - 1
    target = uniform * trials.cost[0, last]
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
            uniform = uniforms[seed, trial if seed else 0]
            row = trials.rows[trial] = _draw(trials, tiles.shape[0], weights, uniform)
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
        best, last = 1, tiles.shape[0] - 1
        for trial in range(2, uniforms.shape[1] + 1):
            best = trial if trials.cost[trial, last] < trials.cost[best, last] else best
        seeds[seed] = trials.rows[best - 1]
        for tile in range(tiles.shape[0]):
            store(trials.nearest, (0, tile * LANES), load(trials.nearest, (best, tile * LANES)))
            trials.cost[0, tile] = trials.cost[best, tile]


class Pools(NamedTuple):
    """For each of several seedings, the rows that it may choose, and how many it needs."""

    rows: Array  # their numbers, one pool after another
    weights: Array  # beside them: float32, at most 1
    borders: Array  # (pools + 1,) in `rows`
    seed_borders: Array  # (pools + 1,) in the seeds of all pools
    origins: Array  # (pools, d) float64 points near each
    scales: Array  # (pools,)


@kernel
def seed_pools(
    rows: Array,
    pools: Pools,
    first: int,
    stop: int,
    uniforms: Array,
    index: Array,
    tiles: Array,
    weights: Array,
    trials: Trials,
    seeds: Array,
) -> None:
    """Fill `seeds` with rows' numbers, for the pools from `first` to `stop`.

    `uniforms` has a line for each seed. The four after it are working space for the largest pool.
    """
    for pool in range(first, stop):
        start = pools.borders[pool]
        count = pools.borders[pool + 1] - start
        filled = (count + LANES - 1) // LANES
        for at in range(filled * LANES):
            index[at] = pools.rows[start + min(at, count - 1)]
            weights[at] = pools.weights[start + at] if at < count else 0
        pad_index(index, filled * LANES)
        for tile in range(filled):
            origin, scale = pools.origins[pool], pools.scales[pool]
            pack(rows, index, tile * LANES, filled * LANES, origin, scale, tiles[tile])
        own = slice(pools.seed_borders[pool], pools.seed_borders[pool + 1])
        chosen = seeds[own]
        none_yet: Any = np.int64(0)  # Numba would compile `add_seeds` again for a plain 0.
        add_seeds(tiles[:filled], weights, uniforms[own], trials, chosen, none_yet, len(chosen))
        for seed in range(len(chosen)):
            chosen[seed] = index[chosen[seed]]
