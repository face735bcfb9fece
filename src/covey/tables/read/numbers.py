"""Numbers as people write them: 1,234.5 and 1.234,5, with currency and percent signs."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.tables import vocabulary
from covey.tables.read.arrow import as_text, distinct_texts
from covey.tables.read.notes import StrayCell, excerpt

Mark = Literal[".", ","]

_CODES = "|".join(sorted(vocabulary.CELLS["currency"])).upper()
_CURRENCY = rf"(?:[A-Z]{{0,2}}\$|\p{{Sc}}|{_CODES}|kr\.?|zł|Kč|Rs\.?)"
_SIGNS = rf"^([+-]?){_CURRENCY}\s*|\s*(?:{_CURRENCY}|%)$"
_LOOKALIKES = {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%"}  # full-width
_LOOKALIKES |= {"\u2212": "-", "\u2013": "-"}
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # a number under either mark
_BOUND = r"^\s*[<>≤≥]=?\s*"
_UNDETECTED = rf"(?i)^\s*{vocabulary.PATTERNS['undetected']}\s*$"
_STACK_CELLS = 2**16  # Columns are cast together up to this size, which stays in cache.
_GAPS = "\\s'\u2019"  # Spaces and apostrophes only ever separate thousands.


def is_blank(cell: str) -> bool:
    """Return whether a cell is empty, or a usual spelling of "no value"."""
    return cell.strip().lower() in vocabulary.CELLS["missing"]


# A longer cell is neither a number nor a word for missing, and is not copied to find that out.
_LONGEST_VALUE = 1000  # The largest float has 309 digits.


def _blank(cells: pl.Expr) -> pl.Expr:
    start = cells.str.strip_chars().str.head(_LONGEST_VALUE)
    return start.str.to_lowercase().is_in(sorted(vocabulary.CELLS["missing"])).fill_null(True)


def _parse(cells: pl.Expr, mark: Mark) -> pl.Expr:
    point, group = (r"\.", f"[,{_GAPS}]") if mark == "." else (",", f"[.{_GAPS}]")
    whole = rf"[1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]*"
    plain = cells.str.replace_all(group, "").str.replace(point, ".").cast(pl.Float64, strict=False)
    valid = rf"(?i)^[+-]?(({whole})({point}[0-9]*)?(e[+-]?[0-9]+)?|inf(inity)?)$"
    return pl.when(cells.str.contains(valid)).then(plain).alias(mark)


@functools.cache
def _expressions() -> tuple[pl.Expr, pl.Expr, list[pl.Expr]]:
    """Return expressions for missing cells, for text without signs, and for each mark's number."""
    cells = pl.first()
    # Spreadsheets have two ways to mark a number as text.
    bare = cells.str.strip_chars().str.replace(r"^'|^=\"(.*)\"$", "$1")
    bare = bare.str.replace_many(_LOOKALIKES).str.replace_all(_SIGNS, "$1")
    # Accountants write a negative number in brackets, or with the sign behind.
    bare = bare.str.replace(r"^\((.*)\)$|^(.*\d)-$", "-$1$2").str.replace_all(_SIGNS, "$1")
    return _blank(cells), bare, [_parse(cells, "."), _parse(cells, ",")]


def is_missing(cells: pl.Series) -> pl.Series:
    """Return which text cells are null or blank."""
    return cells.to_frame().select_seq(_expressions()[0]).to_series()


@dataclass(frozen=True)
class _ParsedCells:
    """What each cell is under either decimal mark."""

    filled: Array
    by_point: Array  # its value if the point is the decimal mark
    by_comma: Array
    bound: Array  # whether it is a limit, as <0.5 is
    percent: Array

    def __iter__(self) -> Iterator[Array]:
        return iter(vars(self).values())


def _in_any_spelling(texts: pl.Series, limits: bool) -> _ParsedCells:
    _, bare, parsers = _expressions()
    texts = texts.set(texts.str.strip_chars().str.len_bytes() > _LONGEST_VALUE, "long text")
    unbound = texts.str.replace(_UNDETECTED, "0").str.replace(_BOUND, "") if limits else texts
    values = unbound.to_frame().select_seq(bare).select_seq(parsers).to_numpy(writable=True)
    # Half the detection limit is the usual stand-in (Hornung and Reed, 1990).
    below_limit = texts.str.contains(r"^\s*[<≤]").to_numpy()
    values[below_limit[:, None] & (values > 0)] /= 2
    bound = (unbound != texts).to_numpy() & ~np.isnan(values).all(axis=1)
    percent = texts.str.contains("%", literal=True).to_numpy()
    return _ParsedCells(~is_missing(texts).to_numpy(), values[:, 0], values[:, 1], bound, percent)


def _read(column: pa.Array, limits: bool = False) -> _ParsedCells:
    """Read each different cell once, by Polars' cast if it is plain, as most are."""
    cells, which = distinct_texts(column)
    point, comma = (cells.str.contains(mark, literal=True).to_numpy() for mark in ".,")
    pointed = cells.str.replace(",", ".", literal=True) if comma.any() else cells
    values = pointed.cast(pl.Float64, strict=False).to_numpy()
    thousands = np.full(len(cells), np.nan)
    ambiguous = cells.str.contains(_AMBIGUOUS).to_numpy()
    thousands[ambiguous] = np.round(1000 * values[ambiguous])
    found = _ParsedCells(
        filled=(cells != "").to_numpy(writable=True),
        by_point=np.where(comma, thousands, values),
        by_comma=np.where(point, thousands, values),
        bound=np.zeros(len(cells), bool),
        percent=np.zeros(len(cells), bool),
    )
    odd = np.flatnonzero(found.filled & np.isnan(values))
    if len(odd):
        for every, part in zip(found, _in_any_spelling(cells[odd], limits), strict=True):
            every[odd] = part
    return _ParsedCells(*(part.take(which) for part in found))


@dataclass(frozen=True)
class NonNumbers:
    """The cells that are neither missing nor numbers, under one decimal mark."""

    count: int = 0
    first: StrayCell | None = None

    def __add__(self, later: "NonNumbers") -> "NonNumbers":
        return NonNumbers(self.count + later.count, self.first or later.first)


@dataclass(frozen=True)
class NumberEvidence:
    """How a column's cells read under each decimal mark."""

    filled: int = 0
    under_point: NonNumbers = NonNumbers()
    under_comma: NonNumbers = NonNumbers()
    ambiguous: str = ""  # a cell, such as 1,234, that is a different number under each
    bounds: int = 0  # cells such as <0.5
    percent: bool = False  # whether any has the sign

    def __add__(self, later: "NumberEvidence") -> "NumberEvidence":
        return NumberEvidence(
            self.filled + later.filled,
            self.under_point + later.under_point,
            self.under_comma + later.under_comma,
            self.ambiguous or later.ambiguous,
            self.bounds + later.bounds,
            self.percent or later.percent,
        )

    def non_numbers(self, mark: Mark) -> NonNumbers:
        return self.under_point if mark == "." else self.under_comma

    @property
    def mark(self) -> Mark | None:
        """The mark that fits more cells, if one does."""
        if self.under_point.count == self.under_comma.count:
            return None
        return "." if self.under_point.count < self.under_comma.count else ","

    def mark_beside_stored(self, stated: Mark | None) -> Mark:
        """Return the mark to write stored numbers with, in a column whose other cells are these."""
        if not (self.mark or self.ambiguous):
            return "."
        return stated or self.mark or "."

    @property
    def mostly_numbers(self) -> bool:
        """Whether four filled cells in five are numbers. The share is a judgement."""
        others = min(self.under_point.count, self.under_comma.count)
        only_bounds = 0 < self.bounds == self.filled - others  # <30 and >30 are two classes.
        return 5 * others <= self.filled and not only_bounds


def common_mark(evidence: Mapping[str, NumberEvidence]) -> Mark | None:
    """Return the decimal mark of the columns that show theirs, if they agree."""
    shown = {found.mark for found in evidence.values() if found.mostly_numbers and found.mark}
    return shown.pop() if len(shown) == 1 else None


def _read_together(
    columns: list[pa.Array], mark: Mark, file: str, start: int, limits: bool
) -> Iterator[tuple[Array, NumberEvidence]]:
    """Read columns end to end, because each call to Polars costs as much as thousands of cells."""
    text = pa.concat_arrays([as_text(cells) for cells in columns])
    read = _ParsedCells(*(part.reshape(len(columns), -1) for part in _read(text, limits)))
    by_point, by_comma = read.by_point, read.by_comma
    n_filled = read.filled.sum(axis=1)
    n_bounds = read.bound.sum(axis=1)
    n_percent = read.percent.sum(axis=1)
    wrong_by_point = read.filled & np.isnan(by_point)
    wrong_by_comma = read.filled & np.isnan(by_comma)
    ambiguous = (by_point < by_comma) | (by_point > by_comma)

    def non_numbers(cells: pa.Array, wrong: Array) -> NonNumbers:
        row = int(wrong.argmax())
        if not wrong[row]:
            return NonNumbers()
        first = StrayCell(excerpt(str(cells[row])[:40]), start + row + 1, file)
        return NonNumbers(int(np.count_nonzero(wrong)), first)

    for at, cells in enumerate(columns):
        evidence = NumberEvidence(
            int(n_filled[at]),
            non_numbers(cells, wrong_by_point[at]),
            non_numbers(cells, wrong_by_comma[at]),
            str(cells[int(ambiguous[at].argmax())]) if ambiguous[at].any() else "",
            int(n_bounds[at]),
            bool(n_percent[at]),
        )
        yield (by_point if mark == "." else by_comma)[at], evidence


def read_numbers(
    columns: list[pa.Array], mark: Mark, file: str = "", start: int = 0, limits: bool = True
) -> Iterator[tuple[Array, NumberEvidence]]:
    """Yield each column's numbers, with NaN for other cells. `start` rows of `file` came first."""
    width = max(1, _STACK_CELLS // len(columns[0]))
    for first in range(0, len(columns), width):
        yield from _read_together(columns[first : first + width], mark, file, start, limits)


def are_numbers(cells: list[str]) -> list[bool | None]:
    """Return whether each cell is a number under either mark, or None if it is missing."""
    filled, by_point, by_comma, *_ = _read(pl.Series(cells, dtype=pl.String).to_arrow(), True)
    numbers = np.full(len(cells), None)
    numbers[filled] = ~np.isnan(np.fmax(by_point, by_comma))[filled]
    return numbers.tolist()


def numbers_in(rows: pl.DataFrame) -> Array:
    """Return the (n, d) numbers, each column under the mark that fits more of its cells."""
    columns = []
    for cells in rows:
        _, by_point, by_comma, *_ = _read(cells.to_arrow())
        columns.append(min(by_point, by_comma, key=lambda values: np.isnan(values).sum()))
    return np.stack(columns, axis=1)
