"""One encoder for each role: from a column's cells to features in the table's own units.

To add a role, write its encoder, list it in encoding.py, and give it a rule in roles.py.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from covey.errors import InputError
from covey.io.column_types import (
    ColumnType,
    Dates,
    Durations,
    Numbers,
    TypedBatch,
    Vectors,
    Verbatim,
)
from covey.io.profiling import MOST_WORDS, TableProfile
from covey.io.type_choice import WantedType
from covey.kernels.tiles import Array
from covey.prepare.column_sample import ColumnSample, number_text
from covey.prepare.scaling import Scaler, fit_scaler
from covey.prepare.words import word_code, word_codes
from covey.stats.disclosure import fewest_to_name
from covey.stored import numbers
from covey.wording import counted, figure

# As model.json spells them.
TYPES: dict[str, type[ColumnType]] = {
    "number": Numbers,
    "word": Verbatim,
    "date": Dates,
    "duration": Durations,
    "vector": Vectors,
}
_VERY = 1.5  # standard deviations from the overall mean; a judgement


@dataclass(frozen=True)
class Feature:
    column: "Encoder"
    level: str | None  # None for a number
    part: int | None = None  # its position in an embedding

    @property
    def label(self) -> str:
        if self.part is not None:
            return f"{self.column.name}[{self.part}]"
        return self.column.name if self.level is None else f"{self.column.name}: {self.level}"

    def share(self, mean: float) -> float:
        """Of rows at the level, from the feature's mean."""
        off, on = self.column.off_and_on
        return float(np.clip((mean - off) / (on - off), 0, 1))


@dataclass(frozen=True)
class Encoder(ABC):
    name: str
    reads: type[ColumnType]
    levels: tuple[str, ...] = ()  # a flag's two, as 0 and 1; a category's common ones
    rare: tuple[str, ...] = ()  # the other levels that were seen
    missing_codes: tuple[float, ...] = ()  # numbers that mean "missing"

    role: ClassVar[str]
    variant: ClassVar[str] = ""  # tells apart the encoders of one role
    accepts: ClassVar[tuple[type[ColumnType], ...]] = (Numbers, Verbatim)
    one_hot: ClassVar[bool] = False  # whether it has a feature for each level
    embedded: ClassVar[bool] = False  # whether its features mean nothing one by one

    @classmethod
    @abstractmethod
    def fit(cls, column: ColumnSample) -> "Encoder": ...

    @property
    @abstractmethod
    def features(self) -> list[Feature]: ...

    @abstractmethod
    def encode(self, batch: TypedBatch) -> Array:
        """The features (n, f). One that is not finite is missing."""

    @abstractmethod
    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        """One for each feature, learnt from a sample (f, n) of them."""

    @abstractmethod
    def centre(self, means: Array) -> float | str | None:
        """What is typical of a group whose features have these means."""

    @abstractmethod
    def filling(self, scaler: Scaler, imputed: bool) -> str:
        """In words, what becomes of a missing value."""

    @abstractmethod
    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> str:
        """In words, that a feature is above `bounds[True]` and at most `bounds[False]`."""

    @property
    def wanted_type(self) -> WantedType:
        """What a later table's column is to be read as."""
        return self.reads

    def remarks(self) -> list[str]:
        """In words, how its cells are read, where that is not obvious."""
        codes = " and ".join(map(number_text, self.missing_codes))
        return [f"{codes} taken as missing, standing apart as such codes do"] * bool(codes)

    def adapted(self, profile: TableProfile) -> "Encoder":
        """For a later table, which may write the same values in another way."""
        return self

    @property
    def keeps_numbers(self) -> bool:
        """Whether the column's numbers are its one feature."""
        return self.reads is not Verbatim and not self.one_hot

    @cached_property
    def unchanged(self) -> bool:
        """Whether `encode` has nothing to do."""
        return self.keeps_numbers and not self.missing_codes

    @property
    def off_and_on(self) -> tuple[float, float]:
        """A level's feature, in rows that are not at it and in rows that are."""
        return 0.0, 1.0

    def is_empty(self, batch: TypedBatch) -> bool:
        return bool(np.isnan(self._values(batch)).all())

    def unseen(self, batch: TypedBatch) -> Array:
        """The positions of the rows that have a level that fitting did not meet."""
        if not self.levels:
            return np.empty(0, np.intp)
        values = self._values(batch)
        met = np.array([*self._codes, *self.missing_codes], values.dtype)
        return np.flatnonzero(~np.isnan(values) & ~np.isin(values, met))

    def unfamiliar(self, batch: TypedBatch) -> Array:
        """Which rows are unlike the fitted ones in a way that their features do not show."""
        return np.zeros(len(batch), bool)

    @property
    def why_missing(self) -> str:
        return f"{self.name} is missing"

    def opposite(self, level: str) -> str | None:
        """The level that a row must have if it lacks this one."""
        return None

    def show(self, value: float, spread: float = 0.0, like: float | None = None) -> str:
        return figure(value, spread, like)

    def adjective(self, deviation: float) -> str:
        """For a group that is so many standard deviations from the overall mean."""
        return "very " * (abs(deviation) >= _VERY) + ("high" if deviation > 0 else "low")

    @cached_property
    def _codes(self) -> Array:
        """What `_values` gives for each of `levels`, then of `rare`."""
        read = word_code if self.reads is Verbatim else float
        return np.array([read(level) for level in (*self.levels, *self.rare)], np.float64)

    def _values(self, batch: TypedBatch) -> Array:
        if self.reads is Verbatim:
            return word_codes(batch.cells[self.name])
        return batch.column(self.name)

    def _known(self, batch: TypedBatch) -> Array:
        """(n, 1): the values, with NaN for those that are infinite or a missing code."""
        values = self._values(batch)
        known = np.isfinite(values)
        for code in self.missing_codes:
            known &= values != code
        return np.where(known, values, np.nan)[:, None]

    def _has_its_levels(self) -> bool:
        """Whether a saved encoder has the levels that its role needs."""
        return not self.levels

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "role": self.role,
            "variant": self.variant,
            "kind": next(kind for kind, reads in TYPES.items() if reads is self.reads),
            "levels": self.levels,
            "rare": self.rare,
            "missing_codes": self.missing_codes,
        }

    @classmethod
    def from_json(cls, saved: Any) -> "Encoder":
        levels, rare = tuple(saved["levels"]), tuple(saved["rare"])
        codes = tuple(float(numbers(code)) for code in saved["missing_codes"])
        encoder = cls(saved["name"], TYPES[saved["kind"]], levels, rare, codes)
        if not (
            all(isinstance(text, str) for text in (encoder.name, *levels, *rare))
            and encoder._has_its_levels()
            and len(set(encoder._codes)) == len(encoder._codes)
        ):
            raise InputError("a column is not described in full")
        return encoder


def _magnitude(values: Array) -> float:
    known = np.abs(values[np.isfinite(values)], dtype=np.float64)
    return float(f"{known.mean():.2g}") if len(known) else 0.0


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
    def fit(cls, column: ColumnSample) -> Encoder:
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
        nearer = size and abs(math.log(factor * size / self.magnitude)) < abs(
            math.log(size / self.magnitude)
        )
        return replace(self, factor=factor) if nearer else self

    @cached_property
    def unchanged(self) -> bool:
        return self.keeps_numbers and not self.missing_codes and self.factor == 1

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"percent": self.percent, "magnitude": self.magnitude}

    @classmethod
    def from_json(cls, saved: Any) -> Encoder:
        encoder: Any = super().from_json(saved)
        magnitude = abs(float(numbers(saved["magnitude"])))
        return replace(encoder, percent=bool(saved["percent"]), magnitude=magnitude)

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
    def fit(cls, column: ColumnSample) -> Encoder:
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
    def from_json(cls, saved: Any) -> Encoder:
        encoder: Any = super().from_json(saved)
        return replace(encoder, two_parts=int(saved["two_parts"]))


def _fewest_named(column: ColumnSample) -> float:
    return fewest_to_name(int(column.filled.sum()))


class FlagEncoder(Encoder):
    """Two words become 0 and 1, and any third is missing. Two numbers stay as they are."""

    role = "flag"

    @classmethod
    def fit(cls, column: ColumnSample) -> Encoder:
        if column.numeric:
            levels = list(map(number_text, column.numbers))
        elif len(column.levels) == 2 and column.levels[1].count >= _fewest_named(column):
            levels = sorted((level.text for level in column.levels), key=str.casefold)
        else:
            return CategoryEncoder.fit(column)
        return cls(column.name, column.read_as, tuple(levels), missing_codes=column.missing_codes)

    @property
    def features(self) -> list[Feature]:
        return [Feature(self, self.levels[1])]

    @property
    def off_and_on(self) -> tuple[float, float]:
        return (float(self.levels[0]), float(self.levels[1])) if self.keeps_numbers else (0.0, 1.0)

    def encode(self, batch: TypedBatch) -> Array:
        values = self._known(batch)
        if self.keeps_numbers:
            return values
        return np.select([values == self._codes[0], values == self._codes[1]], [0, 1], np.nan)

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        """Left as 0 and 1: standardised, a rare flag would outweigh every other column."""
        off, on = self.off_and_on
        commoner = on if 2 * (features == on).sum() > np.isfinite(features).sum() else off
        return [Scaler(commoner, off, on, off, on - off)]

    def centre(self, means: Array) -> float | str:
        return float(means[0]) if self.keeps_numbers else self.levels[bool(means[0] > 0.5)]

    def filling(self, scaler: Scaler, imputed: bool) -> str:
        return f"filled with {self.levels[scaler.fill > scaler.low]}"

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> str:
        return f"{self.name} is {self.levels[True in bounds]}"

    def opposite(self, level: str) -> str | None:
        return self.levels[level == self.levels[0]]

    def _has_its_levels(self) -> bool:
        return len(self.levels) == 2


@dataclass(frozen=True)
class CategoryEncoder(Encoder):
    """A feature of 0 or 1 for each common level. A row at a rare level has 0 in them all."""

    unnamed: int = 0  # levels with so few rows that a model must not hold them

    role = "category"
    one_hot = True

    @classmethod
    def fit(cls, column: ColumnSample) -> Encoder:
        levels, fewest = column.levels[:MOST_WORDS], _fewest_named(column)
        common = len(column.common_levels) or 1
        texts = tuple(level.text for level in levels[:common])
        rare = tuple(level.text for level in levels[common:] if level.count >= fewest)
        unnamed = len(levels) - len(texts) - len(rare)
        return cls(column.name, column.read_as, texts, rare, column.missing_codes, unnamed)

    def remarks(self) -> list[str]:
        pooled = len(self.rare) + self.unnamed
        return super().remarks() + [f"{counted(pooled, 'rare level')} pooled"] * bool(pooled)

    @property
    def features(self) -> list[Feature]:
        return [Feature(self, level) for level in self.levels]

    def encode(self, batch: TypedBatch) -> Array:
        values = self._known(batch)
        matches = values == self._codes[: len(self.levels)].astype(values.dtype)
        return np.where(np.isnan(values), np.nan, matches)

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        """Rows at different levels are as far apart as typical ones on a standardised number."""
        return [Scaler(0.0, 0.0, 1.0)] * len(self.levels)

    def centre(self, means: Array) -> float | str:
        return self.levels[means.argmax()]

    def filling(self, scaler: Scaler, imputed: bool) -> str:
        return "given no level"

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> str:
        return f"{self.name} is {'not ' * (False in bounds)}{level}"

    def _has_its_levels(self) -> bool:
        return bool(self.levels)
