"""Giving back the memory that compiling takes, some 200 MB in all. For Linux with glibc."""

import contextlib
import ctypes
import gc
import hashlib
import importlib
import io
import mmap
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

from covey.kernels.columns import add_ranges

# A part of a library that cannot be written, and never was: no page of it is "Anonymous".
_UNCHANGED = re.compile(
    r"^(\w+)-(\w+) r-.p .*\.so[.\d]*\n(?:[A-Z].*\n)*?Anonymous: +0 kB", re.MULTILINE
)
_LARGE_BYTES = 2**22  # which leaves out the system's small libraries, that may be unloaded
_TRIAL_ROWS, _TRIAL_COLUMNS = 5000, 20  # enough to be sampled, and to count as wide


def _library_code() -> list[tuple[int, int]]:
    """The address and length of each part. No other thread may be loading a library."""
    parts = _UNCHANGED.findall(Path("/proc/self/smaps").read_text(errors="replace"))
    spans = [(int(start, 16), int(end, 16) - int(start, 16)) for start, end in parts]
    return [(start, length) for start, length in spans if length >= _LARGE_BYTES]


class _Tidying(event.Listener):
    def __init__(self, libc: Any) -> None:
        self._libc, self._code, self._depth = libc, _library_code(), 0

    def release_code(self) -> None:
        """The system maps a page in again from its file when it is next used."""
        for start, length in self._code:
            self._libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), mmap.MADV_DONTNEED)

    def on_start(self, _: Any) -> None:
        if not self._depth:
            self.release_code()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            gc.collect()
            self._libc.malloc_trim(0)
            self.release_code()


def tidy_around_compiling(libc: Any) -> None:
    """Loading a library also reads much of it that is never used again, so that goes now."""
    for name in ("polars", "pyarrow.parquet"):
        importlib.import_module(name)
    tidying = _Tidying(libc)
    tidying.release_code()
    event.register("numba:compile", tidying)


def _mark_of(options: list[str]) -> Path | None:
    """A file in the compile cache, if that can be written, which shows that a trial has run."""
    kernel: Any = add_ranges
    if (cache := kernel.stats.cache_path) is None:
        return None
    # A kernel's name holds a digest of all their sources.
    trial = repr([kernel.__qualname__, numba.__version__, sys.version, options])
    return Path(cache, f"trial-{hashlib.sha256(trial.encode()).hexdigest()[:12]}")


def _run_trial(run: Callable[[list[str]], int], options: list[str]) -> int:
    rows = np.random.default_rng(0).normal(size=(_TRIAL_ROWS, _TRIAL_COLUMNS))
    rows += 3 * (np.arange(_TRIAL_ROWS) % 3)[:, None]
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        np.save(table := Path(folder, "trial.npy"), rows)
        return run(["cluster", str(table), "-o", str(Path(folder, "groups")), *options])


def compile_and_restart(run: Callable[[list[str]], int], options: list[str]) -> int:
    """Fill the cache by clustering a small table, and then start the command afresh.

    The compiler never frees most of its memory, so it should not share a process with the user's
    rows. Returns 0 if there is nothing to do, and the trial's exit code if that fails.
    """
    mark = _mark_of(options)
    if mark is None or mark.exists():
        return 0
    if not (failure := _run_trial(run, options)):
        mark.touch()
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    return failure
