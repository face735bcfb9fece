"""A table's profile: the type of each column, judged on all rows, and a sample of the rows."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.forks import require_working_polars
from covey.tables.read.arrow import as_cells, is_numeric, is_text
from covey.tables.read.column_types import (
    ColumnType,
    ColumnTypes,
    Dates,
    Numbers,
    TypedBatch,
    Vectors,
    numeric_names,
    parse_batch,
)
from covey.tables.read.dates import holds_dates
from covey.tables.read.first_pass import PassResult, read_once
from covey.tables.read.notes import OtherUnit
from covey.tables.read.numbers import Mark, NonNumbers, NumberEvidence, common_mark
from covey.tables.read.row_sample import ROW_BITS, SampleSize
from covey.tables.read.segments import CleanColumns
from covey.tables.read.table import Table
from covey.tables.read.type_choice import (
    WantedType,
    WantedTypes,
    asked_numbers,
    choose_types,
    clean_columns,
)
from covey.tables.read.typed_rows import Resources, RowRange, TypedRows, stored_ranges
from covey.tables.read.units import conversion
from covey.tables.read.vectors import is_number_list, vector_width
from covey.wording import option

SAMPLE_ROWS = 50_000  # A share is then known to within half a percent, 19 times in 20.
# The sizes below are judgements. Wide or long rows get a smaller sample.
SAMPLE_CELLS = 2**21
_SAMPLE_BYTES = 2**25
_LEAST_SAMPLE = 2000
_LEAST_OF_LONG_ROWS = 400
_COLUMN_BYTES = 17_000  # to read, fit, describe and write one; measured on 20,000 and 50,000
_SAMPLED_CELL_BYTES = 32  # as read, typed, encoded and scaled
_WHOLE_CELLS = 2**23  # A table of no more is used whole, where the memory limit allows.
_CHEAP_CELLS = 10**7  # In a table of no more, columns that nobody asked about are sampled too.


@dataclass(frozen=True)
class ColumnRange:
    low: float
    high: float
    missing: int


@dataclass(frozen=True)
class TableProfile:
    table: Table
    resources: Resources
    n_rows: int
    types: ColumnTypes  # of the columns that hold numbers or few words, or that were asked for
    evidence: dict[str, NumberEvidence]  # of text
    ranges: dict[str, ColumnRange]  # of numbers and dates
    head: pa.RecordBatch  # the first rows
    sample: pa.RecordBatch  # all the rows, if they are not many
    sample_rows: Array  # their positions in the table
    kept: list[RowRange] | None  # the rows as the first pass parsed them, if it kept them

    def parse(self, batch: pa.RecordBatch, columns: Sequence[str]) -> TypedBatch:
        return parse_batch(batch, {name: self.types[name] for name in columns})[0]

    @cached_property
    def typed_head(self) -> TypedBatch:
        if self.sample.num_rows == self.n_rows:
            return self.typed_sample.slices(self.head.num_rows)[0]
        return parse_batch(self.head, self.types)[0]

    @cached_property
    def typed_sample(self) -> TypedBatch:
        return parse_batch(self.sample, self.types)[0]

    def rows(self, columns: Sequence[str], width: int = 1) -> TypedRows:
        """Return all the rows, with at least these columns."""
        ranges = self.kept or stored_ranges(
            self.table, {name: self.types[name] for name in columns}
        )
        return TypedRows(self.table, list(columns), ranges, self.resources, width)

    def fits_whole(self, width: int) -> bool:
        """Return whether all the rows, with `width` values each, can stand in for a sample."""
        return self.n_rows * width <= _whole_cells(self.resources)

    def thinned(self, width: int) -> "TableProfile":
        """Return the profile with the sample that a table of `width` columns would get."""
        if self.fits_whole(width):
            return self
        size = max(_LEAST_SAMPLE // 2, int(_sample_share(self.resources) * SAMPLE_CELLS / width))
        if width <= self.sample.num_columns or size >= self.sample.num_rows:
            return self
        kept = np.sort(np.random.default_rng(0).permutation(self.sample.num_rows)[:size])
        sample = self.sample.take(as_cells(kept))
        return replace(self, sample=sample, sample_rows=self.sample_rows[kept])

    def non_numbers(self, name: str) -> NonNumbers:
        """Return the cells of a column of numbers that are neither numbers nor missing."""
        if name in self.evidence and isinstance(read_as := self.types[name], Numbers):
            found = self.evidence[name].non_numbers(read_as.mark)
            if (stray := found.first) and (selection := self.table.selection):
                row = selection.position(stray.row - 1, stray.file) + 1
                return replace(found, first=replace(stray, row=row))
            return found
        return NonNumbers()

    def other_units(self, name: str) -> list[OtherUnit]:
        """Return a note for each unit that a column's cells have, beside the one it is read in."""
        read_as = self.types.get(name)
        if not (name in self.evidence and isinstance(read_as, Numbers) and read_as.unit):
            return []
        others = []
        for unit, cells in sorted(self.evidence[name].units.items()):
            factor = conversion(unit, read_as.unit)
            if factor != 1:
                others.append(OtherUnit(unit, read_as.unit, cells, converted=math.isfinite(factor)))
        return others

    def require_only_numbers(self, name: str) -> None:
        for other in self.other_units(name):
            if not other.converted:
                raise InputError(
                    f"Column {name!r} holds amounts in both {other.usual} and {other.unit}. "
                    "Convert them to one, or leave the column out."
                )
        if stray := self.non_numbers(name).first:
            raise InputError(
                f"Column {name!r} holds numbers but also {stray.for_error()}. "
                "Mend such cells, or leave the column out."
            )

    @cached_property
    def _common_mark(self) -> Mark | None:
        numbers = (name for name in self.evidence if isinstance(self.types.get(name), Numbers))
        return common_mark({name: self.evidence[name] for name in numbers})

    def require_clear_mark(self, name: str) -> None:
        """Refuse to guess whether 1,234 is about one or about a thousand."""
        table = self.table
        found = self.evidence.get(name, NumberEvidence())
        if not found.ambiguous or found.mark or table.options.decimal or self._common_mark:
            return
        # Files with decimal commas are seldom separated by commas, and most with semicolons are.
        separator = table.files[0].separator
        cell = found.ambiguous
        if separator == ";" or (separator != "," and "," in cell):
            raise InputError(
                f"Column {name!r} of {table.name} has {cell!r}, where the mark could be decimal or "
                f"separate thousands. Give {option('decimal')} to name the decimal mark."
            )


def _is_readable(stored: pa.DataType) -> bool:
    if is_numeric(stored) or is_text(stored):
        return True
    return pa.types.is_temporal(stored) and not pa.types.is_interval(stored)


def _vectors_in(rows: pa.RecordBatch, wanted: WantedTypes, named: Collection[str]) -> WantedTypes:
    widths = {
        name: vector_width(cells, name, name in named)
        for name, cells in zip(rows.schema.names, rows.columns, strict=True)
        if name in wanted and wanted[name] is None
    }
    return {name: Vectors(width) for name, width in widths.items() if width}


def _same_values(used: ColumnType | None, better: ColumnType, found: NumberEvidence | None) -> bool:
    """Return whether reading a column as the `better` type would change nothing."""
    if used != better and isinstance(used, Numbers) and isinstance(better, Numbers):
        if found is None:
            return True
        same_mark = used.mark == better.mark or not (found.mark or found.ambiguous)
        return same_mark and (used.unit == better.unit or len(found.units) < 2)
    return used == better


def _with_clean_rows(
    result: PassResult, names: list[str], clean: CleanColumns, head: dict[str, NumberEvidence]
) -> dict[str, NumberEvidence]:
    """Return the evidence, with the rows that a parser read as numbers added to it.

    Those leave no evidence of their own, but they bear out the mark that the head showed.
    """
    evidence = dict(result.evidence)
    n_rows = result.n_rows
    for name, missing in zip(names, result.extents[2].tolist(), strict=True):
        if name not in clean.types:
            continue
        found = evidence.get(name, NumberEvidence())
        more = max(0, n_rows - int(missing) - found.filled)
        under_point = NonNumbers(more if head[name].mark == "," else 0)
        under_comma = NonNumbers(more if head[name].mark == "." else 0)
        evidence[name] = found + NumberEvidence(more, under_point, under_comma)
    return evidence


def require_room_for_columns(resources: Resources, columns: int, sampled_rows: int = 0) -> None:
    """Refuse more columns than the memory limit allows to be profiled and described."""
    size = columns * (_COLUMN_BYTES + _SAMPLED_CELL_BYTES * sampled_rows)
    fewer = "save a copy with fewer columns"
    resources.budget.require_room(size, f"A table of {columns:,} columns", fewer)


def _sample_share(resources: Resources) -> float:
    """Return the share of its usual cells and bytes that a sample may take."""
    return 0.5 if resources.budget.cramped else 1


def _whole_cells(resources: Resources) -> int:
    """Return the most cells of a table that is used whole.

    A sample is drawn by position, so only a whole table makes the order of rows irrelevant.
    """
    return min(_WHOLE_CELLS, resources.budget.spare // _SAMPLED_CELL_BYTES)


def _sample_size(head: pa.RecordBatch, most_rows: int, resources: Resources) -> SampleSize:
    share = _sample_share(resources)
    row_bytes = head.nbytes / head.num_rows
    usual = min(most_rows, int(share * max(_LEAST_SAMPLE, SAMPLE_CELLS // head.num_columns)))
    while usual > _LEAST_OF_LONG_ROWS and usual * row_bytes > share * _SAMPLE_BYTES:
        usual //= 2
    has_long_cells = row_bytes > _SAMPLED_CELL_BYTES * head.num_columns
    if has_long_cells:
        return SampleSize(usual, whole=0)
    return SampleSize(usual, whole=min(most_rows, _whole_cells(resources) // head.num_columns))


def _sampled_columns(table: Table, wanted: WantedTypes, others: Collection[str]) -> list[str]:
    """Return the columns that are wanted, and those of the `others` that can be read."""
    stored = dict(zip(table.schema.names, table.schema.types, strict=True))
    asked = {*wanted, *others}
    columns = [name for name in stored if name in asked and _is_readable(stored[name])]
    vectors = [name for name in stored if isinstance(wanted.get(name), Vectors)]
    columns += [name for name in vectors if is_number_list(stored[name])]
    for name in wanted.keys() - set(columns):
        if wanted[name]:
            raise InputError(f"Column {name!r} holds {stored[name]}.")
    if not columns:
        raise InputError(f"{table.name} has no usable column.")
    return columns


def _require_clear_dates(
    profile: TableProfile, wanted: WantedTypes, named: Collection[str]
) -> None:
    sample = profile.sample
    for name in sample.schema.names:
        if name not in wanted or name in profile.types:
            continue
        if wanted[name] is Dates or (name in named and holds_dates(pl.Series(sample[name]))):
            raise InputError(
                f"Column {name!r} of {profile.table.name} does not hold dates in one clear "
                "spelling. Write them as 2024-01-31."
            )


def _row_numbers(result: PassResult, n_files: int) -> tuple[int, Array]:
    """Return how many rows the table has, and the positions of the sampled ones."""
    lengths = np.zeros(n_files + 1, np.int64)
    for rows in result.ranges:
        lengths[rows.file + 1] += rows.n_rows
    files, rows_in_file = np.divmod(result.samples[0].places, 1 << ROW_BITS)
    return int(lengths.sum()), lengths.cumsum()[files] + rows_in_file


def _may_be_numbers(asked: WantedType) -> bool:
    return asked is None or asked is Numbers or isinstance(asked, Numbers)


def _sample_of(result: PassResult, schema: pa.Schema, clean: CleanColumns) -> pa.RecordBatch:
    fields = [
        field.with_type(pa.float64()) if field.name in clean.types else field for field in schema
    ]
    return result.samples[0].as_batch(pa.schema(fields))


def _read_profile(
    table: Table,
    wanted: WantedTypes,
    resources: Resources,
    named: Collection[str],
    head: pa.RecordBatch,
    size: SampleSize,
) -> TableProfile:
    """Guess the types from the `head`, and then let all the rows settle them."""
    file = table.files[0].location.name
    columns = head.schema.names
    maybe_numbers = {
        name: asked_numbers(asked)
        for name, asked in wanted.items()
        if _may_be_numbers(asked) and is_text(table.schema.field(name).type)
    }
    evidence = parse_batch(head, maybe_numbers, file)[1]
    types = choose_types(table, wanted, evidence, head, named)
    clean = clean_columns(table, types, evidence, head)
    typed_bytes = table.stored_rows * max(head.nbytes / head.num_rows, 8 * len(types))
    hold = resources.client is None and typed_bytes < resources.budget.cache
    while True:  # Again only if later rows overturn what the first ones showed.
        result = read_once(table, columns, types, clean, size, resources, hold)
        sample = _sample_of(result, head.schema, clean)
        evidence |= _with_clean_rows(result, numeric_names(types), clean, evidence)
        # The columns that the pass did not parse are judged by the sample.
        maybe_numbers = {
            name: kind
            for name, kind in maybe_numbers.items()
            if name not in clean.types and name not in result.evidence
        }
        if sample.num_rows > head.num_rows:
            evidence |= parse_batch(sample, maybe_numbers, file)[1]
        used = types
        types = choose_types(table, wanted, evidence, sample, named)
        if all(_same_values(used.get(name), types[name], evidence.get(name)) for name in types):
            break
        clean = CleanColumns()

    extents = zip(numeric_names(used), result.extents.T.tolist(), strict=True)
    ranges = {name: ColumnRange(low, high, int(missing)) for name, (low, high, missing) in extents}
    n_rows, sample_rows = _row_numbers(result, len(table.files))
    kept = result.ranges if hold or table.format == "text" else None
    return TableProfile(
        table, resources, n_rows, types, evidence, ranges, head, sample, sample_rows, kept
    )


def decoded_as_wanted(table: Table, wanted: WantedTypes) -> Table:
    """Return a coded table with codes where numbers are wanted, and labels where words are.

    A saved model thus reads a later file as it read the fitted one, whatever its rows hold.
    """
    files = table.coded_files
    if not files:
        return table
    decodable = {name for file in files for name in file.decodable}
    decoded = set(files[0].decoded)
    for name in decodable & wanted.keys():
        asked = wanted[name]
        if isinstance(asked, Numbers) and not asked.codes:
            as_stored = not all(name in file.fully_labelled for file in files)
        else:
            as_stored = asked is Numbers or isinstance(asked, Numbers)
        if as_stored:
            decoded.discard(name)
        elif asked:
            decoded.add(name)
    return table if decoded == files[0].decoded else table.decoding(decoded)


def profile_table(
    table: Table,
    wanted: WantedTypes,
    resources: Resources,
    named: Collection[str] = (),
    most_rows: int = SAMPLE_ROWS,
    find_vectors: bool = False,
    also_sampled: Collection[str] = (),
) -> TableProfile:
    """Read the `wanted` columns. Dates and free text are given a type only if they are `named`.

    The sample has the cells of the `also_sampled` columns too, however large the table is.
    """
    require_working_polars()
    table.require_columns(list(wanted))
    table = decoded_as_wanted(table, wanted)
    lists = [
        field.name for field in table.schema if field.name in wanted and is_number_list(field.type)
    ]
    if lists and find_vectors:
        wanted = {**wanted, **_vectors_in(table.first_rows(lists), wanted, named)}
    cheap = most_rows == SAMPLE_ROWS and table.stored_rows * len(table.schema) <= _CHEAP_CELLS
    columns = _sampled_columns(table, wanted, table.schema.names if cheap else also_sampled)
    require_room_for_columns(resources, len(columns))
    head = table.first_rows(columns)
    if find_vectors:
        wanted = {**wanted, **_vectors_in(head, wanted, named)}
    size = _sample_size(head, most_rows, resources)
    profile = _read_profile(table, wanted, resources, named, head, size)
    _require_clear_dates(profile, wanted, named)
    require_room_for_columns(resources, len(columns), profile.sample.num_rows)
    return profile
