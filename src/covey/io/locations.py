"""Files, local or remote, and how to speak of them without giving away credentials."""

import atexit
import contextlib
import functools
import hashlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any
from urllib.parse import unquote

import fsspec
from polars.exceptions import PolarsError

from covey.errors import InputError
from covey.wording import URL_QUERY, URL_USER, without_credentials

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


def secrets_in(url: str, options: Mapping[str, Any]) -> tuple[str, ...]:
    found = [part for user in URL_USER.findall(url) for part in (user, *user.split(":", 1))]
    found += [
        pair.partition("=")[2] for _, query in URL_QUERY.findall(url) for pair in query.split("&")
    ]
    found += [
        v
        for k, v in options.items()
        if re.search("key|secret|token|pass", k) and isinstance(v, str)
    ]
    # Very short values are no secrets, and blanking them would garble the message.
    spellings = {form for secret in found for form in (secret, unquote(secret)) if len(form) > 3}
    return tuple(sorted(spellings, key=len, reverse=True))


@contextlib.contextmanager
def naming_read_failures(name: str, secrets: Sequence[str] = ()) -> Iterator[None]:
    """Stores and parsers raise all manner of errors. Name the file, and keep secrets out."""
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(f"No such file: {name}") from None
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        for secret in secrets:
            reason = reason.replace(secret, "***")
        reason = without_credentials(reason).strip().partition("\n")[0]
        content = isinstance(error, ValueError | TypeError | EOFError | LookupError | PolarsError)
        raise (InputError if content else OSError)(
            reason if reason.startswith("Cannot read ") else f"Cannot read {name}: {reason}"
        ) from None


@functools.cache
def _scratch_root() -> str:
    root = tempfile.mkdtemp(prefix="covey-")
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


def scratch_path() -> str:
    """A new name in a private folder that lasts as long as the process."""
    return os.path.join(_scratch_root(), uuid.uuid4().hex)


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
        return "file" in self.store.protocol

    @property
    def on_web(self) -> bool:
        return self.path.startswith(("http://", "https://"))

    @property
    def local_path(self) -> str | None:
        """Of the unpacked bytes. None if they are read from a store, range by range."""
        if self.on_web or self.compression:
            return _local_copy(self)
        return self.path if self.local else None

    def naming_failures(self) -> contextlib.AbstractContextManager[None]:
        return naming_read_failures(self.name, self.secrets)

    def version(self) -> str:
        """Changes when the file does, as far as its store tells."""
        if self.container:
            return self.name + self.container.version()
        if self.on_web:
            with open(_local_copy(replace(self, compression=None)), "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        with self.naming_failures():
            about = self.store.info(self.path)
        return repr(
            [self.name, *map(about.get, ("size", "mtime", "ETag", "LastModified", "updated"))]
        )

    def unpacked(self) -> "Location":
        """By its first bytes: pandas' a.parquet.gz is plain, and a server may unpack a.csv.gz."""
        with self.open(seekable=False) as file:
            start = file.read(10)
        found = (name for magic, name in _COMPRESSIONS.items() if re.match(magic, start))
        return replace(self, compression=next(found, None))

    @contextlib.contextmanager
    def open(self, *, seekable: bool) -> Iterator[IO[bytes]]:
        """The unpacked bytes. Failures while reading name this file."""
        store, path, compression = self.store, self.path, self.compression
        options: dict[str, Any] = {"cache_type": "none"} if seekable else {}
        with self.naming_failures():
            if seekable and compression:
                store, path, compression = fsspec.filesystem("file"), _local_copy(self), None
            elif self.on_web:
                packed = replace(self, compression=None)
                store, path = fsspec.filesystem("file"), _local_copy(packed)
            with store.open(path, "rb", compression=compression, **options) as file:
                yield file


@functools.cache
def _local_copy(location: Location) -> str:
    """A table is read more than once and out of order, which few web servers allow."""
    with location.naming_failures(), open(path := scratch_path(), "wb") as copy:
        if location.compression:
            with location.open(seekable=False) as file:
                shutil.copyfileobj(file, copy)
        else:
            from covey.io.web import fetch  # Its library is slow to import.

            fetch(location.path, copy, _TIMEOUT_SECONDS, location.store.storage_options)
    return path
