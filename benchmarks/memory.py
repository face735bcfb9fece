"""Peak memory of the command on awkward shapes, under a limit and without one. Linux only."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

_LIMIT_MB, _CAP_MB, _CAP_SECONDS = 400, 3000, 300  # A run that passes a cap is ended.


def _numbers(rows, columns):
    def write(path, rng):
        values = rng.normal(size=(rows, columns)) + 3 * rng.integers(0, 2, (rows, 1))
        pl.DataFrame(values.round(2), orient="row").write_csv(path)

    return write


def _levels(rows, columns, levels):
    def write(path, rng):
        names = pl.Series([f"l{level}" for level in range(levels)])
        cells = {f"q{at}": names[rng.integers(levels, size=rows)] for at in range(columns)}
        pl.DataFrame(cells).write_csv(path)

    return write


def _long_cells(rows, size):
    def write(path, rng):
        with path.open("w") as file:
            file.write("a,b,text\n")
            for row, (a, b) in enumerate(rng.normal(size=(rows, 2))):
                file.write(f"{a:.3f},{b:.3f},{row} {'word ' * (size // 5)}\n")

    return write


def _a_key_for_each_row(path, rng):
    rows = ({"a": rng.normal(), "b": rng.normal(), "tags": {f"t{n}": 1}} for n in range(20_000))
    path.write_text("\n".join(map(json.dumps, rows)))


def _padded_list(path, _):
    start, spaces, end = map(gzip.compress, (b'[{"a":1,"b":2}', b" " * 2**20, b"]"))
    path.write_bytes(start + spaces * 2500 + end)


# Each table's writer, and the options that it is run with.
_TABLES = {
    "rows.csv": (_numbers(100_000, 20), "-k 3"),
    "rows-x10.csv": (_numbers(1_000_000, 20), "-k 3"),
    "columns-x10.csv": (_numbers(100_000, 200), "-k 3"),
    "automatic.csv": (_numbers(100_000, 20), ""),
    "levels.csv": (_levels(100_000, 40, 30), "-k 3"),
    "long-cells.csv": (_long_cells(20_000, 14_000), "-k 3"),
    "mixture.csv": (_numbers(200, 2000), "--method gaussian-mixture"),
    "wide.csv": (_numbers(30, 20_000), "-k 3"),
    "widest.csv": (_numbers(30, 50_000), "-k 3"),
    "keys.jsonl": (_a_key_for_each_row, "-k 3"),
    "list.json.gz": (_padded_list, "-k 3"),
}


def _peak_mb(process):
    """Its own high-water mark. The one that `wait4` gives starts from its parent's."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].partition("kB")[0] or 0) * 1024 / 1e6


def _measure(line, folder, env=None):
    command = [sys.executable, "-m", "covey", "cluster", *line.split(), "-o", "out", "--replace"]
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=errors
        )
        while process.poll() is None:
            peak = max(peak, _peak_mb(process))
            if peak > _CAP_MB or time.perf_counter() - start > _CAP_SECONDS:
                process.kill()
            time.sleep(0.01)
        errors.seek(0)
        ending = {0: "", 1: f", refused: {errors.read().rpartition('covey: ')[2].strip()}"}
    outcome = ending.get(process.returncode, ", FAILED or passed a cap")
    return f"{peak:5.0f} MB, {time.perf_counter() - start:5.1f} s{outcome}"


def memory(_):
    limit = f"--memory {_LIMIT_MB}MB"
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, options) in _TABLES.items():
            write(path := Path(folder, name), np.random.default_rng(0))
            for how in ("", limit):
                found = _measure(f"{name} {options} {how}", folder)
                size = path.stat().st_size / 1e6
                print(f"{name:16} {size:5.0f} MB  {how or 'no limit':15} {found}", flush=True)
        cold = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        print(f"{'first run':26} {limit:15} {_measure(f'rows.csv -k 3 {limit}', folder, cold)}")


REPORTS = {"memory": memory}
