"""Distances from sparse rows to dense centres, at a cost that follows the stored entries.

|x|^2 - 2 x.c + |c|^2, with the centres transposed so that an entry meets all of them at once, is
only a filter. Where it cannot tell, `_squared_distance` does, and that does not cancel.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel, routine
from covey.engine.kernels.nearest.search import DistanceBounds, float32_below, place
from covey.engine.kernels.simd import (
    DOUBLES,
    doubles,
    fma,
    if_less,
    load,
    load_doubles,
    maximum,
    minimum,
    prefetch,
    sqrt,
    store,
    total,
)
from covey.engine.kernels.simd_sparse import load_down, store_rounded
from covey.engine.kernels.tiles import FLOAT32_ROUNDING, ROUND_UP, UNDERFLOWED

# The rows of `SparseCentres.norms`. A squared norm is COARSE + FINE, as `_coarse` splits it.
NORM, COARSE, FINE, NONZERO = range(4)
# The filter errs by less than this share of |x|^2 + |c|^2, mostly from a float32 table.
_FILTER_ERROR = 2 * FLOAT32_ROUNDING


class Entries(NamedTuple):
    """Compressed sparse rows. A row holds a column at most once, in any order."""

    values: Array  # float32 or float64
    columns: Array  # uint32
    starts: Array  # (n + 1,) int64, from 0


class SparseCentres(NamedTuple):
    """Centres laid out for sparse rows. The frame has a scale, but its origin is zero."""

    exact: Array  # (k, d) float64
    by_column: Array  # (d, k padded), framed; or (0, k padded), for rows too few to repay it
    norms: Array  # (4, k), framed
    scale: float


@inlined
def _coarse(square: float, norm: float) -> float:
    """`square`, rounded so far that sums of such, up to `norm`, are exact (Rump et al., 2008)."""
    return (square + 2 * norm) - 2 * norm


@inlined
def _measure(centres: SparseCentres, label: int) -> None:
    exact, scale, columns = centres.exact, centres.scale, centres.exact.shape[1]
    whole = columns - columns % DOUBLES
    last = load_doubles(exact, (label, whole), columns - whole) * scale
    last = squares = last * last
    for at in range(0, whole, DOUBLES):
        values = load(exact, (label, at)) * scale
        squares = squares + values * values
    norm = total(squares)
    coarse = _coarse(last, norm)
    fine, nonzero = last - coarse, if_less(doubles(0.0), last, 1.0, 0.0)
    for at in range(0, whole, DOUBLES):
        values = load(exact, (label, at)) * scale
        squares = values * values
        rounded = _coarse(squares, norm)
        coarse, fine = coarse + rounded, fine + (squares - rounded)
        nonzero = if_less(doubles(0.0), squares, nonzero + 1.0, nonzero)
    centres.norms[NORM, label], centres.norms[NONZERO, label] = norm, total(nonzero)
    centres.norms[COARSE, label], centres.norms[FINE, label] = total(coarse), total(fine)


@kernel
def transpose(centres: SparseCentres, labels: Array) -> None:
    """Bring `by_column` and `norms` up to date with `exact`, for these ascending labels."""
    exact, table = centres.exact, centres.by_column
    for start in range(0, table.shape[0], 512):
        done = 0
        for label in labels:
            if label >= done:
                first = label - label % DOUBLES
                for column in range(start, min(start + 512, table.shape[0])):
                    values = load_down(exact, first, exact.shape[0] - 1, column)
                    store_rounded(table, (column, first), values * centres.scale)
                done = first + DOUBLES
    for label in labels:
        _measure(centres, label)


@routine
def _squared_distance(rows: Entries, row: int, centres: SparseCentres, label: int) -> float:
    """Differences where the row has entries, plus what is left of the centre's squared norm."""
    norms, squares, coarse, fine, nonzero = centres.norms, 0.0, 0.0, 0.0, 0
    for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
        value = centres.exact[np.uint64(label), rows.columns[at]] * centres.scale
        gap, square = rows.values[at] * centres.scale - value, value * value
        rounded = _coarse(square, norms[NORM, label])
        squares, coarse, fine = squares + gap * gap, coarse + rounded, fine + (square - rounded)
        nonzero += square > 0
    rest = (norms[COARSE, label] - coarse) + (norms[FINE, label] - fine)
    return squares if nonzero == norms[NONZERO, label] or rest < 0 else squares + rest


@inlined
def _dot_products(rows: Entries, row: int, centres: SparseCentres, dots: Array) -> float:
    """Fill `dots` (k padded,) and return the row's squared norm, in float64 and frame units.

    Without a table that norm is NaN, so that the filter tells nothing.
    """
    table, scale, values, columns = centres.by_column, centres.scale, rows.values, rows.columns
    start, stop = np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])
    if table.shape[0] == 0:
        return np.nan
    for label in range(0, table.shape[1], 4 * DOUBLES):
        a = b = c = d = doubles(0.0)
        rest, norm = table.shape[1] - label, 0.0
        for at in range(start, stop):
            column, value = columns[at], values[at] * scale
            coming = columns[min(at + np.uint64(24), np.uint64(columns.shape[0] - 1))]
            prefetch(table, (coming, label))
            a = a + load_doubles(table, (column, label), DOUBLES) * value
            norm += value * value
            if rest > DOUBLES:
                b = fma(load_doubles(table, (column, label + DOUBLES), DOUBLES), value, b)
            if rest > 2 * DOUBLES:
                prefetch(table, (coming, label + 3 * DOUBLES - 1))
                c = fma(load_doubles(table, (column, label + 2 * DOUBLES), DOUBLES), value, c)
            if rest > 3 * DOUBLES:
                d = fma(load_doubles(table, (column, label + 3 * DOUBLES), DOUBLES), value, d)
        store(dots, label, a)
        if rest > DOUBLES:
            store(dots, label + DOUBLES, b)
        if rest > 2 * DOUBLES:
            store(dots, label + 2 * DOUBLES, c)
        if rest > 3 * DOUBLES:
            store(dots, label + 3 * DOUBLES, d)
    return norm


@inlined
def _at_least(norm: Any, centre_norm: float, dot: Any) -> Any:
    """A lower bound on a squared distance, or on a vector of them."""
    return (norm + centre_norm) * (1 - _FILTER_ERROR) - (dot * 2.0 + UNDERFLOWED**2)


@inlined
def _rank(norms: Array, dots: Array, found: Array) -> None:
    """Below the squared norms in found[0], put each row's least bound, its label, and the next.

    The least is NaN after an overflow.
    """
    least = second = doubles(np.inf)
    best = check = doubles(0.0)
    for label in range(norms.shape[1]):
        products = load_down(dots, 0, DOUBLES - 1, label)
        low = _at_least(load(found, (0, 0)), norms[NORM, label], products)
        best, check = if_less(low, least, label, best), check + low
        second, least = minimum(maximum(low, least), second), minimum(low, least)
    store(found, (1, 0), fma(check, 0.0, least))
    store(found, (2, 0), best)
    store(found, (3, 0), second)


@kernel
def label_rows(
    rows: Entries,
    chosen: Array,
    centres: SparseCentres,
    bounds: DistanceBounds,
    dots: Array,
    found: Array,
) -> None:
    """Label and bound the `chosen` rows, `DOUBLES` at a time, with all centres in one group.

    `dots` (DOUBLES, k padded) and `found` (4, DOUBLES) are working space.
    """
    norms = centres.norms
    for first in range(0, chosen.shape[0], DOUBLES):
        count = min(DOUBLES, chosen.shape[0] - first)
        for slot in range(count):
            found[0, slot] = _dot_products(rows, chosen[first + slot], centres, dots[slot])
        _rank(norms, dots, found)
        for slot in range(count):
            row, norm, best = chosen[first + slot], found[0, slot], np.uint32(found[2, slot])
            least, second = found[1, slot], found[3, slot]
            high = least + 2 * (_FILTER_ERROR * (norm + norms[NORM, best]) + UNDERFLOWED**2)
            # Callers take the bounds for distances, so loose ones are made tight as well.
            if not (second > high and high - least < 2.0**-10 * high):
                reach, best, high, second = high, np.uint32(0), np.inf, np.inf
                for label in range(norms.shape[1]):
                    low = _at_least(norm, norms[NORM, label], dots[slot, label])
                    if not low > reach:
                        low = _squared_distance(rows, row, centres, label)
                        if low < high:
                            best, high, low = np.uint32(label), low, high
                    second = low if low < second else second
            bounds.labels[row] = best
            bounds.upper[row] = math.sqrt(high) * ROUND_UP + UNDERFLOWED
            bounds.lower[place(row, 0)] = float32_below(math.sqrt(second))


@kernel
def distances_to_all(rows: Entries, centres: SparseCentres, dots: Array, table: Array) -> None:
    """Fill `table` (n, k), from a `by_column` that holds centres exactly. `dots` is (k padded,)."""
    k, unit = table.shape[1], 1 / centres.scale
    for row in range(table.shape[0]):
        norm, pending = _dot_products(rows, row, centres, dots), 0
        for first in range(0, k, DOUBLES):
            both = load_doubles(centres.norms, (NORM, first), k - first) + norm
            squared = both - load(dots, first) * 2.0
            store(dots, first, if_less(both * 2.0**-8, squared, sqrt(squared) * unit, -1.0))
        for label in range(k):
            table[row, label], pending = dots[label], pending + (dots[label] < 0)
        for label in range(k if pending else 0):
            if dots[label] < 0:
                table[row, label] = math.sqrt(_squared_distance(rows, row, centres, label)) * unit


@kernel
def distances_to_own(
    rows: Entries, centres: SparseCentres, labels: Array, distances: Array
) -> None:
    """Fill `distances` (n,) with each row's float64 distance to its centre, in frame units."""
    for row in range(distances.shape[0]):
        distances[row] = math.sqrt(_squared_distance(rows, row, centres, labels[row]))


@kernel
def copy_rows(rows: Entries, chosen: Array, into: Entries) -> None:
    """Fill the values and columns of `into`, whose starts are set, with the `chosen` rows."""
    for position in range(chosen.shape[0]):
        start, first = np.uint64(rows.starts[chosen[position]]), np.uint64(into.starts[position])
        for at in range(np.uint64(into.starts[position + 1]) - first):
            into.values[first + at] = rows.values[start + at]
            into.columns[first + at] = rows.columns[start + at]


@kernel
def mark_used(columns: Array, used: Array) -> None:
    for at in range(columns.shape[0]):
        used[columns[at]] = True


@kernel
def ascend_below(columns: Array, starts: Array, width: int) -> bool:
    """Whether each row's columns ascend, and stay below `width`. `starts` never fall."""
    falls = 0
    for at in range(columns.shape[0] - 1):
        falls += columns[at + 1] <= columns[at]
    for row in range(starts.shape[0] - 1):
        start, stop = np.uint64(starts[row]), np.uint64(starts[row + 1])
        if start < stop:
            if columns[stop - np.uint64(1)] >= width:
                return False
            if start:
                falls -= columns[start] <= columns[start - np.uint64(1)]
    return falls == 0


@kernel
def holds_repeats(columns: Array, starts: Array, last_row: Array) -> bool:
    """Whether any row lists a column twice. `last_row` (d,) starts at -1."""
    repeats = False
    for row in range(starts.shape[0] - 1):
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            repeats |= last_row[columns[at]] == row
            last_row[columns[at]] = row
    return repeats
