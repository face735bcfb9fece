"""Showing what long work is doing, on standard error. Short work shows nothing."""

import contextlib
import datetime
import logging
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from numba.core import event

from covey.engine.progress import Iteration, Progress

_TERMINAL_SECONDS, _LOG_SECONDS = (1.0, 0.2), (5.0, 10.0)  # before the first line, and between


class Meter(Progress):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._total = 0
        self.stage("Starting")

    def stage(self, name: str) -> None:
        self._stage, self._iterations, self._done, self._since = name, 0, 0, time.monotonic()

    def iteration(self, iteration: Iteration) -> None:
        number = self._iterations + 1
        self.stage(self._stage)
        self._iterations = number

    def expect(self, rows: int) -> None:
        self._total = rows

    def rows(self, count: int) -> None:
        with self._lock:
            self._done += count

    def line(self) -> str:
        done, total, seconds = self._done, self._total, time.monotonic() - self._since
        title = self._stage + (f", iteration {self._iterations}" if self._iterations else "")
        if done in (0, total) or seconds <= 0:
            return f"{title}..."
        rate = f"{done / seconds:,.0f} rows/s"
        if done > total:
            return f"{title}: {done:,} rows, {rate}"
        left = datetime.timedelta(seconds=round((total - done) * seconds / done))
        return f"{title}: {done / total:.0%}, {rate}, {left} left in this pass"


class _Screen(event.Listener, logging.Handler):
    """Redraws one line on a terminal, and adds a line now and then to a log."""

    def __init__(self, meter: Meter) -> None:
        super().__init__()
        self._meter, self._terminal = meter, sys.stderr.isatty()
        self._compiling, self._drawn, self.ended = 0, 0, threading.Event()

    def emit(self, record: logging.LogRecord) -> None:
        self._draw(record.getMessage())

    def on_start(self, _: Any) -> None:
        self._compiling += 1

    def on_end(self, _: Any) -> None:
        self._compiling -= 1

    def _draw(self, line: str) -> None:
        if self._terminal:
            print(f"\r{line:{self._drawn}}\r", end="", file=sys.stderr, flush=True)
            self._drawn = len(line)
        else:
            print(line, file=sys.stderr, flush=True)

    def keep_drawing(self) -> None:
        first, between = _TERMINAL_SECONDS if self._terminal else _LOG_SECONDS
        due = time.monotonic() + first
        while not self.ended.wait(0.1):
            if self._compiling:
                due = time.monotonic() + first
            elif time.monotonic() >= due:
                self._draw(self._meter.line())
                due = time.monotonic() + between
        if self._drawn:
            self._draw("")


@contextlib.contextmanager
def showing_progress() -> Iterator[Progress]:
    meter = Meter()
    screen = _Screen(meter)
    drawing = threading.Thread(target=screen.keep_drawing, daemon=True)
    drawing.start()
    notices = logging.getLogger("covey.compiling")
    notices.addHandler(screen)
    try:
        with event.install_listener("numba:compile", screen):
            yield meter
    finally:
        notices.removeHandler(screen)
        screen.ended.set()
        drawing.join()
