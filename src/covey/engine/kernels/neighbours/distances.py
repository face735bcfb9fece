"""Distances between rows, scaled and squared: exact ones, and rough ones with bounded error.

"Narrow" rows are boxed and compared in float64, by all their columns. They are those of up to
`NARROW` columns, and those of any width whose neighbours 16 bits could not tell apart.
The rest are "wide". They are boxed by their `NARROW` leading principal components, and compared
as 16-bit integers, as in `kernels.nearest.quantized`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined
from covey.engine.kernels.simd import (
    DOUBLES,
    doubles,
    fma,
    load_doubles,
    total,
)
from covey.engine.kernels.simd_pairs import add_products, as_floats, load_pairs, no_products
from covey.engine.kernels.tiles import FLOAT32_ROUNDING

# Up to here scikit-learn uses a tree too, and sums as `squared_between` does, so the two agree on
# which rows are just within a radius.
NARROW = 15
# A wide row's length in steps of its grid. It keeps values within 16 bits and products within 32.
STEPS = 32000
_FLOAT32_SLACK = 12 * FLOAT32_ROUNDING  # of |x|^2 + |y|^2, in assembling a distance from products


class IndexedRows(NamedTuple):
    """Rows as the walk reads them. For narrow rows only the first two arrays are filled."""

    boxed: Array  # float64, (n, d) for narrow rows and (n, NARROW) for wide ones
    order: Array  # (n,) int32, each one's number among the rows as they were given
    singles: Array  # the rows as they were given, if they are float32
    doubles: Array  # or else
    pairs: Array  # (n, d / 2) int32, each row rounded to a grid of its own
    steps: Array  # (n,) float32, that grid's spacing
    norms: Array  # (n,) float32, the rounded row's squared length
    scale: float
    # Rounded distances above this share of the query's norm are taken as they are. For exact
    # answers it is infinite.
    trusted: float = math.inf


@inlined
def _add_squares(
    left: Array, i: Any, right: Array, j: Any, at: int, count: int, scale: float, sums: Any
) -> Any:
    gap = (load_doubles(left, (i, at), count) - load_doubles(right, (j, at), count)) * scale
    return fma(gap, gap, sums)


@inlined
def _squared_wide(left: Array, i: Any, right: Array, j: Any, scale: float) -> float:
    """Two sums run side by side, and only the last columns need masked loads."""
    even = odd = doubles(0.0)
    whole = left.shape[1] - left.shape[1] % (2 * DOUBLES)
    for at in range(0, whole, 2 * DOUBLES):
        even = _add_squares(left, i, right, j, at, DOUBLES, scale, even)
        odd = _add_squares(left, i, right, j, at + DOUBLES, DOUBLES, scale, odd)
    for at in range(whole, left.shape[1], DOUBLES):
        even = _add_squares(left, i, right, j, at, left.shape[1] - at, scale, even)
    return total(even + odd)


@inlined
def squared_between(asking: IndexedRows, query: Any, points: IndexedRows, row: Any) -> float:
    if not points.pairs.shape[1]:
        squared = 0.0
        for column in range(points.boxed.shape[1]):
            gap = asking.boxed[query, column] - points.boxed[row, column]
            squared += gap * gap
        return squared
    query, row = asking.order[query], points.order[row]
    if points.singles.shape[0]:
        return _squared_wide(asking.singles, query, points.singles, row, points.scale)
    return _squared_wide(asking.doubles, query, points.doubles, row, points.scale)


@inlined
def rough_limits(squared: float, step: float, pairs: int) -> tuple[float, float]:
    """What a distance from a wide row can come to once rounded; and in float32 besides.

    Rounding moves a row by at most half a step in each column, and a row that is near enough is
    no longer than this one plus the distance.
    """
    blur = 0.51 * math.sqrt(2 * pairs) / STEPS
    distance, length = math.sqrt(squared), np.float64(step) * STEPS
    reach = distance + blur * (2 * length + distance)
    return reach * reach, reach * reach + 2 * _FLOAT32_SLACK * (length + reach) * (length + reach)


@inlined
def four_products(tile: Array, points: IndexedRows, row: Any) -> tuple[Any, Any, Any, Any]:
    """Of each lane of `tile` (d / 2, LANES) with four rounded rows."""
    a = b = c = d = no_products()
    for pair in range(tile.shape[0]):
        values = load_pairs(tile, (pair, 0))
        a = add_products(values, points.pairs[row, pair], a)
        b = add_products(values, points.pairs[row + np.uint64(1), pair], b)
        c = add_products(values, points.pairs[row + np.uint64(2), pair], c)
        d = add_products(values, points.pairs[row + np.uint64(3), pair], d)
    return a, b, c, d


@inlined
def rough_squares(products: Any, steps: Any, norms: Any, points: IndexedRows, row: Any) -> Any:
    """From lanes with these `steps` and `norms` to a row, once all are rounded."""
    factor = np.float32(-2) * points.steps[row]
    return fma(as_floats(products) * steps, factor, norms + points.norms[row])
