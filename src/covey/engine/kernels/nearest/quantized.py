"""A first filter for wide rows and many centres, in 16-bit integers.

Each row and centre is rounded to a grid of its own. Dot products of the rounded points are exact,
and the triangle inequality turns their distances into the sure bounds that `relabel` starts from.

Among very many centres, points are first shortened: to their coordinates along a few orthonormal
axes, and the length of what those leave out. No distance grows by that, so the lower bounds hold.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.nearest.layout import Centres
from covey.engine.kernels.nearest.search import DistanceBounds, Workspace, rank, record_tile
from covey.engine.kernels.simd import (
    LANES,
    fma,
    if_less,
    lanes,
    load,
    maximum,
    minimum,
    sqrt,
    store,
)
from covey.engine.kernels.simd_pairs import (
    ROUNDER,
    add_products,
    as_floats,
    load_pairs,
    no_products,
    paired,
)
from covey.engine.kernels.tiles import (
    CENTRES_AT_ONCE,
    FLOAT32_ROUNDING,
    ROUND_UP,
    UNDERFLOWED,
    four_products,
    index_all,
    pack,
    padded,
    squared_distance,
    squared_lengths,
)

# A point's length in steps of its grid. It keeps values within 16 bits and dot products within 32.
_STEPS = 32000
_LEAST_LENGTH = 1e-9
_VALUES_AT_ONCE = 2**18
# Putting a squared distance together in float32 errs by less than this share of |x|^2 + |c|^2.
_ASSEMBLY = 12 * FLOAT32_ROUNDING


class QuantizedCentres(NamedTuple):
    """Rounded centres, in the order and scale of `Centres.framed` but about their own mean."""

    pairs: Array  # (k padded, length / 2) int32
    steps: Array  # (k padded,) float32, each one's grid
    norms: Array  # (k padded,) float32, squared; the padding is infinite
    origin: Array  # (d,) float64
    rounding: float  # rounding moved no centre by more than this share of its length
    axes: Array  # (a multiple of 4, d) float32; none if points keep all their columns
    axes_error: float  # a row's coordinates along them err by less than this share of its length


def mean_origin(centres: Array, single: bool) -> Array:
    """Return the centres' mean, as a point that rows of their type can be taken about."""
    return centres.mean(axis=0).astype(np.float32 if single else float).astype(float)


def shortened(points: Array, axes: Array) -> Array:
    """Return the coordinates along `axes` (d, m), and the length of what they leave out."""
    coordinates = points @ axes
    left_out = np.einsum("ij,ij->i", points, points) * (1 + 1e-12)
    left_out -= np.einsum("ij,ij->i", coordinates, coordinates)
    return np.column_stack([coordinates, np.sqrt(np.maximum(left_out, 0))])


# Centres that overflow make the rounding NaN, and then nothing is proved.
@np.errstate(all="ignore")
def quantize_centres(centres: Centres, origin: Array, axes: Array) -> QuantizedCentres:
    """Round the centres about `origin`, after shortening them if there are `axes` (d, m)."""
    columns, count = axes.shape
    rounded = centres
    if count:
        pieces = np.array_split(centres.exact, 1 + centres.exact.size // _VALUES_AT_ONCE)
        short = [shortened((piece - origin) * centres.scale, axes) for piece in pieces]
        rounded = centres._replace(exact=np.concatenate(short), scale=1.0)
    slots, length = len(centres.framed), rounded.exact.shape[1]
    quantized = QuantizedCentres(
        np.zeros((slots, padded(length, 2) // 2), np.int32),
        np.zeros(slots, np.float32),
        np.full(slots, np.inf, np.float32),
        np.zeros(length) if count else origin,
        0.0,
        np.ascontiguousarray(axes.T, np.float32),
        math.sqrt(count) * (columns + 2) * FLOAT32_ROUNDING,
    )
    roundings = np.empty(len(centres.exact))
    _quantize_centres(rounded, quantized, quantized.pairs.view(np.int16), roundings)
    return quantized._replace(origin=origin, rounding=float(roundings.max()))


@kernel
def _quantize_centres(
    centres: Centres, quantized: QuantizedCentres, halves: Array, roundings: Array
) -> None:
    for slot in range(centres.label_at.shape[0]):
        centre, norm = centres.exact[centres.label_at[slot]], 0.0
        for column in range(centre.shape[0]):
            norm += ((centre[column] - quantized.origin[column]) * centres.scale) ** 2
        quantized.steps[slot] = (np.sqrt(norm) + _LEAST_LENGTH) / _STEPS
        step, rounded_norm, moved = np.float64(quantized.steps[slot]), 0.0, 0.0
        for column in range(centre.shape[0]):
            value = (centre[column] - quantized.origin[column]) * centres.scale
            whole = np.rint(value * (1 / step))
            halves[slot, column] = whole if abs(whole) < 2**15 else 0
            rounded_norm, moved = rounded_norm + whole * whole, moved + (value - whole * step) ** 2
        quantized.norms[slot] = rounded_norm * step * step
        roundings[slot] = np.sqrt(moved / norm) if norm != 0 else 0.0


@inlined
def _shorten_tile(tile: Array, quantized: QuantizedCentres, short: Array) -> None:
    """Fill `short` as `shortened` would, but with a last value that is surely not too small."""
    count, columns = quantized.axes.shape
    for axis in range(0, count, CENTRES_AT_ONCE):
        a, b, c, d = four_products(tile, quantized.axes, axis)
        store(short, (axis, 0), a)
        store(short, (axis + 1, 0), b)
        store(short, (axis + 2, 0), c)
        store(short, (axis + 3, 0), d)
    whole = squared_lengths(tile, columns)
    left_out = maximum(whole - squared_lengths(short, count), 0.0)
    store(short, (count, 0), sqrt(fma(whole, 3 * quantized.axes_error, left_out)))
    store(short, (count + 1, 0), lanes(0.0))


@inlined
def _round_tile(tile: Array, pairs: Array) -> tuple[Any, Any, Any]:
    """Fill `pairs`. Returns each lane's step, squared norm once rounded, and distance moved."""
    step = (sqrt(squared_lengths(tile, 2 * pairs.shape[0])) + _LEAST_LENGTH) * (1 / _STEPS)
    per_step, moved, norm = lanes(1.0) / step, lanes(0.0), no_products()
    for pair in range(pairs.shape[0]):
        first = load(tile, (2 * pair, 0)) * per_step
        second = load(tile, (2 * pair + 1, 0)) * per_step
        both = paired(first + ROUNDER, second + ROUNDER)
        store(pairs, (pair, 0), both)
        first = first + ROUNDER - ROUNDER - first
        second = second + ROUNDER - ROUNDER - second
        moved, norm = fma(first, first, fma(second, second, moved)), add_products(both, both, norm)
    return step, as_floats(norm) * step * step, sqrt(moved) * step


@inlined
def _two_nearest(
    pairs: Array, factor: Any, quantized: QuantizedCentres, first: int, stop: int
) -> tuple[Any, Any, Any]:
    """Per lane, the two least of |c|^2 - 2 x.c among some slots, and the slot of the least."""
    best = second = lanes(np.inf)
    best_slot = lanes(first)
    for slot in range(first, stop, CENTRES_AT_ONCE):
        a = b = c = d = no_products()
        for pair in range(pairs.shape[0]):
            values = load_pairs(pairs, (pair, 0))
            a = add_products(values, quantized.pairs[slot, pair], a)
            b = add_products(values, quantized.pairs[slot + 1, pair], b)
            c = add_products(values, quantized.pairs[slot + 2, pair], c)
            d = add_products(values, quantized.pairs[slot + 3, pair], d)
        best, second, best_slot = rank(
            _score(a, factor, quantized, slot), slot, best, second, best_slot
        )
        best, second, best_slot = rank(
            _score(b, factor, quantized, slot + 1), slot + 1, best, second, best_slot
        )
        best, second, best_slot = rank(
            _score(c, factor, quantized, slot + 2), slot + 2, best, second, best_slot
        )
        best, second, best_slot = rank(
            _score(d, factor, quantized, slot + 3), slot + 3, best, second, best_slot
        )
    return best, second, best_slot


@inlined
def _score(dots: Any, factor: Any, quantized: QuantizedCentres, slot: int) -> Any:
    return fma(as_floats(dots) * factor, quantized.steps[slot], quantized.norms[slot])


@inlined
def _at_least(score: Any, norm: Any, rounding: Any, share: float, axes_error: float) -> Any:
    """As |c| <= |x| + distance, all errors follow from the row's length and the distance."""
    bound = (sqrt(maximum(score + norm * (1 - 3 * _ASSEMBLY), 0.0)) - rounding) * (1 - share)
    if axes_error:
        # Shortening in float32 adds at most axes_error * (distance^2 + 9 |x|^2) to the square.
        bound = maximum(bound, 0.0)
        bound = sqrt(maximum(bound * bound - norm * (10 * axes_error), 0.0)) * (1 - axes_error)
    return bound


@kernel
def bound_by_integers(
    rows: Array,
    centres: Centres,
    quantized: QuantizedCentres,
    bounds: DistanceBounds,
    workspace: Workspace,
    short: Array,
    pairs: Array,
) -> None:
    """Fill `bounds` with likely labels and sure bounds.

    `short` (axes + 2, LANES) float32 and `pairs` (length / 2, LANES) int32 are working space.
    """
    count, groups = rows.shape[0], bounds.lower.shape[1]
    index, found = workspace.pending, workspace.found
    share, size = 2 * quantized.rounding + 4 * _ASSEMBLY, centres.group_size
    axes_error = quantized.axes_error
    index_all(index, count)
    for start in range(0, count, LANES):
        pack(rows, index, start, count, quantized.origin, centres.scale, workspace.tile)
        if axes_error:
            _shorten_tile(workspace.tile, quantized, short)
        step, norm, moved = _round_tile(short if axes_error else workspace.tile, pairs)
        rounding = (
            moved + (sqrt(norm) + moved) * (quantized.rounding + _ASSEMBLY)
        ) * 1.01 + UNDERFLOWED
        best = runner_up = lanes(np.inf)
        best_slot = lanes(0.0)
        for group in range(groups):
            stop = min(group * size + size, quantized.norms.shape[0])
            near, second, slot = _two_nearest(pairs, step * -2.0, quantized, group * size, stop)
            store(found, (4 + group, 0), _at_least(near, norm, rounding, share, axes_error))
            runner_up = if_less(near, best, second, runner_up)
            best_slot = if_less(near, best, slot, best_slot)
            best = minimum(near, best)
        store(found, (0, 0), best_slot)
        store(found, (1, 0), (sqrt(best + norm * (1 + 3 * _ASSEMBLY)) + rounding) * (1 + share))
        store(found, (2, 0), _at_least(runner_up, norm, rounding, share, axes_error))
        record_tile(found, index, start, count, centres, bounds)
        # A shortened distance is no upper bound.
        for row in range(start, min(start + LANES, count) if axes_error else 0):
            own = squared_distance(rows, row, centres.exact, bounds.labels[row], centres.scale)
            bounds.upper[row] = math.sqrt(own) * ROUND_UP + UNDERFLOWED
