"""One table from one or many files of the same format and columns."""

import functools
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pyarrow as pa

from covey.engine.sources.budget import Budget
from covey.engine.sources.threads import reduce_in_order
from covey.errors import InputError
from covey.forks import require_working_polars
from covey.notes import Note
from covey.tables.read.conforming import ConformingSegment, partition_cells
from covey.tables.read.containers import Listing, is_archive, locate, member_advice, unpack
from covey.tables.read.formats.data_frames import open_frame, with_index_first
from covey.tables.read.formats.delimited import open_delimited
from covey.tables.read.formats.json_lines import open_json_lines
from covey.tables.read.formats.npy import open_npy
from covey.tables.read.formats.parquet import open_parquet
from covey.tables.read.formats.statistical import STARTS, CodedFile, StatisticalReader
from covey.tables.read.formats.workbook import open_workbook
from covey.tables.read.limits import require_few_columns
from covey.tables.read.locations import Location, Paths
from covey.tables.read.notes import InFile, PassedOver
from covey.tables.read.numbers import Mark
from covey.tables.read.row_selection import RowSelection
from covey.tables.read.segments import Segment, Spool, TableFile
from covey.tables.read.stored_types import plain_schema
from covey.tables.read.transposing import Transposer
from covey.tables.spec import ReadOptions
from covey.wording import option

# In "text" every cell is a string, whether from CSV, JSON Lines or a workbook.
Format = Literal["text", "parquet", "npy", "statistical", "frame"]
_HELD_BYTES = 2**26  # of text that is kept once it has been split into cells; a judgement
# The first rows, by which types are guessed. The figures are judgements.
_HEAD_ROWS = 2000
_LEAST_HEAD_ROWS = 20
_HEAD_CELLS = 2**16
_OPTION_FORMATS = {
    "separator": "delimited text, such as CSV",
    "encoding": "delimited text, JSON, SPSS and Stata files",
    "decimal": "tables that can hold text",
    "header": "delimited text and workbooks",
}
# It may follow a byte order mark, or comments, which are then refused as JSON.
_JSON = re.compile(rb'[\x80-\xff\s]{0,8}((//|#|```).*\n)*(\[\s*)?\{\s*["}]')


@dataclass(frozen=True)
class Table:
    format: Format
    stored_schema: pa.Schema
    files: list[TableFile]
    options: ReadOptions
    passed_over: Sequence[str] = ()  # files that were beside the table's
    # These come from `views.py`.
    derived: tuple[str, ...] = ()  # the columns that are computed from others
    selection: RowSelection | None = None  # which of the files' rows it has, if not all
    own_notes: tuple[Note, ...] = ()

    @functools.cached_property
    def schema(self) -> pa.Schema:
        return plain_schema(self.stored_schema)

    @property
    def index(self) -> set[str]:
        """The columns that label the rows, and are no data."""
        return {name for file in self.files for name in file.index}

    @property
    def own_output(self) -> bool:
        """Whether covey wrote it, so that apostrophes before formulas are dropped from it."""
        return any(file.own_output for file in self.files)

    @property
    def marks(self) -> dict[str, Mark]:
        """The decimal marks that the files know. Where they differ, the cells must tell."""
        marks = {name: mark for file in self.files for name, mark in file.marks.items()}
        differing = {
            name for file in self.files for name, mark in file.marks.items() if mark != marks[name]
        }
        return {name: mark for name, mark in marks.items() if name not in differing}

    @property
    def name(self) -> str:
        more = len(self.files) - 1
        return self.files[0].location.name + (f" and {more} more" if more else "")

    @property
    def notes(self) -> list[Note]:
        """What was worked out, mended or passed over. It is complete once every row is read."""
        by_file = [
            [*file.notes, *(note for segment in file.segments for note in segment.notes)]
            for file in self.files
        ]
        shared = [note for note in by_file[0] if all(note in own for own in by_file)]
        notes = list(shared)
        if self.passed_over:
            notes.append(PassedOver(tuple(self.passed_over)))
        for file, own in zip(self.files, by_file, strict=True):
            notes += [InFile(file.location.name, note) for note in own if note not in shared]
        return [*notes, *self.own_notes]

    @property
    def segments(self) -> list[Segment]:
        return [segment for file in self.files for segment in file.segments]

    @property
    def stored_rows(self) -> int:
        """The number of rows that the files state. Text states none."""
        return sum(segment.n_rows for segment in self.segments)

    @property
    def first_names(self) -> str:
        """The first columns' names, for a message."""
        return ", ".join(map(repr, self.schema.names[:20]))

    @property
    def coded_files(self) -> list[CodedFile]:
        """The files whose columns may yet be decoded otherwise. A view of them has settled that."""
        if self.derived or self.selection:
            return []
        return [file for file in self.files if isinstance(file, CodedFile)]

    def decoding(self, names: Collection[str]) -> "Table":
        """Return a table of coded files with these columns as labels or dates, and no others."""
        opened: list[tuple[Format, TableFile]] = [
            (self.format, file.decoding(names)) for file in self.coded_files
        ]
        return _joined(opened, self.options, self.passed_over)

    def by_header_row(self, wanted: Sequence[str]) -> dict[str, str]:
        """Return the columns that `wanted` stands for, if one row of the header has them all.

        Thus `2023` finds the column `Spend 2023`. Names that need no finding give nothing.
        """
        present = set(self.schema.names)
        if present.issuperset(wanted):
            return {}
        for columns in reversed(self.files[0].names_by_row):
            if all(columns.get(name) in present for name in wanted):
                return {name: columns[name] for name in wanted}
        return {}

    def require_columns(self, names: Sequence[str]) -> None:
        known = set(self.schema.names)
        if absent := [name for name in names if name not in known]:
            more = f" (nor {', '.join(map(repr, absent[1:9]))})" if absent[1:] else ""
            raise InputError(
                f"{self.name} has no column {absent[0]!r}{more}. It has {self.first_names}."
            )

    def row_in_files(self, row: int) -> int:
        """Return the position of a row among all that the files have, whether kept or not."""
        return self.selection.position(row) if self.selection else row

    def first_rows(self, columns: list[str]) -> pa.RecordBatch:
        """Return enough rows to guess the columns' types by, and at least one."""
        wanted = min(_HEAD_ROWS, max(_LEAST_HEAD_ROWS, _HEAD_CELLS // len(columns)))
        for segment in self.segments:
            if first := segment.first_rows(columns, wanted):
                return first[:wanted]
        raise InputError(f"{self.name} has no rows.")

    def batches(self, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Yield every row in order, with these columns or else all."""
        for segment in self.segments:
            yield from segment.batches(columns or self.schema.names)

    def stored_batches(self) -> Iterator[pa.RecordBatch]:
        """Yield every row in order, with each cell as it is to be written back."""
        for segment in self.segments:
            yield from segment.stored_batches(self.schema.names)


def _require_no_sheet(options: ReadOptions, location: Location) -> None:
    if options.sheet is not None:
        raise InputError(f"{location.name} is not a workbook, so it has no sheets to choose from.")


def _require_obeyed(options: ReadOptions, files: list[TableFile]) -> None:
    """Refuse an option that no file has a use for. A table may mix CSV with workbooks."""
    for name, formats in _OPTION_FORMATS.items():
        value = getattr(options, name)
        if value is not None and not any(name in file.obeys for file in files):
            raise InputError(
                f"{option(name, value)} does not apply to {files[0].location.name}. "
                f"It is for {formats}."
            )


def _open_file(
    location: Location,
    start: bytes,
    options: ReadOptions,
    budget: Budget,
    room: int,
    spool: Callable[[], Spool],
    statistical: StatisticalReader,
) -> tuple[Format, TableFile]:
    """Open a file in the format of its first bytes or, if they tell none, of its ending."""
    name = location.name.lower()
    if not start.startswith((b"PAR1", b"\x93NUMPY")):  # Their numbers need no Polars.
        require_working_polars()
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "text", open_workbook(location, options, budget)
    _require_no_sheet(options, location)
    if start.startswith(b"PAR1\x15") or name.endswith((".parquet", ".pq")):
        return "parquet", open_parquet(location)
    if start.startswith(b"\x93NUMPY") or name.endswith(".npy"):
        return "npy", replace(open_npy(location), obeys=())
    if program := STARTS.match(start):
        return "statistical", statistical.open(location, str(program.lastgroup), options.encoding)
    if _JSON.match(start.replace(b"\0", b"")):
        return "text", open_json_lines(location, options, spool())
    return "text", open_delimited(location, options, room, budget)


def _open_files(
    listing: Listing,
    options: ReadOptions,
    budget: Budget,
    room: int,
    passed_over: list[str],
    statistical: StatisticalReader,
    depth: int = 0,
) -> list[tuple[Format, TableFile]]:
    # One serves all the files, and is made only if it is needed.
    spool = functools.cache(functools.partial(Spool, budget))
    room //= len(listing.files)
    passed_over += listing.passed_over

    def open_one(location: Location) -> list[tuple[Format, TableFile]]:
        location = location.unpacked()
        with location.open(seekable=False) as stream:
            start = stream.read(512)
        if is_archive(location, start):
            inner, chosen = unpack(location, options.sheet, depth)
            others = replace(options, sheet=None) if chosen else options
            return _open_files(inner, others, budget, room, passed_over, statistical, depth + 1)
        kind, file = _open_file(location, start, options, budget, room, spool, statistical)
        with location.naming_failures():
            require_few_columns(len(file.schema))
        return [(kind, file)]

    return reduce_in_order(open_one, listing.files, operator.iadd)


def _column_names(file: TableFile) -> set[str]:
    return {*file.schema.names, *dict(file.location.partition)}


def _common_schema(opened: list[tuple[Format, TableFile]]) -> pa.Schema:
    kind, first = opened[0]
    schema = first.schema
    wanted = _column_names(first)
    if len(set(schema.names)) < len(schema.names):
        raise InputError(f"{first.location.name} has two columns of the same name.")
    uneven = set[str]()  # pandas stores an index only where it is not a plain range.
    for other_kind, file in opened[1:]:
        name = file.location.name
        first_name = first.location.name
        advice = member_advice(first.location)
        if other_kind != kind:
            raise InputError(f"{name} is not in the same format as {first_name}.{advice}")
        differing = _column_names(file) ^ wanted
        if data := sorted(differing.difference(first.index, file.index)):
            listed = ", ".join(map(repr, data[:5]))
            raise InputError(f"{name} and {first_name} differ in their columns: {listed}.{advice}")
        uneven |= differing
        try:
            schema = pa.unify_schemas([schema, file.schema], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"{name} and {first_name} differ in their types: {error}") from None
    if uneven:
        schema = pa.schema(field for field in schema if field.name not in uneven)
    for key, _ in first.location.partition:
        if key in schema.names:
            continue
        values = partition_cells([dict(file.location.partition)[key] for _, file in opened])
        whole = kind != "text" and values.str.contains(r"^-?(0|[1-9][0-9]{0,17})$").all()
        schema = schema.append(pa.field(key, pa.int64() if whole else pa.large_string()))
    return schema


def _conforming(file: TableFile, schema: pa.Schema, options: ReadOptions) -> TableFile:
    if not options.missing and file.schema == schema == plain_schema(schema):
        return file
    segments: list[Segment] = [
        ConformingSegment(segment, file.location, file.schema.names, schema, options.missing)
        for segment in file.segments
    ]
    return replace(file, segments=segments)


def _joined(
    opened: list[tuple[Format, TableFile]], options: ReadOptions, passed_over: Sequence[str]
) -> Table:
    schema = _common_schema(opened)
    files = [_conforming(file, schema, options) for _, file in opened]
    return Table(opened[0][0], schema, files, options, passed_over)


def _decoded_alike(opened: list[tuple[Format, TableFile]]) -> list[tuple[Format, TableFile]]:
    """Return the files with the same columns decoded in each, as the longest one would have it."""
    coded = [file for _, file in opened if isinstance(file, CodedFile)]
    if len(coded) < max(2, len(opened)):
        return opened
    names = max(coded, key=lambda file: file.stored.num_rows).decoded
    return [("statistical", file.decoding(names)) for file in coded]


def table_from_frame(
    frame: Any, options: ReadOptions | None = None, budget: Budget | None = None
) -> Table:
    """Open a pandas or Polars frame, or an array. Columns keep their types. An index is none."""
    require_working_polars()
    chosen = options or ReadOptions()
    if chosen.transpose:
        transposer = Transposer(budget or Budget.of(None))
        file = transposer.turned(open_frame(with_index_first(frame)), is_text=False)
    else:
        file = open_frame(frame)
    _require_no_sheet(chosen, file.location)
    _require_obeyed(chosen, [file])
    return Table("frame", file.schema, [_conforming(file, file.schema, chosen)], chosen)


def open_table(
    paths: Paths,
    options: ReadOptions | None = None,
    storage_options: Mapping[str, Any] | None = None,
    budget: Budget | None = None,
) -> Table:
    """Look at the start of every file, so that a bad one among many is met before any work."""
    chosen = options or ReadOptions()
    budget = budget or Budget.of(None)
    listing = locate(paths, storage_options)
    passed_over: list[str] = []
    opening = chosen
    if chosen.transpose and chosen.header is None:  # The samples' names may well be numbers.
        opening = replace(chosen, header=True)
    opened = _open_files(
        listing, opening, budget, _HELD_BYTES, passed_over, StatisticalReader(budget)
    )
    _require_obeyed(chosen, [file for _, file in opened])
    if chosen.transpose:
        transposer = Transposer(budget)
        opened = [(kind, transposer.turned(file, kind == "text")) for kind, file in opened]
    return _joined(_decoded_alike(opened), chosen, sorted(passed_over))
