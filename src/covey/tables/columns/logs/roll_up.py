"""From a log to one row for each id, in a way that a model repeats on a later log."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from covey.engine.stored import numbers
from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns import notes
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.encoding import encoder_from_json
from covey.tables.columns.formulas.formula import Formula, bind, wanted_types
from covey.tables.columns.joint.cycle import CycleEncoder
from covey.tables.columns.later_tables import profile_for
from covey.tables.columns.logs.aggregating import aggregate
from covey.tables.columns.logs.pivot import Pivot
from covey.tables.columns.logs.stray_dates import date_fences
from covey.tables.columns.logs.tally import LogTally, Tallied, tally_log
from covey.tables.columns.names import respelt
from covey.tables.read.column_types import Dates, Verbatim
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table, table_from_frame
from covey.tables.read.typed_rows import Resources
from covey.tables.read.untidy.layout import unique_names

# "kept" is for a column that is the same in all of an id's rows. Only older models have both a sum
# and a mean.
Summary = Literal["sum", "mean", "sum and mean", "shares", "dates", "kept"]
_OTHER_SPAN = 1.25  # times as long or as short, for a later log to be remarked on; a judgement
_CYCLE_DECIMALS = 6  # Later ones depend on the order of the rows.
_WHOLE = 2**53  # Floats hold every whole number up to here.


def _plain(values: pl.Series) -> pl.Series:
    """Return whole numbers without a decimal point."""
    if values.dtype.is_float() and ((values % 1 == 0) & (values.abs() < _WHOLE)).all():
        return values.cast(pl.Int64)
    return values


@dataclass(frozen=True)
class LogColumn:
    name: str
    summary: Summary
    encoder: Encoder | None  # None for words that are kept, whose levels a model need not hold
    days: float = 1.0  # in one unit of a date

    @property
    def outputs(self) -> list[str]:
        """The names of the columns that it is rolled up to."""
        name = self.name
        if self.summary == "kept" or self.encoder is None:
            return [name]
        if self.summary == "dates":
            return ["recency_days", "tenure_days"]
        if self.summary == "sum and mean":
            return [f"{name}_sum", f"{name}_mean"]
        if self.summary in ("sum", "mean"):
            return [f"{name}_{self.summary}"]
        if self.encoder.yes_or_no:
            return [f"{name}_share"]
        return [f"{name}_share_{feature.level}" for feature in self.encoder.features]

    def values(self, tally: LogTally) -> list[pl.Series]:
        """Return the values of each of `outputs`."""
        if self.encoder is None:
            return [tally.words[self.name]]
        own = tally.columns[self.name]
        if self.summary == "dates":
            return self._recency_and_tenure(tally)
        if self.summary == "kept" and self.encoder.reads is Dates:
            return [own.lows.floor().cast(pl.Date)]
        if self.summary == "kept":
            return [own.lows]
        if self.summary == "sum and mean":
            return [*own.sums, *own.means]
        if isinstance(self.encoder, CycleEncoder):
            means = self.encoder.circular_means(np.column_stack(own.means))
            return [pl.Series(means, nan_to_null=True).round(_CYCLE_DECIMALS)]
        return own.sums if self.summary == "sum" else own.means

    def _recency_and_tenure(self, tally: LogTally) -> list[pl.Series]:
        period = tally.columns[self.name].period
        assert period
        firsts, lasts = period
        # Whoever has only refunds bought before the log began.
        bought_earlier = tally.rows == tally.refunds
        dates = (own.set(bought_earlier, firsts.min()) for own in (lasts, firsts))
        return [((lasts.max() - own) * self.days).round(3) for own in dates]

    def fences(self, profile: TableProfile, encoder: Encoder) -> tuple[float, float]:
        """Return the bounds of a log's true dates, given the encoder for that log."""
        return date_fences(encoder.encode(profile.typed_sample)[:, 0], self.days)

    def span(self, tally: LogTally) -> float:
        """Return how many days a column of dates covers."""
        _, tenures = self.values(tally)
        return float(tenures.to_frame().max().item() or 0)

    def to_json(self) -> dict[str, Any]:
        encoder = self.encoder and self.encoder.to_json()
        return {"name": self.name, "summary": self.summary, "encoder": encoder, "days": self.days}

    @classmethod
    def from_json(cls, saved: Any) -> "LogColumn":
        encoder = None if saved["encoder"] is None else encoder_from_json(saved["encoder"])
        column = cls(str(saved["name"]), saved["summary"], encoder, float(numbers(saved["days"])))
        one_number = encoder is None or len(encoder.features) == 1 or column.summary == "shares"
        one_number |= isinstance(encoder, CycleEncoder) and column.summary == "mean"
        if column.summary not in get_args(Summary) or not one_number:
            raise InputError("a column of its log is not described in full")
        return column


Source = Formula | LogColumn | Pivot | None


@dataclass(frozen=True)
class RollUp:
    key: str
    columns: tuple[LogColumn, ...]
    span: float  # the days that the fitted log covered, or 0 if it had no dates
    formulas: tuple[Formula, ...] = ()  # that aggregate an id's rows
    refunds: Encoder | None = None  # of the column that is negative in a refund
    counts_rows: bool = True  # whether `count` is a column of the result
    skips_strays: bool = True  # whether a date that is far from all others is taken as missing
    pivots: tuple[Pivot, ...] = ()  # the measures that become series

    @cached_property
    def _summaries(self) -> list[tuple[str, LogColumn | None]]:
        """The names of `count` and of the columns' outputs. A formula's name replaces them."""
        kept = [column.name for column in self.columns if column.summary == "kept"]
        computed = [
            name for column in self.columns if column.summary != "kept" for name in column.outputs
        ]
        # What is kept has the first claim to its name.
        names = unique_names([self.key, *kept, "count", *computed])
        free_names = iter(names[1 + len(kept) :])
        summaries: list[tuple[str, LogColumn | None]] = [(next(free_names), None)]
        for column in self.columns:
            for name in column.outputs:
                summaries.append((name if column.summary == "kept" else next(free_names), column))
        return summaries

    @cached_property
    def sources(self) -> dict[str, Source]:
        """What each column of the result comes from, but the id. `count` comes from no column."""
        sources: dict[str, Source] = {each.name: each for each in self.formulas}
        for name, column in self._summaries:
            if column or self.counts_rows:
                sources.setdefault(name, column)
        for pivot in self.pivots:
            sources |= dict.fromkeys(pivot.outputs, pivot)
        return sources

    def read_for(self, output: str) -> list[str]:
        """Return the columns of a log that one column of the result is made of."""
        source = self.sources[output]
        if isinstance(source, Formula):
            return source.columns
        if isinstance(source, Pivot):
            return [encoder.name for encoder in source.encoders]
        return [source.name] if source else []

    def _skips_refunds(self, output: str) -> bool:
        source = self.sources[output]
        return source is None or (isinstance(source, LogColumn) and source.summary == "dates")

    def needed_for(self, outputs: Collection[str]) -> list[str]:
        """Return the columns that a log must have, for these to be made."""
        wanted = [name for name in self.sources if name in outputs]
        names = [self.key, *(name for output in wanted for name in self.read_for(output))]
        if self.refunds and any(map(self._skips_refunds, wanted)):
            names.append(self.refunds.name)
        return list(dict.fromkeys(names))

    def of(self, log: Table, outputs: Collection[str], resources: Resources) -> Table:
        """Return a later log, rolled up. It need have only the columns that `outputs` come from."""
        present = set(log.schema.names)
        names = self.needed_for(self.sources)
        names += [column.name for column in self.columns if column.name not in names]
        spelling = {name: name for name in names} | respelt(names, present)
        log.require_columns([spelling[name] for name in self.needed_for(outputs)])
        columns = [column for column in self.columns if spelling[column.name] in present]
        encoders = {
            column.name: column.encoder.renamed(spelling) for column in columns if column.encoder
        }
        worded = {column.name: spelling[column.name] for column in columns if not column.encoder}
        refunds = None
        if self.refunds and (name := spelling.get(self.refunds.name, "")) in present:
            refunds = replace(self.refunds, name=name)
        formulas = [each for each in self.formulas if present.issuperset(each.spelt_in(log))]
        key = spelling[self.key]
        pivots = {
            pivot: pivot.renamed(spelling)
            for pivot in self.pivots
            if all(spelling[each.name] in present for each in pivot.encoders)
        }

        wanted = wanted_types(formulas, log)
        wanted |= {each.name: each.wanted_type for own in pivots.values() for each in own.encoders}
        wanted |= {each.name: each.wanted_type for each in [*encoders.values(), refunds] if each}
        wanted |= dict.fromkeys([key, *worded.values()], Verbatim)
        profile = profile_for(log, wanted, resources)
        encoders = {name: encoder.adapted(profile) for name, encoder in encoders.items()}
        dated = [column for column in columns if column.summary == "dates"]
        fences = {column.name: (-math.inf, math.inf) for column in dated}
        if self.skips_strays:
            fences = {each.name: each.fences(profile, encoders[each.name]) for each in dated}
        tally = tally_log(profile, Tallied(key, encoders, worded, fences, refunds))
        bound = [bind(formula, log, profile.types, resources) for formula in formulas]
        by_period = {pivot: own.tally(profile, key) for pivot, own in pivots.items()}
        return self.table(profile, tally, aggregate(profile, key, bound, tally.ids), by_period)

    def table(
        self,
        profile: TableProfile,
        tally: LogTally,
        aggregates: Mapping[str, pl.Series],
        by_period: Mapping[Pivot, pl.DataFrame],
        remarks: Sequence[Note] = (),
    ) -> Table:
        """Return the table with a row for each id that the tally has."""
        log = profile.table
        if not len(tally.ids):
            raise InputError(f"Column {self.key!r} of {log.name} is empty.")
        tallied = {*tally.columns, *tally.words}
        present = [column for column in self.columns if column.name in tallied]
        names = [name for name, own in self._summaries if own is None or own.name in tallied]
        values = [tally.rows - tally.refunds]
        for column in present:
            values += column.values(tally)
        summaries = dict(zip(names, values, strict=True))
        for pivot, own in by_period.items():
            summaries |= pivot.columns(own, tally.ids)
            outside = pivot.rows_outside(own)
            note = notes.Pivoted(pivot.name, pivot.is_summed, pivot.when.name, pivot.step, outside)
            remarks = [note, *remarks]
        columns = {self.key: tally.ids}
        for name, source in self.sources.items():
            made = aggregates if isinstance(source, Formula) else summaries
            if name in made:
                columns[name] = made[name]
        rolled = table_from_frame(pl.DataFrame({n: _plain(own) for n, own in columns.items()}))
        derived = [notes.Derived(f.name, f.sql.text) for f in self.formulas if f.name in aggregates]
        first = log.files[0]
        file = replace(
            rolled.files[0],
            location=replace(first.location, name=log.name),
            notes=(*log.notes, *self._notes(profile, tally, present), *derived, *remarks),
            variables=first.variables,
        )
        # The labelled table is Parquet if the log is.
        return replace(
            rolled, files=[file], format="parquet" if log.format == "parquet" else "frame"
        )

    def _notes(
        self, profile: TableProfile, tally: LogTally, present: list[LogColumn]
    ) -> Iterator[Note]:
        rows = int(tally.rows.sum())
        yield notes.RolledUp(self.key, rows, len(tally.ids))
        if rows < profile.n_rows:
            yield notes.RowsWithoutId(self.key, profile.n_rows - rows)
        if self.refunds and (refunds := int(tally.refunds.sum())):
            yield notes.Refunds(self.refunds.name, refunds)
        for name in profile.evidence:
            yield from (notes.UnitsInLog(name, other) for other in profile.other_units(name))
        summed = [column.name for column in present if column.summary != "kept"]
        gaps = {name: rows - int(tally.columns[name].counts.sum()) for name in summed}
        if any(gaps.values()):
            yield notes.MissingInLog(tuple((name, gap) for name, gap in gaps.items() if gap))
        for column in present:
            if column.summary != "dates":
                continue
            if strays := tally.columns[column.name].strays:
                yield notes.StrayDates(column.name, strays)
            span = column.span(tally)
            yield notes.LogSpan(column.name, round(span))
            if max(span, self.span) > _OTHER_SPAN * min(span, self.span):
                yield notes.OtherLogSpan(round(self.span))

    def to_json(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "columns": [column.to_json() for column in self.columns],
            "span": self.span,
            "formulas": [formula.to_json() for formula in self.formulas],
            "refunds": self.refunds and self.refunds.to_json(),
            "counts_rows": self.counts_rows,
            "skips_strays": self.skips_strays,
            "pivots": [pivot.to_json() for pivot in self.pivots],
        }

    @classmethod
    def from_json(cls, saved: Any) -> "RollUp":
        columns = tuple(map(LogColumn.from_json, saved["columns"]))
        if len({saved["key"], *(column.name for column in columns)}) <= len(columns):
            raise InputError("the columns of its log are repeated")
        formulas = tuple(map(Formula.from_json, saved["formulas"]))
        names = {saved["key"], "", *(formula.name for formula in formulas)}
        if len(names) < len(formulas) + 2 or not all(each.sql.aggregates for each in formulas):
            raise InputError("the expressions for its log are repeated, or do not aggregate")
        refunds = None if saved["refunds"] is None else encoder_from_json(saved["refunds"])
        if refunds and not refunds.is_amount:
            raise InputError("the refunds in its log are told by no number")
        return cls(
            str(saved["key"]),
            columns,
            float(numbers(saved["span"])),
            formulas,
            refunds,
            bool(saved["counts_rows"]),
            bool(saved["skips_strays"]),
            tuple(map(Pivot.from_json, saved["pivots"])),
        )
