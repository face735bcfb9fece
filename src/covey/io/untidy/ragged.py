"""Lines of a text table with more or fewer cells than it has columns."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from covey.errors import InputError
from covey.io.dialect import Dialect, split_line
from covey.io.numbers import are_numbers
from covey.io.untidy.layout import Cells, is_comment
from covey.io.untidy.tidying import RowNotes
from covey.wording import option

_SHORT = "Took the last cells as missing in {0:,} short row(s), from {1}."
_DOUBLED = "Read doubled separators as one in {0:,} row(s), from {1}."
_RUN_TOGETHER = "Read a space between numbers as a separator in {0:,} row(s), from {1}."


def _apart(cells: Cells) -> Cells:
    """With a cell such as "14.6 9", which is two numbers and not one, as two."""
    apart = []
    for cell in cells:
        words = cell.split()
        two = len(words) == 2 and words[1][-1].isdigit() and words[0][-1].isdigit()
        apart += words if two and are_numbers([cell, *words]) == [False, True, True] else [cell]
    return apart


class RaggedRows:
    """Takes such lines from the parser, and puts them back in their places once mended."""

    def __init__(self, dialect: Dialect, row_notes: RowNotes) -> None:
        self._dialect, self._notes = dialect, row_notes
        self._width = len(dialect.layout.header)
        names = enumerate(dialect.layout.header, 1)
        self._named = max((at for at, name in names if name.strip()), default=self._width)
        self._waiting: deque[tuple[int, str]] = deque()
        self._short: list[int] = []  # the numbers of the first two short lines
        self._lines = dialect.first_line  # passed on so far
        self.last_cell = ""

    def take(self, line: Any) -> str:
        self._waiting.append((line.number, line.text))
        return "skip"

    @property
    def only_the_last_is_short(self) -> bool:
        return self._short == [self._lines]

    def _mended(self, number: int, text: str) -> Cells:
        separator, width, place = self._dialect.separator, self._width, f"line {number}"
        if is_comment([text]) or (text.startswith("#") and separator not in text):
            return [text] + [""] * (width - 1)
        try:
            cells = split_line(text, separator, strict="\n" in text or "\r" in text)
        except csv.Error:
            raise InputError(f"{place}, {text[:40]!r}, leaves a quotation mark open.") from None
        filled = [cell for cell in cells if cell.strip()]
        if len(cells) > width and separator in " \t" and len(filled) == width:
            if separator == "\t" and "".join(cells[width:]).strip():
                self._notes.add(_DOUBLED, place)
            return filled
        if "".join(cells[width:]).strip():
            raise InputError(
                f"{place}: {text[:60]!r} has {len(cells)} cells, not {width}. "
                f"Give {option('separator')} or mend it."
            )
        if len(cells) < self._named and len(filled) > 1:
            if len(apart := _apart(cells)) == width:
                self._notes.add(_RUN_TOGETHER, place)
                return apart
            self._notes.add(_SHORT, place)
            self._short = [*self._short, number][:2]
        return cells[:width] + [""] * (width - len(cells))

    def _with_waiting(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        places: list[int] = []
        rows: list[Cells] = []
        while self._waiting and self._waiting[0][0] <= self._lines + len(batch) + len(rows) + 1:
            number, text = self._waiting.popleft()
            places.append(number - self._lines - 1 - len(rows))
            rows.append(self._mended(number, text))
        self._lines += len(batch) + len(rows)
        if len(batch) + len(rows):
            self.last_cell = "" if len(batch) in places else batch.columns[-1][-1].as_py()
        if not rows:
            return batch
        mended = pl.DataFrame(rows, dict.fromkeys(batch.schema.names, pl.String), orient="row")
        order = np.insert(np.arange(len(batch)), places, len(batch) + np.arange(len(rows)))
        both = pl.concat([pl.DataFrame(batch), mended])[order]
        return both.to_arrow().cast(batch.schema).combine_chunks().to_batches()[0]

    def among(
        self, batches: Iterable[pa.RecordBatch], schema: pa.Schema
    ) -> Iterator[pa.RecordBatch]:
        yield from map(self._with_waiting, batches)
        if self._waiting:
            yield self._with_waiting(pa.record_batch([pa.nulls(0, f.type) for f in schema], schema))
