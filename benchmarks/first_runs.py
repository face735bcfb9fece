"""What a newcomer waits for: each command with nothing compiled yet, and then again."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
from PIL import Image

from benchmarks.timing import quickest

# Each with its target in seconds. predict uses the model that the report left.
_COMMANDS = {
    "cluster iris.csv -k 3 --no-report": 8,
    "cluster iris.csv --out groups": 20,
    "choose-k iris.csv": 20,
    "predict groups iris.csv -o labelled.csv": 15,
    "steps iris.csv -k 3 -o steps.gif": 15,
    "quantize photo.jpg -o photo.png": 15,
}


def _processor_seconds():
    """Return the processor time of all the commands that have ended, with their children's."""
    times = os.times()
    return times.children_user + times.children_system


def first_runs(_):
    from sklearn.datasets import load_iris, load_sample_image

    with tempfile.TemporaryDirectory() as scratch:
        pl.DataFrame(load_iris().data).write_csv(Path(scratch, "iris.csv"))
        Image.fromarray(load_sample_image("china.jpg")).save(Path(scratch, "photo.jpg"))
        for number, (line, target) in enumerate(_COMMANDS.items()):
            env = os.environ | {"NUMBA_CACHE_DIR": str(Path(scratch, f"cache-{number}"))}

            def run(line=line, env=env):
                command = [sys.executable, "-m", "covey", *line.split()]
                done = subprocess.run(
                    command, cwd=scratch, env=env, capture_output=True, check=True
                )
                return b"Compiling" in done.stderr

            before = _processor_seconds()
            first, explained = quickest(run, rounds=1)
            spent = _processor_seconds() - before
            later, compiled_again = quickest(run, rounds=2)
            print(
                f"{line:40} first {first:4.1f} s (target {target}), "
                f"{spent:4.1f} s of processor time, "
                f"{'explained' if explained else 'unexplained'} | "
                f"later {later:.2f} s{', compiling again' * compiled_again}",
                flush=True,
            )


REPORTS = {"first-runs": first_runs}
