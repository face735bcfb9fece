"""The files of one table, from paths, globs, folders, archives and Delta tables."""

import importlib.util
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
import polars as pl

from covey.errors import InputError
from covey.io.locations import Location, Paths, naming_read_failures, scratch_path, secrets_in
from covey.wording import option, without_credentials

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
# These keep replaced and deleted rows in their files, and only their logs tell which.
_LOGS = {
    "Delta": "_delta_log/*",
    "Hudi": ".hoodie/*",
    "Iceberg": "metadata/*.metadata.json",
    "Paimon": "snapshot/snapshot-*",
    "Lance": "_versions/*.manifest",
}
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
            store, path = fsspec.core.url_to_fs(url, **options)
            store.invalidate_cache()  # fsspec keeps listings for as long as the process lives.
            whole = Location(name, path, store, secrets)
            if whole.on_web or store.isfile(path):
                listing.files.append(whole)
            else:
                _add_many(listing, whole, options)


def _natural(path: str) -> list[Any]:
    """part.2 comes before part.10."""
    parts = re.split(r"([0-9]+)", path)
    return [[int(part) if at % 2 else part for at, part in enumerate(parts)], path]


def _add_many(listing: Listing, whole: Location, options: Mapping[str, Any]) -> None:
    """Of a folder or a glob."""
    store, path = whole.store, whole.path
    folder = store.isdir(path)
    root = path if folder else posixpath.dirname(re.split(r"[*?\[]", path)[0])
    if folder and store.glob(f"{root}/{_LOGS['Delta']}"):
        listing.files.append(_live_rows(whole, options))
        return
    listed = store.find(path, detail=True) if folder else store.glob(path, detail=True)
    files = {found: about for found, about in listed.items() if about["type"] != "directory"}
    if not files:
        if not folder and not fsspec.core.has_magic(path):
            store.info(path)  # The store knows why: missing, forbidden or out of reach.
        raise FileNotFoundError
    _require_no_log(store, root, list(files))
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


def _require_no_log(store: Any, root: str, files: list[str]) -> None:
    """Also where the path leads to a partition, or to the data folder, within such a table."""
    table_root = re.sub(r"(/data)?(/[^/]+=[^/]*)*$", "", root)
    for kind, log in _LOGS.items():
        pattern = re.compile("/" + re.escape(log).replace(r"\*", ".*") + "$")
        if any(map(pattern.search, files)) or store.glob(f"{table_root}/{log}"):
            advice = "Name the table's own folder" if kind == "Delta" else "Export it as Parquet"
            raise InputError(
                f"these files are of a table in the {kind} format, and keep deleted rows too. "
                f"{advice}."
            )


def _live_rows(table: Location, options: Mapping[str, Any]) -> Location:
    if not importlib.util.find_spec("deltalake"):
        raise InputError("it is a Delta table. Install covey with its [delta] extra to read it.")
    url, path = table.local_path or table.store.unstrip_protocol(table.path), scratch_path()
    pl.scan_delta(url, storage_options=dict(options) or None).sink_parquet(path)
    return Location(table.name, path)


def is_archive(location: Location, start: bytes) -> bool:
    """Workbooks are zip files too, with one of two fixed entries."""
    if not start.startswith(b"PK\x03\x04"):
        return start[257:262] == b"ustar"
    with location.open(seekable=True) as file:
        names = zipfile.ZipFile(file).namelist() if zipfile.is_zipfile(file) else ["mimetype"]
    return {"[Content_Types].xml", "mimetype"}.isdisjoint(names)


def _extract(file: IO[bytes], folder: str) -> None:
    os.mkdir(folder)
    zipped = file.read(2) == b"PK"
    file.seek(0)
    if not zipped:
        with tarfile.open(fileobj=file) as tar:
            tar.extractall(folder, filter(tarfile.TarInfo.isfile, tar), filter="data")
        return
    with zipfile.ZipFile(file) as archive:
        if any(entry.flag_bits & 1 for entry in archive.infolist()):
            raise InputError("it has a password. Unpack it first.")
        if sum(entry.file_size for entry in archive.infolist()) > shutil.disk_usage(folder).free:
            raise InputError("there is no room to unpack it. Set TMPDIR to a folder with more.")
        archive.extractall(folder)


def unpack(archive: Location, member: str | None, depth: int) -> tuple[Listing, bool]:
    """Its tables, and whether `member` is the name of one, which is then the only one."""
    with archive.open(seekable=True) as file:
        if depth == _MOST_NESTING:
            raise InputError("it is an archive within too many others.")
        _extract(file, folder := scratch_path())
        _add_many(listing := Listing(), Location(archive.name, folder, container=archive), {})
    chosen = [
        file for file in listing.files if member and f"/{file.name}".endswith(f"/{member.strip()}")
    ]
    return (Listing(chosen) if chosen else listing), bool(chosen)


def member_advice(file: Location) -> str:
    if not file.container:
        return ""
    return f" Give {option('sheet', file.name[len(file.container.name) + 1 :])} to read only that."
