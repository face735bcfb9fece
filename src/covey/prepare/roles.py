"""What each column is: a measurement, or something that only looks like one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from covey.io.dates import holds_dates
from covey.io.parsing import Days, as_words, word_code
from covey.io.survey import MOST_WORDS, Survey
from covey.kernels.tiles import Array

_MOST_LEVELS = 40
_RARE = 0.01  # Levels with a smaller share of the rows are pooled.
_ENOUGH = 20  # rows, for a pattern not to be chance

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\WA-Z\d_]*|\d+|#")
_LABELS = re.compile(r"cluster(_name|_note)?(_\d+)?")
_ROW_NAMES = re.compile(r"(?i)index|idx|row|rowid|unnamed: 0|__index_level_\d+__")
_ID_WORDS = {"id", "uuid", "guid", "ssn", "isbn", "sku", "zip", "zipcode", "postcode", "postal"}
_NUMBERING_WORDS = {"number", "no", "nr", "num", "#", "code", "key", "ref", "phone", "account"}
_DATE_WORDS = {"year", "month", "day", "weekday", "week", "quarter", "date", "timestamp"}
_STAMP_WORDS = {
    *("at", "born", "created", "date", "datetime", "dob", "dt", "joined", "since", "time"),
    *("timestamp", "ts", "updated"),
}
_STAMPS = [(2e4, 6e4), (5e8, 4e9), (5e11, 4e12)]  # a spreadsheet's days; Unix seconds, and ms
_CODE_WORDS = {
    *("category", "channel", "class", "code", "country", "group", "kind", "label", "region"),
    *("segment", "species", "state", "status", "target", "type"),
}


@dataclass(frozen=True)
class Role:
    name: str  # number, flag, category, id, date, text, constant or mostly empty
    reason: str


@dataclass(frozen=True)
class Level:
    text: str  # in its commonest spelling
    code: float  # the value that its cells are read as
    count: int


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value)).removesuffix(".0")


class Cells:
    """One column, as far as a survey knows it."""

    def __init__(self, survey: Survey, name: str, as_given: bool = False) -> None:
        self.survey, self.name, self._as_given = survey, name, as_given
        self.numeric = survey.readings.get(name, "word") != "word"
        self.dated = isinstance(survey.readings.get(name), Days)
        self.name_words = [word.lower() for word in _WORDS.findall(name)] or [""]

    @cached_property
    def series(self) -> pl.Series:
        return pl.Series(self.survey.sample[self.name])

    @cached_property
    def words(self) -> pl.Series:
        return as_words(self.survey.sample[self.name])

    @cached_property
    def _read(self) -> Array:
        values = self.survey.sampled_columns[self.name].astype(np.float64)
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
        extent = self.survey.ranges[self.name]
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
    def levels(self) -> list[Level]:
        """The commonest first."""
        if self.numeric:
            codes, counts = np.unique(self.values[self.filled], return_counts=True)
            found = list(map(Level, map(number_text, codes), codes.tolist(), counts.tolist()))
        else:
            spellings = self.words.drop_nulls().alias("word").value_counts().iter_rows()
            merged: dict[float, Level] = {}
            for word, count in sorted(spellings, key=lambda pair: (-pair[1], pair[0])):
                first = merged.get(code := word_code(word), Level(word, code, 0))
                merged[code] = Level(first.text, code, first.count + count)
            found = list(merged.values())
        return sorted(found, key=lambda level: (-level.count, level.text.casefold()))

    @property
    def shape(self) -> float:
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
    def common_levels(self) -> list[Level]:
        least = _RARE * self.filled.sum()
        return [level for level in self.levels[:_MOST_LEVELS] if level.count >= least]


def _sentinel(values: Array, counts: Array) -> float | None:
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


def _earlier_labels(cells: Cells) -> Role | None:
    return Role("category", "earlier labels") if _LABELS.fullmatch(cells.name) else None


def _empty(cells: Cells) -> Role | None:
    missing = 1 - cells.filled.mean()
    if missing <= 0.5:
        return None
    code = "" if cells.sentinel is None else f", counting {number_text(cells.sentinel)} as missing"
    return Role("mostly empty", f"{min(missing, 0.99):.0%} empty{code}" if missing < 1 else "empty")


def _constant(cells: Cells) -> Role | None:
    return Role("constant", "the same in every row") if cells.n_distinct == 1 else None


def _date(cells: Cells) -> Role | None:
    # Matching dates is slow. Those in digits alone are at least 19000101, and all have a digit.
    may_be = (
        cells.whole and cells.numbers[0] > 1.9e7
        if cells.numeric
        else cells.series.dtype != pl.String or cells.series.str.contains("[0-9]").any()
    )
    if may_be and holds_dates(cells.series):
        return Role("date", "a date or time")
    if cells.whole and len(cells.name_words) == 1 and cells.name_words[0] in _DATE_WORDS:
        return Role("date", "a date or part of one, by its name")
    if cells.numeric and _STAMP_WORDS.intersection(cells.name_words):
        low, high = cells.numbers[[0, -1]]
        if any(first <= low and high <= last for first, last in _STAMPS):
            return Role("date", "a date written as a number")
    return None


def _named_id(cells: Cells) -> Role | None:
    if cells.numeric and not cells.whole:
        return None
    first, last = cells.name_words[0], cells.name_words[-1]
    distinct = cells.n_distinct / cells.filled.sum()
    if (
        first == "id"
        or last in _ID_WORDS
        or (distinct > 0.9 and (_ROW_NAMES.fullmatch(cells.name) or last.endswith("id")))
        or (distinct > 0.5 and cells.n_distinct > _ENOUGH and last in _NUMBERING_WORDS)
        or (last == "code" and cells.numeric and cells.n_distinct > _MOST_LEVELS)
    ):
        return Role("id", "an id, by its name")
    return None


def _counting_id(cells: Cells) -> Role | None:
    if not cells.whole or cells.n_distinct < _ENOUGH // 2:
        return None
    numbers = cells.numbers
    steps = np.diff(cells.survey.first_values[cells.name])
    if len(steps) and max(np.mean(steps == 1), np.mean(steps == -1)) >= 0.8:
        return Role("id", "an id: it counts the rows")
    if cells.n_distinct < _ENOUGH:
        return None
    written = cells.series.dtype == pl.String and numbers[-1] >= 100
    if written and 20 * cells.series.str.contains(r"^\s*0\d{3,}\s*$").sum() > len(cells.series):
        return Role("id", "an id: it has leading zeros")
    if cells.n_distinct < cells.filled.sum():
        return None
    # Measurements that took so few values would repeat some.
    if len(numbers) ** 2 > 20 * (numbers[-1] - numbers[0] + 1):
        return Role("id", "an id: whole numbers that never repeat")
    if numbers[0] >= 1e9 and len(number_text(numbers[0])) == len(number_text(numbers[-1])):
        return Role("id", "an id: long numbers of one length that never repeat")
    return None


def _text(cells: Cells) -> Role | None:
    if cells.numeric:
        return None
    filled = int(cells.filled.sum())
    if cells.n_distinct == filled > 2 and not cells.words.str.contains(r" .* ").any():
        return Role("id", "a name or id: no two are alike")
    if cells.n_distinct > 2 and (
        cells.name not in cells.survey.readings
        or 2 * cells.n_distinct > filled
        or 2 * sum(level.count for level in cells.common_levels) < filled
    ):
        return Role("text", "text with too many different values")
    return None


def _is_unnamed_class(cells: Cells) -> bool:
    """Files without a header often number each row's class in their first or last column.

    They list one class after another, which a real count seldom does.
    """
    ranges, last = cells.survey.ranges, len(cells.survey.table.schema) - 1
    others = [extent for name, extent in ranges.items() if name != cells.name]
    return (
        cells.name in ("x0", f"x{last}")
        and cells.numbers[0] in (0, 1)
        and np.ptp(cells.numbers) == cells.n_distinct - 1
        and len(others) > 1
        and all(extent.low % 1 or extent.high % 1 for extent in others)
        and not (np.diff(cells.values[cells.survey.sample_rows.argsort()]) < 0).any()
    )


def usable_role(cells: Cells) -> Role:
    """How the column would be fitted on, whether or not it should be."""
    if cells.dated:
        return Role("number", "dates, counted in days")
    if cells.n_distinct <= 2 and not (cells.numeric and cells.n_distinct < 2):
        return Role("flag", "two values")
    if not cells.numeric:
        return Role("category", f"{cells.n_distinct} different values")
    if cells.whole and 2 < cells.n_distinct <= _ENOUGH and cells.name_words[-1] in _CODE_WORDS:
        return Role("category", f"{cells.n_distinct} numbered kinds, by its name")
    if cells.whole and 2 < cells.n_distinct <= _ENOUGH and _is_unnamed_class(cells):
        return Role("category", f"{cells.n_distinct} numbered kinds, beside measurements")
    return Role("number", "numbers")


_RULES: list[Callable[[Cells], Role | None]] = [
    _earlier_labels,
    _empty,
    _constant,
    _date,
    _named_id,
    _counting_id,
    _text,
]


def objections(cells: Cells) -> Iterator[Role]:
    """Reasons not to fit on a column, the plainest first."""
    return filter(None, (rule(cells) for rule in _RULES))
