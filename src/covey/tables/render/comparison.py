"""The numbers of groups in a range, in words: their figures, and how their groups arise."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from covey.notes import Note
from covey.tables.describe import notes
from covey.tables.describe.findings import Findings
from covey.tables.render.findings_notes import MOST_LISTED, some_groups
from covey.tables.render.measures import main_outcomes, outcome_heading
from covey.wording import percent, span

Figures = Iterator[tuple[str, str]]  # each with its heading

_MOST_MATCHES = 3  # a judgement of what fits across A4
_GAPS = {"separate": "yes", "slices": "no", "none": "no"}


def _divided(change: notes.GroupDivided, earlier_names: Sequence[str]) -> str:
    name = earlier_names[change.group]
    called = f"Group {change.group} of {len(earlier_names)}"
    if len(earlier_names) == 1:
        called = "The whole table"
    elif name != f"Group {change.group}":
        called += f" ({name})"
    return f"{called} splits into {some_groups(change.parts)}."


def change_sentence(change: Note, earlier_names: Sequence[str], k: int) -> str:
    """Return how some of `k` groups arise from the groups with these names."""
    match change:
        case notes.GroupDivided():
            return _divided(change, earlier_names)
        case notes.GroupsRedrawn(groups, sources):
            origin = f"{some_groups(sources)} of {len(earlier_names)}"
            if len(sources) > MOST_LISTED:
                origin = "many groups"
            verb = "are" if len(groups) > 1 else "is"
            return f"{some_groups(groups).capitalize()} {verb} drawn anew, mostly from {origin}."
        case notes.GroupsUnchanged(groups) if len(groups) == k:
            return "Every group has much the same rows as before."
        case notes.GroupsUnchanged(groups):
            verb = "have" if len(groups) > 1 else "has"
            return f"{some_groups(groups).capitalize()} {verb} much the same rows as before."
    raise TypeError(f"Nothing words {change!r}.")


def _score(value: float) -> str:
    return f"{value:z.2f}" if math.isfinite(value) else "n/a"


def stability_shown(stability: float | None) -> str:
    """Round down, so that a doubtful 0.747 does not read as the 0.75 of a stable group."""
    return _score(math.nan if stability is None else math.floor(round(100 * stability, 9)) / 100)


def main_figures(findings: Findings[str]) -> Figures:
    shares = sorted(group.share for group in findings.groups)
    yield "Sizes", span(list(map(percent, shares)))
    yield "Explained", percent(findings.explained)
    several = findings.k > 1
    stabilities = [group.stability for group in findings.groups if group.stability is not None]
    yield "Lowest stability", stability_shown(min(stabilities, default=None) if several else None)
    yield "Separate", _GAPS[findings.verdict] if several and findings.verdict else "n/a"


def held_out_figures(findings: Findings[str]) -> Figures:
    """Yield each outcome from its lowest group to its highest, and then each agreement."""
    for outcome in main_outcomes(findings):
        known = [estimate for estimate in outcome.groups if math.isfinite(estimate.value)]
        known.sort(key=lambda estimate: estimate.value)
        yield outcome_heading(outcome, findings), span([estimate.shown for estimate in known])
    for match in findings.matches[:_MOST_MATCHES]:
        yield f"Agreement with {findings.title_of(match.column)}", _score(match.agreement)


def side_by_side(
    figures: Callable[[Findings[str]], Figures], compared: Iterable[Findings[str]]
) -> list[tuple[str, list[str]]]:
    """Return each figure's heading, and its text for each of the findings."""
    lines = zip(*map(figures, compared), strict=True)
    return [(line[0][0], [text for _, text in line]) for line in lines]
