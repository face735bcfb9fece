"""Keeping an earlier model's names and numbers for the groups that a new fit finds again."""

from dataclasses import dataclass, replace

import numpy as np

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables.model.fitting import TableFit
from covey.tables.model.later_tables import LaterTable
from covey.tables.model.names import Names
from covey.tables.model.table_model import TableModel
from covey.tables.read.arrow import as_cells
from covey.tables.read.profiling import TableProfile
from covey.wording import option

# Hennig (2007) calls a cluster dissolved at this Jaccard overlap or less. Above it, a group can
# have only one match.
_DISSOLVED = 0.5


@dataclass(frozen=True)
class KeptNames:
    earlier: list[str]  # all the names of the earlier model
    matches: dict[int, int]  # the earlier number of each group that has one


def _matches(now: Array, then: Array, k: int, earlier_k: int) -> dict[int, int]:
    """Return, for each new group that has one, the earlier group with much the same rows."""
    shared = np.zeros((k + 1, earlier_k + 1))  # The last of each is for rows in no group.
    np.add.at(shared, (np.maximum(now, -1), np.maximum(then, -1)), 1)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    groups, earlier = np.nonzero((shared > _DISSOLVED * either)[:-1, :-1])
    return dict(zip(groups.tolist(), earlier.tolist(), strict=True))


def _new_numbers(matches: dict[int, int], k: int) -> Array:
    """Give each group its earlier number if there is room for it, and else the first free one."""
    kept = {group: number for group, number in matches.items() if number < k}
    free = (number for number in range(k) if number not in kept.values())
    return np.array([kept[group] if group in kept else next(free) for group in range(k)], np.int32)


def _sample_labels(model: TableModel, profile: TableProfile, positions: Array) -> Array:
    cells = profile.sample.take(as_cells(positions))
    return model.label(profile.parse(cells, model.preparation.encoding.names)).every_label


def with_earlier_names(fit: TableFit, earlier: LaterTable) -> tuple[TableFit, KeptNames]:
    """`earlier` is the fitted table as the earlier model reads it."""
    model = fit.model
    if model.preparation.per != earlier.model.preparation.per:
        raise InputError(f"{option('names_from')} needs a model with the same {option('per')}.")
    if model.spec.columns.where != earlier.model.spec.columns.where:
        raise InputError(f"{option('names_from')} needs a model with the same {option('where')}.")
    # Rows are sampled by their places, so two samples of one table share most of them.
    _, ours, theirs = np.intersect1d(
        fit.plan.profile.sample_rows, earlier.profile.sample_rows, return_indices=True
    )
    now = _sample_labels(model, fit.plan.profile, ours)
    then = _sample_labels(earlier.model, earlier.profile, theirs)
    matches = _matches(now, then, model.k, earlier.model.k)

    new_numbers = _new_numbers(matches, model.k)
    numbers = np.where(model.numbers < 0, model.numbers, new_numbers[model.numbers.clip(0)])
    matches = {int(new_numbers[group]): match for group, match in matches.items()}
    names = list(model.names.groups)
    for group, match in matches.items():
        names[group] = replace(earlier.model.names.groups[match], provisional=False)
    model = replace(model, numbers=numbers, names=Names(tuple(names)))
    return replace(fit, model=model), KeptNames(earlier.model.names.texts, matches)
