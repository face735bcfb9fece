"""One output file that the user has named: written whole or not at all, and never over an input."""

import contextlib
import functools
import os
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO

from covey.errors import InputError


def is_url(path: Path) -> bool:
    """A path keeps only one of a URL's two slashes. A drive's letter, as in C:/, is no scheme."""
    return ":/" in path.as_posix()[2:]


def claim_file(path: Path, suffixes: Collection[str], inputs: Sequence[str] = ()) -> None:
    """Fail before the work, not after it, if `path` must not or cannot be written."""
    if is_url(path):
        raise InputError("The output must be a local file, not a URL.")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"The name of {path} must end in {' or '.join(suffixes)}.")
    if path.exists() and any(os.path.exists(file) and path.samefile(file) for file in inputs):
        raise InputError(f"{path} is the input, so it is not overwritten. Choose another name.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise OSError(f"Cannot write {path}: it must be a file in a writable folder that exists.")


@contextlib.contextmanager
def naming_write_failures(target: Path) -> Iterator[None]:
    """Word the system's errors with the name that the user knows, and not a draft's."""
    try:
        yield
    except OSError as error:
        if error.errno is None:  # It is about an input, and says so.
            raise
        raise OSError(f"Cannot write {target}: {os.strerror(error.errno)}.") from None


@contextlib.contextmanager
def drafting(draft: Path, earlier: Path) -> Iterator[IO[bytes]]:
    """Open a new file that is as private as `earlier` all along, and on the disk once closed."""
    is_replacement = earlier.exists()
    opener = functools.partial(os.open, mode=0o600 if is_replacement else 0o666)
    with open(draft, "xb", opener=opener) as file:
        if is_replacement:
            _copy_access(earlier, draft)
        yield file
        file.flush()
        os.fsync(file.fileno())


def _copy_access(earlier: Path, draft: Path) -> None:
    if sys.platform != "win32":
        status = earlier.stat()
        # Many users may change a file's group, but few its owner.
        with contextlib.suppress(OSError):
            os.chown(draft, -1, status.st_gid)
        with contextlib.suppress(OSError):
            os.chown(draft, status.st_uid, -1)
    with contextlib.suppress(OSError):  # Some file systems have no permissions.
        shutil.copystat(earlier, draft)  # It copies access lists too. Writing renews the time.


def write_whole(path: Path, content: bytes) -> None:
    """Write a file that takes its name only once it is complete."""
    target = path.resolve()  # A link stays a link.
    draft = target.with_name(f".covey.{os.urandom(8).hex()}.partial")
    try:
        with naming_write_failures(path):
            with drafting(draft, target) as file:
                file.write(content)
            draft.replace(target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
