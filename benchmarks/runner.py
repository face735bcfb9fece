"""Times contenders side by side: each in a process of its own, taking turns, best of a few."""

import contextlib
import ctypes
import functools
import math
import multiprocessing
import os
import pickle
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import blas

# A job shorter than this is repeated until it has taken as long, and the mean counts.
_SHORTEST_TIMING = 0.03


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable  # (data folder) -> rows
    contenders: dict[str, Callable]  # (rows, seed, **options) -> answer; covey's comes first
    loss: Callable | None = None  # (rows, answer) -> a number, lower is better; not timed
    options: dict = field(default_factory=dict)
    staged: bool = False  # a contender sets up once, untimed, and returns the function to time


def _memory(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def _start_worker():
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Some peers print as they go.


_staged = {}


def _job(contender, path, seed, options, staged):
    if staged and seed:
        return _staged["job"]
    _staged.clear()
    rows = pickle.loads(path.read_bytes())
    if staged:
        return _staged.setdefault("job", contender(rows, seed, **options))
    return functools.partial(contender, rows, seed, **options)


def _turn(contender, path, seed, options, staged):
    """Seconds per call, the answer, and the growth of resident memory where Linux tells it."""
    job = _job(contender, path, seed, options, staged)
    linux = seed <= 1 and Path("/proc/self/clear_refs").exists()
    if linux:
        # Memory that an earlier turn freed would otherwise be reused unseen.
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = _memory("VmRSS")
    start, calls, seconds = time.perf_counter(), 0, 0.0
    while seconds < _SHORTEST_TIMING:
        answer = job()
        calls, seconds = calls + 1, time.perf_counter() - start
    return seconds / calls, answer, _memory("VmHWM") - before if linux else 0


@dataclass(frozen=True)
class Timing:
    seconds: float  # covey's
    ratio: float  # the fastest peer's time over that; NaN with no peer


class Runner(contextlib.ExitStack):
    def __init__(self, folder, rounds):
        super().__init__()
        self._folder, self._rounds, self._workers = folder, rounds, {}
        self._rows = Path(self.enter_context(tempfile.TemporaryDirectory()), "rows.pickle")

    def _take_turn(self, name, case, seed):
        if name not in self._workers:
            context = multiprocessing.get_context("spawn")
            self._workers[name] = self.enter_context(ProcessPoolExecutor(1, context, _start_worker))
        time.sleep(0.15)  # The last contender's idle threads spin for a while.
        arguments = case.contenders[name], self._rows, seed, case.options, case.staged
        return self._workers[name].submit(_turn, *arguments).result()

    def print_libraries(self):
        for name, worker in self._workers.items():
            print(f"Libraries of {name}: {worker.submit(blas.loaded_libraries).result()}")

    def run(self, case):
        """Print a line, and return covey's timing."""
        rows = case.make(self._folder)
        self._rows.write_bytes(pickle.dumps(rows))
        turns = {name: [] for name in case.contenders}
        # The first turn imports and compiles, so memory is measured again in the second.
        # A slow peer has shown enough after a few seconds.
        new = set(turns) - set(self._workers)
        for seed in range(self._rounds + 1):
            for name, taken in turns.items():
                if name == "covey" or sum(turn[0] for turn in taken[name in new :]) < 3:
                    taken.append(self._take_turn(name, case, seed))
        seconds = {name: min(turn[0] for turn in taken) for name, taken in turns.items()}
        peaks = {name: taken[:2][-1][2] / 1e6 for name, taken in turns.items()}
        losses = {
            name: [case.loss(rows, turn[1]) for turn in taken] if case.loss else None
            for name, taken in turns.items()
        }
        cells = [f"{case.name:34} covey {seconds['covey']:.3g} s, {peaks['covey']:.0f} MB"]
        for name in list(turns)[1:]:
            cell = f"{name} {seconds[name] / seconds['covey']:.1f}x, {peaks[name]:.0f} MB"
            if case.loss:
                ours = statistics.mean(losses["covey"][: len(losses[name])])
                cell += f", loss {statistics.mean(losses[name]) / ours:.4f}"
            cells.append(cell)
        print(" | ".join(cells), flush=True)
        fastest_peer = min((seconds[name] for name in list(turns)[1:]), default=math.nan)
        return Timing(seconds["covey"], fastest_peer / seconds["covey"])
