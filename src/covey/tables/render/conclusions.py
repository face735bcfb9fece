"""The findings in sentences: what matters most, how far to trust it, and what else to try."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from covey.engine.methods.options import FitOptions
from covey.engine.selection.constants import STABLE
from covey.tables.describe.findings import Amount, Findings, Group
from covey.tables.privacy import FEW_PEOPLE
from covey.wording import counted, listed, option, percent

if TYPE_CHECKING:  # Slow to import, and `covey predict` has no need of it.
    from covey.engine.selection.grouping import Grouping

_MOST_LISTED = 12  # groups in a sentence; a judgement
_UNEVEN = 0.2  # of an even share, by which a total must exceed a group's size; a judgement
_VERDICTS = {
    "separate": "The groups are separate: the rows thin out between them.",
    "slices": "The groups are slices: they can be useful, but no reliable gaps part them all, so "
    "a {noun} near a border could belong to either side.",
    "none": "There is no evidence of groups: the {noun}s form one cloud.",
}


def _called(group: Group) -> str:
    plain = f"Group {group.number}"
    return plain if group.name == plain else f"{plain} ({group.name})"


def _holding(findings: Findings, group: Group, amounts: list[Amount]) -> str:
    shares = [f"{percent(group.share)} of {findings.noun}s"]
    for amount in (amount for amount in amounts if amount.rows[group.number] >= FEW_PEOPLE):
        share = "about " * amount.sampled + percent(amount.shares[group.number])
        whose = f"those whose {amount.columns[0]} is {amount.level}"
        shares.append(f"{share} of {whose if amount.level else f'the total of {amount.label}'}")
    return f"{_called(group)} has {', '.join(shares[:-1])}, and {shares[-1]}."


def _uneven_shares(findings: Findings) -> list[str]:
    """The groups with most and least for their size, of the first total that is unevenly shared."""
    amounts = findings.main_amounts
    for at, amount in enumerate(amounts):
        surplus = {
            group.number: amount.shares[group.number] - group.share
            for group in findings.groups
            if amount.rows[group.number] >= FEW_PEOPLE
        }
        if surplus and max(surplus.values()) >= _UNEVEN / findings.k:
            ends = dict.fromkeys(end(surplus, key=surplus.__getitem__) for end in (max, min))
            return [_holding(findings, findings.groups[g], amounts[at : at + 2]) for g in ends]
    return []


def _outcome_range(findings: Findings) -> Iterator[str]:
    """Of the first outcome, if chance does not explain the difference."""
    for outcome in findings.outcomes[:1]:
        known = [
            (estimate.value, number, estimate)
            for number, estimate in enumerate(outcome.groups)
            if estimate.count >= FEW_PEOPLE and math.isfinite(estimate.value)
        ]
        if len(known) > 1:
            (_, least, low), (_, most, high) = min(known), max(known)
            share = f"share whose {outcome.column} is {outcome.level}"
            what = share if outcome.level else f"average of {outcome.column}"
            if low.high < high.low:
                yield (
                    f"The {what} runs from {low.shown} in group {least} "
                    f"to {high.shown} in group {most}."
                )


def main_finding(findings: Findings) -> list[str]:
    """What a reader should know first. It uses the names that the groups have by now."""
    if findings.k == 1:
        return []
    largest = max(findings.groups, key=lambda group: group.share)
    sizes = _uneven_shares(findings) or [
        f"{_called(largest)} is the largest, with {percent(largest.share)} of {findings.noun}s."
    ]
    return [*sizes, *_outcome_range(findings)]


def _unstable(groups: list[Group]) -> str | None:
    shaky = [str(g.number) for g in groups if g.stability is not None and g.stability < STABLE]
    if not shaky:
        return None
    if len(shaky) == len(groups):
        return "Every group changes"
    if len(shaky) > _MOST_LISTED:
        return f"{len(shaky)} of the groups change"
    return f"Groups {listed(shaky)} change" if shaky[1:] else f"Group {shaky[0]} changes"


def caveats(grouping: "Grouping", groups: list[Group], noun: str) -> Iterator[str]:
    """With no option and no term of statistics in them."""
    if grouping.verdict:
        yield _VERDICTS[grouping.verdict].format(noun=noun)
    if grouping.verdict == "none" and len(groups) > 1:
        yield "These groups are cuts through that cloud, made because they were asked for."
    if (grouping.unbounded_k or 0) > 1:
        yield (
            "Without the limits that were set, "
            f"the best supported answer has {grouping.unbounded_k} groups."
        )
    if grouping.close:
        yield f"The case for {grouping.runner_up} groups is about as strong as for these."
    if which := _unstable(groups):
        yield f"{which} with another sample of {noun}s, so do not build on the exact borders."


def _outdated_names(groups: list[Group]) -> Iterator[str]:
    if numbers := [str(group.number) for group in groups if not group.name_fits]:
        some = f"groups {listed(numbers)}" if numbers[1:] else f"group {numbers[0]}"
        some = some if len(numbers) <= _MOST_LISTED else f"{len(numbers)} of the groups"
        yield f"Go by the figures for {some}: they no longer bear out the name given earlier."


def basis_of_figures(findings: Findings) -> Iterator[str]:
    """Where the figures rest on other than all rows, each counted once, or belie a name."""
    noun, lines = findings.noun, findings.profile.lines
    yield from _outdated_names(findings.groups)
    if findings.row_weight:
        yield (
            f"Shares, averages and medians are weighted by {findings.row_weight}. "
            f"Numbers of {noun}s and the rules of thumb are not."
        )
    if findings.unplaced:
        unplaced = counted(findings.unplaced, noun)
        yield f"The figures leave out the {unplaced} with too little to go on."
    if findings.described_rows < findings.rows and lines:
        sampled = list(dict.fromkeys(line.column for line in lines if line.sampled))
        some = listed(sampled) if len(sampled) <= _MOST_LISTED else counted(len(sampled), "column")
        also = f", and all figures of {some}," if sampled else ""
        yield f"Medians{also} come from a sample of {counted(findings.described_rows, noun)}."


def _runner_up(grouping: "Grouping", asked: FitOptions) -> str:
    """A level may have groups of any shape, which k-means with their number would not find."""
    other = counted(grouping.runner_up or 0, "group")
    if asked.k and not asked.method and not asked.given and grouping.runner_up_level:
        level = option("level", grouping.runner_up_level)
        if asked.distance in ("euclidean", "cosine"):
            return f"Also worth a look: {other} ({level} in place of {option('k')})."
    if asked.registration.takes_k:
        return f"Also worth a look: {other} ({option('k', grouping.runner_up)})."
    return f"Other methods find {other}."


def advice(grouping: "Grouping", k: int, asked: FitOptions) -> Iterator[str]:
    """Each option is for the same command, and gives the answer that it stands beside."""
    if grouping.verdict == "none" and k == 1 and asked.registration.takes_k:
        yield f"To cut the rows into slices anyway, give their number, as in {option('k', 3)}."
    if others := [level for level in grouping.levels if not level.shown]:
        each = (f"{counted(o.n_clusters, 'group')} ({option('level', o.level)})" for o in others)
        yield f"Also well supported: {', '.join(each)}."
    elif grouping.runner_up and grouping.runner_up != k:
        yield _runner_up(grouping, asked)
