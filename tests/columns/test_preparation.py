import datetime
import json

import numpy as np
import polars as pl
import pytest

from covey.engine.sources.budget import Budget
from covey.tables.columns.notes import GivesAway
from covey.tables.columns.planning import plan_table
from covey.tables.columns.preparation import Preparation
from covey.tables.columns.scaling import fit_scaler
from covey.tables.read.table import open_table, table_from_frame
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions
from tests.made_up import customers, passengers

N = 400
RNG = np.random.default_rng(1)
NORMAL = RNG.normal(50, 5, N)


def planned(frame, **options):
    table = table_from_frame(pl.DataFrame(frame))
    return plan_table(table, ColumnOptions(**options), Resources(Budget.of(None)), keep_order=True)


def prepared(plan):
    return plan.preparation.every_row(plan.profile.typed_sample)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("CustomerID", RNG.integers(50, size=N), "id"),
        ("userid", RNG.permutation(10**6)[:N], "id"),
        ("sample", np.r_[1:151, 1:101, 1:151], "id"),
        ("shuffled", RNG.permutation(N) + 1000, "id"),
        ("Account No", RNG.permutation(10**6)[:N], "id"),
        ("area", [f"{z:05}" for z in RNG.integers(20_000, size=N)], "id"),
        ("mobile", RNG.integers(10**9, 10**10, N), "id"),
        ("who", [f"person{n}" for n in range(N)], "id"),
        ("paid", RNG.integers(100, size=N), "number"),
        ("citric acid", RNG.random(N), "number"),
        ("index", RNG.random(N), "number"),
        ("Number of children", RNG.integers(5, size=N), "number"),
        ("salary", np.sort(RNG.permutation(10**5)[:N]), "number"),
        ("price", [f"${v:,.2f}" for v in NORMAL * 100], "number"),
        ("stay", [datetime.timedelta(minutes=v) for v in NORMAL], "number"),
        ("member", RNG.choice(["Yes", "yes ", "No", "NA"], N), "flag"),
        ("member", RNG.random(N) < 0.3, "flag"),
        ("channel", RNG.integers(1, 3, N), "flag"),
        ("Region", RNG.integers(1, 4, N), "category"),
        ("discount", RNG.choice(["None", "Low", "High"], N), "category"),
        ("seen", [f"{day % 28 + 1}/03/2024" for day in range(N)], "date"),
        ("seen", [datetime.date(2024, 1, day % 28 + 1) for day in range(N)], "date"),
        ("order date", RNG.integers(45_000, 45_400, N), "date"),
        ("year", RNG.integers(2007, 2010, N), "date"),
        ("remark", [f"bird number {n // 2} was seen" for n in range(N)], "text"),
        ("tags", [[1, 2]] * N, "text"),
        ("rate", np.full(N, 3.0), "constant"),
        ("isotope", np.where(RNG.random(N) < 0.7, np.nan, NORMAL), "number"),
        ("isotope", np.where(np.arange(N) < 5, NORMAL, np.nan), "mostly empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_roles(name, values, role):
    plan = planned({name: values, "a": NORMAL, "b": NORMAL[::-1]})
    assert plan.roles[name].name == role
    assert (name not in plan.left_out) == (role in ("number", "flag"))


def test_named_columns_are_fitted_on_whatever_their_role(rng):
    plan = planned(customers(rng)[0], columns=["Education", "CustomerID", "Joined"])
    assert plan.preparation.encoding.names == ["Education", "CustomerID", "Joined"]
    assert prepared(plan).shape[1] == 5
    np.testing.assert_allclose(prepared(plan)[:, 3:].std(axis=0), 1)


def test_dates_that_could_be_read_two_ways_are_refused():
    with pytest.raises(ValueError, match="one clear spelling"):
        planned({"seen": ["01/02/2024", "03/04/2024", "05/02/2024"]}, columns=["seen"])


def test_ordinary_numbers_are_just_standardised():
    np.testing.assert_allclose(
        prepared(planned({"a": NORMAL}))[:, 0], (NORMAL - NORMAL.mean()) / NORMAL.std(), atol=1e-12
    )


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_change_nothing(unit, rng):
    frame = pl.DataFrame({"a": NORMAL, "b": rng.lognormal(size=N) * (rng.random(N) < 0.8)})
    np.testing.assert_allclose(prepared(planned(frame * unit)), prepared(planned(frame)), atol=1e-9)


def test_an_outlier_is_clipped_and_does_not_shrink_the_rest():
    rows = prepared(planned({"a": np.r_[NORMAL, 666_666]}))
    assert 4 < rows.max() < 6
    assert rows[:-1].std() > 0.95


def test_a_small_far_group_is_not_clipped():
    values = np.r_[NORMAL, NORMAL[:8] + 500]
    assert not planned({"a": values}).preparation.excess(values[:, None]).worst.any()


def test_a_few_net_refunds_do_not_keep_amounts_from_being_logged(rng):
    spend = rng.lognormal(size=500)
    for refunds, is_logged in ((5, True), (50, False)):
        values = np.r_[spend, np.full(refunds, -3.0)]
        assert (fit_scaler(values, values[:2]).offset is not None) == is_logged


def test_only_skewed_amounts_are_logged(rng):
    columns = {
        "amount": rng.lognormal(size=N),
        "balance": rng.lognormal(size=N) - 1,
        "two groups": np.where(np.arange(N) < 40, 200, 0) + NORMAL,
    }
    scalers = planned(columns).preparation.scaling.scalers
    assert [scaler.offset is not None for scaler in scalers] == [True, False, False]


def test_rare_values_do_not_outweigh_other_columns(rng):
    rare = np.arange(N) < 6
    rows = prepared(planned({"flag": rare * 5 + 1, "count": rare[::-1] * rng.integers(1, 4, N)}))
    assert rows[:, 0].tolist() == rare.tolist()
    assert np.ptp(rows[:, 1]) < 4


@pytest.mark.parametrize(
    ("values", "code", "missing"),
    [
        (NORMAL, -200, True),
        (NORMAL, 9999, True),
        (NORMAL.round(), -1, True),
        (RNG.integers(0, 30, N), -1, False),
        (RNG.integers(0, 99, N), 99, False),
        (NORMAL, 0, False),
    ],
    ids=lambda value: str(value)[:8],
)
def test_codes_for_missing_values(values, code, missing):
    plan = planned({"a": np.r_[values, [code] * 30]})
    assert plan.preparation.encoding.columns[0].missing_codes == (code,) * missing
    assert (abs(prepared(plan)[-1, 0]) < 0.2) == missing


def test_missing_numbers_are_filled_from_similar_rows(rng):
    kind = rng.integers(3, size=900)
    rows = np.array([[0, 0, 20], [10, 20, 0], [20, 10, 10]])[kind] + rng.normal(size=(900, 3))
    holed = np.where(rng.integers(8, size=(900, 1)) == np.arange(3), np.nan, rows)
    plan = planned(holed)
    assert abs(plan.preparation.scaling.undo(prepared(plan)) - rows).max() < 6


def test_a_category_has_one_unit_of_weight_however_many_levels(rng):
    plan = planned({"few": rng.choice(list("abc"), N), "many": rng.choice(list("abcdefghij"), N)})
    rows = prepared(plan)
    assert rows[:, :3].sum(axis=1).tolist() == rows[:, 3:].sum(axis=1).tolist() == [1] * N


def test_numbers_as_given(rng):
    rows = np.c_[rng.lognormal(size=N) ** 3, np.ones(N), rng.integers(2, size=N) * 7]
    frame = pl.DataFrame(rows).with_columns(word=rng.choice(["a", "b"], N))
    assert np.array_equal(prepared(planned(frame, scale=False)), rows)


def test_principal_components(rng):
    angles = np.arange(6) / 2  # so that no column repeats another
    rows = rng.normal(size=(N, 2)) @ [np.cos(angles), np.sin(angles)] + 0.01 * rng.normal(
        size=(N, 6)
    )
    scaled = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    left, lengths, _ = np.linalg.svd(scaled, full_matrices=False)
    np.testing.assert_allclose(
        abs(prepared(planned(rows, pca=0.99))), abs(left * lengths)[:, :2], atol=1e-9
    )
    white = prepared(planned(rows, pca=3, whiten=True))
    np.testing.assert_allclose(white.T @ white / N, np.eye(3), atol=1e-9)


def test_columns_that_give_the_outcome_away(rng):
    frame, _ = passengers(rng)
    frame = frame.with_columns(
        alive=pl.when(pl.col("survived") == 1).then(pl.lit("yes")).otherwise(pl.lit("no")),
        payout=(1 - pl.col("survived")) * rng.lognormal(size=len(frame)),
        fitness=pl.col("survived") * 3 + rng.normal(size=len(frame)),
    )
    plan = planned(frame, compare=["survived"])
    leaks = {name for name, reason in plan.left_out.items() if isinstance(reason, GivesAway)}
    assert leaks == {"boat", "body", "alive", "payout"}
    assert plan.preparation.encoding.names == ["pclass", "sex", "age", "fare", "fitness"]


def test_a_preparation_survives_json(rng):
    plan = planned(customers(rng)[0], columns=["Income", "Spend", "Education"], pca=3)
    back = Preparation.from_json(json.loads(json.dumps(plan.preparation.to_json())))
    values = plan.profile.typed_sample
    assert np.array_equal(back.every_row(values), prepared(plan))


def test_the_sample_is_fair_and_the_same_in_any_format(tmp_path, monkeypatch, rng):
    monkeypatch.setattr("covey.tables.read.formats.parquet.segment_bytes", lambda _: 1)
    frame = pl.DataFrame({"a": np.sort(rng.normal(size=120_000)), "b": np.zeros(120_000)})
    frame[77_777, "b"] = 5
    frame.write_csv(tmp_path / "t.csv")
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=7000)
    text, stored = (
        plan_table(open_table(tmp_path / name), ColumnOptions(), Resources(Budget.of(None)))
        for name in ("t.csv", "t.parquet")
    )
    assert text.preparation.to_json() == stored.preparation.to_json()
    assert text.fitted == ["a", "b"]
    rows = text.profile.sample_rows
    assert np.array_equal(text.profile.typed_sample.column("a"), frame["a"][rows])
    np.testing.assert_allclose(np.bincount(rows // 30_000) / len(rows), 0.25, atol=0.01)


@pytest.mark.parametrize("comma", [False, True])
def test_wide_text_is_read_as_narrow_text_is(comma, tmp_path, rng):
    rows = np.where(rng.random((50, 300)) < 0.02, np.nan, rng.normal(size=(50, 300)).round(2))
    frame = pl.DataFrame(rows).fill_nan(None).with_columns(word=rng.choice(["a", "b"], 50))
    frame.write_csv(tmp_path / "t.csv", separator=";", decimal_comma=comma)
    plan = plan_table(
        open_table(tmp_path / "t.csv"), ColumnOptions(), Resources(Budget.of(None)), keep_order=True
    )
    assert plan.preparation.to_json() == planned(frame).preparation.to_json()


def test_a_column_is_typed_by_all_its_rows(tmp_path, rng):
    late = ["unknown"] * 2500 + rng.integers(90, size=20_000).astype(str).tolist()
    words = [""] * 2500 + rng.choice(["yes", "no"], 20_000).tolist()
    pl.DataFrame({"late": late, "words": words}).write_csv(tmp_path / "t.csv")
    plan = plan_table(
        open_table(tmp_path / "t.csv"), ColumnOptions(), Resources(Budget.of(None)), keep_order=True
    )
    assert [role.name for role in plan.roles.values()] == ["number", "flag"]
