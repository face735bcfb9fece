"""Automatic clustering: groups with valleys between them; failing that, slices; failing that, none.

docs/how-many.md gives the principles.
"""

from collections.abc import Sequence

import numpy as np

from covey.kernels.tiles import Array
from covey.methods.base import Fit
from covey.methods.centres import NearestCentre
from covey.methods.kmeans.method import KMeansMethod
from covey.methods.mixture.model import Components, Subspace
from covey.methods.model import Model
from covey.progress import SILENT, Progress
from covey.selection.choice import Choice, best_two, tabulate
from covey.selection.curves import Curves, Evidence
from covey.selection.grouping import Grouping, Verdict
from covey.selection.joining import (
    STANDARDS,
    ComponentGraph,
    Joined,
    only_components,
    persistent_groupings,
)
from covey.selection.mixture_series import MixtureSeries
from covey.selection.ties import distinct_counts, has_common_values, spread_ties
from covey.sources.base import Source
from covey.sources.blas import one_blas_thread
from covey.sources.memory import MemorySource
from covey.stats.duplicates import independent_sample
from covey.stats.projection import principal_components
from covey.stats.valleys import CERTAIN

# These are judgements, tried on drawn shapes and on data with no groups.
_SAMPLE_ROWS = 10_000
_MOST_COLUMNS = 24
_MOST_SLICES = 8
_LEAST_SLICE = 0.02  # of the rows
_DOMINANT_SHARE = 0.8  # of the rows
# Structure gains this many times what the reference does, and this much more log-likelihood a row.
_GAIN_RATIO, _LEAST_GAIN = 1.4, 0.1
_MOST_TABULATED = 64
_MEANS = KMeansMethod(1)


def _subspace(rows: Array, discrete: Sequence[int]) -> Subspace | None:
    """The columns that have a density, and of very many their leading principal components."""
    columns = np.setdiff1d(np.flatnonzero(distinct_counts(rows) > 2), discrete)
    if len(columns) <= _MOST_COLUMNS:
        return Subspace(rows.shape[1], columns) if len(columns) else None
    found = principal_components(rows[:, columns]).leading(
        min(_MOST_COLUMNS, max(1, len(rows) // 4))
    )
    return Subspace(rows.shape[1], columns, found)


def _joined_model(joined: Joined, subspace: Subspace, rows: Array) -> Components:
    """Numbered from the largest. Components that hold no row once ties are restored are dropped."""
    mixture, seen = joined.graph.mixture, subspace(rows)
    used = np.bincount(Components.of(mixture).label(seen), minlength=len(joined.groups)) > 0
    mixture, groups = (
        only_components(mixture, used),
        np.unique(joined.groups[used], return_inverse=True)[1],
    )
    labels = groups[Components.of(mixture).label(seen)]
    order = np.argsort(-np.bincount(labels), kind="stable")
    centres = np.array([rows[labels == group].mean(axis=0) for group in order])
    return Components(mixture, order.argsort()[groups], centres, subspace)


class _MixtureDensity:
    """What mixtures show of the rows' density."""

    def __init__(self, rows: Array, subspace: Subspace, seed: int) -> None:
        self._rows, self._subspace, self._seed = rows, subspace, seed
        self._generator = np.random.default_rng(seed)
        spread = self._spread(rows)
        self._series = MixtureSeries(spread, seed)
        fits = self._series.from_best()
        self._best = fits[0].mixture
        self._graphs = [ComponentGraph.of(fit.mixture, spread) for fit in fits]
        self.groupings = persistent_groupings(self._graphs)

    def _spread(self, rows: Array) -> Array:
        return self._subspace(spread_ties(rows, self._generator))

    def valley(self, smooth: bool) -> float:
        """Beside a component on a common value all else looks thin, so there bridges count."""
        alone = [graph.clearest_parting(bridges=True) for graph in self._graphs]
        if not smooth:
            return min(alone[0], float(np.median(alone)))
        unbridged = [graph.clearest_parting(bridges=False) for graph in self._graphs]
        return max(alone[0], float(np.median(alone)), min(unbridged))

    def beats(self, reference: Array) -> bool:
        """Whether several components gain clearly more here than on rows that have no groups."""
        k, kind = min(len(self._best.weights), _MOST_SLICES), self._best.covariance_type
        if k == 1:
            return False
        by_chance = MixtureSeries(self._spread(reference), self._seed).gain(k, kind)
        return self._series.gain(k, kind) > _GAIN_RATIO * by_chance + _LEAST_GAIN + k / len(
            reference
        )

    def joined(self) -> Components:
        return _joined_model(self.groupings[0], self._subspace, self._rows)

    def components(self) -> Components | None:
        """Those of the best mixture, if they are few and none is tiny."""
        graph = self._graphs[0]
        k = len(graph.heights)
        if not 1 < k <= _MOST_SLICES or graph.mixture.weights.min() < _LEAST_SLICE:
            return None
        return _joined_model(Joined(graph, np.arange(k), 0.0), self._subspace, self._rows)


def _slices(evidence: Evidence) -> list[int]:
    """If any k beats the reference: those of use (few, and with no tiny cluster), best first."""
    order = np.lexsort((-evidence.sharpness, ~evidence.beats_reference)) + 1
    shares = [fit.weights.min() / fit.weights.sum() for fit in evidence.fits]
    useful = [k for k in order.tolist() if 1 < k <= _MOST_SLICES and shares[k - 1] >= _LEAST_SLICE]
    return useful if evidence.ranking else []


def _by_kmeans(source: Source, start: Array) -> Model:
    (fit,) = _MEANS.converge(source, [start], fully=True)
    return NearestCentre(fit.centres[np.argsort(-fit.weights, kind="stable")])


def cluster_automatically(
    source: Source, seed: int = 0, discrete: Sequence[int] = (), progress: Progress = SILENT
) -> Grouping:
    """`discrete` are the positions of columns that stand for categories."""
    progress.stage("Looking for groups")
    with one_blas_thread():
        rows = independent_sample(source, _SAMPLE_ROWS, np.random.default_rng(seed))
        return _judge(source, rows, seed, discrete)


def _judge(source: Source, rows: Array, seed: int, discrete: Sequence[int]) -> Grouping:
    subspace, smooth, sample = (
        _subspace(rows, discrete),
        not has_common_values(rows),
        MemorySource(rows),
    )
    density = subspace and _MixtureDensity(rows, subspace, seed)
    found = density.groupings if density else []
    joined = density.joined() if density and found else None
    valley = density.valley(smooth) if density else 0.0

    curves = Curves(sample, _MEANS, seed)
    top = max(_MOST_SLICES + 2, min(found[0].n_groups + 3, _MOST_TABULATED) if found else 0)
    evidence = curves.evidence(min(top, curves.most))
    slices = _slices(evidence)

    verdict: Verdict = "slices" if slices else "none"
    model: Model | None = None
    if joined and valley >= CERTAIN and joined.n_clusters > 1:
        # Rare values of a count make small groups, which are real but say little of the rest.
        minor = (
            joined.n_clusters > _MOST_SLICES or np.mean(joined.label(rows) == 0) > _DOMINANT_SHARE
        )
        if smooth or not (minor and slices):
            verdict, model = "separate", joined
    elif density and smooth and (slices or density.beats(curves.reference.draw())):
        model = joined if joined and 1 < joined.n_clusters <= _MOST_SLICES else density.components()
        verdict = "slices" if model else verdict
    method = (
        "k-means" if model is None else "joined mixture" if model is joined else "gaussian-mixture"
    )
    model = model or _by_kmeans(source, evidence.fits[[*slices, 1][0] - 1].centres)

    rivals = [other.n_groups for other in found if model is joined] + slices
    fits = [_MEANS.fit_of(partition) for partition in evidence.fits]
    table = tabulate(sample, curves, evidence, evidence.fits, [fit.model for fit in fits])
    k, second = best_two(curves, evidence)
    return Grouping(
        method,
        Fit(model, source.n_rows if method == "k-means" else len(rows)),
        verdict,
        next((other for other in rivals if other != model.n_clusters), None),
        Choice(k, second, table, dict(enumerate(fits, 1))),
        valley,
        found[0].support if model is joined else None,
        len(rows),
    )


def refit_components(model: Components, rows: Array, seed: int) -> Model:
    """As many components, found afresh, and joined as before if they were."""
    spread = model.subspace(spread_ties(rows, np.random.default_rng(seed)))
    count = min(len(model.clusters), len(rows))
    mixture = MixtureSeries(spread, seed).fit(count, model.mixture.covariance_type).mixture
    groups = np.arange(count)
    if count > model.n_clusters:
        with one_blas_thread():
            graph = ComponentGraph.of(mixture, spread)
        tries = map(graph.groups, STANDARDS)
        mixture = graph.mixture
        groups = min(tries, key=lambda tried: abs(tried.max() + 1 - model.n_clusters))
    return Components(mixture, groups, np.zeros((groups.max() + 1, rows.shape[1])), model.subspace)
