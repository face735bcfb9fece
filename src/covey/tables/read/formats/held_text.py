"""A short text file or a sheet, whose cells are kept once they have been split."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.tables.read.arrow import as_cells
from covey.tables.read.segments import CleanColumns, MemorySegment

_LONGEST_WHOLE = 15  # characters, all of which a float holds


def _numbers(text: pl.Series, kind: pl.DataType, decimal_comma: bool) -> tuple[Array, Array]:
    """The cells' values, and which cells those do not do justice to."""
    pointed = text.str.replace(",", ".", literal=True) if decimal_comma else text
    values = pointed.cast(kind, strict=False)
    exact = values.is_not_null()
    if kind == pl.Int64:  # An id may have leading zeros, or more digits.
        exact &= (values.cast(pl.String) == text) & (text.str.len_bytes() <= _LONGEST_WHOLE)
    elif decimal_comma:
        exact &= ~text.str.contains(".", literal=True)
    return values.cast(pl.Float64).to_numpy(), (~exact & (text != "")).to_numpy()


class HeldText(MemorySegment):
    def __init__(self, cells: pa.Table) -> None:
        self.cells, self.n_rows = cells, 0

    def typed_batches(
        self, columns: Sequence[str], clean: CleanColumns
    ) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, self.batches(columns)):
            cells = dict(zip(columns, batch.columns, strict=True))
            for kind in set(clean.types.values()):
                # End to end, because each call to Polars costs as much as thousands of cells.
                names = [name for name in clean.types if clean.types[name] == kind]
                text = pl.Series(pa.concat_arrays([cells[name] for name in names]))
                values, odd = _numbers(text, kind, clean.decimal_comma)
                values, odd = values.reshape(len(names), -1), odd.reshape(len(names), -1)
                cells |= {
                    names[at]: as_cells(values[at]) for at in np.flatnonzero(~odd.any(axis=1))
                }
            yield pa.record_batch(list(cells.values()), list(cells))
