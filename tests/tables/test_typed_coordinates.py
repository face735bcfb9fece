"""Coordinates as people type them give what two clean columns give."""

import numpy as np
import polars as pl
import pytest

import covey
from covey.engine.sources.budget import Budget
from covey.tables.columns.codebook.obeying import plan_as_asked
from covey.tables.read.coordinates import degrees_in, places_in
from covey.tables.read.table import table_from_frame
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions
from tests.joint_tables import N, towns

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("cell", "degrees"),
    [
        ("40.7° N", 40.7),
        ("74.0 W", -74),
        ("S33,5", -33.5),
        ("-0.5°", -0.5),
        ("-0°30'", -0.5),
        ("40°42'36\"N", 40.71),
        ("74° 0.6' W", -74.01),
        ("40 42 36 s", -40.71),
        ("far", None),
    ],
)
def test_degrees_are_read(cell, degrees):
    assert degrees_in(pl.Series([cell]))[0] == pytest.approx(degrees)


@pytest.mark.parametrize(
    "cell",
    [
        "40.7, -74.0",
        "(40.7,-74.0)",
        "40.7 -74.0",
        "POINT (-74.0 40.7)",
        "40.7° N, 74.0° W",
        "74.0 W 40.7 N",
        "40°42'N 74°0'W",
    ],
)
def test_both_coordinates_are_read_from_one_cell(cell):
    places = places_in(pl.Series([cell, "40.7, north", None]))
    assert places.rows() == [pytest.approx((40.7, -74)), (None, None), (None, None)]


def clean():
    return towns().select(pl.col("lat", "lon").round(4))


def fitted(frame):
    table = table_from_frame(frame)
    return plan_as_asked(table, ColumnOptions(), Resources(Budget.of(None)))[0].fitted


def with_sides(degrees, sides):
    return [f"{abs(value)}{sides[value < 0]}" for value in degrees]


def in_one_cell(name, pattern):
    return pl.DataFrame({"id": range(N), name: [pattern.format(*row) for row in clean().rows()]})


def lettered():
    latitudes, longitudes = clean()
    return pl.DataFrame(
        {"lat": with_sides(latitudes, ["° N", "° S"]), "lon": with_sides(longitudes, [" E", " W"])}
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lettered,
        lambda: in_one_cell("where", "({}, {})"),
        lambda: in_one_cell("geometry", "POINT ({1} {0})"),
        lambda: in_one_cell("lon_lat", "{1},{0}"),
    ],
    ids=["letters", "pair", "point", "reversed"],
)
def test_they_give_the_groups_of_clean_columns(make, tmp_path):
    expected = covey.analyze(clean(), 3, report=False)
    make().write_csv(tmp_path / "typed.csv")
    result = covey.analyze(tmp_path / "typed.csv", 3, report=False)
    assert np.array_equal(result.labels, expected.labels)
    assert [group.name for group in result.groups] == [group.name for group in expected.groups]
    result.save(tmp_path / "out")
    assert np.array_equal(covey.load(tmp_path / "out").predict(make()), expected.labels)


@pytest.mark.slow
def test_a_later_table_may_have_letters_where_the_first_had_signs():
    result = covey.analyze(clean(), 3, report=False)
    assert np.array_equal(result.predict(lettered()), result.labels)


@pytest.mark.slow
def test_watts_ranges_and_a_copy_of_the_place_make_no_place(rng):
    frame = pl.DataFrame(
        {
            "bulb": [f"{watts} W" for watts in rng.integers(5, 90, N)],
            "range": [f"{low:.1f}, {low + 5:.1f}" for low in rng.uniform(10, 60, N)],
        }
    )
    assert fitted(frame) == ["bulb"]
    copied = clean().hstack(in_one_cell("location", "({}, {})"))
    assert fitted(copied) == ["lat", "lon"]
