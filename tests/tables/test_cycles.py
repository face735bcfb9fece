"""Cycles in a table: how they are grouped, named and checked."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import circmean

import covey
from covey.cli.main import run
from tests.joint_tables import (
    GROUP,
    N,
    by_planted_group,
    fit,
    is_planted,
    names,
    winds,
    with_cells,
)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


def test_the_average_of_a_cycle_is_its_circular_mean():
    result = covey.analyze(winds(), 3)
    (line,) = (line for line in result.findings.profile.lines if line.column == "wind_dir")
    north = by_planted_group(result, line.values)[0]
    assert min(north, 360 - north) < 5
    assert by_planted_group(result, result.findings.centres)[0][0] == pytest.approx(north)
    assert result.findings.rules.accuracy > 0.95


def test_a_name_has_no_column_that_the_groups_share(rng):
    result = fit(winds().with_columns(speed=rng.normal(9, 1, N)), None)
    assert is_planted(result.labels)
    assert not any("speed" in name for name in names(result))


def test_months_and_times_of_day_wrap_round(rng):
    months = (np.array([12, 4, 8])[GROUP] + rng.integers(-1, 2, N) - 1) % 12 + 1
    result = fit(pl.DataFrame({"month": months}), role="month=cycle:12")
    assert by_planted_group(result, result.findings.centres)[0][0] == pytest.approx(12, abs=0.4)

    minutes = rng.normal(480 * GROUP, 5).astype(int) % 1440
    times = pl.DataFrame({"at": [f"{n // 60:02}:{n % 60:02}" for n in minutes]})
    result = fit(times, role="at=cycle:24")
    assert names(result) == [f"At around {hour}:00" for hour in ("00", "08", "16")]


@pytest.mark.parametrize(
    ("words", "period", "middles"),
    [
        ("Dec Jan Feb Apr May Jun Aug Sept Oct", 12, ["January", "May", "September"]),
        ("nnw n nne e ese se ssw sw wsw", 360, ["N", "ESE", "SW"]),
    ],
)
def test_a_cycle_may_be_in_words(words, period, middles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pl.DataFrame({"when": np.array(words.split())[3 * GROUP + np.arange(N) // 3 % 3]})
    frame.write_csv("rows.csv")
    assert run(["columns", "rows.csv", "--role", f"when=cycle:{period}", "-o", "book.csv"]) == 0
    result = fit("rows.csv", codebook="book.csv", out="out")
    assert names(result) == [f"When around {middle}" for middle in middles]
    assert is_planted(covey.load("out").predict(frame))


@pytest.mark.parametrize("options", [{}, {"role": "wind_dir=cycle:360"}])
def test_a_log_is_rolled_up_to_its_circular_means(options, tmp_path):
    station = pl.Series([f"S{number}" for number in range(N)])
    log = pl.concat(winds(seed).with_columns(station=station) for seed in range(8))
    fit(log, per="station", **options).save(tmp_path, "parquet")
    labelled = pl.read_parquet(tmp_path / "labelled.parquet")
    expected = circmean(log["wind_dir"].to_numpy().reshape(8, N), 360, axis=0)
    np.testing.assert_allclose((labelled["wind_dir_mean"] - expected + 1) % 360, 1, atol=1e-5)
    assert is_planted(labelled["cluster"])
    assert is_planted(covey.load(tmp_path).predict(log.rename(str.upper)))


def test_a_value_beyond_one_turn_is_pointed_out():
    result = fit(with_cells(winds(), 0, wind_dir=990), role="wind_dir=cycle:360")
    assert "beyond 360" in " ".join(result.findings.meaning)
