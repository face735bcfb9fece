"""Comparing rows with fixed centres: labels and distances."""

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
from covey.engine.kernels.nearest.search import (
    DistanceBounds,
)
from covey.engine.kernels.nearest.sparse import SparseCentres
from covey.engine.kernels.simd import DOUBLES
from covey.engine.kernels.tiles import CENTRES_AT_ONCE, aligned, padded
from covey.engine.neighbours.centre_search import (
    CentreSearch,
    quickest_search,
    workspace_for,
)
from covey.engine.sources.bad_values import bad_value_error, require_usable
from covey.engine.sources.base import Block, RowFunction, Source, Step, read_only
from covey.engine.sources.sparse import SparseRows
from covey.engine.sources.sparse_centres import sparse_centres

_LEAST_TILED_COLUMNS = 32  # a judgement; from here, float32 tiles measured 2 to 3 times as fast


def _checked_labels(bounds: DistanceBounds, block: Block) -> Array:
    if not bounds.upper[: len(bounds.labels)].max() < np.inf:
        require_usable(block)
    return bounds.labels


def _write_labels(search: CentreSearch, block: Block, labels: Array) -> None:
    labels[:] = _checked_labels(search.find(block.rows), block)


def nearest_labeller(source: Source, centres: Array) -> RowFunction:
    """A row function that writes the nearest centre; the lowest label where several tie."""
    return partial(_write_labels, quickest_search(source, centres))


def own_distances(rows: Any, centres: Centres | SparseCentres, labels: Array) -> Array:
    """Each row's float64 distance to the centre that it is labelled with, in frame units."""
    distances = np.empty(len(labels))
    if isinstance(centres, SparseCentres):
        sparse.distances_to_own(rows.entries, centres, labels, distances)
    else:
        distances_to_own(rows, centres, labels, distances)
    return distances


def labels_and_distances(search: CentreSearch, block: Block) -> tuple[Array, Array]:
    """Return each row's nearest centre, and its float64 distance from it in frame units."""
    labels = _checked_labels(search.find(block.rows), block)
    return labels, own_distances(block.rows, search.centres, labels)


@dataclass
class _Squares(Step[float]):
    search: CentreSearch
    labels: Array | None

    def visit(self, block: Block) -> float:
        labels, distances = labels_and_distances(self.search, block)
        if self.labels is not None:
            self.labels[block.start : block.start + len(labels)] = labels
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
    quickest = quickest_search(source, centres)
    scale = quickest.centres.scale
    error = source.apply(_Squares(quickest, labels)) / scale / (scale * source.squares_per_error)
    if not error < np.inf:
        raise bad_value_error(source)
    return error


def distance_table(source: Source, centres: Array) -> Array:
    """The (n, k) Euclidean distances or, on a spherical source, cosine ones, in the rows' type."""
    write = partial(_write_distances, _distances_from(centres, source), source.spherical)
    return source.map_rows(write, source.dtype, len(centres))
