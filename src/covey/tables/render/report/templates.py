"""Filling in a page's template, so that users' text stays text."""

import functools
import math
import re
from typing import Any

import jinja2
from markupsafe import Markup, escape

from covey.engine.selection.settings import SETTINGS
from covey.plot.colours import NO_CLUSTER
from covey.tables.privacy import FEW_PEOPLE, too_few
from covey.tables.render.conclusions import main_finding
from covey.tables.render.report.layout import across_a_phone, group_colours, profile_parts, tint
from covey.tables.render.sentences import sentence
from covey.wording import counted, percent

_SHORT_WORD = 8  # characters that fit any column of the page, judged by eye
_BETWEEN_PARTS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[_./])(?=[^\W\d_])")
# Control characters, and marks that would turn the direction of the text around them.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def _in_parts(word: str) -> Markup:
    parts = _BETWEEN_PARTS.split(word) if len(word) > _SHORT_WORD else [word]
    if len(parts) == 1:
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
    environment.tests["too_few"] = too_few
    environment.filters |= {
        "breakable": _breakable,
        "count": "{:,}".format,
        "counted": counted,
        "percent": percent,
        "capitalised": lambda text: text[:1].upper() + text[1:],
        "in_words": sentence,
    }
    environment.globals |= {
        "across_a_phone": across_a_phone,
        "few_people": FEW_PEOPLE,
        "group_colours": group_colours,
        "main_finding": main_finding,
        "noise_colour": NO_CLUSTER,
        "profile_parts": profile_parts,
        "stable": SETTINGS.stable_overlap,
        "tint": tint,
    }
    return environment


def render(template: str, **values: Any) -> str:
    """Fill in a template of this folder."""
    return printable(_environment().get_template(template).render(values)).lstrip()
