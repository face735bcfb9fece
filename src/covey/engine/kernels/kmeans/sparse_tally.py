"""The per-cluster sums of `tally`, kept up to date from sparse rows."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.kmeans.lloyd import RunState
from covey.engine.kernels.kmeans.tally import ABSOLUTE, COUNT, SQUARES, WEIGHT, weight_of
from covey.engine.kernels.nearest.sparse import Entries
from covey.engine.kernels.simd import (
    DOUBLES,
    doubles,
    fma,
    load,
    load_doubles,
    prefetch,
    store,
    total,
)
from covey.engine.kernels.tiles import squared_distance


@kernel
def list_moves(before: Array, labels: Array, recount: Array, moved: Array, borders: Array) -> None:
    """Fill `moved` (2n,) and `borders`, which starts as 2k + 2 zeros, for `apply_moves`.

    Every row of a cluster that is marked in `recount` (k,) joins it, and none leaves it.
    """
    for placing in range(2):  # A counting sort.
        for row in range(labels.shape[0]):
            old, new = np.uint32(before[row]), np.uint32(labels[row])
            if old != new or recount[new]:
                if placing:
                    moved[borders[2 * new + 1]] = row
                borders[2 * new + 2 - placing] += 1
            if old != new and not recount[old]:
                if placing:
                    moved[borders[2 * old + 2]] = row
                borders[2 * old + 3 - placing] += 1
        for run in range(1, 0 if placing else borders.shape[0]):
            borders[run] += borders[run - 1]


@inlined
def _member(rows: Entries, members: Array, position: int) -> int:
    """members[position]. A cluster's rows lie far apart, so the coming ones are asked for."""
    last = members.shape[0] - 1
    prefetch(rows.starts, members[min(position + 16, last)])
    coming = rows.starts[np.uint64(members[min(position + 6, last)])]
    for at in range(2):
        prefetch(rows.values, coming + 8 * at)
        prefetch(rows.columns, coming + 8 * at)
    return members[position]


@kernel
def apply_moves(
    rows: Entries,
    weights: Array,
    moved: Array,
    borders: Array,
    first: int,
    stop: int,
    scale: float,
    state: RunState,
    covered: Array,
) -> None:
    """Add to the state the rows that joined clusters first to stop, and take out those that left.

    `borders` cuts the row numbers `moved` into those that joined cluster 0, left it,
    joined cluster 1, and so on. `covered` (d padded,) holds zeros before and after.
    """
    sums, anchors, columns = state.sums, state.anchors, state.anchors.shape[1]
    for run in range(2 * first, 2 * stop):
        if borders[run] == borders[run + 1]:
            continue
        label, sign = np.uint64(run // 2), 1.0 - 2.0 * (run % 2)
        mass = count = squares = 0.0
        members = moved[borders[run] : borders[run + 1]]
        for position in range(members.shape[0]):
            row = _member(rows, members, position)
            weight = weight_of(weights, row)
            mass, count = mass + weight, count + (weight > 0)
            for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
                column = rows.columns[at]
                offset = (rows.values[at] - anchors[label, column]) * scale
                sums[label, column] += sign * weight * offset
                squares += weight * offset * offset
                covered[column] += weight
        # The zeros. A column that all rows fill has exactly none, so an offset in it is harmless.
        zeros = doubles(0.0)
        for start in range(0, columns, DOUBLES):
            anchor = load_doubles(anchors, (label, start), columns - start) * scale
            missing = (doubles(mass) - load(covered, start)) * anchor
            store(sums, (label, start), fma(missing, -sign, load(sums, (label, start))))
            store(covered, start, doubles(0.0))
            zeros = fma(missing, anchor, zeros)
        squares += total(zeros)
        sums[label, WEIGHT] += sign * mass
        sums[label, COUNT] += sign * count
        sums[label, SQUARES] += sign * squares
        sums[label, ABSOLUTE] += squares
        state.changed[label] = True


@kernel
def update_mean(
    rows: Entries, weights: Array, members: Array, prior: float, centre: Array, sums: Array
) -> tuple[float, float]:
    """Move `centre` (1, d), which has `prior` weight, to its mean with the rows `members`.

    It is rounded to the rows' type. `sums` (2, d) holds zeros before and after.
    Returns the rows' weight, and the squared distance moved.
    """
    offsets, covered, mass = sums[0], sums[1], 0.0
    for position in range(members.shape[0]):
        row = _member(rows, members, position)
        weight = weight_of(weights, row)
        mass += weight
        for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            column = rows.columns[at]
            offsets[column] += weight * (rows.values[at] - centre[0, column])
            covered[column] += weight
    if mass == 0:
        return 0.0, 0.0
    share, single = 1 / (prior + mass), rows.values.itemsize == 4
    for column in range(centre.shape[1]):
        old = centre[0, column]
        mean = old + (offsets[column] - (mass - covered[column]) * old) * share
        centre[0, column] = np.float32(mean) if single else mean
        offsets[column], covered[column] = 0.0, old
    shift = squared_distance(sums, 1, centre, 0, 1.0)
    for column in range(centre.shape[1]):
        covered[column] = 0.0
    return mass, shift
