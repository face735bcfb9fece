"""Keeping an earlier model's names and numbers for the groups that a new fit finds again."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables.columns.later_tables import profile_for
from covey.tables.describe.findings import Findings
from covey.tables.describe.prediction import adapted_to, with_columns_of
from covey.tables.model.file import SavedModel, load_model
from covey.tables.model.table_model import TableModel
from covey.tables.read.arrow import as_cells
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.wording import option

# Hennig (2007) calls a cluster dissolved at this Jaccard overlap or less. Above it, a group can
# have only one match.
_DISSOLVED = 0.5


def _matches(now: Array, then: Array, k: int, earlier_k: int) -> dict[int, int]:
    """For each new group that has one, the earlier group with much the same rows."""
    shared = np.zeros((k + 1, earlier_k + 1))
    np.add.at(shared, (np.maximum(now, -1), np.maximum(then, -1)), 1)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    groups, earlier = np.nonzero((shared > _DISSOLVED * either)[:-1, :-1])
    return dict(zip(groups.tolist(), earlier.tolist(), strict=True))


def _numbers(matches: dict[int, int], k: int) -> list[int]:
    """Each group's earlier number if there is room for it, and otherwise the first that is free."""
    kept = {group: number for group, number in matches.items() if number < k}
    free = (number for number in range(k) if number not in kept.values())
    return [kept[group] if group in kept else next(free) for group in range(k)]


@dataclass(frozen=True)
class KeptNames:
    earlier: SavedModel
    matches: dict[int, int]  # the earlier number of each group that has one

    def _note(self, k: int) -> str:
        note = f"Groups that match the earlier model's keep its names: {len(self.matches)} of {k}."
        if new := [str(group) for group in range(k) if group not in self.matches]:
            note += f" New: group {', '.join(new)}."
        lost = [
            n for group, n in enumerate(self.earlier.names) if group not in self.matches.values()
        ]
        return note + f" Not found again: {'; '.join(lost)}." * bool(lost)

    def named(self, saved: SavedModel, findings: Findings) -> tuple[SavedModel, Findings]:
        earlier, matches, k = self.earlier, self.matches, len(saved.names)
        found = [f"{name} (new)" if name in earlier.names else name for name in saved.names]
        kept = replace(
            saved,
            names=tuple(earlier.names[matches[at]] if at in matches else "" for at in range(k)),
            renamed=tuple(at for at in range(k) if matches.get(at) in earlier.renamed),
            unnamed=tuple(at for at in range(k) if at not in matches),
        ).with_found_names(found)
        return kept, replace(kept.naming(findings), notes=[self._note(k), *findings.notes])


def _sample_labels(table_model: TableModel, profile: TableProfile, positions: Array) -> Array:
    cells = profile.sample.take(as_cells(positions))
    return table_model.label_batch(profile.parse(cells, table_model.preparation.encoding.names))


@dataclass(frozen=True)
class EarlierGroups:
    model: SavedModel
    profile: TableProfile  # of the new table, read as that model reads it

    @classmethod
    def of(cls, path: str, table: Table, resources: Resources) -> "EarlierGroups":
        """Before the fit, which a model that cannot label the table would waste."""
        model = load_model(Path(path))
        try:
            table = model.table_model.preparation.rolled_up(table, resources)
            model = with_columns_of(table, model)
            profile = profile_for(table, model.table_model.preparation.wanted_types, resources)
        except InputError as error:
            raise InputError(f"{option('names_from', path)} cannot be used: {error}") from None
        return cls(adapted_to(profile, model), profile)

    def renumber(self, found: TableModel, profile: TableProfile) -> tuple[TableModel, KeptNames]:
        """Rows are sampled by their places, so that two samples of a table share most of them."""
        if found.preparation.per != self.model.table_model.preparation.per:
            raise InputError(f"{option('names_from')} needs a model with the same {option('per')}.")
        rows = profile.sample_rows, self.profile.sample_rows
        _, ours, theirs = np.intersect1d(*rows, return_indices=True)
        now = _sample_labels(found, profile, ours)
        then = _sample_labels(self.model.table_model, self.profile, theirs)
        matches = _matches(now, then, found.k, len(self.model.names))
        numbers, old = np.array(_numbers(matches, found.k), np.int32), found.numbers
        renumbered = replace(found, numbers=np.where(old < 0, old, numbers[old.clip(0)]))
        kept = {int(numbers[group]): earlier for group, earlier in matches.items()}
        return renumbered, KeptNames(self.model, kept)
