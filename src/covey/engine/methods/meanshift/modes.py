"""Which end points count as modes, and the nearest of some points to any position."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.layout import lay_out
from covey.engine.kernels.nearest.tree import build_tree, claim_neighbours
from covey.engine.methods.meanshift.climbing import EndPoints
from covey.engine.neighbours.centre_search import search
from covey.engine.sources.base import read_only

OUTSIDE = -1

# These are judgements.
_LEAST_DRAWN = 0.02  # of the weight in a mode's window, that must climb to it
_LEAF_SIZE = 16
_CALL_WORK = 2**29  # values compared, at worst, in a call that Ctrl-C waits for
_SORTED_COLUMNS = 16  # that settle ties of density
_LANDMARKS = 256
_TABLE_SIZE = 2**17  # distances that are held at a time
_TREE_POINTS = 2**11  # times 2 to the columns: from here a k-d tree beats comparing with all


class NearestPoint:
    """Gives the number of the nearest of `points` to each of some float64 positions."""

    def __init__(self, points: Array) -> None:
        self.points = points
        many = len(points) >> points.shape[1] >= _TREE_POINTS
        self._index = KDTree(points) if many else lay_out(points, False)

    def __call__(self, positions: Array) -> Array:
        if isinstance(self._index, KDTree):
            labels = self._index.query(positions)[1]
        else:
            labels = search(read_only(positions), self._index).labels
        # Where the distance overflows no point is found, and all are as near.
        return np.minimum(labels, len(self.points) - 1)

    def with_distances(self, positions: Array) -> tuple[Array, Array]:
        numbers = self(positions)
        gaps = self.points.take(numbers, axis=0)
        gaps -= positions
        return numbers, np.sqrt(np.einsum("ij,ij->i", gaps, gaps))


class Interiors:
    """Balls well inside the clusters of some labelled `points`, round a few landmarks among them.

    A ball reaches half way to the nearest point of another label, and at most to `widest`. So all
    over it, the nearest point has the landmark's label. There is no ball unless `least_points` are
    nearer than that other point.
    """

    def __init__(
        self, points: Array, labels: Array, widest: float = np.inf, least_points: int = 0
    ) -> None:
        stride = 1 + len(points) // _LANDMARKS
        landmarks = points[::stride].copy()
        self._nearest, self._labels = NearestPoint(landmarks), labels[::stride]
        self._radii = np.empty(len(landmarks))
        step = 1 + _TABLE_SIZE // len(points)
        for start in range(0, len(landmarks), step):
            some = slice(start, start + step)
            distances = cdist(landmarks[some], points)
            is_other = self._labels[some, None] != labels
            to_other = distances.min(axis=1, where=is_other, initial=np.inf)
            is_sure = np.count_nonzero(distances < to_other[:, None], axis=1) >= least_points
            self._radii[some] = np.where(is_sure, np.minimum(to_other / 2, widest), 0)

    def __call__(self, positions: Array) -> Array:
        """Return the label of the ball that each position is in, or `OUTSIDE`."""
        landmarks, distances = self._nearest.with_distances(positions)
        return np.where(distances < self._radii[landmarks], self._labels[landmarks], OUTSIDE)


def _suppress_neighbours(positions: Array, bandwidth: float) -> tuple[Array, Array]:
    """The positions that stay if each removes the later ones within a bandwidth of it.

    Also, for every position, which of those is nearest.
    """
    n = len(positions)
    rows, ranks = positions.copy(), np.arange(1.0, n + 1)  # As weights, they follow their rows.
    tree = build_tree(rows, ranks, _LEAF_SIZE, 0.0)
    places, size = ranks.argsort(), 1 + _CALL_WORK // (rows.size + 8 * n)
    owners, gaps = np.full(n, -1), np.full(n, np.inf)
    for at in range(0, n, size):
        claim_neighbours(tree, rows, places[at : at + size], bandwidth, owners, gaps)
    stays = owners[places] == places
    return np.flatnonzero(stays), (stays.cumsum() - 1)[ranks[owners[places]].astype(np.intp) - 1]


def distinct_modes(end_points: EndPoints, bandwidth: float) -> tuple[Array, Array]:
    """The end points, densest first, less those within a bandwidth of a denser one that stays.

    Also the nearest of them to each end point, or -1 if its window is empty.
    """
    keys = end_points.positions.T[:_SORTED_COLUMNS][::-1]
    densest_first = np.lexsort((*keys, end_points.densities))[::-1]
    order = densest_first[: np.count_nonzero(end_points.densities)]
    nearest = np.full(len(end_points.positions), -1)
    kept, nearest[order] = _suppress_neighbours(end_points.positions[order], bandwidth)
    return end_points.positions[order[kept]], nearest


def attracting_modes(end_points: EndPoints, weights: Array, bandwidth: float) -> Array:
    """As `distinct_modes`, without the end points that hardly any of the climbers' weight reaches.

    Among very many climbers a few stall on a saddle. Its window can hold more rows than those of
    the modes on either side, which it would then remove.
    """
    drawn = np.bincount(end_points.reached, weights, len(end_points.positions))
    order = np.argsort(-drawn, kind="stable")
    kept, nearest = _suppress_neighbours(end_points.positions[order], bandwidth)
    kept, drawn = order[kept], np.bincount(nearest, drawn[order])
    kept = kept[drawn >= _LEAST_DRAWN * end_points.densities[kept]]
    return end_points.positions[kept[np.argsort(-end_points.densities[kept], kind="stable")]]
