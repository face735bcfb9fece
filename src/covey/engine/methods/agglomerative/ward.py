"""Ward's linkage in linear memory: search, merge every mutual pair, and search again."""

import operator

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.tree import Boxes
from covey.engine.kernels.simd import LANES
from covey.engine.kernels.tiles import CENTRES_AT_ONCE, choose_frame, new_tile, padded
from covey.engine.kernels.ward import (
    Clusters,
    LiveClusters,
    find_candidates,
    follow_chains,
    lay_out_live,
)
from covey.engine.neighbours.index import build_boxes
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.threads import reduce_in_order

# Chosen by measurement, on blobs and embeddings of 2 to 384 columns.
_CANDIDATES = 4
_USUAL_SEARCHES = 3  # for each row; only progress is judged by it
_LEAF_ROWS, _LEAF_ROWS_PER_COLUMN, _MOST_LEAF_ROWS = 24, 4, 256
# Multiply-adds in a batch, if nothing is pruned: worth a thread, and quick to answer Ctrl-C.
_LEAST_WORK, _MOST_WORK = 2**23, 2**31
_HEAVIEST = 1e100  # beside the lightest row, so that products of sizes stay within float64


def ward_merges(rows: Array, sizes: Array, progress: Progress = SILENT) -> tuple[Array, Array]:
    """The merges of `rows` (n, d), each of which stands for `sizes` (n,) copies.

    Returns a row of each side (n - 1, 2), and SciPy's heights. Parts come before their unions.
    """
    n, columns = rows.shape
    centroids, origin = np.array(rows, np.float64, order="C"), np.empty(columns)
    scale = choose_frame(centroids, False, origin)
    centroids -= origin
    centroids *= scale
    leaf_size = min(_LEAF_ROWS + _LEAF_ROWS_PER_COLUMN * columns, _MOST_LEAF_ROWS)
    tree, order, _ = build_boxes(centroids, leaf_size)
    clusters = Clusters(
        centroids,
        np.minimum(sizes[order] / sizes.min(), _HEAVIEST),
        np.arange(n),
        np.empty((n, _CANDIDATES), np.intp),
        np.empty((n, _CANDIDATES)),
        np.zeros(n),
    )
    merges = _merge_all(clusters, tree, leaf_size, progress)
    heights = np.sqrt(2 * merges[:, 2]) * np.sqrt(sizes.min()) / scale
    return order[merges[:, :2].astype(np.intp)], heights


def _merge_all(clusters: Clusters, tree: Boxes, leaf_size: int, progress: Progress) -> Array:
    n, columns = clusters.centroids.shape
    slots, merges, state = np.arange(n), np.empty((n - 1, 3)), np.full(n, 2, np.int8)
    chain, links = np.empty(n, np.intp), np.empty(n)
    live = LiveClusters(
        slots,
        np.zeros((n + CENTRES_AT_ONCE, columns), np.float32),
        np.ones(n + CENTRES_AT_ONCE, np.float32),
        tree.spans,
        tree.children,
        np.full(len(tree.children), -1),
        np.empty((len(tree.children), 2, columns), np.float32),
        np.empty(len(tree.children), np.float32),
    )
    progress.stage("Merging clusters")
    progress.expect(_USUAL_SEARCHES * n)
    while len(slots) > 1:
        live = live._replace(slots=slots, spans=slots.searchsorted(tree.spans))
        lay_out_live(clusters, live)
        _search(clusters, live, leaf_size, np.flatnonzero(state[slots] == 2), progress)
        state[slots] = 0
        follow_chains(clusters, slots, chain, links, state, merges[n - len(slots) :])
        slots = slots[clusters.successors[slots] == slots]
    return merges


def _search(
    clusters: Clusters, live: LiveClusters, leaf_size: int, queries: Array, progress: Progress
) -> int:
    columns = clusters.centroids.shape[1]
    work = len(live.slots) * columns
    size = padded(1 + min(max(len(queries) // 8, _LEAST_WORK // work), _MOST_WORK // work))

    def search_batch(start: int) -> int:
        batch, lines = queries[start : start + size], np.empty((2, LANES), np.float32)
        distances = find_candidates(clusters, live, leaf_size, batch, new_tile(columns), lines)
        progress.rows(len(batch))
        return distances

    return reduce_in_order(search_batch, range(0, max(len(queries), 1), size), operator.add)
