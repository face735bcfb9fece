"""The report and the model are safe to hand on."""

import base64
import re

import numpy as np
import polars as pl
import pytest

import covey
from covey.cli.main import run
from covey.tables.columns.imputation import find_donors

SECRETS = ["CUST-", "Quist", "Elm Street", "987,654", "987654", "Okafor", "Lindqvist"]


@pytest.fixture
def table(tmp_path, rng):
    side = np.arange(120) % 2
    income = [f"{value:.0f}" for value in rng.normal(30_000, 2000, 120) + 40_000 * side]
    income[5], income[9] = "987654", "ask Quist"
    frame = pl.DataFrame(
        {
            "CustomerID": [f"CUST-{n}" for n in range(120)],
            "Income": income,
            "Age": rng.normal(30, 3, 120).round() + 30 * side,
            "Town": ["12 Elm Street"] * 2 + ["North", "South"] * 59,
            "Owner": ["Okafor"] + ["shared"] * 119,
        }
    )
    (path := tmp_path / "a.csv").write_text("Exported by Lindqvist\n\n" + frame.write_csv())
    return path


def everything_in(path):
    text = path.read_text("utf-8")
    pictures = re.findall(r"svg\+xml;base64,([^\"]+)", text)
    return " ".join([text, *(base64.b64decode(picture).decode() for picture in pictures)])


@pytest.mark.parametrize("columns", [None, "Income,Age,Town,Owner"])
def test_nothing_that_points_to_one_person_is_written(columns, table, tmp_path):
    result = covey.analyze(table, 2, columns=columns, out=tmp_path / "out")
    page, model = (everything_in(tmp_path / "out" / n) for n in ("report.html", "model.json"))
    assert [secret for secret in SECRETS if secret in page + model] == []
    assert re.search(r"Extreme values.*>6<", page, re.S)
    ages = pl.read_csv(tmp_path / "out/labelled.csv").filter(cluster=0)["Age"]
    assert f">{ages.mean():.1f} <" in page
    assert result.rows_held == 0


def test_rows_are_quoted_on_request(table):
    page = covey.analyze(table, 2, show_rows=True).to_html()
    assert all(text in page for text in ("CUST-", "Quist", "987,654", "--show-rows"))


def test_a_group_of_one_shows_no_figures_and_counts_as_a_row(rng):
    frame = pl.DataFrame({"x": [*rng.normal(size=60), 4321.0], "paid": [*rng.random(60), 8765.0]})
    result = covey.analyze(frame, 2, scale=False, compare="paid")
    assert result.sizes == [60, 1]
    assert not re.search(r"\b(4,?321|8,?765)\b", re.sub('src="[^"]*"', "", result.to_html()))
    assert result.rows_held == 1


def test_the_summary_says_how_many_rows_the_model_holds(table, tmp_path, capsys):
    line = ["cluster", str(table), "-k", "2", "--no-report", "-o", str(tmp_path / "out")]
    for method, said in (("k-means", False), ("k-medoids", True)):
        assert run([*line, "--method", method]) == 0
        assert ("The model holds 2 rows" in capsys.readouterr().out) == said


def test_no_donor_has_a_value_of_one_row(rng):
    rows, known = rng.normal(size=(300, 3)), rng.random((300, 3)) < [1, 1, 0.05]
    donors = find_donors(np.where(known, rows, 0), known)
    assert not np.isin(donors[:, 2], rows[known[:, 2], 2].round(4)).any()
