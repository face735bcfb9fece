"""Stopping at Ctrl-C even while Numba compiles, whose callbacks swallow exceptions."""

import _thread
import contextlib
import sys
import threading
from collections.abc import Iterator

_AGAIN_SECONDS = 0.02  # enough to leave the callback


@contextlib.contextmanager
def no_lost_interrupts() -> Iterator[None]:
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
