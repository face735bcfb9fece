"""SciPy's linkage matrix of some rows, and the clusters that cutting it gives."""

import heapq
from collections.abc import Iterable

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.agglomerative.distance_table import table_merges
from covey.engine.methods.agglomerative.ward import ward_merges
from covey.engine.neighbours.forests import roots_of
from covey.engine.neighbours.graph import from_euclidean
from covey.engine.neighbours.spanning_tree import SpanningTree, spanning_tree
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.distinct_rows import DistinctRows, find_distinct_rows
from covey.engine.sources.memory import MemorySource


def ward_linkage(rows: Array, weights: Array | None = None) -> Array:
    """The (n - 1, 4) matrix of `scipy.cluster.hierarchy.linkage(rows, "ward")`."""
    require_all_usable(source := MemorySource(rows, weights))
    return linkage_matrix(find_distinct_rows(source), "ward", "euclidean")


def linkage_matrix(
    distinct: DistinctRows, linkage: str, metric: str, progress: Progress = SILENT
) -> Array:
    """Under "cosine" the rows have length 1, and Ward's heights are Euclidean among those."""
    if linkage == "ward":
        pairs, heights = ward_merges(distinct.rows, distinct.weights, progress)
    elif linkage == "single":
        tree = spanning_tree(distinct.rows, progress=progress)
        pairs, heights = tree.edges, from_euclidean(tree.lengths, metric)
    else:
        pairs, heights = table_merges(distinct.rows, distinct.weights, linkage, metric, progress)
    first_copies, n = distinct.firsts[distinct.owners], len(distinct.owners)
    later = np.flatnonzero(first_copies != np.arange(n))
    edges = np.vstack([np.column_stack([first_copies[later], later]), distinct.firsts[pairs]])
    heights = np.concatenate([np.zeros(len(later)), heights])
    order = heights.argsort(kind="stable")
    return SpanningTree(edges[order].astype(np.int32), heights[order], np.zeros(n)).linkage()


def cuts(matrix: Array, counts: Iterable[int]) -> list[Array]:
    """Each row's label for each of these numbers of clusters, or for the most that there can be."""
    most = 1 + int(np.count_nonzero(matrix[:, 2]))  # With more, equal rows would be parted.
    counts = [min(count, most) for count in counts]
    n, children, finest = len(matrix) + 1, matrix[:, :2].astype(np.intp), max(counts)
    # The walk up from the rows is made once. Coarser cuts go on from the few nodes that it reaches.
    parents = np.arange(2 * n - 1)
    parents[children[: n - finest]] = n + np.arange(n - finest)[:, None]
    reached = roots_of(parents)[:n]
    labellings = []
    for count in counts:
        labels = np.empty(2 * n - 1, np.int32)
        labels[cluster_nodes(matrix, count)] = np.arange(count)
        for merge in range(n - count - 1, n - finest - 1, -1):
            labels[children[merge]] = labels[n + merge]
        labellings.append(labels[reached])
    return labellings


def cluster_nodes(matrix: Array, count: int) -> list[int]:
    """The node of each label. They come in a heap's order, which gives scikit-learn's numbers."""
    n = len(matrix) + 1
    heap = [-(2 * n - 2)]
    for left, right in matrix[n - count :, :2][::-1].astype(np.intp).tolist():
        heapq.heappush(heap, -left)
        heapq.heappushpop(heap, -right)
    return [-node for node in heap]
