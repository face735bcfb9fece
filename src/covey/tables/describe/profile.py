"""The profile: every column's figures in each group, beside those of all rows.

The page, the workbook, the terminal and the groups' names all read it, so they cannot disagree.
"""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np

from covey.engine.arrays import Array
from covey.notes import Note
from covey.tables.columns.additivity import Total
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.level_encoders import CategoryEncoder
from covey.tables.columns.titles import without_underscores
from covey.tables.privacy import Personal, too_few
from covey.wording import Notation, notation, percent

Use = Literal["held out", "fitted", "describing"]
OTHER_LEVELS = "(all others)"
NOTABLE = 0.25  # standard deviations from the overall mean; a judgement of what is worth a mark
_LAST_ZEROS = re.compile(r"(?:\.|(\.\d*[1-9]))0+$")
_MOST_PLOTTED = 30  # lines; a judgement


@dataclass(frozen=True)
class Line(Personal):
    """A column's average or, with a `level`, the share (0 to 1) of rows at that level.

    An array has an entry for each group and, if it is (k + 1,), a last one for all rows.
    A figure that is not known is NaN.
    """

    encoder: Encoder
    level: str | None
    use: Use
    values: Array  # (k + 1,)
    medians: Array  # (k + 1,) of a number
    rows: Array  # (k + 1,) how many the value was worked out from
    people: Array  # (k + 2,) behind those rows: in each group, in the noise, and in all
    weights: Array  # (k + 1,) what those rows stand for in the table
    scores: Array  # (k,) from the overall mean, in standard deviations that outliers do not sway
    deviations: Array  # (k,) the scores, made to agree with the values and the medians
    known: float = 1.0  # the share of all rows that have a value
    spread: float = 0.0  # a difference that is worth showing
    from_zero: bool = True  # whether "twice as much" means anything
    sampled: bool = False  # whether the values come from a sample
    people_at_level: float = math.inf  # as the sample shows, where rows share people
    at_medians: Array | None = None  # (k,) of a number: the share of each group at its median

    @cached_property
    def _of_few_people(self) -> Array:
        found: Array = (self.people > 0) & too_few(self.people)
        return found

    @property
    def has_few_people(self) -> bool:
        """Whether a group, or the noise, has figures that subtraction could give away."""
        return bool(self._of_few_people.any())

    def shareable(self) -> Self:
        if not self.has_few_people:
            return self
        withheld = np.delete(self._of_few_people, -2)  # The noise has no figures of its own.
        return replace(
            self,
            values=np.where(withheld, np.nan, self.values),
            medians=np.where(withheld, np.nan, self.medians),
            scores=np.where(withheld[:-1], 0, self.scores),
            deviations=np.where(withheld[:-1], 0, self.deviations),
        )

    @property
    def column(self) -> str:
        return self.encoder.name

    @property
    def title(self) -> str:
        return self.encoder.title

    @property
    def level_shown(self) -> str | None:
        """A reader is shown "yes", whether the table has 1, TRUE or Y."""
        encoder = self.encoder
        if encoder.yes_or_no:
            return "yes"
        # A level that another column counts is among the others, however common it is.
        if self.level == OTHER_LEVELS and isinstance(encoder, CategoryEncoder) and encoder.repeated:
            return without_underscores(f"{', '.join(encoder.repeated)} or other")
        return self.level and without_underscores(self.level)

    @property
    def label(self) -> str:
        return self.title if self.level is None else f"{self.title}: {self.level_shown}"

    @property
    def scale(self) -> Note | None:
        """What the numbers mean, if they stand for answers in words."""
        if self.encoder.captions.ends and self.level is None:
            return self.encoder.captions.ends
        is_scale = self.encoder.steps and self.level is None
        return self.encoder.remarks()[0] if is_scale else None

    @property
    def _largest(self) -> float:
        return float(np.fmax.reduce(np.abs(self.values), initial=0))

    @property
    def notation(self) -> Notation:
        """How the values are written, if they are plain numbers."""
        return notation(self._largest, self.spread)

    @cached_property
    def shown(self) -> list[str]:
        """The values as text, all with the same decimals."""
        if self.level is not None:
            # If one member of a group answered a question, "100%" would seem to be of them all.
            is_misleading = too_few(self.rows) & (self.known < 1)
            return list(map(percent, np.where(is_misleading, np.nan, self.values).tolist()))
        largest = self._largest
        return [
            self.encoder.unit.show(value, self.spread, largest) for value in self.values.tolist()
        ]

    @cached_property
    def medians_shown(self) -> list[str]:
        """The medians as text, without zeros at the end, since those of counts are mostly whole."""
        largest = np.fmax.reduce(np.abs(self.medians), initial=0)
        texts = (
            self.encoder.unit.show(each, self.spread, largest) for each in self.medians.tolist()
        )
        return [_LAST_ZEROS.sub(r"\1", text) for text in texts]

    @cached_property
    def marks(self) -> list[float]:
        """The deviation of each group that stands out, and otherwise 0.

        Words, colours and arrows all follow this. None is given to a figure that reads the same as
        that of all rows, or that is not shown.
        """
        unremarkable = (self.shown[-1], percent(math.nan))
        return [
            deviation if abs(deviation) >= NOTABLE and text not in unremarkable else 0.0
            for deviation, text in zip(self.deviations.tolist(), self.shown, strict=False)
        ]

    @cached_property
    def indices(self) -> Array:
        """(k + 1,): the values, where that of all rows is 100."""
        unknown = np.full(len(self.values), np.nan)
        overall = self.values[-1]
        if not (self.from_zero and overall > 0):
            return unknown
        # Of a level with a handful of people, it would only show which groups those are in.
        if self.level is not None:
            rows_at_level = round(overall * self.rows[-1], 6)
            if too_few(min(rows_at_level, self.people_at_level)):
                return unknown
        indices: Array = 100 * self.values / overall
        # Years of birth, say, all have an index of 100 however far apart the groups are.
        of_marked_groups = indices[np.flatnonzero(self.marks)]
        return unknown if (of_marked_groups.round() == 100).any() else indices

    @property
    def sums(self) -> Array:
        """(k + 1,): the column's total or, with a level, the rows at it."""
        return np.where(self.weights > 0, self.values * self.weights, 0)

    @cached_property
    def between_groups(self) -> float:
        """The share of the variance that lies between the groups."""
        return round(float(np.square(self.scores) @ self.weights[:-1] / (self.weights[-1] or 1)), 9)

    def to_json(self) -> dict[str, Any]:
        figures = {"values": self.values, "medians": self.medians, "indices": self.indices}
        about = {"column": self.column, "level": self.level, "use": self.use}
        return about | {name: array.tolist() for name, array in figures.items()}


def by_column(lines: Iterable[Line]) -> list[list[Line]]:
    return [list(own) for _, own in itertools.groupby(lines, lambda line: line.column)]


@dataclass(frozen=True)
class Profile:
    k: int
    lines: list[Line]  # by use and then the most telling column first, with its levels together
    answers: Sequence[Line] = ()  # crosstabs of the scales, whose lines above are averages
    totals: Mapping[str, Total] = field(default_factory=dict)  # of the columns that add up

    def with_lines(self, lines: list[Line]) -> Self:
        """Return the profile with more lines, each before the others of its use."""
        ordered = sorted([*lines, *self.lines], key=lambda line: get_args(Use).index(line.use))
        return replace(self, lines=ordered)

    def used_as(self, use: Use) -> list[Line]:
        return [line for line in self.lines if line.use == use]

    @property
    def leading(self) -> list[Line]:
        """The lines to show where there is little room. A text or a vector has none of its own."""
        return self.used_as("fitted") or self.used_as("describing")

    # As covey.plot.profile draws it.
    @property
    def labels(self) -> list[str]:
        return [line.label for line in self.leading[:_MOST_PLOTTED]]

    @property
    def deviations(self) -> Array:
        """(k, labels)"""
        lines = self.leading[:_MOST_PLOTTED]
        return np.reshape([line.deviations for line in lines], (len(lines), self.k)).T

    @property
    def shown(self) -> list[list[str]]:
        """(k, labels)"""
        return [[line.shown[g] for line in self.leading[:_MOST_PLOTTED]] for g in range(self.k)]
