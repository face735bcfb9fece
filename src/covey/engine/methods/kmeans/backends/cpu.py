"""The back end of compiled kernels, for every source whose blocks are NumPy arrays or sparse."""

from collections.abc import Callable
from functools import partial

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.layout import Centres
from covey.engine.kernels.nearest.sparse import SparseCentres
from covey.engine.methods.kmeans.backends.afresh import SearchAfresh
from covey.engine.methods.kmeans.backends.base import Backend, Run, Stopping, TwoNearest
from covey.engine.methods.kmeans.backends.dense import InOneArray, ManyBlocks
from covey.engine.methods.kmeans.backends.sparse import SparseRun
from covey.engine.methods.kmeans.seeding import Seeder, greedy_plus_plus
from covey.engine.neighbours.centre_search import laid_out_for, quickest_search, search
from covey.engine.neighbours.nearest_centre import (
    labels_and_distances,
    nearest_labeller,
    own_distances,
    total_error,
)
from covey.engine.sources.base import Block, RowFunction, Source
from covey.engine.sources.memory import MemorySource


class CpuBackend(Backend):
    @staticmethod
    def accepts(source: Source) -> bool:
        return True

    def seeder(self, k: int) -> Seeder:
        assert isinstance(self.source, MemorySource)
        return greedy_plus_plus(self.source, k)

    def run(self, start: Array, stopping: Stopping, prior: Array | None, with_labels: bool) -> Run:
        return _quickest_run(self.source, stopping)(
            self.source, start, stopping, prior, with_labels
        )

    def two_nearest(self, centres: Array) -> TwoNearest:
        laid_out = laid_out_for(self.source, centres)
        return TwoNearest(partial(_two_nearest, laid_out), laid_out.scale)

    def nearest(
        self, centres: Array, labels: Array | None
    ) -> Callable[[Block], tuple[Array, Array]]:
        if labels is None:
            return partial(labels_and_distances, quickest_search(self.source, centres))
        return partial(_with_distances, laid_out_for(self.source, centres), labels)

    def labeller(self, centres: Array) -> RowFunction:
        return nearest_labeller(self.source, centres)

    def loss(self, centres: Array) -> float:
        return total_error(self.source, centres)


def _quickest_run(source: Source, stopping: Stopping) -> type[Run]:
    if source.sparse:
        return SparseRun
    if source.only_block:
        return InOneArray
    if stopping.few_passes or not (stopping.max_iter and source.keeps_caches):
        return SearchAfresh
    return InOneArray if isinstance(source, MemorySource) else ManyBlocks


def _two_nearest(centres: Centres | SparseCentres, block: Block) -> tuple[Array, Array, Array]:
    count = len(block.rows)
    bounds = search(block.rows, centres)
    nearest = bounds.upper[:count].astype(np.float64)
    second = bounds.lower.ravel()[:count].astype(np.float64)
    return bounds.labels, nearest, second


def _with_distances(
    centres: Centres | SparseCentres, labels: Array, block: Block
) -> tuple[Array, Array]:
    own = labels[block.start : block.start + len(block.rows)]
    return own, own_distances(block.rows, centres, own)
