"""Compiling on a second core, for the first run of a command that fits a table.

Numba compiles one kernel at a time. While the command waits for its first ones, another process
puts those that it will need last into the cache. Neither waits for the other.
"""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

from numba.core import event

from covey.thread_limit import thread_count

_CODE = "from covey.cli.compiling_ahead import compile_while_wanted; compile_while_wanted()"


def compile_while_wanted() -> None:
    """In the second process. A command that is killed cannot end it, but does close its input."""

    def end_with_input() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=end_with_input, daemon=True).start()
    from covey.cli.trials import try_later_kernels

    try_later_kernels()


class _Starter(event.Listener):
    """Starts the process when the command first has to compile."""

    process: subprocess.Popen[bytes] | None = None

    def on_start(self, _: Any) -> None:
        from covey.cli.trials import cache_folder

        if self.process is None and cache_folder() and thread_count() > 1:
            nothing = subprocess.DEVNULL
            with contextlib.suppress(OSError):  # The command then compiles everything itself.
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _CODE],  # -P imports nothing from this folder.
                    stdin=subprocess.PIPE,
                    stdout=nothing,
                    stderr=nothing,
                )

    def on_end(self, _: Any) -> None:
        pass


@contextlib.contextmanager
def compiling_ahead() -> Iterator[None]:
    with event.install_listener("numba:compile", _Starter()) as starter:
        try:
            yield
        finally:
            if starter.process:
                starter.process.kill()
                starter.process.communicate()
