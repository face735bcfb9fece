"""Lloyd's algorithm: assign rows to their nearest centres, move centres to the means, repeat."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmeans import lloyd as kernels
from covey.engine.kernels.kmeans.lloyd import (
    CONVERGED,
    EMPTY,
    NOT_FINITE,
    OUT_OF_ITERATIONS,
    RECOUNT,
    SCALAR_NAMES,
    RunState,
)
from covey.engine.kernels.kmeans.tally import COUNT, WEIGHT
from covey.engine.kernels.nearest.layout import Centres
from covey.engine.methods.empty_clusters import FarthestRows
from covey.engine.methods.kmeans.backends import backend_for
from covey.engine.methods.kmeans.backends.base import Backend, Run
from covey.engine.methods.kmeans.backends.base import Stopping as Stopping
from covey.engine.methods.partition import Partition
from covey.engine.progress import Iteration
from covey.engine.sources.bad_values import bad_value_error
from covey.engine.sources.base import Driver, Source
from covey.engine.sources.sphere import unit_centres

_MOST_REPAIRED = 300  # iterations, after which a run is not lengthened again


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
    if source.single and stopping.max_iter:
        start = start.astype(np.float32)
    if source.spherical:
        start = unit_centres(start)
    backend = backend_for(source)
    run = backend.run(start, stopping, prior, with_labels)
    centres, state = run.centres, run.state
    try:
        while True:
            status = yield from run.assign(may_run_ahead=on_iteration is None)
            if status == NOT_FINITE:
                raise bad_value_error(source)
            if status == RECOUNT:
                continue
            if status == OUT_OF_ITERATIONS and stopping.repairs and _can_be_repaired(state):
                state.scalars["max_iter"] += stopping.repairs
                status = EMPTY
            done = status in (CONVERGED, OUT_OF_ITERATIONS)
            if on_iteration:
                sse = _as_loss(state.scalars[0]["sse"].item(), source, centres)
                on_iteration(Iteration(centres.exact.copy(), sse, done))
            if done:
                labels = run.labels() if with_labels else None
                return _partition(source, centres, state, status == CONVERGED, labels)
            sums = (yield from _refilled(backend, run)) if status == EMPTY else state.sums
            kernels.move(sums, state, centres)
    finally:
        run.close()


def _can_be_repaired(state: RunState) -> bool:
    scalars = state.scalars[0]
    room = scalars["sse"] > 0 and not scalars["allow_empty"]
    return bool(room and scalars["iteration"] < _MOST_REPAIRED and state.sums[:, COUNT].min() == 0)


def _refilled(backend: Backend, run: Run) -> Driver[Array]:
    """The sums as they would be with the farthest rows handed over to the empty clusters.

    If every row already lies on a centre, there are too few distinct rows, and they stay empty.
    """
    centres, state = run.centres, run.state
    empty = np.flatnonzero(state.sums[:, COUNT] == 0)
    labels = run.labels() if backend.source.in_memory else None
    far = yield FarthestRows(backend.nearest(centres.exact, labels), len(empty))
    state.scalars["allow_empty"] = not far
    sums = state.sums.copy()
    for label, row in zip(empty, far.values(), strict=False):
        offset = (row.values - state.anchors[row.label]) * centres.scale
        sums[row.label, : len(offset)] -= row.weight * offset
        sums[row.label, [WEIGHT, COUNT]] -= row.weight, row.copies
        sums[label, [WEIGHT, COUNT]] = row.weight, row.copies
        state.anchors[label] = row.values
        state.changed[[int(label), row.label]] = True
    return sums


def _as_loss(squares: Any, source: Source, centres: Centres) -> Any:
    """From the kernels' scaled squares. The square of the scale itself could overflow."""
    return squares / centres.scale / (centres.scale * source.squares_per_error)


def _partition(
    source: Source, centres: Centres, state: RunState, converged: bool, labels: Array | None
) -> Partition:
    # A record's fields are slow to read one by one, and a search on few rows makes many runs.
    scalars = dict(zip(SCALAR_NAMES, state.scalars.item(), strict=True))
    sse = _as_loss(scalars["sse"], source, centres)
    total_squares = _as_loss(scalars["total_squares"], source, centres)
    if not sse + total_squares < math.inf:
        raise bad_value_error(source)
    return Partition(
        centres=centres.exact,
        loss=sse,
        trained_rows=source.n_rows,
        within=_as_loss(state.within, source, centres),
        weights=state.sums[:, WEIGHT].copy(),
        counts=state.sums[:, COUNT].astype(np.int64),
        total_squares=total_squares,
        iterations=scalars["iteration"],
        converged=converged,
        distances=scalars["distances"],
        labels=labels,
    )
