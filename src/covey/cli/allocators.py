"""Allocators keep freed memory for reuse, which is quick, but counts against a limit."""

import ctypes
import itertools
import os
import sys

from covey.errors import InputError

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h
_RETURNED_BYTES = 2**17  # A freed block of this size goes straight back; a judgement.
_TIGHT_BYTES = 1.5e9  # Under a larger limit, what they keep is a small share; a judgement.


def _is_tight(arguments: list[str]) -> bool:
    words = [word for argument in arguments for word in argument.split("=", 1)]
    limits = [value for name, value in itertools.pairwise(words) if name == "--memory"]
    if not limits:
        return False
    from covey.sources.budget import Budget

    try:
        return Budget.of(limits[-1]).total < _TIGHT_BYTES
    except InputError:  # The command will say so.
        return False


def tune_allocators(arguments: list[str]) -> None:
    """Before Arrow and Polars are imported, which is when they read these settings."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if not _is_tight(arguments):
        return
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")  # Polars'
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_MMAP_THRESHOLD, _RETURNED_BYTES)
        libc.mallopt(_M_ARENA_MAX, 1)
