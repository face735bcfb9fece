"""The notes on how a table was read, in words."""

from typing import assert_never

from covey.notes import Note
from covey.tables.option_values import file_name
from covey.tables.read import notes
from covey.wording import counted, option

_MOST_FILES = 5  # that a sentence lists


def _quoted(excerpt: notes.Excerpt) -> str:
    text = excerpt if isinstance(excerpt, str) else excerpt.text
    return repr("…" if text is None else text)


def _skipped(note: notes.SkippedRows) -> str:
    count = note.count
    first = _quoted(note.first)
    match note.kind:
        case "title":
            return f"Skipped {counted(count, 'line')} above the table, from {first}."
        case "under header":
            return f"Skipped {counted(count, 'line')} under the header: {first}."
        case "blank":
            return f"Skipped {counted(count, 'blank row')}."
        case "header":
            return f"Skipped {counted(count, 'repeat')} of the header."
        case "heading":
            alternative = "note" if count == 1 else "notes"
            return f"Skipped {counted(count, 'heading')} or {alternative}, from {first}."
        case "total":
            return f"Skipped {counted(count, 'row')} of totals, from {first}."
        case "footer":
            return f"Skipped {counted(count, 'line')} under the table, from {first}."
    assert_never(note.kind)


def _mended(note: notes.MendedRows) -> str:
    rows = counted(note.count, "short row" if note.kind == "short" else "row")
    where = f"in {rows}, from line {note.first_line}"
    match note.kind:
        case "short":
            return f"Took the last cells as missing {where}."
        case "doubled separators":
            return f"Read doubled separators as one {where}."
        case "space for separator":
            return f"Read a space between numbers as a separator {where}."
        case "stray byte":
            return f"Read a byte that is no letter in Windows-1252 as \ufffd {where}."
    assert_never(note.kind)


def reading_sentence(note: Note) -> str:
    """Return the words for a note. Those on one column's cells are a phrase."""
    match note:
        case notes.SkippedRows():
            return _skipped(note)
        case notes.MendedRows():
            return _mended(note)
        case notes.JoinedHeader(rows):
            return f"Joined the {rows} rows of the header into names."
        case notes.NoHeader():
            return "Found no header row, so the columns are called x0, x1 and so on."
        case notes.ReadAsWindows1252():
            return f"Read as Windows-1252. Give {option('encoding')} if letters look wrong."
        case notes.LargestSheet(name, others):
            advice = f"{option('sheet')} chooses another: {', '.join(map(_quoted, others))}"
            return f"Read the largest sheet, {_quoted(name)}. {advice}."
        case notes.PassedOver(files):
            more = " and more" if len(files) > _MOST_FILES else ""
            names = ", ".join(map(file_name, files[:_MOST_FILES]))
            return f"Passed over what is no table: {names}{more}."
        case notes.InFile(file, inner):
            return f"{file_name(file)}: {reading_sentence(inner)}"
        case notes.OtherUnit(unit, usual, cells, converted=True):
            return f"{counted(cells, 'cell')} in {unit} converted to {usual}"
        case notes.OtherUnit(unit, usual, cells):
            return (
                f"{counted(cells, 'cell')} in {unit} taken as missing, since it counts in {usual}"
            )
        case notes.StrayCell(cell, row, file):
            return f"{_quoted(cell)} in data row {row} of {file_name(file)}"
    raise TypeError(f"Nothing words {type(note).__name__}.")
