"""Which columns are taken for places, cycles and series, and which are not."""

import numpy as np
import polars as pl
import pytest

from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.columns.joint.encoder import JointEncoder
from covey.tables.columns.joint.periods import runs_among
from covey.tables.columns.planning import plan_table
from covey.tables.read.table import table_from_frame
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions
from tests.joint_tables import N, meters, towns, winds

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


def plan(frame, **options):
    asked = ColumnOptions.of(options, frame.columns)
    return plan_table(table_from_frame(frame), asked, Resources(Budget.of(None)))


def joints(frame, **options):
    made = plan(frame, **options)
    columns = (*made.preparation.encoding.columns, *made.describing.columns)
    return {c.name: c.role for c in columns if isinstance(c, JointEncoder) and c.embedded}


@pytest.mark.parametrize(
    ("names", "stem"),
    [
        (["2023-12-29", "2024-01-05", "2024-01-12"], ""),
        (["12/30/23", "1/6/24", "1/13/24"], ""),
        (["sales_2023_11", "sales_2023_12", "sales_2024_01"], "sales"),
        (["sales_202311", "sales_202312", "sales_202401"], "sales"),
        (["sales2024.01.01", "sales2024.02.01", "sales2024.03.01"], "sales"),
        (["Nov 2023", "Dec 2023", "Jan 2024"], ""),
        (["Q4 2023", "Q1 2024", "Q2 2024"], ""),
        (["SalesJan", "SalesFeb", "SalesMar"], "Sales"),
        (["9:00", "9:30", "10:00"], ""),
        (["week 8", "week 9", "week 10"], ""),
        (["PM25_1999", "PM25_2000", "PM25_2001"], "PM25"),
        (["Monday", "Tuesday", "Wednesday"], ""),
    ],
)
def test_periods_are_put_in_the_order_of_time(names, stem):
    (run,) = runs_among(names[::-1], 3)
    assert (run.names, run.stem, run.evidence) == (names, stem, "plain")


def test_a_label_closes_its_bracket():
    names = [f"{year} [YR{year}]" for year in (2001, 2002, 2003)]
    (run,) = runs_among(names, 3)
    assert (run.labels, run.stem) == (names, "")


def test_a_year_may_begin_in_april():
    names = MONTHS[3:] + MONTHS[:3]
    (run,) = runs_among(names, 3)
    assert run.names == names


def test_places_are_paired_by_the_other_words_of_their_names():
    start, end = towns(), towns(1)
    frame = pl.DataFrame(
        {
            "pickup_lon": start["lon"],
            "dropoff_lat": end["lat"],
            "pickup_lat": start["lat"],
            "dropoff_lon": end["lon"],
        }
    )
    assert set(joints(frame)) == {"pickup_lat, pickup_lon", "dropoff_lat, dropoff_lon"}


def test_directions_that_meet_at_north_need_no_name(rng):
    frame = pl.DataFrame({"v3": rng.integers(360, size=2000), "v4": rng.gamma(2, 40, 2000) % 360})
    assert joints(frame) == {"v3": "cycle"}


def test_columns_that_only_look_like_them_are_ordinary(rng):
    trait = rng.normal(size=N)
    month = rng.integers(12, size=N)
    columns = {
        "lat_acc": rng.normal(0, 0.4, N),
        "long_acc": rng.normal(0, 0.4, N),
        "v_lat": rng.normal(0, 0.5, N),
        "v_long": rng.normal(25, 6, N),
        "course_fee": rng.integers(20, 300, N),
        "bearing_temp": rng.uniform(20, 260, N),
        "overtime_hour": np.minimum(rng.exponential(6, N), 24).round(),
        "grid_lat": rng.normal(5e6, 1e4, N),
        "grid_lon": rng.normal(4e5, 1e4, N),
        "knee_angle": rng.uniform(20, 170, N),
        "loan_term": rng.choice([12, 36, 60, 84, 120, 180, 240, 300, 360], N),
        "minutes": np.minimum(rng.exponential(150, N), 360),
        "lat_ms": rng.gamma(9, 4, N),
        "long_ms": rng.gamma(9, 15, N),
        "oven_deg": rng.uniform(20, 260, N),
        "hr": rng.integers(25, size=N),
        "cost_per_hour": rng.uniform(0, 24, N),
    }
    for number in range(1, 13):
        columns[f"q{number}"] = (3 + trait + rng.normal(size=N)).round().clip(1, 5)
        columns[f"D{number}"] = (3 + trait + rng.normal(size=N)).round().clip(1, 5)
        columns[f"x{number}"] = trait + rng.normal(size=N)
        columns[f"in_{MONTHS[number - 1]}"] = (month == number - 1).astype(int)
    topics = rng.normal(size=(3, N))
    for number in range(15):
        columns[f"M{number}"] = (3 + topics[number // 5] + rng.normal(0, 0.5, N)).round().clip(1, 5)
    for days in (7, 14, 30, 60, 90, 180, 365):
        columns[f"spend_{days}_day"] = days * rng.lognormal(trait, 0.1)
    assert joints(pl.DataFrame(columns)) == {}


@pytest.mark.parametrize(
    "name", ["WindDirection", "wind_dir_10m_avg", "Wind Bearing (degrees)", "direction_of_wind"]
)
def test_a_direction_is_known_by_the_main_word_of_its_name(name, rng):
    assert joints(pl.DataFrame({name: rng.uniform(30, 330, N)})) == {name: "cycle"}


def test_degrees_alone_make_a_direction_only_of_a_whole_turn(rng):
    assert joints(pl.DataFrame({"wind_deg": 10 * rng.integers(36, size=N)})) == {
        "wind_deg": "cycle"
    }


def test_the_numbers_of_areas_are_codes_and_no_persons(rng):
    frame = winds().with_columns(
        county=rng.geometric(0.02, N), cases_in_county=rng.geometric(0.02, N)
    )
    made = plan(frame)
    assert (made.roles["county"].name, made.roles["cases_in_county"].name) == ("id", "number")
    assert not made.people.ids


def test_a_role_makes_them_of_any_columns_or_unmakes_them():
    unnamed = towns().rename({"lat": "y", "lon": "x"})
    assert joints(unnamed) == {}
    assert joints(unnamed, role="y=latitude,x=longitude") == {"y, x": "place"}
    assert joints(towns(), role="lat=number") == {}
    assert joints(winds(), role="wind_dir=number") == {}
    curves = meters().rename(lambda name: f"v{int(name[:2])}")
    assert joints(curves) == {}
    assert joints(curves, role="v*=series") == {"v 0 to 23": "series"}


def test_numbers_as_given_are_never_joined():
    assert joints(towns(), scale=False) == {}


def test_a_place_is_fitted_on_alone_unless_there_is_much_else(rng):
    trait = rng.normal(size=N)
    others = {name: trait + rng.normal(size=N) for name in ("a", "b", "c")}
    assert plan(towns().with_columns(a=others["a"])).fitted == ["lat", "lon"]
    assert plan(towns().with_columns(a=others["a"]), weight="a=1").fitted == ["lat", "lon", "a"]
    assert plan(towns().with_columns(**others)).fitted == ["lat", "lon", "a", "b", "c"]


def test_the_weight_of_one_part_is_that_of_the_whole(rng):
    frame = towns().with_columns(a=rng.normal(size=N))
    made = plan(frame, weight={"lon": 4, "a": 1})
    assert made.column_weights == {"lat": 4, "lon": 4, "a": 1}
    assert made.preparation.every_row(made.profile.typed_sample).var(0).sum() == pytest.approx(5)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (winds(), {"role": "speed=latitude"}, "both a latitude and a longitude"),
        (winds(), {"role": "speed=series"}, "3 columns or more"),
        (winds(), {"role": "speed=cycle"}, "cycle:PERIOD"),
        (winds(), {"role": "speed=cycle:0"}, "cycle:PERIOD"),
        (winds(), {"role": "speed=cycle:24", "scale": False}, "as given"),
        (winds().with_columns(sky=pl.lit("clear")), {"role": "sky=cycle:7"}, "holds no numbers"),
        (winds(), {"with_level": True}, "is for a series"),
        (winds(), {"across": "speed"}, "Name it with per"),
        (towns(), {"weight": "lat=2,lon=3"}, "one place"),
        (towns().select(lat="lon", lon="lat"), {}, "Row 1 .* 'lat'.*lat=longitude,lon=latitude"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        plan(frame, **options)
