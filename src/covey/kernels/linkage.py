"""Average and complete linkage by a nearest-neighbour chain (Muellner, 2011), on a full table.

The table is condensed as SciPy's are: the distance between i < j is at `offsets[i] + j`.
"""

import numpy as np

from covey.kernels.compiler import inlined, kernel
from covey.kernels.tiles import Array


@inlined
def _place(offsets: Array, a: int, b: int) -> int:
    return offsets[a] + b if a < b else offsets[b] + a


@kernel
def merge_in_table(
    table: Array,
    offsets: Array,
    sizes: Array,
    average: bool,
    live: Array,
    chain: Array,
    depth: int,
    pairs: Array,
    heights: Array,
) -> int:
    """Make as many merges as `pairs` (m, 2) holds, and return the chain's depth after them.

    `live` lists the clusters, and is left m shorter. A union takes the place of its second part.
    """
    for merge in range(len(pairs)):
        count = len(live) - merge
        if not depth:
            chain[0], depth = live[0], 1
        while True:
            top = chain[depth - 1]
            before = nearest = chain[depth - 2] if depth > 1 else -1
            least = table[_place(offsets, top, before)] if depth > 1 else np.inf
            for other in live[:count]:
                if other != top and table[_place(offsets, top, other)] < least:
                    nearest, least = other, table[_place(offsets, top, other)]
            if nearest == before:
                break
            chain[depth], depth = nearest, depth + 1
        pairs[merge, 0], pairs[merge, 1], heights[merge] = before, top, least
        sizes[top] += sizes[before]
        share, kept, depth = sizes[before] / sizes[top], 0, depth - 2
        for other in live[:count]:
            if other == before:
                continue
            live[kept], kept = other, kept + 1
            if other != top:
                own, gone = (
                    table[_place(offsets, top, other)],
                    table[_place(offsets, before, other)],
                )
                low, high = (own, gone) if own < gone else (gone, own)
                mean = own + (gone - own) * share
                # Rounding must not take the mean below both, or merges would come out of order.
                table[_place(offsets, top, other)] = max(mean, low) if average else high
    return depth
