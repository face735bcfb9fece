"""What a user or a file declares of a column. That goes before anything that covey would guess."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, NamedTuple

import polars as pl

from covey.errors import InputError
from covey.tables.columns.names import by_column, coordinates_named
from covey.tables.columns.words import word_code
from covey.tables.read.arrow import is_text
from covey.tables.read.column_types import Durations, Numbers, Verbatim
from covey.tables.read.coordinates import DEGREE, MARKED, degrees_in
from covey.tables.read.numbers import is_missing
from covey.tables.read.table import Table
from covey.tables.read.type_choice import WantedType
from covey.tables.read.variables import Code, Measure
from covey.tables.spec import ColumnOptions
from covey.wording import number_text, option

_OF_JOINTS = ("latitude", "longitude", "series", "cycle:PERIOD")
ROLES = ("number", "category", "flag", "scale", "set", "text", "date", "id", *_OF_JOINTS)

Use = Literal["fitted", "held out", "describing", "left out"]
DeclaredUse = Literal[Use, "ignored", "row weight"]
# Of a column's weight. Beyond them, float32 would lose the lighter columns.
LIGHTEST, HEAVIEST = 1e-6, 1e6


class Adjectives(NamedTuple):
    """What a group is called if its figure is below, between or above those of the others."""

    below: str
    between: str
    above: str


def _period_in(role: str) -> float | None:
    """Return the 360 of "cycle:360", or None for any other role."""
    kind, _, text = role.partition(":")
    try:
        period = float(text)
    except ValueError:
        return None
    return period if kind.strip() == "cycle" and 0 < period < math.inf else None


def _type_of_cycle(cells: pl.Series) -> WantedType:
    """Return whether a cycle's first cells are times of day, numbers, or words such as months."""
    if cells.str.contains(r"^\s*\d+:\d\d").any():
        return Durations()
    return Numbers if cells.str.contains(r"^\W*\d[\d.,]*\D*$").any() else Verbatim


def known_role(text: str) -> str | None:
    """Return a role in its one spelling, or None if the text is no role that can be declared."""
    role = text.strip().lower()
    if period := _period_in(role):
        return f"cycle:{number_text(period)}"
    return role if role in ROLES else None


@dataclass(frozen=True)
class Declaration:
    """What one source says of one column. A field at its default is unsaid."""

    role: str | None = None
    order: tuple[str, ...] = ()  # a scale's levels, from the lowest
    missing_codes: tuple[float, ...] | None = None  # If it is empty, no number is a code.
    # Whether rolling a log up gave it, so that none of its numbers is a code.
    computed: bool = False
    label: str | None = None  # to show for the name. If it is empty, the name is shown.
    title: str | None = None  # the label, shortened, and unlike any other column's
    adjectives: Adjectives | None = None  # of a column that covey made
    total: bool | None = None  # whether the column's sum means something
    use: DeclaredUse | None = None
    weight: float | None = None
    # Only a file says these.
    value_labels: Mapping[Code, str] | None = None  # in the order of the codes
    measure: Measure | None = None

    def over(self, weaker: "Declaration") -> "Declaration":
        """Return what this says, and what the weaker source says of the rest.

        An order is part of a role, so any role but a scale drops the weaker source's order.
        """
        said = {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if getattr(self, field.name) != field.default
        }
        if self.role not in (None, "scale"):
            said["order"] = self.order
        return replace(weaker, **said)

    @property
    def period(self) -> float | None:
        """After how much the column wraps round, if it is a cycle."""
        return _period_in(self.role or "")

    @property
    def is_part_of_joint(self) -> bool:
        """Whether the column is a cycle, or belongs to a place or a series."""
        return self.role in _OF_JOINTS or self.period is not None

    @property
    def is_number(self) -> bool:
        """Whether the role is one whose cells are numbers."""
        return self.role == "number" or self.is_part_of_joint

    def wanted_type(self, table: Table, name: str) -> WantedType:
        if self.order or self.role in ("set", "text"):
            return Verbatim
        may_be_coordinate = not self.role and coordinates_named(name)
        is_coordinate = self.role in ("latitude", "longitude")
        if (may_be_coordinate or is_coordinate) and _has_marked_degrees(table, name):
            return Numbers(unit=DEGREE)
        if not (self.is_number or self.value_labels):
            return None
        if not is_text(table.schema.field(name).type):
            return None
        if self.period:
            return _type_of_cycle(pl.Series(table.first_rows([name])[name]).cast(pl.String))
        return Numbers if self.is_number else Verbatim


def _has_marked_degrees(table: Table, name: str) -> bool:
    """Return whether a column has cells such as 74.0 W, which elsewhere would be watts."""
    if not is_text(table.schema.field(name).type):
        return False
    cells = pl.Series(table.first_rows([name])[name]).cast(pl.String)
    cells = cells.filter(~is_missing(cells))
    is_angle = degrees_in(cells).is_not_null()
    return 2 * is_angle.sum() > len(cells) and cells.filter(is_angle).str.contains(MARKED).any()


def _role_and_order(given: str) -> tuple[str, tuple[str, ...]]:
    if role := known_role(given):
        return role, ()
    order = tuple(map(str.strip, given.split("<")))
    if len(order) < 2 or not all(order):
        raise InputError(
            f"{option('role')} takes {', '.join(ROLES)}, or levels in order, as in "
            f"'low<mid<high'; not {given!r}."
        )
    if len(set(map(word_code, order))) < len(order):
        raise InputError(f"The order {given!r} has a level twice.")
    return "scale", order


def layered(*sources: Mapping[str, Declaration]) -> dict[str, Declaration]:
    """Return each column's declaration from several sources, of which the weakest comes first."""
    declared: dict[str, Declaration] = {}
    for source in sources:
        for name, own in source.items():
            declared[name] = own.over(declared[name]) if name in declared else own
    return declared


def _from_codebook(said: Mapping[str, Any]) -> Declaration:
    own = Declaration(**said)
    return replace(
        own,
        role="scale" if own.order else own.role,
        order=tuple(own.order),
        missing_codes=None if own.missing_codes is None else tuple(own.missing_codes),
    )


def with_declared_uses(options: ColumnOptions) -> ColumnOptions:
    """Return the options with the columns that a codebook holds out or ignores among their own."""

    def used_as(use: DeclaredUse) -> list[str]:
        return [name for name, said in options.declared.items() if said.get("use") == use]

    return replace(
        options,
        compare=(*options.compare, *used_as("held out")),
        ignore=(*options.ignore, *used_as("ignored")),
    )


def declarations(table: Table, options: ColumnOptions) -> dict[str, Declaration]:
    """Return what the user declares. An option goes before the codebook."""
    names = set(table.schema.names)
    roles = by_column(table, {key: _role_and_order(role) for key, role in options.roles.items()})
    codes = by_column(table, options.missing_codes)
    return layered(
        {name: _from_codebook(said) for name, said in options.declared.items() if name in names},
        {name: Declaration(role, order) for name, (role, order) in roles.items()},
        {name: Declaration(missing_codes=tuple(own)) for name, own in codes.items()},
    )
