"""From a log to one row for each id, in a way that a model repeats on a later log."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import polars as pl

from covey.engine.stored import numbers
from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns import notes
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

# "sum" gives the mean too. "kept" is for a column that is the same in all of an id's rows.
Summary = Literal["sum", "mean", "shares", "dates", "kept"]
_OTHER_SPAN = 1.25  # times as long or as short, for a later log to be remarked on; a judgement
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
        if self.summary == "sum":
            return [f"{name}_sum", f"{name}_mean"]
        if self.summary == "mean":
            return [f"{name}_mean"]
        if self.encoder.yes_or_no:
            return [f"{name}_share"]
        return [f"{name}_share_{feature.level}" for feature in self.encoder.features]

    def values(self, tally: LogTally) -> list[pl.Series]:
        """Return the values of each of `outputs`."""
        if self.encoder is None:
            return [tally.words[self.name]]
        own = tally.columns[self.name]
        if self.summary == "dates":
            last = own.highs.max()
            return [((last - end) * self.days).round(3) for end in (own.highs, own.lows)]
        if self.summary == "kept" and self.encoder.reads is Dates:
            return [own.lows.floor().cast(pl.Date)]
        if self.summary == "kept":
            return [own.lows]
        if self.summary == "sum":
            return [*own.sums, *own.means]
        return own.means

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
        kept = [column.name for column in self.columns if column.summary == "kept"]
        computed = [
            name for column in self.columns if column.summary != "kept" for name in column.outputs
        ]
        # What is kept has the first claim to its name.
        names = unique_names([self.key, *kept, "count", *computed])
        free_names = iter(names[1 + len(kept) :])
        sources: dict[str, LogColumn | None] = {next(free_names): None}
        for column in self.columns:
            for name in column.outputs:
                sources[name if column.summary == "kept" else next(free_names)] = column
        return sources

    def needed_for(self, outputs: Collection[str]) -> list[str]:
        """Return the columns of a log that these come from."""
        sources = (column for name, column in self.sources.items() if name in outputs)
        return list(dict.fromkeys([self.key, *(column.name for column in sources if column)]))

    def of(self, log: Table, outputs: Collection[str], resources: Resources) -> Table:
        """Return a later log, rolled up. It need have only the columns that `outputs` come from."""
        names = [self.key, *(column.name for column in self.columns)]
        spelling = {name: name for name in names} | respelt(names, log.schema.names)
        log.require_columns([spelling[name] for name in self.needed_for(outputs)])
        encoders = {}
        worded = {}
        for column in self.columns:
            name = spelling[column.name]
            if name not in log.schema.names:
                continue
            if column.encoder:
                encoders[column.name] = replace(column.encoder, name=name)
            else:
                worded[column.name] = name
        key = spelling[self.key]
        wanted: dict[str, WantedType] = {each.name: each.wanted_type for each in encoders.values()}
        wanted |= dict.fromkeys([key, *worded.values()], Verbatim)
        profile = profile_for(log, wanted, resources)
        encoders = {name: encoder.adapted(profile) for name, encoder in encoders.items()}
        return self.table(profile, tally_log(profile, key, encoders, worded))

    def table(self, profile: TableProfile, tally: LogTally, remarks: Sequence[Note] = ()) -> Table:
        """Return the table with a row for each id that the tally has."""
        log = profile.table
        if not len(tally.ids):
            raise InputError(f"Column {self.key!r} of {log.name} is empty.")
        tallied = {*tally.columns, *tally.words}
        present = [column for column in self.columns if column.name in tallied]
        names = [name for name, own in self.sources.items() if own is None or own.name in tallied]
        values = [tally.ids, tally.rows]
        for column in present:
            values += column.values(tally)
        frame = pl.DataFrame(dict(zip([self.key, *names], map(_plain, values), strict=True)))
        rolled = table_from_frame(frame)
        first = log.files[0]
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
    ) -> Iterator[Note]:
        rows = int(tally.rows.sum())
        yield notes.RolledUp(self.key, rows, len(tally.ids))
        if rows < profile.n_rows:
            yield notes.RowsWithoutId(self.key, profile.n_rows - rows)
        summed = [column.name for column in present if column.summary != "kept"]
        gaps = {name: rows - int(tally.columns[name].counts.sum()) for name in summed}
        if any(gaps.values()):
            yield notes.MissingInLog(tuple((name, gap) for name, gap in gaps.items() if gap))
        for column in present:
            if column.summary != "dates":
                continue
            span = column.span(tally)
            yield notes.LogSpan(column.name, round(span))
            if max(span, self.span) > _OTHER_SPAN * min(span, self.span):
                yield notes.OtherLogSpan(round(self.span))

    def to_json(self) -> dict[str, Any]:
        columns = [column.to_json() for column in self.columns]
        return {"key": self.key, "columns": columns, "span": self.span}

    @classmethod
    def from_json(cls, saved: Any) -> "RollUp":
        columns = tuple(map(LogColumn.from_json, saved["columns"]))
        if len({saved["key"], *(column.name for column in columns)}) <= len(columns):
            raise InputError("the columns of its log are repeated")
        return cls(str(saved["key"]), columns, float(numbers(saved["span"])))
