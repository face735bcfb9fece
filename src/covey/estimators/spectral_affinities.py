"""The graphs that spectral clustering can cut besides that of neighbours: given, or a kernel's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from covey.engine.arrays import Array
from covey.engine.methods.spectral.method import SpectralMethod
from covey.engine.progress import Progress
from covey.engine.sources.blas import one_blas_thread
from covey.errors import InputError
from covey.notes import Note

# A kernel's table of 10,000 rows and its graph take some 4 GB together. Both are judgements.
_MOST_KERNEL_ROWS, _KERNEL_SAMPLE = 10_000, 3000


def as_graph(affinities: Any) -> Any:
    """Symmetric, and without the diagonal, which a Laplacian ignores."""
    graph = sparse.csr_array(affinities, dtype=np.float64)
    if not 0 <= graph.data.min(initial=0) <= graph.data.max(initial=0) < np.inf:
        raise InputError("Affinities must be finite and at least 0. Larger means more alike.")
    graph = (graph + graph.T) / 2
    return graph - sparse.diags_array(graph.diagonal())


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
