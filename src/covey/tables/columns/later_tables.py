"""Reading a later table's columns as the fitted table's were read."""

from covey.errors import InputError
from covey.tables.read.profiling import TableProfile, profile_table
from covey.tables.read.table import Table
from covey.tables.read.type_choice import WantedTypes
from covey.tables.read.typed_rows import Resources

_SAMPLE_ROWS = 20_000  # enough to tell a shift of a thirtieth of a deviation


def require_as_fitted(profile: TableProfile, wanted: WantedTypes) -> None:
    """Refuse a column that cannot be read as the type that it was fitted with."""
    for name in wanted:
        if name not in profile.types:
            raise InputError(f"Column {name!r} holds {profile.table.schema.field(name).type}.")
        if name not in profile.evidence:
            continue
        profile.require_clear_mark(name)
        for other in profile.other_units(name):
            if not other.converted and 2 * other.cells > profile.evidence[name].filled:
                raise InputError(
                    f"Column {name!r} was in {other.usual} for fitting, but is now in {other.unit}."
                )
        non_numbers = profile.non_numbers(name)
        if non_numbers.first and 2 * non_numbers.count > max(profile.evidence[name].filled, 2):
            raise InputError(
                f"Column {name!r} held numbers for fitting, but now holds text, "
                f"such as {non_numbers.first.for_error()}."
            )


def profile_for(table: Table, wanted: WantedTypes, resources: Resources) -> TableProfile:
    """Return a profile with the columns read as for fitting, however this table was saved."""
    any_type = [name for name in wanted if wanted[name] is None]
    profile = profile_table(table, wanted, resources, any_type, _SAMPLE_ROWS)
    require_as_fitted(profile, wanted)
    return profile
