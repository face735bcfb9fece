"""An auction that shares rows out among clusters whose sizes are limited.

This is the cost-scaling method for minimum-cost flow (Goldberg and Tarjan, 1990; Bertsekas, 1992).
A row's total for a cluster is its cost plus the cluster's price. A cluster keeps a quota of rows,
between the limits, and all quotas flow into one more node, the sink. A node with an excess passes
it on to a cheaper one, or else raises its own price. Prices never fall.

These always hold, to within twice `epsilon`. Once no excess is left, they prove the labels best.
- Each row is in the cluster for which its total is lowest.
- A cluster that is dearer than the sink has the greatest quota, and a cheaper one the least.
"""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel, routine

NONE = -1  # in the place of a row or of a cluster
_LEAST_RISE = 2.0**-46  # 64 times the rounding of a float64


class Shortlists(NamedTuple):
    """The few clusters that each row may join."""

    clusters: Array  # (n, m) int32
    costs: Array  # (n, m) float64
    bounds: Array  # (n,) the row's total for any cluster that is not listed is at least this


class Auction(NamedTuple):
    """Node k is the sink. Each cluster keeps its rows in a pairing heap, by `leaving_prices`."""

    labels: Array  # (n,) int32; NONE for a row that needs a new shortlist
    costs: Array  # (n,) of each row in its own cluster
    prices: Array  # (k + 1,)
    quotas: Array  # (k,) int64
    excess: Array  # (k + 1,) int64: rows beyond the quota; for the sink, quotas beyond all rows
    leaving_prices: Array  # (n,) the row is content until its cluster's price is at least this
    roots: Array  # (k,) int32
    children: Array  # (n,) int32, the first of each row
    siblings: Array  # (n,) int32, the next of each row
    size_min: int
    size_max: int


@inlined
def _meld(auction: Auction, one: int, other: int) -> int:
    """Join two heaps, and return the root."""
    if one == NONE or other == NONE:
        return max(one, other)
    if auction.leaving_prices[other] < auction.leaving_prices[one]:
        one, other = other, one
    auction.siblings[other] = auction.children[one]
    auction.children[one] = other
    return one


@routine
def _pop(auction: Auction, cluster: int) -> None:
    """Take the root out of a cluster's heap. Its children are melded in pairs, and then in turn."""
    child = auction.children[auction.roots[cluster]]
    pairs = NONE
    while child != NONE:
        second = auction.siblings[child]
        following = NONE if second == NONE else auction.siblings[second]
        pair = _meld(auction, child, second)
        auction.siblings[pair] = pairs
        pairs = pair
        child = following
    root = NONE
    while pairs != NONE:
        following = auction.siblings[pairs]
        root = _meld(auction, root, pairs)
        pairs = following
    auction.roots[cluster] = root


@inlined
def _best_other(lists: Shortlists, prices: Array, row: int, own: int) -> tuple[int, float]:
    """Return the place on a row's list of its best cluster but `own`, and its total there.

    The place is NONE if a cluster that is not listed may be better.
    """
    best = NONE
    lowest = np.inf
    for place in range(lists.clusters.shape[1]):
        cluster = lists.clusters[row, place]
        total = lists.costs[row, place] + prices[np.uint32(cluster)]
        if total < lowest and cluster != own:
            best = place
            lowest = total
    if lists.bounds[row] < lowest:
        return NONE, lists.bounds[row]
    return best, lowest


@routine
def _join(lists: Shortlists, auction: Auction, row: int, place: int) -> None:
    """Put a row, which is in no heap, in the cluster at this place on its list."""
    if place == NONE:
        auction.labels[row] = NONE
        return
    cluster = lists.clusters[row, place]
    auction.labels[row] = cluster
    auction.costs[row] = lists.costs[row, place]
    auction.excess[cluster] += 1
    _, elsewhere = _best_other(lists, auction.prices, row, cluster)
    _push(auction, cluster, row, elsewhere - auction.costs[row])


@inlined
def _push(auction: Auction, cluster: int, row: int, leaving_price: float) -> None:
    auction.leaving_prices[row] = leaving_price
    auction.children[row] = NONE
    auction.roots[cluster] = _meld(auction, auction.roots[cluster], row)


@inlined
def _rise(epsilon: float, total: float, cost: float) -> float:
    """Return `epsilon`, or more if rounding the difference of these two could swallow it."""
    return max(epsilon, (abs(total) + cost) * _LEAST_RISE)


@kernel
def seat_rows(lists: Shortlists, auction: Auction, epsilon: float) -> None:
    """Build the heaps and the clusters' excess anew. A row stays if it is about content."""
    for cluster in range(auction.quotas.shape[0]):
        auction.roots[cluster] = NONE
        auction.excess[cluster] = -auction.quotas[cluster]
    for row in range(auction.labels.shape[0]):
        own = auction.labels[row]
        chosen, elsewhere = _best_other(lists, auction.prices, row, own)
        for place in range(lists.clusters.shape[1]):
            if lists.clusters[row, place] == own:
                cost = lists.costs[row, place]
                if auction.prices[own] <= elsewhere - cost + 2 * _rise(epsilon, elsewhere, cost):
                    chosen = place
        _join(lists, auction, row, chosen)


@kernel
def survey(lists: Shortlists, auction: Auction, demand: Array, keeping_prices: Array) -> None:
    """Bring `auction.costs` up to date with the lists, and see what the rows would now choose.

    `demand` (k,) counts the rows that like each cluster best. `keeping_prices` (k,) are lowered
    until each cluster would keep all its rows.
    """
    for row in range(auction.labels.shape[0]):
        own = auction.labels[row]
        for place in range(lists.clusters.shape[1]):
            if lists.clusters[row, place] == own:
                auction.costs[row] = lists.costs[row, place]
        place, lowest = _best_other(lists, auction.prices, row, NONE)
        if place != NONE:
            demand[lists.clusters[row, place]] += 1
        keeping_prices[own] = min(keeping_prices[own], lowest - auction.costs[row])


@routine
def _relieve_cluster(lists: Shortlists, auction: Auction, cluster: int, epsilon: float) -> None:
    """Take one step towards ridding a cluster of its excess."""
    prices = auction.prices
    room = auction.size_max - auction.quotas[cluster]
    if room > 0 and prices[cluster] >= prices[-1]:
        kept = min(room, auction.excess[cluster])
        auction.quotas[cluster] += kept
        auction.excess[cluster] -= kept
        auction.excess[-1] += kept
        return
    row = auction.roots[cluster]
    place, elsewhere = _best_other(lists, prices, row, cluster)
    leaving_price = elsewhere - auction.costs[row]
    rise = _rise(epsilon, elsewhere, auction.costs[row])
    if leaving_price + rise / 2 < prices[cluster]:  # On a tie, rounding could send the row back.
        _pop(auction, cluster)
        auction.excess[cluster] -= 1
        _join(lists, auction, row, place)
    elif leaving_price > auction.leaving_prices[row]:  # Other prices have risen since.
        _pop(auction, cluster)
        _push(auction, cluster, row, leaving_price)
    else:
        prices[cluster] = leaving_price + rise
        if room > 0:
            prices[cluster] = min(prices[cluster], prices[-1])


@routine
def _relieve_sink(auction: Auction, cluster: int) -> None:
    """Lower a cluster's quota, if the sink has an excess and the cluster is cheaper."""
    if auction.excess[-1] > 0 and auction.prices[cluster] < auction.prices[-1]:
        returned = min(auction.excess[-1], auction.quotas[cluster] - auction.size_min)
        auction.quotas[cluster] -= returned
        auction.excess[cluster] += returned
        auction.excess[-1] -= returned


@kernel
def bid(lists: Shortlists, auction: Auction, epsilon: float, steps: int) -> int:
    """Go round the nodes until none has an excess. Return how many of `steps` were not needed."""
    busy = True
    while busy and steps > 0:
        busy = False
        cheapest = np.inf  # of the clusters whose quotas can fall
        for cluster in range(auction.quotas.shape[0]):
            _relieve_sink(auction, cluster)
            while auction.excess[cluster] > 0 and steps > 0:
                _relieve_cluster(lists, auction, cluster, epsilon)
                busy = True
                steps -= 1
            if auction.quotas[cluster] > auction.size_min:
                cheapest = min(cheapest, auction.prices[cluster])
        steps -= 1 + auction.quotas.shape[0] // 64
        if auction.excess[-1] > 0:
            busy = True
            if cheapest >= auction.prices[-1]:
                auction.prices[-1] = cheapest + _rise(epsilon, cheapest, 0.0)
    return steps
