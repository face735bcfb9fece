"""The picture of how the groups differ: a small bar chart for each of a few telling columns."""

import math
from dataclasses import dataclass

import numpy as np

from covey.tables.describe.findings import Findings
from covey.tables.describe.profile import Line
from covey.tables.render.measures import main_lines
from covey.tables.render.sentences import sentence
from covey.wording import capitalised

_MOST_GROUPS = 20  # that can be taken in at a glance; a judgement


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
    if line.scale:
        overall += f", {sentence(line.scale)}"
    return Panel(capitalised(line.label), overall, origin, bars)


def difference_panels(findings: Findings[str]) -> list[Panel]:
    """Return no panels if the groups are many, or rest on what has no traits, as texts do."""
    has_fitted_trait = any(trait.fitted for group in findings.groups for trait in group.traits)
    if findings.k > _MOST_GROUPS or not has_fitted_trait:
        return []
    return list(map(_panel, main_lines(findings)))
