"""Fitting the groups for each k in a range, and choosing the best supported."""

from dataclasses import dataclass, replace
from itertools import pairwise

from covey.engine.selection.assessment import Assessment
from covey.engine.selection.bounds import Bounds
from covey.engine.selection.finding import assess, fit_and_judge
from covey.engine.selection.ranges import choice_among
from covey.engine.selection.settings import SETTINGS
from covey.errors import InputError
from covey.tables.model.fitting import Job, TableFit, Watcher
from covey.tables.model.flows import Flow, flows_between


@dataclass(frozen=True)
class RangeFit:
    fits: dict[int, TableFit]  # each as that k alone would give it
    chosen: int
    too_small: tuple[int, ...]  # those with a group below the least size
    best_is_unstable: bool  # whether a better supported k was passed over for being unstable
    flows: dict[int, Flow]  # to each k from the one before, between the engine's own clusters


def _job_for(job: Job, k: int, min_size: float | None) -> Job:
    """Stability and the verdict are compared, so they are worked out even without a report."""
    spec = job.spec.with_groups(k=k, min_size=min_size).with_reporting(report=True)
    return replace(job, spec=spec)


def _fit_one(job: Job, assessment: Assessment, watcher: Watcher) -> TableFit:
    options = job.options
    job = replace(job, source=job.source.sized_for(options.k or 1))
    context, progress = watcher(options)
    grouping = fit_and_judge(
        job.source, options, assessment, progress, with_evidence=True, context=context
    )
    return job.fitted(options, grouping)


def _fit_each(
    job: Job, numbers: range, assessment: Assessment, watcher: Watcher
) -> tuple[dict[int, TableFit], list[int]]:
    """Return the fits, and those k that cannot meet the least size and were fitted without it."""
    min_size = job.spec.groups.min_size
    fits: dict[int, TableFit] = {}
    refusals: dict[int, InputError] = {}
    for k in numbers:
        try:
            fits[k] = _fit_one(_job_for(job, k, min_size), assessment, watcher)
        except InputError as refusal:
            if not min_size:
                raise
            refusals[k] = refusal
    if not fits:
        raise refusals[numbers[0]]
    for k in refusals:
        fits[k] = _fit_one(_job_for(job, k, None), assessment, watcher)
    return dict(sorted(fits.items())), list(refusals)


def _unstable(fits: dict[int, TableFit]) -> list[int]:
    """Return each k with a group that does not come back in refits, unless all have one."""
    scores = {k: fit.grouping.stability for k, fit in fits.items() if k > 1}
    unstable = [
        k for k, own in scores.items() if own and (own.jaccard < SETTINGS.stable_overlap).any()
    ]
    return unstable if len(unstable) < len(scores) else []


def fit_range(job: Job, numbers: range, watcher: Watcher) -> RangeFit:
    """The rows are assessed once, for all of the fits."""
    source = job.source
    progress = job.plan.profile.resources.progress
    assessment = assess(source, _job_for(job, numbers[0], None).options, progress)
    fits, too_small = _fit_each(job, numbers, assessment, watcher)

    share = Bounds.of(job.options, source.n_rows).share
    usable = {k: fit for k, fit in fits.items() if k not in too_small}
    unstable = _unstable(usable)
    chosen = assessment.best_k([k for k in usable if k not in unstable], share)
    best_is_unstable = chosen != assessment.best_k(list(usable), share)

    progress.stage("Comparing")
    compared = {k: fit.grouping.fit for k, fit in fits.items()}
    choice = choice_among(assessment, source, compared, chosen, job.options.registration.name)
    best = assessment.unbounded_k
    for k, fit in fits.items():
        grouping = replace(fit.grouping, choice=choice, unbounded_k=None if k == best else best)
        fits[k] = replace(fit, grouping=grouping)
    flows = flows_between([fit.grouping.model for fit in fits.values()], source)
    by_k = {k: flow for (_, k), flow in zip(pairwise(numbers), flows, strict=True)}
    return RangeFit(fits, chosen, tuple(too_small), best_is_unstable, by_k)
