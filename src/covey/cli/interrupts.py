"""Stopping at Ctrl-C, even in the middle of compiled code or of the compiler."""

import _thread
import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator

_AGAIN_SECONDS = 0.02  # enough to leave the callback
_GRACE_SECONDS = 1.0  # to unwind, which removes half-written files; a judgement


def stop_soon_after_signals() -> None:
    """Python acts on a signal only between calls, and one call into a library can take minutes.

    Ending abruptly is safe: an output folder survives a kill, and the next run tidies it.
    """
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    listener, notifier = socket.socketpair()  # Windows takes no pipe here.
    notifier.setblocking(False)
    signal.set_wakeup_fd(notifier.detach())

    def watch() -> None:
        while (number := listener.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
            pass
        time.sleep(_GRACE_SECONDS)
        os._exit(128 + number)

    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def no_lost_interrupts() -> Iterator[None]:
    """Numba's callbacks swallow exceptions, so an interrupt that falls in one is sent again."""
    usual = sys.unraisablehook
    repeats: list[threading.Timer] = []

    def on_swallowed(event: "sys.UnraisableHookArgs") -> None:
        if event.exc_type is not KeyboardInterrupt:
            usual(event)
            return
        repeats.append(threading.Timer(_AGAIN_SECONDS, _thread.interrupt_main))
        repeats[-1].start()

    sys.unraisablehook = on_swallowed
    try:
        yield
    except Exception:
        if repeats:  # The half-run callback has broken the compilation.
            raise SystemExit(130) from None
        raise
    finally:
        sys.unraisablehook = usual
        for timer in repeats:
            timer.cancel()
