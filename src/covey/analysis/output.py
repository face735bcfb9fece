"""The folder that an analysis is saved in."""

import contextlib
from pathlib import Path
from typing import get_args

from covey.analysis.labelled_table import FileFormat
from covey.analysis.saved import MODEL_FILE, SavedModel, read_model
from covey.errors import InputError
from covey.io.folder import OutputFolder
from covey.io.table import Table

REPORT_FILE = "report.html"


def labelled_name(form: FileFormat) -> str:
    if form not in get_args(FileFormat):
        raise InputError(f"The format is csv, parquet or xlsx, not {form!r}.")
    return f"labelled.{form}"


def file_names(report: bool, form: FileFormat | None) -> list[str]:
    return [*([REPORT_FILE] * report), *([labelled_name(form)] if form else []), MODEL_FILE]


def claim_files(path: Path, names: list[str], table: Table) -> OutputFolder:
    """Fail before any work if one of them must not or cannot be written."""
    if ":/" in path.as_posix()[2:]:
        raise InputError("The output folder must be a local path, not a URL.")
    folder = OutputFolder(path)
    for name in names:
        folder.claim(name, [file.location for file in table.files if table.format != "frame"])
    return folder


def names_carried_over(path: Path, model: SavedModel) -> dict[int, str]:
    """The names that a person gave in the model at `path`, which `model` is about to replace."""
    if not path.exists() or not (earlier := read_model(path)).renamed:
        return {}
    if not earlier.same_groups(model):
        raise InputError(
            f"{path} holds the names that you gave to other groups than these, so it is not "
            "overwritten. Move it, or choose another folder."
        )
    return {n: earlier.names[n] for n in earlier.renamed if n not in model.renamed}


def remove_outdated(path: Path, written: list[str], table: Table) -> None:
    """A report or labels that covey wrote for other groups would now mislead."""
    for name in (REPORT_FILE, *map(labelled_name, get_args(FileFormat))):
        if name not in written:
            with contextlib.suppress(InputError):  # It is not covey's to remove.
                claim_files(path, [name], table)
                (path / name).unlink(missing_ok=True)
