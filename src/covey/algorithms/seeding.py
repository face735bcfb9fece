"""Starting centres, drawn from rows in memory."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from covey.kernels.seeding import Trials, add_seeds, pack_all
from covey.kernels.simd import LANES, WIDTH
from covey.kernels.tiles import CENTRES_AT_ONCE, Array, aligned, choose_frame, new_index, padded
from covey.sources.memory import MemorySource

SeedingName = Literal["k-means++", "random", "random-partition"]
# Given a generator, draws one set of (k, d) centres. What draws can share is done once, before.
Seeder = Callable[[np.random.Generator], Array]


def _weights(pool: MemorySource) -> Array:
    return pool.weights if len(pool.weights) else np.ones(pool.n_rows)


def greedy_plus_plus(pool: MemorySource, k: int) -> Seeder:
    """Each centre is the best of a few rows drawn in proportion to their squared distance."""
    n, columns = pool.rows.shape
    origin = np.empty(columns)
    scale = choose_frame(pool.rows, pool.single, origin)
    tiles = aligned(padded(n) // LANES, padded(columns, WIDTH), LANES)
    pack_all(pool.rows, new_index(n), origin, scale, tiles)
    weights = np.zeros(padded(n), np.float32)
    weights[:n] = _weights(pool) / _weights(pool).max()
    count = padded(1 + int(math.log(k)), CENTRES_AT_ONCE)
    seeds_per_call = 1 + 2**32 // (tiles.size * count)  # Ctrl-C waits for a call.
    trials = Trials(
        np.empty((count, columns), np.float32),
        np.empty(count, np.intp),
        aligned(count + 1, len(weights)),
        np.empty((count + 1, len(tiles))),
    )

    def draw(generator: np.random.Generator) -> Array:
        uniforms, seeds = generator.random((k, count)), np.empty(k, np.intp)
        for first in range(0, k, seeds_per_call):
            add_seeds(
                tiles, weights, uniforms, trials, seeds, first, min(k, first + seeds_per_call)
            )
        return pool.rows.take(seeds, axis=0)

    return draw


def random_rows(pool: MemorySource, k: int) -> Seeder:
    """k different rows, drawn in proportion to their weights; repeated only if there are fewer."""

    def draw(generator: np.random.Generator) -> Array:
        arrival = generator.exponential(size=pool.n_rows) / _weights(pool)
        return pool.rows[np.resize(arrival.argsort()[:k], k)]

    return draw


def random_partition(pool: MemorySource, k: int) -> Seeder:
    """The means of k random groups of rows, none of them empty."""

    def draw(generator: np.random.Generator) -> Array:
        members = np.resize(generator.permutation(pool.n_rows), max(k, pool.n_rows))
        groups = np.array_split(members, k)
        weights = _weights(pool)
        return np.array([np.average(pool.rows[rows], 0, weights[rows]) for rows in groups])

    return draw


SEEDINGS: dict[str, Callable[[MemorySource, int], Seeder]] = {
    "k-means++": greedy_plus_plus,
    "random": random_rows,
    "random-partition": random_partition,
}
