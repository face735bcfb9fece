"""Every method behind one call, for callers that name it in words."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.methods.distance_loss import DistanceFit
from covey.methods.kmeans.efforts import EFFORTS
from covey.methods.kmeans.lloyd import Partition
from covey.methods.kmeans.method import Settings, fit_kmeans
from covey.methods.kmeans.minibatch import minibatch_effort
from covey.methods.kmedians import MedianSettings, fit_kmedians
from covey.methods.kmedoids.method import MedoidSettings, fit_kmedoids
from covey.methods.mixture.method import MixtureSettings, fit_mixture
from covey.progress import SILENT, Iteration, Progress
from covey.selection.auto import Verdict, judge
from covey.selection.choice import Choice, best_covariance_type, choose_centres, choose_components
from covey.selection.families import Family, Means, Medians, Medoids
from covey.selection.joining import STANDARDS, Landscape
from covey.selection.mixture_series import Ladder
from covey.selection.models import Components, Model, NearestCentre, View
from covey.selection.stability import Stability, resampled_stability
from covey.selection.ties import spread_ties
from covey.sources.base import Block, Source, Step
from covey.sources.blas import one_blas_thread
from covey.sources.memory import MemorySource, row_work
from covey.sources.sampling import plain_sample

# The metrics that each method can use, its default first.
METHODS = {
    "k-means": ("euclidean", "cosine"),
    "k-medians": ("manhattan",),
    "k-medoids": ("euclidean", "manhattan", "chebyshev", "cosine"),
    "mini-batch": ("euclidean",),
    "gaussian-mixture": ("euclidean",),
    "mean-shift": ("euclidean",),
}
_REFITS = 12


@dataclass(frozen=True)
class Method:
    """What was asked for. With neither a name nor k, clustering is automatic."""

    name: str | None = None
    k: int | None = None
    metric: str | None = None
    bandwidth: float | None = None
    kernel: str | None = None
    effort: str = "balanced"
    seed: int = 0
    k_max: int | None = None
    discrete: tuple[int, ...] = ()  # the positions of flags and dummies

    def __post_init__(self) -> None:
        for what, value, options in [
            ("method", self.name, METHODS),
            ("metric", self.metric, METHODS["k-medoids"]),
            ("kernel", self.kernel, ("flat", "gaussian", "rings")),
            ("effort", self.effort, EFFORTS),
        ]:
            if value is not None and value not in options:
                raise InputError(f"The {what} must be one of {', '.join(options)}, not {value!r}.")
        for what, count, least in [
            ("k", self.k, 1),
            ("k_max", self.k_max, 1),
            ("The seed", self.seed, 0),
        ]:
            if count is not None and not (isinstance(count, Integral) and count >= least):
                raise InputError(
                    f"{what} must be a whole number of at least {least}, not {count!r}."
                )
        width = self.bandwidth
        if width is not None and not (isinstance(width, Real) and 0 < float(width) < math.inf):
            raise InputError(f"The bandwidth must be a number above 0, not {width!r}.")
        if self.distance not in METHODS[self.chosen]:
            raise InputError(
                f"{self.chosen} cannot use the {self.metric} distance. k-medoids can use any."
            )
        if self.chosen != "mean-shift" and (width or self.kernel):
            raise InputError(f"A bandwidth or a kernel is for mean-shift, not {self.chosen}.")
        if self.chosen == "mean-shift" and self.k:
            raise InputError("mean-shift finds the number of clusters itself. Leave k out.")

    @property
    def chosen(self) -> str:
        """The name or, without one, the first method that suits the other options."""
        if self.bandwidth or self.kernel:
            return self.name or "mean-shift"
        return self.name or next(
            name for name, fit in METHODS.items() if self.metric in (None, *fit)
        )

    @property
    def distance(self) -> str:
        return self.metric or METHODS[self.chosen][0]

    @property
    def automatic(self) -> bool:
        asked = self.name or self.k or self.k_max
        return not asked and (self.chosen, self.distance) == ("k-means", "euclidean")

    @property
    def family(self) -> Family:
        return {"k-medians": Medians, "k-medoids": Medoids}.get(self.chosen, Means)(self.distance)


@dataclass(frozen=True)
class Grouping:
    model: Model
    method: str
    counts: Array  # rows in each cluster
    verdict: str | None = None
    runner_up: int | None = None
    choice: Choice | None = None
    notes: tuple[str, ...] = ()
    partition: Partition | None = None  # of k-means


@dataclass
class _Count(Step[Array]):
    model: Model

    def visit(self, block: Block) -> Array:
        labels = np.empty(len(block.rows), np.int32)
        self.model(block, labels)
        return np.bincount(labels, minlength=self.model.n_clusters)

    def merge(self, earlier: Array, later: Array) -> Array:
        return earlier + later


def _counted(source: Source, model: Model, name: str, *notes: str) -> Grouping:
    return Grouping(model, name, source.apply(_Count(model)), notes=notes)


def _sampled(trained: int, source: Source) -> tuple[str, ...]:
    return (f"The clusters come from a sample of {trained:,} rows.",) * (trained < source.n_rows)


def _of_centres(
    source: Source, method: Method, fit: Partition | DistanceFit, trained: int
) -> Grouping:
    found = fit.partition if isinstance(fit, DistanceFit) else fit
    plain = fit if isinstance(fit, Partition) and method.distance == "euclidean" else None
    model, notes = NearestCentre(found.centres, method.distance), _sampled(trained, source)
    return Grouping(model, method.chosen, found.counts, notes=notes, partition=plain)


def _kmeans(
    source: Source, method: Method, k: int, progress: Progress, resume: Iteration | None
) -> Grouping:
    effort = minibatch_effort() if method.name == "mini-batch" else EFFORTS[method.effort]
    # On a small table restarts take no time that anyone would notice.
    small = source.in_memory and source.n_rows * row_work(source.n_columns, k) < 2**26
    settings = Settings(
        k,
        restarts=10 if small and effort.finishes else 1,
        effort=effort,
        seed=method.seed,
        with_labels=False,
        resume=resume,
        metric=method.distance,
    )
    result = fit_kmeans(source, settings, progress)
    return _of_centres(source, method, result.partition, result.trained_rows)


def _by_distances(source: Source, method: Method, k: int, progress: Progress) -> Grouping:
    if method.chosen == "k-medians":
        fit = fit_kmedians(source, MedianSettings(k, seed=method.seed, with_labels=False), progress)
    else:
        settings = MedoidSettings(k, method.distance, seed=method.seed, with_labels=False)
        fit = fit_kmedoids(source, settings, progress)
    return _of_centres(source, method, fit, fit.trained_rows)


def _measurements(source: Source, method: Method) -> tuple[Source, View]:
    """The rows without their flags and dummies, on which a Gaussian would collapse."""
    columns = np.setdiff1d(np.arange(source.n_columns), method.discrete)
    if not len(columns):
        raise InputError("A Gaussian mixture needs columns of numbers, not only categories.")
    view = View(source.n_columns, columns)
    if not method.discrete:
        return source, view
    if isinstance(source, MemorySource):
        return MemorySource(view(source.rows), k=64), view
    size = source.spare_bytes // (32 * source.n_columns)
    return MemorySource(
        view(plain_sample(source, size, np.random.default_rng(method.seed))), k=64
    ), view


def _mixture(source: Source, method: Method, progress: Progress) -> Grouping:
    (rows, view), seed, choice = _measurements(source, method), method.seed, None
    sample = plain_sample(source, 4096, np.random.default_rng(seed))
    if method.k:
        kind = best_covariance_type(MemorySource(view(sample)), min(method.k, len(sample)), seed)
        fit = fit_mixture(rows, MixtureSettings(method.k, kind, seed=seed, measure=False), progress)
    else:
        fit = (choice := choose_components(rows, method.k_max, seed, progress)).model
    centres = np.tile(sample.mean(axis=0), (len(fit.mixture.means), 1))
    centres[:, view.columns] = fit.mixture.means
    notes = _sampled(rows.n_rows, source)
    if method.discrete:
        notes += ("The mixture was fitted on the numbers alone, without flags and categories.",)
    model = Components(fit.mixture, np.arange(len(centres)), centres, view)
    return replace(_counted(source, model, method.chosen, *notes), choice=choice)


def _mean_shift(source: Source, method: Method, progress: Progress) -> Grouping:
    # These load SciPy's k-d tree, which other methods need not wait for.
    from covey.methods.meanshift.climbing import Kernel
    from covey.methods.meanshift.method import MeanShiftSettings, fit_mean_shift
    from covey.methods.meanshift.model import Modes

    settings = MeanShiftSettings(
        method.bandwidth, Kernel(method.kernel or "flat"), seed=method.seed
    )
    result = fit_mean_shift(source, settings, progress)
    notes = [*_sampled(result.basins.summary.rows_used, source)]
    if not method.bandwidth:
        notes += [f"The grouping that persists best has a bandwidth of {result.bandwidth:.3g}."]
    if result.rival:
        notes += [f"The count is fragile: other bandwidths give {result.rival}."]
    return replace(
        _counted(source, Modes(result.basins), method.chosen, *notes), runner_up=result.rival
    )


def choose(source: Source, method: Method, progress: Progress = SILENT) -> Choice:
    """The method's choice of k."""
    if method.chosen == "mean-shift":
        raise InputError("mean-shift has no k to choose: it finds the number of clusters itself.")
    if method.chosen == "gaussian-mixture":
        return choose_components(
            _measurements(source, method)[0], method.k_max, method.seed, progress
        )
    return choose_centres(source, method.family, method.k_max, method.seed, progress)


def _fit(source: Source, method: Method, progress: Progress, resume: Iteration | None) -> Grouping:
    if method.chosen == "mean-shift":
        return _mean_shift(source, method, progress)
    if method.chosen == "gaussian-mixture":
        return _mixture(source, method, progress)
    choice, k = None, method.k
    if k is None:
        k = (choice := choose(source, method, progress)).k
        # The range's own fit will do, unless k-means was asked to go about it another way.
        if isinstance(fit := choice.model.result, DistanceFit):
            return replace(_of_centres(source, method, fit, fit.trained_rows), choice=choice)
        if method.chosen == "k-means" and method.effort == Method.effort:
            return replace(_of_centres(source, method, fit, source.n_rows), choice=choice)
    if method.chosen in ("k-medians", "k-medoids"):
        return _by_distances(source, method, k, progress)
    return replace(_kmeans(source, method, k, progress, resume), choice=choice)


def find_groups(
    source: Source,
    method: Method,
    progress: Progress = SILENT,
    resume: Iteration | None = None,
    with_evidence: bool = False,
) -> Grouping:
    """Fit. There is a verdict if the count was not given, or `with_evidence`."""
    if method.automatic:
        found = judge(source, method.seed, method.discrete, progress)
        trained = source.n_rows if found.method == "k-means" else found.sample_rows
        grouping = _counted(source, found.model, found.method, *_sampled(trained, source))
        return replace(
            grouping, verdict=found.verdict, runner_up=found.runner_up, choice=found.choice
        )
    grouping = _fit(source, method, progress, resume)
    if method.k and (filled := np.count_nonzero(grouping.counts)) < method.k:
        note = f"The rows differ enough for only {filled} of the {method.k} clusters."
        grouping = replace(grouping, notes=(*grouping.notes, note))
    if method.k and not with_evidence:
        return grouping
    return _with_verdict(source, method, grouping, progress)


def _with_verdict(
    source: Source, method: Method, grouping: Grouping, progress: Progress
) -> Grouping:
    """These clusters are separate only if they are the separate groups, or unions of them."""
    rows = plain_sample(source, 8192, np.random.default_rng(method.seed))
    found = judge(MemorySource(rows), method.seed, method.discrete, progress)
    k = grouping.model.n_clusters
    verdict: Verdict | None = found.verdict
    shared = np.bincount(
        found.model.label(rows) * k + grouping.model.label(rows), minlength=found.n_clusters * k
    )
    if verdict == "separate" and shared.reshape(-1, k).max(axis=1).sum() < 0.95 * len(rows):
        verdict = "slices"
    if k == 1 and not method.k:
        verdict = "none" if found.verdict == "none" else None
    rival = grouping.choice.runner_up if grouping.choice else grouping.runner_up
    if found.n_clusters not in (1, k) and (found.verdict == "separate" or not rival):
        rival = found.n_clusters
    return replace(
        grouping, verdict=verdict, runner_up=rival, choice=grouping.choice or found.choice
    )


def grouping_stability(rows: Array, grouping: Grouping, method: Method) -> Stability:
    """With the number of clusters held at what was found. Mean shift finds its own each time."""
    model, k = grouping.model, grouping.model.n_clusters
    name = "k-means" if grouping.method == "mini-batch" else grouping.method

    def refit(chosen: Array, _: Array | None, seed: int) -> Array:
        if isinstance(model, Components):
            return _refitted(model, rows[chosen], seed).label(rows)
        count = None if name == "mean-shift" else min(k, len(chosen))
        asked = replace(method, name=name, k=count, effort="fast", seed=seed)
        return _fit(MemorySource(rows[chosen], k=k), asked, SILENT, None).model.label(rows)

    return resampled_stability(model.label(rows), k, refit, _REFITS, method.seed)


def _refitted(model: Components, rows: Array, seed: int) -> Model:
    """As many components, found afresh, and joined as before if they were."""
    spread = model.view(spread_ties(rows, np.random.default_rng(seed)))
    pieces = min(len(model.groups), len(rows))
    mixture = Ladder(spread, seed).fit(pieces, model.mixture.covariance_type).mixture
    groups = np.arange(pieces)
    if pieces > model.n_clusters:
        with one_blas_thread():
            landscape = Landscape.of(mixture, spread)
        tries = map(landscape.groups, STANDARDS)
        mixture, groups = (
            landscape.mixture,
            min(tries, key=lambda g: abs(g.max() + 1 - model.n_clusters)),
        )
    return Components(mixture, groups, np.zeros((groups.max() + 1, rows.shape[1])), model.view)
