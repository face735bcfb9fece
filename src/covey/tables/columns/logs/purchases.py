"""What a log of purchases shows of its orders, of what was spent, and of refunds.

The shares and counts here are judgements.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa

from covey.tables.columns.additivity import Total, is_named_as, own_total
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.formulas.formula import BoundFormula, fit_formula
from covey.tables.columns.formulas.sql import Sql, quoted
from covey.tables.columns.logs.roll_up import LogColumn
from covey.tables.columns.logs.tally import plain_ids
from covey.tables.columns.missing_codes import is_code_in_log
from covey.tables.columns.number_encoders import NumberEncoder
from covey.tables.read.column_types import Numbers
from covey.tables.read.profiling import TableProfile

_NEARLY_ALL = 0.95
_ENOUGH = 10  # orders of several lines, and ids, for a pattern not to be chance
_LIKE_PRODUCT = 0.5  # A discount or a tax may take a line's amount this far from the product.


@dataclass(frozen=True)
class Purchases:
    """Its formulas are in place of the summaries of the columns that they have `used`."""

    formulas: list[BoundFormula]
    used: set[str]
    summed: set[str]  # amounts that only their relation to other columns shows to be such
    averaged: set[str]  # amounts of a whole order, which each of its lines repeats
    refunds: Encoder | None  # of the column that is negative in a refund
    counts_orders: bool  # whether the orders are counted in place of the rows
    factors: tuple[Encoder, ...]  # whose product is what was spent, if no column has that


class _Rows(dict[str, pl.Series]):
    """Some rows of a log. Each column's cells are made plain when they are first needed."""

    def __init__(self, batch: pa.RecordBatch) -> None:
        self._batch = batch

    def __missing__(self, name: str) -> pl.Series:
        self[name] = plain_ids(self._batch[name])
        return self[name]


def _is_same_within(rows: _Rows, name: str, group: str) -> bool:
    """Return whether enough groups have several rows, and nearly all of those have one value."""
    frame = pl.DataFrame({"group": rows[group], "value": rows[name]})
    groups = frame.drop_nulls().group_by("group").agg(pl.len(), pl.col("value").n_unique())
    values = groups.filter(pl.col("len") > 1)["value"].to_numpy()
    return len(values) >= _ENOUGH and bool(np.mean(values == 1) >= _NEARLY_ALL)


def _count(rows: _Rows, name: str) -> int:
    return rows[name].drop_nulls().n_unique()


def _order_in(rows: _Rows, key: str, names: list[str], dates: list[str]) -> str | None:
    """Return the column whose values each join a few rows of one id, and of one date."""
    n_ids = _count(rows, key)
    finer = {name: count for name in names if (count := _count(rows, name)) > n_ids >= _ENOUGH}
    for name in sorted(finer, key=lambda name: -finer[name]):
        is_dated = not dates or any(_is_same_within(rows, date, name) for date in dates)
        if is_dated and _is_same_within(rows, key, name):
            return name
    return None


def _find_order(
    profile: TableProfile, sample: _Rows, key: str, others: list[ColumnSample], dates: list[str]
) -> tuple[str | None, _Rows]:
    """Return the column that tells the orders apart, and the rows that showed it.

    A sample of a long log seldom has two lines of one order, but its first rows do.
    """
    names = [column.name for column in others if column.whole or not column.numeric]
    order = _order_in(sample, key, names, dates)
    if order or profile.sample.num_rows == profile.n_rows:
        return order, sample
    head = _Rows(profile.head)
    return _order_in(head, key, names, dates), head


def _first_named(columns: Sequence[ColumnSample], kind: str) -> ColumnSample | None:
    return next((column for column in columns if is_named_as(column, kind)), None)


def _like_product(
    columns: Sequence[ColumnSample], quantity: ColumnSample, price: ColumnSample
) -> ColumnSample | None:
    """Return the column that is nearest to the quantity times the price, if one is near."""
    product = quantity.values * price.values
    telling = (np.abs(product) > 0) & (quantity.values != 1)
    if not telling.any():
        return None
    errors = {}
    for column in columns:
        if column not in (quantity, price):
            ratios = np.nan_to_num(column.values[telling] / product[telling])
            errors[column] = np.quantile(np.abs(ratios - 1), 0.8)
    near = [column for column in errors if errors[column] < _LIKE_PRODUCT]
    return min(near, key=errors.__getitem__, default=None)


def _largest_money(columns: Sequence[ColumnSample]) -> ColumnSample | None:
    money = [column for column in columns if own_total(column, in_log=True) == Total.MONEY]
    return max(money, key=lambda column: np.nansum(column.values), default=None)


def real_amounts(encoder: Encoder, column: ColumnSample) -> Encoder:
    """Return the encoder for a column that is added up. In it, 99 is a quantity and -1 a refund."""
    if column.declared.missing_codes is not None:
        return encoder
    return replace(encoder, missing_codes=tuple(filter(is_code_in_log, encoder.missing_codes)))


def _amount_encoder(column: ColumnSample) -> Encoder:
    encoder = NumberEncoder(column.name, Numbers, missing_codes=column.missing_codes)
    return real_amounts(encoder, column)


def find_purchases(
    profile: TableProfile,
    key: str,
    samples: Sequence[ColumnSample],
    proposals: Mapping[str, LogColumn],
) -> Purchases:
    """Return what the log's purchases add to the summaries that are proposed for its columns."""
    summaries = {name: proposal.summary for name, proposal in proposals.items()}
    dates = [name for name in summaries if summaries[name] == "dates"]
    sample = _Rows(profile.sample)
    numbers = [
        column
        for column in samples
        if column.read_as is Numbers
        and summaries.get(column.name) in ("sum", "mean")
        and not _is_same_within(sample, column.name, key)
    ]
    amounts = [column for column in numbers if summaries[column.name] == "sum"]
    others = [column for column in samples if column not in amounts and column.name not in dates]
    order, rows = _find_order(profile, sample, key, others, dates)
    averaged = {each.name for each in amounts if order and _is_same_within(rows, each.name, order)}
    of_lines = [column for column in numbers if column.name not in averaged]

    quantity = _first_named([column for column in of_lines if column in amounts], "quantity")
    price = _first_named([column for column in of_lines if column not in amounts], "price")
    spend = _largest_money(of_lines)
    factors = []
    if quantity and price:
        spend = _like_product(of_lines, quantity, price)
        factors = [quantity, price]
    signed = spend or quantity

    encoders = {column.name: _amount_encoder(column) for column in [*factors, signed] if column}
    expressions = {}
    if order and signed:
        is_refund = f"{quoted(signed.name)} < 0"
        purchased = f"case when {is_refund} then null else {quoted(order)} end"
        expressions["orders"] = f"count(distinct {purchased})"
    elif order:
        expressions[f"{order}_count"] = f"count(distinct {quoted(order)})"
    if factors and not spend:
        expressions["spend"] = f"sum({' * '.join(quoted(column.name) for column in factors)})"
    declared = {name: Declaration(missing_codes=e.missing_codes) for name, e in encoders.items()}
    return Purchases(
        formulas=[
            fit_formula(name, Sql(text), profile.table, profile.types, declared)
            for name, text in expressions.items()
        ],
        used={*(column.name for column in factors), *filter(None, [order])},
        summed={spend.name} if spend else set(),
        averaged=averaged,
        refunds=encoders[signed.name] if signed else None,
        counts_orders=bool(order and signed),
        factors=() if spend else tuple(encoders[column.name] for column in factors),
    )
