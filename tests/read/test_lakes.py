"""Tables with a log give their live rows, or are refused."""

import json
import shutil
import struct
import uuid
import zlib

import fsspec
import polars as pl
import pytest

from covey.errors import InputError
from covey.tables.read.table import open_table

NAME = "lake [2024]"


def rows(paths):
    return [row for batch in open_table(paths).batches() for row in pl.DataFrame(batch).rows()]


@pytest.fixture(params=["disk", "store"])
def address(request):
    """Gives the address of a folder, or of its copy in a store that deltalake does not know."""
    store, root = fsspec.filesystem("memory"), f"/{uuid.uuid4().hex}"

    def in_store(folder):
        for file in filter(lambda path: path.is_file(), folder.rglob("*")):
            store.pipe_file(f"{root}/{file.relative_to(folder).as_posix()}", file.read_bytes())
        return f"memory://{root}"

    return str if request.param == "disk" else in_store


@pytest.fixture
def lake(tmp_path):
    for values, mode in [([1, 2], "error"), ([3], "overwrite")]:
        frame = pl.DataFrame({"a": values, "r": "5% é/x"})
        frame.write_delta(tmp_path / "t", mode=mode, delta_write_options={"partition_by": ["r"]})
    return (tmp_path / "t").rename(tmp_path / NAME)


def test_a_delta_table_gives_its_live_rows(lake, address):
    assert rows(address(lake)) == [(3, "5% é/x")]


def test_the_rows_come_in_the_same_order_each_time(tmp_path):
    for start in range(0, 60_000, 20_000):
        frame = pl.DataFrame({"a": range(start, start + 20_000)}).with_columns(r=pl.col("a") % 9)
        frame.write_delta(tmp_path, mode="append", delta_write_options={"partition_by": ["r"]})
    first = rows(tmp_path)
    assert len(first) == 60_000
    assert all(rows(tmp_path) == first for _ in range(5))


def test_the_missing_extra_is_named(lake, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"Delta table.*\[delta\]"):
        open_table(lake)


def test_its_files_are_refused_however_they_are_named(lake, tmp_path):
    files = sorted(lake.rglob("*.parquet"))
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, NAME)
    for given in (files, files[0], files[0].parent, tmp_path / "*/*/*.parquet", tmp_path, archive):
        with pytest.raises(InputError, match=r"'lake \[2024\]', a table in the Delta format"):
            open_table(given)


def test_an_export_in_its_folder_is_read(lake):
    (lake / "export.csv").write_text("a,b\n1,2\n")
    assert rows(lake / "export.csv") == [("1", "2")]


def write_by_hand(folder, features, *, configuration=None, column=None, stored_name="a", **added):
    """A table of the numbers 1, 2 and 3, with what deltalake cannot write."""
    pl.DataFrame({stored_name: [1, 2, 3]}).write_parquet(folder / "0.parquet")
    field = {"name": "a", "type": "long", "nullable": True, "metadata": column or {}}
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    actions = {
        "protocol": {**protocol, "readerFeatures": features, "writerFeatures": features},
        "metaData": {
            "id": "1",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps({"type": "struct", "fields": [field]}),
            "partitionColumns": [],
            "configuration": configuration or {},
        },
        "add": {
            "path": "0.parquet",
            "partitionValues": {},
            "size": (folder / "0.parquet").stat().st_size,
            "modificationTime": 0,
            "dataChange": True,
            "stats": '{"numRecords": 3}',
            **added,
        },
    }
    (folder / "_delta_log").mkdir()
    lines = (json.dumps({name: action}) for name, action in actions.items())
    (folder / "_delta_log" / f"{0:020}.json").write_text("\n".join(lines))


def test_mapped_columns_have_their_values(tmp_path, address):
    write_by_hand(
        tmp_path,
        ["columnMapping"],
        configuration={"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "1"},
        column={"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "col-1"},
        stored_name="col-1",
    )
    assert rows(address(tmp_path)) == [(1,), (2,), (3,)]


def test_a_deletion_vector_is_obeyed(tmp_path, address):
    # The protocol's magic number, and then a roaring bitmap that holds only row 1.
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + struct.pack("<IIHHIH", 12346, 1, 0, 0, 16, 1)
    content = b"\1" + struct.pack(">I", len(bitmap)) + bitmap
    checksum = struct.pack(">I", zlib.crc32(bitmap))
    (tmp_path / f"deletion_vector_{uuid.UUID(int=0)}.bin").write_bytes(content + checksum)
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "cardinality": 1}
    write_by_hand(
        tmp_path, ["deletionVectors"], deletionVector={**vector, "sizeInBytes": len(bitmap)}
    )
    assert rows(address(tmp_path)) == [(1,), (3,)]


def test_an_unknown_feature_is_refused_by_name(tmp_path, address):
    write_by_hand(tmp_path, ["futureFeature"])
    with pytest.raises(OSError, match="futureFeature"):
        open_table(address(tmp_path))


@pytest.mark.parametrize("given", ["", "/t", "/t/data", "/*/*/*/*.parquet", "/t/data/7/0.parquet"])
@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Iceberg", "metadata/v1.metadata.json"),
        ("Hudi", ".hoodie/1.commit"),
        ("Paimon", "snapshot/snapshot-1"),
    ],
)
def test_other_tables_with_a_log_are_refused_by_name(kind, log, given, tmp_path, address):
    for name in (log, "data/7/0.parquet"):
        (tmp_path / "t" / name).parent.mkdir(parents=True)
        pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "t" / name)
    with pytest.raises(InputError, match=kind):
        open_table(address(tmp_path) + given)
