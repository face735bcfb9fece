"""Columns that the analysis had no use for, read from the sample for the profile alone.

They are the dates, the mostly empty ones, and those that the user did not choose. Ids and free text
stay unread, since their values point to people. So do ignored columns, which may be confidential.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables.columns.additivity import Total, find_totals
from covey.tables.columns.column_sample import LARGEST_VALUE, ColumnSample
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.encoding import Encoding
from covey.tables.columns.notes import Because, Cause
from covey.tables.columns.number_encoders import DateEncoder
from covey.tables.columns.plan import Plan
from covey.tables.columns.roles import is_identifying, objection, usable_role
from covey.tables.read.column_types import Dates, parse_batch
from covey.tables.read.dates import date_format
from covey.tables.read.profiling import TableProfile, profile_table
from covey.tables.read.segments import MemorySegment
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.read.vectors import is_number_list

_NEVER_PROFILED = ("id", "text", "vector", "constant", "weight")
_FEW_UNREAD = 50  # More would take longer than most fits, so they wait for a report; a judgement.
_LAST_YEAR = 9999  # A date in larger numbers, such as 20240131, has no meaningful average.


def _read_now(profile: TableProfile, declared: dict[str, Declaration]) -> TableProfile:
    """The sample of these columns, as a table of its own."""
    cells = pa.Table.from_batches([profile.sample.select(list(declared))])
    file = replace(profile.table.files[0], schema=cells.schema, segments=[MemorySegment(cells)])
    table = Table("frame", cells.schema, [file], profile.table.options)
    wanted = {name: own.wanted_type(table, name) for name, own in declared.items()}
    return profile_table(table, wanted, Resources(profile.resources.budget))


def _dates(cells: pl.Series) -> Dates | None:
    if cells.dtype in (pl.Date, pl.Datetime):
        return Dates(None)
    spelling = date_format(cells.unique()) if cells.dtype == pl.String else None
    return Dates(spelling) if spelling else None


def _has_sound_numbers(column: ColumnSample) -> bool:
    """Labels such as 13, 15 and A are read as numbers with stray cells, and have no average."""
    return not column.has_many_strays and bool(abs(column.numbers).max() <= LARGEST_VALUE)


def _encoder(column: ColumnSample) -> Encoder | None:
    """None for a column that the profile leaves out."""
    against = objection(column)
    if against and against.reason == Because(Cause.DATE_BY_NAME):
        return None  # The average of some months or days of the month means nothing.
    if against and against.name == "date":
        if not (column.numeric and column.numbers[-1] <= _LAST_YEAR):
            return DateEncoder(column.name, Dates)
    elif (against and (against.name in _NEVER_PROFILED or column.n_distinct < 2)) or (
        against and is_identifying(column)
    ):
        return None
    if column.name not in column.profile.types:
        return None
    try:
        column.profile.require_clear_mark(column.name)
        sound = not column.numeric or _has_sound_numbers(column)
        return usable_role(column).fit(column) if sound else None
    except InputError:  # What would stop a fit only keeps a column out of the profile.
        return None


def _encoded(
    profile: TableProfile, declared: dict[str, Declaration], sample: pa.RecordBatch
) -> Iterator[tuple[Encoder, Array, Total | None]]:
    """`profile` knows the columns' types, and `sample` has the rows that are wanted."""
    columns: dict[str, ColumnSample] = {}
    for name, own in declared.items():
        columns[name] = ColumnSample(profile, name, False, columns, own)
    encoders = list(filter(None, map(_encoder, columns.values())))
    totals = find_totals(columns[encoder.name] for encoder in encoders if encoder.is_amount)
    same_rows = profile.sample.num_rows == sample.num_rows
    typed = profile.typed_sample if same_rows else parse_batch(sample, profile.types)[0]
    for encoder in encoders:
        if encoder.reads is not Dates:
            yield encoder, encoder.encode(typed), totals.get(encoder.name)
        elif dates := _dates(columns[encoder.name].series):
            yield encoder, encoder.encode(parse_batch(sample, {encoder.name: dates})[0]), None
    columns.clear()  # Each refers to the others, which would keep them all in memory.


def spare_columns(plan: Plan, report: bool) -> tuple[Encoding, Array, dict[str, Total]]:
    """Return the columns, their features (n, f) in the sampled rows, and which have totals."""
    profile = plan.profile
    used = {*plan.fitted, *plan.outcomes.names, *plan.describing.names, *plan.matched}
    passed_over = used.union(plan.ignored)
    roles = {
        field.name: role.name
        for field in profile.sample.schema
        if (role := plan.roles.get(field.name)) and role.name not in _NEVER_PROFILED
        if field.name not in passed_over and not is_number_list(field.type)
    }
    declared = defaultdict(Declaration, plan.declared)
    read = {name: declared[name] for name, role in roles.items() if role != "not read"}
    unread = {name: declared[name] for name, role in roles.items() if role == "not read"}
    found = list(_encoded(profile, read, profile.sample))
    if unread and (report or len(unread) <= _FEW_UNREAD):
        found += _encoded(_read_now(profile, unread), unread, profile.sample)
    features = np.hstack([np.empty((profile.sample.num_rows, 0)), *(own for _, own, _ in found)])
    totals = {encoder.name: total for encoder, _, total in found if total}
    return Encoding(tuple(encoder for encoder, _, _ in found)), features, totals
