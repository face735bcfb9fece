"""Turning a table that has a sample in each column into one that has a sample in each row."""

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.arrow import as_cells, as_matrix, as_text, is_numeric
from covey.tables.read.limits import MAX_COLUMNS
from covey.tables.read.segments import HeldText, MemorySegment, TableFile
from covey.tables.read.stored_types import plain_batch, plain_schema, printable
from covey.tables.read.untidy.layout import unique_names
from covey.wording import option

_IDS = "sample"  # the name of the column that the headers become
_COPIES = 3  # of the cells: the batches, the turned table, and the blocks that are being parsed


def _turned_numbers(batch: pa.RecordBatch) -> list[pa.Array]:
    return [as_cells(row) for row in as_matrix(batch)]


def _turned_text(batch: pa.RecordBatch) -> list[pa.Array]:
    by_sample = pa.concat_arrays([as_text(printable(cells).to_arrow()) for cells in batch.columns])
    order = np.arange(len(by_sample)).reshape(batch.num_columns, -1).T.ravel()
    by_feature = by_sample.take(as_cells(order))
    width = batch.num_columns
    return [by_feature.slice(start, width) for start in range(0, len(by_feature), width)]


def _feature_names(cells: pa.Array, column: str) -> list[str]:
    names = pl.Series(as_text(cells))
    numbers = names.cast(pl.Float64, strict=False)
    # Whole numbers that never repeat may be ids, as genes have.
    if not numbers.has_nulls() and ((numbers % 1 != 0) | numbers.is_duplicated()).any():
        raise InputError(
            f"{option('transpose', True)} takes the features' names from the first column, "
            f"but {column!r} holds measurements."
        )
    return names.to_list()


class Transposer:
    """Turns a table's files one at a time, and counts what those before take of the budget."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._held = 0  # bytes

    def turned(self, file: TableFile, is_text: bool) -> TableFile:
        """Return the file with a column for each of its rows, held in memory."""
        schema = plain_schema(file.schema)
        first = (file.index or schema.names)[0]
        samples = [name for name in schema.names if name not in (first, *file.index)]
        if not samples:
            raise InputError(f"{file.location.name} has only one column, so it has no samples.")
        numeric = not is_text and all(is_numeric(schema.field(name).type) for name in samples)
        turn = _turned_numbers if numeric else _turned_text

        features: list[str] = []
        columns: list[pa.Array] = []
        for segment in file.segments:
            for batch in map(plain_batch, filter(len, segment.batches([first, *samples]))):
                features += _feature_names(batch[first], first)
                self._require_room(file, len(features), batch.nbytes)
                columns += turn(batch.select(samples))
        if not features:
            raise InputError(f"{file.location.name} has no rows.")
        *names, ids = unique_names([*features, _IDS])
        cells = pa.table([as_text(pl.Series(samples).to_arrow()), *columns], [ids, *names])
        marks = set(file.marks.values())
        notes = [*file.notes, *(note for segment in file.segments for note in segment.notes)]
        return TableFile(
            file.location,
            cells.schema,
            [HeldText(cells) if is_text else MemorySegment(cells)],
            tuple(notes),
            separator=file.separator,
            index=(ids,),
            marks=dict.fromkeys(names, marks.pop()) if len(marks) == 1 else {},
            obeys=file.obeys,
        )

    def _require_room(self, file: TableFile, n_features: int, more_bytes: int) -> None:
        name = file.location.name
        if n_features >= MAX_COLUMNS:
            raise InputError(
                f"{name} has {MAX_COLUMNS:,} rows or more. With {option('transpose', True)} they "
                "would pass the limit on columns. Keep only the features that vary most."
            )
        self._held += more_bytes
        what = f"Transposing the first {n_features:,} rows of {name}"
        self._budget.require_room(_COPIES * self._held, what, "keep fewer of them")
