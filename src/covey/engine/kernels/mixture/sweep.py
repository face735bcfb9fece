"""Rows against the components of a Gaussian mixture, in float64: both halves of an EM pass.

A component's whitener W is the inverse of its covariance's Cholesky factor, so W (x - mean) is
standard normal. `whiteners` is (k, d padded, d padded), or (k, 1, d padded) holding only the
diagonals; if all components share one, there is only one. `constants` (k,) is each component's log
weight plus its log density at its own mean.

`moments` (k, 2 + the whiteners' rows, d padded) holds weighted sums over each component's rows:
of their offsets from its anchor, then of those offsets' products (the lower triangle, or only the
squares), and at [-1, 0] the weight itself.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel, routine
from covey.engine.kernels.kmeans.tally import weight_of
from covey.engine.kernels.simd import (
    DOUBLES,
    WIDE,
    count_bits,
    doubles,
    fma,
    if_less,
    load,
    load_doubles,
    load_wide,
    lowest_bit,
    maximum,
    not_above,
    prefetch,
    store,
    total,
    wide,
)
from covey.engine.kernels.simd_math import divide, exp, log, transposed
from covey.engine.kernels.tiles import aligned, padded

# A row adds nothing to a component this much less probable than its likeliest. A judgement: it
# is far below any `tol`.
NEGLIGIBLE = 1e-12
_CHUNK = (
    256  # rows whose responsibilities are held at once; a judgement, so that they stay in cache
)
_ALL_LANES = 2**WIDE - 1


class SweepSpace(NamedTuple):
    tiles: Array  # (tiles, d padded, WIDE) rows, transposed
    odds: Array  # (tiles, k, WIDE) each component's probability over the likeliest one's
    log_densities: Array  # (chunk,)
    labels: Array  # (chunk,) the likeliest one
    sums: Array  # (chunk,) one over the sum of the odds; later, times the row's weight
    members: Array  # (chunk,) the rows that count in one component
    shares: Array  # (chunk,) their weights in it
    panels: Array  # (d / DOUBLES, chunk + 1, DOUBLES) their offsets from its anchor


def _aligned(*shape: int) -> Array:
    size = math.prod(shape)
    return aligned(2 * max(size, 2048)).view(np.float64)[:size].reshape(shape)


def new_sweep_space(k: int, columns: int) -> SweepSpace:
    return SweepSpace(
        _aligned(_CHUNK // WIDE, padded(columns, DOUBLES), WIDE),
        _aligned(_CHUNK // WIDE, k, WIDE),
        np.empty(_CHUNK),
        np.empty(_CHUNK),
        _aligned(_CHUNK),
        np.empty(_CHUNK, np.uint64),
        _aligned(_CHUNK),
        _aligned(padded(columns, DOUBLES) // DOUBLES, _CHUNK + 1, DOUBLES),
    )


@routine
def _fill_tile(rows: Array, first: int, tiles: Array, number: int) -> None:
    """Lanes past the last row repeat it."""
    last, ahead = len(rows) - 1, 64 if rows.shape[1] <= 32 else DOUBLES
    for lane in range(0, WIDE, DOUBLES):
        for column in range(0, rows.shape[1], DOUBLES):
            at, rest = first + lane, rows.shape[1] - column
            for row in range(at + ahead, at + ahead + DOUBLES):
                prefetch(rows, (row, column))
            square = transposed(
                (
                    load_doubles(rows, (min(at, last), column), rest),
                    load_doubles(rows, (min(at + 1, last), column), rest),
                    load_doubles(rows, (min(at + 2, last), column), rest),
                    load_doubles(rows, (min(at + 3, last), column), rest),
                    load_doubles(rows, (min(at + 4, last), column), rest),
                    load_doubles(rows, (min(at + 5, last), column), rest),
                    load_doubles(rows, (min(at + 6, last), column), rest),
                    load_doubles(rows, (min(at + 7, last), column), rest),
                )
            )
            for j in range(DOUBLES):
                store(tiles, (number, column + j, lane), square[j])


@inlined
def _whitened_squares(
    tiles: Array, number: int, means: Array, component: int, whiteners: Array
) -> Any:
    """The squared Mahalanobis distance of each lane. Subtracting first keeps offsets harmless."""
    columns, own = means.shape[1], np.uint64(component if len(whiteners) > 1 else 0)
    squares = wide(0.0)
    if whiteners.shape[1] == 1:
        for j in range(columns):
            white = (load_wide(tiles, (number, j, 0)) - means[component, j]) * whiteners[own, 0, j]
            squares = fma(white, white, squares)
        return squares
    for i in range(0, columns, 4):
        a = b = c = d = wide(0.0)
        at = np.uint32(i)
        for j in range(i + 4 if i + 4 < columns else columns):
            gap = load_wide(tiles, (number, j, 0)) - means[component, j]
            a = fma(gap, whiteners[own, at, j], a)
            b = fma(gap, whiteners[own, at + 1, j], b)
            c = fma(gap, whiteners[own, at + 2, j], c)
            d = fma(gap, whiteners[own, at + 3, j], d)
        squares = fma(a, a, fma(b, b, fma(c, c, fma(d, d, squares))))
    return squares


@routine
def _weigh_tile(
    constants: Array, means: Array, whiteners: Array, space: SweepSpace, number: int, hard: bool
) -> None:
    """Fill tile `number` of the working space. A row that is not finite gets a log density of -inf.

    For a `hard` assignment, only the likeliest component counts in it.
    """
    odds, top, label, sums = space.odds, wide(-np.inf), wide(0.0), wide(0.0)
    for component in range(len(means)):
        squares = _whitened_squares(space.tiles, number, means, component, whiteners)
        score = fma(squares, -0.5, constants[component])
        store(odds, (number, component, 0), score)
        label, top = if_less(top, score, component, label), maximum(score, top)
    store(space.labels, number * WIDE, label)
    if hard:
        store(space.log_densities, number * WIDE, top)
        return
    for component in range(len(means)):
        ratio = exp(load_wide(odds, (number, component, 0)) - top)
        store(odds, (number, component, 0), ratio)
        sums = sums + ratio
    store(space.log_densities, number * WIDE, top + log(sums))
    store(space.sums, number * WIDE, divide(wide(1.0), sums))


@routine
def _list_members(space: SweepSpace, component: int, first: int, size: int) -> int:
    count = np.uint64(0)
    for start in range(0, size, WIDE):
        number = np.uint64(start // WIDE)
        bits = ~not_above(load_wide(space.odds, (number, component, 0)), NEGLIGIBLE)
        bits &= _ALL_LANES if start + WIDE <= size else (1 << (size - start)) - 1
        while bits:
            lane = np.uint64(lowest_bit(bits))
            row = np.uint64(start) + lane
            space.members[count] = np.uint64(first) + row
            space.shares[count] = space.odds[number, component, lane] * space.sums[row]
            count += np.uint64(1)
            bits &= bits - 1
    return int(np.int64(count))


@inlined
def _add(moments: Array, at: tuple[int, int, int], vector: Any) -> None:
    store(moments, at, load(moments, at) + vector)


@routine
def _add_products(space: SweepSpace, count: int, moments: Array, component: int) -> None:
    """Eight rows by eight columns of the members' products at a time, held in registers."""
    panels = space.panels
    for down in range(len(panels)):
        for across in range(down + 1):
            a = b = c = d = e = f = g = h = doubles(0.0)
            for member in range(count):
                weighted = load(panels, (across, member, 0)) * space.shares[member]
                a = fma(weighted, panels[down, member, 0], a)
                b = fma(weighted, panels[down, member, 1], b)
                c = fma(weighted, panels[down, member, 2], c)
                d = fma(weighted, panels[down, member, 3], d)
                e = fma(weighted, panels[down, member, 4], e)
                f = fma(weighted, panels[down, member, 5], f)
                g = fma(weighted, panels[down, member, 6], g)
                h = fma(weighted, panels[down, member, 7], h)
            row, column = 1 + down * DOUBLES, across * DOUBLES
            _add(moments, (component, row, column), a)
            _add(moments, (component, row + 1, column), b)
            _add(moments, (component, row + 2, column), c)
            _add(moments, (component, row + 3, column), d)
            _add(moments, (component, row + 4, column), e)
            _add(moments, (component, row + 5, column), f)
            _add(moments, (component, row + 6, column), g)
            _add(moments, (component, row + 7, column), h)


@routine
def _add_members(
    rows: Array, anchors: Array, space: SweepSpace, count: int, moments: Array, component: int
) -> None:
    columns, diagonal, weight = rows.shape[1], moments.shape[1] == 3, 0.0
    for column in range(0, columns, DOUBLES):
        anchor = load_doubles(anchors, (component, column), columns - column)
        offsets = squares = doubles(0.0)
        weight = 0.0
        for member in range(count):
            share = space.shares[member]
            gap = load_doubles(rows, (space.members[member], column), columns - column) - anchor
            offsets, weight = offsets + gap * share, weight + share
            if diagonal:
                squares = fma(gap * share, gap, squares)
            else:
                store(space.panels, (column // DOUBLES, member, 0), gap)
        _add(moments, (component, 0, column), offsets)
        _add(moments, (component, 1, column), squares)
    moments[component, -1, 0] += weight
    if not diagonal:
        _add_products(space, count, moments, component)


@routine
def _add_tiles(
    anchors: Array, space: SweepSpace, tiles: int, moments: Array, component: int
) -> None:
    """The same sums as `_add_members`, taken over every lane. The rows must all be finite."""
    diagonal, weight = moments.shape[1] == 3, wide(0.0)
    for number in range(tiles):
        odds = load_wide(space.odds, (number, component, 0))
        share = if_less(wide(NEGLIGIBLE), odds, odds * load_wide(space.sums, number * WIDE), 0.0)
        store(space.odds, (number, component, 0), share)
        weight = weight + share
    moments[component, -1, 0] += total(weight)
    for i in range(anchors.shape[1]):
        offsets = squares = wide(0.0)
        for number in range(tiles):
            gap = load_wide(space.tiles, (number, i, 0)) - anchors[component, i]
            weighted = gap * load_wide(space.odds, (number, component, 0))
            offsets, squares = offsets + weighted, fma(weighted, gap, squares)
            if not diagonal:
                store(space.shares, number * WIDE, weighted)
        moments[component, 0, i] += total(offsets)
        moments[component, 1 if diagonal else 1 + i, i] += total(squares)
        for j in range(0 if diagonal else i):
            products = wide(0.0)
            for number in range(tiles):
                gap = load_wide(space.tiles, (number, j, 0)) - anchors[component, j]
                products = fma(gap, load_wide(space.shares, number * WIDE), products)
            moments[component, 1 + i, j] += total(products)


@routine
def _is_crowded(
    space: SweepSpace, tiles: int, component: int, columns: int, diagonal: bool
) -> bool:
    """Whether so many rows count in the component that picking them out would cost more."""
    outsiders, panels = 0, len(space.panels)
    for number in range(tiles):
        odds = load_wide(space.odds, (number, component, 0))
        outsiders += count_bits(not_above(odds, NEGLIGIBLE))
    # Measured, in cycles for a row.
    per_lane = 0.5 + 0.3 * columns + (0 if diagonal else 0.1 * columns * (columns - 1))
    per_member = 4 + 7 * panels + (0 if diagonal else 3 * panels * (panels + 1))
    return (tiles * WIDE - outsiders) * per_member > tiles * WIDE * per_lane


@kernel
def sweep(
    rows: Array,
    weights: Array,
    per_weight: float,
    constants: Array,
    means: Array,
    whiteners: Array,
    anchors: Array,
    space: SweepSpace,
    moments: Array,
    log_densities: Array,
    labels: Array,
    probabilities: Array,
) -> tuple[float, int]:
    """Add to `moments`, with weights times `per_weight`; fill the per-row arrays after it.

    `moments`, `labels` and `probabilities` may be empty. Returns the weighted sum of the log
    densities, and how many rows were skipped because theirs is not finite: it is left at -inf.
    With `labels`, the log densities are only those of the likeliest components.
    """
    likelihood, skipped = 0.0, 0
    for first in range(0, len(rows), _CHUNK):
        size = len(rows) - first if len(rows) - first < _CHUNK else _CHUNK
        for start in range(0, size, WIDE):
            _fill_tile(rows, first + start, space.tiles, start // WIDE)
            _weigh_tile(constants, means, whiteners, space, start // WIDE, len(labels) > 0)
        tiles, skipped_before = (size + WIDE - 1) // WIDE, skipped
        for row in range(size, tiles * WIDE):
            space.sums[row] = 0
        for row in range(size):
            weight = weight_of(weights, first + row) * per_weight
            log_densities[first + row] = log_density = space.log_densities[row]
            if log_density > -np.inf:
                likelihood += weight * log_density
            else:
                skipped += 1
            if len(labels):
                labels[first + row] = space.labels[row]
            for component in range(probabilities.shape[1]):
                odds = space.odds[row // WIDE, component, row % WIDE]
                probabilities[first + row, component] = odds * space.sums[row]
            space.sums[row] *= weight
        for component in range(len(moments)):
            crowded = _is_crowded(space, tiles, component, rows.shape[1], moments.shape[1] == 3)
            if crowded and skipped == skipped_before:
                _add_tiles(anchors, space, tiles, moments, component)
                continue
            count = _list_members(space, component, first, size)
            if count:
                _add_members(rows, anchors, space, count, moments, component)
    return likelihood, skipped
