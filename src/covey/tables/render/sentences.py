"""Any note in words."""

from covey.notes import Note


def sentence(note: Note | str) -> str:
    """Return the words for a note, from the module that words its stage's notes."""
    if isinstance(note, str):
        return note
    raise TypeError(f"Nothing words {type(note).__name__}.")
