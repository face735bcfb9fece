"""How each part of a declaration is written in a codebook's cell, and read back.

A codebook passes through spreadsheets, which retype numbers, dates and truth values as their
language has them.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

from covey.errors import InputError
from covey.tables.columns.declarations import (
    HEAVIEST,
    LIGHTEST,
    Declaration,
    DeclaredUse,
    known_role,
)
from covey.tables.columns.words import truth, word_code
from covey.wording import number_text

USES: tuple[DeclaredUse, ...] = get_args(DeclaredUse)

# A spreadsheet makes dates of MARCH1 and May-19.
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_LIKE_A_DATE = re.compile(rf"(?i)({_MONTHS})[a-z]*\W*\d[\W\d]*")
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_ONE_COMMA = re.compile(r"-?\d+,\d+")


def guarded(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run, or turn into a value."""
    is_word = text[:1].isalpha() and not _LIKE_A_DATE.fullmatch(text)
    is_truth = len(text) > 3 and not math.isnan(truth(text))
    return f"'{text}" if text and (is_truth or not is_word) else text


def unguarded(cell: str) -> str:
    return cell.removeprefix("'")


def _plain(text: str) -> str:
    return " ".join(re.split(r"[\s_-]+", text.casefold()))


def _number(text: str) -> float:
    """Return NaN for text that is no number."""
    try:
        return float(text.replace("\N{MINUS SIGN}", "-").replace(",", "."))
    except ValueError:
        return math.nan


def _on_one_line(text: str) -> str:
    return " ".join(text.replace("\0", " ").split())


def _read_role(text: str) -> str:
    return known_role(text) or _plain(text)


def _read_use(text: str) -> str:
    if _plain(text) not in USES:
        raise InputError(f"Write one of: {', '.join(USES)}.")
    return _plain(text)


def _read_weight(text: str) -> float:
    if _IN_THOUSANDS.fullmatch(text):
        raise InputError("Its comma may mark decimals or thousands. Write it without one.")
    weight = _number(text)
    if weight != 0 and not LIGHTEST <= weight <= HEAVIEST:
        raise InputError(f"Write 0, or a number from {LIGHTEST:f} to {HEAVIEST:,.0f}, such as 0.5.")
    return weight


def _read_codes(text: str) -> tuple[float, ...]:
    if _plain(text) == "none":
        return ()
    if _ONE_COMMA.fullmatch(text):
        raise InputError(
            f"Write {text.replace(',', '; ')} for two codes, or {text.replace(',', '.')} for one."
        )
    separators = r"[;\s]+" if ";" in text else r"[,\s]+"
    codes = {_number(part.strip(",")) for part in re.split(separators, text) if part}
    if not all(map(math.isfinite, codes)):
        raise InputError("Write numbers with semicolons between them, as in 98; 99.")
    return tuple(sorted(codes))


def _write_codes(codes: tuple[float, ...]) -> str:
    text = "; ".join(map(number_text, codes))
    # One whole number is the same in every language.
    return text if re.fullmatch(r"-?\d{1,9}", text) else guarded(text)


def _read_order(text: str) -> tuple[str, ...]:
    # A level such as "<18" has the sign too, but not between spaces.
    order = tuple(level.strip() for level in text.split(" < " if " < " in text else "<"))
    if len(order) < 2 or not all(order):
        raise InputError("Write the levels from the lowest, as in low < mid < high.")
    if len(set(map(word_code, order))) < len(order):
        raise InputError("It has a level twice. Write each once.")
    return order


def _read_total(text: str) -> bool:
    if math.isnan(truth(text)):
        raise InputError("Write yes or no.")
    return bool(truth(text))


@dataclass(frozen=True)
class Cell:
    """One column of a codebook."""

    heading: str
    read: Callable[[str], Any]  # a filled cell. Its InputError says how to mend the cell.
    write: Callable[[Any], str]


# By the field of `Declaration` that each holds.
CELLS = {
    "role": Cell("role", _read_role, str),
    "use": Cell("use", _read_use, str),
    "weight": Cell("weight", _read_weight, number_text),
    "label": Cell("label", _on_one_line, lambda label: guarded(_on_one_line(label))),
    "missing_codes": Cell("missing", _read_codes, _write_codes),
    "order": Cell("order", _read_order, lambda order: guarded(" < ".join(order))),
    "total": Cell("total", _read_total, lambda total: "yes" if total else "no"),
}
NAME_HEADING = "column"


def written(decided: Declaration, field: str) -> str:
    """Return the cell that holds one field."""
    value = getattr(decided, field)
    return "" if value is None else CELLS[field].write(value)
