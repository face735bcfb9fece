"""Findings as text for people, or as JSON."""

import json
import math
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from covey.analysis.description.conclusions import basis_of_figures, main_finding
from covey.analysis.findings import Findings
from covey.analysis.labelling.predicting import Prediction
from covey.analysis.model.saved import SavedModel
from covey.cli.terminal import plain
from covey.prepare.planning import Plan
from covey.selection.choice import Choice
from covey.wording import counted, percent

_MOST_SHOWN, _MOST_LISTED = 30, 12  # columns and groups in the table; names in a sentence
_LONGEST_LABEL = 36  # A longer one gets a line of its own.


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_object(value: dict[str, Any]) -> None:
    print(json.dumps(_without_nan(value)))


def print_json(findings: Findings, written: list[Path], rows_held: int) -> None:
    files = {path.stem: str(path) for path in written}
    print_object(
        {
            "title": findings.title,
            "finding": main_finding(findings),
            "caveats": [*findings.meaning, *basis_of_figures(findings)],
            "advice": findings.advice,
            "k": findings.k,
            "rows": findings.rows,
            "sizes": findings.sizes,
            "shares": [group.share for group in findings.groups],
            "amounts": list(map(asdict, findings.amounts)),
            "unplaced": findings.unplaced,
            "noise": findings.noise,
            "verdict": findings.verdict,
            "runner_up": findings.runner_up,
            "levels": list(map(asdict, findings.levels)),
            "comparison": findings.comparison.to_json() if findings.comparison else None,
            "names": [group.name for group in findings.groups],
            "keywords": [[word.text for word in group.keywords] for group in findings.groups],
            "themes": [{"name": theme.name, "groups": theme.groups} for theme in findings.themes],
            "matches": list(map(asdict, findings.matches)),
            "stability": [group.stability for group in findings.groups],
            "columns": findings.fitted,
            "centres": findings.centres,
            "profile": [line.to_json() for line in findings.profile.lines],
            "outcomes": list(map(asdict, findings.outcomes)),
            "sse": findings.sse,
            "explained": findings.explained,
            "method": findings.method,
            "scaled": findings.scaled,
            "seed": findings.seed,
            "roles": {use.name: use.role for use in findings.columns},
            "left_out": findings.left_out,
            "treated": {use.name: use.treatment for use in findings.columns if use.treatment},
            "notes": findings.notes,
            "rows_in_model": rows_held,
            **{name: files.get(name) for name in ("report", "labelled", "model")},
            "workbook": files.get("profile"),
        }
    )


def print_paragraphs(*paragraphs: str) -> None:
    width = shutil.get_terminal_size().columns
    for paragraph in paragraphs:
        print(
            textwrap.fill(plain(paragraph), width, break_on_hyphens=False, break_long_words=False)
        )


def print_table(sections: dict[str, list[tuple[str, list[str]]]]) -> None:
    """Titled sections of labelled lines, in as many bands as the terminal's width needs."""
    lines: list[tuple[str, list[str]]] = []
    for title, section in sections.items():
        lines += [(title, [])] * bool(title and section)
        for label, cells in section:
            label = "  " * bool(title) + plain(label)
            fits = cell_len(label) <= _LONGEST_LABEL
            lines += [(label, cells)] if fits else [(label, []), ("", cells)]
    margin = max(cell_len(label) for label, cells in lines if cells)
    cell = 2 + max(len(text) for _, cells in lines for text in cells)
    across = max(1, (shutil.get_terminal_size().columns - margin) // cell)
    for first in range(0, len(lines[0][1]), across):
        for label, cells in lines:
            band = "".join(text.rjust(cell) for text in cells[first : first + across])
            print((label + " " * (margin - cell_len(label)) + band).rstrip())
        print()


def print_groups(
    names: Sequence[str],
    sizes: Sequence[int],
    remarks: Sequence[str],
    noise: int,
    shares: Sequence[float] = (),
) -> None:
    """`shares` are of each group and last of the noise, if the rows have weights."""
    rows, width = max(1, sum(sizes) + noise), max(4, len(f"{max(*sizes, noise):,}"))
    texts = list(map(percent, shares or [size / rows for size in (*sizes, noise)]))
    print(f"\ngroup  {'rows':>{width}}  share  name")
    for number, (name, size, remark) in enumerate(
        zip(names[:_MOST_SHOWN], sizes, remarks, strict=False)
    ):
        print(f"{number:5}  {size:{width},}  {texts[number]:>5}  {plain(name)}{remark}")
    if noise:
        print(f"noise  {noise:{width},}  {texts[-1]:>5}  In no group")
    print()


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more


def _by_text(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """The columns of which each text is said."""
    names: dict[str, list[str]] = {}
    for name, text in pairs:
        names.setdefault(text, []).append(name)
    return names


def _left_out(left_out: dict[str, str]) -> Iterator[str]:
    by_reason = _by_text(left_out.items())
    parts = [f"{_listed(names)} ({reason})" for reason, names in by_reason.items()]
    if parts:
        more = "; and more" * (len(parts) > _MOST_LISTED)
        yield f"Left out: {'; '.join(parts[:_MOST_LISTED])}{more}. To choose, use --columns."


def _treatments(findings: Findings) -> Iterator[str]:
    steps = [(use.name, step) for use in findings.columns for step in use.treatment]
    # How a cell was read can be a mistake, so that is told in full.
    read = _by_text((name, step) for name, step in steps if "taken as" in step)
    yield from [f"{_listed(names)}: {step}." for step, names in read.items()][:_MOST_LISTED]
    done = {
        "Filled missing values in": " missing, ",
        "Took logs of": "logged, ",
        "Clipped far-off values in": " clipped, ",
    }
    sentences = [
        f"{opening} {_listed(names)}."
        for opening, sign in done.items()
        if (names := [name for name, step in steps if sign in step and "taken as" not in step])
    ]
    if sentences:
        yield " ".join(sentences)


def _topics(findings: Findings, reported: bool) -> Iterator[str]:
    if themes := [f"{theme.name} ({len(theme.groups)})" for theme in findings.themes]:
        yield f"Broad themes, with their numbers of groups: {'; '.join(themes)}."
    for match in findings.matches:
        yield (
            f"Agreement with the {match.levels:,} levels of {match.column}: {match.agreement:.2f} "
            "(adjusted Rand index; 0 is chance and 1 is full)."
        )
    if reported and findings.text and not findings.show_rows:
        yield "To quote a few central texts of each group in the report, add --show-rows."


def _print_figures(findings: Findings) -> None:
    """The figures of the page's profile, for the leading columns."""
    shown = [*range(min(findings.k, _MOST_SHOWN)), -1]
    shares = [
        (amount.label, [*(percent(amount.shares[at]) for at in shown[:-1]), "100%"])
        for amount in findings.main_amounts
    ]
    means = [
        (line.label, [line.shown[at] for at in shown])
        for line in findings.profile.leading[:_MOST_SHOWN]
    ]
    outcomes = [
        (each.label, [estimate.shown for estimate in (*each.groups[:_MOST_SHOWN], each.overall)])
        for each in findings.outcomes
    ]
    heading = [("group", [*map(str, shown[:-1]), "all"])]
    means = [] if findings.themes else means  # They would run to hundreds of lines.
    if means or outcomes:
        print_table({"": heading, "share of total": shares, "centre": means, "held out": outcomes})


def print_summary(findings: Findings, written: list[Path], rows_held: int) -> None:
    groups = findings.groups
    print_paragraphs(
        *filter(None, [findings.title, " ".join(main_finding(findings))]),
        " ".join([findings.headline, *findings.meaning, *basis_of_figures(findings)]),
    )
    readings = [f" ({g.stability_reading})" if g.stability_reading else "" for g in groups]
    shares = [*(group.share for group in groups), findings.noise_share]
    print_groups([g.name for g in groups], findings.sizes, readings, findings.noise, shares)
    _print_figures(findings)
    columns = counted(len(findings.fitted), "column" if findings.scaled else "unscaled column")
    if findings.directional:
        columns = _listed(findings.fitted) if len(findings.fitted) < _MOST_LISTED else "a vector"
    print_paragraphs(
        *filter(None, [" ".join(findings.advice)]),
        f"Method: {findings.method}, on {columns}."
        + f" The groups explain {percent(findings.explained)} of the variance." * (findings.k > 1),
    )
    print_paragraphs(*_topics(findings, any(path.stem == "report" for path in written)))
    if max(findings.k, 0 if findings.directional else len(findings.fitted)) > _MOST_SHOWN:
        print_paragraphs(f"At most {_MOST_SHOWN} columns and groups are shown; --json gives all.")
    print_paragraphs(*_left_out(findings.left_out), *_treatments(findings), *findings.notes)
    if written:
        print_paragraphs(f"Wrote {', '.join(map(str, written))}")
    if written and rows_held:
        print_paragraphs(
            f"The model holds {counted(rows_held, 'row')} of the table, in the columns that were "
            "fitted on. Share it as you would the table."
        )
    if not any(path.stem == "labelled" for path in written):
        print_paragraphs("Add --out DIR to save every row with its label.")


def print_choice(choice: Choice, plan: Plan) -> None:
    print(choice, end="\n\n")
    # Last, since a long table scrolls its own mark away.
    answer = f"The evidence favours {counted(choice.k, 'group')}."
    print_paragraphs(*_left_out(plan.left_out), *plan.profile.table.notes, answer)


def print_prediction(prediction: Prediction, model: SavedModel, written: Path | None) -> None:
    print_paragraphs(f"Labelled {counted(prediction.rows - prediction.unplaced, 'row')}.")
    before = model.baseline.sizes / model.baseline.sizes.sum()
    remarks = [f" (was {percent(share)})" for share in before]
    print_groups(model.names, prediction.sizes, remarks, prediction.noise)
    print_paragraphs(*prediction.warnings)
    if written and (prediction.far_off or prediction.unseen or prediction.unplaced):
        print_paragraphs("The last column says which rows these are.")
    print_paragraphs(f"Wrote {written}" if written else "Add -o FILE to save the labels.")
