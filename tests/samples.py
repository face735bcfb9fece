"""Generated inputs, and checks that many tests share."""

import contextlib
import socket
import subprocess
import sys
import textwrap

import numpy as np
import polars as pl


def groups_around(centres, size, sd, rng, dtype=np.float64):
    """Rows sorted by group, and each row's group."""
    centres = np.asarray(centres, np.float64).reshape(len(centres), -1)
    truth = np.repeat(np.arange(len(centres)), size)
    return (centres[truth] + sd * rng.standard_normal((len(truth), centres.shape[1]))).astype(
        dtype
    ), truth


def overlapping(rows, columns, k, rng, dtype=np.float64):
    centres = rng.standard_normal((2 * k, columns))
    return (centres[rng.integers(2 * k, size=rows)] + rng.standard_normal((rows, columns))).astype(
        dtype
    )


def same_groups(left, right):
    """Whether two labellings differ in their names only."""
    pairs = set(zip(np.asarray(left).tolist(), np.asarray(right).tolist(), strict=True))
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def run_python(code, env=None, timeout=300):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        env=env,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def as_frame(rows):
    return pl.DataFrame(rows, schema=[f"x{j}" for j in range(rows.shape[1])], orient="row")


def save(rows, path):
    if path.suffix == ".npy":
        np.save(path, rows)
    elif path.suffix == ".csv":
        as_frame(rows).write_csv(path)
    else:
        as_frame(rows).write_parquet(path, row_group_size=5000)
    return path


@contextlib.contextmanager
def closed_port():
    """Ours, and not listening."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
