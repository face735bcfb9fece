"""From a fitted model to findings that a person can read."""

import importlib.metadata
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.engine.methods.partition import Partition
from covey.engine.selection.grouping import Grouping
from covey.engine.selection.stability import Stability
from covey.engine.stats.moments import Moments
from covey.notes import Note
from covey.tables.columns.encoding import Encoding
from covey.tables.columns.plan import Plan
from covey.tables.describe.amounts import find_amounts
from covey.tables.describe.caveats import (
    advice,
    caveats,
    limits_that_mattered,
    notes_on_fit,
    notes_on_people,
)
from covey.tables.describe.findings import Findings, Group, Outlier, Rules, Sample
from covey.tables.describe.guesses import sorted_out
from covey.tables.describe.headcount import Headcount
from covey.tables.describe.ids import naming_column, noun_for_rows
from covey.tables.describe.joint.account import doubts, other_ways, portraits_of
from covey.tables.describe.members import members_by
from covey.tables.describe.names import name_groups
from covey.tables.describe.notes import Headline, MembersPossible
from covey.tables.describe.outcomes import compare_outcomes, match_levels
from covey.tables.describe.portraits import Portrait, openings
from covey.tables.describe.profile import Profile
from covey.tables.describe.profile_lines import build_profile
from covey.tables.describe.result import Result
from covey.tables.describe.rules import find_rules
from covey.tables.describe.topics import with_topics
from covey.tables.describe.totals import Totals, totals_of
from covey.tables.describe.traits import Contrasts, trait
from covey.tables.describe.treatments import column_uses
from covey.tables.describe.typical_rows import typical_rows
from covey.tables.model.baseline import Baseline
from covey.tables.model.fitting import TableFit
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.model.labels import NOISE_GROUP
from covey.wording import counted, figure

# Judgements of what is quick to work out and short enough to read.
_DRAWN_ROWS = 4000  # for the map and the rules
_RULE_FEATURES = 20
_TRAITS = 3
# Peak bytes of describing and reporting, measured on 100 to 17,000 groups of 4 and 30 columns.
_REPORT_BYTES = 100_000_000
_BYTES_PER_GROUP = 12_000
_BYTES_PER_MEAN = 300
_NOTABLE_ELSEWHERE = 0.5  # standard deviations, for a trait that was not fitted on


def _least_squares(grouping: Grouping) -> Partition | None:
    """Return the partition of all rows, if the centres are their means."""
    return grouping.partition if grouping.model.loss_name == "SSE" else None


def _means(fit: TableFit, totals: Totals) -> Array:
    means = totals.fitted.moments.known_means[:-1]
    preparation = fit.plan.preparation
    partition = _least_squares(fit.grouping)
    if totals.rows == fit.plan.profile.n_rows or not partition or preparation.projection:
        return means
    # The centres of k-means are means of all the rows, and so better than a sample's.
    centres = fit.by_group(partition.centres)
    if preparation.scaling:
        centres = preparation.scaling.undo(centres)
        centres[:, (totals.clipped > 0) | (totals.fitted.rows.sum(axis=0) < totals.rows)] = np.nan
    return np.where(np.isnan(centres), means, centres)


def _centre(
    plan: Plan, means: Array, portraits: list[Portrait], group: int
) -> list[float | str | None]:
    """Return what is typical in each fitted column, given a group's means in the features."""
    found = {
        column.name: column.centre(own)
        for column, own in plan.preparation.encoding.split(means)
        if not np.isnan(own[0])
    }
    for line in (line for portrait in portraits for line in portrait.lines):
        found[line.column] = float(line.values[group]) if line.rows[group] else None
    return [found.get(name) for name in plan.fitted]


def _sample(plan: Plan, rows: Array, labels: Array) -> Sample:
    """Return the rows with their columns back in the table's order."""
    preparation = plan.preparation
    names = preparation.names
    if preparation.projection:
        return Sample(rows, labels, names)
    places = {name: at for at, name in enumerate(plan.fitted)}
    firsts = (feature.column.parts[0].name for feature in preparation.encoding.features)
    order = np.argsort([places[name] for name in firsts], stable=True)
    return Sample(rows.take(order, axis=1), labels, [names[at] for at in order])


def _rules(plan: Plan, headcount: Headcount, drawn: Array, profile: Profile) -> Rules[Note] | None:
    """Return rules on the most telling features, unless some mean nothing by themselves.

    A place or a cycle has lines for the numbers that the table has, so its rules are on those.
    """
    examples = headcount.examples
    features = plan.preparation.encoding.features
    has_line = {line.column for line in profile.used_as("fitted")}
    embedded = [column for column in plan.preparation.encoding.columns if column.embedded]
    parts = Encoding(tuple(part for column in embedded for part in column.parts))
    if not has_line.issuperset(parts.names):
        return None
    positions = {(f.column.name, f.level): at for at, f in enumerate(features) if f.part is None}
    lines = [line for line in profile.used_as("fitted") if (line.column, line.level) in positions]
    lines.sort(key=lambda line: -line.between_groups)
    chosen = [positions[line.column, line.level] for line in lines[:_RULE_FEATURES]]
    drawn = drawn[examples.labels[drawn] >= 0]
    rows = examples.features[drawn][:, chosen].astype(np.float64)
    if scaling := plan.preparation.scaling:
        scalers = [scaling.scalers[at] for at in chosen]
        fills = [float(f"{scaler.original(scaler.fill):.14g}") for scaler in scalers]
        rows = np.where(np.isfinite(rows), rows, fills)
    as_given = parts(plan.profile.typed_sample)[examples.positions[drawn]]
    is_known = np.isfinite(as_given).all(axis=1)
    rows = np.hstack([rows, as_given])[is_known]
    drawn = drawn[is_known]
    return find_rules(
        rows,
        examples.labels[drawn],
        profile.k,
        [*(features[at] for at in chosen), *parts.features],
        people=lambda members: headcount.among(drawn[members]),
    )


def _duplicates(plan: Plan) -> int | None:
    sample = plan.profile.sample
    if sample.num_rows < plan.profile.n_rows:
        return None
    # Column by column, since a frame of a wide table takes much memory.
    kinds = pl.repeat(0, sample.num_rows, eager=True)  # equal for rows that agree so far
    for cells in sample.columns:
        pairs = pl.DataFrame({"kind": kinds, "cell": pl.Series(cells)}).with_row_index()
        kinds = pairs.select(pl.col("index").first().over("kind", "cell")).to_series()
        if kinds.n_unique() == sample.num_rows:
            break
    return sample.num_rows - kinds.n_unique()


def _groups(
    fit: TableFit,
    headcount: Headcount,
    profile: Profile,
    rows: Array,
    shares: Array,
    means: Array,
    centres: Array,
    portraits: list[Portrait],
    noun: str,
) -> Iterator[Group[Note]]:
    """Yield the groups. Their `means` are in the table's units, and their `centres` as fitted."""
    plan = fit.plan
    describing = {column.name for column in plan.describing.columns}
    fitted = Contrasts(profile.k, profile.used_as("fitted"))
    others = Contrasts(profile.k, [line for line in profile.lines if line.column in describing])
    # The features of a text or a vector have no lines.
    phrases = openings(portraits, profile.k)
    naming = fitted if fitted.lines or any(phrases) else others
    names = name_groups(naming, centres, noun, phrases)
    people = headcount.behind(rows)
    for number, found in enumerate(names):
        telling = fitted.telling(number, _TRAITS)
        telling += others.telling(number, 1 if fitted.lines else _TRAITS, _NOTABLE_ELSEWHERE)
        named = {line.column for line in found.lines}
        lines = found.lines + [line for line in telling if line.column not in named]
        own_lines = [line for portrait in portraits for line in portrait.lines]
        columns = [line.column for line in own_lines + lines + fitted.lines if line.use == "fitted"]
        yield Group(
            number=number,
            name=found.name,
            size=int(rows[number]),
            people=int(people[number]),
            share=float(shares[number]),
            traits=[trait(line, number) for line in lines],
            typical=typical_rows(plan, headcount.examples, number, centres[number], columns),
            centre=_centre(plan, means[number], portraits, number),
        )


def _with_stability(
    groups: list[Group[Note]], stability: Stability, clusters: Array
) -> list[Group[Note]]:
    """Add each group's stability. `clusters` are the model's own numbers for the groups."""
    judged = set(stability.labels.tolist())
    return [
        replace(group, stability=float(stability.jaccard[at])) if at in judged else group
        for group, at in zip(groups, clusters, strict=True)
    ]


def _explained(partition: Partition | None, spread: Moments) -> float:
    if partition:
        within = partition.loss
        total = partition.total_squares
    else:
        within = float(spread.squares.sum())
        total = float(spread.pooled().squares.sum())
    return max(0.0, 1 - within / total) if total else 0.0


def _outliers(plan: Plan, totals: Totals) -> list[Outlier]:
    features = plan.preparation.encoding.features
    return [
        Outlier(c.row + 1, features[c.feature].column.name, figure(c.value, 1e-3 * abs(c.value)))
        for c in totals.farthest
    ]


def _findings(fit: TableFit, examples: LabelledSample, totals: Totals) -> Findings[Note]:
    plan = fit.plan
    table = plan.profile
    preparation = plan.preparation
    reporting = fit.model.spec.reporting
    grouping = fit.grouping
    k = fit.model.k
    noun = reporting.noun or noun_for_rows(plan)
    headcount = Headcount(plan.people, examples, k)

    rows = fit.by_group(fit.counts).astype(np.int64)
    noise = fit.placed - int(rows.sum())
    rows = np.append(rows, noise)
    sizes = totals.fitted.sizes if plan.row_weight else rows
    shares = sizes / sizes.sum()

    partition = _least_squares(grouping)
    means = _means(fit, totals)
    profile = build_profile(fit, headcount, totals, sizes, means)
    spread = Moments.of(examples.rows, examples.labels, k, examples.weights)
    portraits = list(portraits_of(plan, headcount))
    groups = list(
        _groups(fit, headcount, profile, rows, shares, means, spread.means, portraits, noun)
    )
    # These lines are added last, since no name or trait may call a direction high or low.
    profile = profile.with_lines([line for portrait in portraits for line in portrait.lines])
    suggestions = [
        *other_ways(plan, fit.model.spec),
        *limits_that_mattered(fit),
        *advice(grouping, k, fit.options),
    ]
    if reporting.members:
        members = members_by(plan, reporting.members, examples, spread.means)
        groups = [replace(group, members=own) for group, own in zip(groups, members, strict=True)]
    elif k > 1 and (column := naming_column(plan, noun)):
        suggestions.insert(0, MembersPossible(column, noun))
    if fit.for_report and grouping.stability:
        clusters = fit.by_group(np.arange(len(fit.counts)))
        groups = _with_stability(groups, grouping.stability, clusters)
    drawn = np.random.default_rng(0).permutation(len(examples.labels))[:_DRAWN_ROWS]
    guesses, remarks = sorted_out(plan, fit.model.spec.columns, notes_on_fit(fit, examples, totals))

    findings: Findings[Note] = Findings(
        table=table.table.name,
        title=reporting.title,
        rows=table.n_rows,
        noun=noun,
        row_weight=plan.row_weight,
        unplaced=table.n_rows - fit.placed,
        noise=noise,
        noise_people=int(headcount.behind(rows)[NOISE_GROUP]),
        method=grouping.method,
        verdict=grouping.verdict,
        headline=Headline(k, table.n_rows, noun),
        meaning=[*caveats(fit, groups, noun), *doubts(plan)],
        advice=suggestions,
        runner_up=grouping.runner_up,
        levels=grouping.levels,
        groups=groups,
        profile=profile,
        amounts=find_amounts(profile),
        outcomes=compare_outcomes(plan, totals.outcomes, headcount),
        matches=[match_levels(plan, headcount, name) for name in plan.matched],
        columns=column_uses(plan, totals),
        fitted=plan.fitted,
        sse=partition.loss if partition else None,
        explained=_explained(partition, spread),
        outliers=_outliers(plan, totals),
        outlier_rows=totals.clipped_rows,
        duplicates=_duplicates(plan) if fit.for_report else None,
        described_rows=table.sample.num_rows,
        guesses=guesses,
        notes=[*remarks, *notes_on_people(plan, profile)],
        scaled=preparation.scaling is not None,
        seed=fit.options.seed,
        version=importlib.metadata.version("covey"),
        command=fit.model.provenance.command,
        sample=_sample(plan, examples.rows[drawn], examples.labels[drawn]),
        rules=_rules(plan, headcount, drawn, profile) if fit.for_report else None,
        choice=grouping.choice,
        show_rows=reporting.show_rows,
        directional=preparation.directional,
        per=fit.model.spec.columns.per,
        members=reporting.members,
        portraits=portraits,
    )
    return with_topics(findings, plan, headcount)


def _require_room(fit: TableFit) -> None:
    k = fit.model.k
    features = len(fit.plan.preparation.encoding.features)
    size = _REPORT_BYTES + k * (_BYTES_PER_GROUP + _BYTES_PER_MEAN * features)
    what = f"Describing {counted(k, 'group')}"
    fit.plan.profile.resources.budget.require_room(size, what, "use options that give fewer groups")


def describe(fit: TableFit) -> Result:
    """Return the findings, and the model with a baseline of the rows that they describe."""
    plan = fit.plan
    _require_room(fit)
    plan.profile.resources.progress.stage("Describing")
    examples = LabelledSample.of(plan, fit.model)
    totals = totals_of(fit)
    findings = _findings(fit, examples, totals)
    centres = fit.model.clusters.centres
    if centres is not None:
        centres = fit.by_group(centres)
    baseline = Baseline.of(examples, centres, findings.sizes, plan.preparation.directional)
    singles = np.array([group.people == 1 for group in findings.groups], bool)
    model = replace(fit.model, baseline=replace(baseline, singles=singles))
    return Result(model, findings, plan.profile, fit.streamed, totals.labels)
