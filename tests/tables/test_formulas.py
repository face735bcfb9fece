"""Choosing rows with `where`, and adding columns with `derive`."""

import datetime
import json

import numpy as np
import polars as pl
import pytest

import covey
from covey.cli.main import run
from covey.errors import InputError


def sales(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    start = datetime.date(2024, 1, 1)
    return pl.DataFrame(
        {
            "country": rng.choice(["UK", "FR", "DE"], rows),
            "day": [start + datetime.timedelta(int(n)) for n in rng.integers(300, size=rows)],
            "size": rng.integers(1, 200, rows),
            "unit price": rng.lognormal(size=rows).round(2),
            "code": [f"C{n}" if n % 10 == 0 else str(n) for n in rng.integers(100, 150, rows)],
            "member": rng.random(rows) < 0.5,
        }
    )


def analyze(data, **options):
    return covey.analyze(data, 2, report=False, **options)


def labelled(result, folder):
    result.save(folder, "parquet")
    return pl.read_parquet(folder / "labelled.parquet")


@pytest.fixture(scope="module")
def table():
    return sales()


@pytest.fixture(scope="module")
def csv(table, tmp_path_factory):
    """It has decimal commas, and dates with the day first."""
    path = tmp_path_factory.mktemp("sales") / "sales.csv"
    table.write_csv(path, separator=";", decimal_comma=True, date_format="%d/%m/%Y")
    return path


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("Country = 'UK'", pl.col("country") == "UK"),
        (
            'size >= 30 and "unit price" < 1.5',
            (pl.col("size") >= 30) & (pl.col("unit price") < 1.5),
        ),
        ("day >= '2024-03-05'", pl.col("day") >= datetime.date(2024, 3, 5)),
        ("extract(month from day) in (1, 2)", pl.col("day").dt.month() <= 2),
        ("code not like 'C%'", ~pl.col("code").str.starts_with("C")),
        ("code > 120", pl.col("code").cast(pl.Int64, strict=False) > 120),
        ("not member", ~pl.col("member")),
    ],
)
def test_a_condition_reads_typed_columns_however_they_are_stored(table, csv, where, expected):
    is_kept = table.select(expected.fill_null(False)).to_series().to_numpy()
    for data in (table, csv):
        assert np.array_equal(analyze(data, where=where, columns="size").labels >= 0, is_kept)


def test_rows_that_are_filtered_out_count_in_nothing_but_stay_in_the_table(table, tmp_path):
    result = analyze(table, where="country = 'UK'")
    is_kept = (table["country"] == "UK").to_numpy()
    by_hand = analyze(table.filter(is_kept))
    assert np.array_equal(result.labels[is_kept], by_hand.labels)
    assert (result.names, result.sizes) == (by_hand.names, by_hand.sizes)
    written = labelled(result, tmp_path)
    assert written.select(table.columns).equals(table)
    assert written["cluster"].fill_null(-1).to_list() == result.labels.tolist()
    assert written["cluster_note"].to_list() == np.where(is_kept, None, "filtered out").tolist()


@pytest.mark.parametrize(("where", "kept"), [("c = 'NA'", 10), ("c is null", 20), ("c <> ''", 20)])
def test_a_word_for_no_value_is_null_unless_it_is_asked_for(where, kept):
    table = pl.DataFrame({"c": ["NA", "", "UK", " FR "] * 10, "x": np.linspace(0, 1, 40)})
    assert sum(analyze(table, where=where).sizes) == kept


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"where": "income < 40"}, 10),
        ({"where": "twice < 80", "derive": "twice=2*income"}, 10),
        ({"where": "income = -999"}, 5),
        ({"where": "income < 40", "missing": "income=none"}, 15),
    ],
)
def test_a_guessed_missing_code_is_null_unless_it_is_asked_for(options, kept):
    table = pl.DataFrame({"income": [-999] * 5 + [*range(30, 65)], "x": np.linspace(0, 1, 40)})
    assert sum(analyze(table, columns="x", **options).sizes) == kept


@pytest.mark.filterwarnings("ignore:Kept")
@pytest.mark.parametrize(
    "where", ["country = 'UK' and member <> 'No'", "country not in ('FR', 'DE') and 'Yes' = member"]
)
def test_a_later_table_may_spell_a_conditions_words_in_another_way(table, where):
    worded = table.with_columns(pl.col("member").replace_strict({True: "Yes", False: "No"}))
    result = analyze(worded, where=where, columns="size")
    assert np.array_equal(result.labels >= 0, (table["country"] == "UK") & table["member"])
    later = table.with_columns(pl.col("country").str.to_lowercase())
    assert np.array_equal(result.predict(later), result.labels)


@pytest.mark.filterwarnings("ignore:Kept")
def test_a_later_tables_units_are_converted_for_a_condition(table):
    def weighed(factor, unit):
        return table.with_columns(load=pl.format(f"{{}} {unit}", pl.col("size") * factor))

    result = analyze(weighed(1, "kg"), where="load > 50", columns="size")
    assert np.array_equal(result.labels >= 0, table["size"] > 50)
    assert np.array_equal(result.predict(weighed(1000, "g")), result.labels)


@pytest.mark.filterwarnings("ignore:Kept", "ignore:Drift")
def test_a_row_that_is_filtered_out_is_absent_from_the_moves(table, tmp_path):
    years = pl.concat(table.with_row_index("id").with_columns(year=year) for year in (1, 2))
    result = analyze(years, where="year = 2 and size > 50", columns="size")
    result.save(tmp_path)
    moves = result.moves(years, tmp_path, "id")
    kept = (table["size"] > 50).sum()
    assert (moves.stayed, moves.moved, moves.new, moves.gone) == (kept, 0, 0, 0)
    grown = years.with_columns(pl.col("size").clip(51))
    assert result.moves(grown, tmp_path, "id").new == len(table) - kept


@pytest.mark.filterwarnings("ignore:Kept")
@pytest.mark.parametrize("whole", [1, 100])
def test_a_later_table_may_write_a_conditions_percentages_without_the_sign(table, whole):
    rate = pl.col("size") % 20
    signed = table.with_columns(rate=pl.format("{}%", rate))
    result = analyze(signed, where="rate <= 7", columns="size")
    assert np.array_equal(result.labels >= 0, table["size"] % 20 <= 7)
    assert np.array_equal(result.predict(table.with_columns(rate=rate / whole)), result.labels)


def test_rows_are_numbered_as_in_the_file(table):
    table = table.with_columns(x=pl.col("unit price").cast(pl.String))
    table[298, "size"], table[298, "country"] = 10**6, "UK"
    table[298, "x"] = "oops"
    result = covey.analyze(table, 2, where="country = 'UK'", show_rows=True)
    assert result.findings.outliers[0].row == 299
    assert "data row 299" in result.to_html()
    for row in result.groups[0].typical:
        assert table[row.number - 1, "country"] == "UK"


def test_derived_columns_are_fitted_on_and_may_build_on_each_other(table, csv, tmp_path):
    derive = ['spend=size*"unit price"', "half=round(spend/2, 3)", "wait=DATE '2025-01-01'-day"]
    result = analyze(csv, derive=derive, where="half > 9", columns="spend,wait")
    by_hand = table.with_columns(
        spend=pl.col("size") * pl.col("unit price"),
        wait=(datetime.date(2025, 1, 1) - pl.col("day")).dt.total_days(),
    )
    written = labelled(result, tmp_path)
    for name in ("spend", "wait"):
        assert written[name].to_list() == pytest.approx(by_hand[name].to_list())
    same = analyze(by_hand.filter(pl.col("spend") > 18), columns="spend,wait")
    assert np.array_equal(result.labels[result.labels >= 0], same.labels)
    assert result.findings.amounts[0].label == "spend"


def test_a_declared_code_is_missing_in_an_operand_but_not_in_a_result(tmp_path):
    table = pl.DataFrame({"a": [99, 98, *range(30)]})
    result = analyze(table, derive="b=a+1", missing="99", columns="b")
    written = labelled(result, tmp_path)
    assert written["b"].to_list()[:3] == [None, 99, 1]
    assert written["cluster"].fill_null(-1).to_list() == result.labels.tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_model_repeats_them_on_a_table_that_is_written_in_another_way(table, csv, tmp_path):
    options = {"derive": {"spend": 'size*"unit price"'}, "where": "day < '2024-08-01'"}
    result = analyze(table, columns="spend", **options)
    written = labelled(result, tmp_path)
    model = covey.load(tmp_path)
    assert sorted(model.columns) == ["day", "size", "unit price"]
    respelt = table.select("day", "size", Unit_Price="unit price")
    for later in (csv, respelt, written):
        assert np.array_equal(model.predict(later), result.labels)
    with pytest.raises(InputError, match="no column 'size'"):
        model.predict(table.drop("size"))
    reported = covey.report(tmp_path, csv)
    assert np.array_equal(reported.labels, result.labels)
    reported.split(0)
    assert np.array_equal(reported.labels < 0, result.labels < 0)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*far off")
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_the_commands_stream_files_of_which_some_keep_no_row(
    form, streaming, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table = sales(150_000).sort("country").with_row_index("id")
    (tmp_path / "in").mkdir()
    for at, part in enumerate([table[:20_000], table[20_000:]]):
        getattr(part, f"write_{form}")(f"in/{at}.{form}")
    options = ["--where", "country = 'UK' and size > 9", "--derive", 'spend=size*"unit price"']
    assert run(["cluster", "in", "-k", "2", "-o", "out", "--no-report", *options]) == 0
    assert run(["predict", "out", "in", "-o", "again.csv", "--since", "out", "--id", "id"]) == 0
    written = getattr(pl, f"read_{form}")(f"out/labelled.{form}")
    is_kept = (table["country"] == "UK") & (table["size"] > 9)
    assert written["cluster"].is_not_null().equals(is_kept)
    again = pl.read_csv("again.csv", infer_schema_length=None)
    assert again["cluster"].cast(pl.String).equals(written["cluster"].cast(pl.String))
    assert again["cluster_earlier"].equals(again["cluster"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "size in (select 1 from read_csv('a.csv'))"}, "subquery"),
        ({"where": "size > (from read_csv('a.csv'))"}, "only the table's columns"),
        ({"derive": "a=read_csv('a.csv')"}, "read_csv is not among the functions"),
        ({"derive": 'a="rank"()'}, "not among the functions"),
        ({"derive": "a=sum(size) over ()"}, "window"),
        ({"derive": "a=size-avg(size)"}, "several rows.*per"),
        ({"derive": "a=size-avg(size)", "per": "code"}, "inside an aggregate"),
        ({"where": "size > avg(size)"}, "cannot use an aggregate"),
        ({"where": "n > 1", "derive": "n=count(*)", "per": "code"}, "cannot use an aggregate"),
        ({"where": "country in (code)"}, "list of values"),
        ({"where": "size > 1 /* ' */"}, "cannot be read from"),
        ({"where": "country = 'UK"}, "single quotes"),
        ({"where": "size > 1) or (size < 1"}, "brackets"),
        ({"where": "size > 1 member"}, "not valid SQL"),
        ({"where": "country = UK"}, "no column 'UK'"),
        ({"where": "country > 5"}, "reads country as text"),
        ({"where": "size > '30'"}, "reads size as number"),
        ({"where": "day > 2024-03-01"}, "date or a length of time with a number"),
        ({"where": "country > 'FR'", "role": "country=UK<FR<DE"}, "by the alphabet"),
        ({"where": "size"}, "needs a condition"),
        ({"where": "size < 0"}, "No row"),
        ({"where": "1 = 1"}, "reads no column"),
        ({"where": " "}, "characters"),
        ({"derive": "size*2"}, "a name and an expression"),
        ({"derive": "size=size*2"}, "has a column 'size' already"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause(table, options, cause):
    with pytest.raises(InputError, match=cause):
        analyze(table, **options)


def test_a_saved_expression_is_checked_as_a_typed_one_is(table, tmp_path):
    path = tmp_path / "model.json"
    analyze(table, where="size > 9").save(path)
    saved = json.loads(path.read_text())
    saved["preparation"]["formulas"]["where"]["sql"] = "size in (select * from read_csv('a.csv'))"
    path.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="subquery"):
        covey.load(path)
