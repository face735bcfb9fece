"""Cells that hold more than one plain value: durations, several choices, a numbered answer."""

import itertools
import re
from collections import Counter

import polars as pl

from covey.tables import vocabulary
from covey.tables.read.numbers import is_missing

_AMOUNT = r"\d+(?:[.,]\d+)?"
_UNITS = {  # in seconds
    86_400: "days?|d",
    3600: "hours?|hrs?|h",
    60: "minutes?|mins?|m",
    1: "seconds?|secs?|s",
}
# ISO 8601's PT1H30M is 1h 30m with two letters more, and pandas writes 1 days 02:00:00.
_WORDED = "".join(rf"(?:(?<u{size}>{_AMOUNT}) ?(?:{unit})[t, ]*)?" for size, unit in _UNITS.items())
_CLOCK = r"(?:\+?(?<first>\d+):(?<second>[0-5]\d)(?::(?<third>[0-5]\d))?(?<part>[.,]\d+)?)?"
_DURATION = rf"(?i)^(?<minus>-)?(?:pt?)?{_WORDED}{_CLOCK}$"
_DURATION_NAME = re.compile(vocabulary.PATTERNS["duration"], re.IGNORECASE)
# The shares and counts here are judgements.
_MOST_CHOICES = 40
_MOST_CELLS = 2000  # that are looked at
_MOST_STEPS = 13  # of a scale
_SEPARATORS = [";", "|", "\n", ",", " "]
NUMBERED = re.compile(r"\(?(\d\d?)\)?(?:\s*[-\u2013=:.)(\s]\s*([^\W\d].*?)\)?)?")


def _filled(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String).str.strip_chars()
    return text.filter(~is_missing(text))


def read_durations(cells: pl.Series, two_parts: int) -> pl.Series:
    """Return the cells in seconds. In 1:30, the 1 counts `two_parts` of them."""
    text = cells.cast(pl.String).str.strip_chars().fill_null("")
    found = text.str.extract_groups(_DURATION).struct.unnest()
    numbers = found.drop("minus").select(pl.all().str.replace(",", ".").cast(pl.Float64))
    first, second, third = numbers["first"], numbers["second"], numbers["third"]
    fraction = numbers["part"].fill_null(0)
    of_three_parts = 3600 * first + 60 * second + third + fraction
    of_two_parts = (first + (second + fraction) / 60) * two_parts
    clock = of_three_parts.fill_null(of_two_parts).fill_null(0)
    days = numbers["u86400"].fill_null(0) * 86_400
    worded = sum(numbers[f"u{size}"].fill_null(0) * size for size in _UNITS)
    # Python and pandas write minus one hour as -1 day, and 23 hours.
    negative = (clock - worded).zip_with(days > 0, -clock - worded)
    seconds = negative.zip_with(found["minus"].is_not_null(), worded + clock)
    no_duration = numbers.select(pl.all_horizontal(pl.all().is_null())).to_series()
    seconds = seconds.set(no_duration, None)
    return seconds.fill_null(text.cast(pl.Float64, strict=False))


def duration_unit(cells: pl.Series, name: str, asked: bool) -> int | None:
    """Return the seconds in the 1 of 1:30, or None if the column holds no durations.

    Cells that could all be times of day count only if the column was `asked` for, or by its name.
    """
    text = _filled(cells.head(_MOST_CELLS))
    fitting = text.filter(text.str.contains(_DURATION) & text.str.contains(r"\d"))
    if not len(text) or 10 * len(fitting) < 9 * len(text):
        return None
    if fitting.str.contains(r"(?i)^[\d.,]+ ?[md]$|^(19|20)?\d0s$").all():  # metres; 3D; the 90s
        return None
    beyond_a_day = fitting.str.contains(r"(?i)[a-z]|^-|^(2[5-9]|[3-9]\d|\d{3,}):").any()
    if not (asked or beyond_a_day or _DURATION_NAME.search(name)):
        return None
    return 60 if fitting.str.contains(r":.*:|:\d\d[.,]").any() else 3600


def choices_in(cell: str, separator: str) -> list[str]:
    """Return the choices in a cell. A separator within brackets is part of a choice."""
    parts = re.split(rf"{re.escape(separator)}(?![^()]*\))", cell.strip().strip("[]{}"))
    return [choice for part in parts if (choice := part.strip(" \t\r\"'"))]


def _are_sets(lists: list[list[str]], counts: list[int]) -> bool:
    uses = Counter[str]()
    for choices, count in zip(lists, counts, strict=True):
        uses.update(dict.fromkeys(choices, count))
    several = [choices for choices in lists if len(choices) > 1]
    common = sum(count for _, count in uses.most_common(_MOST_CHOICES))
    if 10 * common < 9 * uses.total() or any(len(set(each)) < len(each) for each in several):
        return False
    if all(choice.isdecimal() for choice in uses):
        # Of numbers with a decimal comma, half would fall and some would have a 0.
        pairs = [pair for each in several for pair in itertools.pairwise(map(int, each))]
        rising = all(0 < low < high < 100 for low, high in pairs) and "0" not in uses
        longer = sum(len(each) > 2 for each in several) > 1 and max(map(len, uses)) < 3
        return longer or (rising and len({high for _, high in pairs}) > 2 and len(several) > 4)
    # In "Paris, France" each part keeps to its place, and is never alone.
    first = {choices[0] for choices in lists if choices}
    later = {choice for choices in several for choice in choices[1:]}
    return len(several) > 1 and len(first & later) >= max(2, len(first) / 3)


def choice_separator(cells: pl.Series) -> str | None:
    """Return what lies between the choices, if the cells answer "tick all that apply"."""
    text = cells.head(_MOST_CELLS).cast(pl.String).drop_nulls()
    for separator in _SEPARATORS:
        if text.str.contains(separator, literal=True).any():
            if separator == " " and not text.str.contains(r"^[\d ]*$").all():
                continue
            texts, counts = _filled(text).alias("cell").value_counts()
            if _are_sets([choices_in(cell, separator) for cell in texts], counts.to_list()):
                return separator
    return None


def are_numbered_answers(cells: pl.Series) -> bool:
    """Return whether the cells are like 1 - Never, 2, 3, 4, 5 - Always."""
    texts = _filled(cells.unique())
    found = list(filter(None, map(NUMBERED.fullmatch, texts.head(_MOST_STEPS))))
    distinct = len({match[1] for match in found}) == len(found)
    # A few answers, such as "Don't know", may have no number.
    return distinct and len(found) >= max(3, len(texts) - 2) and any(match[2] for match in found)
