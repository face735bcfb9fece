"""Stored types and cell formats are read, and written back as they were."""

import csv
import datetime as dt
import io
import uuid
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter

from covey import analyze
from covey.tables.read.table import open_table
from covey.tables.render.writing import write_xlsx

ID = uuid.UUID(int=7**40)
PERIODS = {
    f"period {unit}": pd.period_range("2020-01-31", periods=1, freq=unit)
    for unit in ("M", "D", "Y", "Q", "Q-MAR", "W", "W-WED", "h", "min", "s")
}
TYPES = {
    "offset": (
        pa.array([0], pa.timestamp("ms", "+05:30")),
        "1970-01-01 05:30:00.000+05:30",
    ),
    "zone": (pa.array([0], pa.timestamp("ms", "Asia/Tokyo")), "1970-01-01T09:00:00.000+0900"),
    "decimal256": (pa.array([Decimal("1.50")], pa.decimal256(50, 2)), "1.50"),
    "decimal128": (pa.array([Decimal("1.50")], pa.decimal128(5, 2)), "1.50"),
    "uuid": (pa.array([ID.bytes], pa.uuid()), str(ID)),
    "json": (pa.array(['{"a": 1}'], pa.json_()), '{"a": 1}'),
    "half": (pa.array([1.5], pa.float32()).cast(pa.float16()), "1.5"),
    "uint64": (pa.array([2**64 - 1], pa.uint64()), str(2**64 - 1)),
    "time": (pa.array([dt.time(18)], pa.time32("ms")), "18:00:00.000000000"),
    "duration": (pa.array([dt.timedelta(hours=36)]), "1 day, 12:00:00"),
    "text as bytes": (pa.array(["é".encode()]), "é"),
    "bytes": (pa.array([b"\x94\0"], pa.binary(2)), "0x9400"),
    "null": (pa.nulls(1), ""),
    "list": (pa.array([[Decimal("1.5")]], pa.list_(pa.decimal256(50, 1))), '["1.5"]'),
    "map": (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), '[["a", 1]]'),
    "struct": (pa.array([{"a": "é", "b": None}]), '{"a": "é", "b": null}'),
    "dictionary": (pa.array(["x"]).dictionary_encode(), "x"),
    **{name: (pa.array(pd.Series(cells)), str(cells[0])) for name, cells in PERIODS.items()},
}


def cells(path):
    return pl.concat(map(pl.DataFrame, open_table(path).batches()))


def test_every_parquet_type_is_written_back(tmp_path, rng):
    columns = {name: pa.concat_arrays([values] * 30) for name, (values, _) in TYPES.items()}
    pq.write_table(pa.table({"v": rng.random(30), **columns}), path := tmp_path / "t.parquet")
    result = analyze(path, 2, report=False)
    for form in ("parquet", "csv", "xlsx"):
        result.save(tmp_path / form, form)
    back = pq.read_table(tmp_path / "parquet" / "labelled.parquet")
    assert back.drop([n for n in back.schema.names if n.startswith("cluster")]).equals(
        pq.read_table(path)
    )
    row = next(csv.DictReader(io.StringIO((tmp_path / "csv" / "labelled.csv").read_text("utf-8"))))
    assert {name: row[name] for name in TYPES} == {name: text for name, (_, text) in TYPES.items()}


def test_sparks_old_timestamps_reach_the_year_9999(tmp_path):
    stamp = dt.datetime(9999, 12, 31)
    pq.write_table(pa.table({"t": [stamp]}), tmp_path / "t", use_deprecated_int96_timestamps=True)
    assert cells(tmp_path / "t").item() == stamp


def test_a_sheet_is_read_as_it_shows(tmp_path):
    shown = [
        (501, "00000", "00501"),
        (5551234, r"\(000\)\ 000\-0000", "(000) 555-1234"),
        (0.07, "0%", "7%"),
        (0.12345, "0.0%", "12.345%"),
        (7, '0"%"', "7"),
        (1.5, "[h]:mm", "36:00"),
        (100 + 61 / 86_400, "[h]:mm:ss", "2400:01:01"),
        (0.75, "hh:mm", "18:00:00"),
        (1234.5, "#,##0.00", "1234.5"),
    ]
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for at, (value, code, _) in enumerate(shown, 2):
            sheet.write(1, at, f"c{at}")
            sheet.write(2, at, value, book.add_format({"num_format": code}))
    assert cells(path).row(0) == tuple(text for *_, text in shown)


def test_the_newer_errors_are_missing_values(tmp_path):
    book = openpyxl.Workbook()
    for row in [("a", "b"), (1, "#SPILL!"), (2, "#CALC!"), (3, 5), (4, 6), (5, 7), (6, 9)]:
        book.active.append(row)
    book.active["B2"].data_type = book.active["B3"].data_type = "e"
    book.save(path := tmp_path / "t.xlsx")
    assert cells(path)["b"][:3].to_list() == ["#SPILL!", "#CALC!", "5"]
    (use,) = (use for use in analyze(path, 2, report=False).findings.columns if use.name == "b")
    assert use.role == "number"


def test_a_sheet_gives_back_what_a_float_would_change():
    odd = ["1.10", "1.2", "123456789012345.678", "1\uff12", "-0", "0.30000000000000004", "<r>x</r>"]
    frame = pl.DataFrame({"odd": odd, "price": ["12.50"] * len(odd)})
    write_xlsx(frame.to_arrow().to_batches(), file := io.BytesIO())
    rows = list(openpyxl.load_workbook(file).active.iter_rows(min_row=2))
    assert [str(row[0].value) for row in rows] == odd
    assert {(row[1].value, row[1].number_format) for row in rows} == {(12.5, "0.00")}


def test_a_full_disk_under_a_workbook_is_an_os_error(monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("xlsxwriter.Workbook._store_workbook", full)
    with pytest.raises(OSError, match="No space"):
        write_xlsx(pl.DataFrame({"a": [1]}).to_arrow().to_batches(), io.BytesIO())


def test_spss_labels_and_declared_missing_values(tmp_path):
    frame = pd.DataFrame({"size": [1.0, 2, 3, 8] * 5, "ends": [1.0, 2, 3, 4] * 5})
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "t.sav",
        variable_value_labels={"size": {1: "S", 2: "M", 3: "L", 8: "Lost"}, "ends": {1: "Least"}},
        variable_measure={"size": "ordinal"},
        missing_ranges={"size": [8]},
    )
    assert cells(path).rows()[:4] == [("S", 1), ("M", 2), ("L", 3), (None, 4)]
    uses = analyze(path, 2, report=False).findings.columns
    assert [use.role for use in uses] == ["scale", "number"]


@pytest.mark.parametrize("version", [114, 118])
def test_stata(version, tmp_path):
    frame = pd.DataFrame({"kind": pd.Categorical(["a", "b"]), "v": [1.5, None]})
    frame.to_stata(tmp_path / "t.dta", write_index=False, version=version)
    assert cells(tmp_path / "t.dta").rows() == [("a", 1.5), ("b", None)]


@pytest.mark.parametrize("options", [{"per": "who"}, {"where": "amount > 0", "ignore": ["who"]}])
def test_text_that_is_stored_as_views_is_read_as_any_other(options, rng, tmp_path):
    labelled = []
    ids, amounts = rng.integers(100, size=900), rng.normal(1, size=900)
    for kind in (pa.string_view(), pa.large_string()):
        who = pa.array([f"c{number}" for number in ids], kind)
        plan = pa.array(["free" if number % 2 else "plus" for number in ids], kind)
        path, out = tmp_path / f"{kind}.parquet", tmp_path / str(kind)
        pq.write_table(pa.table({"who": who, "plan": plan, "amount": amounts}), path)
        analyze(path, 2, report=False, out=out, **options)
        labelled.append(pq.read_table(out / "labelled.parquet").to_pydict())
    assert labelled[0] == labelled[1]
