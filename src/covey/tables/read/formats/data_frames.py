"""Data frames and arrays that are in memory already."""

import math
from typing import Any

import fsspec
import polars as pl
import pyarrow as pa

from covey.containers import refuse_container
from covey.errors import InputError
from covey.tables.read.limits import require_few_columns
from covey.tables.read.locations import Location
from covey.tables.read.segments import MemorySegment, Segment, TableFile, batch_rows
from covey.tables.read.untidy.layout import unique_names
from covey.tables.read.variables import Variable

_MOST_SEGMENTS = 8  # Each takes a sample of its own, so more would cost memory; a judgement.


def _from_pandas(cells: Any) -> pl.Series:
    try:
        return pl.Series(pa.array(cells, from_pandas=True))
    except (pa.ArrowException, pl.exceptions.PolarsError, OverflowError):  # numbers among words
        return pl.Series(pa.array(cells.astype("string"), from_pandas=True))


def _as_arrow(frame: Any) -> pa.Table:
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
        raise InputError("it has no columns.")
    require_few_columns(len(names))
    if any(kind in (pl.Categorical, pl.Enum) for kind in set(held.dtypes)):
        held = held.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    return held.to_arrow().rename_columns(unique_names(names))


def _frame_types(frame: Any) -> list[Any]:
    is_pandas = hasattr(frame, "iloc") and frame.ndim == 2
    return list(frame.dtypes) if is_pandas or isinstance(frame, pl.DataFrame) else []


def with_index_first(frame: Any) -> Any:
    """Return a pandas frame with its index as its first column, unless that only counts rows."""
    if not hasattr(frame, "iloc"):
        return frame
    # A frame that was filtered keeps whole numbers without a name.
    counts_rows = frame.index.name is None and frame.index.inferred_type == "integer"
    return frame if counts_rows else frame.reset_index(allow_duplicates=True)


def open_frame(frame: Any) -> TableFile:
    if not hasattr(frame, "__arrow_c_stream__"):  # Polars reads whatever offers that.
        refuse_container(frame)
    location = Location("the table", "", fsspec.filesystem("memory"), ())
    with location.naming_failures():
        cells = _as_arrow(frame)
    size = max(batch_rows(cells.num_columns), math.ceil(len(cells) / _MOST_SEGMENTS))
    segments: list[Segment] = [
        MemorySegment(cells[at : at + size]) for at in range(0, len(cells), size)
    ]
    variables = {
        name: Variable(order=tuple(map(str, kind.categories)))
        for name, kind in zip(cells.schema.names, _frame_types(frame), strict=False)
        if isinstance(kind, pl.Enum) or getattr(kind, "ordered", False)
    }
    return TableFile(location, cells.schema, segments, variables=variables)
