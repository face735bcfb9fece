"""Clusters of rows in memory that are improved by moving single rows, and can be split or closed.

Threads only propose moves, from means that stand still. The moves are then checked and made in a
fixed order. So the SSE never rises, and the number of threads changes no bit.
"""

import itertools

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmeans import hartigan as kernels
from covey.engine.kernels.kmeans.hartigan import CLOSED, Clusters, Proposals, Rivals
from covey.engine.kernels.kmeans.seeding import Pools
from covey.engine.kernels.tiles import padded
from covey.engine.methods.kmeans.members import members_of
from covey.engine.methods.kmeans.seeding import plus_plus_in_pools
from covey.engine.neighbours.centre_search import quickest_search
from covey.engine.neighbours.nearest_centre import labels_and_distances
from covey.engine.sources.base import UNWEIGHTED, Block, read_only
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import in_runs

# Moves are made so many times in a sweep, so that later rows meet fresher means. On descriptors,
# making them once left the SSE up to 1.5% higher, and 64 times gained little more.
_BATCHES = 16
_MOST_BATCH_WORK = 2**32  # multiply-adds, since Ctrl-C waits for a kernel
_LEAST_RUN_WORK = 2**22  # enough to outweigh handing rows to a thread
_POOL_ROWS_PER_PART = 8
_LARGEST_SQUARE = 1e250  # leaves room for sums
_WIDEST = 2.0**20  # A cluster of more than so many usual distances gets a scale of its own.


class MovableClusters:
    """It starts with each row in the cluster of its nearest centre."""

    def __init__(self, source: MemorySource, centres: Array) -> None:
        quickest = quickest_search(source, centres)
        labels = np.empty(source.n_rows, np.int32)

        def measure(block: Block, distances: Array) -> None:
            own = slice(block.start, block.start + len(distances))
            labels[own], distances[:] = labels_and_distances(quickest, block)

        distances = source.sized_for(len(centres)).map_rows(measure, np.float64)
        # The unit is a usual distance, which no stray row can set.
        probes = distances[:: 1 + len(distances) // 4096]
        unit = float(np.median(probes[probes > 0])) if probes.any() else distances.max() or 1.0
        limit = 2.0**120 if source.single else 2.0**1000
        scale = min(max(quickest.centres.scale / unit, 1 / limit), limit)
        distances *= scale / quickest.centres.scale
        self._squares = np.square(np.minimum(distances, _LARGEST_SQUARE**0.5))
        weights = source.weights
        row_weights = read_only(weights / weights.max()) if len(weights) else UNWEIGHTED
        means = centres.astype(source.dtype)
        self._clusters = Clusters(source.rows, row_weights, labels, means, np.empty(0), scale)
        self._clusters = self._clusters._replace(weights=self._totals(np.ones(len(labels), bool)))

    @property
    def labels(self) -> Array:
        return self._clusters.labels

    @property
    def means(self) -> Array:
        return self._clusters.means

    @property
    def weights(self) -> Array:
        return self._clusters.weights

    @property
    def scale(self) -> float:
        return self._clusters.scale

    def counts(self) -> Array:
        return np.bincount(self._clusters.labels, minlength=len(self.means))

    def errors(self) -> Array:
        """Return each cluster's SSE when its rows were last looked at, in a unit of its own."""
        return self._totals(self._squares)

    def sweep(self, neighbours: Array) -> Array:
        """Offer each row the `neighbours` (k, m) of its cluster.

        Returns what it would have cost to give up each cluster, in the unit of `errors`.
        """
        clusters = self._clusters
        rivals = Rivals(
            _in_whole_tiles(neighbours), read_only(clusters.means), clusters.weights, self._scales()
        )
        members, _ = members_of(clusters.labels, len(self.means))
        utilities = np.zeros(len(self.means))
        for batch in self._batches(members, rivals):
            proposals = self._propose(batch, rivals)
            self._squares[batch] = np.minimum(proposals.squares, _LARGEST_SQUARE)
            rises = np.minimum(proposals.costs, _LARGEST_SQUARE) - self._squares[batch]
            if len(clusters.row_weights):
                rises = rises * clusters.row_weights[batch]
            utilities += np.bincount(clusters.labels[batch], rises, len(utilities))

            movers = np.empty_like(batch)
            targets = np.empty_like(proposals.targets)
            count = kernels.list_promising(clusters, batch, proposals, movers, targets)
            kernels.make_moves(clusters, movers[:count], targets[:count])
        return utilities

    def split(self, parts: Array, generator: np.random.Generator) -> None:
        """Cut each cluster into its number of `parts` (k,), round some of its rows."""
        old = self._clusters
        members, borders = members_of(old.labels, len(parts))
        firsts = parts.cumsum() - parts
        seeds = self._seeds(members, borders, parts, generator)
        offered = firsts[:, None] + np.minimum(np.arange(parts.max()), parts[:, None] - 1)
        # With equal weights, the cheapest seed to join is the nearest.
        rivals = Rivals(
            _in_whole_tiles(offered), read_only(seeds), np.ones(len(seeds)), self._scales()
        )
        labels = firsts.astype(np.int32)[old.labels]
        for batch in self._batches(members[np.repeat(parts > 1, np.diff(borders))], rivals):
            labels[batch] = self._propose(batch, rivals).targets
        self._clusters = old._replace(labels=labels, means=seeds, weights=np.empty(len(seeds)))
        self._find_means()

    def close(self, labels: Array, neighbours: Array) -> None:
        """Do away with these clusters, in a sweep that moves their rows to their `neighbours`."""
        self._clusters.weights[labels] = CLOSED
        displaced = np.flatnonzero((self.weights == CLOSED)[self.labels])
        self.sweep(neighbours)
        self._drop_closed()
        # A stray row may have landed far from any mean, which must show in the errors.
        squares = np.empty(len(displaced))
        kernels.measure_rows(self._clusters, displaced, squares)
        self._squares[displaced] = np.minimum(squares, _LARGEST_SQUARE)

    def _drop_closed(self) -> None:
        """A row that found nowhere to go joins the cluster before its own, until the next sweep."""
        old = self._clusters
        kept = old.weights != CLOSED
        new_labels = np.maximum(kept.cumsum() - 1, 0).astype(np.int32)
        self._clusters = old._replace(
            labels=new_labels[old.labels], means=old.means[kept], weights=old.weights[kept]
        )

    def _scales(self) -> Array:
        """Return for each cluster a scale at which its farthest row does not overflow float32."""
        clusters = self._clusters
        strays = np.flatnonzero(self._squares > _WIDEST**2)
        widest = np.full(len(clusters.means), _WIDEST**2)
        np.maximum.at(widest, clusters.labels[strays], self._squares[strays])
        return clusters.scale * _WIDEST / np.sqrt(widest)

    def _totals(self, values: Array) -> Array:
        """Return the weighted sum of the rows' `values` (n,) in each cluster."""
        clusters = self._clusters
        weighted = values * clusters.row_weights if len(clusters.row_weights) else values
        return np.bincount(clusters.labels, weighted, len(clusters.means))

    def _batches(self, members: Array, rivals: Rivals) -> list[Array]:
        work = len(members) * rivals.numbers.shape[1] * self.means.shape[1]
        count = max(_BATCHES, work // _MOST_BATCH_WORK)
        ends = np.arange(count + 1) * len(members) // count
        return [members[start:stop] for start, stop in itertools.pairwise(ends) if start < stop]

    def _propose(self, members: Array, rivals: Rivals) -> Proposals:
        count = len(members)
        width, columns = rivals.numbers.shape[1], self.means.shape[1]
        targets = np.empty(count, np.int32)
        costs, squares = np.empty((2, count))

        def propose(run: slice) -> None:
            space = kernels.new_workspace(width, columns)
            proposals = Proposals(targets[run], costs[run], squares[run])
            kernels.propose_moves(self._clusters, members[run], rivals, space, proposals)

        in_runs(propose, count, 1 + _LEAST_RUN_WORK // (width * (columns + 16)))
        return Proposals(targets, costs, squares)

    def _find_means(self) -> None:
        clusters = self._clusters
        k, columns = clusters.means.shape
        members, borders = members_of(clusters.labels, k)

        def find(run: slice) -> None:
            kernels.find_means(clusters, members, borders, run.start, run.stop, np.empty(columns))

        in_runs(find, k, 1 + k * _LEAST_RUN_WORK // (16 * clusters.rows.size))

    def _seeds(
        self, members: Array, borders: Array, parts: Array, generator: np.random.Generator
    ) -> Array:
        """Return a centre for each part. A cluster that stays whole keeps its mean."""
        clusters = self._clusters
        divided = np.flatnonzero(parts > 1)
        sizes = np.minimum(
            padded(_POOL_ROWS_PER_PART * parts[divided]), 2 * np.diff(borders)[divided]
        )
        pool_borders = np.r_[0, sizes.cumsum()]
        drawn, weights = self._draw(
            members, borders[divided], borders[divided + 1], sizes, generator
        )
        weights /= np.repeat(np.maximum.reduceat(weights, pool_borders[:-1]), sizes)
        pools = Pools(
            drawn,
            weights.astype(np.float32),
            pool_borders,
            np.r_[0, parts[divided].cumsum()],
            clusters.means[divided].astype(np.float64),
            self._scales()[divided],
        )
        seeds = np.repeat(clusters.means, parts, axis=0)
        seeds[np.repeat(parts > 1, parts)] = clusters.rows[
            plus_plus_in_pools(clusters.rows, pools, generator)
        ]
        return seeds

    @np.errstate(all="ignore")
    def _draw(
        self,
        members: Array,
        starts: Array,
        stops: Array,
        sizes: Array,
        generator: np.random.Generator,
    ) -> tuple[Array, Array]:
        """Return `sizes` rows from each run of `members`, and weights that make up for the rest.

        Half of a row's chance follows its weight, and half its error. So a far row is not missed.
        """
        clusters = self._clusters
        per_weight = np.nan_to_num(1 / self.errors(), posinf=0)[clusters.labels]
        per_weight *= self._squares
        per_weight += np.nan_to_num(1 / clusters.weights, posinf=0)[clusters.labels]
        chances = per_weight * clusters.row_weights if len(clusters.row_weights) else per_weight
        reached = np.zeros(len(members) + 1)
        np.cumsum(chances[members], out=reached[1:])

        ranks = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        shares = (ranks + generator.random(len(ranks))) / np.repeat(sizes, sizes)
        starts, stops = np.repeat(starts, sizes), np.repeat(stops, sizes)
        marks = reached[starts] + shares * (reached[stops] - reached[starts])
        drawn = members[np.clip(reached.searchsorted(marks, "right") - 1, starts, stops - 1)]
        return drawn, 1 / per_weight[drawn]


def _in_whole_tiles(numbers: Array) -> Array:
    """Return the (k, m) numbers, with some columns repeated to fill the last tile."""
    width = numbers.shape[1]
    return np.ascontiguousarray(numbers[:, np.arange(padded(width)) % width], np.int32)
