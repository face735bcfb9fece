"""Comparing rows with fixed centres: labels and distances."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest import sparse
from covey.engine.kernels.nearest.distances import (
    distances_in_tiles,
    distances_to_all,
    distances_to_own,
)
from covey.engine.kernels.nearest.layout import Centres, lay_out, without_tiles
from covey.engine.kernels.nearest.quantized import (
    QuantizedCentres,
    bound_by_integers,
    quantize_centres,
)
from covey.engine.kernels.nearest.search import (
    DistanceBounds,
    Workspace,
    list_pending,
    new_bounds,
    new_workspace,
    relabel,
)
from covey.engine.kernels.nearest.sparse import SparseCentres
from covey.engine.kernels.simd import DOUBLES, LANES, WIDTH
from covey.engine.kernels.tiles import CENTRES_AT_ONCE, aligned, padded
from covey.engine.sources.bad_values import bad_value_error, require_usable
from covey.engine.sources.base import Block, RowFunction, Source, Step, read_only
from covey.engine.sources.sparse import SparseRows
from covey.engine.sources.sparse_centres import search_sparse, sparse_centres

_local = threading.local()
# A judgement: with its own bound for each group, a near-tie reopens only an eighth of the centres.
_QUANTIZED_GROUPS = 8
# A judgement: fewer rows would not repay rounding the centres.
_LEAST_QUANTIZED_ROWS = 2048
_LEAST_TILED_COLUMNS = 32  # a judgement; from here, float32 tiles measured 2 to 3 times as fast
_Search = Callable[[Any], DistanceBounds]


def workspace_for(rows: int, columns: int, groups: int) -> Workspace:
    """This thread's working space. Fresh memory for each block costs as much as a light pass."""
    size = getattr(_local, "size", (0, 0, 0))
    if rows > size[0] or columns > size[1] or groups > size[2]:
        _local.size = max(rows, size[0]), max(columns, size[1]), max(groups, size[2])
        _local.workspace = new_workspace(*_local.size)
    return _local.workspace


def laid_out_for(rows: Any, centres: Array) -> Centres | SparseCentres:
    """`centres` (k, d) as `search` needs them for a source, or for a block's rows."""
    if isinstance(rows, SparseRows) or (isinstance(rows, Source) and rows.sparse):
        return sparse_centres(centres, rows)
    return lay_out(centres, rows.dtype.itemsize == 4)


def search(rows: Any, centres: Centres | SparseCentres) -> DistanceBounds:
    """Each row's nearest centre, with tight bounds on the distances to it and to the next."""
    n = len(rows)
    if isinstance(centres, SparseCentres):
        return search_sparse(rows, centres)
    groups = len(centres.group_drift)
    bounds = new_bounds(n, groups)
    relabel(rows, centres, bounds, workspace_for(n, rows.shape[1], groups), True)
    return bounds


def unproved_rows(centres: Centres, bounds: DistanceBounds) -> Array:
    """Loosen the bounds by the centres' drift, and list the rows whose labels could change.

    The list lasts until this thread's next search.
    """
    workspace = workspace_for(len(bounds.labels), 1, 1)
    return workspace.pending[: list_pending(centres, bounds, workspace)[0]]


def _search_quantized(rows: Array, centres: Centres, quantized: QuantizedCentres) -> DistanceBounds:
    (n, columns), groups = rows.shape, len(centres.group_drift)
    bounds, workspace = new_bounds(n, groups), workspace_for(n, columns, groups)
    pairs = aligned(quantized.pairs.shape[1], LANES).view(np.int32)
    bound_by_integers(rows, centres, quantized, bounds, workspace, pairs)
    relabel(rows, centres, bounds, workspace, False)
    return bounds


def _worth_quantizing(source: Source, k: int) -> bool:
    """Only x86, which has the wider vectors, multiplies 16-bit integers twice as fast.

    Rounding a row is paid for only by many long dot products. The limits are where the two searches
    measured level, over 16 to 512 columns and 12 to 512 centres. They change no label.
    """
    large = k >= 24 and (source.n_columns - 12) * k >= 3000
    return WIDTH > 4 and large and source.n_rows >= _LEAST_QUANTIZED_ROWS and not source.sparse


def _checked_labels(bounds: DistanceBounds, block: Block) -> Array:
    if not bounds.upper[: len(bounds.labels)].max() < np.inf:
        require_usable(block)
    return bounds.labels


def _labeller(source: Source, centres: Array) -> tuple[Centres | SparseCentres, _Search]:
    """The centres laid out, and the quickest search among them for one pass."""
    if _worth_quantizing(source, len(centres)):
        grouped = lay_out(centres, source.single, _QUANTIZED_GROUPS, compact=False)
        quantized = quantize_centres(grouped, source.single)
        return grouped, partial(_search_quantized, centres=grouped, quantized=quantized)
    laid_out = laid_out_for(source, centres)
    return laid_out, partial(search, centres=laid_out)


def _write_labels(find: _Search, block: Block, labels: Array) -> None:
    labels[:] = _checked_labels(find(block.rows), block)


def nearest_labeller(source: Source, centres: Array) -> RowFunction:
    """A row function that writes the nearest centre; the lowest label where several tie."""
    return partial(_write_labels, _labeller(source, centres)[1])


def own_distances(rows: Any, centres: Centres | SparseCentres, labels: Array) -> Array:
    """Each row's float64 distance to the centre that it is labelled with, in frame units."""
    distances = np.empty(len(labels))
    if isinstance(centres, SparseCentres):
        sparse.distances_to_own(rows.entries, centres, labels, distances)
    else:
        distances_to_own(rows, centres, labels, distances)
    return distances


def labels_and_distances(centres: Centres | SparseCentres, block: Block) -> tuple[Array, Array]:
    labels = search(block.rows, centres).labels
    return labels, own_distances(block.rows, centres, labels)


@dataclass
class _Squares(Step[float]):
    centres: Centres | SparseCentres
    find: _Search
    labels: Array | None

    def visit(self, block: Block) -> float:
        labels = _checked_labels(self.find(block.rows), block)
        if self.labels is not None:
            self.labels[block.start : block.start + len(labels)] = labels
        distances = own_distances(block.rows, self.centres, labels)
        weighted = distances * block.weights if len(block.weights) else distances
        return float(np.einsum("i,i", weighted, distances))

    def merge(self, earlier: float, later: float) -> float:
        return earlier + later


def _sparse_distances(centres: SparseCentres, rows: SparseRows, table: Array) -> None:
    sparse.distances_to_all(rows.entries, centres, np.empty(centres.by_column.shape[1]), table)


def _float64_distances(by_column: Array, scale: float, rows: Array, table: Array) -> None:
    distances_to_all(rows, by_column, scale, np.empty((4, by_column.shape[1])), table)


def _float32_distances(framed: Array, scale: float, rows: Array, table: Array) -> None:
    n, columns = rows.shape
    distances_in_tiles(rows, framed, np.zeros(columns), scale, workspace_for(n, columns, 1), table)
    # Rows far larger or smaller than the centres can take a square out of float32's range.
    least = np.float32(1e-12 / scale)
    if not least < table.min() <= table.max() < np.inf:
        unsafe = np.flatnonzero(~((least < table) & (table < np.inf)).all(axis=1))
        again = np.empty((len(unsafe), table.shape[1]), np.float32)
        centres = framed[: table.shape[1]].astype(np.float64) / scale
        _by_columns(centres)(read_only(rows[unsafe]), again)
        table[unsafe] = again


def _by_columns(centres: Array) -> Callable[[Any, Array], None]:
    scale, (k, columns) = lay_out(centres, False).scale, centres.shape
    by_column = aligned(columns, 2 * padded(k, DOUBLES)).view(np.float64)
    by_column[:, :k], by_column[:, k:] = centres.T, 0
    by_column *= scale
    return partial(_float64_distances, by_column, scale)


def _distances_from(centres: Array, source: Source) -> Callable[[Any, Array], None]:
    """A function that fills a table with the distances to some of the source's rows."""
    if source.sparse:
        return partial(_sparse_distances, sparse_centres(centres, source, np.float64))
    if source.single and centres.dtype == np.float32 and source.n_columns >= _LEAST_TILED_COLUMNS:
        scale = without_tiles(centres).scale
        if 2.0**-100 < scale < 2.0**100:
            framed = np.zeros((padded(len(centres), CENTRES_AT_ONCE), source.n_columns), np.float32)
            framed[: len(centres)] = centres * scale
            return partial(_float32_distances, framed, scale)
    return _by_columns(centres)


def _write_distances(
    fill: Callable[[Any, Array], None], cosine: bool, block: Block, table: Array
) -> None:
    fill(block.rows, table)
    if not table[:, 0].max() < np.inf:
        require_usable(block)
    if cosine:
        table *= table / 2


def nearest_labels(source: Source, centres: Array) -> Array:
    """The nearest of `centres` (k, d) to each row; the lowest label where several tie."""
    return source.map_rows(nearest_labeller(source, centres), np.int32)


def total_error(source: Source, centres: Array, labels: Array | None = None) -> float:
    """The weighted squared, or cosine, distances from the rows to their nearest `centres`.

    A source in this process also fills any `labels` (n,).
    """
    laid_out, find = _labeller(source, centres)
    squares = source.apply(_Squares(laid_out, find, labels))
    error = squares / laid_out.scale / (laid_out.scale * source.squares_per_error)
    if not error < np.inf:
        raise bad_value_error(source)
    return error


def distance_table(source: Source, centres: Array) -> Array:
    """The (n, k) Euclidean distances or, on a spherical source, cosine ones, in the rows' type."""
    write = partial(_write_distances, _distances_from(centres, source), source.spherical)
    return source.map_rows(write, source.dtype, len(centres))
