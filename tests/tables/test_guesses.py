"""The guesses that open the caveats."""

import html
import re
import shlex

import numpy as np
import polars as pl
import pytest

import covey
from covey.cli.main import run

N = 300
KIND = np.arange(N) * 7 % 3


@pytest.fixture
def clean(rng):
    kind = rng.permutation(KIND)
    measures = {name: rng.normal(10 + 4 * kind, 1).round(2) for name in ("a", "b", "c")}
    return pl.DataFrame({"customer_id": np.arange(N) + 100, **measures})


def with_outcome(frame, rng):
    return frame.with_columns(Churn=pl.col("a") + rng.normal(size=N) > 14)


def with_weight(frame, rng):
    return frame.with_columns(survey_weight=rng.uniform(0.5, 1.5, N))


def with_missing_code(frame, rng):
    return frame.with_columns(a=np.where(rng.random(N) < 0.1, -999, frame["a"]))


def with_codes(frame, rng):
    return frame.with_columns(region=rng.integers(1, 6, N))


def with_birth_year(frame, rng):
    return frame.with_columns(Year_Birth=(2010 - 3 * frame["a"] - rng.normal(0, 5, N)).round())


def with_categories(frame, rng):
    return frame.with_columns(shop=rng.choice(list("xyz"), N), pays=rng.choice(list("uvw"), N))


def as_log(frame, rng):
    return frame.with_columns(customer_id=rng.integers(1000, 1060, N))


@pytest.fixture
def summary(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "500")

    def call(frame, *options, command=("cluster", "-k", "3", "--no-report")):
        frame.write_csv("t.csv")
        assert run([*command, "t.csv", *options]) == 0
        return capsys.readouterr().out

    return call


def remedies(printed):
    return re.findall(r"^.*\. (?:If|To|For) .*, add (--.*)\.$", printed, re.MULTILINE)


def test_a_clean_table_has_none(clean):
    assert covey.analyze(clean, 3, report=False).findings.guesses == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        (with_outcome, "--compare Churn"),
        (with_weight, "--row-weight survey_weight"),
        (with_missing_code, "--missing a=none"),
        (with_codes, "--role region=number"),
        (with_birth_year, "--role Year_Birth=number"),
        (with_categories, "--weight shop,pays=1"),
        (as_log, "--per customer_id"),
    ],
)
def test_each_has_the_option_that_settles_it(clean, rng, summary, change, remedy):
    frame = change(clean, rng)
    assert remedies(summary(frame)) == [remedy]
    assert remedies(summary(frame, command=["columns"])) == [remedy]
    assert remedy not in remedies(summary(frame, *shlex.split(remedy)))


def test_the_few_years_of_a_study_are_no_guess(clean, rng, summary):
    assert remedies(summary(clean.with_columns(year=rng.integers(2007, 2010, N)))) == []


def test_a_codebook_settles_them_but_for_the_lines_that_it_lacks(clean, rng, summary):
    frame = with_missing_code(with_outcome(clean, rng), rng)
    summary(frame, "-o", "book.csv", command=["columns"])
    assert remedies(summary(frame, "--codebook", "book.csv")) == []
    book = pl.read_csv("book.csv", infer_schema=False)
    book.filter(pl.col("column") != "Churn").write_csv("book.csv")
    assert remedies(summary(frame, "--codebook", "book.csv")) == ["--compare Churn"]


def test_a_leak_that_the_codebook_fits_on_is_pointed_out(clean, rng, summary):
    frame = with_outcome(clean, rng).with_columns(refunded=~pl.col("Churn"))
    summary(frame, "-o", "book.csv", command=["columns"])
    printed = summary(frame, "--codebook", "book.csv", "--compare", "Churn")
    assert remedies(printed) == ["--ignore refunded"]


def test_the_weightiest_three_come_first_and_nothing_is_said_twice(clean, rng, summary):
    frame = clean
    for change in (with_outcome, with_weight, with_missing_code, with_codes):
        frame = change(frame, rng)
    printed = summary(frame)
    assert remedies(printed) == [
        "--row-weight survey_weight",
        "--compare Churn",
        "--missing a=none",
    ]
    assert printed.index("To check") < printed.index("--missing") < printed.index("Left out")
    assert printed.count("survey weight") == printed.count("-999") == 1
    assert "region (" in printed


@pytest.mark.slow
def test_the_first_screen_of_the_report_leads_to_them(clean, rng, tmp_path):
    result = covey.analyze(with_outcome(clean, rng), 3, out=tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert '<a href="#guesses">1 guess about' in page.partition("</header>")[0]
    first = re.search(r"id=.guesses.>\s*<li>(.*?)</li>", page)[1]
    assert [html.unescape(re.sub("<.*?>", "", first))] == result.findings.guesses


def test_a_log_wants_rolling_up_even_if_its_products_have_long_names(rng, summary):
    words = ["red", "blue", "tin", "mug", "lamp", "heart", "box", "small", "large", "paper"]
    products = [" ".join(rng.choice(words, 5)) for _ in range(50)]
    log = pl.DataFrame(
        {"customer_id": rng.integers(1000, 1060, 600), "description": rng.choice(products, 600)}
    )
    assert remedies(summary(log, command=["columns"])) == ["--per customer_id"]
