"""Running a fit so as to watch it."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.methods.kmeans.efforts import EFFORTS
from covey.methods.kmeans.method import Settings, fit_kmeans
from covey.methods.kmeans.search import draw_starts
from covey.methods.meanshift.basins import Labelling
from covey.methods.meanshift.method import MeanShiftSettings, fit_mean_shift
from covey.methods.mixture.em import MixtureIteration
from covey.methods.mixture.method import STARTS, MixtureSettings, fit_mixture
from covey.plot.fitted import fitted, metric_of
from covey.plot.frames import Frame, kmeans_frames, mean_shift_frames, mixture_frames
from covey.plot.matching import matching_numbers
from covey.plot.scatter import visible_rows
from covey.sources.memory import MemorySource

_DOTS, _WINDOWS = 2000, 24
_TOL = 1e-6  # From a random start, a mixture often crosses a plateau before it settles.
_MIXTURE_SEEDINGS = {"random": "random_from_data", "random-partition": "random"}


@dataclass(frozen=True)
class Story:
    rows: Array  # those that are drawn
    frames: list[Frame]
    columns: list[str] | None = None
    colour_numbers: Array | None = None  # for each label, where it is not the label itself


def _mixture_history(source: MemorySource, settings: MixtureSettings) -> list[MixtureIteration]:
    history: list[MixtureIteration] = []
    fit_mixture(source, settings, on_iteration=history.append)
    return history


def story_of_method(
    source: MemorySource, method: str, k: int, start: str, bandwidth: float | None, seed: int
) -> Story:
    """One plain run, with none of the search that `fit` adds: the best from a few starts."""
    rows = source.rows[visible_rows(source.rows, np.zeros(source.n_rows, np.intp), _DOTS)]
    if method == "mean-shift":
        fit = fit_mean_shift(source, MeanShiftSettings(bandwidth, seed=seed))
        labels = MemorySource(rows).map_rows(Labelling(fit.basins, True, True), np.int32)
        paths = fit.basins.paths(rows[:_WINDOWS])
        return Story(rows, mean_shift_frames(labels, paths, fit.modes, fit.bandwidth))
    if method == "gaussian-mixture":
        seeding = _MIXTURE_SEEDINGS.get(start, start)
        settings = MixtureSettings(
            k, seeding=seeding, starts=STARTS, max_iter=500, tol=_TOL, seed=seed
        )
        return Story(rows, mixture_frames(rows, _mixture_history(source, settings)))
    starts = draw_starts(source, k, start, STARTS, EFFORTS["balanced"], np.random.default_rng(seed))
    history = fit_kmeans(source, Settings(k, starts, keep_history=True)).history
    return Story(rows, kmeans_frames(rows, history))


def story_of_model(model: Any, X: Any) -> Story:
    """A model that kept no record is fitted again, and drawn in the colours of its own labels."""
    if not any(hasattr(model, name) for name in ("keep_history", "paths", "_settings")):
        raise InputError("Steps are drawn of a fitted covey KMeans, MeanShift or GaussianMixture.")
    fit = fitted(model, X)
    if not isinstance(fit.rows, np.ndarray):
        raise InputError("Steps are drawn of dense rows, not of a sparse matrix.")
    chosen = visible_rows(fit.rows, fit.labels, _DOTS)
    rows, labels = fit.rows[chosen], fit.labels[chosen]
    if hasattr(model, "paths"):
        first = chosen[:_WINDOWS]
        named = hasattr(X, "columns")  # A frame's names are checked against the fit's.
        paths = model.paths(getattr(X, "iloc", X)[first] if named else fit.rows[first])
        frames = mean_shift_frames(labels, paths, model.cluster_centers_, model.bandwidth_)
        return Story(rows, frames, fit.columns)
    if hasattr(model, "keep_history"):
        history = model.history_ or copy.copy(model).set_params(keep_history=True).fit(X).history_
        frames = kmeans_frames(rows, history, metric_of(model))
    else:
        frames = mixture_frames(rows, _mixture_history(MemorySource(fit.rows), model._settings))
    numbers = matching_numbers(labels, frames[-1].labels, len(frames[-1].centres))
    return Story(rows, frames, fit.columns, numbers)
