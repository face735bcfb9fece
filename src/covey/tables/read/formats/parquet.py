"""Parquet files, read a few pages at a time however large their row groups are."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from covey.tables.read.locations import Location
from covey.tables.read.segments import Segment, TableFile, batch_rows, segment_bytes
from covey.tables.read.variables import Variable

# Spark's old INT96 stamps reach the year 9999, and nanoseconds only 2262.
_READING = {"coerce_int96_timestamp_unit": "us"}
_LABELS = (b"label", b"description", b"comment")  # the keys of a field's metadata that writers use


@functools.lru_cache(8)
def _footer(location: Location) -> pq.FileMetaData:
    """Return the footer. It can be megabytes, so it is not parsed again for each segment."""
    with location.open(seekable=True) as file:
        return pq.read_metadata(file)


def _items(footer: pq.FileMetaData, groups: Sequence[int]) -> int:
    """Return how many values a row has on average, counting each item of a list."""
    group = max(map(footer.row_group, groups), key=lambda group: group.num_rows)
    return sum(group.column(at).num_values for at in range(group.num_columns)) // group.num_rows


@dataclass(frozen=True)
class _RowGroups(Segment):
    location: Location
    groups: tuple[int, ...]
    n_rows: int

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        footer = _footer(self.location)
        local = self.location.local_path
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


def _segments(location: Location, footer: pq.FileMetaData) -> list[Segment]:
    """Return runs of row groups that are each large enough to open the file for."""
    groups = list(map(footer.row_group, range(footer.num_row_groups)))
    enough = segment_bytes(sum(group.total_byte_size for group in groups))
    segments: list[Segment] = []
    first = n_rows = size = 0
    for stop, group in enumerate(groups, 1):
        n_rows += group.num_rows
        size += group.total_byte_size
        if n_rows and (size >= enough or stop == len(groups)):
            segments.append(_RowGroups(location, tuple(range(first, stop)), n_rows))
            first = stop
            n_rows = size = 0
    return segments


def _label(field: pa.Field) -> str | None:
    about = field.metadata or {}
    return next((about[key].decode(errors="replace") for key in _LABELS if key in about), None)


def _variables(schema: pa.Schema, segments: list[Segment]) -> dict[str, Variable]:
    """Return the columns' labels, and the levels of those that are ordered categories."""
    variables = {field.name: Variable(label) for field in schema if (label := _label(field))}
    ordered = [field.name for field in schema if getattr(field.type, "ordered", False)]
    if ordered and segments:
        first = next(segments[0].batches(ordered))
        for name in ordered:
            order = tuple(map(str, first[name].dictionary))
            variables[name] = Variable(_label(schema.field(name)), order=order)
    return variables


def open_parquet(location: Location) -> TableFile:
    footer = _footer(location)
    segments = _segments(location, footer)
    with location.open(seekable=True) as file:
        schema = pq.ParquetFile(file, metadata=footer, **_READING).schema_arrow
        # pandas and Dask store an index as columns, unless it is a plain range.
        stated = (schema.pandas_metadata or {}).get("index_columns", ())
        index = tuple(name for name in stated if name in schema.names)
    return TableFile(
        location, schema, segments, index=index, variables=_variables(schema, segments)
    )
