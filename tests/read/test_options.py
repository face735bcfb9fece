"""Every reading option is obeyed or refused by every format."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.profiling import profile_table
from covey.tables.read.table import open_table, table_from_frame
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ReadOptions

FRAME = pd.DataFrame({"n": [1.5, 99.0, 3.5], "word": "café", "price": ["1,5", "2,5", "3,25"]})


def write_workbook(path):
    with pd.ExcelWriter(path) as book:
        FRAME.to_excel(book, sheet_name="large", index=False)
        FRAME[:1].to_excel(book, sheet_name="small", index=False)


WRITERS = {
    "csv": lambda path: FRAME.to_csv(path, sep=";", index=False),
    "xlsx": write_workbook,
    "jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True, force_ascii=False),
    "parquet": FRAME.to_parquet,
    "npy": lambda path: np.save(path, FRAME[["n"]].to_numpy()),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "114.dta": lambda path: FRAME.to_stata(path, write_index=False, version=114),
    "118.dta": lambda path: FRAME.to_stata(path, write_index=False, version=118),
}
FORMATS = [*WRITERS, "frame"]
# For each option: a value that is not what covey would work out, and the formats that obey it.
OPTIONS = {
    "separator": ("|", ["csv"]),
    "encoding": ("cp1251", ["csv", "jsonl", "sav", "114.dta", "118.dta"]),
    "decimal": (".", set(FORMATS) - {"npy"}),
    "header": (False, ["csv", "xlsx"]),
    "sheet": ("small", ["xlsx"]),
    "missing": (("99",), FORMATS),
}


def read(form, folder, **options):
    """The cells, and the type that each column is given."""
    if form == "frame":
        table = table_from_frame(FRAME, ReadOptions(**options))
    else:
        WRITERS[form](path := folder / f"t.{form}")
        table = open_table(path, ReadOptions(**options))
    profile = profile_table(table, dict.fromkeys(table.schema.names), Resources(Budget.of(None)))
    return [batch.to_pydict() for batch in table.batches()], profile.types


def test_no_option_is_left_out():
    assert {*OPTIONS, "transpose"} == set(ReadOptions.options())


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("name", OPTIONS)
def test_an_option_is_obeyed_or_refused(name, form, tmp_path):
    value, obeying = OPTIONS[name]
    if form in obeying:
        assert read(form, tmp_path, **{name: value}) != read(form, tmp_path)
    else:
        with pytest.raises(InputError, match=f"{name}.* (does not apply|to choose from)"):
            read(form, tmp_path, **{name: value})


def test_an_option_may_be_for_only_some_of_the_files(tmp_path):
    for form in ("csv", "xlsx"):
        WRITERS[form](tmp_path / f"t.{form}")
    assert sum(map(len, open_table(tmp_path, ReadOptions(separator=";")).batches())) == 6


@pytest.mark.parametrize("encoding", ["windows-1251", "latin-1", "shift_jis", "euc_kr", "utf_8"])
def test_an_old_stata_file_is_read_in_the_encoding_given(encoding, tmp_path):
    word = "é" if encoding == "latin-1" else "да"
    stored = pd.DataFrame({"word": [word.encode(encoding).decode("latin-1")]})
    stored.to_stata(path := tmp_path / "t.dta", write_index=False, version=114)
    (batch,) = open_table(path, ReadOptions(encoding=encoding)).batches()
    assert batch.to_pydict() == {"word": [word]}


@pytest.mark.parametrize("form", OPTIONS["encoding"][1])
def test_an_unknown_encoding_is_refused(form, tmp_path):
    with pytest.raises(InputError, match="klingon"):
        read(form, tmp_path, encoding="klingon")


def test_an_unknown_decimal_mark_is_refused():
    with pytest.raises(InputError, match="a point or a comma"):
        ReadOptions.of({"decimal": ";"})
