"""The file that a prediction is written to, which replaces no other result."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from covey.tables.read.table import Table
from covey.tables.render.labelled_table import TableTarget, usual_format
from covey.tables.spec import FileFormat
from covey.tables.store.folder import output_folder, untouched_files
from covey.tables.store.model_file import MODEL_FILE
from covey.tables.store.origins import Input, seen_from
from covey.tables.store.result_files import (
    files_of_the_fit,
    input_stem,
    not_overwritten,
    numbered,
)

_FORMATS: dict[str, FileFormat] = {".csv": "csv", ".parquet": "parquet", ".xlsx": "xlsx"}


def _may_hold(path: Path, origin: str) -> bool:
    """Whether a prediction may go there, as far as earlier results are concerned."""
    earlier = untouched_files(path.parent).get(path.name)
    if earlier is None or earlier.origin:
        return earlier is None or earlier.origin == origin
    return path.name not in files_of_the_fit(path.parent)


def _free_name(folder: Path, form: FileFormat, given: Input, origin: str) -> Path:
    """labelled.csv, unless that is a fit's or another prediction's: then NAME-labelled.csv."""
    plain = [] if (folder / MODEL_FILE).exists() else ["labelled"]
    names = itertools.chain(plain, numbered(f"{input_stem(given)}-labelled"))
    return next(path for name in names if _may_hold(path := folder / f"{name}.{form}", origin))


@contextmanager
def prediction_file(
    out: Path, given: Input, model: Path, replace: bool, since: Table | None
) -> Iterator[TableTarget]:
    """`out` is a file, or a folder in which to choose its name."""
    if out.suffix.lower() in _FORMATS:
        path = out
        origin = given.origin(out.parent, seen_from(out.parent, model))
    else:
        origin = given.origin(out, seen_from(out, model))
        path = _free_name(out, usual_format(given.table), given, origin)
    inputs = [*given.locations, *(file.location for file in (since.files if since else ()))]

    def claim() -> None:
        folder.claim(path.name, inputs)
        if not (replace or _may_hold(path, origin)):
            raise not_overwritten(path)

    with output_folder(path.parent, path.name) as folder:
        claim()
        with folder.writing(path.name) as file:
            yield TableTarget(path, file, _FORMATS[path.suffix.lower()])
        given.version.require_current()
        with folder.alone():
            claim()
            folder.commit(origin)
