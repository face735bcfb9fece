"""The kernels' machine code on disk, in one file for each kernel, signature and processor.

A file's name is a digest of all that its code depends on, and it appears whole or not at all. So
it is never stale, and processes need no lock.

Numba's `cache=True` would not do. It misses an edit to a callee in another file, ignores a folder
that it cannot write to, and fails on a damaged file or a full disk. It also imports the whole
compiler and SciPy's BLAS before it loads anything, which would slow every short command.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl

_KERNELS = Path(__file__).parent
_SOURCES = b"".join(path.read_bytes() for path in sorted(_KERNELS.rglob("*.py")))
# This changes whenever any kernel may compile to something else.
VERSION = hashlib.sha256(_SOURCES + f"{numba.__version__} {sys.version}".encode()).hexdigest()

# Not a warning, which a program may turn into an error. By default it goes to standard error.
_LOG = logging.getLogger("covey.compiling")


class _Serializer(CompileResultCacheImpl):
    """Numba's way to turn machine code into something that can be pickled, and back."""

    def __init__(self) -> None:
        """Skip Numba's search for a folder."""


def _folders() -> Iterator[Path]:
    """Yield the places for the cache, in order of preference."""
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "covey").absolute()
    yield _KERNELS / "__pycache__"

    import platformdirs

    with contextlib.suppress(RuntimeError):  # A container's user may have no home folder.
        yield platformdirs.user_cache_path("covey", appauthor=False)


@functools.cache
def writable_folder() -> Path | None:
    """Return the folder that new machine code is saved in, if any can be written."""
    for folder in _folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _file_name(function: Callable[..., Any], signature: tuple[Any, ...], context: Any) -> str:
    processor = context.codegen().magic_tuple()
    key = [VERSION, function.__module__, *map(str, signature), processor]
    return f"{function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.nbc"


def load(function: Callable[..., Any], signature: tuple[Any, ...], context: Any) -> Any:
    """Return the saved code of a kernel for these argument types, or None."""
    name = _file_name(function, signature, context)
    # The preferred folder is read even if it is read-only, as it may be in a container.
    for folder in (next(_folders()), writable_folder()):
        if folder is None:
            continue
        with contextlib.suppress(Exception):  # A damaged pickle can raise anything.
            code = _Serializer().rebuild(context, pickle.loads((folder / name).read_bytes()))
            if code.signature.args == signature:  # Two types can have the same name.
                return code
    return None


def save(function: Callable[..., Any], signature: tuple[Any, ...], code: Any) -> None:
    """Save a kernel's code if possible. If not, the next process compiles it again."""
    folder = writable_folder()
    if folder is None:
        return
    name = _file_name(function, signature, code.target_context)
    # A file from `tempfile` could not be read by other users.
    unfinished = folder / f"{os.urandom(8).hex()}.tmp"
    try:
        unfinished.write_bytes(pickle.dumps(_Serializer().reduce(code)))
        unfinished.replace(folder / name)
    except OSError:
        with contextlib.suppress(OSError):
            unfinished.unlink()


@functools.cache  # so that a process says it once
def announce_compiling() -> None:
    """Tell the user why there is a wait."""
    if writable_folder():
        _LOG.warning("Compiling covey for this machine. That takes a while, the first time only.")
    else:
        _LOG.warning("Compiling covey, as on every run until NUMBA_CACHE_DIR is a writable folder.")
