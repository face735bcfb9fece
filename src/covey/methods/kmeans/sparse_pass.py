"""A pass of Lloyd's algorithm over sparse rows.

A tally is as big as the centres, which here can outweigh a block many times. So blocks only find
their labels, and the rows that moved then go straight into the ledger, a cluster at a time.
"""

from collections.abc import Callable

import numpy as np

from covey.kernels.kmeans.lloyd import Ledger
from covey.kernels.kmeans.sparse_tally import list_moves, post_moves
from covey.kernels.nearest.centres import Centres
from covey.kernels.nearest.search import Bounds, new_bounds
from covey.kernels.nearest.sparse import transpose
from covey.kernels.tiles import Array
from covey.neighbours.nearest_centre import unproved_rows
from covey.sources.base import Block, Driver, Step
from covey.sources.memory import MemorySource
from covey.sources.sparse_centres import relabel_sparse, sparse_centres
from covey.sources.threads import reduce_in_order

_VALUES_PER_TASK = 2**18


def sorted_moves(before: Array, labels: Array, recount: Array) -> tuple[Array, Array]:
    """The rows that joined and left each cluster, and their borders, as `list_moves` has them."""
    moved, borders = np.empty(2 * len(labels), np.int64), np.zeros(2 * len(recount) + 2, np.int64)
    list_moves(before, labels, recount, moved, borders)
    return moved, borders


def by_clusters(work: Callable[[int, int], None], k: int, values: int) -> None:
    """Share out runs of clusters, which together have so many values to go through."""
    share = min(k, max(1, k * _VALUES_PER_TASK // values))
    reduce_in_order(lambda at: work(at, min(k, at + share)), range(0, k, share), lambda *_: None)


class SparsePass(Step[int]):
    """One run's labels and bounds. As a step, it updates them and counts the distances."""

    def __init__(self, source: MemorySource, centres: Centres, ledger: Ledger) -> None:
        self.labels = np.zeros(source.n_rows, np.int32)
        self._source, self._centres, self._ledger = source, centres, ledger
        self.transposed = sparse_centres(centres.exact, source, scale=centres.scale)
        self._bounds: dict[int, Bounds] = {}

    def run(self) -> Driver[None]:
        """Bring the labels and the ledger's sums up to date with the centres."""
        transpose(self.transposed, np.flatnonzero(self._centres.drift))
        before = self.labels.copy()
        self._ledger.gauges[0]["distances"] += yield self
        self._post(before)

    def visit(self, block: Block) -> int:
        n, bounds = len(block.rows), self._bounds.get(block.start)
        if bounds is None:
            bounds = self._bounds[block.start] = new_bounds(n, 1)
            doubted = np.arange(n, dtype=np.uint32)
        else:
            doubted = unproved_rows(self._centres, bounds)
        relabel_sparse(block.rows, doubted, self.transposed, bounds)
        self.labels[block.start : block.start + n] = bounds.labels
        return len(doubted) * len(self._centres.exact)

    def merge(self, earlier: int, later: int) -> int:
        return earlier + later

    def _post(self, before: Array) -> None:
        source, ledger, k = self._source, self._ledger, len(self._ledger.sums)
        moved, borders = sorted_moves(before, self.labels, ledger.recount)
        rows, weights, scale = source.rows.entries, source.weights, self._centres.scale

        def post(first: int, stop: int) -> None:
            covered = np.zeros(ledger.sums.shape[1])
            post_moves(rows, weights, moved, borders, first, stop, scale, ledger, covered)

        by_clusters(post, k, int(borders[-1]) * source.row_length + ledger.sums.size // 4)
