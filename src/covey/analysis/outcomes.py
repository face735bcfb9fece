"""Held-out columns, group by group, with 95% intervals."""

import math

from covey.analysis.findings import Estimate, Outcome
from covey.prepare.encoders import Encoder, Feature
from covey.prepare.encoding import Encoding
from covey.prepare.planning import MOST_OUTCOME_LEVELS
from covey.stats.moments import Moments
from covey.wording import percent

_Z = 1.959964  # the normal distribution's 97.5th percentile


def _share(share: float, count: int) -> Estimate:
    """Wilson's interval, which stays sensible at 0% and at 100%."""
    pull = _Z * _Z / count
    middle = (share + pull / 2) / (1 + pull)
    half = _Z * math.sqrt((share * (1 - share) + pull / 4) / count) / (1 + pull)
    low, high = max(0.0, middle - half), min(1.0, middle + half)
    return Estimate(count, share, low, high, percent(share), f"{low:.0%} to {high:.0%}")


def _mean(column: Encoder, mean: float, squares: float, count: int, like: float) -> Estimate:
    from scipy.special import stdtrit  # Slow to import, and seldom needed.

    if count < 2:
        return Estimate(count, mean, math.nan, math.nan, column.show(mean), "too few rows")
    half = float(stdtrit(count - 1, 0.975)) * math.sqrt(squares / (count - 1) / count)
    low, high = mean - half, mean + half
    shown, *ends = (column.show(value, 4 * half, like) for value in (mean, low, high))
    return Estimate(count, mean, low, high, shown, " to ".join(ends))


def _estimates(feature: Feature, moments: Moments, at: int) -> list[Estimate]:
    estimates, like = [], float(abs(moments.means[:, at]).max())
    for count, mean, squares in zip(
        *(part[:, at].tolist() for part in (moments.counts, moments.means, moments.squares)),
        strict=True,
    ):
        if not count:
            estimates.append(Estimate(0, math.nan, math.nan, math.nan, "n/a", "no rows"))
        elif feature.level is None:
            estimates.append(_mean(feature.column, mean, squares, int(count), like))
        else:
            estimates.append(_share(feature.share(mean), int(count)))
    return estimates


def compare_outcomes(encoding: Encoding, moments: Moments) -> list[Outcome]:
    """The last of the moments' groups is the noise, which counts only towards the whole."""
    pooled = moments.pooled()
    return [
        Outcome(
            feature.column.name,
            feature.level,
            feature.label,
            _estimates(feature, moments, at)[:-1],
            _estimates(feature, pooled, at)[0],
        )
        for at, feature in enumerate(encoding.features)
        if feature.level not in feature.column.levels[MOST_OUTCOME_LEVELS:]
    ]
