"""Which columns are added up, and each group's share of them."""

import numpy as np
import polars as pl
import pytest

import covey
from covey.cli.main import run


def totals(columns, **options):
    result = covey.analyze(pl.DataFrame(columns), 2, report=False, **options)
    return [amount.label for amount in result.findings.amounts]


def counts(rng, size=200):
    return (10 * rng.lognormal(size=size)).round()


def test_columns_that_split_one_sum_come_first(rng):
    parts = {f"Mnt{part}": rng.lognormal(size=200) for part in ("Wines", "Fruits", "Fish")}
    result = covey.analyze(pl.DataFrame({"num_visits": counts(rng)} | parts), 2, report=False)
    together, visits, *rest = result.findings.amounts
    assert (together.label, visits.label) == ("spend", "number of visits")
    assert {amount.columns[0] for amount in rest} == set(parts)
    spend = sum(parts.values())
    assert together.shares == pytest.approx(np.bincount(result.labels, spend) / spend.sum())


def test_neither_a_name_nor_a_long_tail_makes_a_total_alone(rng):
    columns = {
        "sales": rng.normal(50, 5, 200),
        "profit": rng.lognormal(size=200) - 1,
        "insulin": counts(rng),
        "avg_spend": rng.lognormal(size=200),
        "revenue": rng.lognormal(size=200),
    }
    assert totals(columns) == ["revenue"]


def test_currency_signs_make_a_total_of_all_but_a_price(rng):
    columns = {name: [f"€{n:.2f}" for n in rng.uniform(5, 90, 200)] for name in ("Umsatz", "price")}
    assert totals(columns) == ["umsatz"]


def test_a_sum_of_other_columns_comes_before_its_parts(rng):
    a, b, c, other = (counts(rng) for _ in range(4))
    first, *parts = totals({"a": a, "all": a + b + c, "b": b, "ab": a + b, "c": c, "other": other})
    assert first == "all"
    assert set(parts) == {"ab", "a", "b", "c"}


def test_the_sum_of_ratings_is_no_total(rng):
    ratings = {name: rng.integers(1, 8, 200) for name in "abc"}
    assert totals(ratings | {"all": sum(ratings.values())}) == []


def test_a_held_out_yes_or_no_comes_first(rng):
    columns = {"spend": rng.lognormal(size=200), "left": rng.choice(["yes", "no"], 200)}
    assert totals(columns, compare="left") == ["left: yes", "spend"]


def test_no_share_is_given_of_a_total_that_a_group_takes_from(rng):
    side = np.arange(200) % 2
    columns = {name: rng.normal(20 * side) for name in "xyz"}
    columns["profit"] = side * rng.lognormal(size=200) - (np.arange(200) == 0)
    columns["sales"] = rng.lognormal(size=200)
    assert totals(columns) == ["sales"]


def test_a_codebook_shows_the_totals_and_overrules_them(rng, tmp_path):
    columns = {"spend": rng.lognormal(size=200), "tonnes": rng.normal(50, 5, 200)}
    pl.DataFrame(columns).write_csv(tmp_path / "t.csv")
    codebook = tmp_path / "codebook.csv"
    assert run(["columns", str(tmp_path / "t.csv"), "-o", str(codebook)]) == 0
    lines = pl.read_csv(codebook)
    assert lines["total"].to_list() == ["yes", "no"]
    lines.with_columns(total=pl.Series(["no", "yes"])).write_csv(codebook)
    assert totals(columns, codebook=codebook) == ["tonnes"]
