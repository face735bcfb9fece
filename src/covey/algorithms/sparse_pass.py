"""A pass of Lloyd's algorithm over sparse rows.

A tally is as big as the centres, which here can outweigh a block many times. So blocks only find
their labels, and the rows that moved then go straight into the ledger, a cluster at a time.
"""

import numpy as np

from covey.algorithms.assignment import for_sparse_rows, unproved_rows
from covey.kernels.centres import Centres
from covey.kernels.lloyd import Ledger
from covey.kernels.nearest import Bounds, new_bounds
from covey.kernels.sparse import label_rows, transpose
from covey.kernels.sparse_tally import post_moves
from covey.kernels.tiles import Array
from covey.sources.base import Block, Driver, Step
from covey.sources.memory import MemorySource
from covey.sources.threads import reduce_in_order

_VALUES_PER_TASK = 2**18


class SparsePass(Step[int]):
    """One run's labels and bounds. As a step, it updates them and counts the distances."""

    def __init__(self, source: MemorySource, centres: Centres, ledger: Ledger) -> None:
        self.labels = np.zeros(source.n_rows, np.int32)
        self._source, self._centres, self._ledger = source, centres, ledger
        self.transposed = for_sparse_rows(centres)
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
        lows = np.empty(self.transposed.by_column.shape[1])
        label_rows(block.rows.entries, doubted, self.transposed, bounds, lows)
        self.labels[block.start : block.start + n] = bounds.labels
        return len(doubted) * len(self._centres.exact)

    def merge(self, earlier: int, later: int) -> int:
        return earlier + later

    def _post(self, before: Array) -> None:
        source, ledger, labels = self._source, self._ledger, self.labels
        k, changed = len(ledger.sums), labels != before
        joined = (changed | ledger.recount[labels]).nonzero()[0]
        left = (changed & ~ledger.recount[before]).nonzero()[0]
        runs = np.concatenate([2 * labels[joined], 2 * before[left] + 1])
        order = runs.astype(np.min_scalar_type(2 * k)).argsort(kind="stable")
        moved, borders = np.concatenate([joined, left])[order], np.zeros(2 * k + 1, np.int64)
        np.bincount(runs, minlength=2 * k).cumsum(out=borders[1:])
        work = len(moved) * source.row_length + ledger.sums.size
        share = min(k, max(1, k * _VALUES_PER_TASK // work))

        def post(first: int) -> None:
            post_moves(
                source.rows.entries,
                source.weights,
                moved,
                borders,
                first,
                min(k, first + share),
                self._centres.scale,
                ledger,
                np.zeros(ledger.sums.shape[1]),
            )

        reduce_in_order(post, range(0, k, share), lambda *_: None)
