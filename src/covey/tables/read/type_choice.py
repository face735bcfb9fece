"""Choosing the type that each column is read as, from some of its cells."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import polars as pl
import pyarrow as pa

from covey.tables.read.arrow import is_numeric, is_text
from covey.tables.read.column_types import (
    ColumnType,
    ColumnTypes,
    Dates,
    Durations,
    Numbers,
    Vectors,
    Verbatim,
)
from covey.tables.read.compound import are_numbered_answers, choice_separator, duration_unit
from covey.tables.read.dates import date_format, holds_dates
from covey.tables.read.numbers import NumberEvidence, are_numbers, common_mark
from covey.tables.read.segments import CleanColumns, MemorySegment
from covey.tables.read.table import Table

MOST_WORDS = 1000  # A column with more different cells is free text; a judgement.
_STRAY_WORDS, _LEAST_NUMBERS = 3, 15  # different ones, in a measurement; judgements
# What a float gives back as it was: no id with a leading zero, nor one of over 15 digits.
_WHOLE = r"-?(0|[1-9][0-9]{0,14})"

# For each column, a type or a class of types that it must be read as; or None for any.
WantedType = type[ColumnType] | Numbers | Durations | Vectors | None
WantedTypes = Mapping[str, WantedType]


def asked_numbers(asked: WantedType) -> Numbers:
    """Return how to read a column's numbers until its cells have settled the decimal mark."""
    return asked if isinstance(asked, Numbers) else Numbers()


def _with_unit(numbers: Numbers, found: NumberEvidence | None) -> Numbers:
    """Unless a unit was asked for, a column is read in the one that most of its cells have."""
    if found and numbers.suffixes and not numbers.unit:
        return replace(numbers, unit=found.usual_unit)
    return numbers


def _only_looks_numeric(table: Table, cells: pa.Array, found: NumberEvidence) -> bool:
    """Return whether the cells are choices such as 2,5, or a scale with words at its ends."""
    if not found.under_point.count:
        return False
    if table.options.decimal == "," and not found.under_comma.count:
        return False
    if not (is_text(cells.type) and found.mostly_numbers):
        return False
    text = pl.Series(cells).cast(pl.String)
    if text.str.contains(r"[0-9][,.](0|[0-9]{3})|^-[0-9]").any():  # Choices count from 1.
        return False
    return are_numbered_answers(text) or bool(choice_separator(text))


def _has_few_stray_words(cells: pa.Array, found: NumberEvidence) -> bool:
    """Return whether it is a measurement in which a few words, such as "trace", are common."""
    others = min(found.under_point.count, found.under_comma.count)
    if 2 * others >= found.filled:
        return False
    kinds = are_numbers(pl.Series(cells).cast(pl.String).drop_nulls().unique().to_list())
    return kinds.count(False) <= _STRAY_WORDS and kinds.count(True) >= _LEAST_NUMBERS


def _type_of_others(cells: pl.Series, is_named: bool) -> ColumnType | None:
    """Return the type of a column that holds no numbers, or None if it is of no use."""
    if cells.dtype == pl.Duration:
        return Durations()
    if cells.dtype == pl.String and (two_parts := duration_unit(cells, cells.name, is_named)):
        return Durations(two_parts)
    if is_named and holds_dates(cells):
        return _dates(cells)
    if cells.dtype.is_temporal():
        return None
    few = is_named or cells.n_unique() <= MOST_WORDS
    return Verbatim() if few or choice_separator(cells) else None


def _dates(cells: pl.Series) -> Dates | None:
    if cells.dtype in (pl.Date, pl.Datetime):
        return Dates(None)
    return Dates(spelling) if (spelling := date_format(cells)) else None


def choose_types(
    table: Table,
    wanted: WantedTypes,
    evidence: Mapping[str, NumberEvidence],
    rows: pa.RecordBatch,
    named: Collection[str],
) -> ColumnTypes:
    """Return the type of each wanted column that can be used.

    A column's own cells decide its decimal mark. Where they cannot, the other columns do.
    """
    cells = dict(zip(rows.schema.names, rows.columns, strict=True))
    compound = {
        name
        for name, found in evidence.items()
        if not wanted[name] and _only_looks_numeric(table, cells[name], found)
    }
    known_marks = table.marks
    telling = {
        name: found
        for name, found in evidence.items()
        if name not in compound and name not in known_marks
    }
    usual_mark = common_mark(telling) or "."
    types: dict[str, ColumnType | None] = {}
    for name in filter(cells.__contains__, wanted):
        asked = wanted[name]
        stored = cells[name].type
        found = evidence.get(name)
        if found:
            numeric = found.mostly_numbers or _has_few_stray_words(cells[name], found)
        else:
            numeric = is_numeric(stored) and stored != pa.bool_()
        if numeric and found and found.usual_unit == "m" and not asked:  # 45m beside 1h 30m
            numeric = not duration_unit(pl.Series(cells[name]), name, name in named)
        if isinstance(asked, Durations | Vectors):
            types[name] = asked
        elif asked is Verbatim or name in compound:
            types[name] = Verbatim()
        elif asked is Dates or (numeric and name in named and holds_dates(pl.Series(cells[name]))):
            types[name] = _dates(pl.Series(cells[name]))
        elif asked is Numbers or isinstance(asked, Numbers) or numeric:
            stated = known_marks.get(name) or table.options.decimal
            mark = (stated or found.mark or usual_mark) if found else "."
            types[name] = _with_unit(replace(asked_numbers(asked), mark=mark), found)
        else:
            series = pl.Series(name, cells[name])
            types[name] = _type_of_others(series, name in named)
    return {name: chosen for name, chosen in types.items() if chosen}


def clean_columns(
    table: Table, types: ColumnTypes, evidence: Mapping[str, NumberEvidence], head: pa.RecordBatch
) -> CleanColumns:
    """Return the columns of text in which a parser is sure to find the same numbers as covey."""
    written = {name: kind for name, kind in types.items() if name not in table.derived}
    marks = {name: kind.mark for name, kind in written.items() if isinstance(kind, Numbers)}
    first, *others = table.segments
    only_head = not others and isinstance(first, MemorySegment) and len(first.cells) == len(head)
    if table.format != "text" or only_head or not marks:
        return CleanColumns()
    separator = table.files[0].separator
    mark = "," if "," in marks.values() and separator != "," else "."
    text = pl.Series(pa.concat_arrays([head[name] for name in marks])).fill_null("")

    def all_match(pattern: str) -> pl.Series:
        return text.str.contains(f"^({pattern})?$").reshape((len(marks), -1)).arr.all()

    whole = all_match(_WHOLE)
    plain = all_match(rf"{_WHOLE}([{mark}][0-9]+)?([eE][-+]?[0-9]+)?")
    clean: dict[str, pl.DataType] = {}
    for name, is_whole, is_plain in zip(marks, whole, plain, strict=True):
        # Otherwise a later 1.234 might be a thousand and more, and must come as text.
        settled = (
            evidence[name].mark or table.options.decimal or (separator == "," and not is_whole)
        )
        if marks[name] == mark and is_plain and settled:
            clean[name] = pl.Float64()
        elif is_whole and evidence[name].filled:
            clean[name] = pl.Int64()
    return CleanColumns(clean, mark == ",")
