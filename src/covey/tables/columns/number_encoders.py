"""Encoders for measurements: numbers, dates and lengths of time."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.stored import numbers
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.encoders import Encoder, Feature
from covey.tables.columns.people import People
from covey.tables.columns.scaling import Scaler, fit_scaler
from covey.tables.read.column_types import ColumnType, Dates, Durations, Numbers, TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.tables.read.type_choice import WantedType
from covey.wording import figure


def _magnitude(values: Array) -> float:
    known = np.abs(values[np.isfinite(values)], dtype=np.float64)
    return float(f"{known.sum() / len(known):.2g}") if len(known) else 0.0


def _has_percent_signs(profile: TableProfile, name: str) -> bool:
    return name in profile.evidence and profile.evidence[name].percent


@dataclass(frozen=True)
class NumberEncoder(Encoder):
    percent: bool = False  # whether the fitted cells had the sign
    magnitude: float = 0.0  # their mean size, or 0 if it is not known
    factor: float = 1.0  # that brings the cells at hand to the fitted unit

    role = "number"
    accepts: ClassVar[tuple[type[ColumnType], ...]] = (Numbers,)

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        return cls(
            column.name,
            column.read_as,
            missing_codes=column.missing_codes,
            percent=_has_percent_signs(column.profile, column.name),
            magnitude=_magnitude(column.values),
        )

    def adapted(self, profile: TableProfile) -> Encoder:
        """Without its sign, 16% is saved as 16 or as 0.16. The sizes of the values tell which."""
        if not self.magnitude or self.percent == _has_percent_signs(profile, self.name):
            return self
        size, factor = _magnitude(self._known(profile.typed_sample)), 100 if self.percent else 0.01
        ratio = size / self.magnitude
        nearer = ratio and abs(math.log(factor * ratio)) < abs(math.log(ratio))
        return replace(self, factor=factor) if nearer else self

    @cached_property
    def unchanged(self) -> bool:
        return self.keeps_numbers and not self.missing_codes and self.factor == 1

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"percent": self.percent, "magnitude": self.magnitude}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        magnitude = abs(float(numbers(saved["magnitude"])))
        return replace(
            super().from_json(saved), percent=bool(saved["percent"]), magnitude=magnitude
        )

    @property
    def features(self) -> list[Feature]:
        return [Feature(self, None)]

    def encode(self, batch: TypedBatch) -> Array:
        return self._known(batch) * self.factor

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        extent = profile.ranges[self.name]
        extremes = [end for end in {extent.low, extent.high} if end not in self.missing_codes]
        return [fit_scaler(features[np.isfinite(features)], np.array(extremes))]

    def centre(self, means: Array) -> float | str:
        return float(means[0])

    def filling(self, scaler: Scaler, imputed: bool) -> str:
        if imputed:
            return "filled from similar rows"
        return f"filled with the median, {self.show(scaler.original(scaler.fill), scaler.scale)}"

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> str:
        if len(bounds) == 2:
            return f"{self._exact(bounds[True])} < {self.name} \u2264 {self._exact(bounds[False])}"
        if True in bounds:
            return f"{self.name} > {self._exact(bounds[True])}"
        bound = self._exact(bounds[False])
        return f"{self.name} is 0" if (bound, lowest) == ("0", 0) else f"{self.name} \u2264 {bound}"

    def _exact(self, value: float) -> str:
        plain = 1e-6 < abs(value) < 1e15 or not value
        grouped = "," * (abs(value) >= 1e4)
        return f"{Decimal(repr(value)).normalize():z{grouped}f}" if plain else repr(value)


class DateEncoder(NumberEncoder):
    """Days since 1970: fitted on as a number, and shown as a date."""

    accepts = (Dates,)

    def show(self, value: float, spread: float = 0.0, like: float | None = None) -> str:
        return str(np.datetime64(math.floor(value), "D")) if math.isfinite(value) else figure(value)

    def adjective(self, deviation: float) -> str:
        return "late" if deviation > 0 else "early"

    def _exact(self, value: float) -> str:
        return self.show(value)


@dataclass(frozen=True)
class DurationEncoder(NumberEncoder):
    """Seconds: fitted on as a number, and shown as hours, minutes and seconds."""

    two_parts: int = Durations.two_parts

    accepts = (Durations,)

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        read_as = column.profile.types[column.name]
        assert isinstance(read_as, Durations)
        return cls(column.name, Durations, two_parts=read_as.two_parts)

    @property
    def wanted_type(self) -> WantedType:
        return Durations(self.two_parts)

    def show(self, value: float, spread: float = 0.0, like: float | None = None) -> str:
        if not math.isfinite(value) or abs(value) < 60:
            return figure(value, spread) + " s" * math.isfinite(value)
        minutes, seconds = divmod(round(abs(value)), 60)
        return f"{'-' * bool(value < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"

    def adjective(self, deviation: float) -> str:
        return "long" if deviation > 0 else "short"

    def _exact(self, value: float) -> str:
        return self.show(value)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"two_parts": self.two_parts}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        return replace(super().from_json(saved), two_parts=int(saved["two_parts"]))
