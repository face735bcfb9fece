"""JSON Lines, or a JSON list of objects. Values become text cells, and inner objects columns."""

import codecs
import contextlib
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from covey.errors import InputError
from covey.io.arrow import as_batch, text_schema
from covey.io.dialect import TextOptions
from covey.io.limits import MAX_ROW_BYTES, require_few_columns, require_short_cells
from covey.io.locations import Location
from covey.io.segments import Segment, TableFile
from covey.io.text_blocks import HEAD_BYTES, detect_encoding, row_blocks, utf8_chunks
from covey.io.untidy.layout import is_comment, unique_names

_COMMENTS = re.compile(rb"\A(\s*(//|#|```).*\n)+")
_BEFORE_OBJECT = re.compile(r"\s*[\[,]\s*(?=\{)")


def _as_text(kind: Any) -> Any:
    """Read as text, a long id keeps its digits even among fractions."""
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _as_text(field.dtype) for field in kind.fields})
    return pl.String


def _flat(columns: list[pl.Series], prefix: str = "") -> Iterator[pl.Series]:
    for cells in columns:
        if cells.dtype == pl.Struct:
            yield from _flat(cells.struct.unnest().get_columns(), f"{prefix}{cells.name}.")
        else:
            yield cells.alias(prefix + cells.name)


def _frame(block: bytes) -> pl.DataFrame:
    found = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
    rows = pl.read_ndjson(block, schema={key: _as_text(kind) for key, kind in found.items()})
    columns: dict[str, pl.Series] = {}
    for cells in _flat(rows.get_columns()):  # "a.b" may be a key, and an inner one too.
        columns[cells.name] = cells.fill_null(columns.get(cells.name, cells))
    return pl.DataFrame(columns or None, height=rows.height)


def _strict_lines(block: bytes, lines_before: int) -> Iterator[bytes]:
    """Without comments and closing commas, and with the NaN that Python writes as text."""
    for number, line in enumerate(block.splitlines(), lines_before + 1):
        text = line.decode(errors="replace").strip().removesuffix(",")
        if not text or is_comment([text]):
            continue
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(text, parse_constant=str), dict):
                yield json.dumps(record).encode()
                continue
        raise InputError(
            f"line {number}, {text[:40]!r}, is not a JSON object. "
            "JSON Lines has one whole object on each line."
        )


def _listed_objects(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A JSON list as JSON Lines. Polars would hold all of it at once."""
    text, decode = "", json.JSONDecoder().raw_decode
    for chunk in codecs.iterdecode(chunks, "utf-8"):
        text, lines, end = text + chunk, [], 0
        with contextlib.suppress(ValueError, RecursionError):  # The next chunk has the rest.
            while before := _BEFORE_OBJECT.match(text, end):
                end = decode(text, before.end())[1]
                lines.append(text[before.end() : end].replace("\n", " ").replace("\r", " ") + "\n")
        if len(text := text[end:]) > MAX_ROW_BYTES:
            break
        yield "".join(lines).encode()
    if text.strip() != "]":
        raise InputError(f"in its JSON list, {text.strip()[:40]!r} is no object of up to 4 MB.")


def _frames(location: Location, encoding: str) -> Iterator[pl.DataFrame]:
    """With a column for each key that their rows have."""
    with location.open(seekable=False) as file:
        chunks, lines = utf8_chunks(file, encoding), 0
        start = _COMMENTS.sub(lambda found: b"\n" * found[0].count(b"\n"), next(chunks))
        chunks = itertools.chain([start], chunks)
        chunks = _listed_objects(chunks) if start.lstrip().startswith(b"[") else chunks
        for block in filter(bytes.strip, row_blocks(chunks)):
            try:
                yield _frame(block)
            except pl.exceptions.PolarsError:
                yield _frame(b"\n".join(_strict_lines(block, lines)))
            lines += block.count(b"\n")


@dataclass
class _Lines(Segment):
    location: Location
    encoding: str
    keys: dict[str, str]  # for each column's name
    n_rows: int = 0

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for frame in _frames(self.location, self.encoding):
            absent = pl.repeat("", frame.height, eager=True)
            cells = {name: frame.get_column(self.keys[name], default=absent) for name in columns}
            batch = as_batch(pl.DataFrame(cells).fill_null(""))
            with self.location.naming_failures():
                require_short_cells(batch)
            yield batch


def open_json_lines(location: Location, options: TextOptions) -> TableFile:
    """Reads the whole file, since any line may bring a new key."""
    seen: dict[str, None] = {}
    with location.open(seekable=False) as file:
        encoding = options.encoding or detect_encoding(file.read(HEAD_BYTES))
    for frame in _frames(location, encoding):
        seen |= dict.fromkeys(frame.columns)
        with location.naming_failures():
            require_few_columns(len(seen))
    if not seen:
        raise InputError(f"Cannot read {location.name}: it is empty.")
    keys = dict(zip(unique_names(list(seen)), seen, strict=True))
    return TableFile(location, text_schema(list(keys)), [_Lines(location, encoding, keys)])
