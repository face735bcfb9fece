"""What the values show of a column, whatever it is called."""

import numpy as np
import polars as pl
import pytest

import covey
from covey.tables.read.numbers import are_numbers
from tests.columns.test_preparation import planned, prepared

N = 300
RNG = np.random.default_rng(2)
NOISE = {"a": RNG.normal(size=N), "b": RNG.normal(size=N)}
IN_RUNS = np.repeat(np.arange(60), 5)


def role_of(values, name="v", others=NOISE):
    return planned({name: values, **others}).roles[name].name


def traits_of(groups, rng):
    """Two measurements in which the rows of a group are alike."""
    means = rng.normal(size=(2, groups.max() + 1))
    return dict(zip("ab", means[:, groups] + rng.normal(0, 0.3, (2, N)), strict=True))


@pytest.mark.parametrize(
    ("values", "role"),
    [
        (IN_RUNS + 1, "id"),
        (np.tile(np.arange(1, 150, 3), 6), "id"),
        (np.repeat([1, 2, 3, 4], 75), "category"),
        (np.tile(np.arange(1, 7), 50), "category"),
        (np.repeat([10, 20, 30, 40], 75), "number"),
        (np.repeat([1, 2, 4, 8, 16], 60), "number"),
        (np.sort(RNG.poisson(0.8, N)), "number"),
        (np.sort(RNG.integers(20, 70, N)), "number"),
        (RNG.integers(1, 8, N), "number"),
    ],
    ids=["panel", "cycle", "site", "plot", "dose", "doubling", "count", "age", "rating"],
)
def test_an_even_numbering_that_lists_the_rows_is_a_code(values, role):
    assert role_of(values) == role


def test_a_rating_that_the_table_is_sorted_by_stays_a_number(rng):
    rating = np.sort(rng.integers(1, 6, N))
    assert role_of(rating, others=NOISE | {"spend": rating + rng.normal(0, 2, N)}) == "number"
    sites = np.array([0, 2, -1, 3, 0, 1])[rating] + rng.normal(size=N)
    assert role_of(rating, others={"row": np.arange(N), "yield": sites}) == "category"

    questions = pl.DataFrame(rng.integers(1, 6, (N, 4)), schema=list("abcd")).sort("a", "b")
    plan = planned(questions.to_dict())
    assert {role.name for role in plan.roles.values()} == {"number"}


@pytest.mark.parametrize(("counts", "role"), [([70, 60, 170], "number"), ([100] * 3, "category")])
def test_three_sorted_steps_that_others_follow_are_classes_only_if_equal_in_size(counts, role, rng):
    step = np.repeat([1, 2, 3], counts)
    assert role_of(step, others={"fare": rng.normal(-step)}) == role


def test_the_week_of_a_trial_is_a_measurement_if_growth_follows_it(rng):
    week = np.tile(np.arange(1, 13), 25)
    assert role_of(week, others={"weight": 5 * week + rng.normal(0, 4, N)}) == "number"


@pytest.mark.parametrize(("count", "role"), [(15, "category"), (40, "id")])
def test_numbers_whose_order_tells_nothing_are_codes(count, role, rng):
    groups = rng.integers(count, size=N)
    assert role_of(groups + 1, others=traits_of(groups, rng)) == role
    trends = {"a": groups + rng.normal(size=N), "b": (groups - count / 2) ** 2}
    assert role_of(groups + 1, others=trends) == "number"


def test_a_measurement_of_each_subject_is_no_code_but_its_key_is(rng):
    traits = traits_of(IN_RUNS, rng)
    assert role_of(rng.integers(20, 80, 60)[IN_RUNS], others=traits) == "number"
    assert role_of(np.sort(4000 + rng.permutation(900)[:60])[IN_RUNS], others=traits) == "id"


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("s020", RNG.integers(1981, 2017, N), "date"),
        ("t", 1969 + np.arange(N) / 12, "date"),
        ("year found", RNG.integers(1600, 1900, N), "date"),
        ("birth_month", RNG.integers(1, 13, N), "date"),
        ("height", RNG.normal(1750, 90, N).round(), "number"),
        ("visits_last_month", RNG.poisson(2, N) + 1, "number"),
        ("day", RNG.poisson(90, N), "number"),
        ("partyId", RNG.integers(1, 8, N), "category"),
        ("partyId", RNG.choice(["Left", "Right", "Centre"], N), "category"),
        ("amount paid", RNG.lognormal(10, 1, N).round(), "number"),
        ("views_num", RNG.lognormal(10, 1, N).round(), "number"),
        ("percent_complete", RNG.random(N), "number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_name_counts_only_beside_values_that_bear_it_out(name, values, role):
    assert role_of(values, name) == role


def test_a_common_stray_word_leaves_a_measurement(rng):
    cells = np.where(rng.random(N) < 0.35, "trace", rng.lognormal(size=N).round(2).astype(str))
    assert role_of(cells) == "number"


def test_sparse_measurements_cost_no_row_its_group(rng):
    sparse = {f"s{at}": np.where(rng.random(N) < 0.2, NOISE["a"], np.nan) for at in range(8)}
    plan = planned(NOISE | sparse)
    assert 2 < len(plan.fitted) < 10
    assert len(plan.preparation.placeable_rows(plan.profile.typed_sample)) == N


def test_a_few_measurements_that_are_blank_in_the_same_rows_stay(rng):
    rows = rng.normal(size=(N, 1)) + rng.normal(size=(N, 11))
    rows[: N // 2, :3] = np.nan
    assert len(planned(rows).fitted) == 11


def test_99_is_a_code_only_beside_a_like_question(rng):
    first, second = rng.choice([1, 2, 3, 4, 5, 99], (2, N), p=[0.3, 0.3, 0.2, 0.1, 0.07, 0.03])
    for others, codes in [(NOISE, ()), ({"w": second}, (99,)), ({"w": second.clip(1, 5)}, (99,))]:
        assert (
            planned({"v": first, **others}).preparation.encoding.columns[0].missing_codes == codes
        )


@pytest.mark.parametrize(
    ("word", "levels", "elsewhere", "is_level"),
    [
        ("na", ["nike", "puma"], "x", True),
        ("Na", ["Cl", "K"], "x", True),
        ("NA", ["EU", "AS", "AF"], "NA", True),
        ("na", ["nike", "puma"], "na", False),
        ("na", ["yes", "no"], "x", False),
        ("NA", ["F", "M"], "x", False),
        ("n/a", ["nike", "puma"], "x", False),
    ],
)
def test_a_missing_word_among_words_needs_evidence(word, levels, elsewhere, is_level, rng):
    frame = {"v": rng.choice([word, *levels], N), "w": rng.choice([elsewhere, "p", "q"], N)}
    plan = planned(frame, columns=["v", "w"])
    encoder = plan.preparation.encoding.columns[0]
    assert (word in encoder.levels) == is_level
    assert np.isfinite(encoder.encode(plan.profile.typed_sample)).all() == is_level
    assert np.isfinite(prepared(plan)).all()


def test_a_saved_model_knows_the_brand(tmp_path, rng):
    frame = pl.DataFrame({"brand": rng.choice(["na", "nike", "puma"], N)})
    result = covey.analyze(frame, 3, report=False, out=tmp_path / "out")
    assert covey.load(tmp_path / "out").predict(frame).tolist() == result.labels.tolist()
    assert len(set(zip(frame["brand"], result.labels, strict=True))) == 3
    assert result.labels.min() == 0


def test_north_dakota_is_no_limit_of_detection():
    assert role_of(["38", *["ND"] * 269, *["MN"] * 30]) in ("category", "flag")
    assert not any(are_numbers(["MN", "ND", "SD"]))
