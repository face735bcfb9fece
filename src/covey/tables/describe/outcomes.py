"""Held-out columns, group by group: their means and shares, or how well their levels match."""

import math
import re
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.scores.rand_index import adjusted_rand_index
from covey.notes import Note
from covey.tables.columns.column_uses import MOST_OUTCOME_LEVELS
from covey.tables.columns.encoders import Feature
from covey.tables.columns.plan import Plan
from covey.tables.columns.words import as_words, word_codes
from covey.tables.describe.findings import Estimate, Match, Outcome
from covey.tables.describe.group_means import GroupMeans
from covey.tables.describe.headcount import Headcount
from covey.tables.describe.label_notes import Interval, NoInterval
from covey.tables.privacy import too_few
from covey.wording import percent

_Z = 1.959964  # the normal distribution's 97.5th percentile


@dataclass(frozen=True)
class _Observed:
    """One feature in one group."""

    rows: int
    people: int
    effective_rows: float
    mean: float
    variance: float


def _share(feature: Feature, seen: _Observed) -> Estimate[Note]:
    """Return the share with Wilson's interval, which stays sensible at 0% and at 100%."""
    share = feature.share(seen.mean)
    column = feature.column
    if column.role == "flag" and feature.level == column.levels[0]:  # The mean is of the other.
        share = 1 - share
    pull = _Z * _Z / seen.effective_rows
    middle = (share + pull / 2) / (1 + pull)
    half = _Z * math.sqrt((share * (1 - share) + pull / 4) / seen.effective_rows) / (1 + pull)
    low = max(0.0, middle - half)
    high = min(1.0, middle + half)
    interval: Note = Interval(f"{low:.0%}", f"{high:.0%}")
    return Estimate(seen.rows, share, low, high, percent(share), interval, seen.people)


def _mean(feature: Feature, seen: _Observed, largest: float) -> Estimate[Note]:
    """Return the mean with Student's interval. `largest` of the groups' means sets the decimals."""
    from scipy.special import stdtrit  # Slow to import, and seldom needed.

    column = feature.column
    freedom = seen.effective_rows - 1
    interval: Note
    if freedom < 1:
        low = high = math.nan
        shown = column.unit.show(seen.mean)
        interval = NoInterval("few rows")
    else:
        half = float(stdtrit(freedom, 0.975)) * math.sqrt(seen.variance / freedom)
        low = seen.mean - half
        high = seen.mean + half
        shown, *ends = (
            column.unit.show(value, 4 * half, largest) for value in (seen.mean, low, high)
        )
        interval = Interval(*ends)
    return Estimate(seen.rows, seen.mean, low, high, shown, interval, seen.people)


def _estimates(feature: Feature, found: GroupMeans, at: int, people: Array) -> list[Estimate[Note]]:
    """Return an estimate of the feature `at` for each of the groups that `people` counts."""
    moments = found.moments
    largest = float(abs(moments.means[:, at]).max())
    estimates: list[Estimate[Note]] = []
    for group, count in enumerate(people):
        rows = int(found.rows[group, at])
        if not rows:
            nan = math.nan
            estimates.append(Estimate(0, nan, nan, nan, "n/a", NoInterval("no rows"), 0))
            continue
        weight = float(moments.counts[group, at])
        # Unequally weighted rows tell as much as fewer equal ones: Kish's effective sample size.
        effective_rows = weight * weight / float(found.squared_weights[group, at])
        mean = float(moments.means[group, at])
        variance = float(moments.squares[group, at] / weight)
        seen = _Observed(rows, int(count), effective_rows, mean, variance)
        if feature.level is None:
            estimates.append(_mean(feature, seen, largest))
        else:
            estimates.append(_share(feature, seen))
    return estimates


def _affirmed(feature: Feature) -> Feature:
    """Return "fire" in the place of "not fire", since a reader looks for the rate of fires."""
    column = feature.column
    if column.role != "flag" or feature.level is None:
        return feature
    other = column.levels[0]
    is_denial = re.fullmatch(rf"no[tn]?[ _-]?{re.escape(other)}", feature.level, re.IGNORECASE)
    return Feature(column, other) if is_denial else feature


def compare_outcomes(plan: Plan, found: GroupMeans, headcount: Headcount) -> list[Outcome[Note]]:
    """Return each held-out feature's estimates. The noise counts only towards the whole."""
    pooled = found.pooled()
    sampled = plan.outcomes(plan.profile.typed_sample)[headcount.examples.positions]
    outcomes = []
    for at, feature in enumerate(map(_affirmed, plan.outcomes.features)):
        if feature.level in feature.column.levels[MOST_OUTCOME_LEVELS:]:
            continue
        if feature.column.embedded:  # A cycle has its mean in the profile.
            continue
        people = headcount.behind(found.rows[:, at], sampled[:, at])
        groups = _estimates(feature, found, at, people[: headcount.k])
        (overall,) = _estimates(feature, pooled, at, people[-1:])
        column = feature.column
        outcomes.append(
            Outcome(column.name, feature.level, feature.title, groups, overall, column.yes_or_no)
        )
    return outcomes


def match_levels(plan: Plan, headcount: Headcount, name: str) -> Match:
    """Return how the groups line up with a column of many levels, such as earlier labels."""
    examples = headcount.examples
    cells = plan.profile.sample[name]
    codes = word_codes(cells)[examples.positions]
    known = np.flatnonzero(~np.isnan(codes) & (examples.labels >= 0))
    _, firsts, levels = np.unique(codes[known], return_index=True, return_inverse=True)
    spellings = as_words(cells).gather(examples.positions[known[firsts]])
    labels = examples.labels[known]

    commonest: list[str | None] = []
    shares = []
    people = []
    for group in range(headcount.k):
        members = np.flatnonzero(labels == group)
        counts = np.bincount(levels[members], minlength=1)
        level = int(counts.argmax())
        people.append(headcount.among(known[members[levels[members] == level]]))
        # A level of a few rows tells nothing of a group, even to whoever may see the rows.
        if too_few(counts[level]):
            commonest.append(None)
            shares.append(math.nan)
        else:
            commonest.append(spellings[level])
            shares.append(float(counts[level] / counts.sum()))
    agreement = adjusted_rand_index(labels.astype(np.intp), levels) if len(known) else math.nan
    return Match(name, len(firsts), agreement, commonest, shares, people)
