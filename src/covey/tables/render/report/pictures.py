"""The report's figures. Each is an image of its own, so no text in it can reach the page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.plot.evidence import draw_elbow
from covey.plot.scatter import draw_clusters
from covey.tables.describe.findings import Findings
from covey.tables.describe.joint.curves import Curves
from covey.tables.describe.joint.cycles import Dial
from covey.tables.describe.joint.places import Atlas
from covey.tables.describe.portraits import Portrait
from covey.tables.render.report.drawing import Picture, draw_picture
from covey.tables.render.report.joint_pictures import atlas_picture, curves_picture, dial_picture
from covey.tables.render.report.layout import colour_numbers
from covey.wording import counted, plural

# For each subclass of `Portrait`, the function that draws it with `draw_picture`.
PORTRAIT_PICTURES: dict[type[Portrait], Callable[[Any, Findings[str]], Picture | None]] = {
    Atlas: atlas_picture,
    Curves: curves_picture,
    Dial: dial_picture,
}


@dataclass(frozen=True)
class Pictures:
    leading: list[Picture]  # on the first screen
    evidence: list[Picture]  # for the analyst


def _feature_titles(findings: Findings[str]) -> list[str]:
    titles = {use.name: use.title for use in findings.columns if use.fitted}
    return [titles.get(feature, feature) for feature in findings.sample.features]


def _draw_map(ax: Any, findings: Findings[str]) -> str:
    sample = findings.sample
    labels = np.append(colour_numbers(findings), -1)[np.maximum(sample.labels, -1)]
    view = draw_clusters(ax, sample.rows, labels, columns=_feature_titles(findings))
    by = "theme" if findings.themes else "group"
    caption = f"Each dot is one {findings.noun}, coloured by its {by}. Similar ones lie close."
    if not ax.axison:
        caption += " Directions, and the distances between far-off patches, mean nothing."
    elif view.variance_shown is not None:
        ax.set(xticks=[], yticks=[], xlabel="", ylabel="")  # Components have no units to read.
        caption += (
            f" A flat map shows {view.variance_shown:.0%} of how the {plural(findings.noun)} "
            "differ, so groups that overlap here may still be apart."
        )
    ax.set_title("", loc="right")  # The caption says the same in plainer words.
    if len(sample.labels) < findings.rows - findings.unplaced:
        caption += f" It shows a sample of {counted(len(sample.labels), findings.noun)}."
    return caption


def _draw_elbow(ax: Any, findings: Findings[str]) -> str:
    assert findings.choice
    draw_elbow(ax, findings.choice.table, findings.k, findings.runner_up, scores=())
    ax.set(xlabel="number of groups, k", ylabel="spread left within groups")
    return (
        "More groups always leave less spread within them, even in data that has no groups at all. "
        "Real groups show where this table's curve falls well below the curve for such data."
    )


def has_own_scores(findings: Findings[str]) -> bool:
    """Return whether the scores of each number of groups are those of the method that is shown."""
    choice = findings.choice
    if not choice or findings.k > max(choice.table["k"]):
        return False
    return findings.k == 1 or choice.method == findings.method


def draw_pictures(findings: Findings[str], has_panels: bool) -> Pictures:
    """Return the pictures. The map leads only if nothing else shows how the groups differ."""
    drawn = (PORTRAIT_PICTURES[type(each)](each, findings) for each in findings.portraits)
    leading = list(filter(None, drawn))
    evidence: list[Picture] = []
    # Of rows that are fitted on by their places, it would show where each one is.
    if not any(use.fitted and use.role == "latitude" for use in findings.columns):
        the_map = draw_picture("A map of the rows.", 4.2, lambda ax: _draw_map(ax, findings))
        (evidence if leading or has_panels else leading).append(the_map)
    if has_own_scores(findings):
        description = "The spread left within groups, for each number of groups."
        evidence.append(draw_picture(description, 3.4, lambda ax: _draw_elbow(ax, findings)))
    return Pictures(leading, evidence)
