"""Recording a job's tasks on one thread, and replaying them on any number of simulated cores.

Time inside covey's kernels is free of the interpreter's lock. All other time counts as holding it,
which is too harsh on large NumPy calls. The memory's bandwidth and caches are not simulated.
"""

import heapq
import itertools
import sys
import time
from collections import Counter, deque
from dataclasses import dataclass, field, replace
from unittest import mock

from threadpoolctl import threadpool_limits

WAKING_SECONDS = 30e-6  # for a sleeping thread to start, or to get the lock that it waited for
_PLUMBING = (__name__, "covey.engine.sources.threads", "covey.engine.sources.memory")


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
    waking: float = WAKING_SECONDS


class Recorder:
    """Stands in for the pool and for the kernels, and times everything between them."""

    def __init__(self):
        self.task = []
        self._mark = time.thread_time()

    def end_stretch(self, locked, place=None):
        seconds = time.thread_time() - self._mark
        self.task.append(Stretch(seconds, locked, place or _caller()))
        self._mark = time.thread_time()

    def timed(self, call_kernel):
        def call(kernel, *arguments):
            self.end_stretch(locked=True)
            result = call_kernel(kernel, *arguments)
            self.end_stretch(locked=False, place=kernel.__name__)
            return result

        return call

    def run_batch(self, batch):
        work, items, merge = batch._work, batch._items, batch._merge
        self.end_stretch(locked=True)
        parent, fork = self.task, Fork([], batch._free_seats)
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

    def team_in_steps(self, leaves, centres, state, afresh, passes, threads):
        """Do as k-means' team of threads does, with a call for each step so that it can be timed.

        The team stays inside one kernel, so the Python between these calls is not counted.
        """
        from covey.engine.kernels.kmeans import lloyd, tally
        from covey.engine.kernels.nearest.search import DistanceBounds
        from covey.engine.kernels.simd import LANES
        from covey.engine.neighbours.centre_search import workspace_for

        self.end_stretch(locked=True)
        parent = self.task
        workspace = workspace_for(leaves.size, leaves.rows.shape[1], len(centres.group_drift))
        total = tally.new_tally(*centres.exact.shape)
        labels, upper, lower = leaves.bounds
        for number in range(1, passes + 1):
            fork = Fork([], threads, WAKING_SECONDS if number == 1 else 0.0)
            for start in range(0, len(labels), leaves.size):
                self.task = []
                own = slice(start, start + leaves.size)
                tiles = slice(own.start // LANES, own.stop // LANES)
                bounds = DistanceBounds(labels[own], upper[own], lower[tiles])
                part = tally.new_tally(*centres.exact.shape)
                fixed = centres, state.anchors, state.recount, bounds, workspace
                state.scalars[0]["distances"] += lloyd.assign(
                    leaves.rows[own], leaves.weights[own], *fixed, afresh and number == 1, part
                )
                tally.merge_tallies(total, part)
                # Only one thread merges at a time, as only one holds the lock.
                assigning, merging = (each for each in self.task if not each.locked)
                fork.tasks.append([assigning, replace(merging, locked=True)])
            self.task = []
            status = lloyd.review(total, state, centres)
            is_last = number == passes or status > lloyd.RECOUNT
            if status == lloyd.MOVE and not is_last:
                lloyd.move(state.sums, state, centres)
            parent += [fork, *(each for each in self.task if not each.locked)]
            if is_last:
                break
        self.task = parent
        self._mark = time.thread_time()
        return status


def _caller():
    frame = sys._getframe()
    while frame.f_back and frame.f_globals["__name__"].startswith(_PLUMBING):
        frame = frame.f_back
    return frame.f_code.co_qualname


def record(job, cores):
    """Return the job as a task, cut up as it would be for so many cores."""
    from covey.engine.kernels.compiler import _Kernel
    from covey.engine.methods.kmeans.backends import dense
    from covey.engine.sources.pool import Batch

    recorder = Recorder()
    with (
        threadpool_limits({"openmp": cores, "blas": 1}),
        mock.patch.object(_Kernel, "__call__", recorder.timed(_Kernel.__call__)),
        mock.patch.object(Batch, "run", lambda batch: recorder.run_batch(batch)),
        mock.patch.object(dense, "_as_a_team", recorder.team_in_steps),
    ):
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
    fork: Fork | None = None

    @property
    def waking(self):
        return self.parent.fork.waking if self.parent else WAKING_SECONDS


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
            running.waiting, running.fork = deque(part.tasks), part
            self._open.append(running)
            self._start_next(running, 0.0)
            self._wake_idle_cores()
        elif part.locked:
            start = self.seconds
            if self._lock_free_at > start:
                start = self._lock_free_at + running.waking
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
            self._schedule(self.seconds + parent.fork.waking * (self._cores > 1), parent, "waking")
        else:
            self._idle += 1
            self._wake_idle_cores()

    def _wake_idle_cores(self):
        for parent in list(self._open):
            while self._idle and parent.waiting and parent.active < parent.fork.most_threads:
                self._idle -= 1
                self._start_next(parent, parent.fork.waking)
