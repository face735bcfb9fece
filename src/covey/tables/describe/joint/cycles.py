"""Where on its circle each group of a cycle lies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.notes import Note
from covey.tables.columns.joint.cycle import CycleEncoder
from covey.tables.columns.plan import Plan
from covey.tables.describe.headcount import Headcount
from covey.tables.describe.joint.notes import AroundValue, BeyondOneTurn
from covey.tables.describe.joint.rows import JointRows
from covey.tables.describe.label_notes import Label
from covey.tables.describe.portraits import Portrait
from covey.tables.privacy import shareable, too_few
from covey.tables.read.profiling import TableProfile

# Judgements. The length of the mean of points on the unit circle is 1 if they are all the same.
_GATHERED = 0.7  # that length, for a group to be named by its mean
_APART = 0.25  # between that mean and the mean of all rows, likewise
_FEW_BEYOND = 0.25  # of the rows. If more lie beyond one turn, the column counts the turns.


@dataclass(frozen=True)
class Dial(Portrait):
    """Each group's circular mean, and the arc that holds half of it. Every array is (k,)."""

    title: str
    period: float
    means: Array
    starts: Array
    ends: Array  # which may be beyond the period, so that they are never below the starts
    people: Array

    def shareable(self) -> Self:
        hidden = np.where(too_few(self.people), np.nan, 0)
        means, starts, ends = (each + hidden for each in (self.means, self.starts, self.ends))
        return replace(self, lines=shareable(self.lines), means=means, starts=starts, ends=ends)


def _phrases(cycle: CycleEncoder, rows: JointRows, points: Array) -> list[Label | None]:
    """`points` (k + 1, 2) are the means on the unit circle."""
    if rows.use != "fitted":
        return [None] * rows.k
    is_gathered = np.linalg.norm(points, axis=1) >= _GATHERED
    is_apart = np.linalg.norm(points - points[-1], axis=1) >= _APART
    is_named = is_gathered & (is_apart | rows.is_alone) & ~too_few(rows.people)
    phrases = rows.without_phrases()
    for group in np.flatnonzero(is_named[:-1]):
        mean = cycle.centre(points[group])
        phrases[group] = AroundValue(cycle.title, mean, cycle.period, cycle.nearest_word(mean))
    return phrases


def doubts_about_cycle(cycle: CycleEncoder, profile: TableProfile) -> Iterator[Note]:
    """Yield a note if a few values lie outside the one turn that holds the others."""
    values = cycle.values(profile.typed_sample)
    if 0 < np.mean(np.abs(values) > cycle.period) < _FEW_BEYOND:
        yield BeyondOneTurn(cycle.name, cycle.period)


def dial_of(plan: Plan, headcount: Headcount, cycle: CycleEncoder) -> Dial:
    rows = JointRows.of(plan, headcount, cycle, cycle.values(plan.profile.typed_sample))
    points = rows.means(cycle.on_unit_circle(rows.values))
    means = cycle.circular_means(points)
    half = cycle.period / 2
    offsets = (rows.values - means[rows.labels, None] + half) % cycle.period - half
    starts, ends = means + rows.quartiles(offsets)[:, :, 0]
    return Dial(
        column=cycle.name,
        phrases=_phrases(cycle, rows, points),
        lines=[rows.line(cycle, means, spread=cycle.period / 10)],
        title=cycle.title,
        period=cycle.period,
        means=means[:-1],
        starts=starts[:-1],
        ends=ends[:-1],
        people=rows.people[:-1],
    )
