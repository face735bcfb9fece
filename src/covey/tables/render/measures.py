"""The few figures of the first screen: outcomes, shares of totals, and telling columns."""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

from covey.tables import vocabulary
from covey.tables.columns.titles import without_underscores
from covey.tables.describe.findings import Amount, Findings, Outcome
from covey.tables.describe.profile import Line
from covey.tables.privacy import too_few
from covey.wording import capitalised, percent, within_sentence

# Judgements of what fits across a phone.
_MAIN_OUTCOMES = 3
_MAIN_AMOUNTS = 2
_MOST_MEASURES = 3
_MAIN_LINES = 4
_LONGEST_RATE = 3  # words of a title that stands before "rate"; a judgement


@dataclass(frozen=True)
class Measure:
    """One figure of every group."""

    heading: str
    shown: list[str]  # (k,)
    bars: list[float]  # (k,) from 0 to 1, or NaN for none
    overall: str
    of_noise: str = ""


class Event(NamedTuple):
    name: str  # such as "survival"
    cases: str  # such as "survivors"


def main_outcomes(findings: Findings[str]) -> list[Outcome[str]]:
    """Return a few outcomes, with one of each column before a second of any.

    A column of many levels has its match instead.
    """
    matched = {match.column for match in findings.matches}
    outcomes = (outcome for outcome in findings.outcomes if outcome.column not in matched)
    columns = [list(own) for _, own in itertools.groupby(outcomes, lambda each: each.column)]
    in_turn = itertools.chain(*itertools.zip_longest(*columns))
    return list(filter(None, in_turn))[:_MAIN_OUTCOMES]


def main_amounts(findings: Findings[str]) -> list[Amount[str]]:
    """Return the first totals. A share of an outcome's cases would be taken for its rate."""
    return [amount for amount in findings.amounts if amount.level is None][:_MAIN_AMOUNTS]


def main_lines(findings: Findings[str]) -> list[Line]:
    """Return a line for each group's first trait, then for its second, with no column twice."""
    lines = {(line.column, line.level): line for line in findings.profile.lines}
    in_turn = itertools.chain(*itertools.zip_longest(*(group.traits for group in findings.groups)))
    traits = [trait for trait in in_turn if trait and trait.mark]
    chosen: dict[str, Line] = {}
    for trait in sorted(traits, key=lambda each: not each.fitted):
        chosen.setdefault(trait.column, lines[trait.column, trait.level])
    return list(chosen.values())[:_MAIN_LINES]


def average_of(title: str) -> str:
    title = within_sentence(title)
    return title if title.startswith(("average ", "share ")) else f"average {title}"


def total_of(amount: Amount[str]) -> str:
    """Return words such as "total spend" or "all orders"."""
    if amount.level is not None:
        return f"all cases of {amount.label}"
    title = within_sentence(amount.label)
    if title.startswith("number of "):
        return f"all {title.removeprefix('number of ')}"
    return title if title.lower().startswith("total") else f"total {title}"


def event_of(outcome: Outcome[str], findings: Findings[str]) -> Event | None:
    """Return the words for an outcome that is yes or no, if it has a short title."""
    title = within_sentence(findings.title_of(outcome.column))
    title = title.removeprefix("is ").removeprefix("has ")
    if not outcome.yes_or_no or title.endswith("?") or len(title.split()) > _LONGEST_RATE:
        return None
    return Event(*vocabulary.EVENTS.get(title, [title, f"cases of {title}"]))


def outcome_title(outcome: Outcome[str], findings: Findings[str]) -> str:
    event = event_of(outcome, findings)
    return event.name if event else findings.title_of(outcome.column)


def level_of(outcome: Outcome[str]) -> str | None:
    return "yes" if outcome.yes_or_no else outcome.level and without_underscores(outcome.level)


def outcome_heading(outcome: Outcome[str], findings: Findings[str]) -> str:
    title = findings.title_of(outcome.column)
    if outcome.level is None:
        return capitalised(average_of(title))
    event = event_of(outcome, findings)
    return capitalised(f"{event.name} rate" if event else f"{title}: {level_of(outcome)}")


def _outcome(outcome: Outcome[str], findings: Findings[str]) -> Measure:
    is_share = outcome.level is not None
    return Measure(
        outcome_heading(outcome, findings),
        [estimate.shown for estimate in outcome.groups],
        [estimate.value if is_share else math.nan for estimate in outcome.groups],
        outcome.overall.shown,
    )


def _amount(amount: Amount[str], findings: Findings[str]) -> Measure:
    heading = f"{'Estimated share' if amount.sampled else 'Share'} of {total_of(amount)}"
    rest = math.nan if too_few(findings.noise_people) else amount.rest
    return Measure(heading, list(map(percent, amount.shares)), amount.shares, "100%", percent(rest))


def main_measures(findings: Findings[str]) -> list[Measure]:
    """Return the outcomes, and then as many totals as there is room for."""
    measures = [_outcome(outcome, findings) for outcome in main_outcomes(findings)]
    if findings.k > 1:
        measures += [_amount(amount, findings) for amount in main_amounts(findings)]
    return measures[:_MOST_MEASURES]
