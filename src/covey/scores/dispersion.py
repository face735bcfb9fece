"""How well labels fit rows, from clusters' means: Calinski-Harabasz and Davies-Bouldin."""

import math
from dataclasses import dataclass

import numpy as np

from covey.kernels.nearest.metrics import LARGEST, TILE_ROWS, as_tile
from covey.kernels.scores import add_gaps
from covey.kernels.simd import DOUBLES
from covey.kernels.tiles import Array, aligned, padded
from covey.neighbours.metrics import as_block, as_points, distances_to_lanes, scale_for
from covey.sources.bad_values import bad_value_error
from covey.sources.base import Block, Step
from covey.sources.memory import MemorySource


def numbered(labels: Array) -> Array:
    """The labels as 0, 1, 2... in sorted order."""
    if labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() <= len(labels):
        labels = labels.astype(np.intp, copy=False)
        used = np.bincount(labels) > 0
        return labels if used.all() else (used.cumsum() - 1)[labels]
    return np.unique(labels, return_inverse=True)[1]


@dataclass(frozen=True)
class Scatter:
    """Clusters about their means, in units of its own: the scores are ratios."""

    anchors: Array  # (k, d) a row of each
    offsets: Array  # (k, d) from there to its mean
    sizes: Array  # (k,) weights
    lengths: Array  # (k,) summed distances to the mean
    squares: Array  # (k,) summed squared distances to it

    @property
    def means(self) -> Array:
        """From an origin among the rows, so that an offset in the data costs no precision."""
        return self.anchors - self.anchors[self.sizes.argmax()] + self.offsets


@dataclass
class _Gaps(Step[Array]):
    labels: Array
    anchors: Array
    offsets: Array
    scale: float

    def visit(self, block: Block) -> Array:
        sums = aligned(len(self.offsets), 2 * (self.offsets.shape[1] + DOUBLES)).view(np.float64)
        sums[:] = 0
        labels = self.labels[block.start : block.start + len(block.rows)]
        add_gaps(block.rows, block.weights, labels, self.anchors, self.offsets, self.scale, sums)
        return sums

    def merge(self, earlier: Array, later: Array) -> Array:
        earlier += later
        return earlier


def scatter(rows: Array, labels: Array, weights: Array | None = None) -> Scatter:
    """Of labels from 0. Two passes, about a row of each cluster, so that offsets cost nothing."""
    source, labels = MemorySource(rows, weights), np.require(labels, np.intp, ["C", "W"])
    present = np.arange(len(labels)) if weights is None else np.flatnonzero(weights)
    members = np.zeros(labels.max() + 1, np.intp)
    members[labels if weights is None else labels[present]] = present
    anchors = source.rows[members].astype(np.float64)
    offsets = np.zeros((len(anchors), padded(source.n_columns, DOUBLES)))
    step = _Gaps(labels, anchors, offsets, scale_for(anchors))
    sums = source.apply(step)
    if not (np.isfinite(sums).all() and np.abs(anchors).max() < LARGEST):
        raise bad_value_error(source)
    used = sums[:, -3] > 0
    offsets[used] = sums[used, :-DOUBLES] / sums[used, -3:-2]
    sizes, lengths, squares = source.apply(step)[used, -3:].T
    anchors, offsets = anchors[used], offsets[used, : source.n_columns]
    return Scatter(anchors * step.scale, offsets, sizes, lengths, squares)


def variance_ratio(between: float, within: float, rows: float, k: int) -> float:
    """The score of Calinski and Harabasz (1974) from sums of squares; NaN for one cluster."""
    if k < 2:
        return math.nan
    return between / within * (rows - k) / (k - 1) if within > 0 else math.inf


def calinski_harabasz(rows: Array, labels: Array) -> float:
    """Higher is better. Infinite if every row lies on its cluster's mean."""
    found = scatter(rows, labels)
    gaps = (means := found.means) - np.average(means, 0, found.sizes)
    between = float(((gaps**2).sum(axis=1) * found.sizes).sum())
    return variance_ratio(between, float(found.squares.sum()), float(found.sizes.sum()), len(gaps))


def davies_bouldin(rows: Array, labels: Array) -> float:
    """Davies and Bouldin (1979). Lower is better. Labelling with one mean are not compared."""
    found = scatter(rows, labels)
    radii, points = found.lengths / found.sizes, as_points(as_block(found.means), "euclidean")
    worst = np.empty(len(radii))
    for start in range(0, len(radii), TILE_ROWS):
        lanes, own = points.values[start : start + TILE_ROWS].T, radii[start : start + TILE_ROWS]
        apart = distances_to_lanes(points, as_tile(lanes), len(own)) / points.scale
        overlaps = (radii[:, None] + own) / np.where(apart > 0, apart, np.inf)
        worst[start : start + TILE_ROWS] = overlaps.max(axis=0)
    return float(worst.mean())
