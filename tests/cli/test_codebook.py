"""covey columns, and the codebook that it writes."""

import csv
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from rich.cells import cell_len

from covey import analyze
from covey.cli.main import run
from tests import made_up

ANSWERS = np.array(["Disagree", "Neutral", "Agree"])


def shoppers(rng, n=240):
    kind = np.arange(n) % 3
    rng.shuffle(kind)
    return pl.DataFrame(
        {
            "CustomerID": np.arange(n) + 1000,
            "Age": np.where(rng.random(n) < 0.05, 999, rng.normal(30 + 12 * kind, 3).round()),
            "Income": rng.normal(40 + 20 * kind, 5).round(2),
            "Spend": rng.normal(90 - 25 * kind, 6).round(2),
            "Visits": rng.poisson(3 + 9 * kind),
            "Trust": ANSWERS[kind],
            "Size": np.array(["S", "M", "L"])[(kind + (rng.random(n) < 0.2)) % 3],
            "Joined": np.datetime64("2024-01-01") + rng.integers(300, size=n),
            "Factor": rng.uniform(0.5, 4, n).round(2),
            "Member": np.where(rng.random(n) < 0.2 + 0.3 * kind, "yes", "no"),
        }
    )


def purchases(rng, n=900):
    customer = rng.integers(120, size=n)
    return pl.DataFrame(
        {
            "customer_id": [f"C{number:03}" for number in customer],
            "date": np.datetime64("2024-01-01") + rng.integers(365, size=n),
            "amount": rng.lognormal(2 + customer % 2 * 3, 0.3).round(2),
            "minutes": rng.normal(20 + customer % 2 * 30, 3).round(1),
            "channel": rng.choice(["web", "shop", "phone"], n),
        }
    )


def awkward_names(rng):
    names = ["=1+1", "-x", "@a", "007", "1.50", "2012-09-07", "MARCH1", "TRUE", "NA", "'q", "# a"]
    names += ["Q*", "Q1", "a,b", 'say "hi"', "Größe", "column", "subtotal", "Average", "Total"]
    rows = rng.normal(size=(90, len(names))) + 5 * (np.arange(90) % 3)[:, None]
    return pl.DataFrame(rows, names)


def reviews(rng, n=120):
    topics = [["late", "parcel", "courier", "box", "lost"], ["rude", "staff", "desk", "wait", "ok"]]
    texts = [" ".join(rng.choice(topics[at % 2], 6)) for at in range(n)]
    return pl.DataFrame({"review": texts, "stars": rng.integers(1, 6, n)})


@pytest.fixture(autouse=True)
def _shoppers(_in_a_folder_of_its_own, rng):
    shoppers(rng).write_csv("t.csv")


def read(path="book.csv"):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(rows, path="book.csv", encoding="utf-8", **dialect):
    with open(path, "w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def edit(covey):
    """Writes book.csv for a table, and changes some of its cells."""

    def call(table="t.csv", /, **changes):
        Path("book.csv").unlink(missing_ok=True)
        covey(f"{table} -o book.csv", "columns")
        rows = [row | changes.pop(row["column"], {}) for row in read()]
        assert not changes
        write(rows)
        return rows

    return call


@pytest.fixture
def listed(covey):
    def call(line="t.csv --codebook book.csv"):
        return {column.pop("column"): column for column in covey(line, "columns")["columns"]}

    return call


def model_in(folder):
    return json.loads(Path(folder, "model.json").read_text("utf-8"))


def test_the_list_tells_what_a_fit_does(covey, listed):
    columns = listed("t.csv --compare Member --row-weight Factor --ignore Spend --weight Age=2")
    assert {name: (own["role"], own["use"], own["weight"]) for name, own in columns.items()} == {
        "CustomerID": ("id", "left out", None),
        "Age": ("number", "fitted", 2),
        "Income": ("number", "fitted", 1),
        "Spend": ("not read", "ignored", None),
        "Visits": ("number", "fitted", 1),
        "Trust": ("scale", "fitted", 1),
        "Size": ("category", "describing", None),
        "Joined": ("date", "left out", None),
        "Factor": ("weight", "row weight", None),
        "Member": ("flag", "held out", None),
    }
    assert columns["Age"]["missing"] == [999]
    assert columns["Trust"]["order"] == list(ANSWERS)
    fitted = [name for name, own in listed("t.csv").items() if own["use"] == "fitted"]
    assert fitted == covey("t.csv -k 3")["columns"]


@pytest.mark.slow
@pytest.mark.parametrize("width", [50, 80])
def test_the_list_fits_the_terminal(rng, capsys, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    long_names = {"Age": "How old were you on your last birthday? " * 3, "Size": "大きさ\x1b[2J"}
    wide = pl.DataFrame(rng.poisson(30, size=(240, 200)))
    shoppers(rng).rename(long_names).hstack(wide).write_csv("wide.csv")
    assert run(["columns", "wide.csv"]) == 0
    printed = capsys.readouterr().out
    assert max(map(cell_len, printed.splitlines())) <= width
    assert len(printed.splitlines()) < 150
    assert "Joined" in printed
    assert "\x1b" not in printed


TABLES = {
    "shoppers": (shoppers, ""),
    "held out": (shoppers, "--compare Member"),
    "as given": (shoppers, "--no-scale"),
    "customers": (lambda rng: made_up.customers(rng)[0], ""),
    "teenagers": (lambda rng: made_up.teenagers(rng)[0], ""),
    "connections": (lambda rng: made_up.connections(rng)[0], ""),
    "passengers": (lambda rng: made_up.passengers(rng)[0], ""),
    "awkward names": (awkward_names, ""),
    "reviews": (reviews, ""),
    "log": (purchases, "--per customer_id"),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", TABLES)
def test_unedited_it_changes_nothing(covey, rng, kind):
    make, options = TABLES[kind]
    make(rng).drop_nulls().write_csv("u.csv") if "scale" in options else make(rng).write_csv(
        "u.csv"
    )
    covey(f"u.csv {options} -o book.csv", "columns")
    covey(f"u.csv {options} -k 2 --no-report -o without")
    covey(f"u.csv {options} -k 2 --no-report -o with --codebook book.csv")
    assert "declared" not in model_in("with")["options"]
    assert model_in("with")["preparation"] == model_in("without")["preparation"]
    assert Path("with/labelled.csv").read_bytes() == Path("without/labelled.csv").read_bytes()


def test_the_codebook_of_a_log_may_list_a_derived_column(rng, covey, listed):
    purchases(rng).write_csv("log.csv")
    log = "log.csv --derive rate=amount/minutes"
    covey(f"{log} -o book.csv", "columns")
    rolled_up = f"{log} --per customer_id --derive most=max(rate)"
    assert listed(f"{rolled_up} --codebook book.csv") == listed(rolled_up)


def test_the_codebook_of_a_log_changes_nothing_when_it_is_rolled_up(rng, edit, listed):
    store = pl.col("customer_id").str.slice(1).cast(int) % 30
    purchases(rng).with_columns(store=store).write_csv("log.csv")
    edit("log.csv")
    rolled_up = "log.csv --per store"
    assert listed(f"{rolled_up} --codebook book.csv") == listed(rolled_up)

    edit("log.csv", minutes={"use": "left out"})
    kept = [name for name in listed(rolled_up) if not name.startswith("minutes")]
    assert list(listed(f"{rolled_up} --codebook book.csv")) == kept != list(listed(rolled_up))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        "--compare Member --row-weight Factor --ignore Spend",
        "--weight Income=2,Size=1,Visits=0 --missing Age=none",
        "--role Size=S<M<L --role Visits=id",
        "--columns Income,Size,Joined,Factor",
    ],
)
def test_a_codebook_stands_for_the_options_that_it_was_written_with(covey, options):
    covey(f"t.csv {options} -o book.csv", "columns")
    expected = covey(f"t.csv {options} -k 3")
    found = covey("t.csv --codebook book.csv -k 3")
    for key in ("columns", "sizes", "shares", "outcomes"):
        assert found[key] == expected[key]
    assert found["sse"] == pytest.approx(expected["sse"], rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("Income", {"weight": "0.25"}, {"weight": 0.25}),
        ("Income", {"weight": "0"}, {"use": "describing", "weight": None}),
        ("Income", {"use": "Left_Out"}, {"use": "left out", "role": "number"}),
        ("Income", {"use": "ignored"}, {"use": "ignored"}),
        ("Income", {"use": "describing"}, {"use": "describing"}),
        ("Income", {"label": "Pay, in 1000s"}, {"label": "Pay, in 1000s"}),
        ("Income", {"total": "TRUE"}, {"total": True}),
        ("Spend", {"total": "FALSCH"}, {"total": False}),
        ("Visits", {"role": "category"}, {"role": "category", "use": "fitted"}),
        ("Visits", {"role": "id"}, {"role": "id", "use": "left out"}),
        ("Visits", {"missing": "0; 1"}, {"missing": [0, 1]}),
        ("Age", {"missing": ""}, {"missing": []}),
        ("Size", {"use": "fitted"}, {"role": "category", "use": "fitted", "weight": 1}),
        ("Size", {"order": "S<M<L"}, {"role": "scale", "use": "describing"}),
        ("Trust", {"order": "Agree < Disagree < Neutral"}, {"order": list(ANSWERS[[2, 0, 1]])}),
        ("Trust", {"role": "category"}, {"role": "category", "order": []}),
        ("Joined", {"use": "fitted"}, {"role": "date", "use": "fitted"}),
        ("CustomerID", {"use": "fitted"}, {"role": "number", "use": "fitted"}),
        ("CustomerID", {"role": "number"}, {"role": "number", "use": "left out"}),
        ("Member", {"use": "held out"}, {"use": "held out"}),
        ("Factor", {"use": "row weight"}, {"use": "row weight"}),
    ],
)
def test_an_edit_is_obeyed_and_the_other_lines_hold(edit, listed, name, cells, expected):
    before = listed("t.csv")
    edit(**{name: cells})
    after = listed()
    assert {key: after[name][key] for key in expected} == expected
    for other in before.keys() - {name}:
        assert after[other] | {"reason": ""} == before[other] | {"reason": ""}


def test_a_category_goes_on_describing_when_the_numbers_beside_it_are_left_out(edit, listed):
    numbers = ["Age", "Income", "Spend", "Visits", "Factor"]
    assert listed(f"t.csv --ignore {','.join(numbers)}")["Size"]["use"] == "fitted"
    edit(**{name: {"use": "ignored"} for name in numbers})
    assert listed()["Size"]["use"] == "describing"


def test_a_text_is_brought_in(rng, edit, covey):
    shoppers(rng, 120).with_columns(Notes=reviews(rng)["review"]).write_csv("u.csv")
    edit("u.csv", Notes={"use": "fitted"})
    assert "Notes" in covey("u.csv -k 2 --codebook book.csv")["columns"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cells", "told"),
    [
        ("Income", {"role": "numbr"}, ["line 4", "'numbr'", "number, category"]),
        ("Income", {"role": "weight"}, ["line 4", "'weight'", "number, category"]),
        ("Income", {"role": "flag"}, ["line 4", "'flag'", "different values", "clear it"]),
        ("Income", {"use": "yes"}, ["line 4", "'yes'", "fitted, held out"]),
        ("Income", {"weight": "01-May"}, ["line 4", "'01-May'", "such as 0.5"]),
        ("Income", {"weight": "-1"}, ["line 4", "'-1'", "Write 0, or"]),
        ("Income", {"weight": "1,000"}, ["line 4", "'1,000'", "without one"]),
        ("Income", {"total": "maybe"}, ["line 4", "'maybe'", "yes or no"]),
        ("Income", {"missing": "98,99"}, ["line 4", "'98,99'", "98; 99", "98.99"]),
        ("Income", {"missing": "n/a"}, ["line 4", "'n/a'", "98; 99"]),
        ("Income", {"column": "Incme"}, ["line 4", "'Incme'", "Is it 'Income'?"]),
        ("Income", {"column": ""}, ["line 4", "no such column"]),
        ("Income", {"column": "Age"}, ["line 4", "'Age'", "Delete one"]),
        ("Size", {"weight": "2"}, ["line 8", "'2'", "'fitted'"]),
        ("Size", {"total": "yes"}, ["line 8", "'yes'", "clear it"]),
        ("Size", {"missing": "9"}, ["line 8", "'9'", "clear it"]),
        ("Size", {"order": "S < M"}, ["line 8", "'S < M'", "lacks 'L'"]),
        ("Size", {"order": "S, M, L"}, ["line 8", "'S, M, L'", "low < mid"]),
        ("Size", {"order": "S<M<L", "role": "flag"}, ["line 8", "'flag'", "Only a scale"]),
        ("Size", {"role": "id", "use": "fitted"}, ["line 8", "'id'", "'fitted'", "Change one"]),
        ("Size", {"use": "row weight"}, ["line 8", "'row weight'", "holds no numbers"]),
    ],
)
def test_what_cannot_be_obeyed_is_refused(edit, refusal, name, cells, told):
    edit(Age={"weight": "2"}, Member={"use": "held out"}, **{name: cells})
    message = refusal("t.csv --codebook book.csv", "columns")
    assert [words for words in ["book.csv", *told] if words not in message] == [], message


def test_another_table_is_not_taken_for_a_codebook(refusal):
    assert "t.csv is no codebook" in refusal("t.csv --codebook t.csv")


def test_it_may_bring_in_the_only_usable_column(covey, refusal):
    pl.DataFrame({"id": [*range(20), *range(70, 90)]}).write_csv("u.csv")
    assert "no usable column" in refusal("u.csv -k 2")
    write([{"column": "id", "role": "number"}])
    assert covey("u.csv -k 2 --codebook book.csv")["sizes"] == [20, 20]


def test_options_win_over_it(edit, listed):
    edit(
        Age={"missing": "998"},
        Income={"weight": "3"},
        Spend={"use": "ignored"},
        Visits={"role": "id"},
        Factor={"use": "row weight"},
    )
    options = "--missing Age=999 --weight Inc*=2 --role Visits=number --compare Spend"
    columns = listed(f"t.csv --codebook book.csv {options} --row-weight CustomerID")
    assert columns["Age"]["missing"] == [999]
    assert columns["Income"]["weight"] == 2
    assert (columns["Visits"]["role"], columns["Visits"]["use"]) == ("number", "fitted")
    assert columns["Spend"]["use"] == "held out"
    assert [name for name in columns if columns[name]["use"] == "row weight"] == ["CustomerID"]

    columns = listed("t.csv --codebook book.csv --columns Income,Spend,Size")
    weights = {name: own["weight"] for name, own in columns.items() if own["use"] == "fitted"}
    assert weights == {"Income": 3, "Spend": 1, "Size": 1}


def as_in_germany(rows):
    for row in rows:
        row["weight"] = row["weight"].replace(".", ",")
        row["total"] = {"yes": "WAHR", "no": "FALSCH", "": ""}[row["total"]]
    write(rows, encoding="cp1252", delimiter=";")


def rearranged(rows):
    rows = sorted(rows, key=lambda row: row["reason"])
    kept = [row for row in rows if row["column"] != "Spend"]
    turned = [{key.title(): row[key] for key in reversed(row)} for row in kept]
    write([{"My notes": "check"} | row for row in turned], encoding="utf-8-sig")


def as_workbook(rows):
    with xlsxwriter.Workbook("book.csv", {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, rows[0])
        for at, row in enumerate(rows, 1):
            sheet.write_row(at, 0, [{"yes": True, "no": False}.get(c, c) for c in row.values()])


@pytest.mark.parametrize("save", [as_in_germany, rearranged, as_workbook])
def test_it_survives_a_spreadsheet(edit, listed, save):
    rows = edit(Income={"weight": "0.125", "total": "yes", "label": "Löhne; brutto"})
    expected = listed()
    save(rows)
    assert listed() == expected


def test_names_stay_text_and_each_keeps_its_line(rng, covey, listed):
    frame = awkward_names(rng)
    frame.write_parquet("u.parquet")
    covey("u.parquet -o book.csv", "columns")
    rows = read()
    assert [row["column"] for row in rows[:8]] == [f"'{name}" for name in frame.columns[:8]]
    write([row | {"label": f"'={at}"} for at, row in enumerate(rows)])
    columns = listed("u.parquet --codebook book.csv -o again.csv")
    assert [own["label"] for own in columns.values()] == [f"={at}" for at in range(frame.width)]
    assert read("again.csv")[0]["label"] == "'=0"


def test_it_names_no_level_of_too_few_people(rng, covey):
    rare = pl.when(pl.int_range(240) < 2).then(pl.lit("Strongly agree")).otherwise("Trust")
    shoppers(rng).with_columns(Trust=rare).write_csv("u.csv")
    printed = covey("u.csv -o book.csv", "columns")
    assert "Strongly" not in json.dumps(printed) + Path("book.csv").read_text("utf-8")
    assert covey("u.csv --codebook book.csv", "columns")["columns"] == printed["columns"]


def test_neither_an_input_nor_an_edited_codebook_is_replaced(covey, edit, refusal):
    assert "is the input" in refusal("t.csv -o t.csv", "columns")
    assert covey("t.csv -o book.csv", "columns") == covey("t.csv -o book.csv", "columns")
    rows = edit(Income={"weight": "2"})
    assert "not overwritten" in refusal("t.csv -o book.csv", "columns")
    assert read() == rows


@pytest.mark.slow
def test_a_model_keeps_what_it_said_and_needs_no_file(covey, edit, tmp_path):
    edit(
        Income={"weight": "2"},
        Spend={"use": "ignored"},
        Visits={"use": "left out"},
        Size={"order": "S < M < L", "use": "fitted"},
        Factor={"use": "row weight"},
        Member={"use": "held out"},
    )
    fit = covey(f"t.csv -k 2-3 --codebook {tmp_path / 'book.csv'} -o groups")
    Path("book.csv").unlink()
    assert tmp_path.name not in Path("groups/model.json").read_text("utf-8")
    again = covey("groups", "report")
    for key in ("sizes", "shares", "columns", "left_out", "roles", "outcomes", "profile"):
        assert again[key] == fit[key]
    assert covey("groups t.csv", "predict")["sizes"] == fit["sizes"]
    assert run(["merge", "groups", "0", "1"]) == 0


def test_a_damaged_record_of_it_is_refused(covey, edit, refusal):
    edit(Income={"weight": "2"})
    covey("t.csv -k 2 --no-report --codebook book.csv -o groups")
    model = model_in("groups")
    model["options"]["declared"]["Income"]["weight"] = "2"
    Path("groups/model.json").write_text(json.dumps(model), "utf-8")
    assert "is damaged" in refusal("groups", "report")


@pytest.mark.slow
def test_everything_that_fits_takes_it(covey, edit, capsys):
    edit(Income={"use": "left out"})
    assert "Income" in covey("t.csv --k-max 3 --codebook book.csv", "choose-k")["left_out"]
    assert (
        "Income" in analyze("t.csv", 3, codebook=Path("book.csv"), report=False).findings.left_out
    )
    edit(Income={"use": "never"})
    assert run(["steps", "t.csv", "-k", "2", "--codebook", "book.csv", "-o", "a.svg"]) == 1
    assert "'never'" in capsys.readouterr().err


def test_it_shows_and_overrules_what_an_spss_file_declares(rng, edit, listed, covey):
    pyreadstat = pytest.importorskip("pyreadstat")
    frame = shoppers(rng).select("Income", "Spend", q1=rng.integers(1, 5, 240).astype(float))
    labels = {"q1": {1: "Never", 2: "Sometimes", 3: "Often", 4: "Always"}}
    pyreadstat.write_sav(
        frame.to_pandas(), "u.sav", column_labels={"q1": "Cooks"}, variable_value_labels=labels
    )
    edit("u.sav")
    before = listed("u.sav")
    assert (before["q1"]["label"], before["q1"]["order"]) == ("Cooks", [*labels["q1"].values()])
    assert listed("u.sav --codebook book.csv") == before

    edit("u.sav", q1={"label": "", "missing": "4", "weight": "1"})
    assert listed("u.sav --codebook book.csv")["q1"]["label"] == ""
    by_option = covey("u.sav -k 2 --missing q1=4 --weight q1=1")
    assert covey("u.sav -k 2 --codebook book.csv")["centres"] == by_option["centres"]


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--method gaussian-mixture", "--pca 2 --whiten"])
def test_the_weights_that_covey_wrote_do_not_trouble_a_fit_that_takes_none(covey, edit, options):
    fit = f"t.csv -k 3 {options}"
    (factor,) = (row for row in edit() if row["column"] == "Factor")
    assert float(factor["weight"]) < 1
    assert covey(f"{fit} --codebook book.csv")["centres"] == covey(fit)["centres"]
    edit(Spend={"use": "ignored"})
    assert (
        covey(f"{fit} --codebook book.csv")["centres"] == covey(f"{fit} --ignore Spend")["centres"]
    )
