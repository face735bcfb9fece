"""How strongly each cluster claims a row, and so how clearly the row's own one wins.

A mixture's claim is its probability. Any other is the inverse of a squared distance, as in fuzzy
c-means (Bezdek, 1981). Claims are kept as logs, and only their differences within a row matter.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.neighbours.centre_search import laid_out_for, search
from covey.engine.neighbours.metrics import distances_under
from covey.engine.neighbours.nearest_centre import distance_table, own_distances
from covey.engine.sources.base import Block
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sphere import METRICS, under_metric

_TABLE_CELLS = 2**18  # held at once, so that they stay in cache; a judgement
_MOST_SEARCHED = 100  # clusters that are searched one by one; a judgement


def pieces(rows: Array, width: int) -> list[Array]:
    """The rows in order, few enough at a time for a table of `width` figures for each."""
    size = max(1, _TABLE_CELLS // width)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def best_of_each(table: Array, owners: Array, k: int) -> Array:
    """(n, k): the greatest of the columns that each cluster owns. A negative owner is none."""
    owned = np.flatnonzero(owners >= 0)
    firsts = np.zeros(k, np.intp)
    firsts[owners[owned]] = owned
    best = table.take(firsts, axis=1)
    best[:, np.bincount(owners[owned], minlength=k) == 0] = -np.inf
    for at in np.setdiff1d(owned, firsts[owners[owned]]):
        np.maximum(best[:, owners[at]], table[:, at], out=best[:, owners[at]])
    return best


def _by_distance(distances: Array, power: int = 2) -> Array:
    """It overwrites them."""
    np.maximum(distances, np.finfo(distances.dtype).tiny, out=distances)
    return np.multiply(np.log(distances, out=distances), -power, out=distances)


def affinities_to_centres(rows: Array, centres: Array, metric: str) -> Array:
    source = MemorySource(rows, k=len(centres))
    if metric not in METRICS:
        return _by_distance(distances_under(source, centres, metric))
    distances = distance_table(under_metric(source, metric), centres.astype(source.dtype))
    return _by_distance(distances, 1 if metric == "cosine" else 2)  # That is a square already.


def _write_nearest(clusters: list[Any], block: Block, table: Array) -> None:
    for cluster, points in enumerate(clusters):
        if points is None:
            table[:, cluster] = np.inf
        else:
            labels = search(block.rows, points).labels
            table[:, cluster] = own_distances(block.rows, points, labels) / points.scale


def _from_one_table(rows: Array, points: Array, owners: Array, k: int, metric: str) -> Array:
    """Measure every point at once, which is quicker than a search for each of many clusters."""
    order = np.argsort(owners, kind="stable")
    order = order[owners[order] >= 0]
    clusters, starts = np.unique(owners[order], return_index=True)
    points = points[order]
    best = [
        np.maximum.reduceat(affinities_to_centres(piece, points, metric), starts, axis=1)
        for piece in pieces(rows, len(points))
    ]
    affinities = np.full((len(rows), k), -np.inf)
    affinities[:, clusters] = np.concatenate(best)
    return affinities


def affinities_to_nearest(rows: Array, points: Array, owners: Array, k: int, metric: str) -> Array:
    """Of clusters that have several points each, by the nearest of them."""
    if k > _MOST_SEARCHED:
        return _from_one_table(rows, points, owners, k, metric)
    source = under_metric(MemorySource(rows, k=len(points)), metric)
    members = (points[owners == cluster] for cluster in range(k))
    clusters = [laid_out_for(source, own) if len(own) else None for own in members]
    return _by_distance(source.map_rows(partial(_write_nearest, clusters), np.float64, k))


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
