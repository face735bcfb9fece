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
    """Return the files that paths, globs, folders or URLs stand for."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not given:
        raise InputError("No file was given.")
    listing = Listing()
    for path in given:
        _add(listing, os.fspath(path), storage_options or {})
    require_outside_lakes(listing.files)
    return listing


def _copied(name: str, stream: IO[bytes]) -> Location:
    """Copy a pipe to a temporary file, since it can be read only once."""
    path = scratch_path()
    with naming_read_failures(name), open(path, "wb") as copy:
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
        name = without_credentials(url)
        secrets = secrets_in(url, options)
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
    """Return a key that sorts part.2 before part.10."""
    parts = re.split(r"([0-9]+)", path)
    return [[int(part) if at % 2 else part for at, part in enumerate(parts)], path]


def _folder_of_glob(pattern: str) -> str:
    return posixpath.dirname(re.split(r"[*?\[]", pattern)[0])


def _partition(inner_path: str) -> tuple[tuple[str, str], ...]:
    """Return the columns and values that folders such as region=north give."""
    pairs = re.findall(r"([^/=]+)=([^/]*)/", inner_path)
    return tuple((unquote(key), unquote(value)) for key, value in pairs)


def _file_sizes(whole: Location, is_folder: bool) -> dict[str, int]:
    """Return the size of each file that fsspec finds in a folder, or for a glob."""
    search = whole.store.find if is_folder else whole.store.glob
    found = search(whole.path, detail=True)
    sizes = {path: about["size"] for path, about in found.items() if about["type"] != "directory"}
    if sizes:
        return sizes
    if not is_folder and not fsspec.core.has_magic(whole.path):
        whole.store.info(whole.path)  # The store knows why: missing, forbidden or out of reach.
    raise FileNotFoundError


def _add_many(listing: Listing, whole: Location) -> None:
    """Add the tables of a folder or a glob, in the natural order of their names."""
    is_folder = whole.store.isdir(whole.path)
    if is_folder and has_log(whole.store, whole.path, "Delta"):
        listing.files.append(read_delta_folder(whole))
        return
    root = whole.path if is_folder else _folder_of_glob(whole.path)
    shown_root = whole.name if is_folder else _folder_of_glob(whole.name)
    sizes = _file_sizes(whole, is_folder)
    tables = []
    for path in sorted(sizes, key=_natural):
        inner = path[len(root) :].lstrip("/")
        name = posixpath.join(shown_root, inner)
        if _MARKERS.search(inner):
            continue
        if not sizes[path] or (is_folder and _DOCUMENTS.search(inner)):
            listing.passed_over.append(name)
        else:
            tables.append(replace(whole, name=name, path=path, partition=_partition(inner)))
    if not tables:
        raise InputError("it holds no table.")
    listing.files += tables


def is_archive(location: Location, start: bytes) -> bool:
    """Return whether it is a tar, or a zip that is no workbook."""
    if not start.startswith(b"PK\x03\x04"):
        return start[257:262] == b"ustar"
    with location.open(seekable=True) as file:
        if not zipfile.is_zipfile(file):
            return False
        names = zipfile.ZipFile(file).namelist()
    # Every workbook has one of these entries.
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
    """Return the archive's tables, and whether `member` names one, which is then the only one."""
    with archive.open(seekable=True) as file:
        if depth == _MOST_NESTING:
            raise InputError("it is an archive within too many others.")
        extract = _extract_zip if file.read(4) == b"PK\x03\x04" else _extract_tar
        file.seek(0)
        folder = scratch_path()
        os.mkdir(folder)
        extract(file, folder)
        listing = Listing()
        _add_many(listing, Location(archive.name, folder, container=archive))
    require_outside_lakes(listing.files)
    if member:
        chosen = [file for file in listing.files if f"/{file.name}".endswith(f"/{member.strip()}")]
        if chosen:
            return Listing(chosen), True
    return listing, False


def member_advice(file: Location) -> str:
    if not file.container:
        return ""
    return f" Give {option('sheet', file.name[len(file.container.name) + 1 :])} to read only that."
