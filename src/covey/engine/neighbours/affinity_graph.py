"""The neighbour lists as a symmetric weighted graph, for spectral clustering and Leiden."""

from typing import Any

import numpy as np

from covey.engine.arrays import Array


def neighbour_count(rows: int, asked: int | None, usual: int) -> int:
    """How many others each row is linked to. The `usual` number, if all would be linked to all.

    Such a graph would show no groups.
    """
    if asked is not None and asked < rows - 1:
        return asked
    return min(usual, rows - 1)


def affinity_graph(indices: Array) -> Any:
    """A SciPy CSR array (n, n) from each row's neighbours (n, k), such as `Neighbours.indices`.

    An edge weighs 1 if each end lists the other, and 1/2 if only one does, as in scikit-learn.
    """
    from scipy.sparse import csr_array  # Slow to import, and most commands build no graph.

    n, k = indices.shape
    kind = np.int32 if 2 * n * k < 2**31 else np.int64
    columns = np.sort(indices, axis=1).astype(kind, copy=False)
    starts = np.arange(n + 1, dtype=kind)
    listed = csr_array((np.ones(n * k, np.int8), columns.ravel(), k * starts), shape=(n, n))
    graph = listed + listed.T
    graph.data = graph.data / 2
    return graph
