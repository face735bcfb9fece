"""JSON Lines, or a JSON list of objects. Values become text cells, and inner objects columns.

Polars finds the keys and parses the values, one block of lines at a time.
"""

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
from covey.tables.read.numbers import Mark, NumberEvidence, Numbers, read_numbers
from covey.tables.read.segments import CleanColumns, Segment, Spool, TableFile
from covey.tables.read.untidy.layout import unique_names
from covey.tables.spec import ReadOptions

_ESCAPE = re.compile(rb"(?i)\\(\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..))")
_KEY = re.compile(rb'"([^"]*)"\s*:')
_FIRST_BYTES = 2**14  # whose keys are taken for the file's until others turn up; a judgement
_SPARSE = 10  # cells for each value; a judgement
_BEFORE_OBJECT = re.compile(r"\s*[\[,]\s*(?=\{)")
_FRACTION = r"^-?\d+\.\d+([eE][-+]?\d+)?$"
_LARGEST_EXACT = 2**53  # of the whole numbers that a float holds


def _with_leaves(kind: Any, leaf: Callable[[Any], Any]) -> Any:
    """Return the type with `leaf` applied to every part that is not an object."""
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _with_leaves(field.dtype, leaf) for field in kind.fields})
    return leaf(kind)


def _flattened(columns: list[pl.Series], prefix: str = "") -> Iterator[pl.Series]:
    """Yield each column and, after an inner object, its own columns."""
    for cells in columns:
        yield cells.alias(prefix + cells.name)
        if cells.dtype == pl.Struct:
            yield from _flattened(cells.struct.unnest().get_columns(), f"{prefix}{cells.name}.")


def _require_table(rows: int, keys: int, values: int) -> None:
    require_few_columns(keys)
    if is_too_sparse(rows * keys, values):
        raise InputError(
            f"its {rows:,} objects have {keys:,} different keys, so that nearly every cell of "
            "the table would be empty. Keep only the keys that most objects have."
        )


def _number_or_text(kind: Any) -> Any:
    """Lists stay as their JSON, and whole numbers too long for 64 bits as their digits."""
    return kind if kind in (pl.Int64, pl.Float64) else pl.String


def _is_complete(columns: list[pl.Series], block: bytes) -> bool:
    """Return whether no key was passed over, by the count of colons, and no long id was rounded."""

    def count_in_texts(sought: str) -> int:
        texts = (cells for cells in columns if cells.dtype == pl.String)
        return sum(int(cells.str.count_matches(sought, literal=True).sum()) for cells in texts)

    n_values = sum(cells.count() for cells in columns)
    unexplained = count_byte(block, ":") - count_in_texts(":") - n_values
    if unexplained and unexplained != block.count(b"null") - count_in_texts("null"):
        return False
    floats = (cells for cells in columns if cells.dtype == pl.Float64)
    ends: list[Any] = [end for cells in floats for end in (cells.min(), cells.max()) if end]
    return all(abs(end) < _LARGEST_EXACT for end in ends)


class _BlockParser:
    """Finding every key takes longer than parsing, so the keys of earlier rows are tried first."""

    def __init__(self) -> None:
        self._schema: dict[str, Any] = {}
        self._keys: set[bytes] = set()  # at any depth

    def _learn_keys(self, block: bytes) -> None:
        # They are counted first, since Polars takes time in the square of their number.
        keys = _KEY.findall(block)
        self._keys.update(keys)
        _require_table(block.count(b"\n"), len(self._keys), len(keys))
        self._schema |= pl.scan_ndjson(block, infer_schema_length=None).collect_schema()

    def _read(
        self, block: bytes, leaf: Callable[[Any], Any], lenient: bool = False
    ) -> pl.DataFrame:
        schema = {key: _with_leaves(kind, leaf) for key, kind in self._schema.items()}
        return pl.read_ndjson(block, schema=schema, ignore_errors=lenient)

    def _with_numbers(self, block: bytes) -> pl.DataFrame | None:
        with contextlib.suppress(pl.exceptions.PolarsError):
            rows = self._read(block, _number_or_text)
            if _is_complete(list(_flattened(rows.get_columns())), block):
                return rows
        return None

    def _rows(self, block: bytes) -> pl.DataFrame:
        if not self._schema:
            first_lines = block[: block.find(b"\n", _FIRST_BYTES) + 1]
            self._learn_keys(first_lines or block)
        if count_byte(block, "\n") * len(self._keys) > _SPARSE * count_byte(block, ":"):
            self._learn_keys(block)  # It may refuse them, before they take any room.
        rows = self._with_numbers(block)
        if rows is None:
            self._learn_keys(block)
            rows = self._with_numbers(block)
        return self._read(block, lambda _: pl.String) if rows is None else rows

    def __call__(self, block: bytes) -> pl.DataFrame:
        """Return a column for each key. Text with stored fractions is a struct that marks them."""
        rows = self._rows(block)
        unquoted: list[pl.Series] = []
        columns: dict[str, pl.Series] = {}
        for at, cells in enumerate(_flattened(rows.get_columns())):
            if cells.dtype == pl.Struct:
                continue
            if cells.dtype == pl.String and (fractions := cells.str.contains(_FRACTION)).any():
                if not unquoted:
                    numbers = self._read(block, lambda _: pl.Float64, lenient=True)
                    unquoted = list(_flattened(numbers.get_columns()))
                stored = fractions & unquoted[at].is_not_null()
                if stored.any():
                    cells = pl.DataFrame({"text": cells, "stored": stored}).to_struct(cells.name)
            if cells.name in columns:  # "a.b" may be a key, and an inner one too.
                cells = _as_text(cells).fill_null(_as_text(columns[cells.name]))
            columns[cells.name] = cells
        return pl.DataFrame(columns or [{}] * rows.height)


def _as_text(cells: pl.Series, mark: Mark = ".") -> pl.Series:
    """Return the cells as text, with stored fractions written with the `mark`."""
    if cells.dtype == pl.Struct:
        text, stored = cells.struct.unnest()
        return text.str.replace(".", mark, literal=True).zip_with(stored, text).alias(cells.name)
    text = cells.cast(pl.String)
    if cells.dtype != pl.Float64:
        return text
    text = text.str.strip_suffix(".0")
    return text if mark == "." else text.str.replace(".", mark, literal=True)


def _quoted(cells: pl.Series) -> pl.Series:
    """Return the cells that are no stored fractions."""
    if cells.dtype == pl.Struct:
        text, stored = cells.struct.unnest()
        return text.filter(~stored)
    return cells if cells.dtype == pl.String else pl.Series(dtype=pl.String)


def _require_whole_characters(block: bytes, lines_before: int) -> None:
    """Refuse half of an emoji, in whose place Polars would put a zero byte."""
    if b"\\" not in block:
        return
    for escape in _ESCAPE.finditer(block):
        if escape["half"]:
            line = lines_before + block.count(b"\n", 0, escape.start()) + 1
            half = escape[0].decode()
            raise InputError(f"line {line} has {half}, which is half of a character. Delete it.")


def _whole_number(digits: str) -> int | str:
    """Return it as text if it may not fit in 64 bits, which Polars 1 refuses."""
    return int(digits) if len(digits) < len(str(2**63)) else digits


def _checked_lines(block: bytes, lines_before: int) -> Iterator[bytes]:
    """Refuse the first broken line, which Polars does not name. Python's NaN becomes text."""
    for number, line in enumerate(block.splitlines(), lines_before + 1):
        text = line.decode(errors="replace").strip()
        if not text:
            continue
        try:
            record = json.loads(text, parse_constant=str, parse_int=_whole_number)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"line {number}, {text[:40]!r}, is not a JSON object. "
                "JSON Lines has one whole object on each line."
            )
        yield json.dumps(record).encode()


def _list_as_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield a JSON list as JSON Lines. Polars would hold all of it at once."""
    decoder = json.JSONDecoder()
    text = ""
    for chunk in codecs.iterdecode(chunks, "utf-8"):
        text += chunk
        lines = []
        end = 0
        with contextlib.suppress(ValueError, RecursionError):  # The next chunk has the rest.
            while before := _BEFORE_OBJECT.match(text, end):
                _, end = decoder.raw_decode(text, before.end())
                lines.append(text[before.end() : end].replace("\n", " ").replace("\r", " ") + "\n")
        text = text[end:]
        if len(text) > MAX_ROW_BYTES:
            break
        yield "".join(lines).encode()
    if text.strip() != "]":
        raise InputError(f"in its JSON list, {text[:40]!r} starts no object of up to 4 MB.")


def _frames(location: Location, encoding: str) -> Iterator[pl.DataFrame]:
    """Yield the file's blocks, each with a column for every key that its rows have."""
    with location.open(seekable=False) as file:
        chunks = utf8_chunks(file, encoding)
        start = next(chunks)
        chunks = itertools.chain([start], chunks)
        if start.lstrip().startswith(b"["):
            chunks = _list_as_lines(chunks)
        parse = _BlockParser()
        lines = 0
        for block, _ in row_blocks(chunks):
            _require_whole_characters(block, lines)
            try:
                yield parse(block)
            except pl.exceptions.PolarsError:
                if checked := b"\n".join(_checked_lines(block, lines)):
                    yield parse(checked)
            lines += count_byte(block, "\n")


@dataclass
class _Lines(Segment):
    location: Location
    encoding: str
    keys: dict[str, str]  # for each column's name
    spooled: (
        list[Callable[[], pl.DataFrame]] | None
    )  # the parsed frames, which are far quicker to read
    marks: dict[str, Mark]  # of the columns that have stored fractions
    n_rows: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lines, (self.location, self.encoding, self.keys, None, self.marks)

    def _parsed(self) -> Iterator[pl.DataFrame]:
        if self.spooled is None:
            return _frames(self.location, self.encoding)
        return (read() for read in self.spooled)

    def quoted_numbers(self, names: list[str]) -> dict[str, NumberEvidence]:
        """Return how the text in these columns reads as numbers."""
        evidence = dict.fromkeys(names, NumberEvidence())
        for frame in self._parsed():
            for name in names:
                if self.keys[name] in frame and len(text := _quoted(frame[self.keys[name]])):
                    _, found = next(read_numbers([text.to_arrow()], Numbers()))
                    evidence[name] += found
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
        batch = {}
        for name in columns:
            cells = frame.get_column(self.keys[name], default=absent)
            stays_numbers = name in clean.types and cells.dtype.is_numeric()
            batch[name] = cells if stays_numbers else _as_text(cells, self.marks.get(name, "."))
        with self.location.naming_failures():
            return text_batch(pl.DataFrame(batch))


def _spooled(spool: Spool, frame: pl.DataFrame) -> Callable[[], pl.DataFrame]:
    n_texts = frame.height * frame.dtypes.count(pl.String())
    pointers = 16 * n_texts  # bytes, which Polars leaves out of its estimate
    if spool.may_hold(int(frame.estimated_size()) + pointers):
        return frame.clone
    read = spool.keep(frame.serialize())
    return lambda: pl.DataFrame.deserialize(io.BytesIO(read().data))


def open_json_lines(location: Location, options: ReadOptions, spool: Spool) -> TableFile:
    """Read the whole file, since any line may bring a new key."""
    seen: dict[str, None] = {}
    with_fractions: set[str] = set()
    with_text: set[str] = set()
    spooled = []
    n_rows = n_values = 0
    with location.open(seekable=False) as file:
        encoding = options.encoding or detect_encoding(file.read(HEAD_BYTES))
        for frame in one_ahead(_frames(location, encoding)):
            for cells in frame:
                seen[cells.name] = None
                n_values += cells.count()
                if cells.dtype in (pl.Float64, pl.Struct):
                    with_fractions.add(cells.name)
                if cells.dtype in (pl.String, pl.Struct):
                    with_text.add(cells.name)
            n_rows += frame.height
            _require_table(n_rows, len(seen), n_values)
            spooled.append(_spooled(spool, frame))
        if not seen:
            raise InputError("it is empty.")
    keys = dict(zip(unique_names(list(seen)), seen, strict=True))
    marks: dict[str, Mark] = {name: "." for name, key in keys.items() if key in with_fractions}
    segment = _Lines(location, encoding, keys, spooled, marks)
    if mixed := [name for name in marks if keys[name] in with_text]:
        for name, found in segment.quoted_numbers(mixed).items():
            marks[name] = found.mark_beside_stored(options.decimal)
    schema = text_schema(list(keys))
    return TableFile(location, schema, [segment], marks=marks, obeys=("encoding", "decimal"))
