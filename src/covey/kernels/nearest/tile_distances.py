"""A table of distances in float32, for wide float32 rows."""

import numpy as np

from covey.kernels.compiler import kernel
from covey.kernels.nearest.search import Scratch
from covey.kernels.simd import LANES, sqrt, store
from covey.kernels.tiles import CENTRES_AT_ONCE, Array, four_squared_distances, index_all, pack


@kernel
def distances_in_tiles(
    rows: Array, framed: Array, origin: Array, scale: float, scratch: Scratch, table: Array
) -> None:
    """Fill `table` (n, k) with distances to `framed` (k padded, d), the centres times `scale`.

    `origin` (d,) is zero, so framing is exact and each difference is rounded only once.
    """
    (count, k), found = table.shape, scratch.found
    index_all(scratch.doubted, count)
    for start in range(0, count, LANES):
        pack(rows, scratch.doubted, start, count, origin, scale, scratch.tile)
        for first in range(0, k, CENTRES_AT_ONCE):
            a, b, c, d = four_squared_distances(scratch.tile, framed, first)
            store(found, (0, 0), sqrt(a) * (1 / scale))
            store(found, (1, 0), sqrt(b) * (1 / scale))
            store(found, (2, 0), sqrt(c) * (1 / scale))
            store(found, (3, 0), sqrt(d) * (1 / scale))
            for offset in range(min(CENTRES_AT_ONCE, k - first)):
                for lane in range(min(LANES, count - start)):
                    table[np.uint64(start + lane), np.uint64(first + offset)] = found[offset, lane]
