"""One pool of threads for the process. Kernels release the GIL, so they run in parallel."""

import functools
import operator
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from covey.thread_limit import thread_count as thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_RUNS_PER_THREAD = 2  # so that a thread which wakes late, or is slowed, leaves its share to others


class Abandoned(Exception):
    """Raised by an item that gives up because another has failed."""


@functools.cache
def _pool() -> ThreadPoolExecutor:
    # Threads start on demand, so the limit only has to be out of the way.
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="covey")


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits no threads.


def reduce_in_order(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    merge: Callable[[Result, Result], Result],
    stopping: threading.Event | None = None,
    threads: int | None = None,
) -> Result:
    """Merge work(item) over `items`, left to right, with the work spread over the cores.

    The caller works too, so it answers Ctrl-C after one item and never waits for a thread to
    wake. Of several failures the earliest item's is raised. `stopping` is set on any of them,
    for long items to look at.
    """
    threads = 1 if len(items) == 1 else min(len(items), threads or thread_count())
    if threads == 1:
        return functools.reduce(merge, map(work, items))

    stop = stopping or threading.Event()
    tickets = iter(range(len(items)))
    lock = threading.Lock()
    waiting: dict[int, Result] = {}
    failures: dict[int, Exception] = {}
    merged: list[Result] = []
    next_to_merge = 0

    def take_items() -> None:
        nonlocal next_to_merge
        while not stop.is_set():
            with lock:
                ticket = next(tickets, None)
            if ticket is None:
                return
            try:
                result = work(items[ticket])
                with lock:
                    waiting[ticket] = result
                    while next_to_merge in waiting:
                        result = waiting.pop(next_to_merge)
                        merged[:] = [merge(merged[0], result) if merged else result]
                        next_to_merge += 1
            except Abandoned:
                return
            except Exception as failure:
                failures[ticket] = failure
                stop.set()

    helpers = [_pool().submit(take_items) for _ in range(threads - 1)]
    try:
        take_items()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        stop.set()
    if failures:
        raise failures[min(failures)]
    return merged[0]


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, spread over the cores."""
    return reduce_in_order(lambda item: [work(item)], items, operator.iadd) if items else []


def in_pieces(work: Callable[[slice], Result], count: int, size: int) -> list[Result]:
    """`work` on each run of `size` out of `count` items, spread over the cores."""
    pieces = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    return side_by_side(work, pieces)


def in_runs(work: Callable[[slice], Result], count: int, least: int) -> list[Result]:
    """`work` on a few runs of `count` items for each thread, none much shorter than `least`.

    The runs depend on the number of threads, so it is only for work whose outcome does not.
    """
    threads = thread_count()
    runs = 1 if threads == 1 else max(1, min(_RUNS_PER_THREAD * threads, count // least))
    return in_pieces(work, count, max(1, -(-count // runs)))


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, none of them None, each made on another thread while the last is in use."""
    if thread_count() == 1:
        yield from items
        return
    coming = _pool().submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = _pool().submit(next, items, None)
        yield item
