"""JSON Lines, or a JSON list of objects. Values become text cells, and inner objects columns.

The readers of Polars and Arrow are not used: they respell or round numbers, so that a cell could
not be written back as it was, and Polars refuses the NaN that Python writes.
"""

import contextlib
import io
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import polars as pl
import pyarrow as pa

from covey.errors import InputError
from covey.io.arrow import as_text, text_schema
from covey.io.dialect import HEAD_BYTES, TextOptions, first_lines
from covey.io.limits import (
    LONG_ROW,
    MAX_COLUMNS,
    MAX_ROW_BYTES,
    require_few_columns,
    require_short_cells,
)
from covey.io.locations import Location
from covey.io.segments import Segment, TableFile
from covey.io.spool import Spool
from covey.io.untidy.layout import is_comment, unique_names
from covey.kernels.tiles import Array

Record = dict[str, Any]

_BATCH_ROWS = 2**11  # a judgement
# Numbers arrive as bytes, which keeps their spelling and tells them from strings.
_decode = json.JSONDecoder(
    parse_float=str.encode, parse_int=str.encode, parse_constant=str.encode
).decode


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, dict):
        pairs = (f"{_written(key)}: {_written(inner)}" for key, inner in value.items())
        return f"{{{', '.join(pairs)}}}"
    return value.decode() if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else _written(value)


def _columns(records: list[Record], prefix: str = "") -> Iterator[tuple[str, pl.Series]]:
    keys: Record = {}
    for record in records:
        keys |= record
    require_few_columns(len(keys))
    for key in keys:
        values = list(map(dict.get, records, itertools.repeat(key)))
        kinds = set(map(type, values)) - {type(None)}
        if dict in kinds:
            inner = [value if isinstance(value, dict) else {} for value in values]
            yield from _columns(inner, f"{prefix}{key}.")
            values = [None if isinstance(value, dict) else value for value in values]
        if kinds == {bytes}:
            yield prefix + key, pl.Series(values, dtype=pl.Binary).cast(pl.String)
        elif kinds != {dict}:
            cells = values if kinds == {str} else list(map(_cell, values))
            yield prefix + key, pl.Series(cells, dtype=pl.String)


def _list_of_objects(text: str) -> list[Record]:
    with contextlib.suppress(RecursionError):
        if set(map(type, records := _decode(text))) <= {dict}:
            return records
    raise InputError("it is a JSON list, but not of objects.")


def _data_in(line: str) -> str:
    """Nothing, if the line is blank or a comment."""
    bare = line.strip("\ufeff \t\r\n")
    return bare if bare.startswith("{") or not is_comment([bare]) else ""


def _objects(lines: list[str], first_number: int) -> list[Record]:
    """Decoded as one list, which is twice as quick. Halving finds a line that spoils it."""
    filled = [bare.removesuffix(",") for bare in map(_data_in, lines) if bare]
    with contextlib.suppress(ValueError):
        if len(records := _list_of_objects("[" + ",\n".join(filled) + "]")) == len(filled):
            return records
    if half := len(lines) // 2:
        return _objects(lines[:half], first_number) + _objects(lines[half:], first_number + half)
    raise InputError(
        f"line {first_number}, {_data_in(lines[0])[:40]!r}, is not a JSON object. "
        "JSON Lines has one whole object on each line."
    )


def _in_batches(records: list[Record]) -> Iterator[list[Record]]:
    """Every row of a batch gets a cell for each key that any has, so none may be long."""
    return (records[at : at + 2 * _BATCH_ROWS] for at in range(0, len(records), 2 * _BATCH_ROWS))


def _records(file: IO[bytes], encoding: str) -> Iterator[list[Record]]:
    """Some at a time."""
    text, number = io.TextIOWrapper(file, encoding), 1
    while (begun := text.readline(MAX_ROW_BYTES)) and not _data_in(begun):
        number += 1
    if _data_in(begun).startswith("["):
        yield from _in_batches(_list_of_objects(begun.lstrip("\ufeff") + text.read()))
        return
    size = _BATCH_ROWS * len(begun)
    while block := begun + text.read(min(size, MAX_ROW_BYTES)) + text.readline(MAX_ROW_BYTES):
        lines = block.removesuffix("\n").split("\n")
        if max(map(len, lines)) >= MAX_ROW_BYTES:
            raise InputError(LONG_ROW)
        yield from _in_batches(_objects(lines, number))
        begun, number, size = "", number + len(lines), _BATCH_ROWS * len(block) // len(lines)


def _frames(location: Location, encoding: str) -> Iterator[pl.DataFrame]:
    """With a column for each key that their rows have."""
    with location.open(seekable=False) as file:
        for records in _records(file, encoding):
            columns: dict[str, pl.Series] = {}
            for key, cells in _columns(records):  # "a.b" may be a key, and an inner one too.
                columns[key] = cells.fill_null(columns[key]) if key in columns else cells
            yield pl.DataFrame(columns or None, height=len(records))


@dataclass
class _Lines(Segment):
    location: Location
    encoding: str
    keys: dict[str, str]  # for each column's name
    stored: list[Callable[[], Array]] | None  # the decoded frames, which are far quicker to read
    n_rows: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lines, (self.location, self.encoding, self.keys, None)

    def _decoded(self) -> Iterator[pl.DataFrame]:
        if self.stored is None:
            return _frames(self.location, self.encoding)
        return (pl.DataFrame.deserialize(io.BytesIO(read().data)) for read in self.stored)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        schema = text_schema(columns)
        for frame in self._decoded():
            absent = pl.repeat("", frame.height, eager=True)
            cells = [frame.get_column(self.keys[name], default=absent) for name in columns]
            batch = pa.record_batch([as_text(c.to_arrow()) for c in cells], columns).cast(schema)
            with self.location.naming_failures():
                require_short_cells(batch)
            yield batch


def open_json_lines(location: Location, options: TextOptions, spool: Spool) -> TableFile:
    """Reads the whole file, since any line may bring a new key."""
    with location.open(seekable=False) as file:
        encoding, _ = first_lines(file.read(HEAD_BYTES), options)
    seen: dict[str, None] = {}
    stored = []
    for frame in _frames(location, encoding):
        seen |= dict.fromkeys(frame.columns)
        if len(seen) > MAX_COLUMNS:
            break
        stored.append(spool.keep(frame.serialize()))
    with location.naming_failures():
        require_few_columns(len(seen))
        if not seen:
            raise InputError("it is empty.")
    keys = dict(zip(unique_names(list(seen)), seen, strict=True))
    return TableFile(location, text_schema(list(keys)), [_Lines(location, encoding, keys, stored)])
