"""Telling whether a table that is read several times is still what it was at first."""

import operator
import zlib
from dataclasses import dataclass

from covey.engine.sources.threads import reduce_in_order, side_by_side
from covey.errors import InputError
from covey.tables.read.segments import MemorySegment, Segment, TableFile
from covey.tables.read.table import Table

_HEAD_BYTES = 2**16  # enough for a header and some rows; a judgement


def _checksums(table: Table) -> list[object]:
    """Return checksums of a frame, whose memory the caller may share and write in."""

    def of_segment(segment: Segment) -> list[object]:
        return [zlib.crc32(batch.serialize()) for batch in segment.batches(table.schema.names)]

    segments = table.segments
    return reduce_in_order(of_segment, segments, operator.iadd) if segments else []


def _file_versions(table: Table) -> list[object]:
    def of_file(file: TableFile) -> object:
        if file.location.downloaded or all(
            isinstance(each, MemorySegment) for each in file.segments
        ):
            return None  # What is read again is this process's own copy.
        if table.format != "text":
            return file.location.version()
        # Not every store tells when a file changed, and text has its columns' order at the start.
        with file.location.open(seekable=False) as text:
            return file.location.version(), zlib.crc32(text.read(_HEAD_BYTES))

    return side_by_side(of_file, table.files)


@dataclass(frozen=True)
class TableVersion:
    table: Table
    marks: list[object]

    @classmethod
    def of(cls, table: Table) -> "TableVersion":
        if table.format == "frame":
            return cls(table, _checksums(table))
        return cls(table, _file_versions(table))

    def require_current(self) -> None:
        if self.of(self.table).marks != self.marks:
            raise InputError(f"{self.table.name} changed while it was being read.")
