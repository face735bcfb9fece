"""Numbers as people write them: 1,234.5 and 1.234,5, with currency and percent signs."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

Mark = Literal[".", ","]

MISSING = [
    *("", "-", "--", "---", "\u2013", "\u2014", "?", ".", "..", "...", "\\n"),
    *("na", "n/a", "n.a.", "n.a", "n/d", "n.d.", "nan", "<na>", "nat", "null", "(null)", "nil"),
    *("none", "missing", "(blank)", "not available"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
]
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
_CURRENCY = rf"(?:[A-Z]{{0,2}}\$|\p{{Sc}}|{_CODES}|kr\.?|zł|Kč|Rs\.?)"
_SIGNS = rf"^([+-]?){_CURRENCY}\s*|\s*(?:{_CURRENCY}|%)$"
_LOOKALIKES = {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%"}  # full-width
_LOOKALIKES |= {"\u2212": "-", "\u2013": "-"}
_TWO_FACED = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_GAPS = "\\s'\u2019"  # Spaces and apostrophes only ever separate thousands.


def _parse(cells: pl.Series, mark: Mark) -> pl.Series:
    point, group = (r"\.", f"[,{_GAPS}]") if mark == "." else (",", f"[.{_GAPS}]")
    whole = rf"[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}|\d*"
    plain = cells.str.replace_all(group, "").str.replace(point, ".").cast(pl.Float64, strict=False)
    valid = cells.str.contains(rf"(?i)^[+-]?(({whole})({point}\d*)?(e[+-]?\d+)?|inf(inity)?)$")
    return plain.set(~valid.fill_null(False), None)


def is_missing(cells: pl.Series) -> pl.Series:
    """Which text cells are null, blank, or a usual spelling of "no value"."""
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)


def _bare(cells: pl.Series) -> pl.Series:
    """Cells without padding or signs, and null where they are missing."""
    cells = cells.str.strip_chars()
    missing = is_missing(cells)
    cells = cells.str.replace(r"^'|^=\"(.*)\"$", "$1")  # how spreadsheets mark a number as text
    cells = cells.str.replace_many(_LOOKALIKES).str.replace_all(_SIGNS, "$1")
    # Accountants write a negative number in brackets, or with the sign behind.
    cells = cells.str.replace(r"^\((.*)\)$|^(.*\d)-$", "-$1$2").str.replace_all(_SIGNS, "$1")
    return cells.set(missing, None)


@dataclass(frozen=True)
class Misfits:
    """The cells that are neither missing nor numbers, under one decimal mark."""

    count: int = 0
    first: str = ""  # the first of them, and where it is

    def __add__(self, later: "Misfits") -> "Misfits":
        return Misfits(self.count + later.count, self.first or later.first)


@dataclass(frozen=True)
class Evidence:
    """How a column's cells read under each decimal mark."""

    filled: int = 0
    under_point: Misfits = Misfits()
    under_comma: Misfits = Misfits()
    two_faced: str = ""  # a cell, such as 1,234, that is a different number under each

    def __add__(self, later: "Evidence") -> "Evidence":
        return Evidence(
            self.filled + later.filled,
            self.under_point + later.under_point,
            self.under_comma + later.under_comma,
            self.two_faced or later.two_faced,
        )

    def misfits(self, mark: Mark) -> Misfits:
        return self.under_point if mark == "." else self.under_comma

    @property
    def mark(self) -> Mark | None:
        """The mark that fits more cells, if one does."""
        lead = self.under_comma.count - self.under_point.count
        return "." if lead > 0 else "," if lead < 0 else None

    @property
    def mostly_numbers(self) -> bool:
        return 5 * min(self.under_point.count, self.under_comma.count) <= self.filled


def _read_plain(cells: pl.Series, mark: Mark, file: str) -> tuple[pl.Series, Evidence] | None:
    """The quick way, for the usual column: nothing but digits and `mark`, and missing cells."""
    if mark == "," and cells.str.contains(".", literal=True).any():
        return None
    pointed = cells if mark == "." else cells.str.replace(",", ".", literal=True)
    numbers = pointed.cast(pl.Float64, strict=False).fill_nan(None)
    if numbers.has_nulls() and not is_missing(cells.filter(numbers.is_null()).unique()).all():
        return None
    marked = cells.str.contains(mark, literal=True) & numbers.is_not_null()
    if not marked.any():
        return numbers, Evidence(numbers.count())
    # One cell such as 1.5, which is not a thousand and something, rules out the other mark.
    shown = cells.filter(marked)
    if all(some.str.contains(_TWO_FACED).all() for some in (shown[:16], shown)):
        return numbers, Evidence(numbers.count(), two_faced=shown[0])
    other = Misfits(len(shown), f"{shown[0]!r} in {file}")
    under = (Misfits(), other) if mark == "." else (other, Misfits())
    return numbers, Evidence(numbers.count(), *under)


def read_numbers(
    cells: pl.Series, mark: Mark, file: str = "", start: int = 0
) -> tuple[pl.Series, Evidence]:
    """Text cells as Float64, null where they are not numbers. `start` rows came before."""
    if plain := _read_plain(cells, mark, file):
        return plain
    bare = _bare(cells)
    by_point, by_comma = _parse(bare, "."), _parse(bare, ",")

    def misfits(numbers: pl.Series) -> Misfits:
        rows = (numbers.is_null() & bare.is_not_null()).arg_true()
        if rows.is_empty():
            return Misfits()
        return Misfits(
            len(rows), f"{cells[rows[0]][:40]!r} in data row {start + rows[0] + 1} of {file}"
        )

    two_faced = cells.filter(by_point != by_comma)
    evidence = Evidence(
        bare.count(), misfits(by_point), misfits(by_comma), two_faced[0] if len(two_faced) else ""
    )
    return by_point if mark == "." else by_comma, evidence


def are_numbers(cells: list[str]) -> list[bool | None]:
    """For each cell, whether it is a number under either mark; None if it is missing."""
    bare = _bare(pl.Series(cells, dtype=pl.String))
    numbers = _parse(bare, ".").is_not_null() | _parse(bare, ",").is_not_null()
    return numbers.set(bare.is_null(), None).to_list()
