"""Locks between processes, which the system releases however their holder ends."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

_LOCK_FILE = ".covey-lock"
# What a file system without locks answers. Some network drives are such, and must be written on.
_NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}


@contextlib.contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[None]:
    """Hold a folder's lock. Without `wait`, raise TimeoutError if somebody else holds it."""
    import filelock  # It is slow to import, and a command that only reads seldom needs it.

    path = folder / _LOCK_FILE
    # A soft lock would outlive a holder that was killed.
    lock = filelock.FileLock(path, blocking=wait, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    try:
        yield
    finally:
        # On Unix, filelock would leave its file in the user's folder. Removing it before the
        # release is safe, since filelock starts again if the file that it locked has been removed.
        # On Windows this fails, and filelock removes the file itself.
        with contextlib.suppress(OSError):
            path.unlink()
        lock.release()


def is_locked(folder: Path) -> bool:
    try:
        with locked(folder, wait=False):
            return False
    except TimeoutError:
        return True
