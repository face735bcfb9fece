"""The ways to offer work to the pool of threads."""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from covey.engine.sources.pool import Batch, Item, Result, executor
from covey.thread_limit import thread_count as thread_count

_RUNS_PER_THREAD = 2  # so that a thread which wakes late, or is slowed, leaves its share to others
_MOST_READING_AHEAD = 1024  # Threads start on demand, so the limit only has to be out of the way.


def reduce_in_order(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    merge: Callable[[Result, Result], Result],
    threads: int | None = None,
) -> Result:
    """Merge work(item) over `items`, left to right, with the work spread over the cores.

    The caller works too, so it answers Ctrl-C after one item and never waits for a thread to
    wake. Of several failures the earliest item's is raised. At most `threads` items run at once.
    """
    if len(items) == 1:
        return work(items[0])
    cores = thread_count()
    seats = min(len(items), cores, threads or cores)
    if seats == 1:
        return functools.reduce(merge, map(work, items))
    return Batch(work, items, merge, seats, executor(cores - 1)).run()


def side_by_side(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
) -> list[Result]:
    """`work` on each item, spread over the cores."""
    if not items:
        return []
    return reduce_in_order(lambda item: [work(item)], items, operator.iadd, threads)


def at_once(*jobs: Callable[[], Any]) -> list[Any]:
    """Return the results of unlike jobs that do not depend on each other."""
    return side_by_side(operator.call, jobs)


def until(
    work: Callable[[Item], Result], items: Sequence[Item], enough: Callable[[list[Result]], bool]
) -> list[Result]:
    """Return the results of `work` on the first items, as soon as they are `enough`.

    Threads with nothing else to do start on later items, in case those are needed.
    """
    results: list[Result] = []
    satisfied = False

    def attempt(number: int) -> list[Result]:
        return [] if number < 0 or satisfied else [work(items[number])]

    def keep(_: list[Result], later: list[Result]) -> list[Result]:
        nonlocal satisfied
        if not satisfied:
            results.extend(later)
            satisfied = enough(results)
        return results

    # The first number is no item, so that every result passes through `keep`.
    reduce_in_order(attempt, range(-1, len(items)), keep)
    return results


def together(take_part: Callable[[int], Result], count: int, dismiss: Callable[[], None]) -> Result:
    """Run the members of a team, of which the first can do all the work alone. Return its result.

    Others join if threads are free. They stay until they are dismissed, so that is made sure of.
    """
    if count == 1:
        return take_part(0)
    results: list[Result] = []

    def member(number: int) -> None:
        try:
            if number == 0:
                results.append(take_part(number))
            elif not results:
                take_part(number)
        finally:
            dismiss()

    try:
        side_by_side(member, range(count))
    finally:
        dismiss()
    return results[0]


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
    reader = executor(_MOST_READING_AHEAD)
    coming = reader.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = reader.submit(next, items, None)
        yield item
