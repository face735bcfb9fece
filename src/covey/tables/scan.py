"""Tables on disk or in a store, as rows of numbers that an estimator can be fitted on."""

import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from covey.kernels.tiles import Array
from covey.sources.base import UNWEIGHTED, LazyRows, Naming, Source
from covey.sources.budget import Budget
from covey.sources.memory import MemorySource
from covey.sources.parts import Part
from covey.sources.stream import StreamSource
from covey.tables.dialect import TextOptions
from covey.tables.locations import Paths
from covey.tables.numbers import Mark
from covey.tables.parsing import ParsedFile, Reader, parse_batch, parse_table, require_clear_mark
from covey.tables.pieces import is_numeric, side_by_side
from covey.tables.table import Table, open_table

Transform = Callable[[Array], Array]


def scan(
    path_or_glob: Paths,
    columns: Sequence[str] | None = None,
    *,
    memory: str | int | None = None,
    client: Any = None,
    storage_options: Mapping[str, Any] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: Mark | None = None,
    header: bool | None = None,
) -> "Scan":
    """Open Parquet, CSV or .npy files of any size, to pass to an estimator in place of X.

    Parameters
    ----------
    path_or_glob : str, path or list of them
        Files, folders, globs or URLs. Their rows follow one another, in the order of their names.
    columns : list of str, optional
        The columns to use. By default all that hold numbers, with a warning if some do not.
    memory : str or int, optional
        A limit on the process's memory, such as "500MB". Rows that fit are read only once.
    client : dask.distributed.Client, optional
        Have this cluster's workers read the files, which they must be able to reach.
    storage_options : dict, optional
        Passed to fsspec: credentials, an endpoint and the like.
    separator, encoding, decimal, header : optional
        How a text file was saved. By default each is worked out.
    """
    table = open_table(
        path_or_glob, TextOptions(separator, encoding, decimal, header), storage_options
    )
    rows = Scan(
        table, [columns] if isinstance(columns, str) else columns, Budget.of(memory), client
    )
    if rows.left_out:
        listed = ", ".join(f"{name!r} ({reason})" for name, reason in rows.left_out.items())
        warnings.warn(f"Left out {listed}. Pass `columns` to choose.", stacklevel=2)
    return rows


def _select(
    read: Reader, positions: list[int] | None, transform: Transform | None
) -> Iterator[Array]:
    for rows in read():
        chosen = rows if positions is None else rows.take(positions, axis=1)
        yield transform(chosen) if transform else chosen


def _chained(file: ParsedFile) -> Iterator[Array]:
    return itertools.chain.from_iterable(read() for _, read in file.chunks)


def _part(content: Any, positions: Any, transform: Any, *about: Any) -> Part:
    read = functools.partial(_chained, content) if isinstance(content, ParsedFile) else content
    return Part(functools.partial(_select, read, positions, transform), *about)


class Scan(LazyRows):
    """The numeric columns of a table. Made by `covey.scan`."""

    def __init__(
        self,
        table: Table,
        columns: Sequence[str] | None,
        budget: Budget,
        client: Any = None,
        ignore: Sequence[str] = (),
        on_rows: Callable[[int], None] | None = None,
    ) -> None:
        self.table, self._budget, self._client, self._on_rows = table, budget, client, on_rows
        for name in [*(columns or ()), *ignore]:
            if name not in table.schema.names:
                there = ", ".join(map(repr, table.schema.names[:20]))
                raise ValueError(f"{table.name} has no column {name!r}. It has {there}.")
        asked = [
            name for name in dict.fromkeys(columns or table.schema.names) if name not in ignore
        ]
        self.left_out: dict[str, str] = {}  # each with the reason
        # For each run of rows: its file's number, its length, and what reads it.
        self._runs: list[tuple[int, int, Any]] = []
        self._marks: dict[str, Mark] = {}
        self._positions: list[int] | None = None
        if table.format == "text":
            self._parse(asked)
        else:
            self._list_pieces(asked)
        if columns and self.left_out:
            name, reason = next(iter(self.left_out.items()))
            raise ValueError(f"Column {name!r} of {table.name} is {reason}.")
        self.shape = sum(rows for _, rows, _ in self._runs), len(self.columns)
        if not self.columns and set(self.left_out.values()) != {"empty"}:
            raise ValueError(f"{table.name} has no column of numbers to use.")
        if 0 in self.shape:
            raise ValueError(f"{table.name} has no rows.")
        single = all(table.schema.field(name).type == pa.float32() for name in self.columns)
        self.dtype = np.dtype(np.float32 if single else np.float64)
        self.feature_names = None if table.format == "npy" else self.columns

    def _list_pieces(self, asked: list[str]) -> None:
        for name in asked:
            if not is_numeric(kind := self.table.schema.field(name).type):
                self.left_out[name] = f"{kind}, not numbers"
        self.columns = [name for name in asked if name not in self.left_out]
        for number, file in enumerate(self.table.files):
            self._runs += [
                (number, p.n_rows, functools.partial(p.arrays, self.columns)) for p in file.pieces
            ]

    def _parse(self, asked: list[str]) -> None:
        on_rows = self._on_rows or (lambda count: None)
        parsed = parse_table(self.table, asked, self._budget.readers, self._client, on_rows)
        for name, evidence in parsed.evidence.items():
            if not evidence.filled:
                self.left_out[name] = "empty"
            elif not evidence.mostly_numbers:
                self.left_out[name] = "text"
            elif (misfits := evidence.misfits(parsed.marks[name])).count:
                raise ValueError(
                    f"Column {name!r} holds numbers but also {misfits.first}. "
                    "Mend such cells, or leave the column out."
                )
            else:
                require_clear_mark(self.table, parsed.evidence, name)
                self._marks[name] = parsed.marks[name]
        self.columns = list(self._marks)
        if len(self.columns) < len(parsed.marks):
            self._positions = [at for at, name in enumerate(parsed.marks) if name in self._marks]
        for number, (file, rows) in enumerate(zip(parsed.files, parsed.lengths, strict=True)):
            runs = file.chunks if isinstance(file, ParsedFile) else [(rows, file)] * bool(rows)
            self._runs += [(number, length, content) for length, content in runs]

    def __repr__(self) -> str:
        return f"<scan of {self.table.name}: {self.shape[0]:,} rows, {self.shape[1]} columns>"

    @property
    def streams(self) -> bool:
        """Whether the rows are read again for each pass, and not held in this process."""
        row_bytes = self.shape[1] * self.dtype.itemsize
        return self._client is not None or not self._budget.holds(self.shape[0], row_bytes)

    def numbers(self, batch: pa.RecordBatch) -> Array:
        """The rows that a batch of the table's cells stands for."""
        if self._marks:
            return parse_batch(batch, self._marks)[0]
        return side_by_side(batch.select(self.columns)).astype(self.dtype, copy=False)

    def source(
        self, k: int, weights: Array | None, transform: Transform | None = None, load: bool = True
    ) -> Source:
        """The rows, each array of them put through `transform`; in memory if they fit."""
        if weights is not None:
            weights = np.asarray(weights)
        file_starts: dict[int, int] = {}
        about, start = [], 0
        for number, rows, content in self._runs:
            name = self.table.files[number].location.name
            naming = Naming(self.columns, name, file_starts.setdefault(number, start))
            share = UNWEIGHTED if weights is None else weights[start : start + rows].copy()
            about.append(
                (content, self._positions, transform, start, rows, self.dtype, share, naming)
            )
            start += rows
        if self._client is not None:
            from covey.sources.cluster import ClusterSource, delay

            return ClusterSource(
                self._client,
                [delay(_part, *arguments) for arguments in about],
                [rows for _, rows, _ in self._runs],
                self.shape[1],
                self.dtype,
                start if weights is None else float(weights.sum()),
                k,
                hold=self.table.format == "text",
                on_rows=self._on_rows,
            )
        parts = [_part(*arguments) for arguments in about]
        stream = StreamSource(parts, self.shape[1], k, self._budget, self._on_rows)
        if self.streams or not load:
            return stream
        return MemorySource(stream.load(), weights, k, self.columns)
