"""Compiling in a child process, for the first run of a command that fits a table.

The child does on made-up rows what the command will do, which puts the kernels into the cache.
With memory to spare, it works beside the command to save time. Under a tight limit it works before
the command, because the compiler keeps most of the memory that it takes until its process ends.
"""

import contextlib
import hashlib
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

from numba.core import event

from covey.cli.allocators import set_allocators
from covey.engine.kernels import cache
from covey.thread_limit import thread_count

_STANDARD_ERROR = 2  # its file descriptor
_ROWS_OF_SEVERAL_BLOCKS = 70_000


@contextlib.contextmanager
def _child(job: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """Run a function of this module in a process that does not outlive the context."""
    code = f"from {__name__} import {job}; {job}()"
    with subprocess.Popen(
        [sys.executable, "-P", "-c", code, *arguments],  # -P imports nothing from this folder.
        stdin=subprocess.PIPE,
        stdout=_STANDARD_ERROR,
        stderr=subprocess.DEVNULL,  # The command reports any error itself, when it meets it.
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _end_with_parent() -> None:
    """A command that is killed cannot end its child, but the child's input is then closed."""

    def end_with_input() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=end_with_input, daemon=True).start()


def _cluster_made_up_rows() -> None:
    """The child's job under a tight limit."""
    _end_with_parent()
    logging.basicConfig(stream=sys.stdout, format="%(message)s")  # It says that it is compiling.
    set_allocators(tight=True)  # A container counts the child's memory with the command's.
    from covey.cli.main import run
    from covey.cli.trials import run_trial

    options = sys.argv[1:]
    least_memory = "--memory=400MB"
    if "-k3" in options:  # k-means has other kernels for rows that fill more than one block.
        run_trial(run, ["-k3", "--no-report", least_memory], rows=_ROWS_OF_SEVERAL_BLOCKS)
    sys.exit(run_trial(run, [*options, least_memory]))


def compile_first(options: list[str]) -> None:
    """Wait for a child to compile what `cluster` needs with these options, unless one has."""
    folder = cache.writable_folder()
    if folder is None:
        return
    trial = repr([cache.VERSION, options])
    mark = folder / f"trial-{hashlib.sha256(trial.encode()).hexdigest()[:12]}"
    if mark.exists():
        return
    # If the child cannot start or fails, the command compiles everything itself.
    with contextlib.suppress(OSError), _child(_cluster_made_up_rows.__name__, *options) as child:
        if child.wait() == 0:
            mark.touch()


def _compile_later_kernels() -> None:
    """The child's job beside the command. Numba compiles only one kernel at a time in each."""
    _end_with_parent()
    from covey.cli.trials import try_later_kernels

    try_later_kernels()


class _Starter(event.Listener):
    """Starts the child when the command first has to compile."""

    def __init__(self, children: contextlib.ExitStack) -> None:
        self._children = children
        self._started = False

    def on_start(self, _: Any) -> None:
        if not self._started and cache.writable_folder() and thread_count() > 1:
            self._started = True
            with contextlib.suppress(OSError):  # The command then compiles everything itself.
                self._children.enter_context(_child(_compile_later_kernels.__name__))

    def on_end(self, _: Any) -> None:
        pass


@contextlib.contextmanager
def compiling_ahead() -> Iterator[None]:
    """While the command compiles its first kernels, have a child compile those it needs last."""
    with (
        contextlib.ExitStack() as children,
        event.install_listener("numba:compile", _Starter(children)),
    ):
        yield
