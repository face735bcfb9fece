"""The name of a group that is named after what sets it apart, in words."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from covey.tables import vocabulary
from covey.tables.columns.titles import without_underscores
from covey.tables.describe.label_notes import ByClaims, Phrase
from covey.tables.model.names import Claim
from covey.wording import capitalised, plural, within_sentence

_SIDES = {"far below": 0, "below": 0, "between": 1, "above": 2, "far above": 2}
# Below, between and above. They are by unit, and otherwise those of a number.
_ADJECTIVES = {
    "number": ("low", "medium", "high"),
    "date": ("early", "middling", "late"),
    "duration": ("short", "medium", "long"),
}
_COUNT = "number of "
_COUNT_ADJECTIVES = ("few", "some", "many")
_HOW_OFTEN = {"nearly all": "", "most": "mostly ", "commoner": "more often "}
_STATE = re.compile(r"is (.+)|(\w+ed)")  # a flag such as is_active or retired
_LONGEST_QUALIFIER = 3  # words of a level that stands before its column's title; a judgement


@dataclass(frozen=True)
class _Words:
    """One claim in words. Neighbours may share an adjective before them, or an answer after."""

    rest: str
    adjective: str = ""
    answer: str = ""


def _answered(title: str, answer: str) -> str:
    """Return a title with the answer that follows it."""
    if title.endswith(("?", ":")):
        return f"{title} {answer}"
    return f"{title} ({answer})" if ":" in title else f"{title}: {answer}"


def _adjective(claim: Claim, adjectives: Sequence[str]) -> str:
    adjective = adjectives[_SIDES[claim.kind]]
    if not claim.kind.startswith("far"):
        return adjective
    return f"much {adjective}" if adjective.endswith("er") else f"very {adjective}"


def _compared(phrase: Phrase) -> _Words:
    """Return how a group's average compares with that of all rows."""
    claim = phrase.claim
    title = phrase.column
    captions = phrase.encoder.captions
    # "High" would mislead where 1 is "Strongly agree".
    if captions.ends and claim.kind != "between":
        end = captions.ends.last if claim.kind.endswith("above") else captions.ends.first
        return _Words(title, answer=f"more towards \u2018{end.text}\u2019")
    if captions.ends or title.endswith(("?", "\u2026")):
        return _Words(title, answer=_adjective(claim, _ADJECTIVES["number"]))
    if title.startswith(_COUNT):
        return _Words(title.removeprefix(_COUNT), _adjective(claim, _COUNT_ADJECTIVES))
    adjectives = _ADJECTIVES.get(phrase.encoder.unit.name, _ADJECTIVES["number"])
    return _Words(within_sentence(title), _adjective(claim, adjectives))


def _yes_or_no(title: str, is_yes: bool) -> str:
    if state := _STATE.fullmatch(title):
        adjective = state[1] or state[2]
        return adjective if is_yes else f"not {adjective}"
    return f"{'with' if is_yes else 'without'} {title.removeprefix('has ')}"


def _at_level(phrase: Phrase) -> _Words:
    """Return how many of a group are at a level, as in "mostly yearly contract"."""
    claim = phrase.claim
    title = phrase.column
    encoder = phrase.encoder
    how_often = f"{claim.figure} " if claim.kind == "share" else _HOW_OFTEN[claim.kind]
    level = claim.level or ""
    if encoder.yes_or_no:
        level = "yes" if level == encoder.levels[1] else "no"

    if encoder.captions.label or title.endswith("?"):
        return _Words(title, answer=how_often + level)
    if level.casefold() in ("yes", "no"):
        return _Words(how_often + _yes_or_no(title, level.casefold() == "yes"))
    if level.casefold() in vocabulary.CELLS["self_explaining"]:
        return _Words(how_often + level.casefold())
    if level == "0" and not encoder.levels:
        return _Words(title.removeprefix(_COUNT), "no")
    if level.isdecimal() and not title[-1].isdigit():
        return _Words(f"{how_often}{title} {level}")
    is_a_word = level[:1].isalpha() and len(level) > 1
    if is_a_word and len(level.split()) <= _LONGEST_QUALIFIER and not encoder.multiple_choice:
        return _Words(f"{how_often}{level} {title}")
    return _Words(title, answer=how_often + level)


def _words(phrase: Phrase) -> _Words:
    claim = phrase.claim
    if claim.kind in _SIDES:
        return _compared(phrase)
    if claim.kind == "mean":
        return _Words(f"{within_sentence(phrase.column)} averaging {claim.figure}")
    return _at_level(phrase)


def shared_start(titles: Sequence[str]) -> str:
    """Return the words that several titles start with. Each keeps at least one of its own."""
    by_position = zip(*(title.split()[:-1] for title in titles), strict=False)
    shared = itertools.takewhile(lambda words: len(set(words)) == 1, by_position)
    return " ".join(words[0] for words in shared)


def _with_one_adjective(adjective: str, titles: list[str]) -> list[str]:
    """Say "high petal length and width", and "high age and income".

    Longer titles each keep their adjective, since "low spend and deal share" reads as one share.
    """
    start = shared_start(titles)
    first, *others = titles
    rests = [title.removeprefix(start).strip() for title in others]
    can_join = start or not any(" " in title for title in titles)
    if can_join and all(rest[0].isalpha() for rest in rests):
        return [f"{adjective} {' and '.join([first, *rests])}"]
    return [f"{adjective} {title}" for title in titles]


def _with_one_answer(answer: str, titles: list[str]) -> list[str]:
    """Say "Trust in: courts and police (high)". Questions each keep their answer."""
    if any(title.endswith(("?", "\u2026")) for title in titles):
        return [_answered(title, answer) for title in titles]
    start = shared_start(titles)
    first, *others = titles
    rests = [title.removeprefix(start).strip() for title in others]
    return [_answered(" and ".join([first, *rests]), answer)]


def _joined(claims: list[_Words]) -> list[str]:
    texts = []
    for (adjective, answer), alike in itertools.groupby(claims, attrgetter("adjective", "answer")):
        titles = [words.rest for words in alike]
        if adjective:
            texts += _with_one_adjective(adjective, titles)
        elif answer:
            texts += _with_one_answer(answer, titles)
        else:
            texts += titles
    return texts


def _own_adjectives(phrase: Phrase) -> Sequence[str] | None:
    """Return words such as "recent" and "older", which need no title beside them."""
    captions = phrase.encoder.captions
    if captions.ends:
        return None
    return captions.adjectives or vocabulary.ADJECTIVES.get(phrase.column.casefold())


def name_by_claims(name: ByClaims, opening: Sequence[str]) -> str:
    """Return the name, given its `opening` in words."""
    own_adjectives = []
    others = []
    for phrase in name.phrases:
        adjectives = _own_adjectives(phrase)
        if adjectives and phrase.claim.kind in _SIDES:
            own_adjectives.append(_adjective(phrase.claim, adjectives))
        else:
            others.append(_words(phrase))
    if own_adjectives and name.noun != "row":
        own_adjectives[-1] += f" {plural(name.noun)}"

    parts = [*opening, *own_adjectives, *_joined(others)]
    has_own_marks = any(re.search("[,:?\u2026] ", part) for part in parts)
    text = ("; " if has_own_marks else ", ").join(parts)
    return capitalised(without_underscores(text))
