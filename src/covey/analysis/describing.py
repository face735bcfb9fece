"""From a fitted model to findings that a person can read."""

import functools
import importlib.metadata
import operator
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from covey.analysis.findings import Findings, Group, Outlier, Rules, Sample
from covey.analysis.matches import match_levels
from covey.analysis.members import LabelledSample, medians, typical_rows
from covey.analysis.outcomes import compare_outcomes
from covey.analysis.request import Request
from covey.analysis.rules import find_rules
from covey.analysis.table_model import TableModel, noise_last
from covey.analysis.totals import Totals, add_up
from covey.analysis.traits import Contrasts, deviations, name_groups
from covey.analysis.treatments import column_uses
from covey.kernels.tiles import Array
from covey.methods.options import FitOptions
from covey.methods.partition import Partition
from covey.prepare.planning import Plan
from covey.selection.constants import STABLE
from covey.selection.grouping import Grouping
from covey.stats.moments import Moments
from covey.wording import counted, figure, option

# Judgements of what is quick to work out and short enough to read.
_FEW_ROWS = 4000  # for the map, the rules and the refits
_RULE_FEATURES, _MOST_LISTED = 20, 12

_VERDICTS = {
    "separate": "The groups are separate: there are real gaps between them.",
    "slices": "The groups are slices: they can be useful, but no reliable gaps part them all, so "
    "a row near a border could belong to either side.",
    "none": "There is no evidence of groups: the rows form one cloud.",
}


def totals_of(plan: Plan, table_model: TableModel, streams: bool) -> Totals:
    """Of all rows, unless that would take another pass over files for the descriptions alone."""
    profile, names = plan.profile, [*table_model.preparation.encoding.names, *plan.outcomes.names]
    work = functools.partial(add_up, table_model, plan.outcomes, not streams)
    if profile.sample.num_rows < profile.n_rows and (plan.outcomes.names or not streams):
        width = len(table_model.preparation.encoding.features) + len(plan.outcomes.features)
        return profile.rows(names, width).reduce(work, operator.add)
    totals = work(profile.typed_sample)
    farthest = [replace(c, row=int(profile.sample_rows[c.row])) for c in totals.farthest]
    return replace(totals, farthest=farthest)


def _least_squares(grouping: Grouping) -> Partition | None:
    """Of all rows, if the centres are their means."""
    return grouping.fit.partition if grouping.model.loss_name == "SSE" else None


def _means(plan: Plan, totals: Totals, fit: Partition | None, table_model: TableModel) -> Array:
    means, preparation = totals.fitted.known_means[:-1], table_model.preparation
    if totals.rows == plan.profile.n_rows or not fit or preparation.projection:
        return means
    # The centres of k-means are means of all the rows, and so better than a sample's.
    centres = table_model.by_group(fit.centres, fit.counts)
    if preparation.scaling:
        centres = preparation.scaling.undo(centres)
        centres[:, (totals.clipped > 0) | (totals.fitted.counts.sum(axis=0) < totals.rows)] = np.nan
    return np.where(np.isnan(centres), means, centres)


def _centres(plan: Plan, means: Array) -> list[list[float | str | None]]:
    encoding = plan.preparation.encoding

    def centre(row: Array) -> list[float | str | None]:
        found = {
            column.name: None if np.isnan(own[0]) else column.centre(own)
            for column, own in encoding.split(row)
        }
        return [found[name] for name in plan.fitted]

    return list(map(centre, means))


def _sample(plan: Plan, rows: Array, labels: Array) -> Sample:
    """With the columns back in the table's order."""
    preparation, places = plan.preparation, {name: at for at, name in enumerate(plan.fitted)}
    if preparation.projection:
        return Sample(rows, labels, preparation.names)
    order = np.argsort([places[f.column.name] for f in preparation.encoding.features], stable=True)
    names = preparation.names
    return Sample(rows.take(order, axis=1), labels, [names[at] for at in order])


def _other_contrasts(plan: Plan, examples: LabelledSample, k: int) -> Contrasts:
    encoding, profile = plan.describing, plan.profile
    features = encoding(profile.typed_sample)[examples.positions]
    moments = Moments.of(features, noise_last(examples.labels, k), k + 1)
    return Contrasts(
        encoding.features,
        deviations(features, examples.labels, k),
        moments.known_means[:k],
        moments.pooled().known_means[0],
        fitted=False,
    )


def _rules(
    plan: Plan, examples: LabelledSample, few: Array, ranked: list[int], k: int
) -> Rules | None:
    few = few[examples.labels[few] >= 0]
    chosen, scaling = ranked[:_RULE_FEATURES], plan.preparation.scaling
    rows = examples.features[few][:, chosen].astype(np.float64)
    if scaling:
        fills = [r.original(r.fill) for r in map(scaling.scalers.__getitem__, chosen)]
        rows = np.where(np.isfinite(rows), rows, [float(f"{fill:.14g}") for fill in fills])
    features = [plan.preparation.encoding.features[at] for at in chosen]
    return find_rules(rows, examples.labels[few], k, features)


def _duplicates(plan: Plan) -> int | None:
    sample = plan.profile.sample
    if sample.num_rows < plan.profile.n_rows:
        return None
    frame = pl.DataFrame({str(at): pl.Series(cells) for at, cells in enumerate(sample.columns)})
    return sample.num_rows - frame.n_unique()


def _meaning(grouping: Grouping, groups: list[Group], asked: FitOptions) -> Iterator[str]:
    if grouping.verdict:
        yield _VERDICTS[grouping.verdict]
    if grouping.verdict == "none" and len(groups) == 1:
        yield f"To cut it into slices anyway, give their number, as in {option('k', 3)}."
    elif grouping.verdict == "none":
        yield "These groups are cuts through that cloud, made because they were asked for."
    if others := [level for level in grouping.levels if not level.shown]:
        listed = (f"{counted(o.n_clusters, 'group')} ({option('level', o.level)})" for o in others)
        yield f"Also well supported: {', '.join(listed)}."
        if grouping.close:
            yield f"The case for {grouping.runner_up} groups is about as strong as for these."
    elif grouping.runner_up and grouping.runner_up != len(groups):
        other = counted(grouping.runner_up, "group")
        how = f" ({option('k', grouping.runner_up)})" if asked.registration.takes_k else ""
        yield f"{'Also worth a look' if asked.k else 'The runner-up'}: {other}{how}."
    if shaky := [str(g.number) for g in groups if g.stability is not None and g.stability < STABLE]:
        *rest, last = shaky
        some = f"Groups {', '.join(rest)} and {last} change" if rest else f"Group {last} changes"
        some = some if len(shaky) <= _MOST_LISTED else f"{len(shaky)} of the groups change"
        which = "Every group changes" if len(shaky) == len(groups) else some
        yield f"{which} when the rows are drawn again, so do not build on the exact borders."


def _notes(
    plan: Plan, grouping: Grouping, totals: Totals, unplaced: int, k: int, asked: int | None
) -> Iterator[str]:
    profile, projection = plan.profile, plan.preparation.projection
    yield from profile.table.notes
    if unplaced and plan.preparation.directional:
        yield f"{counted(unplaced, 'row')} got no group: {plan.preparation.why_unplaced}."
    elif unplaced:
        yield (
            f"{counted(unplaced, 'row')} got no group, "
            "with over half of the fitted columns missing."
        )
    if projection:
        yield (
            f"Fitted on {counted(projection.axes.shape[1], 'principal component')}, "
            f"holding {projection.share:.0%} of the variance."
        )
    if (trained := grouping.fit.trained_rows) < profile.n_rows - unplaced:
        yield f"The clusters come from a sample of {trained:,} rows."
    yield from grouping.fit.notes
    if k < (asked or 0):
        yield f"The rows differ enough for only {k} of the {asked} clusters."
    if totals.rows < profile.n_rows:
        yield f"The descriptions come from a sample of {totals.rows:,} rows."


def describe(
    plan: Plan,
    grouping: Grouping,
    counts: Array,
    placed: int,
    table_model: TableModel,
    examples: LabelledSample,
    totals: Totals,
    request: Request,
) -> Findings:
    """`counts` are the rows in each of the model's clusters, out of those `placed`."""
    profile, preparation, k, labels = plan.profile, plan.preparation, table_model.k, examples.labels
    encoding, method = preparation.encoding, replace(request.method, discrete=preparation.discrete)
    sizes = table_model.by_group(counts, counts).astype(np.int64)
    fit = _least_squares(grouping)
    means = _means(plan, totals, fit, table_model)
    known = np.where(np.isfinite(examples.features), examples.scaled, np.nan)
    overall = totals.fitted.pooled().known_means[0]
    contrasts = Contrasts(encoding.features, deviations(known, labels, k), means, overall, True)
    others, ranked = _other_contrasts(plan, examples, k), contrasts.ranked(sizes)
    naming = others if preparation.directional else contrasts
    spread = Moments.of(examples.rows, labels, k)
    few = np.random.default_rng(0).permutation(len(labels))[:_FEW_ROWS]

    groups = [
        Group(
            number,
            name,
            int(sizes[number]),
            float(sizes[number] / placed),
            (contrasts.traits(number, 3, least=0.2) or contrasts.traits(number, 1))
            + others.traits(number, 1 if ranked else 3, least=0.5),
            typical_rows(plan, examples, number, spread.means[number], telling),
            None,
            None,
            medians(plan, examples, number, telling),
        )
        for number, name in enumerate(name_groups(naming, sizes))
        for telling in [contrasts.telling(number, 3) + ranked]
    ]
    if request.report and (stability := grouping.stability):
        clusters = table_model.by_group(np.arange(len(counts)), counts)
        groups = [
            replace(
                group,
                stability=float(stability.jaccard[at]),
                stability_reading=stability.readings[at],
            )
            if at in stability.labels
            else group
            for group, at in zip(groups, clusters, strict=True)
        ]

    unplaced, embedded = profile.n_rows - placed, len(ranked) < len(encoding.features)
    within, total = float(spread.squares.sum()), float(spread.pooled().squares.sum())
    within, total = (fit.loss, fit.total_squares) if fit else (within, total)
    return Findings(
        table=profile.table.name,
        rows=profile.n_rows,
        unplaced=unplaced,
        noise=placed - int(sizes.sum()),
        method=grouping.method,
        verdict=grouping.verdict,
        headline=f"{counted(k, 'group')} in {counted(profile.n_rows, 'row')}.",
        meaning=list(_meaning(grouping, groups, method)),
        runner_up=grouping.runner_up,
        levels=grouping.levels,
        groups=groups,
        outcomes=compare_outcomes(plan.outcomes, totals.outcomes),
        columns=column_uses(plan, totals),
        fitted=plan.fitted,
        centres=_centres(plan, means),
        sse=fit.loss if fit else None,
        explained=max(0.0, 1 - within / total) if total else 0.0,
        outliers=[
            Outlier(
                c.row + 1,
                encoding.features[c.feature].column.name,
                figure(c.value, 1e-3 * abs(c.value)),
            )
            for c in totals.farthest
        ],
        outlier_rows=totals.clipped_rows,
        duplicates=_duplicates(plan) if request.report else None,
        described_rows=profile.sample.num_rows,
        notes=list(_notes(plan, grouping, totals, unplaced, k, method.k)),
        scaled=preparation.scaling is not None,
        seed=method.seed,
        version=importlib.metadata.version("covey"),
        command=request.command(profile.table.options),
        predict_command="covey predict model.json NEW_FILE -o labelled-new.csv",
        profile=naming.profile(sizes),
        sample=_sample(plan, examples.rows[few], labels[few]),
        rules=_rules(plan, examples, few, ranked, k) if request.report and not embedded else None,
        choice=grouping.choice,
        show_rows=request.show_rows,
        directional=preparation.directional,
        matches=[match_levels(plan, examples, k, name) for name in plan.matched],
    )
