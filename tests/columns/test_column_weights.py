"""How much say each column has: unrelated columns, repeated facts, and patterns of blanks."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import covey
from covey.tables.columns import dependence

N = 300
GROUP = np.arange(N) % 3
UNRELATED = ["bands", "skewed", "form", "area"]


def answers(rng, spread=0.9):
    means = (np.roll([4.3, 2, 2], shift)[GROUP] for shift in range(5))
    ratings = (rng.normal(each, spread).round().clip(1, 5) for each in means)
    return pd.DataFrame({f"q{at}": each for at, each in enumerate(ratings)})


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def survey(rng):
    return answers(rng).assign(
        bands=rng.choice([100_000, 900_000], N) + rng.integers(0, 500, N),
        skewed=rng.lognormal(1, 0.6, N),
        form=rng.integers(1, 3, N),
        area=rng.choice(rng.integers(100, 999, 40), N) + 0.5,
    )


def weights_of(frame, **options):
    return covey.TablePreparer(**options).fit(frame).column_weights_


def lowered(frame, **options):
    weights = weights_of(frame, **options)
    return {name for name in frame if weights.get(name, 0) < 1 and frame[name].nunique() > 1}


def uses_of(frame, **options):
    result = covey.analyze(frame, k=3, report=False, **options)
    return {use.name: use for use in result.findings.columns}


def variables_of(*columns):
    """Each is one row of values, or a category's row for each level."""
    ranks = np.array(list(map(dependence.centred_ranks, np.vstack(columns))))
    return dependence.Variables(ranks, np.array([len(np.atleast_2d(each)) for each in columns]))


def test_squared_correlations_agree_with_scipy(rng):
    from scipy.stats import kruskal, spearmanr

    first = rng.normal(GROUP).round()
    second = rng.lognormal(first / 2)
    variables = variables_of(first, second, np.arange(3)[:, None] == GROUP)
    found = dependence.between(variables, variables)
    assert found.squared_correlations[0, 1] == pytest.approx(spearmanr(first, second)[0] ** 2)
    between_groups = kruskal(*(second[group == GROUP] for group in range(3))).statistic
    assert found.squared_correlations[1, 2] == pytest.approx(between_groups / (N - 1))
    assert found.freedom[2].tolist() == [2, 2, 4]


def test_two_rare_flags_that_meet_once_are_not_related():
    flags = variables_of(np.arange(N) < 2, np.isin(np.arange(N), [1, 2]))
    found = dependence.between(flags, flags)
    assert found.squared_correlations[0, 1] > 0.2
    assert found.beyond_chance(0.01)[0, 1] == 0


def test_unrelated_columns_do_not_make_the_groups(survey):
    result = covey.analyze(survey, k=3, report=False)
    assert adjusted_rand_score(GROUP, result.labels) > 0.85
    uses = {use.name: use for use in result.findings.columns}
    assert [name for name, use in uses.items() if use.weight != 1] == UNRELATED
    assert uses["skewed"].weight == 0.02
    assert uses["skewed"].weight_reason == "unrelated to the other columns"
    assert (uses["form"].fitted, uses["form"].reason) == (False, "unrelated to the other columns")
    assert "bands, skewed, form and area are unrelated" in result.findings.guesses[0]


def test_a_dependence_with_no_trend_counts(survey, rng):
    angle = rng.uniform(0, 2 * np.pi, N)
    assert lowered(survey.assign(x=np.cos(angle), y=np.sin(angle))) == set(UNRELATED)


def test_a_u_shape_counts_for_both_columns(survey, rng):
    age = rng.uniform(-1, 1, N)
    assert lowered(survey.assign(x=age, y=rng.normal(age**2, 0.2))) == set(UNRELATED)


def test_a_category_is_judged_by_all_its_levels_together(survey, rng):
    shop = np.arange(N) // 25
    frame = survey.assign(shop=[f"shop {at}" for at in shop], size=rng.normal(shop % 2))
    assert uses_of(frame, weight={"shop": 1})["size"].weight == 1


@pytest.mark.parametrize("decimals", [0, 6])
def test_a_column_with_a_valley_keeps_its_say(survey, rng, decimals):
    own = rng.normal(rng.choice([30, 60], N), 4).round(decimals)
    assert lowered(survey.assign(own=own)) == set(UNRELATED)


def test_a_few_rows_do_not_show_that_an_amount_is_unrelated(rng):
    few = pd.DataFrame({name: rng.normal(GROUP[:45], 0.2) for name in "abc"})
    few = few.assign(sales=rng.lognormal(5, 0.7, 45), other=rng.lognormal(5, 0.7, 45))
    assert lowered(few) == {"other"}


def test_a_flag_that_few_rows_have_is_not_taken_for_unrelated(survey, rng):
    assert lowered(survey.assign(rare=rng.permutation(N) < 7)) == set(UNRELATED)


def test_columns_that_the_user_names_keep_their_say(survey):
    assert not lowered(survey, columns=list(survey))
    uses = uses_of(survey, weight={"form": 1, "skewed": 0.5})
    assert [uses[name].weight for name in UNRELATED] == [0.02, 0.5, 1, 0.02]


def test_chance_picks_no_columns(rng):
    for rows in [40, 100, 400] * 5:
        numbers = rng.normal(size=(rows, 8))
        numbers[:, :3] = numbers[:, :3] > 1.6
        assert not lowered(pd.DataFrame(numbers).add_prefix("c"))


def test_copies_of_rows_are_no_evidence(rng):
    frame = pd.DataFrame(rng.normal(size=(60, 8))).add_prefix("c")
    assert not lowered(pd.concat([frame] * 20))


@pytest.mark.slow
def test_weights_make_no_groups_of_correlated_ratings(rng):
    numbers = rng.normal(size=(1000, 7))
    numbers[:, :3] = (3 + 0.8 * (numbers[:, :3] + rng.normal(size=(1000, 1)))).round().clip(1, 5)
    result = covey.analyze(pd.DataFrame(numbers).add_prefix("c"), report=False)
    assert result.findings.verdict == "none"


@pytest.mark.parametrize("options", [{"method": "gaussian-mixture"}, {"pca": 3, "whiten": True}])
def test_where_weights_do_nothing_unrelated_columns_only_describe(survey, options):
    uses = uses_of(survey, **options)
    assert [name for name, use in uses.items() if not use.fitted] == UNRELATED


def test_numbers_as_given_are_not_weighed(survey):
    assert not lowered(survey, scale=False)


def test_rows_of_no_weight_relate_no_columns(survey):
    unweighted = survey.assign(skewed=survey.q0 + survey.skewed / 9, times=0)
    frame = pd.concat([survey.assign(times=1), unweighted], ignore_index=True)
    assert uses_of(frame, row_weight="times")["skewed"].weight == 0.02
    assert uses_of(frame, ignore="times")["skewed"].weight == 1


def test_the_order_of_rows_and_columns_changes_no_weight(rng):
    common = rng.normal(size=(5000, 1))
    # Some of these are so near the threshold that another sample of the rows would tip them.
    slopes = np.r_[[1] * 30, np.linspace(0.15, 0.35, 25)]
    frame = pd.DataFrame(common * slopes + rng.normal(size=(5000, 55))).add_prefix("c")
    weights = weights_of(frame)
    assert set(weights.values()) == {0.02, 1}
    assert weights_of(frame.sample(frac=1, random_state=0).iloc[:, ::-1]) == weights


def test_copies_share_one_vote(rng):
    metres = rng.normal(10 * GROUP + 50, 4)
    frame = answers(rng).assign(metres=metres, feet=(metres * 3.28).round(1))
    uses = uses_of(frame)
    assert [use.weight for use in uses.values()] == [1, 1, 1, 1, 1, 0.5, 0.5]
    assert uses["feet"].weight_reason == "repeats metres"


def test_a_copy_is_no_sign_that_the_other_columns_are_unrelated(rng):
    frame = pd.DataFrame(rng.normal(size=(N, 4))).add_prefix("c")
    assert lowered(frame.assign(twice=2 * frame.c0)) == {"c0", "twice"}


@pytest.fixture
def services(rng):
    frame = pd.DataFrame({"line": np.array(["none", "copper", "fibre"])[GROUP]})
    for name in ("backup", "films", "support"):
        has_it = rng.random(N) < 0.4 * GROUP
        frame[name] = np.where(GROUP == 0, "offline", np.where(has_it, "taken", "declined"))
    return frame.replace("none", "dial")


def test_a_level_that_many_columns_have_counts_once(services):
    names = covey.TablePreparer().fit(services).get_feature_names_out().tolist()
    assert "line: dial" in names
    assert len(names) == 9
    assert "offline counted once, in line" in uses_of(services)["films"].treatment


def test_a_category_under_two_spellings_counts_once(services):
    frame = services.assign(kind=services.line.str[:2] + "x")
    assert len({"line", "kind"} & set(covey.TablePreparer().fit(frame).columns_)) == 1


@pytest.fixture
def two_forms(rng):
    is_asked = rng.random(N) < 0.6
    attitude = rng.normal(size=N)
    extra = {f"b{at}": np.where(is_asked, rng.normal(attitude), np.nan) for at in range(8)}
    return answers(rng).assign(**extra, phase=np.where(is_asked, "A", "B"))


def test_groups_come_from_the_questions_that_all_were_asked(two_forms):
    result = covey.analyze(two_forms, k=3, report=False)
    assert result.findings.unplaced == 0
    assert adjusted_rand_score(GROUP, result.labels) > 0.85
    assert "blank in the same rows" in result.findings.left_out["b0"]
    assert uses_of(two_forms, weight={"b*": 1})["b0"].fitted


def test_questions_that_some_skipped_stay_if_little_else_was_asked(two_forms):
    assert "b0" in weights_of(two_forms.drop(columns=["q1", "q2", "q3", "q4"]))


def spending(rng, blanks_follow_amounts):
    usual = np.arange(9) // 3 == GROUP[:, None]
    amounts = np.where(usual, 70, 10) * rng.lognormal(0, 0.3, usual.shape)
    chances = np.where(usual, 0.95, 0.3) if blanks_follow_amounts else 0.6
    amounts[rng.random(usual.shape) > chances] = np.nan
    return pd.DataFrame(amounts).add_prefix("spend")


def test_the_blanks_of_a_pivot_table_are_zeros(rng):
    frame = spending(rng, blanks_follow_amounts=True)
    result = covey.analyze(frame, k=3, report=False)
    assert adjusted_rand_score(GROUP, result.labels) > 0.95
    assert all("blanks taken as 0" in use.treatment for use in result.findings.columns)
    declared = uses_of(frame, role={"spend*": "number"})
    assert not any("blanks taken as 0" in use.treatment for use in declared.values())


def test_amounts_that_are_missing_at_random_are_no_zeros(rng):
    uses = uses_of(spending(rng, blanks_follow_amounts=False))
    assert not any("blanks taken as 0" in use.treatment for use in uses.values())


@pytest.mark.parametrize("table", ["survey", "services", "pivot"])
def test_a_saved_model_keeps_what_was_found(table, request, rng, tmp_path):
    frame = spending(rng, True) if table == "pivot" else request.getfixturevalue(table)
    result = covey.analyze(frame, k=3, report=False, out=tmp_path)
    model = covey.load(tmp_path / "model.json")
    assert np.array_equal(model.predict(frame), result.labels)
    saved = json.loads((tmp_path / "model.json").read_text(encoding="utf-8"))
    expected = {"bands", "skewed", "area", "form"} if table == "survey" else set()
    assert saved["preparation"]["found_weights"].keys() == expected
