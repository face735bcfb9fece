"""Topics and keywords come from the words: not from markup, and from a compound's end too."""

import json

import numpy as np
import polars as pl
import pytest

import covey
from covey.tables.columns.texts.markup import without_markup
from covey.tables.columns.texts.word_space import WordSpace
from tests.tables.test_texts import TOPICS, TRUTH, finds_the_topics, fit, texts

PAGE = (
    "<html><head><style>td {{ font-family: Verdana }}</style></head><!-- newsletter template -->"
    '<table><tr><td style="padding: 0; color: navy"><span>{}</span>&nbsp;<br></td></tr></table>'
)
ENDS = [("beitrag", "rechnung"), ("schaden", "unfall"), ("vertrag", "wechsel")]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (PAGE.format("late parcel"), "late parcel"),
        ("one<BR>two<br/>three", "one two three"),
        ('<a title="a > b" href=x>link</a>', "link"),
        ("<p class=it's>it's <o:p>Word's</o:p></p>", "it's Word's"),
        ("<script>if (a < b) go()</script>text", "text"),
        ("caf&eacute; &#233; &#xE9; R&amp;D", "café é é R&D"),
        ("&lt;p&gt;escaped&amp;nbsp;twice&lt;/p&gt;", "escaped twice"),
        ('<p>cut off</p><span style="color: na', "cut off"),
        ("<p>1 < 2 and 3 > 2</p>", "1 < 2 and 3 > 2"),
    ],
)
def test_html_is_read_as_it_is_shown(text, shown):
    given = pl.Series([None, text])
    assert without_markup(given)[1].split() == shown.split()
    assert given.to_list() == [None, text]


@pytest.mark.parametrize(
    "text",
    ["centre a <div> in List<String>", "if a<b and c>d", "Jo <jo@example.org>", "AT&T &copy=1 <3"],
)
def test_plain_text_is_left_alone(text):
    assert without_markup(pl.Series([text])).to_list() == [text]


def test_markup_changes_no_group_keyword_or_quote(tmp_path):
    marked = [PAGE.format(text) if at % 5 < 2 else text for at, text in enumerate(texts())]
    frame = pl.DataFrame({"text": [*marked, "<p>&nbsp;</p>"]})
    result = fit(frame, out=tmp_path)
    plain = fit(pl.DataFrame({"text": [*texts(), None]}))
    assert finds_the_topics(result.labels[:-1])
    assert result.labels.tolist() == plain.labels.tolist()
    assert [g.keywords for g in result.groups] == [g.keywords for g in plain.groups]
    assert [g.central for g in result.groups] == [g.central for g in plain.groups]
    assert (covey.load(tmp_path).predict(frame[:-1]) == result.labels[:-1]).all()


def test_words_after_a_long_style_sheet_are_read():
    style = "<style>" + "td { color: navy } " * 600 + "</style>"
    assert finds_the_topics(fit(pl.DataFrame({"text": [style + text for text in texts()]})).labels)


def test_compounds_that_begin_alike_are_different_words():
    generator = np.random.default_rng(0)
    others = ["bitte", "heute", "danke", "frage", "brief", "neu", "schnell", "wieder"]
    rows = [
        " ".join(generator.choice(others, 3))
        + "".join(f" {generator.choice(others)} Versicherungs{end}" for end in ENDS[topic])
        for topic in TRUTH
    ]
    result = fit(pl.DataFrame({"text": rows}))
    assert finds_the_topics(result.labels)
    for topic, ends in enumerate(ENDS):
        keywords = {keyword.text for keyword in result.groups[result.labels[topic]].keywords}
        assert {f"versicherungs{end}" for end in ends} <= keywords


def test_forms_of_one_word_are_one_keyword():
    topics = [["charged", "charging", "charges", *TOPICS[0][:2]], *TOPICS[1:]]
    result = fit(pl.DataFrame({"text": texts(topics)}))
    keywords = result.groups[result.labels[0]].keywords
    assert sum("charg" in keyword.text for keyword in keywords) == 1


def test_a_saved_space_cuts_words_as_it_was_fitted():
    saved = {"pieces": ["vers-", "versich"], "vectors": [[1], [2]], "familiar": 1}
    word = pl.Series(["Versicherungsbeitrag"])
    assert not WordSpace.from_json(saved | {"longest_piece": 7}, 1).unfamiliar(word)[0]
    assert WordSpace.from_json(saved | {"longest_piece": 40}, 1).unfamiliar(word)[0]


@pytest.mark.filterwarnings("ignore:1 row far off")
def test_a_model_that_was_fitted_with_markup_goes_on_reading_it(tmp_path):
    result = fit(pl.DataFrame({"text": texts()}), out=tmp_path)
    hidden = pl.DataFrame({"text": [f"<p title='{texts()[1]} {texts()[4]}'>{TOPICS[0][0]}</p>"]})
    assert covey.load(tmp_path).predict(hidden)[0] == result.labels[0]
    saved = json.loads((tmp_path / "model.json").read_text())
    saved["preparation"]["columns"][0]["strip_markup"] = False
    (tmp_path / "model.json").write_text(json.dumps(saved))
    assert covey.load(tmp_path).predict(hidden)[0] == result.labels[1]
