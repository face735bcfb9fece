"""What SPSS, Stata and Parquet files declare of their columns is used."""

import datetime as dt
import json
import struct

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import covey
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.columns.planning import plan_table
from covey.tables.read.table import open_table
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions, ReadOptions

ROWS = 120
AGREEMENT = ["Strongly agree", "Agree", "Disagree", "Strongly disagree"]
HEALTH = ["Sangat buruk", "Buruk", "Cukup", "Baik", "Sangat baik"]
PARTIES = ["Red", "Blue", "Green", "Yellow"]


def numbered(labels, first=1):
    return dict(enumerate(labels, first))


def write(path, columns, labels=None, **about):
    """Write a file in which each column repeats its values, beside a measurement."""
    rng = np.random.default_rng(0)
    repeated = {name: rng.permutation(np.resize(own, ROWS)) for name, own in columns.items()}
    frame = pd.DataFrame({**repeated, "x": rng.normal(50, 5, ROWS)})
    writer = pyreadstat.write_sav if path.suffix == ".sav" else pyreadstat.write_dta
    writer(frame, path, variable_value_labels=labels or {}, **about)
    return path


def cells(path):
    return pl.from_arrow(pa.Table.from_batches(open_table(path).batches()))


def plan(path, **options):
    table = open_table(path, ReadOptions.of(options))
    return plan_table(table, ColumnOptions.of(options), Resources(Budget.of(None)))


def encoder(found, name):
    encoders = (*found.preparation.encoding.columns, *found.describing.columns)
    return next(each for each in encoders if each.name == name)


def values(found, name):
    return encoder(found, name).encode(found.profile.typed_sample)


@pytest.mark.parametrize("ending", ["sav", "dta"])
@pytest.mark.parametrize(
    ("labels", "first_place"),
    [
        (AGREEMENT, 1),
        (HEALTH, 1),
        (["Under 18", "18-25", "26-35", "36+"], 1),
        (["0", "1", "2", "3 or more"], 0),
        (["1. Never", "2. Sometimes", "3. Always"], 1),
    ],
)
def test_a_scale_keeps_the_order_of_its_codes(tmp_path, ending, labels, first_place):
    answers = numbered(labels) | {9: "Don't know"}
    found = plan(write(tmp_path / f"t.{ending}", {"q": list(answers)}, {"q": answers}))
    assert encoder(found, "q").steps == numbered(labels, first_place)
    assert np.isnan(values(found, "q")).sum() == ROWS / len(answers)


@pytest.mark.parametrize(
    "labels",
    [PARTIES, ["Brand 1", "Brand 2", "Brand 3"], ["Own, outright", "Own, in part", "Rent"]],
)
def test_other_labels_are_a_category_in_the_order_of_the_codes(tmp_path, labels):
    path = write(tmp_path / "t.dta", {"q": [*numbered(labels), 3]}, {"q": numbered(labels)})
    found = plan(path)
    assert found.roles["q"].name == "category"
    assert encoder(found, "q").levels == tuple(labels)
    assert encoder(plan(path, role={"q": "scale"}), "q").steps == numbered(labels)
    assert set(values(plan(path, role={"q": "number"}), "q").flat) == set(numbered(labels))


def test_the_labelled_ends_of_a_scale_stay_numbers(tmp_path):
    trust = {0: "No trust", **{at: str(at) for at in range(1, 10)}, 10: "Full trust"}
    ends = {-3: "Left", 3: "Right"}
    columns = {"trust": list(trust), "side": range(-3, 4)}
    found = plan(write(tmp_path / "t.dta", columns, {"trust": trust, "side": ends}))
    assert set(values(found, "trust").flat) == set(range(11))
    assert set(values(found, "side").flat) == set(range(-3, 4))


@pytest.mark.parametrize(
    ("label", "oldest"), [("Refused", 98), ("Vet ikke", 98), ("99 or more", 99)]
)
def test_a_labelled_non_answer_is_no_age(tmp_path, label, oldest):
    ages = [*range(60, 100), 70, 70, 71]
    found = plan(write(tmp_path / "t.sav", {"age": ages}, {"age": {99: label}}))
    assert np.nanmax(values(found, "age")) == oldest


@pytest.mark.parametrize("missing", ["4", "yellow", {"q": [4]}])
def test_missing_takes_a_code_or_its_label(tmp_path, missing):
    path = write(tmp_path / "t.sav", {"q": [1, 2, 3, 4]}, {"q": numbered(PARTIES)})
    found = plan(path, missing=missing, columns=["q", "x"])
    assert encoder(found, "q").levels == tuple(PARTIES[:3])
    assert np.isnan(values(found, "q")[:, 0]).sum() == ROWS / 4


def test_a_stray_code_changes_no_column(tmp_path):
    labels = {"q": numbered(AGREEMENT), "sex": {1: "Male", 2: "Female"}}
    clean = write(tmp_path / "a.sav", {"q": [1, 2, 3, 4], "sex": [1, 2]}, labels)
    stray = write(
        tmp_path / "b.sav", {"q": [1, 2, 3, 4] * 15 + [9], "sex": [1, 2] * 30 + [9]}, labels
    )
    assert set(cells([clean, stray])["sex"]) == {"Male", "Female", "9"}
    for fitted in clean, stray:
        assert encoder(plan(fitted), "q").steps == numbered(AGREEMENT)


def test_a_model_reads_a_later_file_as_it_read_the_fitted_one(tmp_path):
    labels = {"q": {1: "Least", 5: "Most"}}
    fitted = write(tmp_path / "a.sav", {"q": [1, 1, 2, 4, 5, 5]}, labels)
    later = write(tmp_path / "b.sav", {"q": [1, 5]}, labels)
    model = covey.analyze(fitted, 2, columns="q", report=False)
    is_least = (cells(later)["q"] == "Least").to_numpy()
    groups = model.predict(later)
    assert set(groups[is_least]).isdisjoint(groups[~is_least])


@pytest.mark.parametrize(
    ("ending", "shown", "stored", "expected"),
    [
        ("dta", "%tm", 721, dt.date(2020, 2, 1)),
        ("dta", "%tq", -1, dt.date(1959, 10, 1)),
        ("dta", "%tw", 53, dt.date(1961, 1, 8)),
        ("dta", "%tdDD/NN/CCYY", 366, dt.date(1961, 1, 1)),
        ("dta", "%tc", 1500, dt.datetime(1960, 1, 1, 0, 0, 1, 500_000)),
        ("sav", "MOYR8", 13_797_216_000, dt.date(2020, 1, 1)),
        ("sav", "DATETIME20", 13_797_216_060, dt.datetime(2020, 1, 1, 0, 1)),
        ("sav", "TIME8", 29 * 3600 + 5, "29:00:05"),
        ("sav", "DTIME12", 29 * 3600, dt.timedelta(hours=29)),
        ("sav", "DATE11", 1e300, None),
    ],
)
def test_dates_and_times(tmp_path, ending, shown, stored, expected):
    columns = {"when": [float(stored), np.nan]}
    path = write(tmp_path / f"t.{ending}", columns, variable_format={"when": shown})
    assert set(cells(path)["when"]) == {expected, None}


def weighted(path):
    columns = {"note": ["a text of over sixteen letters", "b"], "factor": [100.0, 300, 250]}
    write(path, columns, column_labels={"note": "A label"})
    with path.open("r+b") as file:  # what WEIGHT BY stores: the text takes four records
        file.seek(76)
        file.write(struct.pack("<i", 5))
    return path


@pytest.mark.slow
def test_the_weight_that_a_file_names_is_applied(tmp_path):
    path = weighted(tmp_path / "t.sav")
    findings = covey.analyze(path, "2-3", report=False).findings
    assert findings.row_weight == "factor"
    assert "--row-weight factor" in findings.command
    for options in {"ignore": "factor"}, {"columns": "factor"}, {"role": {"factor": "number"}}:
        assert plan(path, **options).row_weight is None


@pytest.mark.parametrize(
    ("label", "mean", "expected"),
    [("Final weight", 0.8, "wt"), ("Weight in kg", 70, None), ("Waiting time", 0.8, None)],
)
def test_a_survey_s_weight_is_known_by_name_label_and_values(tmp_path, label, mean, expected):
    questions = {name: [1, 2, 3, 4] for name in "abc"}
    labels = dict.fromkeys(questions, numbered(AGREEMENT))
    columns = {**questions, "wt": mean * np.linspace(0.5, 1.5, 17)}
    path = write(tmp_path / "t.sav", columns, labels, column_labels={"wt": label})
    assert plan(path).row_weight == expected


def test_ordered_categories_in_parquet_keep_a_step_that_no_row_has(tmp_path):
    sizes = pd.Categorical(["S", "M", "XL"] * 20, ["S", "M", "L", "XL"], ordered=True)
    pd.DataFrame({"size": sizes}).to_parquet(tmp_path / "t.parquet")
    assert set(values(plan(tmp_path / "t.parquet"), "size").flat) == {1, 2, 4}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_older_model_still_reads_the_numbers_in_labels(tmp_path):
    """Format 2 read these labels as 0, 1, 2, 3 and missing, where the codes are 1 to 5."""
    labels = {"q": numbered(["0", "1", "2", "3", "Many"])}
    path = write(tmp_path / "t.sav", {"q": [1, 2, 3, 4] * 3 + [5]}, labels)
    shown = cells(path).select("q")
    fit = covey.analyze(shown, 2, role={"q": "number"}, report=False)
    fit.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())
    saved["preparation"]["columns"][0] |= {"codes": False, "suffixes": False}
    (tmp_path / "model.json").write_text(json.dumps(saved))
    assert (covey.load(tmp_path / "model.json").predict(path) == fit.labels).all()


def test_formulas_and_logs_obey_the_dictionary(tmp_path):
    columns = {"id": range(30), "party": [1, 2, 3, 4], "hours": [10, 12, 20, 31, 99]}
    path = write(
        tmp_path / "t.sav", columns, {"party": numbered(PARTIES), "hours": {99: "Refused"}}
    )
    found = plan(path, where="party <> 'Red'", derive={"twice": "2 * hours"})
    assert found.profile.n_rows == 90
    assert found.profile.ranges["twice"].high == 62
    by_code = plan(path, where="party > 2", role={"party": "number"})
    assert set(by_code.profile.typed_sample.column("party")) == {3, 4}
    assert plan(path, per="id").profile.ranges["hours_mean"].high <= 31


@pytest.mark.filterwarnings("ignore:Kept", "ignore:Derived")
@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ({"where": "q >= 4"}, {4, 5}),
        ({"where": "q in (1, 2)"}, {1, 2}),
        ({"where": "twice > 8", "derive": "twice=q+q"}, {5}),
        ({"where": "q <> 'Agree'"}, {1, 2, 3, 5}),
        ({"where": "q is not null"}, {1, 2, 3, 4, 5}),
        ({"where": "q = 'Refused'"}, {9}),
    ],
)
def test_a_formula_reads_labels_or_their_codes(tmp_path, options, codes):
    steps = ["Strongly disagree", "Disagree", "Neither", "Agree", "Strongly agree"]
    columns = {"q": [1, 2, 3, 4, 5, 9]}
    path = write(tmp_path / "t.sav", columns, {"q": {**numbered(steps), 9: "Refused"}})
    answers = pyreadstat.read_sav(path)[0]["q"]
    result = covey.analyze(path, 2, report=False, columns="x", **options)
    assert (result.labels >= 0).tolist() == [answer in codes for answer in answers]
    result.save(tmp_path / "model.json")
    assert np.array_equal(covey.load(tmp_path / "model.json").predict(path), result.labels)
    with pytest.raises(InputError, match="reads q as number"):
        plan(path, where="q >= 'Agree'")


@pytest.mark.parametrize(("other", "expected"), [("ordinal", "category"), ("nominal", "number")])
def test_levels_of_measurement_count_if_a_person_chose_them(tmp_path, other, expected):
    measures = {"a": "nominal", "b": other}
    path = write(tmp_path / "t.sav", {"a": [1, 2, 3], "b": [1, 2, 3]}, variable_measure=measures)
    assert plan(path).roles["a"].name == expected
