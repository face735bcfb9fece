"""K-medoids from start to finish: swap on a sample, then score on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.metrics import EUCLIDEAN, Points
from covey.engine.methods.base import require_enough_rows
from covey.engine.methods.centres import CentreFit, CentreMethod
from covey.engine.methods.distance_loss import (
    NOT_A_ROW,
    errors_with_row_numbers,
    measure,
    measure_filled,
)
from covey.engine.methods.kmeans.seeding import SEEDINGS
from covey.engine.methods.kmedoids.dissimilarities import (
    Dissimilarities,
    FromCoordinates,
    FromMatrix,
)
from covey.engine.methods.kmedoids.model import NearestColumn, NearestMedoid
from covey.engine.methods.kmedoids.polishing import rows_near_medoids
from covey.engine.methods.kmedoids.swapping import SwapResult, TableSearch, swap_medoids
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.methods.partition import Partition
from covey.engine.neighbours.metrics import (
    as_block,
    centres_as_points,
    nearest_points,
    require_matrix,
)
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_sample
from covey.engine.sources.threads import side_by_side

# Judgements. A pass over the sample grows with the square of its rows.
_SAMPLE_ROWS, _ROWS_PER_MEDOID, _MOST_SAMPLE_ROWS = 10_000, 50, 30_000
_LANDMARKS = 32
_TABLE_ROWS = 640  # a table of all distances measured twice as fast on 150 and on 600 rows
# From so many columns, it also pays up to the size at which it takes 128 MB. By measurement.
_WIDE_COLUMNS, _WIDE_TABLE_ROWS = 256, 4096
_ROUGH_PASSES = 3  # While k is being chosen, runs need only rank the candidates.


@dataclass(frozen=True)
class KMedoidsMethod(CentreMethod):
    k: int
    metric: str = "euclidean"
    # A seeding's name, or given starts: (k, d) points or, for "precomputed", (k,) numbers of rows.
    start: str | Sequence[Array] = "k-means++"
    restarts: int = 1  # of a seeding
    max_iter: int = 300
    sample_size: int | None = None
    seed: int = 0
    with_labels: bool = True

    model_type = NearestMedoid
    range_rows = 2048

    @classmethod
    def from_options(cls, options: FitOptions, source: Source, context: FitContext) -> Self:
        return cls(options.k or 1, options.distance, seed=options.seed, with_labels=False)

    def fit(self, source: Source, progress: Progress = SILENT) -> CentreFit:
        return self.fit_of(_partition(source, self, progress))

    def model_of(self, found: Partition) -> NearestMedoid:
        if self.metric == "precomputed":
            return NearestColumn(found.centres, self.metric, found.trained_rows)
        return NearestMedoid(found.centres, self.metric)

    def grow(
        self, rows: MemorySource, last: Partition | None, k: int, generator: np.random.Generator
    ) -> Partition:
        seed = int(generator.integers(2**31))
        return _partition(rows, replace(self, k=k, max_iter=_ROUGH_PASSES, seed=seed))

    def converge(
        self, source: Source, starts: Sequence[Array], fully: bool = False
    ) -> list[Partition]:
        partitions = []
        for start in starts:
            found = measure_filled(source, start, self.metric, with_labels=False)
            found = replace(found, trained_rows=min(source.n_rows, self.range_rows))
            if fully:
                swapping = KMedoidsMethod(len(start), self.metric, [start], with_labels=False)
                found = min(_partition(source, swapping), found, key=lambda each: each.loss)
            partitions.append(found)
        return partitions


def rows_in_spare_memory(source: Source, k: int, bytes_per_value: int) -> int:
    """How large a sample may be, if work on it takes so many bytes beyond each value's own."""
    row_bytes = source.n_columns * (2 * source.dtype.itemsize + bytes_per_value) + 64
    return max(4 * k, source.spare_bytes // row_bytes)


def _partition(source: Source, method: KMedoidsMethod, progress: Progress = SILENT) -> Partition:
    require_enough_rows(source.n_rows, method.k)
    generator = np.random.default_rng(method.seed)
    if method.metric == "precomputed":
        best = best_medoids(FromMatrix(require_matrix(source)), method, generator)
        found = measure(source, best.medoids, method.metric, method.with_labels)
        return replace(found, iterations=best.passes, converged=best.converged)

    progress.stage("Sampling")
    size = _sample_size(source, method)
    sample = draw_sample(source, size, method.k, generator, favour_far=method.metric != "cosine")
    with errors_with_row_numbers(source, method.metric):
        data = FromCoordinates(sample, method.metric)
    progress.stage("Swapping medoids")
    best = best_medoids(data, method, generator)
    centres = sample.rows[best.medoids]
    if source.n_rows > size and best.loss > 0:
        centres = _polished(source, data, best.medoids, method)
    progress.stage("Measuring all rows")
    found = measure_filled(source, centres.astype(np.float64), method.metric, method.with_labels)
    trained = source.n_rows if source.n_rows <= size else min(sample.n_rows, source.n_rows - 1)
    found = _with_repeated_medoids(found, method.metric)
    return replace(found, trained_rows=trained, iterations=best.passes, converged=best.converged)


def _sample_size(source: Source, method: KMedoidsMethod) -> int:
    if method.sample_size:
        return max(method.sample_size, 2 * method.k)
    size = max(_SAMPLE_ROWS, min(_ROWS_PER_MEDOID * method.k, _MOST_SAMPLE_ROWS), 4 * method.k)
    return size if source.in_memory else min(size, rows_in_spare_memory(source, method.k, 32))


def best_medoids(
    data: Dissimilarities, method: KMedoidsMethod, generator: np.random.Generator
) -> SwapResult:
    """The lowest loss that swaps reach from any of the starts."""
    starts = _starts(data, method, generator)
    n, columns = data.points.values.shape
    if n <= (_WIDE_TABLE_ROWS if columns >= _WIDE_COLUMNS else _TABLE_ROWS):
        table = TableSearch(data, data.every_candidate(generator))
        runs = [table.swap_medoids(start, method.max_iter) for start in starts]
    else:
        tries = [(start, data.every_candidate(generator)) for start in starts]
        runs = side_by_side(lambda each: swap_medoids(data, *each, method.max_iter), tries)
    return min(runs, key=lambda run: run.loss)


def _polished(
    source: Source, data: FromCoordinates, medoids: Array, method: KMedoidsMethod
) -> Array:
    """The medoids after swaps with rows from outside the sample, still judged on the sample."""
    size = len(data.rows)
    if not len(nearby := rows_near_medoids(source, data, medoids, size // 2 + 1, method.seed)):
        return data.rows[medoids]
    both = MemorySource(np.r_[data.rows, nearby], np.r_[data.weights, np.zeros(len(nearby))])
    candidates = np.arange(size, both.n_rows)
    swapped = swap_medoids(
        FromCoordinates(both, method.metric), medoids, candidates, method.max_iter
    )
    return both.rows[swapped.medoids]


def _starts(
    data: Dissimilarities, method: KMedoidsMethod, generator: np.random.Generator
) -> list[Array]:
    """Each start as numbers of rows in `data`."""
    if isinstance(method.start, str):
        usable, places = np.flatnonzero(data.weights), data.points.values
        if isinstance(data, FromMatrix):
            # Seedings need coordinates, and the distances to a few rows serve as such.
            landmarks = generator.choice(usable, _LANDMARKS)
            places = data.rows[usable[:, None], landmarks].astype(np.float64)
        seeder = SEEDINGS[method.start](MemorySource(places, data.weights[usable]), method.k)
        points = Points(places, EUCLIDEAN, 1.0)
        return [
            usable[nearest_points(as_block(seeder(generator)), points).labels]
            for _ in range(method.restarts)
        ]
    if isinstance(data, FromMatrix):
        usable = np.flatnonzero(data.weights)
        return [
            np.where(data.weights[start] > 0, start, usable[data.nearest(start, usable).labels])
            for start in method.start
        ]
    given = (as_block(np.ascontiguousarray(start, np.float64)) for start in method.start)
    return [nearest_points(start, data.points).labels.astype(np.intp) for start in given]


def _with_repeated_medoids(found: Partition, metric: str) -> Partition:
    """With fewer distinct rows than medoids, a spare one repeats the medoid that has its rows."""
    assert found.row_numbers is not None
    if found.row_numbers.max() < NOT_A_ROW:
        return found
    twins = nearest_points(as_block(found.centres), centres_as_points(found.centres, metric)).labels
    return replace(found, centres=found.centres[twins], row_numbers=found.row_numbers[twins])
