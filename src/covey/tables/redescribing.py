"""Describing and judging the groups of a saved model in a table, with no new fit."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from covey.engine.methods.base import Fit
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.progress import Progress
from covey.engine.selection.finding import judge_saved
from covey.engine.selection.grouping import Grouping
from covey.engine.sources.base import Source
from covey.errors import InputError
from covey.tables.arguments import Names, names_in
from covey.tables.clustering import Clustering, describe_groups
from covey.tables.columns.logs.summary_choice import outputs_named
from covey.tables.columns.names import columns_in
from covey.tables.columns.planning import Plan, plan_table
from covey.tables.describe.prediction import with_columns_of
from covey.tables.model import editing
from covey.tables.model.baseline import Baseline
from covey.tables.model.file import SavedModel
from covey.tables.model.prepared_rows import prepared_source, suited
from covey.tables.model.table_fit import TableFit
from covey.tables.model.table_model import TableModel
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.render.fit_notes import SavedSentence


def plan_saved(saved: SavedModel, table: Table, resources: Resources) -> Plan:
    resources.progress.stage("Reading")
    preparation = saved.table_model.preparation
    plan = plan_table(table, saved.recipe.request.preparing, resources, preparation)
    resources.progress.expect(plan.profile.n_rows)
    return plan


def _notes(saved: SavedModel, plan: Plan, now: Baseline) -> Iterator[str]:
    if saved.history:
        edits = ", then ".join(saved.history)
        yield f"After the fit, the analyst {edits}, as they were numbered at the time."
    if not saved.baseline.is_of_same_rows(now):
        yield "The groups and their names come from a model that was fitted on other rows."
    if (weight := saved.recipe.request.preparing.row_weight) and not plan.row_weight:
        yield f"The fit was weighted by {weight}. This table lacks that, so no figure is weighted."
    if saved.recipe.compared:
        yield comparison_left_out(saved.recipe.compared)


def comparison_left_out(compared: str) -> str:
    return (
        f"The fit compared {compared.replace('-', ' to ')} groups. That comparison is not in this "
        "report, since it takes all those fits; the same covey cluster makes it again."
    )


def _judged(
    saved: SavedModel, source: Source, options: FitOptions, progress: Progress, report: bool
) -> Grouping:
    """As after a fit, there is a verdict if the count was not given, or for a report."""
    model = saved.table_model.editable
    if options.k and not report:
        return Grouping(saved.method, Fit(model, source.n_rows))
    edits = functools.partial(editing.edited_alike, model) if saved.history else None
    context = FitContext(saved.table_model.preparation.discrete)
    return judge_saved(
        source, options, saved.method, model, model.fitted, edits, progress, report, context
    )


def describe_saved(saved: SavedModel, plan: Plan, report: bool) -> Clustering:
    """Groups that a merge or a split made get their names."""
    model, progress = saved.table_model.editable, plan.profile.resources.progress
    request = replace(saved.recipe.request, report=report)
    progress.stage("Preparing")
    source = prepared_source(plan, None)
    counts, placed, streamed = model.count(source), source.n_rows, not source.in_memory
    for group in np.flatnonzero(counts == 0):
        raise InputError(
            f"No row of {plan.profile.table.name} is in group {group}, so the groups cannot be "
            "described by it. They can still label it."
        )
    grouping = _judged(saved, source, suited(request.method, plan), progress, report)
    if counts.sum() == saved.baseline.sizes.sum():  # They are the fitted rows.
        remarks = () if saved.history else tuple(map(SavedSentence, saved.notes))
        fit = replace(grouping.fit, trained_rows=saved.trained_rows or placed, notes=remarks)
        grouping = replace(grouping, fit=fit)
    del source  # Its memory is needed for the descriptions.

    table_model = TableModel(plan.preparation, model, np.arange(len(counts), dtype=np.int32))
    if request.method.k:  # Nothing fell short of what was asked for.
        request = replace(request, method=replace(request.method, k=len(counts)))
    found = describe_groups(
        TableFit(plan, request, grouping, table_model, counts, placed, streamed)
    )
    saved = saved.with_found_names(found.model.names)
    findings = saved.naming(found.findings)
    notes = [*_notes(saved, plan, found.model.baseline), *findings.notes]
    return replace(
        found, model=saved, findings=replace(findings, command=saved.command, notes=notes)
    )


def _require_outcome(saved: SavedModel, table: Table, pattern: str) -> None:
    preparation = saved.table_model.preparation
    if preparation.roll_up:
        names, fitted = outputs_named(preparation.roll_up, pattern), preparation.encoding.names
    else:
        names = columns_in(table, [pattern])
        fitted = with_columns_of(table, saved).table_model.preparation.encoding.names
    if not names:
        raise InputError(f"The model rolls up no column {pattern!r}, so it cannot be compared.")
    for name in filter(fitted.__contains__, names):
        raise InputError(f"{name!r} was fitted on, so it cannot be held out to compare.")


def for_report(
    saved: SavedModel, table: Table, title: str | None, compare: Names, show_rows: bool
) -> SavedModel:
    """The model remembers these, for the reports after its later edits."""
    outcomes = names_in(compare, table.schema.names)
    for pattern in outcomes:
        _require_outcome(saved, table, pattern)
    return replace(saved, options=saved.recipe.describing(title, outcomes, show_rows))
