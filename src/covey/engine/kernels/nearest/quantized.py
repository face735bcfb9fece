"""A first filter for wide rows and many centres, in 16-bit integers.

Each row and centre is rounded to a grid of its own. Dot products of the rounded points are exact,
and the triangle inequality turns their distances into the sure bounds that `relabel` starts from.
"""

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
    UNDERFLOWED,
    index_all,
    pack,
    padded,
)

# A point's length in steps of its grid. It keeps values within 16 bits and dot products within 32.
_STEPS = 32000
_LEAST_LENGTH = 1e-9
# Putting a squared distance together in float32 errs by less than this share of |x|^2 + |c|^2.
_ASSEMBLY = 12 * FLOAT32_ROUNDING


class QuantizedCentres(NamedTuple):
    """Rounded centres, in the order and scale of `Centres.framed` but about their own mean."""

    pairs: Array  # (k padded, d / 2) int32
    steps: Array  # (k padded,) float32, each one's grid
    norms: Array  # (k padded,) float32, squared; the padding is infinite
    origin: Array  # (d,) float64
    rounding: float  # rounding moved no centre by more than this share of its length


# Centres that overflow make the rounding NaN, and then nothing is proved.
@np.errstate(all="ignore")
def quantize_centres(centres: Centres, single: bool) -> QuantizedCentres:
    (k, columns), slots = centres.exact.shape, len(centres.framed)
    origin = centres.exact.mean(axis=0).astype(np.float32 if single else float).astype(float)
    quantized = QuantizedCentres(
        np.zeros((slots, padded(columns, 2) // 2), np.int32),
        np.zeros(slots, np.float32),
        np.full(slots, np.inf, np.float32),
        origin,
        0.0,
    )
    roundings = np.empty(k)
    _quantize_centres(centres, quantized, quantized.pairs.view(np.int16), roundings)
    return quantized._replace(rounding=float(roundings.max()))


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
def _round_tile(tile: Array, pairs: Array, spare: Array) -> tuple[Any, Any, Any]:
    """Fill `pairs`. Returns each lane's step, squared norm once rounded, and distance moved."""
    squares = lanes(0.0)
    for column in range(2 * pairs.shape[0]):
        values = load(tile, (column, 0))
        squares = fma(values, values, squares)
    step = (sqrt(squares) + _LEAST_LENGTH) * (1 / _STEPS)
    store(spare, (0, 0), step)
    for lane in range(LANES):
        spare[0, lane] = 1 / spare[0, lane]
    per_step, moved, norm = load(spare, (0, 0)), lanes(0.0), no_products()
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
def _at_least(score: Any, norm: Any, rounding: Any, share: float) -> Any:
    """As |c| <= |x| + distance, all errors follow from the row's length and the distance."""
    return (sqrt(maximum(score + norm * (1 - 3 * _ASSEMBLY), 0.0)) - rounding) * (1 - share)


@kernel
def bound_by_integers(
    rows: Array,
    centres: Centres,
    quantized: QuantizedCentres,
    bounds: DistanceBounds,
    workspace: Workspace,
    pairs: Array,
) -> None:
    """Fill `bounds` with likely labels and sure bounds. `pairs` is (d / 2, LANES) int32."""
    count, groups, index, found = (
        rows.shape[0],
        bounds.lower.shape[1],
        workspace.pending,
        workspace.found,
    )
    share, size = 2 * quantized.rounding + 4 * _ASSEMBLY, centres.group_size
    index_all(index, count)
    for start in range(0, count, LANES):
        pack(rows, index, start, count, quantized.origin, centres.scale, workspace.tile)
        step, norm, moved = _round_tile(workspace.tile, pairs, found)
        rounding = (
            moved + (sqrt(norm) + moved) * (quantized.rounding + _ASSEMBLY)
        ) * 1.01 + UNDERFLOWED
        best = runner_up = lanes(np.inf)
        best_slot = lanes(0.0)
        for group in range(groups):
            stop = min(group * size + size, quantized.norms.shape[0])
            near, second, slot = _two_nearest(pairs, step * -2.0, quantized, group * size, stop)
            store(found, (4 + group, 0), _at_least(near, norm, rounding, share))
            runner_up = if_less(near, best, second, runner_up)
            best_slot = if_less(near, best, slot, best_slot)
            best = minimum(near, best)
        store(found, (0, 0), best_slot)
        store(found, (1, 0), (sqrt(best + norm * (1 + 3 * _ASSEMBLY)) + rounding) * (1 + share))
        store(found, (2, 0), _at_least(runner_up, norm, rounding, share))
        record_tile(found, index, start, count, centres, bounds)
