"""Finding small groups that lie far from everything, which an even sample would miss.

One pass keeps the rows that are far from all the sample's dense places. Among those, a group is a
ball of rows around which a ball twice as wide holds no other row.
"""

import math
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.far_groups import ball_of
from covey.engine.neighbours.centre_search import laid_out_for
from covey.engine.neighbours.nearest_centre import distance_table, nearest_labeller, own_distances
from covey.engine.selection.settings import SETTINGS
from covey.engine.sources.base import Block, Source, Step
from covey.engine.sources.memory import MemorySource

_LANDMARKS = 32  # rows of the sample that distances are measured from
_MOST_OUTLIERS = 1024  # Every two of them are compared.
_OUTLYING = 1.5  # times the distance from a landmark within which 99% of the sample lies
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # The fractions of its multiples are evenly spread.


@dataclass(frozen=True)
class FarGroups:
    """Balls, from the one with most rows."""

    means: Array  # (f, d)
    radii: Array  # (f,)

    def hold(self, rows: Array) -> Array:
        return ball_of(rows, self.means, self.radii) >= 0


def _distances(rows: Array, others: Array) -> Array:
    return distance_table(MemorySource(rows, k=len(others)), others)


def _landmarks(sample: Array) -> Array:
    """Return some of the rows, less the most isolated, which might be of a far group themselves."""
    landmarks = sample[: _LANDMARKS + _LANDMARKS // 4]
    distances = np.sort(_distances(sample, landmarks), axis=0)
    isolation = distances[min(SETTINGS.far_group_rows, len(sample) - 1)]
    return landmarks[isolation.argsort(kind="stable")[:_LANDMARKS]]


@dataclass(frozen=True)
class _Outliers:
    rows: Array
    numbers: Array  # in the source

    def thinned(self) -> "_Outliers":
        """Keep an even share, which does not depend on how the rows came in blocks."""
        kept = np.argsort(self.numbers * _GOLDEN_RATIO % 1, kind="stable")[:_MOST_OUTLIERS]
        return _Outliers(self.rows[kept], self.numbers[kept])


class _CollectOutliers(Step[_Outliers]):
    def __init__(self, source: Source, landmarks: Array, limit: float) -> None:
        self.landmarks = laid_out_for(source, landmarks)
        self.write_nearest = nearest_labeller(source, landmarks)
        self.limit = limit

    def visit(self, block: Block) -> _Outliers:
        nearest = np.empty(len(block.rows), np.int32)
        self.write_nearest(block, nearest)
        distances = own_distances(block.rows, self.landmarks, nearest)
        is_outlier = distances > self.limit * self.landmarks.scale
        if len(block.weights):
            is_outlier &= block.weights > 0
        chosen = np.flatnonzero(is_outlier)
        return _Outliers(block.rows[chosen], block.start + chosen).thinned()

    def merge(self, earlier: _Outliers, later: _Outliers) -> _Outliers:
        rows = np.concatenate([earlier.rows, later.rows])
        return _Outliers(rows, np.concatenate([earlier.numbers, later.numbers])).thinned()


def _isolated_balls(outliers: Array, clearances: Array, least_radius: float) -> FarGroups | None:
    """Find the groups among outliers. No other row is nearer to one than its clearance."""
    distances = _distances(outliers, outliers)
    free = np.ones(len(outliers), np.bool_)
    balls = []
    for at in distances.mean(axis=1).argsort(kind="stable"):
        if not free[at]:
            continue
        ordered = np.sort(distances[at])
        radii = np.maximum(ordered, least_radius)
        next_row = np.minimum(np.append(ordered[1:], np.inf), clearances[at])
        is_isolated = next_row >= 2 * radii
        is_isolated[: SETTINGS.far_group_rows - 1] = False
        if not is_isolated.any():
            continue
        last = int(is_isolated.argmax())
        members = distances[at] <= ordered[last]
        if free[members].all():
            free[members] = False
            mean = outliers[members].mean(axis=0)
            # The edge runs through the middle of the empty space around the group.
            spread = float(_distances(outliers[members], mean[None]).max())
            room = next_row[last] - math.dist(mean, outliers[at])
            balls.append((int(members.sum()), mean, (spread + max(spread, room)) / 2))
    if not balls:
        return None
    balls.sort(key=lambda ball: -ball[0])
    _, means, edges = zip(*balls, strict=True)
    return FarGroups(np.array(means), np.array(edges))


def find_far_groups(source: Source, sample: Array) -> FarGroups | None:
    """Return the far groups of a dense source, given an even sample of it in random order."""
    landmarks = _landmarks(sample)
    reach = float(np.quantile(_distances(sample, landmarks).min(axis=1), 0.99))
    if not reach:  # The rows are of a few kinds, and distances have no scale.
        return None
    limit = _OUTLYING * reach
    outliers = source.apply(_CollectOutliers(source, landmarks, limit)).rows.astype(np.float64)
    if len(outliers) < SETTINGS.far_group_rows:
        return None
    clearances = _distances(outliers, landmarks).min(axis=1) - limit
    return _isolated_balls(outliers, clearances, reach)
