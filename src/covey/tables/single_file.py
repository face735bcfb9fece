"""One output file that the user has named: written whole or not at all, and never over an input."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path


def claim_file(path: Path, suffixes: Collection[str], inputs: Sequence[str] = ()) -> None:
    """Fail before the work, not after it, if `path` must not or cannot be written."""
    if ":/" in path.as_posix()[2:]:
        raise ValueError("The output must be a local file, not a URL.")
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"The name of {path} must end in {' or '.join(suffixes)}.")
    if path.exists() and any(os.path.exists(file) and path.samefile(file) for file in inputs):
        raise ValueError(f"{path} is the input, so it is not overwritten. Choose another name.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise OSError(f"Cannot write {path}: it must be a file in a writable folder that exists.")


def write_whole(path: Path, content: bytes) -> None:
    draft = path.with_name(f".covey.{os.urandom(8).hex()}.partial")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()
