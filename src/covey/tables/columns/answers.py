"""Encoders for answers to questions: yes or no, tick boxes, several choices and worded scales."""

import functools
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.stored import numbers
from covey.tables.columns.column_sample import MOST_LEVELS, ColumnSample
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.level_encoders import CategoryEncoder, FlagEncoder
from covey.tables.columns.number_encoders import NumberEncoder
from covey.tables.columns.people import People
from covey.tables.columns.scales import positions
from covey.tables.columns.scaling import Scaler, fit_scaler
from covey.tables.columns.words import is_missing_word, truth, word_code
from covey.tables.read.arrow import distinct_texts
from covey.tables.read.column_types import ColumnType, TypedBatch, Verbatim
from covey.tables.read.compound import choices_in
from covey.tables.read.profiling import TableProfile


def _by_cell(cells: pa.Array, meaning: Callable[[str], Any], width: int = 1) -> Array:
    """(n, width): `meaning` is asked once for each different cell that is not missing."""
    texts, which = distinct_texts(cells)
    table = np.full((len(texts), width), np.nan)
    for row, text in zip(table, texts, strict=True):
        row[:] = np.nan if is_missing_word(text) else meaning(text)
    return table[which]


class YesNoEncoder(FlagEncoder):
    """Yes, TRUE and 1 are one answer, whichever of them the fitted table had."""

    variant = "yes or no"

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        by_truth = {truth(level.text): level.text for level in reversed(column.levels)}
        levels = (by_truth[0], by_truth[1])
        return cls(column.name, column.read_as, levels, missing_codes=column.missing_codes)

    @property
    def wanted_type(self) -> None:
        return None

    def _values(self, batch: TypedBatch) -> Array:
        if self.name not in batch.cells:
            return batch.column(self.name)
        # Any other word is an unseen level, as a 2 is.
        truths = _by_cell(batch.cells[self.name], lambda cell: np.nan_to_num(truth(cell), nan=2))
        return truths[:, 0]

    def encode(self, batch: TypedBatch) -> Array:
        values = self._known(batch)
        as_given = self.keeps_numbers and self.name not in batch.cells
        return values if as_given else np.where(np.isin(values, (0, 1)), values, np.nan)

    @functools.cached_property
    def _codes(self) -> Array:
        return np.array([0.0, 1.0])


class TickBoxEncoder(YesNoEncoder):
    """A blank is a box that was not ticked."""

    variant = "tick box"

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        return cls(column.name, Verbatim, ("not ticked", "ticked"))

    def _values(self, batch: TypedBatch) -> Array:
        if self.name not in batch.cells:
            return (batch.column(self.name) > 0).astype(np.float64)
        ticks = _by_cell(batch.cells[self.name], lambda cell: truth(cell) != 0)
        return np.nan_to_num(ticks[:, 0])


@dataclass(frozen=True)
class ChoicesEncoder(CategoryEncoder):
    """Several choices in a cell: a feature of 0 or 1 for each common choice."""

    separator: str = ","

    role = "set"
    accepts: ClassVar[tuple[type[ColumnType], ...]] = (Verbatim,)

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        separator, uses = column.choice_separator or ",", Counter[float]()
        spellings: dict[float, str] = {}
        for cell, count in (
            column.words.drop_nulls().alias("cell").value_counts().sort("cell").rows()
        ):
            for choice in choices_in(cell, separator):
                spellings.setdefault(code := word_code(choice), choice)
                uses[code] += count
        least = column.least_count
        common = [
            spellings[code] for code, count in uses.most_common(MOST_LEVELS) if count >= least
        ]
        return cls(column.name, Verbatim, tuple(common), separator=separator)

    def _chosen(self, cell: str) -> Array:
        return np.isin(self._codes, list(map(word_code, choices_in(cell, self.separator))))

    def encode(self, batch: TypedBatch) -> Array:
        return _by_cell(batch.cells[self.name], self._chosen, len(self.levels))

    def unseen(self, batch: TypedBatch) -> Array:
        return np.flatnonzero(self.encode(batch).sum(axis=1) == 0)

    def filling(self, scaler: Scaler, imputed: bool) -> str:
        return "given no choice"

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> str:
        return f"{self.name} {'lacks' if False in bounds else 'includes'} {level}"

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"separator": self.separator}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        return replace(super().from_json(saved), separator=str(saved["separator"]))


@dataclass(frozen=True)
class ScaleEncoder(NumberEncoder):
    """Answers in words, as their places on their scale. `rare` are those that decline to answer."""

    places: tuple[float, ...] = ()  # of the levels, which are in order

    role = "scale"
    accepts: ClassVar[tuple[type[ColumnType], ...]] = (Verbatim,)

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        assert column.scale
        alike = [other.scale for other in column.table.values() if other.scale]
        places = dict(sorted(positions(column.scale, alike).items(), key=lambda pair: pair[1]))
        others = tuple(level.text for level in column.levels if level.text not in places)
        return cls(column.name, Verbatim, tuple(places), others, places=tuple(places.values()))

    def _place(self, cell: str) -> float:
        """A later table may have the same answers in digits."""
        places = dict(zip(self._codes.tolist(), self.places, strict=False))
        in_digits = cell.strip().isdecimal() and self.places[0] <= int(cell) <= self.places[-1]
        return places.get(word_code(cell), int(cell) if in_digits else math.nan)

    def encode(self, batch: TypedBatch) -> Array:
        return _by_cell(batch.cells[self.name], self._place)

    def unseen(self, batch: TypedBatch) -> Array:
        rows = super().unseen(batch)
        return rows[np.isnan(self.encode(batch)[rows, 0])] if len(rows) else rows

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        return [fit_scaler(features[np.isfinite(features)], np.array(self.places))]

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> str:
        steps = zip(self.levels, self.places, strict=True)
        low, high = bounds.get(True, -math.inf), bounds.get(False, math.inf)
        within = [text for text, place in steps if low < place <= high]
        if not within:
            return super().condition(level, bounds, lowest)
        return f"{self.name} is {' to '.join(dict.fromkeys([within[0], within[-1]]))}"

    def remarks(self) -> list[str]:
        ends = [f"{self.levels[at]} as {self.places[at]:g}" for at in (0, -1)]
        return [f"counted from {' to '.join(ends)}", *(f"{t} taken as missing" for t in self.rare)]

    def _has_its_levels(self) -> bool:
        return bool(self.levels)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"places": self.places}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        encoder = super().from_json(saved)
        places = numbers(saved["places"], len(encoder.levels))
        return replace(encoder, places=tuple(places.tolist()))
