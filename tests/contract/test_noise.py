"""Noise has its own label and its own line, and is not a row that could not be placed."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import covey
from covey.cli.main import run

COMMAND = ["cluster", "t.csv", "--method", "stretches", "--gap", "0.2", "--compare", "won"]


@pytest.fixture(autouse=True)
def _table(groups):
    """The last three rows are two of noise, and one that is nearly empty."""
    rows = np.r_[groups[0], [[4.5, 4, 4, 4], [13.5, 4, 4, 13], [np.nan, np.nan, np.nan, 1]]]
    frame = pl.DataFrame(rows, schema=list("abcd")).fill_nan(None)
    frame.with_columns(won=pl.Series(["no"] * 180 + ["yes"] * 3)).write_csv("t.csv")


def test_the_summary_report_and_table_show_it(capsys):
    assert run([*COMMAND, "-o", "out"]) == 0
    assert "noise     2     1%  In no group" in capsys.readouterr().out
    page = re.sub("<[^>]*>", "", Path("out/report.html").read_text(encoding="utf-8"))
    assert re.search(r"In no group\s+1%\s+2\b", page)
    last = pl.read_csv("out/labelled.csv").tail(3)
    assert last["cluster"].to_list() == [-2, -2, None]
    assert last["cluster_name"].to_list() == ["Noise", "Noise", None]


@pytest.mark.slow
def test_it_is_counted_apart_from_the_groups(capsys):
    assert run([*COMMAND, "-o", "out", "--json"]) == 0
    fitted = json.loads(capsys.readouterr().out)
    assert run(["predict", "out", "t.csv", "--json"]) == 0
    for summary in (fitted, json.loads(capsys.readouterr().out)):
        assert (summary["sizes"], summary["noise"], summary["unplaced"]) == ([60] * 3, 2, 1)
    (outcome,) = fitted["outcomes"]
    assert [group["value"] for group in outcome["groups"]] == [0, 0, 0]
    assert outcome["overall"]["value"] == pytest.approx(2 / 182)


def test_the_library_tells_the_two_apart():
    result = covey.analyze("t.csv", method="stretches", gap=0.2, ignore="won")
    assert result.labels[-3:].tolist() == [-2, -2, -1]
