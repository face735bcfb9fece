"""Each group's curve in a series, and the trend, peak or season that names it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.tables.columns.joint.periods import MONTHS
from covey.tables.columns.joint.series import SeriesEncoder
from covey.tables.columns.plan import Plan
from covey.tables.describe.headcount import Headcount
from covey.tables.describe.joint.notes import Shape
from covey.tables.describe.joint.rows import JointRows
from covey.tables.describe.label_notes import Label
from covey.tables.describe.portraits import Portrait
from covey.tables.privacy import too_few

# Judgements.
_SEASONAL_DAYS = 600  # that a series must cover, for most seasons to come round again
_LEAST_TREND = 0.15  # of the average
_LEAST_PEAK = 0.1
_SIGNED_FACTOR = 5  # times those, for curves that are in standard deviations
_BESIDE_WIDEST = 0.15  # A lower peak cannot be seen beside that of another group.
_STRAIGHT = 0.7  # of a curve's variance, that a trend explains
_DEEPER = 1.5  # times as deep as the peak is high, for a dip to be named in its place
_DISTINCT = 0.25  # of the rows' spread, by which a curve must differ from the mean one


@dataclass(frozen=True)
class Curves(Portrait):
    """Arrays are (k + 1, periods), with all rows last, and in multiples of each row's average.

    If the series is `signed`, they are in standard deviations from that average.
    """

    title: str  # what is measured, or empty
    periods: tuple[str, ...]
    days: tuple[float, ...]  # since 1970, if the periods are dates
    signed: bool
    means: Array
    lows: Array  # Half of the rows lie between these and the highs.
    highs: Array
    people: Array  # (k + 1,)

    def shareable(self) -> Self:
        hidden = np.where(too_few(self.people), np.nan, 0)[:, None]
        return replace(
            self, means=self.means + hidden, lows=self.lows + hidden, highs=self.highs + hidden
        )


@dataclass(frozen=True)
class _Seasons:
    """The months of the year if the series has several years of them, and else its periods."""

    labels: list[str]
    of_periods: Array  # (periods,) the season of each
    recur: bool

    @classmethod
    def of(cls, series: SeriesEncoder) -> Self:
        days = np.array(series.days)
        if len(days) and np.ptp(days) >= _SEASONAL_DAYS:
            months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
            present, of_periods = np.unique(months, return_inverse=True)
            if len(present) == len(MONTHS):
                return cls(list(MONTHS), of_periods, recur=True)
        return cls(list(series.periods), np.arange(series.width), recur=False)

    def means(self, curve: Array) -> Array:
        return np.bincount(self.of_periods, curve) / np.bincount(self.of_periods)


@dataclass(frozen=True)
class _Outline:
    shape: Shape  # without the figures that tell namesakes apart
    change: float
    by_season: Array  # above the average, once any trend is taken out


def _change(curve: Array, times: Array, seasons: _Seasons) -> float:
    """Return the slope of the curve over times from -0.5 to 0.5, like season against like."""
    if seasons.recur:
        times = times - seasons.means(times)[seasons.of_periods]
    times = times - times.mean()
    return float(times @ curve / (times @ times))


def _outline(curve: Array, series: SeriesEncoder, seasons: _Seasons, widest: float) -> _Outline:
    """`widest` is how far any group's curve is from its average in any season."""
    factor = _SIGNED_FACTOR if series.signed else 1
    times = np.array(series.days) if series.days else np.arange(len(curve))
    times = (times - times.mean()) / np.ptp(times)
    change = _change(curve, times, seasons)
    is_straight = (change * times).var() >= _STRAIGHT * curve.var()
    has_trend = abs(change) >= factor * _LEAST_TREND and (seasons.recur or is_straight)
    if has_trend or seasons.recur:
        curve = curve - change * times
    by_season = seasons.means(curve - curve.mean())

    shape = Shape(trend=int(np.sign(change)) if has_trend else 0)
    is_dip = bool(-by_season.min() > _DEEPER * by_season.max())
    at = int(by_season.argmin() if is_dip else by_season.argmax())
    is_marked = abs(by_season[at]) >= max(factor * _LEAST_PEAK, _BESIDE_WIDEST * widest)
    if is_marked and (seasons.recur or not has_trend):  # What is left of a bent trend is no peak.
        shape = replace(shape, peak=seasons.labels[at], is_dip=is_dip)
    return _Outline(shape, change, by_season)


def _told_apart(own: _Outline, namesakes: list[_Outline], labels: list[str], signed: bool) -> Shape:
    """Return the shape with what sets it apart most from its namesakes, of which it is one."""
    shape = own.shape
    gaps = own.by_season - np.mean([each.by_season for each in namesakes], axis=0)
    change_gap = abs(own.change - np.mean([each.change for each in namesakes]))
    if shape.trend and change_gap / 2 >= np.abs(gaps).max() and not signed:
        return replace(shape, change=round(own.change, 2))
    widest = int(np.abs(gaps).argmax())
    if shape.peak is None or shape.peak not in (labels[widest], labels[gaps.argmax()]):
        return replace(shape, stronger=labels[gaps.argmax()])
    at = labels.index(shape.peak)
    height = abs(float(own.by_season[at]))
    heights = [abs(each.by_season[at]) for each in namesakes]
    if height == max(heights):
        return replace(shape, rank=1)
    if height == min(heights):
        return replace(shape, rank=-1)
    return shape if signed else replace(shape, height=round(height, 2))


def _shapes(series: SeriesEncoder, curves: dict[int, Array]) -> dict[int, Shape]:
    seasons = _Seasons.of(series)
    widest = max((np.abs(seasons.means(c - c.mean())).max() for c in curves.values()), default=0)
    outlines = {group: _outline(curve, series, seasons, widest) for group, curve in curves.items()}
    by_shape = defaultdict(list)
    for outline in outlines.values():
        by_shape[outline.shape].append(outline)
    shapes = {}
    for group, own in outlines.items():
        namesakes = by_shape[own.shape]
        shapes[group] = own.shape
        if len(namesakes) > 1:
            shapes[group] = _told_apart(own, namesakes, seasons.labels, series.signed)
    return shapes


def _phrases(series: SeriesEncoder, rows: JointRows, means: Array, stem: str) -> list[Label | None]:
    if rows.use != "fitted":
        return [None] * rows.k
    spread = np.sqrt(rows.values.var(axis=0).sum())
    is_distinct = np.linalg.norm(means - means[-1], axis=1) >= _DISTINCT * spread
    # When one person's curve peaks is as good as a cell of their row.
    is_named = (is_distinct | rows.is_alone) & ~too_few(rows.people)
    shapes = _shapes(series, {group: means[group] for group in range(rows.k) if is_named[group]})
    phrases = rows.without_phrases()
    for group, shape in shapes.items():
        phrases[group] = replace(shape, stem=stem)
    return phrases


def curves_of(plan: Plan, headcount: Headcount, series: SeriesEncoder) -> Curves:
    rows = JointRows.of(plan, headcount, series, series.curves(plan.profile.typed_sample))
    means = rows.means(rows.values)
    lows, highs = rows.quartiles(rows.values)
    needs_stem = len(plan.fitted) > series.width  # Other columns may have a part in the name.
    return Curves(
        column=series.name,
        phrases=_phrases(series, rows, means, series.stem if needs_stem else ""),
        title=series.stem,
        periods=series.periods,
        days=series.days,
        signed=series.signed,
        means=means,
        lows=lows,
        highs=highs,
        people=rows.people,
    )
