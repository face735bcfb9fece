"""A fit for each k from 1 up, and the table of their scores beside the chosen k."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.methods.base import Fit, make_method
from covey.methods.centres import CentreMethod, NearestCentre
from covey.methods.kmeans.method import KMeansMethod
from covey.methods.mixture.column_stats import measure_columns, sample_columns
from covey.methods.mixture.em import expectation_maximisation
from covey.methods.mixture.fitting import MixtureSettings, run_em
from covey.methods.mixture.method import TableMixture, best_covariance_type, fit_of
from covey.methods.model import Model
from covey.methods.options import FitOptions
from covey.methods.partition import Partition
from covey.progress import SILENT, Progress
from covey.scores.dispersion import calinski_harabasz, variance_ratio
from covey.scores.silhouettes import silhouettes
from covey.selection.assessment import Assessment
from covey.selection.bounds import Bounds
from covey.selection.choice import COLUMNS, Choice
from covey.selection.sample import are_wild
from covey.sources.base import Source
from covey.sources.memory import MemorySource

# What is shown, which decides nothing: at least so many k, and so many past the chosen one.
_USUAL_RANGE, _BEYOND = 10, 3
_MOST_SHOWN = 64  # k beside an automatic answer
_SCORED_ROWS = 2048  # The silhouette takes the square of them.
_MIXTURE_ROWS = 8192  # on which the mixtures start


def _grown(method: CentreMethod, rows: Array, most: int, seed: int) -> list[Partition]:
    source, generator = MemorySource(rows, k=_USUAL_RANGE), np.random.default_rng(seed)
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


def _spherical_bic(fit: Partition, rows: float, columns: int) -> float:
    """Of equal round Gaussians, each with the rows of one cluster (Pelleg and Moore, 2000)."""
    if fit.loss == 0:
        return math.nan
    weight = fit.weights.sum()
    shares = fit.weights[fit.weights > 0] / weight
    misfit = columns * (1 + math.log(2 * math.pi * fit.loss / weight / columns))
    entropy = -float(shares @ np.log(shares))
    return rows * (misfit + 2 * entropy) + len(shares) * (columns + 1) * math.log(rows)


def _table(
    assessment: Assessment,
    method: CentreMethod,
    fits: Sequence[Partition],
    models: Sequence[Model],
    n: float,
) -> dict[str, list[float]]:
    """`fits` give the loss on the `n` rows, and `models` the labels that are scored."""
    rows, ks = assessment.sample.rows[:_SCORED_ROWS], range(1, len(fits) + 1)
    labellings, losses = [model.label(rows) for model in models], [fit.loss for fit in fits]
    scores = silhouettes(rows, labellings, method.metric).mean(axis=1)
    if method.least_squares and isinstance(models[0], NearestCentre):
        ratios = [variance_ratio(losses[0] - losses[k - 1], losses[k - 1], n, k) for k in ks]
    else:  # The score grows with the rows, so that of a sample is scaled up.
        ratios = [
            calinski_harabasz(rows, labels) * (n - k) / max(len(rows) - k, 1)
            for k, labels in zip(ks, labellings, strict=True)
        ]
    reference = assessment.reference.loss_shares(len(fits))
    if not isinstance(method, KMeansMethod):
        # Distances shrink about as the roots of their squares.
        reference = np.sqrt(reference)
    own = np.maximum(np.divide(losses, losses[0] or 1), 1e-15)
    return {
        "k": list(ks),
        "sse": losses,
        "reference_sse": (reference * losses[0]).tolist(),
        "silhouette": [math.nan, *scores[1:].tolist()],
        "calinski_harabasz": ratios,
        "gap": np.log(reference / own).tolist(),
        "bic": [
            _spherical_bic(fit, n, rows.shape[1]) if method.least_squares else math.nan
            for fit in fits
        ],
    }


def _most(assessment: Assessment, k_max: int | None) -> int:
    """Every row its own cluster tells nothing, unless rows repeat."""
    points, k = assessment.sample.points, assessment.k
    possible = min(len(points.distinct), len(points.rows) // 2)
    return max(k, min(k_max or max(_USUAL_RANGE, k + _BEYOND), possible))


def _directed(rows: Array, metric: str) -> Array:
    """Under "cosine" a row of zeros has no place. Fitting all rows names it."""
    return rows[rows.any(axis=1)] if metric == "cosine" else rows


def sample_choice(assessment: Assessment) -> Choice | None:
    """K-means on the sample alone, to be shown beside another fit. None of sparse rows."""
    if assessment.sample.source.sparse:
        return None
    sample, most = assessment.sample, min(_most(assessment, None), _MOST_SHOWN)
    method, rows = KMeansMethod(1, metric=sample.metric), sample.rows[:_SCORED_ROWS]
    partitions = _grown(method, rows, min(most, len(rows)), 0)
    fits = {k: method.fit_of(partition) for k, partition in enumerate(partitions, 1)}
    table = _table(assessment, method, partitions, [fit.model for fit in fits.values()], len(rows))
    loss = "SSE" if method.least_squares else "distance"
    return Choice(min(assessment.k, len(fits)), assessment.runner_up, table, fits, loss)


def _without_gaps(source: Source, seed: int) -> Source:
    """The source or, if values are missing, a sample: its complete rows, unless they are few."""
    drawn = sample_columns(source, _MIXTURE_ROWS, seed)
    if drawn.complete:
        return source
    rows, weights = np.concatenate(drawn.rows), np.concatenate(drawn.weights)
    if (whole := ~np.isnan(rows).any(axis=1)).mean() > 1 / 4:
        return MemorySource(rows[whole], weights[whole])
    return MemorySource(np.where(np.isnan(rows), measure_columns(source).means, rows), weights)


def _without_wild_rows(source: Source, assessment: Assessment) -> Source:
    """One such row would take a cluster for itself, so it is given no weight."""
    if not (isinstance(source, MemorySource) and assessment.sample.metric == "euclidean"):
        return source
    if not (wild := are_wild(source.rows, assessment.sample.rows)).any():
        return source
    return MemorySource(source.rows, ~wild * (source.weights if len(source.weights) else 1.0), 32)


def _mixtures(source: Source, k: int, most: int, seed: int) -> tuple[list[Fit[Model]], list[float]]:
    """With each number of components, and their BIC."""
    drawn = sample_columns(source, _MIXTURE_ROWS, seed)
    sample = MemorySource(np.concatenate(drawn.rows), np.concatenate(drawn.weights))
    stats, kind = measure_columns(sample), best_covariance_type(sample, min(max(k, 2), most), seed)
    settings = (MixtureSettings(count, kind, seed=seed) for count in range(1, most + 1))
    runs = [run_em(sample, each, stats=stats) for each in settings]
    if source.n_rows > _MIXTURE_ROWS:
        runs = source.run_together(
            [expectation_maximisation(source, run.mixture, stats.floor(kind)) for run in runs]
        )
    bics = [run.mixture.bic(run.log_likelihood, _row_count(source)) for run in runs]
    return [fit_of(run, source) for run in runs], bics


def _row_count(source: Source) -> float:
    """The total weight, unless weights are fractions: a row that has any is at least one row."""
    weights = source.weights if isinstance(source, MemorySource) else ()
    return max(source.total_weight, int(np.count_nonzero(weights)))


def choose(source: Source, options: FitOptions, progress: Progress = SILENT) -> Choice:
    """The models are `Fit`s: of k-means, for a method that has no quick way to try many k."""
    if not (entry := options.registration).takes_k:
        raise InputError(
            f"{entry.name} has no k to choose: it finds the number of clusters itself."
        )
    progress.stage("Looking for groups")
    complete = _without_gaps(source, options.seed) if entry.missing_values else source
    assessment = Assessment(
        complete, options.distance, options.seed, Bounds.of(options, source.n_rows)
    )
    k, most, has_gaps = assessment.k, _most(assessment, options.k_max), complete is not source
    progress.stage("Trying each number of clusters")
    asked = method = make_method(replace(options, k=1, effort=FitOptions.effort), source)
    if not isinstance(method, CentreMethod):
        method = KMeansMethod(1, metric=assessment.sample.metric)
    rows = _directed(assessment.sample.rows[: max(method.range_rows, 16 * most)], method.metric)
    starts = [partition.centres for partition in _grown(method, rows, most, options.seed)]
    progress.stage("Fitting all rows")
    tame = _without_wild_rows(complete, assessment)
    partitions = _on_all_rows(method.view(tame), method, starts, k)
    fits: list[Fit[Model]] = [method.fit_of(partition) for partition in partitions]
    bics = None
    if isinstance(asked, TableMixture):
        fitted = source if has_gaps else tame
        fits, bics = _mixtures(asked.measurements(fitted), k, most, options.seed)
        fits = [asked.finish(fitted, fit, SILENT) for fit in fits] if asked.discrete else fits
    table = {name: [math.nan] * most for name in COLUMNS}
    table["k"] = list(range(1, most + 1))
    if not has_gaps:
        models = [fit.model for fit in fits]
        table = _table(assessment, method, partitions, models, _row_count(tame))
    table["bic"] = bics or table["bic"]
    runner_up = assessment.runner_up if (assessment.runner_up or 0) <= most else None
    loss = "SSE" if method.least_squares else "distance"
    return Choice(k, runner_up, table, dict(enumerate(fits, 1)), loss)
