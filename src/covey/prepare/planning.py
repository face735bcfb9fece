"""Deciding which columns are fitted on, which describe the groups, and which are left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from covey.errors import InputError
from covey.io.column_types import Numbers
from covey.io.profiling import TableProfile, profile_table
from covey.io.table import Table
from covey.io.typed_rows import Resources
from covey.prepare.answers import ChoicesEncoder, ScaleEncoder, TickBoxEncoder
from covey.prepare.column_sample import ColumnSample
from covey.prepare.encoders import CategoryEncoder
from covey.prepare.encoding import Encoding
from covey.prepare.leaks import leak
from covey.prepare.platforms import platform_columns
from covey.prepare.preparation import Preparation, fit_preparation
from covey.prepare.roles import NUMBER, Role, objection, usable_role
from covey.wording import option

_ANSWERS = ChoicesEncoder, ScaleEncoder, TickBoxEncoder  # as telling as numbers
_LARGEST = 1e150  # Squares of larger values overflow.
_FEW_OUTCOMES = 5  # An outcome with no more whole numbers is shown one by one; a judgement.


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
    profile: TableProfile
    roles: dict[str, Role]  # of every column; the reason says why, if it is left out
    fitted: list[str]  # in the order that the user knows, which need not be the preparation's
    preparation: Preparation
    outcomes: Encoding
    describing: Encoding  # categories that are not fitted on

    @property
    def left_out(self) -> dict[str, str]:
        fitted = set(self.fitted)
        return {name: role.reason for name, role in self.roles.items() if name not in fitted}


@dataclass(frozen=True)
class _Columns:
    profile: TableProfile
    roles: dict[str, Role]
    names: list[str]
    fitted: Encoding
    outcomes: Encoding
    describing: Encoding


def plan_table(table: Table, preparing: PrepareOptions, resources: Resources) -> Plan:
    chosen = _choose_columns(table, preparing, resources)
    encodings = chosen.fitted, chosen.outcomes, chosen.describing
    profile = chosen.profile.thinned(sum(len(each.features) for each in encodings))
    preparation = fit_preparation(
        profile, chosen.fitted, preparing.scale, preparing.pca, preparing.whiten
    )
    return Plan(profile, chosen.roles, chosen.names, preparation, *encodings[1:])


def _choose_columns(table: Table, preparing: PrepareOptions, resources: Resources) -> _Columns:
    table.require_columns([*preparing.columns, *preparing.ignore, *preparing.compare])
    named = [name for name in dict.fromkeys(preparing.columns) if name not in preparing.ignore]
    compare = list(dict.fromkeys(preparing.compare))
    if both := [name for name in compare if name in named]:
        raise InputError(f"{both[0]!r} cannot be both fitted on and held out to compare.")
    candidates = named if preparing.columns else table.schema.names
    candidates = [name for name in candidates if name not in (*preparing.ignore, *compare)]
    profile = profile_table(
        table, dict.fromkeys([*candidates, *compare]), resources, {*named, *compare}
    )
    samples: dict[str, ColumnSample] = {}
    for name in profile.sample.schema.names:
        samples[name] = ColumnSample(profile, name, not preparing.scale, samples)
    for name in (*named, *compare):
        _require_usable(profile, name, samples.get(name), preparing.scale or name in compare)

    roles = {name: _unread_role(table, name, preparing) for name in table.schema.names}
    outcomes = [samples[name] for name in compare]
    for outcome in outcomes:
        roles[outcome.name] = replace(
            _outcome_role(outcome), reason=f"held out with {option('compare')}"
        )
    usable = []
    for column in (samples[name] for name in candidates if name in samples):
        excluded = None if named else _exclusion(column, outcomes, preparing.scale)
        roles[column.name] = excluded or _fitted_role(column, preparing.scale)
        if not excluded:
            usable.append(column)
    added = {} if named else platform_columns(table.schema.names)
    answers = [column for column in usable if column.name not in added]
    describing = [] if named else _describing(answers, roles, preparing.scale)
    for column in describing:
        roles[column.name] = replace(
            roles[column.name], reason="a category, used to describe the groups"
        )
    fitted = [column for column in answers if column not in describing]
    for column in (column for column in usable if column.name in added):
        reason = f"added by {added[column.name]}, and no answer"
        roles[column.name] = replace(roles[column.name], reason=reason)
        describing += [column] * (roles[column.name].name in ("flag", "category"))
    if not fitted:
        listed = ", ".join(f"{name} ({role.reason})" for name, role in list(roles.items())[:6])
        raise InputError(
            f"{table.name} has no usable column{' of numbers' * (not preparing.scale)}: {listed}. "
            f"Name some with {option('columns')} to fit on them all the same."
        )
    for column in (*fitted, *outcomes):
        _require_sound(column, strict=not preparing.scale and column not in outcomes)

    def encoding(chosen: list[ColumnSample]) -> Encoding:
        return Encoding(tuple(roles[column.name].fit(column) for column in chosen))

    names = [column.name for column in fitted]
    if not preparing.keep_order:
        # Random draws fall column by column, so moving a column could change the groups found.
        fitted.sort(key=lambda column: (column.fingerprint, column.name))
    chosen = _Columns(profile, roles, names, *map(encoding, (fitted, outcomes, describing)))
    samples.clear()  # Each refers to the others, which would keep them all in memory.
    return chosen


def _require_usable(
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


def _require_sound(column: ColumnSample, strict: bool) -> None:
    if not column.numeric:
        return
    profile, largest = column.profile, max(column.numbers[[0, -1]], key=abs)
    if column.read_as is Numbers:
        profile.require_clear_mark(column.name)
    if strict:
        profile.require_only_numbers(column.name)
    if abs(largest) > _LARGEST:
        raise InputError(
            f"Column {column.name!r} of {profile.table.name} has {largest:g}, which is too large: "
            "its square overflows."
        )


def _unread_role(table: Table, name: str, preparing: PrepareOptions) -> Role:
    if name in preparing.ignore:
        return Role("not read", f"named in {option('ignore')}")
    if preparing.columns:
        return Role("not read", f"not among {option('columns')}")
    return Role("text", f"holds {table.schema.field(name).type}")


def _outcome_role(column: ColumnSample) -> Role:
    few = column.whole and 2 < column.n_distinct <= _FEW_OUTCOMES
    return Role.of(CategoryEncoder, "few values") if few else usable_role(column)


def _exclusion(column: ColumnSample, outcomes: list[ColumnSample], scale: bool) -> Role | None:
    against = objection(column)
    if against and against.name == "constant" and column.numeric and not scale:
        return None  # It changes no Euclidean distance, but it does change a cosine.
    if against is None or against.name in ("mostly empty", "text"):
        for outcome in outcomes:
            if reason := leak(column, outcome):
                return Role((against or usable_role(column)).name, reason)
    return against


def _fitted_role(column: ColumnSample, scale: bool) -> Role:
    role = usable_role(column)
    # Any two numbers are a flag only if they may be made 0 and 1.
    as_given = column.numeric and not scale and column.numbers[:3].tolist() != [0, 1]
    return NUMBER if as_given and column.read_as is Numbers else role


def _describing(
    usable: list[ColumnSample], roles: dict[str, Role], scale: bool
) -> list[ColumnSample]:
    """Beside enough numbers a category describes the groups. Fitted on, it would dictate them."""
    if not scale:
        return [column for column in usable if not column.numeric]
    categories = [column for column in usable if roles[column.name].encoder is CategoryEncoder]
    answers = {c for c in usable if roles[c.name].encoder in _ANSWERS}
    words = {*categories, *(column for column in usable if not column.numeric)} - answers
    measurements = len(answers) + sum(roles[column.name].name == "number" for column in usable)
    return categories if len(words) <= measurements else []
