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
    prefetch,
    store,
    total,
)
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
    by_column: Array  # (d, k padded), framed; the padding is zero
    norms: Array  # (4, k), framed
    scale: float


@inlined
def _coarse(square: float, norm: float) -> float:
    """`square`, rounded so far that sums of such, up to `norm`, are exact (Rump et al., 2008)."""
    return (square + 2 * norm) - 2 * norm


@kernel
def transpose(centres: SparseCentres, labels: Array) -> None:
    """Bring `by_column` and `norms` up to date with `exact`, for these labels."""
    exact, scale, columns = centres.exact, centres.scale, centres.exact.shape[1]
    for first in range(0, columns, 512):
        for start in range(0, labels.shape[0], 16):
            some = labels[start : start + 16]
            for column in range(np.uint64(first), np.uint64(min(first + 512, columns))):
                for label in some:
                    centres.by_column[column, np.uint64(label)] = (
                        exact[np.uint64(label), column] * scale
                    )
    for label in labels:
        norm = 0.0
        for _ in range(2):  # The first round finds the norm that the second splits by.
            coarse = fine = nonzero = doubles(0.0)
            for at in range(0, columns, DOUBLES):
                values = load_doubles(exact, (label, at), columns - at) * scale
                squares = values * values
                rounded = _coarse(squares, norm)
                coarse, fine = coarse + rounded, fine + (squares - rounded)
                nonzero = nonzero + if_less(doubles(0.0), squares, 1.0, 0.0)
            centres.norms[NORM, label], norm = norm, total(coarse)
            centres.norms[COARSE, label], centres.norms[FINE, label] = norm, total(fine)
            centres.norms[NONZERO, label] = total(nonzero)


@routine
def _squared_distance(rows: Entries, row: int, centres: SparseCentres, label: int) -> float:
    """Differences where the row has entries, plus what is left of the centre's squared norm."""
    norms, squares, coarse, fine, nonzero = centres.norms, 0.0, 0.0, 0.0, 0
    for at in range(rows.starts[row], rows.starts[row + 1]):
        value = centres.exact[label, rows.columns[at]] * centres.scale
        gap, square = rows.values[at] * centres.scale - value, value * value
        rounded = _coarse(square, norms[NORM, label])
        squares, coarse, fine = squares + gap * gap, coarse + rounded, fine + (square - rounded)
        nonzero += square > 0
    rest = (norms[COARSE, label] - coarse) + (norms[FINE, label] - fine)
    return squares if nonzero == norms[NONZERO, label] or rest < 0 else squares + rest


@inlined
def _dot_products(rows: Entries, row: int, centres: SparseCentres, dots: Array) -> float:
    """Fill `dots` (k padded,) and return the row's squared norm, in float64 and frame units."""
    table, scale, norm = centres.by_column, centres.scale, 0.0
    values, columns = rows.values, rows.columns
    at, stop = np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])
    one, last, final = np.uint64(1), np.uint64(stop - np.uint64(1)), np.uint64(columns.shape[0] - 1)
    for label in range(0, table.shape[1], DOUBLES):
        store(dots, label, doubles(0.0))
    # Four entries at a time, so that each sum is loaded and stored a quarter as often.
    while at < stop:
        second = min(at + one, last)
        third = min(second + one, last)
        fourth = min(third + one, last)
        a = values[at] * scale
        b = values[second] * scale if second > at else 0.0
        c = values[third] * scale if third > second else 0.0
        d = values[fourth] * scale if fourth > third else 0.0
        i, j, p, q = columns[at], columns[second], columns[third], columns[fourth]
        norm += (a * a + b * b) + (c * c + d * d)
        for ahead in range(12, 16):
            coming = columns[min(at + np.uint64(ahead), final)]
            for label in range(0, min(table.shape[1], 128), 64 // table.itemsize):
                prefetch(table, (coming, label))
        for label in range(0, table.shape[1], DOUBLES):
            terms = load_doubles(table, (i, label), DOUBLES) * a
            terms = fma(load_doubles(table, (j, label), DOUBLES), b, terms)
            terms = fma(load_doubles(table, (p, label), DOUBLES), c, terms)
            terms = fma(load_doubles(table, (q, label), DOUBLES), d, terms)
            store(dots, label, load(dots, label) + terms)
        at = fourth + one
    return norm


@kernel
def label_rows(
    rows: Entries, chosen: Array, centres: SparseCentres, bounds: Bounds, lows: Array
) -> None:
    """Label and bound the `chosen` rows, with all centres in one group. `lows` is (k padded,)."""
    norms, k = centres.norms, centres.exact.shape[0]
    for row in chosen:
        norm = _dot_products(rows, row, centres, lows)
        best, least, second, check = 0, np.inf, np.inf, 0.0
        for label in range(k):
            low = (norm + norms[NORM, label]) * (1 - _FILTER_ERROR) - 2 * lows[label]
            lows[label] = low = low - UNDERFLOWED**2
            best = label if low < least else best
            second, least, check = min(second, max(least, low)), min(least, low), check + low
        high = least + 2 * (_FILTER_ERROR * (norm + norms[NORM, best]) + UNDERFLOWED**2)
        reach = high if abs(check) < np.inf else np.nan  # After an overflow all are rivals.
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
    """Fill `table` (n, k), from a float64 `by_column`. `dots` is (k padded,)."""
    for row in range(table.shape[0]):
        norm = _dot_products(rows, row, centres, dots)
        for label in range(table.shape[1]):
            both = norm + centres.norms[NORM, label]
            squared = both - 2 * dots[label]
            if not squared > both * 2.0**-8:
                squared = _squared_distance(rows, row, centres, label)
            table[row, label] = math.sqrt(squared) * (1 / centres.scale)


@kernel
def distances_to_own(
    rows: Entries, centres: SparseCentres, labels: Array, distances: Array
) -> None:
    """Fill `distances` (n,) with each row's float64 distance to its centre, in frame units."""
    for row in range(distances.shape[0]):
        distances[row] = math.sqrt(_squared_distance(rows, row, centres, labels[row]))


@kernel
def holds_repeats(columns: Array, starts: Array, last_row: Array) -> bool:
    """Whether any row lists a column twice. `last_row` (d,) starts at -1."""
    repeats = False
    for row in range(starts.shape[0] - 1):
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            repeats |= last_row[columns[at]] == row
            last_row[columns[at]] = row
    return repeats
