"""A name for each group: what sets it apart from all rows, and from the group most like it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.tables.describe.profile import NOTABLE, Line, Profile
from covey.tables.describe.traits import Contrasts
from covey.tables.privacy import FEW_PEOPLE
from covey.wording import percent

# Judgements of what reads well.
_PHRASES, _MOST_PHRASES = 2, 4  # in a name; and in one that would otherwise be another's too
_NEARLY_ALL = 0.9  # of a group's rows, for a level to be named without "mostly"
_AS_GOOD = 0.8  # of the widest gap between two groups, for another column to tell them apart too
_WEAKER = ("mostly ", "more often ")  # which are also true of a level that a whole group has
_NUMBERED = re.compile(r"( \((\d+|new)\))+$")  # to tell two names apart
_UNIT = re.compile(r"(?<=\S) [(\[][^()\[\]]*[)\]]$")


@dataclass(frozen=True)
class Name:
    text: str
    lines: list[Line]  # that it speaks of


@dataclass(frozen=True)
class _Phrase:
    text: str
    line: Line


_Phrases = dict[str, _Phrase]  # by column


def _lies_between(line: Line, group: int) -> bool:
    """Whether some groups are higher and some are lower, by their means and their medians."""
    gaps = line.values[:-1] - line.values[group], line.medians[:-1] - line.medians[group]
    return all(((side * gaps[0] > 0) & (side * gaps[1] > 0)).any() for side in (-1, 1))


def _level(line: Line, above: bool, group: int) -> tuple[str, float]:
    """The line's level or else its opposite, with the share of the group's rows at it."""
    assert line.level is not None
    share = float(line.values[group])
    return (line.level, share) if above else (line.encoder.levels[0], 1 - share)


@dataclass(frozen=True)
class _Namer:
    contrasts: Contrasts
    centres: Array  # (k, d) as they were fitted on

    @cached_property
    def columns(self) -> dict[str, str]:
        """Each column's name without a unit in brackets, unless that is what tells it apart."""
        bare = {line.column: _UNIT.sub("", line.column) for line in self.contrasts.lines}
        uses = Counter(bare.values())
        return {name: name if uses[short] > 1 else short for name, short in bare.items()}

    def _at_level(self, line: Line, how_often: str, level: str) -> str:
        column = self.columns[line.column]
        if line.encoder.levels == ("0", "1"):
            return f"{how_often}{'with' if level == '1' else 'without'} {column}"
        return f"{column}: {how_often}{level}"

    def _in_words(self, line: Line, group: int) -> str | None:
        """How the group compares with all rows. None if no word would be true."""
        mark, column = line.marks[group], self.columns[line.column]
        if line.level is None:
            if mark:
                return f"{line.encoder.unit.adjective(mark)} {column}"
            return f"mid {column}" if _lies_between(line, group) else None
        if line.rows[group] < FEW_PEOPLE:
            return None
        mostly_no = mark < 0 if mark else line.values[group] < 0.5
        level, share = _level(line, not (mostly_no and line.encoder.yes_or_no), group)
        if share > 0.5:
            return self._at_level(line, "mostly " * (share < _NEARLY_ALL), level)
        commoner = mark > 0 or (mark < 0 and level != line.level)
        return self._at_level(line, "more often ", level) if commoner else None

    def _in_figures(self, line: Line, group: int, other: int) -> str | None:
        medians = line.medians_shown
        if line.rows[group] < FEW_PEOPLE:
            return None
        if line.level is None and medians[group] not in ("n/a", medians[other]):
            return self._by_median(line, group)
        return None if line.shown[group] == line.shown[other] else self._by_value(line, group)

    def _by_median(self, line: Line, group: int) -> str:
        return f"{self.columns[line.column]} around {line.medians_shown[group]}"

    def _by_value(self, line: Line, group: int) -> str:
        if line.level is None:
            return f"{self.columns[line.column]} averaging {line.shown[group]}"
        return self._at_level(line, f"{percent(line.values[group])} ", line.level)

    def true_phrases(self, line: Line, group: int) -> Iterator[str]:
        """All that a name could say of the line. What is very high is also high."""
        yield self._by_value(line, group)
        if line.level is None:
            yield self._by_median(line, group)
        if words := self._in_words(line, group):
            yield from (words, words.removeprefix("very "))
        if line.level is not None:
            for level, share in (_level(line, above, group) for above in (True, False)):
                own = level == line.level or line.encoder.yes_or_no
                if own and share > 0.5:
                    yield from (self._at_level(line, often, level) for often in _WEAKER)

    def _against(self, line: Line, group: int, other: int) -> str | None:
        """A phrase that is true of the group and not of the other."""
        own, others = self._in_words(line, group), self._in_words(line, other)
        # "High" is true of a group that is higher still, and "mostly" of one with nothing else.
        outdone = line.marks[group] * (line.values[other] - line.values[group]) > 0
        if own and others not in (own, own.replace("mostly ", "")) and not outdone:
            return own
        return self._in_figures(line, group, other)

    def _tell_apart(self, phrases: _Phrases, group: int, among: Array) -> None:
        """Add a phrase that parts the group from the nearest other one `among` these."""
        others = among[among != group]
        offsets = self.centres.take(others, axis=0) - self.centres[group]
        other = int(others[np.einsum("ij,ij->i", offsets, offsets).argmin()])
        found, widest = list[_Phrase](), 0.0
        for line in self.contrasts.parting(group, other):
            gap = abs(line.scores[group] - line.scores[other])
            # A column that was not fitted on may part them by chance alone.
            if gap < _AS_GOOD * widest or (line.use != "fitted" and gap < 2 * NOTABLE):
                break
            if text := self._against(line, group, other):
                found.append(_Phrase(text, line))
                widest = max(widest, gap)

        def merit(phrase: _Phrase) -> tuple[bool, bool]:
            """One that the name has already is best, and words are better than figures."""
            said = any(phrase.text == each.text for each in phrases.values())
            return said, phrase.text == self._in_words(phrase.line, group)

        if best := max(found, key=merit, default=None):
            phrases[best.line.column] = best

    def _phrases(self, group: int) -> _Phrases:
        telling = [
            _Phrase(text, line)
            for line in self.contrasts.telling(group, _PHRASES)
            if (text := self._in_words(line, group))
        ]
        phrases = {phrase.line.column: phrase for phrase in telling[:1]}
        self._tell_apart(phrases, group, np.arange(self.contrasts.k))
        for phrase in telling:
            if len(phrases) < _PHRASES:
                phrases.setdefault(phrase.line.column, phrase)
        return phrases

    def _joined(self, group: int, phrases: list[_Phrase]) -> str:
        if not phrases:
            stands_out = any(line.marks[group] for line in self.contrasts.lines)
            return f"Group {group}" if stands_out else "Near the average"
        name = " ".join(", ".join(phrase.text for phrase in phrases).split())
        column = self.columns[phrases[0].line.column]
        as_spelt = phrases[0].text.startswith((f"{column} ", f"{column}:"))
        return name if as_spelt else name[0].upper() + name[1:]

    def names(self) -> list[Name]:
        phrases = [self._phrases(group) for group in range(self.contrasts.k)]
        for _ in range(_MOST_PHRASES - _PHRASES):
            alike = defaultdict(list)
            for group, own in enumerate(phrases):
                alike[frozenset(phrase.text for phrase in own.values())].append(group)
            for twins in (twins for twins in alike.values() if len(twins) > 1):
                among = np.array(twins)
                for group in twins:
                    self._tell_apart(phrases[group], group, among)
        texts = [self._joined(group, list(own.values())) for group, own in enumerate(phrases)]
        uses = Counter(texts)
        return [
            Name(text + f" ({group})" * (uses[text] > 1), [phrase.line for phrase in own.values()])
            for group, (text, own) in enumerate(zip(texts, phrases, strict=True))
        ]


@dataclass(frozen=True)
class NameCheck:
    """Whether a name that was given earlier is still true of a group."""

    profile: Profile

    @cached_property
    def _namer(self) -> _Namer:
        return _Namer(Contrasts(self.profile.k, self.profile.lines), np.empty(0))

    @cached_property
    def _lines(self) -> dict[str, list[Line]]:
        lines = defaultdict(list)
        for line in self.profile.lines:
            lines[_plain(self._namer.columns[line.column])].append(line)
        return lines

    def _part_fits(self, part: str, group: int) -> bool:
        """A phrase starts or ends with its column. One with no column claims no figure."""
        words = part.split()
        ends = (end for at in range(1, len(words)) for end in (words[:at], words[at:]))
        columns = (" ".join(end).removesuffix(":") for end in ends)
        lines = [line for column in columns for line in self._lines.get(column, ())]
        true = (_plain(text) for line in lines for text in self._namer.true_phrases(line, group))
        # A level may have a comma in it.
        return not lines or any(part in text.split(", ") for text in true)

    def fits(self, name: str, group: int) -> bool:
        parts = _plain(_NUMBERED.sub("", name)).split(", ")
        return all(self._part_fits(part, group) for part in parts)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def name_groups(contrasts: Contrasts, centres: Array) -> list[Name]:
    """`centres` (k, d) are the groups' means, as they were fitted on."""
    return _Namer(contrasts, centres).names() if contrasts.k > 1 else [Name("All rows", [])]
