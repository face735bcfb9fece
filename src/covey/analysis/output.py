"""The folder that an analysis is saved in, and which of its files a run may replace."""

import itertools
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, get_args

from covey.analysis.labelled_table import FileFormat
from covey.analysis.origins import Input, seen_from
from covey.analysis.saved import MODEL_FILE, SavedModel, load_model, read_model
from covey.errors import InputError
from covey.io.folder import OutputFolder, output_folder, recover, untouched_files
from covey.io.locations import Location
from covey.wording import option

REPORT_FILE = "report.html"
_LABELLED_FILES = [f"labelled.{form}" for form in get_args(FileFormat)]
_ENDINGS = re.compile(r"(?i)(\.[a-z][a-z0-9]{0,7})?(\.(gz|bz2|xz|zst|zip|lz4))?$")
_LONGEST_STEM = 80  # characters, well within any file system's limit


def labelled_name(form: FileFormat) -> str:
    if form not in get_args(FileFormat):
        raise InputError(f"The format is csv, parquet or xlsx, not {form!r}.")
    return f"labelled.{form}"


def _stem(given: Input) -> str:
    """sales-2023 for data/sales.2023.csv.gz."""
    name = PurePosixPath(given.version.table.files[0].location.name.replace("\\", "/")).name
    words = re.findall(r"[\w-]+", _ENDINGS.sub("", name, count=1))
    return "-".join(words).strip("-")[:_LONGEST_STEM] or "table"


def _numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name}-{number}" for number in itertools.count(1))


def _files_of_the_fit(folder: Path) -> list[str]:
    """The model in `folder`, and the untouched files that were written with it."""
    files = untouched_files(folder)
    if not (model := files.get(MODEL_FILE)):
        return []
    # The first release recorded no origins. It wrote a fit's labels before the model and report.
    last = files.get(REPORT_FILE, model).modified
    return [
        name
        for name in (REPORT_FILE, *_LABELLED_FILES, MODEL_FILE)
        if name in files
        and files[name].origin == model.origin
        and (model.origin or name == MODEL_FILE or files[name].modified <= last)
    ]


def _is_own(folder: Path, name: str, given: Input) -> bool:
    """Whether an untouched file is from a fit of the same input."""
    if origin := untouched_files(folder)[name].origin:
        return origin == given.origin(folder)
    if name not in _files_of_the_fit(folder) and not name.endswith(".json"):
        return False
    model = folder / (name if name.endswith(".json") else MODEL_FILE)
    return given.named_in(read_model(model).command)


def usual_folder(given: Input) -> Path:
    """NAME-groups in the current folder, with a number if that holds another input's groups."""

    def is_free(folder: Path) -> bool:
        recover(folder)
        files = untouched_files(folder).keys() & {MODEL_FILE, REPORT_FILE}
        return all(_is_own(folder, name, given) for name in files)

    return next(filter(is_free, map(Path, _numbered(f"{_stem(given)}-groups"))))


def _refusal(path: Path) -> InputError:
    return InputError(
        f"{path} is the result of another input or command, so it is not overwritten. "
        f"Write somewhere else, or add {option('replace', True)}."
    )


def _locations(given: Input | None) -> list[Location]:
    return [file.location for file in given.version.table.files] if given else []


@dataclass(frozen=True)
class FitOutput:
    """Where a model goes, with or without a report and labels."""

    folder: OutputFolder
    model_name: str
    given: Input | None  # None for a model that was loaded
    replace: bool  # whether the results of other inputs may go
    model_only: bool

    def names(self, report: bool, form: FileFormat | None) -> list[str]:
        others = [*([REPORT_FILE] * report), *([labelled_name(form)] if form else [])]
        return [self.model_name] if self.model_only else [*others, self.model_name]

    def claim(self, names: list[str]) -> None:
        """Fail now, not after hours of work, if one of them must not be written."""
        given, path = self.given, self.folder.path
        for name in names:
            earlier = self.folder.claim(name, _locations(given))
            if earlier and given and not (self.replace or _is_own(path, name, given)):
                model = self._earlier()
                raise self._keeping_names() if model and model.renamed else _refusal(path / name)

    def _keeping_names(self) -> InputError:
        return InputError(
            f"{self.folder.path / self.model_name} holds the names that you gave to other groups "
            "than these, so it is not overwritten. Move it, or choose another folder."
        )

    def _earlier(self) -> SavedModel | None:
        path = self.folder.path / self.model_name
        return read_model(path) if path.exists() else None

    def earlier_names(self, model: SavedModel) -> dict[int, str]:
        """The names that a person gave in the model that `model` is about to replace."""
        earlier, path = self._earlier(), self.folder.path / self.model_name
        if earlier is None:
            return {}
        if earlier.same_groups(model):
            return {n: earlier.names[n] for n in earlier.renamed if n not in model.renamed}
        if earlier.renamed:
            raise self._keeping_names()
        if not (self.given or self.replace):
            raise _refusal(path)
        return {}

    def writing(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """Labels in a new format are as private as they were in the old one."""
        alike = [name, *_LABELLED_FILES] if name in _LABELLED_FILES else []
        earlier = next((other for other in alike if (self.folder.path / other).exists()), None)
        return self.folder.writing(name, earlier)

    def commit(self, model: SavedModel, names: list[str]) -> None:
        """Write the model, and put it in place with the others of `names`, which are written."""
        path = self.folder.path
        with self.writing(self.model_name) as file:
            file.write(model.to_bytes())
        with self.folder.alone():
            self.claim(names)
            earlier, outdated = self._earlier(), []
            same = earlier is not None and earlier.same_groups(model)
            if self.model_name == MODEL_FILE and not same:  # They would now mislead.
                read = {Path(file.path).resolve() for file in _locations(self.given) if file.local}
                others = (name for name in _files_of_the_fit(path) if name not in names)
                outdated = [name for name in others if (path / name).resolve() not in read]
            self.folder.commit(self._origin(same), outdated)

    def _origin(self, same_groups: bool) -> str | None:
        if self.given:
            return self.given.origin(self.folder.path)
        return untouched_files(self.folder.path)[self.model_name].origin if same_groups else None


@contextmanager
def fit_output(path: Path, given: Input | None, replace: bool) -> Iterator[FitOutput]:
    """`path` is a folder or, if it ends in .json, the file for a model alone."""
    model = path if path.suffix == ".json" else path / MODEL_FILE
    with output_folder(model.parent, model.name) as folder:
        yield FitOutput(folder, model.name, given, replace, model == path)


def _may_hold(path: Path, origin: str) -> bool:
    """Whether a prediction may go there, as far as earlier results are concerned."""
    earlier = untouched_files(path.parent).get(path.name)
    if earlier is None or earlier.origin:
        return earlier is None or earlier.origin == origin
    return path.name not in _files_of_the_fit(path.parent)


def prediction_origin(folder: Path, given: Input, model: Path) -> str:
    return given.origin(folder, seen_from(folder, model))


def prediction_in(folder: Path, form: FileFormat, given: Input, origin: str) -> Path:
    """labelled.csv, unless that is a fit's or another prediction's: then NAME-labelled.csv."""
    plain = [] if (folder / MODEL_FILE).exists() else ["labelled"]
    names = itertools.chain(plain, _numbered(f"{_stem(given)}-labelled"))
    return next(path for name in names if _may_hold(path := folder / f"{name}.{form}", origin))


@contextmanager
def writing_prediction(path: Path, given: Input, origin: str, replace: bool) -> Iterator[IO[bytes]]:
    def claim() -> None:
        folder.claim(path.name, _locations(given))
        if not (replace or _may_hold(path, origin)):
            raise _refusal(path)

    with output_folder(path.parent, path.name) as folder:
        claim()
        with folder.writing(path.name) as file:
            yield file
        given.version.require_current()
        with folder.alone():
            claim()
            folder.commit(origin)


def rename_groups(path: Path, names: dict[int, str]) -> tuple[SavedModel, bool]:
    """In the model at `path`. Also says if that was edited by hand, which then stays protected."""
    load_model(path)  # A wrong path should make no folder.
    with output_folder(path.parent, path.name) as folder:
        entry, saved = untouched_files(path.parent).get(path.name), read_model(path)
        saved = saved.with_names(names)
        with folder.writing(path.name) as file:
            file.write(saved.names_in(path.read_bytes()))
        with folder.alone():
            folder.commit(entry.origin if entry else None, unrecorded=[] if entry else [path.name])
    return saved, entry is None
