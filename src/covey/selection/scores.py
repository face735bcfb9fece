"""How well labels fit rows: the silhouette, Calinski-Harabasz and Davies-Bouldin scores."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from covey.algorithms.metrics import (
    as_block,
    as_points,
    columns_as_points,
    distances_to_lanes,
    require_matrix,
    scale_for,
)
from covey.kernels.metrics import (
    LARGEST,
    PRECOMPUTED,
    TILE_ROWS,
    Points,
    as_tile,
    empty_tile,
    fill_tile,
)
from covey.kernels.scores import Cells, add_gaps, sum_distances, write_silhouettes
from covey.kernels.simd import DOUBLES
from covey.kernels.tiles import Array, padded
from covey.sources.bad_values import bad_value_error
from covey.sources.base import Block, Step, read_only
from covey.sources.memory import MemorySource, as_plain, working_dtype
from covey.sources.threads import reduce_in_order

_THREAD_WORK = 2**20
_MOST_KNOWN = 2**22
_LEAST_SAMPLED = 20

_Measured = tuple[int, int, Array, Array]  # a tile's start and stop, and its sums both ways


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

    def score(
        self, points: Points, tiles_of: Callable[[Array], Iterable[Array]], at_once: int = TILE_ROWS
    ) -> Array:
        """`tiles_of` puts up to `at_once` numbered rows in consecutive tiles."""
        n, cells = len(self.order), self.cells
        scores = np.empty((cells.clusters.shape[1], n))
        # Each pair can be measured once instead of twice, given room for what is known so far.
        mirror = (
            points.metric != PRECOMPUTED
            and len(cells.sizes) * n <= max(_MOST_KNOWN, points.values.size)
            and len(cells.clusters) * TILE_ROWS <= n
        )
        known = np.zeros((len(cells.sizes), n if mirror else 0))
        runs = itertools.pairwise(cells.borders.tolist()) if mirror else [(0, n)]
        spans = [(at, min(at + at_once, b)) for a, b in runs for at in range(a, b, at_once)]

        def measure(start: int, stop: int, tile: Array) -> _Measured:
            shares = np.zeros(padded(stop - start, DOUBLES))
            shares[: stop - start] = self.weights[start:stop]
            sums = np.zeros((len(known) + 1, len(shares)))
            first, mirrored = (start, np.empty(n + 3)) if mirror else (0, np.empty(0))
            sum_distances(tile, shares, points, self.weights, cells, first, sums, mirrored)
            return start, stop, sums, mirrored

        def measure_span(span: tuple[int, int]) -> list[_Measured]:
            tiles = zip(range(*span, TILE_ROWS), tiles_of(self.order[slice(*span)]), strict=True)
            return [measure(at, min(at + TILE_ROWS, span[1]), tile) for at, tile in tiles]

        def finish(earlier: list[_Measured], later: list[_Measured]) -> list[_Measured]:
            for start, stop, sums, mirrored in earlier + later:
                if mirror:
                    sums[:-1, : stop - start] += known[:, start:stop]
                    for cluster in cells.clusters[cells.cell_of[start]]:
                        known[cluster, stop:] += mirrored[stop:n]
                write_silhouettes(sums, start, stop, cells, scores)
            return []

        light = n * points.values.size < _THREAD_WORK
        finish(reduce_in_order(measure_span, spans, finish, threads=1 if light else None), [])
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
        require_matrix(MemorySource(rows))
        return silhouettes_from(rows.__getitem__, labellings, weights)
    problem, points = _Silhouettes(labellings, weights), as_points(as_block(rows), metric)
    in_order = points._replace(values=points.values[problem.order])
    return problem.score(in_order, lambda which: [as_tile(points.values[which].T)])


def silhouettes_from(
    distances_of: Callable[[Array], Array],
    labellings: Sequence[Array],
    weights: Array | None = None,
    at_once: int = 1,
) -> Array:
    """As `silhouettes`, given the (m, n) distances from m numbered rows to all of them.

    m is at most `at_once`, rounded up to whole tiles.
    """
    problem = _Silhouettes(labellings, weights)

    def tiles_of(which: Array) -> Iterable[Array]:
        distances, tile = read_only(_plain(distances_of(which))), empty_tile(len(problem.order))
        for start in range(0, len(which), TILE_ROWS):
            if not fill_tile(distances, start, PRECOMPUTED, 1.0, tile):
                raise ValueError("The metric gave a distance that is NaN, infinite or too large.")
            own = which[start : start + TILE_ROWS]
            tile[own, np.arange(len(own))] = 0
            yield read_only(tile)

    return problem.score(columns_as_points(problem.order), tiles_of, padded(at_once, TILE_ROWS))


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
    source, labels = (
        MemorySource(rows, weights),
        np.require(numbered(labels), requirements=["C", "W"]),
    )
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
        lanes, own = points.values[start : start + TILE_ROWS].T, radii[start : start + TILE_ROWS]
        apart = distances_to_lanes(points, as_tile(lanes), len(own)) / points.scale
        overlaps = (radii[:, None] + own) / np.where(apart > 0, apart, np.inf)
        worst[start : start + TILE_ROWS] = overlaps.max(axis=0)
    return float(worst.mean())
