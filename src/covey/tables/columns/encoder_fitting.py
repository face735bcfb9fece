"""Fitting the columns' encoders, so that none holds a value that too few people have."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from covey.errors import InputError
from covey.tables.columns.candidates import Candidates
from covey.tables.columns.column_sample import require_sound
from covey.tables.columns.column_uses import Roles, used_as
from covey.tables.columns.declarations import (
    Declaration,
)
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.joint.joining import names_in
from covey.tables.columns.level_encoders import UsualOrNotEncoder
from covey.tables.columns.notes import Because, Cause
from covey.tables.columns.people import People, repeated_ids
from covey.tables.columns.roles import Role
from covey.tables.columns.subjects import TEXT, fit_role
from covey.tables.read.column_types import Numbers
from covey.tables.read.table import Table
from covey.tables.spec import ColumnOptions
from covey.wording import option

_MOST_LISTED = 6  # columns in the message of an error


def find_people(
    candidates: Candidates, roles: Roles, declared: Mapping[str, Declaration]
) -> People:
    """Find the ids of people. A column that has another role by the user's word is none."""
    given = {name: own.role for name, own in declared.items() if own.role}
    guessed = {name: role for name, role in roles.items() if name not in given}
    unused = {
        name
        for name in used_as(guessed, "left out")
        if roles[name].name in ("text", "not read", "mostly empty")
        and roles[name].reason != Because(Cause.TEXT_NAMES_GROUPS)
    }
    ids = repeated_ids(
        candidates.profile.sample,
        declared=[name for name, role in given.items() if role == "id"],
        ids={name for name, role in guessed.items() if role.name == "id"},
        unused=unused,
        categories={name for name, role in guessed.items() if role.name == "category"},
    )
    return People(candidates.profile, ids)


def hiding_rare_amounts(
    candidates: Candidates, roles: Roles, names: list[str], people: People
) -> Roles:
    """Return a new role for each of these numbers in which too few people differ from the rest."""
    parts = set(names_in(candidates.joints))
    changes = {}
    for name in names:
        role = roles[name]
        assert role.encoder
        if role.encoder.embedded or role.encoder.one_hot or role.encoder.yes_or_no or name in parts:
            continue
        column = candidates.samples[name]
        if column.read_as is Numbers and column.nearly_everyones_number(people) is not None:
            changes[name] = replace(Role.of(UsualOrNotEncoder), use=role.use, weight=role.weight)
    return changes


def _fit_encoders(
    candidates: Candidates,
    roles: Roles,
    names: list[str],
    people: People,
    text_model: str | None = None,
) -> dict[str, Encoder]:
    n_parts = len(candidates.vectors)
    # A cycle brings the encoder of its words, since only it knows where they lie.
    worded = {part.name: part for joint in candidates.joints for part in joint.parts if part.steps}
    return {
        name: worded.get(name)
        or fit_role(roles[name], candidates.sample(name), people, n_parts, text_model)
        for name in names
    }


def _require_something_to_fit(table: Table, roles: Roles, options: ColumnOptions) -> None:
    fitted = used_as(roles, "fitted")
    if options.text_model and not any(roles[name].encoder is TEXT.encoder for name in fitted):
        raise InputError(
            f"{option('text_model')} embeds a text, but none is fitted on. "
            f"Name the text's column with {option('columns')}."
        )
    if not fitted:
        kind = "column" if options.scale else "column of numbers"
        listed = ", ".join(f"{name} ({roles[name].name})" for name in list(roles)[:_MOST_LISTED])
        raise InputError(
            f"{table.name} has no usable {kind}: {listed}. "
            f"Name some with {option('columns')} to fit on them all the same."
        )


def _no_level_to_name(name: str, people: People) -> InputError:
    message = f"Too few people have any one value of {name!r} for it to be named."
    for key in people.ids:
        message += f" If {key!r} is no person's id, give {option('role', f'{key}=text')}."
    return InputError(message)


def require_levels(encoders: Mapping[str, Encoder], named: Iterable[str], people: People) -> None:
    """Refuse to drop a column that the user named, for want of people behind its levels."""
    for name in named:
        if people.share_rows and name in encoders and not encoders[name].features:
            raise _no_level_to_name(name, people)


def hides_levels(candidates: Candidates, encoders: Mapping[str, Encoder], people: People) -> bool:
    """Return whether counting people, and not rows, has kept some level from being named."""
    if not people.share_rows:
        return False
    rows = People(people.profile)
    for name, encoder in encoders.items():
        if isinstance(encoder, UsualOrNotEncoder):
            if candidates.samples[name].nearly_everyones_number(rows) is None:
                return True
        elif not encoder.measures and name in candidates.samples:
            column = candidates.samples[name]
            if len(column.nameable_levels(people)) < len(column.nameable_levels(rows)):
                return True
    return False


def learn_fitted(
    candidates: Candidates, roles: Roles, options: ColumnOptions, people: People
) -> dict[str, Encoder]:
    """Return the encoders that a model will hold."""
    _require_something_to_fit(candidates.profile.table, roles, options)
    names = [name for name in candidates.names if roles[name].use == "fitted"]
    for name in names:
        if name not in candidates.vectors:
            require_sound(candidates.samples[name], strict=not options.scale)
    encoders = _fit_encoders(candidates, roles, names, people, options.text_model)
    if not any(encoder.features for encoder in encoders.values()):
        raise _no_level_to_name(names[0], people)
    return encoders


def learn_unfitted(
    candidates: Candidates, roles: Roles, options: ColumnOptions, people: People
) -> dict[str, Encoder]:
    """Return the encoders of the outcomes and the describing columns, which no model holds."""
    outcomes = [name for name in options.compare if roles[name].use == "held out"]
    outcomes = [name for name in outcomes if roles[name].encoder]
    for name in outcomes:
        require_sound(candidates.samples[name], strict=False)
    describing = [name for name in candidates.names if roles[name].use == "describing"]
    return _fit_encoders(candidates, roles, outcomes + describing, people)


def without_levels(encoders: Mapping[str, Encoder]) -> Roles:
    """Leave out each column of which no level may be named."""
    return {
        name: Role(encoder.role, Because(Cause.NO_COMMON_LEVEL))
        for name, encoder in encoders.items()
        if not encoder.features
    }
