"""The silhouettes of sparse rows, at a cost that follows the entries that rows share."""

from typing import Any

import numpy as np
import scipy.sparse

from covey.engine.arrays import Array
from covey.engine.kernels.scores import measure_sparse
from covey.engine.neighbours.metrics import scale_for
from covey.engine.scores.silhouettes import Labelling
from covey.engine.sources.bad_values import no_direction, require_all_usable
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse import SparseRows

SPARSE_METRICS = "euclidean", "manhattan", "cosine"
_ROUNDING = 1e-14  # A mean cosine distance below this is float64's rounding of 0.


def sparse_silhouettes(X: Any, labels: Array, metric: str, weights: Array | None = None) -> Array:
    rows = scipy.sparse.csr_array(X, dtype=np.float64, copy=True)
    clusters = Labelling(labels, weights)
    rows.sum_duplicates()
    require_all_usable(MemorySource(SparseRows.of(rows)))
    rows.data *= scale_for(rows.data) if rows.nnz else 1
    # Columns that no row uses would only take up room.
    used, numbers = np.unique(rows.indices, return_inverse=True)
    shape = len(labels), max(1, len(used))
    rows = scipy.sparse.csr_array((rows.data, numbers, rows.indptr), shape)
    return (
        _by_direction(rows, clusters) if metric == "cosine" else _by_pairs(rows, clusters, metric)
    )


def _by_direction(rows: Any, clusters: Labelling) -> Array:
    """A row's product with the sum of a cluster's directions gives its distances' sum."""
    n, k, squares = rows.shape[0], len(clusters.sizes), rows.power(2).sum(axis=1)
    if not squares.all():
        raise no_direction(f"row {squares.argmin()}")
    rows.data /= np.sqrt(squares).repeat(np.diff(rows.indptr))
    members = scipy.sparse.csc_array((clusters.weights, clusters.labels, np.arange(n + 1)), (k, n))
    directions = (members.tocsr() @ rows).T.tocsr()

    def sums_of(run: slice) -> Array:
        sums = clusters.sizes - (rows[run] @ directions).toarray()
        return np.where(sums > _ROUNDING * clusters.sizes, sums, 0).T

    return clusters.silhouettes(sums_of, k)


def _by_pairs(rows: Any, clusters: Labelling, metric: str) -> Array:
    n, squared = rows.shape[0], metric == "euclidean"
    # The kernel's sums cancel badly under an offset. Only a column with no zeros can have one.
    full = np.bincount(rows.indices, minlength=rows.shape[1]) == n
    rows.data -= (rows[[0]].toarray()[0] * full)[rows.indices]
    sizes = (rows.power(2) if squared else abs(rows)).sum(axis=1)
    entries = SparseRows.of(rows).entries, SparseRows.of(rows.T.tocsr()).entries

    def distances_of(run: slice) -> Array:
        table = np.empty((run.stop - run.start, n))
        measure_sparse(*entries, sizes, run.start, squared, table)
        return table

    return clusters.from_distances(distances_of)
