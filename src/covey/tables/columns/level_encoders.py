"""Encoders for columns of levels: flags and categories."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.notes import Note
from covey.tables.columns import notes
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.encoders import Encoder, Feature
from covey.tables.columns.people import People
from covey.tables.columns.scaling import Scaler
from covey.tables.privacy import named
from covey.tables.read.column_types import Numbers, TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.tables.read.type_choice import MOST_WORDS
from covey.wording import number_text


class FlagEncoder(Encoder):
    """Two words become 0 and 1, and any third is missing. Two numbers stay as they are."""

    role = "flag"
    measures = False

    @classmethod
    def applies(cls, column: ColumnSample) -> bool:
        return column.n_distinct == 2 if column.numeric else column.n_distinct <= 2

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        if column.numeric:
            levels = list(map(number_text, column.numbers))
        else:
            words = [level.text for level in column.nameable_levels(people)]
            levels = sorted(words, key=str.casefold)
        if len(levels) < 2:
            return CategoryEncoder.fit(column, people)
        return cls(column.name, column.read_as, tuple(levels), missing_codes=column.missing_codes)

    @property
    def features(self) -> list[Feature]:
        return [Feature(self, self.levels[1])]

    @property
    def off_and_on(self) -> tuple[float, float]:
        if self.keeps_numbers:
            return float(self.levels[0]), float(self.levels[1])
        return 0.0, 1.0

    def encode(self, batch: TypedBatch) -> Array:
        values = self._known(batch)
        if self.keeps_numbers:
            return values
        return np.select([values == self._codes[0], values == self._codes[1]], [0, 1], np.nan)

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        """Leave it as 0 and 1. Standardised, a rare flag would outweigh every other column."""
        off, on = self.off_and_on
        mostly_on = 2 * (features == on).sum() > np.isfinite(features).sum()
        return [Scaler(on if mostly_on else off, off, on, off, on - off)]

    def _level(self, is_on: bool) -> str:
        return self.levels[1] if is_on else self.levels[0]

    def centre(self, means: Array) -> float | str:
        return float(means[0]) if self.keeps_numbers else self._level(means[0] > 0.5)

    def filling(self, scaler: Scaler, imputed: bool) -> Note:
        return notes.FilledWithLevel(named(self._level(scaler.fill > scaler.low)))

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> Note:
        return notes.AtLevel(self.title, named(self._level(True in bounds)))

    def _has_its_levels(self) -> bool:
        return len(self.levels) == 2


class UsualOrNotEncoder(FlagEncoder):
    """Whether a number differs from the one that nearly everybody has.

    It stands in for a flag or a number whose levels, scaler or mean would give away the amounts of
    the few who differ.
    """

    variant = "usual or not"
    accepts = (Numbers,)

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        usual = column.nearly_everyones_number(people)
        assert usual is not None
        levels = number_text(usual), f"not {number_text(usual)}"
        return cls(column.name, Numbers, levels, missing_codes=column.missing_codes)

    @property
    def keeps_numbers(self) -> bool:
        return False

    @cached_property
    def _codes(self) -> Array:
        return np.array([float(self.levels[0])])

    def encode(self, batch: TypedBatch) -> Array:
        values = self._known(batch)
        differs = values != self._codes.astype(values.dtype)
        return np.where(np.isnan(values), values, differs)

    def unseen(self, batch: TypedBatch) -> Array:
        return np.empty(0, np.intp)


@dataclass(frozen=True)
class CategoryEncoder(Encoder):
    """A feature of 0 or 1 for each common level. A row at a rare level has 0 in them all."""

    unnamed: int = 0  # levels of so few people that a model must not hold them
    # Those of `rare` that are common, but that another column counts: the name of that column.
    repeated: Mapping[str, str] = field(default_factory=dict, hash=False, kw_only=True)

    role = "category"
    measures = False
    one_hot = True

    @classmethod
    def applies(cls, column: ColumnSample) -> bool:
        return not column.numeric

    @classmethod
    def reason(cls, column: ColumnSample | None = None) -> Note:
        if column is None or cls.role != "category":
            return super().reason()
        return notes.HasLevels(column.n_distinct)

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        nameable = column.nameable_levels(people)
        common = set(column.common_levels)
        levels = tuple(level.text for level in nameable if level in common)
        if labels := column.declared.value_labels:  # in the order of their codes
            places = {label.strip(): at for at, label in enumerate(labels.values())}
            levels = tuple(sorted(levels, key=lambda text: places.get(text, len(places))))
        rare = tuple(level.text for level in nameable if level not in common)
        unnamed = min(len(column.levels), MOST_WORDS) - len(nameable)
        return cls(column.name, column.read_as, levels, rare, column.missing_codes, unnamed)

    def without(self, repeated: Mapping[str, str]) -> Self:
        """Return the encoder with no features for these levels, which other columns count."""
        levels = tuple(level for level in self.levels if level not in repeated)
        return replace(self, levels=levels, rare=(*repeated, *self.rare), repeated=repeated)

    @property
    def features(self) -> list[Feature]:
        return [Feature(self, level) for level in self.levels]

    def encode(self, batch: TypedBatch) -> Array:
        values = self._known(batch)
        matches = values == self._codes[: len(self.levels)].astype(values.dtype)
        features = matches.astype(np.float64)
        features[np.isnan(values[:, 0])] = np.nan
        return features

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        """Rows at different levels are as far apart as typical ones on a standardised number."""
        return [Scaler(0.0, 0.0, 1.0)] * len(self.levels)

    def centre(self, means: Array) -> float | str | None:
        if self.repeated and 1 - means.sum() > means.max():
            return next(iter(self.repeated)) if len(self.repeated) == 1 else None
        return self.levels[means.argmax()]

    def remarks(self) -> list[Note]:
        remarks = super().remarks()
        remarks += [notes.RepeatedLevel(named(level), by) for level, by in self.repeated.items()]
        if pooled := len(self.rare) - len(self.repeated) + self.unnamed:
            remarks.append(notes.PooledLevels(pooled))
        return remarks

    def filling(self, scaler: Scaler, imputed: bool) -> Note:
        return notes.Filled("no level")

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> Note:
        assert level is not None
        return notes.AtLevel(self.title, named(level), holds=False not in bounds)

    def _has_its_levels(self) -> bool:
        return bool(self.levels)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"repeated": dict(self.repeated)}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        repeated = {level: str(other) for level, other in dict(saved["repeated"]).items()}
        return replace(super().from_json(saved), repeated=repeated)
