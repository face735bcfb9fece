"""One table from one or many files of the same format and columns."""

import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pyarrow as pa

from covey.errors import InputError
from covey.io.data_frames import open_frame
from covey.io.delimited import open_delimited
from covey.io.dialect import TextOptions
from covey.io.json_lines import open_json_lines
from covey.io.limits import require_few_columns
from covey.io.locations import Location, Paths, locate
from covey.io.npy import open_npy
from covey.io.parquet import open_parquet
from covey.io.segments import TableFile
from covey.io.workbook import open_workbook
from covey.sources.threads import reduce_in_order

# In "text" every cell is a string, whether from CSV, JSON Lines or a workbook.
Format = Literal["text", "parquet", "npy", "frame"]
_HELD_BYTES = 2**26  # of text that is kept once it has been split into cells; a judgement
# Perhaps after a byte order mark and comments.
_JSON = re.compile(rb'[\x80-\xff\s]{0,8}((//|#|```).*\n)*(\[\s*)?\{\s*["}]')


@dataclass(frozen=True)
class Table:
    format: Format
    schema: pa.Schema
    files: list[TableFile]
    options: TextOptions

    @property
    def name(self) -> str:
        more = len(self.files) - 1
        return self.files[0].location.name + (f" and {more} more" if more else "")

    @property
    def notes(self) -> list[str]:
        """What was worked out, mended or passed over. Complete once every row has been read."""
        by_file = [
            [*file.notes, *(note for segment in file.segments for note in segment.notes)]
            for file in self.files
        ]
        shared = [note for note in by_file[0] if all(note in notes for notes in by_file)]
        return shared + [
            f"{file.location.name}: {note}"
            for file, notes in zip(self.files, by_file, strict=True)
            for note in notes
            if note not in shared
        ]

    @property
    def stored_rows(self) -> int:
        """As far as the files tell without being parsed: text counts as none."""
        return sum(segment.n_rows for file in self.files for segment in file.segments)

    def require_columns(self, names: Sequence[str]) -> None:
        known = set(self.schema.names)
        if absent := [name for name in names if name not in known]:
            there = ", ".join(map(repr, self.schema.names[:20]))
            more = f" (nor {', '.join(map(repr, absent[1:9]))})" if absent[1:] else ""
            raise InputError(f"{self.name} has no column {absent[0]!r}{more}. It has {there}.")

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Every cell, in order."""
        for file in self.files:
            for segment in file.segments:
                for batch in segment.batches(self.schema.names):
                    if batch.schema != self.schema:
                        with file.location.naming_failures():
                            batch = batch.cast(self.schema, safe=False)
                    yield batch


def _open_file(location: Location, options: TextOptions, room: int) -> tuple[Format, TableFile]:
    """By the first bytes, since parts of a data set often have no ending; else by the ending."""
    with location.open(seekable=False) as file:
        start, name = file.read(256), location.name.lower()
    if start.startswith(b"\x1f\x8b") and not location.gzipped:
        return _open_file(replace(location, gzipped=True), options, room)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "text", open_workbook(location, options)
    if options.sheet is not None:
        raise InputError(f"{location.name} is not a workbook, so it has no sheets to choose from.")
    if start.startswith(b"PAR1\x15") or name.endswith((".parquet", ".pq")):
        return "parquet", open_parquet(location)
    if start.startswith(b"\x93NUMPY") or name.endswith(".npy"):
        return "npy", open_npy(location)
    if _JSON.match(start.replace(b"\0", b"")):
        return "text", open_json_lines(location, options)
    return "text", open_delimited(location, options, room)


def table_from_frame(frame: Any, options: TextOptions | None = None) -> Table:
    """A pandas or Polars frame, or an array. Columns keep their types; an index is no column."""
    file = open_frame(frame)
    return Table("frame", file.schema, [file], options or TextOptions())


def open_table(
    paths: Paths,
    options: TextOptions | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Table:
    """Look at the start of every file, so that a bad one among many is met before any work."""
    chosen, locations = options or TextOptions(), locate(paths, storage_options)

    def open_file(location: Location) -> list[tuple[Format, TableFile]]:
        kind, file = _open_file(location, chosen, _HELD_BYTES // len(locations))
        with location.naming_failures():
            require_few_columns(len(file.schema))
        return [(kind, file)]

    opened = reduce_in_order(open_file, locations, operator.iadd)
    kind, first = opened[0]
    schema = first.schema
    if len(set(schema.names)) < len(schema.names):
        raise InputError(f"{first.location.name} has two columns of the same name.")
    for other_kind, file in opened[1:]:
        names = file.location.name, first.location.name
        if other_kind != kind:
            raise InputError("{} is not in the same format as {}.".format(*names))
        if differing := sorted(set(file.schema.names) ^ set(schema.names)):
            raise InputError(
                "{} and {} differ in their columns: {}.".format(
                    *names, ", ".join(map(repr, differing[:5]))
                )
            )
        try:
            schema = pa.unify_schemas([schema, file.schema], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError("{} and {} differ in their types: {}".format(*names, error)) from None
    return Table(kind, schema, [file for _, file in opened], chosen)
