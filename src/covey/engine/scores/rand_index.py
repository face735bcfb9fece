"""How far labellings agree: the adjusted Rand index (Hubert and Arabie, 1985)."""

from collections.abc import Sequence

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.agreement import count_shared_pairs
from covey.engine.sources.threads import reduce_in_order


def rand_indices(labellings: Sequence[Array]) -> Array:
    """Between every two, (m, m). Labels are whole numbers from -1, below a few thousand."""
    labels = np.array(labellings, np.int32) + 1
    (count, n), width = labels.shape, int(labels.max()) + 1
    if labels.min() < 0:
        raise ValueError("A label is below -1.")
    shared = np.zeros((count, count))

    def fill(first: int) -> None:
        count_shared_pairs(labels, first, width, np.zeros(width * width, np.int32), shared[first])

    reduce_in_order(fill, range(count)[::-1], lambda *_: None)
    return _adjusted(np.maximum(shared, shared.T), n)


def adjusted_rand_index(left: Array, right: Array) -> float:
    """Of two labellings from 0, with any number of labels."""
    sizes = (np.bincount(labels) for labels in (left * (right.max() + 1) + right, left, right))
    both, one, other = ((size * (size - 1.0) / 2).sum() for size in sizes)
    return float(_adjusted(np.array([[one, both], [both, other]]), len(left))[0, 1])


def _adjusted(shared: Array, n: int) -> Array:
    """From how many pairs of the n rows every two labellings both put together."""
    together = shared.diagonal()
    chance = np.outer(together, together) / max(n * (n - 1) / 2, 1)
    room = (together[:, None] + together) / 2 - chance
    return np.divide(shared - chance, room, out=np.ones_like(room), where=room > 0)
