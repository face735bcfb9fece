"""The largest tables that are read. Past these, a file is more likely damaged than meant.

Each limit is a judgement, and docs/files.md states them all.
"""

from collections.abc import Iterable

import polars as pl
import pyarrow as pa

from covey.errors import InputError

MAX_COLUMNS = 50_000
MAX_CELL_BYTES = 2**20
MAX_ROW_BYTES = 2**22
MAX_WORKBOOK_BYTES = 2**31  # unpacked
_FEW_CELLS = 5_000_000
_MOST_CELLS_PER_VALUE = 100
LONG_CELL = "it has a cell of over 1 MB, which is the limit. Is a quotation mark left open?"
LONG_ROW = "it has a row of over 4 MB, which is the limit. Is a quotation mark left open?"


def require_few_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"it has {count:,} columns, and the limit is {MAX_COLUMNS:,}.")


def is_too_sparse(cells: int, filled: int) -> bool:
    """Return whether a table would take room out of all proportion to what it holds."""
    return cells > max(_FEW_CELLS, _MOST_CELLS_PER_VALUE * filled)


def require_short_cells(texts: Iterable[pa.Array]) -> None:
    for cells in texts:
        may_be_long = cells.get_total_buffer_size() > MAX_CELL_BYTES
        if may_be_long and (pl.Series(cells).str.len_bytes() > MAX_CELL_BYTES).any():
            raise InputError(LONG_CELL)
