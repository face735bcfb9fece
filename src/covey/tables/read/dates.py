"""Recognising dates and times of day in their usual spellings."""

import re

import polars as pl

from covey.tables.read.numbers import is_missing

_DAY, _MONTH, _YEAR = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])", r"(1[6-9]|2[01])\d\d"
_ANY_YEAR = rf"({_YEAR}|'?\d\d)"
# In English, German, French, Spanish, Portuguese, Italian and Dutch; whole, or cut short.
_MONTHS = """
january januar janvier enero janeiro gennaio januari february februar février febrero fevereiro
febbraio februari march märz mrz mars marzo março maart mrt april avril abril aprile may mai mayo
maio maggio mei june juni juin junio junho giugno july juli juillet julio julho luglio august août
agosto augustus september septembre septiembre setembro settembre october oktober octobre octubre
outubro ottobre november novembre noviembre novembro december dezember décembre diciembre dezembro
dicembre
"""
_SPELT = sorted({month[:length] for month in _MONTHS.split() for length in (3, 4, None)})
_NAME = rf"({'|'.join(_SPELT)})\.?"
_NTH = rf"{_DAY}(st|nd|rd|th|er|\.)?"
_GAP = r"(,? +(de |of )?|[-/.])?"
_CLOCK = r"([01]?\d|2[0-4])(:[0-5]\d(:[0-6]\d([.,]\d+)?)?|\.[0-5]\d\.[0-5]\d|h[0-5]\d)"
_TIME = rf"({_CLOCK}( ?[ap]\.?m\.?)?|{_MONTH} ?[ap]m)( ?(z|[a-z]{{3,4}}|[+-]\d\d(:?\d\d)?))*"
_DATE = "|".join(
    [
        rf"{_YEAR}[-/.] ?{_MONTH}[-/.] ?{_DAY}\.?",
        rf"{_DAY}[-/.] ?{_DAY}[-/.] ?{_ANY_YEAR}",
        rf"\d\d[-/]{_MONTH}[-/]{_DAY}",
        rf"{_YEAR}[-/]{_MONTH}|{_MONTH}[-/]{_YEAR}",
        rf"{_YEAR}[- ]?(q[1-4]|w[0-5]\d(-[1-7])?)|q[1-4][- /]?{_YEAR}",
        rf"{_NTH}{_GAP}{_NAME}({_GAP}{_ANY_YEAR})?",
        rf"{_NAME}{_GAP}({_NTH}({_GAP}{_ANY_YEAR})?|{_YEAR})",
        rf"{_YEAR}{_GAP}{_NAME}({_GAP}{_DAY})?",
        rf"{_YEAR}年{_MONTH}月({_DAY}日)?",
    ]
)
_WRITTEN = rf"(?i)^((\p{{L}}{{2,10}}\.?,? )?({_DATE})((t|,? +(at )?){_TIME}( {_YEAR})?)?|{_TIME})$"
_PACKED = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(T?\d{6}Z?)?$"
_SAMPLE = 2000  # cells, which settle "nine in ten" to within about one percent
_DAY_FORMATS = [
    gap.join([*order, year])
    for year in ("%y", "%Y")
    for gap in "-/."
    for order in (["%d", "%m"], ["%m", "%d"])
]
_DAY_FORMATS += ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"]
_DAY_FORMATS += ["%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%B %d, %Y"]
_TIME_FORMATS = ["", " %H:%M", " %H:%M:%S%.f", "T%H:%M:%S%.f", "T%H:%M:%S%.f%#z"]
_TIME_FORMATS += [" %H:%M:%S%.f%#z", " %I:%M %p", " %I:%M:%S %p"]
_FORMATS = [day + time for day in _DAY_FORMATS for time in _TIME_FORMATS]


def holds_dates(cells: pl.Series) -> bool:
    """Whether a column of any type holds dates or times: nine in ten of its filled cells do.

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
    return not text.is_empty() and (
        text.str.contains(_PACKED).all() or 10 * text.str.contains(_WRITTEN).sum() >= 9 * len(text)
    )


def read_dates(cells: pl.Series, spelling: str | None) -> pl.Series:
    """Days since 1970 as Float64, null where a cell is no date. Typed dates need no `spelling`."""
    if spelling or not cells.dtype.is_temporal():
        text = cells.cast(pl.String).str.strip_chars()
        cells = text.str.to_datetime(spelling, time_unit="ms", strict=False)
    return cells.dt.epoch("ms") / 86_400_000


def _may_fit(spelling: str, cell: str) -> bool:
    """By their punctuation, which spares trying most spellings."""
    marks = set(re.sub(r"%[.#]?\w| ", "", spelling))
    return marks <= set(cell) and (":" in marks or ":" not in cell)


def date_format(cells: pl.Series) -> str | None:
    """The spelling that fits every filled cell. None if none does, or 01/02 could be either."""
    text = cells.unique().cast(pl.String).sort()
    text = text.filter(~is_missing(text))
    if (first := text.first()) is None:
        return None
    readings = {
        spelling: read_dates(text, spelling)
        for spelling in _FORMATS
        if _may_fit(spelling, str(first)) and read_dates(text[:1], spelling).count()
    }
    # A year of two digits would otherwise pass for one in the first century.
    fitting = [s for s, days in readings.items() if (days > -200_000).fill_null(False).all()]
    alike = all(readings[spelling].equals(readings[fitting[0]]) for spelling in fitting)
    return fitting[0] if fitting and alike else None
