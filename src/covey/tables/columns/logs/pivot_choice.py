"""Deciding which measures of a log become series, and what tells their periods apart."""

from collections.abc import Mapping, Sequence

import numpy as np

from covey.errors import InputError
from covey.tables.columns.additivity import Total, own_total
from covey.tables.columns.answers import ScaleEncoder
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.joint.periods import runs_among
from covey.tables.columns.joint.series import FEWEST_PERIODS
from covey.tables.columns.logs.pivot import Pivot
from covey.tables.columns.logs.purchases import Purchases
from covey.tables.columns.logs.roll_up import LogColumn
from covey.tables.columns.names import matches
from covey.tables.columns.number_encoders import DateEncoder, NumberEncoder
from covey.tables.columns.people import People
from covey.tables.read.column_types import Dates, Numbers, Verbatim
from covey.tables.spec import ColumnOptions
from covey.wording import listed, option


def _when(column: ColumnSample) -> Encoder:
    """Return the encoder that puts a row's period in order: by date, by number or by name."""
    if column.dated:
        return DateEncoder(column.name, Dates)
    if column.read_as is Numbers:
        return NumberEncoder(column.name, Numbers, missing_codes=column.missing_codes)
    if column.declared.order:
        return ScaleEncoder.fit(column, People(column.profile))
    levels = column.words.drop_nulls().unique(maintain_order=True).to_list()
    for run in runs_among(levels, FEWEST_PERIODS):
        if run.evidence != "none" and len(run.names) == len(levels):
            places = tuple(map(float, range(len(run.names))))
            return ScaleEncoder(column.name, Verbatim, tuple(run.names), places=places)
    raise InputError(
        f"{option('across')} needs dates, numbers or the names of periods, and the order of those "
        f"in {column.name!r} is not known. Give it, as in "
        f"{option('role', f'{column.name}=spring<summer<autumn')}."
    )


def _of_column(column: LogColumn, when: Encoder) -> Pivot:
    assert column.encoder
    return Pivot(column.name, (column.encoder,), column.summary == "sum", when)


def _is_named(column: ColumnSample, options: ColumnOptions) -> bool:
    is_listed = any(matches(pattern, [column.name]) for pattern in options.columns)
    return is_listed or column.declared.role == "series"


def choose_pivots(
    across: str,
    samples: Mapping[str, ColumnSample],
    columns: Sequence[LogColumn],
    purchases: Purchases,
    options: ColumnOptions,
) -> list[Pivot]:
    """Return the measures that the user named, or else the log's main one.

    That is what was spent, or another amount, or the only number that varies, or the count of rows.
    """
    when = _when(samples[across])
    measures = [
        column
        for column in columns
        if column.summary in ("sum", "mean") and column.name != across
        if column.encoder and column.encoder.reads is not Verbatim and not column.encoder.on_circle
    ]
    if named := [column for column in measures if _is_named(samples[column.name], options)]:
        return [_of_column(column, when) for column in named]
    held_out = {name for pattern in options.compare for name in matches(pattern, samples)}
    measures = [column for column in measures if column.name not in held_out]
    if purchases.factors and "spend" not in held_out:
        return [Pivot("spend", purchases.factors, True, when)]

    def size(column: LogColumn) -> tuple[Total, float]:
        sample = samples[column.name]
        return own_total(sample, in_log=True) or Total.MONEY, float(np.nansum(sample.values))

    if amounts := [column for column in measures if column.summary == "sum"]:
        return [_of_column(max(amounts, key=size), when)]
    if len(measures) > 1:
        names = [column.name for column in measures]
        raise InputError(
            f"{listed(list(map(repr, names[:6])))} could each be the series. "
            f"Name one or more, as in {option('role', f'{names[0]}=series')}."
        )
    return [_of_column(measures[0], when) if measures else Pivot("count", (), True, when)]
