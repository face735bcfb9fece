"""All that a table's places, cycles and series add to its findings."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from covey.notes import Note
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.joint.cycle import CycleEncoder
from covey.tables.columns.joint.place import PlaceEncoder
from covey.tables.columns.joint.series import LevelEncoder, SeriesEncoder
from covey.tables.columns.notes import Because, Cause
from covey.tables.columns.plan import Plan
from covey.tables.describe.headcount import Headcount
from covey.tables.describe.joint import notes
from covey.tables.describe.joint.curves import curves_of
from covey.tables.describe.joint.cycles import dial_of, doubts_about_cycle
from covey.tables.describe.joint.panels import panel_in
from covey.tables.describe.joint.places import atlas_of, doubts_about_place
from covey.tables.describe.portraits import Portrait
from covey.tables.option_values import RADII
from covey.tables.read.profiling import TableProfile
from covey.tables.spec import Spec

# For each kind of column that has a portrait of its own, the function that makes it.
PORTRAYERS: dict[type[Encoder], Callable[[Plan, Headcount, Any], Portrait]] = {
    PlaceEncoder: atlas_of,
    CycleEncoder: dial_of,
    SeriesEncoder: curves_of,
}


def _in_use(plan: Plan) -> list[Encoder]:
    """Return the fitted columns in the table's order, and then the others."""
    fitted = plan.preparation.encoding.columns
    places = {name: at for at, name in enumerate(plan.fitted)}
    in_order = sorted(fitted, key=lambda column: places[column.parts[0].name])
    return [*in_order, *plan.outcomes.columns, *plan.describing.columns]


def portraits_of(plan: Plan, headcount: Headcount) -> Iterator[Portrait]:
    for column in _in_use(plan):
        if portray := PORTRAYERS.get(type(column)):
            yield portray(plan, headcount, column)


def doubts_about(columns: Iterable[Encoder], profile: TableProfile) -> Iterator[Note]:
    """Yield what looks wrong in those of the columns that are places or cycles."""
    for column in columns:
        if isinstance(column, PlaceEncoder):
            yield from doubts_about_place(column, profile)
        elif isinstance(column, CycleEncoder):
            yield from doubts_about_cycle(column, profile)


def doubts(plan: Plan) -> Iterator[Note]:
    return doubts_about(_in_use(plan), plan.profile)


def _radii_without_unit(plan: Plan, spec: Spec) -> Iterator[Note]:
    """A plain radius is in standard deviations, though it may have been meant in km."""
    preparation = plan.preparation
    is_one_place = [column.role for column in preparation.encoding.columns] == ["place"]
    if not (is_one_place and preparation.scaling) or preparation.projection:
        return
    for name, value in spec.groups.parameters.items():
        if name in RADII and isinstance(value, int | float):
            yield notes.RadiusWithoutUnit(name, value, value * preparation.scaling.scalers[0].scale)


def other_ways(plan: Plan, spec: Spec) -> Iterator[Note]:
    """Yield what was decided unasked, and that one option would decide otherwise."""
    fitted = plan.preparation.encoding.columns
    kinds = {column.role for column in fitted}
    yield from _radii_without_unit(plan, spec)
    if not spec.columns.per and (panel := panel_in(plan)):
        yield panel

    passed_over = [
        name
        for name, role in plan.roles.items()
        if role.name == "number" and role.reason == Because(Cause.DESCRIBES)
    ]
    # Whoever asks for the series of a log expects the groups to rest on it.
    if passed_over and kinds in ({"place"}, {"series"}) and not spec.columns.across:
        yield notes.FittedAlone(fitted[0].role, passed_over[0])

    has_level = any(isinstance(column, LevelEncoder) for column in fitted)
    if "series" in kinds and not spec.columns.with_level:
        yield notes.LevelCounts() if has_level else notes.ByShapeAlone()
