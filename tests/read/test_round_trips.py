"""Any table reads back the same however it was written, and any bytes give a table or one line."""

import csv
import gzip
import io
import json

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from covey import analyze, scan
from covey.errors import InputError
from covey.tables.read.table import open_table

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
WORDS = st.text("abcé€ ,;|\"'\n", max_size=8).map(lambda text: f"w{text}w")
NUMBERS = st.integers(-(10**7), 10**7).map(lambda cents: cents / 100)
TABLES = st.lists(st.tuples(NUMBERS, WORDS, st.integers(-999, 999)), min_size=3, max_size=12)
NAMES = ["größe", "word", "count"]


def delimited(rows, separator, encoding, line_end, quoting, comma):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\r\n", quoting=quoting)
    for row in [NAMES, *([f"{a:.2f}".replace(".", ",."[not comma]), b, c] for a, b, c in rows)]:
        writer.writerow(row)
    return text.getvalue().replace("\r\n", line_end).encode(encoding)


def workbook(rows):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([NAMES, *rows]):
            sheet.write_row(at, 0, row)
    return file.getvalue()


def parquet(rows):
    pl.DataFrame(rows, NAMES, orient="row").write_parquet(file := io.BytesIO())
    return file.getvalue()


def records(rows):
    return [dict(zip(NAMES, row, strict=True)) for row in rows]


OTHERS = [
    workbook,
    parquet,
    lambda rows: "\n".join(map(json.dumps, records(rows))).encode(),
    lambda rows: json.dumps(records(rows), indent=1, ensure_ascii=False).encode(),
]
DIALECTS = st.tuples(
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.booleans(),
).map(lambda dialect: lambda rows: delimited(rows, *dialect))
WRITERS = DIALECTS | st.sampled_from(OTHERS)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("round trips") / "table"


@pytest.mark.slow
@seeded
@given(TABLES, WRITERS, st.sampled_from([bytes, gzip.compress]))
def test_any_table_reads_back_the_same(path, rows, write, pack):
    path.write_bytes(pack(write(rows)))
    words = [word for batch in open_table(path).batches() for word in batch["word"].to_pylist()]
    numbers = scan(path, ["größe", "count"]).source(1, None).rows.tolist()
    assert [(a, word, c) for (a, c), word in zip(numbers, words, strict=True)] == rows


@pytest.mark.slow
@seeded
@given(TABLES, WRITERS, st.integers(0), st.integers(0, 40), st.binary(max_size=20))
def test_damaged_bytes_give_a_table_or_one_line(path, rows, write, start, length, junk):
    content = write(rows)
    start %= len(content)
    path.write_bytes(content[:start] + junk + content[start + length :])
    try:
        outcome = analyze(path, 1, report=False).findings.headline
    except (InputError, OSError) as error:
        outcome = str(error)
    assert outcome
    assert "\n" not in outcome


@seeded
@given(st.text(st.characters(min_codepoint=0xA1, categories=["L", "S"]), min_size=1, max_size=3))
def test_valid_utf8_is_never_misread(path, name):
    path.write_text(f"a,price {name}\n1,2\n3,4\n", "utf-8")
    assert open_table(path).schema.names == ["a", f"price {name}"]


@pytest.mark.parametrize("form", ["csv", "semicolons", "jsonl"])
def test_blocks_that_a_parser_types_and_blocks_of_text_agree(form, path, monkeypatch, rng):
    """Late cells such as NA send their blocks down the general path."""
    frame = pl.DataFrame({"a": rng.normal(size=9000).round(4), "n": rng.integers(99, size=9000)})
    frame = frame.with_columns(note=rng.choice(['5" nail', "two\nlines,", '"', "x"], 9000))
    if form == "jsonl":
        text = frame.write_ndjson().replace('"n":7,', '"n":"7",') + '{"a":1,"n":2,"late":3}\n'
    else:
        semicolons = form == "semicolons"
        text = frame.write_csv(separator=",;"[semicolons], decimal_comma=semicolons)
        text = text.replace('"5"" nail"', '5" nail') + "$1,2,x\n".replace(",", ",;"[semicolons])
    path.write_text(text)
    monkeypatch.setattr("covey.tables.read.formats.text_blocks.BLOCK_BYTES", 2**13)
    monkeypatch.setattr("covey.tables.read.table._HELD_BYTES", 0)
    found = scan(path, ["a", "n"]).source(1, None).rows
    np.testing.assert_array_equal(found, [*frame["a", "n"].rows(), (1, 2)])
    table = open_table(path)
    notes = [note for batch in table.batches() for note in batch["note"].to_pylist()]
    assert (notes[:-1], "late" in table.schema.names) == (frame["note"].to_list(), form == "jsonl")


def test_long_json_ids_keep_their_digits(path):
    ids = [str(2**53 + 1), "1.5", str(10**25 + 1)]
    for chosen in (ids[:2], ids):
        path.write_text("".join(f'{{"id": {number}}}\n' for number in chosen))
        assert next(open_table(path).batches())["id"].to_pylist() == chosen
