"""Deciding which columns are fitted on, which describe the groups, and which are left out."""

from collections.abc import Sequence
from dataclasses import dataclass

from covey.errors import InputError
from covey.io.parsing import require_clear_mark
from covey.io.runs import Resources
from covey.io.survey import Survey, require_columns, require_only_numbers, take_survey
from covey.io.table import Table
from covey.prepare.features import Column, Encoding
from covey.prepare.leaks import leak
from covey.prepare.preparation import Preparation, fit_preparation
from covey.prepare.roles import Cells, Role, objections, usable_role

_LARGEST = 1e150  # Squares of larger values overflow.
_FEW_OUTCOMES = 5  # An outcome with no more whole numbers is shown number by number.


@dataclass(frozen=True)
class PrepareOptions:
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    compare: Sequence[str] = ()
    scale: bool = True
    pca: float | None = None
    whiten: bool = False
    keep_order: bool = False  # Otherwise the prepared columns take one that their values decide.


@dataclass(frozen=True)
class Plan:
    survey: Survey
    roles: dict[str, Role]  # of every column; the reason says why, if it is left out
    fitted: list[str]  # in the order that the user knows, which need not be the preparation's
    preparation: Preparation
    outcomes: Encoding
    describing: Encoding  # categories that are not fitted on

    @property
    def left_out(self) -> dict[str, str]:
        fitted = set(self.fitted)
        return {name: role.reason for name, role in self.roles.items() if name not in fitted}


def plan_table(table: Table, preparing: PrepareOptions, resources: Resources) -> Plan:
    require_columns(table, [*preparing.columns, *preparing.ignore, *preparing.compare])
    named = [name for name in dict.fromkeys(preparing.columns) if name not in preparing.ignore]
    compare = list(dict.fromkeys(preparing.compare))
    if both := [name for name in compare if name in named]:
        raise InputError(f"{both[0]!r} cannot be both fitted on and held out with --compare.")
    candidates = named if preparing.columns else table.schema.names
    candidates = [name for name in candidates if name not in (*preparing.ignore, *compare)]
    survey = take_survey(
        table, dict.fromkeys([*candidates, *compare]), resources, {*named, *compare}
    )
    cells = {name: Cells(survey, name, not preparing.scale) for name in survey.sample.schema.names}
    for name in (*named, *compare):
        _require_usable(survey, name, cells.get(name), preparing.scale or name in compare)

    roles = {name: _unread_role(table, name, preparing) for name in table.schema.names}
    outcomes = [cells[name] for name in compare]
    for outcome in outcomes:
        roles[outcome.name] = Role(_outcome_role(outcome), "held out with --compare")
    usable = []
    for column in (cells[name] for name in candidates if name in cells):
        objection = None if named else _objection(column, outcomes, preparing.scale)
        roles[column.name] = objection or _fitted_role(column, preparing.scale)
        if not objection:
            usable.append(column)
    describing = [] if named else _describing(usable, roles, preparing.scale)
    for column in describing:
        roles[column.name] = Role(
            roles[column.name].name, "a category, used to describe the groups"
        )
    fitted = [column for column in usable if column not in describing]
    if not fitted:
        listed = ", ".join(f"{name} ({role.reason})" for name, role in list(roles.items())[:6])
        raise InputError(
            f"{table.name} has no usable column{' of numbers' * (not preparing.scale)}: {listed}. "
            "To fit on some all the same, name them with --columns."
        )
    for column in (*fitted, *outcomes):
        _require_sound(column, strict=not preparing.scale and column not in outcomes)

    def encoding(chosen: list[Cells]) -> Encoding:
        return Encoding(tuple(Column.of(column, roles[column.name].name) for column in chosen))

    names = [column.name for column in fitted]
    if not preparing.keep_order:
        # Random draws fall column by column, so moving a column could change the groups found.
        fitted.sort(key=lambda column: (column.shape, column.name))
    preparation = fit_preparation(
        survey, encoding(fitted), preparing.scale, preparing.pca, preparing.whiten
    )
    return Plan(survey, roles, names, preparation, encoding(outcomes), encoding(describing))


def _require_usable(survey: Survey, name: str, cells: Cells | None, words_will_do: bool) -> None:
    if cells is None or name not in survey.readings:
        problem = f"holds {survey.table.schema.field(name).type}, neither numbers nor categories"
    elif not cells.filled.any():
        problem = "is empty"
    elif not (cells.numeric or words_will_do):
        problem = "is text, and --no-scale takes only numbers"
    elif not cells.numeric and not (cells.common_levels and cells.common_levels[0].count > 1):
        problem = "is text in which no value is common, so it says nothing about groups"
    else:
        return
    raise InputError(f"Column {name!r} of {survey.table.name} {problem}.")


def _require_sound(cells: Cells, strict: bool) -> None:
    if not cells.numeric:
        return
    survey, largest = cells.survey, max(cells.numbers[[0, -1]], key=abs)
    if not cells.dated:
        require_clear_mark(survey.table, survey.evidence, cells.name)
    if strict:
        require_only_numbers(survey, cells.name)
    if abs(largest) > _LARGEST:
        raise InputError(
            f"Column {cells.name!r} of {survey.table.name} has {largest:g}, which is too large: "
            "its square overflows."
        )


def _unread_role(table: Table, name: str, preparing: PrepareOptions) -> Role:
    if name in preparing.ignore:
        return Role("not read", "named in --ignore")
    if preparing.columns:
        return Role("not read", "not among --columns")
    return Role("text", f"holds {table.schema.field(name).type}")


def _outcome_role(cells: Cells) -> str:
    few = cells.whole and 2 < cells.n_distinct <= _FEW_OUTCOMES
    return "category" if few else usable_role(cells).name


def _objection(cells: Cells, outcomes: list[Cells], scale: bool) -> Role | None:
    objection = next(objections(cells), None)
    if objection and objection.name == "constant" and cells.numeric and not scale:
        return None  # It changes no Euclidean distance, but it does change a cosine.
    if objection is None or objection.name in ("mostly empty", "text"):
        for outcome in outcomes:
            if reason := leak(cells, outcome):
                return Role((objection or usable_role(cells)).name, reason)
    return objection


def _fitted_role(cells: Cells, scale: bool) -> Role:
    role = usable_role(cells)
    # Any two numbers are a flag only if they may be made 0 and 1.
    as_given = cells.numeric and not scale and cells.numbers[:3].tolist() != [0, 1]
    return Role("number", "numbers") if as_given else role


def _describing(usable: list[Cells], roles: dict[str, Role], scale: bool) -> list[Cells]:
    """Beside enough numbers a category describes the groups. Fitted on, it would dictate them."""
    if not scale:
        return [cells for cells in usable if not cells.numeric]
    kinds = [roles[cells.name].name for cells in usable]
    words = sum(kind == "category" or not c.numeric for c, kind in zip(usable, kinds, strict=True))
    if words > kinds.count("number"):
        return []
    return [cells for cells, kind in zip(usable, kinds, strict=True) if kind == "category"]
