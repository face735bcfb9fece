"""What each column is: a measurement, or something that only looks like one.

The rules are tried in order, and each may decline. Their shares and counts are judgements about
how people fill columns. A name counts only beside values that bear it out.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from covey.errors import InputError
from covey.notes import Note
from covey.tables import vocabulary
from covey.tables.columns import codes, encoding, notes
from covey.tables.columns.additivity import Total
from covey.tables.columns.answers import ChoicesEncoder, ScaleEncoder, TickBoxEncoder, YesNoEncoder
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.declarations import Use
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.level_encoders import CategoryEncoder, FlagEncoder
from covey.tables.columns.notes import Because, Cause
from covey.tables.columns.number_encoders import DurationEncoder, NumberEncoder
from covey.tables.columns.people import People
from covey.tables.columns.scales import is_non_answer
from covey.tables.read.column_types import Durations, Numbers
from covey.tables.read.dates import holds_dates
from covey.wording import number_text, option

_LEAST_VALUES = 10  # that a sparse measurement needs, to have a spread
_MOST_KINDS = 20  # A code with more values is an id, and one with fewer is a category.
_FEW_IDS = 12  # values, up to which a name such as partyId stands for kinds

_LABELS = re.compile(r"cluster(_name|_confidence|_second|_earlier|_note)?(_\d+)?")
_ROW_NAMES = re.compile(r"Unnamed: 0|__index_level_\d+__")  # as pandas writes them
_WEIGHT_NAME = re.compile(vocabulary.PATTERNS["weight"], re.IGNORECASE)
_SURVEY_WEIGHT_NAME = re.compile(vocabulary.PATTERNS["survey_weight"], re.IGNORECASE)
# By how many make a day: a spreadsheet's days; Unix seconds, and milliseconds.
_STAMPS = {1: (2e4, 6e4), 86_400: (5e8, 4e9), 86_400_000: (5e11, 4e12)}
# Hardly any measurement stays within the first range. The second needs a name as well.
_RECENT_YEARS, _YEARS = (1850, 2050), (1000, 2100)


@dataclass(frozen=True)
class Role:
    """All that is decided of one column: what it is, what it is used for, and why."""

    name: str  # such as number, scale, flag, set, category, text, vector, id, date or constant
    reason: Note
    encoder: type[Encoder] | None = None  # None if the column is not fit to be used
    use: Use = "left out"
    weight: float | None = None  # if the user gave one
    total: Total | None = None  # what its sum over rows is, if that means anything

    @classmethod
    def of(cls, encoder: type[Encoder], reason: Note | None = None) -> "Role":
        return cls(encoder.role, reason or encoder.reason(), encoder)

    @property
    def measures(self) -> bool:
        """Whether the column tells as much about a row as a number does."""
        return self.encoder is not None and self.encoder.measures

    def used(self, use: Use, reason: Note | None = None) -> "Role":
        """Return the same role with this use and, if one is given, with the reason for it."""
        return Role(self.name, reason or self.reason, self.encoder, use, self.weight)

    def fit(self, column: ColumnSample, people: People | None = None) -> Encoder:
        """Return the column's encoder. Without `people`, each row is taken for one person."""
        assert self.encoder is not None
        encoder = self.encoder.fit(column, people or People(column.profile))
        words = column.missing_words
        if words:
            encoder = replace(encoder, missing_words=words)
        return encoder.captioned(column)


NUMBER = Role.of(NumberEncoder)


def _earlier_labels(column: ColumnSample) -> Role | None:
    return (
        Role("category", Because(Cause.EARLIER_LABELS)) if _LABELS.fullmatch(column.name) else None
    )


def _stored_index(column: ColumnSample) -> Role | None:
    is_index = any(column.name in file.index for file in column.profile.table.files[:1])
    return Role("id", Because(Cause.INDEX)) if is_index else None


def _is_sparse_measurement(column: ColumnSample) -> bool:
    n_filled = np.count_nonzero(column.filled)
    if n_filled < _LEAST_VALUES or column.as_given:  # Numbers as given are never filled in.
        return False
    if not column.numeric:
        return column.scale is not None
    return column.n_distinct > 2 and not column.has_many_strays


def mostly_empty(column: ColumnSample) -> Role | None:
    """Return the role that leaves a column out for its gaps, if it has more gaps than values."""
    missing = 1 - np.count_nonzero(column.filled) / len(column.filled)
    if missing <= 0.5:
        return None
    return Role("mostly empty", notes.MostlyEmpty(missing, column.missing_codes))


def _empty(column: ColumnSample) -> Role | None:
    role = mostly_empty(column)
    return None if role is None or _is_sparse_measurement(column) else role


def _constant(column: ColumnSample) -> Role | None:
    return Role("constant", Because(Cause.CONSTANT)) if column.n_distinct == 1 else None


def days_per_unit(column: ColumnSample) -> float | None:
    """Return the days in one unit, if its numbers could be dates or are declared to be."""
    if not (column.numeric and len(column.numbers)):
        return None
    low, high = column.numbers[[0, -1]]
    fitting = (
        1 / units for units, (first, last) in _STAMPS.items() if first <= low <= high <= last
    )
    return next(fitting, 1.0 if column.declared.role == "date" else None)


def _lies_within(column: ColumnSample, bounds: Sequence[float]) -> bool:
    return bool(
        len(column.numbers) and bounds[0] <= column.numbers[0] <= column.numbers[-1] <= bounds[1]
    )


def _holds_years(column: ColumnSample) -> bool:
    words = column.name_words
    if vocabulary.NAMES["year"].intersection(words) and "per" not in words:
        return _lies_within(column, _YEARS)
    return _lies_within(column, _RECENT_YEARS) and (column.whole or codes.is_sorted(column))


def _is_part_of_date(column: ColumnSample) -> bool:
    """A month of birth takes all twelve values evenly, but the visits in a month do not."""
    words = column.name_words
    for word in vocabulary.CALENDAR.keys() & words:
        first, last = vocabulary.CALENDAR[word]
        if not _lies_within(column, (first, last)):
            continue
        fills_range = column.numbers[0] <= 1 and column.n_distinct >= 0.9 * last
        if len(words) == 1 or (fills_range and "per" not in words and codes.is_even(column)):
            return True
    return False


def _date(column: ColumnSample) -> Role | None:
    if column.read_as is Durations or column.declared.order:  # Bands such as 1-12 are no dates.
        return None
    # Matching dates is slow. Those in digits alone are at least 19000101, and all have a digit.
    may_be = (
        column.whole and column.numbers[0] > 1.9e7
        if column.numeric
        else column.series.dtype != pl.String or column.series.str.contains("[0-9]").any()
    )
    if may_be and holds_dates(column.series):
        return Role("date", Because(Cause.DATE))
    if column.read_as is not Numbers or column.declared.computed:
        return None
    if _holds_years(column):
        return Role("date", Because(Cause.YEARS))
    if column.whole and _is_part_of_date(column):
        return Role("date", Because(Cause.DATE_BY_NAME))
    if vocabulary.NAMES["date"].intersection(column.name_words) and days_per_unit(column):
        return Role("date", Because(Cause.DATE_AS_NUMBER))
    return None


def _has_id_word(column: ColumnSample) -> bool:
    return column.name_words[0] == "id" or column.name_words[-1] in vocabulary.NAMES["id"]


def _has_few_kinds(column: ColumnSample) -> bool:
    return column.n_distinct <= min(_FEW_IDS, column.filled.sum() / 2)


def _has_one_length(column: ColumnSample) -> bool:
    shortest, longest = (len(number_text(number)) for number in column.numbers[[0, -1]])
    return shortest == longest


def _looks_serial(column: ColumnSample) -> bool:
    """Return whether it holds words, or numbers without the tails of a measurement."""
    if not column.numeric or codes.is_sorted(column):
        return True
    if column.numbers[0] >= 1000 and _has_one_length(column):
        return True
    return bool(column.n_distinct > 0.9 * column.filled.sum() and codes.is_even(column))


def _has_id_name(column: ColumnSample) -> bool:
    """Return whether its name is that of an id, or hints at one and the values agree."""
    if _has_id_word(column) or _ROW_NAMES.fullmatch(column.name):
        return True
    last = column.name_words[-1]
    distinct = column.n_distinct / column.filled.sum()
    if column.numeric and column.n_distinct > _MOST_KINDS and "per" not in column.name_words:
        is_noun = any(last in vocabulary.NAMES[key] for key in ("kind", "person", "thing"))
        is_area = column.name.lower() in vocabulary.NAMES["area"]
        if last == "code" or is_area or (is_noun and codes.is_numbering(column)):
            return True
    if last in vocabulary.NAMES["numbering"]:
        return distinct > 0.5 and _looks_serial(column)
    return last.endswith("id") and distinct > 0.9 and _looks_serial(column)


def _named_id(column: ColumnSample) -> Role | None:
    if (column.numeric and not column.whole) or _has_few_kinds(column):
        return None
    return Role("id", Because(Cause.ID_BY_NAME)) if _has_id_name(column) else None


def _counts_rows(column: ColumnSample) -> bool:
    """A short count that keeps starting again may be a time, and is judged as a code."""
    if column.n_distinct <= min(_MOST_KINDS, column.filled.sum() / 2):
        return False
    steps = np.diff(column.profile.typed_head.column(column.name))
    return bool(len(steps) and max(np.mean(steps == 1), np.mean(steps == -1)) >= 0.8)


def _numbered_id(column: ColumnSample) -> Role | None:
    if not column.plain_whole or column.n_distinct < codes.ENOUGH_ROWS // 2:
        return None
    if _counts_rows(column):
        return Role("id", Because(Cause.COUNTS_ROWS))
    if column.n_distinct <= _MOST_KINDS:
        return None
    written = column.series.dtype == pl.String and column.numbers[-1] >= 100
    if written and 20 * column.series.str.contains(r"^\s*0\d{3,}\s*$").sum() > len(column.series):
        return Role("id", Because(Cause.LEADING_ZEROS))
    if codes.never_repeats(column):
        return Role("id", Because(Cause.UNIQUE_WHOLE_NUMBERS))
    if sign := codes.code_sign(column):
        cause = Cause.NUMBERS_ROWS if sign == "rows" else Cause.ORDER_TELLS_NOTHING
        return Role("id", Because(cause))
    unique = column.n_distinct >= column.filled.sum()
    if unique and column.numbers[0] >= 1e9 and _has_one_length(column):
        return Role("id", Because(Cause.UNIQUE_LONG_NUMBERS))
    return None


def _text(column: ColumnSample) -> Role | None:
    if column.numeric or column.scale or column.choice_separator:
        return None
    filled = int(column.filled.sum())
    if column.n_distinct == filled > 2 and not column.words.str.contains(r" .* ").any():
        return Role("id", Because(Cause.UNIQUE_WORDS))
    if column.n_distinct > 2 and (
        column.name not in column.profile.types
        or 2 * column.n_distinct > filled
        or not column.mostly_common
    ):
        return Role("text", Because(Cause.TOO_MANY_VALUES))
    return None


def _row_weight(column: ColumnSample) -> Role | None:
    """Unlike the weight of a thing, that of a respondent is usually scaled to average 1."""
    if not column.numeric or column.numbers[0] < 0:
        return None
    if _SURVEY_WEIGHT_NAME.fullmatch(column.name) or (
        _WEIGHT_NAME.fullmatch(column.name) and abs(np.nanmean(column.values) - 1) < 0.02
    ):
        return Role("weight", notes.SurveyWeight(column.name))
    return None


_OBJECTIONS = [
    _earlier_labels,
    _stored_index,
    _empty,
    _constant,
    _date,
    _named_id,
    _numbered_id,
    _text,
    _row_weight,
]
_LEFT_OUT = ("id", "date", "text")  # the declared roles that are not fitted on


def _first_that_applies(column: ColumnSample, encoders: Sequence[type[Encoder]]) -> Role | None:
    for encoder in encoders:
        if encoder.applies(column):
            return Role.of(encoder, encoder.reason(column))
    return None


def _declared_use(column: ColumnSample) -> Role | None:
    """Return the declared role, or None if the column's cells rule it out."""
    role = column.declared.role
    reason = Because(Cause.DECLARED)
    if column.name not in column.profile.types or column.dated:
        return None
    if (column.declared.is_number or role == "scale") and column.numeric:
        return _first_that_applies(column, [DurationEncoder, NumberEncoder])
    if role == "scale" and column.scale:
        return Role.of(ScaleEncoder, reason)
    if role == "flag" and column.one_value_or_blank:
        return Role.of(TickBoxEncoder, reason)
    if role == "flag":
        return _first_that_applies(column, [YesNoEncoder, FlagEncoder])
    if role == "category" and column.read_as is not Durations and column.common_levels:
        return Role.of(CategoryEncoder, reason)
    if role == "set" and ChoicesEncoder.fit(column, People(column.profile)).levels:
        return Role.of(ChoicesEncoder, reason)
    return None


def _contradiction(column: ColumnSample) -> str | None:
    role = column.declared.role
    if column.scale and column.declared.order:
        others = (level.text for level in column.levels if level.text not in column.scale[1])
        if stray := [text for text in others if not is_non_answer(text)]:
            return f"its order lacks {stray[0]!r}. Add that, or name it in {option('missing')}"
    if column.declared.period and not column.numeric:
        return None  # Its encoder knows which words lie on a circle.
    may_be_empty = role == "series"  # Nobody may have a value in some period.
    if column.declared.is_number and not (column.numeric and (may_be_empty or column.filled.any())):
        return "it holds no numbers"
    if role in _LEFT_OUT or _declared_use(column):
        return None
    if role == "scale":
        return "the order of its values is not known. Give them as the role, as in 'low<mid<high'"
    return f"it has {column.n_distinct:,} different values"


def require_declared_role(column: ColumnSample) -> None:
    if (role := column.declared.role) and (problem := _contradiction(column)):
        raise InputError(f"Column {column.name!r} cannot be a {role}: {problem}.")


def is_identifying(column: ColumnSample) -> bool:
    """Return whether it is an id or free text, however many of its cells are empty."""
    if role := column.declared.role:
        return role in ("id", "text")
    return any(rule(column) for rule in (_stored_index, _named_id, _numbered_id, _text))


def _is_tick_box(column: ColumnSample) -> bool:
    if column.declared.role:
        return column.declared.role == "flag" and column.one_value_or_blank
    return TickBoxEncoder.applies(column)


def objection(column: ColumnSample) -> Role | None:
    """Return the plainest reason not to fit on a column, if there is one."""
    role = column.declared.role
    if role in _LEFT_OUT:
        return Role(role, notes.SetAside(role, "per" if column.declared.computed else "role"))
    rules = [_empty, _constant] if role else _OBJECTIONS
    found = next(filter(None, (rule(column) for rule in rules)), None)
    if found and found.name in ("mostly empty", "constant") and _is_tick_box(column):
        return None
    return found


def _numbered_kinds(column: ColumnSample) -> Role | None:
    if not (column.plain_whole and 2 < column.n_distinct <= _MOST_KINDS):
        return None
    if measure := column.declared.measure:
        levels = notes.HasLevels(column.n_distinct, "file")
        return Role.of(CategoryEncoder, levels) if measure == "nominal" else None
    is_named = _has_id_word(column) or column.name_words[-1] in vocabulary.NAMES["kind"]
    sign: notes.CodeSign | None = "name" if is_named else codes.code_sign(column)
    return Role.of(CategoryEncoder, notes.HasLevels(column.n_distinct, sign)) if sign else None


def usable_role(column: ColumnSample) -> Role:
    """Return how the column would be fitted on, whether or not it should be."""
    declared = _declared_use(column) if column.declared.role else None
    return (
        declared
        or _numbered_kinds(column)
        or _first_that_applies(column, encoding.ENCODERS)
        or NUMBER
    )
