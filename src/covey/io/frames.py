"""Data frames and arrays that are in memory already."""

from typing import Any

import fsspec
import polars as pl
import pyarrow as pa

from covey.errors import InputError
from covey.io.locations import Location
from covey.io.pieces import HeldRows, Piece, TableFile, batch_rows
from covey.io.untidy.layout import unique_names

_MOST_PIECES = 8  # Each draws a sample of its own.


def _from_pandas(cells: Any) -> pl.Series:
    try:
        return pl.Series(pa.array(cells, from_pandas=True))
    except (pa.ArrowException, pl.exceptions.PolarsError, OverflowError):  # numbers among words
        return pl.Series(pa.array(cells.astype("string"), from_pandas=True))


def open_frame(frame: Any) -> TableFile:
    if hasattr(frame, "iloc"):
        frame = frame.to_frame() if frame.ndim == 1 else frame
        names = list(map(str, frame.columns))
        # These become extension types, which no file can hold.
        odd = [str(kind).startswith(("category", "period", "interval")) for kind in frame.dtypes]
        columns = [
            _from_pandas(cells.astype("string") if as_text else cells)
            for (_, cells), as_text in zip(frame.items(), odd, strict=True)
        ]
        held = pl.DataFrame({str(at): cells for at, cells in enumerate(columns)})
    else:
        held = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
        unnamed = hasattr(frame, "ndim") and not frame.dtype.names
        names = [""] * held.width if unnamed else held.columns
    if not names:
        raise InputError("The table has no columns.")
    if any(kind in (pl.Categorical, pl.Enum) for kind in set(held.dtypes)):
        held = held.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    cells = held.to_arrow().rename_columns(unique_names(names))
    location = Location("the table", "", fsspec.filesystem("memory"), ())
    size = max(batch_rows(held.width), -(-held.height // _MOST_PIECES))
    pieces: list[Piece] = [HeldRows(cells[at : at + size]) for at in range(0, held.height, size)]
    return TableFile(location, cells.schema, pieces)
