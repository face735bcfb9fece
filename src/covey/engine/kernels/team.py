"""Sharing numbered tasks among threads that stay inside one kernel, and so never need the GIL.

Handing work to a sleeping thread takes tens of microseconds, which is as long as an iteration on a
sample. So one thread leads: it opens tasks, and takes in their results in order. It also takes
tasks, as the others do, so it waits only for a task that has been started.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined
from covey.engine.kernels.simd import Emitter, emit

NO_TASK = -1
# The lines of a board. Each has its own pair of cache lines, so that writes do not collide.
_TAKEN, _OPENED, _DISMISSED, _FINISHED = range(4)
_LINE = 16
_SPINS = 2**15  # some tens of microseconds, after which a waiting thread offers its core to others
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


def new_board(slots: int) -> Array:
    """Return the counters of a team. Task t leaves its result in slot t % `slots`."""
    return np.zeros((_FINISHED + slots, _LINE), np.int64)


def _counter(e: Emitter) -> Any:
    return e.address(0, [e.number(1), ir.IntType(64)(0)])


@intrinsic
def _read(_: Any, board: Any, line: Any) -> Any:
    """All that its writer wrote before the counter can be seen after it is read."""
    return emit(
        types.int64, (board, line), lambda e: e.builder.load_atomic(_counter(e), "acquire", 8)
    )


@intrinsic
def _write(_: Any, board: Any, line: Any, value: Any) -> Any:
    def body(e: Emitter) -> None:
        e.builder.store_atomic(e.number(2), _counter(e), "release", 8)

    return emit(types.void, (board, line, value), body)


@intrinsic
def _count_up(_: Any, board: Any, line: Any, expected: Any) -> Any:
    """Add 1 if the counter has the expected value, and return whether it had."""

    def body(e: Emitter) -> Any:
        old = e.number(2)
        new = e.builder.add(old, old.type(1))
        outcome = e.builder.cmpxchg(_counter(e), old, new, "acq_rel", "acquire")
        return e.builder.extract_value(outcome, 1)

    return emit(types.boolean, (board, line, expected), body)


@intrinsic
def _yield_core(_: Any) -> Any:
    return emit(types.int32, (), lambda e: e.call(_YIELD, ir.IntType(32)))


@inlined
def slot_of(board: Array, task: int) -> int:
    return task % (board.shape[0] - _FINISHED)


@inlined
def open_tasks(board: Array, taken_in: int, stop: int) -> None:
    """Let tasks below `stop` be taken, as far as there are slots after those `taken_in`."""
    _write(board, _OPENED, min(stop, taken_in + board.shape[0] - _FINISHED))


@inlined
def take_task(board: Array) -> int:
    task = _read(board, _TAKEN)
    return task if task < _read(board, _OPENED) and _count_up(board, _TAKEN, task) else NO_TASK


@inlined
def finish_task(board: Array, task: int) -> None:
    _write(board, _FINISHED + slot_of(board, task), task + 1)


@inlined
def is_finished(board: Array, task: int) -> bool:
    return _read(board, _FINISHED + slot_of(board, task)) == task + 1


@inlined
def is_dismissed(board: Array) -> bool:
    return _read(board, _DISMISSED) != 0


@inlined
def dismiss(board: Array) -> None:
    """Let the other threads leave. Python can call it too, in case the leader never ran."""
    board[_DISMISSED, 0] = 1


@inlined
def wait(spins: int) -> int:
    """Call it after finding nothing to do `spins` times. It returns one more."""
    if spins >= _SPINS:
        _yield_core()
    return spins + 1
