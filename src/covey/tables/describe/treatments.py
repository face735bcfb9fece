"""An account of every column: its role, and what was filled, logged or clipped in it."""

from collections.abc import Iterator

import numpy as np

from covey.tables.columns.encoders import Encoder
from covey.tables.columns.planning import Plan
from covey.tables.describe.findings import ColumnUse
from covey.tables.describe.totals import Totals
from covey.tables.read.profiling import ColumnRange, TableProfile
from covey.tables.render.sentences import sentence
from covey.wording import counted


def misread(profile: TableProfile, name: str) -> Iterator[str]:
    non_numbers = profile.non_numbers(name)
    if non_numbers.first:
        cells = counted(non_numbers.count, "cell")
        yield f"{cells} without a number taken as missing, such as {sentence(non_numbers.first)}"


def _n_missing(profile: TableProfile, column: Encoder) -> int:
    """In the whole table, which is known only of numbers."""
    return profile.ranges[column.name].missing if column.keeps_numbers else 0


def _reading(profile: TableProfile, column: Encoder) -> Iterator[str]:
    yield from misread(profile, column.name)
    if _n_missing(profile, column) and np.isinf(profile.typed_sample.column(column.name)).any():
        yield "infinite values taken as missing"
    if bounds := column.name in profile.evidence and profile.evidence[column.name].bounds:
        yield f"{counted(bounds, 'limit')} taken as numbers, with <1 as 0.5 and >1 as 1"
    yield from map(sentence, column.remarks())


def _treatment(plan: Plan, totals: Totals, at: int) -> Iterator[str]:
    preparation, profile = plan.preparation, plan.profile
    column, first = preparation.encoding.columns[at], preparation.encoding.firsts[at]
    yield from _reading(profile, column)
    if preparation.scaling is None:
        return

    def how_many(count: int) -> str:
        if totals.rows == profile.n_rows:
            return f"{count:,}"
        return f"about {float(f'{count * profile.n_rows / totals.rows:.2g}'):,.0f}"

    scaler = preparation.scaling.scalers[first]
    filling = sentence(column.filling(scaler, preparation.scaling.donors is not None))
    if missing := totals.missing[at]:
        yield f"{how_many(missing)} missing, {filling}"
    elif totals.rows < profile.n_rows and (missing := _n_missing(profile, column)):
        yield f"{missing:,} missing, {filling}"
    if scaler.offset is not None:
        yield "logged, being skewed"
    if clipped := totals.clipped[first]:
        low, high = scaler.original(scaler.low), scaler.original(scaler.high)
        extent = profile.ranges.get(column.name, ColumnRange(low, high, 0))
        sides = [f"below {column.unit.show(low, high - low)}"] * (
            extent.low < low and extent.low not in column.missing_codes
        )
        sides += [f"above {column.unit.show(high, high - low)}"] * (
            extent.high > high and extent.high not in column.missing_codes
        )
        yield f"{how_many(clipped)} clipped, being {' or '.join(sides) or 'far off'}"


def column_uses(plan: Plan, totals: Totals) -> list[ColumnUse]:
    fitted = plan.preparation.encoding.names
    treatments = {name: list(_treatment(plan, totals, at)) for at, name in enumerate(fitted)}
    held_out = {
        column.name: list(_reading(plan.profile, column)) for column in plan.outcomes.columns
    }
    return [
        ColumnUse(
            name,
            role.name,
            name in treatments,
            sentence(role.reason),
            treatments.get(name) or held_out.get(name, []),
        )
        for name, role in plan.roles.items()
    ]
