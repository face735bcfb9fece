"""Opening a table under a small limit on memory."""

import zipfile

import numpy as np
import polars as pl
import pyreadstat
import pytest

import covey
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.table import open_table
from covey.tables.render.writing import write_xlsx


def test_smaller_blocks_give_the_same_cells(tmp_path, rng):
    frame = pl.DataFrame({"a": rng.normal(size=150_000), "note": 'two\n"lines", é'}).cast(pl.String)
    (path := tmp_path / "a.csv").write_bytes(b"A title\n\n" + frame.write_csv().encode())
    usual, small = (list(open_table(path, budget=Budget.of(m)).batches()) for m in ("4GB", "400MB"))
    assert 3 * max(map(len, small)) < max(map(len, usual))
    assert pl.concat(map(pl.DataFrame, small)).equals(frame)


@pytest.mark.slow
@pytest.mark.parametrize("columns", [None, "column_1,column_2"])
def test_a_table_too_wide_for_the_limit_is_refused(columns, tmp_path, rng):
    pl.DataFrame(rng.integers(99, size=(8, 15_000)), orient="row").write_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"15,000 columns needs about 600MB"):
        covey.analyze(tmp_path / "a.csv", 2, columns=columns, memory="400MB")


def test_a_workbook_that_cannot_fit_is_refused_before_it_is_read(tmp_path):
    with (path := tmp_path / "a.xlsx").open("wb") as file:
        write_xlsx(pl.DataFrame({"a": [1, 2]}).to_arrow().to_batches(), file)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/sharedStrings2.xml", b" " * 10**8)
    with pytest.raises(InputError, match=r"needs about \d+MB .* or save it as CSV"):
        open_table(path, budget=Budget.of("400MB"))
    assert open_table(path, budget=Budget.of("4GB")).schema.names == ["a"]


@pytest.mark.parametrize("counted", [True, False])
def test_a_compressed_spss_file_is_judged_by_its_cells(counted, tmp_path):
    frame = pl.DataFrame(np.ones((40_000, 100)))
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", row_compress=True)
    if not counted:
        with path.open("r+b") as file:
            file.seek(80)  # the header's number of cases
            file.write(b"\xff" * 4)
    with pytest.raises(InputError, match=r"needs about \d+MB .* or save it as CSV"):
        open_table(path, budget=Budget.of("400MB"))
