"""What matters most in the findings, and what their figures rest on, in sentences."""

import math
from collections.abc import Iterator

from covey.tables.describe.findings import Amount, Findings, Group, Outcome
from covey.tables.privacy import too_few
from covey.tables.render.findings_notes import MOST_LISTED, some_groups
from covey.wording import counted, listed, percent

_UNEVEN = 0.2  # of an even share, by which a total must exceed a group's size; a judgement


def _called(group: Group[str]) -> str:
    plain = f"Group {group.number}"
    return plain if group.name == plain else f"{plain} ({group.name})"


def _share_of(amount: Amount[str], group: int) -> str:
    share = percent(amount.shares[group])
    if amount.sampled:
        share = f"about {share}"
    if amount.level:
        return f"{share} of those whose {amount.columns[0]} is {amount.level}"
    return f"{share} of the total of {amount.label}"


def _holding(group: Group[str], amounts: list[Amount[str]], noun: str) -> str:
    shares = [f"{percent(group.share)} of {noun}s"]
    for amount in amounts:
        if not too_few(amount.people[group.number]):
            shares.append(_share_of(amount, group.number))
    return f"{_called(group)} has {', '.join(shares[:-1])}, and {shares[-1]}."


def _uneven_shares(findings: Findings[str]) -> list[str]:
    """Tell of the groups with most and least for their size, of the first uneven total."""
    amounts = findings.main_amounts
    for at, amount in enumerate(amounts):
        surplus = {
            group.number: amount.shares[group.number] - group.share
            for group in findings.groups
            if not too_few(amount.people[group.number])
        }
        if not surplus or max(surplus.values()) < _UNEVEN / findings.k:
            continue
        most = max(surplus, key=surplus.__getitem__)
        least = min(surplus, key=surplus.__getitem__)
        ends = [most] if most == least else [most, least]
        return [_holding(findings.groups[end], amounts[at : at + 2], findings.noun) for end in ends]
    return []


def _outcome_range(outcome: Outcome[str]) -> Iterator[str]:
    """Tell of the lowest group and the highest, if chance does not explain the difference."""
    known = [
        (estimate.value, number, estimate)
        for number, estimate in enumerate(outcome.groups)
        if math.isfinite(estimate.value) and not too_few(estimate.people)
    ]
    if len(known) < 2:
        return
    _, least, low = min(known)
    _, most, high = max(known)
    if outcome.level:
        title = outcome.label.removesuffix(f": {outcome.level}")
        what = f"share whose {title} is {outcome.level}"
    else:
        what = f"average of {outcome.label}"
    if low.high < high.low:
        yield f"The {what} runs from {low.shown} in group {least} to {high.shown} in group {most}."


def main_finding(findings: Findings[str]) -> list[str]:
    """Return what a reader should know first."""
    if findings.k == 1:
        return []
    sentences = _uneven_shares(findings)
    if not sentences:
        largest = max(findings.groups, key=lambda group: group.share)
        share = f"{percent(largest.share)} of {findings.noun}s"
        sentences = [f"{_called(largest)} is the largest, with {share}."]
    if findings.outcomes:
        sentences += _outcome_range(findings.outcomes[0])
    return sentences


def _sampled_figures(findings: Findings[str]) -> str:
    sampled = list(dict.fromkeys(line.column for line in findings.profile.lines if line.sampled))
    some = listed(sampled) if len(sampled) <= MOST_LISTED else counted(len(sampled), "column")
    also = f", and all figures of {some}," if sampled else ""
    return f"Medians{also} come from a sample of {counted(findings.described_rows, findings.noun)}."


def basis_of_figures(findings: Findings[str]) -> Iterator[str]:
    """Tell where the figures belie a name, or rest on other than all rows, each counted once."""
    if belied := [group.number for group in findings.groups if not group.name_fits]:
        some = some_groups(belied)
        yield f"Go by the figures for {some}: they no longer bear out the name given earlier."
    if findings.row_weight:
        yield (
            f"Shares, averages and medians are weighted by {findings.row_weight}. "
            f"Numbers of {findings.noun}s and the rules of thumb are not."
        )
    if findings.unplaced:
        unplaced = counted(findings.unplaced, findings.noun)
        yield f"The figures leave out the {unplaced} with too little to go on."
    if findings.described_rows < findings.rows and findings.profile.lines:
        yield _sampled_figures(findings)
