"""How strongly each cluster claims a row, and so how clearly the row's own one wins.

A mixture's claim is its probability. Any other is the inverse of a squared distance, as in fuzzy
c-means (Bezdek, 1981). Claims are kept as logs, and only their differences within a row matter.
"""

from dataclasses import dataclass

import numpy as np

from covey.kernels.tiles import Array
from covey.neighbours.metrics import distances_under
from covey.neighbours.nearest_centre import distance_table
from covey.sources.memory import MemorySource
from covey.sources.sphere import METRICS, under_metric

_TABLE_CELLS = 2**18  # held at once, so that they stay in cache; a judgement


def pieces(rows: Array, width: int) -> list[Array]:
    """The rows in order, few enough at a time for a table of `width` figures for each."""
    size = max(1, _TABLE_CELLS // width)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def best_of_each(table: Array, owners: Array, k: int) -> Array:
    """(n, k): the greatest of the columns that each cluster owns. A negative owner is none."""
    order = owners.argsort(kind="stable")[np.count_nonzero(owners < 0) :]
    present, starts = np.unique(owners[order], return_index=True)
    best = np.full((len(table), k), -np.inf, table.dtype)
    best[:, present] = np.maximum.reduceat(table.take(order, axis=1), starts, axis=1)
    return best


def _distances(rows: Array, points: Array, metric: str) -> Array:
    source = MemorySource(rows, k=len(points))
    if metric in METRICS:
        return distance_table(under_metric(source, metric), points.astype(source.dtype))
    return distances_under(source, points, metric)


def _by_distance(distances: Array, metric: str) -> Array:
    logs = np.log(np.maximum(distances, np.finfo(distances.dtype).tiny))
    return logs * (-1 if metric == "cosine" else -2)  # A cosine distance is a square already.


def affinities_to_centres(rows: Array, centres: Array, metric: str) -> Array:
    return _by_distance(_distances(rows, centres, metric), metric)


def affinities_to_nearest(rows: Array, points: Array, owners: Array, k: int, metric: str) -> Array:
    """Of clusters that have several points each, by the nearest of them."""
    nearest = [
        -best_of_each(-_distances(some, points, metric), owners, k)
        for some in pieces(rows, len(points))
    ]
    return _by_distance(np.concatenate(nearest), metric)


@dataclass(frozen=True)
class Confidence:
    values: Array  # (n,) the own cluster's share of its claim and the second's; NaN if it has none
    second: Array  # (n,) the best of the other clusters; -1 if there is no other

    @classmethod
    def of(cls, affinities: Array, labels: Array) -> "Confidence":
        """`affinities` is overwritten. A negative label is no cluster."""
        rows, labelled = np.arange(len(labels)), labels >= 0
        own = np.where(labelled, affinities[rows, np.maximum(labels, 0)], np.nan)
        affinities[rows[labelled], labels[labelled]] = -np.inf
        second = affinities.argmax(axis=1).astype(np.int32)
        rival = affinities[rows, second]
        second[~np.isfinite(rival)] = -1
        # A row that climbed to a farther mode, or that rounding decided, is a toss-up.
        return cls(1 / (1 + np.exp(np.minimum(rival - own, 0))), second)
