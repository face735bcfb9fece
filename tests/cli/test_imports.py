"""A command loads no slow library that it does not need."""

import subprocess
import sys

import polars as pl
import pytest

import covey
from tests.made_up import customers
from tests.samples import run_python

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


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--where", "Deals > 0", "--derive", "twice=2*Deals"]])
def test_a_fit_loads_neither_pandas_nor_scikit_learn(options, rng, tmp_path):
    """Arrow imports pandas as soon as it is given a NumPy array or a list."""
    customers(rng)[0].write_csv(table := tmp_path / "a.csv")
    arguments = ["cluster", str(table), "-k", "3", "-o", str(tmp_path / "out"), *options]
    code = f"""
        import sys
        from covey.cli.main import run
        assert run({arguments!r}) == 0
        print([name for name in ("pandas", "sklearn") if name in sys.modules])
    """
    assert run_python(code).splitlines()[-1] == "[]"
