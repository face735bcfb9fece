"""Held-out columns, group by group, with 95% intervals."""

import math

from covey.tables.columns.column_uses import MOST_OUTCOME_LEVELS
from covey.tables.columns.encoders import Encoder, Feature
from covey.tables.columns.encoding import Encoding
from covey.tables.describe.findings import Estimate, Outcome
from covey.tables.describe.group_means import GroupMeans
from covey.wording import percent

_Z = 1.959964  # the normal distribution's 97.5th percentile


def _share(share: float, count: int, effective: float) -> Estimate:
    """Wilson's interval, which stays sensible at 0% and at 100%."""
    pull = _Z * _Z / effective
    middle = (share + pull / 2) / (1 + pull)
    half = _Z * math.sqrt((share * (1 - share) + pull / 4) / effective) / (1 + pull)
    low, high = max(0.0, middle - half), min(1.0, middle + half)
    return Estimate(count, share, low, high, percent(share), f"{low:.0%} to {high:.0%}")


def _mean(
    column: Encoder, mean: float, variance: float, count: int, effective: float, like: float
) -> Estimate:
    from scipy.special import stdtrit  # Slow to import, and seldom needed.

    if effective < 2:
        return Estimate(count, mean, math.nan, math.nan, column.unit.show(mean), "too few rows")
    half = float(stdtrit(effective - 1, 0.975)) * math.sqrt(variance / (effective - 1))
    low, high = mean - half, mean + half
    shown, *ends = (column.unit.show(value, 4 * half, like) for value in (mean, low, high))
    return Estimate(count, mean, low, high, shown, " to ".join(ends))


def _estimate(feature: Feature, found: GroupMeans, group: int, at: int) -> Estimate:
    moments, count = found.moments, int(found.rows[group, at])
    if not count:
        return Estimate(0, math.nan, math.nan, math.nan, "n/a", "no rows")
    weight, mean = float(moments.counts[group, at]), float(moments.means[group, at])
    # Unequally weighted rows tell as much as fewer equal ones: Kish's effective sample size.
    effective = weight * weight / float(found.squared_weights[group, at])
    if feature.level is not None:
        return _share(feature.share(mean), count, effective)
    variance, like = moments.squares[group, at] / weight, abs(moments.means[:, at]).max()
    return _mean(feature.column, mean, float(variance), count, effective, float(like))


def compare_outcomes(encoding: Encoding, found: GroupMeans) -> list[Outcome]:
    """The noise counts only towards the whole."""
    pooled, groups = found.pooled(), range(len(found.sizes) - 1)
    return [
        Outcome(
            feature.column.name,
            feature.level,
            feature.label,
            [_estimate(feature, found, group, at) for group in groups],
            _estimate(feature, pooled, 0, at),
        )
        for at, feature in enumerate(encoding.features)
        if feature.level not in feature.column.levels[MOST_OUTCOME_LEVELS:]
    ]
