"""HDBSCAN's trees, and the measures of rows and clusters that can be read from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.density.condensed_tree import CondensedTree, FlatClusters
from covey.engine.methods.model import NOISE
from covey.engine.neighbours.spanning_tree import SpanningTree


@dataclass(frozen=True)
class Hierarchy:
    """Distances are in the fit's metric, and a density is one over a distance."""

    spanning: SpanningTree
    tree: CondensedTree
    clusters: FlatClusters

    @cached_property
    def finite_tree(self) -> CondensedTree:
        """Return the tree without infinite densities, beside which all others would count as 0.

        Copies fall out at distance 0. Here they fall out with the last other row of their cluster.
        If there is none, they do so at half the least distance in the tree.
        """
        tree = self.tree
        copies = tree.row_exits == 0
        if not copies.any():
            return tree
        lasts = np.full(len(tree.parents), np.inf)
        np.minimum.at(lasts, tree.row_clusters[~copies], tree.row_exits[~copies])
        least = min(lasts.min(), tree.births.min())
        lasts[lasts == np.inf] = least / 2 if least < np.inf else 1
        return replace(tree, row_exits=np.where(copies, lasts[tree.row_clusters], tree.row_exits))

    @cached_property
    def _densest(self) -> Array:
        """Return the distance at which the last row of each cluster or its parts falls out."""
        densest, parents = self.finite_tree.deaths().tolist(), self.tree.parents.tolist()
        for cluster in range(len(parents) - 1, 0, -1):
            parent = parents[cluster]
            densest[parent] = min(densest[parent], densest[cluster])
        return np.array(densest)

    def outlier_scores_at(self, clusters: Array, exits: Array) -> Array:
        """Return GLOSH (Campello et al., 2015) of rows that fall out of these clusters so soon.

        It is 1 minus the row's density over the greatest in the cluster that it falls out of.
        """
        shares = np.zeros(len(exits))
        np.divide(self._densest[clusters], exits, out=shares, where=exits < np.inf)
        return 1 - shares

    def outlier_scores(self) -> Array:
        return self.outlier_scores_at(self.tree.row_clusters, self.finite_tree.row_exits)

    def persistence(self) -> Array:
        """Return each chosen cluster's stability per row, as a share of the greatest density."""
        stabilities = self.finite_tree.stabilities()[self.clusters.chosen]
        return stabilities / self.clusters.sizes() * self.finite_tree.row_exits.min()

    def exemplars(self) -> list[Array]:
        """Return, for each label, the numbers of the last rows in each of its leaves."""
        tree = self.tree
        is_leaf = np.ones(len(tree.parents), np.bool_)
        is_leaf[tree.parents[1:]] = False
        is_last = tree.row_exits == tree.deaths()[tree.row_clusters]
        return self.clusters.members(np.flatnonzero(is_last & is_leaf[tree.row_clusters]))

    def relative_validity(self) -> float:
        """Return the DBCV score (Moulavi et al., 2014), estimated on the one spanning tree.

        Each cluster compares its longest inner edge with its shortest edge to another cluster.
        """
        count = len(self.clusters.chosen)
        linked = slice(self.spanning.lengths.searchsorted(np.inf))
        lengths = self.spanning.lengths[linked]
        ends = self.clusters.labels.take(self.spanning.edges[linked])
        inner = ends[:, 0] == ends[:, 1]
        sparseness = np.zeros(count + 1)  # The last place is for noise.
        np.maximum.at(sparseness, ends[:, 0], np.where(inner, lengths, 0))
        sparseness = sparseness[:count]

        crossing = np.flatnonzero(~inner)
        to_noise = (ends[crossing] == NOISE).any(axis=1)
        between = crossing[~to_noise]
        # As in the hdbscan package, a cluster with no edge to another is taken to be twice the
        # longest edge away. An only cluster is twice as far away as the nearest noise is.
        far = lengths.max(initial=0)
        if count == 1:
            far = lengths[crossing[to_noise]].min(initial=far)
        separation = np.full(count, 2 * far)
        np.minimum.at(separation, ends[between].ravel(), lengths[between].repeat(2))

        larger = np.maximum(separation, sparseness).clip(np.finfo(np.float64).tiny)
        validities = (separation - sparseness) / larger
        return float((validities * self.clusters.sizes()).sum() / len(self.clusters.labels))
