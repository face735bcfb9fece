"""How a limit on the process's memory is shared out."""

import re
from dataclasses import dataclass

from covey.errors import InputError
from covey.sources.threads import thread_count

_MB = 10**6
# Estimates, rounded up:
_LIBRARIES = 300 * _MB  # Python with NumPy, Numba, Polars and Arrow loaded
_READER = 50 * _MB  # one thread's buffers
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


@dataclass(frozen=True)
class Budget:
    total: int

    @classmethod
    def of(cls, limit: str | int | None) -> "Budget":
        """From bytes, or from text such as "500MB" or "2 GiB"."""
        if limit is None:
            return cls(_LIBRARIES + 200 * _MB + 2 * _READER * thread_count())
        match = re.fullmatch(r"(\d+\.?\d*) *([kmgt]?)(i?)b?", str(limit).strip().lower())
        if not match:
            raise InputError(f"The memory limit {limit!r} is not a size such as 500MB or 4GB.")
        unit = 1024 ** list(_UNITS).index(match[2]) if match[3] else _UNITS[match[2]]
        total, least = int(float(match[1]) * unit), _LIBRARIES + 2 * _READER
        if total < least:
            raise InputError(f"The memory limit must be at least {least // _MB}MB, not {limit}.")
        return cls(total)

    @property
    def readers(self) -> int:
        """Threads that may read at once."""
        return min(thread_count(), (self.total - _LIBRARIES) // (2 * _READER))

    @property
    def spare(self) -> int:
        """Bytes for rows, samples and labels."""
        return self.total - _LIBRARIES - self.readers * _READER

    def holds(self, rows: int, row_bytes: int) -> bool:
        """Whether so many rows fit in memory, with the bounds and labels that a fit adds."""
        return rows * (row_bytes * 4 // 3 + 16) <= self.spare
