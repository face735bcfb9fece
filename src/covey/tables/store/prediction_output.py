"""The file that a prediction is written to, which replaces no other result."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from covey.tables.read.table import Table
from covey.tables.render.labelled_table import TableTarget, usual_format
from covey.tables.spec import FileFormat
from covey.tables.store.folder import output_folder, recover
from covey.tables.store.manifest import UNKNOWN_ORIGIN, untouched_files
from covey.tables.store.model_file import MODEL_FILE
from covey.tables.store.origins import Input, seen_from
from covey.tables.store.result_files import input_stem, not_overwritten, numbered

_FORMATS: dict[str, FileFormat] = {".csv": "csv", ".parquet": "parquet", ".xlsx": "xlsx"}


def _may_hold(path: Path, origin: str) -> bool:
    """Return whether a prediction may go there, as far as earlier results are concerned."""
    earlier = untouched_files(path.parent).get(path.name)
    return earlier is None or earlier.origin in (origin, UNKNOWN_ORIGIN)


def _free_name(folder: Path, form: FileFormat, given: Input, origin: str) -> Path:
    """Return labelled.csv or, beside a model or another prediction, NAME-labelled.csv."""
    recover(folder)
    plain = folder / f"labelled.{form}"
    if not (folder / MODEL_FILE).exists() and _may_hold(plain, origin):
        return plain
    paths = (folder / f"{stem}.{form}" for stem in numbered(f"{input_stem(given)}-labelled"))
    return next(path for path in paths if _may_hold(path, origin))


@contextmanager
def prediction_file(
    out: Path, given: Input, model: Path, replace: bool, since: Table | None
) -> Iterator[TableTarget]:
    """Open the file for a prediction. `out` is that file, or a folder to choose a name in."""
    if out.suffix.lower() in _FORMATS:
        path = out
        origin = given.origin(out.parent, seen_from(out.parent, model))
    else:
        origin = given.origin(out, seen_from(out, model))
        path = _free_name(out, usual_format(given.table), given, origin)
    inputs = given.locations
    if since:
        inputs += [file.location for file in since.files]

    def claim() -> None:
        folder.claim(path.name, inputs)
        if not (replace or _may_hold(path, origin)):
            raise not_overwritten(path)

    with output_folder(path.parent, path.name) as folder:
        claim()
        with folder.writing(path.name) as file:
            yield TableTarget(path, file, _FORMATS[path.suffix.lower()])
        given.version.require_current()
        with folder.locked():
            claim()
            folder.commit(origin)
