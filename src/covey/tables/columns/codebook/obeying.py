"""Planning a table so that every cell of a codebook holds.

A cell that holds anyway is not passed on, which is why an unedited codebook changes nothing. The
others are declared, and the table is planned again. That may change what covey makes of further
columns, whose cells are then declared too.
"""

import bisect
import difflib
import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from covey.errors import InputError
from covey.tables.columns.codebook.cells import CELLS, written
from covey.tables.columns.codebook.decisions import decisions
from covey.tables.columns.codebook.lines import Line, Said, read_lines
from covey.tables.columns.codebook.precedence import asked_for, asked_of_log, differing
from covey.tables.columns.declarations import Declaration, known_role
from covey.tables.columns.formulas.place_cells import with_places_parted
from covey.tables.columns.formulas.sql import Sql
from covey.tables.columns.names import respelt
from covey.tables.columns.plan import Plan
from covey.tables.columns.planning import plan_table
from covey.tables.option import as_json
from covey.tables.read.profiling import require_room_for_columns
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions
from covey.wording import option

SaidOfColumns = dict[str, Said]

_OR_CLEAR = "Change the cell, or clear it to let covey decide."


def _by_column(lines: Mapping[str, Line], names: Collection[str]) -> dict[str, Line]:
    """Return the lines under the table's own spelling of the names."""
    spellings = respelt(list(lines), names)
    for name, line in lines.items():
        if name not in names and name not in spellings:
            nearest = difflib.get_close_matches(name, names, 1)
            guess = f" Is it {nearest[0]!r}?" if nearest else ""
            raise InputError(
                f"{line.place}: the table has no such column.{guess} Mend or delete the line, or "
                f"give the options that the codebook was written with, such as {option('per')}."
            )
    return {spellings.get(name, name): line for name, line in lines.items()}


@dataclass(frozen=True)
class _Planner:
    options: ColumnOptions
    scale_free: bool
    plan_with: Callable[..., Plan]  # `plan_table`, which needs only the options

    def declaring(self, said: SaidOfColumns) -> ColumnOptions:
        """Return the options with these cells declared, as a model keeps them."""
        weights = [name for name, own in said.items() if own.get("use") == "row weight"]
        declared = {name: as_json(own) for name, own in said.items() if own}
        row_weight = weights[0] if weights else self.options.row_weight
        return replace(self.options, declared=declared, row_weight=row_weight)

    def error_with(self, said: SaidOfColumns) -> InputError | None:
        try:
            self.plan_with(self.declaring(said))
        except InputError as error:
            return error
        return None

    def plan(self, said: SaidOfColumns, lines: Mapping[str, Line]) -> Plan:
        """Return the plan, or else refuse the first line that it cannot be made with."""
        try:
            return self.plan_with(self.declaring(said))
        except InputError:
            # Columns are brought in before any is taken out, so that there is always one to fit on.
            names = sorted(filter(said.get, said), key=lambda n: said[n].get("use") != "fitted")

            def error_up_to(last: int) -> InputError | None:
                return self.error_with({name: said[name] for name in names[: last + 1]})

            at = bisect.bisect(range(len(names) - 1), False, key=lambda at: bool(error_up_to(at)))
            name = names[at]
            raise lines[name].refusal(said[name], f"{error_up_to(at)} {_OR_CLEAR}") from None


def _unmet(line: Line, field: str, decided: Declaration) -> InputError:
    instead = written(decided, field) or "empty"
    heading = CELLS[field].heading
    reason = f"With the role {decided.role!r}, its {heading} stays {instead}."
    return line.refusal([field], f"{reason} {_OR_CLEAR}")


def _first_plan(planner: _Planner, lines: Mapping[str, Line]) -> tuple[Plan, SaidOfColumns]:
    """Return the plan that the other options give, if they give one, and what was declared."""
    try:
        return planner.plan_with(planner.options), {}
    except InputError as error:
        # The codebook may set aside a column that is unreadable, or bring in the only usable one.
        said = {name: line.said() for name, line in lines.items()}
        for own in said.values():
            own.pop("weight", None)
            if not known_role(own.get("role", "")):
                own.pop("role", None)
        try:
            return planner.plan_with(planner.declaring(said)), said
        except InputError:
            raise error from None


def _derived_in_log(options: ColumnOptions) -> dict[str, str]:
    """Return the derived columns that a log has before it is rolled up."""
    return {name: text for name, text in options.derive.items() if not Sql(text).aggregates}


def _plan_as_written(planner: _Planner, is_of_log: bool) -> Plan | None:
    """Return the plan that `covey columns` would have listed, if that is not the first plan.

    It may have listed a log that is now rolled up. It knows of no method that takes no weights.
    """
    if is_of_log:
        return planner.plan_with(ColumnOptions(derive=_derived_in_log(planner.options)))
    if planner.scale_free or planner.options.whiten:
        return planner.plan_with(replace(planner.options, pca=None, whiten=False), scale_free=False)
    return None


def _cells_to_hold(
    planner: _Planner, lines: Mapping[str, Line], guessed: dict[str, Declaration]
) -> SaidOfColumns:
    """Return every cell or, if the codebook was written for another plan, only its edits."""
    other = _plan_as_written(planner, is_of_log=not lines.keys() <= guessed.keys())
    if other is None:
        return asked_for(lines, guessed, planner.options)
    as_written = guessed | decisions(other)
    said = asked_for(lines, as_written, planner.options)
    edits = {name: differing(own, as_written[name]) for name, own in said.items()}
    return {
        name: own if name in guessed else asked_of_log(lines[name], own)
        for name, own in edits.items()
    }


def _obeying(planner: _Planner, path: str, table: Table) -> tuple[Plan, ColumnOptions]:
    lines = read_lines(path)
    plan, declared = _first_plan(planner, lines)
    decided = decisions(plan)
    names = [*decided, *table.schema.names, *_derived_in_log(planner.options)]
    lines = _by_column(lines, dict.fromkeys(names))
    to_hold = _cells_to_hold(planner, lines, decided)

    while True:
        unmet = {
            name: differing(said, decided[name]) if name in decided else said
            for name, said in to_hold.items()
        }
        if all(said.items() <= declared.get(name, {}).items() for name, said in unmet.items()):
            break
        declared = {name: declared.get(name, {}) | said for name, said in unmet.items()}
        plan = planner.plan(declared, lines)
        decided = decisions(plan)
    for name, said in unmet.items():
        if said and name in decided:
            raise _unmet(lines[name], next(iter(said)), decided[name])

    settled = tuple(name for name, line in lines.items() if {"role", "use"} <= line.texts.keys())
    return plan, replace(planner.declaring(declared), settled=settled)


def plan_as_asked(
    table: Table,
    options: ColumnOptions,
    resources: Resources,
    keep_order: bool = False,
    scale_free: bool = False,
) -> tuple[Plan, ColumnOptions]:
    """Return the plan, and the options with what their codebook says, if they name one."""
    # Every column is parsed and written back, even if it is not fitted on.
    require_room_for_columns(resources, len(table.schema))
    options = with_places_parted(table, options)
    plan_with = functools.partial(
        plan_table, table, resources=resources, keep_order=keep_order, scale_free=scale_free
    )
    if options.codebook is None:
        return plan_with(options), options
    return _obeying(_Planner(options, scale_free, plan_with), options.codebook, table)
