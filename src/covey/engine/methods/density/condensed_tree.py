"""The clusters that appear as the distance shrinks, and HDBSCAN's choice among them."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.neighbours.condensing import condense
from covey.engine.methods.model import NOISE
from covey.engine.neighbours.forests import join_groups
from covey.engine.neighbours.spanning_tree import SpanningTree
from covey.engine.stats.numbering import numbered_by_first_row

ROOT = 0


@dataclass(frozen=True)
class CondensedTree:
    """Cluster 0 holds every row, and each other cluster comes after its parent."""

    parents: Array  # (m,) the root's is itself
    births: Array  # (m,) the distance at which each parts from its parent; infinite for the root
    sizes: Array  # (m,) its rows at that distance
    row_clusters: Array  # (n,) the last cluster that each row is in
    row_exits: Array  # (n,) the distance at which it falls out of that

    def deaths(self) -> Array:
        """The distance at which each cluster parts, or loses its last rows."""
        deaths = np.full(len(self.parents), np.inf)
        np.minimum.at(deaths, self.row_clusters, self.row_exits)
        deaths[self.parents[1:]] = self.births[1:]
        return deaths

    @np.errstate(divide="ignore", over="ignore")
    def stabilities(self) -> Array:
        """Each cluster's rows, summed over the range of 1 / distance for which it holds them."""
        count, born = len(self.parents), 1 / self.births
        of_rows = np.bincount(
            self.row_clusters, 1 / self.row_exits - born[self.row_clusters], count
        )
        of_children = self.sizes[1:] * (born[1:] - born[self.parents[1:]])
        return of_rows + np.bincount(self.parents[1:], of_children, count)


@dataclass(frozen=True)
class FlatClusters:
    labels: Array  # (n,) int32, numbered by their first rows
    probabilities: Array  # (n,)
    chosen: Array  # (k,) the tree's cluster for each label
    holders: Array  # (m,) for each of the tree's clusters, the chosen one that holds it; or NOISE

    def sizes(self) -> Array:
        return np.bincount(self.labels - NOISE, minlength=len(self.chosen) + 1)[1:]

    def members(self, rows: Array) -> list[Array]:
        """Return, for each label, those of these row numbers that have it."""
        labels = self.labels[rows]
        ends = np.bincount(labels - NOISE, minlength=len(self.chosen) + 1).cumsum()
        return np.split(rows[labels.argsort(kind="stable")], ends)[1:-1]


def condensed_tree(linkage: Array, min_cluster_size: int) -> CondensedTree:
    """From `SpanningTree.linkage()`. A cluster has at least two rows."""
    n, least = len(linkage) + 1, max(2, min(min_cluster_size, len(linkage) + 2))
    owners, exits, most = np.empty(2 * n - 1, np.intp), np.empty(2 * n - 1), 1 + 2 * n // least
    parents, births, sizes = np.zeros(most, np.intp), np.full(most, np.inf), np.full(most, n)
    count = condense(linkage, least, np.empty(n, np.intp), owners, exits, parents, births, sizes)
    row_exits = np.maximum(exits[:n], 0)  # A lone row never falls out.
    return CondensedTree(
        parents[:count].copy(), births[:count].copy(), sizes[:count].copy(), owners[:n], row_exits
    )


def _most_stable(tree: CondensedTree, allowed: Array) -> Array:
    """The clusters that are at least as stable as the best choice among their descendants."""
    stabilities, parents = tree.stabilities().tolist(), tree.parents.tolist()
    marked, below = allowed.tolist(), [0.0] * len(parents)
    for cluster in range(len(parents) - 1, -1, -1):
        marked[cluster] = marked[cluster] and stabilities[cluster] >= below[cluster]
        below[parents[cluster]] += stabilities[cluster] if marked[cluster] else below[cluster]
    return np.array(marked)


def _widened(tree: CondensedTree, marked: Array, epsilon: float, single: bool) -> Array:
    """Clusters that part below `epsilon` give way to their parents (Malzer and Baum, 2020)."""
    marked = marked.copy()
    for cluster in np.flatnonzero(tree.births < epsilon)[::-1].tolist():
        if marked[cluster] and (single or tree.parents[cluster] != ROOT):
            marked[tree.parents[cluster]] = True
    return marked


def _highest_marked(tree: CondensedTree, marked: Array) -> Array:
    """For each cluster, the marked one nearest the root that holds it; or NOISE."""
    holders = np.where(marked, np.arange(len(marked)), NOISE).tolist()
    for cluster, parent in enumerate(tree.parents.tolist()):
        if holders[parent] != NOISE:
            holders[cluster] = holders[parent]
    return np.array(holders)


def flat_clusters(
    tree: CondensedTree,
    *,
    leaves: bool = False,
    epsilon: float = 0.0,
    max_cluster_size: int | None = None,
    max_epsilon: float = np.inf,
    allow_single_cluster: bool = False,
) -> FlatClusters:
    """The most stable clusters that do not overlap ("excess of mass"), or else the `leaves`.

    The most stable ones have at most `max_cluster_size` rows, and part at `max_epsilon` or below.
    """
    allowed = np.ones(len(tree.parents), np.bool_)
    allowed[ROOT] = allow_single_cluster
    if leaves:
        allowed[tree.parents[1:]] = False
        marked = allowed
    else:
        allowed &= tree.sizes <= (max_cluster_size or np.inf)
        allowed &= tree.births <= max_epsilon
        marked = _most_stable(tree, allowed)
    marked = _widened(tree, marked, epsilon, allow_single_cluster)

    cluster_holders, deaths = _highest_marked(tree, marked), tree.deaths()
    holders = cluster_holders[tree.row_clusters]
    if marked[ROOT]:  # It holds every row, so noise has to be told by distance.
        holders[tree.row_exits > (epsilon or deaths[ROOT])] = NOISE
        holders[tree.row_exits == np.inf] = NOISE
    labels, chosen = numbered_by_first_row(holders, len(marked))
    densest = deaths[holders]
    probabilities = np.ones(len(labels))
    np.divide(densest, tree.row_exits, out=probabilities, where=tree.row_exits > densest)
    probabilities[labels == NOISE] = 0
    return FlatClusters(labels, probabilities, chosen, cluster_holders)


def cut_at(spanning: SpanningTree, distance: float, min_cluster_size: int) -> Array:
    """Labels for the large enough groups that the edges shorter than `distance` join."""
    groups = np.arange(len(spanning.edges) + 1, dtype=np.int32)
    join_groups(groups, *spanning.edges[spanning.lengths < distance].T)
    groups[np.bincount(groups)[groups] < min_cluster_size] = NOISE
    return numbered_by_first_row(groups, len(groups))[0]
