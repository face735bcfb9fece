"""What matters most in the findings, and what their figures rest on, in sentences."""

import math
from collections.abc import Iterator

from covey.tables.columns.titles import without_underscores
from covey.tables.describe.findings import Amount, Findings, Group, Outcome
from covey.tables.privacy import too_few
from covey.tables.render.findings_notes import MOST_LISTED, some_groups
from covey.tables.render.measures import (
    average_of,
    level_of,
    main_amounts,
    main_outcomes,
    rate_of,
    total_of,
)
from covey.wording import capitalised, counted, listed, percent, plural

_UNEVEN = 0.3  # of an even share, by which a total must exceed a group's size; a judgement


def _quoted(text: str) -> str:
    return f"\u201c{text}\u201d"


def _called(group: Group[str]) -> str:
    if group.name == f"Group {group.number}":
        return f"group {group.number}"
    return f"the {_quoted(group.name)} group"


def _subject(title: str) -> str:
    """Return a column's title as it stands in a sentence. A question needs quotation marks."""
    return _quoted(title) if set(title) & set("?:\u2026") else title


def _is_at(title: str, level: str) -> str:
    return f"{_subject(title)} is {_quoted(without_underscores(level))}"


def _size(group: Group[str], findings: Findings[str]) -> str:
    return f"{percent(group.share)} of {plural(findings.noun)}"


def _share_of(amount: Amount[str], group: Group[str]) -> str:
    share = percent(amount.shares[group.number])
    return f"about {share}" if amount.sampled else share


def _holds_more(amount: Amount[str], group: Group[str], k: int) -> bool:
    """Return whether a group has clearly more of a total than its size would give it."""
    is_known = not too_few(amount.people[group.number])
    return is_known and amount.shares[group.number] - group.share >= _UNEVEN / k


def _cases(outcome: Outcome[str], group: Group[str], findings: Findings[str]) -> Iterator[str]:
    """Tell how many of all who have the outcome are in the group, if that is many."""
    for amount in findings.amounts:
        is_of_outcome = amount.level is not None and amount.columns == [outcome.column]
        if is_of_outcome and _holds_more(amount, group, findings.k):
            share = _share_of(amount, group)
            first = f"The first has {_size(group, findings)}"
            yield f"{first}, but {share} of all such cases."


def _outcome(outcome: Outcome[str], findings: Findings[str]) -> str | None:
    """Tell of the highest group and the lowest, if chance does not explain all differences."""
    known = [
        (estimate, group)
        for estimate, group in zip(outcome.groups, findings.groups, strict=True)
        if math.isfinite(estimate.value) and not too_few(estimate.people)
    ]
    if len(known) < 2:
        return None
    title = findings.title_of(outcome.column)
    rate = rate_of(outcome, findings)
    if min(each.high for each, _ in known) >= max(each.low for each, _ in known):
        return f"The groups show no clear difference in {_subject(title)}."

    low, lowest = min(known, key=lambda pair: pair[0].value)
    high, highest = max(known, key=lambda pair: pair[0].value)
    if (level := level_of(outcome)) and not rate:
        told = f"{_is_at(title, level)} for {high.shown} of {_called(highest)}"
    else:
        what = rate or average_of(_subject(title))
        told = f"the {what} is {high.shown} in {_called(highest)}"
    against = f"{outcome.overall.shown} overall and {low.shown} in {_called(lowest)}"
    return " ".join([f"{capitalised(told)}, against {against}.", *_cases(outcome, highest, findings)])


def _uneven_total(findings: Findings[str]) -> str | None:
    """Tell of the group that has most for its size, of the first total that is uneven."""
    for amount in main_amounts(findings):
        rich = [group for group in findings.groups if _holds_more(amount, group, findings.k)]
        if rich:
            group = max(rich, key=lambda each: amount.shares[each.number] - each.share)
            holds = f"{_share_of(amount, group)} of {total_of(amount)}"
            return f"{capitalised(_called(group))} has {_size(group, findings)}, but {holds}."
    return None


def _most_distinct(findings: Findings[str]) -> str | None:
    """Tell of the group that is furthest from all rows in any fitted column."""
    traits = [
        (trait, group)
        for group in findings.groups
        for trait in group.traits
        if trait.fitted and trait.mark and not too_few(trait.people)
    ]
    if not traits:
        return None
    trait, group = max(traits, key=lambda pair: abs(pair[0].mark))
    title = findings.title_of(trait.column)
    if trait.level is None:
        told = f"its {average_of(_subject(title))} is {trait.shown}"
    else:
        told = f"{_is_at(title, trait.label.removeprefix(f'{title}: '))} for {trait.shown} of it"
    who = f"{capitalised(_called(group))}, with {_size(group, findings)},"
    return f"{who} stands out most: {told}, against {trait.overall_shown} overall."


def _largest(findings: Findings[str]) -> str:
    group = max(findings.groups, key=lambda each: each.share)
    return f"{capitalised(_called(group))} is the largest, with {_size(group, findings)}."


def main_finding(findings: Findings[str]) -> list[str]:
    """Return which groups matter, and why: by an outcome, by a total, or else by their figures."""
    if findings.k == 1:
        return []
    outcomes = [_outcome(outcome, findings) for outcome in main_outcomes(findings)[:1]]
    sentences = list(filter(None, [*outcomes, _uneven_total(findings)]))
    return sentences or [_most_distinct(findings) or _largest(findings)]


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
        yield (
            f"Shares and averages are weighted by {_quoted(findings.title_of(findings.row_weight))}"
            f". Numbers of {plural(findings.noun)} and the rules of thumb are not."
        )
    if findings.described_rows < findings.rows and findings.profile.lines:
        yield _sampled_figures(findings)
