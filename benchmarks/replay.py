"""Recording a job's tasks on one thread, and replaying them on any number of simulated cores.

Time inside covey's kernels is free of the interpreter's lock. All other time counts as holding it,
which is too harsh on large NumPy calls. The memory's bandwidth and caches are not simulated.
"""

import contextlib
import functools
import heapq
import itertools
import sys
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from unittest import mock

from threadpoolctl import threadpool_limits

WAKING_SECONDS = 30e-6  # for a sleeping thread to start, or to get the lock that it waited for


@dataclass
class Stretch:
    seconds: float
    locked: bool
    place: str  # the function that it ended in


@dataclass
class Fork:
    """Tasks that were offered to the pool. Each is a list of stretches and forks."""

    tasks: list
    most_threads: int


class Recorder:
    """Stands in for the pool and for the kernels, and times everything between them."""

    def __init__(self, cores):
        self.cores = cores
        self.task = []
        self._mark = time.thread_time()

    def end_stretch(self, locked, place=None):
        seconds = time.thread_time() - self._mark
        self.task.append(Stretch(seconds, locked, place or _caller()))
        self._mark = time.thread_time()

    def timed(self, kernel):
        def call(*arguments):
            self.end_stretch(locked=True)
            result = kernel(*arguments)
            self.end_stretch(locked=False, place=kernel.__name__)
            return result

        return call

    def reduce_in_order(self, work, items, merge, threads=None):
        if len(items) == 1 or threads == 1:
            return functools.reduce(merge, map(work, items))
        self.end_stretch(locked=True)
        parent, fork = self.task, Fork([], threads or self.cores)
        merged = None
        for number, item in enumerate(items):
            self.task = []
            result = work(item)
            merged = merge(merged, result) if number else result
            self.end_stretch(locked=True)
            fork.tasks.append(self.task)
        self.task = parent
        parent.append(fork)
        return merged


def _caller():
    frame = sys._getframe(3)
    while frame.f_globals["__name__"].startswith("covey.engine.sources"):
        frame = frame.f_back
    return frame.f_code.co_qualname


def record(job, cores):
    """Return the job as a task, cut up as it would be for so many cores."""
    from numba.core.dispatcher import Dispatcher

    from covey.engine.sources.threads import reduce_in_order

    modules = [module for name, module in sys.modules.items() if name.startswith("covey.")]
    limits = {"openmp": cores, "blas": 1}
    with contextlib.ExitStack() as patches, threadpool_limits(limits):
        recorder = Recorder(cores)
        for module in modules:
            for name, value in list(vars(module).items()):
                if value is reduce_in_order:
                    patches.enter_context(mock.patch.object(module, name, recorder.reduce_in_order))
                elif isinstance(value, Dispatcher):
                    patches.enter_context(mock.patch.object(module, name, recorder.timed(value)))
        recorder.end_stretch(locked=True, place="patching")
        recorder.task.clear()
        job()
        recorder.end_stretch(locked=True, place="the end")
    return recorder.task


def stretches(task):
    for part in task:
        if isinstance(part, Fork):
            for child in part.tasks:
                yield from stretches(child)
        else:
            yield part


@dataclass
class _Running:
    """A task that has started. When the last task of its fork ends, its parent goes on."""

    parts: object
    parent: "_Running | None" = None
    waiting: deque = field(default_factory=deque)  # tasks of its fork that have not started
    active: int = 0
    most_threads: int = 1


class Replay:
    """An idle core takes the next task of the oldest open fork. Tasks queue for the lock."""

    def __init__(self, task, cores):
        self.seconds = 0.0
        self.idle_seconds = Counter()  # of all cores, by what the others were doing
        self._cores, self._idle = cores, cores - 1
        self._lock_free_at = 0.0
        self._open, self._events, self._order = [], [], itertools.count()
        self._schedule(0.0, _Running(iter(task)), "")
        while self._events:
            now, _, running, place = heapq.heappop(self._events)
            self.idle_seconds[place] += (now - self.seconds) * self._idle
            self.seconds = now
            self._advance(running)

    def _schedule(self, when, running, place):
        heapq.heappush(self._events, (when, next(self._order), running, place))

    def _advance(self, running):
        part = next(running.parts, None)
        if part is None:
            self._finish(running)
        elif isinstance(part, Fork):
            running.waiting, running.most_threads = deque(part.tasks), part.most_threads
            self._open.append(running)
            self._start_next(running, 0.0)
            self._wake_idle_cores()
        elif part.locked:
            start = self.seconds
            if self._lock_free_at > start:
                start = self._lock_free_at + WAKING_SECONDS
            self._lock_free_at = start + part.seconds
            self._schedule(self._lock_free_at, running, part.place)
        else:
            self._schedule(self.seconds + part.seconds, running, part.place)

    def _start_next(self, parent, delay):
        parent.active += 1
        child = _Running(iter(parent.waiting.popleft()), parent)
        self._schedule(self.seconds + delay, child, "waking")
        if not parent.waiting:
            self._open = [other for other in self._open if other is not parent]

    def _finish(self, running):
        parent = running.parent
        if parent is None:
            return
        parent.active -= 1
        if parent.waiting:
            self._start_next(parent, 0.0)
        elif parent.active == 0:
            self._schedule(self.seconds + WAKING_SECONDS * (self._cores > 1), parent, "waking")
        else:
            self._idle += 1
            self._wake_idle_cores()

    def _wake_idle_cores(self):
        for parent in list(self._open):
            while self._idle and parent.waiting and parent.active < parent.most_threads:
                self._idle -= 1
                self._start_next(parent, WAKING_SECONDS)
