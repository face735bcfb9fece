"""Writing batches of rows as CSV or Parquet, in constant memory."""

from collections.abc import Iterable
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

_ROW_GROUP_BYTES = 2**24
# A spreadsheet runs a cell that starts with one of these, unless it is a number or a lone sign.
_FORMULA = r"^\s*[=@+\-]"
_HARMLESS = r"(?i)^\s*([+\-][\p{Sc}\d\s.,'%\-]*(e[+\-]?\d+)?|[+\-]inf|[=@])\s*$"


def _as_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe, as spreadsheets themselves do, before what they would run."""
    if cells.dtype != pl.String or not (risky := cells.str.contains(_FORMULA)).any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_HARMLESS), cells).alias(cells.name)


def write_csv(batches: Iterable[pa.RecordBatch], file: IO[bytes]) -> None:
    for number, batch in enumerate(batches):
        if number == 0:
            names = _as_text(pl.Series(batch.schema.names))
            header = pl.DataFrame([names.to_list()], orient="row")
            file.write(header.write_csv(include_header=False).encode())
        frame = pl.DataFrame(
            [_as_text(pl.Series(cells).alias(str(at))) for at, cells in enumerate(batch)]
        )
        # Empty text would be written as a pair of quotes.
        frame = frame.with_columns(pl.col(pl.String).replace("", None))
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
