"""What the sampled rows show of one column: the facts that roles and encoders are chosen by."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.dependence import centred_ranks
from covey.tables.columns.missing_codes import (
    find_missing_codes,
    is_conventional,
    is_name_among,
    may_be_name,
)
from covey.tables.columns.names import name_words
from covey.tables.columns.people import People
from covey.tables.columns.scales import Scale, declared_places, find_scale, positions
from covey.tables.columns.words import as_words, is_missing_word, word_code, word_codes
from covey.tables.privacy import fewest_to_name, may_name
from covey.tables.read.arrow import distinct_texts, is_text
from covey.tables.read.column_types import Dates, Numbers, Verbatim
from covey.tables.read.compound import choice_separator
from covey.tables.read.profiling import TableProfile
from covey.tables.read.type_choice import MOST_WORDS
from covey.tables.read.variables import Code, code_text
from covey.wording import number_text

# Judgements: more levels, or rarer ones, would add many features that are nearly always 0.
MOST_LEVELS, RARE = 40, 0.01
_COMPARED_ROWS, _COMPARED_LEVELS = 2048, 8  # that are enough to show which rows are alike
_MOST_STRAYS = 0.05  # cells without a number, for each that has one; a judgement
LARGEST_VALUE = 1e150  # Squares of larger values overflow.


@dataclass(frozen=True)
class LevelCount:
    text: str  # in its commonest spelling
    code: float  # the value that its cells are read as
    count: int


class ColumnSample:
    """One column of a profile's sample. With `as_given`, no number is taken for a code."""

    def __init__(
        self,
        profile: TableProfile,
        name: str,
        as_given: bool,
        table: Mapping[str, "ColumnSample"],
        declared: Declaration | None = None,
        not_codes: Collection[float] = (),
    ) -> None:
        self._not_codes = not_codes  # numbers that are real, however much they look like codes
        self.declared = declared or Declaration()
        self.table = table  # all the columns, in their order
        self.profile = profile
        self.name = name
        self.as_given = as_given
        self.read_as = type(profile.types.get(name, Verbatim()))
        self.numeric = not issubclass(self.read_as, Verbatim)
        self.dated = self.read_as is Dates
        self.name_words = name_words(name)

    @property
    def neighbours(self) -> list["ColumnSample"]:
        """The columns just left and right of it."""
        schema = self.profile.sample.schema
        at = schema.get_field_index(self.name)
        names = (schema.field(other).name for other in (at - 1, at + 1) if 0 <= other < len(schema))
        return [self.table[name] for name in names if name in self.table]

    @cached_property
    def series(self) -> pl.Series:
        cells = pl.Series(self.profile.sample[self.name])
        # A large text file's whole numbers are sampled as floats, and may be dates as 20240131 is.
        if cells.dtype.is_float() and self.whole:
            return cells.cast(pl.Int64, strict=False)
        return cells

    @cached_property
    def _texts(self) -> frozenset[str]:
        """Its different cells, if they are stored as text."""
        cells = self.profile.sample[self.name]
        if not is_text(cells.type):
            return frozenset()
        return frozenset(distinct_texts(cells)[0].str.strip_chars())

    @cached_property
    def _kept_words(self) -> list[str]:
        """Words that usually stand for no value, but here are names, as the brand "na" is."""
        if self.numeric or self.name not in self.profile.types or self.declared.order:
            return []
        doubtful = [text for text in self._texts if may_be_name(text) and is_missing_word(text)]
        if not doubtful:
            return []
        levels = [text for text in self._texts if not is_missing_word(text)]
        return [word for word in doubtful if is_name_among(word, levels, self._is_elsewhere(word))]

    def _is_elsewhere(self, text: str) -> bool:
        return any(other._has_cell(text) for other in self.table.values() if other is not self)

    def _has_cell(self, text: str) -> bool:
        cells = self.profile.sample[self.name]
        return is_text(cells.type) and bool((pl.Series(cells).cast(pl.String) == text).any())

    @cached_property
    def words(self) -> pl.Series:
        words = as_words(self.profile.sample[self.name], self._kept_words)
        return words.set(words.is_in(self._missing_labels), None) if self._missing_labels else words

    @cached_property
    def _labelled_missing(self) -> dict[Code, str]:
        """The codes of a labelled column that stand for no value, with their labels."""
        labels = self.declared.value_labels or {}
        # A cell that the user calls missing is blank already, but it may be named the other way.
        given = {text.strip().casefold() for text in self.profile.table.options.missing}
        named = [
            code
            for code, label in labels.items()
            if given & {code_text(code).casefold(), label.strip().casefold()}
        ]
        codes = [*named, *(self.declared.missing_codes or ())] if labels else []
        return {code: labels.get(code, code_text(code)).strip() for code in codes}

    @property
    def _missing_labels(self) -> list[str]:
        return [] if self.numeric else list(self._labelled_missing.values())

    @property
    def non_answers(self) -> tuple[str, ...]:
        """The labels of the missing codes that some sampled row has."""
        if self.numeric:
            met = set(self._read[np.isin(self._read, self.missing_codes)].tolist())
            return tuple(self._labelled_missing.get(code, code_text(code)) for code in sorted(met))
        words = set(as_words(self.profile.sample[self.name]).unique())
        return tuple(label for label in self.missing_words if label in words)

    @property
    def missing_words(self) -> tuple[str, ...]:
        """The labels that stand for no value. They belong to the question, and to no person."""
        return tuple(dict.fromkeys(self._missing_labels))

    @cached_property
    def _read(self) -> Array:
        if not self.numeric:
            return word_codes(self.profile.sample[self.name], self.missing_words, self._kept_words)
        values = self.profile.typed_sample.column(self.name).astype(np.float64, copy=False)
        values[np.isinf(values)] = np.nan
        return values

    @cached_property
    def _tally(self) -> tuple[Array, Array]:
        """The different numbers that were read, in order, and how often each was."""
        ordered = np.sort(self._read)  # With many columns, np.unique's fixed cost would tell.
        ordered = ordered[: ordered.searchsorted(np.nan)]
        starts = np.ones(len(ordered) + 1, bool)
        np.not_equal(ordered[1:], ordered[:-1], out=starts[1:-1])
        borders = starts.nonzero()[0]
        return ordered[borders[:-1]], borders[1:] - borders[:-1]

    @cached_property
    def missing_codes(self) -> tuple[float, ...]:
        """Numbers such as -999 that stand for a missing value."""
        if self.read_as is not Numbers:
            return ()
        if labelled := [code for code in self._labelled_missing if not isinstance(code, str)]:
            return tuple(map(float, labelled))
        if self.declared.missing_codes is not None:
            return self.declared.missing_codes
        if self.as_given or self.declared.computed:
            return ()
        codes = self._apparent_codes
        # A 99 may be a quantity. It is a code in a survey, where questions share scales and codes.
        if codes and 0 < codes[0] <= codes[-1] < 100 and not self._has_like_question():
            return ()
        return tuple(code for code in codes if code not in self._not_codes)

    def _shares_code(self, code: float, people: People) -> bool:
        if code not in self._apparent_codes:
            return False
        return bool(may_name(people.count(self._read == code), people.count()))

    def private_codes(self, people: People) -> list[float]:
        """Return the guessed codes that may be the amounts of a few people, and cannot be named."""
        if self.declared.missing_codes is not None or self._labelled_missing:
            return []
        return [
            code
            for code in self.missing_codes
            if not is_conventional(code)
            and not any(column._shares_code(code, people) for column in self.table.values())
        ]

    @cached_property
    def _apparent_codes(self) -> tuple[float, ...]:
        return find_missing_codes(*self._tally) if self.read_as is Numbers else ()

    @property
    def _answers(self) -> Array:
        return np.setdiff1d(self._tally[0], self._apparent_codes)

    def _has_like_question(self) -> bool:
        """Return whether another column has one of its apparent codes, or has the same answers."""
        codes = set(self._apparent_codes)
        return any(
            codes.intersection(other._apparent_codes)
            or np.array_equal(other._answers, self._answers)
            for other in self.table.values()
            if other is not self and other.numeric
        )

    @property
    def has_many_strays(self) -> bool:
        """Whether its numbers may be labels, as 13 and 15 are beside A and B."""
        strays = self.profile.non_numbers(self.name).count / self.profile.n_rows
        return bool(strays > _MOST_STRAYS * self.filled.mean())

    @cached_property
    def values(self) -> Array:
        """Numbers, or the codes of words, for each sampled row."""
        if not self.missing_codes:
            return self._read
        return np.where(np.isin(self._read, self.missing_codes), np.nan, self._read)

    @cached_property
    def _has_few_words(self) -> bool:
        typed = self.name in self.profile.types
        return typed and not self.numeric and self.n_distinct <= MOST_LEVELS

    @cached_property
    def scale(self) -> Scale | None:
        """The order of its words, as the user or the file declares it, or as they mean it."""
        order = self.declared.order
        labels = self.declared.value_labels
        if labels and not self.numeric:
            if self.declared.role == "scale" and not order:
                order = tuple(label.strip() for label in labels.values())
            order = tuple(text for text in order if text not in self.missing_words)
        if order:
            spellings = {level.code: level.text for level in self.levels}
            steps = (spellings.get(word_code(text), text) for text in order)
            return "numbered", dict(zip(steps, declared_places(order, labels or {}), strict=True))
        if not self._has_few_words or self.n_distinct < 3:
            return None
        return find_scale([level.text for level in self.levels])

    @cached_property
    def choice_separator(self) -> str | None:
        if self.numeric or self.name not in self.profile.types or self.scale:
            return None
        if self.declared.value_labels:  # Each cell is one label, whatever its commas.
            return None
        return choice_separator(self.words) if self.n_distinct > 3 else None

    @cached_property
    def one_value_or_blank(self) -> bool:
        typed = self.name in self.profile.types and not self.dated
        return typed and self.n_distinct == 1 and not self.filled.all()

    @cached_property
    def filled(self) -> Array:
        """Which sampled rows have a value."""
        return ~np.isnan(self.values) if self.numeric else self.words.is_not_null().to_numpy()

    @cached_property
    def numbers(self) -> Array:
        """The different numbers, in order: those sampled, and the whole table's extremes."""
        extent = self.profile.ranges[self.name]
        numbers = np.concatenate([[extent.low], self._tally[0], [extent.high]])
        fresh = np.isfinite(numbers)
        for code in self.missing_codes:
            fresh &= numbers != code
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
        return self.numeric and not self.dated and not (self.numbers != self.numbers.round()).any()

    @property
    def plain_whole(self) -> bool:
        """Whether it holds whole numbers that could be labels, as a length of time could not."""
        return self.whole and self.read_as is Numbers and not self.declared.computed

    @cached_property
    def tally(self) -> tuple[Array, Array]:
        """The different numbers in the sample, in order, and how often each is there."""
        values, counts = self._tally
        if not self.missing_codes:
            return values, counts
        known = ~np.isin(values, self.missing_codes)
        return values[known], counts[known]

    @cached_property
    def first_scores(self) -> Array:
        """The first rows (n, f), as ranks or as flags of common levels, with a variance of 1.

        A gap is 0. A constant or a text has no features.
        """
        if self.numeric:
            scores = centred_ranks(self.values[:_COMPARED_ROWS])[:, None]
        elif self.name in self.profile.types and self.filled.any() and self.mostly_common:
            codes = [level.code for level in self.common_levels[:_COMPARED_LEVELS]]
            flags = self.values[:_COMPARED_ROWS, None] == codes
            scores = flags - flags.mean(axis=0)
        else:
            return np.empty((0, 0))
        size = np.sqrt(np.square(scores).sum() / len(scores))
        return scores / size if size else np.empty((0, 0))

    @cached_property
    def levels(self) -> list[LevelCount]:
        """The different values, the commonest first."""
        if self.numeric:
            codes, counts = np.unique(self.values[self.filled], return_counts=True)
            found = list(map(LevelCount, map(number_text, codes), codes.tolist(), counts.tolist()))
        else:
            spellings = self.words.drop_nulls().alias("word").value_counts().iter_rows()
            merged: dict[float, LevelCount] = {}
            for word, count in sorted(spellings, key=lambda pair: (-pair[1], pair[0])):
                code = word_code(word)
                first = merged.get(code, LevelCount(word, code, 0))
                merged[code] = LevelCount(first.text, code, first.count + count)
            found = list(merged.values())
        return sorted(found, key=lambda level: (-level.count, level.text.casefold()))

    @property
    def fingerprint(self) -> float:
        """A figure that tells most columns apart, whatever their names, units and order of rows."""
        values, counts = self._tally
        if len(values) < 2:
            return 0.0
        if self.scale:  # as for the same answers in digits
            places = positions(self.scale, [])
            answers = sorted((places[t.text], t.count) for t in self.levels if t.text in places)
            values, counts = np.array(answers).T
        shares = counts / counts.sum()
        if not (self.numeric or self.scale):
            return round(float(np.square(shares).sum()), 9)
        squares = np.square((values - (values * shares).sum()) / (values[-1] - values[0]))
        return round(float((squares * shares).sum()), 9)

    @cached_property
    def least_count(self) -> float:
        """How many rows a level needs, to have a feature of its own."""
        filled = int(self.filled.sum())
        return max(RARE * filled, fewest_to_name(filled))

    @property
    def common_levels(self) -> list[LevelCount]:
        least = self.least_count
        return [level for level in self.levels[:MOST_LEVELS] if level.count >= least]

    @property
    def mostly_common(self) -> bool:
        """Whether at least half of the filled rows are at a common level."""
        return bool(2 * sum(level.count for level in self.common_levels) >= self.filled.sum())

    def nameable_levels(self, people: People) -> list[LevelCount]:
        """Return the levels that enough people have for a model to hold them, commonest first."""
        levels = self.levels[:MOST_WORDS]
        counts = [level.count for level in levels]
        if people.share_rows:
            codes, which = np.unique(self.values[self.filled], return_inverse=True)
            by_code = people.count_by_group(which, len(codes), self.filled)
            counts = by_code[codes.searchsorted([level.code for level in levels])].tolist()
        among = people.count()
        pairs = zip(levels, counts, strict=True)
        return [level for level, count in pairs if may_name(count, among)]

    def nearly_everyones_number(self, people: People) -> float | None:
        """Return the number that too few people differ from for a model to hold theirs, if any."""
        if self.n_distinct < 2:
            return None
        among = people.count(self.filled)
        numbers, counts = self._tally
        if not people.share_rows and may_name(among - counts.max(), among):
            return None  # as for nearly every column, and much quicker to tell
        commonest = numbers[np.argsort(-counts, kind="stable")]
        # The very commonest may be that of one person who has most of the rows.
        for number in commonest[~np.isin(commonest, self.missing_codes)][:2]:
            if not may_name(people.count(self.filled & (self.values != number)), among):
                return float(number)
        return None


def without_private_codes(
    samples: dict[str, ColumnSample], people: People
) -> dict[str, ColumnSample]:
    """Return a new sample of each column that has such codes, in which they are real numbers."""
    return {
        name: ColumnSample(column.profile, name, column.as_given, samples, column.declared, codes)
        for name, column in samples.items()
        if (codes := column.private_codes(people))
    }


def require_sound(column: ColumnSample, strict: bool) -> None:
    """Refuse numbers that are ambiguous or too large and, if `strict`, cells that hold none."""
    if not column.numeric:
        return
    profile = column.profile
    if column.read_as is Numbers:
        profile.require_clear_mark(column.name)
    if strict:
        profile.require_only_numbers(column.name)
    largest = max(column.numbers[:1].tolist() + column.numbers[-1:].tolist(), key=abs, default=0)
    if abs(largest) > LARGEST_VALUE:
        raise InputError(
            f"Column {column.name!r} of {profile.table.name} has {largest:g}, which is too large: "
            "its square overflows."
        )
