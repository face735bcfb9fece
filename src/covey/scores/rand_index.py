"""How far two labellings agree."""

import numpy as np

from covey.kernels.tiles import Array


def adjusted_rand_index(left: Array, right: Array) -> float:
    """The adjusted Rand index (Hubert and Arabie, 1985) of two labellings from 0."""
    width = int(right.max()) + 1
    sizes = [np.bincount(labels) for labels in (left * width + right, left, right)]
    both, a, b = (float((size * (size - 1.0)).sum()) for size in sizes)
    chance = a * b / max(len(left) * (len(left) - 1), 1)
    return 1.0 if a + b == 2 * chance else (both - chance) / ((a + b) / 2 - chance)
