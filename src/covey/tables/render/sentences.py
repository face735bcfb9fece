"""Any note in words."""

from covey.notes import Note
from covey.tables.columns.notes import ColumnNote
from covey.tables.read.notes import ReadingNote
from covey.tables.render.column_notes import column_sentence
from covey.tables.render.reading_notes import reading_sentence


def sentence(note: Note | str) -> str:
    """Return the words for a note, from the module that words its stage's notes."""
    if isinstance(note, str):
        return note
    if isinstance(note, ReadingNote):
        return reading_sentence(note)
    if isinstance(note, ColumnNote):
        return column_sentence(note)
    raise TypeError(f"Nothing words {type(note).__name__}.")
