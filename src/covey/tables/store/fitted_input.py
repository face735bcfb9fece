"""Finding the table that a result was made from, so that an edit can bring its files up to date."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from covey.tables.store.folder import read_ledger
from covey.tables.store.origins import Input
from covey.tables.store.result_files import files_of_the_fit, is_result_of


def is_fitted_input(given: Input, folder: Path) -> bool:
    """It may have changed since."""
    names = files_of_the_fit(folder)
    return bool(names) and is_result_of(given, folder, names[0])


def _changed(path: Path) -> int:
    """A file that was moved into its place may have been modified long ago."""
    statuses = map(os.stat, (path, *path.rglob("*")))
    return max(max(status.st_mtime_ns, status.st_ctime_ns) for status in statuses)


def unchanged_inputs(typed: Sequence[str], folder: Path) -> Iterator[list[str]]:
    """Local files or folders that may be the input, and are older than the result.

    Their paths were typed in a folder that is not recorded: most likely this one, or one above.
    """
    ledger = read_ledger(folder)
    written = min((ledger[name].modified for name in files_of_the_fit(folder)), default=0)
    for start in (Path(), folder, *folder.resolve().parents):
        paths = [start / path for path in typed]
        with contextlib.suppress(OSError, ValueError):
            stored = all(path.is_file() or path.is_dir() for path in paths)  # A pipe would block.
            if stored and max(map(_changed, paths)) <= written:
                yield list(map(str, paths))
