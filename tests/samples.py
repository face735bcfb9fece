"""Generated inputs, and checks that many tests share."""

import subprocess
import sys
import textwrap

import numpy as np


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


def run_python(code, env=None):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        env=env,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
