"""Finding the groups, automatically or with the method that the options name, and judging them."""

from dataclasses import replace

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.methods.base import Fit, make_method
from covey.methods.options import FitOptions
from covey.progress import SILENT, Progress
from covey.selection.assessment import Assessment, Refit
from covey.selection.grouping import Grouping, Level
from covey.selection.ranges import sample_choice
from covey.sources.base import Source
from covey.sources.memory import MemorySource
from covey.wording import option


def assess(source: Source, options: FitOptions, progress: Progress = SILENT) -> Assessment:
    progress.stage("Looking for groups")
    return Assessment(source, options.distance, options.seed, options.k_max)


def completed(options: FitOptions, assessment: Assessment) -> FitOptions:
    """With what the method would otherwise have to choose: k, or the groups to come close to."""
    if options.registration.takes_k:
        return replace(options, k=options.k or assessment.k)
    return replace(options, expected=assessment.model())


def find_groups(
    source: Source, options: FitOptions, progress: Progress = SILENT, with_evidence: bool = False
) -> Grouping:
    """Fit. There is a verdict if the count was not given, or `with_evidence`."""
    name = options.registration.name
    if options.k and not with_evidence:
        return Grouping(name, make_method(options, source).fit(source, progress))
    assessment = assess(source, options, progress)
    if options.automatic:
        grouping, refit = _automatic(assessment, options.level)
    else:
        options = completed(options, assessment)
        fit = make_method(options, source).fit(source, progress)
        rivals = [level.candidate.k for level in assessment.levels] + [fit.runner_up]
        rival = next((k for k in rivals if k != fit.model.n_clusters), None)
        grouping, refit = Grouping(name, fit, runner_up=rival), _refit_of(options, assessment)
    progress.stage("Judging the groups")
    labels = grouping.model.predict(assessment.sample.source)
    judgement = assessment.judge(labels, refit, with_evidence)
    return replace(
        grouping,
        verdict=judgement.verdict,
        valley=judgement.valley,
        stability=judgement.stability,
        choice=sample_choice(assessment, source),
        sample_rows=len(labels),
    )


def _automatic(assessment: Assessment, level: int | None) -> tuple[Grouping, Refit]:
    found, rows = assessment.levels, len(assessment.sample.points.rows)
    ordered = sorted(found, key=lambda each: each.candidate.k)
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
        runner_up=next((each.candidate.k for each in found if each is not shown), None),
        levels=levels,
        close=assessment.is_close and shown is found[0],
    )
    return grouping, assessment.refit_of(shown.candidate)


def _refit_of(options: FitOptions, assessment: Assessment) -> Refit:
    """With the number of clusters held at what was found, unless the method finds its own."""
    sample = assessment.sample.source

    def refit(chosen: Array, seed: int) -> Array:
        k = options.k and min(options.k, len(chosen))
        source = MemorySource(sample.rows.take(chosen, axis=0), k=k or 1)
        again = replace(options, k=k, effort="fast", seed=seed, resume=None)
        return make_method(again, source).fit(source).model.predict(sample)

    return refit
