"""Sizes and radii for when none is given."""

import math

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.density.condensed_tree import condensed_tree
from covey.engine.methods.row_method import rows_for_all_pairs
from covey.engine.neighbours.spanning_tree import spanning_tree
from covey.engine.progress import Progress

_LEAST_SIZE = 5  # scikit-learn's default
MIN_SAMPLES = 5  # likewise; it also did better than 10 on 49 labelled sets
_FAR_OUT = 3  # Tukey's outer fence, in interquartile ranges
MOST_ROWS, _TREE_COLUMNS = 2_000_000, 4  # a judgement of what takes some seconds


def sample_size(n_columns: int) -> int:
    """About how many rows can be fitted in some seconds, however hard they are to search."""
    if n_columns <= _TREE_COLUMNS:
        return MOST_ROWS
    return 2 * rows_for_all_pairs(n_columns)  # Only a part of all pairs is compared in full.


def least_cluster_size(rows: int) -> int:
    """Chance clumps grow with the rows, and much more slowly than real groups do.

    The square root did better than half of it, or than 2% of the rows, on 31 labelled sets.
    """
    return max(_LEAST_SIZE, math.isqrt(rows))


def outlying_distance(core_distances: Array) -> float:
    """The core distance beyond which a row stands out from the rest."""
    low, high = np.quantile(core_distances, [0.25, 0.75])
    return float(high + _FAR_OUT * (high - low))


def persistent_radius(rows: Array, min_samples: int, progress: Progress) -> float:
    """A radius from the range in which DBSCAN's large clusters stay the same for longest.

    Ranges are compared by the rows in such clusters, summed over the logarithm of the radius.
    """
    spanning = spanning_tree(rows, min_samples, progress=progress)
    tree = condensed_tree(spanning.linkage(), max(min_samples, least_cluster_size(len(rows))))
    fence = outlying_distance(spanning.core_distances)
    gaps = spanning.lengths[spanning.lengths > 0]
    if not len(gaps):
        return 1.0
    least = gaps[0] / 2
    if len(tree.parents) == 1:
        return float(max(fence, least))

    levels = np.unique(np.maximum(tree.deaths(), least))
    exits = np.sort(np.maximum(tree.row_exits, least))
    logs = np.log(exits / least)
    held, totals = exits.searchsorted(levels, "right"), np.append(0, logs.cumsum())
    areas = np.diff(held * np.log(levels / least) - totals[held])
    best = int(areas.argmax())
    inside = np.append(levels[best], exits[(levels[best] < exits) & (exits < levels[best + 1])])
    return float(min(max(fence, levels[best]), (inside[-1] + levels[best + 1]) / 2))
