"""Findings with a string in place of each note."""

import dataclasses
from typing import Any

from covey.notes import Note
from covey.tables.describe.comparison import Alternatives
from covey.tables.describe.findings import Findings, Group, Outcome, Rules
from covey.tables.privacy import shareable
from covey.tables.render.comparison import change_sentence
from covey.tables.render.sentences import sentence, with_words


def _with(record: Any, **changes: Any) -> Any:
    """Do as `replace` does, which a type checker does not let change a record's type of text."""
    return dataclasses.replace(record, **changes)


def _group(group: Group[Note]) -> Group[str]:
    # Slow to import, and `covey predict` has no need of it.
    from covey.engine.selection.stability import reading_of

    reading = None if group.stability is None else reading_of(group.stability)
    worded: Group[str] = _with(group, name=sentence(group.name), stability_reading=reading)
    return worded


def _outcome(outcome: Outcome[Note]) -> Outcome[str]:
    groups = [with_words(estimate, "interval_shown") for estimate in outcome.groups]
    overall = with_words(outcome.overall, "interval_shown")
    worded: Outcome[str] = _with(outcome, groups=groups, overall=overall)
    return worded


def _rules(rules: Rules[Note]) -> Rules[str]:
    worded: Rules[str] = _with(rules, rules=[with_words(r, "conditions") for r in rules.rules])
    return worded


def _alternatives(alternatives: Alternatives[Note], chosen: Findings[Note]) -> Alternatives[str]:
    compared = alternatives.others | {alternatives.chosen: chosen}
    changes = {}
    for k, own in alternatives.changes.items():
        earlier_names = [sentence(group.name) for group in compared[k - 1].groups]
        changes[k] = [change_sentence(change, earlier_names, compared[k].k) for change in own]
    worded: Alternatives[str] = _with(
        alternatives,
        others={k: in_words(findings) for k, findings in alternatives.others.items()},
        remarks={k: sentence(remark) for k, remark in alternatives.remarks.items()},
        changes=changes,
    )
    return worded


def in_words(findings: Findings[Note]) -> Findings[str]:
    """Return the findings as whoever has the table reads them."""
    worded: Findings[str] = _with(
        with_words(findings, "headline", "guesses", "meaning", "advice", "notes"),
        groups=list(map(_group, findings.groups)),
        outcomes=list(map(_outcome, findings.outcomes)),
        columns=[
            with_words(use, "reason", "treatment", "weight_reason") for use in findings.columns
        ],
        themes=[with_words(theme, "name") for theme in findings.themes],
        amounts=[with_words(amount, "label") for amount in findings.amounts],
        rules=findings.rules and _rules(findings.rules),
        alternatives=findings.alternatives and _alternatives(findings.alternatives, findings),
    )
    return worded


def to_hand_on(findings: Findings[Note]) -> Findings[str]:
    """Return what a page or a workbook may show: all of it only if rows were asked for."""
    return in_words(findings if findings.show_rows else shareable(findings))
