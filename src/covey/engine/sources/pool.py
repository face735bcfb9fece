"""One pool of threads for the process. Kernels release the GIL, so they run in parallel.

Work may offer more work, to any depth. No more threads run than there are cores, and a thread that
waits for its own items helps with whatever they have offered.
"""

import functools
import os
import queue
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_local = threading.local()


class _Abandoned(Exception):
    """Raised by an item that gives up because another has failed."""


@functools.cache
def executor(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="covey")


if sys.platform != "win32":
    os.register_at_fork(after_in_child=executor.cache_clear)  # A child inherits no threads.


class Batch(Generic[Item, Result]):
    """Items that up to `seats` threads take in order, and whose results are merged in order."""

    def __init__(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        merge: Callable[[Result, Result], Result],
        seats: int,
        helpers: ThreadPoolExecutor,
    ) -> None:
        self._work, self._items, self._merge = work, items, merge
        self._helpers = helpers
        self._outer: Batch[Any, Any] | None = getattr(_local, "batch", None)
        self._owner = threading.get_ident()
        # Inner batches that want help. None ends the wait.
        self._news: queue.SimpleQueue[Batch[Any, Any] | None] = queue.SimpleQueue()

        self._lock = threading.Lock()
        self._free_seats = seats
        self._uninvited = seats - 1
        self._working = 0
        self._taken = 0
        self._count = len(items)
        self._stopped = False
        self._failures: dict[int, BaseException] = {}

        self._merging = threading.Lock()
        self._unmerged: dict[int, Result] = {}
        self._merged: list[Result] = []
        self._next_to_merge = 0

    def run(self) -> Result:
        """Work on the items, from the first, so that this thread never waits for one to wake."""
        try:
            self._take_items()
            while (inner := self._news.get()) is not None:
                inner._take_items()
            if self._failures:
                raise self._first_failure()
            self._merge_ready()
            return self._merged.pop()
        except BaseException:
            self._stopped = True
            raise
        finally:
            # An invitation that nobody has read yet must not keep the caller's arrays alive.
            if not self._working:
                del self._work, self._items, self._merge

    def _tell_outer_owners(self) -> None:
        outer = self._outer
        while outer:
            if outer._owner != self._owner:
                outer._news.put(self)
            outer = outer._outer

    def _take_items(self) -> None:
        with self._lock:
            if self._stopped or self._taken == self._count or not self._free_seats:
                return
            self._free_seats -= 1
            self._working += 1
            number: int | None = self._taken
            self._taken += 1
            # Each thread invites two more, so that none spends long on it.
            invited = min(2, self._uninvited, self._count - self._taken)
            self._uninvited -= invited
        before = getattr(_local, "batch", None)
        try:
            _local.batch = self
            for _ in range(invited):
                self._helpers.submit(self._take_items)
            if number == 0:
                self._tell_outer_owners()
            while number is not None:
                self._do(number)
                number = self._next_number()
        finally:
            _local.batch = before
            with self._lock:
                self._working -= 1
                if not self._working:
                    self._news.put(None)

    def _next_number(self) -> int | None:
        with self._lock:
            if self._stopped or self._taken == self._count:
                return None
            self._taken += 1
            return self._taken - 1

    def _do(self, number: int) -> None:
        try:
            self._unmerged[number] = self._work(self._items[number])
            self._merge_ready()
        except BaseException as failure:
            self._failures[number] = failure
            self._stopped = True
            if not isinstance(failure, Exception):  # Ctrl-C does not wait for the other threads.
                raise

    def _merge_ready(self) -> None:
        """Merge the results that are next in order, unless another thread is doing that."""
        if not self._merging.acquire(blocking=False):
            return
        try:
            while self._next_to_merge in self._unmerged:
                result = self._unmerged.pop(self._next_to_merge)
                if self._merged:
                    result = self._merge(self._merged.pop(), result)
                self._merged.append(result)
                self._next_to_merge += 1
        finally:
            self._merging.release()

    def _first_failure(self) -> BaseException:
        in_order = [self._failures[number] for number in sorted(self._failures)]
        return next((each for each in in_order if not isinstance(each, _Abandoned)), in_order[0])


def give_up_if_stopped() -> None:
    """Long items call this now and then. It raises if work that they are part of has failed."""
    batch = getattr(_local, "batch", None)
    while batch:
        if batch._stopped:
            raise _Abandoned
        batch = batch._outer
