"""Locks between processes, which the system releases however their holder ends."""

import contextlib
import errno
import os
import sys
import time
from pathlib import Path

_RETRY_SECONDS = 0.01  # a judgement; locks that are waited for are held about that long


def _take(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Any other error is from a file system without locks, which must still be written on.
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    return True


class FileLock:
    """Its file is there only while it is held, or after its holder was killed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None

    def try_acquire(self) -> bool:
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        with contextlib.suppress(FileNotFoundError):  # The last holder has just removed this file.
            if _take(descriptor) and os.path.samestat(os.fstat(descriptor), self._path.stat()):
                self._descriptor = descriptor
                return True
        os.close(descriptor)
        return False

    def release(self) -> None:
        """If it is held."""
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is None:
            return
        try:
            if sys.platform != "win32":  # Windows removes no file that is open.
                self._remove()
        finally:
            os.close(descriptor)
        if sys.platform == "win32":
            self._remove()

    def _remove(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()

    def __enter__(self) -> None:
        while not self.try_acquire():
            time.sleep(_RETRY_SECONDS)

    def __exit__(self, *_: object) -> None:
        self.release()
