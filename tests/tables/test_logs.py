"""Rolling a log up to one row for each customer."""

import datetime
import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import covey
from covey.cli.main import run
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.columns.preparation import Preparation
from covey.tables.read.table import table_from_frame
from covey.tables.read.typed_rows import Resources
from covey.tables.render.sentences import sentence


def purchases(rows=3000, people=300, days=365, seed=0):
    rng = np.random.default_rng(seed)
    who = (people * rng.random(rows) ** 2).astype(int)
    start = datetime.date(2024, 1, 1)
    return pl.DataFrame(
        {
            "order_id": np.arange(rows),
            "customer_id": [f"C{n}" for n in who],
            "day": [start + datetime.timedelta(int(n)) for n in rng.integers(days, size=rows)],
            "amount": (rng.gamma(4, 5, rows) * (1 + 3 * (who % 2))).round(2),
            "unit_price": rng.gamma(9, 1, rows).round(2),
            "channel": rng.choice(["web", "shop", "phone"], rows, p=[0.5, 0.3, 0.2]),
            "returned": rng.choice(["yes", "no"], rows, p=[0.1, 0.9]),
            "country": np.array(["NO", "SE", "DK"])[who % 3],
            "age": 20 + who % 47,
        }
    )


def by_hand(log):
    end, channel = log["day"].max(), pl.col("channel")
    return log.group_by("customer_id", maintain_order=True).agg(
        count=pl.len(),
        recency_days=(end - pl.col("day").max()).dt.total_days(),
        tenure_days=(end - pl.col("day").min()).dt.total_days(),
        amount_sum=pl.col("amount").sum(),
        unit_price_mean=pl.col("unit_price").mean(),
        **{f"channel_share_{way}": (channel == way).mean() for way in ("web", "shop", "phone")},
        returned_share=(pl.col("returned") == "yes").mean(),
        country=pl.col("country").first(),
        age=pl.col("age").first(),
    )


def analyze(log, **options):
    return covey.analyze(log, 3, per="customer_id", report=False, **options)


def rolled(result, folder):
    result.save(folder, "parquet", replace=True)
    return pl.read_parquet(folder / "labelled.parquet").select(pl.exclude("^cluster.*$"))


@pytest.fixture(scope="module")
def log():
    return purchases()


@pytest.fixture(scope="module")
def result(log):
    return analyze(log)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["frame", "csv", "parquet"])
def test_a_log_of_many_batches_is_rolled_up_as_by_hand(form, tmp_path):
    given = log = purchases(140_000, 3000)
    if form != "frame":
        getattr(log, f"write_{form}")(given := tmp_path / f"log.{form}")
    found = rolled(analyze(given), tmp_path / "out")
    assert_frame_equal(found, by_hand(log), check_dtypes=False)


def test_the_groups_are_those_of_the_table_rolled_up_by_hand(log, result):
    same = covey.analyze(by_hand(log), 3, weight={"channel*": 1 / 3}, report=False)
    assert np.array_equal(result.labels, same.labels)


def test_the_order_of_the_rows_changes_nothing(log, result):
    shuffled = log.sample(fraction=1, shuffle=True, seed=1)
    ids = (each["customer_id"].unique(maintain_order=True) for each in (log, shuffled))
    labels = result.labels, analyze(shuffled).labels
    first, second = (dict(zip(*pair, strict=True)) for pair in zip(ids, labels, strict=True))
    assert first == second


def test_the_model_rolls_a_later_log_up_in_the_same_way(log, result, tmp_path):
    result.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())["preparation"]
    preparation, resources = Preparation.from_json(saved), Resources(Budget.of(None))
    later = purchases(seed=1, days=30)
    respelt = later.drop("order_id", "country").rename({"unit_price": "Unit Price"})
    table = preparation.rolled_up(table_from_frame(respelt), resources)
    found = pl.concat(map(pl.DataFrame, table.batches()))
    assert_frame_equal(found, by_hand(later).drop("country"), check_dtypes=False)
    assert "not comparable" in sentence(table.notes[-1])
    with pytest.raises(InputError, match="no column 'amount'"):
        preparation.rolled_up(table_from_frame(later.drop("amount")), resources)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*far off")
def test_the_commands_label_each_customer_of_a_later_log(log, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log.write_csv("log.csv")
    later = purchases(seed=1)
    later.write_csv("later.csv")
    assert run(["cluster", "log.csv", "--per", "customer_id", "-k", "3"]) == 0
    assert run(["predict", "log-groups", "later.csv", "-o", "customers.csv"]) == 0
    assert np.array_equal(pl.read_csv("log-groups/labelled.csv")["cluster"], result.labels)
    labelled = pl.read_csv("customers.csv")
    same = covey.analyze(by_hand(log), 3, weight={"channel*": 1 / 3}, report=False)
    assert labelled["customer_id"].equals(by_hand(later)["customer_id"])
    assert np.array_equal(labelled["cluster"], same.predict(by_hand(later)))


def test_options_may_name_the_columns_of_the_log_or_of_the_result(log):
    options = {"ignore": "unit_price,tenure_days", "compare": "returned", "weight": "channel=0"}
    findings = analyze(log, role="age=id", **options).findings
    assert findings.fitted == ["count", "recency_days", "amount_sum"]
    assert "compare" in findings.left_out["returned_share"]
    assert analyze(log, columns="count,amount").findings.fitted[1:] == ["amount_sum"]


def test_gaps_refunds_and_names_that_are_taken(tmp_path):
    rows = [("a", 0.1, 1), (" a ", 0.2, 1), ("a", -0.3, 1), ("", 5, 2), ("b", None, 2)]
    rows += [("b", 4, 2), ("c", 99, 3), ("c", 7, 3), ("d", 3, 4), ("d", 4, 4)]
    log = pl.DataFrame(rows, ["customer_id", "paid", "count"], orient="row")
    result = analyze(log, missing="7")
    assert rolled(result, tmp_path).to_dict(as_series=False) == {
        "customer_id": ["a", "b", "c", "d"],
        "count_2": [2, 2, 2, 2],
        "paid_sum": [0, 4, 99, 7],
        "count": [1, 2, 3, 4],
    }
    assert "Passed over 1 row with no customer_id." in result.findings.notes
    assert "Missing in the log, and so not counted: paid in 2 rows." in result.findings.notes
    assert "--missing 7" in result.findings.command


def test_dates_may_be_timestamps_or_have_the_day_first(log, result):
    log = log.sort("day")  # so that the first rows do not tell the day from the month
    expected = analyze(log).labels
    for day in (pl.col("day").dt.epoch("s").alias("time"), pl.col("day").dt.strftime("%d/%m/%Y")):
        assert np.array_equal(analyze(log.select(pl.exclude("day"), day)).labels, expected)


def test_a_few_who_move_keep_their_country_but_a_rare_flag_gets_a_share(log, tmp_path):
    last = pl.col("order_id") >= len(log) - 3
    log = log.with_columns(
        country=pl.when(last).then(pl.lit("FI")).otherwise("country"),
        returned=pl.when(pl.col("order_id") < 8).then(pl.lit("yes")).otherwise(pl.lit("no")),
    )
    assert_frame_equal(rolled(analyze(log), tmp_path), by_hand(log), check_dtypes=False)


def test_the_model_names_no_level_of_few_customers(log, tmp_path):
    busiest = pl.col("customer_id") == "C0"
    some = busiest & (pl.col("order_id") % 2 == 0)
    log = log.with_columns(
        channel=pl.when(some).then(pl.lit("own courier")).otherwise("channel"),
        country=pl.when(busiest).then(pl.lit("Liechtenstein")).otherwise("country"),
    )
    assert (log["channel"] == "own courier").mean() > 0.02
    analyze(log).save(tmp_path / "model.json")
    assert not any(w in (tmp_path / "model.json").read_text() for w in ("courier", "Liecht"))


def test_a_log_that_is_not_rolled_up_gets_a_hint(log, tmp_path, capsys):
    for table, hinted in ((log, True), (by_hand(log).with_columns(shop_id=pl.col("age")), False)):
        table.write_csv(tmp_path / "t.csv")
        assert run(["cluster", str(tmp_path / "t.csv"), "-k", "2", "--json"]) == 0
        notes = json.loads(capsys.readouterr().out)["guesses"]
        assert any(note.endswith("add --per customer_id.") for note in notes) == hinted


@pytest.mark.parametrize(
    ("per", "words"),
    [("client", "no column 'client'"), ("order_id", "nothing to roll up"), ("blank", "is empty")],
)
def test_an_id_that_cannot_be_rolled_up_by_is_refused(log, per, words):
    with pytest.raises(InputError, match=words):
        covey.analyze(log.with_columns(blank=pl.lit("")), 3, per=per)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"row_weight": "amount"}, "'amount' differs between.*'amount_sum'"),
        ({"compare": "order_id"}, "'order_id' is not rolled up"),
    ],
)
def test_a_column_that_the_log_has_is_not_said_to_be_missing(options, cause):
    with pytest.raises(InputError, match=cause):
        covey.analyze(purchases(), 2, per="customer_id", **options)
