"""What is held at once follows the limit, whatever the table's shape. The benchmark has peaks."""

import tracemalloc

import numpy as np
import polars as pl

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
