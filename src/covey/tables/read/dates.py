"""Dates and times of day. A column holds them if Polars parses its cells in some known spelling."""

import functools
import re

import polars as pl

from covey.tables import vocabulary
from covey.tables.read.numbers import is_missing

_SAMPLE = 2000  # cells, which settle "nine in ten" to within about one percent
_PROBES = 5  # cells on which spellings are tried first; a judgement
_DAY_MILLISECONDS = 86_400_000
_EARLIEST_DAY = -200_000  # since 1970. A year of two digits would pass for the first century.

# The spellings that dates are read in.
_DAYS = [
    gap.join([*order, year])
    for year in ("%y", "%Y")
    for gap in "-/."
    for order in (["%d", "%m"], ["%m", "%d"])
]
_DAYS += ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"]
_DAYS += ["%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%B %d, %Y"]
_TIMES = [" %H:%M", " %H:%M:%S%.f", "T%H:%M:%S%.f", "T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z"]
_TIMES += [" %I:%M %p", " %I:%M:%S %p"]
_READABLE = [day + time for day in _DAYS for time in ["", *_TIMES]]

# The spellings that are only recognised, in cells that `_simplified` has given.
_PLAIN_DAYS = [day for day in _DAYS if "%m" in day and day != "%Y%m%d"]
_PLAIN_DAYS += ["%y-%m-%d", "%y/%m/%d", "%Y.%m.%d."]
_PLAIN_DAYS += ["%d %B %y", "%d %B %Y", "%B %d %y", "%B %d %Y", "%Y %B %d"]
_CLOCKS = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S%.f %p", "%H.%M.%S", "%Hh%M"]
_PARTIAL = ["%Y-%m", "%Y/%m", "%m-%Y", "%m/%Y", "%B %Y", "%Y %B", "%d %B", "%B %d"]
_RECOGNISED = [*_PLAIN_DAYS, *_PARTIAL, *_CLOCKS, "%B %d %H:%M:%S %Y"]
_RECOGNISED += [f"{day} {clock}" for day in _PLAIN_DAYS for clock in _CLOCKS]
_PACKED = ["%Y%m%d", "%Y%m%d%H%M%S", "%Y%m%d %H%M%S"]
_PACKED_DIGITS = re.compile(r"(19|20)\d{6}( ?\d{6})?")
_QUARTER_OR_WEEK = r"(?i)^(\d{4}[- ]?(q[1-4]|w[0-5]\d(-[1-7])?)|q[1-4][- /]?\d{4})$"

# Polars knows only English. The vocabulary also has German, French, and other names of months.
_MONTHS = vocabulary.CELLS["month"]
_MONTH = "|".join(sorted({month[:length] for month in _MONTHS for length in (3, 4, None)}))
# What Polars cannot parse, and what stands in its place.
_SIMPLER = {
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ": "",
    r"(:\d\d),(\d)": "$1.$2",
    r"年(\d+)月(\d+)日": "-$1-$2",
    r"年(\d+)月": "-$1",
    r"(\d)(st|nd|rd|th|er)\b|,| (at|de|of)\b": "$1 ",
    r"(\d)t(\d)": "$1 $2",
    r"(:\d\d(\.\d+)?( ?[ap]m)?)( ?(z|[a-z]{3,4}\b|[+-]\d\d(:?\d\d)?))+|(\d)z$": "$1$7",
    rf"(^|\d)[-/. ]*({_MONTH})([-/.' ]+|$|(\d))": "$1 jan $4",
}


def _simplified(text: pl.Series) -> pl.Series:
    """Return the cells without weekdays, zones or ornaments, and with January for any month."""
    simpler = pl.first().str.to_lowercase()
    for pattern, replacement in _SIMPLER.items():
        simpler = simpler.str.replace_all(pattern, replacement)
    simpler = simpler.str.replace_all(" +", " ").str.strip_chars()
    return text.to_frame().select_seq(simpler).to_series()


@functools.cache
def _punctuation(spelling: str) -> frozenset[str]:
    return frozenset(re.sub(r"%[.#]?\w| ", "", spelling))


def _may_fit(spelling: str, cell: str) -> bool:
    """Return whether both have the same punctuation, which spares trying most spellings."""
    marks = _punctuation(spelling)
    return marks.issubset(cell) and (":" in marks or ":" not in cell)


def _likely_spellings(cells: list[str]) -> list[str]:
    # Cells that differ only in their digits need not be compared again.
    shapes = {re.sub(r"\d+", "0", cell) for cell in cells}
    return [
        spelling
        for spelling in _RECOGNISED
        if any(
            _may_fit(spelling, cell) and ("%B" in spelling) == ("jan" in cell) for cell in shapes
        )
    ]


def _parses(text: pl.Series, spelling: str) -> pl.Series:
    """Return which cells are dates of our era, or times, in this spelling."""
    if "%Y" not in spelling and "%B" not in spelling:
        # A score such as 3:1 and a version such as 1.2.3 lack the second digit.
        text = text.set(~text.str.contains(r":\d\d|\D\d\d( |$)"), None)
    if spelling in _CLOCKS:
        return text.str.to_time(spelling, strict=False).is_not_null()
    if "%y" not in spelling.lower():
        text = "2000 " + text
        spelling = "%Y " + spelling
    years = text.str.to_datetime(spelling, time_unit="ms", strict=False).dt.year()
    return years.is_between(1600, 2199).fill_null(False)


def _probes(text: pl.Series) -> pl.Series:
    return _simplified(text.gather_every(len(text) // _PROBES + 1))


def _dates_among(text: pl.Series) -> pl.Series:
    """Return which cells parse in the first spelling that fits any of a few of them."""
    probes = _probes(text)
    for spelling in _likely_spellings(probes.to_list()):
        if _parses(probes, spelling).any():
            return _parses(_simplified(text), spelling)
    return pl.repeat(False, len(text), eager=True)


def _are_packed_dates(text: pl.Series) -> bool:
    if not text.str.contains(f"^{_PACKED_DIGITS.pattern}$").all():
        return False
    return any(_parses(text, spelling).all() for spelling in _PACKED)


def holds_dates(cells: pl.Series) -> bool:
    """Return whether nine in ten of a column's filled cells are dates or times.

    Digits alone, as in 20240131, count only if every cell is a valid date.
    """
    if cells.dtype.is_temporal():
        return cells.dtype != pl.Duration
    if cells.dtype != pl.String and not cells.dtype.is_integer():
        return False
    filled = cells.drop_nulls()
    if cells.dtype == pl.String:
        filled = filled.filter(filled != "")
    text = filled.gather_every(len(filled) // _SAMPLE + 1).cast(pl.String).str.strip_chars()
    text = text.filter(~is_missing(text))
    if text.is_empty() or 2 * text.str.contains(r"\d").sum() < len(text):
        return False
    if all(map(_PACKED_DIGITS.fullmatch, _probes(text))):
        return _are_packed_dates(_simplified(text))
    # A spreadsheet may have rewritten some of the dates, so what is left gets its own spellings.
    others = text.filter(~text.str.contains(_QUARTER_OR_WEEK))
    while 10 * len(others) > len(text):
        dates = _dates_among(others)
        if not dates.any():
            return False
        others = others.filter(~dates)
    return True


def _as_times(text: pl.Series, spelling: str | None) -> pl.Series:
    return text.str.to_datetime(spelling, time_unit="ms", strict=False)


def read_dates(cells: pl.Series, spelling: str | None) -> pl.Series:
    """Return days since 1970, null where a cell is no date. Stored dates need no `spelling`."""
    if spelling or not cells.dtype.is_temporal():
        cells = _as_times(cells.cast(pl.String).str.strip_chars(), spelling)
    return cells.dt.epoch("ms") / _DAY_MILLISECONDS


def date_format(cells: pl.Series) -> str | None:
    """Return the spelling that fits every filled cell, unless none does or 01/02 is ambiguous."""
    text = cells.unique().cast(pl.String).sort()
    text = text.filter(~is_missing(text))
    if text.is_empty():
        return None
    readings = {}
    probe = text[:1].str.strip_chars()
    for spelling in _READABLE:
        if _may_fit(spelling, text[0]) and _as_times(probe, spelling).count():
            days = read_dates(text, spelling)
            if (days > _EARLIEST_DAY).fill_null(False).all():
                readings[spelling] = days
    if not readings:
        return None
    first = next(iter(readings))
    is_clear = all(days.equals(readings[first]) for days in readings.values())
    return first if is_clear else None


def looks_dated(first_cells: pl.Series) -> bool:
    """Return whether a column's first cells are dates. They may not yet tell day from month."""
    if first_cells.dtype.is_nested() or not holds_dates(first_cells):
        return False
    in_digits = first_cells.cast(pl.String).str.contains(r"^\s*\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
    return bool(in_digits.any() or date_format(first_cells))
