"""The order of answers in words, such as disagree, neutral and agree.

Only their order is taken from here. The steps between answers are equal, as they are in digits.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence

from covey.tables import vocabulary
from covey.tables.read.compound import NUMBERED
from covey.tables.read.variables import Code

_NON_ANSWER = re.compile(vocabulary.PATTERNS["non_answer"])
_NEUTRAL = re.compile(vocabulary.PATTERNS["neutral"])
_NOT_AT_ALL = -6  # the strength of the firmest denial
# These also name classes, as of risk, so one such column alone stays a category.
CLASS_LIKE = "how high"
Scale = tuple[str, dict[str, float]]  # what it measures, and the strength of each answer


def _plain(answer: str) -> str:
    return " ".join(answer.casefold().replace("\u2019", "'").replace("_", " ").split()).strip(".")


def is_non_answer(answer: str) -> bool:
    return bool(_NON_ANSWER.fullmatch(_plain(answer)))


def _graded(answer: str) -> tuple[str, float]:
    """Return what is left of an answer without its grading words, and the grade."""
    for strength, words in vocabulary.STRENGTHS.items():
        if re.search(rf"\b({words})\b", answer):
            grading = "not|at all" if strength == _NOT_AT_ALL else words
            rest = re.sub(rf"\b({grading})\b", "", answer)
            return " ".join(rest.split()), strength
    return answer, 3


def _on_one_stem(answers: dict[str, str]) -> Scale | None:
    """Find a scale of one word, its opposite and grades: very unlikely, unlikely, likely."""
    grades = {text: _graded(plain) for text, plain in answers.items()}
    stems = {stem for text, (stem, _) in grades.items() if not _NEUTRAL.fullmatch(answers[text])}
    stem = min(stems, key=lambda word: (word in vocabulary.OPPOSITES, len(word)), default="")
    negated = {re.sub(r"^(i )?", rf"\g<0>{start}", stem) for start in ("dis", "un", "in", "im")}
    negated |= {word for word, opposite in vocabulary.OPPOSITES.items() if opposite == stem}
    if not stem or not stems <= {stem, *negated}:
        return None
    strengths: dict[str, float] = {}
    for text, (word, grade) in grades.items():
        if _NEUTRAL.fullmatch(answers[text]):
            strengths[text] = 0
        else:
            strengths[text] = grade if word == stem else -grade
    return stem, strengths


@functools.cache
def _steps(scale: str) -> dict[str, int]:
    steps = enumerate(vocabulary.SCALES[scale], 1)
    return {word: step for step, words in steps for word in words.split("|")}


def _in_words(answers: dict[str, str]) -> Scale | None:
    if found := _on_one_stem(answers):
        return found
    for name in vocabulary.SCALES:
        if set(answers.values()) <= _steps(name).keys():
            return name, {text: _steps(name)[plain] for text, plain in answers.items()}
    return None


def _numbered(answers: Sequence[str]) -> Scale | None:
    """1 - Never, 2, 3 is a scale, and so is 1 - Never, 2 - Rarely; not 1 - North, 2 - South."""
    found = [match for match in map(NUMBERED.fullmatch, answers) if match]
    words = {match[0]: _plain(match[2]) for match in found if match[2]}
    if len(found) == len(answers) and (len(words) < len(answers) or _in_words(words)):
        return "numbered", {match[0]: int(match[1]) for match in found}
    return None


def find_scale(levels: Iterable[str]) -> Scale | None:
    """Return the scale that every level is on, but for those that decline to answer."""
    answers = [level for level in levels if not is_non_answer(level)]
    found = _numbered(answers) or _in_words({text: _plain(text) for text in answers})
    return found if found and len(set(found[1].values())) > 2 else None


def declared_places(order: Sequence[str], value_labels: Mapping[Code, str]) -> list[float]:
    """Return the places of ordered levels: the numbers they start with, their codes, or 1, 2, 3.

    The first of these that go up in steps of 1 are taken, so that a mean can be read at once.
    """
    code_of = {label.strip(): code for code, label in value_labels.items()}
    codes = [code for text in order if not isinstance(code := code_of.get(text, ""), str)]
    numbers = [int(match[0]) for text in order if (match := re.match(r"\d+", text))]
    for places in (numbers, codes) if value_labels else ():
        in_steps = all(high - low == 1 for low, high in itertools.pairwise(places))
        if len(places) == len(order) and in_steps:
            return list(map(float, places))
    return [float(place) for place in range(1, len(order) + 1)]


def positions(scale: Scale, alike: Sequence[Scale]) -> dict[str, float]:
    """Return the places 1, 2, 3 and so on, with room for answers that nobody gave."""
    name, strengths = scale
    if name == "numbered":
        return strengths
    steps = set(strengths.values())
    for other in (set(each[1].values()) for each in alike if each[0] == name):
        # A longer scale has two more steps or over; with one more, this is the same.
        if len(other - set(strengths.values())) == 1 and steps <= other:
            steps = other
    two_sided = _NOT_AT_ALL not in steps and min(steps) < 0
    if two_sided and name not in vocabulary.SCALES:
        steps |= {-step for step in steps}
    return {text: sorted(steps).index(strength) + 1.0 for text, strength in strengths.items()}
