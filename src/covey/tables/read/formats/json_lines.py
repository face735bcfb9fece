"""JSON Lines, or a JSON list of objects. Values become text cells, and inner objects columns."""

import codecs
import contextlib
import io
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.sources.threads import one_ahead
from covey.errors import InputError
from covey.tables.read.arrow import text_batch, text_schema
from covey.tables.read.formats.text_blocks import (
    HEAD_BYTES,
    count_byte,
    detect_encoding,
    row_blocks,
    utf8_chunks,
)
from covey.tables.read.limits import MAX_ROW_BYTES, is_too_sparse, require_few_columns
from covey.tables.read.locations import Location
from covey.tables.read.numbers import Mark, NumberEvidence, read_numbers
from covey.tables.read.segments import CleanColumns, Segment, TableFile
from covey.tables.read.spool import Spool
from covey.tables.read.untidy.layout import is_comment, unique_names
from covey.tables.spec import ReadOptions

_COMMENTS = re.compile(rb"\A(\s*(//|#|```).*\n)+")
_KEY = re.compile(rb'"([^"]*)"\s*:')
_ESCAPE = re.compile(rb"(?i)\\(\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..))")
_FIRST_BYTES = 2**14  # whose keys are taken for the file's until others turn up; a judgement
_SPARSE = 10  # cells for each value; a judgement
_FRACTION = r"^-?\d+\.\d+([eE][-+]?\d+)?$"
_BEFORE_OBJECT = re.compile(r"\s*[\[,]\s*(?=\{)")


def _scalar(kind: Any, numbers: bool, others: Any = pl.String) -> Any:
    """Lists stay as their JSON, and whole numbers too long for 64 bits as their digits."""
    if isinstance(kind, pl.Struct):
        return pl.Struct({f.name: _scalar(f.dtype, numbers, others) for f in kind.fields})
    return kind if numbers and kind in (pl.Int64, pl.Float64) else others


def _flat(columns: list[pl.Series], prefix: str = "") -> Iterator[pl.Series]:
    """Each inner object, and then its columns."""
    for cells in columns:
        yield cells.alias(prefix + cells.name)
        if cells.dtype == pl.Struct:
            yield from _flat(cells.struct.unnest().get_columns(), f"{prefix}{cells.name}.")


def _matches(texts: list[pl.Series], sought: str) -> int:
    return sum(int(cells.str.count_matches(sought, literal=True).sum()) for cells in texts)


def _holds_all(columns: list[pl.Series], block: bytes) -> bool:
    """Whether no key was passed over, by the count of colons, and no long id was rounded."""
    values = sum(cells.count() for cells in columns)
    unexplained = count_byte(block, ":") - values
    texts = [cells for cells in columns if cells.dtype == pl.String]
    unexplained -= _matches(texts, ":")
    if unexplained:
        unexplained -= block.count(b"null") - _matches(texts, "null")
    floats = (cells for cells in columns if cells.dtype == pl.Float64)
    ends: list[Any] = [end for cells in floats for end in (cells.min(), cells.max()) if end]
    return not unexplained and all(abs(end) < 2**53 for end in ends)


def _require_table(rows: int, keys: int, values: int) -> None:
    require_few_columns(keys)
    if is_too_sparse(rows * keys, values):
        raise InputError(
            f"its {rows:,} objects have {keys:,} different keys, so that nearly every cell of "
            "the table would be empty. Keep only the keys that most objects have."
        )


class _Parser:
    """Finding every key takes longer than parsing, so the keys of earlier rows are tried first."""

    def __init__(self) -> None:
        self._schema: dict[str, Any] = {}
        self._keys: set[bytes] = set()  # at any depth

    def _read(self, block: bytes, numbers: bool) -> tuple[int, list[pl.Series]]:
        schema = {key: _scalar(kind, numbers) for key, kind in self._schema.items()}
        rows = pl.read_ndjson(block, schema=schema)
        return rows.height, list(_flat(rows.get_columns()))

    def _learn(self, block: bytes) -> None:
        keys = _KEY.findall(block)
        self._keys.update(keys)
        _require_table(block.count(b"\n"), len(self._keys), len(keys))
        self._schema |= pl.scan_ndjson(block, infer_schema_length=None).collect_schema()

    def _columns(self, block: bytes) -> tuple[int, list[pl.Series]]:
        if not self._schema:
            self._learn(block[: block.find(b"\n", _FIRST_BYTES) + 1] or block)
        if count_byte(block, "\n") * len(self._keys) > _SPARSE * count_byte(block, ":"):
            self._learn(block)  # It may refuse them, before they take any room.
        if found := self._with_numbers(block):
            return found
        self._learn(block)
        return self._with_numbers(block) or self._read(block, numbers=False)

    def _with_numbers(self, block: bytes) -> tuple[int, list[pl.Series]] | None:
        with contextlib.suppress(pl.exceptions.PolarsError):
            height, columns = self._read(block, numbers=True)
            if _holds_all(columns, block):
                return height, columns
        return None

    def _flagging_fractions(self, found: list[pl.Series], block: bytes) -> Iterator[pl.Series]:
        """Without inner objects. Text with stored fractions in it becomes a struct of both."""
        numbers: list[pl.Series] = []
        for at, cells in enumerate(found):
            if cells.dtype == pl.String and (alike := cells.str.contains(_FRACTION)).any():
                numbers = numbers or self._only_numbers(block)
                if (stored := alike & numbers[at].is_not_null()).any():
                    yield pl.DataFrame({"text": cells, "stored": stored}).to_struct(cells.name)
                    continue
            if cells.dtype != pl.Struct:
                yield cells

    def _only_numbers(self, block: bytes) -> list[pl.Series]:
        """What was written in quotes is null."""
        schema = {key: _scalar(kind, False, pl.Float64) for key, kind in self._schema.items()}
        return list(_flat(pl.read_ndjson(block, schema=schema, ignore_errors=True).get_columns()))

    def __call__(self, block: bytes) -> pl.DataFrame:
        height, found = self._columns(block)
        columns: dict[str, pl.Series] = {}
        for cells in self._flagging_fractions(found, block):
            if cells.name in columns:  # "a.b" may be a key, and an inner one too.
                cells = _text(cells).fill_null(_text(columns[cells.name]))
            columns[cells.name] = cells
        return pl.DataFrame(columns) if columns else pl.DataFrame([{}] * height)


def _text(cells: pl.Series, mark: Mark = ".") -> pl.Series:
    """Stored fractions are written with the `mark`."""
    if cells.dtype == pl.Struct:
        text, stored = cells.struct.unnest()
        return text.str.replace(".", mark, literal=True).zip_with(stored, text).alias(cells.name)
    text = cells.cast(pl.String)
    if cells.dtype != pl.Float64:
        return text
    text = text.str.strip_suffix(".0")
    return text if mark == "." else text.str.replace(".", mark, literal=True)


def _quoted(cells: pl.Series) -> pl.Series:
    """Without the stored fractions."""
    if cells.dtype == pl.Struct:
        text, stored = cells.struct.unnest()
        return text.filter(~stored)
    return cells if cells.dtype == pl.String else pl.Series(dtype=pl.String)


def _require_whole_characters(block: bytes, lines_before: int) -> None:
    """Polars would put a zero byte in the place of half an emoji."""
    for escape in _ESCAPE.finditer(block) if b"\\" in block else ():
        if escape["half"]:
            line = lines_before + block.count(b"\n", 0, escape.start()) + 1
            half = escape[0].decode()
            raise InputError(f"line {line} has {half}, which is half of a character. Delete it.")


def _whole(digits: str) -> int | str:
    """As text if it may not fit in 64 bits, which Polars 1 refuses."""
    return int(digits) if len(digits) < len(str(2**63)) else digits


def _strict_lines(block: bytes, lines_before: int) -> Iterator[bytes]:
    """Without comments and closing commas, and with the NaN that Python writes as text."""
    for number, line in enumerate(block.splitlines(), lines_before + 1):
        text = line.decode(errors="replace").strip().removesuffix(",")
        if not text or is_comment([text]):
            continue
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(text, parse_constant=str, parse_int=_whole), dict):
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
        raise InputError(f"in its JSON list, {text[:40]!r} starts no object of up to 4 MB.")


def _frames(location: Location, encoding: str) -> Iterator[pl.DataFrame]:
    """With a column for each key that their rows have."""
    with location.open(seekable=False) as file:
        chunks, lines = utf8_chunks(file, encoding), 0
        start = _COMMENTS.sub(lambda found: b"\n" * found[0].count(b"\n"), next(chunks))
        chunks = itertools.chain([start], chunks)
        chunks = _listed_objects(chunks) if start.lstrip().startswith(b"[") else chunks
        parse = _Parser()
        for block, _ in row_blocks(chunks):
            _require_whole_characters(block, lines)
            try:
                yield parse(block)
            except pl.exceptions.PolarsError:
                if strict := b"\n".join(_strict_lines(block, lines)):
                    yield parse(strict)
            lines += count_byte(block, "\n")


@dataclass
class _Lines(Segment):
    location: Location
    encoding: str
    keys: dict[str, str]  # for each column's name
    stored: list[Callable[[], Array]] | None  # the parsed frames, which are far quicker to read
    marks: dict[str, Mark]  # of the columns that have stored fractions
    n_rows: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lines, (self.location, self.encoding, self.keys, None, self.marks)

    def _parsed(self) -> Iterator[pl.DataFrame]:
        if self.stored is None:
            return _frames(self.location, self.encoding)
        return (pl.DataFrame.deserialize(io.BytesIO(read().data)) for read in self.stored)

    def quoted_numbers(self, names: list[str]) -> dict[str, NumberEvidence]:
        """How the text in these columns reads."""
        evidence = dict.fromkeys(names, NumberEvidence())
        for frame in self._parsed() if names else ():
            for name in (name for name in names if self.keys[name] in frame):
                if len(text := _quoted(frame[self.keys[name]])):
                    evidence[name] += next(read_numbers([text.to_arrow()], "."))[1]
        return evidence

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return self.typed_batches(columns, CleanColumns())

    def first_rows(self, columns: Sequence[str], wanted: int) -> pa.RecordBatch | None:
        with contextlib.closing(frame for frame in self._parsed() if frame.height) as frames:
            first = next(frames, None)
        return None if first is None else self._batch(first.head(wanted), columns, CleanColumns())

    def typed_batches(
        self, columns: Sequence[str], clean: CleanColumns
    ) -> Iterator[pa.RecordBatch]:
        return (self._batch(frame, columns, clean) for frame in self._parsed())

    def _batch(
        self, frame: pl.DataFrame, columns: Sequence[str], clean: CleanColumns
    ) -> pa.RecordBatch:
        absent = pl.repeat("", frame.height, eager=True)
        cells = {name: frame.get_column(self.keys[name], default=absent) for name in columns}
        for name, own in cells.items():
            if not (name in clean.types and own.dtype.is_numeric()):
                cells[name] = _text(own, self.marks.get(name, "."))
        with self.location.naming_failures():
            return text_batch(pl.DataFrame(cells))


def open_json_lines(location: Location, options: ReadOptions, spool: Spool) -> TableFile:
    """Reads the whole file, since any line may bring a new key."""
    seen, stored, rows, values = dict[str, None](), [], 0, 0
    fractional, worded = set[str](), set[str]()
    with location.open(seekable=False) as file:
        encoding = options.encoding or detect_encoding(file.read(HEAD_BYTES))
        for frame in one_ahead(_frames(location, encoding)):
            seen |= dict.fromkeys(frame.columns)
            fractional.update(c.name for c in frame if c.dtype in (pl.Float64, pl.Struct))
            worded.update(c.name for c in frame if c.dtype in (pl.String, pl.Struct))
            rows, values = rows + frame.height, values + sum(cells.count() for cells in frame)
            _require_table(rows, len(seen), values)
            stored.append(spool.keep(frame.serialize()))
        if not seen:
            raise InputError("it is empty.")
    keys = dict(zip(unique_names(list(seen)), seen, strict=True))
    marks: dict[str, Mark] = {name: "." for name, key in keys.items() if key in fractional}
    segment = _Lines(location, encoding, keys, stored, marks)
    mixed = segment.quoted_numbers([name for name in marks if keys[name] in worded])
    for name, found in mixed.items():
        segment.marks[name] = found.mark_beside_stored(options.decimal)
    obeys = ("encoding", "decimal")
    return TableFile(location, text_schema(list(keys)), [segment], marks=segment.marks, obeys=obeys)
