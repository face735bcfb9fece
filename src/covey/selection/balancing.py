"""K-means in which no cluster is too small (Bradley, Bennett and Demiriz, 2000)."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from covey.kernels.tiles import Array
from covey.selection.bounds import Bounds
from covey.selection.families import Candidate, kmeans_labels, numbered, spaced_counts
from covey.selection.sample import Points
from covey.stats.moments import Moments

_ROUNDS, _BIDS = 8, 30  # of moving the centres; and in each, for each cluster: judgements
_FIRST_COUNTS = 12  # are all tried; a judgement


def _assigned(costs: Array, least: int) -> Array:
    """The smallest cluster lowers its cost for every row until it has enough, and so on in turn."""
    rows = np.arange(len(costs))
    for _ in range(_BIDS * costs.shape[1]):
        labels = costs.argmin(axis=1)
        sizes = np.bincount(labels, minlength=costs.shape[1])
        if sizes.min() >= least:
            break
        margins = costs[:, sizes.argmin()] - costs[rows, labels]
        # With a few to spare, or neighbours would bid for the same rows for ever.
        wanted = min(least + least // 100, len(rows) - 1)
        costs[:, sizes.argmin()] -= np.partition(margins, wanted)[wanted] + 1e-12
    return numbered(labels)


def _balanced(points: Points, k: int, share: float) -> Array:
    rows, labels = points.rows, numbered(kmeans_labels(points, k))
    least = math.ceil(share * len(rows))
    for _ in range(_ROUNDS if np.bincount(labels).min() < least else 0):
        centres = Moments.of(rows, labels, int(labels.max()) + 1).means
        labels = _assigned(np.square(centres).sum(axis=1) - 2 * rows @ centres.T, least)
    return labels


def bounded_kmeans(points: Points, bounds: Bounds, most: int) -> Iterator[Candidate]:
    """So that there are candidates within the bounds, whatever the other families gave."""
    for k in sorted({*bounds.counts[:_FIRST_COUNTS], *spaced_counts(most), bounds.most or 2}):
        if k in bounds.counts and 1 < k <= len(points.distinct) and k * bounds.share <= 1:
            refit = functools.partial(_balanced, k=k, share=bounds.share)
            yield Candidate("bounded k-means", refit(points), refit)
