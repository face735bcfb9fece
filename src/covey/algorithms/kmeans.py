"""K-means from start to finish: sample, seed, settle, escape local optima, finish on all rows."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from covey.algorithms.assignment import nearest_labels
from covey.algorithms.breathing import breathe
from covey.algorithms.efforts import EFFORTS, Effort
from covey.algorithms.lloyd import Iteration, Partition, Stopping, lloyd
from covey.algorithms.progress import SILENT, Progress
from covey.algorithms.sampling import draw_sample
from covey.algorithms.seeding import SEEDINGS
from covey.kernels.tiles import Array
from covey.sources.base import Source
from covey.sources.memory import MemorySource

_POOL_ROWS, _POOL_ROWS_PER_CENTRE = 2048, 4


@dataclass(frozen=True)
class Settings:
    k: int
    start: str | Sequence[Array] = "k-means++"  # a seeding's name, or given (k, d) starts
    restarts: int = 1  # of a seeding
    effort: str = "balanced"
    max_iter: int = 300
    tol: float = 1e-4
    seed: int = 0
    keep_history: bool = False


@dataclass(frozen=True)
class KMeansResult:
    partition: Partition  # measured on all rows
    labels: Array
    iterations: int
    trained_rows: int  # fewer than all only if the centres come from a sample
    history: tuple[Iteration, ...]


@dataclass
class _Candidate:
    """One line of descent: where it stands, and the steps on all rows that led there."""

    centres: Array
    history: list[Iteration]
    partition: Partition | None = None


def fit_kmeans(source: Source, settings: Settings, progress: Progress = SILENT) -> KMeansResult:
    if settings.k > source.n_rows:
        raise ValueError(
            f"n_samples={source.n_rows} should be >= n_clusters={settings.k}: "
            "there are more clusters than rows."
        )
    trained_rows = source.n_rows
    if isinstance(settings.start, str):
        candidates, searched_rows = _search(source, settings, settings.start, progress)
        # A few far rows can make the variance, and so `tol` alone, far too lax.
        stopping = Stopping(settings.max_iter, settings.tol, least_gain=settings.tol / 10)
        effort = EFFORTS[settings.effort]
        if not effort.finishes and searched_rows < source.n_rows:
            # Means of few rows are poor, and then two iterations on all rows are the best buy.
            if effort.sample_size(source, settings.k) < effort.rows_per_centre * settings.k:
                stopping = replace(stopping, max_iter=min(2, settings.max_iter))
            else:
                stopping, trained_rows = Stopping(max_iter=0), searched_rows
    else:
        candidates = [_Candidate(start, []) for start in settings.start]
        stopping = Stopping(settings.max_iter, settings.tol)

    progress.stage("Fitting all rows" if stopping.max_iter else "Labelling all rows")
    alone = len(candidates) == 1  # Labels are kept for the winner only.
    finished = source.run_together(
        [
            lloyd(
                source,
                candidate.centres,
                stopping,
                with_labels=alone,
                on_iteration=_reporter(candidate, settings, progress),
            )
            for candidate in candidates
        ]
    )
    partition, winner = min(zip(finished, candidates, strict=True), key=lambda pair: pair[0].sse)
    labels = partition.labels
    if labels is None:
        labels = nearest_labels(source, partition.centres)
    iterations = partition.iterations or (winner.partition.iterations if winner.partition else 0)
    history = tuple(winner.history)
    return KMeansResult(partition, labels, iterations, trained_rows, history)


def _search(
    source: Source, settings: Settings, seeding: str, progress: Progress
) -> tuple[list[_Candidate], int]:
    """Good starting centres for all rows, and the number of rows that they were found on."""
    k, effort = settings.k, EFFORTS[settings.effort]
    generator = np.random.default_rng(settings.seed)
    progress.stage("Sampling")
    sample, whole = _sample_to_search(source, k, effort, generator)
    progress.stage("Seeding")
    size = max(_POOL_ROWS, _POOL_ROWS_PER_CENTRE * k) * (2 if effort.finishes else 1)
    if isinstance(sample, MemorySource) and sample is not source and sample.n_rows <= size:
        pool = sample
    else:
        pool = draw_sample(sample, size, k, generator, favour_far=True)
    seeder = SEEDINGS[seeding](pool, k)
    candidates = [_Candidate(seeder(generator), []) for _ in range(settings.restarts)]

    rough = Stopping(settings.max_iter, least_gain=effort.least_gain)
    recording = settings.keep_history and whole
    settled = sample.run_together(
        [
            lloyd(
                sample,
                start.centres,
                rough,
                on_iteration=start.history.append if recording else None,
            )
            for start in candidates
        ]
    )

    # Only a restart that beats all before it goes on. That is about ln(restarts) of them, and
    # more restarts can only add to them, so they never give a worse result.
    progress.stage("Escaping local optima")
    records, escapes, record = [], [], math.inf
    for number, (candidate, run) in enumerate(zip(candidates, settled, strict=True)):
        if run.sse < record * (1 - effort.least_gain):
            record = run.sse
            records.append(candidate)
            breaths = effort.breaths(source, sample, run)
            luck = np.random.default_rng([settings.seed, number])
            report = candidate.history.append if recording else None
            escapes.append(breathe(sample, run, breaths, effort.patience, rough, luck, report))
    for candidate, escaped in zip(records, sample.run_together(escapes), strict=True):
        candidate.centres, candidate.partition = escaped.centres, escaped
        del candidate.history[-1:]  # The run on all rows starts by recording this again.
    return records, source.n_rows if whole else min(sample.n_rows, source.n_rows - 1)


def _sample_to_search(
    source: Source, k: int, effort: Effort, generator: np.random.Generator
) -> tuple[Source, bool]:
    """The rows to search on, and whether they stand for every row exactly."""
    size = effort.sample_size(source, k)
    affordable = max(4 * k, source.spare_bytes // (2 * source.n_columns * source.dtype.itemsize))
    if size > affordable and source.keeps_caches and source.n_rows <= 2 * size:
        return source, True
    size = min(size, affordable)
    return draw_sample(
        source, size, k, generator, favour_far=effort.finishes
    ), source.n_rows <= size


def _reporter(
    candidate: _Candidate, settings: Settings, progress: Progress
) -> Callable[[Iteration], None] | None:
    if not (settings.keep_history or progress.wants_iterations):
        return None
    numbers = itertools.count()

    def report(iteration: Iteration) -> None:
        progress.iteration(next(numbers), iteration.sse)
        if settings.keep_history:
            candidate.history.append(iteration)

    return report
