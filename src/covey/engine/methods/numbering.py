"""Turning groups with any numbers into labels from 0, in a repeatable order."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.model import NOISE


def numbered_by_size(groups: Array) -> Array:
    """int32 labels, 0 being the largest group."""
    ranks = (-np.bincount(groups)).argsort(kind="stable").argsort()
    return ranks.astype(np.int32)[groups]


def numbered_by_first_row(groups: Array, count: int) -> tuple[Array, Array]:
    """Labels for `groups` (n,), which are below `count` or NOISE, and the group of each label."""
    firsts = np.full(count + 1, len(groups))
    np.minimum.at(firsts, groups, np.arange(len(groups)))
    present = np.flatnonzero(firsts[:count] < len(groups))
    present = present[firsts[present].argsort()]
    labels = np.full(count + 1, NOISE, np.int32)
    labels[present] = np.arange(len(present))
    return labels[groups], present
