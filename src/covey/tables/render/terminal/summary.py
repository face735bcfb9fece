"""Findings as text for people: the answer, what to check, and where the files are."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from covey.engine.selection.choice import Choice
from covey.engine.selection.settings import SETTINGS
from covey.notes import Guess, Note
from covey.tables.columns.notes import Because, Cause, Derived, LogSpan, MissingCodes, NonAnswer
from covey.tables.columns.plan import Plan
from covey.tables.describe import notes
from covey.tables.describe.findings import Findings, Group
from covey.tables.describe.guess_notes import CodesAsMissing, MixedUnits
from covey.tables.describe.joint.places import Atlas
from covey.tables.read.notes import OtherUnit
from covey.tables.render.conclusions import basis_of_figures, grounds_for_trust, main_finding
from covey.tables.render.findings_in_words import in_words
from covey.tables.render.findings_notes import MOST_LISTED
from covey.tables.render.labelled_table import LABELLED_FILES
from covey.tables.render.measures import main_measures
from covey.tables.render.sentences import sentence
from covey.tables.render.terminal.layout import (
    MOST_SHOWN,
    print_groups,
    print_items,
    print_paragraphs,
    print_table,
)
from covey.wording import counted, listed, percent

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
# These only give an account of the work, so they wait for --profile.
_ROUTINE = (Derived, LogSpan, notes.FromSample)
_AS_ASKED = [Because(cause) for cause in (Cause.HELD_OUT, Cause.IGNORED, Cause.NOT_NAMED)]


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


def _misreadings(findings: Findings[Note]) -> Iterator[str]:
    """Tell how cells were read, wherever that could be a mistake."""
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
    read = _by_text(
        (name, sentence(step)) for name, step in steps if isinstance(step, _MISREADINGS)
    )
    yield from [f"{_listed(names)}: {step}." for step, names in read.items()][:MOST_LISTED]


def _preparation(findings: Findings[Note]) -> Iterator[str]:
    steps = [(use.name, step) for use in findings.columns for step in use.treatment]
    for kind, opening in _OPENINGS.items():
        if names := [name for name, step in steps if isinstance(step, kind)]:
            yield f"{opening} {_listed(names)}."


def _topics(findings: Findings[str]) -> Iterator[str]:
    if themes := [f"{theme.name} ({len(theme.groups)})" for theme in findings.themes]:
        yield f"Broad themes, with their numbers of groups: {'; '.join(themes)}."
    for match in findings.matches:
        yield (
            f"Agreement with the {match.levels:,} levels of {match.column}: {match.agreement:.2f} "
            "(adjusted Rand index; 0 is chance and 1 is full)."
        )


def _print_by_group(findings: Findings[str], lines: list[tuple[str, list[str]]]) -> None:
    """Print lines that have a figure for each group, and last one for all rows."""
    shown = range(min(findings.k, MOST_SHOWN))
    figures = [(label, [*(texts[at] for at in shown), texts[-1]]) for label, texts in lines]
    if figures:
        print_table([("group", [*map(str, shown), "all"]), *figures])


def _doubt(group: Group[str]) -> str:
    is_doubtful = group.stability is not None and group.stability < SETTINGS.stable_overlap
    return f" ({group.stability_reading})" if is_doubtful else ""


def print_found_groups(findings: Findings[str]) -> None:
    groups = findings.groups
    names = [group.name for group in groups]
    shares = [*(group.share for group in groups), findings.noise_share]
    print_groups(names, findings.sizes, list(map(_doubt, groups)), findings.noise, shares)
    if findings.k > MOST_SHOWN:
        print_paragraphs(f"The first {MOST_SHOWN} groups are shown; --json gives all.", "")
    measures = main_measures(findings)
    _print_by_group(findings, [(each.heading, [*each.shown, each.overall]) for each in measures])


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


def _guessed(findings: Findings[Note], kind: type[Guess] = Guess) -> set[str]:
    """Return the columns that the caveats have told of already."""
    guesses = [note for note in [*findings.guesses, *findings.notes] if isinstance(note, kind)]
    return {name for guess in guesses for name in guess.columns}


def _print_answer(findings: Findings[str]) -> None:
    print_paragraphs(*filter(None, [findings.title]))
    print_paragraphs(" ".join([findings.headline, *main_finding(findings)]))
    print_found_groups(findings)
    if findings.members:
        groups = findings.groups[:MOST_SHOWN]
        members = [f"{group.number}: {_listed(group.members)}" for group in groups]
        print_items("Members, most typical first:", members)
    trust = " ".join([*grounds_for_trust(findings), *basis_of_figures(findings)])
    if paragraphs := list(filter(None, [trust, *_topics(findings)])):
        print_paragraphs(*paragraphs, "")


def _print_profile(found: Findings[Note], findings: Findings[str]) -> None:
    _print_by_group(findings, [(line.label, line.shown) for line in findings.profile.lines])
    routine = [sentence(note) for note in found.notes if isinstance(note, _ROUTINE)]
    print_items("What was done:", [_method(findings), *_preparation(found), *routine])


def _to_check(found: Findings[Note], findings: Findings[str]) -> list[str]:
    told = {*_guessed(found), findings.members}
    left_out = {
        name: sentence(reason)
        for name, reason in found.left_out.items()
        if name not in told and reason not in _AS_ASKED
    }
    remarks = [sentence(note) for note in found.notes if not isinstance(note, _ROUTINE)]
    return [*findings.guesses, *_left_out(left_out), *_misreadings(found), *remarks]


def _to_try(findings: Findings[str], reported: bool) -> Iterator[str]:
    yield from findings.advice
    if reported and findings.noun == "row" and findings.k > 1:
        yield (
            "Before you hand the report on, say what a row is with --noun, and label any column "
            "that has a code for a name with --codebook."
        )
    if reported and findings.text and not findings.show_rows:
        yield "To quote a few central texts of each group in the report, add --show-rows."
    has_map = any(isinstance(each, Atlas) for each in findings.portraits)
    if reported and has_map and not findings.show_rows:
        yield "To draw each row on the report's map, add --show-rows."


def _files(written: list[Path], rows_held: int) -> Iterator[str]:
    if len(written) == 1:
        yield f"Wrote {written[0]}"
    elif written:
        yield f"Wrote {listed([path.name for path in written])} in {written[0].parent}"
    if written and rows_held:
        yield (
            f"The model holds {counted(rows_held, 'row')} of the table, in the columns that were "
            "fitted on. Share it as you would the table."
        )
    if not any(path.name in LABELLED_FILES for path in written):
        yield "Add --out DIR to save every row with its label."


def print_summary(
    found: Findings[Note], written: list[Path], rows_held: int, profile: bool = False
) -> None:
    """Print the answer. With `profile`, add every column's figures and how it was prepared."""
    findings = in_words(found)
    reported = any(path.suffix == ".html" for path in written)
    _print_answer(findings)
    if profile:
        _print_profile(found, findings)
    print_items("To check:", _to_check(found, findings))
    print_items("To try:", list(_to_try(findings, reported)))
    print_paragraphs(*_files(written, rows_held))


def print_choice(choice: Choice, plan: Plan) -> None:
    print(choice, end="\n\n")
    # Last, since a long table scrolls its own mark away.
    answer = f"The evidence favours {counted(choice.k, 'group')}."
    print_paragraphs(
        *_left_out({name: sentence(why) for name, why in plan.left_out.items()}),
        *map(sentence, plan.profile.table.notes),
        answer,
    )
