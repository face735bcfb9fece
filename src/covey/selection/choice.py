"""How many clusters: the sharpest elbow among the k that beat data with no groups."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.methods.centres import CentreMethod, NearestCentre
from covey.methods.kmeans.method import KMeansMethod
from covey.methods.mixture.column_stats import measure_columns, sample_columns
from covey.methods.mixture.em import EMRun, expectation_maximisation
from covey.methods.mixture.fitting import run_em
from covey.methods.mixture.method import MixtureMethod, best_covariance_type, fit_of
from covey.methods.mixture.model import Components
from covey.methods.model import Model
from covey.methods.partition import Partition
from covey.progress import SILENT, Progress
from covey.scores.dispersion import calinski_harabasz, variance_ratio
from covey.scores.rand_index import adjusted_rand_index
from covey.scores.silhouettes import silhouettes
from covey.selection.curves import MOST_CLUSTERS, Curves, Evidence
from covey.sources.base import Source
from covey.sources.blas import one_blas_thread
from covey.sources.memory import MemorySource
from covey.stats.duplicates import usual_copies
from covey.stats.valleys import CERTAIN, MOST_COLUMNS, valley_between

_SCORED_ROWS = 2048
_NO_VALLEY = 3.3  # standard errors
_SAME_GROUPS = 0.95  # an adjusted Rand index
_LATER_ELBOWS = 2
_PERFECT_FIT = 20  # More BIC than one value gains from a variance at the floor.
_HEADINGS = {
    "sse": ("SSE", ",.6g"),
    "silhouette": ("silhouette", ".3f"),
    "calinski_harabasz": ("Calinski-Harabasz", ",.1f"),
    "gap": ("gap", "z.3f"),
    "bic": ("BIC", ",.0f"),
}


@dataclass(frozen=True)
class Choice:
    """The chosen `k` and the evidence for it. Printing it gives the table."""

    k: int
    runner_up: int | None
    # Columns of equal length: k, sse, reference_sse (on data with no groups), silhouette,
    # calinski_harabasz, gap and bic. NaN where a score is undefined, as for k = 1.
    table: dict[str, list[float]]
    models: Mapping[int, Any] = field(repr=False)
    loss: str = "SSE"  # what the column sse holds: or "distance", where those are summed unsquared

    @property
    def model(self) -> Any:
        """The model with the chosen k."""
        return self.models[self.k]

    def __str__(self) -> str:
        ks = [int(k) for k in self.table["k"]]
        columns = [["k", *map(str, ks)]]
        for name, (heading, form) in _HEADINGS.items():
            values = self.table[name]
            if name == "sse":
                heading, usual = self.loss, values[len(values) // 2]
                if 1e-3 < usual < 1e9:  # As many decimals on every line keep the points aligned.
                    form = f",.{max(0, 4 - math.floor(math.log10(usual)))}f"
            columns += [[heading, *("-" if math.isnan(v) else format(v, form) for v in values)]]
        marks = [
            "",
            *({self.k: "<- chosen", self.runner_up: "<- runner-up"}.get(k, "") for k in ks),
        ]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        lines = ["  ".join(cells).rstrip() for cells in zip(*padded, marks, strict=True)]
        if self.k == 1 < len(ks):
            lines += ["No k fits clearly better than it would on data with no groups."]
        elif self.k == ks[-1] > 1 and self.table["sse"][-1] != 0:
            lines += ["The choice is at the end of the range: a larger k may be better still."]
        return "\n".join(lines)


def _range(curves: Curves, k_max: int | None) -> int:
    if k_max is not None and k_max < 1:
        raise InputError(f"k_max must be at least 1, not {k_max}.")
    return curves.range_to_search() if k_max is None else min(k_max, curves.most)


def _whole_groups(rows: Array, labels: Array, centres: Array) -> Array | None:
    """The labels with neighbours joined that have no valley between them; None if in doubt."""
    members, group = [rows[labels == j] for j in range(len(centres))], np.arange(len(centres))
    nearest = (np.square(centres - centre).sum(axis=1).argsort()[1:5] for centre in centres)
    pairs = {(min(one, two), max(one, two)) for one, near in enumerate(nearest) for two in near}
    valleys = {(one, two): valley_between(members[one], members[two])[0] for one, two in pairs}
    for (one, two), valley in valleys.items():
        if valley < _NO_VALLEY:
            group[group == group[two]] = group[one]
    if any(valley < CERTAIN and group[one] != group[two] for (one, two), valley in valleys.items()):
        return None
    return np.unique(group, return_inverse=True)[1][labels]


def _groups_within(curves: Curves, evidence: Evidence, k: int) -> int | None:
    """How many groups k clusters make up, if that is certain and a fit with so many finds them."""
    rows, metric, centres = curves.plain, curves.method.metric, evidence.fits[k - 1].centres
    with one_blas_thread():
        whole = _whole_groups(rows, NearestCentre(centres, metric).label(rows), centres)
    if whole is None or (count := int(whole.max()) + 1) == 1:
        return None
    found = NearestCentre(evidence.fits[count - 1].centres, metric).label(rows)
    return count if adjusted_rand_index(whole, found) > _SAME_GROUPS else None


def best_two(curves: Curves, evidence: Evidence) -> tuple[int, int | None]:
    """The sharpest elbow, unless it cuts up a group, or lumps some that a near rival parts."""
    elbow, runner_up, *_ = *evidence.ranking, 1, None
    if elbow == 1 or curves.plain.shape[1] > MOST_COLUMNS:
        return elbow, runner_up
    rivals = evidence.sharpness > evidence.sharpness[elbow - 1] / 2
    later = [k for k in evidence.ranking if k > elbow and rivals[k - 1]][:_LATER_ELBOWS]
    k = _groups_within(curves, evidence, elbow) or elbow
    k = max([k, *(_groups_within(curves, evidence, other) or 0 for other in later)])
    return k, runner_up if k == elbow else elbow


def _on_all_rows(
    source: Source, method: CentreMethod, fits: Sequence[Partition], chosen: int
) -> list[Partition]:
    fits = method.converge(source, [fit.centres for fit in fits])
    (fits[chosen - 1],) = method.converge(source, [fits[chosen - 1].centres], fully=True)
    for at in range(1, len(fits)):
        if fits[at].loss > fits[at - 1].loss:  # A spare centre is moved to where it helps.
            centres = fits[at - 1].centres
            (fits[at],) = method.converge(source, [np.r_[centres, centres[:1]]])
    return fits


def _rows_in(source: Source, curves: Curves) -> float:
    """The total weight, unless weights are fractions: a distinct row is at least one row."""
    return max(source.total_weight, curves.sample.n_rows)


def _observations(source: Source, curves: Curves) -> float:
    """The rows that count as evidence for a mixture, which could put a component on each copy."""
    sample, rows = curves.sample, _rows_in(source, curves)
    if (copies := usual_copies(sample.rows, sample.weights)) == 1:
        return rows
    # A sample's weights also make up for the rows left out, unless it met most rows many times.
    complete = curves.whole or sample.n_rows < curves.method.range_rows / 2
    return rows / copies if complete else min(rows, source.n_rows)


def _spherical_bic(fit: Partition, rows: float, columns: int) -> float:
    """Of equal round Gaussians, each with the rows of one cluster (Pelleg and Moore, 2000)."""
    if fit.loss == 0:
        return math.nan
    weight = fit.weights.sum()
    shares = fit.weights[fit.weights > 0] / weight
    misfit = columns * (1 + math.log(2 * math.pi * fit.loss / weight / columns))
    entropy = -float(shares @ np.log(shares))
    return rows * (misfit + 2 * entropy) + len(shares) * (columns + 1) * math.log(rows)


def tabulate(
    source: Source,
    curves: Curves,
    evidence: Evidence,
    fits: Sequence[Partition],
    models: Sequence[Model],
) -> dict[str, list[float]]:
    """`fits` give the loss on all rows, and `models` the labels that are scored."""
    rows, method, n = curves.plain[:_SCORED_ROWS], curves.method, _rows_in(source, curves)
    labellings, losses = [model.label(rows) for model in models], [fit.loss for fit in fits]
    scores = silhouettes(rows, labellings, method.metric).mean(axis=1)
    ks, squared = range(1, len(fits) + 1), method.least_squares
    if squared and isinstance(models[0], NearestCentre):
        ratios = [variance_ratio(losses[0] - losses[k - 1], losses[k - 1], n, k) for k in ks]
    else:  # The score grows with the rows, so that of a sample is scaled up.
        ratios = [
            calinski_harabasz(rows, labels) * (n - k) / max(len(rows) - k, 1)
            for k, labels in zip(ks, labellings, strict=True)
        ]
    return {
        "k": list(ks),
        "sse": losses,
        "reference_sse": (evidence.reference * losses[0]).tolist(),
        "silhouette": [math.nan, *scores[1:].tolist()],
        "calinski_harabasz": ratios,
        "gap": evidence.gap.tolist(),
        "bic": [_spherical_bic(fit, n, source.n_columns) if squared else math.nan for fit in fits],
    }


def choose_centres(
    source: Source, method: CentreMethod, k_max: int | None, seed: int, progress: Progress = SILENT
) -> Choice:
    """The models are `Fit`s."""
    progress.stage("Trying each number of clusters")
    source = method.view(source)
    curves = Curves(source, method, seed, k_max)
    evidence = curves.evidence(_range(curves, k_max))
    k, runner_up = best_two(curves, evidence)
    progress.stage("Fitting all rows")
    fits = _on_all_rows(source, method, evidence.fits, k)
    models = [NearestCentre(fit.centres, method.metric) for fit in fits]
    table = tabulate(source, curves, evidence, fits, models)
    loss = "SSE" if method.least_squares else "distance"
    return Choice(k, runner_up, table, dict(enumerate(map(method.fit_of, fits), 1)), loss)


def _sample_for_mixtures(
    source: Source, k_max: int | None, seed: int
) -> tuple[MemorySource, Curves]:
    """If values are missing, the sample keeps its gaps and k-means sees them filled."""
    method = KMeansMethod(1)
    seen = sample_columns(source, max(method.range_rows, 16 * (k_max or 0)), seed)
    if seen.complete:
        curves = Curves(source, method, seed, k_max)
        return curves.sample, curves
    rows, weights = np.concatenate(seen.rows), np.concatenate(seen.weights)
    filled = MemorySource(np.where(np.isnan(rows), measure_columns(source).means, rows), weights)
    curves = Curves(filled, method, seed, k_max)
    curves.whole = len(rows) == source.n_rows
    return MemorySource(rows, weights), curves


def choose_components(
    source: Source, k_max: int | None, seed: int, progress: Progress = SILENT
) -> Choice:
    """The lowest BIC. The models are `Fit`s; the loss and gap are those of k-means."""
    progress.stage("Trying each number of components")
    sample, curves = _sample_for_mixtures(source, k_max, seed)
    stats, top, fits = measure_columns(sample), _range(curves, k_max), list[EMRun]()
    kind = best_covariance_type(sample, [*curves.evidence(top).ranking, min(2, top)][0], seed)
    # A component of very few rows fits them perfectly. It counts only for what it does for the
    # others, as by taking an outlier off them.
    least, most = source.n_columns + 1 if kind == "full" else 3, min(curves.most, MOST_CLUSTERS)

    def scores(fits: Sequence[EMRun], rows: float) -> Array:
        shares = [fit.mixture.weights * rows for fit in fits]
        starved = [np.maximum(own[own <= least], 1).sum() * (len(own) > 1) for own in shares]
        bics = [fit.mixture.bic(fit.log_likelihood, rows) for fit in fits]
        return np.add(bics, np.multiply(starved, _PERFECT_FIT * source.n_columns))

    observations = _observations(source, curves)
    rows = observations if curves.whole else min(observations, sample.n_rows)
    while len(fits) < top or (
        k_max is None and len(fits) < min(most, int(scores(fits, rows).argmin()) + 5)
    ):
        fits.append(run_em(sample, MixtureMethod(len(fits) + 1, kind, seed=seed), stats=stats))
    if not curves.whole:
        progress.stage("Fitting all rows")
        runs = [expectation_maximisation(source, fit.mixture, stats.floor(kind)) for fit in fits]
        fits = source.run_together(runs)
    ranking = [int(at) + 1 for at in scores(fits, observations).argsort(kind="stable")]
    k, runner_up = ranking[0], ranking[1] if len(ranking) > 1 else None
    table = {name: [math.nan] * len(fits) for name in ("k", "reference_sse", *_HEADINGS)}
    table["k"] = list(range(1, len(fits) + 1))
    if sample is curves.sample:  # The other columns need every value.
        evidence, models = curves.evidence(len(fits)), [Components.of(f.mixture) for f in fits]
        means = _on_all_rows(source, curves.method, evidence.fits, 1)
        table = tabulate(source, curves, evidence, means, models)
    table["bic"] = [fit.mixture.bic(fit.log_likelihood, observations) for fit in fits]
    return Choice(k, runner_up, table, {at: fit_of(run, source) for at, run in enumerate(fits, 1)})
