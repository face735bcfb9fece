"""Files, local or remote, and how to speak of them without giving away credentials."""

import atexit
import contextlib
import functools
import hashlib
import os
import re
import shutil
import tempfile
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem
from polars.exceptions import PolarsError

from covey.errors import InputError
from covey.wording import is_web_url, redacted, without_credentials

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_TIMEOUT_SECONDS = 600  # of silence from a server, which may be making an export; a judgement
# How each format starts, by its specification, and fsspec's name for it.
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9]1AY&SY": "bz2",
    rb"\xfd7zXZ\x00": "xz",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"\x04\x22\x4d\x18": "lz4",
}
_CHAIN_LOCK = threading.Lock()  # fsspec's caches and archives cannot be shared among threads.
_SECRET_OPTIONS = re.compile("(?i)key|secret|token|pass|auth|credential|connection|cookie|header")
_URL_DELIMITERS = re.compile("[:/?#@&]")


def _secret_values(value: Any, is_secret: bool = False) -> Iterator[str]:
    """Yield the secrets among storage options, which are nested for a chain of stores."""
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _secret_values(inner, is_secret or bool(_SECRET_OPTIONS.search(str(name))))
    elif is_secret and isinstance(value, str):
        yield value


def secrets_in(url: str, options: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the texts to blank in a library's error, which may quote any piece of a URL alone."""
    shown = _URL_DELIMITERS.split(without_credentials(url))
    hidden = [piece for piece in _URL_DELIMITERS.split(url) if piece not in shown]
    query_values = [piece.partition("=")[2] for piece in hidden]
    found = [*hidden, *query_values, *_secret_values(options)]
    # Very short values are no secrets, and blanking them would garble the message.
    spellings = {form for secret in found for form in (secret, unquote(secret)) if len(form) > 3}
    return tuple(sorted(spellings, key=len, reverse=True))


@contextlib.contextmanager
def naming_read_failures(name: str, secrets: Sequence[str] = ()) -> Iterator[None]:
    """Name the file in any error of a store or a parser, and keep secrets out of it."""
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(f"No such file: {redacted(name)}") from None
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        for secret in secrets:
            reason = reason.replace(secret, "***")
        reason = redacted(reason).strip().partition("\n")[0]
        if not reason.startswith("Cannot read "):
            reason = f"Cannot read {name}: {reason}"
        if isinstance(error, ValueError | TypeError | EOFError | LookupError | PolarsError):
            raise InputError(reason) from None
        raise OSError(reason) from None


@functools.cache
def _scratch_root() -> str:
    root = tempfile.mkdtemp(prefix="covey-")
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


def scratch_path() -> str:
    """Return a new name in a private folder that lasts as long as the process."""
    return os.path.join(_scratch_root(), uuid.uuid4().hex)


def new_file_in(folder: str, name: str) -> Path:
    """Make the folders for a file whose relative name comes from an archive or a store."""
    path = Path(folder, name.lstrip("/")).resolve()
    if not path.is_relative_to(Path(folder).resolve()):
        raise InputError(f"the name {name!r} in it leads outside it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@dataclass(frozen=True)
class Location:
    name: str  # safe to show
    path: str = field(repr=False)
    store: Any = field(default_factory=lambda: fsspec.filesystem("file"), repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    compression: str | None = None
    partition: tuple[tuple[str, str], ...] = ()  # from folders such as region=north
    container: "Location | None" = None  # the archive that it was unpacked from
    # What a process caches of a file holds for this opening only.
    opening: str = field(default_factory=lambda: uuid.uuid4().hex, repr=False)

    @property
    def local(self) -> bool:
        return isinstance(self.store, LocalFileSystem)

    @property
    def on_web(self) -> bool:
        """Whether covey fetches it. A chain that ends in a web address is left to fsspec."""
        return is_web_url(self.path) and is_web_url(self.name)

    @property
    def chained(self) -> bool:
        """Whether it is in a chain of stores, such as filecache::s3://bucket/a.csv."""
        return "::" in self.name and not (self.local or self.on_web)

    @property
    def downloaded(self) -> bool:
        """Whether it is read from this process's own copy."""
        return self.on_web or self.chained

    @property
    def local_path(self) -> str | None:
        """The path of the unpacked bytes, or None if they are read from a store, range by range."""
        if self.downloaded or self.compression:
            return _local_copy(self)
        return self.path if self.local else None

    def copy_to(self, copy: IO[bytes]) -> None:
        """Copy the bytes as they are stored."""
        if self.on_web:
            from covey.files.web import fetch  # Its library is slow to import.

            fetch(self.path, copy, _TIMEOUT_SECONDS, self.store.storage_options)
            return
        turn = _CHAIN_LOCK if self.chained else contextlib.nullcontext()
        with turn, self.store.open(self.path, "rb") as file:
            shutil.copyfileobj(file, copy)

    def naming_failures(self) -> contextlib.AbstractContextManager[None]:
        return naming_read_failures(self.name, self.secrets)

    def version(self) -> str:
        """Return a text that changes when the file does, as far as its store tells."""
        if self.container:
            return self.name + self.container.version()
        if self.downloaded:
            with open(_local_copy(replace(self, compression=None)), "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        with self.naming_failures():
            about = self.store.info(self.path)
        return repr(
            [self.name, *map(about.get, ("size", "mtime", "ETag", "LastModified", "updated"))]
        )

    def unpacked(self) -> "Location":
        """Return it with the compression that its first bytes show.

        The name may mislead: pandas' a.parquet.gz is plain, and a server may unpack a.csv.gz.
        """
        with self.open(seekable=False) as file:
            start = file.read(10)
        found = (name for magic, name in _COMPRESSIONS.items() if re.match(magic, start))
        return replace(self, compression=next(found, None))

    @contextlib.contextmanager
    def open(self, *, seekable: bool) -> Iterator[IO[bytes]]:
        """Open the unpacked bytes. Failures while reading name this file."""
        options: dict[str, Any] = {"cache_type": "none"} if seekable else {}
        with self.naming_failures():
            store = fsspec.filesystem("file")
            compression = self.compression
            if seekable and compression:
                path = _local_copy(self)
                compression = None
            elif self.downloaded:
                path = _local_copy(replace(self, compression=None))
            else:
                store = self.store
                path = self.path
            with store.open(path, "rb", compression=compression, **options) as file:
                yield file


@functools.cache
def _local_copy(location: Location) -> str:
    """Return a copy's path. A table is read again and out of order, which few servers allow."""
    path = scratch_path()
    with location.naming_failures(), open(path, "wb") as copy:
        if location.compression:
            with location.open(seekable=False) as file:
                shutil.copyfileobj(file, copy)
        else:
            location.copy_to(copy)
    return path
