"""An output folder in which files appear whole or not at all, and only covey's are replaced."""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from covey.errors import InputError
from covey.io.locations import Location
from covey.io.single_file import naming_failures, replacing

_LEDGER = ".covey-files.json"


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def _ledger(self) -> dict[str, list[int]]:
        """The size and time of each file as covey left it."""
        try:
            return dict(json.loads((self.path / _LEDGER).read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return {}

    def claim(self, name: str, inputs: Sequence[Location]) -> None:
        """Fail now, not after hours of work, if `name` must not or cannot be written."""
        target = self.path / name
        if target.exists():
            if any(file.local and target.samefile(file.path) for file in inputs):
                raise InputError(
                    f"{target} is an input, so it is not overwritten. Choose another folder."
                )
            if self._ledger().get(name) != _stamp(target):
                raise InputError(
                    f"{target} is there already, and is not as covey left it. "
                    "Move it, or choose another folder."
                )
        existing = next(
            folder for folder in (self.path, *self.path.absolute().parents) if folder.exists()
        )
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise OSError(f"Cannot write in {self.path}: {existing} is not a writable folder.")

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """A file that takes its name only once it is complete."""
        target, stem = self.path / name, name.lstrip(".")
        with naming_failures(target):
            self.path.mkdir(parents=True, exist_ok=True)
            for abandoned in self.path.glob(f".{stem}.*.partial"):  # by a kill
                abandoned.unlink(missing_ok=True)
        with replacing(target, stem) as file:
            yield file
        if not name.startswith("."):
            stamps = self._ledger() | {name: _stamp(target)}
            with self.writing(_LEDGER) as ledger:
                ledger.write(json.dumps(stamps).encode())
