"""Recognising dates and times of day in their usual spellings. None is ever converted."""

import polars as pl

from covey.tables.numbers import is_missing

_DAY, _MONTH, _YEAR = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])", r"(1[6-9]|2[01])\d\d"
_ANY_YEAR = rf"({_YEAR}|'?\d\d)"
# How the months begin in English, German, French, Spanish, Italian, Portuguese and Dutch.
_NAME = (
    r"(j[aä]n|ene|gen|f[eé][bv]|m[aä]r|mrz|mrt|maart|a[pvb]r|ma[yig]|mei|ju[nli]|giu|lug|aug|"
    r"ao[uû]|ago|se[pt]|o[cktu]t|nov|d[eé][cz]|dic)\p{L}{0,6}\.?"
)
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
_SAMPLE = 2000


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
