"""The search for medoids: swap one for another row for as long as that lowers the loss.

This is FasterPAM (Schubert and Rousseeuw, 2021) with candidates weighed a tile at a time, and
distances computed as they are needed. Between passes over all candidates it settles on the most
promising ones, which saves most of the passes.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covey.algorithms.metrics import (
    as_block,
    as_points,
    columns_as_points,
    nearest_points,
    scaled_distances,
)
from covey.kernels.metrics import TILE_ROWS, Nearest, Points, empty_tile
from covey.kernels.simd import DOUBLES
from covey.kernels.swaps import weigh_swaps
from covey.kernels.tiles import Array, padded
from covey.sources.memory import MemorySource
from covey.sources.threads import reduce_in_order

_LEAST_GAIN = 1e-12  # of the loss: less may be rounding, and could go round in circles
_BATCH = 8 * TILE_ROWS  # candidates that are weighed against the same medoids
_THREAD_WORK = 2**20


class Pool(ABC):
    """The weighted rows that medoids are chosen from, and judged on."""

    points: Points

    def __init__(self, source: MemorySource) -> None:
        self.rows = source.rows
        self.weights = np.array(source.weights) if len(source.weights) else np.ones(source.n_rows)

    @abstractmethod
    def tile(self, candidates: Array) -> tuple[Array, int]:
        """A tile with these rows in consecutive lanes, and the first of the lanes."""

    @abstractmethod
    def every_candidate(self, generator: np.random.Generator) -> Array:
        """The rows that can be medoids, in the order in which to try them."""

    @abstractmethod
    def nearest(self, which: Array, medoids: Array) -> Nearest:
        """The nearest medoids to the rows numbered `which`."""

    def among(self, chosen: Array) -> Points:
        return Points(self.points.values[chosen], self.points.metric, self.points.scale)


class RowPool(Pool):
    """Coordinates. No row has a weight of 0."""

    def __init__(self, source: MemorySource, metric: str) -> None:
        super().__init__(source)
        self.points = as_points(as_block(self.rows), metric)

    def tile(self, candidates: Array) -> tuple[Array, int]:
        tile = empty_tile(self.rows.shape[1])
        tile[:, : len(candidates)] = self.points.values[candidates].T
        tile[:, len(candidates) :] = 0
        return tile, 0

    def every_candidate(self, generator: np.random.Generator) -> Array:
        return generator.permutation(len(self.rows))

    def nearest(self, which: Array, medoids: Array) -> Nearest:
        return nearest_points(as_block(self.rows.take(which, axis=0)), self.among(medoids))


class MatrixPool(Pool):
    """A square matrix, whose columns hold the distances to each candidate."""

    def __init__(self, source: MemorySource) -> None:
        super().__init__(source)
        self.points = columns_as_points(np.arange(source.n_rows))

    def tile(self, candidates: Array) -> tuple[Array, int]:
        if (np.diff(candidates) == 1).all():
            return self.rows, int(candidates[0])
        return as_block(self.rows.take(candidates, axis=1)).rows, 0

    def every_candidate(self, generator: np.random.Generator) -> Array:
        # Neighbouring columns stay together, so that the matrix is read where it lies.
        tiles = _in_tiles(np.flatnonzero(self.weights))
        return np.concatenate(
            [*map(tiles.__getitem__, generator.permutation(len(tiles) - 1)), tiles[-1]]
        )

    def nearest(self, which: Array, medoids: Array) -> Nearest:
        distances = as_block(self.rows[which[:, None], medoids])
        return nearest_points(distances, columns_as_points(np.arange(len(medoids))))


def _in_tiles(candidates: Array, size: int = TILE_ROWS) -> Sequence[Array]:
    return [candidates[at : at + size] for at in range(0, len(candidates), size)]


@dataclass(frozen=True)
class Swapped:
    medoids: Array  # (k,) numbers of rows in the pool
    loss: float  # on the pool, scaled
    passes: int
    converged: bool  # whether no single swap can lower the loss


class _Search:
    def __init__(self, pool: Pool, medoids: Array) -> None:
        self.pool, self.medoids, self.swaps = pool, medoids.copy(), 0
        self.block = as_block(pool.rows)
        self.near = nearest_points(self.block, pool.among(medoids))
        self.loss = float((self.near.first * pool.weights).sum())
        self.promise = np.full(len(pool.rows), np.inf)  # each row's last known change in the loss

    def _weigh_tile(self, candidates: Array) -> list[tuple[Array, Array]]:
        changes, slots = np.empty(len(candidates)), np.empty(len(candidates), np.intp)
        sums = np.empty((len(self.medoids) + 1, padded(len(candidates), DOUBLES)))
        pool = self.pool
        weigh_swaps(
            *pool.tile(candidates), pool.points, pool.weights, self.near, sums, changes, slots
        )
        return [(changes, slots)]

    def _helpful(self, candidates: Array) -> tuple[Array, Array]:
        """Those that would lower the loss, the best first, and the medoids they would replace."""
        light = self.pool.points.values.size * TILE_ROWS < _THREAD_WORK
        weighed = reduce_in_order(
            self._weigh_tile, _in_tiles(candidates), operator.iadd, threads=1 if light else None
        )
        changes, slots = (np.concatenate(parts) for parts in zip(*weighed, strict=True))
        self.promise[candidates] = changes
        best = changes.argsort(kind="stable")[
            : np.count_nonzero(changes < -_LEAST_GAIN * self.loss)
        ]
        return candidates[best], slots[best]

    def _swap(self, slot: int, candidate: int) -> None:
        pair = self.pool.among(np.array([self.medoids[slot], candidate]))
        distances, near = scaled_distances(self.block, pair), self.near
        touched = np.flatnonzero(np.minimum(distances[:, 0], distances[:, 1]) <= near.second)
        self.medoids[slot] = candidate
        found = self.pool.nearest(touched, self.medoids)
        near.labels[touched], near.first[touched], near.second[touched] = found[:3]
        self.loss = float((near.first * self.pool.weights).sum())
        self.swaps += 1

    def try_batch(self, batch: Array) -> bool:
        """Make swaps with these candidates, and say whether there were any."""
        helpful, slots = self._helpful(batch)
        if not len(helpful):
            return False
        # A swap changes what the others would gain, so they are weighed again, a few at a time.
        rivals = helpful[np.sort(np.unique(slots, return_index=True)[1])]
        self._swap(slots[0], helpful[0])
        for few in _in_tiles(rivals[1:], DOUBLES):
            while len(few):
                few, slots = self._helpful(few)
                if len(few):
                    self._swap(slots[0], few[0])
                    few = few[1:]
        return True

    def settle(self, candidates: Array) -> None:
        while any([self.try_batch(batch) for batch in _in_tiles(candidates, _BATCH)]):  # noqa: C419
            pass


def swap_medoids(
    pool: Pool, start: Array, max_iter: int, generator: np.random.Generator
) -> Swapped:
    """From the rows numbered `start`, for at most `max_iter` passes over all candidates."""
    search, batches = _Search(pool, start), _in_tiles(pool.every_candidate(generator), _BATCH)
    shortlist = padded(max(len(pool.rows) // 32, 2 * len(start)), TILE_ROWS)
    clean = 0  # batches since the last swap
    for passes in range(1, max_iter + 1):
        for batch in batches:
            clean = 0 if search.try_batch(batch) else clean + 1
            if clean == len(batches):
                return Swapped(search.medoids, search.loss, passes, True)
        if len(batches) > 1:
            search.promise[search.medoids] = np.inf
            best, swaps = search.promise.argsort(kind="stable")[:shortlist], search.swaps
            search.settle(np.sort(best[pool.weights[best] > 0]))
            clean = clean if search.swaps == swaps else 0
    return Swapped(search.medoids, search.loss, max_iter, False)
