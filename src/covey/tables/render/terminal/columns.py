"""The list of a table's columns as text for people."""

import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from covey.tables.describe.column_list import ColumnList, ListedColumn
from covey.tables.render.sentences import sentence
from covey.tables.render.terminal.escaping import plain
from covey.tables.render.terminal.layout import print_paragraphs
from covey.wording import counted, number_text, option

# Judgements of what can be read.
_MOST_LINES = 80
_WIDEST_NAME = 30  # A wider one gets a line of its own.
_NARROWEST_REASON = 20  # With less room, the reasons go under their lines.
_GAP = "  "


class _Line(NamedTuple):
    name: str
    role: str
    use: str
    weight: str
    reason: str


def _line(column: ListedColumn) -> _Line:
    decided = column.decided
    weight = "" if decided.weight is None else number_text(decided.weight)
    reason = sentence(column.reason)
    if decided.missing_codes and decided.use != "left out":
        reason += f"; missing: {', '.join(map(number_text, decided.missing_codes))}"
    return _Line(plain(column.name), str(decided.role), str(decided.use), weight, plain(reason))


def _joined(lines: list[_Line]) -> Iterator[_Line]:
    """Yield one line for all the columns that are treated alike."""
    names = defaultdict(list)
    for line in lines:
        names[line._replace(name="")].append(line.name)
    for line, (first, *others) in names.items():
        yield line._replace(name=f"{first} and {len(others):,} more" if others else first)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text)) + _GAP


def _laid_out(lines: list[_Line], width: int) -> Iterator[str]:
    widest_name = min(_WIDEST_NAME, width // 4)
    name_width = max(cell_len(line.name) for line in lines if cell_len(line.name) <= widest_name)
    widths = [name_width, *(max(len(line[at]) for line in lines) for at in (1, 2, 3))]
    margin = sum(widths) + len(widths) * len(_GAP)
    is_beside = width - margin >= _NARROWEST_REASON
    indent = " " * margin if is_beside else 2 * _GAP
    for line in lines:
        if cell_len(line.name) > name_width:
            yield from chop_cells(line.name, width)
            line = line._replace(name="")
        start = "".join(map(_padded, line, widths))
        reason = textwrap.wrap(line.reason, width - len(indent), break_on_hyphens=False)
        yield start + reason.pop(0) if is_beside else start.rstrip()
        yield from (indent + part for part in reason)


def print_columns(listing: ColumnList, codebook: Path | None) -> None:
    n_fitted = sum(column.decided.use == "fitted" for column in listing.columns)
    size = f"{counted(listing.rows, 'row')} and {counted(len(listing.columns), 'column')}"
    print_paragraphs(f"{listing.table} has {size}, of which {n_fitted:,} would be fitted on.", "")

    lines = list(map(_line, listing.columns))
    is_abridged = len(lines) > _MOST_LINES
    if is_abridged:
        lines = list(_joined(lines))[:_MOST_LINES]
    heading = _Line("column", "role", "use", "weight", "reason")
    width = max(shutil.get_terminal_size().columns, 2 * _NARROWEST_REASON)
    print(*_laid_out([heading, *lines], width), "", sep="\n")

    if is_abridged:
        print_paragraphs("This list is shortened. --json and -o give every column.")
    print_paragraphs(*map(sentence, listing.guesses), *map(sentence, listing.notes))
    if codebook:
        given_back = option("codebook", codebook)
        print_paragraphs(f"Wrote {codebook}. Edit it, and give it back with {given_back}.")
    else:
        print_paragraphs("To change any of this in a spreadsheet, add -o codebook.csv.")
