"""What a rename, a merge or a split did, and which files it left out of date."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from covey.notes import Note
from covey.tables.describe.findings import Findings
from covey.tables.describe.notes import ComparisonLeftOut
from covey.tables.model.notes import GroupsMerged
from covey.tables.model.table_model import TableModel
from covey.tables.render.json_output import print_json, print_object
from covey.tables.render.sentences import sentence
from covey.tables.render.terminal.escaping import plain
from covey.tables.render.terminal.layout import print_paragraphs
from covey.tables.render.terminal.summary import print_summary
from covey.wording import command_line


@dataclass(frozen=True)
class EditOutcome:
    """A changed model, and the state of the files beside it."""

    model: TableModel
    findings: Findings[Note] | None  # None if only the model was written
    written: list[Path]
    outdated: list[Path]  # files that show the old groups, under their new names
    edited_by_hand: list[Path]  # files that show the old groups, and were left alone
    model_edited_by_hand: bool
    lacks_report: Path | None  # the folder, if it could have a report and has none


def _left_behind(outcome: EditOutcome) -> Iterator[str]:
    if outcome.outdated:
        yield f"Kept what is now out of date as {', '.join(map(str, outcome.outdated))}."
    for path in outcome.edited_by_hand:
        yield f"{path} is not as covey left it, so it is left alone, and is now out of date."
    if outcome.model_edited_by_hand:
        yield "The model was edited or copied by hand, so covey cluster will not replace it."
    if outcome.lacks_report:
        command = command_line(["covey", "report", str(outcome.lacks_report), "FILE"])
        yield f"For a report and labels with these groups and names, run: {command}"


def print_names(outcome: EditOutcome) -> None:
    for number, name in enumerate(outcome.model.names.texts):
        print(f"{number:3}  {plain(name)}")
    print()
    print_paragraphs(f"Wrote {', '.join(map(str, outcome.written))}", *_left_behind(outcome))
    if outcome.findings and (compared := outcome.model.spec.groups.k_range):
        print_paragraphs(sentence(ComparisonLeftOut(compared)))


def _new_numbers(model: TableModel) -> str:
    """Say how the model's last edit has changed the numbers of its groups."""
    edit = model.history[-1]
    if not isinstance(edit, GroupsMerged):
        others = ", ".join(map(str, range(model.k - edit.parts + 1, model.k)))
        return f"Group {edit.group} is now groups {edit.group} and {others}."
    lowest, *gone = edit.groups
    staying = [group for group in range(model.k + len(gone)) if group not in gone]
    moved = [f"{was} is now {now}" for now, was in enumerate(staying) if was != now]
    if not moved:
        return f"The merged group is {lowest}."
    return f"The merged group is {lowest}. Group {', '.join(moved)}."


def _print_edit_json(outcome: EditOutcome) -> None:
    model = outcome.model
    if outcome.findings:
        print_json(outcome.findings, outcome.written, model.rows_held)
        return
    print_object(
        {
            "k": model.k,
            "names": model.names.texts,
            "sizes": model.fitted_rows.sizes.tolist(),
            "report": None,
            "labelled": None,
            "model": str(outcome.written[-1]),
            "outdated": [str(path) for path in outcome.outdated],
        }
    )


def print_edit(outcome: EditOutcome, json: bool) -> None:
    if json:
        _print_edit_json(outcome)
        return
    print_paragraphs(_new_numbers(outcome.model))
    if outcome.findings:
        print_summary(outcome.findings, outcome.written, outcome.model.rows_held)
        print_paragraphs(*_left_behind(outcome))
    else:
        print_names(outcome)
