"""Dense rows: one array in memory, or many blocks wherever a source keeps them."""

import itertools
import os
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmeans import lloyd as kernels
from covey.engine.kernels.kmeans.lloyd import Leaves, RunState
from covey.engine.kernels.kmeans.tally import Tally, merge_tallies, new_tally
from covey.engine.kernels.nearest.layout import Centres, lay_out
from covey.engine.kernels.nearest.search import DistanceBounds, new_bounds
from covey.engine.kernels.team import dismiss
from covey.engine.kernels.tiles import padded
from covey.engine.methods.kmeans.backends.base import Run
from covey.engine.neighbours.centre_search import search, unproved_rows, workspace_for
from covey.engine.sources.base import Block, Collect, Driver, RowStore, Source, Step
from covey.engine.sources.copying import concatenated
from covey.engine.sources.memory import MemorySource, row_work
from covey.engine.sources.pool import give_up_if_stopped
from covey.engine.sources.threads import thread_count, together

# Judgements of cost, which change no result. A group must hold enough centres and values to
# outweigh the upkeep of its bound, and an input enough work to repay forming groups.
_LEAST_GROUP_CENTRES, _LEAST_GROUP_VALUES, _LEAST_GROUPED_WORK = 4, 512, 2**15
# A leaf must fill tiles with its few unproved rows, and outweigh merging its sums.
_LEAST_LEAF_ROWS, _LEAST_LEAF_WORK = 3072, 2**21
_SLOTS_PER_HELPER = 3  # finished leaves that may wait to be merged
_WORK_PER_CALL = 2**32  # multiply-adds, about 0.1 s: Ctrl-C waits for a kernel to return

_run_numbers = itertools.count()


def _grouped(source: Source, start: Array, max_iter: int) -> Centres:
    """The centres in as many groups as pay for themselves, and as memory has bounds for."""
    groups, work = 1, source.n_rows * (source.n_columns + 8)
    if max_iter > 1 and work >= _LEAST_GROUPED_WORK:
        size = max(_LEAST_GROUP_CENTRES, _LEAST_GROUP_VALUES // (source.n_columns + 2))
        groups = max(1, min(len(start) // size, source.spare_bytes // (4 * source.n_rows)))
    return lay_out(start, source.single, groups)


def _leaf_size(n_rows: int, centres_shape: tuple[int, ...]) -> int:
    """Return how many of a single block's rows to sum at a time."""
    if n_rows < 2 * _LEAST_LEAF_ROWS:
        return padded(n_rows, 64)
    k, columns = centres_shape
    least = max(_LEAST_LEAF_ROWS, _LEAST_LEAF_WORK // row_work(columns, k))
    count = 1 << (max(1, n_rows // least).bit_length() - 1)  # Most machines' cores divide it.
    return padded(-(-n_rows // count), 64)


def _as_a_team(
    leaves: Leaves, centres: Centres, state: RunState, afresh: bool, passes: int, threads: int
) -> int:
    """Call `iterate` from as many threads as are free, and return the leader's status."""

    def take_part(member: int) -> int:
        workspace = workspace_for(leaves.size, leaves.rows.shape[1], len(centres.group_drift))
        return kernels.iterate(leaves, centres, state, workspace, afresh, passes, member == 0)

    return together(take_part, threads, partial(dismiss, leaves.board))


class InOneArray(Run):
    """Its threads take many iterations in one call, so that they never wait for the interpreter."""

    def _lay_out(self, start: Array, max_iter: int) -> Centres:
        return _grouped(self.source, start, max_iter)

    def _prepare(self) -> None:
        source = self.source
        if block := source.only_block:
            self._rows, self._weights = block.rows, block.weights
            self._leaf_size = _leaf_size(source.n_rows, self.centres.exact.shape)
        else:
            assert isinstance(source, MemorySource)
            # Its blocks are the leaves, so the bits are those of any other source of these rows.
            self._rows, self._weights = source.rows, source.weights
            self._leaf_size = source.block_size
        self._bounds = new_bounds(source.n_rows, len(self.centres.group_drift))
        self._afresh = True

    def assign(self, may_run_ahead: bool) -> Driver[int]:
        give_up_if_stopped()
        k, columns = self.centres.exact.shape
        count = -(-len(self._rows) // self._leaf_size)
        threads = min(count, thread_count()) if count > 1 else 1
        slots = min(count, 1 + _SLOTS_PER_HELPER * (threads - 1))
        leaves = kernels.new_leaves(
            self._rows, self._weights, self._bounds, self._leaf_size, k, slots
        )
        work = len(self._rows) * (k * columns + 256)
        passes = 1 + _WORK_PER_CALL // work if may_run_ahead else 1
        status = _as_a_team(leaves, self.centres, self.state, self._afresh, passes, threads)
        self._afresh = False
        yield from ()  # It needs no step of the source.
        return status

    def labels(self) -> Array | None:
        return self._bounds.labels


class ManyBlocks(Run):
    """Each block tallies the rows that changed cluster, and keeps its bounds in its cache."""

    def _lay_out(self, start: Array, max_iter: int) -> Centres:
        return _grouped(self.source, start, max_iter)

    def _prepare(self) -> None:
        self._cache_key, self._pass_number = f"lloyd-{os.getpid()}-{next(_run_numbers)}", 0
        self._store: RowStore | None = None
        if self.with_labels and not self.source.in_memory:
            self._store = self.source.row_store(np.int32)
        self._previous: Array | None = None

    def assign(self, may_run_ahead: bool) -> Driver[int]:
        centres, state = self.centres, self.state
        self._pass_number += 1
        tally, distances = yield _Assign(
            centres,
            state.anchors,
            state.recount,
            self._cache_key,
            self._pass_number,
            self._previous,
            self._store,
        )
        state.scalars[0]["distances"] += distances
        if not self.source.in_memory:
            self._previous = centres.exact.copy()
        return kernels.review(tally, state, centres)

    def labels(self) -> Array | None:
        if self.source.in_memory:
            return concatenated(self.source.apply(_CachedLabels(self._cache_key)))
        return self._store.as_array(self.source.n_rows) if self._store else None

    def close(self) -> None:
        self.source.forget(self._cache_key)


@dataclass
class _Cached:
    bounds: DistanceBounds
    pass_number: int  # the pass whose centres the bounds hold for


@dataclass
class _Assign(Step[tuple[Tally, int]]):
    centres: Centres
    anchors: Array
    recount: Array
    cache_key: str
    pass_number: int
    previous: Array | None  # the last pass's centres, where a cache might go missing
    label_store: RowStore | None

    def visit(self, block: Block) -> tuple[Tally, int]:
        (n, columns), groups = block.rows.shape, len(self.centres.group_drift)
        workspace, tally = workspace_for(n, columns, groups), new_tally(len(self.anchors), columns)
        cached = block.cache.pop(self.cache_key, None)
        afresh = cached is None or cached.pass_number != self.pass_number - 1
        bounds = new_bounds(n, groups) if afresh else cached.bounds
        if afresh and self.previous is not None:
            # Labels follow from the centres alone, so the moves come out the same to the bit.
            previous = lay_out(self.previous, block.rows.itemsize == 4)
            workspace.before[:n] = search(block.rows, previous).labels
        distances = kernels.assign(
            block.rows,
            block.weights,
            self.centres,
            self.anchors,
            self.recount,
            bounds,
            workspace,
            afresh,
            tally,
        )
        block.cache[self.cache_key] = _Cached(bounds, self.pass_number)
        if self.label_store:
            self.label_store.write(block.start, bounds.labels)
        return tally, distances

    def merge(self, earlier: tuple[Tally, int], later: tuple[Tally, int]) -> tuple[Tally, int]:
        merge_tallies(earlier[0], later[0])
        return earlier[0], earlier[1] + later[1]

    def rows_read(self, cache: dict[str, Any]) -> Array | None:
        cached = cache.get(self.cache_key)
        if cached is None or cached.pass_number != self.pass_number - 1 or self.recount.any():
            return None
        labels, upper, lower = cached.bounds
        return unproved_rows(self.centres, DistanceBounds(labels, upper.copy(), lower.copy()))


@dataclass
class _CachedLabels(Collect[Array]):
    cache_key: str

    def visit(self, block: Block) -> list[Array]:
        return [block.cache[self.cache_key].bounds.labels]

    def rows_read(self, cache: dict[str, Any]) -> Array:
        return np.empty(0, np.uint32)
