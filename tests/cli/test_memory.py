"""What is held at once follows the limit, whatever the table's shape. The benchmark has peaks."""

import json
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import polars as pl
import pytest

from covey.cli.allocators import glibc
from covey.methods.mixture.method import best_covariance_type
from covey.sources.memory import MemorySource


def test_many_levels_are_never_all_spelt_out_at_once(covey, rng):
    levels, rows = pl.Series([f"l{n}" for n in range(40)]), 40_000
    frame = pl.DataFrame({f"q{j}": levels[rng.integers(40, size=rows)] for j in range(20)})
    frame.write_parquet("a.parquet")
    frame[:2000].write_parquet("few.parquet")
    options = "-k 2 --no-report --effort fast --memory 400MB"
    covey(f"few.parquet {options} -o compiled")
    tracemalloc.start()
    try:
        assert covey(f"a.parquet {options} -o out")["rows"] == rows
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < rows * 800 * 8 / 2  # half of one copy of the features


def test_too_many_columns_are_refused_with_the_limit_that_they_need(refusal):
    np.save("a.npy", np.zeros((3, 30_000)))
    assert "Allow --memory 600MB" in refusal("a.npy -k 2 --memory 400MB")


def test_a_wide_mixture_keeps_one_variance_for_each_column(rng, monkeypatch):
    monkeypatch.setattr("covey.methods.mixture.fitting._MOST_ENTRIES", 0)  # Any matrix is refused.
    for shape in ((40, 100), (700, 300)):
        assert best_covariance_type(MemorySource(rng.normal(size=shape)), 2, 0) == "diag"


@pytest.mark.skipif(not glibc(), reason="restarts only on Linux with glibc")
def test_a_first_run_compiles_before_it_reads_and_then_starts_afresh(tmp_path, rng):
    def starts():
        line = "-X importtime -m covey cluster - -k 2 --no-report --json --memory 400MB"
        done = subprocess.run(
            [sys.executable, *line.split()],
            input=pl.DataFrame(rng.normal(size=(50, 3))).write_csv(),
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert json.loads(done.stdout)["rows"] == 50, done.stderr[-2000:]
        return done.stderr.count(" covey.cli.main\n")

    assert starts() == 2
    assert starts() == 1
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]
