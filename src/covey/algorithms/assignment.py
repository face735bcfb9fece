"""Comparing rows with fixed centres: labels and distances."""

from dataclasses import dataclass

import numpy as np

from covey.algorithms.bad_values import bad_value_error
from covey.kernels.centres import Centres, lay_out
from covey.kernels.distances import distances_to_all
from covey.kernels.nearest import Bounds, new_bounds, new_scratch, relabel
from covey.kernels.simd import DOUBLES
from covey.kernels.tiles import Array, padded
from covey.sources.base import Block, Source, Step


def search(rows: Array, centres: Centres) -> Bounds:
    """Each row's nearest centre, with tight bounds on the distances to it and to the next."""
    n, groups = len(rows), len(centres.group_drift)
    bounds = new_bounds(n, groups)
    relabel(rows, centres, bounds, new_scratch(n, rows.shape[1], groups), True)
    return bounds


class _Fill(Step[bool]):
    """Writes a block's part of one array, and says whether its rows were finite."""

    def merge(self, earlier: bool, later: bool) -> bool:
        return earlier and later


@dataclass
class _FillLabels(_Fill):
    centres: Centres
    labels: Array

    def visit(self, block: Block) -> bool:
        n = len(block.rows)
        bounds = search(block.rows, self.centres)
        self.labels[block.start : block.start + n] = bounds.labels
        return bool(bounds.upper[:n].max() < np.inf or float(np.abs(block.rows).max()) < 1e150)


@dataclass
class _FillDistances(_Fill):
    by_column: Array
    scale: float
    table: Array

    def visit(self, block: Block) -> bool:
        part = self.table[block.start : block.start + len(block.rows)]
        line = np.empty((4, self.by_column.shape[1]))
        distances_to_all(block.rows, self.by_column, self.scale, line, part)
        return bool(part[:, 0].max() < np.inf)


def nearest_labels(source: Source, centres: Array) -> Array:
    """The nearest of `centres` (k, d) to each row; the lowest label where several tie."""
    labels = np.empty(source.n_rows, np.int32)
    if not source.apply(_FillLabels(lay_out(centres, source.single), labels)):
        raise bad_value_error(source)
    return labels


def distance_table(source: Source, centres: Array) -> Array:
    """The (n, k) Euclidean distances, in the rows' float type."""
    k, scale = len(centres), lay_out(centres, source.single).scale
    by_column = np.zeros((source.n_columns, padded(k, DOUBLES)))
    by_column[:, :k] = centres.T
    table = np.empty((source.n_rows, k), source.dtype)
    if not source.apply(_FillDistances(by_column * scale, scale, table)):
        raise bad_value_error(source)
    return table
