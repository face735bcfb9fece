"""Labelling a table loads nothing that only a fit or a report needs."""

import subprocess
import sys

import polars as pl
import pytest

import covey

SCRIPT = """
import sys
from covey.cli.main import run
assert run(["predict", *sys.argv[1:]]) == 0
print([name for name in ("covey.engine.selection", "jinja2", "matplotlib") if name in sys.modules])
"""


@pytest.mark.slow
def test_predict_loads_neither_the_selection_nor_the_report(rng, tmp_path):
    pl.DataFrame(rng.normal(size=(50, 2))).write_csv(table := tmp_path / "a.csv")
    covey.analyze(table, 2, report=False).save(model := tmp_path / "model.json")
    command = [sys.executable, "-c", SCRIPT, model, table, "-o", tmp_path / "b.csv"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines()[-1] == "[]"
