"""Numbers as people write them: 1,234.5 and 1.234,5, with signs and units."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.tables import vocabulary
from covey.tables.read.arrow import as_text, distinct_texts
from covey.tables.read.coordinates import DEGREE, degrees_in
from covey.tables.read.notes import StrayCell, excerpt
from covey.tables.read.units import (
    CURRENCY,
    conversion,
    heights_in_inches,
    is_currency,
    signs_in,
    split_suffixes,
)

Mark = Literal[".", ","]

_SIGNS = rf"^([+-]?){CURRENCY}\s*|\s*(?:{CURRENCY}|%)$"
_LOOKALIKES = {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%"}  # full-width
_LOOKALIKES |= {"\u2212": "-", "\u2013": "-"}
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # a number under either mark
_BOUND = r"^\s*[<>≤≥]=?\s*"
_UNDETECTED = rf"(?i)^\s*{vocabulary.PATTERNS['undetected']}\s*$"
_ESTIMATE = r"^\s*(?:[~≈]\s*(.*)|\[([0-9]+(?:\.[0-9]+)?)\]\s*)$"
# Several stars follow only a decimal, since in 1234** they hide the digits of a code.
_FOOTNOTED = (
    r"^(?:(.*[.,][0-9]+)\s*\*{2,3}|(.*?[^*\s])\s*(?:[*†‡]|(?:\[(?:[0-9]{1,3}|[a-z])\])+))\s*$"
)
_STACK_CELLS = 2**16  # Columns are cast together up to this size, which stays in cache.
_GAPS = "\\s'\u2019"  # Spaces and apostrophes only ever separate thousands.


@dataclass(frozen=True)
class Numbers:
    """The type of a column of numbers. The fields say how those written as text are read."""

    mark: Mark = "."  # the decimal mark
    limits: bool = True  # whether a limit of detection, such as <0.5, is a number
    suffixes: bool = True  # whether 1.2K, 60 kg, 5'3" and 12* are numbers
    unit: str | None = None  # A cell in another unit is converted to it, or else is missing.
    codes: bool = True  # whether a column of labelled codes gives those, and not its labels


def is_blank(cell: str) -> bool:
    """Return whether a cell is empty, or a usual spelling of "no value"."""
    return cell.strip().lower() in vocabulary.CELLS["missing"]


# A longer cell is neither a number nor a word for missing, and is not copied to find that out.
_LONGEST_VALUE = 1000  # The largest float has 309 digits.
_LONGEST_WORDS = 40  # bytes, for a value without digits, such as "not detected"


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
    unit: Array  # its position in a list of units, of which the first stands for none

    def __iter__(self) -> Iterator[Array]:
        return iter(vars(self).values())


def _in_any_spelling(texts: pl.Series, how: Numbers) -> tuple[_ParsedCells, list[str]]:
    _, bare, parsers = _expressions()
    texts = texts.set(texts.str.strip_chars().str.len_bytes() > _LONGEST_VALUE, "long text")
    filled = ~is_missing(texts).to_numpy()
    if how.unit == DEGREE:
        degrees = degrees_in(texts).to_numpy()
        no_bounds = np.zeros(len(texts), bool)
        return _ParsedCells(filled, degrees, degrees, no_bounds, np.zeros(len(texts), int)), [""]
    if how.suffixes:
        texts = texts.str.replace(_FOOTNOTED, "$1$2").str.replace(_ESTIMATE, "$1$2")
    unbound = texts.str.replace(_UNDETECTED, "0").str.replace(_BOUND, "") if how.limits else texts
    digits = unbound.to_frame().select_seq(bare).to_series()
    units = signs_in(texts)
    factors = np.ones(len(texts))
    if how.suffixes:
        digits, factors, units = split_suffixes(digits, units)
    values = digits.to_frame().select_seq(parsers).to_numpy() * factors[:, None]
    if how.suffixes:
        inches = heights_in_inches(digits)
        is_height = inches.is_not_null()
        values[is_height.to_numpy()] = inches.drop_nulls().to_numpy()[:, None]
        units = units.set(is_height, "in")
    # Half the detection limit is the usual stand-in (Hornung and Reed, 1990).
    below_limit = texts.str.contains(r"^\s*[<≤]").to_numpy()
    values[below_limit[:, None] & (values > 0)] /= 2
    is_number = ~np.isnan(values).all(axis=1)
    bound = (unbound != texts).to_numpy() & is_number
    units = units.set(pl.Series(~is_number), None)
    names = ["", *units.drop_nulls().unique().sort()]
    positions = units.rank("dense").fill_null(0).to_numpy()
    return _ParsedCells(filled, values[:, 0], values[:, 1], bound, positions), names


def _are_sentences(cells: pl.Series) -> Array:
    """Return which cells are too wordy to be missing or a number, in any spelling."""
    is_long = cells.str.strip_chars().str.len_bytes() > _LONGEST_WORDS
    return (is_long & ~cells.str.contains(r"\d")).to_numpy()


def _read(column: pa.Array, how: Numbers) -> tuple[_ParsedCells, list[str]]:
    """Return the cells and their units. Each different cell is read once, by a cast if it can."""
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
        unit=np.zeros(len(cells), np.int16),
    )
    units = [""]
    odd = np.flatnonzero(found.filled & np.isnan(values))
    odd = odd[~_are_sentences(cells[odd])]
    if len(odd):
        spelt_out, units = _in_any_spelling(cells[odd], how)
        for every, part in zip(found, spelt_out, strict=True):
            every[odd] = part
    return _ParsedCells(*(part.take(which) for part in found)), units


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
    units: Counter[str] = field(default_factory=Counter)  # how many cells have $, %, kg and so on

    def __add__(self, later: "NumberEvidence") -> "NumberEvidence":
        return NumberEvidence(
            self.filled + later.filled,
            self.under_point + later.under_point,
            self.under_comma + later.under_comma,
            self.ambiguous or later.ambiguous,
            self.bounds + later.bounds,
            self.units + later.units,
        )

    @property
    def usual_unit(self) -> str | None:
        return max(sorted(self.units), key=self.units.__getitem__, default=None)

    @property
    def percent(self) -> bool:
        return self.usual_unit == "%"

    @property
    def currency(self) -> bool:
        """Whether the cells are marked as money."""
        return self.usual_unit is not None and is_currency(self.usual_unit)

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
        # Limits need measurements beside them: <30 and >30 are two classes, and ND is a state.
        measured = self.filled - others - self.bounds
        return 5 * others <= self.filled and (not self.bounds or measured > others)


def common_mark(evidence: Mapping[str, NumberEvidence]) -> Mark | None:
    """Return the decimal mark of the columns that show theirs, if they agree."""
    shown = {found.mark for found in evidence.values() if found.mostly_numbers and found.mark}
    return shown.pop() if len(shown) == 1 else None


def _read_together(
    columns: list[pa.Array], how: Numbers, file: str, start: int
) -> Iterator[tuple[Array, NumberEvidence]]:
    """Read columns end to end, because each call to Polars costs as much as thousands of cells."""
    text = pa.concat_arrays([as_text(cells) for cells in columns])
    stacked, units = _read(text, how)
    read = _ParsedCells(*(part.reshape(len(columns), -1) for part in stacked))
    by_point, by_comma = read.by_point, read.by_comma
    n_filled = read.filled.sum(axis=1)
    n_bounds = read.bound.sum(axis=1)
    wrong_by_point = read.filled & np.isnan(by_point)
    wrong_by_comma = read.filled & np.isnan(by_comma)
    ambiguous = (by_point < by_comma) | (by_point > by_comma)
    values = by_point if how.mark == "." else by_comma
    if how.unit and units[1:]:
        factors = [1.0, *(conversion(unit, how.unit) for unit in units[1:])]
        values = values * np.take(factors, read.unit)

    def count_units(positions: Array) -> Counter[str]:
        counts = np.bincount(positions, minlength=len(units)).tolist()
        return +Counter(dict(zip(units[1:], counts[1:], strict=True)))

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
            count_units(read.unit[at]) if units[1:] else Counter(),
        )
        yield values[at], evidence


def read_numbers(
    columns: list[pa.Array], how: Numbers, file: str = "", start: int = 0
) -> Iterator[tuple[Array, NumberEvidence]]:
    """Yield each column's numbers, with NaN for other cells. `start` rows of `file` came first."""
    width = max(1, _STACK_CELLS // len(columns[0]))
    for first in range(0, len(columns), width):
        yield from _read_together(columns[first : first + width], how, file, start)


def are_numbers(cells: list[str]) -> list[bool | None]:
    """Return whether each cell is a number under either mark, or None if it cannot tell.

    A missing cell cannot, nor can a limit without digits, since ND is also North Dakota.
    """
    texts = pl.Series(cells, dtype=pl.String)
    # Among a table's first rows, 10K or 5 kg is as likely to be a column's name.
    (filled, by_point, by_comma, *_), _ = _read(texts.to_arrow(), Numbers(suffixes=False))
    telling = filled & ~texts.str.contains(_UNDETECTED).to_numpy()
    numbers = np.full(len(cells), None)
    numbers[telling] = ~np.isnan(np.fmax(by_point, by_comma))[telling]
    return numbers.tolist()


def numbers_in(rows: pl.DataFrame) -> Array:
    """Return the (n, d) numbers, each column under the mark that fits more of its cells."""
    columns = []
    for cells in rows:
        (_, by_point, by_comma, *_), _ = _read(cells.to_arrow(), Numbers(limits=False))
        columns.append(min(by_point, by_comma, key=lambda values: np.isnan(values).sum()))
    return np.stack(columns, axis=1)
