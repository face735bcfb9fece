"""HDBSCAN (Campello, Moulavi and Sander, 2013): the most stable clusters over all densities."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Fit
from covey.engine.methods.candidates import Candidate, SamplePoints, Search, numbered
from covey.engine.methods.density import defaults
from covey.engine.methods.density.condensed_tree import condensed_tree, flat_clusters
from covey.engine.methods.density.hierarchy import Hierarchy
from covey.engine.methods.density.membership import Membership
from covey.engine.methods.density.method import DensityMethod
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.methods.row_method import count_in_sample
from covey.engine.neighbours.graph import nearest_among, to_euclidean
from covey.engine.neighbours.spanning_tree import SpanningTree, spanning_tree
from covey.engine.notes import ClusterSizeChosen, SmallClustersUnseen
from covey.engine.progress import Progress
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.notes import Note

# Chance makes clumps of a few rows in a sample of any size. Measured on overlapping groups.
_LEAST_SAMPLED_CLUSTER = 15


@dataclass(frozen=True, kw_only=True)
class HDBSCANFit(Fit[NearestRow]):
    hierarchy: Hierarchy  # of the rows that were trained on
    membership: Membership


def _model(rows: Array, hierarchy: Hierarchy, metric: str) -> NearestRow:
    """A new row joins its nearest fitted row's cluster, if it is near enough to be in it at all.

    That is the distance at which the cluster parts from the rest; for the root, that of its last
    row.
    """
    tree, clusters = hierarchy.tree, hierarchy.clusters
    members = clusters.labels >= 0
    reach = np.append(tree.births[clusters.chosen], 0)[clusters.labels]
    reach[reach == np.inf] = tree.row_exits[members].max(initial=0)
    return NearestRow(rows, clusters.labels, metric, to_euclidean(reach, metric))


@dataclass(frozen=True, kw_only=True)
class HDBSCANMethod(DensityMethod[HDBSCANFit]):
    min_cluster_size: int | None = None  # None for one that suits the number of rows
    leaves: bool = False
    epsilon: float = 0.0
    max_epsilon: float = math.inf
    max_cluster_size: int | None = None
    allow_single_cluster: bool = False
    alpha: float = 1.0

    @classmethod
    def candidates(cls, search: Search) -> Iterator[Candidate]:
        """Yield them for each way to select clusters, with the least size doubling."""
        points = search.points
        linkage = _linkage_of(points)
        least = search.smallest_group / len(points.distinct)
        for doublings in range(max(1, round(-math.log2(4 * least)))):
            share = least * 2**doublings
            for leaves in (False, True):
                labels = _labels_without_noise(points, linkage, share, leaves)
                yield Candidate(numbered(labels), partial(_refit, share=share, leaves=leaves))

    def for_sample(self, sample: MemorySource, source: Source) -> tuple[Self, tuple[Note, ...]]:
        share = sample.n_rows / source.n_rows

        def scaled(count: int | None, least: int) -> int | None:
            return count and count_in_sample(count, share, least)

        least = scaled(self.min_cluster_size, _LEAST_SAMPLED_CLUSTER)
        method = replace(
            self,
            min_cluster_size=least,
            min_samples=scaled(self.min_samples, defaults.MIN_SAMPLES),
            max_cluster_size=scaled(self.max_cluster_size, _LEAST_SAMPLED_CLUSTER),
        )
        if not least or least == scaled(self.min_cluster_size, 1):
            return method, ()
        return method, (SmallClustersUnseen(least / share),)

    def _least_size(self, rows: int) -> int:
        return self.min_cluster_size or defaults.least_cluster_size(rows)

    def _min_samples(self, rows: int) -> int:
        return self.min_samples or min(self._least_size(rows), defaults.MIN_SAMPLES)

    def fit_rows(self, source: MemorySource, progress: Progress) -> HDBSCANFit:
        rows, n = source.rows, source.n_rows
        min_samples = self._min_samples(n)
        hierarchy = self._hierarchy(
            spanning_tree(rows, min_samples, self.metric, alpha=self.alpha, progress=progress)
        )
        model = _model(rows.copy(), hierarchy, self.metric)  # The caller may change its array.
        return HDBSCANFit(
            model,
            n,
            labels=hierarchy.clusters.labels,
            notes=() if self.min_cluster_size else (ClusterSizeChosen(self._least_size(n)),),
            hierarchy=hierarchy,
            membership=Membership(model, hierarchy, min_samples, self.alpha),
        )

    def fit_distances(self, distances: Any) -> Hierarchy:
        """Find the clusters from a dense or sparse matrix of the distances among rows."""
        # It imports SciPy's sparse arrays, which is slow, and no command needs them for HDBSCAN.
        from covey.engine.neighbours.given_distances import spanning_tree_of

        min_samples = self._min_samples(distances.shape[0])
        return self._hierarchy(spanning_tree_of(distances, min_samples, self.alpha))

    def _hierarchy(self, spanning: SpanningTree) -> Hierarchy:
        n = len(spanning.core_distances)
        least = self._least_size(n)
        enough = n >= max(least, self._min_samples(n))
        tree = condensed_tree(spanning.linkage(), least if enough else n + 1)
        # Rows that are all equal are as clear a cluster as there can be.
        single = self.allow_single_cluster or not spanning.lengths.any()
        epsilon = self.epsilon
        if self.min_cluster_size is None and len(tree.parents) == 1:
            # With nothing asked for, rows that never part are one cluster and not all noise.
            single, epsilon = True, defaults.outlying_distance(spanning.core_distances)
        clusters = flat_clusters(
            tree,
            leaves=self.leaves,
            epsilon=epsilon,
            max_cluster_size=self.max_cluster_size,
            max_epsilon=self.max_epsilon,
            allow_single_cluster=single and enough,
        )
        return Hierarchy(spanning, tree, clusters)


def _linkage_of(points: SamplePoints) -> Array:
    neighbours = points.neighbours
    min_samples = 1 + neighbours.indices.shape[1] // 2
    return spanning_tree(points.distinct, min_samples, neighbours=neighbours).linkage()


def _labels_without_noise(
    points: SamplePoints, linkage: Array, share: float, leaves: bool
) -> Array:
    """Return clusters that hold at least this share of the points. Noise joins the nearest."""
    rows = points.distinct
    tree = condensed_tree(linkage, round(share * len(rows)))
    labels = flat_clusters(tree, leaves=leaves).labels.copy()
    if labels.max() <= 0:
        return np.zeros(len(points.rows), np.intp)
    noise = labels < 0
    if noise.any():
        nearest = nearest_among(rows[~noise], rows[noise], 1).indices[:, 0]
        labels[noise] = labels[~noise][nearest]
    return labels[points.of_row]


def _refit(points: SamplePoints, share: float, leaves: bool) -> Array:
    return _labels_without_noise(points, _linkage_of(points), share, leaves)
