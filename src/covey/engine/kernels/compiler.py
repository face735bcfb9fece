"""The one place where Numba's options and its disk cache are set."""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting (_nrt) is off: it costs time in every call.
# There is no fastmath, because the error bounds rely on infinities and on the order of sums.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

# `pipeline` builds on Numba's private classes. With a release that it has not been tested on,
# Numba's own compiler gives the same results, after a longer wait.
_NEWEST_TESTED_NUMBA = (0, 68)

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]

# Not a warning, which a program may turn into an error. By default it goes to standard error.
_LOG = logging.getLogger("covey.compiling")


def _jit(function: Function, **options: bool) -> Any:
    if numba.version_info.short > _NEWEST_TESTED_NUMBA:
        return numba.njit(**_OPTIONS, **options)(function)
    from covey.engine.kernels.pipeline import Kernel, Routine

    kind = Routine if options.get("no_cpython_wrapper") else Kernel
    return kind(function, {}, {"nopython": True, **_OPTIONS, **options})


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # Numba names cache files after the function and misses edits to callees in other files.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = _jit(function)
    with contextlib.suppress(RuntimeError):  # No writable folder.
        compiled.enable_caching()
    with contextlib.suppress(AttributeError):  # Without private names, the cache is Numba's own.
        _adapt_cache(compiled)
    return compiled


def _adapt_cache(compiled: Any) -> None:
    """Make Numba's cache harmless when it is damaged, full or read-only, and announce a miss."""
    cache, writable = compiled._cache, compiled.stats.cache_path is not None
    load, save = _reader(cache) if writable else cache.load_overload, cache.save_overload

    def load_or_announce(signature: Any, context: Any) -> Any:
        code = None
        try:
            code = load(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            with contextlib.suppress(OSError):
                cache.flush()
        with contextlib.suppress(Exception):
            code = code or _reader(_read_only_cache(compiled.py_func))(signature, context)
        # Processes that save other signatures at the same moment can take each other's file.
        if code is not None and code.signature.args == signature:
            return code
        _announce(writable)
        return None

    def save_if_possible(signature: Any, code: Any) -> None:
        with contextlib.suppress(Exception):  # The next process compiles again.
            save(signature, code)

    cache.load_overload, cache.save_overload = load_or_announce, save_if_possible


def _reader(cache: Any) -> Callable[[Any, Any], Any]:
    """Numba's way to load from `cache`, less its preparation.

    That readies the whole compiler, and SciPy's BLAS, which is a quarter of a short command.
    Kernels use neither BLAS nor Numba's allocator, and a compilation readies what it needs.
    """
    # Older Numbas go by the source's time of change, which a container's image may round.
    cache._cache_file._source_stamp = _DIGEST
    return cache._load_overload


def _read_only_cache(function: Any) -> Any:
    """The cache in Numba's first choice of folder, which it skips if it cannot write there."""
    named = numba.config.CACHE_DIR
    first = caching.UserProvidedCacheLocator if named else caching.InTreeCacheLocator
    locator = type("ReadOnlyLocator", (first,), {"ensure_cache_path": lambda _: None})
    layout = type("Layout", (caching.CompileResultCacheImpl,), {"_locator_classes": [locator]})
    return type("ReadOnlyCache", (caching.FunctionCache,), {"_impl_class": layout})(function)


@functools.cache  # so that a process says it once
def _announce(writable: bool) -> None:
    if writable:
        _LOG.warning("Compiling covey for this machine. That takes a while, the first time only.")
    else:
        _LOG.warning("Compiling covey, as on every run until NUMBA_CACHE_DIR is a writable folder.")


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _jit(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return _jit(function, no_cpython_wrapper=True, forceinline=True)
