"""Parquet files, read a few pages at a time however large their row groups are."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from covey.tables.read.locations import Location
from covey.tables.read.segments import Segment, TableFile, batch_rows, segment_bytes

# Spark's old INT96 stamps reach the year 9999, and nanoseconds only 2262.
_READING = {"coerce_int96_timestamp_unit": "us"}


@functools.lru_cache(8)
def _footer(location: Location) -> pq.FileMetaData:
    """Parsed once per process and opening, and not once per segment: it can be megabytes."""
    with location.open(seekable=True) as file:
        return pq.read_metadata(file)


def _items(footer: pq.FileMetaData, groups: Sequence[int]) -> int:
    """How many values a row has on average, counting each item of a list."""
    group = max(map(footer.row_group, groups), key=lambda group: group.num_rows)
    return sum(group.column(at).num_values for at in range(group.num_columns)) // group.num_rows


@dataclass(frozen=True)
class _RowGroups(Segment):
    location: Location
    groups: tuple[int, ...]
    n_rows: int

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        footer, local = _footer(self.location), self.location.local_path
        # Each column has its own buffer, and each refill of a remote one is a request.
        buffer = 2**16 if local else max(2**16, 2**24 // len(columns))
        with (
            self.location.open(seekable=True) as file,
            pq.ParquetFile(
                local or file, metadata=footer, buffer_size=buffer, pre_buffer=False, **_READING
            ) as reader,
        ):
            lists = any(pa.types.is_nested(kind) for kind in reader.schema_arrow.types)
            rows = batch_rows(len(columns) + (_items(footer, self.groups) if lists else 0))
            for batch in reader.iter_batches(rows, self.groups, columns, use_threads=False):
                yield batch.select(columns)


def open_parquet(location: Location) -> TableFile:
    footer = _footer(location)
    segments: list[Segment] = []
    groups, rows, size = [], 0, 0
    every = list(map(footer.row_group, range(footer.num_row_groups)))
    enough = segment_bytes(sum(group.total_byte_size for group in every))
    for number, group in enumerate(every):
        groups.append(number)
        rows, size = rows + group.num_rows, size + group.total_byte_size
        if rows and (size >= enough or number == footer.num_row_groups - 1):
            segments.append(_RowGroups(location, tuple(groups), rows))
            groups, rows, size = [], 0, 0
    with location.open(seekable=True) as file:
        schema = pq.ParquetFile(file, metadata=footer, **_READING).schema_arrow
        # pandas and Dask store an index as columns, unless it is a plain range.
        stated = (schema.pandas_metadata or {}).get("index_columns", ())
        index = tuple(name for name in stated if name in schema.names)
    ordered = [field.name for field in schema if getattr(field.type, "ordered", False)]
    first = next(segments[0].batches(ordered)) if ordered and segments else {}
    orders = {name: tuple(map(str, first[name].dictionary)) for name in ordered if segments}
    return TableFile(location, schema, segments, index=index, orders=orders)
