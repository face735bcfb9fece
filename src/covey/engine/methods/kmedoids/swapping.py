"""The search for medoids: swap one for another row for as long as that lowers the loss.

This is FasterPAM (Schubert and Rousseeuw, 2021) with candidates weighed a tile at a time, and
distances computed as they are needed. A float32 filter finds the few candidates that might help,
and float64 decides. Between passes over all candidates the search settles on the most promising
ones, which saves most of the passes. Few or wide rows are quicker with a `TableSearch`.
"""

import operator
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmedoids import LEAST_GAIN, swap_in_table, weigh_swaps
from covey.engine.kernels.nearest.metrics import TILE_ROWS, Points, TwoNearest
from covey.engine.kernels.simd import DOUBLES, WIDE
from covey.engine.kernels.tiles import padded
from covey.engine.methods.kmedoids.dissimilarities import Dissimilarities, in_tiles
from covey.engine.neighbours.metrics import (
    as_block,
    columns_as_points,
    distances_to_lanes,
    nearest_points,
)
from covey.engine.sources.threads import reduce_in_order

_FILTER_MARGIN = 1e-5  # of the loss, for the rounding of float32 sums
_BATCH = 8 * TILE_ROWS  # candidates that are weighed against the same medoids; a judgement

Weighed = tuple[Array, Array]  # changes in the loss, and the medoids to replace


@dataclass(frozen=True)
class SwapResult:
    medoids: Array  # (k,) numbers of rows
    loss: float  # on those rows, in their scaled units
    passes: int
    converged: bool  # whether no single swap can lower the loss


class _SwapSearch:
    def __init__(self, data: Dissimilarities, medoids: Array) -> None:
        self.data, self.medoids, self.swaps = data, medoids.copy(), 0
        self.near = nearest_points(as_block(data.rows), data.among(medoids))
        self.loss = float((self.near.first * data.weights).sum())
        self.last_change = np.full(len(data.rows), np.inf)  # in the loss, by each candidate

    def _weigh(
        self, tile: Array, lane: int, points: Points, count: int, near: TwoNearest
    ) -> Weighed:
        changes, slots = np.empty(count), np.empty(count, np.intp)
        sums = np.zeros((len(self.medoids) + 1, TILE_ROWS), tile.dtype)
        weigh_swaps(tile, lane, points, self.data.weights, near, sums, changes, slots)
        return changes, slots

    def _might_help(self, batch: Array) -> tuple[Array, Array]:
        """Candidates that pass the filter, the best first, and the medoids they would replace."""
        data, near = self.data, self.near
        scale, error = data.approximate.scale, data.approximate.error
        framed = TwoNearest(near.labels, near.first * scale, near.second * scale, near.totals)
        weighed = reduce_in_order(
            lambda some: [self._weigh(*data.approximate_tile(some), len(some), framed)],
            in_tiles(batch),
            operator.iadd,
            threads=data.threads,
        )
        changes, slots = (np.concatenate(parts) for parts in zip(*weighed, strict=True))
        changes[self.medoids[slots] == batch] = np.inf
        self.last_change[batch] = changes
        margin = (self.loss * _FILTER_MARGIN * scale + error) if self.loss else -np.inf
        best = changes.argsort(kind="stable")[: np.count_nonzero(changes < margin)]
        return batch[best], slots[best]

    def _swap_while_it_helps(self, candidates: Array) -> None:
        while len(candidates):
            tile = self.data.tile(candidates)
            changes, slots = self._weigh(tile, 0, self.data.points, len(candidates), self.near)
            best, helps = changes.argmin(), changes < -LEAST_GAIN * self.loss
            if helps[best]:
                self._swap(slots[best], candidates[best])
            candidates = candidates[helps & (slots != slots[best])]

    def _swap(self, slot: int, candidate: int) -> None:
        pair = self.data.tile(np.array([self.medoids[slot], candidate]))
        distances, near = distances_to_lanes(self.data.points, pair, 2), self.near
        touched = np.flatnonzero(np.minimum(distances[:, 0], distances[:, 1]) <= near.second)
        self.medoids[slot] = candidate
        found = self.data.nearest(touched, self.medoids)
        near.labels[touched], near.first[touched], near.second[touched] = found[:3]
        self.loss = float((near.first * self.data.weights).sum())
        self.swaps += 1

    def try_batch(self, batch: Array) -> bool:
        """Make swaps with these candidates, and say whether there were any."""
        (promising, slots), swaps = self._might_help(batch), self.swaps
        if not len(promising):
            return False
        # A swap changes what the others would gain, so only the best for each medoid is tried.
        best_per_medoid = promising[np.sort(np.unique(slots, return_index=True)[1])]
        for few in in_tiles(best_per_medoid, DOUBLES):
            self._swap_while_it_helps(few)
        for some in in_tiles(promising) if self.swaps == swaps else ():
            self._swap_while_it_helps(some)
        return self.swaps > swaps

    def settle(self, candidates: Array) -> None:
        while sum(self.try_batch(batch) for batch in in_tiles(candidates, _BATCH)):
            pass


def swap_medoids(
    data: Dissimilarities, start: Array, candidates: Array, max_iter: int
) -> SwapResult:
    """From the rows numbered `start`, for at most `max_iter` passes over `candidates`."""
    search, batches = _SwapSearch(data, start), in_tiles(candidates, _BATCH)
    shortlist = padded(max(len(candidates) // 32, 2 * len(start)), TILE_ROWS)
    since_swap = 0  # in batches
    for passes in range(1, max_iter + 1):
        for batch in batches:
            since_swap = 0 if search.try_batch(batch) else since_swap + 1
            if since_swap == len(batches):
                return SwapResult(search.medoids, search.loss, passes, True)
        if len(batches) > 1:
            best, swaps = search.last_change.argsort(kind="stable")[:shortlist], search.swaps
            search.settle(np.sort(best[search.last_change[best] < np.inf]))
            since_swap = since_swap if search.swaps == swaps else 0
    return SwapResult(search.medoids, search.loss, max_iter, False)


class TableSearch:
    """Every distance among `candidates`, which are all the rows that have weight, held at once."""

    def __init__(self, data: Dissimilarities, candidates: Array) -> None:
        self._candidates, self._weights = candidates, data.weights[candidates]
        self._distances, self._numbers = data.table(candidates), np.arange(len(candidates))
        self._places = np.empty(len(data.rows), np.intp)
        self._places[candidates] = self._numbers

    def swap_medoids(self, start: Array, max_iter: int) -> SwapResult:
        n, medoids, passes, since_swap = len(self._candidates), self._places[start], 0, 0
        near = TwoNearest(np.empty(n, np.int32), np.empty(n), np.full(n, np.inf), np.empty((0, 3)))
        given = self._distances, columns_as_points(self._numbers), self._weights, medoids, near
        room = np.empty((len(start) + 1, WIDE)), np.empty(WIDE), np.empty(WIDE, np.intp)
        while since_swap < n and passes < max_iter:
            since_swap, passes = swap_in_table(*given, *room, since_swap), passes + 1
        loss = float((near.first * self._weights).sum())
        return SwapResult(self._candidates[medoids], loss, passes, since_swap >= n)
