"""From a log to one row for each id, in a way that a model repeats on a later log."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import polars as pl

from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables.columns.answers import YesNoEncoder
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.encoding import encoder_from_json
from covey.tables.columns.later_tables import profile_for
from covey.tables.columns.logs.tally import LogTally, tally_log
from covey.tables.columns.names import respelt
from covey.tables.read.column_types import Dates, Verbatim
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table, table_from_frame
from covey.tables.read.type_choice import WantedType
from covey.tables.read.typed_rows import Resources
from covey.tables.read.untidy.layout import unique_names
from covey.wording import counted

# "sum" gives the mean too. "kept" is for a column that is the same in all of an id's rows.
Summary = Literal["sum", "mean", "shares", "dates", "kept"]
_OTHER_SPAN = 1.25  # times as long or as short, for a later log to be remarked on; a judgement
_WHOLE = 2**53  # Floats hold every whole number up to here.


def _plain(values: pl.Series) -> pl.Series:
    """Whole numbers without a decimal point."""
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
        name, encoder = self.name, self.encoder
        if self.summary == "kept" or encoder is None:
            return [name]
        if self.summary == "dates":
            return ["recency_days", "tenure_days"]
        if self.summary != "shares":
            return [f"{name}_sum"] * (self.summary == "sum") + [f"{name}_mean"]
        if isinstance(encoder, YesNoEncoder):
            return [f"{name}_share"]
        return [f"{name}_share_{feature.level}" for feature in encoder.features]

    def values(self, tally: LogTally) -> list[pl.Series]:
        """Of each of `outputs`."""
        if self.encoder is None:
            return [tally.words[self.name]]
        own = tally.columns[self.name]
        if self.summary == "dates":
            ends = own.highs, own.lows
            return [((own.highs.max() - end) * self.days).round(3) for end in ends]
        if self.summary == "kept":
            return [own.lows.floor().cast(pl.Date) if self.encoder.reads is Dates else own.lows]
        return own.sums * (self.summary == "sum") + own.means

    def span(self, tally: LogTally) -> float:
        """In days."""
        return float(self.values(tally)[1].to_frame().max().item() or 0)

    def to_json(self) -> dict[str, Any]:
        encoder = self.encoder and self.encoder.to_json()
        return {"name": self.name, "summary": self.summary, "encoder": encoder, "days": self.days}

    @classmethod
    def from_json(cls, saved: Any) -> "LogColumn":
        encoder = None if saved["encoder"] is None else encoder_from_json(saved["encoder"])
        column = cls(str(saved["name"]), saved["summary"], encoder, float(numbers(saved["days"])))
        one_number = encoder is None or len(encoder.features) == 1 or column.summary == "shares"
        if column.summary not in get_args(Summary) or not one_number:
            raise InputError("a column of its log is not described in full")
        return column


@dataclass(frozen=True)
class RollUp:
    key: str
    columns: tuple[LogColumn, ...]
    span: float  # the days that the fitted log covered, or 0 if it had no dates

    @cached_property
    def sources(self) -> dict[str, LogColumn | None]:
        """For each column of the result but the id, the log's that it comes from."""
        made = [(name, column) for column in self.columns for name in column.outputs]
        kept = [column.name for column in self.columns if column.summary == "kept"]
        # What is kept has the first claim to its name.
        computed = [name for name, column in made if column.summary != "kept"]
        fresh = iter(unique_names([self.key, *kept, "count", *computed])[1 + len(kept) :])
        return {next(fresh): None} | {
            name if column.summary == "kept" else next(fresh): column for name, column in made
        }

    def needed_for(self, outputs: Collection[str]) -> list[str]:
        """The columns of a log that these come from."""
        sources = (column for name, column in self.sources.items() if name in outputs)
        return list(dict.fromkeys([self.key, *(column.name for column in sources if column)]))

    def of(self, log: Table, outputs: Collection[str], resources: Resources) -> Table:
        """A later log, rolled up. It need have only the columns that `outputs` come from."""
        names = [self.key, *(column.name for column in self.columns)]
        spelling = dict(zip(names, names, strict=True)) | respelt(names, log.schema.names)
        log.require_columns([spelling[name] for name in self.needed_for(outputs)])
        present = [c for c in self.columns if spelling[c.name] in log.schema.names]
        encoders = {c.name: replace(c.encoder, name=spelling[c.name]) for c in present if c.encoder}
        worded = {c.name: spelling[c.name] for c in present if not c.encoder}
        wanted: dict[str, WantedType] = {e.name: e.wanted_type for e in encoders.values()}
        wanted |= dict.fromkeys([spelling[self.key], *worded.values()], Verbatim)
        profile = profile_for(log, wanted, resources)
        encoders = {name: encoder.adapted(profile) for name, encoder in encoders.items()}
        return self.table(profile, tally_log(profile, spelling[self.key], encoders, worded))

    def table(self, profile: TableProfile, tally: LogTally, remarks: Sequence[str] = ()) -> Table:
        log, tallied = profile.table, {*tally.columns, *tally.words}
        if not len(tally.ids):
            raise InputError(f"Column {self.key!r} of {log.name} is empty.")
        present = [column for column in self.columns if column.name in tallied]
        names = [name for name, c in self.sources.items() if c is None or c.name in tallied]
        values = [tally.ids, tally.rows, *(each for c in present for each in c.values(tally))]
        frame = pl.DataFrame(dict(zip([self.key, *names], map(_plain, values), strict=True)))
        rolled, first = table_from_frame(frame), log.files[0]
        file = replace(
            rolled.files[0],
            location=replace(first.location, name=log.name),
            notes=(*log.notes, *self._notes(profile, tally, present), *remarks),
            orders=first.orders,
        )
        # The labelled table is Parquet if the log is.
        return replace(
            rolled, files=[file], format="parquet" if log.format == "parquet" else "frame"
        )

    def _notes(
        self, profile: TableProfile, tally: LogTally, present: list[LogColumn]
    ) -> Iterator[str]:
        rows = int(tally.rows.sum())
        yield f"Rolled {counted(rows, 'row')} up to {len(tally.ids):,}: one for each {self.key}."
        if without := profile.n_rows - rows:
            yield f"Passed over {counted(without, 'row')} with no {self.key}."
        summed = (column.name for column in present if column.summary != "kept")
        gaps = {name: rows - int(tally.columns[name].counts.sum()) for name in summed}
        if listed := [f"{name} in {counted(n, 'row')}" for name, n in gaps.items() if n]:
            yield f"Missing in the log, and so not counted: {', '.join(listed)}."
        for column in (column for column in present if column.summary == "dates"):
            span = column.span(tally)
            yield (
                f"Recency and tenure count back from the last {column.name}, "
                f"in a log of {counted(round(span), 'day')}."
            )
            if max(span, self.span) > _OTHER_SPAN * min(span, self.span):
                yield (
                    f"The fitted log covered {counted(round(self.span), 'day')}, so counts and "
                    "sums are not comparable. Give a log of about that length."
                )

    def to_json(self) -> dict[str, Any]:
        columns = [column.to_json() for column in self.columns]
        return {"key": self.key, "columns": columns, "span": self.span}

    @classmethod
    def from_json(cls, saved: Any) -> "RollUp":
        columns = tuple(map(LogColumn.from_json, saved["columns"]))
        if len({saved["key"], *(column.name for column in columns)}) <= len(columns):
            raise InputError("the columns of its log are repeated")
        return cls(str(saved["key"]), columns, float(numbers(saved["span"])))
