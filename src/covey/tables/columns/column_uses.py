"""The rules for whether a column is fitted on, describes the groups, or is of no use."""

from dataclasses import replace

from covey.errors import InputError
from covey.tables.columns.answers import ChoicesEncoder, ScaleEncoder, TickBoxEncoder
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.leaks import leak
from covey.tables.columns.level_encoders import CategoryEncoder
from covey.tables.columns.platforms import platform_columns
from covey.tables.columns.roles import CODE_WORDS, NUMBER, Role, objection, usable_role
from covey.tables.read.column_types import Numbers
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table
from covey.tables.spec import ColumnOptions
from covey.wording import option

_ANSWERS = ChoicesEncoder, ScaleEncoder, TickBoxEncoder  # as telling as numbers
LARGEST_VALUE = 1e150  # Squares of larger values overflow.
MOST_OUTCOME_LEVELS = 12  # that are shown one by one; a judgement
_FEW_OUTCOMES = 5  # An outcome with no more whole numbers is shown one by one; a judgement.


def sort_columns(
    table: Table,
    offered: list[ColumnSample],
    outcomes: list[ColumnSample],
    roles: dict[str, Role],
    scale: bool,
) -> tuple[list[ColumnSample], list[ColumnSample]]:
    """Those to fit on, and those that describe the groups. Each gets its entry in `roles`."""
    usable = []
    for column in offered:
        excluded = _exclusion(column, outcomes, scale)
        roles[column.name] = excluded or fitted_role(column, scale)
        if not excluded:
            usable.append(column)
    added = platform_columns(table.schema.names)
    for column in (column for column in usable if column.declared.role):
        added.pop(column.name, None)
    answers = [column for column in usable if column.name not in added]
    describing = _describing(answers, roles, scale)
    for column in describing:
        roles[column.name] = replace(
            roles[column.name], reason="a category, used to describe the groups"
        )
    aside = set(describing)
    fitted = [column for column in answers if column not in aside]
    for column in (column for column in usable if column.name in added):
        reason = f"added by {added[column.name]}, and no answer"
        roles[column.name] = replace(roles[column.name], reason=reason)
        describing += [column] * (roles[column.name].name in ("flag", "category"))
    return fitted, describing


def unread_role(table: Table, name: str, preparing: ColumnOptions) -> Role:
    if name in preparing.ignore:
        return Role("not read", f"named in {option('ignore')}")
    if preparing.columns:
        return Role("not read", f"not among {option('columns')}")
    return Role("text", f"holds {table.schema.field(name).type}")


def _exclusion(column: ColumnSample, outcomes: list[ColumnSample], scale: bool) -> Role | None:
    against = objection(column)
    if against and against.name == "constant" and column.numeric and not scale:
        return None  # It changes no Euclidean distance, but it does change a cosine.
    if against is None or against.name in ("mostly empty", "text"):
        for outcome in outcomes:
            if reason := leak(column, outcome):
                return Role((against or usable_role(column)).name, reason)
    return against


def fitted_role(column: ColumnSample, scale: bool) -> Role:
    role = usable_role(column)
    if column.declared.role == "category":
        return role
    # Any two numbers are a flag only if they may be made 0 and 1.
    as_given = column.numeric and not scale and column.numbers[:3].tolist() != [0, 1]
    return NUMBER if as_given and column.read_as is Numbers else role


def _describing(
    usable: list[ColumnSample], roles: dict[str, Role], scale: bool
) -> list[ColumnSample]:
    """Beside enough numbers a category describes the groups. Fitted on, it would dictate them."""
    if not scale:
        return [
            column for column in usable if not column.numeric or column.declared.role == "category"
        ]
    categories = [column for column in usable if roles[column.name].encoder is CategoryEncoder]
    answers = {c for c in usable if roles[c.name].encoder in _ANSWERS}
    words = {*categories, *(column for column in usable if not column.numeric)} - answers
    measurements = len(answers) + sum(roles[column.name].name == "number" for column in usable)
    return categories if len(words) <= measurements else []


def has_many_levels(column: ColumnSample | None) -> bool:
    """Whole numbers are levels only if their name says so."""
    if column is None or column.name not in column.profile.types or column.choice_separator:
        return False
    coded = column.whole and column.name_words[-1] in CODE_WORDS
    role = column.declared.role
    levelled = role == "category" if role else coded or not column.numeric
    return levelled and MOST_OUTCOME_LEVELS < column.n_distinct <= column.filled.sum() / 2


def few_are_common(column: ColumnSample) -> bool:
    """Whether the levels that are shown one by one hold most of the rows."""
    shown = sum(level.count for level in column.common_levels[:MOST_OUTCOME_LEVELS])
    return bool(2 * shown > column.filled.sum())


def outcome_role(column: ColumnSample) -> Role:
    few = not column.declared.role and column.whole and 2 < column.n_distinct <= _FEW_OUTCOMES
    return Role.of(CategoryEncoder, "few values") if few else usable_role(column)


def require_usable(
    profile: TableProfile, name: str, column: ColumnSample | None, words_will_do: bool
) -> None:
    if column is None or name not in profile.types:
        problem = f"holds {profile.table.schema.field(name).type}, neither numbers nor categories"
    elif not column.filled.any():
        problem = "is empty"
    elif not (column.numeric or words_will_do):
        problem = f"is text, and {option('scale', False)} takes only numbers"
    elif not column.numeric and not (
        column.choice_separator or any(level.count > 1 for level in column.common_levels)
    ):
        problem = "is text in which no value is common, so it says nothing about groups"
    else:
        return
    raise InputError(f"Column {name!r} of {profile.table.name} {problem}.")


def require_sound(column: ColumnSample, strict: bool) -> None:
    if not column.numeric:
        return
    profile, largest = column.profile, max(column.numbers[[0, -1]], key=abs)
    if column.read_as is Numbers:
        profile.require_clear_mark(column.name)
    if strict:
        profile.require_only_numbers(column.name)
    if abs(largest) > LARGEST_VALUE:
        raise InputError(
            f"Column {column.name!r} of {profile.table.name} has {largest:g}, which is too large: "
            "its square overflows."
        )
