"""Allocators keep freed memory for reuse, which is quick, but counts against a limit."""

import ctypes
import os
import sys

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h
_RETURNED_BYTES = 2**20  # A freed block of this size goes straight back; a judgement.


def tune_allocators(limited: bool) -> None:
    """Before Arrow and Polars are imported, which is when they read these settings."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if not limited:
        return
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")  # Polars'
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_MMAP_THRESHOLD, _RETURNED_BYTES)
        libc.mallopt(_M_ARENA_MAX, 1)
