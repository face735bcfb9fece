"""Listing rows by their cluster."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmeans.sparse_tally import list_moves


def sorted_moves(before: Array, labels: Array, recount: Array) -> tuple[Array, Array]:
    """The rows that joined and left each cluster, and their borders, as `list_moves` has them."""
    moved, borders = np.empty(2 * len(labels), np.int64), np.zeros(2 * len(recount) + 2, np.int64)
    list_moves(before, labels, recount, moved, borders)
    return moved, borders


def members_of(labels: Array, k: int) -> tuple[Array, Array]:
    """Return the rows' numbers, cluster after cluster, and the (k + 1,) borders between those."""
    members, borders = sorted_moves(labels, labels, np.ones(k, np.bool_))
    return members[: len(labels)], borders[::2].copy()
