"""The labels of least total cost that keep every cluster's size within limits.

The auction sees only each row's shortlist. A row that may be better off outside its list gets a
new one, so a limit that can be met is met, however short the lists are.
"""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.auction import NONE, Auction, Shortlists, bid, seat_rows, survey
from covey.engine.methods.size_limits.shortlists import Lister

_STEPS_AT_ONCE = 2**20  # so that Ctrl-C is answered promptly
_PRECISION = 2.0**-44  # A smaller share of the prices would be lost in rounding.
# The rest are judgements, which change the time but not the best labels.
_SCALING = 6  # the ratio of one epsilon to the next
_STEPS_PER_ROW = 4  # with one epsilon, before it counts as too small; a new list counts as so many
_STEPS_PER_CLUSTER = 64
_RENEWALS = 32  # likewise
_MARKDOWNS = 2
_SEPARATING_SWEEPS = 200


def new_auction(n_rows: int, k: int, size_min: int, size_max: int) -> Auction:
    return Auction(
        labels=np.full(n_rows, NONE, np.int32),
        costs=np.zeros(n_rows),
        prices=np.zeros(k + 1),
        quotas=np.zeros(k, np.int64),
        excess=np.zeros(k + 1, np.int64),
        leaving_prices=np.empty(n_rows),
        roots=np.empty(k, np.int32),
        children=np.empty(n_rows, np.int32),
        siblings=np.empty(n_rows, np.int32),
        size_min=size_min,
        size_max=size_max,
    )


def assign(lister: Lister, auction: Auction, first: float, last: float | None) -> float:
    """Label all rows within the limits, as epsilon goes from `first` to `last`. Return its end.

    The mean cost is then within a few epsilon of the least that the lists' bounds allow. If the
    prices have far to go, epsilon grows at first. With no `last`, it comes only part way back.
    """
    epsilon = _clear_excess(lister, auction, first, max(first, lister.highest_cost()))
    if last is None:
        last = max(first, epsilon / _SCALING**2)
    while epsilon > max(last, _PRECISION * np.abs(auction.prices).max()):
        epsilon = max(last, epsilon / _SCALING)
        _clear_excess(lister, auction, epsilon, epsilon)
    # Only differences matter, so a cluster that is at neither limit gets a price of 0.
    lister.lists.bounds[:] -= auction.prices[-1]
    auction.prices[:] -= auction.prices[-1]
    return epsilon


def _clear_excess(lister: Lister, auction: Auction, epsilon: float, greatest: float) -> float:
    """Bid until every size is within the limits. Return epsilon, which grows if that is slow."""
    lists = lister.lists
    seat_rows(lists, auction, epsilon)
    _set_quotas(auction, epsilon)
    patience = _STEPS_PER_ROW * len(auction.labels) + _STEPS_PER_CLUSTER * len(auction.quotas)
    steps = 0
    while True:
        allowed = min(patience - steps, _STEPS_AT_ONCE)
        steps += allowed - bid(lists, auction, epsilon, allowed)
        if auction.excess.max() <= 0:
            unseated = auction.labels == NONE
            if not unseated.any():
                return epsilon
            totals = auction.costs + auction.prices[auction.labels]
            chosen = np.flatnonzero(unseated | (totals > lists.bounds - epsilon))
            lister.renew(chosen, auction.prices[:-1], auction.labels)
            seat_rows(lists, auction, epsilon)
            steps += patience // _RENEWALS + _STEPS_PER_ROW * len(chosen)
        if steps >= patience:
            epsilon = min(epsilon * _SCALING, greatest)
            steps = 0


def _set_quotas(auction: Auction, epsilon: float) -> None:
    """Make each quota as near to its cluster's size as the cluster's price allows."""
    quotas = auction.quotas
    sizes = quotas + auction.excess[:-1]
    premiums = auction.prices[:-1] - auction.prices[-1]
    quotas[:] = sizes.clip(auction.size_min, auction.size_max)
    quotas[premiums > 2 * epsilon] = auction.size_max
    quotas[premiums < -2 * epsilon] = auction.size_min
    auction.excess[:-1] = sizes - quotas
    auction.excess[-1] = quotas.sum() - len(auction.labels)


def mark_down(lists: Shortlists, auction: Auction) -> None:
    """After the costs have changed, lower the prices of clusters that would get too few rows.

    The auction could do that only by raising all other prices, which wears out the lists.
    """
    prices = auction.prices[:-1]
    for _ in range(_MARKDOWNS):
        demand = np.zeros(len(prices), np.int64)
        keeping_prices = prices.copy()
        survey(lists, auction, demand, keeping_prices)
        # Only a full cluster may have a price above 0.
        np.minimum(prices, keeping_prices.clip(min=0), out=prices, where=demand < auction.size_max)
        np.copyto(prices, keeping_prices, where=demand < auction.size_min)


def separated_prices(lists: Shortlists, auction: Auction, reach: float) -> Array:
    """Return the prices, each moved by less than `reach`, so that they alone give the labels.

    The auction leaves some rows right on a border. So each price moves, again and again, towards
    the middle between the one that would lose a row and the one that would win a row.
    """
    labels = auction.labels
    prices = auction.prices[:-1]
    margins = prices[lists.clusters]
    margins += lists.costs
    margins -= (auction.costs + prices[labels])[:, None]
    rows, places = np.nonzero((margins < 2 * reach) & (lists.clusters != labels[:, None]))
    own = labels[rows]
    rival = lists.clusters[rows, places]
    margins = margins[rows, places]

    # Copies of a row make the same demand, so only the least margin of each pair is kept.
    order = margins.argsort()
    _, firsts = np.unique((own.astype(np.int64) * len(prices) + rival)[order], return_index=True)
    own, rival, margins = (each[order[firsts]] for each in (own, rival, margins))

    shifts = np.zeros(len(prices))
    for _ in range(_SEPARATING_SWEEPS):
        left = margins + shifts[rival] - shifts[own]
        if left.min(initial=reach) > reach / 100:
            break
        room_above = reach - shifts
        room_below = reach + shifts
        np.minimum.at(room_above, own, left)
        np.minimum.at(room_below, rival, left)
        shifts += (room_above - room_below) / 4
    return prices + shifts
