"""Distances between rows and centres, `LANES` rows at a time.

A tile holds rows transposed, one row per lane, as float32 in a frame: shifted by an origin and
scaled by a power of two, so that data of any offset and unit keeps its precision. Distances are
sums of squared differences. Unlike |x|^2 - 2 x.c + |c|^2 they do not cancel, so their error is
small beside the distance itself, and `at_least` and `at_most` can bound it tightly.
"""

import math
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel, routine
from covey.engine.kernels.simd import (
    DOUBLES,
    LANES,
    WIDTH,
    doubles,
    fma,
    lanes,
    load,
    load_doubles,
    minimum,
    prefetch,
    sqrt,
    total,
)
from covey.engine.kernels.simd_indexing import (
    STRIP,
    prefetch_rows,
    row_starts,
    transpose_square,
    transpose_strip,
)

CENTRES_AT_ONCE = 4
FLOAT32_ROUNDING = 2.0**-24
# Factors that outweigh the rounding of a float32 operation, so that bounds stay bounds.
ROUND_UP = 1 + 4 * FLOAT32_ROUNDING
ROUND_DOWN = 1 - 4 * FLOAT32_ROUNDING
# A distance whose square overflowed float32 is at least this.
OVERFLOWED = 1e19
# Squares that underflow float32 take less than this from a distance.
UNDERFLOWED = 1e-17


def padded(count: Any, multiple: int = LANES) -> Any:
    return -(-count // multiple) * multiple


def aligned(*shape: int) -> Array:
    """An empty float32 array that starts on a cache line, so that no vector straddles two."""
    if math.prod(shape) < 4096:  # Finding the address would cost more than it saves.
        return np.empty(shape, np.float32)
    return _on_a_cache_line(*shape)


def _on_a_cache_line(*shape: int) -> Array:
    size = math.prod(shape)
    space = np.empty(size + 16, np.float32)
    start = -space.__array_interface__["data"][0] % 64 // 4
    return space[start : start + size].reshape(shape)


def new_tile(columns: int) -> Array:
    """A tile is read so often that aligning it pays, however small it is."""
    return _on_a_cache_line(padded(columns, WIDTH), LANES)


def new_index(rows: int) -> Array:
    """Room for a list of row numbers, and for the padding that `pack` reads past its end."""
    return np.empty(rows + 2 * LANES, np.uint32)


@inlined
def pad_index(index: Array, count: int) -> None:
    last = index[count - 1] if count else np.uint32(0)
    for extra in range(2 * LANES):
        index[count + extra] = last


@inlined
def index_all(index: Array, count: int) -> None:
    for row in range(count):
        index[row] = row
    pad_index(index, count)


@kernel
def choose_frame(points: Array, single: bool, origin: Array) -> float:
    """Fill `origin` (d,) and return a scale that bring `points` (m, d) well inside float32.

    The origin is the point of the bounding box nearest to zero: it removes any offset, and a
    stray huge value cannot drag it away from the rest. For `single` precision rows both are
    float32 values, so that rows are framed without being widened.
    """
    # Three sweeps along the rows are quicker than one down the columns. First, the least values.
    columns = points.shape[1]
    for column in range(columns):
        origin[column] = points[0, column]
    for point in range(points.shape[0]):
        for column in range(columns):
            value = points[point, column]
            origin[column] = value if value < origin[column] else origin[column]
    reach = 0.0
    for point in range(points.shape[0]):
        for column in range(columns):
            span = points[point, column] - origin[column]
            reach = span if span > reach else reach
    for point in range(points.shape[0]):
        for column in range(columns):
            value = 0.0 if points[point, column] > 0 else points[point, column]
            origin[column] = value if value > origin[column] else origin[column]
    for column in range(columns if single else 0):
        origin[column] = np.float32(origin[column])
    exponent = 30 - math.frexp(reach)[1] if reach > 0 else 0
    limit = 120 if single else 1000
    return math.ldexp(1.0, limit if exponent > limit else -limit if exponent < -limit else exponent)


@inlined
def prefetch_row(rows: Array, row: int) -> None:
    column = 0
    while column < rows.shape[1]:  # `range` would divide by its step.
        prefetch(rows, (row, column))
        column += 16 if rows.itemsize == 4 else 8  # a cache line


@inlined
def pack_in_line(
    rows: Array, index: Array, start: int, count: int, origin: Array, scale: float, tile: Array
) -> None:
    """Fill `tile` (d padded, LANES) with rows[index[start:]], of a padded list of `count`."""
    columns = rows.shape[1]
    for lane in range(0, LANES, WIDTH):
        # Lanes past the list only need to hold numbers, which an earlier tile has seen to.
        if start and start + lane >= count:
            break
        # Gathered rows defeat the processor's own prefetching, so ask for the next tile's.
        starts = row_starts(rows, index, start + lane)
        ahead = row_starts(rows, index, start + lane + LANES)
        if columns > STRIP:
            prefetch_rows(rows, ahead, columns - 1)
        for column in range(0, columns, WIDTH):
            if columns > STRIP and column * rows.itemsize % 64 == 0:
                prefetch_rows(rows, ahead, column)
            if WIDTH * rows.itemsize > 64 and columns - column > WIDTH // 2:
                prefetch_rows(rows, ahead, column + WIDTH // 2)
            if columns - column > STRIP:
                transpose_square(rows, starts, column, origin, scale, tile, lane)
            else:
                transpose_strip(rows, starts, column, origin, scale, tile, lane)


# The call costs as much as packing narrow rows, but each copy in line takes time to compile.
pack = routine(pack_in_line)


@inlined
def four_squared_distances(tile: Array, centres: Array, first: int) -> tuple[Any, Any, Any, Any]:
    """From each lane of `tile` to centres[first : first + 4], which are in the same frame."""
    a = b = c = d = lanes(0.0)
    for column in range(centres.shape[1]):
        values = load(tile, (column, 0))
        # Each gap is squared at once: with all four alive, the registers would run out.
        gap = values - centres[first, column]
        a = fma(gap, gap, a)
        gap = values - centres[first + 1, column]
        b = fma(gap, gap, b)
        gap = values - centres[first + 2, column]
        c = fma(gap, gap, c)
        gap = values - centres[first + 3, column]
        d = fma(gap, gap, d)
    return a, b, c, d


@inlined
def four_products(tile: Array, points: Array, first: int) -> tuple[Any, Any, Any, Any]:
    """The dot products of each lane of `tile` with points[first : first + 4]."""
    a = b = c = d = lanes(0.0)
    for column in range(points.shape[1]):
        values = load(tile, (column, 0))
        a = fma(values, points[first, column], a)
        b = fma(values, points[first + 1, column], b)
        c = fma(values, points[first + 2, column], c)
        d = fma(values, points[first + 3, column], d)
    return a, b, c, d


@inlined
def squared_lengths(tile: Array, columns: int) -> Any:
    squares = lanes(0.0)
    for column in range(columns):
        values = load(tile, (column, 0))
        squares = fma(values, values, squares)
    return squares


@inlined
def framing_error(tile: Array, columns: int) -> Any:
    """How far rounding into the frame can have moved each lane's row and a centre near it."""
    return sqrt(squared_lengths(tile, columns)) * (4 * FLOAT32_ROUNDING) + UNDERFLOWED


@inlined
def at_least(squared: Any, columns: int, framing: Any) -> Any:
    """A sure lower bound on the distance whose square was computed in a tile."""
    distance = minimum(sqrt(squared), OVERFLOWED)
    return distance * (1 - (columns / 2 + 12) * FLOAT32_ROUNDING) - framing


@inlined
def at_most(squared: Any, columns: int, framing: Any) -> Any:
    """A sure upper bound on the distance whose square was computed in a tile."""
    return sqrt(squared) * (1 + (columns / 2 + 12) * FLOAT32_ROUNDING) + framing


@inlined
def scaled_gap(
    left: Array, i: int, right: Array, j: int, column: int, available: int, scale: float
) -> Any:
    """A vector of (left[i, column:] - right[j, column:]) * scale, with zeros past `available`."""
    values = load_doubles(left, (i, column), available)
    return (values - load_doubles(right, (j, column), available)) * scale


@inlined
def squared_distance(left: Array, i: int, right: Array, j: int, scale: float) -> float:
    """|(left[i] - right[j]) * scale|^2 in float64: the definition that settles every near-tie."""
    last, squares = (left.shape[1] - 1) // DOUBLES * DOUBLES, doubles(0.0)
    for column in range(0, last, DOUBLES):  # Only the last vector needs a mask, which is slow.
        gap = scaled_gap(left, i, right, j, column, DOUBLES, scale)
        squares = fma(gap, gap, squares)
    gap = scaled_gap(left, i, right, j, last, left.shape[1] - last, scale)
    return total(fma(gap, gap, squares))
