"""The report: one HTML file with no script, which fetches nothing."""

import math
from collections.abc import Callable
from dataclasses import replace

from markupsafe import Markup

from covey.notes import Note
from covey.plot.colours import cluster_colours, ink_on
from covey.tables.describe.comparison import Comparison
from covey.tables.describe.findings import Findings, Outcome
from covey.tables.render.comparison import (
    held_out_figures,
    main_figures,
    main_outcomes,
    side_by_side,
)
from covey.tables.render.conclusions import basis_of_figures
from covey.tables.render.findings_in_words import to_hand_on
from covey.tables.render.report.flow_diagram import lay_out
from covey.tables.render.report.pictures import draw_pictures
from covey.tables.render.report.templates import render

_SCORES = {  # each with its heading and format
    "gap": ("Gap", "z.2f"),
    "silhouette": ("Silhouette", "z.2f"),
    "bic": ("BIC", "z,.0f"),
}
_SCORES_EACH_SIDE = 5  # values of k around the one that is shown
_MOST_PROFILED = 20  # groups; a judgement of what can be read for each of several k


def _ruler(outcome: Outcome[str]) -> Callable[[float], float]:
    """Return a function that gives where a value lies across an outcome's chart, in percent."""
    ends = [end for one in outcome.groups for end in (one.low, one.value, one.high)]
    ends = [0, 1] if outcome.level is not None else list(filter(math.isfinite, ends)) or [0]
    low = min(ends)
    span = max(ends) - low
    return lambda value: round(4 + 92 * min(max((value - low) / (span or 1), 0), 1), 1)


def _scores(findings: Findings[str]) -> dict[str, list[str]]:
    table = findings.choice.table if findings.choice else {}
    return {
        heading: [format(value, form) if math.isfinite(value) else "" for value in table[key]]
        for key, (heading, form) in _SCORES.items()
        if any(map(math.isfinite, table.get(key, ())))
    }


def _with_short_profile(findings: Findings[str]) -> Findings[str]:
    """Keep the held-out columns, and those by which some group stands out."""
    telling = {trait.column for group in findings.groups for trait in group.traits}
    lines = findings.profile.lines if 1 < findings.k <= _MOST_PROFILED else []
    lines = [line for line in lines if line.use == "held out" or line.column in telling]
    return replace(findings, profile=replace(findings.profile, lines=lines))


def _comparison_section(comparison: Comparison[str]) -> Markup:
    """Return the part that compares the numbers of groups. It goes with comparison.css."""
    shown = {k: _with_short_profile(own) for k, own in comparison.items()}
    section = render(
        "comparison.html.j2",
        comparison=comparison,
        shown=shown,
        tiers=dict(zip(comparison, lay_out(list(comparison.flows.values())), strict=True)),
        main=side_by_side(main_figures, shown.values()),
        held_out=side_by_side(held_out_figures, shown.values()),
        main_outcomes=main_outcomes,
        ink_on=ink_on,
    )
    return Markup(section)


def render_html(found: Findings[Note]) -> str:
    """Return the whole report, to be saved as UTF-8. The same findings give the same text."""
    findings = to_hand_on(found)
    comparison = findings.comparison
    pictures = draw_pictures(findings)
    return render(
        "report.html.j2",
        f=findings,
        comparison=comparison and _comparison_section(comparison),
        theme_colours=cluster_colours(len(findings.themes)),
        basis=list(basis_of_figures(findings)),
        pictures=pictures,
        by_neighbours=not pictures["map"].has_axes,
        ruler=_ruler,
        scores=_scores(findings),
        each_side=_SCORES_EACH_SIDE,
    )
