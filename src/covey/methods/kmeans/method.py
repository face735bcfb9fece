"""K-means from start to finish: search on a sample, then finish on all rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.methods.kmeans.efforts import EFFORTS, Effort, crowding
from covey.methods.kmeans.lloyd import Partition, Stopping, lloyd
from covey.methods.kmeans.search import Arena, Candidate, choose_arena, scouted_starts, search
from covey.methods.kmeans.sketching import sketch_of
from covey.methods.kmeans.unused_columns import Narrowing, WideningProgress, narrowing_of
from covey.neighbours.nearest_centre import nearest_labels
from covey.progress import SILENT, Iteration, Progress
from covey.sources.base import Source
from covey.sources.sphere import under_metric


@dataclass(frozen=True)
class Settings:
    k: int
    start: str | Sequence[Array] = "k-means++"  # a seeding's name, or given (k, d) starts
    restarts: int = 1  # of a seeding
    effort: Effort = EFFORTS["balanced"]
    max_iter: int = 300
    tol: float = 1e-4
    seed: int = 0
    keep_history: bool = False
    with_labels: bool = True
    resume: Iteration | None = None  # the last that `Progress` heard of before a fit was killed
    metric: str = "euclidean"  # or "cosine"; new rows are then labelled through `under_metric`


@dataclass(frozen=True)
class KMeansResult:
    partition: Partition  # measured on all rows
    labels: Array | None
    iterations: int
    trained_rows: int  # fewer than all only if the centres come from a sample
    history: tuple[Iteration, ...]
    arena: Arena | None  # what was searched on, if the effort keeps it


def require_enough_rows(rows: int, k: int) -> None:
    if k > rows:
        raise InputError(
            f"There are more clusters than rows: n_samples={rows} should be >= n_clusters={k}."
        )


def _require_directions(starts: Sequence[Array]) -> None:
    for start in starts:
        if not (nonzero := start.any(axis=1)).all():
            raise InputError(
                f"Initial centre {nonzero.argmin()} is all zero, so it has no direction for the "
                "cosine distance."
            )


def fit_kmeans(source: Source, settings: Settings, progress: Progress = SILENT) -> KMeansResult:
    require_enough_rows(source.n_rows, settings.k)
    starts = [] if isinstance(settings.start, str) else settings.start
    if not (settings.resume or source.spherical) and (narrowing := narrowing_of(source, starts)):
        return _fit_narrowed(narrowing, settings, progress)
    source = under_metric(source, settings.metric, many_passes=True)
    if source.spherical:
        _require_directions(starts)
    effort, arena, trained_rows = settings.effort, None, source.n_rows
    stopping = _finishing_rule(source, settings)
    if settings.resume:
        candidates = [Candidate(settings.resume.centres)]
        stopping = Stopping(max_iter=0) if settings.resume.last else stopping
    elif isinstance(settings.start, str) or effort.keeps_sample:
        generator = np.random.default_rng(settings.seed)
        progress.stage("Sampling")
        arena = choose_arena(source, settings.k, effort, generator)
        candidates = _search(arena, settings, generator, progress)
        if not (effort.finishes or arena.whole):
            stopping = replace(
                stopping, max_iter=min(effort.polish(source, settings.k), settings.max_iter)
            )
            trained_rows = (
                trained_rows if stopping.max_iter else min(arena.rows.n_rows, trained_rows - 1)
            )
        arena = arena if effort.keeps_sample else None
    else:
        candidates = [Candidate(start) for start in settings.start]

    partition, winner = _finish(source, candidates, stopping, settings, progress)
    if stopping.max_iter < settings.max_iter and partition.sse > 0 and partition.counts.min() == 0:
        # The sample lacked rare rows that could fill a cluster.
        stopping, trained_rows = _finishing_rule(source, settings), source.n_rows
        partition, winner = _finish(source, [winner], stopping, settings, progress)
    labels = partition.labels
    if labels is None and settings.with_labels:
        progress.stage("Labelling all rows")
        labels = nearest_labels(source, partition.centres)
    iterations = partition.iterations or winner.iterations
    return KMeansResult(partition, labels, iterations, trained_rows, tuple(winner.history), arena)


def _fit_narrowed(narrowing: Narrowing, settings: Settings, progress: Progress) -> KMeansResult:
    if not isinstance(settings.start, str):
        settings = replace(settings, start=[start[:, narrowing.kept] for start in settings.start])
    # The tolerance follows the mean variance of all columns.
    settings = replace(settings, tol=settings.tol * len(narrowing.kept) / narrowing.width)
    found = fit_kmeans(narrowing.source, settings, WideningProgress(progress, narrowing))
    return replace(
        found,
        partition=replace(found.partition, centres=narrowing.wide_centres(found.partition.centres)),
        history=tuple(map(narrowing.wide_iteration, found.history)),
        arena=found.arena and replace(found.arena, rows=narrowing.wide_source(found.arena.rows)),
    )


def _search(
    arena: Arena, settings: Settings, generator: np.random.Generator, progress: Progress
) -> list[Candidate]:
    effort, k = settings.effort, settings.k
    only_settling = replace(effort, passes=0, least_work=0)
    progress.stage("Seeding")
    if not isinstance(settings.start, str):
        starts, effort = list(settings.start), only_settling
    elif effort.finishes and (sketch := sketch_of(arena.rows, k, generator)):
        narrow = Arena(sketch.rows, arena.stands_for, whole=False)
        starts = [sketch.widened(c.centres) for c in _search(narrow, settings, generator, SILENT)]
        if arena.whole:
            return [Candidate(start) for start in starts]
        effort = only_settling
    else:
        starts = scouted_starts(arena, k, settings.start, settings.restarts, effort, generator)
    return search(
        arena, starts, effort, settings.max_iter, settings.seed, settings.keep_history, progress
    )


def _finishing_rule(source: Source, settings: Settings) -> Stopping:
    if not isinstance(settings.start, str):
        return Stopping(settings.max_iter, settings.tol)
    if source.keeps_caches:
        # A few far rows can make the variance, and so `tol` alone, far too lax.
        least_gain = settings.tol / 10 / crowding(settings.k, source.n_columns)
        return Stopping(settings.max_iter, settings.tol, least_gain)
    # Every pass reads the files again, and the search has left little to gain.
    return Stopping(settings.max_iter, math.inf, least_gain=settings.tol * 10)


def _finish(
    source: Source,
    candidates: list[Candidate],
    stopping: Stopping,
    settings: Settings,
    progress: Progress,
) -> tuple[Partition, Candidate]:
    progress.stage("Fitting all rows" if stopping.max_iter else "Measuring all rows")
    runs = [
        lloyd(
            source,
            candidate.centres,
            stopping,
            with_labels=settings.with_labels and len(candidates) == 1,
            on_iteration=_reporter(candidate, settings, progress),
        )
        for candidate in candidates
    ]
    finished = zip(source.run_together(runs), candidates, strict=True)
    return min(finished, key=lambda pair: pair[0].sse)


def _reporter(
    candidate: Candidate, settings: Settings, progress: Progress
) -> Callable[[Iteration], None] | None:
    if not (settings.keep_history or progress.wants_iterations):
        return None

    def report(iteration: Iteration) -> None:
        progress.iteration(iteration)
        if settings.keep_history:
            candidate.history.append(iteration)

    return report
