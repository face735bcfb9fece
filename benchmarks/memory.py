"""Peak anonymous memory of the command on awkward shapes, with a limit and without. Linux only."""

import contextlib
import gzip
import itertools
import json
import os
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil

_LIMIT_MB, _CAP_MB, _CAP_SECONDS = 400, 3000, 300  # A run that passes a cap is ended.


def _numbers(rows, columns):
    def write(path, rng):
        values = rng.normal(size=(rows, columns)) + 3 * rng.integers(0, 2, (rows, 1))
        frame = pl.DataFrame(values.round(2), orient="row")
        writers = {
            ".csv": frame.write_csv,
            ".jsonl": frame.write_ndjson,
            ".xlsx": frame.write_excel,
        }
        writers.get(path.suffix, frame.write_parquet)(path)

    return write


def _levels(rows, columns, levels):
    def write(path, rng):
        names = pl.Series([f"l{level}" for level in range(levels)])
        cells = {f"q{at}": names[rng.integers(levels, size=rows)] for at in range(columns)}
        pl.DataFrame(cells).write_csv(path)

    return write


def _answers(path, rng):
    """Three kinds of people, each of which uses three of five levels."""
    kinds, names = rng.integers(3, size=100_000), pl.Series([f"l{level}" for level in range(5)])
    cells = {f"q{at}": names[kinds + rng.integers(3, size=len(kinds))] for at in range(40)}
    pl.DataFrame(cells).write_csv(path)


def _long_cells(rows, size):
    def write(path, rng):
        with path.open("w") as file:
            file.write("a,b,text\n")
            for row, (a, b) in enumerate(rng.normal(size=(rows, 2))):
                file.write(f"{a:.3f},{b:.3f},{row} {'word ' * (size // 5)}\n")

    return write


def _texts(path, rng):
    """Twenty topics, each of which has the commonest of 20,000 words in an order of its own."""
    words = ["".join(letters) for letters in rng.choice(list(string.ascii_lowercase), (20_000, 6))]
    ranks, topics = rng.zipf(1.2, (100_000, 20)), rng.integers(20, size=(100_000, 1))
    chosen = ((ranks + 50 * topics) % len(words)).tolist()
    pl.DataFrame({"text": [" ".join(words[at] for at in row) for row in chosen]}).write_csv(path)


def _embeddings(path, rng):
    rows = rng.normal(size=(20, 384))[rng.integers(20, size=50_000)]
    rows += rng.normal(size=rows.shape)
    pl.DataFrame({"embedding": rows.astype(np.float32)}).write_parquet(path, row_group_size=10_000)


def _a_key_for_each_row(path, rng):
    rows = ({"a": rng.normal(), "b": rng.normal(), "tags": {f"t{n}": 1}} for n in range(20_000))
    path.write_text("\n".join(map(json.dumps, rows)))


def _padded_list(path, _):
    start, spaces, end = map(gzip.compress, (b'[{"a":1,"b":2}', b" " * 2**20, b"]"))
    path.write_bytes(start + spaces * 2500 + end)


_METHODS = [
    "--method hdbscan",
    "--method dbscan",
    "--method leiden",
    "--method agglomerative -k 3",
    "--method agglomerative --linkage average -k 3",
    "--method spectral -k 3",
]
# Each table's writer, and the options of each run on it. With none, the groups are chosen.
_TABLES = {
    "rows.csv": (_numbers(100_000, 20), ["-k 3", ""]),
    "rows.jsonl": (_numbers(100_000, 20), ["-k 3"]),
    "rows.xlsx": (_numbers(20_000, 20), ["-k 3"]),
    "rows-x10.csv": (_numbers(1_000_000, 20), ["-k 3"]),
    "rows-x10.parquet": (_numbers(1_000_000, 20), ["", *_METHODS]),
    "columns-x10.csv": (_numbers(100_000, 200), ["-k 3", ""]),
    "levels.csv": (_levels(100_000, 40, 30), ["-k 3"]),
    "answers.csv": (_answers, ["", "--method latent-class -k 3"]),
    "long-cells.csv": (_long_cells(20_000, 14_000), ["-k 3"]),
    "texts.csv": (_texts, [""]),
    "embeddings.parquet": (_embeddings, [""]),
    "mixture.csv": (_numbers(200, 2000), ["--method gaussian-mixture"]),
    "wide.csv": (_numbers(30, 10_000), ["-k 3"]),
    "widest.csv": (_numbers(30, 50_000), ["-k 3"]),
    "keys.jsonl": (_a_key_for_each_row, ["-k 3"]),
    "list.json.gz": (_padded_list, ["-k 3"]),
}


def _anonymous_mb(process):
    """Return what a container counts of a process and its children, which leaves out files."""
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            memory = member.memory_info()
            total += memory.rss - memory.shared  # On Linux this is RssAnon.
    return total / 1e6


def run_watched(command, **settings):
    """Run a command to its end. Return its exit code and its peak of anonymous memory in MB.

    Linux keeps no high-water mark of anonymous memory, so it is read every few milliseconds.
    """
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, **settings) as process:
        while process.poll() is None:
            peak = max(peak, _anonymous_mb(process))
            if peak > _CAP_MB or time.perf_counter() - start > _CAP_SECONDS:
                process.kill()
            time.sleep(0.005)
    return process.returncode, peak


def _measure(line, folder, env=None):
    command = [sys.executable, "-m", "covey", "cluster", *line.split(), "-o", "out", "--replace"]
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        code, peak = run_watched(
            command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=errors
        )
        errors.seek(0)
        ending = {0: "", 1: f", refused: {errors.read().rpartition('covey: ')[2].strip()}"}
    outcome = ending.get(code, ", FAILED or passed a cap")
    return f"{peak:5.0f} MB, {time.perf_counter() - start:5.1f} s{outcome}"


def memory(_):
    limit = f"--memory {_LIMIT_MB}MB"
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, runs) in _TABLES.items():
            write(Path(folder, name), np.random.default_rng(0))
            for options, how in itertools.product(runs, ("", limit)):
                line = f"{name} {options} {how}"
                print(f"{line:80} {_measure(line, folder)}", flush=True)
        for name, options in (("rows.csv", ""), ("columns-x10.csv", "-k 3")):
            cold = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, f"cache-{name}"))}
            line = f"{name} {options} {limit}"
            print(f"{line + ', the first run':80} {_measure(line, folder, cold)}", flush=True)


REPORTS = {"memory": memory}
