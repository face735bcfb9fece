"""Turning groups with any numbers into labels from 0, in a repeatable order."""

import numpy as np

from covey.engine.arrays import Array


def consecutive_labels(labels: Array) -> Array:
    """Return labels of any type as 0, 1, 2... in sorted order."""
    if (
        labels.dtype.kind in "iu"
        and labels.size
        and 0 <= labels.min() <= labels.max() <= labels.size
    ):
        # Counting small whole numbers is quicker than sorting them.
        labels = labels.astype(np.intp, copy=False)
        used = np.bincount(labels) > 0
        return labels if used.all() else (used.cumsum() - 1)[labels]
    return np.unique(labels, return_inverse=True)[1]


def ranks_by_size(groups: Array) -> Array:
    """Return each group's rank, from 0 for the largest. Groups of one size keep their order."""
    largest_first = np.argsort(-np.bincount(groups), kind="stable")
    return largest_first.argsort()


def numbered_by_size(groups: Array) -> Array:
    """Return int32 labels, with 0 for the largest group."""
    return ranks_by_size(groups).astype(np.int32)[groups]


def numbered_by_first_row(groups: Array, count: int) -> tuple[Array, Array]:
    """Return int32 labels in the order in which groups first come, and the group of each label.

    `groups` (n,) are below `count`. Noise is -1, and stays so.
    """
    # Both tables have a spare last place, which is where -1 points.
    firsts = np.full(count + 1, len(groups))
    np.minimum.at(firsts, groups, np.arange(len(groups)))
    present = np.flatnonzero(firsts[:count] < len(groups))
    present = present[firsts[present].argsort()]
    labels = np.full(count + 1, -1, np.int32)
    labels[present] = np.arange(len(present))
    return labels[groups], present
