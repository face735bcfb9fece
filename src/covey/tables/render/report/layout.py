"""Colours, and how much of the profile a page has room for."""

import math
from dataclasses import dataclass

from covey.plot.colours import cluster_colours
from covey.tables.describe.findings import Findings, Group
from covey.tables.describe.profile import Line, Use, by_column

USES: dict[Use, str] = {
    "held out": "Held out to compare",
    "fitted": "Used to make the groups",
    "describing": "Not used to make the groups",
}
# Orange above and blue below, which colour-blind readers tell apart. Dark text is legible on all.
_ABOVE, _BELOW = ("#fdf0e0", "#fbdcb7", "#f7c088"), ("#e8f1fa", "#cce0f3", "#a8cbeb")
_STEPS = 0.6, 1.2  # standard deviations at which the colour deepens; a judgement
# Judgements of what can be read.
_ACROSS = 8  # groups in one table, which then fits the width of A4
_ACROSS_A_PHONE = 5  # figures
_OPEN_COLUMNS = 40  # in the first table. The rest are folded away.
_MOST_UNFITTED = 100  # columns on the page that only describe the groups
_MOST_CELLS = 12_000  # on the page: about a megabyte


def tint(mark: float) -> str:
    """Return the background of a figure that stands out."""
    return (_ABOVE if mark > 0 else _BELOW)[sum(abs(mark) >= step for step in _STEPS)]


def _evenly(count: int, most: int) -> int:
    """Return how many go in each of the fewest rows that hold at most so many."""
    return math.ceil(count / math.ceil(count / most))


def across_a_phone(figures: int) -> int:
    return _evenly(figures, _ACROSS_A_PHONE)


def colour_numbers(findings: Findings[str]) -> list[int]:
    """Return which colour each group has: its own, or else its theme's."""
    owners = {group: at for at, theme in enumerate(findings.themes) for group in theme.groups}
    return [owners.get(group, group) for group in range(findings.k)]


def group_colours(findings: Findings[str]) -> list[str]:
    colours = cluster_colours(findings.k)
    return [colours[at] for at in colour_numbers(findings)]


def sections(columns: list[list[Line]]) -> dict[str, list[list[Line]]]:
    """Return the columns under the heading of each use."""
    found = {title: [c for c in columns if c[0].use == use] for use, title in USES.items()}
    return {title: own for title, own in found.items() if own}


@dataclass(frozen=True)
class ProfileParts:
    bands: list[list[Group[str]]]  # side by side in one table
    main: dict[str, list[list[Line]]]
    more: dict[str, list[list[Line]]]
    answers: dict[str, list[list[Line]]]
    omitted: int  # columns that only the workbook has


def profile_parts(findings: Findings[str]) -> ProfileParts:
    """Share out the page's room. Each use gives up its least telling columns first."""
    groups = findings.groups if findings.k > 1 else []
    size = _evenly(findings.k, _ACROSS)
    bands = [groups[at : at + size] for at in range(0, len(groups), size)] or [[]]
    by_use = sections(by_column(findings.profile.lines)).values()
    in_turn = sorted((pair for own in by_use for pair in enumerate(own)), key=lambda pair: pair[0])
    kept: list[list[Line]] = []
    cells = 0
    for rank, lines in in_turn:
        if lines[0].use == "describing" and rank >= _MOST_UNFITTED:
            continue
        cells += len(lines) * (len(groups) + len(bands))
        if cells > _MOST_CELLS and kept:
            break
        kept.append(lines)
    main, more = sections(kept[:_OPEN_COLUMNS]), sections(kept[_OPEN_COLUMNS:])
    room = (_MOST_CELLS - cells) // (len(groups) + len(bands))
    answers = findings.profile.answers if len(findings.profile.answers) <= room else ()
    return ProfileParts(bands, main, more, sections(by_column(answers)), len(in_turn) - len(kept))
