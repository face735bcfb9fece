import base64
import math
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from covey.engine.selection.choice import Choice
from covey.tables.columns.encoders import Captions
from covey.tables.columns.number_encoders import NumberEncoder
from covey.tables.describe import findings as f
from covey.tables.describe.label_notes import Interval, NoInterval
from covey.tables.describe.notes import Headline
from covey.tables.describe.profile import Line, Profile
from covey.tables.model.names import GroupName
from covey.tables.model.notes import StoredNote
from covey.tables.read.column_types import Numbers
from covey.tables.render.report import render_html

NAN = math.nan
HOSTILE = '<img src=x><script>"$x_{$ & {{ 7 }}'  # with no slash, so that it can name a file


def findings(text="Income", k=3):
    """With `text` in every place that can hold a user's words."""
    rng = np.random.default_rng(0)
    labels = np.arange(300) % k
    trait = f.Trait(text, None, 52_000, 40_000, text, "52,000", "40,000", True, 100, 1.0)
    typical = [f.Row(7, {text: text})]
    size = 300 // k
    details = {"members": [text] * 8, "keywords": [f.Keyword(text, 0.5, 0.1, 9)], "stability": 0.91}
    groups = [
        f.Group(n, GroupName(f"{text} {n}"), size, size, 1 / k, [trait], typical, **details)
        for n in range(k)
    ]
    values, marks = np.linspace(60_000, 20_000, k + 1), np.linspace(1, -1, k)
    rows = np.full(k + 1, 100.0)
    people = np.full(k + 2, 100)
    note = StoredNote(text)
    line = Line(
        NumberEncoder(text, Numbers, captions=Captions(text, label=text)),
        None,
        "fitted",
        values,
        values,
        rows,
        people,
        rows,
        marks,
        marks,
    )
    known = f.Estimate(100, 0.62, 0.52, 0.71, "62%", Interval("52%", "71%"), 100)
    unknown = f.Estimate(0, NAN, NAN, NAN, "n/a", NoInterval("no rows"), 0)
    table = {
        "k": [1, 2, 3, 4],
        "sse": [900, 500, 200, 180],
        "reference_sse": [900, 600, 450, 380],
        "silhouette": [NAN, 0.41, 0.63, 0.5],
        "bic": [NAN] * 4,
    }
    return f.Findings(
        table=f"folder/{text}",
        rows=302,
        unplaced=2,
        noise=0,
        noise_people=0,
        method="k-means",
        verdict="separate",
        headline=Headline(k, 302),
        meaning=[StoredNote("The groups are separate."), note],
        runner_up=2,
        levels=(),
        groups=groups,
        outcomes=[f.Outcome(text, text, text, [*[known] * (k - 1), unknown], known)],
        columns=[
            f.ColumnUse(
                text, "number", True, note, [StoredNote("logged, being skewed"), note], text
            ),
            f.ColumnUse("Ref", "id", False, StoredNote("it counts the rows"), [], "ref"),
        ],
        fitted=[text],
        sse=200.0,
        explained=0.998,
        outliers=[f.Outlier(12, text, "666,666")],
        outlier_rows=1,
        duplicates=4,
        described_rows=300,
        notes=[note],
        scaled=True,
        seed=5,
        version="1.2.3",
        command=f"covey cluster {text}",
        profile=Profile(k, [line, replace(line, level=text, values=line.values / 1e5)]),
        amounts=[f.Amount(note, [text], None, [0.8, 0.15, 0.05][:k], [100] * k, False, [100] * k)],
        title=text,
        sample=f.Sample(rng.normal(size=(300, 3)) + labels[:, None], labels, [text, "b", "c"]),
        rules=f.Rules(
            [f.Rule(0, [StoredNote(f"{text} > 5"), StoredNote("b < 2")], 0.003, 1.0, 9)],
            0.93,
            text,
            0.82,
            0.33,
        ),
        choice=Choice(k, 2, table, {}),
        show_rows=True,
        guesses=[note],
        advice=[note],
        members=text,
        per=text,
    )


class Page(HTMLParser):
    def __init__(self, found):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(re.sub("<style>.*</style>", "", render_html(found), flags=re.S))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, *(name for name, _ in attrs if name != "class")))
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    @property
    def pictures(self):
        encoded = (at.partition(",")[2] for at in self.addresses if at.startswith("data:"))
        return [ElementTree.fromstring(base64.b64decode(content)) for content in encoded]


@pytest.fixture(scope="module")
def page():
    return Page(findings())


def test_everything_is_told_in_reading_order(page):
    told = ["3 groups in 302 rows", "33% of rows, but 80% of total income", "are separate",
            "and 2 more", "How the groups differ", "The figures", "60,000", "52% to 71%", "93%",
            "82%", "Income > 5", "<1%", "For the analyst", "k-means", ">99%", "0.91", "Each dot",
            "2 (runner-up)", "0.63", "4 rows", "It counts the rows", "being skewed", "666,666",
            "not the log's rows", "1.2.3", "covey cluster Income", "covey predict"]  # fmt: skip
    assert re.search(".*".join(map(re.escape, told)), page.text, re.S)
    assert not re.search(r"\b(nan|None|BIC)\b", page.text)


def test_the_page_needs_nothing_else(page):
    assert len(page.pictures) == 2
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert "number of groups" in "".join(text for svg in page.pictures for text in svg.itertext())


def test_users_words_stay_text(page):
    hostile = Page(findings(HOSTILE + "\x1b\u202e"))
    assert hostile.tags == page.tags
    assert hostile.text.count(HOSTILE.partition("_")[0]) == page.text.lower().count("income")
    assert not re.search("[\x1b\u202e]", hostile.text)
    assert not [tag for svg in hostile.pictures for tag in svg.iter() if "script" in tag.tag]


def test_doubts_come_first_and_far_scores_are_left_out():
    found = findings()
    weak = replace(found.groups[2], stability=0.4)
    table = {"k": range(1, 31), "sse": range(30, 0, -1), "bic": range(7001, 7031)}
    found = replace(found, groups=[*found.groups[:2], weak], choice=Choice(3, 20, table, {}))
    text = Page(replace(found, runner_up=20)).text
    top = text.partition("The figures")[0]
    assert "Income 2 (unstable)" in top
    assert "highly stable" not in top
    assert list(map(int, re.findall(r"7,0(\d\d)", text))) == [*range(1, 9), 20]


def test_the_scores_of_another_method_are_not_shown():
    page = Page(replace(findings(), method="hdbscan"))
    assert len(page.pictures) == 1
    assert "ilhouette" not in page.text


def test_one_group_and_no_search():
    bare = replace(findings(k=1), outcomes=[], rules=None, choice=None, outliers=[])
    page = Page(bare)
    assert len(page.pictures) == 1
    assert "The table as a whole" in page.text
    assert "Violet" not in page.text
    assert "Rules of thumb" not in page.text


def test_the_share_of_a_few_rows_of_noise_is_left_out():
    found = findings()
    amounts = [replace(found.amounts[0], shares=[0.5, 0.2, 0.07])]
    for noise, shown in ((4, False), (5, True)):
        assert (
            "23%" in Page(replace(found, noise=noise, noise_people=noise, amounts=amounts)).text
        ) == shown


def test_the_same_findings_give_the_same_page():
    assert render_html(findings()) == render_html(findings())
