"""From the numbers that SPSS and Stata store to what they stand for: labels, dates and times."""

import datetime as dt
import functools
import re
from collections.abc import Callable, Mapping

import polars as pl

from covey.tables.read.variables import Code, code_text

Decoder = Callable[[pl.Series], pl.Series]

_DAY = 86_400  # seconds
_SPSS_START = dt.datetime(1582, 10, 14)
_STATA_START = dt.datetime(1960, 1, 1)
_UNIX_START = dt.datetime(1970, 1, 1)
_LAST_YEAR = 9999


def labels_of(value_labels: Mapping[Code, str], codes: pl.Series) -> pl.Series:
    """Return each code's label. A code that has none stands for itself."""
    used = codes.drop_nulls().unique()
    labels = [value_labels.get(code, code_text(code)) for code in used]
    return codes.replace_strict(used, labels, default=None, return_dtype=pl.String)


def _stamps(start: dt.datetime, seconds: float, counts: pl.Series) -> pl.Series:
    """Return the moments that lie so many units of `seconds` after the start."""
    elapsed = counts.cast(pl.Float64) * seconds + (start - _UNIX_START).total_seconds()
    first, last = (
        (end - _UNIX_START).total_seconds() for end in (dt.datetime.min, dt.datetime.max)
    )
    elapsed = elapsed.set(~elapsed.is_between(first, last).fill_null(True), None)
    return (elapsed * 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))


def _days(start: dt.datetime, seconds: float, counts: pl.Series) -> pl.Series:
    return _stamps(start, seconds, counts).dt.date()


def _times_of_day(milliseconds: pl.Series) -> pl.Series:
    return _stamps(_STATA_START, 0.001, milliseconds).dt.time()


def _periods(in_a_year: int, first_year: int, counts: pl.Series) -> pl.Series:
    """Return the first day of each of Stata's weeks, months, quarters, half-years or years."""
    count = pl.first().cast(pl.Int64, strict=False)
    year = first_year + count // in_a_year
    year = pl.when(year.is_between(1, _LAST_YEAR)).then(year)
    period = count % in_a_year
    if in_a_year == 52:  # Week 1 starts on 1 January, and week 52 takes the days left over.
        day = pl.date(year, 1, 1) + pl.duration(weeks=period)
    else:
        day = pl.date(year, 1 + period * (12 // in_a_year), 1)
    return counts.to_frame().select(day).to_series()


def _lengths(seconds: pl.Series) -> pl.Series:
    return (seconds * 1000).round().cast(pl.Int64, strict=False).cast(pl.Duration("ms"))


def _clock(seconds: pl.Series) -> pl.Series:
    """Return text such as 29:00:00, since SPSS has one format for times and lengths of time."""
    milliseconds = (pl.first().abs() * 1000).round().cast(pl.Int64, strict=False)
    sign = pl.when(pl.first() < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    hours = (milliseconds // 3_600_000).cast(pl.String).str.zfill(2)
    rest = milliseconds.cast(pl.Datetime("ms")).dt.to_string(":%M:%S%.f")
    return seconds.to_frame().select(sign + hours + rest).to_series()


# By the start of a column's display format. The first that matches counts.
_DECODERS: dict[str, Decoder] = {
    r"(DATETIME|YMDHMS)": functools.partial(_stamps, _SPSS_START, 1),
    r"([AEJS]?DATE|MOYR|QYR|WKYR)": functools.partial(_days, _SPSS_START, 1),
    r"[DM]TIME": _lengths,
    r"TIME": _clock,
    r"%-?t[cC][Hh]{2}:MM(:SS)?$": _times_of_day,
    r"%-?t[cC]": functools.partial(_stamps, _STATA_START, 0.001),
    r"%-?t?d": functools.partial(_days, _STATA_START, _DAY),
    r"%-?tw": functools.partial(_periods, 52, 1960),
    r"%-?tm": functools.partial(_periods, 12, 1960),
    r"%-?tq": functools.partial(_periods, 4, 1960),
    r"%-?th": functools.partial(_periods, 2, 1960),
    r"%-?ty": functools.partial(_periods, 1, 0),
}


def time_decoder(display_format: str) -> Decoder | None:
    """Return what turns a column's numbers into dates or times, if its format says they are."""
    return next(
        (each for start, each in _DECODERS.items() if re.match(start, display_format)), None
    )
