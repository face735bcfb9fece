"""An output folder in which a result's files change together, and only covey's are replaced.

A run writes in a hidden draft folder, and then moves the old files out and the new ones in.
Its draft of the ledger is the journal of that move: whoever finds one finishes the move if every
new file is in place, and otherwise undoes it.
"""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from covey.errors import InputError
from covey.files.single_file import drafting, naming_write_failures
from covey.tables.read.locations import Location
from covey.tables.store.locks import FileLock
from covey.tables.store.stand_in import behind_a_stand_in, remove_stand_in

_LEDGER, _LOCK, _DRAFT = ".covey-files.json", ".covey-lock", ".covey-draft-"


class Entry(NamedTuple):
    """A file as covey left it."""

    size: int
    modified: int  # in nanoseconds
    origin: str | None = None  # what it is the result of; the first release did not record that

    def describes(self, path: Path) -> bool:
        try:
            status = path.lstat()
        except FileNotFoundError:
            return False
        return (status.st_size, status.st_mtime_ns) == self[:2]


def read_ledger(folder: Path) -> dict[str, Entry]:
    try:
        entries = dict(json.loads((folder / _LEDGER).read_bytes()))
        return {name: Entry(*entry) for name, entry in entries.items() if Path(name).name == name}
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}


def untouched_files(folder: Path) -> dict[str, Entry]:
    """Those that covey wrote and nobody has changed since."""
    return {name: e for name, e in read_ledger(folder).items() if e.describes(folder / name)}


def _finish_or_undo(draft: Path) -> None:
    """Finish or undo a move, if one was begun. This too may be cut short and repeated."""
    folder, new = draft.parent, draft / "new"
    if not (draft / _LEDGER).exists():
        return
    if not any(new.iterdir()):
        (draft / _LEDGER).replace(folder / _LEDGER)
        return
    before, old = read_ledger(folder), {path.name for path in (draft / "old").iterdir()}
    for name, entry in read_ledger(draft).items():
        ours = name in old or entry != before.get(name)
        if ours and not (new / name).exists() and entry.describes(folder / name):
            (folder / name).replace(new / name)
    for name in old:
        if not (folder / name).exists():
            (draft / "old" / name).replace(folder / name)
    (draft / _LEDGER).unlink()


def _clear_abandoned_drafts(folder: Path, own: Path | None = None) -> None:
    for draft in [draft for draft in folder.glob(f"{_DRAFT}*") if draft != own]:
        with contextlib.suppress(PermissionError):  # It is another user's.
            if (lock := FileLock(draft / _LOCK)).try_acquire():
                lock.release()
                _finish_or_undo(draft)
                shutil.rmtree(draft)
    remove_stand_in(folder)


def recover(folder: Path) -> None:
    """Before reading from a folder, in case a run is moving its files or was killed doing so."""
    with contextlib.suppress(OSError):
        if any(folder.glob(f"{_DRAFT}*/{_LEDGER}")):
            with FileLock(folder / _LOCK):
                _clear_abandoned_drafts(folder.resolve())


class OutputFolder:
    """Nothing in the folder changes before `commit`."""

    def __init__(self, path: Path, draft: Path) -> None:
        self.path, self._draft = path, draft

    def claim(self, name: str, inputs: Sequence[Location] = ()) -> Entry | None:
        """The file that `name` would replace. Fails if that is an input, or somebody's own."""
        target = self.path / name
        if not os.path.lexists(target):
            return None
        if any(file.local and _same_file(target, file.path) for file in inputs):
            raise InputError(
                f"{target} is an input, so it is not overwritten. Choose another folder."
            )
        entry = read_ledger(self.path).get(name)
        if not (entry and entry.describes(target)):
            raise InputError(
                f"{target} is there already, and is not as covey left it. "
                "Move it, or choose another folder."
            )
        return entry

    @contextlib.contextmanager
    def writing(self, name: str, in_place_of: str | None = None) -> Iterator[IO[bytes]]:
        """It gets the permissions of the file that it replaces."""
        with (
            naming_write_failures(self.path / name),
            drafting(self._draft / "new" / name, self.path / (in_place_of or name)) as file,
        ):
            yield file

    def write_now(self, name: str, content: bytes) -> None:
        """A hidden working file, which is no part of the result."""
        with naming_write_failures(self.path / name):
            with drafting(self._draft / "partial", self.path / name) as file:
                file.write(content)
            (self._draft / "partial").replace(self.path / name)

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """No other run changes the folder meanwhile."""
        with naming_write_failures(self.path), FileLock(self._draft.parent / _LOCK):
            _clear_abandoned_drafts(self._draft.parent, self._draft)
            yield

    def commit(
        self, origin: str | None, remove: Sequence[str] = (), unrecorded: Collection[str] = ()
    ) -> None:
        """Put in place all that was written. Call it `alone`, after claiming the files again.

        The `unrecorded` files count as somebody's own from now on.
        """
        draft, folder = self._draft, self._draft.parent
        new = {path.name: path.stat() for path in sorted((draft / "new").iterdir())}
        changing = [*new, *remove]
        ledger = {name: e for name, e in read_ledger(folder).items() if name not in changing}
        for name, status in new.items():
            if name not in unrecorded:
                ledger[name] = Entry(status.st_size, status.st_mtime_ns, origin)
        with drafting(draft / "journal", folder / _LEDGER) as file:
            file.write(json.dumps(ledger).encode())
        (draft / "journal").replace(draft / _LEDGER)
        if len(changing) == 1:
            self._move(folder, [], list(new))
            return
        with behind_a_stand_in(folder, draft.name) as aside:
            self._move(aside, [name for name in changing if (aside / name).exists()], list(new))

    def _move(self, folder: Path, old: list[str], new: list[str]) -> None:
        """The old ones go first, so that two results are never seen side by side."""
        draft = folder / self._draft.name
        try:
            for name in old:
                with naming_write_failures(self.path / name):  # On Windows, if it is open in Excel.
                    (folder / name).replace(draft / "old" / name)
            for name in new:
                with naming_write_failures(self.path / name):
                    (draft / "new" / name).replace(folder / name)
        finally:
            _finish_or_undo(draft)


def _same_file(path: Path, other: str) -> bool:
    return path.exists() and os.path.exists(other) and path.samefile(other)


@contextlib.contextmanager
def _existing(path: Path) -> Iterator[None]:
    """Folders that are made here go again if they stay empty."""
    if ":/" in path.as_posix()[2:]:
        raise InputError("The output folder must be a local path, not a URL.")
    upwards = [path, *path.absolute().parents]
    missing = [folder for folder in upwards if not folder.exists()]
    if not (nearest := upwards[len(missing)]).is_dir() or not os.access(nearest, os.W_OK):
        raise OSError(f"Cannot write in {path}: {nearest} is not a writable folder.")
    try:
        with naming_write_failures(path):
            path.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        with contextlib.suppress(OSError):
            for folder in missing:
                folder.rmdir()


@contextlib.contextmanager
def output_folder(path: Path, result: str) -> Iterator[OutputFolder]:
    """For writing the result whose main file is named `result`, which one run may do at a time."""
    place = path.resolve()
    draft = place / (_DRAFT + hashlib.sha256(os.fsencode(result)).hexdigest()[:12])
    running = FileLock(draft / _LOCK)
    with _existing(path):
        try:
            with naming_write_failures(path), FileLock(place / _LOCK):
                _clear_abandoned_drafts(place)
                if draft.exists():
                    raise InputError(
                        f"Another run is writing {path / result}. "
                        "Wait until it ends, or choose another folder."
                    )
                (draft / "new").mkdir(parents=True)
                (draft / "old").mkdir()
                running.try_acquire()
            yield OutputFolder(path, draft)
        finally:
            running.release()
            with contextlib.suppress(OSError), FileLock(place / _LOCK):
                _clear_abandoned_drafts(place)
