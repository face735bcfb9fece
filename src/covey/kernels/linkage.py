"""Average and complete linkage by a nearest-neighbour chain (Muellner, 2011), on a full table."""

from typing import NamedTuple

import numpy as np

from covey.kernels.compiler import inlined, kernel
from covey.kernels.simd import prefetch
from covey.kernels.tiles import Array

UNKNOWN = -1
_AHEAD = 24  # Half of a cluster's distances are each in another cache line, so they are asked for.


class DistanceTable(NamedTuple):
    """Between clusters. A union takes the place of one of its parts."""

    values: Array  # condensed as SciPy's are: between i < j, at offsets[i] + j
    offsets: Array  # (n,)
    sizes: Array  # (n,)
    nearest: Array  # (n,) or UNKNOWN. It stays the nearest until one of the two merges.


@inlined
def _place(table: DistanceTable, a: int, b: int) -> int:
    return table.offsets[a] + b if a < b else table.offsets[b] + a


@inlined
def _find_nearest(table: DistanceTable, cluster: int, live: Array) -> None:
    least = np.inf
    for at in range(len(live)):
        if at + _AHEAD < len(live):
            prefetch(table.values, _place(table, cluster, live[at + _AHEAD]))
        if live[at] != cluster and table.values[_place(table, cluster, live[at])] < least:
            least = table.values[_place(table, cluster, live[at])]
            table.nearest[cluster] = live[at]


@inlined
def _unite(table: DistanceTable, kept: int, gone: int, average: bool, live: Array) -> None:
    """Update the distances, as Lance and Williams do, and take `gone` out of `live`."""
    table.sizes[kept] += table.sizes[gone]
    share, count, least = table.sizes[gone] / table.sizes[kept], 0, np.inf
    for at in range(len(live)):
        if at + _AHEAD < len(live):
            prefetch(table.values, _place(table, kept, live[at + _AHEAD]))
            prefetch(table.values, _place(table, gone, live[at + _AHEAD]))
        other = live[at]
        live[count] = other
        count += other != gone
        if other in (kept, gone):
            continue
        a, b = table.values[_place(table, kept, other)], table.values[_place(table, gone, other)]
        # Rounding must not take the mean below both, or merges would come out of order.
        distance = max(a + (b - a) * share, min(a, b)) if average else max(a, b)
        table.values[_place(table, kept, other)] = distance
        if distance < least:
            table.nearest[kept], least = other, distance
        if table.nearest[other] in (kept, gone):
            table.nearest[other] = UNKNOWN


@kernel
def merge_in_table(
    table: DistanceTable,
    average: bool,
    live: Array,
    chain: Array,
    depth: int,
    pairs: Array,
    heights: Array,
) -> int:
    """Make as many merges as `pairs` (m, 2) holds, and return the chain's depth after them.

    `live` lists the clusters in rising order, and its last m places are then void.
    """
    for merge in range(len(pairs)):
        remaining = live[: len(live) - merge]
        if not depth:
            chain[0], depth = live[0], 1
        while True:
            top = chain[depth - 1]
            if table.nearest[top] == UNKNOWN:
                _find_nearest(table, top, remaining)
            least = table.values[_place(table, top, table.nearest[top])]
            if depth > 1 and table.values[_place(table, top, chain[depth - 2])] <= least:
                break
            chain[depth], depth = table.nearest[top], depth + 1
        depth -= 2
        # The lower number has more of its distances side by side.
        kept, gone = min(chain[depth], top), max(chain[depth], top)
        pairs[merge, 0], pairs[merge, 1], heights[merge] = kept, gone, least
        _unite(table, kept, gone, average, remaining)
    return depth
