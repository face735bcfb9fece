"""Sparse rows in memory.

A tally is as big as the centres, which here can outweigh a block many times. So blocks only find
their labels, and the rows that moved then go straight into the sums, a cluster at a time.
"""

from collections.abc import Callable

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmeans.lloyd import review
from covey.engine.kernels.kmeans.sparse_tally import apply_moves
from covey.engine.kernels.kmeans.tally import new_tally
from covey.engine.kernels.nearest.layout import Centres, without_tiles
from covey.engine.kernels.nearest.search import DistanceBounds, new_bounds
from covey.engine.kernels.nearest.sparse import transpose
from covey.engine.methods.kmeans.backends.base import Run
from covey.engine.methods.kmeans.members import sorted_moves
from covey.engine.neighbours.centre_search import unproved_rows
from covey.engine.sources.base import Block, Driver, Step
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse_centres import relabel_sparse, sparse_centres
from covey.engine.sources.threads import reduce_in_order

_VALUES_PER_TASK = 2**18  # a judgement: enough to outweigh handing a task to a thread


def by_clusters(work: Callable[[int, int], None], k: int, values: int) -> None:
    """Share out runs of clusters, which together have so many values to go through."""
    share = min(k, max(1, k * _VALUES_PER_TASK // values))
    reduce_in_order(lambda at: work(at, min(k, at + share)), range(0, k, share), lambda *_: None)


class SparseRun(Run, Step[int]):
    """As a step, it updates the labels and bounds, and counts the distances."""

    source: MemorySource

    def _prepare(self) -> None:
        self._labels = np.zeros(self.source.n_rows, np.int32)
        self._transposed = sparse_centres(self.centres.exact, self.source, scale=self.centres.scale)
        self._bounds: dict[int, DistanceBounds] = {}

    def _lay_out(self, start: Array, max_iter: int) -> Centres:
        return without_tiles(start)

    def assign(self, may_run_ahead: bool) -> Driver[int]:
        transpose(self._transposed, np.flatnonzero(self.centres.drift))
        before = self._labels.copy()
        self.state.scalars[0]["distances"] += yield self
        self._update_sums(before)
        return review(new_tally(len(self.state.sums), 0), self.state, self.centres)

    def labels(self) -> Array:
        return self._labels

    def visit(self, block: Block) -> int:
        n, bounds = len(block.rows), self._bounds.get(block.start)
        if bounds is None:
            bounds = self._bounds[block.start] = new_bounds(n, 1)
            pending = np.arange(n, dtype=np.uint32)
        else:
            pending = unproved_rows(self.centres, bounds)
        relabel_sparse(block.rows, pending, self._transposed, bounds)
        self._labels[block.start : block.start + n] = bounds.labels
        return len(pending) * len(self.centres.exact)

    def merge(self, earlier: int, later: int) -> int:
        return earlier + later

    def _update_sums(self, before: Array) -> None:
        source, state, k = self.source, self.state, len(self.state.sums)
        moved, borders = sorted_moves(before, self._labels, state.recount)
        rows, weights, scale = source.rows.entries, source.weights, self.centres.scale

        def apply(first: int, stop: int) -> None:
            covered = np.zeros(state.sums.shape[1])
            apply_moves(rows, weights, moved, borders, first, stop, scale, state, covered)

        by_clusters(apply, k, int(borders[-1]) * source.row_length + state.sums.size // 4)
