"""How well labels fit rows, from clusters' means: Calinski-Harabasz and Davies-Bouldin."""

import math
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.moments import add_distances
from covey.engine.kernels.nearest.metrics import LARGEST, TILE_ROWS, as_tile
from covey.engine.neighbours.metrics import as_block, as_points, distances_to_lanes, scale_for
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.base import Block, Step
from covey.engine.sources.memory import MemorySource
from covey.engine.stats.moments import Moments
from covey.engine.stats.numbering import consecutive_labels


def _cluster_moments(rows: Array, labels: Array) -> tuple[MemorySource, Array, Moments]:
    """The rows, perhaps magnified since the scores are ratios, their labels and their moments."""
    source, labels = MemorySource(rows), np.require(consecutive_labels(labels), np.intp, ["C", "W"])
    found = Moments.of(source.rows, labels, labels.max() + 1)
    spread = math.sqrt(found.squares.max())
    if found.counts.sum() < rows.size or not abs(found.anchors).max() + spread < LARGEST / 2:
        require_all_usable(source)
    if spread < 1e-100 and (scale := scale_for(rows)) > 1:
        return _cluster_moments(rows * scale, labels)
    return source, labels, found


def variance_ratio(between: float, within: float, rows: float, k: int) -> float:
    """The score of Calinski and Harabasz (1974) from sums of squares; NaN for one cluster."""
    if k < 2:
        return math.nan
    return between / within * (rows - k) / (k - 1) if within > 0 else math.inf


def calinski_harabasz(rows: Array, labels: Array) -> float:
    """Higher is better. Infinite if every row lies on its cluster's mean."""
    found = _cluster_moments(rows, labels)[2]
    sizes = found.counts[:, 0]
    means = found.means_from(found.anchors[sizes.argmax()])
    gaps = means - np.einsum("i,ij->j", sizes, means) / len(rows)
    between = float(np.einsum("i,ij,ij->", sizes, gaps, gaps))
    return variance_ratio(between, float(found.squares.sum()), len(rows), len(sizes))


@dataclass
class _DistancesToMeans(Step[Array]):
    labels: Array
    moments: Moments

    def visit(self, block: Block) -> Array:
        found, sums = self.moments, np.zeros(len(self.moments.counts))
        add_distances(block.rows, self.labels[block.start :], found.anchors, found.offsets, sums)
        return sums

    def merge(self, earlier: Array, later: Array) -> Array:
        return earlier + later


def davies_bouldin(rows: Array, labels: Array) -> float:
    """Davies and Bouldin (1979). Lower is better. Clusters with one mean are not compared."""
    source, labels, found = _cluster_moments(rows, labels)
    sizes = found.counts[:, 0]
    radii = source.apply(_DistancesToMeans(labels, found)) / sizes
    points = as_points(as_block(found.means_from(found.anchors[sizes.argmax()])), "euclidean")
    worst = np.empty(len(radii))
    for start in range(0, len(radii), TILE_ROWS):
        lanes, own = points.values[start : start + TILE_ROWS].T, radii[start : start + TILE_ROWS]
        apart = distances_to_lanes(points, as_tile(lanes), len(own)) / points.scale
        overlaps = (radii[:, None] + own) / np.where(apart > 0, apart, np.inf)
        worst[start : start + TILE_ROWS] = overlaps.max(axis=0)
    return float(worst.mean())
