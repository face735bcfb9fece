"""The one parse of a text table: which columns are numbers, and those numbers, kept for later."""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from covey.kernels.tiles import Array
from covey.sources.scratch import ScratchFile
from covey.sources.threads import reduce_in_order
from covey.tables.numbers import Evidence, Mark, read_numbers
from covey.tables.pieces import TableFile
from covey.tables.table import Table

Reader = Callable[[], Iterable[Array]]
Marks = Mapping[str, Mark]  # the decimal mark of each column, in order


@dataclass(frozen=True)
class ParsedFile:
    evidence: dict[str, Evidence]
    chunks: list[tuple[int, Reader]]  # each with its number of rows

    def summary(self) -> tuple[dict[str, Evidence], int]:
        return self.evidence, sum(rows for rows, _ in self.chunks)


@dataclass(frozen=True)
class ParsedTable:
    marks: Marks  # of the columns that the chunks hold
    evidence: dict[str, Evidence]  # for every column asked about
    files: list[Any]  # each a ParsedFile or, on a cluster, a future of one
    lengths: list[int]


def parse_batch(
    batch: pa.RecordBatch, marks: Marks, file: str = "", start: int = 0
) -> tuple[Array, dict[str, Evidence]]:
    columns, evidence = np.empty((len(marks), batch.num_rows)), {}
    for row, (name, mark) in enumerate(marks.items()):
        numbers, evidence[name] = read_numbers(pl.Series(batch[name]), mark, file, start)
        columns[row] = numbers.to_numpy()
    return np.ascontiguousarray(columns.T), evidence


def _parse_file(file: TableFile, marks: Marks, keep: Callable[[Array], Reader]) -> ParsedFile:
    evidence, chunks, start = dict.fromkeys(marks, Evidence()), [], 0
    for batch in file.pieces[0].batches(list(marks)):
        if batch.num_rows:
            rows, found = parse_batch(batch, marks, file.location.name, start)
            evidence = {name: evidence[name] + found[name] for name in marks}
            chunks.append((len(rows), keep(rows)))
            start += len(rows)
    return ParsedFile(evidence, chunks)


def _in_memory(rows: Array) -> Reader:
    return functools.partial(list, [rows])


def _choose_marks(table: Table, evidence: Mapping[str, Evidence]) -> dict[str, Mark]:
    """A column's own cells decide its mark. Where they cannot, its neighbours' do."""
    numeric = {name: found for name, found in evidence.items() if found.mostly_numbers}
    shown = {found.mark for found in numeric.values() if found.mark}
    usual = shown.pop() if len(shown) == 1 else "."
    return {name: table.options.decimal or found.mark or usual for name, found in numeric.items()}


def require_clear_mark(table: Table, evidence: Mapping[str, Evidence], name: str) -> None:
    """Refuse to guess whether 1,234 is about one or about a thousand."""
    cell = evidence[name].two_faced
    if not cell or evidence[name].mark or table.options.decimal:
        return
    shown = {found.mark for found in evidence.values() if found.mostly_numbers and found.mark}
    # Files with decimal commas are seldom separated by commas, and most that have semicolons are.
    separator = table.files[0].pieces[0].dialect.separator  # type: ignore[attr-defined]
    if len(shown) != 1 and (separator == ";" or (separator != "," and "," in cell)):
        raise ValueError(
            f"Column {name!r} of {table.name} has {cell!r}, where the mark could be decimal or "
            "separate thousands. Name the decimal mark with --decimal."
        )


def parse_table(
    table: Table, columns: Sequence[str], readers: int, client: Any, on_rows: Callable[[int], None]
) -> ParsedTable:
    """Parse on `client`'s workers, which keep the numbers, or else here into a temporary file."""
    evidence = dict.fromkeys(columns, Evidence())
    for file in table.files:
        with contextlib.closing(file.pieces[0].batches(columns)) as batches:  # type: ignore[type-var]
            if first := next((batch for batch in batches if batch.num_rows), None):
                evidence = parse_batch(first, dict.fromkeys(columns, "."), file.location.name)[1]
                break
    marks = _choose_marks(table, evidence)
    while marks:
        files, summaries = _parse_files(table, marks, readers, client, on_rows)
        for name in marks:
            evidence[name] = sum((found[name] for found, _ in summaries), Evidence())
        # Only if later rows overturn what the first ones showed is a second parse needed.
        better = {**marks, **_choose_marks(table, evidence)}
        if all(
            better[n] == marks[n] or not (evidence[n].mark or evidence[n].two_faced) for n in marks
        ):
            return ParsedTable(marks, evidence, files, [rows for _, rows in summaries])
        marks = better
    return ParsedTable(marks, evidence, [], [])


def _parse_files(
    table: Table, marks: Marks, readers: int, client: Any, on_rows: Callable[[int], None]
) -> tuple[list[Any], list[tuple[dict[str, Evidence], int]]]:
    if client is not None:
        parse = functools.partial(_parse_file, marks=marks, keep=_in_memory)
        futures = client.map(parse, table.files, pure=False)
        return futures, client.gather(client.map(ParsedFile.summary, futures))

    scratch = ScratchFile(np.float64, len(marks))

    def keep(rows: Array) -> Reader:
        start = scratch.append(rows)
        on_rows(len(rows))
        return functools.partial(scratch.read, start, start + len(rows))

    files = reduce_in_order(
        lambda file: [_parse_file(file, marks, keep)], table.files, operator.iadd, threads=readers
    )
    return files, [file.summary() for file in files]
