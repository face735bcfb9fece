"""The order of answers in words, such as disagree, neutral and agree.

Only their order is taken from here. The steps between answers are equal, as they are in digits.
"""

import functools
import re
from collections.abc import Iterable, Sequence

from covey.tables.read.compound import NUMBERED

_NON_ANSWER = re.compile(
    r"(i )?(don't|do not|dont) know.*|(i )?(prefer|would rather|rather) not.*|not applicable"
    r"|does(n't| not) apply|no (answer|response)|refused|declined?|can't (say|choose)|dk"
    r"|weiss nicht|keine angabe|ne sais pas|no sabe"
)
_NEUTRAL = re.compile(
    r"neutral|neutre|neither.*|ni .* ni .*|weder.*|teils.*|undecided|unsure|not sure|uncertain"
    r"|indifferent|no opinion|(about )?the same|no change|ok|okay|mixed"
)
# How far from the middle a word takes an answer. A bare "agree" is at 3.
_STRENGTHS = {
    1: "slightly|a little|a bit|mildly",
    2: "somewhat|moderately|fairly|rather|partly|partially|tend to|a moderate amount",
    3.5: "quite|mostly",
    4: "very much|very|strongly|highly|much|a lot",
    5: "extremely|completely|totally|definitely|entirely|absolutely|fully|a great deal",
}
_DENIALS = {-6: "not at all|not .* at all", -2: "not (very|so|too|really)", -3: "not"}
_OPPOSITES = {
    "bad": "good",
    "poor": "good",
    "difficult": "easy",
    "hard": "easy",
    "worse": "better",
    "negative": "positive",
    "false": "true",
    "oppose": "support",
    "less": "more",
    "sad": "happy",
}
# From the lowest. Words between bars are the same step.
_KNOWN_SCALES = {
    "how often": "never, almost never|hardly ever|very rarely, rarely|seldom, once in a while, "
    "occasionally, sometimes|some of the time, about half the time, fairly often, "
    "often|frequently, very often|very frequently, usually|most of the time, almost always, "
    "always|all the time|all of the time",
    "how regularly": "never, less often, yearly|annually|once a year, a few times a year, "
    "less than once a month|less than monthly, monthly|once a month, "
    "a few times a month|several times a month|2-3 times a month, weekly|once a week, "
    "a few times a week|several times a week|2-3 times a week, 4-6 times a week, "
    "daily|every day|once a day, several times a day",
    "how many days": "not at all, several days, more than half the days, nearly every day",
    "how good": "terrible|awful, very poor|very bad, poor|bad, below average, fair, "
    "average|neutral|ok|okay|acceptable, satisfactory, above average, good, very good, "
    "excellent, outstanding",
    "how much": "not at all|none at all, very little, a little|slightly|a little bit, "
    "somewhat|some, moderately|a moderate amount, quite a bit|quite a lot, "
    "a lot|very|very much, a great deal|extremely|completely",
    "how sure": "definitely not|definitely no, probably not|probably no, "
    "maybe|possibly|might or might not|not sure|unsure, probably|probably yes, "
    "definitely|definitely yes",
    "how high": "none, very low, low|mild, medium|moderate, high|severe, very high|very severe",
    "zustimmung": "stimme überhaupt nicht zu|stimme gar nicht zu|trifft überhaupt nicht zu, "
    "stimme nicht zu|trifft nicht zu, stimme eher nicht zu|trifft eher nicht zu, "
    "neutral|weder noch|teils teils|teils/teils, stimme eher zu|trifft eher zu, "
    "stimme zu|trifft zu, stimme voll zu|stimme voll und ganz zu|trifft voll zu",
    "accord": "pas du tout d'accord, pas d'accord, plutôt pas d'accord, "
    "neutre|ni d'accord ni pas d'accord|ni en désaccord ni d'accord, plutôt d'accord, d'accord, "
    "tout à fait d'accord",
    "acuerdo": "totalmente en desacuerdo, muy en desacuerdo, en desacuerdo, "
    "neutral|ni de acuerdo ni en desacuerdo, de acuerdo, muy de acuerdo, totalmente de acuerdo",
}
# These also name classes, as of risk, so one such column alone stays a category.
CLASS_LIKE = "how high"
Scale = tuple[str, dict[str, float]]  # what it measures, and the strength of each answer


def _plain(answer: str) -> str:
    return " ".join(answer.casefold().replace("\u2019", "'").replace("_", " ").split()).strip(".")


def is_non_answer(answer: str) -> bool:
    return bool(_NON_ANSWER.fullmatch(_plain(answer)))


def _graded(answer: str) -> tuple[str, float]:
    """Return what is left of an answer without its grading words, and the grade."""
    for strength, words in (*_DENIALS.items(), *_STRENGTHS.items()):
        if re.search(rf"\b({words})\b", answer):
            rest = re.sub(rf"\b({'not|at all' if strength == -6 else words})\b", "", answer)
            return " ".join(rest.split()), strength
    return answer, 3


def _on_one_stem(answers: dict[str, str]) -> Scale | None:
    """Find a scale of one word, its opposite and grades: very unlikely, unlikely, likely."""
    grades = {text: _graded(plain) for text, plain in answers.items()}
    stems = {stem for text, (stem, _) in grades.items() if not _NEUTRAL.fullmatch(answers[text])}
    stem = min(stems, key=lambda word: (word in _OPPOSITES, len(word)), default="")
    negated = {re.sub(r"^(i )?", rf"\g<0>{start}", stem) for start in ("dis", "un", "in", "im")}
    negated |= {word for word, opposite in _OPPOSITES.items() if opposite == stem}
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
    steps = enumerate(_KNOWN_SCALES[scale].split(", "), 1)
    return {word: step for step, words in steps for word in words.split("|")}


def _in_words(answers: dict[str, str]) -> Scale | None:
    if found := _on_one_stem(answers):
        return found
    for name in _KNOWN_SCALES:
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
    two_sided = _DENIALS.keys().isdisjoint(steps - {-2, -3}) and min(steps) < 0
    if two_sided and name not in _KNOWN_SCALES:
        steps |= {-step for step in steps}
    return {text: sorted(steps).index(strength) + 1.0 for text, strength in strengths.items()}
