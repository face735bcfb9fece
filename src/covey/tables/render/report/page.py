"""The report: one HTML file with no script, which fetches nothing."""

import math
from collections.abc import Callable

from covey.plot.colours import cluster_colours
from covey.tables.describe.findings import Findings, Outcome
from covey.tables.render.conclusions import basis_of_figures
from covey.tables.render.report.comparison_section import comparison_section
from covey.tables.render.report.pictures import draw_pictures
from covey.tables.render.report.privacy import without_rows
from covey.tables.render.report.templates import render

_SCORES = {  # each with its heading and format
    "gap": ("Gap", "z.2f"),
    "silhouette": ("Silhouette", "z.2f"),
    "bic": ("BIC", "z,.0f"),
}
_SCORES_EACH_SIDE = 5  # values of k around the one that is shown


def _ruler(outcome: Outcome) -> Callable[[float], float]:
    """Where a value lies across an outcome's chart, in percent."""
    ends = [end for one in outcome.groups for end in (one.low, one.value, one.high)]
    ends = [0, 1] if outcome.level is not None else list(filter(math.isfinite, ends)) or [0]
    low, span = min(ends), max(ends) - min(ends)
    return lambda value: round(4 + 92 * min(max((value - low) / (span or 1), 0), 1), 1)


def _scores(findings: Findings) -> dict[str, list[str]]:
    table = findings.choice.table if findings.choice else {}
    return {
        heading: [format(value, form) if math.isfinite(value) else "" for value in table[key]]
        for key, (heading, form) in _SCORES.items()
        if any(map(math.isfinite, table.get(key, ())))
    }


def render_html(findings: Findings) -> str:
    """The whole report, to be saved as UTF-8. The same findings give the same text."""
    findings = without_rows(findings)
    pictures = draw_pictures(findings)
    return render(
        "report.html.j2",
        f=findings,
        comparison=findings.comparison and comparison_section(findings.comparison),
        theme_colours=cluster_colours(len(findings.themes)),
        basis=list(basis_of_figures(findings)),
        pictures=pictures,
        by_neighbours=not pictures["map"].has_axes,
        ruler=_ruler,
        scores=_scores(findings),
        each_side=_SCORES_EACH_SIDE,
    )
