"""Automatic clustering: groups with valleys between them; failing that, slices; failing that, none.

docs/how-many.md gives the principles.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from covey.algorithms.mixture.em import MixtureFit
from covey.algorithms.progress import SILENT, Progress
from covey.kernels.tiles import Array
from covey.selection.choice import Choice, tabulate
from covey.selection.curves import Curves
from covey.selection.families import Means
from covey.selection.joining import Joined, Landscape, only, persistent_groupings
from covey.selection.models import Components, Model, NearestCentre, View
from covey.selection.pieces import Ladder
from covey.selection.resampling import plain_sample
from covey.selection.ties import distinct_counts, is_stepped, spread_ties
from covey.sources.base import Source
from covey.sources.blas import one_blas_thread
from covey.sources.memory import MemorySource

Verdict = Literal["separate", "slices", "none"]

_SAMPLE_ROWS = 10_000
_MOST_COLUMNS = 24
_CERTAIN = 4.5  # standard errors of a valley, for the verdict "separate"
_MOST_SLICES = 8
_LEAST_SLICE = 0.02  # of the rows
_MOST_TABULATED = 64


@dataclass(frozen=True)
class Judgement:
    """What automatic clustering found, and why."""

    verdict: Verdict
    method: str  # "joined pieces", "gaussian-mixture" or "k-means"
    n_clusters: int
    runner_up: int | None
    valley: float  # the clearest that parts the rows, in standard errors
    support: float | None  # of joined pieces: the share of all tries that gave much the same
    pieces: int  # components in the mixture with the lowest BIC
    sample_rows: int
    choice: Choice  # k-means at each k on the sample, against data with no groups
    model: Model = field(repr=False)


def _view(rows: Array, discrete: Sequence[int]) -> View | None:
    """The columns that have a density, and of very many their leading principal components."""
    columns = np.setdiff1d(np.flatnonzero(distinct_counts(rows) > 2), discrete)
    if len(columns) <= _MOST_COLUMNS:
        return View(rows.shape[1], columns) if len(columns) else None
    origin = rows[:, columns].mean(axis=0)
    centred = rows[:, columns] - origin
    centred /= np.abs(centred).max()
    if len(rows) < len(columns):
        axes = np.linalg.svd(centred, full_matrices=False)[2].T
    else:
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return View(
        rows.shape[1], columns, origin, axes[:, : min(_MOST_COLUMNS, max(1, len(rows) // 4))]
    )


def _joined_model(joined: Joined, view: View, rows: Array) -> Components:
    """Numbered from the largest. Pieces that hold no row once ties are restored are dropped."""
    mixture = joined.landscape.mixture
    used = np.bincount(Components.of(mixture).label(view(rows)), minlength=len(joined.groups)) > 0
    mixture, groups = only(mixture, used), np.unique(joined.groups[used], return_inverse=True)[1]
    labels = groups[Components.of(mixture).label(view(rows))]
    order = np.argsort(-np.bincount(labels), kind="stable")
    centres = np.array([rows[labels == group].mean(axis=0) for group in order])
    return Components(mixture, order.argsort()[groups], centres, view)


def _elliptical_slices(ladder: Ladder, best: MixtureFit, view: View, rows: Array) -> Model | None:
    """The components of the best mixture, if they are few and none is tiny."""
    k, kind = len(best.mixture.weights), best.mixture.covariance_type
    near = [ladder.fit(other, kind) for other in (5, 7) if abs(other - k) == 1]
    mixture = min([best, *near], key=lambda fit: fit.bic).mixture
    if not 1 < len(mixture.weights) <= _MOST_SLICES or mixture.weights.min() < _LEAST_SLICE:
        return None
    landscape = Landscape.of(mixture, view(rows))
    return _joined_model(Joined(landscape, np.arange(len(landscape.heights)), 0.0), view, rows)


def judge(
    source: Source, seed: int = 0, discrete: Sequence[int] = (), progress: Progress = SILENT
) -> Judgement:
    """`discrete` are the positions of columns that stand for categories."""
    progress.stage("Looking for groups")
    generator = np.random.default_rng(seed)
    rows = plain_sample(source, _SAMPLE_ROWS, generator)
    found, valley, pieces = list[Joined](), 0.0, 1
    with one_blas_thread():
        if view := _view(rows, discrete):
            spread = view(spread_ties(rows, generator))
            ladder = Ladder(spread, seed)
            fits = ladder.from_best()
            landscapes = [Landscape.of(fit.mixture, spread) for fit in fits]
            found, pieces = persistent_groupings(landscapes), len(fits[0].mixture.weights)
            valley = float(np.median([landscape.clearest_parting() for landscape in landscapes]))

    progress.stage("Comparing with data that has no groups")
    family, sample = Means("euclidean"), MemorySource(rows)
    curves = Curves(sample, family, seed)
    top = max(_MOST_SLICES + 2, min(found[0].n_groups + 3, _MOST_TABULATED) if found else 0)
    evidence = curves.evidence(min(top, curves.most))
    slices = [
        k
        for k in evidence.ranking
        if k <= _MOST_SLICES
        and evidence.fits[k - 1].counts.min() >= _LEAST_SLICE * curves.sample.n_rows
    ]
    verdict: Verdict = (
        "separate" if found and valley >= _CERTAIN else "slices" if slices else "none"
    )

    model: Model | None = None
    method, support, rivals = "k-means", None, slices
    smooth = not any(
        is_stepped(np.unique(column), len(rows)) for column in rows.T if np.ptp(column)
    )
    if view and found and (verdict == "separate" or (verdict == "slices" and smooth)):
        model, method, support = (
            _joined_model(found[0], view, rows),
            "joined pieces",
            found[0].support,
        )
        rivals = [joined.n_groups for joined in found] + slices
    elif view and verdict == "slices" and smooth:
        with one_blas_thread():
            model = _elliptical_slices(ladder, fits[0], view, rows)
        method = "gaussian-mixture" if model else method
    if model is None:
        progress.stage("Fitting all rows")
        (fit,) = family.settle(source, [evidence.fits[[*slices, 1][0] - 1].centres], fully=True)
        model = NearestCentre(fit.centres[np.argsort(-fit.counts, kind="stable")])

    runner_up = next((k for k in rivals if k != model.n_clusters), None)
    models = [NearestCentre(fit.centres) for fit in evidence.fits]
    table = tabulate(sample, curves, evidence, evidence.fits, models)
    k, second, *_ = *evidence.ranking, 1, None
    choice = Choice(k, second, table, dict(enumerate(models, 1)))
    return Judgement(
        verdict,
        method,
        model.n_clusters,
        runner_up,
        valley,
        support,
        pieces,
        len(rows),
        choice,
        model,
    )
