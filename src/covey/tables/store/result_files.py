"""The names of a result's files and folder, and which input the files in a folder are of."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import get_args

from covey.errors import InputError
from covey.tables.render.labelled_table import LABELLED_FILES
from covey.tables.spec import FileFormat
from covey.tables.store.folder import read_ledger, recover, untouched_files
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
    """sales-2023 for data/sales.2023.csv.gz."""
    name = PurePosixPath(given.table.files[0].location.name.replace("\\", "/")).name
    words = re.findall(r"[\w-]+", _ENDINGS.sub("", name, count=1))
    return "-".join(words).strip("-")[:_LONGEST_STEM] or "table"


def numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name}-{number}" for number in itertools.count(1))


def files_of_the_fit(folder: Path) -> list[str]:
    """The untouched files that were written with the model in `folder`, and the model if it is."""
    files, ledger = untouched_files(folder), read_ledger(folder)
    # Nothing but a fit writes a report, so that stands in for a model that is no longer covey's.
    model = ledger.get(MODEL_FILE) or ledger.get(REPORT_FILE)
    if not (model and (folder / MODEL_FILE).exists()):
        return []
    # The first release recorded no origins. It wrote a fit's labels before the model and report.
    last = files.get(REPORT_FILE, model).modified
    return [
        name
        for name in (*DESCRIPTIONS, *(OUTDATED + name for name in DESCRIPTIONS), MODEL_FILE)
        if name in files
        and files[name].origin == model.origin
        and (model.origin or name == MODEL_FILE or files[name].modified <= last)
    ]


def descriptions_in(folder: Path) -> list[str]:
    """The names of the report and labels that go with its model, even if they are outdated."""
    names = {name.removeprefix(OUTDATED) for name in files_of_the_fit(folder)}
    return [name for name in DESCRIPTIONS if name in names]


def is_result_of(given: Input, folder: Path, name: str) -> bool:
    """Whether an untouched file is from a fit of the same input."""
    if origin := untouched_files(folder)[name].origin:
        return origin == given.origin(folder)
    if name not in files_of_the_fit(folder) and not name.endswith(".json"):
        return False
    model = folder / (name if name.endswith(".json") else MODEL_FILE)
    return given.is_named_by(read_model(model).provenance.inputs)


def usual_folder(given: Input) -> Path:
    """NAME-groups in the current folder, with a number if that holds another input's groups."""

    def is_free(folder: Path) -> bool:
        recover(folder)
        files = untouched_files(folder).keys() & {MODEL_FILE, REPORT_FILE}
        return all(is_result_of(given, folder, name) for name in files)

    return next(filter(is_free, map(Path, numbered(f"{input_stem(given)}-groups"))))


def not_overwritten(path: Path) -> InputError:
    return InputError(
        f"{path} is the result of another input or command, so it is not overwritten. "
        f"Write somewhere else, or add {option('replace', True)}."
    )
