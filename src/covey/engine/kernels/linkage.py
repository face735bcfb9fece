"""Average and complete linkage by a nearest-neighbour chain (Muellner, 2011), on a full table.

The table is cut into panels of `PANEL` columns, each from the first row down to the diagonal. So
a cluster's distances share pages whether they run along its row or down its column.
"""

from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.simd import WIDE

PANEL = WIDE  # one vector; panels of 8 columns measured a fifth quicker than those of 64
UNKNOWN = -1


class DistanceTable(NamedTuple):
    """Between clusters. A union takes the place of one of its parts."""

    values: Array  # between i < j, at i * PANEL + offsets[j]
    offsets: Array  # (n,)
    sizes: Array  # (n,)
    nearest: Array  # (n,) or UNKNOWN. It stays the nearest until one of the two merges.


@inlined
def _place(table: DistanceTable, cluster: int, other: int, other_is_lower: bool) -> Any:
    """Loops are split where the flag changes, so that it is a constant in each."""
    low, high = (other, cluster) if other_is_lower else (cluster, other)
    return np.uint64(low * PANEL + table.offsets[np.uint64(high)])


@inlined
def _between(table: DistanceTable, a: int, b: int) -> float:
    return table.values[_place(table, a, b, b < a)]


@inlined
def _position(live: Array, cluster: int) -> int:
    lower = 0
    for at in range(np.uint64(len(live))):
        lower += live[at] < cluster
    return lower


@inlined
def _scan(table: DistanceTable, cluster: int, others: Array, lower: bool, least: float) -> float:
    for at in range(np.uint64(len(others))):
        distance = table.values[_place(table, cluster, others[at], lower)]
        if distance < least:
            table.nearest[cluster], least = others[at], distance
    return least


@inlined
def _find_nearest(table: DistanceTable, cluster: int, live: Array) -> None:
    own = _position(live, cluster)
    least = _scan(table, cluster, live[:own], True, np.inf)
    _scan(table, cluster, live[own + 1 :], False, least)


@inlined
def _update(
    table: DistanceTable,
    pair: tuple[int, int],
    average: bool,
    others: Array,
    lower: tuple[bool, bool],
    least: float,
) -> float:
    """The union's distances to `others`, by Lance and Williams. Returns the least so far."""
    kept, gone = pair
    share = table.sizes[gone] / table.sizes[kept]
    for at in range(np.uint64(len(others))):
        place = _place(table, kept, others[at], lower[0])
        a, b = table.values[place], table.values[_place(table, gone, others[at], lower[1])]
        low, high, mean = a if a < b else b, a if a > b else b, a + (b - a) * share
        # Rounding must not take the mean below both, or merges would come out of order.
        distance = table.values[place] = (mean if mean > low else low) if average else high
        if distance < least:
            table.nearest[kept], least = others[at], distance
    return least


@inlined
def _unite(table: DistanceTable, kept: int, gone: int, average: bool, live: Array) -> None:
    """`kept` is the lower of the two. `gone` is taken out of `live`."""
    table.sizes[kept] += table.sizes[gone]
    for cluster in range(np.uint64(len(table.nearest))):
        known = table.nearest[cluster]
        table.nearest[cluster] = UNKNOWN if (known == kept) | (known == gone) else known
    pair, first, second = (kept, gone), _position(live, kept), _position(live, gone)
    least = _update(table, pair, average, live[:first], (True, True), np.inf)
    least = _update(table, pair, average, live[first + 1 : second], (False, True), least)
    _update(table, pair, average, live[second + 1 :], (False, False), least)
    for at in range(np.uint64(second), np.uint64(len(live) - 1)):
        live[at] = live[at + np.uint64(1)]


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
            least = _between(table, top, table.nearest[top])
            if depth > 1 and _between(table, top, chain[depth - 2]) <= least:
                break
            chain[depth], depth = table.nearest[top], depth + 1
        depth -= 2
        # The lower number has more of its distances along its row.
        kept, gone = min(chain[depth], top), max(chain[depth], top)
        pairs[merge, 0], pairs[merge, 1], heights[merge] = kept, gone, least
        _unite(table, kept, gone, average, remaining)
    return depth
