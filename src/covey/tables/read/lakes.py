"""Table formats whose files keep replaced and deleted rows, so that only a log tells the rest.

Delta tables are read with deltalake. The others are refused.
"""

import contextlib
import fnmatch
import importlib.util
import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from covey.engine.sources.threads import side_by_side
from covey.errors import InputError
from covey.tables.read.locations import Location, new_file_in, scratch_path
from covey.wording import is_web_url

# The folder of each format's log, and the names of the files in it.
_LOGS = {
    "Delta": ("_delta_log", "*"),
    "Hudi": (".hoodie", "*"),
    "Iceberg": ("metadata", "*.metadata.json"),
    "Paimon": ("snapshot", "snapshot-*"),
    "Lance": ("_versions", "*.manifest"),
}
_DATA_ENDINGS = (".parquet", ".orc", ".avro", ".lance")
_DELTALAKE_OPTION = re.compile(r"(?i)(aws|azure|google)_")  # fsspec's names have no such prefix.
# With several partitions, the rows would come in another order each time.
_IN_ORDER = {"datafusion.execution.target_partitions": 1}


def has_log(store: Any, folder: str, kind: str) -> bool:
    log_folder, pattern = _LOGS[kind]
    path = posixpath.join(folder, log_folder)
    with contextlib.suppress(PermissionError):  # A user may see only a part of a store.
        if store.exists(path) and store.isdir(path):
            names = map(posixpath.basename, store.ls(path, detail=False))
            return bool(fnmatch.filter(names, pattern))
    return False


def require_outside_lakes(files: Iterable[Location]) -> None:
    """Refuse the data files of such a table, however they were named, by the folders above them."""
    folders: dict[tuple[Any, PurePosixPath], Location] = {}
    for file in files:
        if file.path.endswith(_DATA_ENDINGS) and not is_web_url(file.path):
            path = Path(file.path).resolve().as_posix() if file.local else file.path
            for folder in PurePosixPath(path).parents:
                if folder.name:
                    folders.setdefault((file.store, folder), file)

    def check(place: tuple[Any, PurePosixPath]) -> None:
        store, folder = place
        with folders[place].naming_failures():
            for kind in _LOGS:
                if has_log(store, str(folder), kind):
                    advice = "Name that folder" if kind == "Delta" else "Export it as Parquet"
                    raise InputError(
                        f"it is in {folder.name!r}, a table in the {kind} format, whose files "
                        f"keep deleted rows too. {advice}."
                    )

    side_by_side(check, list(folders))


def are_for_deltalake(options: Mapping[str, Any]) -> bool:
    return any(map(_DELTALAKE_OPTION.match, options))


def _open_delta(url: str, options: Mapping[str, Any] | None = None) -> Any:
    if not importlib.util.find_spec("deltalake"):
        raise InputError("it is a Delta table. Install covey with its [delta] extra to read it.")
    import deltalake

    try:
        return deltalake.DeltaTable(url, storage_options=dict(options or {}))
    except deltalake.exceptions.TableNotFoundError:
        raise InputError(
            "it is no Delta table. Other files need fsspec's names for any storage options."
        ) from None


def read_delta(name: str, url: str, options: Mapping[str, Any] | None = None) -> Location:
    """Copy the live rows of a Delta table to a temporary Parquet file."""
    table = _open_delta(url, options)
    path = scratch_path()
    batches = pa.RecordBatchReader.from_stream(table.scan(session_config=_IN_ORDER))
    # Without the stored schema, the engine's string views are read back as plain strings.
    with pq.ParquetWriter(path, batches.schema, store_schema=False) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return Location(name, path)


def read_delta_folder(table: Location) -> Location:
    """Copy the live rows of a table that fsspec found, in a store that deltalake may not know."""
    if table.local:
        return read_delta(table.name, table.path)
    copy = os.path.realpath(scratch_path())
    stored = {posixpath.relpath(path, table.path): path for path in table.store.find(table.path)}

    def fetch(name: str) -> None:
        with new_file_in(copy, name).open("wb") as file:
            replace(table, path=stored[name]).copy_to(file)

    side_by_side(fetch, fnmatch.filter(stored, "_delta_log/*"))
    live = set(map(Path, _open_delta(copy).file_uris()))
    side_by_side(fetch, [name for name in stored if Path(copy, name) in live])
    side_by_side(fetch, fnmatch.filter(stored, "*deletion_vector_*.bin"))
    rows = read_delta(table.name, copy)
    shutil.rmtree(copy)
    return rows
