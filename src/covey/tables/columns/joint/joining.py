"""Finding a table's places, cycles and series, and giving their columns one use and one weight."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from covey.errors import InputError
from covey.tables.columns import notes
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.joint.cycle import CycleEncoder
from covey.tables.columns.joint.encoder import JointEncoder
from covey.tables.columns.joint.place import PlaceEncoder
from covey.tables.columns.joint.series import SeriesEncoder
from covey.tables.columns.number_encoders import BlankAsZeroEncoder
from covey.tables.columns.roles import Role, mostly_empty
from covey.tables.columns.subjects import measurements
from covey.wording import option

# A column belongs to the first that takes it, so a longitude is no direction.
_KINDS: list[type[JointEncoder]] = [PlaceEncoder, SeriesEncoder, CycleEncoder]
# Judgements of how many other measurements a joint outweighs.
_BESIDE_PLACE = 3
_BESIDE_EACH_PERIOD = 1 / 2


def names_in(joints: Iterable[Encoder]) -> list[str]:
    """Return the table's columns that these are made of."""
    return [part.name for joint in joints for part in joint.parts]


def _is_worth_joining(joint: JointEncoder, columns: Mapping[str, ColumnSample]) -> bool:
    """A place or a cycle that most rows lack is judged as any other sparse column is."""
    own = [columns[part.name] for part in joint.parts]
    if isinstance(joint, SeriesEncoder) or any(column.declared.role for column in own):
        return True
    return not any(map(mostly_empty, own))


def find_joints(
    offered: Sequence[ColumnSample], outcomes: Sequence[ColumnSample], known: Sequence[Encoder]
) -> list[JointEncoder]:
    """Return the joints among a model's `known` encoders, and those of the other columns."""
    taken = set(names_in(known))

    def free(columns: Iterable[ColumnSample]) -> list[ColumnSample]:
        return [
            column
            for column in columns
            if column.numeric or column.declared.period
            if column.name not in taken and column.declared.use != "left out"
        ]

    joints = [each for each in known if isinstance(each, JointEncoder) and each.embedded]
    by_name = {column.name: column for column in offered}
    for kind in _KINDS:
        found = [joint for joint in kind.find(free(offered)) if _is_worth_joining(joint, by_name)]
        joints += found
        taken.update(names_in(found))
    return [*joints, *CycleEncoder.find(free(outcomes))]


def in_space(joint: JointEncoder) -> JointEncoder:
    """Return a place that is not laid flat, or any other joint as it is."""
    return replace(joint, in_space=True) if isinstance(joint, PlaceEncoder) else joint


def require_no_declared_joint(columns: Iterable[ColumnSample]) -> None:
    for column in columns:
        if column.declared.is_part_of_joint:
            raise InputError(
                f"{option('scale', False)} uses the numbers as given, so {column.name!r} cannot "
                f"be a {column.declared.role}."
            )


def main_joints(
    joints: Sequence[JointEncoder], roles: Mapping[str, Role], has_pivots: bool
) -> list[JointEncoder]:
    """Return the series, or else the places, if the table is mainly about them.

    A log that `has_pivots` is, since the user asked for its series.
    """
    for kind in (SeriesEncoder, PlaceEncoder):
        own: list[JointEncoder] = [joint for joint in joints if isinstance(joint, kind)]
        parts = set(names_in(own))
        others = [role for name, role in roles.items() if name not in parts]
        amount = measurements([role for role in others if role.use != "left out"])
        most = _BESIDE_PLACE if kind is PlaceEncoder else _BESIDE_EACH_PERIOD * len(parts)
        if own and (has_pivots or amount < most):
            return own
    return []


def with_whole_joints(
    joints: Iterable[JointEncoder], weights: dict[str, float]
) -> dict[str, float]:
    """Return the weights with that of one part given to the others too."""
    weights = dict(weights)
    for joint in joints:
        names = names_in([joint])
        if given := [weights[name] for name in names if name in weights]:
            weights = dict.fromkeys(names, given[0]) | weights
    return weights


def part_roles(joints: Iterable[JointEncoder], roles: Mapping[str, Role]) -> dict[str, Role]:
    """Return the final role of each part. Those of one joint must agree in use and weight."""
    changes = {}
    for joint in joints:
        own = [roles[part.name] for part in joint.parts]
        weights = {role.weight for role in own if role.weight}
        if len(weights) > 1 or len({role.use for role in own}) > 1:
            raise InputError(
                f"The columns {joint.name} are one {joint.role}, so they need the same use and "
                "the same weight. To part one from the others, give it the role 'number'."
            )
        weight = weights.pop() if weights else None
        for part, name, role in zip(joint.parts, joint.part_roles, own, strict=True):
            reason = role.reason
            if isinstance(reason, notes.Recognised):
                reason = notes.PartOf(joint.role, len(own))
            changes[part.name] = replace(role, name=name, reason=reason, weight=weight)
    return changes


def _with_planned_blanks(joint: JointEncoder, encoders: Mapping[str, Encoder]) -> JointEncoder:
    """In a pivot table, a blank is 0 in every period or in none."""
    if not any(isinstance(encoders[part.name], BlankAsZeroEncoder) for part in joint.parts):
        return joint
    members = (
        BlankAsZeroEncoder(
            part.name, part.reads, (), (), part.missing_codes, spelling=part.spelling
        )
        for part in joint.parts
    )
    return replace(joint, members=tuple(members))


def joined(joints: Iterable[JointEncoder], encoders: Mapping[str, Encoder]) -> dict[str, Encoder]:
    """Return the encoders with each joint in place of its parts, under the first one's name."""
    encoders = dict(encoders)
    for joint in joints:
        first, *others = names_in([joint])
        if first in encoders and not isinstance(encoders[first], JointEncoder):
            encoders[first] = _with_planned_blanks(joint, encoders)
            for name in others:
                del encoders[name]
    return encoders
