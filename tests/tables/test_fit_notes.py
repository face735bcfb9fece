from dataclasses import fields

import pytest

from covey.engine import notes
from covey.notes import Note
from covey.tables.render.fit_notes import fit_sentence

KINDS = [kind for kind in Note.__subclasses__() if kind.__module__ == notes.__name__]


@pytest.mark.parametrize("kind", KINDS)
def test_every_note_on_a_fit_has_a_sentence_with_its_facts(kind):
    facts = [17, 23][: len(fields(kind))]
    sentence = fit_sentence(kind(*facts))
    assert sentence.endswith(".")
    assert all(str(fact) in sentence for fact in facts)
