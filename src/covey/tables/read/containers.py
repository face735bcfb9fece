"""The files of one table, from paths, globs, folders, archives and Delta tables."""

import os
import posixpath
import re
import shutil
import stat
import sys
import tarfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import IO, Any
from urllib.parse import unquote

import fsspec

from covey.errors import InputError
from covey.tables.read.lakes import (
    are_for_deltalake,
    has_log,
    read_delta,
    read_delta_folder,
    require_outside_lakes,
)
from covey.tables.read.locations import (
    Location,
    Paths,
    naming_read_failures,
    new_file_in,
    scratch_path,
    secrets_in,
)
from covey.wording import is_web_url, option, without_credentials

# What the writers of data sets, operating systems and office programs leave beside the data.
_MARKERS = re.compile(
    r"(^|/)(\.|~\$|__MACOSX/|_(SUCCESS|temporary|started|committed|(common_|spark_)?metadata))"
    r"|(Thumbs\.db|desktop\.ini|_\$folder\$)$"
)
_DOCUMENTS = re.compile(
    r"(?i)(^|/)_[^/=]*(/|$)"
    r"|(^|/|[ _-])(read[ _-]?me|licen[cs]e|copying|changelog|citation|code_?book"
    r"|data[ _-]?(dictionary|package))[^/]*$|(^|/)(notes?|index|manifest|metadata)(\.\w+)?$"
    r"|\.(md|rst|pdf|docx?|rtf|pptx?|html?|xml|ya?ml|png|jpe?g|gif|svg|names|log|py|r|ipynb|do|sps"
    r"|sql|sh|crc|md5|sha\d+)$"
)
_MOST_NESTING = 3  # archives within archives; a judgement


@dataclass
class Listing:
    files: list[Location] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)


def locate(paths: Paths, storage_options: Mapping[str, Any] | None = None) -> Listing:
    """The files that paths, globs, folders or URLs stand for; each pattern's in natural order."""
    given, listing = [paths] if isinstance(paths, str | os.PathLike) else paths, Listing()
    if not given:
        raise InputError("No file was given.")
    for path in given:
        _add(listing, os.fspath(path), storage_options or {})
    require_outside_lakes(listing.files)
    return listing


def _copied(name: str, stream: IO[bytes]) -> Location:
    """A pipe can be read only once."""
    with naming_read_failures(name), open(path := scratch_path(), "wb") as copy:
        shutil.copyfileobj(stream, copy)
    return Location(name, path)


def _add(listing: Listing, url: str, options: Mapping[str, Any]) -> None:
    if url == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("'-' stands for standard input, but nothing is piped in.")
        listing.files.append(_copied("standard input", sys.stdin.buffer))
    elif os.path.exists(url) and stat.S_ISFIFO(os.stat(url).st_mode):
        with open(url, "rb") as pipe:
            listing.files.append(_copied(url, pipe))
    else:
        name, secrets = without_credentials(url), secrets_in(url, options)
        with naming_read_failures(name, secrets):
            if is_web_url(url):  # It is no chain, though its query or its host may hold "::".
                store = fsspec.filesystem("http", **options)
                listing.files.append(Location(name, url, store, secrets))
            elif "://" in url and are_for_deltalake(options):
                listing.files.append(read_delta(name, url, options))
            else:
                store, path = fsspec.core.url_to_fs(url, **options)
                _add_stored(listing, Location(name, path, store, secrets))


def _add_stored(listing: Listing, whole: Location) -> None:
    whole.store.invalidate_cache()  # fsspec keeps listings for as long as the process lives.
    if is_web_url(whole.path) or whole.store.isfile(whole.path):
        listing.files.append(whole)
    else:
        _add_many(listing, whole)


def _natural(path: str) -> list[Any]:
    """part.2 comes before part.10."""
    parts = re.split(r"([0-9]+)", path)
    return [[int(part) if at % 2 else part for at, part in enumerate(parts)], path]


def _add_many(listing: Listing, whole: Location) -> None:
    """Of a folder or a glob."""
    store, path = whole.store, whole.path
    folder = store.isdir(path)
    root = path if folder else posixpath.dirname(re.split(r"[*?\[]", path)[0])
    if folder and has_log(store, root, "Delta"):
        listing.files.append(read_delta_folder(whole))
        return
    listed = store.find(path, detail=True) if folder else store.glob(path, detail=True)
    files = {found: about for found, about in listed.items() if about["type"] != "directory"}
    if not files:
        if not folder and not fsspec.core.has_magic(path):
            store.info(path)  # The store knows why: missing, forbidden or out of reach.
        raise FileNotFoundError
    above = whole.name if folder else posixpath.dirname(re.split(r"[*?\[]", whole.name)[0])
    before = len(listing.files)
    for found in sorted(files, key=_natural):
        inner = found[len(root) :].lstrip("/")
        name = posixpath.join(above, inner)
        if _MARKERS.search(inner):
            continue
        if not files[found]["size"] or (folder and _DOCUMENTS.search(inner)):
            listing.passed_over.append(name)
        else:
            keys = re.findall(r"([^/=]+)=([^/]*)/", inner)
            partition = tuple((unquote(key), unquote(value)) for key, value in keys)
            listing.files.append(replace(whole, name=name, path=found, partition=partition))
    if len(listing.files) == before:
        raise InputError("it holds no table.")


def is_archive(location: Location, start: bytes) -> bool:
    """Workbooks are zip files too, with one of two fixed entries."""
    if not start.startswith(b"PK\x03\x04"):
        return start[257:262] == b"ustar"
    with location.open(seekable=True) as file:
        names = zipfile.ZipFile(file).namelist() if zipfile.is_zipfile(file) else ["mimetype"]
    return {"[Content_Types].xml", "mimetype"}.isdisjoint(names)


def _require_disk_room(size: int, folder: str) -> None:
    if size > shutil.disk_usage(folder).free:
        raise InputError("there is no room to unpack it. Set TMPDIR to a folder with more.")


def _extract_tar(file: IO[bytes], folder: str) -> None:
    """Copy only the bytes of plain files, since extractall is unsafe before Python 3.11.4."""
    with tarfile.open(fileobj=file) as tar:
        members = [member for member in tar if member.isfile()]
        _require_disk_room(sum(member.size for member in members), folder)
        for member in members:
            content: Any = tar.extractfile(member)
            with new_file_in(folder, member.name).open("wb") as copy:
                shutil.copyfileobj(content, copy)


def _extract_zip(file: IO[bytes], folder: str) -> None:
    with zipfile.ZipFile(file) as archive:
        if any(entry.flag_bits & 1 for entry in archive.infolist()):
            raise InputError("it has a password. Unpack it first.")
        _require_disk_room(sum(entry.file_size for entry in archive.infolist()), folder)
        archive.extractall(folder)


def unpack(archive: Location, member: str | None, depth: int) -> tuple[Listing, bool]:
    """Its tables, and whether `member` is the name of one, which is then the only one."""
    with archive.open(seekable=True) as file:
        if depth == _MOST_NESTING:
            raise InputError("it is an archive within too many others.")
        extract = _extract_zip if file.read(4) == b"PK\x03\x04" else _extract_tar
        file.seek(0)
        os.mkdir(folder := scratch_path())
        extract(file, folder)
        _add_many(listing := Listing(), Location(archive.name, folder, container=archive))
    require_outside_lakes(listing.files)
    chosen = [
        file for file in listing.files if member and f"/{file.name}".endswith(f"/{member.strip()}")
    ]
    return (Listing(chosen) if chosen else listing), bool(chosen)


def member_advice(file: Location) -> str:
    if not file.container:
        return ""
    return f" Give {option('sheet', file.name[len(file.container.name) + 1 :])} to read only that."
