"""Writing batches of rows as CSV, Parquet or xlsx, in constant memory."""

import tempfile
from collections.abc import Iterable
from typing import IO, Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from covey.errors import InputError

_ROW_GROUP_BYTES = 2**24  # large enough to compress well, and small enough to hold; a judgement
# A spreadsheet runs a cell that starts with one of these, unless it is a number or a lone sign.
_FORMULA = r"^\s*([=@]|[+\-][0-9.]*[^0-9.])"
_HARMLESS = r"(?i)^\s*([+\-][\p{Sc}\d\s.,'%\-]*(e[+\-]?\d+)?|[+\-]inf|[=@])\s*$"
# Only what a spreadsheet would give back unchanged: not 00123, nor an id of sixteen digits.
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?$"
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767  # Excel's limits


def _printable(cells: pl.Series) -> pl.Series:
    """Types that have no place in a cell, as text."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        return pl.Series(
            [None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String
        )
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells


def _without_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe, as spreadsheets themselves do, before what they would run."""
    if not (risky := cells.str.contains(_FORMULA)).any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_HARMLESS), cells).alias(cells.name)


def write_csv(batches: Iterable[pa.RecordBatch], file: IO[bytes]) -> None:
    for number, batch in enumerate(batches):
        if number == 0:
            names = _without_formulas(pl.Series(batch.schema.names))
            header = pl.DataFrame([names.to_list()], orient="row")
            file.write(header.write_csv(include_header=False).encode())
        columns = [_printable(pl.Series(cells)) for cells in batch]
        # End to end, because each call costs as much as thousands of cells.
        if worded := [at for at, cells in enumerate(columns) if cells.dtype == pl.String]:
            text = _without_formulas(pl.concat([columns[at] for at in worded], rechunk=True))
            # Empty text would be written as a pair of quotes.
            text = text.set(text.eq_missing(""), None)
            for place, at in enumerate(worded):
                columns[at] = text.slice(place * len(batch), len(batch))
        frame = pl.DataFrame({str(at): cells for at, cells in enumerate(columns)})
        file.write(frame.write_csv(include_header=False).encode())


def write_parquet(batches: Iterable[pa.RecordBatch], schema: pa.Schema, file: IO[bytes]) -> None:
    # Trying a dictionary on floats makes writing ten times slower.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
        group, size = [], 0
        for batch in batches:
            group.append(batch)
            size += batch.get_total_buffer_size()
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group, schema))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group, schema))


def require_sheet_room(rows: int, columns: int) -> None:
    if rows > _SHEET_ROWS or columns > _SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, "
            "and this table has more. Write CSV instead."
        )


def _sheet_values(cells: pl.Series) -> list[Any]:
    text = _printable(cells).cast(pl.String)
    if (text.str.len_chars() > _SHEET_CELL).any():
        raise InputError(f"A sheet's cell holds {_SHEET_CELL:,} characters. Write CSV instead.")
    numbers = text.cast(pl.Float64, strict=False)
    plain = numbers.is_finite() if cells.dtype.is_float() else text.str.contains(_PLAIN_NUMBER)
    return [
        number if is_plain else cell
        for cell, number, is_plain in zip(
            *(s.to_list() for s in (text, numbers, plain)), strict=True
        )
    ]


def write_xlsx(batches: Iterable[pa.RecordBatch], file: IO[bytes]) -> None:
    """Plain numbers are stored as numbers and all else as text, which never runs."""
    import xlsxwriter

    with (
        tempfile.TemporaryDirectory() as scratch,
        xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        sheet, done = book.add_worksheet(), 0
        sheet.freeze_panes(1, 0)

        def write(row: int, values: Iterable[Any]) -> None:
            for column, value in enumerate(values):
                if isinstance(value, float):
                    sheet.write_number(row, column, value)
                elif value:
                    sheet.write_string(row, column, value)

        for number, batch in enumerate(batches):
            require_sheet_room(done + len(batch), batch.num_columns)
            if number == 0:
                write(0, batch.schema.names)
            for values in zip(*(_sheet_values(pl.Series(cells)) for cells in batch), strict=True):
                write(done := done + 1, values)
