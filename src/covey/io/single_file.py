"""One output file that the user has named: written whole or not at all, and never over an input."""

import contextlib
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO

from covey.errors import InputError


def claim_file(path: Path, suffixes: Collection[str], inputs: Sequence[str] = ()) -> None:
    """Fail before the work, not after it, if `path` must not or cannot be written."""
    if ":/" in path.as_posix()[2:]:
        raise InputError("The output must be a local file, not a URL.")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"The name of {path} must end in {' or '.join(suffixes)}.")
    if path.exists() and any(os.path.exists(file) and path.samefile(file) for file in inputs):
        raise InputError(f"{path} is the input, so it is not overwritten. Choose another name.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise OSError(f"Cannot write {path}: it must be a file in a writable folder that exists.")


@contextlib.contextmanager
def naming_failures(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno is None:  # It is about an input, and says so.
            raise
        raise OSError(f"Cannot write {target}: {os.strerror(error.errno)}.") from None


@contextlib.contextmanager
def replacing(target: Path, stem: str = "covey") -> Iterator[IO[bytes]]:
    """A file, .STEM.*.partial for now, that takes the name `target` only once it is complete."""
    draft = target.with_name(f".{stem}.{os.urandom(8).hex()}.partial")
    try:
        with naming_failures(target):
            with draft.open("wb") as file:
                yield file
            draft.replace(target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
