"""What each column is: a measurement, or something that only looks like one.

The rules are tried in order, and each may decline. Their shares, counts and lists of words are
judgements about how people name and fill columns.
"""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from covey.errors import InputError
from covey.tables.columns.answers import ChoicesEncoder, ScaleEncoder, TickBoxEncoder, YesNoEncoder
from covey.tables.columns.column_sample import MOST_LEVELS, ColumnSample
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.level_encoders import CategoryEncoder, FlagEncoder
from covey.tables.columns.names import ID_WORDS, NUMBERING_WORDS
from covey.tables.columns.number_encoders import DateEncoder, DurationEncoder, NumberEncoder
from covey.tables.columns.people import People
from covey.tables.columns.scales import CLASS_LIKE, is_non_answer
from covey.tables.columns.words import truth
from covey.tables.read.column_types import Durations
from covey.tables.read.dates import holds_dates
from covey.wording import number_text, option

_ENOUGH = 20  # rows, for a pattern not to be chance

_LABELS = re.compile(r"cluster(_name|_confidence|_second|_earlier|_note)?(_\d+)?")
_ROW_NAMES = re.compile(r"(?i)index|idx|row|rowid|unnamed: 0|__index_level_\d+__")
_DATE_WORDS = {"year", "month", "day", "weekday", "week", "quarter", "date", "timestamp"}
_STAMP_WORDS = {
    *("at", "born", "created", "date", "datetime", "dob", "dt", "joined", "since", "time"),
    *("timestamp", "ts", "updated"),
}
_WEIGHT_NAME = re.compile(r"(?i).*(weight|wei?ght|wgh?t|wt|gewicht|poids|peso)s?\d*|wt[a-z_]*")
_SURVEY_WEIGHT_NAME = re.compile(
    r"(?i)(sampling|survey|design|respondent|post_?strat[a-z]*|raking)[ _.]?(weight|wgt|wt)"
    r"|fnlwgt|[dp]weight|anweight|pspwght"
)
_TICKS = {"x", "\u2713", "\u2714", "\u2611", "\u221a", "on"}
# By how many make a day: a spreadsheet's days; Unix seconds, and milliseconds.
_STAMPS = {1: (2e4, 6e4), 86_400: (5e8, 4e9), 86_400_000: (5e11, 4e12)}
CODE_WORDS = {
    *("category", "channel", "class", "code", "country", "group", "kind", "label", "region"),
    *("segment", "species", "state", "status", "target", "type"),
}


@dataclass(frozen=True)
class Role:
    name: str  # such as number, scale, flag, set, category, text, vector, id, date or constant
    reason: str
    encoder: type[Encoder] | None = None  # None if the column is not fit to be used

    @classmethod
    def of(cls, encoder: type[Encoder], reason: str) -> "Role":
        return cls(encoder.role, reason, encoder)

    def fit(self, column: ColumnSample, people: People | None = None) -> Encoder:
        assert self.encoder is not None
        return self.encoder.fit(column, people or People(column.profile))


def _earlier_labels(column: ColumnSample) -> Role | None:
    return Role("category", "earlier labels") if _LABELS.fullmatch(column.name) else None


def _stored_index(column: ColumnSample) -> Role | None:
    is_index = any(column.name in file.index for file in column.profile.table.files[:1])
    return Role("id", "the table's index") if is_index else None


def _is_tick_box(column: ColumnSample) -> bool:
    """One value or nothing. A constant with gaps has no mark, no echo and no such neighbour."""
    if not column.one_value_or_blank or (column.numeric and column.numbers[0] <= 0):
        return False
    value = column.levels[0].text.casefold()
    if value in _TICKS or truth(value) == 1 or (len(value) > 1 and value in column.name.casefold()):
        return True
    return bool(column.filled.mean() < 0.9) and any(
        other.one_value_or_blank and (other.filled != column.filled).any()
        for other in column.neighbours
    )


def _empty(column: ColumnSample) -> Role | None:
    missing = 1 - np.count_nonzero(column.filled) / len(column.filled)
    if missing <= 0.5:  # A judgement: beyond it, most of the column would be filled in.
        return None
    codes = " and ".join(map(number_text, column.missing_codes))
    code = f", counting {codes} as missing" * bool(codes)
    return Role("mostly empty", f"{min(missing, 0.99):.0%} empty{code}" if missing < 1 else "empty")


def _constant(column: ColumnSample) -> Role | None:
    return Role("constant", "the same in every row") if column.n_distinct == 1 else None


def days_per_unit(column: ColumnSample) -> float | None:
    """If its numbers could be dates. Any that are declared to be are counted in days."""
    if not (column.numeric and len(column.numbers)):
        return None
    low, high = column.numbers[[0, -1]]
    fitting = (
        1 / units for units, (first, last) in _STAMPS.items() if first <= low <= high <= last
    )
    return next(fitting, 1.0 if column.declared.role == "date" else None)


def _date(column: ColumnSample) -> Role | None:
    if column.read_as is Durations:
        return None
    # Matching dates is slow. Those in digits alone are at least 19000101, and all have a digit.
    may_be = (
        column.whole and column.numbers[0] > 1.9e7
        if column.numeric
        else column.series.dtype != pl.String or column.series.str.contains("[0-9]").any()
    )
    if may_be and holds_dates(column.series):
        return Role("date", "a date or time")
    if column.whole and len(column.name_words) == 1 and column.name_words[0] in _DATE_WORDS:
        return Role("date", "a date or part of one, by its name")
    if _STAMP_WORDS.intersection(column.name_words) and days_per_unit(column):
        return Role("date", "a date written as a number")
    return None


def _named_id(column: ColumnSample) -> Role | None:
    if column.numeric and not column.whole:
        return None
    first, last = column.name_words[0], column.name_words[-1]
    distinct = column.n_distinct / column.filled.sum()
    if (
        first == "id"
        or last in ID_WORDS
        or (distinct > 0.9 and (_ROW_NAMES.fullmatch(column.name) or last.endswith("id")))
        or (distinct > 0.5 and column.n_distinct > _ENOUGH and last in NUMBERING_WORDS)
        or (last == "code" and column.numeric and column.n_distinct > MOST_LEVELS)
    ):
        return Role("id", "an id, by its name")
    return None


def _counting_id(column: ColumnSample) -> Role | None:
    if not column.whole or column.read_as is Durations or column.n_distinct < _ENOUGH // 2:
        return None
    numbers = column.numbers
    steps = np.diff(column.profile.typed_head.column(column.name))
    if len(steps) and max(np.mean(steps == 1), np.mean(steps == -1)) >= 0.8:
        return Role("id", "an id: it counts the rows")
    if column.n_distinct < _ENOUGH:
        return None
    written = column.series.dtype == pl.String and numbers[-1] >= 100
    if written and 20 * column.series.str.contains(r"^\s*0\d{3,}\s*$").sum() > len(column.series):
        return Role("id", "an id: it has leading zeros")
    if column.n_distinct < column.filled.sum():
        return None
    # Measurements that took so few values would repeat some.
    if len(numbers) ** 2 > 20 * (numbers[-1] - numbers[0] + 1):
        return Role("id", "an id: whole numbers that never repeat")
    if numbers[0] >= 1e9 and len(number_text(numbers[0])) == len(number_text(numbers[-1])):
        return Role("id", "an id: long numbers of one length that never repeat")
    return None


def _text(column: ColumnSample) -> Role | None:
    if column.numeric or column.scale or column.choice_separator:
        return None
    filled = int(column.filled.sum())
    if column.n_distinct == filled > 2 and not column.words.str.contains(r" .* ").any():
        return Role("id", "a name or id: no two are alike")
    if column.n_distinct > 2 and (
        column.name not in column.profile.types
        or 2 * column.n_distinct > filled
        or not column.mostly_common
    ):
        return Role("text", "text with too many different values")
    return None


def _row_weight(column: ColumnSample) -> Role | None:
    """Unlike the weight of a thing, that of a respondent is usually scaled to average 1."""
    if not column.numeric or column.numbers[0] < 0:
        return None
    if _SURVEY_WEIGHT_NAME.fullmatch(column.name) or (
        _WEIGHT_NAME.fullmatch(column.name) and abs(np.nanmean(column.values) - 1) < 0.02
    ):
        return Role("weight", f"a survey weight; {option('row_weight', column.name)} applies it")
    return None


def _is_unnamed_class(column: ColumnSample) -> bool:
    """Whether it has no name, the rows are sorted by it, and every other number is fractional.

    Files list one class after another, which a real count seldom does.
    """
    ranges = column.profile.ranges
    others = (extent for name, extent in ranges.items() if name != column.name)
    return (
        re.fullmatch(r"x\d+", column.name) is not None
        and np.ptp(column.numbers) == column.n_distinct - 1
        and not (np.diff(column.values) < 0).any()
        and len(ranges) > 2
        and all(extent.low % 1 or extent.high % 1 for extent in others)
    )


def _days(column: ColumnSample) -> Role | None:
    return Role.of(DateEncoder, "dates, counted in days") if column.dated else None


def _duration(column: ColumnSample) -> Role | None:
    return Role.of(DurationEncoder, "lengths of time") if column.read_as is Durations else None


def _tick_box(column: ColumnSample) -> Role | None:
    return Role.of(TickBoxEncoder, "a tick box") if _is_tick_box(column) else None


def _yes_or_no(column: ColumnSample) -> Role | None:
    if column.numeric:
        fits = column.n_distinct == 2 and {level.code for level in column.levels} == {0, 1}
    else:
        fits = column.n_distinct <= _ENOUGH and {truth(t.text) for t in column.levels} == {0, 1}
    return Role.of(YesNoEncoder, "two values") if fits else None


def _scale(column: ColumnSample) -> Role | None:
    if not column.scale:
        return None
    alike = (other for other in column.table.values() if other.scale and other is not column)
    if column.scale[0] == CLASS_LIKE and not any(alike):
        return None
    return Role.of(ScaleEncoder, "answers on a scale")


def _choices(column: ColumnSample) -> Role | None:
    return Role.of(ChoicesEncoder, "several choices") if column.choice_separator else None


def _flag(column: ColumnSample) -> Role | None:
    two = column.n_distinct == 2 if column.numeric else column.n_distinct <= 2
    return Role.of(FlagEncoder, "two values") if two else None


def _category(column: ColumnSample) -> Role | None:
    count = column.n_distinct
    if not column.numeric:
        return Role.of(CategoryEncoder, f"{count} different values")
    if column.whole and 2 < count <= _ENOUGH:
        if column.name_words[-1] in CODE_WORDS:
            return Role.of(CategoryEncoder, f"{count} numbered kinds, by its name")
        if _is_unnamed_class(column):
            return Role.of(CategoryEncoder, f"{count} numbered kinds, beside measurements")
    return None


NUMBER = Role.of(NumberEncoder, "numbers")
_OBJECTIONS = [
    _earlier_labels,
    _stored_index,
    _empty,
    _constant,
    _date,
    _named_id,
    _counting_id,
    _text,
    _row_weight,
]
_USES = [_days, _duration, _tick_box, _yes_or_no, _flag, _scale, _choices, _category]


_LEFT_OUT = {"id": "an id", "date": "a date", "text": "free text"}


def _declared_use(column: ColumnSample) -> Role | None:
    """None if the column's cells rule its declared role out."""
    role, reason = column.declared.role, f"set with {option('role')}"
    if column.name not in column.profile.types or column.dated:
        return None
    if role in ("number", "scale") and column.numeric:
        return _duration(column) or NUMBER
    if role == "scale" and column.scale:
        return Role.of(ScaleEncoder, reason)
    if role == "flag" and column.one_value_or_blank:
        return Role.of(TickBoxEncoder, reason)
    if role == "flag":
        return _yes_or_no(column) or _flag(column)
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
    if role == "number" and not (column.numeric and column.filled.any()):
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
    """Whether it is an id or free text, however many of its cells are empty."""
    if role := column.declared.role:
        return role in ("id", "text")
    return any(rule(column) for rule in (_stored_index, _named_id, _counting_id, _text))


def objection(column: ColumnSample) -> Role | None:
    """The plainest reason not to fit on a column, if there is one."""
    role = column.declared.role
    if role in _LEFT_OUT:
        by = option("per" if column.declared.computed else "role")
        return Role(role, f"{_LEFT_OUT[role]}, set with {by}")
    rules = [_empty, _constant] if role else _OBJECTIONS
    found = next(filter(None, (rule(column) for rule in rules)), None)
    if found and found.name in ("mostly empty", "constant"):
        is_box = (role == "flag" and column.one_value_or_blank) if role else _is_tick_box(column)
        return None if is_box else found
    return found


def usable_role(column: ColumnSample) -> Role:
    """How the column would be fitted on, whether or not it should be."""
    rules = [_declared_use, *_USES] if column.declared.role else _USES
    return next(filter(None, (rule(column) for rule in rules)), NUMBER)
