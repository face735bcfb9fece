"""A Gaussian mixture from start to finish: try starts on a sample, then finish on all rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.methods.mixture import starts as seeding
from covey.methods.mixture.column_stats import Survey, survey
from covey.methods.mixture.em import (
    Floor,
    MixtureFit,
    MixtureIteration,
    expectation_maximisation,
)
from covey.methods.mixture.gaussians import Mixture, is_diagonal
from covey.progress import SILENT, Progress
from covey.sources.base import Driver, Source

STARTS = 4
_LEAST_SAMPLE, _AMPLE_SAMPLE, _SAMPLE_ROWS_PER_COMPONENT = 4096, 8192, 256
_MOST_ENTRIES = 2**28  # 2 GB, of which a pass needs several copies
_POLISH = 0.1  # of `tol`: how far the best start is taken on the sample

Listener = Callable[[MixtureIteration], None]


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
    floor: Floor | None = None  # in place of the one that follows from `reg_covar`
    max_iter: int = 100
    tol: float = 1e-3
    seed: int = 0
    measure: bool = True  # whether to spend a pass on the result's own log-likelihood


def fit_mixture(
    source: Source,
    settings: MixtureSettings,
    progress: Progress = SILENT,
    on_iteration: Listener | None = None,
    seen: Survey | None = None,
) -> MixtureFit:
    """`on_iteration` hears of the winning run's mixtures on all rows, in order.

    `seen` is the source's survey, if the caller has it already.
    """
    k, kind, given = settings.k, settings.covariance_type, settings.given
    if k > source.n_rows:
        raise InputError(
            "There are more components than rows: "
            f"n_samples={source.n_rows} should be >= n_components={k}."
        )
    if not is_diagonal(kind) and k * source.n_columns**2 > _MOST_ENTRIES:
        raise InputError(
            f"{k} {kind} covariances of {source.n_columns:,} columns would need more than "
            f"{_MOST_ENTRIES:,} numbers. Use diagonal covariances, or fewer columns."
        )
    progress.stage("Sampling")
    seen = seen or survey(source)
    floor = settings.floor or seen.floor(kind, settings.reg_covar)
    if len(given) == 3:
        start = Mixture(**given, covariance_type=kind)
    elif "means" in given or (k == 1 and seen.complete):
        centres = seeding.Centres(given.get("means", seen.means[None]))
        nearest = source.run(seeding.mixture_around(source, centres, seen, kind, floor))
        start = replace(nearest, **given)
    else:
        size = _sample_size(source, settings)
        whole = source.n_rows <= size
        searching = settings if whole else replace(settings, measure=False)
        best = _search(
            source, size, seen, floor, searching, progress, on_iteration if whole else None
        )
        if whole:
            return replace(best, total_weight=source.total_weight)
        start = best.mixture
    progress.stage("Fitting all rows")
    return source.run(
        expectation_maximisation(
            source,
            start,
            floor,
            settings.max_iter,
            settings.tol,
            previous=settings.previous,
            measure=settings.measure,
            on_iteration=on_iteration,
        )
    )


def _sample_size(source: Source, settings: MixtureSettings) -> int:
    """Enough rows to estimate every covariance. All of them, if that is little more."""
    columns = source.n_columns
    each = 4 * columns if is_diagonal(settings.covariance_type) else 32 * columns
    share = min(max(source.n_rows // 8, _LEAST_SAMPLE), _AMPLE_SAMPLE)
    wanted = max(share, settings.k * max(_SAMPLE_ROWS_PER_COMPONENT, each))
    affordable = max(4 * settings.k, source.spare_bytes // (32 * columns))
    return min(source.n_rows if source.n_rows < 1.5 * wanted else wanted, affordable)


def _likeliest_sound(fits: list[MixtureFit], n_rows: int) -> int:
    """The likeliest fit, of those with no more starved components than the first start's.

    A component with too few rows to span the columns owes its likelihood to the floor alone.
    """
    kind, columns = fits[0].mixture.covariance_type, fits[0].mixture.means.shape[1]
    needed = {"tied": 0, "full": columns + 1}.get(kind, 2)
    starved = [np.count_nonzero(fit.mixture.weights * n_rows < needed - 0.5) for fit in fits]
    sound = [number for number, count in enumerate(starved) if count <= starved[0]]
    return max(sound, key=lambda number: fits[number].log_likelihood)


def _search(
    source: Source,
    size: int,
    seen: Survey,
    floor: Floor,
    settings: MixtureSettings,
    progress: Progress,
    listener: Listener | None,
) -> MixtureFit:
    """Run EM from every start on a sample, and take the best run somewhat further."""
    k, kind, generator = settings.k, settings.covariance_type, np.random.default_rng(settings.seed)
    sample = seeding.sample_rows(source, seen, size, k, kind, generator)
    progress.stage("Seeding")
    rows, count = sample.rows, settings.starts if k > 1 else 1
    drawn = seeding.draw_centres(sample, seen, k, settings.seeding, count, generator)
    histories: list[list[MixtureIteration]] = [[] for _ in drawn]

    def attempt(centres: seeding.Centres, history: list[MixtureIteration]) -> Driver[MixtureFit]:
        if settings.seeding == "random":
            start = seeding.overlapping_at(centres, seen, kind)
        else:
            start = yield from seeding.mixture_around(rows, centres, seen, kind, floor)
        return (
            yield from expectation_maximisation(
                rows,
                replace(start, **settings.given) if settings.given else start,
                floor,
                settings.max_iter,
                settings.tol,
                measure=not settings.max_iter,
                on_iteration=history.append if listener else None,
            )
        )

    fits = rows.run_together(list(map(attempt, drawn, histories)))
    winner = _likeliest_sound(fits, rows.n_rows)
    best = fits[winner]
    if listener:
        for iteration in histories[winner][: best.iterations]:
            listener(iteration)
    polished = best.iterations > 1 and best.climb[-1] - best.climb[-2] < settings.tol * _POLISH
    further = rows.run(
        expectation_maximisation(
            rows,
            best.mixture,
            floor,
            0 if polished else settings.max_iter - best.iterations,
            settings.tol * _POLISH,
            previous=best.log_likelihood,
            measure=settings.measure,
            on_iteration=listener,
        )
    )
    return replace(further, climb=best.climb + further.climb, converged=best.converged)
