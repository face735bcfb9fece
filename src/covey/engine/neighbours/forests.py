"""Connected components and roots, in forests that are arrays of parents."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.neighbours.components import join


def join_groups(groups: Array, starts: Array, ends: Array) -> Array:
    """Add edges in turn, and return which of them joined two components.

    Before and after, `groups` (n,) int32 holds the lowest node of each node's component.
    """
    used = np.empty(len(starts), np.bool_)
    join(groups, np.ascontiguousarray(starts, np.int32), np.ascontiguousarray(ends, np.int32), used)
    return used


def roots_of(parents: Array) -> Array:
    """Each node's root, by pointer jumping. A root is its own parent."""
    while not np.array_equal(further := parents[parents], parents):
        parents = further
    return parents
