"""The profile, the totals, the names and the advice, on tables made to show one thing each."""

import io
import json
import re
import shlex
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest

import covey
from covey.cli.main import run
from covey.tables.render.report import write_workbook
from tests.made_up import customers
from tests.samples import groups_around


def lines_of(result):
    lines = result.findings.profile.lines
    return {": ".join(filter(None, [line.column, line.level])): line for line in lines}


def workbook_of(result):
    write_workbook(result._result.findings, file := io.BytesIO())
    return file


def test_a_name_has_the_column_that_parts_two_like_groups(rng):
    rich, teens = np.arange(900) % 10 > 1, np.arange(900) % 2
    spend = {f"spend{n}": rng.normal(80 * rich, 3) for n in range(4)}
    result = covey.analyze(pl.DataFrame(spend | {"teens": rng.normal(teens, 0.1)}), 4, report=False)
    names = [re.sub(r"\d", "", result.names[result.labels[row]]) for row in (0, 1)]
    assert names == ["Very low spend, low teens", "Very low spend, high teens"]


def test_names_are_never_cut_and_wrap_at_their_parts(rng):
    long = "PURCHASES_INSTALLMENTS_FREQUENCY_" * 3 + "InTheLastYear"
    frame = pl.DataFrame({long: np.arange(100) % 2 * 1437.963388 + rng.random(100)})
    result = covey.analyze(frame, 2, show_rows=True, report=False)
    words = "purchases installments frequency " * 3 + "in the last year"
    assert sorted(result.names) == [f"High {words}", f"Low {words}"]
    page = re.sub('src="[^"]*"', "", result.to_html())
    assert "PURCHASES_<wbr>INSTALLMENTS_<wbr>" in page
    assert "The<wbr>Last" in page
    assert not re.search(r"\u2026|\d\.\d{5}", page)


@pytest.mark.slow
def test_columns_that_were_left_out_are_profiled_unless_they_point_to_people(rng):
    frame, _ = customers(rng)
    sparse = pl.Series(rng.random(600) < 0.3)
    frame = frame.with_columns(
        claim=pl.when(sparse).then(pl.Series(rng.random(600))),
        phone=pl.when(sparse).then(pl.Series(rng.integers(2e9, 9e9, 600))),
        surname=pl.Series([f"Name{n}" for n in range(600)]),
    )
    for options in ({}, {"columns": "Income,Deals"}, {"weight": "Spend=0"}):
        result = covey.analyze(frame, 3, report=False, **options)
        lines, own = lines_of(result), frame.filter(result.labels == 0)
        absent = set(frame.columns) - {line.column for line in lines.values()}
        assert absent == {"CustomerID", "Plan", "phone", "surname"}
        assert lines["claim"].values[0] == pytest.approx(own["claim"].mean())
        assert lines["Spend"].medians[0] == pytest.approx(own["Spend"].median())
        assert lines["Education: PhD"].values[0] == pytest.approx(
            (own["Education"] == "PhD").mean()
        )
        assert lines["Joined"].medians_shown[0] == str(own["Joined"].str.to_date().median().date())
    for hiding in ({"role": {"Education": "id"}}, {"ignore": "Education"}):
        hidden = covey.analyze(frame, 3, columns="Income", report=False, **hiding)
        assert "Education" not in {line.column for line in hidden.findings.profile.lines}


@pytest.mark.slow
def test_an_ignored_column_is_in_no_figure_even_of_a_later_report(rng, tmp_path):
    frame, _ = customers(rng)
    covey.analyze(frame, 3, ignore="Sp*,Education", report=False).save(tmp_path)
    for table in (frame, frame.rename({"Education": "EDUCATION"})):
        result = covey.report(tmp_path, table)
        shown = {line.column for line in result.findings.profile.lines}
        assert shown == {"Joined", "Income", "Deals", "Complained", "Response"}
        assert "PhD" not in result.to_html() + (tmp_path / "model.json").read_text()


def test_a_scale_has_an_average_and_a_crosstab_in_its_own_order(rng):
    words = ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"]
    places = 2 * (np.arange(300) % 2) + rng.integers(3, size=300)
    frame = pl.DataFrame({"happy": np.array(words)[places], "x": np.arange(300) % 2 * 9.5})
    result = covey.analyze(frame, 2, report=False)
    own, answers = places[result.labels == 0], result.findings.profile.answers
    assert lines_of(result)["happy"].values[0] == pytest.approx(own.mean() + 1)
    assert [line.level for line in answers] == words
    assert [line.values[0] for line in answers] == pytest.approx(
        np.bincount(own, None, 5) / len(own)
    )
    assert "strongly disagree as 1 to strongly agree as 5" in result.to_html()
    assert "neutral" in result.to_html()
    assert openpyxl.load_workbook(workbook_of(result))["Answers"]["B4"].value == "neutral"


def test_rows_are_customers_only_if_each_has_an_id_of_its_own(rng):
    frame = pl.DataFrame({"customer_id": np.arange(100), "x": rng.random(100)})
    assert "2 groups among 100 customers" in covey.analyze(frame, 2, report=False).to_html()
    log = frame.with_columns(pl.col("customer_id") // 2)
    assert covey.analyze(log, 2, report=False).findings.noun == "row"


def test_a_weight_counts_as_repeats_of_its_row(rng):
    frame, _ = customers(rng)
    frame = frame.with_columns(w=rng.integers(0, 5, 600))
    result = covey.analyze(frame, 3, compare="Response", row_weight="w", report=False)
    labelled = frame.with_columns(group=result.labels)
    repeated = labelled[np.repeat(np.arange(600), frame["w"])]
    parts = [*(repeated.filter(group=number) for number in range(3)), repeated]
    lines = lines_of(result)
    for name in ("Income", "Spend"):
        assert lines[name].values == pytest.approx([part[name].mean() for part in parts])
        assert lines[name].medians == pytest.approx([part[name].median() for part in parts])
    phd = [(part["Education"] == "PhD").mean() for part in parts]
    assert lines["Education: PhD"].values == pytest.approx(phd)
    assert "w" not in lines
    for group, part in zip(result.groups, parts, strict=False):
        assert group.share == pytest.approx(len(part) / len(repeated))
        share = result.findings.amounts[1].shares[group.number]
        assert share == pytest.approx(part["Spend"].sum() / repeated["Spend"].sum())
        estimate = result.findings.outcomes[0].groups[group.number]
        assert estimate.value == pytest.approx(part["Response"].mean())
        assert estimate.count == part["CustomerID"].n_unique()
    assert "weighted by “w”" in re.sub("<.*?>", "", result.to_html())


@pytest.mark.slow
@pytest.mark.parametrize("streamed", [False, True])
def test_a_long_table_has_exact_figures_or_says_that_they_are_not(streamed, rng, tmp_path, request):
    side = rng.integers(2, size=70_000)
    frame = pl.DataFrame(
        {
            "revenue": rng.lognormal(3 * side, 0.4),
            "x": rng.normal(9 * side),
            "town": np.array(["a", "b", "c"])[side + rng.integers(2, size=70_000)],
        }
    )
    frame.write_parquet(tmp_path / "a.parquet")
    if streamed:
        request.getfixturevalue("streaming")
    result = covey.analyze(tmp_path / "a.parquet", 2, report=False)
    own, line, close = frame.filter(result.labels == 0), lines_of(result)["town: b"], 1e-9
    close, page = (0.03 if streamed else close), result.to_html()
    assert (result.streamed, line.sampled, "Estimated share" in page) == (streamed,) * 3
    assert line.values[0] == pytest.approx((own["town"] == "b").mean(), close)
    share = own["revenue"].sum() / frame["revenue"].sum()
    assert result.findings.amounts[0].shares[0] == pytest.approx(share, close)
    assert "come from a sample of 50,000 rows" in page


@pytest.mark.slow
def test_many_groups_and_columns_make_a_page_of_modest_size_and_a_whole_workbook(rng):
    rows = rng.normal(size=(60, 250)).repeat(6, axis=0) + rng.normal(0, 0.01, (360, 250))
    result = covey.analyze(rows, 60, report=False)
    page = result.to_html()
    assert len(set(result.names)) == 60
    assert len(page) < 3e6
    assert re.search(r"profile.xlsx has \d+ more columns", page)
    assert max(map(int, re.findall(r"--across: (\d+)", page))) == 7
    sheet = openpyxl.load_workbook(workbook_of(result), read_only=True)["Profile"]
    assert (sheet.max_row, sheet.max_column) == (251, 3 + 61)


def test_of_many_unfitted_columns_the_page_has_the_most_telling(rng):
    rows = rng.normal(size=(60, 132))
    rows[:30, [0, 1, 131]] += 9
    frame = pl.DataFrame(rows, [f"c{n}" for n in range(132)])
    page = covey.analyze(frame, 2, columns="c0,c1").to_html()
    assert "profile.xlsx has 30 more columns" in page
    assert 'scope="row"><bdi>c131</bdi>' in page
    assert len(covey.analyze(frame, 2, columns="c0,c1", report=False).findings.profile.lines) == 2


def test_the_level_of_one_row_has_no_index(rng):
    frame = customers(rng)[0].with_columns(Town=pl.Series(["Hamlet", *["Ash", "Elm"] * 299, "Ash"]))
    lines = lines_of(covey.analyze(frame, 3, report=False))
    assert np.isnan(lines["Town: (all others)"].indices).all()
    assert np.isfinite(lines["Town: Ash"].indices).all()


def test_users_text_is_never_a_formula_or_a_link_in_the_workbook(rng):
    side = np.arange(60) % 2
    levels = np.array(["=1+1", "{=A1}", "http://a.example", "<r><f>A1</f></r>"])
    frame = pl.DataFrame({"=cmd()": rng.normal(9 * side), "@a\x07": levels[np.arange(60) % 4]})
    result = covey.analyze(frame, 2, title="=NOW()", report=False)
    result.rename({0: "=SUM(A1)"})
    file = workbook_of(result)
    cells = [cell for sheet in openpyxl.load_workbook(file) for row in sheet for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {*levels, "=cmd()", "=NOW()", "=SUM(A1)"} <= {cell.value for cell in cells}
    assert not any(cell.hyperlink for cell in cells)
    assert file.getvalue() == workbook_of(result).getvalue()


def test_neither_page_nor_workbook_has_a_figure_or_a_level_of_a_few_rows(rng):
    frame = pl.DataFrame(
        {
            "x": [*rng.normal(size=60), 4321.0],
            "spend": [*rng.random(60), 8765.0],
            "bonus": [246_813.0] + [0.0] * 60,
            "fee": [1357.0, *[None] * 60],
            "owner": ["Okafor"] * 2 + ["shared"] * 58 + ["Quist"],
        }
    )
    result = covey.analyze(frame, 2, scale=False, columns="x")
    with zipfile.ZipFile(file := workbook_of(result)) as book:
        texts = [
            book.read(name).decode()
            for name in book.namelist()
            if "sheet" in name.lower() or "Strings" in name
        ]
    everything = re.sub('src="[^"]*"', "", " ".join([result.to_html(), *texts]))
    assert not re.search(r"\b(4,?321|8,?765|246,?813|1,?357)\b|Okafor|Quist", everything)
    rows = {row[0]: row[3:] for row in openpyxl.load_workbook(file)["Profile"].values}
    most, hidden, overall = rows["spend"]
    assert hidden is None
    assert abs(61 * overall - 60 * most - 8765) > 1


def answer(line, capsys):
    assert run(["cluster", *shlex.split(line), "--json", "-o", "out", "--replace"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def pairs(tmp_path, monkeypatch, rng):
    """Two pairs of groups."""
    monkeypatch.chdir(tmp_path)
    rows, _ = groups_around([[0, 0], [8, 0], [30, 30], [30, 38]], 150, 1, rng)
    pl.DataFrame(rows, ["a", "b"]).write_csv("a.csv")


@pytest.mark.slow
@pytest.mark.parametrize("given", ["", "-k 3", "-k 3 --method k-medians"])
def test_following_the_advice_gives_that_answer(given, pairs, capsys):
    (advice,) = answer(f"a.csv {given}", capsys)["advice"]
    count, option = re.search(r"(\d+) groups \((\S+ \d+)", advice).groups()
    assert ("in place of -k" in advice) == (given == "-k 3")
    followed = answer(f"a.csv {given.removeprefix('-k 3')} {option}", capsys)
    assert followed["k"] == int(count)
    if "--method" not in given:
        assert followed["sizes"] == [600 // int(count)] * int(count)


@pytest.mark.slow
def test_the_terminal_and_json_say_what_the_page_says(tmp_path, monkeypatch, capsys, rng):
    monkeypatch.chdir(tmp_path)
    customers(rng)[0].write_csv("a.csv")
    line = "a.csv -k 3 --compare Response --title 'Who buys'"
    found = answer(line, capsys)
    assert run(["cluster", *shlex.split(line), "-o", "out", "--profile"]) == 0
    terminal = " ".join(capsys.readouterr().out.split())
    page = re.sub(
        "<[^>]*>", "", (tmp_path / "out/report.html").read_text("utf-8").split("<body>")[1]
    )
    assert page.split()[:2] == terminal.split()[:2] == found["title"].split()
    for sentence in (*found["finding"], *found["caveats"], *found["advice"], *found["names"]):
        assert sentence in terminal
        assert sentence in page
    assert not re.search(r"\s--?[a-z]", page.partition("For the analyst")[0])
    spend = next(line for line in found["profile"] if line["column"] == "Spend")
    assert f"spend {' '.join(f'{value:,.0f}' for value in spend['values'])}" in terminal
