"""Numbers as people write them: 1,234.5 and 1.234,5, with currency and percent signs."""

import functools
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa

from covey.io.strings import Strings, distinct_texts
from covey.kernels.tiles import Array

Mark = Literal[".", ","]

_MISSING = {
    *("", "-", "--", "---", "\u2013", "\u2014", "?", ".", "..", "...", "\\n"),
    *("na", "n/a", "n.a.", "n.a", "n/d", "n.d.", "nan", "<na>", "nat", "null", "(null)", "nil"),
    *("none", "missing", "(blank)", "not available"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
_CURRENCY = rf"(?:[A-Z]{{0,2}}\$|\p{{Sc}}|{_CODES}|kr\.?|zł|Kč|Rs\.?)"
_SIGNS = rf"^([+-]?){_CURRENCY}\s*|\s*(?:{_CURRENCY}|%)$"
_LOOKALIKES = {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%"}  # full-width
_LOOKALIKES |= {"\u2212": "-", "\u2013": "-"}
_TWO_FACED = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_SIMPLE, _NUMERAL = re.compile(r"-?[0-9]+([.,][0-9]+)?"), re.compile(r"(?i)\d|inf")
_FEW = 64  # cells, which Python gets through sooner than Polars starts
_GAPS = "\\s'\u2019"  # Spaces and apostrophes only ever separate thousands.


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, or a usual spelling of "no value"."""
    return cell.strip().lower() in _MISSING


def _blank(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().str.to_lowercase().is_in(sorted(_MISSING)).fill_null(True)


def _parse(cells: pl.Expr, mark: Mark) -> pl.Expr:
    point, group = (r"\.", f"[,{_GAPS}]") if mark == "." else (",", f"[.{_GAPS}]")
    whole = rf"[1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]*"
    plain = cells.str.replace_all(group, "").str.replace(point, ".").cast(pl.Float64, strict=False)
    valid = rf"(?i)^[+-]?(({whole})({point}[0-9]*)?(e[+-]?[0-9]+)?|inf(inity)?)$"
    return pl.when(cells.str.contains(valid)).then(plain).alias(mark)


@functools.cache
def _expressions() -> tuple[pl.Expr, pl.Expr, list[pl.Expr]]:
    """Of text: which cells are missing; the rest without padding or signs; and those as numbers."""
    cells = pl.first()
    # Spreadsheets have two ways to mark a number as text.
    bare = cells.str.strip_chars().str.replace(r"^'|^=\"(.*)\"$", "$1")
    bare = bare.str.replace_many(_LOOKALIKES).str.replace_all(_SIGNS, "$1")
    # Accountants write a negative number in brackets, or with the sign behind.
    bare = bare.str.replace(r"^\((.*)\)$|^(.*\d)-$", "-$1$2").str.replace_all(_SIGNS, "$1")
    return _blank(cells), bare, [_parse(cells, "."), _parse(cells, ",")]


def is_missing(cells: pl.Series) -> pl.Series:
    """Which text cells are null or blank."""
    return cells.to_frame().select_seq(_expressions()[0]).to_series()


def _under_each_mark(cells: pl.Series) -> tuple[Array, Array, Array]:
    """Which cells are filled, and their values with a decimal point and with a decimal comma."""
    if len(cells) <= _FEW and not _NUMERAL.search("".join(texts := cells.to_list())):
        nothing = np.full(len(cells), np.nan)
        return np.array([not is_blank(text) for text in texts], bool), nothing, nothing
    _, bare, parsers = _expressions()
    by_point, by_comma = cells.to_frame().select_seq(bare).select_seq(parsers)
    return ~is_missing(cells).to_numpy(), by_point.to_numpy(), by_comma.to_numpy()


@dataclass(frozen=True)
class Misfits:
    """The cells that are neither missing nor numbers, under one decimal mark."""

    count: int = 0
    first: str = ""  # the first of them, and where it is

    def __add__(self, later: "Misfits") -> "Misfits":
        return Misfits(self.count + later.count, self.first or later.first) if later.count else self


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


def read_plain(cells: pa.Array, mark: Mark, file: str) -> tuple[Array, Evidence] | None:
    """The quick way, for the usual column: nothing but digits and `mark`, and missing cells."""
    text = Strings.of(cells)
    filled = text.ending_in_digits()
    others = ~filled & (text.lengths > 0)
    if others.any() and not all(is_blank(c.as_py() or "") for c in text.only(others).unique()):
        return None
    marks = text.count(mark)
    if mark == "," and text.count("."):
        return None
    pointed = text if mark == "." else text.replacing(",", ".")
    try:
        if len(filled) > _FEW**2:  # Failing is slow, so a column of dates should do it early.
            pointed.as_floats(filled[:_FEW])
        numbers = pointed.as_floats(filled)
    except pa.ArrowInvalid:
        return None
    count = int(np.count_nonzero(filled))
    if not marks:
        return numbers, Evidence(count)
    # One cell such as 1.5, which is not a thousand and something, rules out the other mark.
    first = (cell for at in np.flatnonzero(filled[:_FEW]).tolist() if mark in (cell := text[at]))
    if not (witness := next((cell for cell in first if not re.match(_TWO_FACED, cell)), "")):
        shown = pl.Series(text.only(filled)).drop_nulls()
        if (shown := shown.filter(shown.str.contains(mark, literal=True))).is_empty():
            return numbers, Evidence(count)
        if (doubtful := shown.str.contains(_TWO_FACED)).all():
            return numbers, Evidence(count, two_faced=shown[0])
        witness = shown.filter(~doubtful)[0]
    other = Misfits(min(marks, count), f"{witness!r} in {file}")
    return numbers, Evidence(count, *((Misfits(), other) if mark == "." else (other, Misfits())))


def read_numbers(
    cells: pa.Array, mark: Mark, file: str = "", start: int = 0
) -> tuple[Array, Evidence]:
    """Text cells as numbers, and NaN where they are none. `start` rows came before."""
    if plain := read_plain(cells, mark, file):
        return plain
    texts, which = distinct_texts(cells)
    filled, by_point, by_comma = _under_each_mark(texts)

    def misfits(numbers: Array) -> Misfits:
        wrong = (filled & np.isnan(numbers))[which]
        if not wrong[row := int(wrong.argmax())]:
            return Misfits()
        place = f"{texts[int(which[row])][:40]!r} in data row {start + row + 1} of {file}"
        return Misfits(int(np.count_nonzero(wrong)), place)

    two_faced = np.flatnonzero((by_point < by_comma) | (by_point > by_comma))
    evidence = Evidence(
        int(np.count_nonzero(filled[which])),
        misfits(by_point),
        misfits(by_comma),
        texts[int(two_faced[0])] if len(two_faced) else "",
    )
    return (by_point if mark == "." else by_comma)[which], evidence


def are_numbers(cells: list[str]) -> list[bool | None]:
    """For each cell, whether it is a number under either mark; None if it is missing."""
    kinds = {cell: None if is_blank(cell) else bool(_SIMPLE.fullmatch(cell)) for cell in cells}
    if unsure := [cell for cell, kind in kinds.items() if kind is False and _NUMERAL.search(cell)]:
        _, by_point, by_comma = _under_each_mark(pl.Series(unsure))
        kinds.update(zip(unsure, (~np.isnan(np.fmax(by_point, by_comma))).tolist(), strict=True))
    return [kinds[cell] for cell in cells]
