"""Per-cluster sums that merge, kept up to date from the rows that changed cluster.

Sums are float64, in frame units, and taken about an anchor near the cluster, so an offset in the
data costs no precision. A row of sums is the weighted offsets from the anchor, padded to whole
vectors, then the four fields below.
"""

from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel, routine
from covey.engine.kernels.simd import (
    DOUBLES,
    LANES,
    differing,
    doubles,
    fma,
    four_doubles,
    load,
    lowest_bit,
    store,
    total,
)
from covey.engine.kernels.tiles import padded, prefetch_row, scaled_gap

WEIGHT = -DOUBLES
COUNT = 1 - DOUBLES  # rows of positive weight; exact, so it tells when a cluster is empty
SQUARES = 2 - DOUBLES  # weighted squared distances to the anchor
ABSOLUTE = 3 - DOUBLES  # the same without signs, so it grows with the rounding error


class Tally(NamedTuple):
    """Sums for the clusters that some rows touched. Untouched clusters cost nothing."""

    sums: Array  # (k, width), filled from the top
    slot_of: Array  # (k + 1,) each cluster's row in `sums` plus one, or 0; last, the rows in use


def new_tally(k: int, columns: int) -> Tally:
    return Tally(np.empty((k, sums_width(columns))), np.zeros(k + 1, np.uint32))


def sums_width(columns: int) -> int:
    return padded(columns, DOUBLES) + DOUBLES


@inlined
def weight_of(weights: Array, row: int) -> float:
    """An empty `weights` stands for all ones."""
    return weights[row] if weights.shape[0] else 1.0


@inlined
def clear(sums: Array, slot: int) -> None:
    for column in range(0, sums.shape[1], DOUBLES):
        store(sums, (slot, column), doubles(0.0))


@inlined
def add_sums(into: Array, slot: int, sums: Array, source: int) -> None:
    for column in range(0, sums.shape[1], DOUBLES):
        store(into, (slot, column), load(into, (slot, column)) + load(sums, (source, column)))


@inlined
def _slot(tally: Tally, label: int) -> Any:
    if not tally.slot_of[label]:
        clear(tally.sums, tally.slot_of[-1])
        tally.slot_of[-1] += 1
        tally.slot_of[label] = tally.slot_of[-1]
    return np.uint32(tally.slot_of[label] - 1)


@inlined
def _add_offset(offset: Any, weight: float, sums: Array, at: Any, squares: Any) -> Any:
    store(sums, at, fma(offset, weight, load(sums, at)))
    return fma(offset, offset, squares)


@inlined
def _add_row(
    rows: Array, row: Any, weight: float, anchors: Array, scale: float, label: Any, tally: Tally
) -> None:
    """Add a row to a cluster or, with a negative weight, take it out."""
    columns, sums, slot = rows.shape[1], tally.sums, _slot(tally, label)
    last, squares = (columns - 1) // DOUBLES * DOUBLES, doubles(0.0)
    for column in range(0, last, DOUBLES):
        offset = scaled_gap(rows, row, anchors, label, column, DOUBLES, scale)
        squares = _add_offset(offset, weight, sums, (slot, column), squares)
    offset = scaled_gap(rows, row, anchors, label, last, columns - last, scale)
    squares = _add_offset(offset, weight, sums, (slot, last), squares)
    squared, fields = total(squares) * weight, (slot, sums.shape[1] + WEIGHT)
    count = np.float64((weight > 0) - (weight < 0))
    store(sums, fields, load(sums, fields) + four_doubles(weight, count, squared, abs(squared)))


@kernel
def tally_changes(
    rows: Array,
    weights: Array,
    labels: Array,
    before: Array,
    anchors: Array,
    scale: float,
    recount: Array,
    tally: Tally,
) -> None:
    """Tally every row of the clusters marked in `recount` (k,), and for the rest the moves."""
    recounted = 0
    label: Any
    row: Any
    for label in range(recount.shape[0]):
        recounted += recount[label]
    for row in range(rows.shape[0] if recounted else 0):
        label = np.uint32(labels[row])
        if recount[label]:
            prefetch_row(rows, row + 8)
            _add_row(rows, np.uint32(row), weight_of(weights, row), anchors, scale, label, tally)
    for start in range(0, rows.shape[0] if recounted < recount.shape[0] else 0, LANES):
        moved = differing(labels, start, before, rows.shape[0] - start)
        while moved:
            row = np.uint32(start + lowest_bit(moved))
            moved &= moved - 1
            for sign in range(-1, 2, 2):
                label = np.uint32(labels[row] if sign > 0 else before[row])
                if not recount[label]:
                    _add_row(
                        rows, row, sign * weight_of(weights, row), anchors, scale, label, tally
                    )


@kernel
def merge_tallies(into: Tally, other: Tally) -> None:
    for label in range(other.sums.shape[0]):
        if other.slot_of[label]:
            add_sums(into.sums, _slot(into, label), other.sums, other.slot_of[label] - 1)


@routine
def squares_about(
    sums: Array, anchors: Array, label: int, points: Array, point: int, scale: float
) -> float:
    """The weighted squared distances from a cluster's rows to points[point], in frame units."""
    columns, weight = anchors.shape[1], sums[label, WEIGHT]
    terms = doubles(0.0)
    for column in range(0, columns, DOUBLES):
        gap = scaled_gap(anchors, label, points, point, column, columns - column, scale)
        terms = fma(gap, fma(gap, weight, load(sums, (label, column)) * 2.0), terms)
    return sums[label, SQUARES] + total(terms)
