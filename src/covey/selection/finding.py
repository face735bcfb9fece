"""Finding the groups with whichever method the options name, and judging them."""

from dataclasses import replace

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.methods.base import make_method
from covey.methods.centres import CentreMethod
from covey.methods.kmeans.method import KMeansMethod
from covey.methods.mixture.method import TableMixture
from covey.methods.mixture.model import Components
from covey.methods.model import NOISE, Model
from covey.methods.options import FitOptions
from covey.progress import SILENT, Progress
from covey.selection.auto import cluster_automatically, refit_components
from covey.selection.choice import Choice, choose_centres, choose_components
from covey.selection.grouping import Grouping
from covey.selection.stability import Stability, resampled_stability
from covey.sources.base import Source
from covey.sources.memory import MemorySource
from covey.sources.sampling import plain_sample

# Judgements: more of either would cost time, and seldom change what is said.
_REFITS, _JUDGED_ROWS = 12, 8192
_JUDGED_CELLS, _LEAST_JUDGED = 2**19, 400  # Wide rows are fewer, to stay within memory.
_KEPT_WHOLE = 0.95  # The rest of the separate groups' rows may lie on borders.


def choose(source: Source, options: FitOptions, progress: Progress = SILENT) -> Choice:
    """The choice of k. A method that has no quick way to try many goes by k-means."""
    if not (entry := options.registration).takes_k:
        raise InputError(
            f"{entry.name} has no k to choose: it finds the number of clusters itself."
        )
    method = make_method(replace(options, k=1, effort=FitOptions.effort), source)
    if isinstance(method, TableMixture):
        return choose_components(method.measurements(source), options.k_max, options.seed, progress)
    if not isinstance(method, CentreMethod):
        method = KMeansMethod(1, metric="cosine" if options.distance == "cosine" else "euclidean")
    return choose_centres(source, method, options.k_max, options.seed, progress)


def _fit(source: Source, options: FitOptions, progress: Progress) -> Grouping:
    entry = options.registration
    if options.k or not entry.takes_k:
        fit = make_method(options, source).fit(source, progress)
        return Grouping(entry.name, fit, runner_up=fit.runner_up)
    choice = choose(source, options, progress)
    fit = make_method(replace(options, k=choice.k), source).finish(source, choice.model, progress)
    return Grouping(entry.name, fit, runner_up=choice.runner_up, choice=choice)


def find_groups(
    source: Source, options: FitOptions, progress: Progress = SILENT, with_evidence: bool = False
) -> Grouping:
    """Fit. There is a verdict if the count was not given, or `with_evidence`."""
    if options.automatic:
        return cluster_automatically(source, options.seed, options.discrete, progress)
    grouping = _fit(source, options, progress)
    if options.k and not with_evidence:
        return grouping
    return _with_verdict(source, options, grouping, progress)


def _with_verdict(
    source: Source, options: FitOptions, grouping: Grouping, progress: Progress
) -> Grouping:
    """These clusters are separate only if they are the separate groups, or unions of them."""
    size = min(_JUDGED_ROWS, max(_LEAST_JUDGED, _JUDGED_CELLS // source.n_columns))
    rows = plain_sample(source, size, np.random.default_rng(options.seed))
    found = cluster_automatically(MemorySource(rows), options.seed, options.discrete, progress)
    k, verdict, labels = grouping.n_clusters, found.verdict, grouping.model.label(rows)
    shared = np.zeros((found.n_clusters, max(k, 1)))
    np.add.at(shared, (found.model.label(rows)[labels != NOISE], labels[labels != NOISE]), 1)
    if verdict == "separate" and shared.max(axis=1).sum() < _KEPT_WHOLE * shared.sum():
        verdict = "slices"
    if k == 1 and not options.k:
        verdict = "none" if found.verdict == "none" else None
    rival = grouping.runner_up
    if found.n_clusters not in (1, k) and (found.verdict == "separate" or not rival):
        rival = found.n_clusters
    return replace(
        grouping, verdict=verdict, runner_up=rival, choice=grouping.choice or found.choice
    )


def grouping_stability(rows: Array, grouping: Grouping, options: FitOptions) -> Stability:
    """With the number of clusters held at what was found, unless the method finds its own."""
    model, k = grouping.model, grouping.n_clusters

    def refitted(sample: Array, seed: int) -> Model:
        if isinstance(model, Components):
            return refit_components(model, sample, seed)
        count = min(k, len(sample)) if options.registration.takes_k else None
        again = replace(options, k=count, effort="fast", seed=seed, resume=None)
        source = MemorySource(sample, k=k)
        return make_method(again, source).fit(source).model

    def refit(chosen: Array, _: Array | None, seed: int) -> Array:
        return refitted(rows[chosen], seed).label(rows)

    return resampled_stability(model.label(rows), k, refit, _REFITS, options.seed)
