"""A temporary file of rows. It has no name, so it vanishes however the process ends."""

import math
import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from covey.engine.arrays import Array

_READ_BYTES = 2**21  # a judgement: few calls, and little memory


class ScratchFile:
    """Plain reads and writes, not a memory map, whose pages would count as this process's."""

    def __init__(self, dtype: Any, *width: int) -> None:
        self._dtype, self._width = np.dtype(dtype), width
        self._row_bytes = self._dtype.itemsize * math.prod(width)
        self._file = tempfile.TemporaryFile(prefix="covey-", buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        self._appended = 0
        weakref.finalize(self, self._file.close)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy gets a file of its own, with the rows that were appended."""
        return ScratchFile, (self._dtype, *self._width), None, self.read(0, self._appended)

    def extend(self, batches: Iterable[Array]) -> None:
        for rows in batches:
            self.append(rows)

    def append(self, rows: Array) -> int:
        """Write after all that was appended before, and return the first row's number."""
        with self._lock:
            start = self._appended
            self._appended += len(rows)
        self.write(start, rows)
        return start

    def write(self, start: int, rows: Array) -> None:
        rest = np.ascontiguousarray(rows, self._dtype).reshape(-1).view(np.uint8)
        try:
            with self._lock:
                self._file.seek(start * self._row_bytes)
                while len(rest):
                    rest = rest[self._file.write(rest.data) :]
        except OSError as error:
            raise OSError(
                f"Cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room.",
            ) from None

    def read(self, start: int, stop: int) -> Iterator[Array]:
        size = max(1, _READ_BYTES // self._row_bytes)
        for first in range(start, stop, size):
            rows = np.empty((min(size, stop - first), *self._width), self._dtype)
            self._read_into(rows, first * self._row_bytes)
            yield rows

    def _read_into(self, rows: Array, offset: int) -> None:
        if hasattr(os, "preadv"):  # Forked processes share the file's position.
            os.preadv(self._file.fileno(), [rows.data], offset)
            return
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(rows.data)

    def as_array(self, n_rows: int) -> Array:
        return np.memmap(self._file, self._dtype, "r+", shape=(n_rows, *self._width))
