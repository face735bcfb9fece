"""A mixture from start to finish: try several starts on a sample, then go on with all rows."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from covey.engine.methods.base import require_enough_rows
from covey.engine.methods.mixture import starts
from covey.engine.methods.mixture.column_stats import ColumnStats, measure_columns
from covey.engine.methods.mixture.em import CovarianceFloor, EMRun, expectation_maximisation
from covey.engine.methods.mixture.gaussians import Mixture, is_diagonal
from covey.engine.progress import SILENT, History, Progress
from covey.engine.sources.base import Driver, Source
from covey.errors import InputError

# Judgements, which trade the time of a fit against its likelihood.
STARTS = 4
_LEAST_SAMPLE, _AMPLE_SAMPLE, _SAMPLE_ROWS_PER_COMPONENT = 4096, 8192, 256
_POLISH = 0.1  # of `tol`: how far the best start is taken on the sample

_MOST_ENTRIES = 2**28  # 2 GB of covariances, of which a pass needs several copies


@dataclass(frozen=True)
class MixtureSettings:
    k: int
    covariance_type: str = "full"
    seeding: str = "kmeans"  # a key of `SEEDINGS_BY_NAME`
    starts: int = STARTS
    # Any of a start's "weights", "means" and "covariances", to use in place of those drawn.
    given: dict[str, Any] = field(default_factory=dict)
    previous: float = -math.inf  # the log-likelihood of the run that a given start continues
    reg_covar: float | None = None
    floor: CovarianceFloor | None = None  # in place of the one that follows from `reg_covar`
    max_iter: int = 100
    tol: float = 1e-3
    seed: int = 0
    measure: bool = True  # whether to spend a pass on the result's own log-likelihood


def run_em(
    source: Source,
    settings: MixtureSettings,
    progress: Progress = SILENT,
    stats: ColumnStats | None = None,
) -> EMRun:
    """`progress` hears of the winning run's mixtures on all rows, in order."""
    k, kind, given = settings.k, settings.covariance_type, settings.given
    require_enough_rows(source.n_rows, k, "components")
    if not is_diagonal(kind) and k * source.n_columns**2 > _MOST_ENTRIES:
        raise InputError(
            f"{k} {kind} covariances of {source.n_columns:,} columns would need more than "
            f"{_MOST_ENTRIES:,} numbers. Use diagonal covariances, or fewer columns."
        )
    progress.stage("Sampling")
    stats = stats or measure_columns(source)
    floor = settings.floor or stats.floor(kind, settings.reg_covar)
    settings = replace(settings, floor=floor)
    if len(given) == 3:
        start = Mixture(**given, covariance_type=kind)
    elif "means" in given or (k == 1 and stats.complete):
        centres = starts.StartingCentres(given.get("means", stats.means[None]))
        nearest = source.run(starts.mixture_around(source, centres, stats, kind, floor))
        start = replace(nearest, **given)
    else:
        progress.stage("Seeding")
        size = _sample_size(source, settings)
        if source.n_rows <= size:
            best = _best_of_starts(source, size, stats, settings, progress)
            return replace(best, total_weight=source.total_weight)
        start = _best_of_starts(source, size, stats, replace(settings, measure=False)).mixture
    progress.stage("Fitting all rows")
    return source.run(_em(source, start, settings, progress))


def _em(
    source: Source, start: Mixture, settings: MixtureSettings, progress: Progress
) -> Driver[EMRun]:
    assert settings.floor
    return expectation_maximisation(
        source,
        start,
        settings.floor,
        settings.max_iter,
        settings.tol,
        previous=settings.previous,
        measure=settings.measure,
        progress=progress,
    )


def _sample_size(source: Source, settings: MixtureSettings) -> int:
    """Enough rows to estimate every covariance. All of them, if that is little more."""
    columns = source.n_columns
    each = 4 * columns if is_diagonal(settings.covariance_type) else 32 * columns
    share = min(max(source.n_rows // 8, _LEAST_SAMPLE), _AMPLE_SAMPLE)
    wanted = max(share, settings.k * max(_SAMPLE_ROWS_PER_COMPONENT, each))
    affordable = max(4 * settings.k, source.spare_bytes // (32 * columns))
    return min(source.n_rows if source.n_rows < 1.5 * wanted else wanted, affordable)


def _likeliest_sound(runs: list[EMRun], n_rows: int) -> int:
    """The likeliest run, of those with no more degenerate components than the first.

    A component with too few rows to span the columns owes its likelihood to the floor alone.
    """
    kind, columns = runs[0].mixture.covariance_type, runs[0].mixture.means.shape[1]
    needed = {"tied": 0, "full": columns + 1}.get(kind, 2)
    degenerate = [np.count_nonzero(run.mixture.weights * n_rows < needed - 0.5) for run in runs]
    sound = [number for number, count in enumerate(degenerate) if count <= degenerate[0]]
    return max(sound, key=lambda number: runs[number].log_likelihood)


def _best_of_starts(
    source: Source,
    size: int,
    stats: ColumnStats,
    settings: MixtureSettings,
    progress: Progress = SILENT,
) -> EMRun:
    """Run EM from every start on a sample, and take the best run somewhat further."""
    k, kind, generator = settings.k, settings.covariance_type, np.random.default_rng(settings.seed)
    sample = starts.sample_rows(source, stats, size, k, kind, generator)
    rows, count = sample.rows, settings.starts if k > 1 else 1
    drawn = starts.draw_centres(sample, stats, k, settings.seeding, count, generator)
    histories = [History() for _ in drawn]
    trial = replace(settings, measure=not settings.max_iter)

    def attempt(centres: starts.StartingCentres, history: History) -> Driver[EMRun]:
        assert settings.floor
        if settings.seeding == "random":
            start = starts.overlapping_at(centres, stats, kind)
        else:
            start = yield from starts.mixture_around(rows, centres, stats, kind, settings.floor)
        start = replace(start, **settings.given) if settings.given else start
        listener = history if progress.wants_iterations else SILENT
        return (yield from _em(rows, start, trial, listener))

    runs = rows.run_together(list(map(attempt, drawn, histories)))
    winner = _likeliest_sound(runs, rows.n_rows)
    best, tol = runs[winner], settings.tol * _POLISH
    for iteration in histories[winner].iterations[: best.iterations]:
        progress.iteration(iteration)
    before = best.log_likelihoods
    settled = best.iterations > 1 and before[-1] - before[-2] < tol
    left = 0 if settled else settings.max_iter - best.iterations
    polishing = replace(settings, max_iter=left, tol=tol, previous=best.log_likelihood)
    end = rows.run(_em(rows, best.mixture, polishing, progress))
    return replace(end, log_likelihoods=before + end.log_likelihoods, converged=best.converged)
