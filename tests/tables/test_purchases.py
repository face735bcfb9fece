"""Logs of invoice lines: orders, spend and refunds, and formulas that aggregate."""

import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import covey
from covey.tables.columns.logs import aggregating

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # predict tells how it rolled up
SPEND = pl.col("Quantity") * pl.col("UnitPrice")


def invoice_lines(invoices=400, seed=0):
    """One invoice in fifteen is a refund, and has a C before its number."""
    rng = np.random.default_rng(seed)
    invoice = np.repeat(np.arange(invoices), rng.integers(1, 6, invoices))
    is_refund = invoice % 15 == 14
    start = datetime.date(2024, 1, 1)
    return pl.DataFrame(
        {
            "Beleg": [
                f"{'C' * int(back)}{5000 + n}" for n, back in zip(invoice, is_refund, strict=True)
            ],
            "Quantity": rng.choice([1, 2, 3, 99], len(invoice)) * np.where(is_refund, -1, 1),
            "UnitPrice": rng.lognormal(size=len(invoice)).round(2),
            "day": [start + datetime.timedelta(int(n * 360 / invoices)) for n in invoice],
            "customer": rng.integers(invoices // 6, size=invoices)[invoice],
        }
    )


def by_hand(log):
    bought = pl.col("Quantity") > 0
    days = pl.col("day").filter(bought)
    start, end = log.select(start=days.min(), end=days.max()).row(0)
    return log.group_by("customer", maintain_order=True).agg(
        orders=pl.col("Beleg").filter(bought).n_unique(),
        spend=SPEND.sum(),
        recency_days=(end - days.max().fill_null(start)).dt.total_days(),
        tenure_days=(end - days.min().fill_null(start)).dt.total_days(),
    )


def analyze(log, **options):
    return covey.analyze(log, 2, per="customer", report=False, **options)


def rolled(result, folder):
    result.save(folder, "parquet", replace=True)
    return pl.read_parquet(folder / "labelled.parquet").select(pl.exclude("^cluster.*$"))


@pytest.fixture(scope="module")
def log():
    return invoice_lines()


def test_invoice_lines_give_orders_spend_and_recency_net_of_refunds(log, tmp_path):
    log.write_csv(tmp_path / "log.csv")
    result = analyze(tmp_path / "log.csv")
    found = rolled(result, tmp_path / "out").cast({"customer": pl.Int64})
    assert_frame_equal(found, by_hand(log), check_dtypes=False)
    assert [amount.label for amount in result.findings.amounts] == ["spend", "number of orders"]
    model = covey.load(tmp_path / "out")
    assert np.array_equal(model.predict(log.rename({"UnitPrice": "unit_price"})), result.labels)


@pytest.mark.slow
def test_orders_are_found_in_a_long_log_and_counted_in_several_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(aggregating, "_CELL_BYTES", 2**14)
    log = invoice_lines(25_000)
    found = rolled(analyze(log, memory="2GB"), tmp_path)
    assert_frame_equal(found, by_hand(log), check_dtypes=False)


def test_a_column_that_holds_the_product_is_the_spend_whatever_its_name(log, tmp_path):
    found = rolled(analyze(log.with_columns(Betrag=0.9 * SPEND)), tmp_path)
    assert found.columns == ["customer", "orders", "recency_days", "tenure_days", "Betrag_sum"]


def test_an_amount_that_each_line_of_an_order_repeats_is_not_added_up(log):
    log = log.with_columns(shipping_cost=pl.col("UnitPrice").first().over("Beleg"))
    assert {"spend", "shipping_cost_mean"} <= set(analyze(log).findings.fitted)


def test_only_amounts_are_summed(log, rng):
    weeks = log.select("customer", sales="UnitPrice", CPI=rng.lognormal(size=len(log)))
    weeks = weeks.with_columns(StoreNo=rng.integers(100, 160, len(log)))
    findings = analyze(weeks).findings
    assert findings.fitted == ["count", "sales_sum", "CPI_mean"]
    assert [amount.label for amount in findings.amounts] == ["total sales", "number of records"]


@pytest.mark.parametrize("stray", ["9999-12-31", "1900-01-01", "2042-05-05"])
def test_a_stray_date_sets_no_recency(log, stray, tmp_path):
    log = log.select("customer", pl.col("day").cast(pl.String), amount="UnitPrice")
    blank, wrong = (pl.concat([log, log[:1].with_columns(day=pl.lit(d))]) for d in ("", stray))
    result = analyze(wrong)
    assert rolled(result, tmp_path).equals(rolled(analyze(blank), tmp_path))
    assert np.array_equal(result.predict(wrong), result.labels)


def test_a_derived_column_may_aggregate_the_rows_that_are_kept(log, tmp_path):
    derive = {
        "line": "Quantity*UnitPrice",
        "orders": "count(distinct Beleg)",
        "basket": "sum(line)/count(distinct Beleg)",
        "lines": "count(*)",
    }
    result = analyze(log, derive=derive, where="day >= '2024-03-01'")
    kept = log.filter(pl.col("day") >= datetime.date(2024, 3, 1))
    orders = pl.col("Beleg").n_unique()
    expected = kept.group_by("customer", maintain_order=True).agg(
        orders=orders, basket=SPEND.sum() / orders, lines=pl.len(), line_sum=SPEND.sum()
    )
    found = rolled(result, tmp_path).select(expected.columns)
    assert_frame_equal(found, expected, check_dtypes=False)
    assert {a.columns[0] for a in result.findings.amounts} == {"orders", "lines", "line_sum"}
    assert np.array_equal(covey.load(tmp_path).predict(log), result.labels)


@pytest.mark.slow
@pytest.mark.parametrize("per", [None, "customer"])
def test_a_cluster_derives_filters_and_aggregates_alike(log, client, per, tmp_path):
    for at, part in enumerate(log.iter_slices(500)):
        part.write_csv(tmp_path / f"{at}.csv")
    options = {"per": per, "derive": "root=sqrt(UnitPrice)", "where": "day >= '2024-07-01'"}
    here = covey.analyze(tmp_path, 2, report=False, **options)
    there = covey.analyze(tmp_path, 2, report=False, client=client, **options)
    assert np.array_equal(here.labels, there.labels)
