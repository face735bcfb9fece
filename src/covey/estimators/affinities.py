"""The graphs that can be cut besides that of neighbours: one that is given, or a kernel's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from covey.engine.arrays import Array
from covey.engine.methods.spectral.method import SpectralMethod
from covey.engine.neighbours.metrics import require_square
from covey.engine.progress import Progress
from covey.engine.sources.blas import one_blas_thread
from covey.errors import InputError
from covey.estimators.validation import validate_data
from covey.notes import Note

# A kernel's table of 10,000 rows and its graph take some 4 GB together. Both are judgements.
_MOST_KERNEL_ROWS, _KERNEL_SAMPLE = 10_000, 3000


def square_matrix(estimator: Any, X: Any) -> Any:
    """Check a precomputed matrix, which may be sparse, and record its width in the estimator."""
    matrix = validate_data(estimator, X, accept_sparse="csr", dtype=np.float64)
    require_square(matrix)
    return matrix


def as_graph(affinities: Any) -> Any:
    """Return a square matrix as a symmetric sparse graph, with no links from a row to itself."""
    graph = sparse.csr_array(affinities, dtype=np.float64)
    if not 0 <= graph.data.min(initial=0) <= graph.data.max(initial=0) < np.inf:
        raise InputError("Affinities must be finite and at least 0. Larger means more alike.")
    graph = graph + graph.T
    graph.data /= 2
    loops = graph.diagonal()
    return graph - sparse.diags_array(loops) if loops.any() else graph


@dataclass(frozen=True, kw_only=True)
class KernelMethod(SpectralMethod):
    kernel: Any  # a function, or the name of one of scikit-learn's
    parameters: dict[str, Any]

    def sample_size(self, n_columns: int) -> int:
        return _KERNEL_SAMPLE

    def graph_of(self, rows: Array, progress: Progress) -> tuple[Any, tuple[Note, ...]]:
        if len(rows) > _MOST_KERNEL_ROWS:
            raise InputError(
                f"A kernel compares every two rows, so it takes at most {_MOST_KERNEL_ROWS:,} "
                f"distinct ones, and there are {len(rows):,}. Use affinity='nearest_neighbors'."
            )
        rows = rows.astype(np.float64)
        if self.kernel == "rbf":  # scikit-learn's distances would cancel far from the origin.
            rows -= np.median(rows, axis=0)
        with one_blas_thread():
            table = pairwise_kernels(
                rows, metric=self.kernel, filter_params=True, **self.parameters
            )
        return as_graph(table), ()
