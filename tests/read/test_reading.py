import datetime
import gzip
import io
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from covey.errors import InputError
from covey.tables.privacy import shareable
from covey.tables.read.table import open_table, table_from_frame
from covey.tables.render.sentences import sentence
from covey.tables.spec import ReadOptions
from tests.read.old_workbook import old_workbook

NAMES = ["name", "size", "weight"]
ROWS = [["Ann Lee", "1.5", "20"], ["Bo", "2", "35"], ["Cy, Jr", "3.25", "41"], ["Di", "4", "7"]]
HEADER, BODY = "name,size,weight\n", 'Ann Lee,1.5,20\nBo,2,35\n"Cy, Jr",3.25,41\nDi,4,7\n'
CLEAN = HEADER + BODY
RECORDS = "".join(json.dumps(dict(zip(NAMES, row, strict=True))) + "\n" for row in ROWS)


def cells(table):
    return [list(row) for batch in table.batches() for row in pl.DataFrame(batch).rows()]


@pytest.fixture
def opened(tmp_path):
    def call(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, ReadOptions(**options))

    return call


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()


TYPED = [NAMES, *([name, float(size), int(weight)] for name, size, weight in ROWS)]
FORMS = {
    "title": ("Sales, 2024\n\n" + CLEAN, "above the table"),
    "padded title": ("Sales report,,\n,,\n" + CLEAN, "above the table"),
    "title of two cells": ("Year,2024,\n" + CLEAN, "above the table"),
    "headings over the names": ("Who,Measures,Measures\n" + CLEAN, "above the table"),
    "units": (HEADER + ",cm,kg\n" + BODY, "under the header"),
    "signs as units": (HEADER + ",$,-\n" + BODY, "under the header"),
    "comments": ("# a, b, c\n" + CLEAN.replace("Bo", "# checked, twice\nBo"), "checked"),
    "NumPy's header": ("# " + CLEAN, None),
    "blank rows": (CLEAN.replace("Bo", "\n,,\n  \nBo") + "\n\x1a", "blank"),
    "blank columns": (CLEAN.replace("\n", ",,\n"), None),
    "separator after rows only": (HEADER + BODY.replace("\n", ",\n"), None),
    "separator after the header only": (CLEAN.replace("weight", "weight,"), None),
    "two sections": (CLEAN.replace("Di", "\nSouth region\n" + HEADER + "Di"), "South region"),
    "total": (CLEAN + "Total,10.75,103\n", "totals"),
    "lines of metadata": ("Report,Sales\nRows,4\n" + CLEAN, "2 lines above"),
    "total on top": (HEADER + "Total,10.75,103\n" + BODY, "totals"),
    "total and mean": (CLEAN + "Total (n=4),10.75,103\nAverage,2.69,25.75\n", "2 rows of totals"),
    "total without a name": (CLEAN + ",10.75,103\n", "totals"),
    "subtotals": (
        CLEAN.replace('"Cy', 'North Total,3.5,55\n"Cy') + "South Total,7.25,48\nAll,10.75,103\n",
        "3 rows of totals",
    ),
    "Excel's hint": ("sep=;\n" + CLEAN.replace(",", ";").replace("Cy;", "Cy,"), "sep="),
    "footnotes": (CLEAN + "Source: a survey\n* estimated,,\n", "Source: a survey"),
    "space for a separator": (CLEAN.replace("2,35", "2 35"), "line 3"),
    "space before quotes": (CLEAN.replace(",20", ', "20"'), None),
    "gzip by any name": (gzip.compress(CLEAN.encode()), None),
    "JSON Lines": (RECORDS.replace('"1.5"', "1.5") + "\n", None),
    "JSON list": (json.dumps(list(map(json.loads, RECORDS.splitlines())), indent=1), None),
    "rule under the names": (HEADER + "----,-,[kg]\n" + BODY, "under the header"),
    "code fence": (f"```csv\n{CLEAN}```\n", "```"),
    "JSON Lines in UTF-16": (RECORDS.encode("utf-16"), None),
    "workbook": (workbook(data=TYPED), None),
    "dressed workbook": (
        workbook(
            cover=[["Read me"]],
            data=[["", "Sales report"], [], *(["", *row] for row in TYPED), ["", "Total", 1, 2]],
        ),
        "'cover'",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_table_is_found_and_all_else_is_remarked_on(form, opened):
    content, remark = FORMS[form]
    table = opened(content)
    assert (table.schema.names, cells(table)) == (NAMES, ROWS)
    assert remark in " ".join(map(sentence, table.notes)) if remark else not table.notes


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("title", "Skipped 1 line above the table, from '…'."),
        ("footnotes", "Skipped 2 lines under the table, from '…'."),
        ("signs as units", "Skipped 1 line under the header: '$, -'."),
        ("dressed workbook", "Read the largest sheet, '…'. sheet=... chooses another: '…'."),
    ],
)
def test_the_gate_withholds_the_words_of_a_file_but_not_its_punctuation(form, said, opened):
    notes = shareable(opened(FORMS[form][0]).notes)
    assert sentence(notes[0]) == said


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("a b\n  1   2\n 30   4\n5 6\n", ["a", "b"], [["1", "2"], ["30", "4"], ["5", "6"]]),
        ("a,b\nx,1,2\ny,3,4\n", ["x0", "a", "b"], [["x", "1", "2"], ["y", "3", "4"]]),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], [["1", "2", "3"]]),
        ('"a\nb",c\n1,"x\ny"\n', ["a b", "c"], [["1", "x\ny"]]),
        ("a,b\nx,y\nz,w\n", ["a", "b"], [["x", "y"], ["z", "w"]]),
        ("a,b\nTotal,1\nTotal,2\n", ["a", "b"], [["Total", "1"], ["Total", "2"]]),
        ("a,b\nx,1\ny,2\nz,\n", ["a", "b"], [["x", "1"], ["y", "2"], ["z", ""]]),
        (
            "a,b\nAnn Lee,1\nBo Li,2\nCy Wu,\n",
            ["a", "b"],
            [["Ann Lee", "1"], ["Bo Li", "2"], ["Cy Wu", ""]],
        ),
        (
            "a;b;c\n1,5;2\n3,5;4;5\n6,5;7;8\n",
            ["a", "b", "c"],
            [["1,5", "2", ""], ["3,5", "4", "5"], ["6,5", "7", "8"]],
        ),
        ("a,b\n1,x|y\n2,y|z\n", ["a", "b"], [["1", "x|y"], ["2", "y|z"]]),
        ("a\nAnn Lee\nBo Li\n", ["a"], [["Ann Lee"], ["Bo Li"]]),
        (
            "a,b,c\nx,no,no\ny,1,2\nz,3,4\n",
            ["a", "b", "c"],
            [["x", "no", "no"], ["y", "1", "2"], ["z", "3", "4"]],
        ),
        ("By,Ann\nOn,Monday\n\na,b\n" + "1,2\n" * 9, ["a", "b"], [["1", "2"]] * 9),
        ('a,b\n1,"p\nq"\nTotal,1\n', ["a", "b"], [["1", "p\nq"]]),
        (
            "a,b\nShell,5\nTotal,4\nBP,3\nTotal Wine,1\n",
            ["a", "b"],
            [["Shell", "5"], ["Total", "4"], ["BP", "3"], ["Total Wine", "1"]],
        ),
        *(
            (header + "a,1.5,2,3,4\n" * 5, names, [["a", "1.5", "2", "3", "4"]] * 5)
            for header, names in [
                ("id,A,,B,\n,min,max,min,max\n", ["id", "A min", "A max", "B min", "B max"]),
                (
                    ",A,,B,\nid,2023,2024,2023,2024\n",
                    ["id", "A 2023", "A 2024", "B 2023", "B 2024"],
                ),
                (",A,A,B,B\n,x,y,x,y\nid,,,,\n", ["id", "A x", "A y", "B x", "B y"]),
                ("id,H,W,W,Z\n,cm,old,new,kg\n", ["id", "H cm", "W old", "W new", "Z kg"]),
                (",P,,,\n,A,,B,\nid,x,y,x,y\n", ["id", "A x", "A y", "B x", "B y"]),
            ]
        ),
        (
            "Bus,Car,Van\nBus,Car,Van.\n,Car,\nBus,,Van.\n",
            ["Bus", "Car", "Van"],
            [["Bus", "Car", "Van."], ["", "Car", ""], ["Bus", "", "Van."]],
        ),
        (
            "a,b\nmy subtotal was wrong,9\nx,1\n",
            ["a", "b"],
            [["my subtotal was wrong", "9"], ["x", "1"]],
        ),
        ("a,b\nx,1\nTotal,99\n" + "x,1\n" * 11, ["a", "b"], [["x", "1"]] * 12),
        ("a,\n1,\n2,x\n", ["a", "x1"], [["1", ""], ["2", "x"]]),
        (
            '{"a":{"b":1.50},"c":[1,"x"]}\n{"d":true}',
            ["a.b", "c", "d"],
            [["1.5", '[1, "x"]', ""], ["", "", "true"]],
        ),
    ],
)
def test_shapes(content, names, rows, opened):
    table = opened(content)
    assert (table.schema.names, cells(table)) == (names, rows)


@pytest.mark.slow
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_mended_rows_keep_their_places_across_batches(line_end, opened, rng):
    lines, rows = ["A title", "", "a\tb\tc\td"], []
    for number, fault in enumerate(rng.integers(300, size=120_000)):
        row = [str(number), "1", "x" * 70, "2"]
        if fault == 0:
            lines += ["\t\t".join(row), ""]
        elif fault == 1:
            lines.append("\t".join(row[:2]))
            row[2:] = "", ""
        elif fault == 2:
            row[2] = "two\nlines"
            lines.append("\t".join(row).replace(row[2], f'"{row[2]}"'))
        else:
            lines.append("\t".join(row))
        rows.append(row)
    table = opened(line_end.join([*lines, "7\t8", ""]))
    assert cells(table) == [*rows, ["7", "8", "", ""]]
    assert all(
        word in " ".join(map(sentence, table.notes)) for word in ("doubled", "short rows", "blank")
    )


@pytest.mark.slow
def test_a_long_row_far_down_is_read_and_no_row_twice(opened):
    rows = [[str(number), "x" * 90, "y"] for number in range(100_000)]
    rows[-9][1:] = "x" * 10**6, "y" * 10**6
    assert cells(opened("\n".join(map(",".join, [NAMES, *rows])))) == rows


def test_a_workbook_keeps_digits_dates_and_text(opened):
    row = [1 / 3, 1e-12, 123456789012345, "007", "1.50", "NA", datetime.date(2024, 1, 31), True]
    book = workbook(big=TYPED * 9, small=[list("abcdefgh"), row])
    expected = [repr(1 / 3), "1e-12", "123456789012345", "007", "1.50", "NA", "2024-01-31", "true"]
    assert cells(opened(book, sheet="small")) == cells(opened(book, sheet="2")) == [expected]
    with pytest.raises(InputError, match="no sheet 'x', only 'big', 'small'"):
        opened(book, sheet="x")


def test_a_workbook_keeps_its_error_cells(opened):
    errors, file = (
        ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"],
        io.BytesIO(),
    )
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, ["a", "b"])
        for at, error in enumerate(errors):
            sheet.write(3 + at, 1, at)
            sheet.write_formula(3 + at, 2, "=A1", None, error)
    assert cells(opened(file.getvalue())) == [[str(at), e] for at, e in enumerate(errors)]


def test_an_xls_workbook(opened):
    table = opened(old_workbook(TYPED))
    assert (table.schema.names, cells(table)) == (NAMES, ROWS)


@pytest.mark.parametrize("moved", [lambda table: table, lambda t: pickle.loads(pickle.dumps(t))])
def test_json_keys_may_come_late_and_change_their_type(moved, opened):
    lines = "{}\n" * 5000 + '{"a": 1}\n' * 9000 + '{}\n{"a": NaN}\n{"a": "x", "a.b": 2}\n'
    table = moved(opened(lines))
    assert table.schema.names == ["a", "a.b"]
    assert cells(table) == [["", ""]] * 5000 + [["1", ""]] * 9000 + [
        ["", ""],
        ["NaN", ""],
        ["x", "2"],
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_can_be_read_twice(pack, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(pack(CLEAN.encode()))))
    table = open_table("-")
    assert (table.name, cells(table), cells(table)) == ("standard input", ROWS, ROWS)


def test_frames():
    given = {"mixed": [1, "x", None], 2: pd.Categorical(["a", "b", None]), "n": [1, np.nan, 2]}
    table = table_from_frame(pd.DataFrame(given))
    assert table.schema.names == ["mixed", "2", "n"]
    assert cells(table) == [["1", "a", 1], ["x", "b", None], [None, None, 2]]
    assert cells(table_from_frame(pl.LazyFrame({"a": pl.Series(["x"], dtype=pl.Categorical)}))) == [
        ["x"]
    ]
    assert table_from_frame(np.eye(2)).schema.names == ["x0", "x1"]


@pytest.mark.parametrize("frame", [{"a": [1], "b": [1, 2]}, object()])
def test_what_is_no_table_is_the_callers_mistake(frame):
    with pytest.raises((InputError, OSError), match="Cannot read the table"):
        table_from_frame(frame)


BAD = {
    "it is empty": "\n \n",
    "not CSV": bytes(range(256)) * 9,
    "damaged": workbook(data=TYPED)[:-99],
    "stray cell": workbook(data=[[""] * 9000 + ["x"], *[[]] * 20_000, ["y"]]),
    "line 3: .* has 4 cells, not 3": CLEAN.replace("2,35", "2,5,35"),
    "line 5, .* quotation mark open": CLEAN.replace("Di", '"Di') + BODY.replace('"', ""),
    "line 5, '\"7.* quotation mark open": CLEAN.replace(",7", ',"7') + BODY.replace('"', ""),
    "line 2 has .ud83d, which is half": '{"a": "\\ud83d\\ude00"}\n{"a": "\\ud83d"}\n',
    "different keys": "".join(f'{{"tags": {{"t{n}": 1}}}}\n' for n in range(4000)),
    "starts no object of up to 4 MB": gzip.compress(b'[{"a": 1}' + b" " * 2**24 + b"]"),
    "cut off": CLEAN[:-3],
    "decimal commas": "size\n1,5\n2,25\n3,5\n",
    "line 2, .* not a JSON object": '{"a": 1}\n{"a": \n',
    "line 3, .* not a JSON object": '{"a": 1}\n\n{"a": 2}, {"a": 3}\n',
    "line 1, '// exported.* not a JSON object": "// exported today\n" + RECORDS,
    "line 9002, .* not a JSON object": "\n" + '{"a": 1}\n\n' * 4500 + '{"a": 1\n"b": 2}\n',
    "60,001 columns, and the limit is 50,000": "1," * 60_000 + "1\n",
    "cell of over 1 MB": CLEAN + "x" * 2**21 + ",1,2\n",
    "row of over 4 MB": CLEAN + "x" * 2**24 + ",1,2\n",
}


@pytest.mark.parametrize("cause", BAD)
def test_refusals_name_the_file_and_the_cause(cause, opened):
    with pytest.raises(InputError, match=f"Cannot read .*table: .*{cause}"):
        cells(opened(BAD[cause]))
