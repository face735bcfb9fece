"""Comparing rows with fixed centres: labels and distances."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from covey.kernels import sparse
from covey.kernels.centres import Centres, lay_out, without_tiles
from covey.kernels.distances import distances_to_all
from covey.kernels.nearest import Bounds, Scratch, list_doubted, new_bounds, new_scratch, relabel
from covey.kernels.rough import RoughCentres, bound_roughly, round_centres
from covey.kernels.simd import DOUBLES, LANES, WIDTH
from covey.kernels.sparse import SparseCentres
from covey.kernels.tile_distances import distances_in_tiles
from covey.kernels.tiles import CENTRES_AT_ONCE, Array, aligned, padded
from covey.sources.bad_values import require_usable
from covey.sources.base import Block, Source, read_only
from covey.sources.sparse import SparseRows

_local = threading.local()
_ROUGH_GROUPS = 8


def scratch_for(rows: int, columns: int, groups: int) -> Scratch:
    """This thread's working space. Fresh memory for each block costs as much as a light pass."""
    size = getattr(_local, "size", (0, 0, 0))
    if rows > size[0] or columns > size[1] or groups > size[2]:
        _local.size = max(rows, size[0]), max(columns, size[1]), max(groups, size[2])
        _local.scratch = new_scratch(*_local.size)
    return _local.scratch


def for_sparse_rows(centres: Centres, dtype: Any = np.float32) -> SparseCentres:
    """Transpose centres that were laid out `without_tiles`. Both share the exact ones."""
    k, columns = centres.exact.shape
    table = np.zeros((columns, padded(k, DOUBLES)), dtype)
    transposed = SparseCentres(centres.exact, table, np.empty((4, k)), centres.scale)
    sparse.transpose(transposed, np.arange(k))
    return transposed


def laid_out_for(rows: Any, centres: Array) -> Centres | SparseCentres:
    """`centres` (k, d) as `search` needs them for a source, or for a block's rows."""
    if isinstance(rows, SparseRows) or (isinstance(rows, Source) and rows.sparse):
        return for_sparse_rows(without_tiles(centres))
    return lay_out(centres, rows.dtype.itemsize == 4)


def search(rows: Any, centres: Centres | SparseCentres) -> Bounds:
    """Each row's nearest centre, with tight bounds on the distances to it and to the next."""
    n = len(rows)
    if isinstance(centres, SparseCentres):
        bounds, lows = new_bounds(n, 1), np.empty(centres.by_column.shape[1])
        sparse.label_rows(rows.entries, np.arange(n, dtype=np.uint32), centres, bounds, lows)
        return bounds
    groups = len(centres.group_drift)
    bounds = new_bounds(n, groups)
    relabel(rows, centres, bounds, scratch_for(n, rows.shape[1], groups), True)
    return bounds


def unproved_rows(centres: Centres, bounds: Bounds) -> Array:
    """Loosen the bounds by the centres' drift, and list the rows whose labels could change.

    The list lasts until this thread's next search.
    """
    scratch = scratch_for(len(bounds.labels), 1, 1)
    return scratch.doubted[: list_doubted(centres, bounds, scratch)[0]]


def write_labels(centres: Centres | SparseCentres, block: Block, labels: Array) -> None:
    _copy_labels(search(block.rows, centres), block, labels)


def _write_sieved_labels(
    centres: Centres, rough: RoughCentres, block: Block, labels: Array
) -> None:
    (n, columns), groups = block.rows.shape, len(centres.group_drift)
    bounds, scratch = new_bounds(n, groups), scratch_for(n, columns, groups)
    pairs = aligned(rough.pairs.shape[1], LANES).view(np.int32)
    bound_roughly(block.rows, centres, rough, bounds, scratch, pairs)
    relabel(block.rows, centres, bounds, scratch, False)
    _copy_labels(bounds, block, labels)


def _worth_sieving(source: Source, k: int) -> bool:
    """Only x86, which has the wider vectors, multiplies 16-bit integers twice as fast."""
    large = min(source.n_columns, k) >= 32 and source.n_columns * k >= 8192
    return WIDTH > 4 and large and source.n_rows >= 2048 and not source.sparse


def _copy_labels(bounds: Bounds, block: Block, labels: Array) -> None:
    if not bounds.upper[: len(labels)].max() < np.inf:
        require_usable(block)
    labels[:] = bounds.labels


def _sparse_distances(centres: SparseCentres, rows: SparseRows, table: Array) -> None:
    sparse.distances_to_all(rows.entries, centres, np.empty(centres.by_column.shape[1]), table)


def _float64_distances(by_column: Array, scale: float, rows: Array, table: Array) -> None:
    distances_to_all(rows, by_column, scale, np.empty((4, by_column.shape[1])), table)


def _float32_distances(framed: Array, scale: float, rows: Array, table: Array) -> None:
    n, columns = rows.shape
    distances_in_tiles(rows, framed, np.zeros(columns), scale, scratch_for(n, columns, 1), table)
    # Rows far larger or smaller than the centres can take a square out of float32's range.
    least = np.float32(1e-12 / scale)
    if not least < table.min() <= table.max() < np.inf:
        doubted = np.flatnonzero(~((least < table) & (table < np.inf)).all(axis=1))
        again = np.empty((len(doubted), table.shape[1]), np.float32)
        centres = framed[: table.shape[1]].astype(np.float64) / scale
        _by_columns(centres)(read_only(rows[doubted]), again)
        table[doubted] = again


def _by_columns(centres: Array) -> Callable[[Any, Array], None]:
    scale, (k, columns) = lay_out(centres, False).scale, centres.shape
    by_column = np.zeros((columns, padded(k, DOUBLES)))
    by_column[:, :k] = centres.T
    return partial(_float64_distances, by_column * scale, scale)


def _distances_from(centres: Array, source: Source) -> Callable[[Any, Array], None]:
    """A function that fills a table with the distances to some of the source's rows."""
    if source.sparse:
        return partial(_sparse_distances, for_sparse_rows(without_tiles(centres), np.float64))
    if source.single and centres.dtype == np.float32 and source.n_columns >= 32:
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
    if _worth_sieving(source, len(centres)):
        grouped = lay_out(centres, source.single, _ROUGH_GROUPS, compact=False)
        rough = round_centres(grouped, source.single)
        return source.map_rows(partial(_write_sieved_labels, grouped, rough), np.int32)
    return source.map_rows(partial(write_labels, laid_out_for(source, centres)), np.int32)


def distance_table(source: Source, centres: Array) -> Array:
    """The (n, k) Euclidean distances or, on a spherical source, cosine ones, in the rows' type."""
    write = partial(_write_distances, _distances_from(centres, source), source.spherical)
    return source.map_rows(write, source.dtype, len(centres))
