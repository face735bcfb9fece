"""Any note in words."""

from dataclasses import replace
from typing import Any

from covey.notes import Guess, Note
from covey.tables.columns.notes import ColumnNote
from covey.tables.describe.joint.notes import JointNote
from covey.tables.describe.label_notes import Label
from covey.tables.describe.notes import Alert, Caveat, Remark, Treatment
from covey.tables.model.names import GroupName
from covey.tables.read.notes import ReadingNote
from covey.tables.render.column_notes import column_sentence
from covey.tables.render.findings_notes import (
    alert_sentence,
    caveat_sentence,
    remark_sentence,
    treatment_words,
)
from covey.tables.render.fit_notes import fit_sentence
from covey.tables.render.guesses import guess_sentence
from covey.tables.render.joint_notes import joint_sentence
from covey.tables.render.labels import label_words
from covey.tables.render.reading_notes import reading_sentence


def sentence(note: Note) -> str:
    """Return the words for a note, from the module that words its stage's notes."""
    match note:
        case Guess():
            return guess_sentence(note)
        case ReadingNote():
            return reading_sentence(note)
        case ColumnNote():
            return column_sentence(note)
        case JointNote():
            return joint_sentence(note)
        case GroupName():
            return note.text
        case Caveat():
            return caveat_sentence(note, sentence)
        case Remark():
            return remark_sentence(note, sentence)
        case Treatment():
            return treatment_words(note, sentence)
        case Alert():
            return alert_sentence(note, sentence)
        case Label():
            return label_words(note)
    return fit_sentence(note)


def with_words(record: Any, *names: str) -> Any:
    """Return a record in which these fields, each a note or a list of notes, are strings."""
    worded: dict[str, str | list[str]] = {}
    for name in names:
        held = getattr(record, name)
        if isinstance(held, list):
            worded[name] = list(map(sentence, held))
        elif held is not None:
            worded[name] = sentence(held)
    return replace(record, **worded)
