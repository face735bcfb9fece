"""Parquet files, read a few pages at a time however large their row groups are."""

import functools
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from covey.io.locations import Location
from covey.io.segments import Segment, TableFile, batch_rows, segment_bytes


@functools.lru_cache(8)
def _footer(location: Location, opening: str) -> pq.FileMetaData:
    """Parsed once per process and opening, and not once per segment: it can be megabytes."""
    with location.open(seekable=True) as file:
        return pq.read_metadata(file)


@dataclass(frozen=True)
class _RowGroups(Segment):
    location: Location
    opening: str
    groups: tuple[int, ...]
    n_rows: int

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        footer, local = _footer(self.location, self.opening), self.location.local
        # Each column has its own buffer, and each refill of a remote one is a request.
        buffer = 2**16 if local else max(2**16, 2**24 // len(columns))
        with self.location.open(seekable=True) as file:
            source = self.location.path if local else file
            with pq.ParquetFile(
                source, metadata=footer, buffer_size=buffer, pre_buffer=False
            ) as reader:
                rows = batch_rows(len(columns))
                for batch in reader.iter_batches(rows, self.groups, columns, use_threads=False):
                    yield batch.select(columns)


def open_parquet(location: Location) -> TableFile:
    opening = uuid.uuid4().hex
    footer = _footer(location, opening)
    segments: list[Segment] = []
    groups, rows, size = [], 0, 0
    every = list(map(footer.row_group, range(footer.num_row_groups)))
    enough = segment_bytes(sum(group.total_byte_size for group in every))
    for number, group in enumerate(every):
        groups.append(number)
        rows, size = rows + group.num_rows, size + group.total_byte_size
        if rows and (size >= enough or number == footer.num_row_groups - 1):
            segments.append(_RowGroups(location, opening, tuple(groups), rows))
            groups, rows, size = [], 0, 0
    with location.naming_failures():
        return TableFile(location, footer.schema.to_arrow_schema(), segments)
