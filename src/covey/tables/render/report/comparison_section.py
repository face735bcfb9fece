"""The part of the page that compares the numbers of groups in a range."""

from dataclasses import replace

from markupsafe import Markup

from covey.plot.colours import ink_on
from covey.tables.describe.comparison import (
    Comparison,
    held_out_figures,
    main_figures,
    main_outcomes,
    side_by_side,
)
from covey.tables.describe.findings import Findings
from covey.tables.render.report.flow_diagram import lay_out
from covey.tables.render.report.privacy import without_rows
from covey.tables.render.report.templates import render

_MOST_PROFILED = 20  # groups; a judgement of what can be read for each of several k


def _with_short_profile(findings: Findings) -> Findings:
    """The held-out columns, and those by which some group stands out."""
    telling = {trait.column for group in findings.groups for trait in group.traits}
    lines = findings.profile.lines if 1 < findings.k <= _MOST_PROFILED else []
    lines = [line for line in lines if line.use == "held out" or line.column in telling]
    return replace(findings, profile=replace(findings.profile, lines=lines))


def comparison_section(comparison: Comparison) -> Markup:
    """It goes with comparison.css."""
    shown = {k: _with_short_profile(without_rows(own)) for k, own in comparison.items()}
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
