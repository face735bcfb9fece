"""Where the bars and ribbons of the flow diagram lie, in percent of its width."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.tables.model.flows import Flow

_GAPS = 8.0  # between the bars of the longest row, added up; judged by eye


@dataclass(frozen=True)
class Bar:
    group: int
    left: float
    width: float


@dataclass(frozen=True)
class Ribbon:
    changed: bool  # whether the group that it reaches is new
    path: str  # for SVG, in a box 100 wide and 10 high


@dataclass(frozen=True)
class Tier:
    """The groups of one k, and the ribbons that reach them from above."""

    bars: list[Bar]
    ribbons: list[Ribbon]


def _lefts(widths: Array, order: Array) -> Array:
    """Return each group's left edge, with equal gaps that fill the row."""
    gap = (100 - widths.sum()) / (len(widths) - 1) if len(widths) > 1 else 0
    lefts = np.empty(len(widths))
    lefts[order] = (widths[order] + gap).cumsum() - widths[order] - gap
    return lefts if len(widths) > 1 else (100 - widths) / 2


def _bars(widths: Array, lefts: Array) -> list[Bar]:
    return [
        Bar(at, round(left, 2), round(width, 2))
        for at, (left, width) in enumerate(zip(lefts.tolist(), widths.tolist(), strict=True))
    ]


def _ribbons(widths: Array, tops: Array, bottoms: Array, unchanged: list[int]) -> list[Ribbon]:
    """Lay the ribbons of one bar in the order of their other ends, so that they do not cross."""
    starts = tops.copy()
    ends = bottoms.copy()
    ribbons = []
    for earlier in tops.argsort():
        for later in bottoms.argsort():
            if not (width := widths[earlier, later]):
                continue
            a, b = starts[earlier], ends[later]
            starts[earlier] += width
            ends[later] += width
            c, d = starts[earlier], ends[later]
            down = f"M{a:.2f} 0C{a:.2f} 5 {b:.2f} 5 {b:.2f} 10"
            up = f"H{d:.2f}C{d:.2f} 5 {c:.2f} 5 {c:.2f} 0Z"
            ribbons.append(Ribbon(later not in unchanged, down + up))
    return ribbons


def lay_out(flows: Sequence[Flow]) -> list[Tier]:
    """Order the bars by the mean place that their rows come from (Sugiyama et al., 1981)."""
    scale = 100 - _GAPS
    widths = scale * flows[0].shares.sum(axis=1)
    lefts = _lefts(widths, np.arange(len(widths)))
    tiers = [Tier(_bars(widths, lefts), [])]
    for flow in flows:
        tops = lefts
        middles = lefts + widths / 2
        widths = scale * flow.shares.sum(axis=0)
        origins = middles @ flow.shares * scale / np.where(widths > 0, widths, 1)
        lefts = _lefts(widths, origins.argsort(stable=True))
        ribbons = _ribbons(scale * flow.shares, tops, lefts, flow.unchanged)
        tiers.append(Tier(_bars(widths, lefts), ribbons))
    return tiers
