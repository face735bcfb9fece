"""CSV and its relatives, read as text cells so that nothing is retyped on the way in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.csv

from covey.tables.dialect import HEAD_BYTES, Dialect, TextOptions, find_dialect
from covey.tables.locations import Location
from covey.tables.pieces import Piece, TableFile

_BLOCK_BYTES = 2**22  # also the longest that a row may be


@dataclass(frozen=True)
class TextPiece(Piece):
    """A whole file: a quoted line break means that no row can be found without those before."""

    location: Location
    dialect: Dialect
    n_rows: int = 0

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        dialect, ragged = self.dialect, []

        def on_ragged_row(row: Any) -> str:
            if not row.text.strip(dialect.separator + " \t\x1a"):
                return "skip"
            ragged.append(
                f"{row.text[:60]!r} has {row.actual_columns} cell(s), not {row.expected_columns}"
            )
            return "error"

        with self.location.open(seekable=False) as file:
            try:
                for batch in pyarrow.csv.open_csv(
                    file,
                    pyarrow.csv.ReadOptions(
                        use_threads=False,
                        block_size=_BLOCK_BYTES,
                        skip_rows=dialect.first_line,
                        column_names=dialect.names,
                        encoding="utf8" if dialect.encoding == "utf_8_sig" else dialect.encoding,
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=dialect.separator,
                        newlines_in_values=True,
                        invalid_row_handler=on_ragged_row,
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(dialect.names, pa.string())
                    ),
                ):
                    yield _without_blank_rows(batch).select(columns)
            except pa.ArrowInvalid as error:
                if ragged:
                    raise ValueError(
                        f"the line {ragged[0]}. Mend it, or name the --separator."
                    ) from None
                if "UTF8" in str(error):
                    raise ValueError(
                        "it starts as UTF-8 but does not stay so. Name its --encoding."
                    ) from None
                if "Empty CSV" not in str(error):
                    raise


def _without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Spreadsheets save rows of nothing but separators."""
    blank = pl.repeat(True, batch.num_rows, eager=True)
    for cells in batch.columns:
        blank &= pl.Series(cells).str.strip_chars() == ""
        if not blank.any():
            return batch
    return batch.filter((~blank).to_arrow())


def open_text(location: Location, options: TextOptions) -> TableFile:
    with location.open(seekable=False) as file:
        dialect = find_dialect(file.read(HEAD_BYTES), options)
    schema = pa.schema((name, pa.string()) for name in dialect.names)
    return TableFile(location, schema, [TextPiece(location, dialect)], dialect.notes, dialect.separator)
