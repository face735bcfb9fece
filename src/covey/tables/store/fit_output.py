"""Saving a model with its report and labels, without losing another result or a person's edits."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from covey.errors import InputError
from covey.tables.model.editing import is_edit_of, same_groups
from covey.tables.model.table_model import TableModel
from covey.tables.read.locations import Location
from covey.tables.render.labelled_table import LABELLED_FILES
from covey.tables.spec import FileFormat
from covey.tables.store.folder import OutputFolder, output_folder, read_ledger, untouched_files
from covey.tables.store.model_file import MODEL_FILE, load_model, model_bytes, read_model
from covey.tables.store.origins import Input
from covey.tables.store.result_files import (
    DESCRIPTIONS,
    OUTDATED,
    PROFILE_FILE,
    REPORT_FILE,
    REPORT_FILES,
    files_of_the_fit,
    is_result_of,
    labelled_name,
    not_overwritten,
)


@dataclass(frozen=True)
class FitOutput:
    """Where a model goes, with or without a report and labels."""

    folder: OutputFolder
    model_name: str
    given: Input | None  # None for a model that was loaded
    replace: bool  # whether the results of other inputs may go
    model_only: bool
    source: bytes | None = None  # the model's file as it was read, if it is changed in place

    @property
    def _inputs(self) -> list[Location]:
        return self.given.locations if self.given else []

    def names(self, report: bool, form: FileFormat | None) -> list[str]:
        others = [*(REPORT_FILES * report), *([labelled_name(form)] if form else [])]
        return [self.model_name] if self.model_only else [*others, self.model_name]

    def claim(self, names: list[str]) -> None:
        """Fail now, not after hours of work, if one of them must not be written."""
        given, path = self.given, self.folder.path
        for name in names:
            if self.source and name == self.model_name:
                self._claim_source()
                continue
            earlier = self.folder.claim(name, self._inputs)
            if earlier and given and not (self.replace or is_result_of(given, path, name)):
                model = None if self.source else self._earlier()
                raise (
                    self._keeping_names()
                    if model and model.names.given
                    else not_overwritten(path / name)
                )

    def _claim_source(self) -> None:
        """A person may have edited it, since all that does not change is kept."""
        path = self.folder.path / self.model_name
        if path.read_bytes() != self.source:
            raise InputError(f"{path} changed while it was being read.")
        entry = untouched_files(path.parent).get(path.name)
        origin = self.given and not self.replace and self.given.origin(path.parent)
        if origin and entry and entry.origin not in (None, origin):
            raise not_overwritten(path)

    def _keeping_names(self) -> InputError:
        return InputError(
            f"{self.folder.path / self.model_name} holds the names that you gave to other groups "
            "than these, so it is not overwritten. Move it, or choose another folder."
        )

    def _earlier(self) -> TableModel | None:
        path = self.folder.path / self.model_name
        return read_model(path) if path.exists() else None

    def require_no_edits(self) -> None:
        """Before a fit, which cannot find groups that a person made."""
        if (earlier := self._earlier()) and earlier.history:
            raise InputError(
                f"{self.folder.path / self.model_name} holds groups that you merged or split, so "
                "it is not overwritten. Move it, or choose another folder."
            )

    def earlier_names(self, model: TableModel) -> dict[int, str]:
        """The names that a person gave in the model that `model` is about to replace."""
        earlier, path = self._earlier(), self.folder.path / self.model_name
        if earlier is None:
            return {}
        if same_groups(earlier, model):
            return {
                n: text for n, text in earlier.names.given.items() if n not in model.names.given
            }
        if {*earlier.names.given.values()} - {*model.names.given.values()} - model.names.former:
            raise self._keeping_names()
        if is_edit_of(model, earlier):
            self.require_none_edited()
            return {}
        self.require_no_edits()
        if not (self.given or self.replace):
            raise not_overwritten(path)
        return {}

    def edited_by_hand(self) -> list[Path]:
        """The report and labels beside the model, where they are not as covey left them."""
        path, untouched = self.folder.path, untouched_files(self.folder.path)
        names = DESCRIPTIONS if self.model_name == MODEL_FILE else []
        return [path / name for name in names if (path / name).exists() and name not in untouched]

    def require_none_edited(self) -> None:
        for path in self.edited_by_hand():
            raise InputError(
                f"{path} is not as covey left it, and would go on showing the old groups. "
                "Move it, or save the new groups in another folder."
            )

    def writing(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """A file in a new format or under a new name is as private as the one before it."""
        plain = name.removeprefix(OUTDATED)
        kin = {PROFILE_FILE: [REPORT_FILE]} | dict.fromkeys(LABELLED_FILES, LABELLED_FILES)
        alike = [start + n for n in (plain, *kin.get(plain, ())) for start in ("", OUTDATED)]
        earlier = next((other for other in alike if (self.folder.path / other).exists()), None)
        return self.folder.writing(name, earlier)

    def _left_behind(self, names: list[str]) -> list[str]:
        """The earlier result's files that are neither written again nor being read."""
        path = self.folder.path
        read = {Path(file.path).resolve() for file in self._inputs if file.local}
        others = files_of_the_fit(path) if self.model_name == MODEL_FILE else []
        return [
            name for name in others if name not in names and (path / name).resolve() not in read
        ]

    def commit(self, model: TableModel, names: list[str]) -> list[Path]:
        """Write the model, and put it in place with the others of `names`, which are written.

        What showed other groups would now mislead, and goes. After a person's edit it is kept
        under another name, which is listed, since its table may no longer be there to label again.
        """
        path, earlier = self.folder.path, self._earlier()
        same = earlier is not None and same_groups(earlier, model)
        edited = earlier and (
            earlier.names.texts != model.names.texts if same else is_edit_of(model, earlier)
        )
        stale = [name for name in self._left_behind(names) if edited and name in DESCRIPTIONS]
        for name in stale:
            with (path / name).open("rb") as old, self.writing(OUTDATED + name) as file:
                shutil.copyfileobj(old, file)
        with self.writing(self.model_name) as file:
            file.write(model_bytes(model, self.source))
        with self.folder.alone():
            self.claim(names)
            for name in (start + name for name in stale for start in ("", OUTDATED)):
                self.folder.claim(name)
            going = self._left_behind(names)
            if same or edited:
                going = [name for name in going if name.removeprefix(OUTDATED) in names] + stale
            by_hand = self.source and self.model_name not in untouched_files(path)
            self.folder.commit(
                self._origin(bool(same or edited)), going, [self.model_name] if by_hand else []
            )
        return [path / (OUTDATED + name) for name in stale]

    def _origin(self, same_fit: bool) -> str | None:
        if self.given:
            return self.given.origin(self.folder.path)
        entry = read_ledger(self.folder.path).get(self.model_name)
        return entry.origin if entry and same_fit else None


@contextmanager
def fit_output(path: Path, given: Input | None, replace: bool) -> Iterator[FitOutput]:
    """`path` is a folder or, if it ends in .json, the file for a model alone."""
    model = path if path.suffix == ".json" else path / MODEL_FILE
    with output_folder(model.parent, model.name) as folder:
        yield FitOutput(folder, model.name, given, replace, model == path)


@contextmanager
def changing_model(
    path: Path, out: Path | None, replace: bool
) -> Iterator[tuple[TableModel, FitOutput]]:
    """The model in the file `path`, and where it goes when changed: to `out`, or else back."""
    saved = load_model(path)  # A wrong path should make no folder.
    if out and (out if out.suffix == ".json" else out / MODEL_FILE).resolve() != path.resolve():
        with fit_output(out, None, replace) as output:
            yield saved, output
        return
    with output_folder(path.parent, path.name) as folder:
        source, alone = path.read_bytes(), path.name != MODEL_FILE
        yield read_model(path), FitOutput(folder, path.name, None, replace, alone, source)
