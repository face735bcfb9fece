"""Writing batches of rows as CSV, Parquet or xlsx, in constant memory."""

import contextlib
import functools
import io
import itertools
import math
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from covey.errors import InputError
from covey.tables.read.arrow import MANY_COLUMNS, as_text
from covey.tables.read.stored_types import printable

# Judgements. Compression is tried out on a table of so many batches, and must save this share.
_MANY_BATCHES, _LEAST_SAVING = 50, 0.05
_ROW_GROUP_BYTES = 2**24  # large enough to compress well, and small enough to hold; a judgement
# A spreadsheet runs a cell that starts with one of these, unless it is a number or a lone sign.
_FORMULA = r"^\s*([=@]|[+\-][0-9.]*[^0-9.])"
_HARMLESS = r"(?i)^\s*([+\-][\p{Sc}\d\s.,'%\-]*(e[+\-]?\d+)?|[+\-]inf|[=@])\s*$"
# Only what a spreadsheet would give back unchanged: not 00123, nor an id of sixteen digits.
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$"
_MANY_ROWS = 1000  # For fewer, looking at each column costs more than it saves; a judgement.
_SHEET_DIGITS = 15  # that Excel shows
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767  # Excel's limits


def _without_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe, as spreadsheets themselves do, before what they would run."""
    if not (risky := cells.str.contains(_FORMULA)).any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_HARMLESS), cells).alias(cells.name)


def _all_figures(cells: pa.Array) -> bool:
    """Whether every cell is filled, and only with digits, marks and minus signs. Most are."""
    if cells.type != pa.large_string() or cells.null_count or len(cells) < _MANY_ROWS:
        return False
    _, offsets, content = cells.buffers()
    ends = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    text = np.frombuffer(content or b"", np.uint8)[ends[0] : ends[-1]]
    filled = (ends[1:] > ends[:-1]).all()
    return bool(
        filled and ord(",") <= text.min() <= text.max() <= ord("9") and ord("/") not in text
    )


def _start_writeback(file: IO[bytes]) -> None:
    """Linux would hold gigabytes back, and the disk would start on those when the rest is done."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # It is only advice, and the file may be in memory.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def write_csv(batches: Iterable[pa.RecordBatch], file: IO[bytes]) -> None:
    for number, batch in enumerate(batches):
        if number == 0:
            names = as_text(pl.Series(batch.schema.names).to_arrow())
            _write_rows([names.slice(at, 1) for at in range(len(names))], file)
        _write_rows(batch.columns, file)
        _start_writeback(file)


def _write_rows(columns: list[pa.Array], file: IO[bytes]) -> None:
    """Very many columns are printed a group at a time, and each row's pieces are then joined."""
    groups = math.ceil(len(columns) / MANY_COLUMNS)
    if groups == 1:
        file.write(_csv_bytes(columns, "\n"))
        return
    end = f"<{uuid.uuid4().hex}>"  # A line break may be within a cell.
    borders = itertools.pairwise(len(columns) * at // groups for at in range(groups + 1))
    pieces = [bytes(_csv_bytes(columns[a:b], end)).split(end.encode())[:-1] for a, b in borders]
    file.writelines(b",".join(row) + b"\n" for row in zip(*pieces, strict=True))


def _csv_bytes(stored: list[pa.Array], line_end: str) -> memoryview:
    columns, rows = list(map(printable, stored)), len(stored[0])
    # End to end, because each call costs as much as thousands of cells.
    texts = (at for at, cells in enumerate(columns) if cells.dtype == pl.String)
    if worded := [at for at in texts if not _all_figures(stored[at])]:
        text = _without_formulas(pl.concat([columns[at] for at in worded], rechunk=True))
        # Empty text would be written as a pair of quotes.
        text = text.set(text.eq_missing(""), None)
        for place, at in enumerate(worded):
            columns[at] = text.slice(place * rows, rows)
    frame = pl.DataFrame({str(at): cells for at, cells in enumerate(columns)})
    frame.write_csv(written := io.BytesIO(), include_header=False, line_terminator=line_end)
    return written.getbuffer()


def _is_compressible(batch: pa.RecordBatch, repeating: list[str]) -> bool:
    """Measurements with all their digits do not shrink, and trying takes a fifth of the time."""

    def size(compression: str) -> int:
        counter = pa.MockOutputStream()
        pq.write_table(
            pa.Table.from_batches([batch]),
            counter,
            use_dictionary=repeating,
            compression=compression,
        )
        return counter.size()

    return size("snappy") < (1 - _LEAST_SAVING) * size("none")


def write_parquet(
    batches: Iterator[pa.RecordBatch], schema: pa.Schema, n_rows: int, file: IO[bytes]
) -> None:
    # Trying a dictionary on floats makes writing ten times slower.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    first = next(batches)
    is_long = n_rows >= _MANY_BATCHES * len(first)
    compression = "none" if is_long and not _is_compressible(first, repeating) else "snappy"
    with pq.ParquetWriter(
        file, schema, use_dictionary=repeating, compression=compression
    ) as writer:
        group, size = [], 0
        for batch in itertools.chain([first], batches):
            group.append(batch)
            size += batch.get_total_buffer_size()
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group, schema))
                _start_writeback(file)
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group, schema))


def require_sheet_room(rows: int, columns: int) -> None:
    if rows > _SHEET_ROWS or columns > _SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, "
            "and this table has more. Write CSV instead."
        )


class _Exact(float):
    """XlsxWriter asks for 16 digits, and some floats need 17."""

    def __format__(self, spec: str) -> str:
        return repr(self).removesuffix(".0")


def _sheet_column(stored: pa.Array) -> tuple[list[Any], int]:
    """Numbers where a sheet gives them back as they were, else text; and the decimals to show."""
    cells = printable(stored)
    text = cells.cast(pl.String)
    if (text.str.len_chars() > _SHEET_CELL).any():
        raise InputError(f"A sheet's cell holds {_SHEET_CELL:,} characters. Write CSV instead.")
    numbers, decimals = text.cast(pl.Float64, strict=False), 0
    plain = numbers.is_finite() if cells.dtype.is_float() else text.str.contains(_PLAIN_NUMBER)
    if not cells.dtype.is_float():
        digits = text.str.replace_all(r"^[-0.]+|\.", "").str.len_bytes()
        plain &= (digits <= _SHEET_DIGITS) | (numbers.cast(pl.String) == text)
        plain &= ~text.str.contains(r"^-[0.]*$")
        # Prices have their zeros shown by a format. Beside 1.2, the 0 of 1.10 is part of a name.
        lengths = text.filter(plain).str.extract(r"\.(.*)").str.len_bytes().fill_null(0).unique()
        if len(lengths) == 1:
            decimals = lengths.item()
        else:
            plain &= ~text.str.contains(r"\.[0-9]+0$")
    rows = zip(text.to_list(), numbers.to_list(), plain.to_list(), strict=True)
    return [_Exact(number) if is_plain else cell for cell, number, is_plain in rows], decimals


def _fill(book: Any, batches: Iterable[pa.RecordBatch]) -> None:
    sheet, done = book.add_worksheet(), 0
    sheet.freeze_panes(1, 0)

    @functools.cache
    def style(decimals: int) -> Any:
        return book.add_format({"num_format": "0." + "0" * decimals}) if decimals else None

    for number, batch in enumerate(batches):
        require_sheet_room(done + len(batch), batch.num_columns)
        for column, name in enumerate(batch.schema.names if number == 0 else ()):
            sheet.write_string(0, column, name)
        columns, decimals = zip(*map(_sheet_column, batch), strict=True)
        for row, values in enumerate(zip(*columns, strict=True), done + 1):
            for column, value in enumerate(values):
                if isinstance(value, float):
                    sheet.write_number(row, column, value, style(decimals[column]))
                elif value:
                    sheet.write_string(row, column, value)
        done += len(batch)


@contextlib.contextmanager
def streamed_workbook(file: IO[bytes]) -> Iterator[Any]:
    """An XlsxWriter workbook that holds one row at a time, so rows must be written in order."""
    import xlsxwriter

    with tempfile.TemporaryDirectory() as scratch:
        # XlsxWriter leaves its zip open if a write fails, so it is not given the caller's file.
        packed = Path(scratch, "book.xlsx")
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        yield (book := xlsxwriter.Workbook(packed, options))
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        with packed.open("rb") as whole:
            shutil.copyfileobj(whole, file)


def write_xlsx(batches: Iterable[pa.RecordBatch], file: IO[bytes]) -> None:
    """Plain numbers are stored as numbers and all else as text, which never runs."""
    with streamed_workbook(file) as book:
        _fill(book, batches)
