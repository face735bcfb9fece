"""The whole command, from a raw table to the report. No peer does this, so times stand alone."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.scaling import run_command


def raw_table(rows):
    """Twenty columns: an id, a date, words, flags, skewed amounts with holes, and measurements."""
    rng = np.random.default_rng(0)
    groups = rng.integers(5, size=rows)
    hidden = 2 * rng.standard_normal((14, 5))[:, groups] + rng.standard_normal((14, rows))
    amounts = np.where(rng.random((6, rows)) < 0.03, np.nan, np.exp(4 + hidden[:6] / 2).round(2))
    return pl.DataFrame(
        {
            "customer_id": rng.permutation(rows),
            "joined": np.datetime64("2020-01-01") + rng.integers(1500, size=rows),
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "plan": np.array(["free", "basic", "plus"])[(groups + rng.integers(2, size=rows)) % 3],
            "member": rng.choice(["yes", "no"], rows),
            "complained": (rng.random(rows) < 0.02).astype(int),
            **{f"amount_{j}": values for j, values in enumerate(amounts)},
            **{f"score_{j}": values.round(3) for j, values in enumerate(hidden[6:])},
        }
    ).fill_nan(None)


def whole_command(_):
    with tempfile.TemporaryDirectory() as scratch:
        out = ("--out", Path(scratch, "out"))
        cases = {
            "Iris, no report": ("--example", "iris", "--no-report"),
            "Iris, k=3, no report": ("--example", "iris", "-k", 3, "--no-report"),
        }
        for rows in (2000, 1_000_000):
            raw_table(rows).write_csv(path := Path(scratch, f"{rows}.csv"))
            cases[f"{rows:,} x 20 with the report"] = (path, *out)
        for name, arguments in cases.items():
            seconds, peak, found = min(
                (run_command(*arguments) for _ in range(2)), key=lambda r: r[0]
            )
            print(f"{name}: {seconds:.2f} s, {peak:.0f} MB, k={found['k']}", flush=True)


REPORTS = {"analysis": whole_command}
