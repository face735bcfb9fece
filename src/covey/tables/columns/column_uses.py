"""Deciding whether each column is fitted on, is held out, describes the groups or is left out.

Each step is given the roles so far, and returns those that it changes.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from covey.errors import InputError
from covey.tables import vocabulary
from covey.tables.columns import notes
from covey.tables.columns.blanks import asked_of_some, blanks_as_zeros
from covey.tables.columns.candidates import Candidates
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.declarations import HEAVIEST, LIGHTEST, Declaration, Use
from covey.tables.columns.joint.joining import (
    main_joints,
    names_in,
    part_roles,
    with_whole_joints,
)
from covey.tables.columns.leaks import leak
from covey.tables.columns.level_encoders import CategoryEncoder
from covey.tables.columns.names import by_column, columns_in
from covey.tables.columns.notes import Because, Cause
from covey.tables.columns.number_encoders import BlankAsZeroEncoder
from covey.tables.columns.preparation import Preparation
from covey.tables.columns.roles import NUMBER, Role, mostly_empty, objection, usable_role
from covey.tables.columns.subjects import (
    TEXT,
    choose_subject,
    main_text,
    measurements,
    roles_beside,
)
from covey.tables.read.column_types import Numbers
from covey.tables.read.table import Table
from covey.tables.spec import ColumnOptions
from covey.wording import option

Roles = dict[str, Role]

MOST_OUTCOME_LEVELS = 12  # that are shown one by one; a judgement
_FEW_OUTCOMES = 5  # An outcome with no more whole numbers is shown one by one; a judgement.
_ROWS_LOST = 0.01  # that may get no group for the sake of sparse measurements; a judgement


def used_as(roles: Mapping[str, Role], use: Use) -> list[str]:
    """Return the names of the columns that have this use."""
    return [name for name, role in roles.items() if role.use == use]


def _unread_role(table: Table, name: str, options: ColumnOptions) -> Role:
    if name == options.row_weight:
        return Role("weight", Because(Cause.ROW_WEIGHT))
    if name in options.ignore:
        return Role("not read", Because(Cause.IGNORED))
    if options.columns:
        return Role("not read", Because(Cause.NOT_NAMED))
    return Role("text", notes.StoredAs(str(table.schema.field(name).type)))


def _require_usable(candidates: Candidates, name: str, words_will_do: bool) -> None:
    profile = candidates.profile
    column = candidates.samples.get(name)
    if column is None or name not in profile.types:
        problem = f"holds {profile.table.schema.field(name).type}, neither numbers nor categories"
    elif not column.filled.any():
        problem = "is empty"
    elif column.numeric:
        return
    elif not words_will_do:
        problem = f"is text, and {option('scale', False)} takes only numbers"
    elif column.choice_separator or any(level.count > 1 for level in column.common_levels):
        return
    else:
        problem = "is text in which no value is common, so it says nothing about groups"
    raise InputError(f"Column {name!r} of {profile.table.name} {problem}.")


# Outcomes.


def has_many_levels(column: ColumnSample | None) -> bool:
    """Return whether an outcome has too many levels to show. Whole numbers need a name for it."""
    if column is None or column.name not in column.profile.types or column.choice_separator:
        return False
    if column.declared.role:
        has_levels = column.declared.role == "category"
    else:
        has_levels = not column.numeric or (
            column.whole and column.name_words[-1] in vocabulary.NAMES["kind"]
        )
    return has_levels and MOST_OUTCOME_LEVELS < column.n_distinct <= column.filled.sum() / 2


def _few_are_common(column: ColumnSample) -> bool:
    """Return whether the levels that are shown one by one hold most of the rows."""
    shown = sum(level.count for level in column.common_levels[:MOST_OUTCOME_LEVELS])
    return bool(2 * shown > column.filled.sum())


def _outcome_role(candidates: Candidates, name: str) -> Role:
    reason = Because(Cause.HELD_OUT)
    if name in names_in(candidates.joints):
        return NUMBER.used("held out", reason)
    many_levels = has_many_levels(candidates.samples.get(name))
    if many_levels and not _few_are_common(candidates.samples[name]):
        return Role("category", reason, use="held out")
    _require_usable(candidates, name, words_will_do=True)
    column = candidates.samples[name]
    if not column.declared.role and column.whole and 2 < column.n_distinct <= _FEW_OUTCOMES:
        return Role.of(CategoryEncoder, reason).used("held out")
    return usable_role(column).used("held out", reason)


# The columns that the user names, or else those that the rules pass.


def _fitted_role(column: ColumnSample, scale: bool) -> Role:
    as_given = not scale and column.read_as is Numbers and column.declared.role != "category"
    # Any two numbers are a flag only if they may be made 0 and 1.
    if as_given and column.numbers[:3].tolist() != [0, 1]:
        return NUMBER.used("fitted")
    return usable_role(column).used("fitted")


def _named_roles(
    candidates: Candidates, names: list[str], declared: Mapping[str, Declaration], scale: bool
) -> Roles:
    texts = {column.name for column in candidates.texts}
    parts = set(names_in(candidates.joints))
    roles = {}
    for name in names:
        if name in declared and declared[name].role == "id":
            raise InputError(f"{name!r} cannot be both fitted on and an id.")
        if name in candidates.vectors:
            roles[name] = candidates.vectors[name].used("fitted")
        elif name in texts:
            roles[name] = TEXT.used("fitted")
        elif name in parts:
            roles[name] = NUMBER.used("fitted")
        else:
            _require_usable(candidates, name, words_will_do=scale)
            roles[name] = _fitted_role(candidates.samples[name], scale)
    return roles


def _exclusion(column: ColumnSample, outcomes: list[ColumnSample], scale: bool) -> Role | None:
    """Return the role of a column that is to be left out, or None."""
    against = objection(column)
    if against and against.name == "constant" and column.numeric and not scale:
        return None  # It changes no Euclidean distance, but it does change a cosine.
    if against is None or against.name in ("mostly empty", "text"):
        for outcome in outcomes:
            if reason := leak(column, outcome):
                return Role((against or usable_role(column)).name, reason)
    return against


def _describing_categories(candidates: Candidates, roles: Roles, scale: bool) -> Roles:
    """Beside enough numbers a category describes the groups. Fitted on, it would dictate them."""
    fitted = used_as(roles, "fitted")
    numeric = {name for name in fitted if candidates.samples[name].numeric}
    if scale:
        describing = [name for name in fitted if roles[name].name == "category"]
        measures = {name for name in fitted if roles[name].measures}
        worded = set(fitted) - numeric - measures
        if len(worded.union(describing)) > len(measures):
            return {}
    else:
        declared = {name for name in fitted if candidates.samples[name].declared.role == "category"}
        describing = [name for name in fitted if name not in numeric or name in declared]
    reason = Because(Cause.CATEGORY_DESCRIBES)
    return {name: roles[name].used("describing", reason) for name in describing}


def _too_sparse(candidates: Candidates, roles: Roles) -> Roles:
    """Leave out the emptiest measurements, if rows would get no group for lacking them."""
    fitted = [candidates.samples[name] for name in used_as(roles, "fitted")]
    parts = set(names_in(candidates.joints))
    measures = [
        column
        for column in fitted
        if roles[column.name].name in ("number", "scale")
        and column.name not in parts
        and roles[column.name].encoder is not BlankAsZeroEncoder
    ]
    empty = {column.name: mostly_empty(column) for column in measures}
    sparse = [column for column in measures if empty[column.name]]
    if not sparse:
        return {}
    sparse.sort(key=lambda column: (-column.filled.sum(), column.name))
    n_columns = len(fitted) - len(sparse)
    holes = np.zeros(len(sparse[0].filled), np.intp)
    for column in measures:
        if not empty[column.name]:
            holes += ~column.filled
    allowed = np.mean(2 * holes > n_columns) + _ROWS_LOST
    n_kept = 0
    for count, column in enumerate(sparse, 1):
        holes += ~column.filled
        if np.mean(2 * holes > n_columns + count) <= allowed:
            n_kept = count
    return {column.name: role for column in sparse[n_kept:] if (role := empty[column.name])}


def _only_describing(
    candidates: Candidates, roles: Roles, names: Collection[str], cause: Cause
) -> Roles:
    """Take these columns out of the fit. A text or a vector has no line in the profile."""
    embedded = {*candidates.vectors, *(column.name for column in candidates.texts)}
    return {
        name: roles[name].used("left out" if name in embedded else "describing", Because(cause))
        for name in names
    }


def _subject(candidates: Candidates, roles: Roles) -> list[str]:
    """Return the text or the vector that the table is fitted on alone, if there is one."""
    texts = {column.name for column in candidates.texts}
    others = [role for name, role in roles.items() if role.use != "left out" and name not in texts]
    text = main_text(candidates.texts)
    return choose_subject(candidates.profile, candidates.vectors, text, measurements(others))


def _around_subject(candidates: Candidates, roles: Roles, subject: list[str]) -> Roles:
    """Fit on the subject alone, if there is one, and say how to use other texts and vectors."""
    unused_texts = [
        column
        for column in candidates.texts
        if roles[column.name] == objection(column) and column.filled.mean() >= 0.5
    ]
    changes = {}
    if subject:
        changes = _only_describing(candidates, roles, used_as(roles, "fitted"), Cause.DESCRIBES)
    changes |= roles_beside(subject, candidates.vectors, unused_texts, main_text(candidates.texts))
    for name in subject:
        changes[name] = (changes.get(name) or roles[name]).used("fitted")
    return changes


def _around_main_joints(candidates: Candidates, roles: Roles, has_pivots: bool) -> Roles:
    """Fit on the series or the places alone, if the table is mainly about them."""
    parts = set(names_in(main_joints(candidates.joints, roles, has_pivots)))
    others = [name for name in used_as(roles, "fitted") if name not in parts]
    return _only_describing(candidates, roles, others, Cause.DESCRIBES) if parts else {}


def _roles_by_rule(
    candidates: Candidates, options: ColumnOptions, frozen: Preparation | None, subjects: bool
) -> Roles:
    scale = options.scale
    outcomes = [candidates.samples[name] for name in options.compare]
    roles = {
        column.name: _exclusion(column, outcomes, scale) or _fitted_role(column, scale)
        for column in candidates.offered
    }
    parts = [name for name in names_in(candidates.joints) if name in roles]
    roles |= dict.fromkeys(parts, NUMBER.used("fitted"))
    if scale:
        roles |= blanks_as_zeros(candidates, roles)
        # The gaps in a series are filled from its other periods.
        asked = asked_of_some(candidates, roles)
        roles |= {name: role for name, role in asked.items() if name not in parts}
    roles |= _describing_categories(candidates, roles, scale)
    roles |= _too_sparse(candidates, roles)
    roles |= candidates.vectors
    subject = []
    if frozen and frozen.directional:
        subject = [name for name in frozen.encoding.names if name in roles]
    elif subjects and not frozen:
        subject = _subject(candidates, roles)
    roles |= _around_subject(candidates, roles, subject)
    if not (subject or frozen):
        roles |= _around_main_joints(candidates, roles, bool(options.across))
    return roles


# What a codebook says.


def _describing_role(candidates: Candidates, name: str) -> Role:
    if name in names_in(candidates.joints):
        return NUMBER.used("describing", Because(Cause.IN_CODEBOOK))
    _require_usable(candidates, name, words_will_do=True)
    return usable_role(candidates.samples[name]).used("describing", Because(Cause.IN_CODEBOOK))


def _as_declared(
    candidates: Candidates,
    roles: Roles,
    declared: Mapping[str, Declaration],
    scale: bool,
    frozen: Preparation | None,
) -> Roles:
    """Give columns their declared use and weight. A saved model knows which it was fitted on."""
    offered = {name: declared[name] for name in candidates.names if name in declared}
    changed = {name: own.use for name, own in offered.items() if own.use != roles[name].use}
    brought_in = [] if frozen else [name for name, use in changed.items() if use == "fitted"]
    changes = _named_roles(candidates, brought_in, declared, scale)
    for name, role in changes.items():
        if isinstance(roles[name].reason, notes.GivesAway):  # The reader must still be told.
            changes[name] = role.used("fitted", roles[name].reason)
    for name, use in changed.items():
        if use == "describing":
            changes[name] = _describing_role(candidates, name)
        elif use == "left out":
            changes[name] = roles[name].used("left out", Because(Cause.IN_CODEBOOK))
    for name, own in offered.items():
        if own.weight:
            changes[name] = replace(changes.get(name, roles[name]), weight=own.weight)
    return changes


def _credited_to_codebook(roles: Roles, options: ColumnOptions) -> Roles:
    """The reason for a role or a use should name no option that was not given."""
    changes = {}
    for name, said in options.declared.items():
        role = roles.get(name)
        has_declared_role = "role" in said or "order" in said
        is_set_apart = said.get("use") in ("held out", "ignored", "row weight")
        if role and (has_declared_role or is_set_apart):
            changes[name] = replace(role, reason=Because(Cause.IN_CODEBOOK))
    return changes


# Weights, or else a saved model.


def _reached_by(table: Table, roles: Roles, pattern: str) -> list[str]:
    """Return a pattern's fitted columns or, if it has none, those that describe the groups."""
    names = columns_in(table, [pattern])
    for use in ("fitted", "describing"):
        if found := [name for name in names if roles[name].use == use]:
            return found
    role = roles[names[0]]
    raise InputError(
        f"{names[0]!r} cannot be weighted, since it is not fitted on ({role.name}, {role.use})."
    )


def _weighted(candidates: Candidates, roles: Roles, options: ColumnOptions) -> Roles:
    """A weight brings in a column that would only describe the groups, and 0 takes one out."""
    table = candidates.profile.table
    reached = set()
    for pattern, weight in options.weights.items():
        if weight != 0 and not LIGHTEST <= weight <= HEAVIEST:
            raise InputError(
                f"The weight of {pattern!r} must be 0, or from {LIGHTEST:f} to "
                f"{HEAVIEST:,.0f}; not {weight:g}."
            )
        reached.update(_reached_by(table, roles, pattern))
    given = by_column(table, options.weights)
    weights = with_whole_joints(candidates.joints, given)
    reached.update(weights.keys() - given.keys())
    weightless = [name for name in reached if not weights[name] and roles[name].use == "fitted"]
    changes = _only_describing(candidates, roles, weightless, Cause.WEIGHTLESS)
    parts = set(names_in(candidates.joints))
    for name in filter(weights.get, reached):
        if not options.scale:
            raise InputError(
                f"{option('scale', False)} uses the numbers as given, so they cannot be weighted."
            )
        role = roles[name]
        if role.use == "describing":
            role = NUMBER if name in parts else usable_role(candidates.samples[name])
        changes[name] = replace(role, use="fitted", weight=weights[name])
    return changes


def _as_in_model(
    candidates: Candidates, roles: Roles, options: ColumnOptions, frozen: Preparation
) -> Roles:
    """Fit on the model's columns and no others, whatever this table alone would suggest."""
    weights = by_column(candidates.profile.table, options.weights)
    in_model = set(frozen.encoding.names)
    others = [name for name in used_as(roles, "fitted") if name not in in_model]
    weightless = [name for name in others if weights.get(name) == 0]
    changes = _only_describing(candidates, roles, others, Cause.DESCRIBES)
    changes |= _only_describing(candidates, roles, weightless, Cause.WEIGHTLESS)
    for name in others:
        if found := frozen.found_weights.get(name):
            changes[name] = roles[name].used("describing", found.reason)
    for encoder in frozen.encoding.parts:
        role = roles[encoder.name]
        if role.name != encoder.role or not role.encoder or role.use != "fitted":
            role = Role.of(type(encoder), Because(Cause.AS_IN_MODEL))
        weight = weights.get(encoder.name) or roles[encoder.name].weight
        changes[encoder.name] = replace(role, use="fitted", weight=weight)
    return changes


def decide_roles(
    candidates: Candidates,
    options: ColumnOptions,
    declared: Mapping[str, Declaration],
    frozen: Preparation | None,
    subjects: bool,
) -> Roles:
    """Return the role, the use and the weight of every column of the table, in its order."""
    table = candidates.profile.table
    roles = {name: _unread_role(table, name, options) for name in table.schema.names}
    roles |= {name: _outcome_role(candidates, name) for name in options.compare}
    if options.columns and candidates.names:
        roles |= _named_roles(candidates, candidates.names, declared, options.scale)
        if options.scale:
            roles |= blanks_as_zeros(candidates, roles)
    else:
        roles |= _roles_by_rule(candidates, options, frozen, subjects)
    roles |= _credited_to_codebook(roles, options)
    roles |= _as_declared(candidates, roles, declared, options.scale, frozen)
    if frozen:
        roles |= _as_in_model(candidates, roles, options, frozen)
    else:
        roles |= _weighted(candidates, roles, options)
    return roles | part_roles(candidates.joints, roles)
