"""K-medoids from start to finish: swap on a sample, then score on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from covey.errors import InputError
from covey.kernels.nearest.metrics import EUCLIDEAN, Points
from covey.kernels.tiles import Array
from covey.methods.distance_loss import (
    NOWHERE,
    DistanceFit,
    Measurement,
    faults_located,
    measure,
    measure_filled,
)
from covey.methods.kmeans.method import require_enough_rows
from covey.methods.kmeans.seeding import SEEDINGS
from covey.methods.kmedoids.candidates import MatrixPool, Pool, RowPool
from covey.methods.kmedoids.polishing import rows_near_medoids
from covey.methods.kmedoids.swapping import Swapped, Table, swap_medoids
from covey.neighbours.metrics import (
    as_block,
    centres_as_points,
    nearest_points,
    require_matrix,
)
from covey.progress import SILENT, Progress
from covey.sources.base import Source
from covey.sources.memory import MemorySource
from covey.sources.sampling import draw_sample

_SAMPLE_ROWS, _ROWS_PER_MEDOID, _MOST_SAMPLE_ROWS = 10_000, 50, 30_000
_LANDMARKS = 32


@dataclass(frozen=True)
class MedoidSettings:
    k: int
    metric: str = "euclidean"
    # A seeding's name, or given starts: (k, d) points or, for "precomputed", (k,) numbers of rows.
    start: str | Sequence[Array] = "k-means++"
    restarts: int = 1  # of a seeding
    max_iter: int = 300
    sample_size: int | None = None
    seed: int = 0
    with_labels: bool = True


def affordable_rows(source: Source, k: int, bytes_per_value: int) -> int:
    """How large a sample may be, if work on it takes so many bytes beyond each value's own."""
    row_bytes = source.n_columns * (2 * source.dtype.itemsize + bytes_per_value) + 64
    return max(4 * k, source.spare_bytes // row_bytes)


def fit_kmedoids(
    source: Source, settings: MedoidSettings, progress: Progress = SILENT
) -> DistanceFit:
    """The medoids' numbers among all rows are `.partition.places`."""
    require_enough_rows(source.n_rows, settings.k)
    generator = np.random.default_rng(settings.seed)
    if settings.metric == "precomputed":
        best = best_medoids(_matrix_pool(source), settings, generator)
        found = measure(source, best.medoids, settings.metric, settings.with_labels)
        return DistanceFit(found, best.passes, best.converged, source.n_rows)

    progress.stage("Sampling")
    size = _sample_size(source, settings)
    sample = draw_sample(
        source, size, settings.k, generator, favour_far=settings.metric != "cosine"
    )
    with faults_located(source, settings.metric):
        pool = RowPool(sample, settings.metric)
    progress.stage("Swapping medoids")
    best = best_medoids(pool, settings, generator)
    centres = sample.rows[best.medoids]
    if source.n_rows > size and best.loss > 0:
        centres = _polished(source, pool, best.medoids, settings)
    progress.stage("Measuring all rows")
    found = measure_filled(
        source, centres.astype(np.float64), settings.metric, settings.with_labels
    )
    trained = source.n_rows if source.n_rows <= size else min(sample.n_rows, source.n_rows - 1)
    return DistanceFit(_with_twins(found, settings.metric), best.passes, best.converged, trained)


def _sample_size(source: Source, settings: MedoidSettings) -> int:
    if settings.sample_size:
        return max(settings.sample_size, 2 * settings.k)
    size = max(_SAMPLE_ROWS, min(_ROWS_PER_MEDOID * settings.k, _MOST_SAMPLE_ROWS), 4 * settings.k)
    return size if source.in_memory else min(size, affordable_rows(source, settings.k, 32))


def _matrix_pool(source: Source) -> MatrixPool:
    if not isinstance(source, MemorySource):
        raise InputError("A precomputed distance matrix must be in memory, or a memory map.")
    require_matrix(source)
    return MatrixPool(source)


def best_medoids(pool: Pool, settings: MedoidSettings, generator: np.random.Generator) -> Swapped:
    """The lowest loss that swaps reach from any of the starts."""
    starts = _starts(pool, settings, generator)
    if pool.suits_a_table:
        table = Table(pool, pool.every_candidate(generator))
        runs = [table.swap_medoids(start, settings.max_iter) for start in starts]
    else:
        runs = [
            swap_medoids(pool, start, pool.every_candidate(generator), settings.max_iter)
            for start in starts
        ]
    return min(runs, key=lambda run: run.loss)


def _polished(source: Source, pool: RowPool, medoids: Array, settings: MedoidSettings) -> Array:
    """The medoids after swaps with rows from outside the sample, still judged on the sample."""
    size = len(pool.rows)
    if not len(nearby := rows_near_medoids(source, pool, medoids, size // 2 + 1)):
        return pool.rows[medoids]
    both = MemorySource(np.r_[pool.rows, nearby], np.r_[pool.weights, np.zeros(len(nearby))])
    outsiders = np.arange(size, both.n_rows)
    swapped = swap_medoids(RowPool(both, settings.metric), medoids, outsiders, settings.max_iter)
    return both.rows[swapped.medoids]


def _starts(pool: Pool, settings: MedoidSettings, generator: np.random.Generator) -> list[Array]:
    """Each start as numbers of rows in the pool."""
    if isinstance(settings.start, str):
        usable, places = np.flatnonzero(pool.weights), pool.points.values
        if isinstance(pool, MatrixPool):
            # Seedings need coordinates, and the distances to a few rows serve as such.
            landmarks = generator.choice(usable, _LANDMARKS)
            places = pool.rows[usable[:, None], landmarks].astype(np.float64)
        seeder = SEEDINGS[settings.start](MemorySource(places, pool.weights[usable]), settings.k)
        points = Points(places, EUCLIDEAN, 1.0)
        return [
            usable[nearest_points(as_block(seeder(generator)), points).labels]
            for _ in range(settings.restarts)
        ]
    if isinstance(pool, MatrixPool):
        usable = np.flatnonzero(pool.weights)
        return [
            np.where(pool.weights[start] > 0, start, usable[pool.nearest(start, usable).labels])
            for start in settings.start
        ]
    given = (as_block(np.ascontiguousarray(start, np.float64)) for start in settings.start)
    return [nearest_points(start, pool.points).labels.astype(np.intp) for start in given]


def _with_twins(found: Measurement, metric: str) -> Measurement:
    """With fewer distinct rows than medoids, a spare one repeats the medoid that has its rows."""
    if found.places.max() < NOWHERE:
        return found
    twins = nearest_points(as_block(found.centres), centres_as_points(found.centres, metric)).labels
    return replace(found, centres=found.centres[twins], places=found.places[twins])
