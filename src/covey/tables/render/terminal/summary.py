"""Findings as text for people."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from covey.engine.selection.choice import Choice
from covey.notes import Guess, Note
from covey.tables.columns.notes import MissingCodes, NonAnswer
from covey.tables.columns.plan import Plan
from covey.tables.describe import notes
from covey.tables.describe.findings import Findings
from covey.tables.describe.guess_notes import CodesAsMissing, MixedUnits
from covey.tables.read.notes import OtherUnit
from covey.tables.render.conclusions import basis_of_figures, main_finding
from covey.tables.render.findings_in_words import in_words
from covey.tables.render.findings_notes import MOST_LISTED
from covey.tables.render.labelled_table import LABELLED_FILES
from covey.tables.render.sentences import sentence
from covey.tables.render.terminal.layout import (
    MOST_SHOWN,
    print_groups,
    print_paragraphs,
    print_table,
)
from covey.wording import counted, percent

_MISREADINGS = (
    notes.NonNumbers,
    notes.InfiniteValues,
    notes.LimitsAsNumbers,
    MissingCodes,
    NonAnswer,
    OtherUnit,
)
_OPENINGS = {
    notes.Filled: "Filled missing values in",
    notes.Logged: "Took logs of",
    notes.Clipped: "Clipped far-off values in",
}


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - MOST_LISTED} more" if len(items) > MOST_LISTED else ""
    return ", ".join(items[:MOST_LISTED]) + more


def _by_text(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Return the columns of which each text is said."""
    names: dict[str, list[str]] = {}
    for name, text in pairs:
        names.setdefault(text, []).append(name)
    return names


def _left_out(left_out: dict[str, str]) -> Iterator[str]:
    by_reason = _by_text(left_out.items())
    parts = [f"{_listed(names)} ({reason})" for reason, names in by_reason.items()]
    if parts:
        more = "; and more" if len(parts) > MOST_LISTED else ""
        yield f"Left out: {'; '.join(parts[:MOST_LISTED])}{more}. To choose, use --columns."


def _treatments(findings: Findings[Note]) -> Iterator[str]:
    steps = [(use.name, step) for use in findings.columns for step in use.treatment]
    told = _guessed(findings, CodesAsMissing)
    steps = [(n, step) for n, step in steps if not (n in told and isinstance(step, MissingCodes))]
    told = _guessed(findings, MixedUnits)
    steps = [(n, step) for n, step in steps if not (n in told and isinstance(step, OtherUnit))]
    declined = [(name, step.answer.text) for name, step in steps if isinstance(step, NonAnswer)]
    answers = list(dict.fromkeys(repr(text) for _, text in declined))
    if len(answers) > 1:  # A survey has many ways to decline, which would crowd out all else.
        names = list(dict.fromkeys(name for name, _ in declined))
        yield f"{_listed(names)}: {_listed(answers)} taken as missing."
        steps = [(name, step) for name, step in steps if not isinstance(step, NonAnswer)]
    # How a cell was read can be a mistake, so that is told in full.
    read = _by_text(
        (name, sentence(step)) for name, step in steps if isinstance(step, _MISREADINGS)
    )
    yield from [f"{_listed(names)}: {step}." for step, names in read.items()][:MOST_LISTED]
    sentences = []
    for kind, opening in _OPENINGS.items():
        if names := [name for name, step in steps if isinstance(step, kind)]:
            sentences.append(f"{opening} {_listed(names)}.")
    if sentences:
        yield " ".join(sentences)


def _topics(findings: Findings[str], reported: bool) -> Iterator[str]:
    if themes := [f"{theme.name} ({len(theme.groups)})" for theme in findings.themes]:
        yield f"Broad themes, with their numbers of groups: {'; '.join(themes)}."
    for match in findings.matches:
        yield (
            f"Agreement with the {match.levels:,} levels of {match.column}: {match.agreement:.2f} "
            "(adjusted Rand index; 0 is chance and 1 is full)."
        )
    if reported and findings.text and not findings.show_rows:
        yield "To quote a few central texts of each group in the report, add --show-rows."


def _print_figures(findings: Findings[str]) -> None:
    """Print the figures of the page's profile, for the leading columns."""
    shown = [*range(min(findings.k, MOST_SHOWN)), -1]
    shares = [
        (amount.label, [*(percent(amount.shares[at]) for at in shown[:-1]), "100%"])
        for amount in findings.main_amounts
    ]
    means = [
        (line.label, [line.shown[at] for at in shown])
        for line in findings.profile.leading[:MOST_SHOWN]
    ]
    outcomes = [
        (each.label, [estimate.shown for estimate in (*each.groups[:MOST_SHOWN], each.overall)])
        for each in findings.outcomes
    ]
    heading = [("group", [*map(str, shown[:-1]), "all"])]
    means = [] if findings.themes else means  # They would run to hundreds of lines.
    if means or outcomes:
        print_table({"": heading, "share of total": shares, "centre": means, "held out": outcomes})


def print_found_groups(findings: Findings[str]) -> None:
    groups = findings.groups
    readings = [f" ({g.stability_reading})" if g.stability_reading else "" for g in groups]
    shares = [*(group.share for group in groups), findings.noise_share]
    print_groups([g.name for g in groups], findings.sizes, readings, findings.noise, shares)


def _method(findings: Findings[str]) -> str:
    if not findings.directional:
        columns = counted(len(findings.fitted), "column" if findings.scaled else "unscaled column")
    elif len(findings.fitted) < MOST_LISTED:
        columns = _listed(findings.fitted)
    else:
        columns = "a vector"
    text = f"Method: {findings.method}, on {columns}."
    if findings.k > 1:
        text += f" The groups explain {percent(findings.explained)} of the variance."
    return text


def _caveats(findings: Findings[str]) -> list[str]:
    """Each guess is a paragraph of its own, since it has an option to copy."""
    others = [*findings.meaning, *basis_of_figures(findings)]
    if findings.guesses:
        return [findings.headline, *findings.guesses, " ".join(others)]
    return [" ".join([findings.headline, *others])]


def _guessed(findings: Findings[Note], kind: type[Guess] = Guess) -> set[str]:
    """Return the columns that the caveats have told of already."""
    guesses = [guess for guess in findings.guesses if isinstance(guess, kind)]
    return {name for guess in guesses for name in guess.columns}


def print_summary(found: Findings[Note], written: list[Path], rows_held: int) -> None:
    findings = in_words(found)
    print_paragraphs(*filter(None, [findings.title, " ".join(main_finding(findings))]))
    print_paragraphs(*filter(None, _caveats(findings)))
    print_found_groups(findings)
    _print_figures(findings)
    if findings.advice:
        print_paragraphs(" ".join(findings.advice))
    print_paragraphs(_method(findings))
    print_paragraphs(*_topics(findings, any(path.suffix == ".html" for path in written)))
    if max(findings.k, 0 if findings.directional else len(findings.fitted)) > MOST_SHOWN:
        print_paragraphs(f"At most {MOST_SHOWN} columns and groups are shown; --json gives all.")
    told = _guessed(found)
    left_out = {name: reason for name, reason in findings.left_out.items() if name not in told}
    print_paragraphs(*_left_out(left_out), *_treatments(found), *findings.notes)
    if written:
        print_paragraphs(f"Wrote {', '.join(map(str, written))}")
    if written and rows_held:
        print_paragraphs(
            f"The model holds {counted(rows_held, 'row')} of the table, in the columns that were "
            "fitted on. Share it as you would the table."
        )
    if not any(path.name in LABELLED_FILES for path in written):
        print_paragraphs("Add --out DIR to save every row with its label.")


def print_choice(choice: Choice, plan: Plan) -> None:
    print(choice, end="\n\n")
    # Last, since a long table scrolls its own mark away.
    answer = f"The evidence favours {counted(choice.k, 'group')}."
    print_paragraphs(
        *_left_out({name: sentence(why) for name, why in plan.left_out.items()}),
        *map(sentence, plan.profile.table.notes),
        answer,
    )
