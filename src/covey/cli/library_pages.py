"""Keeping only the library code that is in use among the process's pages. For Linux.

LLVM, Polars and Arrow come to some 150 MB, most of which is read once, when they are loaded or
while a kernel compiles. The system maps a page in again from its cache when it is next used.
"""

import ctypes
import importlib
import mmap
import re
import threading
import time
from pathlib import Path
from typing import Any

# A part of a library that cannot be written, and never was: no page of it is "Anonymous".
_UNCHANGED = re.compile(
    r"^(\w+)-(\w+) r-.p .*\.so[.\d]*\n(?:[A-Z].*\n)*?Anonymous: +0 kB", re.MULTILINE
)
_LARGE_BYTES = 2**22  # which leaves out the system's small libraries, that may be unloaded
_SECONDS_BETWEEN = 0.25  # Mapping the busy pages in again takes far less; a judgement.


def _library_code() -> list[tuple[int, int]]:
    """The address and length of each part. No other thread may be loading a library."""
    parts = _UNCHANGED.findall(Path("/proc/self/smaps").read_text(errors="replace"))
    spans = [(int(start, 16), int(end, 16) - int(start, 16)) for start, end in parts]
    return [(start, length) for start, length in spans if length >= _LARGE_BYTES]


def keep_unmapping_libraries(libc: Any) -> None:
    for name in ("numba", "polars", "pyarrow.parquet"):
        importlib.import_module(name)
    parts = [(ctypes.c_void_p(start), ctypes.c_size_t(size)) for start, size in _library_code()]

    def unmap() -> None:
        while True:
            for start, size in parts:
                libc.madvise(start, size, mmap.MADV_DONTNEED)
            time.sleep(_SECONDS_BETWEEN)

    threading.Thread(target=unmap, daemon=True).start()
