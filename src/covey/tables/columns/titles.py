"""What a reader is shown for a column: its label, shortened, or else its name as words."""

import os
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from covey.tables import vocabulary
from covey.tables.columns.declarations import Declaration

_LONGEST = 60  # characters, which hold most questions whole; a judgement
_OPENING = 20  # of them are kept from the wording that several questions share
_CUT = "\u2026"
_LONGEST_ACRONYM = 4  # letters; a judgement
_BETWEEN_WORDS = re.compile(
    r"[_\s]+"
    r"|(?<=[a-z]{2})\.(?=[A-Za-z]{2})"  # home.dest, but not PT08.S1
    r"|(?<=[a-z]{2})(?=[A-Z])"  # WebVisits, but not pH
    r"|(?<=[A-Z][A-Za-z])(?=[A-Z][a-z]{2})"  # GDPGrowth and IsActive, but not NaCl
)


def without_underscores(text: str) -> str:
    return " ".join(text.replace("_", " ").split()) or text


def _in_small_letters(words: list[str]) -> list[str]:
    """Drop the capitals that only mark words. Acronyms, such as CPI, and tags, such as Q1, stay."""
    all_capitals = "".join(words).isupper() and max(map(len, words)) > _LONGEST_ACRONYM

    def is_plain(word: str) -> bool:
        is_long = len(word) > _LONGEST_ACRONYM
        is_shouted = word.isupper() and (is_long or all_capitals)
        return word.isalpha() and len(word) > 1 and (word.istitle() or is_shouted)

    return [word.lower() if is_plain(word) else word for word in words]


def name_in_words(name: str) -> str:
    """Return a column's name as it stands within a sentence: CASH_ADVANCE is "cash advance"."""
    words = list(filter(None, _BETWEEN_WORDS.split(name)))
    if not words:
        return name
    # Whoever wrote "Sales in Paris" chose its capitals.
    has_chosen_capitals = " " in name and any(word.isalpha() and word.islower() for word in words)
    if not has_chosen_capitals:
        words = _in_small_letters(words)
    if len(words) > 1:
        words[0] = vocabulary.ABBREVIATIONS.get(words[0].lower(), words[0])
    return " ".join(words).replace(" of of ", " of ")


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


def _short_labels(declared: Mapping[str, Declaration]) -> dict[str, str]:
    short = {}
    long_labels: dict[str, dict[str, str]] = defaultdict(dict)  # by their openings
    for name, own in declared.items():
        label = without_underscores(own.label or "").strip()
        if len(label) > _LONGEST:
            long_labels[label[:_OPENING]][name] = label
        elif label:
            short[name] = label
    for labels in long_labels.values():
        short |= _told_apart(labels)
    return short


def _with_own_labels(
    declared: Mapping[str, Declaration], names: Sequence[str]
) -> dict[str, Declaration]:
    """A form's export has each question as the name of its column, which is then its label."""
    labelled = dict(declared)
    for name in names:
        own = declared.get(name, Declaration())
        if not own.label and " " in name and (len(name) > _LONGEST or "?" in name):
            labelled[name] = replace(own, label=name)
    return labelled


def with_titles(
    declared: Mapping[str, Declaration], names: Sequence[str]
) -> dict[str, Declaration]:
    """Give a title to each of these columns that has a label, or that would look like another."""
    titled = _with_own_labels(declared, names)
    labels = _short_labels(titled)
    titles = {name: own.title for name, own in titled.items() if own.title} | labels
    shown = {name: titles.get(name) or name_in_words(name) for name in names}
    uses = Counter(shown.values())
    for position, (name, title) in enumerate(shown.items(), 1):
        own = titled.get(name, Declaration())
        if uses[title] > 1:
            tag = without_underscores(name) if name in labels else f"column {position}"
            titled[name] = replace(own, title=f"{title} [{tag}]", adjectives=None)
        elif name in labels:
            titled[name] = replace(own, title=title, adjectives=None)
    return titled


def title_of(name: str, declared: Mapping[str, Declaration]) -> str:
    """Return what a reader is shown for any column, given what `with_titles` returned."""
    return declared.get(name, Declaration()).title or name_in_words(name)
