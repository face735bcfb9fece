"""The picture of how the groups differ: a small bar chart for each of a few telling columns."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from covey.tables.describe.findings import Findings
from covey.tables.describe.profile import Line
from covey.wording import capitalised

# Judgements of what can be taken in at a glance.
_PANELS = 4
_MOST_GROUPS = 20


@dataclass(frozen=True)
class Bar:
    """One group's bar. Its place is in percent of the panel's width."""

    left: float
    width: float
    shown: str


@dataclass(frozen=True)
class Panel:
    heading: str
    overall: str
    origin: float  # where the figure of all rows lies
    bars: list[Bar]


def _panel(line: Line) -> Panel:
    low = np.nanmin(line.values)
    span = np.nanmax(line.values) - low
    *places, origin = (100 * (line.values - low) / span).round(1).tolist()
    bars = []
    for place, shown in zip(places, line.shown, strict=False):
        width = abs(place - origin) if math.isfinite(place) and shown != "n/a" else 0.0
        bars.append(Bar(min(origin, place), round(width, 1), shown))
    overall = f"{line.shown[-1]} {'on average' if line.level is None else 'of all'}"
    return Panel(capitalised(line.label), overall, origin, bars)


def _telling_lines(findings: Findings[str]) -> list[Line]:
    """Return a line for each group's first trait, then for its second, with no column twice."""
    lines = {(line.column, line.level): line for line in findings.profile.lines}
    in_turn = itertools.chain(*itertools.zip_longest(*(group.traits for group in findings.groups)))
    traits = [trait for trait in in_turn if trait and trait.mark]
    chosen: dict[str, Line] = {}
    for trait in sorted(traits, key=lambda each: not each.fitted):
        chosen.setdefault(trait.column, lines[trait.column, trait.level])
    return list(chosen.values())[:_PANELS]


def difference_panels(findings: Findings[str]) -> list[Panel]:
    """Return no panels if the groups are many, or rest on what has no traits, as texts do."""
    has_fitted_trait = any(trait.fitted for group in findings.groups for trait in group.traits)
    if findings.k > _MOST_GROUPS or not has_fitted_trait:
        return []
    return list(map(_panel, _telling_lines(findings)))
