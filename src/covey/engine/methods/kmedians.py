"""K-medians: assign rows by Manhattan distance, move centres to the columns' medians, repeat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmedians import move_to_medians, weigh_sides
from covey.engine.kernels.nearest.metrics import Points
from covey.engine.kernels.simd import DOUBLES
from covey.engine.kernels.tiles import padded
from covey.engine.methods.base import require_enough_rows
from covey.engine.methods.centres import CentreFit, CentreMethod
from covey.engine.methods.distance_loss import errors_with_row_numbers, measure_filled, refilled
from covey.engine.methods.kmedoids.dissimilarities import FromCoordinates
from covey.engine.methods.kmedoids.method import KMedoidsMethod, best_medoids, rows_in_spare_memory
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.methods.partition import Partition
from covey.engine.neighbours.metrics import centres_as_points, nearest_points
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.bad_values import bad_value_error
from covey.engine.sources.base import Block, Source, Step
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_sample
from covey.engine.sources.threads import in_pieces, side_by_side

_METRIC = "manhattan"
# The sizes and limits are judgements.
_SEEDING_ROWS, _SEEDING_ROWS_PER_CENTRE, _MOST_SEEDING_ROWS = 1024, 32, 8192
_SEARCH_ROWS, _SEARCH_ROWS_PER_CENTRE = 16384, 128
_MOST_ROWS_OFF_MEMORY = 2**19
_SWAP_PASSES = 2
_COST = 8  # of a centre, in those of k-means. It sets the size of the sample's blocks.
_ROUGH_TOL = 1e-3  # While k is being chosen, runs need only rank the candidates.
_VALUES_PER_TASK = 2**17  # enough to outweigh handing a task to a thread


@dataclass(frozen=True)
class KMediansMethod(CentreMethod):
    k: int
    start: str | Sequence[Array] = "k-means++"  # a seeding's name, or given (k, d) starts
    restarts: int = 1  # of a seeding
    max_iter: int = 300
    tol: float = 1e-5  # a run stops at an iteration that saves a smaller share of the loss
    seed: int = 0
    with_labels: bool = True

    metric = _METRIC
    range_rows = 4096

    @classmethod
    def from_options(cls, options: FitOptions, source: Source, context: FitContext) -> Self:
        return cls(options.k or 1, seed=options.seed, with_labels=False)

    def fit(self, source: Source, progress: Progress = SILENT) -> CentreFit:
        return self.fit_of(_partition(source, self, progress))

    def grow(
        self, rows: MemorySource, last: Partition | None, k: int, generator: np.random.Generator
    ) -> Partition:
        seed = int(generator.integers(2**31))
        return _partition(rows, replace(self, k=k, tol=_ROUGH_TOL, seed=seed))

    def converge(
        self, source: Source, starts: Sequence[Array], fully: bool = False
    ) -> list[Partition]:
        tol = self.tol if fully else _ROUGH_TOL
        return [
            _partition(source, KMediansMethod(len(start), [start], tol=tol, with_labels=False))
            for start in starts
        ]


@dataclass(frozen=True)
class _MediansRun:
    centres: Array
    loss: float
    iterations: int
    converged: bool


@dataclass
class _AssignAndWeigh(Step[tuple[Array, Array]]):
    """Updates `labels`, and marks in `changed` the clusters that gain or lose a row."""

    centres: Array
    points: Points
    labels: Array
    changed: Array

    def visit(self, block: Block) -> tuple[Array, Array]:
        near = nearest_points(block, self.points)
        labels = self.labels[block.start : block.start + len(block.rows)]
        moved = np.flatnonzero(labels != near.labels)
        self.changed[labels[moved]] = self.changed[near.labels[moved]] = True
        labels[:] = near.labels
        sides = np.zeros((len(self.centres), 2, padded(block.rows.shape[1], DOUBLES)))
        weigh_sides(block.rows, block.weights, near.labels, self.centres, sides)
        return near.totals, sides

    def merge(
        self, earlier: tuple[Array, Array], later: tuple[Array, Array]
    ) -> tuple[Array, Array]:
        return earlier[0] + later[0], earlier[1] + later[1]


class _SortedRows:
    """Rows in memory, with each column sorted once for all runs."""

    def __init__(self, source: MemorySource) -> None:
        self.source = source
        self.orders = np.empty((source.n_columns, source.n_rows), np.uint32)
        self._over_columns(self._sort)

    def _over_columns(self, work: Callable[[int, int], None]) -> None:
        width = 1 + _VALUES_PER_TASK // self.source.n_rows
        in_pieces(lambda piece: work(piece.start, piece.stop), self.source.n_columns, width)

    def _sort(self, first: int, stop: int) -> None:
        self.orders[first:stop] = np.ascontiguousarray(self.source.rows[:, first:stop].T).argsort()

    def _medians(
        self, centres: Array, labels: Array, sides: Array, sizes: Array, guesses: Array
    ) -> Array:
        rows, weights, medians = self.source.rows, self.source.weights, centres.copy()
        self._over_columns(
            partial(
                move_to_medians, rows, weights, labels, self.orders, sides, sizes, medians, guesses
            )
        )
        return medians.astype(rows.dtype).astype(np.float64)

    def run(self, start: Array, max_iter: int, tol: float) -> _MediansRun:
        source, centres = self.source, np.array(start, np.float64, order="C")
        labels, previous, iterations = np.zeros(source.n_rows, np.int32), np.inf, 0
        guesses = np.full(centres.T.shape, -1)
        while True:
            points = centres_as_points(centres, _METRIC)
            changed = np.full(len(centres), iterations == 0)
            totals, sides = source.apply(_AssignAndWeigh(centres, points, labels, changed))
            if not (loss := float(totals[:, 2].sum()) / points.scale) < np.inf:
                raise bad_value_error(source)
            lacking = loss > 0 and totals[:, 1].min() == 0
            settled = tol > 0 and previous - loss < tol * loss and not lacking
            if settled or iterations == max_iter:
                return _MediansRun(centres, loss, iterations, settled)
            iterations += 1
            moved = self._medians(centres, labels, sides, totals[:, 0] * changed, guesses)
            if lacking:
                moved = refilled(source, moved, totals[:, 1], _METRIC)
            if np.array_equal(moved, centres):
                return _MediansRun(centres, loss, iterations, True)
            centres, previous = moved, loss

    def best_run(self, starts: Sequence[Array], method: KMediansMethod) -> _MediansRun:
        runs = side_by_side(lambda start: self.run(start, method.max_iter, method.tol), starts)
        return min(runs, key=lambda run: run.loss)


def _partition(source: Source, method: KMediansMethod, progress: Progress = SILENT) -> Partition:
    require_enough_rows(source.n_rows, method.k)
    k, generator = method.k, np.random.default_rng(method.seed)
    progress.stage("Sampling")
    if isinstance(source, MemorySource):
        rows, trained = source, source.n_rows
    else:  # Medians do not merge.
        size = min(_MOST_ROWS_OFF_MEMORY, rows_in_spare_memory(source, k, 4))
        rows = draw_sample(source, max(size, 4 * k), k, generator, favour_far=True)
        trained = source.n_rows if source.n_rows <= size else min(rows.n_rows, source.n_rows - 1)

    with errors_with_row_numbers(source, _METRIC):
        best = _best_run(rows, method, generator, progress)
    progress.stage("Measuring all rows")
    found = measure_filled(source, best.centres, _METRIC, method.with_labels)
    return replace(
        found, trained_rows=trained, iterations=best.iterations, converged=best.converged
    )


def _best_run(
    rows: MemorySource, method: KMediansMethod, generator: np.random.Generator, progress: Progress
) -> _MediansRun:
    starts = method.start
    if isinstance(starts, str):
        progress.stage("Seeding")
        size = max(_SEARCH_ROWS, _SEARCH_ROWS_PER_CENTRE * method.k)
        sample = draw_sample(rows, size, _COST * method.k, generator, favour_far=True)
        best = _SortedRows(sample).best_run(_seeded(sample, method, generator), method)
        if rows.n_rows <= size:
            return best
        starts = [best.centres]
    progress.stage("Fitting all rows")
    return _SortedRows(rows).best_run(starts, method)


def _seeded(
    sample: MemorySource, method: KMediansMethod, generator: np.random.Generator
) -> list[Array]:
    """Medoids of a small sample. Swaps mend the misplaced centres that iterations never move."""
    k = method.k
    size = max(_SEEDING_ROWS, min(_SEEDING_ROWS_PER_CENTRE * k, _MOST_SEEDING_ROWS), 2 * k)
    swapping = KMedoidsMethod(k, _METRIC, method.start, max_iter=_SWAP_PASSES, seed=method.seed)
    starts = []
    for _ in range(method.restarts):
        data = FromCoordinates(draw_sample(sample, size, k, generator, favour_far=True), _METRIC)
        starts.append(data.rows[best_medoids(data, swapping, generator).medoids])
    return starts
