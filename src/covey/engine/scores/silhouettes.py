"""The silhouette (Rousseeuw, 1987), from each row's summed distances to each cluster."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.metrics import EUCLIDEAN, LARGEST, TILE_ROWS, Points, as_tile
from covey.engine.kernels.scores import LabelRuns, sum_by_cluster, sum_distances, write_silhouettes
from covey.engine.kernels.simd import WIDE
from covey.engine.kernels.tiles import padded
from covey.engine.neighbours.metrics import as_block, as_points, require_matrix, write_distances
from covey.engine.sources.base import read_only
from covey.engine.sources.memory import MemorySource, as_plain, working_dtype
from covey.engine.sources.threads import reduce_in_order
from covey.engine.stats.moments import Moments
from covey.engine.stats.numbering import consecutive_labels
from covey.errors import InputError

_THREAD_WORK = 2**20  # multiply-adds, below which threads cost more than they save; a judgement
_MOST_KNOWN = 2**22  # sums kept so that each pair is measured once: 32 MB, a judgement
_CACHED_DISTANCES = 2**17  # 1 MB, about a core's own cache

_Measured = tuple[int, int, Array, Array]  # a tile's start and stop, and its sums both ways


def _plain(rows: Array) -> Array:
    return as_plain(rows, working_dtype(rows.dtype))


def _by_label(labels: Array) -> Array:
    """The order that sorts labels from 0. NumPy sorts narrow integers by counting."""
    return labels.astype(np.min_scalar_type(labels.max())).argsort(kind="stable")


class Labelling:
    """One labelling, for metrics that give some rows' sums without the others'."""

    def __init__(self, labels: Array, weights: Array | None) -> None:
        self.labels = labels = np.require(
            consecutive_labels(np.asarray(labels)), requirements=["C", "W"]
        )
        self.weights = np.ones(len(labels)) if weights is None else weights.astype(np.float64)
        self.sizes = np.bincount(labels, self.weights)

    def silhouettes(self, sums_of: Callable[[slice], Array], width: int, at_once: int = 0) -> Array:
        """`sums_of` gives (k, m) sums for a run of m rows, from `width` distances for each."""
        n, k = len(self.labels), len(self.sizes)
        borders, size = np.array([0, k]), at_once or padded(1 + _CACHED_DISTANCES // width, 4)
        runs = LabelRuns(borders, np.arange(k).reshape(k, 1), self.labels, borders, self.sizes)
        scores = np.empty((1, n))

        def score(start: int) -> None:
            stop = min(start + size, n)
            sums = np.ascontiguousarray(sums_of(slice(start, stop)))
            write_silhouettes(sums, start, stop, runs, scores)

        reduce_in_order(score, range(0, n, size), lambda *_: None)
        return scores[0]

    def from_distances(self, distances_of: Callable[[slice], Array], at_once: int = 0) -> Array:
        """`distances_of` gives the (m, n) distances from a run of m rows to all of them."""
        order = _by_label(self.labels)
        weights, borders = self.weights[order], np.r_[0, np.bincount(self.labels).cumsum()]

        def sums_of(run: slice) -> Array:
            table = read_only(_plain(distances_of(run)))
            sums = np.empty((len(self.sizes), len(table)))
            sum_by_cluster(table, order, weights, borders, sums)
            if not np.abs(sums).max() < LARGEST * self.sizes.sum():
                raise InputError("The metric gave a distance that is NaN, infinite or too large.")
            own = table.diagonal(run.start) * self.weights[run]  # Rounding may have left some.
            sums[self.labels[run], np.arange(len(table))] -= own
            return sums

        return self.silhouettes(sums_of, len(order), at_once)


def _by_direction(units: Points, labels: Array, weights: Array | None) -> Array:
    """The cosine distance is half a squared gap, so means and variances give its sums."""
    clusters = Labelling(labels, weights)
    found = Moments.of(units.values, clusters.labels, len(clusters.sizes), clusters.weights)
    means, squares = Points(found.means, EUCLIDEAN, 1.0), found.squares.sum(axis=1)

    def sums_of(run: slice) -> Array:
        table = np.empty((run.stop - run.start, len(squares)))
        write_distances(means, as_block(units.values[run]), table)
        return (np.square(table) * (clusters.sizes / 2) + squares / 2).T

    return clusters.silhouettes(sums_of, len(squares) + units.values.shape[1])


def _label_runs(
    labellings: Sequence[Array], weights: Array | None
) -> tuple[Array, Array, LabelRuns]:
    """An order that makes each cluster of every labelling a few runs, and the weights in it."""
    labels = np.array([consecutive_labels(np.asarray(labelling)) for labelling in labellings])
    first_cluster, order = np.r_[0, (labels.max(axis=1) + 1).cumsum()], np.lexsort(labels[::-1])
    labels = labels[:, order] + first_cluster[:-1, None]
    weights = np.ones(len(order)) if weights is None else weights[order].astype(np.float64)
    opens = np.r_[True, (labels[:, 1:] != labels[:, :-1]).any(axis=0)]
    borders, clusters = np.r_[np.flatnonzero(opens), len(order)], labels[:, opens].T.copy()
    sizes = np.bincount(labels.ravel(), np.tile(weights, len(labels)))
    return order, weights, LabelRuns(borders, clusters, opens.cumsum() - 1, first_cluster, sizes)


def _by_pairs(points: Points, labellings: Sequence[Array], given: Array | None) -> Array:
    """One pass over all pairs serves every labelling."""
    order, weights, runs = _label_runs(labellings, given)
    points, n = points._replace(values=points.values[order]), len(order)
    scores = np.empty((len(labellings), n))
    # Each pair can be measured once instead of twice, given room for what is known so far.
    mirror = (
        len(runs.sizes) * n <= max(_MOST_KNOWN, points.values.size)
        and len(runs.clusters) * WIDE <= n
    )
    known = np.zeros((len(runs.sizes), n if mirror else 0))
    stretches = itertools.pairwise(runs.borders.tolist()) if mirror else [(0, n)]
    spans = [(at, min(at + TILE_ROWS, b)) for a, b in stretches for at in range(a, b, TILE_ROWS)]

    def measure(span: tuple[int, int]) -> list[_Measured]:
        start, stop = span
        tile, shares = as_tile(points.values[start:stop].T), np.zeros(padded(stop - start, WIDE))
        shares[: stop - start] = weights[start:stop]
        sums = np.zeros((len(known) + 1, len(shares)))
        first, mirrored = (start, np.empty(n + 3)) if mirror else (0, np.empty(0))
        sum_distances(tile, shares, points, weights, runs, first, sums, mirrored)
        return [(start, stop, sums, mirrored)]

    def finish(earlier: list[_Measured], later: list[_Measured]) -> list[_Measured]:
        for start, stop, sums, mirrored in earlier + later:
            if mirror:
                sums[:-1, : stop - start] += known[:, start:stop]
                for cluster in runs.clusters[runs.run_of[start]]:
                    known[cluster, stop:] += mirrored[stop:n]
            write_silhouettes(sums, start, stop, runs, scores)
        return []

    light = n * points.values.size < _THREAD_WORK
    finish(reduce_in_order(measure, spans, finish, threads=1 if light else None), [])
    unsorted = np.empty_like(scores)
    unsorted[:, order] = scores
    return unsorted


def silhouettes(
    rows: Array,
    labellings: Sequence[Array],
    metric: str = "euclidean",
    weights: Array | None = None,
) -> Array:
    """Each row's silhouette under each labelling, (labellings, n).

    A weight is a repeat count. A row alone in its cluster scores 0, as do all rows of a labelling
    with one cluster.
    """
    rows = _plain(rows)
    if metric == "precomputed":
        require_matrix(MemorySource(rows))
        return np.array(
            [Labelling(labels, weights).from_distances(rows.__getitem__) for labels in labellings]
        )
    points = as_points(as_block(rows), metric)
    if metric == "cosine":
        return np.array([_by_direction(points, labels, weights) for labels in labellings])
    return _by_pairs(points, labellings, weights)
