"""The minimum spanning tree under mutual reachability, from a matrix of distances.

A sparse matrix leaves distances out, and a dense one may hold infinities. Such rows are not linked
directly, and pieces that no chain of links joins are infinitely far apart.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from covey.engine.arrays import Array
from covey.engine.neighbours.forests import join_groups
from covey.engine.neighbours.metrics import require_matrix, require_square
from covey.engine.neighbours.spanning_tree import SpanningTree
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError

_ROWS_AT_ONCE = 256  # of a dense matrix, so that none is copied whole
_ROUNDING = 1e-5  # how much a distance may differ between its two directions, even in float32
# SciPy's operations drop stored zeros, which are the distances between copies.
_STORED_ZERO = np.finfo(np.float64).smallest_subnormal


def spanning_tree_of(distances: Any, min_samples: int, alpha: float = 1.0) -> SpanningTree:
    """Return what `spanning_tree` would, given a NumPy array or SciPy matrix of the distances.

    A row is its own nearest, whether the diagonal is stored or not.
    """
    require_square(distances)
    if issparse(distances):
        return _from_sparse(distances, min_samples, alpha)
    if distances.max() == np.inf:
        known = np.nonzero(distances != np.inf)
        links = csr_array((distances[known], known), shape=distances.shape)
        return _from_sparse(links, min_samples, alpha)
    matrix = require_matrix(MemorySource(distances)).rows
    _require_symmetry(matrix)
    return _from_dense(matrix, min_samples, alpha)


def _require_symmetry(matrix: Array) -> None:
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        stop = start + _ROWS_AT_ONCE
        forth, back = matrix[start:stop, start:], matrix[start:, start:stop].T
        differences = np.abs(forth - back)
        if differences.max() > _ROUNDING * forth.max():
            row, column = np.add(start, divmod(differences.argmax(), forth.shape[1]))
            raise InputError(
                f"A precomputed distance matrix must be symmetric, but X[{row}, {column}] is "
                f"{matrix[row, column]:g} and X[{column}, {row}] is {matrix[column, row]:g}."
            )


def _from_dense(matrix: Array, min_samples: int, alpha: float) -> SpanningTree:
    """Grow the tree from row 0 by the nearest row outside it (Prim, 1957)."""
    n = len(matrix)
    rank = min(min_samples, n) - 1
    core = np.empty(n)
    for start in range(0, n, _ROWS_AT_ONCE):
        piece = slice(start, start + _ROWS_AT_ONCE)
        core[piece] = np.partition(matrix[piece], rank)[:, rank]

    edges, lengths = np.empty((n - 1, 2), np.int32), np.empty(n - 1)
    gaps, nearest_inside = np.full(n, np.inf), np.zeros(n, np.int32)
    floors, row = core.copy(), 0
    for edge in range(n - 1):
        gaps[row] = floors[row] = np.inf  # It is inside now.
        reach = np.maximum(matrix[row] / alpha, floors).clip(core[row])
        nearest_inside[reach < gaps] = row
        np.minimum(gaps, reach, out=gaps)
        row = int(gaps.argmin())
        edges[edge] = nearest_inside[row], row
        lengths[edge] = gaps[row]
    order = lengths.argsort(kind="stable")
    return SpanningTree(edges[order], lengths[order], core)


def _links(distances: Any) -> Any:
    """Return a symmetric CSR array without the diagonal. Of two directions the longer counts."""
    entries = csr_array(distances, dtype=np.float64).tocoo()
    rows, columns, values = entries.row, entries.col, entries.data
    if not (values >= 0).all():
        at = (values >= 0).argmin()
        raise InputError(
            "A precomputed distance cannot be negative or NaN, but "
            f"X[{rows[at]}, {columns[at]}] is {values[at]:g}."
        )
    own = rows == columns
    if values[own].max(initial=0) > _ROUNDING * values[values < np.inf].max(initial=0):
        raise InputError(
            "A precomputed distance matrix must have zeros on its diagonal. "
            "Turn similarities into distances first."
        )
    between = np.maximum(values[~own], _STORED_ZERO)
    one_way = csr_array((between, (rows[~own], columns[~own])), shape=distances.shape)
    links = one_way.maximum(one_way.T)
    links.data[links.data == _STORED_ZERO] = 0
    return links


def _core_distances(links: Any, others: int) -> Array:
    """Return the radius around each row that holds `others` rows, or infinity if it has fewer."""
    degrees = np.diff(links.indptr)
    if not others:
        return np.zeros(len(degrees))
    if degrees.max() < others:
        raise InputError(
            f"min_samples={others + 1} needs rows with distances to {others} others, but none has "
            f"more than {degrees.max()}. Store more neighbours, or lower min_samples."
        )
    core = np.full(len(degrees), np.inf)
    # Rows with equally many links form a table, which NumPy partitions in one call.
    for degree in np.unique(degrees[degrees >= others]).tolist():
        rows = np.flatnonzero(degrees == degree)
        table = links.data[links.indptr[rows, None] + np.arange(degree)]
        core[rows] = np.partition(table, others - 1)[:, others - 1]
    return core


def _from_sparse(distances: Any, min_samples: int, alpha: float) -> SpanningTree:
    """Take the links, shortest first, that close no cycle (Kruskal, 1956)."""
    links = _links(distances)
    core = _core_distances(links, min_samples - 1)
    entries = links.tocoo()
    once = entries.row < entries.col
    starts, ends = entries.row[once], entries.col[once]
    lengths = np.maximum(entries.data[once] / alpha, np.maximum(core[starts], core[ends]))

    groups = np.arange(len(core), dtype=np.int32)
    order = lengths.argsort()
    used = order[join_groups(groups, starts[order], ends[order])]
    pieces = np.unique(groups)[1:]  # Each is joined to the piece of row 0.
    bridges = np.column_stack([np.zeros_like(pieces), pieces])
    edges = np.vstack([np.column_stack([starts[used], ends[used]]), bridges])
    lengths = np.r_[lengths[used], np.full(len(pieces), np.inf)]
    return SpanningTree(edges.astype(np.int32), lengths, core)
