"""What would become of each column of a table, with no fit."""

from dataclasses import dataclass, replace

from covey.notes import Note
from covey.tables.columns.codebook.decisions import decisions
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.plan import Plan
from covey.tables.columns.words import word_code
from covey.tables.describe.guesses import sorted_out
from covey.tables.spec import ColumnOptions


@dataclass(frozen=True)
class ListedColumn:
    name: str
    decided: Declaration
    reason: Note


@dataclass(frozen=True)
class ColumnList:
    table: str  # its name, safe to show
    rows: int
    columns: list[ListedColumn]
    guesses: list[Note]
    notes: list[Note]  # on how the table was read


def _has_rare_level(plan: Plan, name: str, order: tuple[str, ...]) -> bool:
    """Return whether too few people are at some level of the order for it to be named."""
    if name not in plan.profile.types:  # It was not read, so the order was not learnt from it.
        return False
    column = ColumnSample(plan.profile, name, False, {}, plan.declared.get(name))
    rare = set(column.levels) - set(column.nameable_levels(plan.people))
    return not {word_code(level.text) for level in rare}.isdisjoint(map(word_code, order))


def list_columns(plan: Plan, options: ColumnOptions) -> ColumnList:
    """Return a list that may be handed on."""
    columns = []
    for name, decided in decisions(plan).items():
        if decided.order and _has_rare_level(plan, name, decided.order):
            decided = replace(decided, order=())
        found = plan.preparation.found_weights.get(name)
        reason = found.reason if found else plan.roles[name].reason
        columns.append(ListedColumn(name, decided, reason))
    table = plan.profile.table
    guesses, notes = sorted_out(plan, options, table.notes)
    return ColumnList(table.name, plan.profile.n_rows, columns, guesses, notes)
