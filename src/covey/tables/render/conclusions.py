"""What matters most in the findings, and what their figures rest on, in sentences."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from covey.tables.describe.findings import Amount, Findings, Group, Outcome
from covey.tables.privacy import too_few
from covey.tables.render.findings_notes import MOST_LISTED, some_groups
from covey.tables.render.measures import (
    average_of,
    event_of,
    level_of,
    main_amounts,
    main_lines,
    main_outcomes,
    outcome_title,
    total_of,
)
from covey.wording import capitalised, counted, listed, percent, plural, span

_UNEVEN = 0.3  # of an even share, by which a total must differ from a group's size; a judgement
_NEARLY_ALL = 0.9  # of each group, at a level of its own, for the two to match; a judgement
_LONGEST_NAMES = 64  # characters that a sentence can hold; a judgement


def _quoted(text: str) -> str:
    return f"\u201c{text}\u201d"


def _called(group: Group[str], beside: str = "") -> str:
    """Return a group's name, or its number if that and the name `beside` it are too long."""
    if group.name == f"Group {group.number}" or len(group.name + beside) > _LONGEST_NAMES:
        return f"group {group.number}"
    return f"the {_quoted(group.name)} group"


def _subject(title: str) -> str:
    """Return a column's title as it stands in a sentence. A question needs quotation marks."""
    return _quoted(title) if set(title) & set("?:\u2026") else title


def _is_at(title: str, level: str) -> str:
    return f"{_subject(title)} is {_quoted(level)}"


def _size(group: Group[str], findings: Findings[str]) -> str:
    return f"{percent(group.share)} of {plural(findings.noun)}"


def _share_of(amount: Amount[str], group: Group[str]) -> str:
    share = percent(amount.shares[group.number])
    return f"about {share}" if amount.sampled else share


def _excess(amount: Amount[str], group: Group[str], k: int) -> float:
    """Return a group's share of a total less its share of the rows, or 0 if that is slight."""
    excess = amount.shares[group.number] - group.share
    is_known = not too_few(amount.people[group.number])
    return excess if is_known and abs(excess) >= _UNEVEN / k else 0.0


def _highest(outcome: Outcome[str], findings: Findings[str]) -> Group[str] | None:
    """Return the group with the highest outcome, unless chance could explain all differences."""
    known = {
        number: estimate
        for number, estimate in enumerate(outcome.groups)
        if math.isfinite(estimate.value) and not too_few(estimate.people)
    }
    highest_low = max((estimate.low for estimate in known.values()), default=0)
    if not any(estimate.high < highest_low for estimate in known.values()):
        return None
    return findings.groups[max(known, key=lambda number: known[number].value)]


def _outcome_in(group: Group[str], outcome: Outcome[str], findings: Findings[str]) -> str:
    title = findings.title_of(outcome.column)
    shown = outcome.groups[group.number].shown
    level = level_of(outcome)
    if event := event_of(outcome, findings):
        told = f"the {event.name} rate reaches {shown} in"
    elif level is None:
        told = f"the {average_of(_subject(title))} reaches {shown} in"
    else:
        told = f"{_is_at(title, level)} for {shown} of"
    return f"{capitalised(told)} {_called(group)}, against {outcome.overall.shown} overall."


def _cases(group: Group[str], outcome: Outcome[str], findings: Findings[str]) -> Iterator[str]:
    """Yield the group's share of all who have the outcome, if that is more than its size gives."""
    event = event_of(outcome, findings)
    cases = f"all {event.cases}" if event else "all such cases"
    for amount in findings.amounts:
        is_of_outcome = amount.level is not None and amount.columns == [outcome.column]
        if is_of_outcome and _excess(amount, group, findings.k) > 0:
            yield f"{_share_of(amount, group)} of {cases}"


def _uneven_total(findings: Findings[str]) -> tuple[Group[str], str] | None:
    """Return the group that has most of a total for its size, or else least, with its share."""
    for side, only in (1, ""), (-1, "only "):
        for amount in main_amounts(findings):
            leads = [side * _excess(amount, group, findings.k) for group in findings.groups]
            if max(leads) > 0:
                group = findings.groups[leads.index(max(leads))]
                return group, f"{only}{_share_of(amount, group)} of {total_of(amount)}"
    return None


def _most_telling(outcomes: list[Outcome[str]]) -> Outcome[str]:
    """Return the level of a column that is most surely commoner in some group than overall."""

    def lead(outcome: Outcome[str]) -> float:
        lows = [each.low for each in outcome.groups if not too_few(each.people)]
        return max(filter(math.isfinite, lows), default=0) - outcome.overall.value

    return max(outcomes, key=lead)


def _agreement(findings: Findings[str]) -> str | None:
    """Tell that the groups are the first outcome's levels again, if nearly all their rows are."""
    outcomes = findings.outcomes
    levels = [each for each in outcomes if each.column == outcomes[0].column]
    shares = np.array([[each.value for each in level.groups] for level in levels])
    is_own = shares >= _NEARLY_ALL
    if len(levels) != findings.k or not (is_own.any(axis=0) & is_own.any(axis=1)).all():
        return None
    title = _subject(findings.title_of(levels[0].column))
    how_many = span(list(map(percent, sorted(shares[is_own]))))
    nouns = plural(findings.noun)
    return f"The groups match {title} one for one, for {how_many} of the {nouns} in each."


def _by_outcome_and_total(findings: Findings[str]) -> Iterator[str]:
    highest = None
    holdings: dict[int, list[str]] = defaultdict(list)  # by group
    if outcomes := main_outcomes(findings):
        outcome = _most_telling([each for each in outcomes if each.column == outcomes[0].column])
        if agreement := _agreement(findings):
            yield agreement
        elif highest := _highest(outcome, findings):
            yield _outcome_in(highest, outcome, findings)
            for share in _cases(highest, outcome, findings):
                holdings[highest.number].append(share)
        else:
            title = _subject(outcome_title(outcome, findings))
            yield f"The groups show no clear difference in {title}."
    if uneven := _uneven_total(findings):
        group, share = uneven
        holdings[group.number].append(share)
    for number, shares in holdings.items():
        group = findings.groups[number]
        who = "That group" if group is highest else capitalised(_called(group))
        yield f"{who} has {_size(group, findings)}, but {listed(shares)}."


def _widest_difference(findings: Findings[str]) -> str | None:
    """Tell of the pictured column in which the groups differ most, and of those at its ends."""
    lines = [line for line in main_lines(findings) if line.use == "fitted"]
    if not lines:
        return None
    line = max(lines, key=lambda each: each.between_groups)
    known = [group for group in findings.groups if not too_few(line.people[group.number])]
    if len({line.shown[group.number] for group in known}) < 2:
        return None
    low, *_, high = sorted(known, key=lambda group: line.values[group.number])
    level = line.level_shown
    told = "it averages" if level is None else f"it is {_quoted(level)} for"
    return (
        f"The groups differ most in {_subject(line.title)}: {told} "
        f"{line.shown[high.number]} in {_called(high, low.name)}, and "
        f"{line.shown[low.number]} in {_called(low, high.name)}."
    )


def _largest(findings: Findings[str]) -> str:
    group = max(findings.groups, key=lambda each: each.share)
    return f"{capitalised(_called(group))} is the largest, with {_size(group, findings)}."


def main_finding(findings: Findings[str]) -> list[str]:
    """Return which groups matter, and why: by an outcome, by a total, or else by their figures."""
    if findings.k == 1:
        return []
    sentences = list(_by_outcome_and_total(findings))
    return sentences or [_widest_difference(findings) or _largest(findings)]


def grounds_for_trust(findings: Findings[str]) -> list[str]:
    """Return the verdict, the other caveats, and where the figures belie a name."""
    belied = [group.number for group in findings.groups if not group.name_fits]
    if not belied:
        return findings.meaning
    some = some_groups(belied)
    warning = f"Go by the figures for {some}: they no longer bear out the name given earlier."
    return [*findings.meaning, warning]


def _sampled_figures(findings: Findings[str]) -> str:
    sampled = list(dict.fromkeys(line.title for line in findings.profile.lines if line.sampled))
    some = listed(sampled) if len(sampled) <= MOST_LISTED else counted(len(sampled), "column")
    also = f", and all figures of {some}," if sampled else ""
    return f"Medians{also} come from a sample of {counted(findings.described_rows, findings.noun)}."


def basis_of_figures(findings: Findings[str]) -> Iterator[str]:
    """Tell where the figures rest on other than all rows, each counted once."""
    if findings.row_weight:
        weight = _quoted(findings.title_of(findings.row_weight))
        yield (
            f"Shares and averages are weighted by {weight}, so they need not agree with the "
            f"numbers of {plural(findings.noun)} or the rules of thumb, which are not."
        )
    if findings.described_rows < findings.rows and findings.profile.lines:
        yield _sampled_figures(findings)
