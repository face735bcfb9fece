"""profile.xlsx: the report's tables, as numbers that a spreadsheet can work with."""

import datetime
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.notes import Note
from covey.tables.describe.findings import Amount, Findings
from covey.tables.describe.profile import Line, by_column
from covey.tables.privacy import too_few
from covey.tables.render.conclusions import basis_of_figures, grounds_for_trust, main_finding
from covey.tables.render.findings_in_words import to_hand_on
from covey.tables.render.measures import total_of
from covey.tables.render.report.layout import SHADES, shade
from covey.tables.render.report.templates import printable
from covey.tables.render.writing import streamed_workbook
from covey.wording import capitalised, plural

_LONGEST_TEXT = 32_767  # Excel's limit for a cell
_MOST_AMOUNTS = 50  # side by side; a judgement
_ACROSS_A_PAGE = 12  # figures, when a sheet is printed; a judgement
_DAY = 86_400  # seconds
_EPOCH = 25_569  # 1970-01-01, as Excel counts days
_LABEL_WIDTH = 34  # characters
_FIGURE_WIDTH = 17  # characters
_LINE_HEIGHT = 15  # points
_HEADING = {"bold": True, "bg_color": "#f4f6f8", "bottom": 1, "text_wrap": True, "valign": "top"}


class _Figure(NamedTuple):
    value: float | str
    form: str = "#,##0"
    mark: float = 0.0


def _share(value: float) -> _Figure:
    return _Figure(value, "0.0%")


def _in_units(line: Line, values: Array) -> list[_Figure]:
    """Format figures as on the page. Beside one that is withheld, they are rounded so too."""
    notation = line.notation
    decimals = notation.decimals
    if line.level is not None:
        decimals = 2
        form = "0%" if line.has_few_people else "0.0%"
    elif line.encoder.unit.name == "date":
        if (values < -_EPOCH).any():  # A sheet has no dates before 1900.
            return [_Figure(line.encoder.unit.show(value), "@") for value in values]
        values = np.floor(values) + _EPOCH
        form = "yyyy-mm-dd"
    elif line.encoder.unit.name == "duration":
        values = values / _DAY
        decimals = 5
        form = "[h]:mm:ss"
    elif notation.is_scientific:
        return [_Figure(float(f"{value:.3g}"), "0.00E+00") for value in values]
    else:
        form = "#,##0" if notation.has_separators else "0"
        if decimals:
            form += "." + "0" * decimals
    values = values.round(decimals) if line.has_few_people else values
    return [_Figure(value, form) for value in values.tolist()]


def _indices(line: Line) -> list[_Figure]:
    return list(map(_Figure, line.indices.round() if line.has_few_people else line.indices))


def _shares(amount: Amount[str], noise_people: int) -> list[_Figure]:
    """Return the share of each group, and last of the noise."""
    shares = [*amount.shares, math.nan if too_few(noise_people) else amount.rest]
    few = any(people and too_few(people) for people in [*amount.people, noise_people])
    return [_Figure(round(share, 2), "0%") if few else _share(share) for share in shares]


def _marked(line: Line, figures: Iterable[_Figure]) -> list[_Figure]:
    marks = [*line.marks, 0.0]
    return [_Figure(f.value, f.form, mark) for f, mark in zip(figures, marks, strict=True)]


class _Sheets:
    def __init__(self, book: Any) -> None:
        self._book = book
        self._styles: dict[tuple[str, str], Any] = {}
        self._heading = book.add_format(_HEADING)
        self._figure_heading = book.add_format(_HEADING | {"align": "right"})
        self._text = book.add_format({"text_wrap": True, "valign": "top"})

    def _style(self, figure: _Figure) -> Any:
        key = figure.form, SHADES[shade(figure.mark)].light if figure.mark else ""
        if key not in self._styles:
            fill = {"bg_color": key[1]} if figure.mark else {}
            self._styles[key] = self._book.add_format(
                {"num_format": key[0], "valign": "top"} | fill
            )
        return self._styles[key]

    def write(self, sheet: Any, row: int, column: int, cell: str | _Figure, style: Any) -> None:
        """Write text as text, whatever it starts with, so none of it is a formula."""
        if isinstance(cell, str):
            sheet.write_string(row, column, printable(cell)[:_LONGEST_TEXT], style)
        elif isinstance(cell.value, str):
            sheet.write_string(row, column, cell.value, self._style(cell))
        elif math.isfinite(cell.value):
            sheet.write_number(row, column, cell.value, self._style(cell))

    def table(
        self,
        name: str,
        labels: dict[str, int],
        headings: list[str],
        rows: Iterable[Sequence[Any]],
    ) -> None:
        """Add a sheet. `labels` head its text, each with a width, and `headings` its figures."""
        sheet = self._book.add_worksheet(name)
        first = len(labels)
        # Wide enough that no word of a group's name is broken.
        longest = max((len(word) for text in headings for word in text.split()), default=0)
        width = min(max(_FIGURE_WIDTH, longest + 3), _LABEL_WIDTH)
        for at, own in enumerate([*labels.values(), *[width] * len(headings)]):
            sheet.set_column(at, at, own)
        # A spreadsheet does not always fit a row to its wrapped text.
        lines = max((len(textwrap.wrap(text, width - 2)) for text in headings), default=1)
        sheet.set_row(0, _LINE_HEIGHT * lines)
        for at, text in enumerate([*labels, *headings]):
            self.write(sheet, 0, at, text, self._heading if at < first else self._figure_heading)
        for row, cells in enumerate(rows, 1):
            for at, cell in enumerate(cells):
                self.write(sheet, row, at, cell, self._text)
        sheet.freeze_panes(1, min(first, 2))
        sheet.repeat_rows(0)
        sheet.set_landscape()
        sheet.fit_to_pages(math.ceil(len(headings) / _ACROSS_A_PAGE) or 1, 0)


def _group_rows(findings: Findings[str]) -> Iterable[list[str | _Figure]]:
    amounts = [
        _shares(amount, findings.noise_people) for amount in findings.amounts[:_MOST_AMOUNTS]
    ]
    for group in findings.groups:
        shares = [_share(group.share), *(amount[group.number] for amount in amounts)]
        yield [str(group.number), group.name, _Figure(group.size), *shares]
    if findings.noise:
        shares = [_share(findings.noise_share), *(amount[-1] for amount in amounts)]
        yield ["", "In no group", _Figure(findings.noise), *shares]
    placed = _Figure(findings.rows - findings.unplaced)
    yield ["", "All rows", placed, *[_share(1)] * (1 + len(amounts))]


def _labels(line: Line) -> list[str]:
    return [line.title, line.level_shown or "", line.use]


def _about(findings: Findings[str]) -> list[str]:
    return [
        *filter(None, [findings.title]),
        findings.headline,
        *main_finding(findings),
        *findings.guesses,
        *grounds_for_trust(findings),
        *basis_of_figures(findings),
        "Profile has each column's average or, for a level, the share of rows at it. Medians has "
        "the middle value. Rows with a value lists the columns that have gaps or were sampled. "
        "An index is the group's figure where that of all rows is 100.",
        "Violet is clearly above all rows and grey is below, by the average and not against the "
        "median. A blank is a figure that is not known or that rests on too few rows.",
        f"Made by covey {findings.version}: {findings.command}",
    ]


def _fill(sheets: _Sheets, findings: Findings[str]) -> None:
    amounts = [f"Share of {total_of(amount)}" for amount in findings.amounts[:_MOST_AMOUNTS]]
    nouns = plural(findings.noun)
    sizes = [capitalised(nouns), f"Share of {nouns}"]
    sheets.table("Groups", {"Group": 7, "Name": 48}, [*sizes, *amounts], _group_rows(findings))
    if findings.members:
        labels = {"Group": 7, "Name": 48, "Member, most typical first": _LABEL_WIDTH}
        members = (
            [str(group.number), group.name, member]
            for group in findings.groups
            for member in group.members
        )
        sheets.table("Members", labels, [], members)

    names = [*(f"{group.number}. {group.name}" for group in findings.groups), "All rows"]
    lines = findings.profile.lines
    labels = {"Column": _LABEL_WIDTH, "Level": 20, "Use": 11}
    indexed = [line for line in lines if np.isfinite(line.indices[-1])]
    values = ([*_labels(line), *_marked(line, _in_units(line, line.values))] for line in lines)
    indices = ([*_labels(line), *_marked(line, _indices(line))] for line in indexed)
    sheets.table("Profile", labels, names, values)
    sheets.table("Index", labels, names, indices)
    if answers := findings.profile.answers:
        shares = ([*_labels(a), *_marked(a, _in_units(a, a.values))] for a in answers)
        sheets.table("Answers", labels, names, shares)

    labels = {"Column": _LABEL_WIDTH}
    numbers = [line for line in lines if line.level is None]
    medians = ([line.title, *_in_units(line, line.medians)] for line in numbers)
    placed = findings.rows - findings.unplaced
    partial = [own[0] for own in by_column(lines) if own[0].rows[-1] < placed]
    counts = ([line.title, *map(_Figure, line.rows)] for line in partial)
    sheets.table("Medians", labels, names, medians)
    if partial:
        sheets.table("Rows with a value", labels, names, counts)
    profiled = {line.column for line in lines}
    titles = (
        [use.title, use.name, use.label or ""] for use in findings.columns if use.name in profiled
    )
    labels = {"Column": _LABEL_WIDTH, "Name in the table": _LABEL_WIDTH, "Label in full": 80}
    sheets.table("Columns", labels, [], titles)
    sheets.table("About", {"About these figures": 110}, [], ([text] for text in _about(findings)))


def write_workbook(findings: Findings[Note], file: IO[bytes]) -> None:
    """Write no more than the page gives away. The same findings give the same bytes."""
    with streamed_workbook(file) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        _fill(_Sheets(book), to_hand_on(findings))
