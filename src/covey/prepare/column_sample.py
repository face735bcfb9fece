"""What the sampled rows show of one column: the facts that roles and encoders are chosen by."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from covey.io.column_types import Dates, Verbatim
from covey.io.profiling import MOST_WORDS, TableProfile
from covey.kernels.tiles import Array
from covey.prepare.words import as_words, word_code, word_codes

# Judgements: more levels, or rarer ones, would add many features that are nearly always 0.
MOST_LEVELS, _RARE = 40, 0.01
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\WA-Z\d_]*|\d+|#")


@dataclass(frozen=True)
class LevelCount:
    text: str  # in its commonest spelling
    code: float  # the value that its cells are read as
    count: int


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value)).removesuffix(".0")


class ColumnSample:
    def __init__(self, profile: TableProfile, name: str, as_given: bool = False) -> None:
        self.profile, self.name, self._as_given = profile, name, as_given
        self.read_as = type(profile.types.get(name, Verbatim()))
        self.numeric, self.dated = self.read_as is not Verbatim, self.read_as is Dates
        self.name_words = [word.lower() for word in _WORDS.findall(name)] or [""]

    @cached_property
    def series(self) -> pl.Series:
        return pl.Series(self.profile.sample[self.name])

    @cached_property
    def words(self) -> pl.Series:
        return as_words(self.profile.sample[self.name])

    @cached_property
    def _read(self) -> Array:
        if not self.numeric:
            return word_codes(self.profile.sample[self.name])
        values = self.profile.typed_sample.column(self.name).astype(np.float64)
        values[np.isinf(values)] = np.nan
        return values

    @cached_property
    def _tally(self) -> tuple[Array, Array]:
        """The different numbers that were read, in order, and how often each was."""
        return np.unique(self._read[~np.isnan(self._read)], return_counts=True)

    @cached_property
    def sentinel(self) -> float | None:
        """A number such as -999 that stands for a missing value."""
        if self._as_given or self.dated or not self.numeric:
            return None
        return _sentinel(*self._tally)

    @cached_property
    def values(self) -> Array:
        """Numbers, or the codes of words, for each sampled row."""
        if self.sentinel is None:
            return self._read
        return np.where(self._read == self.sentinel, np.nan, self._read)

    @cached_property
    def filled(self) -> Array:
        """Which sampled rows have a value."""
        return ~np.isnan(self.values) if self.numeric else self.words.is_not_null().to_numpy()

    @cached_property
    def numbers(self) -> Array:
        """The different numbers, in order: those sampled, and the whole table's extremes."""
        extent = self.profile.ranges[self.name]
        numbers = np.concatenate([[extent.low], self._tally[0], [extent.high]])
        fresh = np.isfinite(numbers) & (numbers != self.sentinel)
        fresh[1:] &= numbers[1:] != numbers[:-1]
        return numbers[fresh]

    @cached_property
    def n_distinct(self) -> int:
        if self.numeric:
            return len(self.numbers)
        distinct = self.words.drop_nulls().n_unique()
        return distinct if distinct > MOST_WORDS else len(self.levels)

    @cached_property
    def whole(self) -> bool:
        return (
            self.numeric and not self.dated and bool((self.numbers == np.round(self.numbers)).all())
        )

    @cached_property
    def levels(self) -> list[LevelCount]:
        """The commonest first."""
        if self.numeric:
            codes, counts = np.unique(self.values[self.filled], return_counts=True)
            found = list(map(LevelCount, map(number_text, codes), codes.tolist(), counts.tolist()))
        else:
            spellings = self.words.drop_nulls().alias("word").value_counts().iter_rows()
            merged: dict[float, LevelCount] = {}
            for word, count in sorted(spellings, key=lambda pair: (-pair[1], pair[0])):
                first = merged.get(code := word_code(word), LevelCount(word, code, 0))
                merged[code] = LevelCount(first.text, code, first.count + count)
            found = list(merged.values())
        return sorted(found, key=lambda level: (-level.count, level.text.casefold()))

    @property
    def fingerprint(self) -> float:
        """A figure that tells most columns apart, whatever their names, units and order of rows."""
        values, counts = self._tally
        if len(values) < 2:
            return 0.0
        shares = counts / counts.sum()
        if not self.numeric:
            return round(float(np.square(shares).sum()), 9)
        squares = np.square((values - (values * shares).sum()) / (values[-1] - values[0]))
        return round(float((squares * shares).sum()), 9)

    @property
    def common_levels(self) -> list[LevelCount]:
        least = _RARE * self.filled.sum()
        return [level for level in self.levels[:MOST_LEVELS] if level.count >= least]


def _sentinel(values: Array, counts: Array) -> float | None:
    """The lowest or highest value, if it is a usual code for "missing" and stands apart.

    The counts and gaps that it takes are judgements.
    """
    if len(values) < 10:
        return None
    for end, rest in ((0, values[1:]), (-1, values[:-1])):
        value, text = float(values[end]), number_text(values[end])
        gap, span = min(abs(value - rest[0]), abs(value - rest[-1])), rest[-1] - rest[0]
        if not re.fullmatch(r"-?99+(\.9+)?|-9|-[1-9]00+|-1", text):
            continue
        if counts[end] < (1 if "999" in text else 3) or counts[end] < np.median(counts):
            continue
        # Either far from every real value, or the only negative one and not the next in line.
        if gap > span or (value < 0 <= rest[0] and gap > 3 * np.median(np.diff(rest))):
            return value
    return None
