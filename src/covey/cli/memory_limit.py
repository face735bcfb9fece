"""Readying the allocators and the compiler for the memory that a command may use."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from covey.cli.allocators import set_allocators

_TIGHT_BYTES = 1.5e9  # Of a larger limit, what allocators and the compiler keep is about a tenth.
_ROOMY_BYTES = 4e9  # A second process that compiles takes under a tenth of this.
_FITTING = ("cluster", "choose-k")
_CHOOSING_KERNELS = ("method", "metric", "linkage")


@contextlib.contextmanager
def within_limit(command: str, options: Mapping[str, Any]) -> Iterator[None]:
    """Set up the whole process for a command, given its name and its parsed options."""
    if "memory" not in options:
        yield
        return

    from covey.engine.sources.budget import Budget

    limit = Budget.of(options["memory"]).ceiling  # With no option, it is the container's limit.
    set_allocators(tight=limit < _TIGHT_BYTES)
    if command not in _FITTING:
        yield
        return

    from covey.cli.compiling_ahead import compile_first, compiling_ahead

    if limit < _TIGHT_BYTES:
        compile_first(_trial_options(options))
    with compiling_ahead() if limit >= _ROOMY_BYTES else contextlib.nullcontext():
        yield


def _trial_options(options: Mapping[str, Any]) -> list[str]:
    """Return options for `cluster` that make any table need the kernels that the command does."""
    trial = [f"--{name}={options[name]}" for name in _CHOOSING_KERNELS if options.get(name)]
    if options.get("k"):
        trial.append("-k3")
    if not options.get("report"):
        trial.append("--no-report")
    return trial
