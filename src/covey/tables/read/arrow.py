"""Between Arrow, Polars and NumPy.

Arrow's own conversions to and from NumPy import pandas, which takes a third of a second.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import types

from covey.engine.arrays import Array
from covey.tables.read.limits import require_short_cells

MANY_COLUMNS = 1000  # Each costs Polars and Arrow kilobytes, however short it is; a judgement.


def is_numeric(stored: pa.DataType) -> bool:
    plain = types.is_floating(stored) or types.is_integer(stored)
    return plain or types.is_decimal(stored) or types.is_boolean(stored)


def is_text(stored: pa.DataType) -> bool:
    stored = stored.value_type if types.is_dictionary(stored) else stored
    return types.is_large_string(stored) or types.is_string(stored) or types.is_string_view(stored)


def text_schema(names: Sequence[str]) -> pa.Schema:
    return pa.schema((name, pa.large_string()) for name in names)


def _from_one_array(frame: pl.DataFrame) -> pa.RecordBatch:
    """Return columns that are slices of one array, which takes far less memory if they are many."""
    cells = pl.concat(frame.get_columns(), rechunk=True).fill_null("")
    flat = cells.to_arrow(compat_level=pl.CompatLevel.oldest())
    require_short_cells([flat])
    columns = [flat.slice(at, frame.height) for at in range(0, len(flat), frame.height)]
    return pa.record_batch(columns, frame.columns)


def text_batch(frame: pl.DataFrame) -> pa.RecordBatch:
    """Return a text file's cells as a batch, with empty strings in the place of nulls."""
    worded = [at for at, kind in enumerate(frame.dtypes) if isinstance(kind, pl.String)]
    if len(worded) == frame.width > MANY_COLUMNS and frame.height:
        return _from_one_array(frame)
    if gaps := [cells for cells in map(frame.to_series, worded) if cells.has_nulls()]:
        frame = frame.with_columns(cells.fill_null("") for cells in gaps)
    table = frame.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    if not len(table):
        return pa.record_batch([pa.nulls(0, kind) for kind in table.schema.types], table.schema)
    batch = table.to_batches()[0]
    require_short_cells(map(batch.column, worded))
    return batch


def as_cells(values: Array) -> pa.Array:
    if values.dtype.kind not in "fiu":
        return pl.Series(values).to_arrow()
    memory = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, memory])


def as_arrow(values: pl.Series) -> pa.Array:
    """Return one array, in a type that every Arrow function takes."""
    return values.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())


def as_text(cells: pa.Array) -> pa.Array:
    """Return cells of any type as plain strings, which are empty where there was a null."""
    if cells.type == pa.large_string() and not cells.null_count:
        return cells
    return as_arrow(pl.Series(cells).cast(pl.String).fill_null(""))


def distinct_texts(cells: pa.Array) -> tuple[pl.Series, Array]:
    """Return the different cells as text, and which of them each cell is."""
    if not types.is_dictionary(cells.type) or cells.null_count:
        cells = as_text(cells).dictionary_encode()
    return pl.Series(as_text(cells.dictionary)), pl.Series(cells.indices).to_numpy()


def as_matrix(batch: pa.RecordBatch) -> Array:
    """Return numeric columns as an (n, d) float array in C order, with NaN where missing."""
    if not batch.num_rows:
        return np.empty((0, batch.num_columns))
    kinds = set(batch.schema.types)
    all_single = kinds == {pa.float32()}
    widens_to_double = pa.float64() in kinds and kinds <= {pa.float64(), pa.int64()}
    if not (all_single or widens_to_double):
        floats = pa.schema((name, pa.float64()) for name in batch.schema.names)
        batch = batch.cast(floats, safe=False)
    return batch.to_tensor(null_to_nan=True).to_numpy()
