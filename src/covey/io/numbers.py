"""Numbers as people write them: 1,234.5 and 1.234,5, with currency and percent signs."""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa

from covey.io.arrow import as_text, distinct_texts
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
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # a number under either mark
_SIMPLE, _NUMERAL = re.compile(r"-?[0-9]+([.,][0-9]+)?"), re.compile(r"(?i)\d|inf")
_FEW = 64  # cells, which Python gets through sooner than Polars starts; a judgement
_STACK_CELLS = 2**16  # Columns are cast together up to this size, which stays in cache.
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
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
class NonNumbers:
    """The cells that are neither missing nor numbers, under one decimal mark."""

    count: int = 0
    first: str = ""  # the first of them, and where it is

    def __add__(self, later: "NonNumbers") -> "NonNumbers":
        return (
            NonNumbers(self.count + later.count, self.first or later.first) if later.count else self
        )


@dataclass(frozen=True)
class NumberEvidence:
    """How a column's cells read under each decimal mark."""

    filled: int = 0
    under_point: NonNumbers = NonNumbers()
    under_comma: NonNumbers = NonNumbers()
    ambiguous: str = ""  # a cell, such as 1,234, that is a different number under each

    def __add__(self, later: "NumberEvidence") -> "NumberEvidence":
        return NumberEvidence(
            self.filled + later.filled,
            self.under_point + later.under_point,
            self.under_comma + later.under_comma,
            self.ambiguous or later.ambiguous,
        )

    def non_numbers(self, mark: Mark) -> NonNumbers:
        return self.under_point if mark == "." else self.under_comma

    @property
    def mark(self) -> Mark | None:
        """The mark that fits more cells, if one does."""
        lead = self.under_comma.count - self.under_point.count
        return "." if lead > 0 else "," if lead < 0 else None

    @property
    def mostly_numbers(self) -> bool:
        """Four filled cells in five are, which is a judgement."""
        return 5 * min(self.under_point.count, self.under_comma.count) <= self.filled


def common_mark(evidence: Mapping[str, NumberEvidence]) -> Mark | None:
    """The decimal mark of the columns that show theirs, if they agree."""
    shown = {found.mark for found in evidence.values() if found.mostly_numbers and found.mark}
    return shown.pop() if len(shown) == 1 else None


def _read_any(cells: pa.Array, mark: Mark, file: str, start: int) -> tuple[Array, NumberEvidence]:
    """One column, in any spelling."""
    texts, which = distinct_texts(cells)
    filled, by_point, by_comma = _under_each_mark(texts)

    def non_numbers(numbers: Array) -> NonNumbers:
        wrong = (filled & np.isnan(numbers))[which]
        if not wrong[row := int(wrong.argmax())]:
            return NonNumbers()
        place = f"{texts[int(which[row])][:40]!r} in data row {start + row + 1} of {file}"
        return NonNumbers(int(np.count_nonzero(wrong)), place)

    ambiguous = np.flatnonzero((by_point < by_comma) | (by_point > by_comma))
    evidence = NumberEvidence(
        int(np.count_nonzero(filled[which])),
        non_numbers(by_point),
        non_numbers(by_comma),
        texts[int(ambiguous[0])] if len(ambiguous) else "",
    )
    return (by_point if mark == "." else by_comma)[which], evidence


def _end_to_end(columns: list[pa.Array], mark: Mark) -> tuple[pl.Series, list[int]]:
    """The columns as one, with `mark` made the point; and the positions of those that have it.

    This works on Arrow's bytes, since doing it cell by cell takes as long as the cast itself.
    """
    if {cells.type for cells in columns} != {pa.string()}:
        columns = [as_text(cells).cast(pa.large_string()) for cells in columns]
    joined = as_text(pa.concat_arrays(columns)).cast(pa.large_string())
    _, offsets, content = joined.buffers()
    data = content.to_pybytes() if mark == "." else content.to_pybytes().translate(_SWAP_MARKS)
    ends = np.frombuffer(offsets, np.int64, len(joined) + 1)[:: len(columns[0])].tolist()
    spans = enumerate(itertools.pairwise(ends))
    marked = [at for at, span in spans if data.find(b".", *span) >= 0]
    pointed = pa.LargeStringArray.from_buffers(len(joined), offsets, pa.py_buffer(data))
    return pl.Series(pointed), marked


def _first_in_columns(places: Array, rows: int) -> dict[int, int]:
    """Of places in columns of so many rows, end to end: the first row in each column."""
    columns, first = np.unique(places // rows, return_index=True)
    return dict(zip(columns.tolist(), (places[first] % rows).tolist(), strict=True))


def _cast(
    columns: list[pa.Array], mark: Mark, file: str
) -> Iterator[tuple[Array, NumberEvidence] | None]:
    """Polars' own cast of all the columns at once; None for one with a cell that it refuses."""
    rows, (text, marked) = len(columns[0]), _end_to_end(columns, mark)
    values = text.cast(pl.Float64, strict=False).to_numpy().reshape(-1, rows)
    gaps = np.flatnonzero(np.isnan(values))
    filled = rows - np.bincount(gaps // rows, minlength=len(columns))
    odd = np.zeros(len(columns), bool)
    if len(gaps):
        # Swapped marks would hide a spelling such as "n.a.", which then takes the general path.
        texts, which = distinct_texts(text.gather(gaps).to_arrow())
        odd[gaps[~is_missing(texts).to_numpy()[which]] // rows] = True

    # One cell such as 1.5, which cannot be a thousand and something, rules out the other mark.
    # Most columns have one among their first cells.
    decisive, ambiguous = dict[int, int](), dict[int, int]()
    for length in (min(16, rows), rows):
        if unsure := [at for at in marked if not odd[at] and at not in decisive]:
            places = np.add.outer(np.array(unsure) * rows, np.arange(length)).ravel()
            places = places[text.gather(places).str.contains(".", literal=True).to_numpy()]
            either = text.gather(places).str.contains(_AMBIGUOUS).to_numpy()
            decisive |= _first_in_columns(places[~either], rows)
            ambiguous = _first_in_columns(places[either], rows)

    fractions = np.count_nonzero(values > np.floor(values), axis=1).tolist()
    for at, count in enumerate(filled.tolist()):
        if odd[at]:
            yield None
        elif at in decisive:
            cell = str(columns[at][decisive[at]])
            other = NonNumbers(max(fractions[at], 1), f"{cell!r} in {file}")
            under_marks = (NonNumbers(), other) if mark == "." else (other, NonNumbers())
            yield values[at], NumberEvidence(count, *under_marks)
        else:
            cell = str(columns[at][ambiguous[at]]) if at in ambiguous else ""
            yield values[at], NumberEvidence(count, ambiguous=cell)


def read_numbers(
    columns: list[pa.Array], mark: Mark, file: str = "", start: int = 0
) -> Iterator[tuple[Array, NumberEvidence]]:
    """Each column's cells as numbers, and NaN where they are none. `start` rows came before."""
    width = max(1, _STACK_CELLS // len(columns[0]))
    for first in range(0, len(columns), width):
        stack = columns[first : first + width]
        for cells, plain in zip(stack, _cast(stack, mark, file), strict=True):
            yield plain or _read_any(cells, mark, file, start)


def are_numbers(cells: list[str]) -> list[bool | None]:
    """For each cell, whether it is a number under either mark; None if it is missing."""
    kinds = {cell: None if is_blank(cell) else bool(_SIMPLE.fullmatch(cell)) for cell in cells}
    if unsure := [cell for cell, kind in kinds.items() if kind is False and _NUMERAL.search(cell)]:
        _, by_point, by_comma = _under_each_mark(pl.Series(unsure))
        kinds.update(zip(unsure, (~np.isnan(np.fmax(by_point, by_comma))).tolist(), strict=True))
    return [kinds[cell] for cell in cells]
