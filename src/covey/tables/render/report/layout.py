"""Colours, and how much of the profile a page has room for."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from covey.plot.colours import cluster_colours
from covey.tables.describe.findings import Findings, Group
from covey.tables.describe.profile import Line, Use, by_column


class Fill(NamedTuple):
    light: str
    dark: str


# Not blue and orange, which are the colours of the first two groups.
SHADES = {
    "above-1": Fill("#f1ebfc", "#2a2342"),
    "above-2": Fill("#ddcef7", "#41326e"),
    "above-3": Fill("#c4aaf0", "#5b429c"),
    "below-1": Fill("#efefec", "#25282b"),
    "below-2": Fill("#dbdbd6", "#3a3d3f"),
    "below-3": Fill("#c0c0b9", "#525455"),
}
USES: dict[Use, str] = {
    "fitted": "Used to make the groups",
    "describing": "Not used to make the groups",
    "held out": "Held out to compare",
}
_STEPS = 0.6, 1.2  # standard deviations at which the colour deepens; a judgement
# Judgements of what can be read.
_ACROSS = 6  # groups in one table, whose names then fit the width of A4
_ACROSS_A_PHONE = 4  # figures
_OPEN_COLUMNS = 12  # in the first table. The rest are folded away.
_MOST_UNFITTED = 100  # columns on the page that only describe the groups
_MOST_CELLS = 12_000  # on the page: about a megabyte


def shade(mark: float) -> str:
    """Return the style of a figure that stands out, from "below-3" to "above-3"."""
    depth = 1 + sum(abs(mark) >= step for step in _STEPS)
    return f"{'above' if mark > 0 else 'below'}-{depth}"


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


def _most_telling_first(findings: Findings[str]) -> list[list[Line]]:
    """Return the columns in the order that they claim room. Outcomes have their own tables."""
    traits = {trait.column for group in findings.groups for trait in group.traits}
    columns = by_column(findings.profile.used_as("fitted"))
    columns += by_column(findings.profile.used_as("describing"))[:_MOST_UNFITTED]

    def order(lines: list[Line]) -> tuple[bool, float]:
        return lines[0].column not in traits, -max(line.between_groups for line in lines)

    return sorted(columns, key=order)


def profile_parts(findings: Findings[str]) -> ProfileParts:
    """Share out the page's room among the columns and the groups."""
    groups = findings.groups if findings.k > 1 else []
    size = _evenly(findings.k, _ACROSS)
    bands = [groups[at : at + size] for at in range(0, len(groups), size)] or [[]]
    kept: list[list[Line]] = []
    cells = 0
    for lines in _most_telling_first(findings):
        cells += len(lines) * (len(groups) + len(bands))
        if cells > _MOST_CELLS and kept:
            break
        kept.append(lines)
    # A fold for a column or two would save no room.
    n_open = len(kept) if len(kept) <= _OPEN_COLUMNS + 2 else _OPEN_COLUMNS
    room = (_MOST_CELLS - cells) // (len(groups) + len(bands))
    answers = findings.profile.answers if len(findings.profile.answers) <= room else ()
    profiled = {line.column for line in findings.profile.lines if line.use != "held out"}
    return ProfileParts(
        bands,
        main=sections(kept[:n_open]),
        more=sections(kept[n_open:]),
        answers=sections(by_column(answers)),
        omitted=len(profiled) - len(kept),
    )
