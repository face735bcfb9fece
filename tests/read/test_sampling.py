"""A text table is read once, and sampled as if its length had been known."""

import polars as pl
import pytest

from covey.engine.sources.budget import Budget
from covey.tables.read import profiling
from covey.tables.read.table import open_table
from covey.tables.read.typed_rows import Resources


@pytest.mark.parametrize("n_files", [1, 3])
@pytest.mark.parametrize(("n_rows", "n_sampled"), [(9000, 9000), (9003, 2000), (30_000, 2000)])
def test_text_is_read_once_and_sampled_as_parquet_is(
    n_rows, n_sampled, n_files, tmp_path, monkeypatch, rng
):
    frame = pl.DataFrame(rng.integers(99, size=(n_rows, 2)))
    for number, part in enumerate(frame.iter_slices(n_rows // n_files)):
        part.write_csv(tmp_path / f"{number}.csv")
        part.write_parquet(tmp_path / f"{number}.parquet")
    monkeypatch.setattr(profiling, "SAMPLE_CELLS", 2 * 2000)
    monkeypatch.setattr(profiling, "_WHOLE_CELLS", 2 * 9000)
    monkeypatch.setattr("covey.tables.read.formats.text_blocks.BLOCK_BYTES", 2**12)
    monkeypatch.setattr("covey.tables.read.table._HELD_BYTES", 0)
    passes = []
    read_once = profiling.read_once
    monkeypatch.setattr(profiling, "read_once", lambda *args: passes.append(1) or read_once(*args))

    def sampled_rows(pattern):
        table = open_table(tmp_path / pattern)
        wanted = dict.fromkeys(frame.columns)
        return profiling.profile_table(table, wanted, Resources(Budget.of("2GB"))).sample_rows

    rows = sampled_rows("*.csv")
    assert (len(passes), len(rows)) == (1, n_sampled)
    assert rows.tolist() == sampled_rows("*.parquet").tolist()
