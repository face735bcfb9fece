"""Lloyd's algorithm with limits on size (Bradley, Bennett and Demiriz, 2000).

Rows are assigned at the least cost that the limits allow, and centres move to the means. Most
iterations use old shortlists and a rough auction. The last uses new lists and an exact one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.size_limits.assignment import (
    assign,
    mark_down,
    new_auction,
    separated_prices,
)
from covey.engine.methods.size_limits.shortlists import Lister, new_shortlists
from covey.engine.progress import Iteration
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sphere import unit_centres
from covey.engine.stats.moments import Moments

Report = Callable[[Iteration], None]

# Judgements. These are shares of a typical row's cost:
_EXACT = 1e-9  # the auction's last epsilon
_ROUGH = 2e-3  # and its first
_TIE_REACH = 1e-3
_TIED = 1e-2  # A centre that costs less lies on the row.
# These are shares of the total cost. Once centres have saved so much by moving:
_STALE_PRICES = 0.1  # in one iteration, 0 is a better guess at the prices than the old ones
_STALE_LISTS = 0.03  # since the lists were made, they are made again


@dataclass(frozen=True)
class Limits:
    """The fewest and the most rows in a cluster."""

    size_min: int
    size_max: int

    def allow(self, sizes: Array) -> bool:
        return bool(self.size_min <= sizes.min() and sizes.max() <= self.size_max)


class LimitedLloyd:
    """One run, from `centres` (k, d). Its labels meet the limits at all times."""

    def __init__(self, source: MemorySource, centres: Array, limits: Limits) -> None:
        self.centres = centres
        self.iterations = 0
        self.auction = new_auction(source.n_rows, len(centres), limits.size_min, limits.size_max)
        self._source = source
        self._all_rows = np.arange(source.n_rows)
        self._prices = self.auction.prices[:-1]
        self._lists = new_shortlists(source.n_rows, len(centres))
        self._lister = Lister(source, centres, self._lists)
        self._lister.renew(self._all_rows, self._prices, self.labels)
        self._assign(_typical(self._lists.costs.min(axis=1)), exactly=False)
        self._cost_when_listed = self.auction.costs.sum()

    @property
    def labels(self) -> Array:
        return self.auction.labels

    @property
    def errors(self) -> Array:
        """Return each row's part of the loss."""
        errors = self.auction.costs / self._source.squares_per_error
        return errors * self._source.weights if len(self._source.weights) else errors

    def settle(self, tol: float, max_iter: int, report: Report | None = None) -> None:
        """Iterate roughly, until that saves no more than `tol` of the loss."""
        while self.iterations < max_iter:
            gain = self._iterate(exactly=False)
            if report:
                report(Iteration(self.centres, self.loss))
            # The loss can rise after a very rough auction, or as the auction ignores weights.
            if self._is_very_rough or len(self._source.weights):
                gain = abs(gain)
            if gain <= tol * self.loss:
                return

    def finish(self, tol: float, max_iter: int, report: Report) -> bool:
        """Iterate until the labels are exact and little is gained. Return whether it converged."""
        while True:
            if tol:
                self.settle(tol, max_iter - 1, report)
            # New lists nearly always save a little. Only a clear gain is worth another set.
            converged = abs(self._iterate(exactly=True)) <= 10 * tol * self.loss
            done = converged or self.iterations >= max_iter
            report(Iteration(self.centres, self.loss, done))
            if done:
                return converged

    def separated_prices(self) -> Array:
        """Return prices that give the labels on their own, in the units of the loss."""
        reach = _typical(self.auction.costs) * _TIE_REACH
        return separated_prices(self._lists, self.auction, reach) / self._source.squares_per_error

    def _iterate(self, exactly: bool) -> float:
        """Move the centres and assign the rows. Return the loss that this saved."""
        loss = self.loss
        cost = self.auction.costs.sum()
        self.iterations += 1
        self.centres = _means(self._source, self.labels, self.centres)
        self._lister = Lister(self._source, self.centres, self._lists)
        self._lister.measure(self._all_rows, self._prices, self.labels)
        mark_down(self._lists, self.auction)

        moved_cost = self.auction.costs.sum()
        if moved_cost < (1 - _STALE_PRICES) * cost:
            self._prices[:] = 0
            self._cost_when_listed = math.inf
        if exactly or moved_cost < (1 - _STALE_LISTS) * self._cost_when_listed:
            self._lister.renew(self._all_rows, self._prices, self.labels)
            self._cost_when_listed = moved_cost
        typical_cost = _typical(self.auction.costs)
        self._lister.close_tied_lists(typical_cost * _TIED)
        self._assign(typical_cost, exactly)
        return loss - self.loss

    def _assign(self, typical_cost: float, exactly: bool) -> None:
        first = typical_cost * _ROUGH
        last = typical_cost * _EXACT if exactly else None
        self._is_very_rough = assign(self._lister, self.auction, first, last) > first
        self.loss = float(self.errors.sum())


def _typical(costs: Array) -> float:
    """Return the median of the costs that are above 0."""
    positive = costs[costs > 0]
    middle = len(positive) // 2
    return float(np.partition(positive, middle)[middle]) if len(positive) else 1.0


def _means(source: MemorySource, labels: Array, centres: Array) -> Array:
    """Return the new centres, rounded to the rows' own type. One without any weight stays."""
    k = len(centres)
    weights = source.weights if len(source.weights) else np.ones(len(labels))
    totals = np.bincount(labels, weights, k)[:, None]
    if source.sparse:
        from scipy.sparse import csc_array

        members = csc_array((weights, labels, np.arange(len(labels) + 1)), (k, len(labels)))
        means = (members @ source.rows.matrix()).toarray() / np.where(totals, totals, 1)
    else:
        means = Moments.of(source.rows, labels, k, source.weights).means
    means = np.where(totals > 0, means, centres).astype(source.dtype)
    return (unit_centres(means) if source.spherical else means).astype(np.float64)
