"""The report: one HTML file with no script, which fetches nothing."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from markupsafe import Markup

from covey.notes import Note
from covey.plot.colours import cluster_colours
from covey.tables.describe.comparison import Comparison
from covey.tables.describe.findings import Findings, Outcome
from covey.tables.describe.profile import Line
from covey.tables.option_values import file_name
from covey.tables.render.comparison import held_out_figures, main_figures, side_by_side
from covey.tables.render.conclusions import basis_of_figures, grounds_for_trust, main_finding
from covey.tables.render.findings_in_words import to_hand_on
from covey.tables.render.measures import main_outcomes
from covey.tables.render.report.differences import difference_panels
from covey.tables.render.report.flow_diagram import lay_out
from covey.tables.render.report.pictures import draw_pictures, has_own_scores
from covey.tables.render.report.templates import render
from covey.wording import command_line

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
    ends = list(filter(math.isfinite, ends)) or [0]
    low = min(ends)
    span = max(ends) - low
    return lambda value: round(4 + 92 * min(max((value - low) / (span or 1), 0), 1), 1)


def _scores(findings: Findings[str]) -> dict[str, list[str]]:
    table = findings.choice.table if findings.choice and has_own_scores(findings) else {}
    return {
        heading: [format(value, form) if math.isfinite(value) else "" for value in table[key]]
        for key, (heading, form) in _SCORES.items()
        if any(map(math.isfinite, table.get(key, ())))
    }


def _with_short_profile(findings: Findings[str]) -> Findings[str]:
    """Keep the columns by which some group stands out."""
    telling = {trait.column for group in findings.groups for trait in group.traits}
    lines = findings.profile.lines if 1 < findings.k <= _MOST_PROFILED else []
    lines = [line for line in lines if line.column in telling]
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
    )
    return Markup(section)


def _is_swayed(line: Line) -> bool:
    """Return whether a group has no mark, though its average is beyond that of one which has."""
    averages = line.values[:-1]
    marks = np.array(line.marks)
    unmarked = averages[marks == 0]
    is_too_high = unmarked > averages[marks > 0].min(initial=np.inf)
    is_too_low = unmarked < averages[marks < 0].max(initial=-np.inf)
    return line.level is None and bool((is_too_high | is_too_low).any())


def _has_cards(findings: Findings[str]) -> bool:
    """Return whether there is more to tell of each group than its figures."""
    has_details = any(group.keywords or group.central or group.typical for group in findings.groups)
    return has_details or bool(findings.matches or findings.themes)


def render_html(found: Findings[Note]) -> str:
    """Return the whole report, to be saved as UTF-8. The same findings give the same text."""
    findings = to_hand_on(found)
    comparison = findings.comparison
    panels = difference_panels(findings)
    repeats_panels = 0 < len(findings.profile.used_as("fitted")) <= len(panels)
    return render(
        "report.html.j2",
        f=findings,
        file_name=file_name(findings.table),
        finding=main_finding(findings),
        trust=grounds_for_trust(findings),
        basis=list(basis_of_figures(findings)),
        panels=panels,
        pictures=draw_pictures(findings, bool(panels)),
        comparison=comparison and _comparison_section(comparison),
        theme_colours=cluster_colours(len(findings.themes)),
        has_cards=_has_cards(findings),
        folds_profile=repeats_panels or bool(findings.themes),
        has_swayed_figures=any(map(_is_swayed, findings.profile.lines)),
        has_gaps=any("n/a" in line.shown for line in findings.profile.lines),
        predict_command=command_line(
            ["covey", "predict", findings.model_file, "NEW_FILE", "-o", "labelled-new.csv"]
        ),
        ruler=_ruler,
        scores=_scores(findings),
        each_side=_SCORES_EACH_SIDE,
    )
