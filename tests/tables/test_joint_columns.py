"""What places, cycles and series share, from a table to its later tables."""

import json

import numpy as np
import polars as pl
import pytest

import covey
from covey.cli.main import run
from covey.engine.scores.rand_index import adjusted_rand_index
from tests.joint_tables import ACROSS, N, fit, is_planted, meters, towns, weekly_sales, winds

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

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


def test_a_doubtful_cycle_or_place_is_a_guess_with_its_option(rng):
    hours = winds().select("speed", hr=rng.uniform(0, 24, N))
    assert "wrap round at 24. If it does not, add role='hr=number'" in str(fit(hours))
    assert "wrap round" not in str(fit(hours, role="hr=number"))
    offsets = towns().select(lat_shift="lat", long_shift="lon")
    assert "add role='lat_shift,long_shift=number'" in str(fit(offsets))
    assert "on the globe" not in str(fit(offsets, role="lat_shift,long_shift=number"))
