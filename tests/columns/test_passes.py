"""Work that is done once gives what doing it again would."""

import numpy as np
import polars as pl
import pytest

import covey
from covey.engine.sources.budget import Budget
from covey.engine.sources.scratch import ScratchFile
from covey.tables.columns.planning import plan_table
from covey.tables.columns.texts.word_space import WordSpace
from covey.tables.read.formats import parquet, text_blocks
from covey.tables.read.table import open_table
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions

FIRST_ROWS = 2500  # more than the first guess at the types is made from


def planned(path, memory=None):
    return plan_table(open_table(path), ColumnOptions(), Resources(Budget.of(memory)))


def with_late_cells(tmp_path, first, late, separator=","):
    path = tmp_path / "table.csv"
    cells = [first[at % len(first)] for at in range(FIRST_ROWS)] + late
    rows = (f"{cell}{separator}{at % 7}" for at, cell in enumerate(cells))
    path.write_text("\n".join([f"a{separator}b", *rows]))
    return path


@pytest.mark.parametrize(
    ("first", "late", "separator", "expected"),
    [
        (["1.5", "2"], ["3.25", "-1e3"], ",", [3.25, -1000]),
        (["1.5", "2"], ["$3", " 4 ", "(5)"], ",", [3, 4, -5]),
        (["1", "2"], ["2.5", "007"], ",", [2.5, 7]),
        (["1,5", "2"], ["1.234", "0,25"], ";", [1234, 0.25]),
        (["1", "2"], ["1.234", "0,25"], ";", [1234, 0.25]),
    ],
)
def test_late_cells_of_a_short_file_are_read_in_any_spelling(
    first, late, separator, expected, tmp_path
):
    rows = covey.scan(with_late_cells(tmp_path, first, late, separator)).source(1, None).rows
    assert rows[FIRST_ROWS:, 0].tolist() == expected


@pytest.mark.parametrize(("memory", "once"), [(None, True), ("2GB", False)])
def test_a_small_parquet_file_is_decoded_once_unless_memory_is_limited(
    memory, once, rng, tmp_path, monkeypatch
):
    values = rng.normal(size=(300, 2))
    pl.DataFrame(values, ["a", "b"]).write_parquet(tmp_path / "table.parquet")
    rows = planned(tmp_path / "table.parquet", memory).profile.rows(["a", "b"])
    opened, original = [], parquet.pq.ParquetFile
    monkeypatch.setattr(
        parquet.pq, "ParquetFile", lambda *a, **k: opened.append(a) or original(*a, **k)
    )
    np.testing.assert_array_equal(rows.source(1).rows, values)
    assert (not opened) == once


@pytest.mark.parametrize("words", [12, 80])
def test_texts_are_embedded_once(words, rng, monkeypatch):
    topics = [["refund", "invoice", "charged", "payment"], ["parcel", "courier", "depot", "van"]]
    texts = [" ".join(rng.choice(topics[at % 2], words)) for at in range(60)]
    embedded, original = [], WordSpace.embed
    monkeypatch.setattr(
        WordSpace, "embed", lambda space, new: embedded.extend(new) or original(space, new)
    )
    labels = covey.analyze(pl.DataFrame({"text": texts}), 2, report=False).labels
    assert sorted(embedded) == sorted(texts)
    assert labels.tolist() == labels[:2].tolist() * 30 != [labels[0]] * 60


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_ndjson])
@pytest.mark.parametrize(("cache", "spills"), [(10**8, False), (10**5, True), (0, True)])
def test_parsed_text_goes_to_the_disk_only_once_the_cache_is_full(
    write, cache, spills, rng, tmp_path, monkeypatch
):
    values = rng.normal(size=(5000, 3))
    write(pl.DataFrame(values, ["a", "b", "c"]), path := tmp_path / "table")
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 2**16)
    monkeypatch.setattr(Budget, "cache", cache)
    spilt, original = [], ScratchFile.append
    monkeypatch.setattr(ScratchFile, "append", lambda *a: spilt.append(a) or original(*a))
    np.testing.assert_array_equal(covey.scan(path).source(1, None).rows, values)
    assert bool(spilt) == spills
