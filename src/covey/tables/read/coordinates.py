"""Coordinates as people write them: 40.7° N, 40°42'46"N, or two of them in one cell."""

import polars as pl

DEGREE = "°"  # the unit of a column whose cells are read by `degrees_in`
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = (
    rf"(?i)^(?<before>[NSEW])?\s*(?<sign>[-+\u2212])?(?<degrees>{_NUMBER})"
    rf"(?:\s*[°º˚:\s]\s*(?:(?<minutes>{_NUMBER})"
    rf"(?:\s*['\u2019\u2032:\s]\s*(?:(?<seconds>{_NUMBER})\s*(?:[\"\u201d\u2033]|'')?)?)?)?)?"
    r"\s*(?<after>[NSEW])?$"
)
_POINT = r"(?i)^(?:SRID=4326;)?POINT\s*"  # Well-known text has the longitude first.
_PAIR = r"^\(?\s*(?<first>[^,;]+[,;]|[^,;]+?[NSEW]\s|\S+\s)(?<second>[^,;]+?)\)?$"
MARKED = rf"{_POINT}|[°º˚]|\d\s*[NSEW]\b|\b[NSEW]\s*\d"  # what plain numbers do not have


def degrees_in(texts: pl.Series) -> pl.Series:
    """Return each cell's degrees, which are negative to the south and west, or else null."""
    parts = texts.str.strip_chars().str.extract_groups(_ANGLE).struct.unnest()
    degrees, minutes, seconds = (
        parts[name].str.replace(",", ".").cast(pl.Float64, strict=False)
        for name in ("degrees", "minutes", "seconds")
    )
    size = degrees + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600
    signs = parts.select(pl.concat_str("before", "sign", "after", ignore_nulls=True)).to_series()
    return (-size).zip_with(signs.str.contains(r"(?i)[-\u2212SW]"), size)


def places_in(texts: pl.Series) -> pl.DataFrame:
    """Return the latitude and the longitude in each cell, or null for both."""
    texts = texts.str.strip_chars()
    parts = texts.str.replace(_POINT, "").str.extract_groups(_PAIR).struct.unnest()
    first = degrees_in(parts["first"].str.strip_chars_end(",;"))
    second = degrees_in(parts["second"])
    is_reversed = texts.str.contains(_POINT) | parts["first"].str.contains("[EW]")
    places = pl.DataFrame(
        {
            "latitude": second.zip_with(is_reversed, first),
            "longitude": first.zip_with(is_reversed, second),
        }
    )
    return places.select(pl.when(first.is_not_null() & second.is_not_null()).then(pl.all()))
