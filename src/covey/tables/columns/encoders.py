"""What every encoder does: from a column's cells to features in the table's own units.

A new kind of column is one subclass of `Encoder`, and its line in `encoding.ENCODERS`. Later stages
learn what an encoder is from its attributes, and never from its class.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.notes import Note
from covey.tables import units
from covey.tables.columns import notes
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.declarations import Adjectives
from covey.tables.columns.people import People
from covey.tables.columns.scaling import Scaler
from covey.tables.columns.titles import name_in_words
from covey.tables.columns.words import word_code, word_codes
from covey.tables.privacy import named
from covey.tables.read.column_types import (
    ColumnType,
    Dates,
    Durations,
    Numbers,
    TypedBatch,
    Vectors,
    Verbatim,
)
from covey.tables.read.dialect import without_formula_guard
from covey.tables.read.profiling import TableProfile
from covey.tables.read.type_choice import WantedType

# As model.json spells them.
TYPES: dict[str, type[ColumnType]] = {
    "number": Numbers,
    "word": Verbatim,
    "date": Dates,
    "duration": Durations,
    "vector": Vectors,
}


@dataclass(frozen=True)
class Captions:
    """What a table's dictionary gives to show a column by. No model holds it."""

    title: str | None = None
    ends: notes.ScaleEnds | None = None  # of a labelled scale
    non_answers: tuple[str, ...] | None = None  # that rows have; None if it has no value labels
    label: str | None = None  # in full, if the title is made of one
    adjectives: Adjectives | None = None  # that name groups, in the place of "low" and "high"


@dataclass(frozen=True)
class Feature:
    """One of the numbers that an encoder gives for each row."""

    column: "Encoder"
    level: str | None  # None for a number
    part: int | None = None  # its position in an embedding

    @property
    def label(self) -> str:
        if self.part is not None:
            return f"{self.column.name}[{self.part}]"
        return self.column.name if self.level is None else f"{self.column.name}: {self.level}"

    @property
    def title(self) -> str:
        """The label for a reader, with the column's title in the place of its name."""
        return self.column.title + self.label.removeprefix(self.column.name)

    def share(self, mean: float) -> float:
        """Return the share of the rows that are at the level, from the feature's mean."""
        off, on = self.column.off_and_on
        return float(np.clip((mean - off) / (on - off), 0, 1))


@dataclass(frozen=True)
class Encoder(ABC):
    """One kind of column: when it applies, what is learnt of it, and how its cells are encoded."""

    name: str
    reads: type[ColumnType]
    levels: tuple[str, ...] = ()  # a flag's two, as 0 and 1; a category's common ones
    rare: tuple[str, ...] = ()  # the other levels that enough people have
    missing_codes: tuple[float, ...] = ()  # numbers that mean "missing"
    missing_words: tuple[str, ...] = field(default=(), kw_only=True)  # labels that mean it
    # How a later table's numbers are read. That table settles its own decimal mark.
    spelling: Numbers = field(default=Numbers(), kw_only=True)
    captions: Captions = field(default=Captions(), kw_only=True, compare=False)

    role: ClassVar[str]
    variant: ClassVar[str] = ""  # tells apart the encoders of one role
    accepts: ClassVar[tuple[type[ColumnType], ...]] = (Numbers, Verbatim)
    unit: ClassVar[units.Unit] = units.NUMBER  # of a feature that is no level
    measures: ClassVar[bool] = True  # whether it tells as much about a row as a number does
    one_hot: ClassVar[bool] = False  # whether it has a feature for each level
    multiple_choice: ClassVar[bool] = False  # whether a row may be at several levels
    yes_or_no: ClassVar[bool] = False  # whether its first level only denies its second
    embedded: ClassVar[bool] = False  # whether its features mean nothing one by one
    directional: ClassVar[bool] = False  # whether alone it is compared by cosine, as a text is
    on_circle: ClassVar[bool] = False  # whether its two scaled features lie on a circle about 0

    # Learning from a column.

    @classmethod
    def applies(cls, column: ColumnSample) -> bool:
        """Return whether the column's cells are of this kind."""
        return False

    @classmethod
    def reason(cls, column: ColumnSample | None = None) -> Note:
        """Return why a column that it applies to has its role."""
        return notes.Recognised(cls.role, cls.variant, cls.unit)

    @classmethod
    @abstractmethod
    def fit(cls, column: ColumnSample, people: People) -> "Encoder":
        """Return the column's encoder. It may hold only what enough of the `people` share."""

    @abstractmethod
    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        """Return a scaler for each feature, learnt from a sample (f, n) of them."""

    # Encoding a table.

    @property
    def parts(self) -> tuple["Encoder", ...]:
        """An encoder for each of the table's columns that it reads. Most read only their own."""
        return (self,)

    @property
    @abstractmethod
    def features(self) -> list[Feature]: ...

    @abstractmethod
    def encode(self, batch: TypedBatch) -> Array:
        """Return the features (n, f). One that is not finite is missing."""

    @property
    def wanted_type(self) -> WantedType:
        """What a later table's column is to be read as."""
        if self.reads is Numbers and self.spelling != Numbers():
            return self.spelling
        return self.reads

    def adapted(self, profile: TableProfile) -> "Encoder":
        """Return the encoder for a later table, which may write the same values in another way."""
        if self.reads is Verbatim and profile.table.own_output:
            # Its cells have lost any apostrophe before a formula's sign, so the levels must too.
            levels = tuple(map(without_formula_guard, self.levels))
            rare = tuple(map(without_formula_guard, self.rare))
            return replace(self, levels=levels, rare=rare)
        return self

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Return the encoder for a table that has other names for some of the columns."""
        return replace(self, name=names.get(self.name, self.name))

    @property
    def keeps_numbers(self) -> bool:
        """Whether the column's numbers are its one feature."""
        return self.reads is not Verbatim and not self.one_hot

    @cached_property
    def unchanged(self) -> bool:
        """Whether `encode` has nothing to do."""
        return self.keeps_numbers and not self.missing_codes

    def is_empty(self, batch: TypedBatch) -> bool:
        return bool(np.isnan(self._values(batch)).all())

    def unseen(self, batch: TypedBatch) -> Array:
        """Return the positions of the rows that have a level that fitting did not meet."""
        if not self.levels:
            return np.empty(0, np.intp)
        values = self._values(batch)
        met = np.array([*self._codes, *self.missing_codes], values.dtype)
        return np.flatnonzero(~np.isnan(values) & ~np.isin(values, met))

    def unfamiliar(self, batch: TypedBatch) -> Array:
        """Return which rows are unlike the fitted ones in a way that their features do not show."""
        return np.zeros(len(batch), bool)

    @cached_property
    def _codes(self) -> Array:
        """What `_values` gives for each of `levels`, then of `rare`."""
        read = word_code if self.reads is Verbatim else float
        return np.array([read(level) for level in (*self.levels, *self.rare)], np.float64)

    def _values(self, batch: TypedBatch) -> Array:
        if self.reads is Verbatim:
            kept = (*self.levels, *self.rare)
            return word_codes(batch.cells[self.name], self.missing_words, kept)
        return batch.column(self.name)

    def _known(self, batch: TypedBatch) -> Array:
        """Return the values (n, 1), with NaN for those that are infinite or a missing code."""
        values = self._values(batch)
        known = np.isfinite(values)
        for code in self.missing_codes:
            known &= values != code
        return np.where(known, values, np.nan)[:, None]

    # Describing groups.

    @property
    def title(self) -> str:
        """What a reader is shown for the column."""
        return self.captions.title or name_in_words(self.name)

    def captioned(self, column: ColumnSample) -> Self:
        """Return the encoder with the labels that are declared for its column."""
        declared = column.declared
        captions = Captions(declared.title, label=declared.label, adjectives=declared.adjectives)
        if not declared.value_labels:
            return self if captions == self.captions else replace(self, captions=captions)
        steps = self.steps
        if self.keeps_numbers and self.measures and declared.measure == "ordinal":
            labels = declared.value_labels.items()
            steps = {float(code): text for code, text in labels if code not in self.missing_codes}
        ends = None
        if len(steps) > 1:
            low, high = min(steps), max(steps)
            ends = notes.ScaleEnds(named(steps[low]), low, named(steps[high]), high)
        return replace(self, captions=replace(captions, ends=ends, non_answers=column.non_answers))

    @property
    def is_percentage(self) -> bool:
        return False

    @property
    def is_amount(self) -> bool:
        """Whether its numbers are plain ones, which could be added up."""
        return False

    @property
    def steps(self) -> dict[float, str]:
        """The answer at each place, if the column is a scale in words."""
        return {}

    @property
    def off_and_on(self) -> tuple[float, float]:
        """A level's feature, in rows that are not at it and in rows that are."""
        return 0.0, 1.0

    @abstractmethod
    def centre(self, means: Array) -> float | str | None:
        """Return what is typical of a group whose features have these means."""

    def remarks(self) -> list[Note]:
        """Return how its cells are read, where that is not obvious."""
        if self.captions.non_answers is not None:
            return [notes.NonAnswer(named(label)) for label in self.captions.non_answers]
        return [notes.MissingCodes(self.missing_codes)] if self.missing_codes else []

    @abstractmethod
    def filling(self, scaler: Scaler, imputed: bool) -> Note:
        """Return what becomes of a missing value."""

    @property
    def why_missing(self) -> Note:
        return notes.NoValue(self.name)

    @abstractmethod
    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> Note:
        """Return what it means that a feature is above `bounds[True]` and at most `bounds[False]`.

        One of the bounds may be absent. `lowest` is the feature's least value in the table.
        """

    # Saving and loading.

    def _has_its_levels(self) -> bool:
        """Return whether a saved encoder has the levels that its role needs."""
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
            "missing_words": self.missing_words,
            "limits": self.spelling.limits,
            "suffixes": self.spelling.suffixes,
            "unit": self.spelling.unit,
            "codes": self.spelling.codes,
        }

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        levels = tuple(saved["levels"])
        rare = tuple(saved["rare"])
        codes = tuple(float(numbers(code)) for code in saved["missing_codes"])
        spelling = Numbers(
            limits=bool(saved["limits"]),
            suffixes=bool(saved["suffixes"]),
            unit=saved["unit"] and str(saved["unit"]),
            codes=bool(saved["codes"]),
        )
        encoder = cls(saved["name"], TYPES[saved["kind"]], levels, rare, codes, spelling=spelling)
        encoder = replace(encoder, missing_words=tuple(map(str, saved["missing_words"])))
        if not (
            all(isinstance(text, str) for text in (encoder.name, *levels, *rare))
            and encoder._has_its_levels()
            and len(set(encoder._codes)) == len(encoder._codes)
        ):
            raise InputError("a column is not described in full")
        return encoder
