"""Readying the allocators and the compiler for the memory that the command may use."""

import contextlib
import itertools
import math
from collections.abc import Callable

from covey.cli.allocators import glibc, set_allocators
from covey.errors import InputError

_TIGHT_BYTES = 1.5e9  # Of a larger limit, what allocators and the compiler keep is about a tenth.
_ROOMY_BYTES = 4e9  # A second process that compiles takes under a tenth of this.
_FITTING = ("cluster", "choose-k")
_WITH_LIMITS = (*_FITTING, "predict", "merge", "split", "rename", "report")
_CHOOSING_KERNELS = ("--method", "--metric", "--linkage")


def run_within_limit(run: Callable[[list[str]], int], arguments: list[str]) -> int:
    words = [word for argument in arguments for word in argument.split("=", 1)]
    values = dict(itertools.pairwise(words))
    command = words[0] if words and "--help" not in words else None
    limit = _limit(values.get("--memory")) if command in _WITH_LIMITS else math.inf
    tight = limit < _TIGHT_BYTES
    set_allocators(tight)
    if tight and (libc := glibc()):
        with contextlib.suppress(ImportError, OSError):  # The command says so if it matters.
            from covey.cli.compiler_memory import collect_after_compiling, compile_and_restart

            collect_after_compiling(libc)
            if command in _FITTING and (failure := compile_and_restart(run, _like(words, values))):
                return failure
    with contextlib.ExitStack() as stack:
        if command in _FITTING and limit >= _ROOMY_BYTES:
            with contextlib.suppress(ImportError):
                from covey.cli.compiling_ahead import compiling_ahead

                stack.enter_context(compiling_ahead())
        return run(arguments)


def _limit(given: str | None) -> float:
    """Without a limit of its own, the process may still have its container's."""
    from covey.sources.budget import Budget

    try:
        return Budget.of(given).ceiling
    except InputError:  # The command will say so.
        return math.inf


def _like(words: list[str], values: dict[str, str]) -> list[str]:
    """Options that make any table need the kernels that the command does."""
    options = [f"{name}={values[name]}" for name in _CHOOSING_KERNELS if name in values]
    return options + ["-k3"] * ("-k" in words) + ["--no-report"] * ("--no-report" in words)
