"""Rows are named only when their column is asked for."""

import json

import numpy as np
import openpyxl
import polars as pl
import pytest

import covey
from covey.cli.main import run
from covey.errors import InputError

pytestmark = pytest.mark.slow


def place(number):
    return "".join("bcdfghjklm"[int(digit)] + "a" for digit in f"{number:05}").title()


def countries(rng, n=60):
    income = rng.normal(np.where(np.arange(n) < 0.6 * n, 20, 60), 3)
    return pl.DataFrame({"country": list(map(place, range(n))), "income": income})


def expected(frame, labels, group):
    own = frame.filter(labels == group)
    return own.sort((pl.col("income") - pl.col("income").mean()).abs())["country"].to_list()


@pytest.mark.parametrize("options", [{}, {"columns": "income"}, {"where": "income > 19"}])
def test_members_are_listed_from_the_most_typical(rng, tmp_path, options):
    frame = countries(rng)
    result = covey.analyze(frame, 2, members="country", scale=False, out=tmp_path, **options)
    members = [expected(frame, result.labels, group) for group in range(2)]
    assert [group.members for group in result.groups] == members
    page = result.to_html()
    assert all(page.count(name) == 1 for name in members[0] + members[1])
    _, *rows = openpyxl.load_workbook(tmp_path / "profile.xlsx")["Members"].values
    assert [row[2] for row in rows] == members[0] + members[1]
    assert not any(name in (tmp_path / "model.json").read_text() for name in members[0])


def test_an_unread_column_of_a_long_table_is_read_for_its_sample(rng, tmp_path, monkeypatch):
    monkeypatch.setattr("covey.tables.read.profiling._CHEAP_CELLS", 0)
    frame = countries(rng, 60_000).with_columns(country=pl.int_range(60_000) + 0.5)
    frame[:25_000].write_parquet(tmp_path / "a.parquet")
    frame[25_000:].write_parquet(tmp_path / "b.parquet")
    result = covey.analyze(tmp_path, 2, columns="income", members="country", report=False)
    assert "country" not in result._result.profile.sample.schema.names
    for group in result.groups:
        assert set(map(float, group.members)) < set(expected(frame, result.labels, group.number))
    assert sum(len(group.members) for group in result.groups) == result.findings.described_rows


def test_without_it_no_row_is_named_and_it_is_suggested(rng, tmp_path, capsys):
    frame = countries(rng)
    frame.write_csv(table := tmp_path / "t.csv")
    out = str(tmp_path / "out")

    def is_named(*command):
        assert run(list(command)) == 0
        printed = " ".join(capsys.readouterr().out.split())
        shown = printed + (tmp_path / "out/report.html").read_text("utf-8")
        named = any(name in shown for name in frame["country"])
        assert ("To list the countries in each group, add --members country." in printed) != named
        return named

    assert not is_named("cluster", str(table), "-k", "2", "-o", out)
    assert is_named("report", out, "--members", "country")
    assert not is_named("report", out)
    assert run(["report", out, "--members", "country", "--json"]) == 0
    assert sorted(map(len, json.loads(capsys.readouterr().out)["members"])) == [24, 36]


def test_it_is_not_suggested_for_people(rng):
    frame = countries(rng).rename({"country": "patient_name"})
    assert "members" not in " ".join(covey.analyze(frame, 2, report=False).findings.advice)


def test_a_misspelt_column_is_refused(rng):
    with pytest.raises(InputError, match="no column 'county'"):
        covey.analyze(countries(rng), 2, members="county")
