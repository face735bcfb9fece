"""People are counted by any repeated id, and a model holds only what enough of them share."""

import json

import numpy as np
import polars as pl
import pytest

import covey
from covey.tables.columns.notes import Because, Cause
from covey.tables.read import profiling
from tests.columns.test_preparation import planned

N = 600
RNG = np.random.default_rng(2)
WHO = np.arange(N) // 6
MEASURES = {"a": RNG.normal(size=N), "b": RNG.normal(size=N)}
CODES = [f"K{who:03}" for who in WHO]


def saved(plan):
    return json.dumps(plan.preparation.to_json())


def of_the_first_person(value, otherwise):
    return np.where(WHO == 0, value, otherwise)


@pytest.mark.parametrize("options", [{}, {"ignore": ["x"]}, {"columns": ["a", "b"]}])
@pytest.mark.parametrize("spelling", ["K{:03}", "{:05}", "Ann Lee{}", "p{}@mail.example"])
def test_an_id_is_known_by_its_values(spelling, options):
    ids = [spelling.format(who + 100) for who in WHO]
    people = planned({**MEASURES, "x": ids}, **options).people
    assert people.share_rows
    assert (people.count(), people.count(WHO < 3), people.count(np.array([0, 1, 6]))) == (100, 3, 2)
    assert people.count_by_group(np.minimum(WHO, 3) - 1, 4).tolist() == [1, 1, 97, 0]


@pytest.mark.parametrize(("name", "spell"), [("x", "C{}".format), ("customer_id", int)])
def test_an_id_is_found_in_a_table_too_large_to_sample_every_column(name, spell, monkeypatch):
    monkeypatch.setattr(profiling, "_CHEAP_CELLS", 0)
    who = np.arange(4200) % 2100  # None repeats among the first rows.
    frame = {"a": RNG.normal(size=4200), "b": who / 7, name: list(map(spell, who))}
    plan = planned(frame, columns=["a"])
    assert plan.profile.sample.schema.names == ["a", name]
    assert plan.people.count(who < 3) == 3


@pytest.mark.parametrize("rows", [300, 5000])
@pytest.mark.parametrize(
    ("spelling", "people"), [("u{}@x.org", 50), ("K{}", 100), ("Ann Marie Smith{}", 100)]
)
def test_an_id_stays_one_as_its_log_grows(spelling, people, rows):
    measures = {name: RNG.normal(size=rows) for name in "abc"}
    ids = [spelling.format(row % people) for row in range(rows)]
    assert planned({**measures, "x": ids}).people.count() == people


@pytest.mark.parametrize(
    ("of_each_row", "repeated", "ids"),
    [
        ("customer_id", "branch_id", ()),
        ("order_id", "store_id", ()),
        ("order_id", "branch_id", ("branch_id",)),
        ("account_id", "owner", ("owner",)),
        ("student_id", "household_id", ("household_id",)),
    ],
)
def test_the_ids_of_things_count_no_people(of_each_row, repeated, ids):
    frame = {**MEASURES, of_each_row: np.arange(N), repeated: CODES}
    assert planned(frame).people.ids == ids
    assert planned(frame, roles={repeated: "id"}).people.ids == (repeated,)


@pytest.mark.parametrize(
    ("name", "people"), [("target", 100), ("channel", 100), ("label", N), ("category", N)]
)
def test_a_column_of_kinds_counts_no_people_unless_it_may_name_them(name, people):
    assert planned({**MEASURES, name: CODES}, ignore=[name]).people.count() == people


@pytest.mark.parametrize("ignore", [[], ["x"]])
@pytest.mark.parametrize(
    "values",
    [
        WHO * 7,
        [f"{who / 3:.2f}" for who in WHO],
        (np.datetime64("2024-01-01") + WHO).astype(str),
        [f"please send order {who} again" for who in WHO],
        [f"kind {who % 45}" for who in WHO],
        [f"K{row}" for row in range(N)],
    ],
    ids=["counts", "measurements", "dates", "free text", "a category", "an id of each row"],
)
def test_other_columns_leave_each_row_a_person(values, ignore):
    people = planned({**MEASURES, "x": values}, ignore=ignore).people
    assert not people.share_rows
    assert people.count(WHO < 3) == 18


@pytest.mark.parametrize(
    "cells",
    [
        of_the_first_person("OnlyHim", "normal"),
        of_the_first_person("OnlyHim", RNG.choice(["red", "green", "blue"], N)),
        of_the_first_person("bus;OnlyHim", RNG.choice(["bus", "bus;car", "car;tram", "tram"], N)),
        of_the_first_person("don't know, OnlyHim", RNG.choice(["never", "often", "always"], N)),
    ],
    ids=["flag", "category", "choices", "scale"],
)
def test_a_level_of_one_person_is_not_saved_however_many_rows_have_it(cells):
    frame = {**MEASURES, "kind": cells}
    assert "OnlyHim" in saved(planned(frame, columns=list(frame)))
    assert "OnlyHim" not in saved(planned({**frame, "x": CODES}, columns=list(frame)))


def test_a_category_that_has_no_level_of_enough_people_is_left_out():
    towns = [f"town {who // 3}" for who in WHO]
    frame = {**MEASURES, "x": CODES, "town": towns}
    assert planned(frame, columns=["a", "t*"]).left_out["town"] == Because(Cause.NO_COMMON_LEVEL)
    with pytest.raises(covey.InputError, match=r"any one value of 'town'.*x=text"):
        planned(frame, columns=["a", "town"])
    assert "town" in planned(frame, columns=["a", "town"], roles={"x": "text"}).fitted


@pytest.mark.parametrize("usual", ["normal", "Normal or so", "zero"])
def test_a_rolled_up_flag_has_no_level_of_one_id(usual):
    kinds = np.where(np.arange(N) < 5, "OnlyHim", usual)
    plan = planned({**MEASURES, "x": CODES, "kind": kinds}, per="x")
    assert "OnlyHim" not in saved(plan)
    shares = plan.profile.typed_sample.column(f"kind_share_{usual}")
    np.testing.assert_allclose(shares[:2], [1 / 6, 1])


@pytest.mark.parametrize("amounts", [[8123.0], [8123.0, 7345.5, -96.0], [8123.0] * 6])
@pytest.mark.parametrize("per", [None, "x"])
def test_the_amounts_of_a_few_leave_no_trace_in_the_preparation(amounts, per):
    def plan_for(factor):
        refunds = np.r_[np.multiply(amounts, factor), np.zeros(N - len(amounts))]
        return planned({**MEASURES, "x": CODES, "refund": refunds}, per=per)

    plan = plan_for(1)
    assert saved(plan) == saved(plan_for(3))
    assert set(plan.preparation.encoding(plan.profile.typed_sample)[:, -1]) == {0, 1}


@pytest.mark.slow
def test_one_amount_leaves_no_trace_in_the_model(tmp_path):
    def model_for(amount):
        frame = pl.DataFrame({**MEASURES, "refund": np.r_[amount, np.zeros(N - 1)]})
        result = covey.analyze(frame, k=2, out=tmp_path / str(amount))
        assert np.array_equal(covey.load(tmp_path / str(amount)).predict(frame), result.labels)
        model = json.loads((tmp_path / str(amount) / "model.json").read_text())
        return model["preparation"], model["baseline"]

    assert model_for(8123.0) == model_for(977.0)


@pytest.mark.parametrize(
    ("code", "n_people", "is_code"), [(7777, 1, False), (7777, 5, True), (9999, 1, True)]
)
def test_an_unusual_missing_code_needs_enough_people(code, n_people, is_code):
    amounts = np.where(n_people > WHO, code, RNG.normal(50, 5, N))
    frame = {**MEASURES, "x": CODES, "level": amounts}
    encoders = {each.name: each for each in planned(frame).preparation.encoding.columns}
    assert encoders["level"].missing_codes == ((code,) if is_code else ())
    assert (f"[{code}.0]" in saved(planned(frame, per="x"))) == is_code
