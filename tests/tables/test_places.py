"""Places in a table: how they are grouped, named and checked."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import DBSCAN

import covey
from covey.engine.scores.rand_index import adjusted_rand_index
from covey.errors import InputError
from covey.tables.privacy import shareable
from tests.joint_tables import (
    GROUP,
    N,
    by_planted_group,
    fit,
    is_planted,
    names,
    towns,
    winds,
    with_cells,
)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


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
