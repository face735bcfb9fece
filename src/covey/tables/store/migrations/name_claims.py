"""The claims in a group's name, of which formats 1 and 2 kept only the words."""

import re
from collections.abc import Iterator
from typing import Any

from covey.tables.model.names import name_digest

_NUMBERED = re.compile(r"( \((\d+|new)\))+$")  # to tell two names apart
_UNIT = re.compile(r"(?<=\S) [(\[][^()\[\]]*[)\]]$")
_OFTEN = r"(?P<words>mostly |more often |(?P<figure>[<>]?\d+%) |)"
_ADJECTIVES = {
    "very high": "far above",
    "high": "above",
    "late": "above",
    "long": "above",
    "mid": "between",
    "early": "below",
    "short": "below",
    "low": "below",
    "very low": "far below",
}
_KINDS = _ADJECTIVES | {
    "around": "median",
    "averaging": "mean",
    "": "nearly all",
    "mostly ": "most",
    "more often ": "commoner",
}
_FLAG_LEVELS = {"with": "1", "without": "0"}


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _claims_about(column: str, levels: list[str], name: str) -> Iterator[dict[str, Any]]:
    short = _single_spaced(_UNIT.sub("", column))
    if short.casefold() not in name.casefold():
        return
    spelt = f"(?:{re.escape(_single_spaced(column))}|{re.escape(short)})"
    phrases = [
        rf"(?P<words>{'|'.join(_ADJECTIVES)}) {spelt}",
        rf"{spelt} (?P<words>around|averaging) (?P<figure>.+?)",
    ]
    if levels == ["0", "1"]:
        phrases.append(rf"{_OFTEN}(?P<flag>with|without) {spelt}")
    elif levels:
        # A level may have a comma in it, so the longest is tried first.
        by_length = sorted(map(_single_spaced, levels), key=len, reverse=True)
        phrases.append(rf"{spelt}: {_OFTEN}(?P<level>{'|'.join(map(re.escape, by_length))})")
    for phrase in phrases:
        if found := re.search(rf"(?:^|, ){phrase}(?:$|, )", name, re.IGNORECASE):
            parts = found.groupdict()
            flag = parts.get("flag")
            yield {
                "column": column,
                "kind": _KINDS.get(parts["words"].lower(), "share"),
                "level": _FLAG_LEVELS[flag.lower()] if flag else parts.get("level"),
                "figure": parts.get("figure"),
            }


def claims_in_names(saved: Any) -> dict[str, list[dict[str, Any]]]:
    """Return the claims about fitted columns in each name that covey gave, by the name's digest."""
    claims = {}
    for number, text in enumerate(saved["names"]):
        if number in saved["renamed"]:
            continue
        name = _NUMBERED.sub("", str(text))
        claims[name_digest(str(text))] = [
            claim
            for column in saved["preparation"]["columns"]
            for claim in _claims_about(str(column["name"]), list(map(str, column["levels"])), name)
        ]
    return claims
