"""Judging the groups of a saved model in a table, with no new fit."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from covey.engine.methods.base import Fit
from covey.engine.methods.options import FitOptions
from covey.engine.selection.finding import judge_saved
from covey.engine.selection.grouping import Grouping
from covey.engine.sources.base import Source
from covey.errors import InputError
from covey.tables.columns.logs.outputs import outputs_named
from covey.tables.columns.names import columns_in, matches
from covey.tables.columns.plan import Plan
from covey.tables.columns.planning import plan_later_table
from covey.tables.model.editing import edited_alike
from covey.tables.model.fitting import TableFit, fit_options
from covey.tables.model.prepared_rows import context_for_table, options_for_table, prepared_source
from covey.tables.model.table_model import TableModel
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import Spec


def plan_saved(model: TableModel, table: Table, resources: Resources) -> Plan:
    resources.progress.stage("Reading")
    plan = plan_later_table(table, model.spec.columns, resources, model.preparation)
    resources.progress.expect(plan.profile.n_rows)
    return plan


def _judged(
    model: TableModel, plan: Plan, source: Source, options: FitOptions, report: bool
) -> Grouping:
    """As after a fit, there is a verdict if the count was not given, or for a report."""
    groups = model.as_groups
    method = model.provenance.method
    if options.k and not report:
        return Grouping(method, Fit(groups, source.n_rows))
    edits = functools.partial(edited_alike, groups) if model.history else None
    progress = plan.profile.resources.progress
    context = context_for_table(plan)
    return judge_saved(
        source, options, method, groups, groups.fitted, edits, progress, report, context
    )


def judge_saved_groups(model: TableModel, plan: Plan, report: bool) -> TableFit:
    """Return what a fit would have handed on, had it found these groups in the plan's table."""
    progress = plan.profile.resources.progress
    progress.stage("Preparing")
    source = prepared_source(plan, None)
    groups = model.as_groups
    counts = groups.count(source)
    if not counts.all():
        raise InputError(
            f"No row of {plan.profile.table.name} is in group {counts.argmin()}, so the groups "
            "cannot be described by it. They can still label it."
        )

    options = options_for_table(fit_options(model.spec.groups), plan)
    if model.spec.groups.k_range:
        options = replace(options, k=groups.fitted.n_clusters)
    grouping = _judged(model, plan, source, options, report)
    if counts.sum() == model.fitted_rows.sizes.sum():  # They are the fitted rows.
        trained_rows = model.provenance.trained_rows or source.n_rows
        notes = () if model.history else model.provenance.notes
        fit = replace(grouping.fit, trained_rows=trained_rows, notes=notes)
        grouping = replace(grouping, fit=fit)
    if options.k:  # Nothing fell short of what was asked for.
        options = replace(options, k=model.k, k_min=None)

    numbers = np.arange(model.k, dtype=np.int32)
    return TableFit(
        plan,
        replace(model, preparation=plan.preparation, clusters=groups, numbers=numbers),
        options,
        grouping,
        counts,
        placed=source.n_rows,
        streamed=not source.in_memory,
        for_report=report,
    )


def _require_outcome(model: TableModel, table: Table, pattern: str) -> None:
    if roll_up := model.preparation.roll_up:
        names = outputs_named(roll_up, pattern)
    else:
        names = matches(pattern, model.spec.columns.derive) or columns_in(table, [pattern])
        model = model.with_columns_of(table)
    if not names:
        raise InputError(f"The model rolls up no column {pattern!r}, so it cannot be compared.")
    for name in names:
        if name in model.preparation.encoding.names:
            raise InputError(f"{name!r} was fitted on, so it cannot be held out to compare.")


def for_report(model: TableModel, table: Table, keywords: Mapping[str, Any]) -> TableModel:
    """Return the model with what a later report asks for, which it remembers for the next.

    Rows are quoted only if each report asks for that.
    """
    asked = Spec.of(keywords, table.schema.names)
    for pattern in asked.columns.compare:
        _require_outcome(model, table, pattern)
    spec = model.spec
    outcomes = tuple(dict.fromkeys([*spec.columns.compare, *asked.columns.compare]))
    spec = replace(spec, columns=replace(spec.columns, compare=outcomes))
    reporting = spec.reporting.for_later_report(asked.reporting)
    return model.with_spec(replace(spec, reporting=reporting))
