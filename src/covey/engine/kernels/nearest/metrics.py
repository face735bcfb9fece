"""Every metric, by direct differences between a tile of rows and four points at a time.

A tile (d, TILE_ROWS or more) holds rows transposed. Tiles and points are multiplied by a power of
two, or under cosine brought to length 1, where the distance is half the squared gap. Under
HAVERSINE both are given as unit vectors, and the distance is the arc between them. Under
PRECOMPUTED a row holds its own distances, and a point is the number of a column.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel, routine
from covey.engine.kernels.kmeans.tally import weight_of
from covey.engine.kernels.simd import (
    DOUBLES,
    LANES,
    LANES_TYPE,
    WIDE,
    Emitter,
    Vector,
    doubles,
    emit,
    fma,
    if_less,
    load_doubles,
    maximum,
    minimum,
    prefetch,
    sqrt,
    store,
    total,
    wide,
)
from covey.engine.kernels.simd_math import arcsin
from covey.engine.kernels.tiles import aligned, padded

EUCLIDEAN, MANHATTAN, CHEBYSHEV, COSINE, HAVERSINE, PRECOMPUTED = range(6)
TILE_ROWS = 64  # a whole number of vectors on every processor
MAGNIFIED = 2.0**500  # a scale for values whose squares would underflow
LARGEST = 1e150  # Squares of larger values, summed, overflow float64.


class Points(NamedTuple):
    """What rows are compared with."""

    values: Array  # (m, d) scaled; of the tile's type, which is float32 only to filter
    metric: int
    scale: float  # by which the kernels' distances exceed the true ones


def empty_tile(columns: int) -> Array:
    # Lines a power of two apart would compete for the same places in the processor's cache.
    return aligned(padded(columns, DOUBLES), 2 * (TILE_ROWS + DOUBLES)).view(np.float64)


def as_tile(lanes: Array, single: bool = False) -> Array:
    """A read-only tile of `lanes` (d, at most TILE_ROWS), in float32 if `single`."""
    tile = aligned(len(lanes), TILE_ROWS) if single else empty_tile(len(lanes))
    columns, count = lanes.shape
    tile[:columns, :count], tile[:, count:TILE_ROWS] = lanes, 0
    tile.setflags(write=False)
    return tile


@intrinsic
def _magnitude(_: Any, vector: Any) -> Any:
    """The absolute value of each lane."""

    def clear_signs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = vector.dtype.bitwidth
        bits = ir.VectorType(ir.IntType(size), vector.count)
        cleared = builder.and_(
            builder.bitcast(values[0], bits), bits([~(-1 << size - 1)] * bits.count)
        )
        return builder.bitcast(cleared, values[0].type)

    return vector(vector), clear_signs


@intrinsic
def load_lanes(_: Any, array: Any, at: Any) -> Any:
    """`LANES` float32 or `WIDE` float64 values: enough registers to keep the processor busy."""
    kind = LANES_TYPE if array.dtype == types.float32 else Vector(types.float64, WIDE)
    return emit(kind, (array, at), lambda e: e.builder.load(e.position(kind.count), align=4))


@intrinsic
def _store_transposed(_: Any, tile: Any, column: Any, lane: Any, vectors: Any) -> Any:
    """tile[column + j, lane + i] = vectors[i][j], for `DOUBLES` vectors."""

    def body(e: Emitter) -> Any:
        square = e.transposed([e.builder.extract_value(e.values[3], i) for i in range(DOUBLES)])
        for j, values in enumerate(square):
            line = e.builder.add(e.number(1), ir.IntType(64)(j))
            target = e.spanning(e.address(0, [line, e.number(2)]), types.float64, DOUBLES)
            e.builder.store(values, target, align=8)

    return emit(types.none, (tile, column, lane, vectors), body)


@routine
def _unit_factor(rows: Array, row: Any) -> float:
    """What brings a row to length 1: infinite for zeros, NaN for values that are too large."""
    plain = magnified = doubles(0.0)
    for column in range(0, rows.shape[1], DOUBLES):
        values = load_doubles(rows, (row, column), rows.shape[1] - column)
        plain = fma(values, values, plain)
        magnified = fma(values * MAGNIFIED, values * MAGNIFIED, magnified)
    if total(plain) < 1e-200:
        return MAGNIFIED / math.sqrt(total(magnified))
    return 1 / math.sqrt(total(plain)) if total(plain) < math.inf else math.nan


@inlined
def rows_ahead(rows: Array) -> int:
    """How far to prefetch. The processor does not do so by itself for `load_doubles`."""
    return DOUBLES if rows.shape[1] > 32 else TILE_ROWS


@inlined
def _piece(rows: Array, row: int, column: int, factor: float) -> Any:
    at = min(row, rows.shape[0] - 1), column
    prefetch(rows, (row + rows_ahead(rows), column))
    return load_doubles(rows, at, rows.shape[1] - column) * factor


@routine
def _fill_tile(rows: Array, start: int, metric: int, scale: float, tile: Array) -> bool:
    """Put rows[start:] in `tile`, then the last row again. False if one cannot be measured."""
    faults, factors = doubles(0.0), tile[0, TILE_ROWS:]  # the room past a line's end
    for lane in range(0, TILE_ROWS, DOUBLES):
        row = start + lane
        for offset in range(DOUBLES):
            own = min(row + offset, rows.shape[0] - 1)
            factors[offset] = _unit_factor(rows, own) if metric == COSINE else scale
        for at in range(0, rows.shape[1], DOUBLES):
            square = (
                _piece(rows, row, at, factors[0]),
                _piece(rows, row + 1, at, factors[1]),
                _piece(rows, row + 2, at, factors[2]),
                _piece(rows, row + 3, at, factors[3]),
                _piece(rows, row + 4, at, factors[4]),
                _piece(rows, row + 5, at, factors[5]),
                _piece(rows, row + 6, at, factors[6]),
                _piece(rows, row + 7, at, factors[7]),
            )
            for values in square:
                faults = if_less(_magnitude(values), LARGEST, faults, 1.0)
            _store_transposed(tile, at, lane, square)
    return total(faults) == 0


@inlined
def lanes_at_once(tile: Array) -> int:
    return LANES if tile.itemsize == 4 else WIDE


@inlined
def _add_square(gap: Any, squares: Any) -> Any:
    return fma(gap, gap, squares)


@inlined
def _arc(squared_chord: Any) -> Any:
    return arcsin(sqrt(squared_chord) * 0.5) * 2.0


@inlined
def four_distances(
    tile: Array, lane: int, points: Points, first: int, stop: int
) -> tuple[Any, Any, Any, Any]:
    """From one vector of lanes of `tile` to points[first:stop][:4], the last one repeated."""
    values, metric = points.values, points.metric
    p, q = np.uint64(first), np.uint64(min(first + 1, stop - 1))
    r, s = np.uint64(min(first + 2, stop - 1)), np.uint64(min(first + 3, stop - 1))
    columns = np.uint64(values.shape[1])
    a = b = c = d = load_lanes(tile, (0, lane)) * 0.0
    if metric == PRECOMPUTED:
        a, b = (
            load_lanes(tile, (int(values[p, 0]), lane)),
            load_lanes(tile, (int(values[q, 0]), lane)),
        )
        c, d = (
            load_lanes(tile, (int(values[r, 0]), lane)),
            load_lanes(tile, (int(values[s, 0]), lane)),
        )
    elif metric == MANHATTAN:
        for column in range(columns):
            x = load_lanes(tile, (column, lane))
            a, b = a + _magnitude(x - values[p, column]), b + _magnitude(x - values[q, column])
            c, d = c + _magnitude(x - values[r, column]), d + _magnitude(x - values[s, column])
    elif metric == CHEBYSHEV:
        for column in range(columns):
            x = load_lanes(tile, (column, lane))
            a = maximum(a, _magnitude(x - values[p, column]))
            b = maximum(b, _magnitude(x - values[q, column]))
            c = maximum(c, _magnitude(x - values[r, column]))
            d = maximum(d, _magnitude(x - values[s, column]))
    else:
        for column in range(columns):
            x = load_lanes(tile, (column, lane))
            prefetch(values, (first + 4, 4 * np.int64(column)))  # the next four points
            # Each gap is squared at once: with all four alive, the registers would run out.
            a = _add_square(x - values[p, column], a)
            b = _add_square(x - values[q, column], b)
            c = _add_square(x - values[r, column], c)
            d = _add_square(x - values[s, column], d)
        if metric == COSINE:
            return a * 0.5, b * 0.5, c * 0.5, d * 0.5
        if metric == HAVERSINE:
            return _arc(a), _arc(b), _arc(c), _arc(d)
        return sqrt(a), sqrt(b), sqrt(c), sqrt(d)
    return a, b, c, d


@kernel
def fill_table(tile: Array, points: Points, table: Array) -> None:
    """Fill `table` (m, whole vectors) with the scaled distances from each point to the lanes."""
    m = points.values.shape[0]
    for point in range(0, m, 4):
        for lane in range(0, table.shape[1], lanes_at_once(tile)):
            a, b, c, d = four_distances(tile, lane, points, point, m)
            store(table, (point, lane), a)
            store(table, (min(point + 1, m - 1), lane), b)
            store(table, (min(point + 2, m - 1), lane), c)
            store(table, (min(point + 3, m - 1), lane), d)


class TwoNearest(NamedTuple):
    """Each row's two nearest points. Distances are scaled."""

    labels: Array  # (n,) int32; the lowest where several tie
    first: Array  # (n,) the distance to that point
    second: Array  # (n,) the distance to the next; infinite if there is none
    totals: Array  # (m, 3) for each point: weight, rows of positive weight, weighted distance


@inlined
def _consider(distance: Any, point: int, label: Any, first: Any, second: Any) -> Any:
    label = if_less(distance, first, np.float64(point), label)
    return label, minimum(distance, first), minimum(maximum(distance, first), second)


@kernel
def find_nearest(
    rows: Array, weights: Array, points: Points, tile: Array, lines: Array, found: TwoNearest
) -> bool:
    """Fill `found`, adding to its totals. `lines` is (3, TILE_ROWS). False as `_fill_tile`."""
    m = points.values.shape[0]
    for start in range(0, rows.shape[0], TILE_ROWS):
        if not _fill_tile(rows, start, points.metric, points.scale, tile):
            return False
        count = min(TILE_ROWS, rows.shape[0] - start)
        for lane in range(0, count, WIDE):
            label, first, second = wide(0.0), wide(np.inf), wide(np.inf)
            for point in range(0, m, 4):
                a, b, c, d = four_distances(tile, lane, points, point, m)
                label, first, second = _consider(a, point, label, first, second)
                if point + 1 < m:
                    label, first, second = _consider(b, point + 1, label, first, second)
                if point + 2 < m:
                    label, first, second = _consider(c, point + 2, label, first, second)
                if point + 3 < m:
                    label, first, second = _consider(d, point + 3, label, first, second)
            store(lines, (0, lane), label)
            store(lines, (1, lane), first)
            store(lines, (2, lane), second)
        for lane in range(count):
            row, nearest = np.uint64(start + lane), np.uint32(lines[0, lane])
            weight = weight_of(weights, start + lane)
            found.labels[row] = nearest
            found.first[row], found.second[row] = lines[1, lane], lines[2, lane]
            found.totals[nearest, 0] += weight
            found.totals[nearest, 1] += weight > 0
            found.totals[nearest, 2] += weight * lines[1, lane]
    return True


@kernel
def measure_rows(rows: Array, points: Points, tile: Array, lines: Array, table: Array) -> bool:
    """Fill `table` (n, m) with true distances. `lines` is (m, TILE_ROWS). False as `_fill_tile`."""
    unscale = 1 / points.scale
    for start in range(0, rows.shape[0], TILE_ROWS):
        if not _fill_tile(rows, start, points.metric, points.scale, tile):
            return False
        fill_table(tile, points, lines)
        for lane in range(np.uint64(min(TILE_ROWS, rows.shape[0] - start))):
            for point in range(np.uint64(table.shape[1])):
                table[np.uint64(start) + lane, point] = lines[point, lane] * unscale
    return True


@kernel
def scale_rows(rows: Array, metric: int, scale: float, values: Array) -> bool:
    """Fill `values` (n, d) with the very bits that a tile would hold. False as `_fill_tile`."""
    usable = True
    for row in range(rows.shape[0]):
        factor = _unit_factor(rows, row) if metric == COSINE else scale
        for column in range(np.uint64(rows.shape[1])):
            value = values[row, column] = rows[row, column] * factor
            usable &= abs(value) < LARGEST
    return usable
