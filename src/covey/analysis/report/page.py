"""The report: one HTML file with no script, which fetches nothing."""

import functools
import math
import re
from collections.abc import Callable

import jinja2

from covey.analysis.findings import Findings, Outcome
from covey.analysis.report.pictures import colour_numbers, draw_pictures
from covey.analysis.report.privacy import without_rows
from covey.plot.colours import NO_CLUSTER, cluster_colours
from covey.stats.disclosure import FEW_ROWS
from covey.wording import counted, percent

_SCORES = {  # each with its heading and format
    "gap": ("Gap", "z.2f"),
    "silhouette": ("Silhouette", "z.2f"),
    "bic": ("BIC", "z,.0f"),
}
_BRIEF = 60
_SCORES_EACH_SIDE = 5  # values of k around the one that is shown
# Control characters, and marks that would turn the direction of the text around them.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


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


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("covey.analysis.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.tests["finite"] = math.isfinite
    environment.filters |= {
        "brief": lambda text: text if len(text) <= _BRIEF else text[: _BRIEF - 1] + "…",
        "count": "{:,}".format,
        "counted": counted,
        "percent": percent,
        "sentence": lambda text: text[:1].upper() + text[1:],
    }
    return environment.get_template("report.html.j2")


def render_html(findings: Findings) -> str:
    """The whole report, to be saved as UTF-8. The same findings give the same text."""
    findings = findings if findings.show_rows else without_rows(findings)
    pictures, colours = draw_pictures(findings), cluster_colours(findings.k)
    page = _template().render(
        f=findings,
        colours=colours,
        group_colours=[colours[at] for at in colour_numbers(findings)],
        few_rows=FEW_ROWS,
        noise_colour=NO_CLUSTER,
        pictures=pictures,
        by_neighbours=not pictures["map"].has_axes,
        ruler=_ruler,
        scores=_scores(findings),
        each_side=_SCORES_EACH_SIDE,
    )
    return _UNPRINTABLE.sub("\ufffd", page).lstrip()
