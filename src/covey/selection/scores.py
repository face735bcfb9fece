"""How well labels fit rows: the silhouette, Calinski-Harabasz and Davies-Bouldin scores."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from covey.algorithms.metrics import (
    as_block,
    as_points,
    columns_as_points,
    require_distances,
    require_square,
    scale_for,
    scaled_distances,
)
from covey.kernels.metrics import PRECOMPUTED, TILE_ROWS, Points, empty_tile, fill_tile
from covey.kernels.scores import Cells, add_gaps, score_tile
from covey.kernels.simd import DOUBLES
from covey.kernels.tiles import Array, padded
from covey.sources.bad_values import bad_value_error
from covey.sources.base import Block, Naming, Step
from covey.sources.memory import MemorySource, as_plain, working_dtype
from covey.sources.threads import reduce_in_order

_THREAD_WORK = 2**20
_LEAST_SAMPLED = 20


def numbered(labels: Array) -> Array:
    """The labels as 0, 1, 2... in sorted order."""
    if labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() <= len(labels):
        labels = labels.astype(np.intp, copy=False)
        used = np.bincount(labels) > 0
        return labels if used.all() else (used.cumsum() - 1)[labels]
    return np.unique(labels, return_inverse=True)[1]


def _plain(rows: Array) -> Array:
    return as_plain(rows, working_dtype(rows.dtype))


class _Silhouettes:
    """Rows put in an order that makes each cluster of every labelling a few runs."""

    def __init__(self, labellings: Sequence[Array], weights: Array | None) -> None:
        labels = np.array([numbered(np.asarray(labelling)) for labelling in labellings])
        first_cluster = np.r_[0, (labels.max(axis=1) + 1).cumsum()]
        self.order = np.lexsort(labels[::-1])
        labels = labels[:, self.order] + first_cluster[:-1, None]
        n = len(self.order)
        self.weights = np.ones(n) if weights is None else weights[self.order].astype(np.float64)
        opens = np.r_[True, (labels[:, 1:] != labels[:, :-1]).any(axis=0)]
        self.cells = Cells(
            np.r_[np.flatnonzero(opens), n],
            np.ascontiguousarray(labels[:, opens].T),
            opens.cumsum() - 1,
            first_cluster,
            np.bincount(labels.ravel(), np.tile(self.weights, len(labels))),
        )

    def score(self, points: Points, tile_at: Callable[[int], Array]) -> Array:
        """`tile_at(start)` holds the rows order[start : start + TILE_ROWS]."""
        n, cells = len(self.order), self.cells
        scores = np.empty((cells.clusters.shape[1], n))

        def fill(start: int) -> None:
            count = min(TILE_ROWS, n - start)
            sums = np.zeros((len(cells.sizes) + 1, padded(count, DOUBLES)))
            score_tile(tile_at(start), start, count, points, self.weights, cells, sums, scores)

        light = n * points.values.size < _THREAD_WORK
        reduce_in_order(fill, range(0, n, TILE_ROWS), lambda *_: None, threads=1 if light else None)
        unsorted = np.empty_like(scores)
        unsorted[:, self.order] = scores
        return unsorted


def silhouettes(
    rows: Array,
    labellings: Sequence[Array],
    metric: str = "euclidean",
    weights: Array | None = None,
) -> Array:
    """Each row's silhouette under each labelling, (labellings, n), from one pass over all pairs.

    A weight is a repeat count. A row alone in its cluster scores 0, as do all rows of a labelling
    with one cluster.
    """
    rows = _plain(rows)
    if metric == "precomputed":
        require_square(rows)
        for start in range(0, len(rows), TILE_ROWS):
            require_distances(Block(rows[start : start + TILE_ROWS], np.empty(0), start, Naming()))
        return silhouettes_from(rows.__getitem__, labellings, weights)
    problem, points = _Silhouettes(labellings, weights), as_points(as_block(rows), metric)
    points = points._replace(values=points.values[problem.order])

    def tile_at(start: int) -> Array:
        tile, lanes = empty_tile(rows.shape[1]), points.values[start : start + TILE_ROWS].T
        tile[:, : lanes.shape[1]], tile[:, lanes.shape[1] :] = lanes, 0
        return tile

    return problem.score(points, tile_at)


def silhouettes_from(
    distances_of: Callable[[Array], Array],
    labellings: Sequence[Array],
    weights: Array | None = None,
) -> Array:
    """As `silhouettes`, given the (m, n) distances from any m numbered rows to all of them."""
    problem = _Silhouettes(labellings, weights)

    def tile_at(start: int) -> Array:
        which, tile = problem.order[start : start + TILE_ROWS], empty_tile(len(problem.order))
        if not fill_tile(as_block(_plain(distances_of(which))).rows, 0, PRECOMPUTED, 1.0, tile):
            raise ValueError("The metric gave a distance that is NaN, infinite or too large.")
        tile[which, np.arange(len(which))] = 0
        return tile

    return problem.score(columns_as_points(problem.order), tile_at)


def fair_sample(labels: Array, size: int, generator: np.random.Generator) -> tuple[Array, Array]:
    """About `size` row numbers, and how many rows each stands for.

    Every cluster gives its share, and a small one enough rows to be judged by.
    """
    labels = numbered(labels)
    sizes = np.bincount(labels)
    least = max(2, min(_LEAST_SAMPLED, size // (2 * len(sizes))))
    taken = np.minimum(sizes, np.maximum(least, np.rint(sizes * (size / len(labels))))).astype(int)
    members = np.split(labels.argsort(kind="stable"), sizes.cumsum()[:-1])
    drawn = [generator.choice(*pair, replace=False) for pair in zip(members, taken, strict=True)]
    chosen = np.sort(np.concatenate(drawn))
    return chosen, (sizes / taken)[labels[chosen]]


@dataclass(frozen=True)
class Scatter:
    """Clusters about their means, in units of its own: the scores are ratios."""

    means: Array  # (k, d) from a common origin
    sizes: Array  # (k,) weights
    lengths: Array  # (k,) summed distances to the mean
    squares: Array  # (k,) summed squared distances to it


@dataclass
class _Gaps(Step[Array]):
    labels: Array
    anchors: Array
    offsets: Array
    scale: float

    def visit(self, block: Block) -> Array:
        sums = np.zeros((len(self.offsets), self.offsets.shape[1] + 3))
        labels = self.labels[block.start : block.start + len(block.rows)]
        add_gaps(block.rows, block.weights, labels, self.anchors, self.offsets, self.scale, sums)
        return sums

    def merge(self, earlier: Array, later: Array) -> Array:
        earlier += later
        return earlier


def scatter(rows: Array, labels: Array, weights: Array | None = None) -> Scatter:
    """Two passes, about a row of each cluster, so that an offset in the data costs no precision."""
    source, labels = MemorySource(rows, weights), np.require(numbered(labels), requirements="CW")
    present = np.arange(len(labels)) if weights is None else np.flatnonzero(weights)
    members = np.zeros(labels.max() + 1, np.intp)
    members[labels if weights is None else labels[present]] = present
    anchors = source.rows[members].astype(np.float64)
    offsets = np.zeros((len(anchors), padded(source.n_columns, DOUBLES)))
    step = _Gaps(labels, anchors, offsets, scale_for(anchors))
    sums = source.apply(step)
    if not np.isfinite(sums).all():
        raise bad_value_error(source)
    used = sums[:, -3] > 0
    offsets[used] = sums[used, :-3] / sums[used, -3:-2]
    sizes, lengths, squares = source.apply(step)[used, -3:].T
    anchors, offsets = anchors[used], offsets[used, : source.n_columns]
    means = (anchors - anchors[sizes.argmax()]) * step.scale + offsets
    return Scatter(means, sizes, lengths, squares)


def variance_ratio(between: float, within: float, rows: float, k: int) -> float:
    """The score of Calinski and Harabasz (1974) from sums of squares; NaN for one cluster."""
    if k < 2:
        return math.nan
    return between / within * (rows - k) / (k - 1) if within > 0 else math.inf


def calinski_harabasz(rows: Array, labels: Array, weights: Array | None = None) -> float:
    """Higher is better. Infinite if every row lies on its cluster's mean."""
    found = scatter(rows, labels, weights)
    gaps = found.means - np.average(found.means, 0, found.sizes)
    between = float(((gaps**2).sum(axis=1) * found.sizes).sum())
    return variance_ratio(between, float(found.squares.sum()), float(found.sizes.sum()), len(gaps))


def davies_bouldin(rows: Array, labels: Array, weights: Array | None = None) -> float:
    """Davies and Bouldin (1979). Lower is better. Clusters with one mean are not compared."""
    found = scatter(rows, labels, weights)
    radii, points = found.lengths / found.sizes, as_points(as_block(found.means), "euclidean")
    worst = np.empty(len(radii))
    for start in range(0, len(radii), TILE_ROWS):
        some = slice(start, start + TILE_ROWS)
        apart = scaled_distances(as_block(found.means[some]), points) / points.scale
        worst[some] = ((radii[some, None] + radii) / np.where(apart > 0, apart, np.inf)).max(axis=1)
    return float(worst.mean())
