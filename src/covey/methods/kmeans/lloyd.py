"""Lloyd's algorithm: assign rows to their nearest centres, move centres to the means, repeat."""

import itertools
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from covey.kernels.kmeans import lloyd as kernels
from covey.kernels.kmeans.tally import COUNT, WEIGHT, Tally, merge_tallies, new_tally
from covey.kernels.nearest.centres import Centres, lay_out, without_tiles
from covey.kernels.nearest.search import Bounds, new_bounds
from covey.kernels.tiles import Array
from covey.methods.kmeans.empty_clusters import refill_empty
from covey.methods.kmeans.sparse_pass import SparsePass
from covey.methods.partition import Partition
from covey.neighbours.nearest_centre import scratch_for, search, unproved_rows
from covey.progress import Iteration
from covey.sources.bad_values import bad_value_error
from covey.sources.base import Block, Collect, Driver, RowStore, Source, Step
from covey.sources.memory import MemorySource
from covey.sources.sphere import unit_centres

_run_numbers = itertools.count()


@dataclass(frozen=True)
class Stopping:
    """A run converges when an iteration is within both tolerances."""

    max_iter: int
    tol: float = math.inf  # squared movement of all centres, over the columns' mean variance
    least_gain: float = math.inf  # the share of the SSE that the movement saved


@dataclass
class _Cached:
    bounds: Bounds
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
        scratch, tally = scratch_for(n, columns, groups), new_tally(len(self.anchors), columns)
        cached = block.cache.pop(self.cache_key, None)
        afresh = cached is None or cached.pass_number != self.pass_number - 1
        bounds = new_bounds(n, groups) if afresh else cached.bounds
        if afresh and self.previous is not None:
            # Labels follow from the centres alone, so the moves come out the same to the bit.
            previous = lay_out(self.previous, block.rows.itemsize == 4)
            scratch.before[:n] = search(block.rows, previous).labels
        distances = kernels.assign(
            block.rows,
            block.weights,
            self.centres,
            self.anchors,
            self.recount,
            bounds,
            scratch,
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
        return unproved_rows(self.centres, Bounds(labels, upper.copy(), lower.copy()))


@dataclass
class _Iterate(Step[int]):
    """Several iterations in one call, on a block that holds all the rows."""

    centres: Centres
    ledger: kernels.Ledger
    cache_key: str
    passes: int

    def visit(self, block: Block) -> int:
        (n, columns), groups = block.rows.shape, len(self.centres.group_drift)
        afresh = self.cache_key not in block.cache
        if afresh:
            block.cache[self.cache_key] = _Cached(new_bounds(n, groups), 0)
        return kernels.iterate(
            block.rows,
            block.weights,
            self.centres,
            self.ledger,
            block.cache[self.cache_key].bounds,
            scratch_for(n, columns, groups),
            afresh,
            new_tally(len(self.centres.exact), columns),
            self.passes,
        )

    def merge(self, earlier: int, later: int) -> int:
        raise AssertionError("there is only one block")


@dataclass
class _CachedLabels(Collect[Array]):
    cache_key: str

    def visit(self, block: Block) -> list[Array]:
        return [block.cache[self.cache_key].bounds.labels]

    def rows_read(self, cache: dict[str, Any]) -> Array:
        return np.empty(0, np.uint32)


def _group_count(source: Source, k: int, max_iter: int) -> int:
    """Groups of centres big enough to outweigh a bound's upkeep, and few enough for memory."""
    if max_iter < 2 or not source.keeps_caches or source.n_rows * (source.n_columns + 8) < 2**15:
        return 1  # Grouping would cost more than it saves.
    size = max(8, 384 // (source.n_columns + 2))
    affordable = source.spare_bytes // (4 * source.n_rows)
    return max(1, min(k // size, affordable))


def lloyd(
    source: Source,
    start: Array,
    stopping: Stopping,
    *,
    prior: Array | None = None,
    with_labels: bool = False,
    on_iteration: Callable[[Iteration], None] | None = None,
) -> Driver[Partition]:
    """Run from the centres `start` (k, d); with no iterations allowed, only measure them.

    Centres that move are kept in the rows' own float type, so the labels hold for them as stored.
    `prior` (k,) is weight that already sits at each start, and counts in every figure.
    On a spherical source centres have length 1, and cosine distances stand for squared errors.
    """
    single, k = source.single, len(start)
    if single and stopping.max_iter:
        start = start.astype(np.float32)
    if source.spherical:
        start = unit_centres(start)
    groups = _group_count(source, k, stopping.max_iter)
    centres = without_tiles(start) if source.sparse else lay_out(start, single, groups)
    ledger = kernels.new_ledger(
        centres.exact,
        single,
        source.spherical,
        stopping.max_iter,
        stopping.tol,
        stopping.least_gain,
    )
    gauges = ledger.gauges[0]

    def error(squares: Any) -> Any:
        return squares / centres.scale / (centres.scale * source.squares_per_error)

    cache_key = f"lloyd-{os.getpid()}-{next(_run_numbers)}"
    passes = 1 if on_iteration else 1 + 2**32 // (source.n_rows * (start.size + 256))
    previous, store = None, source.row_store(np.int32) if with_labels else None
    sparse = SparsePass(cast(MemorySource, source), centres, ledger) if source.sparse else None
    try:
        for pass_number in itertools.count():
            if pass_number == 0 or not source.keeps_caches:
                kernels.start_sums(ledger, prior)
            if sparse:
                yield from sparse.run()
                finding = kernels.review(new_tally(k, 0), ledger, centres)
            elif source.only_block:
                finding = yield _Iterate(centres, ledger, cache_key, passes)
            else:
                tally, distances = yield _Assign(
                    centres, ledger.anchors, ledger.recount, cache_key, pass_number, previous, store
                )
                gauges["distances"] += distances
                finding = kernels.review(tally, ledger, centres)
                if source.keeps_caches and not source.in_memory:
                    previous = centres.exact.copy()
            if finding == kernels.NOT_FINITE:
                raise bad_value_error(source)
            if finding == kernels.RECOUNT:
                continue
            if on_iteration:
                last = finding in (kernels.CONVERGED, kernels.OUT_OF_ITERATIONS)
                on_iteration(Iteration(centres.exact.copy(), error(float(gauges["sse"])), last))
            if finding == kernels.MOVE:
                kernels.move(ledger.sums, ledger, centres)
            elif finding == kernels.EMPTY:
                sums = yield from refill_empty(ledger, sparse.transposed if sparse else centres)
                kernels.move(sums, ledger, centres)
            else:
                break
        labels = store.as_array(source.n_rows) if store else None
        if with_labels and source.in_memory:
            labels = sparse.labels if sparse else np.concatenate((yield _CachedLabels(cache_key)))
    finally:
        source.forget(cache_key)

    sse, total_squares = error(float(gauges["sse"])), error(float(gauges["total_squares"]))
    if not sse + total_squares < math.inf:
        raise bad_value_error(source)
    return Partition(
        centres=centres.exact,
        loss=sse,
        trained_rows=source.n_rows,
        within=error(ledger.within),
        weights=ledger.sums[:, WEIGHT].copy(),
        counts=ledger.sums[:, COUNT].astype(np.int64),
        total_squares=total_squares,
        iterations=int(gauges["iteration"]),
        converged=finding == kernels.CONVERGED,
        distances=int(gauges["distances"]),
        labels=labels,
    )
