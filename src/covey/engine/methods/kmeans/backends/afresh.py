"""Dense rows that are searched afresh in each pass, with no bounds kept between passes."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmeans.lloyd import review
from covey.engine.kernels.kmeans.tally import WEIGHT, Tally, merge_tallies, new_tally, tally_changes
from covey.engine.kernels.nearest.layout import Centres, lay_out
from covey.engine.methods.kmeans.backends.base import Run
from covey.engine.neighbours.centre_search import CentreSearch, quickest_search
from covey.engine.sources.base import Block, Driver, ForEach, RowStore, Step
from covey.engine.sources.memory import MemorySource


class SearchAfresh(Run):
    """It suits sources that keep nothing, and runs too short for bounds to pay."""

    def _prepare(self) -> None:
        keeps_labels = self.with_labels or self.source.in_memory
        self._store = self.source.row_store(np.int32) if keeps_labels else None
        self._prior = self.state.sums[:, WEIGHT:].copy()

    def _lay_out(self, start: Array, max_iter: int) -> Centres:
        return lay_out(start, self.source.single)

    def assign(self, may_run_ahead: bool) -> Driver[int]:
        centres, state = self.centres, self.state
        state.sums[:] = 0
        state.sums[:, WEIGHT:] = self._prior
        state.changed[:] = True
        source = self.source
        k = len(centres.exact)
        step = _Tally(
            quickest_search(source, centres.exact), state.anchors, centres.scale, self._store
        )
        if isinstance(source, MemorySource) and k >= source.block_size:
            # A tally for each block would be larger than the block, so all rows share one.
            yield ForEach(step.label)
            labels = self.labels()
            assert labels is not None
            tally = step.tally(source.rows, source.weights, labels)
        else:
            tally = yield step
        state.scalars[0]["distances"] += source.n_rows * k
        return review(tally, state, centres)

    def labels(self) -> Array | None:
        return self._store.as_array(self.source.n_rows) if self._store else None


@dataclass
class _Tally(Step[Tally]):
    search: CentreSearch
    anchors: Array
    scale: float
    label_store: RowStore | None

    def visit(self, block: Block) -> Tally:
        return self.tally(block.rows, block.weights, self.label(block))

    def label(self, block: Block) -> Array:
        labels = self.search.find(block.rows).labels
        if self.label_store:
            self.label_store.write(block.start, labels)
        return labels

    def tally(self, rows: Array, weights: Array, labels: Array) -> Tally:
        tally = new_tally(*self.anchors.shape)
        every_cluster = np.ones(len(self.anchors), np.bool_)
        tally_changes(rows, weights, labels, labels, self.anchors, self.scale, every_cluster, tally)
        return tally

    def merge(self, earlier: Tally, later: Tally) -> Tally:
        merge_tallies(earlier, later)
        return earlier
