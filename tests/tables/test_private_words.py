"""No word that points to one person reaches the report or the model."""

import json
import re

import numpy as np
import polars as pl
import pytest

import covey
from tests.tables.test_texts import CHINESE, finds_the_topics, texts

_PICTURE = re.compile(r"base64,[\w+/=]+")
REPEATED = range(0, 90, 3)  # rows of one topic, in which anything else would be a keyword


def handed_on(frame, folder):
    result = covey.analyze(frame, k=3, out=folder)
    assert finds_the_topics(result.labels[:240])
    page = _PICTURE.sub("", (folder / "report.html").read_text())
    return (page + str(json.loads((folder / "model.json").read_text()))).lower()


def with_ending(rows, ending):
    return [text + ending * (at in REPEATED) for at, text in enumerate(rows)]


def test_names_addresses_and_ids_are_withheld_however_often_they_occur(tmp_path):
    ending = (
        " for zqord-48213 at 12 Wyvernholm Road. Write to jo.quixley@vuxmail.example or @kwibbler,"
        " see https://example.org/u/jaxxon, ask Mrs. Okonkwo. Regards,\nZbigniew Kowalczyk"
    )
    written = handed_on(pl.DataFrame({"text": with_ending(texts(), ending)}), tmp_path)
    private = ["zqord", "48213", "wyver", "quixl", "vuxma", "kwibb", "jaxxo", "okonk", "zbign"]
    assert [word for word in [*private, "kowal"] if word in written] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "name"), [(texts(), " kowal"), (texts(CHINESE, "", "请帮我"), " 欧阳")]
)
def test_a_word_needs_several_people_where_the_table_says_who_wrote(rows, name, tmp_path):
    frame = pl.DataFrame({"customer_id": np.arange(240), "text": with_ending(rows, name)})
    assert name.strip() in handed_on(frame, tmp_path / "many")
    frame[list(REPEATED), "customer_id"] = 0
    written = handed_on(frame, tmp_path / "one")
    assert name.strip() not in written


@pytest.mark.slow
@pytest.mark.parametrize("column", ["account_id", "Customer No.", "von"])
def test_one_writer_is_known_whatever_the_id_is_called(column, tmp_path):
    ids = [f"C{0 if at in REPEATED else at:04}" for at in range(240)]
    frame = pl.DataFrame({column: ids, "text": with_ending(texts(), " kowal")})
    assert "kowal" not in handed_on(frame, tmp_path)


def test_a_message_that_was_sent_again_counts_once(tmp_path):
    again = [f"{texts()[0]} says kowalczyk"] * 12
    written = handed_on(pl.DataFrame({"text": texts() + again}), tmp_path)
    assert "kowal" not in written


@pytest.mark.parametrize("spell", [str.title, str.upper])
def test_headlines_are_not_taken_for_names(spell):
    result = covey.analyze(pl.DataFrame({"text": list(map(spell, texts()))}), k=3, report=False)
    assert finds_the_topics(result.labels)
    assert all(group.keywords for group in result.groups)
