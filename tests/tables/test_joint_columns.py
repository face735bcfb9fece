"""Places, cycles and series, from a table to its report and its later tables."""

import datetime
import json
import re

import numpy as np
import polars as pl
import pytest
from scipy.stats import circmean
from sklearn.cluster import DBSCAN

import covey
from covey.cli.main import run
from covey.engine.scores.rand_index import adjusted_rand_index
from covey.errors import InputError
from covey.tables.privacy import shareable
from tests.joint_tables import GROUP, N, is_planted, meters, towns, weekly_sales, winds

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

ACROSS = {"per": "store", "across": "week"}
every_kind = pytest.mark.parametrize(
    ("make", "options"),
    [
        (towns, {}),
        (winds, {}),
        (meters, {}),
        (meters, {"with_level": True, "k": 9}),
        (weekly_sales, ACROSS),
    ],
    ids=["place", "cycle", "series", "level", "across"],
)


def fit(frame, k=3, **options):
    return covey.analyze(frame, k, report=False, **options)


def by_planted_group(result, values):
    return [values[result.labels[row]] for row in range(3)]


def names(result):
    return by_planted_group(result, [group.name for group in result.groups])


def with_cells(frame, row, **cells):
    return frame.with_columns(frame[name].clone().scatter(row, cells[name]) for name in cells)


@pytest.mark.parametrize("make", [towns, winds, meters])
@pytest.mark.parametrize("k", [3, None])
def test_the_planted_groups_are_found(make, k):
    assert is_planted(fit(make(), k).labels)


@every_kind
def test_a_saved_model_labels_merges_splits_and_reports(make, options, tmp_path):
    result = fit(make(), **options)
    result.save(tmp_path)
    model = covey.load(tmp_path)
    assert np.array_equal(model.predict(make()), result.labels)
    shuffled = make().select(make().columns[::-1]).rename(str.upper)
    assert np.array_equal(model.predict(shuffled), result.labels)

    k = len(result.groups)
    result.merge(0, 1)
    result.split(0)
    assert len(result.groups) == k
    assert "<img" in result.to_html()


@every_kind
def test_streaming_gives_the_same_groups(make, options, tmp_path, request):
    make().write_parquet(tmp_path / "rows.parquet", row_group_size=len(make()) // 4)
    held = fit(tmp_path / "rows.parquet", **options)
    request.getfixturevalue("streaming")
    streamed = fit(tmp_path / "rows.parquet", **options)
    assert streamed.streamed
    assert adjusted_rand_index(streamed.labels, held.labels) > (0.7 if "k" in options else 0.999)


@pytest.mark.parametrize(
    ("make", "role", "arguments"),
    [
        (towns, "latitude", []),
        (winds, "cycle:360", []),
        (meters, "series", []),
        (weekly_sales, "series", ["--per", "store", "--across", "week"]),
    ],
)
def test_an_unedited_codebook_changes_nothing(make, role, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make().write_csv("rows.csv")
    assert run(["columns", "rows.csv", *arguments, "-o", "book.csv"]) == 0
    assert role in pl.read_csv("book.csv")["role"]
    result = fit("rows.csv", codebook="book.csv", out="out", **(ACROSS if arguments else {}))
    assert is_planted(result.labels)
    assert "declared" not in json.loads((tmp_path / "out/model.json").read_text())["options"]


def test_a_codebook_can_declare_them(tmp_path):
    frame = pl.concat([towns().rename({"lat": "y", "lon": "x"}), winds()], how="horizontal")
    (tmp_path / "book.csv").write_text(
        "column,role,use\ny,latitude,fitted\nx,longitude,fitted\n"
        "wind_dir,Cycle:360.0,describing\nspeed,,left out\n"
    )
    result = fit(frame, codebook=tmp_path / "book.csv")
    assert result.findings.fitted == ["y", "x"]
    assert [type(each).__name__ for each in result.findings.portraits] == ["Atlas", "Dial"]


@pytest.mark.parametrize(
    "columns",
    [
        lambda rng: {"lat": rng.normal(35, 4, 500), "lon": rng.normal(-90, 4, 500)},
        lambda rng: {"heading": rng.normal(0, 60, 500) % 360, "speed": rng.normal(9, 2, 500)},
        lambda rng: {"hour": rng.integers(24, size=500), "speed": rng.normal(9, 2, 500)},
    ],
    ids=["region", "direction", "hours"],
)
def test_the_curve_of_a_globe_or_a_circle_is_no_sign_of_groups(columns, rng):
    assert fit(pl.DataFrame(columns(rng)), None).verdict == "none"


# Places.


def test_a_centre_on_the_date_line_lies_on_it():
    result = fit(towns())
    latitude, longitude = by_planted_group(result, result.findings.centres)[1]
    assert (latitude, abs(longitude)) == pytest.approx((48, 180), abs=0.01)
    assert names(result)[0] == "Around 48.0°N 179.7°E"


def test_places_round_the_whole_globe_keep_their_distances(rng):
    latitudes = np.array([88, -30, 0])[GROUP] + rng.uniform(-1, 1, N)
    longitudes = np.where(GROUP == 0, rng.uniform(-180, 180, N), 100 * GROUP + rng.normal(size=N))
    result = fit(pl.DataFrame({"lat": latitudes, "lon": longitudes}))
    assert is_planted(result.labels)
    assert by_planted_group(result, result.findings.centres)[0][0] > 89


@pytest.mark.parametrize(("radius", "km"), [("150km", 150), ("150000 m", 150), ("90mi", 144.841)])
def test_a_radius_is_a_length_on_the_globe(radius, km, rng):
    places = rng.uniform((30, -120), (48, -75), (600, 2))
    frame = pl.DataFrame(places, ["lat", "lon"], orient="row")
    labels = fit(frame, None, eps=radius, min_samples=5).labels
    reference = DBSCAN(km / 6371.0088, metric="haversine").fit(np.radians(places))
    core = reference.core_sample_indices_
    assert np.array_equal(labels < 0, reference.labels_ < 0)
    assert adjusted_rand_index(labels[core], reference.labels_[core]) == 1


def test_a_bandwidth_in_km_is_recorded_as_it_was_given(tmp_path):
    result = fit(towns(), None, bandwidth="5km", out=tmp_path)
    assert is_planted(result.labels)
    assert "--bandwidth 5km" in covey.report(tmp_path, towns()).findings.command


def test_a_length_is_refused_unless_places_alone_are_fitted_on():
    with pytest.raises(InputError, match="only for places"):
        fit(winds(), None, eps="2km")
    with pytest.raises(InputError, match="places alone"):
        fit(towns().with_columns(winds()["speed"]), None, eps="2km", weight="speed=1")
    with pytest.raises(InputError, match="such as 2km"):
        fit(towns(), None, eps="2 leagues")


def test_an_impossible_coordinate_is_named_in_any_table():
    damaged = with_cells(towns(), 40, lat=481.2)
    with pytest.raises(InputError, match=r"Row 41 .* has 481\.2 in 'lat'"):
        fit(damaged)
    with pytest.raises(InputError, match=r"Row 41 .* has 481\.2 in 'lat'"):
        fit(towns()).predict(damaged)
    assert fit(damaged, missing="lat=481.2").labels[40] == -1


def test_placeholders_and_swapped_rows_are_pointed_out():
    frame = towns().with_columns(pl.col("lon") % 360 - 170)
    frame = with_cells(with_cells(frame, 3, lat=0, lon=0), 7, lat=10, lon=48)
    result = fit(frame)
    told = " ".join(result.findings.meaning)
    assert result.labels[3] == -1
    assert "1 row is at exactly 0, 0" in told
    assert "Row 8 lies far from the others" in told


def test_many_swapped_rows_and_swapped_columns_are_pointed_out():
    frame = towns().with_columns(pl.col("lon") % 360 - 254)
    swapped = frame.select(lat="lon", lon="lat")
    assert "Most rows lie in Antarctica" in " ".join(fit(swapped).findings.meaning)
    partly = pl.concat([frame[:120], swapped[120:]])
    assert "30 rows, such as row 121, lie far" in " ".join(fit(partly).findings.meaning)


def test_a_radius_without_a_unit_is_told_in_km():
    # The towns lie 20 km apart, so the places have a standard deviation of 16 to 17 km.
    advice = " ".join(fit(towns(), None, eps=0.5).findings.advice)
    assert re.search(r"about 8\.\d km\. For 0\.5 km, give eps='0\.5km'", advice)


def test_groups_are_named_from_a_column_of_towns_unless_it_is_ignored(rng):
    town = np.array(["Westby", "Midford", "Eastwick"])[GROUP]
    frame = towns().with_columns(paid=pl.Series(rng.choice(["card", "cash"], N)), town=town)
    assert names(fit(frame)) == ["Westby", "Midford", "Eastwick"]
    assert names(fit(frame, columns="lat,lon")) == ["Westby", "Midford", "Eastwick"]
    assert "Westby" not in fit(frame, ignore="town").to_html()


def test_groups_in_one_region_are_named_by_their_side_of_it():
    region = np.array(["Fen", "Fen", "Moor"])[GROUP]
    frame = towns().with_columns(pl.col("lat") + (region == "Moor"), region=region)
    assert names(fit(frame)) == ["Fen (west)", "Fen (east)", "Moor"]


def test_a_shared_map_has_no_place_of_one_person():
    person = np.where(np.arange(N) < 60, GROUP, np.arange(N))
    frame = towns().with_columns(customer_id=pl.Series([f"C{n}" for n in person]))
    homes = frame.with_columns(pl.col("lat", "lon").first().over("customer_id"))
    homes = with_cells(homes, N - 1, lat=55.5, lon=170.5)
    result = fit(homes, 4)
    (atlas,) = shareable(result.findings).portraits
    assert atlas.rows is None
    assert np.isnan(atlas.centres[3]).all()
    assert len(atlas.pooled.labels) <= len(set(person)) // 5
    places = homes.select("lat", "lon").to_numpy()
    assert np.abs(atlas.pooled.places[:, None] - places).max(axis=2).min() > 1e-5
    assert result.groups[3].name == "Group 3"
    assert "55.5" not in result.to_html()


# Cycles.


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


# Series.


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


def test_a_doubtful_cycle_or_place_is_a_guess_with_its_option(rng):
    hours = winds().select("speed", hr=rng.uniform(0, 24, N))
    assert "wrap round at 24. If it does not, add role='hr=number'" in str(fit(hours))
    assert "wrap round" not in str(fit(hours, role="hr=number"))
    offsets = towns().select(lat_shift="lat", long_shift="lon")
    assert "add role='lat_shift,long_shift=number'" in str(fit(offsets))
    assert "on the globe" not in str(fit(offsets, role="lat_shift,long_shift=number"))
