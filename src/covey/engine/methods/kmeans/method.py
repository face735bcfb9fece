"""K-means from start to finish: search on a sample, then finish on all rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Snapshot, require_enough_rows
from covey.engine.methods.candidates import Candidate, SamplePoints, Search, numbered
from covey.engine.methods.centres import CentreFit, CentreMethod
from covey.engine.methods.kmeans.backends import backend_for
from covey.engine.methods.kmeans.breathing import breathe, split
from covey.engine.methods.kmeans.efforts import EFFORTS, Effort, crowding
from covey.engine.methods.kmeans.lloyd import Stopping, lloyd
from covey.engine.methods.kmeans.many_centres import are_many
from covey.engine.methods.kmeans.model import NearestMean
from covey.engine.methods.kmeans.restarts import (
    Restart,
    TrainingSample,
    draw_starts,
    improve_starts,
    search_for_many,
    starts_after_trials,
    training_sample,
)
from covey.engine.methods.kmeans.sketching import sketch_of
from covey.engine.methods.kmeans.snapshots import kmeans_snapshots
from covey.engine.methods.kmeans.unused_columns import Narrowing, WideningProgress, narrowing_of
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.methods.partition import Partition
from covey.engine.notes import ResumedFromCheckpoint
from covey.engine.progress import SILENT, Iteration, Progress
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource, row_work
from covey.engine.sources.sphere import under_metric
from covey.errors import InputError

# These limits are judgements. While k is being chosen, runs need only rank the values of k.
_ROUGH = Stopping(max_iter=100, least_gain=1e-3)
_FINE = Stopping(max_iter=300, least_gain=1e-5)
# Multiply-adds in a pass, about a millisecond's: below this, nobody would notice ten restarts.
_SMALL_TABLE_WORK = 2**26
_ENOUGH_ROWS_PER_CENTRE = 48  # With fewer, even the fast effort moves many centres on all rows.
_PLAIN_STARTS = 4  # so that a run which is drawn seldom ends in a poor optimum


@dataclass(frozen=True)
class KMeansMethod(CentreMethod):
    k: int
    start: str | Sequence[Array] = "k-means++"  # a seeding's name, or given (k, d) starts
    restarts: int = 1  # of a seeding
    effort: Effort = EFFORTS["balanced"]
    max_iter: int = 300
    tol: float = 1e-4
    seed: int = 0
    keep_history: bool = False
    with_labels: bool = True
    resume: Iteration | None = None  # the last that an interrupted fit reported to its `Progress`
    metric: str = "euclidean"  # or "cosine"

    range_rows = 8192

    @classmethod
    def from_options(cls, options: FitOptions, source: Source, context: FitContext) -> Self:
        k = options.k or 1
        effort = EFFORTS[options.effort]
        work = source.n_rows * row_work(source.n_columns, k)
        return cls(
            k,
            restarts=10 if effort.finishes and work < _SMALL_TABLE_WORK else 1,
            effort=effort,
            seed=options.seed,
            with_labels=False,
            resume=context.resume,
            metric=options.distance,
        )

    def fit(self, source: Source, progress: Progress = SILENT) -> CentreFit:
        require_enough_rows(source.n_rows, self.k)
        starts = [] if isinstance(self.start, str) else self.start
        if not (self.resume or source.spherical) and (narrowing := narrowing_of(source, starts)):
            return _fit_narrowed(narrowing, self, progress)
        return _fit(self.view(source), self, progress)

    @property
    def least_squares(self) -> bool:
        return self.metric == "euclidean"

    def view(self, source: Source) -> Source:
        return under_metric(source, self.metric, many_passes=True)

    def model_of(self, found: Partition) -> NearestMean:
        return NearestMean(found.centres, self.metric)

    def grow(
        self, rows: MemorySource, last: Partition | None, k: int, generator: np.random.Generator
    ) -> Partition:
        source = self.view(rows)
        if last is None:
            return self.converge(source, [rows.rows[:1]])[0]
        worst = last.within.argsort()[len(last.centres) - k :]
        found = source.run(lloyd(source, split(last, worst, generator), _ROUGH))
        return source.run(breathe(source, found, 2, 1, _ROUGH, generator))

    def converge(
        self, source: Source, starts: Sequence[Array], fully: bool = False
    ) -> list[Partition]:
        stopping = _FINE if fully and source.keeps_caches else _ROUGH
        return source.run_together([lloyd(source, start, stopping) for start in starts])

    @classmethod
    def candidates(cls, search: Search) -> Iterator[Candidate]:
        points = search.points
        for partition in grown_partitions(points.source, search.counts)[1:]:
            labels = backend_for(points.source).labels(partition.centres)[points.of_row]
            yield Candidate(numbered(labels), partial(quick_labels, k=len(partition.centres)))

    def from_plain_start(self, source: MemorySource, seeding: str) -> Self:
        generator = np.random.default_rng(self.seed)
        starts = draw_starts(source, self.k, seeding, _PLAIN_STARTS, self.effort, generator)
        return replace(self, start=starts, keep_history=True)

    def snapshots(self, source: MemorySource, fit: CentreFit, rows: Array) -> list[Snapshot]:
        history = fit.history or replace(self, keep_history=True).fit(source).history
        return kmeans_snapshots(rows, history, self.metric)


def grown_partitions(source: MemorySource, counts: Sequence[int]) -> list[Partition]:
    """Return k-means with one centre and then with each count. Every fit is grown from the last."""
    method = KMeansMethod(1)
    generator = np.random.default_rng(0)
    last = method.grow(source, None, 1, generator)
    partitions = [last]
    for count in counts:
        while len(last.centres) < min(count, source.n_rows):
            # A step splits each cluster once at most.
            last = method.grow(source, last, min(count, 2 * len(last.centres)), generator)
        if last is not partitions[-1]:
            partitions.append(last)
    return partitions


def quick_labels(points: SamplePoints, k: int) -> Array:
    method = KMeansMethod(min(k, len(points.distinct)), effort=EFFORTS["fast"])
    return method.fit(points.source).model.predict(points.source)[points.of_row]


def _require_directions(starts: Sequence[Array]) -> None:
    for start in starts:
        if not (nonzero := start.any(axis=1)).all():
            raise InputError(
                f"Initial centre {nonzero.argmin()} is all zero, so it has no direction for the "
                "cosine distance."
            )


@dataclass(frozen=True)
class _Starts:
    """What the search has found, and how it is to be finished on all rows."""

    restarts: list[Restart]
    stopping: Stopping
    sample: TrainingSample | None = None


def _fit(source: Source, method: KMeansMethod, progress: Progress) -> CentreFit:
    if source.spherical and not isinstance(method.start, str):
        _require_directions(method.start)
    starts = _starts(source, method, progress)
    sample = starts.sample
    partition, winner = _finish(source, starts.restarts, starts.stopping, method, progress)
    labels = partition.labels
    if labels is None and method.with_labels:
        progress.stage("Labelling all rows")
        labels = backend_for(source).labels(partition.centres)

    trained_rows = source.n_rows
    if sample and not (sample.whole or partition.iterations):
        trained_rows = min(sample.rows.n_rows, source.n_rows - 1)
    iterations = partition.iterations or winner.iterations
    found = replace(partition, labels=labels, trained_rows=trained_rows, iterations=iterations)
    return replace(
        method.fit_of(found),
        history=tuple(winner.history),
        sample=sample.rows if sample and method.effort.keeps_sample else None,
        notes=(ResumedFromCheckpoint(),) if method.resume else (),
    )


def _starts(source: Source, method: KMeansMethod, progress: Progress) -> _Starts:
    effort, k = method.effort, method.k
    stopping = _finishing_rule(source, method)
    if method.resume:
        if method.resume.last:
            stopping = replace(stopping, max_iter=0)
        return _Starts([Restart(method.resume.centres)], stopping)
    if not (isinstance(method.start, str) or effort.keeps_sample):
        return _Starts([Restart(start) for start in method.start], stopping)

    generator = np.random.default_rng(method.seed)
    progress.stage("Sampling")
    if isinstance(method.start, str) and are_many(source, k):
        sample, restarts = search_for_many(source, k, effort, method.restarts, generator)
        if sample.whole:
            # A round of that search costs less than a pass, and gains more.
            stopping = replace(stopping, least_gain=method.tol * 100)
        if not effort.finishes:
            few_rows = not sample.whole and sample.rows.n_rows < _ENOUGH_ROWS_PER_CENTRE * k
            passes = min(2 if few_rows else 0, method.max_iter)
            stopping = replace(stopping, max_iter=passes, repairs=1)
        return _Starts(restarts, stopping, sample)

    sample = training_sample(source, k, effort, generator)
    restarts = _search(sample, method, generator, progress)
    if not (effort.finishes or sample.whole):
        # The sample may lack rare rows that could fill a cluster.
        passes = min(effort.polish(source, k), method.max_iter)
        stopping = replace(stopping, max_iter=passes, repairs=method.max_iter - passes)
    return _Starts(restarts, stopping, sample)


def _fit_narrowed(narrowing: Narrowing, method: KMeansMethod, progress: Progress) -> CentreFit:
    if not isinstance(method.start, str):
        method = replace(method, start=[start[:, narrowing.kept] for start in method.start])
    # The tolerance follows the mean variance of all columns.
    method = replace(method, tol=method.tol * len(narrowing.kept) / narrowing.width)
    fit = method.fit(narrowing.source, WideningProgress(progress, narrowing))
    return replace(
        method.fit_of(replace(fit.partition, centres=narrowing.wide_centres(fit.model.centres))),
        history=tuple(map(narrowing.wide_iteration, fit.history)),
        sample=fit.sample and narrowing.wide_source(fit.sample),
    )


def _search(
    sample: TrainingSample, method: KMeansMethod, generator: np.random.Generator, progress: Progress
) -> list[Restart]:
    effort = method.effort
    k = method.k
    only_settling = replace(effort, passes=0, least_work=0)
    progress.stage("Seeding")
    if not isinstance(method.start, str):
        starts = list(method.start)
        effort = only_settling
    elif effort.finishes and (sketch := sketch_of(sample.rows, k, generator)):
        narrow = TrainingSample(sketch.rows, sample.input_rows, whole=False)
        found = _search(narrow, method, generator, SILENT)
        starts = [sketch.projection.back(restart.centres) for restart in found]
        if sample.whole:
            return [Restart(start) for start in starts]
        effort = only_settling
    else:
        starts = starts_after_trials(
            sample.rows, k, method.start, method.restarts, effort, generator
        )
    return improve_starts(
        sample, starts, effort, method.max_iter, method.seed, method.keep_history, progress
    )


def _finishing_rule(source: Source, method: KMeansMethod) -> Stopping:
    if not isinstance(method.start, str):
        return Stopping(method.max_iter, method.tol)
    if source.keeps_caches and not are_many(source, method.k):
        # A few far rows can make the variance, and so `tol` alone, far too lax.
        least_gain = method.tol / 10 / crowding(method.k, source.n_columns)
        return Stopping(method.max_iter, method.tol, least_gain)
    # A pass reads the files again or meets many centres, and the search has left little to gain.
    return Stopping(method.max_iter, math.inf, least_gain=method.tol * 10, few_passes=True)


def _finish(
    source: Source,
    restarts: list[Restart],
    stopping: Stopping,
    method: KMeansMethod,
    progress: Progress,
) -> tuple[Partition, Restart]:
    progress.stage("Fitting all rows" if stopping.max_iter else "Measuring all rows")
    runs = [
        lloyd(
            source,
            restart.centres,
            stopping,
            with_labels=method.with_labels and len(restarts) == 1,
            on_iteration=_reporter(restart, method, progress),
        )
        for restart in restarts
    ]
    finished = zip(source.run_together(runs), restarts, strict=True)
    return min(finished, key=lambda pair: pair[0].loss)


def _reporter(
    restart: Restart, method: KMeansMethod, progress: Progress
) -> Callable[[Iteration], None] | None:
    if not (method.keep_history or progress.wants_iterations):
        return None

    def report(iteration: Iteration) -> None:
        progress.iteration(iteration)
        if method.keep_history:
            restart.history.append(iteration)

    return report
