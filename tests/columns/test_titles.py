"""A column's label is shown to readers, and its name is kept for programs."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import covey
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.titles import name_in_words, title_of, with_titles


def titles(**labels):
    declared = {name: Declaration(label=label) for name, label in labels.items()}
    return [title_of(name, with_titles(declared, list(labels))) for name in labels]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("CASH_ADVANCE", "cash advance"),
        ("BALANCE", "balance"),
        ("WebVisits", "web visits"),
        ("StreamingTV", "streaming TV"),
        ("GDPGrowth", "GDP growth"),
        ("IsActiveMember", "is active member"),
        ("home.dest", "home dest"),
        ("Body Mass (g)", "body mass (g)"),
        ("NumWebPurchases", "number of web purchases"),
        ("num_of_rooms", "number of rooms"),
        ("_id_", "id"),
        *((same, same) for same in ("CPI", "pH", "Q1", "PT08.S1(CO)", "Sales in Paris", "年齢")),
    ],
)
def test_a_name_is_shown_as_words(name, words):
    assert name_in_words(name) == words


def test_a_long_label_is_cut_after_its_question_or_at_a_word():
    assert titles(
        a="How many people live with you? Please include any children and lodgers.",
        b="General election vote intention (recalled vote in later waves)",
        c="Are your daily activities limited because of a long illness or a disability?",
    ) == [
        "How many people live with you?",
        "General election vote intention",
        "Are your daily activities limited because of a long illness…",
    ]


@pytest.mark.slow
def test_a_question_that_is_a_columns_name_is_shortened_in_names_and_whole_in_the_profile(rng):
    question = "How many hours a week do you cycle? Please count only journeys to and from work."
    frame = pd.DataFrame({question: rng.normal(np.arange(100) // 60 * 9)})
    result = covey.analyze(frame, 2, report=False)
    assert result.names[0] == "How many hours a week do you cycle? low"
    assert f"<bdi>{question}</bdi></th>" in result.to_html()


def test_the_items_of_one_question_keep_what_tells_them_apart():
    stem = "How much do you trust each of the following institutions? "
    assert titles(a=stem + "The police", b=stem + "Parliament") == [
        "How much do you… The police",
        "How much do you… Parliament",
    ]


def test_columns_with_one_label_add_their_names():
    assert titles(a="Age", b="Age", c=None) == ["Age [a]", "Age [b]", "c"]
    assert titles(a_b=None, A_B="a_b", Age=None, age=None) == [
        "a b [column 1]",
        "a b [A B]",
        "age [column 3]",
        "age [column 4]",
    ]


@pytest.mark.slow
def test_readers_get_labels_and_programs_get_names(tmp_path):
    rng = np.random.default_rng(0)
    agrees = np.arange(200) < 120
    frame = pd.DataFrame({"q1": np.where(agrees, 1, 3) + rng.integers(2, size=200)})
    frame["q2"] = rng.normal(np.where(agrees, 20, 60), 3)
    answers = dict(enumerate(["Strongly agree", "Agree", "Disagree", "Strongly disagree"], 1))
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "t.sav",
        column_labels={"q1": "Taxes are too high", "q2": "Age"},
        variable_value_labels={"q1": answers},
    )
    result = covey.analyze(path, 2, out=tmp_path / "out")
    assert "Taxes are too high: more towards \u2018Strongly agree\u2019" in result.names[0]
    assert "Taxes are too high" in result.to_html()
    book = openpyxl.load_workbook(tmp_path / "out/profile.xlsx")
    assert {cell.value for cell in book["Profile"]["A"][1:]} == {"Taxes are too high", "Age"}
    assert list(pd.read_csv(tmp_path / "out/labelled.csv").columns[:2]) == ["q1", "q2"]
    saved = json.loads((tmp_path / "out/model.json").read_text())
    assert {column["name"] for column in saved["preparation"]["columns"]} == {"q1", "q2"}
    assert (result.predict(tmp_path / "out/labelled.csv") == result.labels).all()
    assert covey.report(tmp_path / "out", path).findings.profile.lines[0].label != "q2"


def test_a_question_that_was_put_to_few_names_no_group():
    rng = np.random.default_rng(0)
    side = np.arange(1000) % 2
    frame = pd.DataFrame({name: rng.normal(3 * side, 1) for name in "ab"})
    frame["few"] = np.where(np.arange(1000) < 150, rng.normal(9 * side, 1), np.nan)
    assert "few" not in " ".join(covey.analyze(frame, 2, report=False).names)
