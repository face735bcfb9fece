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
from covey.tables.columns.answers import ScaleEncoder
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.joint.encoder import JointEncoder, part_for
from covey.tables.columns.names import main_word
from covey.tables.columns.scaling import Scaler
from covey.tables.read.column_types import Durations, Numbers, TypedBatch, Verbatim
from covey.tables.read.profiling import TableProfile
from covey.tables.read.type_choice import WantedType
from covey.wording import number_text, option

DEGREES, HOURS = 360.0, 24.0
_SECONDS_PER_HOUR = 3600
# Judgements.
_FEWEST_POINTS = 8  # of the compass
_FEWEST_UNNAMED = 36  # different values, for them alone to show a direction
_MOST_OF_TURN = 0.6  # On half a turn, plain numbers are as far apart as the directions are.
_WHOLE_TURN = 0.9
_NEAR_NORTH = 10  # degrees
_FEWEST_NEAR_NORTH = 10  # rows, on each side
_LEAST_NEAR_NORTH = 0.02  # of the rows, on each side. Even directions have 0.028 there.
_UNEVEN = 3  # times as many rows on one side of north or midnight as on the other


def _meets_at_north(column: ColumnSample) -> bool:
    """Return whether the values run right up to both 0 and 360, as hardly any amount does.

    A pile at exactly 0 or 360 is no evidence, since an amount that is capped has one.
    """
    values = column.values[column.filled]
    after = np.count_nonzero((values > 0) & (values <= _NEAR_NORTH))
    before = np.count_nonzero((values < DEGREES) & (values >= DEGREES - _NEAR_NORTH))
    fewer, more = sorted([after, before])
    is_dense = fewer >= max(_FEWEST_NEAR_NORTH, _LEAST_NEAR_NORTH * len(values))
    is_even = more < _UNEVEN * fewer
    repeats = column.n_distinct < len(values) or not column.whole  # A numbering of rows does not.
    return bool(is_dense and is_even and repeats and column.n_distinct >= _FEWEST_UNNAMED)


def _holds_directions(column: ColumnSample) -> bool:
    if column.n_distinct < _FEWEST_POINTS:
        return False
    lowest, highest = column.numbers[[0, -1]]
    from_north = lowest >= 0 and highest <= DEGREES
    word = main_word(column.name)
    if word not in vocabulary.NAMES["direction"] | vocabulary.NAMES["degrees"]:
        return bool(from_north) and _meets_at_north(column)
    either_way = lowest >= -DEGREES / 2 and highest <= DEGREES / 2
    is_named = not vocabulary.NAMES["direction"].isdisjoint(column.name_words)
    least_span = _MOST_OF_TURN if is_named else _WHOLE_TURN
    return bool((from_north or either_way) and highest - lowest > least_span * DEGREES)


def _holds_hours(column: ColumnSample) -> bool:
    """Return whether it has the hours on both sides of midnight. An amount thins out before 24."""
    if main_word(column.name) not in vocabulary.NAMES["hour"] or column.n_distinct < HOURS / 2:
        return False
    values = column.values[column.filled]
    if values.min() < 0 or values.max() > HOURS:
        return False
    if column.whole and values.max() - values.min() == HOURS:  # A clock has 0 or 24, not both.
        return False
    after = np.count_nonzero(values < 2)
    before = np.count_nonzero((values >= HOURS - 2) & (values < HOURS))
    return bool(0 < after < _UNEVEN * before)


def _period_of(column: ColumnSample) -> float | None:
    if column.declared.role:
        return column.declared.period
    if column.read_as is not Numbers or column.declared.value_labels:
        return None
    if _holds_directions(column):
        return DEGREES
    return HOURS if _holds_hours(column) else None


def _start(column: ColumnSample, period: float) -> float:
    """Return where a turn begins. Months and weekdays count from 1, so December is 12 and not 0."""
    if column.numeric and column.numbers[0] < 0:
        return -period / 2
    counts_from_one = not column.numeric or (column.whole and column.numbers[0] >= 1)
    return 0.5 if counts_from_one and period < HOURS else 0.0


def _part_in_words(column: ColumnSample, period: float) -> ScaleEncoder:
    """Return the encoder that spreads months, weekdays or the points of the compass over a turn."""
    for words in vocabulary.CYCLES.values():
        place_of = {
            word[:length]: period * count / len(words)
            for count, word in enumerate(words, 1)
            for length in (3, 4, None)
        }
        part = ScaleEncoder(column.name, Verbatim, (*place_of,), places=(*place_of.values(),))
        n_known = np.isfinite(part.encode(column.profile.typed_sample)).sum()
        if 2 * n_known > column.filled.sum():
            return part
    hours = option("derive", f'hour=extract(hour from "{column.name}")')
    raise InputError(
        f"Column {column.name!r} cannot be a cycle: it holds no numbers, times of day, months, "
        f"weekdays or points of the compass. For the hour of a date, add {hours}."
    )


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
            part = part_for(column) if column.numeric else _part_in_words(column, period)
            start = _start(column, period)
            cycle = cls(column.name, Numbers, members=(part,), period=period, start=start)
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

    @property
    def wanted_type(self) -> WantedType:
        return self.members[0].wanted_type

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

    def circular_means(self, means: Array) -> Array:
        """Return the values (...) towards which means (..., 2) of points on the circle lie."""
        turns = np.round(np.arctan2(means[..., 1], means[..., 0]) / math.tau, 12)
        values: Array = (turns * self.period - self.start) % self.period + self.start
        return values

    def centre(self, means: Array) -> float:
        return float(self.circular_means(np.asarray(means, np.float64)))

    def nearest_word(self, value: float) -> str | None:
        """Return the month, weekday or point of the compass, if the column has such words."""
        words = self.members[0].steps
        if not words:
            return None
        nearest = max(words, key=lambda place: math.cos((place - value) * math.tau / self.period))
        return words[nearest]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"period": self.period, "start": self.start}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        period, start = numbers([saved["period"], saved["start"]], 2).tolist()
        if period <= 0:
            raise InputError("a column is not described in full")
        return replace(super().from_json(saved), period=period, start=start)
