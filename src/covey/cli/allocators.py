"""Allocators keep freed memory for reuse, which is quick, but counts against a limit."""

import ctypes
import os
import sys
from typing import Any

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h
_RETURNED_BYTES = 2**17  # A freed block of this size goes straight back; a judgement.


def glibc() -> Any:
    """None where the C library is another."""
    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    return libc if hasattr(libc, "malloc_trim") else None


def set_allocators(tight: bool) -> None:
    """Before Arrow and Polars are imported, which is when they read these settings."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if not tight:
        return
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")  # Polars'
    if libc := glibc():
        libc.mallopt(_M_MMAP_THRESHOLD, _RETURNED_BYTES)
        libc.mallopt(_M_ARENA_MAX, 1)
