"""What a user declares of a column: its role, the order of its levels, and its missing codes."""

from dataclasses import dataclass, replace

from covey.errors import InputError
from covey.tables.columns.names import by_column
from covey.tables.columns.words import word_code
from covey.tables.read.arrow import is_text
from covey.tables.read.column_types import Numbers, Verbatim
from covey.tables.read.table import Table
from covey.tables.read.type_choice import WantedType
from covey.tables.spec import ColumnOptions
from covey.wording import option

ROLES = ("number", "category", "flag", "scale", "set", "text", "date", "id")


@dataclass(frozen=True)
class Declaration:
    role: str | None = None
    order: tuple[str, ...] = ()  # a scale's levels, from the lowest
    missing_codes: tuple[float, ...] = ()
    # Whether rolling a log up gave it, so that none of its numbers is a code.
    computed: bool = False

    def wanted_type(self, table: Table, name: str) -> WantedType:
        if self.order or self.role in ("set", "text"):
            return Verbatim
        if self.role == "number" and is_text(table.schema.field(name).type):
            return Numbers
        return None


def _role_and_order(given: str) -> tuple[str, tuple[str, ...]]:
    role = given.strip().lower()
    if role in ROLES:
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


def declarations(table: Table, options: ColumnOptions) -> dict[str, Declaration]:
    roles = by_column(table, {key: _role_and_order(role) for key, role in options.roles.items()})
    codes = by_column(table, options.missing_codes)
    declared = {name: Declaration(*role) for name, role in roles.items()}
    for name, own in codes.items():
        declared[name] = replace(declared.get(name, Declaration()), missing_codes=tuple(own))
    return declared
