"""Starting centres, drawn from rows in memory."""

import math
from collections.abc import Callable

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmeans.seeding import (
    Pools,
    add_seeds,
    new_tiles,
    new_trials,
    pack_all,
    seed_pools,
)
from covey.engine.kernels.tiles import CENTRES_AT_ONCE, choose_frame, new_index, padded
from covey.engine.neighbours.nearest_centre import distance_table
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse import dense_rows
from covey.engine.sources.threads import in_runs

# Given a generator, draws one set of (k, d) centres. What draws can share is done once, before.
Seeder = Callable[[np.random.Generator], Array]
_LEAST_POOLS_PER_RUN = 4


def _weights(sample: MemorySource) -> Array:
    return sample.weights if len(sample.weights) else np.ones(sample.n_rows)


def _sparse_plus_plus(sample: MemorySource, k: int, trials: int) -> Seeder:
    narrow = MemorySource(sample.rows.narrowed(), k=trials)
    peak = float(np.abs(sample.rows.entries.values).max(initial=0)) or 1.0
    weights = _weights(sample) / _weights(sample).max()

    def draw(generator: np.random.Generator) -> Array:
        nearest, shares = np.full((sample.n_rows, 1), np.inf), weights
        seeds: list[int] = []
        for uniforms in generator.random((k, trials)):
            reached = shares.cumsum()
            drawn = reached[:-1].searchsorted(
                uniforms[: trials if seeds else 1] * reached[-1], "right"
            )
            distances = distance_table(narrow, dense_rows(narrow.rows, drawn))
            squares = np.minimum(np.square(distances / peak, dtype=np.float64), nearest)
            best = np.einsum("i,ij->j", weights, squares).argmin()
            nearest, shares = squares[:, best, None], weights * squares[:, best]
            seeds.append(drawn[best])
        return dense_rows(sample.rows, np.array(seeds))

    return draw


def greedy_plus_plus(sample: MemorySource, k: int) -> Seeder:
    """Each centre is the best of a few rows drawn in proportion to their squared distance."""
    count = padded(1 + int(math.log(k)), CENTRES_AT_ONCE)
    if sample.sparse:
        return _sparse_plus_plus(sample, k, count)
    n, columns = sample.rows.shape
    origin = np.empty(columns)
    scale = choose_frame(sample.rows, sample.single, origin)
    tiles = new_tiles(n, columns)
    pack_all(sample.rows, new_index(n), origin, scale, tiles)
    weights = np.zeros(padded(n), np.float32)
    weights[:n] = _weights(sample) / _weights(sample).max()
    seeds_per_call = 1 + 2**32 // (tiles.size * count)  # Ctrl-C waits for a call.
    trials = new_trials(count, n, columns)

    def draw(generator: np.random.Generator) -> Array:
        uniforms, seeds = generator.random((k, count)), np.empty(k, np.intp)
        for first in range(0, k, seeds_per_call):
            add_seeds(
                tiles, weights, uniforms, trials, seeds, first, min(k, first + seeds_per_call)
            )
        return sample.rows.take(seeds, axis=0)

    return draw


def plus_plus_in_pools(rows: Array, pools: Pools, generator: np.random.Generator) -> Array:
    """Return the numbers of the rows that greedy k-means++ chooses, in each pool by itself."""
    columns = rows.shape[1]
    largest = int(np.diff(pools.borders).max())
    seeds = np.empty(pools.seed_borders[-1], np.intp)
    uniforms = generator.random((len(seeds), CENTRES_AT_ONCE))

    def seed(run: slice) -> None:
        index = new_index(padded(largest))
        tiles = new_tiles(largest, columns)
        weights = np.empty(padded(largest), np.float32)
        trials = new_trials(CENTRES_AT_ONCE, largest, columns)
        seed_pools(rows, pools, run.start, run.stop, uniforms, index, tiles, weights, trials, seeds)

    in_runs(seed, len(pools.origins), _LEAST_POOLS_PER_RUN)
    return seeds


def random_rows(sample: MemorySource, k: int) -> Seeder:
    """k different rows, drawn in proportion to their weights; repeated only if there are fewer."""

    def draw(generator: np.random.Generator) -> Array:
        arrival = generator.exponential(size=sample.n_rows) / _weights(sample)
        return dense_rows(sample.rows, np.resize(arrival.argsort()[:k], k))

    return draw


def random_partition(sample: MemorySource, k: int) -> Seeder:
    """The means of k random groups of rows, none of them empty."""
    weights = _weights(sample)

    def mean(group: Array) -> Array:
        rows = sample.rows.take(group, axis=0)
        if sample.sparse:
            return weights[group] / weights[group].sum() @ rows.matrix()
        return np.average(rows, 0, weights[group])

    def draw(generator: np.random.Generator) -> Array:
        members = np.resize(generator.permutation(sample.n_rows), max(k, sample.n_rows))
        return np.array([mean(group) for group in np.array_split(members, k)])

    return draw


SEEDINGS: dict[str, Callable[[MemorySource, int], Seeder]] = {
    "k-means++": greedy_plus_plus,
    "random": random_rows,
    "random-partition": random_partition,
}
