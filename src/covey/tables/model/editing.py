"""Merging groups and splitting one, in a saved model. The rows of other groups stay in them."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import make_method
from covey.engine.methods.centres import NearestCentre
from covey.engine.methods.edited import Edited, Merge, Split
from covey.engine.methods.options import FitOptions
from covey.engine.selection.assessment import Refit
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError
from covey.tables.columns.plan import Plan
from covey.tables.model.baseline import Baseline
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.model.notes import GroupsMerged, GroupSplit
from covey.tables.model.table_model import TableModel
from covey.wording import counted, option


def merged(model: TableModel, groups: Sequence[int]) -> TableModel:
    chosen = sorted({model.names.group(number) for number in groups})
    if len(chosen) < 2:
        raise InputError("Name two or more different groups to merge.")
    edit = Merge.of(chosen, model.k)
    names = model.names.merged(chosen, edit.numbers.tolist())
    baseline = model.fitted_rows
    singles = model.merged_singles + int(baseline.singles[chosen].sum())
    edited = model.edited(edit, GroupsMerged(tuple(chosen)), names, baseline.merged(edit.numbers))
    return replace(edited, merged_singles=singles)


def _parts(rows: Array, options: FitOptions, weights: Array | None = None) -> NearestCentre:
    """By the method with centres that suits the metric; the largest first."""
    source = MemorySource(rows, weights, options.k or 1)
    model = make_method(options, source).fit(source).model
    assert isinstance(model, NearestCentre)
    points = model.points[np.argsort(-model.count(source), kind="stable")].astype(np.float64)
    return replace(model, points=points)


def require_split(model: TableModel, group: int, into: int) -> None:
    """Refuse what can be told to be wrong before any row is read."""
    model.names.group(group)
    if not isinstance(into, Integral) or into < 2:
        raise InputError(f"{option('into')} must be a whole number of at least 2, not {into!r}.")


def split_group(model: TableModel, group: int, into: int, plan: Plan) -> TableModel:
    """Divide a group by its members in the plan's sample."""
    require_split(model, group, into)
    told = GroupSplit(int(group), int(into))
    sample = LabelledSample.of(plan, replace(model, preparation=plan.preparation))
    members = sample.labels == group
    rows = sample.rows[members]
    weights = sample.weights[members] if len(sample.weights) else np.ones(len(rows))

    refusal = f"Group {group} cannot be split into {into}"
    if (distinct := len(np.unique(rows[weights > 0], axis=0))) < into:
        table = plan.profile.table.name
        if plan.profile.sample.num_rows < plan.profile.n_rows:
            table = f"a sample of {table}"
        raise InputError(
            f"{refusal}: it has {counted(distinct, 'distinct row')} "
            f"in the fitted columns of {table}."
        )
    options = FitOptions(k=told.parts, metric=model.clusters.metric, seed=model.spec.groups.seed)
    parts = _parts(rows, options, weights)
    labels = np.full(len(members), -1)
    labels[members] = parts.label(rows)
    sizes = np.bincount(labels[members], minlength=into)
    if not sizes.all():
        raise InputError(f"{refusal}: its rows differ too little.")

    edit = Split(told.group, parts)
    names = model.names.split(told.group, edit.numbers(model.k).tolist())
    directional = model.preparation.directional
    of_parts = Baseline.of(replace(sample, labels=labels), None, sizes.tolist(), directional)
    return model.edited(edit, told, names, model.fitted_rows.split(told.group, of_parts))


def _steps(model: TableModel) -> list[Any]:
    """Return what makes a model's groups: the preparation, the fit, and each edit.

    How cells are spelt and read plays no part, and nor does the kind that centres are saved as.
    """
    preparation = model.preparation.to_json()
    columns = [[each["name"], each["role"], each["levels"]] for each in preparation["columns"]]
    groups = model.as_groups
    return [
        preparation | {"columns": columns},
        groups.fitted.to_json() | {"kind": None},
        *(edit.to_json() for edit in groups.edits),
    ]


def same_groups(model: TableModel, other: TableModel) -> bool:
    return _steps(model) == _steps(other)


def is_edit_of(model: TableModel, other: TableModel) -> bool:
    """Return whether merges and splits led from the `other` model to this one."""
    theirs = _steps(other)
    return len(model.history) > len(other.history) and _steps(model)[: len(theirs)] == theirs


def _counterparts(again: Array, before: Array, k: int) -> dict[int, int]:
    """For each of these k clusters that has one, its own cluster in a refit.

    Letting it take several would put a cluster that fell apart together again.
    """
    from scipy.optimize import linear_sum_assignment  # Slow to import.

    both, shared = (again >= 0) & (before >= 0), np.zeros((k, again.max(initial=0) + 1))
    np.add.at(shared, (before[both], again[both]), 1)
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    return {int(own): int(other) for own, other in pairs if shared[own, other]}


def edited_alike(model: Edited, refit: Refit, rows: Array) -> Refit:
    """A refit with the same edits made in it, so that its groups can match the edited ones."""
    stages = model.stages(rows)

    def edited_refit(chosen: Array, seed: int) -> Array:
        again = np.array(refit(chosen, seed), np.intp)
        for edit, before, k in zip(model.edits, stages, model.counts, strict=False):
            counterparts = _counterparts(again, before, k)
            if isinstance(edit, Merge):
                for clusters in _merged_sets(edit):
                    alike = [counterparts[own] for own in clusters if own in counterparts]
                    again[np.isin(again, alike)] = min(alike, default=0)
            elif edit.cluster in counterparts:
                members = again == counterparts[edit.cluster]
                drawn, into = rows[chosen[members[chosen]]], edit.parts.n_clusters
                if len(drawn) >= into:
                    options = FitOptions(k=into, metric=model.metric, effort="fast", seed=seed)
                    again[members] = again.max() + 1 + _parts(drawn, options).label(rows[members])
        return again

    return edited_refit


def _merged_sets(edit: Merge) -> list[Array]:
    """Clusters that were only renumbered are left as the refit finds them."""
    targets, counts = np.unique(edit.numbers[edit.numbers >= 0], return_counts=True)
    return [np.flatnonzero(edit.numbers == target) for target in targets[counts > 1]]
