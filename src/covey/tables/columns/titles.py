"""Short forms of the columns' labels, which may each be a whole question."""

import os
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from covey.tables.columns.declarations import Declaration

_LONGEST = 60  # characters, which hold most questions whole; a judgement
_OPENING = 20  # of them are kept from the wording that several questions share
_CUT = "\u2026"


def _shortened(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    # A question often goes on with an instruction, or an aside in brackets.
    question = re.split(r"(?<=\?) | \([^()]*\)$", text)[0]
    if _OPENING <= len(question) <= width:
        return question
    by_words = textwrap.shorten(text, width, placeholder=_CUT)
    # Some languages have no spaces to cut at.
    return by_words if 2 * len(by_words) > width else text[: width - 1] + _CUT


def _told_apart(labels: Mapping[str, str]) -> dict[str, str]:
    """Shorten labels that start alike, as the items of one question do, by cutting the middle."""
    stem = os.path.commonprefix(list(labels.values()))  # noqa: RUF071, since these are no paths
    stem = stem[: stem.rfind(" ") + 1] or stem
    if len(set(labels.values())) == 1 or len(stem) <= _OPENING:
        return {name: _shortened(label, _LONGEST) for name, label in labels.items()}
    opening = _shortened(stem, _OPENING)
    return {
        name: f"{opening} {_shortened(label.removeprefix(stem), _LONGEST - len(opening) - 1)}"
        for name, label in labels.items()
    }


def with_titles(declared: Mapping[str, Declaration]) -> dict[str, Declaration]:
    """Give each column that has a label a title. Those that would share one add their names."""
    titles = {}
    long_labels: dict[str, dict[str, str]] = defaultdict(dict)  # by their openings
    for name, own in declared.items():
        label = " ".join((own.label or "").split())
        if len(label) > _LONGEST:
            long_labels[label[:_OPENING]][name] = label
        elif label:
            titles[name] = label
    for labels in long_labels.values():
        titles |= _told_apart(labels)
    uses = Counter(titles.get(name, name) for name in declared)
    titled = dict(declared)
    for name, title in titles.items():
        own_title = title if uses[title] == 1 else f"{title} [{name}]"
        titled[name] = replace(declared[name], title=own_title)
    return titled
