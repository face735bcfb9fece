"""A number that wraps round, such as a direction or the hour of the day."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables import vocabulary
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.joint.encoder import JointEncoder, part_for
from covey.tables.columns.scaling import Scaler
from covey.tables.read.column_types import Durations, Numbers, TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.wording import number_text

DEGREES, HOURS = 360.0, 24.0
_SECONDS_PER_HOUR = 3600
# Judgements.
_FEWEST_POINTS = 8  # of the compass
_FEWEST_UNNAMED = 36  # different values, for them alone to show a direction
_NEAR_NORTH = 10  # degrees
_LEAST_NEAR_NORTH = 0.02  # of the rows, on each side. Even directions have 0.028 there.


def _meets_at_north(column: ColumnSample) -> bool:
    """Return whether the values run right up to both 0 and 360, as hardly any amount does.

    A pile at exactly 0 or 360 is no evidence, since an amount that is capped has one.
    """
    values = column.values[column.filled]
    after = np.count_nonzero((values > 0) & (values <= _NEAR_NORTH))
    before = np.count_nonzero((values < DEGREES) & (values >= DEGREES - _NEAR_NORTH))
    fewer, more = sorted([after, before])
    is_dense = fewer >= max(_NEAR_NORTH, _LEAST_NEAR_NORTH * len(values))
    repeats = column.n_distinct < len(values) or not column.whole  # A numbering of rows does not.
    return bool(is_dense and more < 3 * fewer and repeats and column.n_distinct >= _FEWEST_UNNAMED)


def _holds_directions(column: ColumnSample) -> bool:
    if column.n_distinct < _FEWEST_POINTS:
        return False
    lowest, highest = column.numbers[[0, -1]]
    from_north = lowest >= 0 and highest <= DEGREES
    if vocabulary.NAMES["direction"].isdisjoint(column.name_words):
        return bool(from_north) and _meets_at_north(column)
    either_way = lowest >= -DEGREES / 2 and highest <= DEGREES / 2
    # On half of the circle or less, the plain numbers are as far apart as the directions are.
    return bool((from_north or either_way) and highest - lowest > 0.6 * DEGREES)


def _holds_hours(column: ColumnSample) -> bool:
    """Return whether it has the hours on both sides of midnight, and is not counted per hour."""
    words = column.name_words
    if vocabulary.NAMES["hour"].isdisjoint(words) or "per" in words or column.n_distinct < 12:
        return False
    lowest, highest = column.numbers[[0, -1]]
    return bool(0 <= lowest <= 1 and HOURS - 1 <= highest <= HOURS)


def _period_of(column: ColumnSample) -> float | None:
    if column.declared.role:
        return column.declared.period
    if column.read_as is not Numbers or column.declared.value_labels:
        return None
    if _holds_directions(column):
        return DEGREES
    return HOURS if _holds_hours(column) else None


@dataclass(frozen=True)
class CycleEncoder(JointEncoder):
    """The features are a point on a circle. A time of day is counted in hours."""

    period: float = DEGREES
    start: float = 0.0  # An average is given from here up to one period more.

    role = "cycle"
    on_circle = True

    @classmethod
    def find(cls, columns: Sequence[ColumnSample]) -> Iterator[Self]:
        for column in columns:
            if not (period := _period_of(column)):
                continue
            start = 0.0
            if column.numbers[0] < 0:
                start = -period / 2
            elif column.whole and column.numbers[0] >= 1 and period < HOURS:
                start = 0.5  # Months and weekdays are counted from 1, so December is 12 and not 0.
            members = (part_for(column),)
            cycle = cls(column.name, Numbers, members=members, period=period, start=start)
            yield cycle.captioned(column)

    @property
    def part_roles(self) -> list[str]:
        return [f"cycle:{number_text(self.period)}"]

    @property
    def width(self) -> int:
        return 2

    @property
    def bound(self) -> float:
        return 1.1

    def values(self, batch: TypedBatch) -> Array:
        is_time_of_day = self.members[0].reads is Durations
        return super().values(batch) / (_SECONDS_PER_HOUR if is_time_of_day else 1)

    def on_unit_circle(self, values: Array) -> Array:
        """Return the points (n, 2) of values (n, 1)."""
        angles = values % self.period * (math.tau / self.period)
        return np.hstack([np.cos(angles), np.sin(angles)])

    def encode(self, batch: TypedBatch) -> Array:
        return self.on_unit_circle(self.values(batch))

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        return [replace(each, shift=0.0) for each in super().scalers(features, profile)]

    def centre(self, means: Array) -> float:
        """Return the circular mean."""
        cosine, sine = means
        value = round(math.atan2(sine, cosine) / math.tau, 12) * self.period
        return (value - self.start) % self.period + self.start

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"period": self.period, "start": self.start}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        period, start = numbers([saved["period"], saved["start"]], 2).tolist()
        if period <= 0:
            raise InputError("a column is not described in full")
        return replace(super().from_json(saved), period=period, start=start)
