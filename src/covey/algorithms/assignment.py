"""Comparing rows with fixed centres: labels and distances."""

import threading
from functools import partial

import numpy as np

from covey.kernels.centres import Centres, lay_out
from covey.kernels.distances import distances_to_all
from covey.kernels.nearest import Bounds, Scratch, new_bounds, new_scratch, relabel
from covey.kernels.simd import DOUBLES
from covey.kernels.tiles import Array, padded
from covey.sources.bad_values import require_usable
from covey.sources.base import Block, Source

_local = threading.local()


def scratch_for(rows: int, columns: int, groups: int) -> Scratch:
    """This thread's working space. Fresh memory for each block costs as much as a light pass."""
    size = getattr(_local, "size", (0, 0, 0))
    if rows > size[0] or columns > size[1] or groups > size[2]:
        _local.size = max(rows, size[0]), max(columns, size[1]), max(groups, size[2])
        _local.scratch = new_scratch(*_local.size)
    return _local.scratch


def search(rows: Array, centres: Centres) -> Bounds:
    """Each row's nearest centre, with tight bounds on the distances to it and to the next."""
    n, groups = len(rows), len(centres.group_drift)
    bounds = new_bounds(n, groups)
    relabel(rows, centres, bounds, scratch_for(n, rows.shape[1], groups), True)
    return bounds


def write_labels(centres: Centres, block: Block, labels: Array) -> None:
    bounds = search(block.rows, centres)
    if not bounds.upper[: len(labels)].max() < np.inf:
        require_usable(block)
    labels[:] = bounds.labels


def _write_distances(
    by_column: Array, scale: float, cosine: bool, block: Block, table: Array
) -> None:
    distances_to_all(block.rows, by_column, scale, np.empty((4, by_column.shape[1])), table)
    if not table[:, 0].max() < np.inf:
        require_usable(block)
    if cosine:
        table *= table / 2


def nearest_labels(source: Source, centres: Array) -> Array:
    """The nearest of `centres` (k, d) to each row; the lowest label where several tie."""
    return source.map_rows(partial(write_labels, lay_out(centres, source.single)), np.int32)


def distance_table(source: Source, centres: Array) -> Array:
    """The (n, k) Euclidean distances or, on a spherical source, cosine ones, in the rows' type."""
    k, scale = len(centres), lay_out(centres, source.single).scale
    by_column = np.zeros((source.n_columns, padded(k, DOUBLES)))
    by_column[:, :k] = centres.T
    write = partial(_write_distances, by_column * scale, scale, source.spherical)
    return source.map_rows(write, source.dtype, k)
