"""The eigenvectors of a graph's normalised Laplacian that have the least eigenvalues.

They are the leading ones of S = D^-1/2 W D^-1/2, whose eigenvalues lie from -1 to 1. Those with
eigenvalue 1 are the graph's components, and are written down directly. The rest come from
Chebyshev-filtered subspace iteration (Zhou, Saad, Tiago and Chelikowsky, 2006), which needs only
products with S: no factors, which fill in on graphs of wide rows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from covey.engine.arrays import Array
from covey.engine.kernels.simd import DOUBLES
from covey.engine.kernels.spectral import chebyshev_step
from covey.engine.kernels.tiles import aligned, padded
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.pool import give_up_if_stopped
from covey.engine.sources.threads import in_pieces, in_runs, reduce_in_order
from covey.engine.stats.numbering import numbered_by_size

# Residuals are small enough at this share of the Laplacian's eigenvalues. On labelled tables,
# shapes and embeddings, a tenth of it gave the same clusters.
TOLERANCE = 1e-2
_LEAST_RESIDUAL = 1e-9  # for graphs that are all but disconnected
# One filter may favour a vector over another by this much: the square must suit float64.
_MOST_GROWTH = 1e5
_MOST_DEGREE, _MOST_FILTERS = 2000, 40  # A judgement: enough for a million rows in two columns.
_SPARE_VECTORS = 6  # They widen the gap that sets the pace. Chosen by measurement on blobs.
_RUN = 512  # rows that are sorted by length; their vectors fit the first cache
_BLOCK_ROWS = 2048  # of the dense products; they stay in the cache
_LEAST_RUN_ROWS = 2**15  # of a sparse product, to be worth waking a thread
_ROWS_PER_VECTOR = 8  # With fewer, a dense solver is quicker.


@dataclass(frozen=True)
class Embedding:
    """The first k columns are the embedding for k clusters."""

    vectors: Array  # (n, count) eigenvectors over the roots of the degrees (Shi and Malik, 2000)
    eigenvalues: Array  # (count,) of the Laplacian, rising; 0 for each component
    components: Array  # (n,) of the graph, 0 being the largest
    converged: bool


def spectral_embedding(
    graph: Any, count: int, seed: int = 0, tolerance: float = TOLERANCE
) -> Embedding:
    """`graph` is a symmetric SciPy CSR array, with weights above 0 and none on the diagonal."""
    n = graph.shape[0]
    count, degrees = min(count, n), graph @ np.ones(n)
    degrees[degrees == 0] = 1
    roots, components = np.sqrt(degrees), graph_components(graph)
    known = (components[:, None] == np.arange(min(components.max() + 1, count))) * roots[:, None]
    known /= np.linalg.norm(known, axis=0)
    values, vectors, converged = np.empty(0), np.empty((n, 0)), True
    if wanted := count - known.shape[1]:
        order = _cache_friendly_order(graph)
        matrix, vectors = _normalised(graph, roots, order), np.empty((n, wanted))
        with one_blas_thread():
            values, vectors[order], converged = _leading(
                matrix, known[order], wanted, tolerance, np.random.default_rng(seed)
            )
    eigenvalues = np.concatenate([np.zeros(known.shape[1]), np.maximum(1 - values, 0)])
    return Embedding(
        np.hstack([known, vectors]) / roots[:, None], eigenvalues, components, converged
    )


def graph_components(graph: Any) -> Array:
    """Each node's connected component, 0 being the largest."""
    # In a symmetric graph strong components are the same, and SciPy need not transpose it.
    return numbered_by_size(connected_components(graph, connection="strong")[1])


def _cache_friendly_order(graph: Any) -> Array:
    """Neighbours come to share cache lines, and rows of one length to follow each other.

    The processor then foresees where each row ends.
    """
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    return order[np.lexsort((np.diff(graph.indptr)[order], np.arange(len(order)) // _RUN))]


def _normalised(graph: Any, roots: Array, order: Array) -> Any:
    """S, with its rows and columns in `order`."""
    rows = graph[order]
    values = rows.data / roots[rows.indices] / roots[order].repeat(np.diff(rows.indptr))
    matrix = csr_array((values, order.argsort()[rows.indices], rows.indptr), shape=graph.shape)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64)
    return matrix


def _leading(
    matrix: Any, known: Array, wanted: int, tolerance: float, generator: np.random.Generator
) -> tuple[Array, Array, bool]:
    """The greatest eigenvalues and their vectors, apart from the `known` vectors (n, c)."""
    n, width = len(known), padded(wanted + max(_SPARE_VECTORS, wanted // 4), DOUBLES)
    if n - known.shape[1] < _ROWS_PER_VECTOR * width:
        values, vectors = np.linalg.eigh(matrix.toarray() - 3 * known @ known.T)
        return values[::-1][:wanted], vectors[:, ::-1][:, :wanted], True

    vectors, cutoff, converged = generator.uniform(-1, 1, (n, width)), 0.0, False
    degree = _degree_for(_MOST_GROWTH, 1.0, cutoff)
    for _ in range(_MOST_FILTERS):
        vectors = _chebyshev(matrix, vectors, degree, (cutoff - 1) / 2, (cutoff + 1) / 2)
        _remove_known(vectors, known)
        values, residuals = _rayleigh_ritz(matrix, vectors)
        cutoff = float(values[-1])
        enough = max(tolerance * (1 - values[wanted]), _LEAST_RESIDUAL)
        excess = float(residuals[:wanted].max()) / enough
        if converged := excess <= 1:
            break
        needed = _degree_for(2 * excess, float(values[wanted - 1]), cutoff)
        degree = min(needed, _degree_for(_MOST_GROWTH, 1.0, cutoff), _MOST_DEGREE)
    return values[:wanted], vectors[:, :wanted], converged


def _degree_for(growth: float, eigenvalue: float, cutoff: float) -> int:
    """Of the filter that favours `eigenvalue` by `growth` over everything below `cutoff`."""
    position = 1 + 2 * (eigenvalue - cutoff) / (cutoff + 1)
    return math.ceil(math.acosh(growth) / math.acosh(max(position, 1 + 1e-12)))


def _chebyshev(matrix: Any, vectors: Array, degree: int, middle: float, half: float) -> Array:
    """T_degree((matrix - middle) / half) @ vectors. Groups of columns go to separate threads."""
    n = len(vectors)
    filtered = np.empty_like(vectors)
    entries = matrix.indptr, matrix.indices, matrix.data

    def take_step(current: Array, previous: Array, scale: float, run: slice) -> None:
        chebyshev_step(*entries, current, previous, scale, middle, run.start, run.stop)

    def filter_group(columns: slice) -> None:
        current, previous = aligned(2, n, 2 * DOUBLES).view(np.float64)
        current[:], previous[:] = vectors[:, columns], 0
        for step in range(degree):
            give_up_if_stopped()
            scale = (2 if step else 1) / half
            in_runs(partial(take_step, current, previous, scale), n, _LEAST_RUN_ROWS)
            current, previous = previous, current
        filtered[:, columns] = current

    in_pieces(filter_group, vectors.shape[1], DOUBLES)
    return filtered


def _summed(of_block: Callable[[slice], Array], n: int) -> Array:
    """Return the sum over blocks of n rows, which is the same for any number of threads."""
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, n, _BLOCK_ROWS)]
    return reduce_in_order(of_block, blocks, np.add)


def _remove_known(vectors: Array, known: Array) -> None:
    """Make `vectors` orthogonal to the `known` ones, in place."""
    overlaps = _summed(lambda block: known[block].T @ vectors[block], len(vectors))

    def subtract(block: slice) -> None:
        vectors[block] -= known[block] @ overlaps

    in_pieces(subtract, len(vectors), _BLOCK_ROWS)


def _rayleigh_ritz(matrix: Any, vectors: Array) -> tuple[Array, Array]:
    """Turn `vectors` into the best eigenvectors within their span.

    Returns the eigenvalues, falling, and the residuals.
    """
    products = _chebyshev(matrix, vectors, 1, 0.0, 1.0)

    def inner_products(block: slice) -> Array:
        return np.array([vectors[block].T @ vectors[block], vectors[block].T @ products[block]])

    gram, projected = _summed(inner_products, len(vectors))
    squares, axes = np.linalg.eigh(gram)
    whitening = axes / np.sqrt(np.maximum(squares, squares[-1] * np.finfo(float).eps))
    values, rotation = np.linalg.eigh(whitening.T @ projected @ whitening)
    values, change = values[::-1], whitening @ rotation[:, ::-1]

    def rotate(block: slice) -> Array:
        """Return the block's share of the squared residuals."""
        vectors[block] = vectors[block] @ change
        misses = products[block] @ change
        misses -= vectors[block] * values
        return np.einsum("ij,ij->j", misses, misses)

    return values, np.sqrt(_summed(rotate, len(vectors)))
