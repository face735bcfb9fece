"""Allocators keep freed memory for reuse, which is quick, but counts against a limit.

Under a limit of 400 MB, the tight settings lower the peak by about 100 MB.
"""

import ctypes
import os
import platform
import sys

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h
_RETURNED_BYTES = 2**17  # A freed block of this size goes straight back; a judgement.


def set_allocators(tight: bool) -> None:
    """Before Arrow and Polars are imported, which is when they read these settings."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if not tight:
        return
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")  # Polars'
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _RETURNED_BYTES)
        libc.mallopt(_M_ARENA_MAX, 1)
