"""How a limit on the process's memory is shared out.

Sample sizes, and whether rows are held or streamed, change the result. So they follow from the
limit alone. The number of threads decides only how many readers use the room that is left.
"""

import contextlib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

from covey.errors import InputError
from covey.thread_limit import thread_count
from covey.wording import option

_MB = 10**6
# Estimates, rounded up:
_LIBRARIES = 250 * _MB  # Python with NumPy, Numba, Polars and Arrow loaded
_FIXED = _LIBRARIES + 50 * _MB  # with the sample that the columns are judged by
_READER = 50 * _MB  # one thread's buffers
_USUAL = 900 * _MB  # planned for if no limit is given; a judgement
_USUAL_READERS = 8  # the cores of a common machine
_MACHINE_SHARE = 0.75  # A container also counts other processes and temporary files; a judgement.
_CRAMPED = 600 * _MB  # Below it, the usual buffers and samples leave too little for the fit.
_CACHE = 100 * _MB  # a judgement
_LEEWAY = 0.1  # by which the limit may be passed
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


# For each version of Linux's control groups: where it is mounted, and the files that hold limits.
# A process is throttled above memory.high, and killed at memory.max.
_GROUP_LIMITS = {
    "": ("sys/fs/cgroup", ["memory.max", "memory.high"]),
    "memory": ("sys/fs/cgroup/memory", ["memory.limit_in_bytes"]),
}


def _limit_files(root: Path) -> Iterator[Path]:
    """Yield the limit files of this process's control groups, and of the groups above them."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:  # Only Linux has control groups.
        return
    for membership in memberships:
        _, controller, group = membership.split(":", 2)
        if controller not in _GROUP_LIMITS:
            continue
        mount, names = _GROUP_LIMITS[controller]
        for level in (PurePosixPath(group), *PurePosixPath(group).parents):
            for name in names:
                yield root / mount / level.relative_to("/") / name


def machine_memory(root: Path = Path("/")) -> int:
    """Return the bytes that the machine has, or that the container allows if those are fewer."""
    limits = [psutil.virtual_memory().total]
    for file in _limit_files(root):  # psutil does not know about containers.
        with contextlib.suppress(OSError, ValueError):  # It is not mounted here, or says "max".
            limits.append(int(file.read_text()))
    return min(limits)


@dataclass(frozen=True)
class Budget:
    total: int  # that samples and held rows are sized for
    ceiling: int  # A table that needs more is refused.

    @classmethod
    def of(cls, limit: str | int | None) -> "Budget":
        """From bytes, or from text such as "500MB" or "2 GiB"."""
        least = _FIXED + 2 * _READER
        if limit is None:
            machine = machine_memory()
            affordable = int(_MACHINE_SHARE * machine)
            return cls(max(least, min(_USUAL, affordable)), machine)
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
    def planned_readers(self) -> int:
        """How many readers' buffers are set aside, whatever the number of threads.

        They get half of a small budget, and a tenth of a large one.
        """
        slots = (self.total - _FIXED) // _READER
        return min(slots // 2, max(_USUAL_READERS, slots // 10))

    @property
    def spare(self) -> int:
        """Bytes for rows, samples and labels."""
        return self.total - _FIXED - self.planned_readers * _READER

    @property
    def readers(self) -> int:
        """How many threads may read at once. No result may depend on it.

        If no limit was given, more readers than were planned may use the machine's other memory.
        """
        unplanned = max(0, int(_MACHINE_SHARE * self.ceiling) - self.total)
        return min(thread_count(), self.planned_readers + unplanned // _READER)

    @property
    def cache(self) -> float:
        """Bytes for what only saves reading again. Under a limit there are none."""
        return min(_CACHE, self.ceiling - self.total)

    def holds(self, rows: int, row_bytes: int) -> bool:
        """Whether so many rows fit in memory, with the bounds and labels that a fit adds."""
        return rows * (row_bytes * 4 // 3 + 16) <= self.spare
