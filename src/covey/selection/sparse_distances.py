"""Distances among sparse rows, a few rows at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from covey.algorithms.metrics import scale_for
from covey.kernels.tiles import Array
from covey.sources.bad_values import no_direction


def sparse_distances(X: Any, cosine: bool) -> Callable[[Array], Array]:
    """Euclidean or cosine distances from numbered rows to all, by sparse products."""
    rows = scipy.sparse.csr_array(X, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    if not cosine:
        # Products cancel badly under an offset. Only a column with no zeros can have one.
        full = np.bincount(rows.indices, minlength=X.shape[1]) == X.shape[0]
        rows.data -= (rows[[0]].toarray()[0] * full)[rows.indices]
    rows.data *= scale_for(rows.data) if rows.nnz else 1
    squares = rows.multiply(rows).sum(axis=1)
    if cosine:
        if not squares.all():
            raise no_direction(f"row {squares.argmin()}")
        rows.data /= np.sqrt(squares).repeat(np.diff(rows.indptr))
    columns = rows.T.tocsr()

    def distances_of(which: Array) -> Array:
        table: Array = (rows[which] @ columns).toarray()
        if cosine:
            return np.maximum(1 - table, 0, out=table)
        table *= -2
        table += squares[which, None]
        table += squares
        return np.sqrt(np.maximum(table, 0, out=table), out=table)

    return distances_of
