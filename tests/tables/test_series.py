"""Series in a table: how they are grouped, named and checked."""

import datetime

import numpy as np
import polars as pl
import pytest

from covey.engine.scores.rand_index import adjusted_rand_index
from covey.errors import InputError
from covey.tables.privacy import shareable
from tests.joint_tables import (
    ACROSS,
    GROUP,
    N,
    fit,
    is_planted,
    meters,
    names,
    weekly_sales,
    with_cells,
)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


def test_curves_are_named_by_their_peak_trend_or_season():
    assert names(fit(meters())) == ["Peak at 07:00", "Peak at 13:00", "Peak at 20:00"]
    assert names(fit(weekly_sales(), **ACROSS)) == ["Rising", "Falling", "Peak in December"]


def test_the_level_describes_the_groups_unless_it_is_asked_to_count():
    result = fit(meters())
    (line,) = result.findings.profile.used_as("describing")
    assert line.values[-1] == pytest.approx(meters().to_numpy().mean())

    tiers = meters().select(pl.all() * np.where(np.arange(N) < N // 2, 1, 1e4))
    assert is_planted(fit(tiers).labels)
    labels = fit(tiers, 6, with_level=True).labels
    assert not set(labels[: N // 2]) & set(labels[N // 2 :])


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3, 7, 20])
def test_curves_of_one_shape_are_grouped_by_level_and_not_by_their_noise(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(np.array([40, 65, 90])[GROUP, None], 4, (N, 10))
    result = fit(pl.DataFrame(values, [f"week {n}" for n in range(10)], orient="row"), None)
    assert names(result) == [f"{size} average level" for size in ("Low", "Medium", "High")]
    assert len(set(result.labels)) == 3
    assert "their level counts too" in " ".join(result.findings.advice)


def test_groups_that_each_peak_in_their_own_period_are_no_noise(rng):
    values = (1 + 0.3 * np.eye(3)[GROUP]) * rng.lognormal(0, 1, (N, 1))
    frame = pl.DataFrame(values, ["a", "b", "c"], orient="row")
    assert is_planted(fit(frame, role="*=series").labels)


def test_curves_that_fall_below_zero_have_shapes_too():
    values = meters().to_numpy()
    centred = values - 1.2 * values.mean(axis=1, keepdims=True)
    assert is_planted(fit(pl.DataFrame(centred, meters().columns, orient="row")).labels)


def test_gaps_in_a_curve_are_filled_from_its_other_periods(rng):
    values = meters().to_numpy().copy()
    values[rng.random(values.shape) < 0.1] = np.nan
    values[0, 4:] = np.nan
    labels = fit(pl.DataFrame(values, meters().columns, orient="row")).labels
    assert labels[0] == -1
    assert adjusted_rand_index(labels[1:], GROUP[1:]) == 1


def test_a_shared_page_has_no_curve_of_one_person():
    result = fit(with_cells(meters(), 0, **{"03:00": 1e4}), 4)
    (curves,) = shareable(result.findings).portraits
    assert (result.sizes[3], result.groups[3].name) == (1, "Group 3")
    assert np.isnan([curves.means[3], curves.lows[3], curves.highs[3]]).all()


def test_a_long_table_is_pivoted_as_polars_pivots_it(tmp_path):
    log = weekly_sales().sample(fraction=0.98, shuffle=True, seed=0)
    fit(log, **ACROSS).save(tmp_path, "parquet")
    labelled = pl.read_parquet(tmp_path / "labelled.parquet")
    expected = log.pivot("week", index="store", values="sales", sort_columns=True)
    made = labelled.select(pl.col("^sales 20.*$"))
    assert made.columns == [f"sales {name}" for name in expected.columns[1:]]
    np.testing.assert_allclose(made.to_numpy(), expected.drop("store").to_numpy())


def test_a_month_of_five_weeks_is_no_peak(tmp_path):
    log = weekly_sales().with_columns(month=pl.col("week").dt.strftime("%B"))
    fit(log, per="store", across="month").save(tmp_path, "parquet")
    made = pl.read_parquet(tmp_path / "labelled.parquet").select(pl.col("^sales [A-Z].*$"))
    expected = log.pivot("month", index="store", values="sales", aggregate_function="mean")
    np.testing.assert_allclose(made.to_numpy(), expected.drop("store").to_numpy())


def test_a_row_for_each_id_and_period_suggests_a_series():
    log = weekly_sales().with_columns(staff=pl.col("sales").sqrt())
    assert "per='store' across='week'" in " ".join(fit(log).findings.advice)
    scattered = log.sample(fraction=0.3, seed=0)
    assert "across" not in " ".join(fit(scattered).findings.advice)


def test_scattered_purchases_are_gathered_into_periods_that_most_customers_have(rng):
    customer = rng.integers(N, size=3000)
    days = rng.normal(np.array([60, 180, 300])[GROUP[customer]], 35).astype(int) % 365
    dates = [datetime.date(2023, 1, 1) + datetime.timedelta(int(n)) for n in days]
    log = pl.DataFrame({"customer_id": customer, "date": dates}).sort("customer_id")
    result = fit(log, per="customer_id", across="date")
    assert is_planted(result.labels)
    assert "Made a series of count, added up for each month of date." in result.findings.notes


def test_a_later_log_must_have_most_of_the_fitted_periods():
    result = fit(weekly_sales(), **ACROSS)
    later = weekly_sales(1)
    assert is_planted(result.predict(later.filter(pl.col("week").dt.day() > 7)))
    with pytest.raises(InputError, match=r"104 periods, from 2023-01-06 .* only 0"):
        result.predict(later.with_columns(pl.col("week").dt.offset_by("3y")))


def test_of_several_measures_that_are_no_amounts_one_must_be_named():
    log = weekly_sales().rename({"sales": "load"}).with_columns(heat=pl.col("load").sqrt() % 7)
    with pytest.raises(InputError, match="could each be the series"):
        fit(log, **ACROSS)
    assert is_planted(fit(log, role="load=series", **ACROSS).labels)
    assert is_planted(fit(log, columns="load", **ACROSS).labels)


def test_a_series_of_mostly_zeros_has_a_group_for_each_period_at_most(rng):
    is_active = rng.random((900, 8)) < 0.2
    spend = is_active * rng.lognormal(4, 0.2, is_active.shape)
    frame = pl.DataFrame(spend, schema=[f"week {number}" for number in range(1, 9)])
    result = fit(frame, None, role="week*=series")
    assert len(result.groups) <= 9
    assert "80% of the values are 0" in str(result)
    assert "at most 9 were allowed" in str(result)
    assert len(fit(frame, None, role="week*=series", k_max=60).groups) > 9
