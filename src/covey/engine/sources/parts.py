"""Rows that are out of this process's memory, in parts that can be read again on any machine."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.bad_values import require_finite
from covey.engine.sources.base import (
    Block,
    Driver,
    Naming,
    Result,
    RowFunction,
    Source,
    Step,
    read_only,
)
from covey.engine.sources.memory import as_plain, cut_into_blocks
from covey.errors import InputError


@dataclass(frozen=True)
class Part:
    """Consecutive rows, at least one, and how to read them."""

    read: Callable[[], Iterable[Array]]  # gives 2-D arrays of any length, layout and number type
    start: int
    n_rows: int
    dtype: np.dtype[Any]
    weights: Array
    naming: Naming

    def blocks(self, k: int) -> Iterator[Block]:
        done = 0
        for array in self.read():
            rows = read_only(as_plain(array, self.dtype, threads=1))
            weights = read_only(self.weights[done : done + len(rows)])
            start, done = self.start + done, done + len(rows)
            if done > self.n_rows:
                break
            yield from cut_into_blocks(rows, weights, start, self.naming, k)
        if done != self.n_rows:
            raise InputError(f"{self.naming.file or 'The input'} changed while it was being read.")


def checked(blocks: Iterable[Block]) -> Iterator[Block]:
    """Stop at a bad value at once: finding it afterwards would cost another pass."""
    for block in blocks:
        require_finite(block)
        yield block


_checks_values = ContextVar("checks_values", default=True)


@contextlib.contextmanager
def letting_nan_through() -> Iterator[None]:
    """Sources made inside leave NaN and infinity to the algorithm, for as long as they live.

    It is a context because files that fit in memory are read while their source is being made.
    """
    token = _checks_values.set(False)
    try:
        yield
    finally:
        _checks_values.reset(token)


def visit_all(step: Step[Result], blocks: Iterable[Block]) -> Result:
    return functools.reduce(step.merge, map(step.visit, blocks))


def map_block(function: RowFunction, dtype: Any, width: tuple[int, ...], block: Block) -> Array:
    values = np.empty((len(block.rows), *width), dtype)
    function(block, values)
    return values


@dataclass
class _Together(Step[list[Any]]):
    steps: list[Step[Any]]

    def visit(self, block: Block) -> list[Any]:
        return [step.visit(block) for step in self.steps]

    def merge(self, earlier: list[Any], later: list[Any]) -> list[Any]:
        return [step.merge(*pair) for step, *pair in zip(self.steps, earlier, later, strict=True)]


class SharedPassSource(Source):
    """A source whose passes are slow, so that all drivers share each one."""

    def __init__(self) -> None:
        self.checks_values = _checks_values.get()

    def run_together(self, drivers: Sequence[Driver[Result]]) -> list[Result]:
        results: dict[int, Result] = {}
        answers: dict[int, Any] = dict.fromkeys(range(len(drivers)))
        while answers:
            steps = {}
            for number, answer in answers.items():
                try:
                    steps[number] = drivers[number].send(answer)
                except StopIteration as end:
                    results[number] = end.value
            merged = self.apply(_Together(list(steps.values()))) if steps else []
            answers = dict(zip(steps, merged, strict=True))
        return [results[number] for number in range(len(drivers))]
