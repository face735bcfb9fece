"""Moving single rows between clusters by Hartigan's rule (Hartigan and Wong, 1979).

A row of weight w pulls its cluster's mean towards itself. So joining a cluster of weight W costs
only W / (W + w) of its squared distance, and leaving one saves W / (W - w) of it. Lloyd's algorithm
ignores that, which matters when clusters are small.

A row is compared only with its cluster's rivals, which lie in the lanes of a few tiles. Nothing
here is exact: it searches for good centres, and rows get their final labels elsewhere.
"""

from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.kmeans.tally import weight_of
from covey.engine.kernels.simd import (
    LANES,
    WIDTH,
    fma,
    lanes,
    least,
    load,
    lowest_bit,
    not_above,
    store,
)
from covey.engine.kernels.tiles import (
    CENTRES_AT_ONCE,
    aligned,
    four_products,
    new_index,
    pack,
    pad_index,
    padded,
    prefetch_row,
    squared_distance,
    squared_lengths,
)

CLOSED = -1.0  # the weight of a cluster that takes no rows, and that all its rows leave
# A row stays if the rest of its cluster weighs less than this share, which may be rounding alone.
_LEAST_REST = 1e-6
_ROWS_AT_ONCE = CENTRES_AT_ONCE
_ROWS_AHEAD = 4


class Clusters(NamedTuple):
    """Rows, and the clusters that they are in."""

    rows: Array  # (n, d)
    row_weights: Array  # (n,) at most 1; or empty
    labels: Array  # (n,) int32
    means: Array  # (k, d) in the rows' type
    weights: Array  # (k,) or CLOSED
    scale: float  # brings a usual distance near 1


class Rivals(NamedTuple):
    """The centres that each cluster's rows are compared with."""

    numbers: Array  # (k, a multiple of LANES) int32
    centres: Array  # (m, d) in the rows' type
    weights: Array  # (m,) or CLOSED
    scales: Array  # (k,) bring each cluster's own distances well inside float32


class Proposals(NamedTuple):
    """For each of some rows, the rival that is cheapest to join."""

    targets: Array  # int32
    costs: Array  # for each unit of the row's weight, in scaled squares
    squares: Array  # the scaled squared distance to the row's own mean


class Workspace(NamedTuple):
    """One cluster's rivals and a few of its rows, all taken about its mean."""

    numbers: Array  # of the rivals
    origin: Array  # (d,)
    tiles: Array  # (rivals / LANES, d padded, LANES)
    lengths: Array  # (rivals,) squared; infinite for a closed one
    weights: Array  # (rivals,)
    framed: Array  # (4, d) the rows
    products: Array  # (4, LANES)


def new_workspace(rivals: int, columns: int) -> Workspace:
    return Workspace(
        new_index(rivals),
        np.empty(columns),
        aligned(rivals // LANES, padded(columns, WIDTH), LANES),
        aligned(rivals),
        aligned(rivals),
        np.zeros((_ROWS_AT_ONCE, columns), np.float32),
        aligned(_ROWS_AT_ONCE, LANES),
    )


@inlined
def _prefetch_member(rows: Array, members: Array, position: int) -> None:
    prefetch_row(rows, members[min(position + _ROWS_AHEAD, members.shape[0] - 1)])


@inlined
def _pack_rivals(clusters: Clusters, label: Any, rivals: Rivals, space: Workspace) -> None:
    count = rivals.numbers.shape[1]
    columns = space.origin.shape[0]
    for rival in range(count):
        space.numbers[rival] = rivals.numbers[label, rival]
    pad_index(space.numbers, count)
    for column in range(columns):
        space.origin[column] = clusters.means[label, column]
    for number in range(space.tiles.shape[0]):
        tile = space.tiles[number]
        start = number * LANES
        pack(rivals.centres, space.numbers, start, count, space.origin, rivals.scales[label], tile)
        store(space.lengths, start, squared_lengths(tile, columns))
    for rival in range(count):
        space.weights[rival] = rivals.weights[space.numbers[rival]]
        if space.weights[rival] == CLOSED:
            space.lengths[rival] = np.inf
            space.weights[rival] = 1


@inlined
def _frame_row(clusters: Clusters, row: Any, label: Any, scale: float, framed: Array) -> None:
    rows = clusters.rows
    factor = rows.dtype.type(scale)
    for column in range(rows.shape[1]):
        framed[column] = (rows[row, column] - clusters.means[label, column]) * factor


@kernel
def propose_moves(
    clusters: Clusters, members: Array, rivals: Rivals, space: Workspace, proposals: Proposals
) -> None:
    """Fill `proposals` for the rows `members`, in which those of one cluster are side by side.

    A row with no rival at a finite distance gets its cluster's first rival, at an infinite cost.
    """
    rows, labels = clusters.rows, clusters.labels
    start = 0
    while start < members.shape[0]:
        label = labels[members[start]]
        if start == 0 or label != labels[members[start - 1]]:
            _pack_rivals(clusters, label, rivals, space)

        stop = start
        while stop < min(start + _ROWS_AT_ONCE, members.shape[0]):
            row = members[stop]
            if labels[row] != label:
                break
            _prefetch_member(rows, members, stop)
            _frame_row(clusters, row, label, rivals.scales[label], space.framed[stop - start])
            own = squared_distance(rows, row, clusters.means, label, clusters.scale)
            proposals.squares[stop] = own
            proposals.costs[stop] = np.inf
            proposals.targets[stop] = space.numbers[0]
            stop += 1

        unit = (clusters.scale / rivals.scales[label]) ** 2  # of the squares in the tiles
        for number in range(space.tiles.shape[0]):
            a, b, c, d = four_products(space.tiles[number], space.framed, 0)
            store(space.products, (0, 0), a)
            store(space.products, (1, 0), b)
            store(space.products, (2, 0), c)
            store(space.products, (3, 0), d)
            lengths = load(space.lengths, number * LANES)
            weights = load(space.weights, number * LANES)
            for at in range(start, stop):
                products = load(space.products, (at - start, 0))
                squares = fma(products, -2.0, lengths) + proposals.squares[at] / unit
                pull = lanes(weight_of(clusters.row_weights, members[at]))
                costs = squares * weights / (weights + pull)
                cost = least(costs)
                if cost * unit < proposals.costs[at]:
                    lane = lowest_bit(not_above(costs, cost))
                    proposals.costs[at] = cost * unit
                    proposals.targets[at] = space.numbers[number * LANES + lane]
        start = stop


@inlined
def _add_row(clusters: Clusters, row: Any, label: Any, weight: float) -> None:
    """Add a row to a cluster's mean or, with a negative weight, take it out."""
    rows, means = clusters.rows, clusters.means
    clusters.weights[label] += weight
    share = rows.dtype.type(weight / clusters.weights[label])
    for column in range(rows.shape[1]):
        means[label, column] += (rows[row, column] - means[label, column]) * share


@inlined
def _saving(clusters: Clusters, row: Any, squared: float) -> float:
    """What a row's leaving saves, for each unit of its weight, at this distance from its mean."""
    total = clusters.weights[clusters.labels[row]]
    if total == CLOSED:
        return np.inf
    rest = total - weight_of(clusters.row_weights, row)
    return squared * total / rest if rest > total * _LEAST_REST else -np.inf


@kernel
def list_promising(
    clusters: Clusters, members: Array, proposals: Proposals, movers: Array, targets: Array
) -> int:
    """List the rows whose proposed moves would lower the SSE, and return their number."""
    count = 0
    for at in range(members.shape[0]):
        movers[count] = members[at]
        targets[count] = proposals.targets[at]
        count += proposals.costs[at] < _saving(clusters, members[at], proposals.squares[at])
    return count


@kernel
def make_moves(clusters: Clusters, movers: Array, targets: Array) -> None:
    """Move each row to its target, in turn, if that still lowers the SSE after the moves so far."""
    rows, means, scale = clusters.rows, clusters.means, clusters.scale
    for at in range(movers.shape[0]):
        _prefetch_member(rows, movers, at)
        _prefetch_member(means, targets, at)
        row, target = movers[at], targets[at]
        label = clusters.labels[row]
        weight = weight_of(clusters.row_weights, row)
        joined = clusters.weights[target]
        if joined == CLOSED:  # A distance that overflows can make any rival look the cheapest.
            continue
        cost = squared_distance(rows, row, means, target, scale) * joined / (joined + weight)
        if cost < _saving(clusters, row, squared_distance(rows, row, means, label, scale)):
            if clusters.weights[label] != CLOSED:
                _add_row(clusters, row, label, -weight)
            _add_row(clusters, row, target, weight)
            clusters.labels[row] = target


@kernel
def measure_rows(clusters: Clusters, members: Array, squares: Array) -> None:
    """Fill `squares` with the scaled squared distance from each of `members` to its own mean."""
    for at in range(members.shape[0]):
        _prefetch_member(clusters.rows, members, at)
        row = members[at]
        label = clusters.labels[row]
        squares[at] = squared_distance(clusters.rows, row, clusters.means, label, clusters.scale)


@kernel
def find_means(
    clusters: Clusters, members: Array, borders: Array, first: int, stop: int, sums: Array
) -> None:
    """Work out the means and weights of the clusters from `first` to `stop`.

    The rows of a cluster are members[borders[label] : borders[label + 1]]. Sums are taken about its
    last mean, which an empty cluster keeps. `sums` (d,) is working space.
    """
    rows, means = clusters.rows, clusters.means
    for label in range(first, stop):
        total = 0.0
        for column in range(rows.shape[1]):
            sums[column] = 0.0
        for at in range(borders[label], borders[label + 1]):
            _prefetch_member(rows, members, at)
            row = members[at]
            weight = weight_of(clusters.row_weights, row)
            total += weight
            for column in range(rows.shape[1]):
                sums[column] += weight * (rows[row, column] - means[label, column])
        clusters.weights[label] = total
        for column in range(rows.shape[1] if total > 0 else 0):
            means[label, column] += sums[column] / total
