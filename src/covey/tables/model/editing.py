"""Merging groups and splitting one, in a saved model. The rows of other groups stay in them."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import make_method
from covey.engine.methods.centres import NearestCentre
from covey.engine.methods.edited import Edited, Merge, Split
from covey.engine.methods.options import FitOptions
from covey.engine.selection.assessment import Refit
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError
from covey.tables.columns.planning import Plan
from covey.tables.model.baseline import Baseline
from covey.tables.model.file import SavedModel
from covey.tables.model.labelled_sample import LabelledSample
from covey.wording import counted, option


def merged(saved: SavedModel, groups: Sequence[int]) -> SavedModel:
    """Names that a person gave are joined. Otherwise the group is named when next described."""
    chosen = sorted(set(map(saved.group, groups)))
    if len(chosen) < 2:
        raise InputError("Name two or more different groups to merge.")
    edit = Merge.of(chosen, len(saved.names))
    given = [group for group in chosen if group in saved.renamed]
    names = [name for group, name in enumerate(saved.names) if group not in chosen[1:]]
    names[chosen[0]] = " + ".join(saved.names[group] for group in given or chosen)
    renamed = set(edit.numbers[list(saved.renamed)].tolist())
    unnamed = set(edit.numbers[[*saved.unnamed, *chosen]].tolist()) - renamed
    *others, last = map(str, chosen)
    return replace(
        saved,
        table_model=saved.table_model.edited(edit),
        names=tuple(names),
        renamed=tuple(sorted(renamed)),
        unnamed=tuple(sorted(unnamed)),
        baseline=saved.baseline.merged(edit.numbers),
        merged_singles=saved.merged_singles + int((saved.baseline.sizes[chosen] == 1).sum()),
        history=(*saved.history, f"merged groups {', '.join(others)} and {last}"),
        lineage=saved.lineage_after(edit.numbers[:, None].tolist()),
        former_names=saved.former_names | saved.given_names,
    )


def _parts(rows: Array, options: FitOptions, weights: Array | None = None) -> NearestCentre:
    """By the method with centres that suits the metric; the largest first."""
    source = MemorySource(rows, weights, options.k or 1)
    model = make_method(options, source).fit(source).model
    assert isinstance(model, NearestCentre)
    points = model.points[np.argsort(-model.count(source), kind="stable")].astype(np.float64)
    return replace(model, points=points)


def require_split(saved: SavedModel, group: int, into: int) -> None:
    """What can be told before any row is read."""
    saved.group(group)
    if not isinstance(into, Integral) or into < 2:
        raise InputError(f"{option('into')} must be a whole number of at least 2, not {into!r}.")


def split_group(saved: SavedModel, group: int, into: int, plan: Plan) -> SavedModel:
    """By its members in the plan's sample. The parts of a person's group keep its name."""
    require_split(saved, group, into)
    examples = LabelledSample.of(plan, saved.preparing_by(plan.preparation).table_model)
    weights = plan.weights_of(plan.profile.typed_sample)
    weights = weights[examples.positions] if len(weights) else np.ones(len(examples.rows))
    members, table_model = examples.labels == group, saved.table_model
    rows, weights = examples.rows[members], weights[members]
    group, into, seed = int(group), int(into), saved.recipe.request.method.seed
    refusal = f"Group {group} cannot be split into {into}"
    if (distinct := len(np.unique(rows[weights > 0], axis=0))) < into:
        sampled = plan.profile.sample.num_rows < plan.profile.n_rows
        raise InputError(
            f"{refusal}: it has {counted(distinct, 'distinct row')} in the fitted columns of "
            f"{'a sample of ' * sampled}{plan.profile.table.name}."
        )
    parts = _parts(rows, FitOptions(k=into, metric=table_model.model.metric, seed=seed), weights)
    labels = parts.label(rows)
    if not (sizes := np.bincount(labels, minlength=into)).all():
        raise InputError(f"{refusal}: its rows differ too little.")

    edit = Split(group, parts)
    numbers, names = edit.numbers(len(saved.names)).tolist(), [*saved.names, *[""] * (into - 1)]
    for part, number in enumerate(numbers, 1):
        names[number] = f"{saved.names[group]} ({part})"
    successors = [numbers if own == group else [own] for own in range(len(saved.names))]
    by_person = group in saved.renamed
    own = replace(examples, labels=np.full(len(members), -1))
    own.labels[members] = labels
    figures = Baseline.of(own, None, sizes.tolist(), table_model.preparation.directional)
    return replace(
        saved,
        table_model=table_model.edited(edit),
        names=tuple(names),
        renamed=tuple(sorted({*saved.renamed, *numbers * by_person})),
        unnamed=tuple(sorted({*saved.unnamed, *numbers * (not by_person)})),
        baseline=saved.baseline.split(group, figures),
        history=(*saved.history, f"split group {group} into {into}"),
        lineage=saved.lineage_after(successors),
        former_names=saved.former_names | saved.given_names,
    )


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
