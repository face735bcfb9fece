"""Mini-batch k-means: centres that follow a stream of chunks, and a sample to start over from.

Each chunk moves the centres to the running means of the rows that they have won (Sculley, 2010).
That alone fails when chunks are sorted by group, since early rows claim every centre. So a
weighted sample of all rows is kept, and the centres are found afresh on it when the SSE drifts up.
That cannot wait, since any chunk may be the last. A search that only takes in more rows waits until
the chunks have paid for it, so that it stays a fixed share of the work.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.sparse import SparseCentres
from covey.engine.methods.centres import CentreFit
from covey.engine.methods.kmeans.efforts import EFFORTS, Effort
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.kmeans.running_means import ChunkUpdate, update_dense, update_sparse
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.methods.partition import Partition
from covey.engine.neighbours.centre_search import laid_out_for, search
from covey.engine.neighbours.nearest_centre import total_error
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource, row_work
from covey.engine.sources.sampling import draw_sample, draw_share
from covey.engine.sources.sparse import as_sparse, stacked
from covey.engine.sources.sparse_centres import sparse_centres

# These are judgements.
_DRIFT = 1.1  # The SSE has drifted when it is this many times what the last search foretold.
_ABRUPT = 2.0  # Likewise for a chunk that is far from every centre.
# Centres made from n rows each can err on heavy-tailed new rows by so much more, over n.
_OVERFIT = 6
_GROWTH = 4  # Centres are outgrown by this many times the weight that they were found on.
_MATCHING_ROUNDS = 4
# Chosen by measurement on 2 to 1,500 columns. Work is in multiply-adds, as `row_work` counts it.
_CALL_WORK = 2**21  # what any chunk costs, besides its rows
_SEARCH_ROWS, _SEARCH_ROWS_PER_CENTRE = 1024, 64  # of the sample, that a search starts on
_CHUNKS_PER_SEARCH = 16  # of the sample's size, that pay for one


def minibatch_effort(batch_size: int = 1024) -> Effort:
    return replace(
        EFFORTS["fast"],
        least_rows=max(8192, batch_size),
        rows_per_centre=128,
        favours_far=True,
        keeps_sample=True,
        passes=3,
        least_work=2**26,
        polish_per_halving=0,
    )


class MiniBatchMethod(KMeansMethod):
    """K-means that trains on one weighted sample, and keeps it for later chunks."""

    @classmethod
    def from_options(cls, options: FitOptions, source: Source, context: FitContext) -> Self:
        method = super().from_options(options, source, context)
        return replace(method, effort=minibatch_effort(), restarts=1)


@dataclass
class _StreamSample:
    """Weighted rows that stand for all that were added, and at first are those very rows."""

    capacity: int
    parts: list[tuple[Array, Array]] = field(default_factory=list)
    rows: int = 0
    weight: float = 0.0
    exact: bool = True

    def add(self, chunk: Source, generator: np.random.Generator, *, unusual: bool = True) -> None:
        """A chunk like those before it needs no more room than its share of the weight."""
        self.weight += chunk.total_weight
        size: float = self.capacity
        if not unusual and self.rows >= self.capacity:
            size *= chunk.total_weight / self.weight
        rows, weights = draw_share(chunk, size, generator, favour_far=unusual)
        self.exact &= chunk.n_rows <= size
        if len(rows):
            self.parts.append((rows, weights))
            self.rows += len(rows)
        if self.rows > 4 * self.capacity:
            thinned = draw_sample(self.source(1), self.capacity, 1, generator, favour_far=True)
            self.parts = [(thinned.rows, thinned.weights)]
            self.rows, self.exact = thinned.n_rows, False

    def source(self, k: int) -> MemorySource:
        rows, weights = map(stacked, zip(*self.parts, strict=True))
        if len(rows) < k:  # Spare centres double up on real rows until more arrive.
            weights = np.r_[weights, np.zeros(k - len(rows))]
            rows = rows.take(np.arange(k) % len(rows), axis=0)
        return MemorySource(rows, weights, k)


def _capacity(k: int, row_length: int) -> int:
    """The rows that the sample is thinned to: fewer if they are wide. The sizes are judgements."""
    return min(max(4096, 64 * k), max(512, 8 * k, 2**19 // row_length))


class RunningCentres:
    """The state of a mini-batch fit between chunks."""

    def __init__(self, method: KMeansMethod, first: Source) -> None:
        self._row_work = row_work(first.row_length, method.k)
        rows = max(_SEARCH_ROWS, _SEARCH_ROWS_PER_CENTRE * method.k)
        effort = replace(method.effort, sample_work=rows * self._row_work)
        self._method = replace(method, with_labels=False, effort=effort)
        self._fit_effort = method.effort
        self._call_work = _CALL_WORK + method.k * first.n_columns
        self._generator = np.random.default_rng(method.seed)
        self._sample = _StreamSample(_capacity(method.k, first.row_length))
        self.centres: Array | None = None
        self.weights = np.zeros(method.k)  # of the rows that each centre has won
        self._searched_weight = self._sse = self._expected_sse = self._error_per_weight = 0.0
        self._work_since_search, self._overfit = 0, 1.0
        self._laid_out: SparseCentres | None = None  # the centres, between sparse chunks

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_laid_out": None}

    def continue_from(self, fit: CentreFit, source: Source) -> None:
        assert fit.sample
        k = self._method.k
        self._sample.add(fit.sample, self._generator)
        self._sample.exact &= source.n_rows <= self._fit_effort.sample_size(source, k)
        self._adopt(fit.partition, np.arange(k))

    def limit_searches(self, max_iter: int, tol: float) -> None:
        self._method = replace(self._method, max_iter=max_iter, tol=tol)

    def move_to(self, centres: Array) -> None:
        """Go on from other centres. Each keeps its weight, and later searches keep its label."""
        self.centres, self._laid_out = centres.astype(np.float64), None
        self._method = replace(self._method, start="k-means++", restarts=1)

    def add(self, chunk: Source, with_labels: bool) -> tuple[Array | None, float]:
        """Learn from a chunk. Returns its labels, if they came for free, and its SSE."""
        # The step comes first, so that a chunk with a bad value leaves no trace.
        if self.centres is not None:
            step = self._update(chunk, self.centres, with_labels)
            self.centres, self.weights = step.centres, step.weights
            self._sse += step.rise
            self._expected_sse += (expected := chunk.total_weight * self._error_per_weight)
            self._work_since_search += self._work(chunk.n_rows)
            self._sample.add(chunk, self._generator, unusual=step.rise > _DRIFT * expected)
            if not self._needs_search(abrupt=step.rise > _ABRUPT * self._overfit * expected):
                return step.labels, step.sse
        else:
            require_all_usable(chunk)
            self._sample.add(chunk, self._generator)

        labels = np.empty(chunk.n_rows, np.int32) if chunk.in_memory else None
        return labels, total_error(chunk, self._start_over(), labels)

    def _update(self, chunk: Source, centres: Array, with_labels: bool) -> ChunkUpdate:
        # Taken out meanwhile, so that an interrupted move cannot leave a stale layout.
        laid_out, self._laid_out = self._laid_out, None
        if not (isinstance(chunk, MemorySource) and chunk.sparse):
            return update_dense(chunk, centres, self.weights, with_labels)
        laid_out = laid_out or sparse_centres(centres.copy(), None)
        step, self._laid_out = update_sparse(chunk, laid_out, self.weights), laid_out
        return step

    def _work(self, rows: int) -> int:
        return self._call_work + rows * self._row_work

    def _needs_search(self, abrupt: bool) -> bool:
        grown = self._sample.weight >= _GROWTH * self._searched_weight
        margin = 1 if grown or abrupt else self._overfit
        drifted = self._sse > _DRIFT * margin * self._expected_sse
        idle = self.weights.min() == 0 and self._sse > 0
        paid_for = self._work_since_search >= _CHUNKS_PER_SEARCH * self._work(self._sample.rows)
        return bool(drifted or idle or (grown and self._sample.exact and paid_for))

    def _start_over(self) -> Array:
        k, given = self._method.k, self._method.start
        sample = self._sample.source(k)
        method = replace(self._method, seed=int(self._generator.integers(2**62)))
        if self.centres is not None and not isinstance(given, str):
            method = replace(method, start="k-means++", restarts=1)
        found = method.fit(sample).partition
        if self.centres is None:
            return self._adopt(found, np.arange(k))
        old = self.centres if isinstance(given, str) else given[0]
        new = found.centres.astype(sample.dtype)  # as the rows, so that no other kernel is compiled
        return self._adopt(found, _matching(old, as_sparse(new) if sample.sparse else new))

    def _adopt(self, found: Partition, order: Array) -> Array:
        self.centres, self.weights = found.centres[order], found.weights[order]
        self._laid_out, self._work_since_search = None, 0
        self._searched_weight = float(found.weights.sum())
        # Centres fit the rows that they were made from a little better than they will fit others.
        # Until rows are sampled, their weights are repeat counts.
        repeats, k = self._searched_weight if self._sample.exact else 0, len(order)
        rows = max(int(found.counts.sum()), repeats, k + 1)
        self._error_per_weight = found.loss / self._searched_weight * (rows + k) / (rows - k)
        self._sse = self._expected_sse = found.loss
        self._overfit = 1 + _OVERFIT * k / rows
        return self.centres


def _matching(old: Array, new: Any) -> Array:
    """The order of `new` that keeps each label near where it was.

    Each new centre asks for the nearest free label, and the nearest asker gets it. After a few
    rounds, those that are left have no good match. An optimal assignment takes cubic time: for
    1,000 centres, twice as long as finding them.
    """
    order, free, waiting = np.empty(len(new), np.intp), np.arange(len(old)), np.arange(len(new))
    for _ in range(_MATCHING_ROUNDS):
        if len(free) <= 1:
            break
        rows = stacked([new.take(waiting, axis=0)])
        found = search(rows, laid_out_for(rows, old[free]))
        askers = found.upper[: len(waiting)].argsort(kind="stable")
        taken, first = np.unique(found.labels[askers], return_index=True)
        order[free[taken]] = waiting[askers[first]]
        free, waiting = np.delete(free, taken), np.delete(waiting, askers[first])
    order[free] = waiting
    return order
