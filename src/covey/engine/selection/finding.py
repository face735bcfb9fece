"""Finding the groups, automatically or with the method that the options name, and judging them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Fit, make_method
from covey.engine.methods.kmeans.efforts import EFFORTS
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.model import Model
from covey.engine.methods.options import NO_CONTEXT, FitContext, FitOptions
from covey.engine.methods.size_limits.least_size import fit_with_least_size
from covey.engine.progress import SILENT, Progress
from covey.engine.scores.rand_index import rand_indices
from covey.engine.selection.assessment import Assessment, Refit
from covey.engine.selection.bounds import Bounds, group_sizes
from covey.engine.selection.grouping import Grouping, Level
from covey.engine.selection.levels import Supported
from covey.engine.selection.ranges import sample_choice
from covey.engine.selection.settings import SETTINGS
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import at_once
from covey.errors import InputError
from covey.wording import option

_SIZE_ATTEMPTS = 8  # each with twice the margin of the last


def assess(source: Source, options: FitOptions, progress: Progress = SILENT) -> Assessment:
    """Draw the sample on which the groups are chosen and judged."""
    progress.stage("Looking for groups")
    # A given k is no bound: the fit is the method's own, and its rivals may have any k.
    bounds = Bounds() if options.k else Bounds.of(options, source.n_rows)
    with_far_groups = options.automatic and not options.min_size
    return Assessment(source, options.distance, options.seed, bounds, with_far_groups)


def _usable_on_all_rows(
    assessment: Assessment, source: Source, bounds: Bounds
) -> Assessment | None:
    """Ask for a larger share of the sample until every group is large enough on all rows."""
    asked = bounds
    for attempt in range(_SIZE_ATTEMPTS):
        try:
            models = [assessment.model(level) for level in assessment.levels]
        except InputError:
            break
        lacking = max((bounds.shortfall(group_sizes(each, source)) for each in models), default=0)
        if not lacking:
            return assessment
        asked = replace(asked, share=asked.share + lacking * 2**attempt)
        assessment = assessment.within(asked)
    return None


def _with_least_size(
    source: Source,
    options: FitOptions,
    assessment: Assessment,
    progress: Progress,
    with_evidence: bool,
) -> Grouping:
    """Fit k-means with the least size to all rows, which alone can make sizes exactly right."""
    bounds = Bounds.of(options, source.n_rows)
    kmeans = KMeansMethod.from_options(options, source, NO_CONTEXT)
    fit = fit_with_least_size(source, kmeans, bounds.share, progress)
    if bounds.shortfall(group_sizes(fit.model, source)):
        raise bounds.unmet()
    sample = assessment.sample.source

    def refit(chosen: Array, seed: int) -> Array:
        again = replace(kmeans, k=min(kmeans.k, len(chosen)), effort=EFFORTS["fast"], seed=seed)
        rows = MemorySource(sample.rows.take(chosen, axis=0), k=again.k)
        return fit_with_least_size(rows, again, bounds.share).model.predict(sample)

    unbounded = assessment.within(Bounds())
    return _judged(Grouping("k-means", fit), refit, unbounded, progress, with_evidence)


def completed(
    options: FitOptions, context: FitContext, assessment: Assessment
) -> tuple[FitOptions, FitContext]:
    """Add what the method would otherwise have to choose: k, or the groups to come close to."""
    if options.registration.takes_k:
        return replace(options, k=options.k or assessment.k), context
    return options, replace(context, expected=assessment.model())


def find_groups(
    source: Source,
    options: FitOptions,
    progress: Progress = SILENT,
    with_evidence: bool = False,
    context: FitContext = NO_CONTEXT,
) -> Grouping:
    """Fit. There is a verdict if the count was not given, or `with_evidence`."""
    if options.k and not (with_evidence or options.min_size):
        fit = make_method(options, source, context).fit(source, progress)
        return Grouping(options.registration.name, fit)
    assessment = assess(source, options, progress)
    assessment.levels  # noqa: B018 (Both jobs need them.)
    grouping, choice = at_once(
        partial(fit_and_judge, source, options, assessment, progress, with_evidence, context),
        partial(sample_choice, assessment),
    )
    return replace(grouping, choice=choice)


def fit_and_judge(
    source: Source,
    options: FitOptions,
    assessment: Assessment,
    progress: Progress = SILENT,
    with_evidence: bool = False,
    context: FitContext = NO_CONTEXT,
) -> Grouping:
    """Fit as the options say, and judge the groups. Several fits may share one assessment."""
    name = options.registration.name
    bounds = Bounds.of(options, source.n_rows)
    if not options.automatic:
        completion, context = completed(options, context, assessment)
        fit = make_method(completion, source, context).fit(source, progress)
        options.require_few_enough(fit.model.n_clusters)
        sizes = group_sizes(fit.model, source) if bounds.share else None
        if sizes is None or not bounds.shortfall(sizes):
            grouping = _with_runner_up(Grouping(name, fit), assessment)
            refit = _refit_of(completion, context, assessment)
            return _judged(grouping, refit, assessment, progress, with_evidence)
        if not replace(options, k=None).automatic:
            if name != "k-means":
                raise _too_small(options, sizes)
            return _with_least_size(source, completion, assessment, progress, with_evidence)
        assessment = assessment.within(bounds)
    if bounds.share:
        usable = _usable_on_all_rows(assessment, source, bounds)
        if usable is None:
            fewest = replace(options, k=bounds.counts[0], k_min=None, k_max=None, level=None)
            return _with_least_size(source, fewest, assessment, progress, with_evidence)
        assessment = usable
    shown = _level_asked_for(assessment, options.level) if options.level else assessment.default
    grouping, refit = _automatic(assessment, shown)
    if options.k:
        grouping = replace(grouping, levels=())
    return _judged(grouping, refit, assessment, progress, with_evidence)


def _too_small(options: FitOptions, sizes: Array) -> InputError:
    return InputError(
        f"The smallest of the {len(sizes)} groups of {options.registration.name} has "
        f"{sizes.min() / sizes.sum():.2%} of the rows, which is below {option('min_size')}. "
        "Without a method, groups are made to fit it."
    )


def judge_saved(
    source: Source,
    options: FitOptions,
    method: str,
    shown: Model,
    fitted: Model,
    edited: Callable[[Refit, Array], Refit] | None,
    progress: Progress = SILENT,
    with_evidence: bool = False,
    context: FitContext = NO_CONTEXT,
) -> Grouping:
    """Return the evidence for groups that are not fitted again.

    `fitted` is what the options once gave, and `shown` that after a person's merges and splits.
    From a refit and the sample's rows, `edited` makes a refit that repeats those.
    """
    assessment = assess(source, options, progress)
    grouping = Grouping(method, Fit(shown, 0))
    if options.automatic and assessment.levels:
        labels = fitted.predict(assessment.sample.source)
        levels = assessment.levels
        agreements = rand_indices([labels, *(level.candidate.labels for level in levels)])[0, 1:]
        found, refit = _automatic(assessment, levels[int(agreements.argmax())])
        if not edited and found.n_clusters == fitted.n_clusters:
            grouping = replace(found, method=method)
    else:
        k = fitted.n_clusters if options.registration.takes_k else None
        held = replace(options, k=k, k_min=None, level=None)
        held, context = completed(held, context, assessment)
        refit = _refit_of(held, context, assessment)
        if not edited:
            grouping = _with_runner_up(grouping, assessment)
    if edited:
        refit = edited(refit, assessment.sample.source.rows)
    grouping = replace(grouping, fit=Fit(shown, source.n_rows), choice=sample_choice(assessment))
    return _judged(grouping, refit, assessment, progress, with_evidence)


def _judged(
    grouping: Grouping,
    refit: Refit,
    assessment: Assessment,
    progress: Progress,
    with_evidence: bool,
) -> Grouping:
    progress.stage("Judging the groups")
    labels = grouping.model.predict(assessment.sample.source)
    far_clusters = assessment.far_clusters(grouping.model)
    judgement = assessment.judge(labels, refit, with_evidence, far_clusters)
    unbounded_k = assessment.unbounded_k
    return replace(
        grouping,
        verdict=judgement.verdict,
        valley=judgement.valley,
        stability=judgement.stability,
        sample_rows=len(labels),
        unbounded_k=None if unbounded_k == assessment.k else unbounded_k,
    )


def _with_runner_up(grouping: Grouping, assessment: Assessment) -> Grouping:
    """Add the best level that has another number of groups, if there is one."""
    for k in map(assessment.n_groups, assessment.levels):
        if k != grouping.n_clusters:
            return replace(grouping, runner_up=k)
    return grouping


def _broadest_first(assessment: Assessment) -> list[Supported]:
    return sorted(assessment.levels, key=lambda level: level.k)


def _level_asked_for(assessment: Assessment, number: int) -> Supported:
    """Return the level with that many groups or, failing that, at that place from the broadest."""
    levels = _broadest_first(assessment)
    counts = [assessment.n_groups(level) for level in levels]
    if number in counts:
        return levels[counts.index(number)]
    if number <= len(levels):
        return levels[number - 1]
    if levels:
        there = f"The well-supported numbers of groups are {', '.join(map(str, counts))}"
    else:
        there = "The rows show no levels"
    raise InputError(f"There is no {option('level', number)}. {there}.")


def _automatic(assessment: Assessment, shown: Supported | None) -> tuple[Grouping, Refit]:
    rows = len(assessment.sample.points.rows)
    fit = Fit(assessment.model(shown), rows)
    if not shown:
        return Grouping("k-means", fit), lambda *_: np.zeros(rows, np.intp)

    levels = []
    for level in _broadest_first(assessment):
        k = assessment.n_groups(level)
        levels.append(Level(k, k, level.support, level.method, shown=level is shown))
    grouping = Grouping(shown.method, fit, levels=tuple(levels))

    default, *others = assessment.levels
    if shown is default and others:
        if others[0].is_unstable:
            grouping = replace(grouping, unstable_k=assessment.runner_up)
        else:
            grouping = replace(grouping, close=others[0].support >= SETTINGS.near_tie)
    return _with_runner_up(grouping, assessment), assessment.refit_of(shown)


def _refit_of(options: FitOptions, context: FitContext, assessment: Assessment) -> Refit:
    """Return a refit with the same number of clusters, unless the method finds its own."""
    sample = assessment.sample.source
    afresh = replace(context, resume=None)

    def refit(chosen: Array, seed: int) -> Array:
        k = options.k and min(options.k, len(chosen))
        source = MemorySource(sample.rows.take(chosen, axis=0), k=k or 1)
        again = replace(options, k=k, effort="fast", seed=seed)
        return make_method(again, source, afresh).fit(source).model.predict(sample)

    return refit
