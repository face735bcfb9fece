"""NumPy's .npy files, read in ranges of rows. Columns are called x0, x1 and so on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy_format

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables.read.arrow import as_cells
from covey.tables.read.locations import Location
from covey.tables.read.segments import BATCH_BYTES, Segment, TableFile, segment_bytes


@dataclass(frozen=True)
class _NpyHeader:
    offset: int
    shape: tuple[int, int]
    by_column: bool
    dtype: np.dtype[Any]

    def read(self, file: IO[bytes], first: int, count: int) -> Array:
        file.seek(self.offset + first * self.dtype.itemsize)
        data = file.read(count * self.dtype.itemsize)
        if len(data) < count * self.dtype.itemsize:
            raise InputError("the file is cut short.")
        return np.frombuffer(data, self.dtype)


@dataclass(frozen=True)
class _NpyRows(Segment):
    location: Location
    header: _NpyHeader
    start: int
    n_rows: int

    def arrays(self, columns: Sequence[str]) -> Iterator[Array]:
        n, width = self.header.shape
        stop = self.start + self.n_rows
        wanted = [int(name[1:]) for name in columns]
        # Each read of a remote file is a request.
        batch_bytes = BATCH_BYTES // 2 if self.location.local_path else 2 * BATCH_BYTES
        size = max(1, batch_bytes // (8 * width))
        with self.location.open(seekable=True) as file:
            for first in range(self.start, stop, size):
                count = min(size, stop - first)
                if self.header.by_column:
                    yield np.stack([self.header.read(file, j * n + first, count) for j in wanted]).T
                else:
                    rows = self.header.read(file, first * width, count * width).reshape(-1, width)
                    yield rows if wanted == list(range(width)) else rows.take(wanted, axis=1)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for rows in self.arrays(columns):
            by_column = rows.T.astype(_cell_type(rows.dtype), "C")
            yield pa.record_batch(list(map(as_cells, by_column)), list(columns))


def _cell_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    odd_float = dtype.kind == "f" and dtype.itemsize not in (4, 8)
    return np.dtype(np.float64) if odd_float else dtype.newbyteorder("=")


def open_npy(location: Location) -> TableFile:
    with location.open(seekable=True) as file:
        old = npy_format.read_magic(file) == (1, 0)
        read_header = npy_format.read_array_header_1_0 if old else npy_format.read_array_header_2_0
        shape, by_column, dtype = read_header(file)
        if dtype.kind not in "fiub" or len(shape) not in (1, 2) or 0 in shape[1:]:
            raise InputError(f"it holds {dtype} of shape {shape}, not a table of numbers.")
        n = shape[0]
        width = shape[1] if len(shape) == 2 else 1
        header = _NpyHeader(file.tell(), (n, width), by_column, dtype)
        if n:
            header.read(file, n * width - 1, 1)  # A truncated file should fail now, not hours on.
    size = max(1, segment_bytes(n * width * dtype.itemsize) // (width * dtype.itemsize))
    segments: list[Segment] = [
        _NpyRows(location, header, at, min(size, n - at)) for at in range(0, n, size)
    ]
    kind = pa.from_numpy_dtype(_cell_type(dtype))
    return TableFile(location, pa.schema((f"x{j}", kind) for j in range(width)), segments)
