"""An account of every column: its role, and what was filled, logged or clipped in it."""

from collections.abc import Iterator

import numpy as np

from covey.notes import Note
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.plan import Plan
from covey.tables.columns.scaling import Scaler
from covey.tables.columns.titles import title_of
from covey.tables.describe import notes
from covey.tables.describe.findings import ColumnUse
from covey.tables.describe.totals import Totals
from covey.tables.read.profiling import ColumnRange, TableProfile


def _n_missing(profile: TableProfile, column: Encoder) -> int:
    """Return the count in the whole table, which is known only of numbers."""
    return profile.ranges[column.name].missing if column.keeps_numbers else 0


def _reading(profile: TableProfile, column: Encoder) -> Iterator[Note]:
    yield from profile.other_units(column.name)
    strays = profile.non_numbers(column.name)
    if strays.first:
        yield notes.NonNumbers(strays.count, strays.first)
    if _n_missing(profile, column) and np.isinf(profile.typed_sample.column(column.name)).any():
        yield notes.InfiniteValues()
    evidence = profile.evidence.get(column.name)
    if evidence and evidence.bounds:
        yield notes.LimitsAsNumbers(evidence.bounds)
    yield from column.remarks()


def _bounds_passed(
    profile: TableProfile, column: Encoder, scaler: Scaler
) -> tuple[str | None, str | None]:
    """Return the lower and the upper bound as figures, each only if some value is beyond it."""
    low = scaler.original(scaler.low)
    high = scaler.original(scaler.high)
    extent = profile.ranges.get(column.name, ColumnRange(low, high, 0))
    below = above = None
    if extent.low < low and extent.low not in column.missing_codes:
        below = column.unit.show(low, high - low)
    if extent.high > high and extent.high not in column.missing_codes:
        above = column.unit.show(high, high - low)
    return below, above


def _treatment(plan: Plan, totals: Totals, at: int) -> Iterator[Note]:
    profile = plan.profile
    encoding = plan.preparation.encoding
    scaling = plan.preparation.scaling
    column = encoding.columns[at]
    yield from _reading(profile, column)
    if scaling is None:
        return

    first = encoding.firsts[at]
    scaler = scaling.scalers[first]
    is_sample = totals.rows < profile.n_rows
    filling = column.filling(scaler, scaling.donors is not None)
    if missing := int(totals.missing[at]):
        yield notes.Filled(missing * profile.n_rows / totals.rows, is_sample, filling)
    elif is_sample and (missing := _n_missing(profile, column)):
        yield notes.Filled(missing, False, filling)
    if scaler.offset is not None:
        yield notes.Logged()
    if clipped := int(totals.clipped[first]):
        below, above = _bounds_passed(profile, column, scaler)
        yield notes.Clipped(clipped * profile.n_rows / totals.rows, is_sample, below, above)


def column_uses(plan: Plan, totals: Totals) -> list[ColumnUse[Note]]:
    """Return an entry for each column, in the table's order."""
    fitted: dict[str, list[Note]] = {name: [] for name in plan.fitted}
    for at, column in enumerate(plan.preparation.encoding.columns):
        fitted[column.parts[0].name] += _treatment(plan, totals, at)
    held_out = {each.name: list(_reading(plan.profile, each)) for each in plan.outcomes.columns}
    treatments = held_out | fitted
    labels = {name: own.label for name, own in plan.declared.items() if own.label}
    return [
        ColumnUse(
            name,
            role.name,
            name in fitted,
            role.reason,
            treatments.get(name, []),
            title_of(name, plan.declared),
            labels.get(name),
            plan.column_weights.get(name, 0.0),
            plan.why_weighted(name),
        )
        for name, role in plan.roles.items()
    ]
