"""Finding the groups, automatically or with the method that the options name, and judging them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Fit, make_method
from covey.engine.methods.model import Model
from covey.engine.methods.options import NO_CONTEXT, FitContext, FitOptions
from covey.engine.progress import SILENT, Progress
from covey.engine.scores.rand_index import rand_indices
from covey.engine.selection.assessment import Assessment, Refit
from covey.engine.selection.bounds import Bounds, group_sizes
from covey.engine.selection.families import BOUNDED_KMEANS
from covey.engine.selection.grouping import Grouping, Level
from covey.engine.selection.levels import Supported
from covey.engine.selection.ranges import sample_choice
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError
from covey.wording import option

_SIZE_ATTEMPTS = 8  # each with twice the margin of the last


def assess(source: Source, options: FitOptions, progress: Progress = SILENT) -> Assessment:
    """A given k is no bound: the fit is the method's own, and its rivals may have any k."""
    progress.stage("Looking for groups")
    bounds = Bounds() if options.k else Bounds.of(options, source.n_rows)
    return Assessment(source, options.distance, options.seed, bounds)


def _usable_on_all_rows(assessment: Assessment, source: Source, bounds: Bounds) -> Assessment:
    """A group's share of all rows differs a little from that of the sample, which so asks more."""
    asked = bounds
    for attempt in range(_SIZE_ATTEMPTS):
        try:
            models = [assessment.model(level.candidate) for level in assessment.levels]
        except InputError:  # It would name the share that was asked here, and not the user's.
            break
        lacking = max((bounds.shortfall(group_sizes(each, source)) for each in models), default=0)
        if not lacking:
            return assessment
        asked = replace(asked, share=asked.share + lacking * 2**attempt)
        assessment = assessment.within(asked)
    raise bounds.unmet()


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
    grouping = fit_and_judge(source, options, assessment, progress, with_evidence, context)
    return replace(grouping, choice=sample_choice(assessment))


def fit_and_judge(
    source: Source,
    options: FitOptions,
    assessment: Assessment,
    progress: Progress = SILENT,
    with_evidence: bool = False,
    context: FitContext = NO_CONTEXT,
) -> Grouping:
    """Several fits may share one assessment."""
    name, bounds = options.registration.name, Bounds.of(options, source.n_rows)
    if not options.automatic:
        completion, context = completed(options, context, assessment)
        fit = make_method(completion, source, context).fit(source, progress)
        options.require_few_enough(fit.model.n_clusters)
        if not (bounds.share and bounds.shortfall(sizes := group_sizes(fit.model, source))):
            grouping = _with_runner_up(Grouping(name, fit), assessment)
            refit = _refit_of(completion, context, assessment)
            return _judged(grouping, refit, assessment, progress, with_evidence)
        if not replace(options, k=None).automatic:
            raise _too_small(options, sizes)
        assessment = assessment.within(bounds)
    if bounds.share:
        assessment = _usable_on_all_rows(assessment, source, bounds)
    grouping, refit = _automatic(assessment, options.level)
    grouping = replace(grouping, levels=()) if options.k else grouping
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
    """The evidence for groups that are not fitted again.

    `fitted` is what the options once gave, and `shown` that after a person's merges and splits.
    From a refit and the sample's rows, `edited` makes a refit that repeats those.
    """
    assessment, grouping = assess(source, options, progress), Grouping(method, Fit(shown, 0))
    if options.automatic and assessment.levels:
        labels = fitted.predict(assessment.sample.source)
        ordered = _broadest_first(assessment)
        likeness = rand_indices([labels, *(each.candidate.labels for each in ordered)])[0, 1:]
        found, refit = _automatic(assessment, 1 + int(likeness.argmax()))
        if not edited and found.n_clusters == fitted.n_clusters:
            grouping = replace(found, method=method)
    else:
        k = fitted.n_clusters if options.registration.takes_k else None
        held = replace(options, k=k, k_min=None, level=None)
        held, context = completed(held, context, assessment)
        refit = _refit_of(held, context, assessment)
        grouping = grouping if edited else _with_runner_up(grouping, assessment)
    refit = edited(refit, assessment.sample.source.rows) if edited else refit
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
    judgement = assessment.judge(labels, refit, with_evidence)
    # A border that was moved runs through a group, whatever gap lies near it.
    is_forced = grouping.method == BOUNDED_KMEANS and judgement.verdict == "separate"
    return replace(
        grouping,
        verdict="slices" if is_forced else judgement.verdict,
        valley=judgement.valley,
        stability=judgement.stability,
        sample_rows=len(labels),
        unbounded_k=assessment.unbounded_k if assessment.k != assessment.unbounded_k else None,
    )


def _broadest_first(assessment: Assessment) -> list[Supported]:
    return sorted(assessment.levels, key=lambda each: each.candidate.k)


def _with_runner_up(grouping: Grouping, assessment: Assessment) -> Grouping:
    """Add the best level that has another number of groups, if there is one."""
    for level in assessment.levels:
        if (k := level.candidate.k) != grouping.n_clusters:
            number = 1 + sum(other.candidate.k < k for other in assessment.levels)
            return replace(grouping, runner_up=k, runner_up_level=number)
    return grouping


def _automatic(assessment: Assessment, level: int | None) -> tuple[Grouping, Refit]:
    found, rows = assessment.levels, len(assessment.sample.points.rows)
    ordered = _broadest_first(assessment)
    if level and level > len(found):
        counts = ", ".join(
            f"{at} ({each.candidate.k} groups)" for at, each in enumerate(ordered, 1)
        )
        there = f"The levels are {counts}" if found else "The rows show no groups"
        raise InputError(f"There is no {option('level', level)}. {there}.")
    if not found:
        return Grouping("k-means", Fit(assessment.model(), rows)), lambda *_: np.zeros(rows, int)
    shown = ordered[level - 1] if level else found[0]
    levels = tuple(
        Level(at, each.candidate.k, each.support, each.candidate.family, each is shown)
        for at, each in enumerate(ordered, 1)
    )
    grouping = Grouping(
        shown.candidate.family,
        Fit(assessment.model(shown.candidate), rows),
        levels=levels,
        close=assessment.is_close and shown is found[0],
    )
    return _with_runner_up(grouping, assessment), assessment.refit_of(shown)


def _refit_of(options: FitOptions, context: FitContext, assessment: Assessment) -> Refit:
    """With the number of clusters held at what was found, unless the method finds its own."""
    sample = assessment.sample.source
    afresh = replace(context, resume=None)

    def refit(chosen: Array, seed: int) -> Array:
        k = options.k and min(options.k, len(chosen))
        source = MemorySource(sample.rows.take(chosen, axis=0), k=k or 1)
        again = replace(options, k=k, effort="fast", seed=seed)
        return make_method(again, source, afresh).fit(source).model.predict(sample)

    return refit
