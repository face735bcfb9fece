"""Giving back the memory that compiling takes, some 200 MB in all. For Linux with glibc."""

import gc
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from covey.cli.trials import cache_folder, run_trial
from covey.kernels.columns import add_ranges


class _Collecting(event.Listener):
    """The command seldom collects garbage, and the compiler makes much."""

    def __init__(self, libc: Any) -> None:
        self._libc, self._depth = libc, 0

    def on_start(self, _: Any) -> None:
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            gc.collect()
            self._libc.malloc_trim(0)


def collect_after_compiling(libc: Any) -> None:
    event.register("numba:compile", _Collecting(libc))


def _mark_of(options: list[str]) -> Path | None:
    """A file in the compile cache, if that can be written, which shows that a trial has run."""
    if (cache := cache_folder()) is None:
        return None
    # A kernel's name holds a digest of all their sources.
    trial = repr([add_ranges.__qualname__, numba.__version__, sys.version, options])
    return cache / f"trial-{hashlib.sha256(trial.encode()).hexdigest()[:12]}"


def compile_and_restart(run: Callable[[list[str]], int], options: list[str]) -> int:
    """Fill the cache by clustering a small table, and then start the command afresh.

    The compiler never frees most of its memory, so it should not share a process with the user's
    rows. Returns 0 if there is nothing to do, and the trial's exit code if that fails.
    """
    mark = _mark_of(options)
    if mark is None or mark.exists():
        return 0
    if not (failure := run_trial(run, options)):
        mark.touch()
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    return failure
