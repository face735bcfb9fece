"""Readying the process for a small limit on its memory, before the command runs."""

import contextlib
import itertools
from collections.abc import Callable

from covey.cli.allocators import glibc, set_allocators
from covey.cli.library_pages import keep_unmapping_libraries
from covey.errors import InputError

_TIGHT_BYTES = 1.5e9  # Of a larger limit, what allocators and the compiler keep is about a tenth.
_FITTING = ("cluster", "choose-k")
_WITH_LIMITS = (*_FITTING, "predict", "merge", "split", "rename", "report")
_CHOOSING_KERNELS = ("--method", "--metric", "--linkage")


def run_within_limit(run: Callable[[list[str]], int], arguments: list[str]) -> int:
    words = [word for argument in arguments for word in argument.split("=", 1)]
    values = dict(itertools.pairwise(words))
    command = words[0] if words and "--help" not in words else None
    tight = command in _WITH_LIMITS and _is_tight(values.get("--memory"))
    set_allocators(tight)
    if tight and (libc := glibc()):
        with contextlib.suppress(ImportError, OSError):  # The command says so if it matters.
            from covey.cli.compiler_memory import collect_after_compiling, compile_and_restart

            keep_unmapping_libraries(libc)
            collect_after_compiling(libc)
            if command in _FITTING and (failure := compile_and_restart(run, _like(words, values))):
                return failure
    return run(arguments)


def _is_tight(limit: str | None) -> bool:
    """Without a limit of its own, the process may still have its container's."""
    from covey.sources.budget import Budget

    try:
        return Budget.of(limit).ceiling < _TIGHT_BYTES
    except InputError:  # The command will say so.
        return False


def _like(words: list[str], values: dict[str, str]) -> list[str]:
    """Options that make any table need the kernels that the command does."""
    options = [f"{name}={values[name]}" for name in _CHOOSING_KERNELS if name in values]
    return options + ["-k3"] * ("-k" in words) + ["--no-report"] * ("--no-report" in words)
