"""An output folder's list of the files that covey wrote. Any other file is a person's own."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from covey.tables.store.migrations import manifest_entries

MANIFEST_FILE = ".covey-files.json"

# An origin is usually the digest that `Input.origin` gives. These two stand where there is none.
NAMED_IN_MODEL = "model"  # a model that was saved without its table, or a file that goes with it
UNKNOWN_ORIGIN = "unknown"


class Entry(NamedTuple):
    """A file as covey left it."""

    size: int
    modified: int  # in nanoseconds
    origin: str  # what it is the result of

    @classmethod
    def of(cls, path: Path, origin: str) -> "Entry":
        status = path.lstat()
        return cls(status.st_size, status.st_mtime_ns, origin)

    def describes(self, path: Path) -> bool:
        try:
            return self == Entry.of(path, self.origin)
        except FileNotFoundError:
            return False


def read_manifest(folder: Path) -> dict[str, Entry]:
    """Return the entries by file name. A damaged manifest has none, so no file is replaced."""
    try:
        saved = dict(json.loads((folder / MANIFEST_FILE).read_bytes()))
        entries = {name: Entry(*entry) for name, entry in manifest_entries.migrated(saved).items()}
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}
    return {name: entry for name, entry in entries.items() if Path(name).name == name}


def untouched_files(folder: Path) -> dict[str, Entry]:
    """Return the entries of the files that covey wrote and nobody has changed since."""
    entries = read_manifest(folder)
    return {name: entry for name, entry in entries.items() if entry.describes(folder / name)}


def manifest_bytes(entries: Mapping[str, Entry]) -> bytes:
    return json.dumps(entries).encode()
