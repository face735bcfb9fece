"""HDBSCAN's condensed tree (Campello et al., 2013), from a single-linkage matrix."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import kernel


@kernel
def condense(
    linkage: Array,
    least: int,
    branches: Array,
    owners: Array,
    exits: Array,
    parents: Array,
    births: Array,
    sizes: Array,
) -> int:
    """Follow the merges down from the root, which is cluster 0. Returns how many clusters arise.

    Merges at one distance are undone together, so the result does not depend on how ties were
    broken. A cluster ends where it parts into two or more branches of `least` rows.

    Each of the 2n - 1 nodes gets its cluster in `owners` and, in `exits`, the distance at which it
    fell out of that; or -1 if it has not. Each cluster gets `parents`, `births` and `sizes`.
    `branches` (n - 1,) is working space.
    """
    n = linkage.shape[0] + 1
    for merge in range(n - 1):
        branches[merge] = 0
        for side in range(2):
            below = np.int64(linkage[merge, side]) - n
            if below >= 0:
                tied = linkage[below, 2] == linkage[merge, 2]
                branches[merge] += branches[below] if tied else linkage[below, 3] >= least

    owners[2 * n - 2], exits[2 * n - 2], count = 0, -1.0, 1
    for merge in range(n - 2, -1, -1):
        distance, owner, fell = linkage[merge, 2], owners[n + merge], exits[n + merge]
        for side in range(2):
            node = np.int64(linkage[merge, side])
            owners[node], exits[node], below = owner, fell, node - n
            if fell >= 0:
                continue
            if below >= 0 and linkage[below, 2] == distance:
                branches[below] = branches[merge]
            elif below < 0 or linkage[below, 3] < least:
                exits[node] = distance
            elif branches[merge] > 1:
                parents[count], births[count], sizes[count] = owner, distance, linkage[below, 3]
                owners[node] = count
                count += 1
    return count
