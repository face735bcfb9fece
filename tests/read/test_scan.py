import gzip
import json
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from covey import KMeans, scan
from tests.samples import as_frame, save

ROWS = [[1234.5, -2, 0.25], [7, 1000000, 3], [0.5, 12, -1.75]]
CLEAN = "größe,b,c\n1234.5,-2,0.25\n7,1000000,3\n0.5,12,-1.75\n"


def values(rows):
    return rows.source(1, None).rows.tolist()


def written(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        "Sales report,,\n\n" + CLEAN + ",,\n\n",
        "# exported today\n# by hand\n" + CLEAN,
        'größe,b,c\n"$1,234.50",(2),0.25%\n$7,"1,000,000",3%\n$0.50,12,\u22121.75%\n',
        "größe;b;c\n1.234,50 €;-2;0,25\n7 €;1 000 000;3\n0,5 €;12;-1,75\n",
    ],
    ids=repr,
)
def test_a_file_reads_the_same_however_it_was_saved(content, tmp_path):
    rows = scan(written(tmp_path, content))
    assert (rows.columns, values(rows)) == (["größe", "b", "c"], ROWS)


def test_gzip(tmp_path):
    assert values(scan(written(tmp_path, gzip.compress(CLEAN.encode()), "table.csv.gz"))) == ROWS


@pytest.mark.parametrize(
    ("content", "names", "expected"),
    [
        ("1.5,2\n3,4\n", ["x0", "x1"], [[1.5, 2], [3, 4]]),
        ("\ufeff1.5,2\n3,4\n", ["x0", "x1"], [[1.5, 2], [3, 4]]),
        ("0,1\n1.5,2\n3,4.5\n", ["0", "1"], [[1.5, 2], [3, 4.5]]),
        ("2019,2020\n5,2\n3,9\n", ["2019", "2020"], [[5, 2], [3, 9]]),
        ("a,a,\n1,2,3\n", ["a", "a_2", "x2"], [[1, 2, 3]]),
        ("a\n1\n2\n", ["a"], [[1], [2]]),
    ],
)
def test_headers(content, names, expected, tmp_path):
    rows = scan(written(tmp_path, content))
    assert (rows.columns, values(rows)) == (names, expected)


@pytest.mark.parametrize("decimal", [None, ","])
@pytest.mark.parametrize("stored", [[1.234, 2.345, 4.0], [1.234, 2.5, 4.0]])
@pytest.mark.parametrize("write", [pl.DataFrame.write_excel, pl.DataFrame.write_ndjson])
def test_stored_numbers_keep_their_value_beside_decimal_commas(write, stored, decimal, tmp_path):
    path = tmp_path / "table.xlsx"  # The content tells the format.
    write(pl.DataFrame({"a": stored, "b": ["3,5", "1.234", "2,25"]}), path)
    assert np.transpose(values(scan(path, decimal=decimal))).tolist() == [stored, [3.5, 1234, 2.25]]


def test_a_late_key_does_not_turn_stored_numbers_into_text(tmp_path):
    lines = '{"a": 1.234, "b": "2,5"}\n' * 1000 + '{"a": 2.345, "b": "1", "c": "new"}\n'
    assert values(scan(written(tmp_path, lines), ["a", "b"]))[0] == [1.234, 2.5]


@pytest.mark.parametrize("typed", [["2,5", "1.234"], ["2.5", "1,234"]])
def test_a_sheets_column_may_have_both_stored_and_typed_numbers(typed, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1.234, 0.5, *typed])
        sheet.write_column(0, 1, ["b", 5, 3, 8, 1])
    assert [row[0] for row in values(scan(tmp_path / "table.xlsx"))] == [1.234, 0.5, 2.5, 1234]


@pytest.mark.slow
@pytest.mark.parametrize("decimal", [None, ","])
@pytest.mark.parametrize("repeats", [1, 200_000])  # The text then comes in a later block.
@pytest.mark.parametrize(
    ("quoted", "expected"),
    [(["7", "8"], [7, 8]), (["2,5", "1.234"], [2.5, 1234])],
)
def test_a_json_column_may_have_both_stored_and_quoted_values(
    quoted, expected, repeats, decimal, tmp_path
):
    lines = [json.dumps({"a": {"x": cell}, "b": "0,5"}) + "\n" for cell in [1.234, 2.345, *quoted]]
    path = written(tmp_path, lines[0] * repeats + "".join(lines[1:]))
    read = scan(path, decimal=decimal).source(1, None).rows
    np.testing.assert_array_equal(read[-4:, 0], [1.234, 2.345, *expected])


def test_late_rows_can_overturn_the_decimal_mark(tmp_path):
    rows = scan(written(tmp_path, "a;b\n" + "1,250;20000000\n" * 400_000 + "1,5;2\n"))
    assert rows.source(1, None).rows[[0, -1], 0].tolist() == [1.25, 1.5]


def test_an_ambiguous_mark_is_asked_about(tmp_path):
    path = written(tmp_path, "a;b\n1,234;5\n950;6\n")
    with pytest.raises(ValueError, match=r"'1,234'.*decimal="):
        scan(path)
    assert [values(scan(path, decimal=mark))[0][0] for mark in ".,"] == [1234, 1.234]


def test_other_columns_are_left_out_aloud(tmp_path):
    frame = pl.DataFrame(
        {"n": [1, 2], "who": ["a", "b"], "flag": [True, False], "pay": [Decimal("1.5")] * 2}
    )
    frame.write_parquet(tmp_path / "t.parquet")
    with pytest.warns(UserWarning, match="'who'"):
        assert values(scan(tmp_path / "t.parquet")) == [[1, 1, 1.5], [2, 0, 1.5]]
    assert values(scan(tmp_path / "t.parquet", ["pay", "n"])) == [[1.5, 1], [1.5, 2]]
    for columns, cause in ((["who"], "not numbers"), (["what"], "no column 'what'")):
        with pytest.raises(ValueError, match=cause):
            scan(tmp_path / "t.parquet", columns)


@pytest.mark.slow
@pytest.mark.parametrize(
    "form", [np.asfortranarray, lambda a: a.astype(">i2"), lambda a: a.astype("f2")]
)
def test_npy_layouts(form, tmp_path, rng):
    rows = rng.integers(99, size=(200_000, 3))
    path = save(form(rows), tmp_path / "rows.npy")
    assert np.array_equal(values(scan(path, ["x2", "x0"])), rows[:, [2, 0]])


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_many_files_are_matched_by_column_name(ending, tmp_path):
    getattr(pl.DataFrame({"a": [1], "b": [2]}), f"write_{ending}")(tmp_path / f"1.{ending}")
    getattr(pl.DataFrame({"b": [4.5], "a": [3]}), f"write_{ending}")(tmp_path / f"2.{ending}")
    (tmp_path / "_SUCCESS").touch()
    assert values(scan(tmp_path)) == values(scan(tmp_path / f"*.{ending}")) == [[1, 2], [3, 4.5]]


def test_names_are_checked_at_predict(tmp_path, rng):
    rows = rng.random((50, 2))
    model, path = KMeans(2).fit(as_frame(rows)), save(rows, tmp_path / "t.parquet")
    assert np.array_equal(model.predict(scan(path)), model.labels_)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(scan(path, ["x1", "x0"]))


@pytest.mark.parametrize("ending", ["parquet", "npy", "csv"])
@pytest.mark.parametrize("fault", ["missing", "truncated", "other shape"])
def test_one_bad_file_among_many_is_named(fault, ending, tmp_path, rng):
    paths = [
        save(rng.random((500, 3)), tmp_path / f"{name}.{ending}") for name in ("a", "bad", "c")
    ]
    if fault == "missing":
        paths[1].unlink()
    elif fault == "truncated":
        paths[1].write_bytes(paths[1].read_bytes()[:-30])
    else:
        save(rng.random((500, 2)), paths[1])
    with pytest.raises((ValueError, OSError), match=rf"bad\.{ending}"):
        scan(paths)


def test_a_pickle_in_an_npy_file_is_not_loaded(tmp_path):
    with pytest.raises(ValueError, match="not a table of numbers"):
        scan(save(np.array([[{}]]), tmp_path / "objects.npy"))


def test_a_number_sign_stays_in_a_name(tmp_path):
    path = tmp_path / "families.csv"
    path.write_text("# of kids,age\n1,30\n2,41\n0,22\n")
    assert scan(path).feature_names == ["# of kids", "age"]


def test_a_long_cell_is_refused_in_a_column_that_is_not_read(tmp_path):
    rows = ["1.5," + "a" * 100] * 40_000 + ["2.5," + "b" * (2**20 + 1)]
    with pytest.raises(ValueError, match="a cell of over 1 MB"):
        scan(written(tmp_path, "\n".join(["x,*", *rows])), ["x"], memory="400MB")
