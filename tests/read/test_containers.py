"""Folders, archives, partitions and table formats, as their writers mean them."""

import bz2
import gzip
import http.server
import io
import lzma
import shutil
import tarfile
import threading
import time
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from covey import analyze, scan
from covey.errors import InputError
from covey.tables.read.notes import PassedOver
from covey.tables.read.table import open_table
from covey.tables.spec import ReadOptions


def rows(table):
    return [row for batch in table.batches() for row in pl.DataFrame(batch).rows()]


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_zip_gives_every_table_in_natural_order_and_nothing_else(tmp_path):
    members = {
        "q/week10.csv": "a,b\n5,6\n",
        "q/week2.csv.gz": gzip.compress(b"a;b\n1;2\n"),
        "q/week3.zip": zipped(**{"inner/t.csv": "b,a\n4,3\n"}),
        "q/README.txt": "About these files",
        "q/form.pdf": "%PDF",
        "q/.DS_Store": "\0\0\0\1Bud1",
        "__MACOSX/q/._week10.csv": "\0\5\26\7",
    }
    (path := tmp_path / "q.zip").write_bytes(zipped(**members))
    table = open_table(path)
    assert rows(table) == [("1", "2"), ("3", "4"), ("5", "6")]
    assert table.notes == [PassedOver((f"{path}/q/README.txt", f"{path}/q/form.pdf"))]


def test_the_advice_for_a_zip_of_different_tables_works(tmp_path):
    (path := tmp_path / "t.zip").write_bytes(zipped(**{"d/a.csv": "a,b\n1,2", "d/b.csv": "c\n3"}))
    with pytest.raises(InputError, match=r"differ in their columns.*sheet='d/a\.csv'"):
        open_table(path)
    assert rows(open_table(path, ReadOptions(sheet="d/a.csv"))) == [("1", "2")]


def test_a_tar_of_parquet_files(tmp_path):
    with tarfile.open(tmp_path / "t.tgz", "w:gz") as tar:
        for number in range(2):
            pl.DataFrame({"a": [number]}).write_parquet(tmp_path / "part")
            tar.add(tmp_path / "part", f"t/{number}.parquet")
    assert rows(open_table(tmp_path / "t.tgz")) == [(0,), (1,)]


def tarred(path, *names):
    with tarfile.open(path, "w") as tar:
        link = tarfile.TarInfo("link.csv")
        link.type, link.linkname = tarfile.SYMTYPE, "../elsewhere.csv"
        tar.addfile(link)
        for name in names:
            member = tarfile.TarInfo(name)
            member.size, member.mode = 8, 0
            tar.addfile(member, io.BytesIO(b"a,b\n1,2\n"))
    return path


def test_a_tar_gives_its_plain_files_without_the_filters_of_later_pythons(tmp_path, monkeypatch):
    monkeypatch.delattr(tarfile.TarFile, "extractall")
    assert rows(open_table(tarred(tmp_path / "t.tar", "./a.csv", "/d/b.csv"))) == [("1", "2")] * 2


def test_a_name_that_leads_out_of_a_tar_is_refused(tmp_path):
    with pytest.raises(InputError, match="leads outside"):
        open_table(tarred(tmp_path / "t.tar", "d/../../a.csv"))


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_a_chain_chooses_files_of_an_archive(kind, tmp_path):
    (folder := tmp_path / "d").mkdir()
    for number in range(12):
        (folder / f"{number}.csv").write_text(f"a,b\n{number},0\n")
    archive = shutil.make_archive(tmp_path / "t", kind, tmp_path, "d")
    assert rows(open_table(f"{kind}://d/?.csv::{archive}")) == [(str(n), "0") for n in range(10)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_told_by_the_bytes_and_not_the_name(pack, tmp_path):
    pl.DataFrame({"a": [1, 2]}).write_parquet(file := io.BytesIO())
    (tmp_path / "a.parquet.gz").write_bytes(pack(file.getvalue()))
    assert rows(open_table(tmp_path / "a.parquet.gz")) == [(1,), (2,)]


@pytest.mark.parametrize("pattern", ["", "/**/*.parquet"])
@pytest.mark.parametrize("writer", ["pyarrow", "polars"])
def test_hive_partitions_are_columns(writer, pattern, tmp_path):
    frame = pl.DataFrame({"v": [1.5, 2.5, 3.5], "year": [9, 10, 10], "where": ["a/b c", None, "x"]})
    if writer == "polars":  # It keeps the columns in the files too.
        frame.write_parquet(tmp_path / "t", partition_by=["year", "where"])
    else:
        pq.write_to_dataset(frame.to_arrow(), tmp_path / "t", ["year", "where"])
    (tmp_path / "t" / "_SUCCESS").touch()
    table = open_table(f"{tmp_path}/t{pattern}")
    assert (table.schema.names, rows(table), table.notes) == (frame.columns, frame.rows(), [])


@pytest.mark.parametrize("index", [None, "customer"])
@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_a_stored_index_is_not_data(ending, index, tmp_path, rng):
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    frame = frame[frame.a > 1].rename_axis(index if ending == "parquet" else None)
    getattr(frame, f"to_{ending}")(path := tmp_path / f"t.{ending}")
    assert scan(path).columns == ["a", "b"]
    assert sorted(analyze(path, 2, report=False).columns) == ["a", "b"]


def test_parts_need_not_all_store_their_index(tmp_path):
    frame = pd.DataFrame({"a": [1, 2, 3, 4]})
    frame.iloc[[0, 1, 3]].to_parquet(tmp_path / "part.2.parquet")
    frame.to_parquet(tmp_path / "part.10.parquet")
    assert rows(open_table(tmp_path)) == [(a,) for a in (1, 2, 4, 1, 2, 3, 4)]


def test_ids_are_not_rounded_to_fit_another_part(tmp_path):
    pq.write_table(pa.table({"id": [2**60 + 1, 2**60 + 2]}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"id": [1.0, None]}), tmp_path / "1.parquet")
    with pytest.raises(InputError, match=r"'id' is int64 in .*0\.parquet and double"):
        rows(open_table(tmp_path))


TEXT = "名前,値\n" + "".join(f"日本語,{number}\n" for number in range(40))


class Dribbling(http.server.BaseHTTPRequestHandler):
    """Cuts characters in two, states no length, and offers no ranges."""

    def do_GET(self):
        self.server.asked.append(self.path)
        body = gzip.compress(TEXT.encode()) if ".gz" in self.path else TEXT.encode()
        self.send_response(200)
        if "encoded" in self.path:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        for at in range(0, len(body), 50):
            self.wfile.write(body[at : at + 50])
            time.sleep(0.002)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("route", ["/t.csv?sign=a%2Fb%3D", "/t.csv.gz", "/encoded.csv.gz"])
def test_a_file_on_the_web_is_fetched_once_and_reads_as_from_disk(route, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with http.server.HTTPServer(("127.0.0.1", 0), Dribbling) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            table = open_table(f"http://127.0.0.1:{server.server_port}{route}")
            assert rows(table) == [("日本語", str(number)) for number in range(40)]
        finally:
            server.shutdown()
    assert (table.schema.names, server.asked) == (["名前", "値"], [route])
