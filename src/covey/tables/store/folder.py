"""An output folder in which a result's files change together, and only covey's are replaced.

A run holds its draft's lock for as long as it lives, which tells other runs to leave that draft
alone. It holds the folder's own lock only for moments: to make the draft, and to commit it.
"""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO

from covey.errors import InputError
from covey.files.single_file import drafting, is_url, naming_write_failures
from covey.tables.read.locations import Location
from covey.tables.store.draft import Draft, drafts_in
from covey.tables.store.locks import is_locked, locked
from covey.tables.store.manifest import Entry, manifest_bytes, read_manifest, untouched_files


class OutputFolder:
    """A folder that a result is being written to. Its files do not change before `commit`."""

    def __init__(self, path: Path, main_file: str, draft: Draft) -> None:
        self.path = path
        self._main_file = main_file
        self._draft = draft

    def claim(self, name: str, inputs: Sequence[Location] = ()) -> Entry | None:
        """Return the entry of the file in the way, if any. Refuse an input or a person's file."""
        target = self.path / name
        if not os.path.lexists(target):
            return None
        if any(file.local and _is_same_file(target, file.path) for file in inputs):
            raise InputError(
                f"{target} is an input, so it is not overwritten. Choose another folder."
            )
        entry = untouched_files(self.path).get(name)
        if entry is None:
            raise InputError(
                f"{target} is there already, and is not as covey left it. "
                "Move it, or choose another folder."
            )
        return entry

    def _drafted(self, name: str) -> Path:
        if name == self._main_file:
            return self._draft.new_main_file
        return self._draft.new_files / name

    @contextlib.contextmanager
    def writing(self, name: str, in_place_of: str | None = None) -> Iterator[IO[bytes]]:
        """Open a new file in the draft, with the permissions of the one that it replaces."""
        earlier = self.path / (in_place_of or name)
        with (
            naming_write_failures(self.path / name),
            drafting(self._drafted(name), earlier) as file,
        ):
            yield file

    def copy(self, name: str, new_name: str) -> None:
        """Copy one of the folder's files into the draft, with its permissions and its time."""
        with (self.path / name).open("rb") as original, self.writing(new_name, name) as file:
            shutil.copyfileobj(original, file)
        status = (self.path / name).stat()
        os.utime(self._drafted(new_name), ns=(status.st_atime_ns, status.st_mtime_ns))

    def write_now(self, name: str, content: bytes) -> None:
        """Write a hidden working file, which is no part of the result and needs no commit."""
        partial = self._draft.path / "partial"
        with naming_write_failures(self.path / name):
            with drafting(partial, self.path / name) as file:
                file.write(content)
            partial.replace(self.path / name)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs from changing the folder."""
        with naming_write_failures(self.path), _locked_and_settled(self.path):
            yield

    def commit(
        self, origin: str, remove: Sequence[str] = (), unlisted: Collection[str] = ()
    ) -> None:
        """Put all that was written in place. Call this while `locked`, after claiming it again.

        The `unlisted` files stay out of the manifest, and so count as a person's own.
        """
        others = sorted(path.name for path in self._draft.new_files.iterdir())
        manifest = read_manifest(self.path)
        for name in remove:
            manifest.pop(name, None)
        for name in (*others, self._main_file):
            if name in unlisted:
                manifest.pop(name, None)
            else:
                manifest[name] = Entry.of(self._drafted(name), origin)
        old_names = {name for name in (*others, *remove) if (self.path / name).exists()}
        self._draft.swap(self.path, self._main_file, sorted(old_names), manifest_bytes(manifest))


def _is_same_file(path: Path, other: str) -> bool:
    return path.exists() and os.path.exists(other) and path.samefile(other)


@contextlib.contextmanager
def _locked_and_settled(folder: Path) -> Iterator[None]:
    """A swap holds the lock, so one that is unfinished now was cut short."""
    with locked(folder):
        for draft in drafts_in(folder):
            draft.settle()
        yield


def _remove_abandoned_drafts(folder: Path) -> None:
    """Call this with the folder's lock, so that no draft is made and not yet locked."""
    for draft in drafts_in(folder):
        with contextlib.suppress(OSError):  # It is another user's, or its run is removing it.
            if not is_locked(draft.path):
                draft.remove()


def recover(folder: Path) -> None:
    """Make a folder whole before it is read, in case a run is swapping its files or was killed."""
    with contextlib.suppress(OSError):  # A folder that cannot be changed is read as it is.
        if any(draft.has_unfinished_swap() for draft in drafts_in(folder)):
            with _locked_and_settled(folder):
                _remove_abandoned_drafts(folder)


@contextlib.contextmanager
def _existing(path: Path) -> Iterator[None]:
    """Make a folder and its parents. Those that are made here are removed if they stay empty."""
    if is_url(path):
        raise InputError("The output folder must be a local path, not a URL.")
    upwards = [path, *path.absolute().parents]
    missing = [folder for folder in upwards if not folder.exists()]
    nearest = upwards[len(missing)]
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise OSError(f"Cannot write in {path}: {nearest} is not a writable folder.")
    try:
        with naming_write_failures(path):
            path.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        with contextlib.suppress(OSError):
            for folder in missing:
                folder.rmdir()


def _require_no_other_run(folder: Path, main_file: str) -> None:
    if any(draft.is_for(main_file) for draft in drafts_in(folder)):
        raise InputError(
            f"Another run is writing {folder / main_file}. "
            "Wait until it ends, or choose another folder."
        )


@contextlib.contextmanager
def output_folder(path: Path, main_file: str) -> Iterator[OutputFolder]:
    """Open a folder to write the result with this main file, which one run may do at a time."""
    with _existing(path), contextlib.ExitStack() as at_the_end:
        with naming_write_failures(path), _locked_and_settled(path):
            _remove_abandoned_drafts(path)
            _require_no_other_run(path, main_file)
            draft = Draft.named_for(path.resolve(), main_file)
            # These run from the last to the first.
            at_the_end.callback(draft.remove)
            at_the_end.callback(recover, path)
            draft.create()
            at_the_end.enter_context(locked(draft.path))
        yield OutputFolder(path, main_file, draft)
