"""From a log to a series for each id: a column for each period, as in a pivot table."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.encoding import encoder_from_json
from covey.tables.columns.joint.series import FEWEST_PERIODS
from covey.tables.columns.logs.tally import DIGITS, plain_ids
from covey.tables.privacy import may_name
from covey.tables.read.column_types import Dates, TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.wording import counted, number_text, option

# What dates are gathered into. With "none", each different value is a period.
Step = Literal["none", "hour", "day", "week", "month"]
_DATE_UNITS = {"none": "m", "hour": "m", "day": "D", "week": "D", "month": "M"}  # NumPy's
_MINUTES_PER_DAY = 1440
_FIRST_MONDAY = 4  # days since 1970
_CELL_BYTES = 128  # for each id and period: the tallies, their copies and the table; an estimate
# Judgements.
_MOST_PERIODS = 2000
_FEW_PERIODS = 6  # Longer periods are not worth it, if they would be fewer.
_WELL_FILLED = 0.5  # of the pairs of an id and a period
_NEARLY_FULL = 0.9


def _starts(values: Array, step: Step) -> Array:
    """Return the start of each date's period. Both are in days since 1970."""
    if step == "none":
        return values
    if step == "hour":
        return np.floor(np.round(values * 24, 6)) / 24
    days: Array = np.floor(values)
    if step == "week":
        return days - (days - _FIRST_MONDAY) % 7
    if step == "month":
        months = np.nan_to_num(days).astype("datetime64[D]").astype("datetime64[M]")
        return np.where(np.isnan(days), np.nan, months.astype("datetime64[D]").astype(np.float64))
    return days


def _regrouped(earlier: list[pl.DataFrame], later: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Regroup only once the later tallies outnumber the first, so that the work stays linear."""
    tallies = earlier + later
    if sum(map(len, tallies[1:])) < len(tallies[0]):
        return tallies
    return [pl.concat(tallies).group_by("id", "period").sum()]


@dataclass(frozen=True)
class Pivot:
    """How one measure of a log becomes a series."""

    name: str  # of the measure
    factors: tuple[Encoder, ...]  # whose product is a row's value. With none, rows are counted.
    is_summed: bool  # or else averaged
    when: Encoder  # of the column that tells the periods apart
    step: Step = "none"
    periods: tuple[float, ...] = ()  # as `when` encodes their starts, in order
    absent_is_zero: bool = False  # for a period in which an id has no row

    @property
    def encoders(self) -> list[Encoder]:
        """Those of the log's columns that it reads."""
        return [self.when, *self.factors]

    def _labels(self) -> list[str]:
        if self.when.steps:
            return [self.when.steps[period] for period in self.periods]
        if self.when.reads is not Dates:
            return [f"{self.when.name} {number_text(period)}" for period in self.periods]
        minutes = np.round(np.array(self.periods) * _MINUTES_PER_DAY).astype("datetime64[m]")
        are_days = self.step == "none" and not any(period % 1 for period in self.periods)
        dates = minutes.astype(f"datetime64[{'D' if are_days else _DATE_UNITS[self.step]}]")
        return [str(date).replace("T", " ") for date in dates]

    @functools.cached_property
    def outputs(self) -> list[str]:
        """The names of the columns that it gives."""
        return [f"{self.name} {label}" for label in self._labels()]

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Return the pivot that reads a log with other names for some of the columns."""
        factors = tuple(factor.renamed(names) for factor in self.factors)
        return replace(self, factors=factors, when=self.when.renamed(names))

    def _periods_of(self, batch: TypedBatch) -> Array:
        values = self.when.encode(batch)[:, 0].astype(np.float64)
        if self.when.reads is Dates:  # Labels show no seconds, so these part no periods.
            values = np.floor(np.round(values * _MINUTES_PER_DAY, 3)) / _MINUTES_PER_DAY
        return _starts(values, self.step)

    def _rows(self, key: str, batch: TypedBatch) -> pl.DataFrame:
        """Return the id, the period and the value of each row that has the first two."""
        values = np.ones(len(batch))
        for factor in self.factors:
            values *= factor.encode(batch)[:, 0]
        periods = pl.Series(self._periods_of(batch), nan_to_null=True)
        rows = {"id": plain_ids(batch.cells[key]), "period": periods, "value": values}
        return pl.DataFrame(rows).drop_nulls().fill_nan(None)

    def _tally_batch(self, key: str, batch: TypedBatch) -> list[pl.DataFrame]:
        value = pl.col("value")
        by_cell = self._rows(key, batch).group_by("id", "period")
        return [by_cell.agg(rows=pl.len(), known=value.count(), total=value.sum())]

    def tally(self, profile: TableProfile, key: str) -> pl.DataFrame:
        """Return each id's rows, known values and total in each period. This takes one pass."""
        rows = profile.rows([key, *(encoder.name for encoder in self.encoders)])
        tallies = rows.reduce(functools.partial(self._tally_batch, key), _regrouped)
        return pl.concat(tallies).group_by("id", "period").sum()

    def _with_step(self, profile: TableProfile, key: str, n_ids: int) -> Self:
        """Gather dates into the shortest periods that most ids have rows in."""
        steps: Sequence[Step] = get_args(Step) if self.when.reads is Dates else ["none"]
        chosen = self
        n_chosen = math.inf
        for step in steps:
            pivot = replace(self, step=step)
            rows = pivot._rows(key, profile.typed_sample)
            n_periods = rows["period"].n_unique()
            if n_periods < _FEW_PERIODS and n_chosen <= _MOST_PERIODS:
                break
            chosen, n_chosen = pivot, n_periods
            n_cells = rows.n_unique(["id", "period"]) * profile.n_rows / profile.sample.num_rows
            if n_periods <= _MOST_PERIODS and n_cells >= _WELL_FILLED * n_ids * n_periods:
                break
        if n_chosen > _MOST_PERIODS:
            raise InputError(
                f"{self.when.name!r} has over {_MOST_PERIODS:,} different values, too many to be "
                f"the periods of a series. Round it with {option('derive')}."
            )
        otherwise = f"give {option('across')} longer periods"
        size = int(_CELL_BYTES * n_ids * n_chosen)
        profile.resources.budget.require_room(size, f"A series for {n_ids:,} ids", otherwise)
        return chosen

    def fitted(self, profile: TableProfile, key: str, n_ids: int) -> tuple[Self, pl.DataFrame]:
        """Return the pivot with the log's periods, and its tally.

        A period that only a few ids have is left out, since it is a stray date or tells of them.
        """
        pivot = self._with_step(profile, key, n_ids)
        tally = pivot.tally(profile, key)
        ids_by_period = tally["period"].value_counts()
        periods = ids_by_period.filter(may_name(pl.col("count"), n_ids))["period"].sort()
        if len(periods) < FEWEST_PERIODS:
            raise InputError(
                f"A series needs {FEWEST_PERIODS} periods or more that several ids have, and "
                f"{self.when.name!r} gives {counted(len(periods), 'period')}."
            )
        pivot = replace(pivot, periods=tuple(periods))
        return pivot._for_its_rows(tally, n_ids), tally

    def _for_its_rows(self, tally: pl.DataFrame, n_ids: int) -> Self:
        """Tell a log of events from a panel, in which every id has the same rows in a period.

        In a panel, an absent row is a lost reading. And if one period has more rows than another,
        as a month may have five weeks, that comes from the calendar, so they are averaged.
        """
        rows = tally["rows"]
        usual = tally.select(pl.col("rows").median().over("period")).to_series()
        n_usual = ((rows - usual).abs() <= (1 - _NEARLY_FULL) * usual).sum()
        if n_usual < _NEARLY_FULL * n_ids * len(self.periods):
            return replace(self, absent_is_zero=self.is_summed)
        is_uneven = bool(self.factors) and usual.n_unique() > 1
        return replace(self, is_summed=self.is_summed and not is_uneven)

    def rows_outside(self, tally: pl.DataFrame) -> int:
        """Return how many of the tallied rows are in none of the periods."""
        return int(tally.filter(~pl.col("period").is_in(self.periods))["rows"].sum())

    def columns(self, tally: pl.DataFrame, ids: pl.Series) -> dict[str, pl.Series]:
        """Return each of `outputs`, in the order of `ids`. A period that no id has is missing."""
        periods = pl.Series("period", self.periods).to_frame().with_row_index("column")
        cells = tally.join(ids.to_frame("id").with_row_index("row"), "id").join(periods, "period")
        present = cells["column"].unique().to_numpy()
        if 2 * len(present) < len(self.periods):
            labels = self._labels()
            raise InputError(
                f"The series was fitted on {len(labels):,} periods, from {labels[0]} to "
                f"{labels[-1]}, and this log has rows in only {len(present):,} of them."
            )
        known = pl.col("known")
        value = pl.col("total") if self.is_summed else pl.col("total") / known
        values = cells.select(pl.when(known > 0).then(value.round_sig_figs(DIGITS))).to_series()
        table = np.full((len(self.periods), len(ids)), np.nan)
        if self.absent_is_zero:
            table[present] = 0
        table[cells["column"].to_numpy(), cells["row"].to_numpy()] = values.to_numpy()
        pairs = zip(self.outputs, table, strict=True)
        return {name: pl.Series(own, nan_to_null=True) for name, own in pairs}

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "factors": [factor.to_json() for factor in self.factors],
            "is_summed": self.is_summed,
            "when": self.when.to_json(),
            "step": self.step,
            "periods": self.periods,
            "absent_is_zero": self.absent_is_zero,
        }

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        pivot = cls(
            str(saved["name"]),
            tuple(map(encoder_from_json, saved["factors"])),
            bool(saved["is_summed"]),
            encoder_from_json(saved["when"]),
            saved["step"],
            tuple(numbers(saved["periods"], None).tolist()),
            bool(saved["absent_is_zero"]),
        )
        if pivot.step not in get_args(Step) or len(set(pivot.outputs)) < len(pivot.periods):
            raise InputError("a series of its log is not described in full")
        return pivot
