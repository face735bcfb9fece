"""Encoders for answers to questions: yes or no, tick boxes, several choices and worded scales."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.stored import numbers
from covey.notes import Note
from covey.tables import vocabulary
from covey.tables.columns import notes
from covey.tables.columns.column_sample import MOST_LEVELS, ColumnSample
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.level_encoders import CategoryEncoder, FlagEncoder
from covey.tables.columns.number_encoders import NumberEncoder
from covey.tables.columns.people import People
from covey.tables.columns.scales import CLASS_LIKE, positions
from covey.tables.columns.scaling import Scaler, fit_scaler
from covey.tables.columns.words import is_missing_word, truth, word_code
from covey.tables.privacy import may_name, named
from covey.tables.read.arrow import distinct_texts
from covey.tables.read.column_types import ColumnType, TypedBatch, Verbatim
from covey.tables.read.compound import choices_in
from covey.tables.read.profiling import TableProfile

_MOST_SPELLINGS = 20  # of yes and no in one column; a judgement


def _by_cell(cells: pa.Array, meaning: Callable[[str], Any], width: int = 1) -> Array:
    """Return (n, width) meanings. Each different cell that is not missing is asked about once."""
    texts, which = distinct_texts(cells)
    table = np.full((len(texts), width), np.nan)
    for row, text in zip(table, texts, strict=True):
        if not is_missing_word(text):
            row[:] = meaning(text)
    return table[which]


class YesNoEncoder(FlagEncoder):
    """Yes, TRUE and 1 are one answer, whichever of them the fitted table had.

    Its levels are covey's own words, so they are held however few people gave them.
    """

    variant = "yes or no"
    yes_or_no = True

    @classmethod
    def applies(cls, column: ColumnSample) -> bool:
        if column.numeric:
            return column.n_distinct == 2 and {level.code for level in column.levels} == {0, 1}
        if column.n_distinct > _MOST_SPELLINGS:
            return False
        return {truth(level.text) for level in column.levels} == {0, 1}

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        commonest = {truth(level.text): level.text for level in reversed(column.levels)}
        levels = (commonest[0], commonest[1])
        return cls(column.name, column.read_as, levels, missing_codes=column.missing_codes)

    @property
    def wanted_type(self) -> None:
        return None

    def _values(self, batch: TypedBatch) -> Array:
        if self.name not in batch.cells:
            return batch.column(self.name)
        # Any other word is an unseen level, as a 2 is.
        truths = _by_cell(batch.cells[self.name], lambda cell: np.nan_to_num(truth(cell), nan=2))
        if self.missing_words:
            truths[np.isnan(super()._values(batch))] = np.nan
        return truths[:, 0]

    def encode(self, batch: TypedBatch) -> Array:
        values = self._known(batch)
        if self.keeps_numbers and self.name not in batch.cells:
            return values
        return np.where(np.isin(values, (0, 1)), values, np.nan)

    @functools.cached_property
    def _codes(self) -> Array:
        return np.array([0.0, 1.0])


class TickBoxEncoder(YesNoEncoder):
    """A blank is a box that was not ticked."""

    variant = "tick box"
    measures = True

    @classmethod
    def applies(cls, column: ColumnSample) -> bool:
        """Unlike a constant with gaps, it is a mark, echoes its name or has a like neighbour."""
        if not column.one_value_or_blank or (column.numeric and column.numbers[0] <= 0):
            return False
        value = column.levels[0].text.casefold()
        if value in vocabulary.CELLS["tick"] or truth(value) == 1:
            return True
        if len(value) > 1 and value in column.name.casefold():
            return True
        return bool(column.filled.mean() < 0.9) and any(
            other.one_value_or_blank and (other.filled != column.filled).any()
            for other in column.neighbours
        )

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
    measures = True
    multiple_choice = True

    @classmethod
    def applies(cls, column: ColumnSample) -> bool:
        return bool(column.choice_separator)

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        separator = column.choice_separator or ","
        spellings: dict[float, str] = {}
        rows_of: dict[float, list[int]] = defaultdict(list)
        cells = column.words.to_frame("cell").with_row_index("row").drop_nulls()
        for cell, rows in cells.group_by("cell").all().sort("cell").iter_rows():
            for choice in choices_in(cell, separator):
                code = word_code(choice)
                spellings.setdefault(code, choice)
                rows_of[code] += rows
        commonest = sorted(rows_of, key=lambda code: -len(rows_of[code]))[:MOST_LEVELS]
        among = people.count()
        levels = tuple(
            spellings[code]
            for code in commonest
            if len(rows_of[code]) >= column.least_count
            and may_name(people.count(np.unique(rows_of[code])), among)
        )
        return cls(column.name, Verbatim, levels, separator=separator)

    def _chosen(self, cell: str) -> Array:
        return np.isin(self._codes, list(map(word_code, choices_in(cell, self.separator))))

    def encode(self, batch: TypedBatch) -> Array:
        return _by_cell(batch.cells[self.name], self._chosen, len(self.levels))

    def unseen(self, batch: TypedBatch) -> Array:
        return np.flatnonzero(self.encode(batch).sum(axis=1) == 0)

    def filling(self, scaler: Scaler, imputed: bool) -> Note:
        return notes.Filled("no choice")

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> Note:
        assert level is not None
        return notes.HasChoice(self.title, named(level), holds=False not in bounds)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"separator": self.separator}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        return replace(super().from_json(saved), separator=str(saved["separator"]))


@dataclass(frozen=True)
class ScaleEncoder(NumberEncoder):
    """Answers in words, as their places on their scale. `rare` are those that decline to answer.

    The steps belong to the question, so they are held however few people chose them.
    """

    places: tuple[float, ...] = ()  # of the levels, which are in order

    role = "scale"
    accepts: ClassVar[tuple[type[ColumnType], ...]] = (Verbatim,)

    @classmethod
    def applies(cls, column: ColumnSample) -> bool:
        if not column.scale:
            return False
        if column.scale[0] != CLASS_LIKE:
            return True
        return any(other.scale for other in column.table.values() if other is not column)

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        assert column.scale
        scales = [other.scale for other in column.table.values() if other.scale]
        place_of = positions(column.scale, scales)
        levels = tuple(sorted(place_of, key=place_of.__getitem__))
        places = tuple(place_of[level] for level in levels)
        nameable = (level.text for level in column.nameable_levels(people))
        non_answers = tuple(text for text in nameable if text not in place_of)
        return cls(column.name, Verbatim, levels, non_answers, places=places)

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        return [fit_scaler(features[np.isfinite(features)], np.array(self.places))]

    def _place(self, cell: str) -> float:
        """Return an answer's place. A later table may have the same answers in digits."""
        places = dict(zip(self._codes.tolist(), self.places, strict=False))
        if (code := word_code(cell)) in places:
            return places[code]
        if cell.strip().isdecimal() and self.places[0] <= int(cell) <= self.places[-1]:
            return int(cell)
        return math.nan

    def encode(self, batch: TypedBatch) -> Array:
        return _by_cell(batch.cells[self.name], self._place)

    def unseen(self, batch: TypedBatch) -> Array:
        rows = super().unseen(batch)
        if not len(rows):
            return rows
        return rows[np.isnan(self.encode(batch)[rows, 0])]

    @property
    def steps(self) -> dict[float, str]:
        return dict(zip(self.places, self.levels, strict=True))

    def remarks(self) -> list[Note]:
        first = named(self.levels[0])
        last = named(self.levels[-1])
        ends = notes.ScaleEnds(first, self.places[0], last, self.places[-1])
        return [ends, *super().remarks(), *(notes.NonAnswer(named(text)) for text in self.rare)]

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> Note:
        low = bounds.get(True, -math.inf)
        high = bounds.get(False, math.inf)
        steps = zip(self.levels, self.places, strict=True)
        within = [text for text, place in steps if low < place <= high]
        if not within:
            return super().condition(level, bounds, lowest)
        return notes.OnSteps(self.title, named(within[0]), named(within[-1]))

    def _has_its_levels(self) -> bool:
        return bool(self.levels)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"places": self.places}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        encoder = super().from_json(saved)
        places = numbers(saved["places"], len(encoder.levels))
        return replace(encoder, places=tuple(places.tolist()))
