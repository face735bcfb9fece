"""The design's promise that a new option touches only the spec and the stage that uses it."""

import json
import textwrap

import polars as pl
import pytest

from tests.samples import run_python

# The whole change that a toy option, --shout, takes: one edit in each of two modules.
EDITS = {
    "covey.tables.spec": (
        "    title: str | None = declare(",
        '    shout: bool = declare(False, "Write the title in capitals.", **_SWITCH, later=True)\n'
        "    title: str | None = declare(",
    ),
    "covey.tables.describe.describing": (
        "title=reporting.title,",
        "title=reporting.title.upper() if reporting.shout else reporting.title,",
    ),
}

WITH_EDITS = f"""
from importlib.machinery import SourceFileLoader

edits, usual_code = {EDITS!r}, SourceFileLoader.get_code

def edited_code(loader, name):
    if name not in edits:
        return usual_code(loader, name)
    source = loader.get_source(name)
    assert source.count(edits[name][0]) == 1
    return compile(source.replace(*edits[name]), loader.path, "exec")

SourceFileLoader.get_code = edited_code
"""

USES = """
import contextlib, inspect, io, json, os
import covey
from covey.cli.main import run

def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert run(list(arguments)) == 0
    return text.getvalue()

os.chdir({folder!r})
fitted = printed("cluster", "a.csv", "-k", "2", "--title", "hi", "--shout", "-o", "out", "--json")
printed("cluster", "a.csv", "-k", "2", "--title", "ha", "--no-report", "-o", "quiet")
result = covey.analyze("a.csv", 2, title="ho", shout=True, report=False)
print(json.dumps({{
    "help": printed("cluster", "--help"),
    "flag": json.loads(fitted)["title"],
    "keyword": result.findings.title,
    "command": result.findings.command,
    "signature": list(inspect.signature(covey.analyze).parameters),
    "docstring": covey.analyze.__doc__,
    "later report": covey.report("out", "a.csv").findings.title,
    "later keyword": covey.report("quiet", "a.csv", shout=True).findings.title,
    "later help": printed("report", "--help"),
}}))
"""


@pytest.mark.slow
def test_a_toy_option_needs_only_the_spec_and_one_stage(tmp_path, rng):
    pl.DataFrame(rng.random((60, 2)), ["a", "b"]).write_csv(tmp_path / "a.csv")
    code = textwrap.dedent(WITH_EDITS) + USES.format(folder=str(tmp_path))
    seen = json.loads(run_python(code))
    assert (seen["flag"], seen["keyword"], seen["later report"]) == ("HI", "HO", "HI")
    assert seen["later keyword"] == "HA"
    assert "--shout" in seen["help"]
    assert "--shout" in seen["later help"]
    assert "--shout" in seen["command"]
    assert "shout" in seen["signature"]
    assert "Write the title in capitals." in seen["docstring"]
    assert json.loads((tmp_path / "out/model.json").read_text())["options"]["shout"] is True
