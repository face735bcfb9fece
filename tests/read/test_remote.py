"""Stores, served on loopback by the tests themselves."""

import contextlib
import shutil
import socket
import subprocess
import sys
import time
import traceback
import zipfile

import fsspec
import numpy as np
import polars as pl
import pytest

from covey import KMeans, scan
from covey.cli.main import run
from covey.errors import InputError
from tests.samples import closed_port, overlapping, save

pytestmark = pytest.mark.filterwarnings("ignore:.*feature names")
KEY, SECRET = "test-key", "hunter2-secret"


@contextlib.contextmanager
def serving(command):
    with closed_port() as port:
        arguments = [part.replace("PORT", str(port)) for part in command]
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(600):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(scope="module", params=["moto", "rclone"])
def s3(request, tmp_path_factory):
    """The storage options of a server that has a bucket called data."""
    if request.param == "moto":
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", "PORT"]
    elif (
        shutil.which("rclone")
        and b"S3" in subprocess.run(["rclone", "serve", "s3", "--help"], capture_output=True).stdout
    ):
        folder = str(tmp_path_factory.mktemp("store"))
        command = [
            "rclone",
            "serve",
            "s3",
            "--addr",
            "127.0.0.1:PORT",
            "--auth-key",
            f"{KEY},{SECRET}",
            folder,
        ]
    else:
        pytest.skip("needs rclone 1.65 or later")
    with serving(command) as address:
        options = {"key": KEY, "secret": SECRET, "endpoint_url": f"http://{address}"}
        if request.param == "rclone":  # It answers a range with the whole object's checksum.
            options["config_kwargs"] = {"response_checksum_validation": "when_required"}
        fsspec.filesystem("s3", **options).mkdir("data")
        yield options


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["parquet", "csv", "npy"])
@pytest.mark.parametrize("place", ["streaming", "client"])
def test_s3(s3, place, ending, request, tmp_path, rng):
    rows = overlapping(12_000, 3, 4, rng)
    for number, part in enumerate(np.split(rows, 2)):
        name = f"{number}.{ending}"
        fsspec.filesystem("s3", **s3).pipe(f"data/{name}", save(part, tmp_path / name).read_bytes())
    X = scan(f"s3://data/*.{ending}", storage_options=s3, client=request.getfixturevalue(place))
    expected, found = (KMeans(4, init=rows[:4], max_iter=2).fit(given) for given in (rows, X))
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_)
    assert np.array_equal(np.asarray(found.labels_), expected.labels_)


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["", "/*.parquet"])
def test_a_second_scan_sees_what_others_have_written_since(s3, pattern, tmp_path, rng):
    other = fsspec.filesystem("s3", skip_instance_cache=True, **s3)
    folder, lengths = f"data/growing{len(pattern)}", []
    for name, rows in [("a", 10), ("b", 20), ("a", 500)]:
        content = save(rng.random((rows, 2)), tmp_path / "part.parquet").read_bytes()
        other.pipe(f"{folder}/{name}.parquet", content)
        lengths.append(scan(f"s3://{folder}{pattern}", storage_options=s3).shape[0])
    assert lengths == [10, 30, 520]


@pytest.mark.slow
@pytest.mark.parametrize("cache", ["filecache", "simplecache", "blockcache"])
@pytest.mark.parametrize("ending", ["parquet", "csv", "npy"])
def test_a_cache_before_a_store(s3, cache, ending, tmp_path, rng):
    rows, folder = rng.random((80, 2)), f"data/{cache}-{ending}"
    for number, part in enumerate(np.split(rows, 8)):
        content = save(part, tmp_path / f"part.{ending}").read_bytes()
        fsspec.filesystem("s3", **s3).pipe(f"{folder}/{number}.{ending}", content)
    options = {"s3": s3, cache: {"cache_storage": str(tmp_path / "cache")}}
    for pattern, count in [(f"/0.{ending}", 10), ("", 80), (f"/?.{ending}", 80)]:
        X = scan(f"{cache}::s3://{folder}{pattern}", storage_options=options)
        centre = KMeans(1).fit(X).cluster_centers_[0]
        np.testing.assert_allclose(centre, rows[:count].mean(axis=0), rtol=1e-5)


def test_a_delta_table_takes_either_librarys_options(s3, tmp_path, monkeypatch, request):
    for values, mode in [([1.0, 2.0], "error"), ([3.0], "overwrite")]:
        pl.DataFrame({"a": values}).write_delta(tmp_path / "t", mode=mode)
    fsspec.filesystem("s3", **s3).put(str(tmp_path / "t"), "data/lake", recursive=True)
    for_deltalake = {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_ENDPOINT_URL": s3["endpoint_url"],
        "AWS_REGION": "us-east-1",
        "AWS_ALLOW_HTTP": "true",
    }
    with closed_port() as port:  # A client that ignored its options would fail on loopback.
        elsewhere = {**for_deltalake, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}
        for name, value in {**elsewhere, "AWS_EC2_METADATA_DISABLED": "true"}.items():
            monkeypatch.setenv(name, value)
        assert scan("s3://data/lake", storage_options=s3).shape == (1, 1)
        # rclone answers a range with status 200, which deltalake's own client refuses.
        if request.node.callspec.params["s3"] == "moto":
            assert scan("s3://data/lake", storage_options=for_deltalake).shape == (1, 1)
        with pytest.raises(InputError, match="Delta format"):
            scan("s3://data/lake/**/*.parquet", storage_options=s3)
        with pytest.raises(InputError, match=r"no Delta table.*fsspec"):
            scan("s3://data/other", storage_options=for_deltalake)


def test_a_missing_object_is_named(s3):
    with pytest.raises(FileNotFoundError, match=r"s3://data/nothing\.parquet"):
        scan("s3://data/nothing.parquet", storage_options=s3)


@pytest.mark.slow
def test_an_unreachable_store_is_named():
    with closed_port() as port, pytest.raises(OSError, match=f"s3://data/a.csv.*127.0.0.1:{port}"):
        scan(
            "s3://data/a.csv",
            storage_options={
                "key": KEY,
                "secret": SECRET,
                "endpoint_url": f"http://127.0.0.1:{port}",
            },
        )


def test_credentials_in_a_url_reach_no_message_and_no_file(tmp_path, capsys, streaming, rng):
    save(rng.random((50, 2)), tmp_path / "good.csv")
    (tmp_path / "holed.csv").write_text("a,b\n1,2\n3,\n")
    with (
        serving(
            [sys.executable, "-m", "http.server", "PORT", "-b", "127.0.0.1", "-d", str(tmp_path)]
        ) as address,
        closed_port() as port,
    ):
        urls = [
            f"http://me:{SECRET}@{place}?token={SECRET}"
            for place in (
                f"{address}/good.csv",
                f"{address}/holed.csv",
                f"{address}/none.csv",
                f"127.0.0.1:{port}/a.csv",
            )
        ]
        assert [
            run(
                [
                    "cluster",
                    url,
                    "-k2",
                    "--no-scale",
                    "--replace",
                    "-o",
                    str(tmp_path / "out"),
                    "--json",
                ]
            )
            for url in urls
        ] == [0, 1, 1, 1]
        with pytest.raises(OSError, match=f"127.0.0.1:{port}/a.csv") as caught:
            scan(urls[-1])
    said = "".join([*capsys.readouterr(), *traceback.format_exception(caught.value)])
    assert f"data row 2 of http://{address}/holed.csv" in said
    with zipfile.ZipFile(tmp_path / "out" / "profile.xlsx") as workbook:
        written = [workbook.read(name) for name in workbook.namelist()]
    written += [path.read_bytes() for path in (tmp_path / "out").iterdir()]
    assert SECRET.encode() not in b"".join([said.encode(), *written])
