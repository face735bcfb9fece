"""Files, local or remote, and how to speak of them without giving away credentials."""

import atexit
import contextlib
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any
from urllib.parse import unquote

import fsspec
from polars.exceptions import PolarsError

from covey.errors import InputError
from covey.wording import URL_QUERY, URL_USER, without_credentials

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def _secrets(url: str, options: Mapping[str, Any]) -> tuple[str, ...]:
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
def _naming_failures(name: str, secrets: Sequence[str]) -> Iterator[None]:
    """Stores and parsers raise all manner of errors. Name the file, and keep secrets out."""
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(f"No such file: {name}") from None
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        for secret in secrets:
            reason = reason.replace(secret, "***")
        kind = (
            InputError
            if isinstance(error, ValueError | TypeError | EOFError | PolarsError)
            else OSError
        )
        raise kind(f"Cannot read {name}: {without_credentials(reason)}") from None


@dataclass(frozen=True)
class Location:
    name: str  # safe to show
    path: str = field(repr=False)
    store: Any = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    gzipped: bool = False  # whatever its name

    @property
    def local(self) -> bool:
        return "file" in self.store.protocol

    def naming_failures(self) -> contextlib.AbstractContextManager[None]:
        return _naming_failures(self.name, self.secrets)

    def version(self) -> str:
        """Changes when the file does, as far as its store tells."""
        with self.naming_failures():
            about = self.store.info(self.path)
        return repr(
            [self.name, *map(about.get, ("size", "mtime", "ETag", "LastModified", "updated"))]
        )

    @contextlib.contextmanager
    def open(self, *, seekable: bool) -> Iterator[IO[bytes]]:
        """The bytes, unpacked if the name says so. Failures while reading name this file."""
        options: dict[str, Any] = {"cache_type": "none"} if seekable else {}
        if not seekable and "https" in self.store.protocol:
            options["block_size"] = 0  # One request, since not every server offers ranges.
        compression = "gzip" if self.gzipped else fsspec.utils.infer_compression(self.name)
        with (
            self.naming_failures(),
            self.store.open(self.path, "rb", compression=compression, **options) as file,
        ):
            yield file


def locate(paths: Paths, storage_options: Mapping[str, Any] | None = None) -> list[Location]:
    """The files that paths, globs, folders or URLs stand for; each pattern's in name order."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not given:
        raise InputError("No file was given.")
    return [found for path in given for found in _expand(os.fspath(path), storage_options or {})]


def _spooled(name: str, stream: IO[bytes]) -> Location:
    """A pipe can be read only once, so it is copied to a private file for the process's life."""
    with _naming_failures(name, ()), tempfile.NamedTemporaryFile(delete=False) as copy:
        atexit.register(os.unlink, copy.name)
        shutil.copyfileobj(stream, copy)
    return Location(name, copy.name, fsspec.filesystem("file"), ())


def _expand(url: str, options: Mapping[str, Any]) -> list[Location]:
    if url == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("'-' stands for standard input, but nothing is piped in.")
        return [_spooled("standard input", sys.stdin.buffer)]
    if os.path.exists(url) and stat.S_ISFIFO(os.stat(url).st_mode):
        with open(url, "rb") as pipe:
            return [_spooled(url, pipe)]
    name, secrets = without_credentials(url), _secrets(url, options)
    with _naming_failures(name, secrets):
        store, path = fsspec.core.url_to_fs(url, **options)
        store.invalidate_cache()  # fsspec keeps listings for as long as the process lives.
        whole = Location(name, path, store, secrets)
        if "https" in store.protocol or store.isfile(path):
            return [whole]
        folder = store.isdir(path)
        listed = store.find(path, detail=True) if folder else store.glob(path, detail=True)
        # Writers of data sets leave marker files and folders, such as _SUCCESS, beside the parts.
        files = sorted(
            found
            for found, about in listed.items()
            if about["type"] != "directory"
            and not (folder and re.search("/[_.]", found[len(path) :]))
        )
        if not files:
            if not folder and not fsspec.core.has_magic(path):
                store.info(path)  # The store knows why: missing, forbidden or out of reach.
            raise FileNotFoundError
    shown = os.path.relpath if whole.local and not os.path.isabs(url) else str
    shown = shown if whole.local else store.unstrip_protocol
    return [Location(without_credentials(shown(found)), found, store, secrets) for found in files]
