"""Lines of a text table with more or fewer cells than it has columns."""

import csv
import io

from covey.errors import InputError
from covey.tables.read.dialect import Dialect
from covey.tables.read.numbers import are_numbers
from covey.tables.read.untidy.headers import Cells
from covey.tables.read.untidy.layout import is_comment
from covey.tables.read.untidy.tidying import RowNotes
from covey.wording import option


def _apart(cells: Cells) -> Cells:
    """With a cell such as "14.6 9", which is two numbers and not one, as two."""
    apart = []
    for cell in cells:
        words = cell.split()
        two = len(words) == 2 and words[1][-1].isdigit() and words[0][-1].isdigit()
        apart += words if two and are_numbers([cell, *words]) == [False, True, True] else [cell]
    return apart


def _mended(cells: Cells, line: int, dialect: Dialect, notes: RowNotes) -> Cells:
    separator, width = dialect.separator, len(dialect.layout.header)
    text, filled = separator.join(cells), [cell for cell in cells if cell.strip()]
    if is_comment([text]):
        return [text] + [""] * (width - 1)
    if len(cells) > width and separator in " \t" and len(filled) == width:
        if separator == "\t" and "".join(cells[width:]).strip():
            notes.mended("doubled separators", line)
        return filled
    if any("\n" in cell and separator in cell for cell in cells):
        raise InputError(f"line {line}, {text[:40]!r}, leaves a quotation mark open.")
    if "".join(cells[width:]).strip():
        raise InputError(
            f"line {line}: {text[:60]!r} has {len(cells)} cells, not {width}. "
            f"Give {option('separator')} or mend it."
        )
    if len(cells) < dialect.layout.named_width and len(filled) > 1:
        if len(apart := _apart(cells)) == width:
            notes.mended("space for separator", line)
            return apart
        notes.mended("short", line)
    return cells[:width] + [""] * (width - len(cells))


def mended_rows(text: str, lines_before: int, dialect: Dialect, notes: RowNotes) -> list[Cells]:
    width, rows, cells = len(dialect.layout.header), [], list[str]()
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=dialect.padded)
    for number, cells in enumerate(reader, lines_before + 1):
        fits = len(cells) == width
        rows.append(cells if fits else _mended(cells, number, dialect, notes))
    short = len(cells) < dialect.layout.named_width and sum(map(bool, cells)) > 1
    if short and notes.count("short") == 1 and not text.endswith(("\n", "\r")):
        raise InputError("it ends in the middle of a row. Was it cut off?")
    return rows
