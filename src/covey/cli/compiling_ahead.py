"""Compiling on a second core, for the first run of a command that fits a table.

Numba compiles one kernel at a time. While the command waits for its first ones, another process
puts those that it will need last into the cache. Neither waits for the other.
"""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from numba.core import event

from covey.thread_limit import thread_count

_CODE = "from covey.cli.trials import try_later_kernels; try_later_kernels()"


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
                    stdin=nothing,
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
                starter.process.wait()
