"""The report's figures. Each is an image of its own, so no text in it can reach the page."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.plot.canvas import encode, new_figure, own_settings
from covey.plot.evidence import draw_elbow
from covey.plot.scatter import draw_clusters
from covey.tables.describe.findings import Findings
from covey.tables.render.report.layout import colour_numbers

_WIDTH = 5.4  # inches: at this its text can still be read on a phone


@dataclass(frozen=True)
class Picture:
    address: str
    inches: float
    has_axes: bool


@own_settings()
def _picture(width: float, height: float, draw: Callable[[Any], object], **titles: str) -> Picture:
    """Draw one figure. `titles` put the axes' labels in the report's own words."""
    figure = new_figure(width, height)
    ax = figure.add_subplot()
    draw(ax)
    ax.set(**titles)
    content = base64.b64encode(encode(figure, "svg", dpi=150)).decode()
    return Picture(f"data:image/svg+xml;base64,{content}", width, ax.axison)


def _draw_map(ax: Any, findings: Findings[str]) -> None:
    sample = findings.sample
    labels = np.append(colour_numbers(findings), -1)[np.maximum(sample.labels, -1)]
    draw_clusters(ax, sample.rows, labels, columns=sample.features)
    for dots in ax.collections:
        dots.set_rasterized(True)  # As shapes they would spell out each row's position.


def draw_pictures(findings: Findings[str]) -> dict[str, Picture]:
    pictures = {"map": _picture(_WIDTH, 4.2, lambda ax: _draw_map(ax, findings))}
    if (choice := findings.choice) and findings.k <= max(choice.table["k"]):
        pictures["elbow"] = _picture(
            _WIDTH,
            3.4,
            lambda ax: draw_elbow(ax, choice.table, findings.k, findings.runner_up, scores=()),
            xlabel="number of groups, k",
            ylabel="spread left within groups",
        )
    return pictures
