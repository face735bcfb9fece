"""Comparing rows with fixed centres under any metric: labels, distances and the loss.

`nearest_centre.py` is quicker for the Euclidean distance, but cannot measure Manhattan or Chebyshev
distances. The two can round a tie differently, so a model labels rows by the one that fitted it.
"""

from functools import partial
from typing import Any, NoReturn

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest import metrics as kernels
from covey.engine.kernels.nearest.metrics import (
    MAGNIFIED,
    TILE_ROWS,
    Points,
    TwoNearest,
    empty_tile,
)
from covey.engine.kernels.simd import WIDE
from covey.engine.kernels.tiles import padded
from covey.engine.sources.bad_values import no_direction, require_finite, require_usable
from covey.engine.sources.base import UNWEIGHTED, Block, Naming, RowFunction, Source, read_only
from covey.engine.sources.globe import vectors_of
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError

METRICS = {
    "euclidean": kernels.EUCLIDEAN,
    "manhattan": kernels.MANHATTAN,
    "chebyshev": kernels.CHEBYSHEV,
    "cosine": kernels.COSINE,
    "haversine": kernels.HAVERSINE,
    "precomputed": kernels.PRECOMPUTED,
}
ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}


def as_block(rows: Array, weights: Array = UNWEIGHTED) -> Block:
    """C-ordered float rows that stand on their own."""
    return Block(read_only(rows), weights, 0, Naming())


def scale_for(values: Array) -> float:
    """A power of two that keeps squared differences among such values from underflowing."""
    return MAGNIFIED if 0 < max(float(values.max()), -float(values.min())) < 1e-100 else 1.0


def _refuse(block: Block, metric: int) -> NoReturn:
    """Name what a kernel could not measure."""
    require_usable(block)
    if metric == kernels.COSINE:
        row = int(np.abs(block.rows).max(axis=1).argmin())
        raise no_direction(block.naming.row(block.start + row))
    raise InputError("Input is too large beside the centres: distances overflow. Rescale it.")


def require_distances(block: Block) -> None:
    """Check rows of a precomputed matrix."""
    if not block.rows.min() >= 0:
        require_finite(block)
        row, column = divmod(int((block.rows < 0).argmax()), block.rows.shape[1])
        raise InputError(
            "Negative values in data: a precomputed distance cannot be negative, but "
            f"{block.naming.cell(block.start + row, column)} is {block.rows[row, column]:g}."
        )
    if not float(block.rows.max()) < kernels.LARGEST:
        require_usable(block)


def require_square(matrix: Any) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"A precomputed matrix must be square, but its shape is {matrix.shape}.")


def require_matrix(source: Source) -> MemorySource:
    """Return the source, once it is known to hold a matrix of the distances among rows."""
    if not isinstance(source, MemorySource):
        raise InputError("A precomputed distance matrix must be in memory, or a memory map.")
    source.map_rows(lambda block, _: require_distances(block), np.int8, 0)
    matrix = source.rows
    require_square(matrix)
    row = int(matrix.diagonal().argmax())
    if matrix[row, row] > 1e-3 * matrix[row].max():  # Less may be rounding.
        raise InputError(
            f"A precomputed distance matrix must have zeros on its diagonal, but row {row} has "
            f"{matrix[row, row]:g} there. Turn similarities into distances first."
        )
    return source


def _measured_rows(block: Block, metric: int) -> Array:
    """Return the rows as kernels take them, which for places is as unit vectors."""
    return vectors_of(block) if metric == kernels.HAVERSINE else block.rows


def as_points(block: Block, metric: str) -> Points:
    """The block's rows, ready to be compared with. Not for "precomputed"."""
    rows = _measured_rows(block, METRICS[metric])
    scale = 1.0 if metric == "cosine" else scale_for(rows)
    values = np.empty(rows.shape)
    if not kernels.scale_rows(rows, METRICS[metric], scale, values):
        _refuse(block, METRICS[metric])
    return Points(values, METRICS[metric], scale)


def columns_as_points(columns: Array, dtype: Any = np.float64) -> Points:
    """The points that these columns of a precomputed matrix hold the distances to."""
    return Points(columns.astype(dtype).reshape(-1, 1), kernels.PRECOMPUTED, 1.0)


def centres_as_points(centres: Array, metric: str) -> Points:
    """`centres` is (k, d) or, for "precomputed", (k,) numbers of columns."""
    if metric == "precomputed":
        return columns_as_points(centres)
    return as_points(as_block(np.ascontiguousarray(centres, np.float64)), metric)


def _columns(block: Block, points: Points) -> Array:
    return read_only(block.rows.take(points.values[:, 0].astype(np.intp), axis=1))


def nearest_points(block: Block, points: Points) -> TwoNearest:
    rows = _measured_rows(block, points.metric)
    n, m = len(rows), len(points.values)
    if points.metric == kernels.PRECOMPUTED:  # A tile need not hold the other columns.
        rows, points = _columns(block, points), columns_as_points(np.arange(m))
    found = TwoNearest(np.empty(n, np.int32), np.empty(n), np.empty(n), np.zeros((m, 3)))
    tile, lines = empty_tile(rows.shape[1]), np.empty((3, TILE_ROWS))
    if not kernels.find_nearest(rows, block.weights, points, tile, lines, found):
        _refuse(block, points.metric)
    return found


def distances_to_lanes(points: Points, tile: Array, count: int) -> Array:
    """The (m, count) distances to the first lanes of a float64 tile, times `points.scale`."""
    table = np.empty((len(points.values), padded(count, WIDE)))
    kernels.fill_table(tile, points, table)
    return table[:, :count]


def write_distances(centres: Points, block: Block, table: Array) -> None:
    """Fill `table` (n, k)."""
    if centres.metric == kernels.PRECOMPUTED:
        require_distances(block)
        table[:] = _columns(block, centres)
        return
    rows = _measured_rows(block, centres.metric)
    tile, lines = empty_tile(rows.shape[1]), np.empty((table.shape[1], TILE_ROWS))
    if not kernels.measure_rows(rows, centres, tile, lines, table):
        _refuse(block, centres.metric)


def _write_labels(centres: Points, block: Block, labels: Array) -> None:
    if centres.metric == kernels.PRECOMPUTED:
        require_distances(block)
    labels[:] = nearest_points(block, centres).labels


def labeller(centres: Array, metric: str) -> RowFunction:
    """A row function that writes the nearest centre; the lowest label where several tie."""
    return partial(_write_labels, centres_as_points(centres, metric))


def labels_under(source: Source, centres: Array, metric: str) -> Array:
    """The nearest of `centres` to each row."""
    return source.map_rows(labeller(centres, metric), np.int32)


def distances_under(source: Source, centres: Array, metric: str) -> Array:
    """The (n, k) distances, in the rows' float type."""
    write = partial(write_distances, centres_as_points(centres, metric))
    return source.map_rows(write, source.dtype, len(centres))
