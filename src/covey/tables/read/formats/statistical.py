"""SPSS and Stata files, with what their dictionaries declare."""

import codecs
import functools
import math
import re
import struct
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any, Self, get_args

import polars as pl
import pyarrow as pa

from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.formats.statistical_cells import Decoder, labels_of, time_decoder
from covey.tables.read.locations import Location
from covey.tables.read.segments import MemorySegment, TableFile
from covey.tables.read.variables import Code, Measure, Variable, code_text
from covey.wording import option

# While a file is read, each cell is a Python object, and text is copied several times. Measured.
_CELL_BYTES = 56
_TEXT_CELL_BYTES = 128
_TEXT_COPIES = 4
_SAMPLE_CELLS = 2**16  # to judge the length of the texts by; a judgement
_STRAYS = 0.1  # of a labelled column's rows may have a code without a label; a judgement
# Stata's releases before 13 start with their number, the byte order and a 1.
STARTS = re.compile(rb"(?P<sav>\$FL[23])|(?P<dta><stata_dta>|[\x68-\x73][\x01\x02]\x01)")


class _DecodedSegment(MemorySegment):
    """Holds the stored numbers, which take far less memory than their labels."""

    def __init__(self, cells: pa.Table, decoders: Mapping[str, Decoder]) -> None:
        super().__init__(cells)
        self._decoders = decoders

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cells, self._decoders)

    def decoded(self, name: str, cells: pa.Array) -> pa.Array:
        if name not in self._decoders:
            return cells
        decoded = self._decoders[name](pl.Series(cells))
        return decoded.to_arrow(compat_level=pl.CompatLevel.oldest())

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for batch in super().batches(columns):
            yield pa.record_batch(list(map(self.decoded, columns, batch.columns)), list(columns))


@dataclass(frozen=True, kw_only=True)
class CodedFile(TableFile):
    """A file whose columns can be read as they are stored, or as the labels or dates they mean."""

    stored: pa.Table
    time_decoders: Mapping[str, Decoder]
    decoded: frozenset[str]  # the columns that its segments give as labels or dates
    fully_labelled: frozenset[str]  # in which every row's code has a label

    @property
    def decodable(self) -> set[str]:
        labelled = (name for name, variable in self.variables.items() if variable.value_labels)
        return {*labelled, *self.time_decoders}

    def _decoder(self, name: str) -> Decoder:
        labels = self.variables[name].value_labels
        return self.time_decoders.get(name) or functools.partial(labels_of, labels)

    def decoding(self, names: Collection[str]) -> Self:
        """Return the file with these columns decoded, and the others as they are stored."""
        decoders = {name: self._decoder(name) for name in self.variables if name in names}
        segment = _DecodedSegment(self.stored, decoders)
        schema = pa.schema(
            (field.name, segment.decoded(field.name, pa.nulls(1, field.type)).type)
            for field in self.stored.schema
        )
        return replace(self, schema=schema, segments=[segment], decoded=frozenset(names))


def _unlabelled(codes: pl.Series, labels: Mapping[Code, str]) -> list[int]:
    """Return the number of rows at each code that has no label."""
    counts = codes.drop_nulls().alias("code").value_counts()
    return [count for code, count in counts.iter_rows() if code not in labels]


def _are_answers(labels: Mapping[Code, str], unlabelled: list[int], n_filled: int) -> bool:
    """Return whether the labels name a column's values, and not just some of its numbers.

    A dictionary does not tell "1 Yes, 5 No" from the ends of a scale, so the rows must. A few stray
    codes change nothing.
    """
    digits = {code: label.strip() for code, label in labels.items() if label.strip().isdecimal()}
    if len(digits) > 1 and all(code_text(code) == label for code, label in digits.items()):
        return False  # as on a scale from 0 to 10
    return len(unlabelled) < len(labels) and sum(unlabelled) <= max(2, _STRAYS * n_filled)


def _value_labels(given: Mapping[Any, str], is_text: bool) -> dict[Code, str]:
    """Stata also labels its missing values .a to .z, and a scale's middle steps may have a dot."""
    codes = sorted(code for code in given if isinstance(code, str) == is_text)
    return {
        code: given[code] if re.search(r"\w", given[code]) else code_text(code) for code in codes
    }


def _variables(frame: pl.DataFrame, about: Any, weight: str | None) -> dict[str, Variable]:
    # SPSS makes every column nominal or a scale by itself, but only a person makes one ordinal.
    measures = about.variable_measure if "ordinal" in about.variable_measure.values() else {}
    variables = {}
    for name, kind in frame.schema.items():
        label = " ".join((about.column_names_to_labels.get(name) or "").split())
        measure = measures.get(name)
        variables[name] = Variable(
            label=label if label and label != name else None,
            value_labels=_value_labels(
                about.variable_value_labels.get(name, {}), kind == pl.String
            ),
            measure=measure if measure in get_args(Measure) else None,
            is_weight=name == weight,
        )
    return variables


def _weight_position(file: IO[bytes]) -> int | None:
    """Return which of an SPSS file's numeric columns is its weight. pyreadstat does not tell.

    The layout is that of "File Header Record" and "Variable Record" in PSPP's developers' guide.
    """
    file.seek(0)
    header = file.read(176)
    order = "<" if header[64] else ">"  # The layout code is 2 or 3, in the file's byte order.
    (weight_index,) = struct.unpack_from(f"{order}i", header, 76)
    numeric_before = 0
    for index in range(1, weight_index + 1):  # A long string has several records.
        record, width, has_label, n_missing = struct.unpack_from(f"{order}4i", file.read(32))
        if record != 2:
            break
        if index == weight_index:
            return None if width else numeric_before
        if has_label:
            (length,) = struct.unpack(f"{order}i", file.read(4))
            file.read(4 * math.ceil(length / 4))
        file.read(8 * abs(n_missing))
        if not width:
            numeric_before += 1
    return None


def _coded_file(
    location: Location, frame: pl.DataFrame, about: Any, weight: str | None
) -> CodedFile:
    variables = _variables(frame, about, weight)
    time_decoders = {}
    answers = set()
    fully_labelled = set()
    columns = []
    for cells in frame:
        name = cells.name
        labels = variables[name].value_labels
        if cells.dtype == pl.Null:
            cells = cells.cast(pl.Float64)
        decoder = time_decoder(about.original_variable_types.get(name) or "")
        if decoder and cells.dtype.is_numeric():
            time_decoders[name] = decoder
        elif labels:
            unlabelled = _unlabelled(cells, labels)
            if _are_answers(labels, unlabelled, cells.count()):
                answers.add(name)
            if not unlabelled:
                fully_labelled.add(name)
            if cells.dtype.is_float() and ((cells % 1 == 0) & (cells.abs() < 2**53)).all():
                cells = cells.cast(pl.Int64)
        columns.append(cells)
    stored = pl.DataFrame(columns).to_arrow()
    file = CodedFile(
        location,
        stored.schema,
        [],
        variables=variables,
        obeys=("encoding", "decimal"),
        stored=stored,
        time_decoders=time_decoders,
        decoded=frozenset({*answers, *time_decoders}),
        fully_labelled=frozenset(fully_labelled),
    )
    return file.decoding(file.decoded)


def _bytes_to_read(read: Callable[..., Any]) -> int:
    """Estimate the memory from the number of cells, since a compressed size says little."""
    _, about = read(metadataonly=True)
    rows = about.number_rows
    if rows is None:  # Some writers do not go back to fill it in.
        rows = read(usecols=about.column_names[:1])[0].height
    sample, _ = read(row_limit=max(1, _SAMPLE_CELLS // about.number_columns))
    texts = sample.select(pl.col(pl.String))
    letters = texts.estimated_size() / max(1, sample.height)
    numbers = about.number_columns - texts.width
    row_bytes = _CELL_BYTES * numbers + _TEXT_CELL_BYTES * texts.width + _TEXT_COPIES * letters
    return int(rows * row_bytes)


class StatisticalReader:
    """Reads a table's files one at a time, and counts what those before take of the budget."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._held = 0  # bytes
        self._lock = threading.Lock()

    def open(self, location: Location, program: str, encoding: str | None) -> TableFile:
        with self._lock:
            frame, about, weight = self._read(location, program, encoding)
            self._held += int(frame.estimated_size())
        return _coded_file(location, frame, about, weight)

    def _read(
        self, location: Location, program: str, encoding: str | None
    ) -> tuple[pl.DataFrame, Any, str | None]:
        """Return the stored cells, pyreadstat's metadata and the name of the weight."""
        with location.open(seekable=True) as file:
            try:
                import pyreadstat
            except ImportError:
                raise InputError(
                    "it is an SPSS or Stata file. Install covey with its [stats] extra to read it."
                ) from None
            parse: Any = pyreadstat.read_sav if program == "sav" else pyreadstat.read_dta
            # pyreadstat takes iconv's names, such as iso8859-1 for Python's latin-1.
            iconv_name = encoding and codecs.lookup(encoding).name.replace("_", "-")

            def read(**which: Any) -> Any:
                file.seek(0)
                source = location.local_path or file
                try:
                    return parse(
                        source,
                        output_format="polars",
                        encoding=iconv_name,
                        disable_datetime_conversion=True,
                        **which,
                    )
                except (pyreadstat.ReadstatError, UnicodeError) as error:
                    advice = f"Give another {option('encoding')} if the file is not damaged."
                    raise InputError(f"{str(error).rstrip('.')}. {advice}") from None

            size = self._held + _bytes_to_read(read)
            self._budget.require_room(size, "a table of its size", "save it as CSV or Parquet")
            frame, about = read()
            position = _weight_position(file) if program == "sav" else None
        numeric = [name for name, kind in about.readstat_variable_types.items() if kind != "string"]
        return frame, about, None if position is None else numeric[position]
