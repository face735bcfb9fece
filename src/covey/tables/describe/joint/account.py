"""All that a table's places, cycles and series add to its findings."""

from collections.abc import Callable, Iterator
from typing import Any

from covey.notes import Note
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.joint.cycle import CycleEncoder
from covey.tables.columns.joint.place import PlaceEncoder
from covey.tables.columns.joint.series import SeriesEncoder
from covey.tables.columns.notes import Because, Cause
from covey.tables.columns.plan import Plan
from covey.tables.describe.headcount import Headcount
from covey.tables.describe.joint import notes
from covey.tables.describe.joint.curves import curves_of
from covey.tables.describe.joint.cycles import dial_of
from covey.tables.describe.joint.places import atlas_of, doubts_about
from covey.tables.describe.portraits import Portrait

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


def doubts(plan: Plan) -> Iterator[Note]:
    """Yield what looks wrong in the table's places."""
    for column in _in_use(plan):
        if isinstance(column, PlaceEncoder):
            yield from doubts_about(column, plan.profile)


def other_ways(plan: Plan) -> Iterator[Note]:
    """Yield what was decided unasked, and that one option would decide otherwise."""
    fitted = plan.preparation.encoding.columns
    passed_over = [
        name
        for name, role in plan.roles.items()
        if role.name == "number" and role.reason == Because(Cause.DESCRIBES)
    ]
    if passed_over and all(isinstance(column, PlaceEncoder) for column in fitted):
        yield notes.ByPlaceAlone(passed_over[0])
    if any(isinstance(each, SeriesEncoder) and each.level not in fitted for each in fitted):
        yield notes.ByShapeAlone()
    for column in fitted:
        declared = plan.declared.get(column.name)
        if isinstance(column, CycleEncoder) and not (declared and declared.role):
            yield notes.TakenForCycle(column.name, column.period)
