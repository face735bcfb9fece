"""Encoders for columns of levels: flags and categories."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.encoders import Encoder, Feature
from covey.tables.columns.people import People
from covey.tables.columns.scaling import Scaler
from covey.tables.privacy import fewest_to_name
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.tables.read.type_choice import MOST_WORDS
from covey.wording import counted, number_text


def _fewest_named(column: ColumnSample) -> float:
    return fewest_to_name(int(column.filled.sum()))


class FlagEncoder(Encoder):
    """Two words become 0 and 1, and any third is missing. Two numbers stay as they are."""

    role = "flag"

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        if column.numeric:
            levels = list(map(number_text, column.numbers))
        elif len(column.levels) == 2 and column.levels[1].count >= _fewest_named(column):
            levels = sorted((level.text for level in column.levels), key=str.casefold)
        else:
            return CategoryEncoder.fit(column, people)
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
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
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
