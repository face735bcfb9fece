"""Distances from sparse rows to dense centres, at a cost that follows the stored entries.

|x|^2 - 2 x.c + |c|^2, with the centres transposed so that an entry meets all of them at once, is
only a filter. Where it cannot tell, `_squared_distance` does, and that does not cancel.
"""

import math
from typing import NamedTuple

import numpy as np

from covey.kernels.compiler import inlined, kernel, routine
from covey.kernels.nearest import Bounds, float32_below, place
from covey.kernels.simd import (
    DOUBLES,
    doubles,
    fma,
    if_less,
    load,
    load_doubles,
    maximum,
    minimum,
    sqrt,
    store,
    total,
)
from covey.kernels.simd_slots import least_of, load_down, slot_numbers, store_rounded
from covey.kernels.tiles import FLOAT32_ROUNDING, ROUND_UP, UNDERFLOWED, Array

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


@kernel
def peak(values: Array) -> float:
    """The greatest magnitude among `values` (m,)."""
    low = high = doubles(0.0)
    for at in range(0, values.shape[0] - DOUBLES, DOUBLES):
        low, high = minimum(load(values, at), low), maximum(load(values, at), high)
    last = load_doubles(values, max(0, values.shape[0] - DOUBLES), min(values.shape[0], DOUBLES))
    return -least_of(minimum(minimum(last, low), maximum(last, high) * -1.0))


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
    start, stop, one = np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1]), np.uint64(1)
    if table.shape[0] == 0:
        return np.nan
    for label in range(0, table.shape[1], 4 * DOUBLES):
        a = b = c = d = doubles(0.0)
        rest = table.shape[1] - label
        if rest == DOUBLES:  # Two entries at a time, since each sum waits for the one before.
            for at in range(start, stop, np.uint64(2)):
                other = min(at + one, stop - one)
                a = fma(load_doubles(table, (columns[at], label), DOUBLES), values[at] * scale, a)
                value = values[other] * scale * (other > at)
                b = fma(load_doubles(table, (columns[other], label), DOUBLES), value, b)
            store(dots, label, a + b)
            break
        for at in range(start, stop):
            column, value = columns[at], values[at] * scale
            a = fma(load_doubles(table, (column, label), DOUBLES), value, a)
            b = fma(load_doubles(table, (column, label + DOUBLES), DOUBLES), value, b)
            if rest > 2 * DOUBLES:
                c = fma(load_doubles(table, (column, label + 2 * DOUBLES), DOUBLES), value, c)
            if rest > 3 * DOUBLES:
                d = fma(load_doubles(table, (column, label + 3 * DOUBLES), DOUBLES), value, d)
        store(dots, label, a)
        store(dots, label + DOUBLES, b)
        if rest > 2 * DOUBLES:
            store(dots, label + 2 * DOUBLES, c)
        if rest > 3 * DOUBLES:
            store(dots, label + 3 * DOUBLES, d)
    squares = doubles(0.0)
    for first in range(rows.starts[row], rows.starts[row + 1], DOUBLES):
        framed = load_doubles(values, first, rows.starts[row + 1] - first) * scale
        squares = fma(framed, framed, squares)
    return total(squares)


@inlined
def _two_least(norm: float, norms: Array, lows: Array) -> tuple[int, float, float]:
    """Turn dot products into lower bounds on squared distances, and rank those.

    Returns the label of the least, the least, and the next. The least is NaN after an overflow.
    """
    k = norms.shape[1]
    least = second = doubles(np.inf)
    best = check = doubles(0.0)
    for first in range(0, k, DOUBLES):
        both, labels = load_doubles(norms, (NORM, first), k - first) + norm, slot_numbers() + first
        low = both * (1 - _FILTER_ERROR) - (load(lows, first) * 2.0 + UNDERFLOWED**2)
        store(lows, first, low)
        check, low = fma(low, 0.0, check), if_less(labels, k, low, np.inf)
        best = if_less(low, least, labels, best)
        second, least = minimum(maximum(low, least), second), minimum(low, least)
    lowest = least_of(least)
    label = int(least_of(if_less(doubles(lowest), least, np.inf, best)))
    winner = doubles(label % DOUBLES) - slot_numbers()
    others = if_less(winner * winner, 1.0, second, least)
    return label, lowest + total(check), least_of(others)


@kernel
def label_rows(
    rows: Entries, chosen: Array, centres: SparseCentres, bounds: Bounds, lows: Array
) -> None:
    """Label and bound the `chosen` rows, with all centres in one group. `lows` is (k padded,)."""
    norms, k = centres.norms, centres.exact.shape[0]
    for row in chosen:
        norm = _dot_products(rows, row, centres, lows)
        best, least, second = _two_least(norm, norms, lows)
        high = reach = least + 2 * (_FILTER_ERROR * (norm + norms[NORM, best]) + UNDERFLOWED**2)
        # Callers take the bounds for distances, so loose ones are made tight as well.
        if not (second > reach and high - least < 2.0**-10 * high):
            best, high, second = 0, np.inf, np.inf
            for label in range(k):
                low = lows[label]
                if not low > reach:
                    low = _squared_distance(rows, row, centres, label)
                    if low < high:
                        best, high, low = label, low, high
                second = low if low < second else second
        bounds.labels[row] = best
        bounds.upper[row] = math.sqrt(high) * ROUND_UP + UNDERFLOWED
        bounds.lower[place(row, 0)] = float32_below(math.sqrt(second))


@kernel
def distances_to_all(rows: Entries, centres: SparseCentres, dots: Array, table: Array) -> None:
    """Fill `table` (n, k), from a `by_column` that holds centres exactly. `dots` is (k padded,)."""
    k, unit = table.shape[1], 1 / centres.scale
    for row in range(table.shape[0]):
        norm, doubted = _dot_products(rows, row, centres, dots), 0
        for first in range(0, k, DOUBLES):
            both = load_doubles(centres.norms, (NORM, first), k - first) + norm
            squared = both - load(dots, first) * 2.0
            store(dots, first, if_less(both * 2.0**-8, squared, sqrt(squared) * unit, -1.0))
        for label in range(k):
            table[row, label], doubted = dots[label], doubted + (dots[label] < 0)
        for label in range(k if doubted else 0):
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
