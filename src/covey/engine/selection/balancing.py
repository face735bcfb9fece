"""K-means in which no cluster is too small (Bradley, Bennett and Demiriz, 2000)."""

import math
from collections.abc import Iterator

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.candidates import Candidate, SamplePoints, Search, numbered
from covey.engine.methods.kmeans.method import KMeansMethod, quick_labels
from covey.engine.methods.mixture.candidates import candidate_of
from covey.engine.methods.mixture.gaussians import Mixture
from covey.engine.methods.registry import EnsembleRole
from covey.engine.selection.ensemble import Family
from covey.engine.selection.settings import SETTINGS
from covey.engine.stats.moments import Moments

_ROUNDS, _BIDS = 8, 100  # of moving the centres; and in each, for each cluster: judgements


def _bid(costs: Array, bidders: Array, wanted: int) -> None:
    """Lower some clusters' costs for every row alike, until together they hold so many rows."""
    if not bidders.all():
        margins = costs[:, bidders].min(axis=1) - costs[:, ~bidders].min(axis=1)
        at = min(wanted, len(costs)) - 1
        costs[:, bidders] -= max(0, np.partition(margins, at)[at] + 1e-9)


def _assigned(costs: Array, least: int) -> Array:
    """The smallest cluster bids for rows, in turn, until all have enough. `costs` are changed.

    Neighbours would take the same rows from each other for ever, so they also bid as one.
    """
    clusters, k = np.arange(costs.shape[1]), costs.shape[1]
    have_bid, wanted = np.zeros(k, np.bool_), least + min(least // 50, len(costs) // k - least)
    for _ in range(_BIDS * k):
        sizes = np.bincount(labels := costs.argmin(axis=1), minlength=k)
        if sizes.min() >= least:
            break
        have_bid[sizes.argmin()] = True
        _bid(costs, have_bid, wanted * int(have_bid.sum()))
        _bid(costs, clusters == sizes.argmin(), wanted)
    return labels


def _balanced(points: SamplePoints, k: int, share: float) -> Candidate:
    """Its borders are those of equal, round Gaussians, whose weights stand for the bids."""
    rows, labels = points.rows, quick_labels(points, k)
    least = math.ceil(share * len(rows))
    for _ in range(_ROUNDS):
        centres = Moments.of(rows, labels := numbered(labels), int(labels.max()) + 1).means
        costs = np.square(centres).sum(axis=1) - 2 * rows @ centres.T
        before = costs[0].copy()
        labels, bids = _assigned(costs, least), before - costs[0]
    variance = max(1.0, float(bids.max()))
    weights = np.exp(bids / (2 * variance))
    mixture = Mixture(weights / weights.sum(), centres, variance * np.eye(rows.shape[1]), "tied")
    return candidate_of(mixture, points, lambda others: _balanced(others, k, share).labels)


def kmeans_families(points: SamplePoints, counts: list[int], share: float) -> Iterator[Family]:
    """Yield k-means with these counts: as it is and then, as a last resort, with moved borders."""
    search = Search(points, counts, max(counts, default=0), SETTINGS.smallest_group)
    role = EnsembleRole(in_consensus=False)
    yield Family("k-means", role, list(KMeansMethod.candidates(search)))
    yield Family("k-means", role, [_balanced(points, k, share) for k in counts if k * share <= 1])
