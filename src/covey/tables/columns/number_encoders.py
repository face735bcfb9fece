"""Encoders for measurements: numbers, dates and lengths of time."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.stored import numbers
from covey.notes import Note
from covey.tables import units
from covey.tables.columns import notes
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.encoders import Encoder, Feature
from covey.tables.columns.people import People
from covey.tables.columns.scaling import Scaler, fit_scaler
from covey.tables.read.column_types import ColumnType, Dates, Durations, Numbers, TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.tables.read.type_choice import WantedType


def _magnitude(values: Array) -> float:
    """Return the mean size of the finite values to two digits, or 0 if there are none."""
    sizes = np.abs(values[np.isfinite(values)], dtype=np.float64)
    if not len(sizes):
        return 0.0
    return float(f"{sizes.sum() / len(sizes):.2g}")


def _has_percent_signs(profile: TableProfile, name: str) -> bool:
    return name in profile.evidence and profile.evidence[name].percent


@dataclass(frozen=True)
class NumberEncoder(Encoder):
    """A number is its own feature."""

    percent: bool = False  # whether the fitted cells had the sign
    magnitude: float = 0.0  # their mean size, or 0 if it is not known
    factor: float = 1.0  # that brings the cells at hand to the fitted unit

    role = "number"
    accepts: ClassVar[tuple[type[ColumnType], ...]] = (Numbers,)

    @classmethod
    def applies(cls, column: ColumnSample) -> bool:
        return column.read_as in cls.accepts

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        read_as = column.profile.types[column.name]
        return cls(
            column.name,
            column.read_as,
            spelling=Numbers(unit=read_as.unit if isinstance(read_as, Numbers) else None),
            missing_codes=column.missing_codes,
            percent=_has_percent_signs(column.profile, column.name),
            magnitude=_magnitude(column.values),
        )

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        extent = profile.ranges[self.name]
        extremes = [end for end in {extent.low, extent.high} if end not in self.missing_codes]
        return [fit_scaler(features[np.isfinite(features)], np.array(extremes))]

    @property
    def features(self) -> list[Feature]:
        return [Feature(self, None)]

    def encode(self, batch: TypedBatch) -> Array:
        return self._known(batch) * self.factor

    def adapted(self, profile: TableProfile) -> Self:
        """Without its sign, 16% is saved as 16 or as 0.16. The sizes of the values tell which."""
        if not self.magnitude or self.percent == _has_percent_signs(profile, self.name):
            return self
        ratio = _magnitude(self._known(profile.typed_sample)) / self.magnitude
        factor = 100 if self.percent else 0.01
        if ratio and abs(math.log(factor * ratio)) < abs(math.log(ratio)):
            return replace(self, factor=factor)
        return self

    @cached_property
    def unchanged(self) -> bool:
        return self.keeps_numbers and not self.missing_codes and self.factor == 1

    @property
    def is_percentage(self) -> bool:
        return self.percent

    @property
    def is_amount(self) -> bool:
        if self.captions.ends:
            return False
        return self.role == "number" and self.unit == units.NUMBER and not self.percent

    def centre(self, means: Array) -> float | str:
        return float(means[0])

    def filling(self, scaler: Scaler, imputed: bool) -> Note:
        if imputed:
            return notes.Filled("donors")
        return notes.FilledWithMedian(scaler.original(scaler.fill), scaler.scale, self.unit)

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> Note:
        if bounds == {False: 0} and lowest == 0 and self.unit == units.NUMBER:
            return notes.IsZero(self.title)
        return notes.InRange(self.title, self.unit, bounds.get(True), bounds.get(False))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"percent": self.percent, "magnitude": self.magnitude}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        encoder = super().from_json(saved)
        magnitude = abs(float(numbers(saved["magnitude"])))
        return replace(encoder, percent=bool(saved["percent"]), magnitude=magnitude)


class BlankAsZeroEncoder(NumberEncoder):
    """An amount that is left blank where there is none."""

    variant = "blank is 0"

    def encode(self, batch: TypedBatch) -> Array:
        is_blank = np.isnan(self._values(batch))
        return np.where(is_blank[:, None], 0, super().encode(batch))

    @property
    def keeps_numbers(self) -> bool:
        return False

    def is_empty(self, batch: TypedBatch) -> bool:
        return False

    def remarks(self) -> list[Note]:
        return [notes.BlankIsZero(), *super().remarks()]


class DateEncoder(NumberEncoder):
    """A date is fitted on as its days since 1970."""

    accepts = (Dates,)
    unit = units.DATE


@dataclass(frozen=True)
class DurationEncoder(NumberEncoder):
    """A length of time is fitted on as its seconds."""

    two_parts: int = Durations.two_parts

    accepts = (Durations,)
    unit = units.DURATION

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        read_as = column.profile.types[column.name]
        assert isinstance(read_as, Durations)
        return cls(column.name, Durations, two_parts=read_as.two_parts)

    @property
    def wanted_type(self) -> WantedType:
        return Durations(self.two_parts)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"two_parts": self.two_parts}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        return replace(super().from_json(saved), two_parts=int(saved["two_parts"]))
