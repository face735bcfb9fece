import numpy as np
import polars as pl
import pytest
from scipy import stats

import covey
from covey.engine.stats.moments import Moments
from covey.wording import figure, percent
from tests.made_up import customers
from tests.samples import same_groups


@pytest.fixture(scope="module")
def found():
    frame, truth = customers(np.random.default_rng(3))
    result = covey.analyze(frame, 3, compare="Response")
    assert same_groups(np.delete(result.labels, 7), np.delete(truth, 7))
    return frame.with_columns(group=result.labels), result.findings


def test_names_and_traits_are_in_the_tables_own_terms(found):
    frame, findings = found
    assert findings.groups[0].name == "Low spend and deals"
    assert "high deals" in findings.groups[1].name.replace("High", "high")
    for group in findings.groups:
        members = frame.filter(pl.col("group") == group.number)
        assert (group.size, group.stability_reading) == (len(members), "highly stable")
        assert {"Deals"} < {trait.column for trait in group.traits} <= {"Income", "Spend", "Deals"}
        for trait in group.traits:
            assert trait.value == pytest.approx(members[trait.column].mean())
            assert trait.overall == pytest.approx(frame[trait.column].mean())
        for row in group.typical:
            assert frame[row.number - 1, "group"] == group.number
            assert frame[row.number - 1, "CustomerID"] == row.cells["CustomerID"]


def test_every_column_is_accounted_for(found):
    frame, findings = found
    uses = {use.name: use for use in findings.columns}
    assert list(uses) == frame.columns[:-1]
    assert findings.fitted == ["Income", "Spend", "Deals"]
    assert uses["Complained"].reason == "unrelated to the other columns"
    assert uses["Spend"].treatment == ["logged, being skewed"]
    filled, clipped = uses["Income"].treatment
    assert filled.startswith(f"{frame['Income'].null_count()} missing, filled from similar rows")
    assert clipped.startswith("1 clipped, being above")
    assert [(o.row, o.column, o.shown) for o in findings.outliers] == [(8, "Income", "666,666")]


def test_shares_have_wilsons_interval(found):
    frame, findings = found
    (outcome,) = findings.outcomes
    for number, estimate in enumerate(outcome.groups):
        hits = frame.filter(pl.col("group") == number)["Response"]
        interval = stats.binomtest(hits.sum(), len(hits)).proportion_ci(method="wilson")
        assert (estimate.count, estimate.value, estimate.low, estimate.high) == pytest.approx(
            (len(hits), hits.mean(), *interval)
        )


def test_means_have_students_interval(rng):
    frame, _ = customers(rng, 60)
    result = covey.analyze(frame, 3, compare="Income", report=False)
    for number, estimate in enumerate(result.findings.outcomes[0].groups):
        known = frame["Income"].filter(result.labels == number).drop_nulls().to_numpy()
        interval = stats.ttest_1samp(known, 0).confidence_interval()
        assert (estimate.low, estimate.high) == pytest.approx(tuple(interval))


def test_rules_do_what_they_say(rng):
    kind = rng.integers(3, size=600)
    frame = pl.DataFrame(rng.normal(np.array([[0, 0], [9, 0], [9, 9]])[kind]), ["a", "b"])
    result = covey.analyze(frame, 3)
    rules = result.findings.rules
    assert (len(rules.rules), rules.accuracy) == (3, 1)
    assert 0.55 < rules.best_column_accuracy < 0.8
    for rule in rules.rules:
        where = " and ".join(rule.conditions).replace("\u2264", "<=")
        met = frame.select(pl.sql_expr(where)).to_series().to_numpy()
        assert np.array_equal(met, result.labels == rule.group)


def test_names_that_would_be_alike_give_values():
    result = covey.analyze([[1], [1.2], [5], [6], [7], [50.0], [52]] * 5, 3, report=False)
    assert set(result.names) == {"x0 averaging 6.0", "x0 averaging 1.1", "Very high x0"}


def test_a_table_of_categories(rng):
    kind = rng.integers(3, size=600)
    answers = np.where(rng.random((6, 600)) < 0.9, kind, rng.integers(3, size=(6, 600)))
    frame = pl.DataFrame(
        {f"q{n}": np.array(["no", "some", "yes"])[a] for n, a in enumerate(answers)}
    )
    result = covey.analyze(frame, 3)
    assert sum(np.bincount(kind[result.labels == g]).max() for g in range(3)) > 590
    assert sorted(map(set, result.findings.centres), key=min) == [{"no"}, {"some"}, {"yes"}]


def test_figures_of_a_large_table_cover_all_rows(rng):
    rows = rng.normal(size=(70_000, 2)) + 9 * rng.integers(2, size=(70_000, 1))
    rows[66_000, 1], rows[5] = 1e4, np.nan
    result = covey.analyze(rows, 2, report=False)
    assert (result.findings.outliers[0].row, result.findings.unplaced) == (66_001, 1)
    means = [rows[result.labels == group].mean(axis=0) for group in range(2)]
    np.testing.assert_allclose(result.findings.centres, means)


def test_moments_merge_far_from_the_origin(rng):
    values, labels = 1.8e9 + rng.normal(size=(100, 1)), np.arange(100) // 70
    merged = (
        Moments.of(values[:30], labels[:30], 3) + Moments.of(values[30:], labels[30:], 3)
    ).pooled()
    assert merged.squares[0, 0] == pytest.approx(100 * values.var(), rel=1e-5)


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (52247.3, 0, "52,247"),
        (1968.84, 3, "1968.8"),
        (0.99675, 0.001, "0.9968"),
        (-1e-9, 0, "-1e-09"),
    ],
)
def test_figures(value, spread, text):
    assert figure(value, spread) == text


def test_percentages_never_round_to_none_or_all():
    assert list(map(percent, (0, 0.001, 0.999, 1))) == ["0%", "<1%", ">99%", "100%"]
