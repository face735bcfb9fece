"""Filling in a page's template, so that users' text stays text."""

import functools
import math
import re
from typing import Any

import jinja2
from markupsafe import Markup, escape

from covey.engine.selection.settings import SETTINGS
from covey.plot.colours import NO_CLUSTER, ink_on
from covey.tables.privacy import FEW_PEOPLE
from covey.tables.render.comparison import stability_shown
from covey.tables.render.measures import main_measures, outcome_heading, outcome_title
from covey.tables.render.report.layout import (
    SHADES,
    across_a_phone,
    group_colours,
    profile_parts,
    shade,
)
from covey.tables.render.sentences import sentence
from covey.wording import capitalised, counted, listed, percent, plural

# Of a group, beside its name and within a fold; judgements of what can be read.
_FIRST_MEMBERS = 6
_MOST_MEMBERS = 200
_SHORT_WORD = 8  # characters that fit any column of the page, judged by eye
_BETWEEN_PARTS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[_./])(?=[^\W\d_])")
# Control characters, and marks that would turn the direction of the text around them.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def _in_parts(word: str) -> Markup:
    parts = _BETWEEN_PARTS.split(word) if len(word) > _SHORT_WORD else [word]
    if len(parts) == 1 and not word.startswith(
        "-"
    ):  # A line must not end within an option's dashes.
        return escape(word)
    return Markup('<span class="word">{}</span>').format(Markup("<wbr>").join(parts))


def _breakable(text: str) -> Markup:
    """Let a word that fits no line wrap between its parts, as in Mnt|Wines and CASH_|ADVANCE."""
    return Markup("<bdi>{}</bdi>").format(Markup(" ").join(map(_in_parts, text.split(" "))))


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("covey.tables.render.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.tests["finite"] = math.isfinite
    environment.filters |= {
        "breakable": _breakable,
        "capitalised": capitalised,
        "count": "{:,}".format,
        "counted": counted,
        "in_words": sentence,
        "listed": listed,
        "outcome_title": outcome_title,
        "percent": percent,
        "plural": plural,
        "stability": stability_shown,
    }
    environment.globals |= {
        "across_a_phone": across_a_phone,
        "few_people": FEW_PEOPLE,
        "first_members": _FIRST_MEMBERS,
        "group_colours": group_colours,
        "ink_on": ink_on,
        "main_measures": main_measures,
        "most_members": _MOST_MEMBERS,
        "noise_colour": NO_CLUSTER,
        "outcome_heading": outcome_heading,
        "profile_parts": profile_parts,
        "shade": shade,
        "shades": SHADES,
        "stable": SETTINGS.stable_overlap,
    }
    return environment


def render(template: str, **values: Any) -> str:
    """Fill in a template of this folder."""
    return printable(_environment().get_template(template).render(values)).lstrip()
