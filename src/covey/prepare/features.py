"""Columns as features in the table's own units: a number as itself, a level as 0 or 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.io.parsing import word_code
from covey.io.survey import MOST_WORDS, Kind
from covey.kernels.tiles import Array
from covey.prepare.roles import Cells, number_text


@dataclass(frozen=True)
class Column:
    name: str
    role: str  # number, flag or category
    kind: Kind
    levels: tuple[str, ...] = ()  # a flag's two, as 0 and 1; a category's common ones
    rare: tuple[str, ...] = ()  # the other levels that were seen
    sentinel: float | None = None  # a number that means "missing"

    @classmethod
    def of(cls, cells: Cells, role: str) -> "Column":
        levels: list[str] = []
        rare: list[str] = []
        if role == "flag" and cells.numeric:
            levels = list(map(number_text, cells.numbers))
        elif role == "flag" and len(cells.levels) == 2:
            levels = sorted((level.text for level in cells.levels), key=str.casefold)
        elif role != "number":
            role, levels = "category", [level.text for level in cells.common_levels]
            levels = levels or [cells.levels[0].text]
            rare = [level.text for level in cells.levels[len(levels) : MOST_WORDS]]
        kind: Kind = "date" if cells.dated else "number" if cells.numeric else "word"
        return cls(cells.name, role, kind, tuple(levels), tuple(rare), cells.sentinel)

    @property
    def plain(self) -> bool:
        """Whether its values are its one feature."""
        return self.kind != "word" and self.role != "category"

    @cached_property
    def codes(self) -> Array:
        """The value that each of `levels`, then of `rare`, is read as."""
        read = word_code if self.kind == "word" else float
        return np.array([read(level) for level in (*self.levels, *self.rare)], np.float64)

    def features(self, values: Array) -> Array:
        """(n, f), NaN where the value is missing, or is neither of a flag's words."""
        known = np.isfinite(values)
        if self.sentinel is not None:
            known &= values != self.sentinel
        if self.plain:
            return np.where(known, values, np.nan)[:, None]
        matches = values[:, None] == self.codes[: len(self.levels)].astype(values.dtype)
        if self.role == "flag":
            known, matches = matches.any(axis=1), matches[:, 1:]
        return np.where(known[:, None], matches, np.nan)


@dataclass(frozen=True)
class Feature:
    column: Column
    level: str | None  # None for a number

    @property
    def label(self) -> str:
        return self.column.name if self.level is None else f"{self.column.name}: {self.level}"

    def share(self, mean: float) -> float:
        """Of rows at the level, from the feature's mean. A flag's numbers need not be 0 and 1."""
        off, on = self.column.codes if self.column.plain else (0, 1)
        return float(np.clip((mean - off) / (on - off), 0, 1))


@dataclass(frozen=True)
class Encoding:
    columns: tuple[Column, ...]

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def features(self) -> list[Feature]:
        return [
            Feature(column, level)
            for column in self.columns
            for level in column.levels[column.role == "flag" :] or [None]
        ]

    @cached_property
    def firsts(self) -> Array:
        """The position of each column's first feature."""
        names = [feature.column.name for feature in self.features]
        return np.flatnonzero([a != b for a, b in zip([None, *names], names, strict=False)])

    @cached_property
    def _recoded(self) -> list[tuple[int, Column]]:
        return [
            (at, c) for at, c in enumerate(self.columns) if not c.plain or c.sentinel is not None
        ]

    def __call__(self, values: Array) -> Array:
        """The features of values (n, columns). One that is not finite is missing."""
        if not self._recoded:
            return values
        widths = np.diff(self.firsts, append=len(self.features))
        features = values.copy() if widths.max() == 1 else values.repeat(widths, axis=1)
        for at, column in self._recoded:
            first = self.firsts[at]
            features[:, first : first + widths[at]] = column.features(values[:, at].copy())
        return features
