"""Weights, patterns and roles of columns."""

import json
import re
import shlex

import numpy as np
import polars as pl
import pytest

import covey
from covey.cli.main import run
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.columns.planning import plan_later_table, plan_table
from covey.tables.read.table import table_from_frame
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions

N = 300
SCHOOLS = ["Basic", "College", "Master", "PhD"]
SPEND = ["MntWine", "MntFish", "MntMeat", "MntGold", "MntFruit"]


@pytest.fixture(scope="module")
def shoppers():
    """Five columns follow wealth, which has no groups. Two others part the young from the old."""
    rng = np.random.default_rng(0)
    wealth, old = rng.normal(size=N), np.arange(N) % 2
    return pl.DataFrame(
        {
            "id": np.arange(N),
            **{name: 100 + 10 * wealth + rng.normal(0, 3, N) for name in SPEND},
            "age": 30 + 30 * old + rng.normal(0, 3, N),
            "visits": 20 - 10 * old + rng.normal(0, 1, N),
            "area": rng.choice([10, 20, 30], N),
            "school": rng.choice(SCHOOLS, N),
        }
    )


def analyze(frame, k=2, **options):
    return covey.analyze(frame, k, report=False, **options)


def roles(result):
    return {column.name: column.role for column in result.findings.columns}


def test_a_weight_of_two_is_the_column_twice(shoppers):
    weighted = analyze(shoppers, 3, weight={"age": 2})
    twice = analyze(shoppers.with_columns(again="age"), 3, weight={"age": 1, "again": 1})
    assert np.array_equal(weighted.labels, twice.labels)
    assert weighted.findings.sse == pytest.approx(twice.findings.sse)
    ages = shoppers["age"].to_numpy()
    at = weighted.findings.fitted.index("age")
    assert weighted.findings.centres[0][at] == pytest.approx(ages[weighted.labels == 0].mean())


def test_the_advice_on_columns_that_outvote_the_rest_evens_them_out(shoppers):
    old = np.arange(N) % 2
    outvoted = analyze(shoppers)
    (note,) = (note for note in outvoted.findings.notes if "much the same" in note)
    advice = re.search(r"weight='(Mnt\*=0\.2\d?)'", note)[1]
    evened = analyze(shoppers, weight=advice)
    assert abs(np.corrcoef(outvoted.labels, old)[0, 1]) < 0.5
    assert abs(np.corrcoef(evened.labels, old)[0, 1]) > 0.99
    assert not any("much the same" in note for note in evened.findings.notes)
    alone = analyze(shoppers, ignore=SPEND[1:])
    assert not any("much the same" in note for note in alone.findings.notes)


def test_a_weight_brings_a_category_in_and_zero_takes_a_column_out(shoppers):
    result = analyze(shoppers, weight="school=1,Mnt*=0,MntWine=1")
    assert result.findings.fitted == ["MntWine", "age", "visits", "area", "school"]
    assert "weight of 0" in result.findings.left_out["MntFish"]
    assert "school" not in analyze(shoppers, weight="*=2").findings.fitted


def test_patterns_name_columns_but_an_exact_name_wins(shoppers):
    result = analyze(shoppers, columns="Mnt*,age", ignore="MntF*", compare="MntGold")
    assert result.findings.fitted == ["MntWine", "MntMeat", "age"]
    odd = shoppers.rename({"age": "Mnt*", "visits": "Q[1]", "area": "Q[2]"})
    assert analyze(odd, columns="Mnt*").findings.fitted == ["Mnt*"]
    assert analyze(odd, columns="Q[*]").findings.fitted == ["Q[1]", "Q[2]"]


def test_a_role_overrides_what_a_column_looks_like(shoppers):
    result = analyze(shoppers, role={"id": "number", "area": "category", "MntF*": "id"})
    assert result.findings.fitted == ["id", "MntWine", "MntMeat", "MntGold", "age", "visits"]
    assert [roles(result)[name] for name in ("area", "MntFish")] == ["category", "id"]


def test_an_order_makes_a_scale(shoppers):
    places = pl.col("school").replace_strict(SCHOOLS, [1, 2, 3, 4])
    in_digits = analyze(shoppers.with_columns(places), 4)
    for role in ({"school": SCHOOLS}, "school=basic < college < master < phd"):
        assert np.array_equal(analyze(shoppers, 4, role=role).labels, in_digits.labels)


def test_levels_that_are_digits_keep_their_places():
    cells = ["0", "1", "2", "3+"] * 10
    table = table_from_frame(pl.DataFrame({"children": cells}))
    preparing = ColumnOptions(roles={"children": "0<1<2<3+"})
    plan = plan_table(table, preparing, Resources(Budget.of(None)))
    assert plan.preparation.encoding(plan.profile.typed_sample)[:4, 0].tolist() == [1, 2, 3, 4]


def test_missing_codes_may_be_declared_for_some_columns(tmp_path):
    rng = np.random.default_rng(1)
    answers = pl.DataFrame({name: rng.integers(1, 10, N) for name in ("Q1", "Q2", "Q3", "years")})
    blanked = answers.with_columns(pl.col("Q1", "Q2", "Q3").replace([8, 9], None))
    expected = analyze(blanked, 3).labels
    for missing in ("Q*=8,9", {"Q*": [8, 9]}):
        result = analyze(answers, 3, missing=missing)
        assert np.array_equal(result.labels, expected)
    result.save(tmp_path / "model.json")
    with pytest.warns(UserWarning, match="no group"):
        assert np.array_equal(covey.load(tmp_path / "model.json").predict(answers), expected)


@pytest.mark.parametrize("missing", ["area=10,20", {"area": [10, 20]}])
def test_a_later_table_takes_no_missing_codes_of_single_columns(shoppers, missing, tmp_path):
    (result := analyze(shoppers)).save(tmp_path / "model.json")
    with pytest.raises(InputError, match="Only a fit takes missing codes"):
        result.predict(shoppers, missing=missing)
    with pytest.raises(InputError, match="Only a fit takes missing codes"):
        covey.report(tmp_path, shoppers, missing=missing)


def test_the_recorded_command_and_the_model_repeat_the_fit(shoppers, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shoppers.with_columns(w=1 + pl.col("id") % 3).write_csv("t.csv")
    roles = {"school": SCHOOLS, "area": "category"}
    options = {"weight": {"Mnt*": 0.25, "area": 2}, "missing": ["-1", "age=99"], "ignore": "*Gold"}
    result = analyze("t.csv", 3, role=roles, row_weight="w", out="first", **options)
    assert run([*shlex.split(result.findings.command)[1:], "--out", "second", "--no-report"]) == 0
    first, second = (
        json.loads((tmp_path / n / "model.json").read_text()) for n in ("first", "second")
    )
    assert (first["preparation"], first["command"]) == (second["preparation"], second["command"])
    assert np.array_equal(covey.load("first").predict(shoppers), result.labels)


def test_a_plan_can_keep_to_a_saved_preparation(shoppers):
    resources, preparing = Resources(Budget.of(None)), ColumnOptions(compare=["MntGold"])
    fitted = plan_table(table_from_frame(shoppers), preparing, resources)
    later = shoppers.drop("MntGold").with_columns(pl.col("age") + 9, new=pl.col("visits") ** 2)
    plan = plan_later_table(table_from_frame(later), preparing, resources, fitted.preparation)
    assert plan.preparation.to_json() == fitted.preparation.to_json()
    assert (plan.fitted, plan.describing.names) == (fitted.fitted, ["school", "new"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"columns": "Spend*"}, "matches 'Spend*'"),
        ({"ignore": "z?"}, "matches 'z?'"),
        ({"weight": "Spend*=2"}, "matches 'Spend*'"),
        ({"weight": "age=-1"}, "must be 0, or"),
        ({"weight": {"age": np.nan}}, "must be 0, or"),
        ({"weight": "age=lots"}, "must be a number"),
        ({"weight": "age"}, "a column and its weight"),
        ({"weight": "id=2"}, "not fitted on (id"),
        ({"weight": "*=0"}, "no usable column"),
        ({"weight": "age=2", "scale": False}, "cannot be weighted"),
        ({"weight": "age=2", "method": "gaussian-mixture"}, "no weight but 0 or 1"),
        ({"role": "age=colour"}, "takes number, category"),
        ({"role": "school=number"}, "holds no numbers"),
        ({"role": "school=flag"}, "4 different values"),
        ({"role": "age=category"}, "300 different values"),
        ({"role": "school=scale"}, "order of its values is not known"),
        ({"role": "school=Basic<College<PhD"}, "lacks 'Master'"),
        ({"role": "school=Basic<basic"}, "a level twice"),
        ({"role": "age=id", "columns": "age"}, "both fitted on and an id"),
        ({"missing": "height=9"}, "no column 'height'"),
        ({"missing": "school=9"}, "holds no numbers"),
    ],
)
def test_an_impossible_request_is_refused_and_writes_nothing(shoppers, tmp_path, options, words):
    with pytest.raises(InputError, match=re.escape(words)):
        analyze(shoppers, out=tmp_path / "groups", **options)
    assert not list(tmp_path.iterdir())
