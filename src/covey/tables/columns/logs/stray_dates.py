"""Dates such as 9999-12-31, which stand for "never" or are mistyped, and lie far from the rest."""

import numpy as np

from covey.engine.arrays import Array

_LEAST_GAP = 366  # days; a judgement


def _reach(outwards: Array, gap: float) -> float:
    """Return how far the ascending dates go before there is a gap this long, and that gap."""
    breaks = np.flatnonzero(np.diff(outwards) > gap)
    return float(outwards[breaks[0] if len(breaks) else -1]) + gap


def date_fences(dates: Array, days: float) -> tuple[float, float]:
    """Return the earliest and the latest date that belong with a sample's, whose unit is `days`.

    A date is astray beyond a gap of a year, or of twice the time that the middle half covers.
    """
    distinct = np.unique(dates[np.isfinite(dates)])
    if not len(distinct):
        return -np.inf, np.inf
    # Of different dates, so that a stand-in for "never" counts once however many rows have it.
    low = np.quantile(distinct, 0.25, method="nearest")
    high = np.quantile(distinct, 0.75, method="lower")
    gap = max(_LEAST_GAP / days, 2 * float(high - low))
    earliest = -_reach(-distinct[distinct <= low][::-1], gap)
    return earliest, _reach(distinct[distinct >= high], gap)
