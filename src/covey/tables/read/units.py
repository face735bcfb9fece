"""What is written beside a number: a currency, a unit such as kg, or a multiplier such as K."""

import math
import re

import polars as pl

from covey.engine.arrays import Array
from covey.tables import vocabulary

_CODES = "|".join(sorted(vocabulary.CELLS["currency"])).upper()
CURRENCY = rf"(?:[A-Z]{{0,2}}\$|\p{{Sc}}|{_CODES}|kr\.?|zł|Kč|Rs\.?)"
_MEASURES = {unit: sizes for sizes in vocabulary.UNITS.values() for unit in sizes}
_SUFFIXES = "|".join(map(re.escape, [*vocabulary.MULTIPLIERS, *_MEASURES])).replace("\\ ", " ")
_SUFFIXED = rf"^(?<number>.*\d)\s*(?<suffix>{_SUFFIXES})$"
# A seat, a flat or a product may be 12B, 123456K or 100K. Only the last is likely to be an amount.
_CODE = r"^(\d+B|\d{5,}[A-Za-z])$"
_FEET_AND_INCHES = (
    r"^(?<feet>\d)\s*(?:['\u2019\u2032]|ft\.?)\s*"
    r"(?<inches>(?:0?\d|1[01])(?:\.\d+)?)\s*(?:[\"\u201d\u2033]|''|in\.?)?$"
)


def is_currency(unit: str) -> bool:
    return unit != "%" and unit not in _MEASURES


def conversion(unit: str, wanted: str) -> float:
    """Return how many of the `wanted` unit make one `unit`, or NaN if no fixed number does."""
    if unit == wanted:
        return 1.0
    sizes = _MEASURES.get(wanted, {})
    return sizes[unit] / sizes[wanted] if unit in sizes else math.nan


def signs_in(texts: pl.Series) -> pl.Series:
    """Return each cell's currency or percent sign, or null if it has none."""
    return texts.str.extract(f"({CURRENCY}|%)").replace(vocabulary.CURRENCY_SIGNS)


def split_suffixes(bare: pl.Series, signs: pl.Series) -> tuple[pl.Series, Array, pl.Series]:
    """Return the cells without their suffixes, what those multiply by, and each cell's unit.

    The `signs` have been taken off the `bare` cells already.
    """
    is_code = bare.str.contains(_CODE) & signs.is_null()
    parts = bare.set(is_code, None).str.extract_groups(_SUFFIXED).struct.unnest()
    suffixes = parts["suffix"]
    is_millions = ((suffixes == "m") & signs.is_not_null()).fill_null(False)  # as in £3.4m
    suffixes = suffixes.set(is_millions, "M")
    factors = suffixes.replace_strict(vocabulary.MULTIPLIERS, default=1.0, return_dtype=pl.Float64)
    units = suffixes.set((factors != 1), None)
    return parts["number"].fill_null(bare), factors.to_numpy(), signs.fill_null(units)


def heights_in_inches(texts: pl.Series) -> pl.Series:
    """Return the inches in each cell that is written as 5'3" is, and null for any other."""
    parts = (
        texts.str.extract_groups(_FEET_AND_INCHES).struct.unnest().cast(pl.Float64, strict=False)
    )
    return 12 * parts["feet"] + parts["inches"]
