"""Changing several files of a folder in what others see as one step.

Linux and macOS can exchange two folders atomically. A stand-in, made of hard links, takes the
folder's place while the folder is changed beside it, and then the two are exchanged again. So it
stays the same folder, with its permissions, to a shell or a file manager that has it open.
"""

import contextlib
import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

_AT_FDCWD, _EXCHANGE = -100, 2  # from Linux's headers; macOS's RENAME_SWAP is 2 as well


def _exchange(first: Path, second: Path) -> bool:
    """Whether the system could do it."""
    if sys.platform == "win32":
        return False
    libc, one, other = ctypes.CDLL(None), os.fsencode(first), os.fsencode(second)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(one, other, _EXCHANGE)


def _beside(folder: Path) -> Path:
    return folder.parent / f".{folder.name}.covey-stand-in"


def remove_stand_in(folder: Path) -> None:
    """Whichever of the two a kill left aside holds only links to the other's files, and drafts."""
    shutil.rmtree(_beside(folder), ignore_errors=True)


def _put_in_place(folder: Path, aside: Path, draft: str) -> bool:
    try:
        entries = [entry for entry in os.scandir(folder) if entry.name != draft]
        if any(entry.is_dir() for entry in entries) or folder == Path.cwd():
            return False  # Other work goes on in there.
        aside.mkdir(0o700)
        for entry in entries:
            os.link(entry, aside / entry.name, follow_symlinks=False)
        shutil.copystat(folder, aside)
    except (OSError, NotImplementedError):
        return False
    return _exchange(folder, aside)


@contextlib.contextmanager
def behind_a_stand_in(folder: Path, draft: str) -> Iterator[Path]:
    """Gives the folder's path for now: its usual one, if no stand-in can be had.

    `folder` is resolved. The stand-in lacks its subfolder `draft`.
    """
    aside, itself = _beside(folder), folder.stat()
    try:
        yield aside if _put_in_place(folder, aside, draft) else folder
    finally:
        if os.path.samestat(folder.stat(), itself) or _exchange(folder, aside):
            remove_stand_in(folder)
