"""The names of a result's files and folder, and which input the files in a folder are of."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import get_args

from covey.errors import InputError
from covey.tables.render.labelled_table import LABELLED_FILES
from covey.tables.spec import FileFormat
from covey.tables.store.folder import recover
from covey.tables.store.manifest import NAMED_IN_MODEL, read_manifest, untouched_files
from covey.tables.store.model_file import MODEL_FILE, read_model
from covey.tables.store.origins import Input
from covey.wording import option

REPORT_FILE, PROFILE_FILE = "report.html", "profile.xlsx"
REPORT_FILES = [REPORT_FILE, PROFILE_FILE]
DESCRIPTIONS = [*REPORT_FILES, *LABELLED_FILES]  # all that shows a model's groups
OUTDATED = "outdated-"  # before the name of one that an edit left behind
_ENDINGS = re.compile(r"(?i)(\.[a-z][a-z0-9]{0,7})?(\.(gz|bz2|xz|zst|zip|lz4))?$")
_LONGEST_STEM = 80  # characters, well within any file system's limit


def labelled_name(form: FileFormat) -> str:
    if form not in get_args(FileFormat):
        raise InputError(f"The format is csv, parquet or xlsx, not {form!r}.")
    return f"labelled.{form}"


def input_stem(given: Input) -> str:
    """Return a name for the input's results, such as sales-2023 for data/sales.2023.csv.gz."""
    name = PurePosixPath(given.table.files[0].location.name.replace("\\", "/")).name
    words = re.findall(r"[\w-]+", _ENDINGS.sub("", name, count=1))
    return "-".join(words).strip("-")[:_LONGEST_STEM] or "table"


def numbered(name: str) -> Iterator[str]:
    """Yield NAME, NAME-2, NAME-3 and so on."""
    yield name
    for number in itertools.count(2):
        yield f"{name}-{number}"


def files_of_the_fit(folder: Path) -> list[str]:
    """Return the untouched files of the fit whose model is in `folder`, with the model last."""
    manifest = read_manifest(folder)
    # Nothing but a fit writes a report, so that stands in for a model that is no longer covey's.
    fit = manifest.get(MODEL_FILE) or manifest.get(REPORT_FILE)
    if fit is None or not (folder / MODEL_FILE).exists():
        return []
    outdated = [OUTDATED + name for name in DESCRIPTIONS]
    untouched = untouched_files(folder)
    return [
        name
        for name in (*DESCRIPTIONS, *outdated, MODEL_FILE)
        if name in untouched and untouched[name].origin == fit.origin
    ]


def descriptions_in(folder: Path) -> list[str]:
    """Return the names of the report and labels of the folder's model, outdated or not."""
    names = {name.removeprefix(OUTDATED) for name in files_of_the_fit(folder)}
    return [name for name in DESCRIPTIONS if name in names]


def is_result_of(given: Input, folder: Path, name: str) -> bool:
    """Return whether an untouched file is from a fit of the same input."""
    origin = untouched_files(folder)[name].origin
    if origin != NAMED_IN_MODEL:
        return origin == given.origin(folder)
    if name.endswith(".json"):
        model = folder / name
    elif name in files_of_the_fit(folder):
        model = folder / MODEL_FILE
    else:
        return False
    return given.is_named_by(read_model(model).provenance.inputs)


def is_fitted_input(given: Input, folder: Path) -> bool:
    """Return whether the folder's model was fitted on this input, which may have changed since."""
    names = files_of_the_fit(folder)
    return bool(names) and is_result_of(given, folder, names[0])


def _last_change(path: Path) -> int:
    """A file that was moved into its place may have been modified long ago, so both times count."""
    statuses = [each.stat() for each in (path, *path.rglob("*"))]
    return max(max(status.st_mtime_ns, status.st_ctime_ns) for status in statuses)


def unchanged_inputs(typed: Sequence[str], folder: Path) -> Iterator[list[str]]:
    """Yield the local files or folders that may be the input, and are older than the result.

    Their paths were typed in a folder that is not recorded: most likely this one, or one above.
    """
    manifest = read_manifest(folder)
    written = min((manifest[name].modified for name in files_of_the_fit(folder)), default=0)
    for start in (Path(), folder, *folder.resolve().parents):
        paths = [start / path for path in typed]
        with contextlib.suppress(OSError, ValueError):
            is_stored = all(
                path.is_file() or path.is_dir() for path in paths
            )  # A pipe would block.
            if is_stored and max(map(_last_change, paths)) <= written:
                yield [str(path) for path in paths]


def _is_free_for(given: Input, folder: Path) -> bool:
    recover(folder)
    names = untouched_files(folder).keys() & {MODEL_FILE, REPORT_FILE}
    return all(is_result_of(given, folder, name) for name in names)


def usual_folder(given: Input) -> Path:
    """Return NAME-groups in the current folder, with a number if that holds another's groups."""
    folders = map(Path, numbered(f"{input_stem(given)}-groups"))
    return next(folder for folder in folders if _is_free_for(given, folder))


def not_overwritten(path: Path) -> InputError:
    return InputError(
        f"{path} is the result of another input or command, so it is not overwritten. "
        f"Write somewhere else, or add {option('replace', True)}."
    )
