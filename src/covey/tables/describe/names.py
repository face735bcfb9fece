"""A name for each group: what sets it apart from all rows, and from the group most like it."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.notes import Note
from covey.tables.describe import label_notes as notes
from covey.tables.describe.profile import NOTABLE, Line
from covey.tables.describe.traits import Contrasts
from covey.tables.model.names import Claim, ClaimKind
from covey.tables.privacy import too_few

# Judgements of what reads well.
_CLAIMS = 2  # in a name
_MOST_CLAIMS = 4  # in a name that would otherwise be another group's too
_NEARLY_ALL = 0.9  # of a group's rows, for a level to be named without "mostly"
_AS_GOOD = 0.8  # of the widest gap between two groups, for another column to tell them apart too
_STRIKING = 0.5  # standard deviations from all rows, for a name to start with a column
_EACH_SIDE = 0.15  # of the rows, in high groups and in low ones, for "medium" to tell something
_MILDER: dict[ClaimKind, ClaimKind] = {"far above": "above", "far below": "below"}
_UNIT = re.compile(r"(?<=\S) [(\[][^()\[\]]*[)\]]$")


def _lies_between(line: Line, group: int) -> bool:
    """Return whether some groups are higher and some are lower, by both mean and median."""
    mean_gaps = line.values[:-1] - line.values[group]
    median_gaps = line.medians[:-1] - line.medians[group]
    has_higher = ((mean_gaps > 0) & (median_gaps > 0)).any()
    has_lower = ((mean_gaps < 0) & (median_gaps < 0)).any()
    return bool(has_higher and has_lower)


def _has_both_sides(line: Line) -> bool:
    """Return whether many rows are in groups that are marked high, and many in low ones."""
    sides = np.sign(line.marks)
    shares = line.weights[:-1] / line.weights[-1]
    return bool(min(shares[sides > 0].sum(), shares[sides < 0].sum()) >= _EACH_SIDE)


def _side(line: Line, group: int) -> Claim | None:
    mark = line.marks[group]
    if not mark:
        return Claim(line.column, "between") if _lies_between(line, group) else None
    is_far = abs(mark) >= line.encoder.unit.far
    if mark > 0:
        return Claim(line.column, "far above" if is_far else "above")
    return Claim(line.column, "far below" if is_far else "below")


def _one_value(line: Line, group: int) -> Claim | None:
    """Return the number that nearly all of a group have. "Class 1" is clearer than "low class"."""
    if line.at_medians is None or too_few(line.people[group]):
        return None
    belies_mark = line.marks[group] * (line.medians[group] - line.values[-1]) < 0
    if not belies_mark and line.at_medians[group] >= _NEARLY_ALL:
        return Claim(line.column, "nearly all", line.medians_shown[group])
    return None


def _level_in_words(line: Line, group: int) -> Claim | None:
    if too_few(line.people[group]):
        return None
    mark = line.marks[group]
    level = line.level
    share = float(line.values[group])
    is_commoner = mark > 0
    leans_to_no = mark < 0 if mark else share < 0.5
    if leans_to_no and line.encoder.yes_or_no:
        level = line.encoder.levels[0]
        share = 1 - share
        is_commoner = mark < 0
    if share >= _NEARLY_ALL:
        return Claim(line.column, "nearly all", level)
    if share > 0.5:
        return Claim(line.column, "most", level)
    return Claim(line.column, "commoner", level) if is_commoner else None


def _in_words(line: Line, group: int) -> Claim | None:
    """Return how the group compares with all rows, or None if no word would be true."""
    if line.level is not None:
        return _level_in_words(line, group)
    if line.scale or line.encoder.captions.adjectives:  # These have better words than a number.
        return _side(line, group)
    return _one_value(line, group) or _side(line, group)


def _by_value(line: Line, group: int) -> Claim:
    kind: ClaimKind = "mean" if line.level is None else "share"
    return Claim(line.column, kind, line.level, line.shown[group])


def _in_figures(line: Line, group: int, other: int) -> Claim | None:
    """Return a figure that the two groups do not share, if enough people are behind it."""
    if too_few(line.people[group]) or line.shown[group] == line.shown[other]:
        return None
    return _by_value(line, group)


def _against(line: Line, group: int, other: int) -> Claim | None:
    """Return a claim that is true of the group and not of the other."""
    own = _in_words(line, group)
    others = _in_words(line, other)
    # "High" is true of a group that is higher still, and "mostly" of one with nothing else.
    is_outdone = line.marks[group] * (line.values[other] - line.values[group]) > 0
    if own and own.kind == "most" and others == replace(own, kind="nearly all"):
        is_outdone = True
    if own and own != others and not is_outdone:
        return own
    return _in_figures(line, group, other)


def _majority_level(line: Line, group: int) -> str | None:
    """Return the line's level, or else the "no" that it implies, if most of the group has it."""
    if line.values[group] > 0.5:
        return line.level
    if line.values[group] < 0.5 and line.encoder.yes_or_no:
        return line.encoder.levels[0]
    return None


def true_claims(line: Line, group: int) -> Iterator[Claim]:
    """Yield all that a name could truly say of the line. What is very high is also high."""
    yield _by_value(line, group)
    if claim := _in_words(line, group):
        yield claim
    if line.level is None:
        yield Claim(line.column, "median", figure=line.medians_shown[group])
        if side := _side(line, group):
            yield side
            yield replace(side, kind=_MILDER.get(side.kind, side.kind))
    elif (level := _majority_level(line, group)) is not None:
        yield Claim(line.column, "most", level)
        yield Claim(line.column, "commoner", level)


@dataclass(frozen=True)
class _Candidate:
    claim: Claim
    line: Line  # that it rests on


_Chosen = dict[str, _Candidate]  # for one name, by column


def _candidates(lines: Iterable[Line], group: int) -> Iterator[_Candidate]:
    return (_Candidate(claim, line) for line in lines if (claim := _in_words(line, group)))


@dataclass(frozen=True)
class FoundName:
    name: Note
    lines: list[Line]  # that it speaks of


@dataclass(frozen=True)
class _Namer:
    contrasts: Contrasts
    centres: Array  # (k, d) as they were fitted on
    noun: str
    openings: Sequence[tuple[notes.Label, ...]]  # of each group's name

    @cached_property
    def _short_columns(self) -> dict[str, str]:
        """Each column's name without a unit in brackets, unless that is what tells it apart."""
        bare = {line.column: _UNIT.sub("", line.title) for line in self.contrasts.lines}
        titles = {line.column: line.title for line in self.contrasts.lines}
        uses = Counter(bare.values())
        return {name: titles[name] if uses[short] > 1 else short for name, short in bare.items()}

    def _nearest(self, group: int, among: Array) -> int:
        others = among[among != group]
        offsets = self.centres.take(others, axis=0) - self.centres[group]
        return int(others[np.einsum("ij,ij->i", offsets, offsets).argmin()])

    def _parting(self, group: int, other: int) -> Iterator[_Candidate]:
        """Yield the claims that tell two groups apart about as well as any does."""
        widest = 0.0
        for line in self.contrasts.parting(group, other):
            gap = abs(line.scores[group] - line.scores[other])
            # A column that was not fitted on may part them by chance alone.
            may_be_chance = line.use != "fitted" and gap < 2 * NOTABLE
            if gap < _AS_GOOD * widest or may_be_chance:
                return
            if claim := _against(line, group, other):
                widest = max(widest, gap)
                yield _Candidate(claim, line)

    def _tell_apart(self, chosen: _Chosen, group: int, among: Array) -> None:
        """Add a claim that parts the group from the nearest other one `among` these."""
        made = {each.claim for each in chosen.values()}

        def merit(candidate: _Candidate) -> tuple[bool, bool]:
            """Prefer a claim that the name already makes, and then words to figures."""
            return candidate.claim in made, candidate.claim.figure is None

        candidates = self._parting(group, self._nearest(group, among))
        if best := max(candidates, key=merit, default=None):
            chosen[best.line.column] = best

    def _mild_lines(self, group: int) -> Iterator[Line]:
        """Yield the lines that may fill out a name, from the one in which all groups differ most.

        In these the group is either in the middle or at an end. One that is a little low would
        be taken for those that are far lower.
        """
        marked = self.contrasts.telling(group, len(self.contrasts.lines))
        telling = {(line.column, line.level) for line in marked}
        for line in self.contrasts.lines:
            if (line.column, line.level) in telling:
                if not _lies_between(line, group):
                    yield line
            elif _lies_between(line, group) and _has_both_sides(line):
                yield line

    def _first_claims(self, group: int) -> _Chosen:
        striking = list(_candidates(self.contrasts.telling(group, _CLAIMS, _STRIKING), group))
        chosen = {candidate.line.column: candidate for candidate in striking[:1]}
        if not self.openings[group]:  # An opening tells it apart, unless it has a namesake.
            self._tell_apart(chosen, group, np.arange(self.contrasts.k))
        for candidate in itertools.chain(striking, _candidates(self._mild_lines(group), group)):
            if len(self.openings[group]) + len(chosen) >= _CLAIMS:
                break
            chosen.setdefault(candidate.line.column, candidate)
        return chosen

    def _part_namesakes(self, claims: list[_Chosen]) -> None:
        """Add a claim to each name that is another group's too."""
        by_claims = defaultdict(list)
        for group, chosen in enumerate(claims):
            said = frozenset(each.claim for each in chosen.values())
            by_claims[self.openings[group], said].append(group)
        for namesakes in by_claims.values():
            if len(namesakes) > 1:
                among = np.array(namesakes)
                for group in namesakes:
                    self._tell_apart(claims[group], group, among)

    def _name(self, group: int, chosen: _Chosen) -> notes.Label:
        if not (chosen or self.openings[group]):
            stands_out = any(line.marks[group] for line in self.contrasts.lines)
            return notes.ByNumber(group) if stands_out else notes.NearAverage()
        phrases = (
            notes.Phrase(each.claim, self._short_columns[column], each.line.encoder)
            for column, each in chosen.items()
        )
        return notes.ByClaims(tuple(phrases), self.noun, self.openings[group])

    def names(self) -> list[FoundName]:
        claims = [self._first_claims(group) for group in range(self.contrasts.k)]
        for _ in range(_MOST_CLAIMS - _CLAIMS):
            self._part_namesakes(claims)
        names = numbered_if_alike([self._name(group, own) for group, own in enumerate(claims)])
        return [
            FoundName(name, [each.line for each in chosen.values()])
            for name, chosen in zip(names, claims, strict=True)
        ]


def claims_of(name: Note) -> tuple[Claim, ...]:
    """Return what a name that was found here says of its group's figures."""
    match name:
        case notes.Numbered():
            return claims_of(name.name)
        case notes.ByClaims():
            return tuple(phrase.claim for phrase in name.phrases)
    return ()


def numbered_if_alike(names: Sequence[notes.Label]) -> list[notes.Label]:
    """Add its position to each name that occurs more than once."""
    uses = Counter(names)
    return [notes.Numbered(name, at) if uses[name] > 1 else name for at, name in enumerate(names)]


def name_groups(
    contrasts: Contrasts, centres: Array, noun: str, openings: Sequence[tuple[notes.Label, ...]]
) -> list[FoundName]:
    """Return a name for each group. `centres` (k, d) are their means, as they were fitted on."""
    if contrasts.k == 1:
        return [FoundName(notes.AllRows(), [])]
    return _Namer(contrasts, centres, noun, openings).names()
