"""Comparing sparse rows with fixed centres, which may hold far more values than the rows do."""

import math
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.search import DistanceBounds, new_bounds
from covey.engine.kernels.nearest.sparse import SparseCentres, label_rows, transpose
from covey.engine.kernels.simd import DOUBLES
from covey.engine.kernels.tiles import aligned, padded
from covey.engine.sources.base import Source
from covey.engine.sources.sparse import SparseRows

# A judgement: transposing so many columns costs as much as one look-up in untransposed centres.
_COLUMNS_PER_ENTRY = 8


def _scale_for(centres: Array) -> float:
    """A power of two that brings the largest value near 2**30, as `choose_frame` does."""
    peak = max(centres.max(), -centres.min())
    return math.ldexp(1.0, min(1000, 30 - math.frexp(peak)[1]))


def _entries(rows: SparseRows | Source) -> int:
    return rows.n_rows * rows.row_length if isinstance(rows, Source) else len(rows.entries.values)


def sparse_centres(
    centres: Array,
    rows: SparseRows | Source | None,
    dtype: Any = np.float32,
    scale: float | None = None,
) -> SparseCentres:
    """`centres` (k, d), shared if they are float64, laid out for `rows` or for any number."""
    exact, (k, columns) = np.require(centres, np.float64, ["C", "W"]), centres.shape
    height = 0 if rows is not None and _entries(rows) * _COLUMNS_PER_ENTRY < columns else columns
    table = aligned(height, padded(k, DOUBLES) * np.dtype(dtype).itemsize // 4).view(dtype)
    laid_out = SparseCentres(exact, table, np.empty((4, k)), scale or _scale_for(exact))
    transpose(laid_out, np.arange(k))
    return laid_out


def relabel_sparse(
    rows: SparseRows, chosen: Array, centres: SparseCentres, bounds: DistanceBounds
) -> None:
    dots = np.zeros((DOUBLES, centres.by_column.shape[1]))
    label_rows(rows.entries, chosen, centres, bounds, dots, np.zeros((4, DOUBLES)))


def search_sparse(rows: SparseRows, centres: SparseCentres) -> DistanceBounds:
    bounds = new_bounds(len(rows), 1)
    relabel_sparse(rows, np.arange(len(rows), dtype=np.uint32), centres, bounds)
    return bounds
