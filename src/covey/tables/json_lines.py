"""JSON Lines, or a JSON list of objects. Values become text cells, and inner objects columns."""

import io
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from covey.tables.dialect import HEAD_BYTES, TextOptions, first_lines
from covey.tables.layout import is_comment, unique_names
from covey.tables.limits import (
    LONG_ROW,
    MAX_COLUMNS,
    MAX_ROW_BYTES,
    require_few_columns,
    require_short_cells,
)
from covey.tables.locations import Location
from covey.tables.pieces import Piece, TableFile, text_schema

_BATCH_CELLS = 2**18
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


def _flat(record: Mapping[str, Any], prefix: str = "") -> dict[str, str | None]:
    cells: dict[str, str | None] = {}
    for key, value in record.items():
        if isinstance(value, bytes):
            cells[prefix + key] = value.decode()
        elif value is None or isinstance(value, str):
            cells[prefix + key] = value
        elif isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{key}.")
        else:
            cells[prefix + key] = _written(value)
    return cells


def _object(line: str, number: int) -> dict[str, str | None]:
    try:
        return _flat(_decode(line.removesuffix(",")))
    except (ValueError, AttributeError, RecursionError):
        raise ValueError(
            f"line {number}, {line[:40]!r}, is not a JSON object. "
            "JSON Lines has one whole object on each line."
        ) from None


def _list_of_objects(text: str) -> Iterator[dict[str, str | None]]:
    try:
        yield from map(_flat, _decode(text))
    except (AttributeError, RecursionError):
        raise ValueError("it is a JSON list, but not of objects.") from None


def _records(location: Location, encoding: str) -> Iterator[dict[str, str | None]]:
    with location.open(seekable=False) as file:
        text, begun = io.TextIOWrapper(file, encoding), False
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES), ""), 1):
            bare = line.strip("\ufeff \t\r\n")
            if not begun and bare.startswith("["):
                yield from _list_of_objects(line.lstrip("\ufeff") + text.read())
            elif len(line) == MAX_ROW_BYTES:
                raise ValueError(LONG_ROW)
            elif bare and not is_comment([bare]):
                begun = True
                yield _object(bare, number)


@dataclass
class _Lines(Piece):
    location: Location
    encoding: str
    keys: dict[str, str]  # for each column's name
    n_rows: int = 0

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        records, schema = _records(self.location, self.encoding), text_schema(columns)
        keys = [self.keys[name] for name in columns]
        while some := list(itertools.islice(records, _BATCH_CELLS // len(self.keys))):
            cells = (
                pl.Series([row.get(key) or "" for row in some], dtype=pl.String) for key in keys
            )
            batch = pa.record_batch([column.to_arrow() for column in cells], columns).cast(schema)
            with self.location.naming_failures():
                require_short_cells(batch)
            yield batch


def open_json_lines(location: Location, options: TextOptions) -> TableFile:
    """Reads the whole file, since any line may bring a new key."""
    with location.open(seekable=False) as file:
        encoding, _ = first_lines(file.read(HEAD_BYTES), options)
    seen: dict[str, Any] = {}
    for record in _records(location, encoding):
        seen |= record
        if len(seen) > MAX_COLUMNS:
            break
    with location.naming_failures():
        require_few_columns(len(seen))
        if not seen:
            raise ValueError("it is empty.")
    keys = dict(zip(unique_names(list(seen)), seen, strict=True))
    return TableFile(location, text_schema(list(keys)), [_Lines(location, encoding, keys)])
