"""How a limit on the process's memory is shared out."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from covey.errors import InputError
from covey.sources.threads import thread_count
from covey.wording import option

_MB = 10**6
# Estimates, rounded up:
_LIBRARIES = 250 * _MB  # Python with NumPy, Numba, Polars and Arrow loaded
_FIXED = _LIBRARIES + 50 * _MB  # with the sample that the columns are judged by
_READER = 50 * _MB  # one thread's buffers
_MACHINE_SHARE = 0.75  # A container also counts other processes and temporary files; a judgement.
_CRAMPED = 600 * _MB  # Below it, the usual buffers and samples leave too little for the fit.
_CACHE = 100 * _MB  # a judgement
_LEEWAY = 0.1  # by which the limit may be passed
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


# Where Linux mounts each version of control groups, and the file that holds a group's limit.
_GROUP_LIMITS = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def _container_limits(root: Path) -> Iterator[int]:
    """Of this process's control groups, and of those above them."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controller, group = line.split(":", 2)
        if controller in _GROUP_LIMITS:
            mount, name = _GROUP_LIMITS[controller]
            for level in (PurePosixPath(group), *PurePosixPath(group).parents):
                with contextlib.suppress(OSError, ValueError):  # It is not mounted here, or "max".
                    yield int((root / mount / level.relative_to("/") / name).read_text())


def machine_memory(root: Path = Path("/")) -> float:
    """The bytes that this process could have at most, as far as the system tells."""
    limits = [math.inf]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits += _container_limits(root)
    return min(limits)


@dataclass(frozen=True)
class Budget:
    total: int  # that buffers and held rows are sized for
    ceiling: float = math.inf  # A table that needs more is refused.

    @classmethod
    def of(cls, limit: str | int | None) -> "Budget":
        """From bytes, or from text such as "500MB" or "2 GiB"."""
        least, machine = _FIXED + 2 * _READER, machine_memory()
        if limit is None:
            usual = _FIXED + 200 * _MB + 2 * _READER * thread_count()
            return cls(int(max(least, min(usual, _MACHINE_SHARE * machine))), machine)
        match = re.fullmatch(r"(\d+\.?\d*) *([kmgt]?)(i?)b?", str(limit).strip().lower())
        if not match:
            raise InputError(f"The memory limit {limit!r} is not a size such as 500MB or 4GB.")
        unit = 1024 ** list(_UNITS).index(match[2]) if match[3] else _UNITS[match[2]]
        total = int(float(match[1]) * unit)
        if total < least:
            raise InputError(f"The memory limit must be at least {least // _MB}MB, not {limit}.")
        return cls(total, total)

    def require_room(self, size: int, what: str, otherwise: str) -> None:
        """For bytes that must be held at once, however the rows are read."""
        if (needed := _LIBRARIES + size) > self.ceiling * (1 + _LEEWAY):
            rounded = f"{math.ceil(needed / (100 * _MB))}00MB"
            raise InputError(
                f"{what} needs about {rounded} of memory, and the limit is "
                f"{self.ceiling / _MB:.0f}MB. Allow {option('memory', rounded)}, or {otherwise}."
            )

    @property
    def cramped(self) -> bool:
        """Whether to read in smaller blocks and keep a smaller sample, at some cost in time."""
        return self.ceiling < _CRAMPED

    def room_beside(self, held: int) -> float:
        """Bytes that a method may take while `held` bytes of rows are in memory."""
        return max(self.ceiling - _FIXED - held, _READER // 2)

    @property
    def readers(self) -> int:
        """Threads that may read at once."""
        return min(thread_count(), (self.total - _FIXED) // (2 * _READER))

    @property
    def spare(self) -> int:
        """Bytes for rows, samples and labels."""
        return self.total - _FIXED - self.readers * _READER

    @property
    def cache(self) -> float:
        """Bytes for what only saves reading again. Under a limit there are none."""
        return min(_CACHE, self.ceiling - self.total)

    def holds(self, rows: int, row_bytes: int) -> bool:
        """Whether so many rows fit in memory, with the bounds and labels that a fit adds."""
        return rows * (row_bytes * 4 // 3 + 16) <= self.spare
