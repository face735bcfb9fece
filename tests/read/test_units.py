"""Multipliers, units and currencies beside numbers, and a stray byte in text."""

import math

import polars as pl
import pyarrow as pa
import pytest

import covey
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.column_types import Durations
from covey.tables.read.notes import MendedRows, OtherUnit
from covey.tables.read.numbers import Numbers, read_numbers
from covey.tables.read.profiling import profile_table
from covey.tables.read.table import open_table, table_from_frame
from covey.tables.read.typed_rows import Resources


def read(cell, **how):
    values, evidence = next(read_numbers([pa.array([cell])], Numbers(**how)))
    return values[0], evidence


def profile(cells):
    table = table_from_frame(pl.DataFrame({"a": cells}))
    return profile_table(table, {"a": None}, Resources(Budget.of(None)))


@pytest.mark.parametrize(
    ("cell", "value", "unit"),
    [
        ("1.2K", 1200, None),
        ("$3.4M", 3.4e6, "$"),
        ("(£2m)", -2e6, "£"),
        ("1.5 bn EUR", 1.5e9, "€"),
        ("USD 2B", 2e9, "$"),
        ("60 kg", 60, "kg"),
        ("1.75m", 1.75, "m"),
        ("1,200 sq ft", 1200, "sq ft"),
        ("-4°C", -4, "°C"),
        ("<1 mg/L", 0.5, "mg/L"),
        ("5'3\"", 63, "in"),
        ("5 ft 11.5 in", 71.5, "in"),
        ("6\u2032 0\u2033", 72, "in"),
        ("5'300", 5300, None),
        ("[98]", 98, None),
        ("~60 kg", 60, "kg"),
        ("12*", 12, None),
        ("-0.25***", -0.25, None),
        ("$1,200.5[3][a]", 1200.5, "$"),
        ("7 % †", 7, "%"),
    ],
)
def test_a_number_with_a_suffix(cell, value, unit):
    found, evidence = read(cell)
    assert found == pytest.approx(value)
    assert evidence.usual_unit == unit
    assert evidence.currency == (unit in ("$", "£", "€"))


@pytest.mark.parametrize("cell", ["12B", "85123K", "3rd", "5G", "kg", "5 kg kg", "5 min"])
def test_a_code_is_no_number(cell):
    assert math.isnan(read(cell)[0])


def test_an_older_model_reads_no_suffix():
    assert math.isnan(read("1.2K", suffixes=False)[0])


def test_minutes_beside_hours_are_no_metres():
    assert profile(["45m"] * 9 + ["1h 30m"]).types["a"] == Durations()


def test_units_are_converted_to_the_commonest():
    found = profile(["500 g"] * 2000 + ["2 kg"] * 2001 + ["3"])
    assert set(found.typed_sample.column("a")) == {0.5, 2, 3}
    assert (found.ranges["a"].low, found.ranges["a"].high) == (0.5, 3)
    assert found.other_units("a") == [OtherUnit("g", "kg", 2000, converted=True)]


def test_two_currencies_are_never_mixed():
    spend = ["$10", "$11", "USD 12", "$90", "$91", "$92", "¥1,500"] * 5
    frame = pl.DataFrame({"spend": spend, "visits": [1.5, 1, 2, 8, 9, 7, 1] * 5})
    result = covey.analyze(frame, 2, report=False)
    assert result.labels[6] == result.labels[0]
    assert "5 cells in ¥ taken as missing" in result.findings.columns[0].treatment[0]
    with pytest.raises(InputError, match=r"was in \$ for fitting, but is now in ¥"):
        result.predict(frame[6])
    with pytest.raises(InputError, match=r"both \$ and ¥"):
        covey.analyze(frame, 2, scale=False)


def test_a_stray_byte_in_windows_1252(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(b"name,x\nCaf\xe9,1\nM\xfcller\x81,2\n\x80uro,3\n")
    table = open_table(path)
    assert next(table.batches())["name"].to_pylist() == ["Café", "Müller\ufffd", "€uro"]
    assert MendedRows("stray byte", 1, 3) in table.notes


@pytest.mark.parametrize("cell", ["5'30\"", "1234**", "[1,2]", "[0, 5]", "*", "~", "a[1]"])
def test_paces_masks_and_lists_are_no_numbers(cell):
    value, evidence = read(cell)
    assert math.isnan(value)
    assert evidence.non_numbers(".").count == evidence.non_numbers(",").count == 1


@pytest.mark.parametrize("cell", ["5'3\"", "[98]", "12*"])
def test_a_model_that_reads_no_suffixes_reads_no_marks(cell):
    assert math.isnan(read(cell, suffixes=False)[0])
