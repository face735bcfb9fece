"""What is held at once follows the limit, whatever the table's shape. The benchmark has peaks."""

import contextlib
import json
import os
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import polars as pl
import psutil
import pytest

from covey.engine.methods.mixture.method import best_covariance_type
from covey.engine.sources.memory import MemorySource


@pytest.mark.slow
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
    assert "Allow --memory 800MB" in refusal("a.npy -k 2 --memory 400MB")


def test_a_wide_mixture_keeps_one_variance_for_each_column(rng, monkeypatch):
    monkeypatch.setattr(
        "covey.engine.methods.mixture.fitting._MOST_ENTRIES", 0
    )  # Any matrix is refused.
    for shape in ((40, 100), (700, 300)):
        assert best_covariance_type(MemorySource(rng.normal(size=shape)), 2, 0) == "diag"


# The command, and then a line that tells how many kernels it compiled in its own process.
COUNTING = """
import atexit
from numba.core import event
from covey.cli.main import main

compiled = event.RecordingListener()
event.register("numba:compile", compiled)
atexit.register(lambda: print(len(compiled.buffer)))
main()
"""


def anonymous_bytes(process):
    """What a container counts of a process and its children, which leaves out mapped files."""
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            memory = member.memory_info()
            total += memory.rss - memory.shared
    return total


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="measures anonymous memory")
def test_a_first_run_compiles_in_a_child_and_stays_within_the_limit(tmp_path, rng):
    def cluster():
        line = "cluster - -k 2 --no-report --json --memory 400MB"
        with (
            table.open() as rows,
            psutil.Popen(
                [sys.executable, "-c", COUNTING, *line.split()],
                env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
                stdin=rows,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            ) as process,
        ):
            peak, had_child = 0, False
            while process.poll() is None:
                peak = max(peak, anonymous_bytes(process))
                had_child = had_child or bool(process.children())
                time.sleep(0.01)
            output, errors = process.communicate()
        result, _, compiled = output.strip().rpartition("\n")
        assert json.loads(result)["rows"] == 100_000, errors
        assert compiled == "0"
        assert 50 * 10**6 < peak < 440 * 10**6
        return had_child, "Compiling covey" in errors

    table = tmp_path / "rows.csv"
    pl.DataFrame(rng.normal(size=(100_000, 20)).round(2)).write_csv(table)
    assert cluster() == (True, True)
    assert cluster() == (False, False)
    assert {path.name for path in tmp_path.iterdir()} == {"cache", "rows.csv"}


@pytest.mark.slow
def test_a_bad_option_under_a_tight_limit_is_reported_once():
    line = "-m covey cluster --example iris --method dbscan -k 3 --json --memory 400MB"
    done = subprocess.run([sys.executable, *line.split()], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("covey:") == 1
