"""The hidden folder in which a run writes its result, and the swap that puts that in place.

A result has one main file, such as model.json, and perhaps others. The swap has four steps:

1. The new manifest is written in the draft. While it is there, the swap is unfinished.
2. The old result's other files are moved into the draft. A file that cannot be replaced, as when
   Excel has it open, fails here.
3. The main file replaces the old one. This one atomic rename makes the new result count.
4. The other new files are moved in, and last the manifest.

Whoever finds an unfinished swap settles it: the old files go back if the main file is still in the
draft, and otherwise the new ones go in. So the main file is never missing, and the files beside it
are never another result's. Swapping and settling need the output folder's lock.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from covey.files.single_file import drafting, naming_write_failures
from covey.tables.store.manifest import MANIFEST_FILE
from covey.tables.store.migrations import earlier_drafts

_PREFIX = ".covey-draft-"


def _prefix_for(main_file: str) -> str:
    """A digest keeps the draft's name short, however long the file's is."""
    return _PREFIX + hashlib.sha256(os.fsencode(main_file)).hexdigest()[:12]


@dataclass(frozen=True)
class Draft:
    path: Path

    @classmethod
    def named_for(cls, folder: Path, main_file: str) -> "Draft":
        # Even on a file system without locks, two runs must not write in one draft.
        return cls(folder / f"{_prefix_for(main_file)}-{os.urandom(4).hex()}")

    def create(self) -> None:
        for part in (self.path, self.new_files, self._old_files):
            part.mkdir()

    @property
    def new_main_file(self) -> Path:
        return self.path / "main"

    @property
    def new_files(self) -> Path:
        """The folder for all new files but the main one."""
        return self.path / "new"

    @property
    def _old_files(self) -> Path:
        return self.path / "old"

    @property
    def _new_manifest(self) -> Path:
        return self.path / "manifest"

    def is_for(self, main_file: str) -> bool:
        return self.path.name.startswith(_prefix_for(main_file))

    def has_unfinished_swap(self) -> bool:
        # Both are False for another user's private draft.
        return os.path.exists(self._new_manifest) or earlier_drafts.has_unfinished_swap(self.path)

    def swap(self, folder: Path, main_file: str, old_names: Iterable[str], manifest: bytes) -> None:
        """Put the new files in place of the main file and of those in `old_names`."""
        try:
            with drafting(self._new_manifest, folder / MANIFEST_FILE) as file:
                file.write(manifest)
            for name in old_names:
                with naming_write_failures(folder / name):
                    (folder / name).replace(self._old_files / name)
            with naming_write_failures(folder / main_file):
                self.new_main_file.replace(folder / main_file)
        finally:
            self.settle()

    def settle(self) -> None:
        """Undo or finish an unfinished swap. This too may be cut short and repeated."""
        if earlier_drafts.has_unfinished_swap(self.path):
            earlier_drafts.settle(self.path)
        if not self.has_unfinished_swap():
            return
        if self.new_main_file.exists():
            self._move_out(self._old_files)
            self._new_manifest.unlink()
        else:
            self._move_out(self.new_files)
            self._new_manifest.replace(self.path.parent / MANIFEST_FILE)

    def _move_out(self, files: Path) -> None:
        for file in sorted(files.iterdir()):
            target = self.path.parent / file.name
            if not os.path.lexists(target):  # After a kill, a person may have put a file there.
                file.replace(target)

    def remove(self) -> None:
        """Delete the draft, unless an unfinished swap still needs its files."""
        if not self.has_unfinished_swap():
            shutil.rmtree(self.path, ignore_errors=True)


def drafts_in(folder: Path) -> list[Draft]:
    return [Draft(path) for path in folder.glob(f"{_PREFIX}*")]
