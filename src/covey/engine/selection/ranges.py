"""A fit for each k from 1 up, and the table of their scores beside the chosen k."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import EMFit, Fit, Method, make_method
from covey.engine.methods.centres import CentreMethod
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.kmeans.minibatch import MiniBatchMethod
from covey.engine.methods.latent_class.model import Classes, ExpectClasses
from covey.engine.methods.mixture.column_stats import measure_columns, sample_columns
from covey.engine.methods.mixture.em import expectation_maximisation
from covey.engine.methods.mixture.fitting import MixtureSettings, run_em
from covey.engine.methods.mixture.method import TableMixture, best_covariance_type, fit_of
from covey.engine.methods.mixture.model import Components
from covey.engine.methods.model import Model
from covey.engine.methods.options import NO_CONTEXT, FitContext, FitOptions
from covey.engine.methods.partition import Partition
from covey.engine.progress import SILENT, Progress
from covey.engine.selection.assessment import Assessment
from covey.engine.selection.bounds import Bounds
from covey.engine.selection.choice import COLUMNS, Choice
from covey.engine.selection.evidence import SCORED_ROWS, row_count, score_models, score_partitions
from covey.engine.selection.sample import are_wild
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import side_by_side
from covey.errors import InputError

# What is shown, which decides nothing.
_USUAL_RANGE = 10  # values of k, at least
_BEYOND = 3  # past the chosen k
_MOST_SHOWN = 64  # k beside an automatic answer
_MIXTURE_ROWS = 8192  # on which the mixtures start


def _grown(method: CentreMethod, rows: Array, most: int, seed: int) -> list[Partition]:
    source = MemorySource(rows, k=_USUAL_RANGE)
    generator = np.random.default_rng(seed)
    partitions = [method.grow(source, None, 1, generator)]
    for k in range(2, most + 1):
        partitions.append(method.grow(source, partitions[-1], k, generator))
    return partitions


def _on_all_rows(
    source: Source, method: CentreMethod, starts: list[Array], chosen: int
) -> list[Partition]:
    fits = method.converge(source, starts)
    (fits[chosen - 1],) = method.converge(source, [fits[chosen - 1].centres], fully=True)
    for at in range(1, len(fits)):
        if fits[at].loss > fits[at - 1].loss:  # A spare centre is moved to where it helps.
            centres = fits[at - 1].centres
            (fits[at],) = method.converge(source, [np.r_[centres, centres[:1]]])
    return fits


def largest_shown(assessment: Assessment, k_max: int | None) -> int:
    """Return the largest k to show. A cluster for every row tells nothing, unless rows repeat."""
    points = assessment.sample.points
    k = assessment.k
    possible = min(len(points.distinct), len(points.rows) // 2)
    return max(k, min(k_max or max(_USUAL_RANGE, k + _BEYOND), possible))


def _directed(rows: Array, metric: str) -> Array:
    """Leave out rows of zeros, which have no direction. Fitting all rows names them."""
    return rows[rows.any(axis=1)] if metric == "cosine" else rows


def sample_choice(assessment: Assessment) -> Choice | None:
    """Score k-means on the sample, to be shown beside another fit. Sparse rows are not scored."""
    if assessment.sample.source.sparse:
        return None
    sample = assessment.sample
    most = min(largest_shown(assessment, None), _MOST_SHOWN)
    method = KMeansMethod(1, metric=sample.metric)
    rows = sample.rows[:SCORED_ROWS]
    partitions = _grown(method, rows, min(most, len(rows)), 0)
    fits = {k: method.fit_of(partition) for k, partition in enumerate(partitions, 1)}
    table = score_partitions(assessment, method, partitions, len(rows))
    loss = "SSE" if method.least_squares else "distance"
    return Choice(min(assessment.k, len(fits)), assessment.runner_up, table, fits, loss)


def choice_among(
    assessment: Assessment, source: Source, fits: Mapping[int, Fit[Model]], k: int, method: str
) -> Choice | None:
    """Score fits that were made already, of which `k` was chosen. Sparse rows are not scored."""
    if source.sparse:
        return None
    table = score_models(assessment, source, {count: fit.model for count, fit in fits.items()})
    # The fits are not kept, since they may hold a label for every row.
    return Choice(k, None, table, {}, method=method)


def _without_missing_values(source: Source, seed: int) -> Source:
    """Return the source or, if values are missing, a sample's complete rows, unless few are."""
    drawn = sample_columns(source, _MIXTURE_ROWS, seed)
    if drawn.complete:
        return source
    rows = np.concatenate(drawn.rows)
    weights = np.concatenate(drawn.weights)
    whole = ~np.isnan(rows).any(axis=1)
    if whole.mean() > 1 / 4:
        return MemorySource(rows[whole], weights[whole])
    return MemorySource(np.where(np.isnan(rows), measure_columns(source).means, rows), weights)


def _without_wild_rows(source: Source, assessment: Assessment) -> Source:
    """Give such rows no weight, since each would take a cluster for itself."""
    if not (isinstance(source, MemorySource) and assessment.sample.metric == "euclidean"):
        return source
    wild = are_wild(source.rows, assessment.sample.rows)
    if not wild.any():
        return source
    weights = source.weights if len(source.weights) else 1.0
    return MemorySource(source.rows, np.where(wild, 0.0, weights), 32)


def _mixtures(
    source: Source, k: int, most: int, seed: int
) -> tuple[list[EMFit[Components]], list[float]]:
    """Return a mixture with each number of components, and the BIC of each."""
    drawn = sample_columns(source, _MIXTURE_ROWS, seed)
    sample = MemorySource(np.concatenate(drawn.rows), np.concatenate(drawn.weights))
    stats = measure_columns(sample)
    kind = best_covariance_type(sample, min(max(k, 2), most), seed)
    settings = [MixtureSettings(count, kind, seed=seed) for count in range(1, most + 1)]
    runs = side_by_side(partial(run_em, sample, stats=stats), settings)
    if source.n_rows > _MIXTURE_ROWS:
        runs = source.run_together(
            [expectation_maximisation(source, run.mixture, stats.floor(kind)) for run in runs]
        )
    bics = [run.mixture.bic(run.log_likelihood, row_count(source)) for run in runs]
    return [fit_of(run, source) for run in runs], bics


def _fit_each(source: Source, options: FitOptions, context: FitContext, most: int) -> list[Any]:
    """Fit each k from 1 by itself, as `covey cluster` would. The fits are the method's own kind."""
    methods = (make_method(replace(options, k=k), source, context) for k in range(1, most + 1))
    return [method.fit(source) for method in methods]


def _partitions(
    source: Source, options: FitOptions, method: CentreMethod, assessment: Assessment, most: int
) -> list[Partition]:
    rows = _directed(assessment.sample.rows[: max(method.range_rows, 16 * most)], method.metric)
    starts = [partition.centres for partition in _grown(method, rows, most, options.seed)]
    return _on_all_rows(method.view(source), method, starts, assessment.k)


def _class_bic(model: Model, source: Source) -> float:
    if not isinstance(model, Classes):
        return math.nan
    log_likelihood, _ = source.apply(ExpectClasses(model))
    return model.bic(float(log_likelihood) / source.total_weight, row_count(source))


def choose(
    source: Source,
    options: FitOptions,
    progress: Progress = SILENT,
    context: FitContext = NO_CONTEXT,
) -> Choice:
    """Fit the method for each k, and score those fits. The choice's models are the `Fit`s."""
    if not (entry := options.registration).takes_k:
        raise InputError(
            f"{entry.name} has no k to choose: it finds the number of clusters itself."
        )
    progress.stage("Looking for groups")
    complete = _without_missing_values(source, options.seed) if entry.missing_values else source
    assessment = Assessment(
        complete, options.distance, options.seed, Bounds.of(options, source.n_rows)
    )
    k = assessment.k
    most = largest_shown(assessment, options.k_max)
    has_missing = complete is not source
    progress.stage("Trying each number of clusters")
    method: Method[Any] = make_method(replace(options, k=1), source, context)
    fitted = source if has_missing else _without_wild_rows(source, assessment)
    fits: list[Any]
    loss = "SSE"
    if isinstance(method, CentreMethod):
        if isinstance(method, MiniBatchMethod):  # It trains on its own sample, and not on all rows.
            fits = _fit_each(fitted, options, context, most)
        else:
            fits = list(map(method.fit_of, _partitions(fitted, options, method, assessment, most)))
        partitions = [fit.partition for fit in fits]
        table = score_partitions(assessment, method, partitions, row_count(fitted))
        loss = "SSE" if method.least_squares else "distance"
    else:
        if isinstance(method, TableMixture):
            fits, bics = _mixtures(method.measurements(fitted), k, most, options.seed)
            fits = [method.with_all_columns(fitted, fit) for fit in fits]
        else:
            fits = _fit_each(fitted, options, context, most)
            bics = [_class_bic(fit.model, fitted) for fit in fits]
        models = {count: fit.model for count, fit in enumerate(fits, 1)}
        if has_missing:
            table = {name: [math.nan] * most for name in COLUMNS}
            table["k"] = list(models)
        else:
            table = score_models(assessment, fitted, models)
        table["bic"] = bics
    runner_up = assessment.runner_up if (assessment.runner_up or 0) <= most else None
    return Choice(k, runner_up, table, dict(enumerate(fits, 1)), loss, entry.name)
