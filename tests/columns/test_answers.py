"""Survey exports, and cells that mean the same however they are written."""

import csv
import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import covey
from covey.errors import InputError
from covey.tables.columns.missing_codes import find_missing_codes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
N = 120
KIND = np.arange(N) % 3
RNG = np.random.default_rng(3)
DIGITS = np.clip(
    np.where(KIND[:, None] == np.arange(6) % 3, 5, 2) - RNG.integers(-1, 2, (N, 6)), 1, 5
)
SPEND = (100 * KIND + RNG.normal(200, 5, N)).round(1)
AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]


def prepared(columns, **options):
    preparer = covey.TablePreparer(**options)
    return preparer, preparer.fit_transform(pl.DataFrame(columns))


def finds_the_kinds(result):
    return len(result.labels) == N and len(set(zip(result.labels, KIND, strict=True))) == 3


def saved(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.mark.parametrize(
    "words",
    [
        AGREE,
        ["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied", "Very satisfied"],
        ["Extremely unlikely", "Unlikely", "Not sure", "Likely", "Extremely likely"],
        ["Not at all useful", "Slightly useful", "Moderately useful", "Very useful"],
        ["Not at all easy", "Not so easy", "Somewhat easy", "Very easy", "Extremely easy"],
        ["Very difficult", "Difficult", "Neither easy nor difficult", "Easy", "Very easy"],
        ["Very Inaccurate", "Moderately Inaccurate", "Slightly Inaccurate", "Slightly Accurate",
         "Moderately Accurate", "Very Accurate"],
        ["Disagree strongly", "Disagree a little", "Agree a little", "Agree strongly"],
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["Poor", "Fair", "Good", "Very good", "Excellent"],
        ["1 - Not for me", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11 - Just right"],
        ["1. Never", "2. Rarely", "3. Often"],
    ],
    ids=lambda words: words[0],
)  # fmt: skip
def test_a_worded_scale_gives_what_its_digits_give(words, rng):
    digits = rng.integers(len(words), size=N)
    texts = ["Prefer not to say", *np.array(words)[digits]]
    preparer, rows = prepared({"q": texts, "v": [0.0, *SPEND]})
    assert preparer.roles_["q"] == "scale"
    np.testing.assert_allclose(
        rows, prepared({"q": [None, *(digits + 1).tolist()], "v": [0.0, *SPEND]})[1]
    )


def test_an_answer_that_nobody_gave_keeps_its_place(rng):
    digits = rng.choice([0, 2, 3, 4], N)
    np.testing.assert_allclose(
        prepared({"q": np.array(AGREE)[digits]})[1], prepared({"q": digits})[1]
    )


def test_an_ordered_categorical_keeps_its_order(tmp_path):
    sizes = pd.Categorical.from_codes(KIND, ["S", "M", "L"], ordered=True)
    pd.DataFrame({"size": sizes}).to_parquet(tmp_path / "t.parquet")
    for table in (pd.DataFrame({"size": sizes}), tmp_path / "t.parquet"):
        (use,) = covey.analyze(table, 3, report=False).findings.columns
        assert use.role == "scale"


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        (["1 - North", "2 - South", "3 - East"], "category"),
        (["Paris, France", "Lyon, France", "Rome, Italy", "Bari, Italy"], "category"),
        (["Yes, always", "Yes, sometimes", "No", "No, never"], "category"),
        (["1,5", "2,5", "3,5", "4,5", "3", "4"], "number"),
        (["5m", "12m", "7m"], "number"),
        (["08:30", "17:45", "12:00"], "date"),
        (["<18", "18-25", "26-64", ">65"], "category"),
        (["UK"] * 19 + [None], "constant"),
        (["x", None, None], "flag"),
        ([1, None, None], "flag"),
    ],
    ids=str,
)
def test_look_alikes(cells, role):
    assert prepared({"c": cells * (N // len(cells)), "v": SPEND})[0].roles_["c"] == role


@pytest.mark.parametrize(
    "spell",
    [",".join, ";".join, " ".join, json.dumps, lambda picks: "".join(f"Pet {p};" for p in picks),
     lambda picks: ", ".join(f"Pet (cat, dog) {p}" for p in picks)],
)  # fmt: skip
@pytest.mark.parametrize("most", [2, 4])
def test_several_choices_are_a_set(spell, most, rng):
    picks = [
        sorted(rng.choice(list("123456"), rng.integers(most) + 1, False).tolist()) for _ in KIND
    ]
    preparer, rows = prepared({"q": list(map(spell, picks))})
    choices = [name[-1] for name in preparer.get_feature_names_out()]
    assert rows.tolist() == [[choice in picked for choice in choices] for picked in picks]
    assert sorted(choices) == list("123456")


@pytest.mark.parametrize(
    "spell",
    [
        lambda s: f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}",
        lambda s: f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}".removeprefix("0:"),
        lambda s: f"{s // 3600}h {s // 60 % 60}m {s % 60}s",
        lambda s: f"PT{s // 3600}H{s // 60 % 60}M{s % 60}S",
        lambda s: str(dt.timedelta(seconds=s)),
        lambda s: str(pd.Timedelta(seconds=s)),
        lambda s: dt.timedelta(seconds=s),
    ],
)
def test_durations_are_seconds(spell, rng):
    seconds = [61, *rng.integers(200_000, size=N).tolist()]
    rows = prepared({"job": list(map(spell, seconds))}, scale=False)[1]
    assert rows[:, 0].tolist() == seconds


def test_limits_of_detection_are_low_values():
    cells = ["<0.5", "< 1", "<LOD", "ND", ">100", "7.5", "8"]
    assert prepared({"lead": cells}, scale=False)[1][:, 0].tolist() == [
        0.25,
        0.5,
        0,
        0,
        100,
        7.5,
        8,
    ]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (range(1, 6), [999]),
        (range(1, 7), [99]),
        (range(1, 6), [8, 9]),
        (range(1, 6), [-9, -8, -1]),
        (range(11), [77, 88, 99]),
        (range(2), [99]),
        (range(18, 100), [-99, 998, 999]),
        (range(1, 10), []),
        (range(-3, 4), []),
        (range(100), []),
        ([-1, 1], []),
        ([3, 4, 5, 6, 8], []),
        ([9, 19, 49, 99], []),
        ([199, 299, 499, 999], []),
    ],
    ids=str,
)
def test_missing_codes(values, codes):
    every = np.sort(np.array([*values, *codes], float))
    assert list(find_missing_codes(every, np.full(len(every), 5))) == codes


def test_declared_codes_are_blanks_and_are_written_back(tmp_path, rng):
    holes = rng.random(DIGITS.shape) < 0.05
    names = [[f"q{j}" for j in range(6)]]
    blank = saved(tmp_path / "blank.csv", names + np.where(holes, "", DIGITS.astype(str)).tolist())
    coded = saved(tmp_path / "coded.csv", names + np.where(holes, 0, DIGITS).tolist())
    result = covey.analyze(coded, 3, missing="0,skip", report=False, out=tmp_path / "out")
    assert result.findings.centres == covey.analyze(blank, 3, report=False).findings.centres
    assert "--missing 0,skip" in result.findings.command
    assert pl.read_csv(tmp_path / "out" / "labelled.csv")[:, :6].equals(pl.read_csv(coded))
    assert covey.load(tmp_path / "out").predict(coded).tolist() == result.labels.tolist()


def export(own, below):
    """A platform's columns of noise, and then the answers."""
    noise = np.random.default_rng(0).normal(500, 90, (N, len(own))).round(2)
    return [
        [*own, *(f"Q1_{j}" for j in range(6))],
        *below,
        *np.c_[noise, np.array(AGREE)[DIGITS - 1]],
    ]


QUALTRICS = ["Progress", "Duration (in seconds)", "LocationLatitude", "Q2_Page Submit"]
QUESTIONS = [
    "Progress",
    "Duration (in seconds)",
    "Latitude",
    "Timing",
    *(f"Do you {c}?" for c in "abcdef"),
]
EXPORTS = {
    "Qualtrics": export(QUALTRICS, [QUESTIONS, [json.dumps({"ImportId": q}) for q in QUESTIONS]]),
    "Qualtrics for Excel": export(QUALTRICS, [QUESTIONS]),
    "SurveyMonkey": export(
        ["Respondent ID", "Collector ID", "Custom Data 1"], [["", "", "", *["Response"] * 6]]
    ),
    "Microsoft Forms": export(["Start time", "Completion time", "Total points"], []),
    "Typeform": export(["#", "Network ID", "Submit Date (UTC)"], []),
    "REDCap": export(["record_id", "redcap_repeat_instance", "intake_complete"], []),
}


@pytest.mark.parametrize("platform", EXPORTS)
def test_groups_come_from_the_answers(platform, tmp_path):
    result = covey.analyze(saved(tmp_path / "t.csv", EXPORTS[platform]), 3, report=False)
    weights = {use.name: use.weight for use in result.findings.columns}
    with_a_say = [name for name in result.columns if weights[name] >= 0.25]
    assert sorted(with_a_say) == [f"Q1_{j}" for j in range(6)]
    assert finds_the_kinds(result)


def test_surveymonkeys_tick_boxes_under_one_question(tmp_path):
    ways = ["Bus", "Car", "Bike"]
    header = [
        ["Respondent ID", "Collector ID", "How?", "", "", "Why?"],
        ["", "", *ways, "Response"],
    ]
    rows = [
        [10**10 + 7 * n, 5, *np.where(np.arange(3) == k, ways, ""), "x"] for n, k in enumerate(KIND)
    ]
    result = covey.analyze(saved(tmp_path / "t.csv", header + rows), 3, out=tmp_path / "out")
    assert sorted(result.columns) == ["How? Bike", "How? Bus", "How? Car"]
    assert finds_the_kinds(result)
    buses = saved(tmp_path / "buses.csv", header + rows[::3])
    assert set(covey.load(tmp_path / "out").predict(buses)) == {result.labels[0]}


def test_every_new_role_survives_the_model_and_the_report(tmp_path):
    frame = pl.DataFrame(
        {
            "scale": np.array(AGREE)[DIGITS[:, 0] - 1],
            "set": np.array(["a;b", "b;c", "c", "a"])[KIND + (np.arange(N) > 99)],
            "wait": [f"{30 * k + 1}:{n % 60:02}" for n, k in enumerate(KIND)],
        }
    )
    result = covey.analyze(frame, 3, out=tmp_path)
    assert [use.role for use in result.findings.columns] == ["scale", "set", "number"]
    assert covey.load(tmp_path).predict(frame).tolist() == result.labels.tolist()


def in_each_form(tmp_path):
    share = (np.array([15, 75, 45])[np.arange(N) // 40] + np.arange(N) % 7).tolist()
    flag = np.arange(N) % 2 == 0
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["share", "flag"])
        sheet.write_column(1, 0, [s / 100 for s in share], book.add_format({"num_format": "0%"}))
        sheet.write_column(1, 1, flag.tolist())
    return [
        tmp_path / "t.xlsx",
        pl.DataFrame({"share": [f"{s}%" for s in share], "flag": np.where(flag, "Yes", "no")}),
        pl.DataFrame({"share": [s / 100 for s in share], "flag": flag * 1}),
    ]


@pytest.mark.parametrize("fitted", range(3))
def test_percentages_and_flags_mean_the_same_in_every_form(fitted, tmp_path):
    tables = in_each_form(tmp_path)
    result = covey.analyze(tables[fitted], 6, report=False)
    assert [result.predict(table).tolist() for table in tables] == [result.labels.tolist()] * 3


def test_a_format_1_model_reads_cells_as_it_did(tmp_path):
    workbook, _, fractions = in_each_form(tmp_path)
    result = covey.analyze(fractions["share"].to_frame(), 3, report=False)
    (path,) = result.save(tmp_path / "model.json")
    old = json.loads(path.read_text()) | {"format_version": 1, "options": None}
    (column,) = old["preparation"]["columns"]
    keys = ("name", "role", "kind", "levels", "rare")
    old["preparation"]["columns"] = [{key: column[key] for key in keys} | {"sentinel": None}]
    path.write_text(json.dumps(old))
    for _ in range(2):  # Saved again, it is still the same model.
        model = covey.load(path)
        assert model.predict(workbook).tolist() == result.labels.tolist()
        assert model.predict(pl.DataFrame({"share": ["<0.5", "0.2", "0.7"]}))[0] == -1
        model.save(path := tmp_path / "again.json")


def test_covey_reads_its_own_output(tmp_path):
    frame = pl.DataFrame({"+test": np.where(KIND, "+ve", "-ve"), "v": SPEND})
    result = covey.analyze(frame, 3, report=False, out=tmp_path)
    assert result.predict(tmp_path / "labelled.csv").tolist() == result.labels.tolist()


def test_a_prediction_that_places_no_row_fails():
    result = covey.analyze(pl.DataFrame({"kind": np.where(KIND, "a", "b")}), 2, report=False)
    with pytest.raises(InputError, match=r"No row .* could be placed.*'kind'"):
        result.predict(pl.DataFrame({"kind": ["c", "d"]}))
