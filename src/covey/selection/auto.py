"""Automatic clustering: groups with valleys between them; failing that, slices; failing that, none.

docs/how-many.md gives the principles.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from covey.kernels.tiles import Array
from covey.progress import SILENT, Progress
from covey.selection.choice import Choice, best_two, tabulate
from covey.selection.curves import Curves, Evidence
from covey.selection.families import Means
from covey.selection.joining import Joined, Landscape, only, persistent_groupings
from covey.selection.mixture_series import Ladder
from covey.selection.models import Components, Model, NearestCentre, View
from covey.selection.ties import distinct_counts, has_common_values, spread_ties
from covey.sources.base import Source
from covey.sources.blas import one_blas_thread
from covey.sources.memory import MemorySource
from covey.stats.duplicates import independent_sample
from covey.stats.projection import principal_components
from covey.stats.valleys import CERTAIN

Verdict = Literal["separate", "slices", "none"]

_SAMPLE_ROWS = 10_000
_MOST_COLUMNS = 24
_MOST_SLICES = 8
_LEAST_SLICE = 0.02  # of the rows
_MAINLAND = 0.8  # of the rows
# Structure gains this many times what the reference does, and this much more log-likelihood a row.
_GAIN_RATIO, _LEAST_GAIN = 1.4, 0.1
_MOST_TABULATED = 64
_MEANS = Means("euclidean")


@dataclass(frozen=True)
class Judgement:
    """What automatic clustering found, and why."""

    verdict: Verdict
    method: str  # "joined mixture", "gaussian-mixture" or "k-means"
    n_clusters: int
    runner_up: int | None
    valley: float  # the clearest that parts the rows, in standard errors
    support: float | None  # of joined pieces: the share of all tries that gave much the same
    sample_rows: int
    choice: Choice  # k-means at each k on the sample, against data with no groups
    model: Model = field(repr=False)


def _view(rows: Array, discrete: Sequence[int]) -> View | None:
    """The columns that have a density, and of very many their leading principal components."""
    columns = np.setdiff1d(np.flatnonzero(distinct_counts(rows) > 2), discrete)
    if len(columns) <= _MOST_COLUMNS:
        return View(rows.shape[1], columns) if len(columns) else None
    found = principal_components(rows[:, columns]).leading(
        min(_MOST_COLUMNS, max(1, len(rows) // 4))
    )
    return View(rows.shape[1], columns, found.origin, found.axes)


def _joined_model(joined: Joined, view: View, rows: Array) -> Components:
    """Numbered from the largest. Pieces that hold no row once ties are restored are dropped."""
    mixture, seen = joined.landscape.mixture, view(rows)
    used = np.bincount(Components.of(mixture).label(seen), minlength=len(joined.groups)) > 0
    mixture, groups = only(mixture, used), np.unique(joined.groups[used], return_inverse=True)[1]
    labels = groups[Components.of(mixture).label(seen)]
    order = np.argsort(-np.bincount(labels), kind="stable")
    centres = np.array([rows[labels == group].mean(axis=0) for group in order])
    return Components(mixture, order.argsort()[groups], centres, view)


class _Terrain:
    """What mixtures show of the rows' density."""

    def __init__(self, rows: Array, view: View, seed: int) -> None:
        self._rows, self._view, self._seed = rows, view, seed
        self._generator = np.random.default_rng(seed)
        spread = self._spread(rows)
        self._ladder = Ladder(spread, seed)
        fits = self._ladder.from_best()
        self._best = fits[0].mixture
        self._landscapes = [Landscape.of(fit.mixture, spread) for fit in fits]
        self.groupings = persistent_groupings(self._landscapes)

    def _spread(self, rows: Array) -> Array:
        return self._view(spread_ties(rows, self._generator))

    def valley(self, smooth: bool) -> float:
        """Pieces on a common value are so dense that all else looks thin: there, bridges count."""
        alone = [landscape.clearest_parting(bridges=True) for landscape in self._landscapes]
        if not smooth:
            return min(alone[0], float(np.median(alone)))
        unbridged = [landscape.clearest_parting(bridges=False) for landscape in self._landscapes]
        return max(alone[0], float(np.median(alone)), min(unbridged))

    def beats(self, reference: Array) -> bool:
        """Whether several components gain clearly more here than on rows that have no groups."""
        k, kind = min(len(self._best.weights), _MOST_SLICES), self._best.covariance_type
        if k == 1:
            return False
        by_chance = Ladder(self._spread(reference), self._seed).gain(k, kind)
        return self._ladder.gain(k, kind) > _GAIN_RATIO * by_chance + _LEAST_GAIN + k / len(
            reference
        )

    def joined(self) -> Components:
        return _joined_model(self.groupings[0], self._view, self._rows)

    def components(self) -> Components | None:
        """Those of the best mixture, if they are few and none is tiny."""
        landscape = self._landscapes[0]
        k = len(landscape.heights)
        if not 1 < k <= _MOST_SLICES or landscape.mixture.weights.min() < _LEAST_SLICE:
            return None
        return _joined_model(Joined(landscape, np.arange(k), 0.0), self._view, self._rows)


def _slices(evidence: Evidence) -> list[int]:
    """If any k beats the reference: those of use (few, and with no tiny cluster), best first."""
    order = np.lexsort((-evidence.sharpness, ~evidence.beats_reference)) + 1
    shares = [fit.weights.min() / fit.weights.sum() for fit in evidence.fits]
    useful = [k for k in order.tolist() if 1 < k <= _MOST_SLICES and shares[k - 1] >= _LEAST_SLICE]
    return useful if evidence.ranking else []


def _by_kmeans(source: Source, start: Array) -> Model:
    (fit,) = _MEANS.settle(source, [start], fully=True)
    return NearestCentre(fit.centres[np.argsort(-fit.weights, kind="stable")])


def judge(
    source: Source, seed: int = 0, discrete: Sequence[int] = (), progress: Progress = SILENT
) -> Judgement:
    """`discrete` are the positions of columns that stand for categories."""
    progress.stage("Looking for groups")
    with one_blas_thread():
        return _judge(
            source,
            independent_sample(source, _SAMPLE_ROWS, np.random.default_rng(seed)),
            seed,
            discrete,
        )


def _judge(source: Source, rows: Array, seed: int, discrete: Sequence[int]) -> Judgement:
    view, smooth, sample = _view(rows, discrete), not has_common_values(rows), MemorySource(rows)
    terrain = view and _Terrain(rows, view, seed)
    found = terrain.groupings if terrain else []
    joined = terrain.joined() if terrain and found else None
    valley = terrain.valley(smooth) if terrain else 0.0

    curves = Curves(sample, _MEANS, seed)
    top = max(_MOST_SLICES + 2, min(found[0].n_groups + 3, _MOST_TABULATED) if found else 0)
    evidence = curves.evidence(min(top, curves.most))
    slices = _slices(evidence)

    verdict: Verdict = "slices" if slices else "none"
    model: Model | None = None
    if joined and valley >= CERTAIN and joined.n_clusters > 1:
        # Rare values of a count make small islands, which are real but say little of the rest.
        islands = joined.n_clusters > _MOST_SLICES or np.mean(joined.label(rows) == 0) > _MAINLAND
        if smooth or not (islands and slices):
            verdict, model = "separate", joined
    elif terrain and smooth and (slices or terrain.beats(curves.reference.draw())):
        model = joined if joined and 1 < joined.n_clusters <= _MOST_SLICES else terrain.components()
        verdict = "slices" if model else verdict
    method = (
        "k-means" if model is None else "joined mixture" if model is joined else "gaussian-mixture"
    )
    model = model or _by_kmeans(source, evidence.fits[[*slices, 1][0] - 1].centres)

    rivals = [other.n_groups for other in found if model is joined] + slices
    models = [NearestCentre(fit.centres) for fit in evidence.fits]
    table = tabulate(sample, curves, evidence, evidence.fits, models)
    k, second = best_two(curves, evidence)
    return Judgement(
        verdict,
        method,
        model.n_clusters,
        next((other for other in rivals if other != model.n_clusters), None),
        valley,
        found[0].support if model is joined else None,
        len(rows),
        Choice(k, second, table, dict(enumerate(models, 1))),
        model,
    )
