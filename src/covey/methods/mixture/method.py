"""A Gaussian mixture from start to finish: try starts on a sample, then finish on all rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.methods.base import Fit, Method, Snapshot, require_enough_rows
from covey.methods.mixture import starts as seeding
from covey.methods.mixture.column_stats import ColumnStats, measure_columns
from covey.methods.mixture.em import (
    CovarianceFloor,
    EMRun,
    MixtureIteration,
    expectation_maximisation,
)
from covey.methods.mixture.gaussians import Mixture, is_diagonal
from covey.methods.mixture.model import Components, Subspace
from covey.methods.model import Model
from covey.methods.options import FitOptions
from covey.progress import SILENT, History, Iteration, Progress
from covey.sources.base import Driver, Source
from covey.sources.memory import MemorySource
from covey.sources.sampling import plain_sample

STARTS = 4
_LEAST_SAMPLE, _AMPLE_SAMPLE, _SAMPLE_ROWS_PER_COMPONENT = 4096, 8192, 256
_MOST_ENTRIES = 2**28  # 2 GB, of which a pass needs several copies
_POLISH = 0.1  # of `tol`: how far the best start is taken on the sample

_TYPE_ROWS = 4096  # on which the covariance type is chosen
# From a random start, a run often crosses a plateau before it settles.
_PLAIN_MAX_ITER, _PLAIN_TOL = 500, 1e-6
_PLAIN_SEEDINGS = {"random": "random_from_data", "random-partition": "random"}


@dataclass(frozen=True)
class MixtureMethod(Method):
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

    model_type = Components

    @classmethod
    def from_options(cls, options: FitOptions, source: Source) -> Method:
        return TableMixture.from_options(options, source)

    def fit(self, source: Source, progress: Progress = SILENT) -> Fit[Components]:
        return fit_of(run_em(source, self, progress), source)

    def snapshots(self, source: MemorySource, fit: Fit[Model], rows: Array) -> list[Snapshot]:
        run_em(source, replace(self, measure=True), history := History())
        snapshots = []
        for number, step in enumerate(history.iterations):
            assert isinstance(step, MixtureIteration)
            model, last = Components.of(step.mixture), step is history.iterations[-1]
            action = "Start" if not number else "End" if last else f"Step {number}"
            title, every = f"{action}: log-likelihood {-step.loss:.3f}", np.arange(self.k)
            snapshots.append(
                Snapshot(title, model.label(rows), model.centres, every, None, model.covariances)
            )
        return snapshots


@dataclass(frozen=True)
class TableMixture(Method):
    """A mixture of a table's measurements, with the covariance type that suits them."""

    k: int
    seed: int = 0
    discrete: tuple[int, ...] = ()  # flags and dummies, on which a Gaussian would collapse

    @classmethod
    def from_options(cls, options: FitOptions, source: Source) -> Method:
        return cls(options.k or 1, options.seed, options.discrete)

    def _subspace(self, source: Source) -> Subspace:
        columns = np.setdiff1d(np.arange(source.n_columns), self.discrete)
        if not len(columns):
            raise InputError("A Gaussian mixture needs columns of numbers, not only categories.")
        return Subspace(source.n_columns, columns)

    def _sample(self, source: Source, size: int) -> Array:
        return plain_sample(source, size, np.random.default_rng(self.seed))

    def measurements(self, source: Source) -> Source:
        """The rows without their discrete columns; a sample of them, if they are not in memory."""
        if not self.discrete:
            return source
        size = source.spare_bytes // (32 * source.n_columns)
        rows = source.rows if isinstance(source, MemorySource) else self._sample(source, size)
        return MemorySource(self._subspace(source)(rows), k=64)

    def fit(self, source: Source, progress: Progress = SILENT) -> Fit[Model]:
        sample = MemorySource(self._subspace(source)(self._sample(source, _TYPE_ROWS)))
        kind = best_covariance_type(sample, min(self.k, sample.n_rows), self.seed)
        method = MixtureMethod(self.k, kind, seed=self.seed, measure=False)
        return self.finish(source, method.fit(self.measurements(source), progress), progress)

    def finish(self, source: Source, tried: Fit[Model], progress: Progress) -> Fit[Model]:
        if not self.discrete:
            return tried
        model = tried.model
        assert isinstance(model, Components)
        subspace = self._subspace(source)
        means = np.tile(self._sample(source, _TYPE_ROWS).mean(axis=0), (model.n_clusters, 1))
        means[:, subspace.columns] = model.means
        note = "The mixture was fitted on the numbers alone, without flags and categories."
        return replace(tried, model=replace(model, means=means, subspace=subspace), notes=(note,))

    def from_plain_start(self, source: MemorySource, seeding: str) -> Method:
        seeding = _PLAIN_SEEDINGS.get(seeding, seeding)
        return MixtureMethod(
            self.k, seeding=seeding, max_iter=_PLAIN_MAX_ITER, tol=_PLAIN_TOL, seed=self.seed
        )


def best_covariance_type(rows: Source, k: int, seed: int) -> str:
    """By BIC. With many columns and few rows, a full matrix for each component costs too much."""
    runs = (
        run_em(rows, MixtureMethod(k, kind, starts=2, seed=seed))
        for kind in (["full"] if rows.n_columns <= 3 else ["full", "diag", "tied"])
    )
    return min(runs, key=lambda run: run.bic).mixture.covariance_type


def fit_of(run: EMRun, source: Source) -> Fit[Components]:
    model, losses = Components.of(run.mixture), tuple(-value for value in run.log_likelihoods)
    return Fit(model, source.n_rows, run.iterations, run.converged, losses=losses)


def run_em(
    source: Source,
    method: MixtureMethod,
    progress: Progress = SILENT,
    stats: ColumnStats | None = None,
) -> EMRun:
    """`progress` hears of the winning run's mixtures on all rows, in order.

    `stats` is the source's measure_columns, if the caller has it already.
    """
    on_iteration = progress.iteration if progress.wants_iterations else None
    k, kind, given = method.k, method.covariance_type, method.given
    require_enough_rows(source.n_rows, k, "components")
    if not is_diagonal(kind) and k * source.n_columns**2 > _MOST_ENTRIES:
        raise InputError(
            f"{k} {kind} covariances of {source.n_columns:,} columns would need more than "
            f"{_MOST_ENTRIES:,} numbers. Use diagonal covariances, or fewer columns."
        )
    progress.stage("Sampling")
    stats = stats or measure_columns(source)
    floor = method.floor or stats.floor(kind, method.reg_covar)
    if len(given) == 3:
        start = Mixture(**given, covariance_type=kind)
    elif "means" in given or (k == 1 and stats.complete):
        centres = seeding.StartingCentres(given.get("means", stats.means[None]))
        nearest = source.run(seeding.mixture_around(source, centres, stats, kind, floor))
        start = replace(nearest, **given)
    else:
        size = _sample_size(source, method)
        whole = source.n_rows <= size
        searching = method if whole else replace(method, measure=False)
        best = _search(
            source, size, stats, floor, searching, progress, on_iteration if whole else None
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
            method.max_iter,
            method.tol,
            previous=method.previous,
            measure=method.measure,
            on_iteration=on_iteration,
        )
    )


def _sample_size(source: Source, method: MixtureMethod) -> int:
    """Enough rows to estimate every covariance. All of them, if that is little more."""
    columns = source.n_columns
    each = 4 * columns if is_diagonal(method.covariance_type) else 32 * columns
    share = min(max(source.n_rows // 8, _LEAST_SAMPLE), _AMPLE_SAMPLE)
    wanted = max(share, method.k * max(_SAMPLE_ROWS_PER_COMPONENT, each))
    affordable = max(4 * method.k, source.spare_bytes // (32 * columns))
    return min(source.n_rows if source.n_rows < 1.5 * wanted else wanted, affordable)


def _likeliest_sound(fits: list[EMRun], n_rows: int) -> int:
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
    stats: ColumnStats,
    floor: CovarianceFloor,
    method: MixtureMethod,
    progress: Progress,
    listener: Callable[[Iteration], None] | None,
) -> EMRun:
    """Run EM from every start on a sample, and take the best run somewhat further."""
    k, kind, generator = method.k, method.covariance_type, np.random.default_rng(method.seed)
    sample = seeding.sample_rows(source, stats, size, k, kind, generator)
    progress.stage("Seeding")
    rows, count = sample.rows, method.starts if k > 1 else 1
    drawn = seeding.draw_centres(sample, stats, k, method.seeding, count, generator)
    histories: list[list[MixtureIteration]] = [[] for _ in drawn]

    def attempt(centres: seeding.StartingCentres, history: list[MixtureIteration]) -> Driver[EMRun]:
        if method.seeding == "random":
            start = seeding.overlapping_at(centres, stats, kind)
        else:
            start = yield from seeding.mixture_around(rows, centres, stats, kind, floor)
        return (
            yield from expectation_maximisation(
                rows,
                replace(start, **method.given) if method.given else start,
                floor,
                method.max_iter,
                method.tol,
                measure=not method.max_iter,
                on_iteration=history.append if listener else None,
            )
        )

    fits = rows.run_together(list(map(attempt, drawn, histories)))
    winner = _likeliest_sound(fits, rows.n_rows)
    best = fits[winner]
    if listener:
        for iteration in histories[winner][: best.iterations]:
            listener(iteration)
    polished = (
        best.iterations > 1
        and best.log_likelihoods[-1] - best.log_likelihoods[-2] < method.tol * _POLISH
    )
    further = rows.run(
        expectation_maximisation(
            rows,
            best.mixture,
            floor,
            0 if polished else method.max_iter - best.iterations,
            method.tol * _POLISH,
            previous=best.log_likelihood,
            measure=method.measure,
            on_iteration=listener,
        )
    )
    return replace(
        further,
        log_likelihoods=best.log_likelihoods + further.log_likelihoods,
        converged=best.converged,
    )
