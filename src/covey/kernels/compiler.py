"""The one place where Numba's options and its disk cache are set."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting (_nrt) is off: it costs time in every call.
# There is no fastmath, because the error bounds rely on infinities and on the order of sums.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def kernel(function: Function, inline: str = "never") -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # Numba names cache files after the function and misses edits to callees in other files.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(inline=inline, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
        compiled.enable_caching()
        _adapt_cache(compiled)
    return compiled


def _adapt_cache(compiled: Any) -> None:
    """Make Numba's cache quick to read, and harmless when it is damaged or its disk is full.

    Numba readies its whole compiler, and SciPy's BLAS, before it reads the cache, which is a
    quarter of a short command. Kernels use neither BLAS nor Numba's allocator, so their machine
    code runs without it; and a compilation readies the compiler by itself.
    """
    try:
        cache = compiled._cache
        load, save = cache._load_overload, cache._save_overload
    except AttributeError:  # These names are private. Without them the cache is Numba's own.
        return

    def load_or_forget(signature: Any, context: Any) -> Any:
        try:
            return load(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            with contextlib.suppress(OSError):
                cache.flush()
            return None

    def save_if_possible(signature: Any, code: Any) -> None:
        with contextlib.suppress(Exception):  # The next process compiles again.
            save(signature, code)

    cache.load_overload, cache.save_overload = load_or_forget, save_if_possible


def thin_kernel(function: Function) -> Function:
    """A kernel that only calls others, and whose source is copied into kernels that call it.

    Each level of calls would compile everything below it once more.
    """
    return kernel(function, inline="always")


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
