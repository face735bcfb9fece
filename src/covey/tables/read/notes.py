"""What was worked out, mended or passed over while a table was read."""

import re
from collections.abc import Sequence
from typing import Literal

from covey.notes import Note
from covey.tables.privacy import Value

# Text from the user's file. Bare punctuation points to nobody, and so stays a plain string.
Excerpt = Value | str
Skipped = Literal["title", "under header", "blank", "header", "heading", "total", "footer"]
Mended = Literal["short", "doubled separators", "space for separator", "stray byte"]
_LONGEST_EXCERPT = 50  # characters


def excerpt(text: str) -> Excerpt:
    return Value(text) if re.search(r"\w", text) else text


def row_excerpt(row: Sequence[str]) -> Excerpt:
    """Return the start of a row's filled cells."""
    text = ", ".join(cell.strip() for cell in row if cell.strip())
    if len(text) > _LONGEST_EXCERPT:
        text = text[: _LONGEST_EXCERPT - 3] + "..."
    return excerpt(text)


class ReadingNote(Note):
    """Any note of this stage."""


class SkippedRows(ReadingNote):
    """Rows of one kind were no data."""

    kind: Skipped
    count: int
    first: Excerpt = ""


class MendedRows(ReadingNote):
    """Rows had the wrong number of cells, or a byte that is no letter, and were mended."""

    kind: Mended
    count: int
    first_line: int


class JoinedHeader(ReadingNote):
    """The names were put together from several rows."""

    rows: int


class NoHeader(ReadingNote):
    """No row names the columns."""


class ReadAsWindows1252(ReadingNote):
    """The text is not Unicode, and its code page is a guess."""


class LargestSheet(ReadingNote):
    """The user chose none of a workbook's sheets."""

    name: Excerpt
    others: tuple[Excerpt, ...]


class PassedOver(ReadingNote):
    """Files beside the table's were no tables."""

    files: tuple[str, ...]


class InFile(ReadingNote):
    """A note holds for only one of the table's files."""

    file: str
    note: Note


class OtherUnit(ReadingNote):
    """Some cells are in another unit or currency than their column, and are converted or lost."""

    unit: str
    usual: str
    cells: int
    converted: bool


class StrayCell(ReadingNote):
    """A cell among numbers is neither a number nor missing."""

    cell: Excerpt
    row: int  # from 1, among the file's rows of data
    file: str

    def for_error(self) -> str:
        """Return the cell and its place for an error's message, which only the user sees."""
        text = self.cell if isinstance(self.cell, str) else self.cell.text
        return f"{text!r} in data row {self.row} of {self.file}"
