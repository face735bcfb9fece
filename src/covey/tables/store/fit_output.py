"""Saving a model with its report and labels, without losing another result or a person's edits."""

import enum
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
from covey.tables.store.folder import OutputFolder, output_folder
from covey.tables.store.manifest import NAMED_IN_MODEL, read_manifest, untouched_files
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


class _Change(enum.Enum):
    """How a model differs from the one that it replaces."""

    NONE = enum.auto()  # It has the same groups and names.
    EDIT = enum.auto()  # Its groups were renamed, merged or split.
    NEW_FIT = enum.auto()  # It has other groups, or there was no model before.

    @classmethod
    def between(cls, earlier: TableModel | None, model: TableModel) -> "_Change":
        if earlier is None:
            return cls.NEW_FIT
        if same_groups(earlier, model):
            return cls.NONE if earlier.names.texts == model.names.texts else cls.EDIT
        return cls.EDIT if is_edit_of(model, earlier) else cls.NEW_FIT


@dataclass(frozen=True)
class FitOutput:
    """Where a model goes, with or without a report and labels."""

    folder: OutputFolder
    model_name: str
    given: Input | None  # None for a model that was loaded
    replace: bool  # whether the results of other inputs may go
    model_only: bool
    original: bytes | None = None  # the model's file as it was read, if it is changed in place

    @property
    def is_in_place(self) -> bool:
        return self.original is not None

    @property
    def _model_path(self) -> Path:
        return self.folder.path / self.model_name

    @property
    def _inputs(self) -> list[Location]:
        return self.given.locations if self.given else []

    def _earlier_model(self) -> TableModel | None:
        return read_model(self._model_path) if self._model_path.exists() else None

    def names(self, report: bool, form: FileFormat | None) -> list[str]:
        """Return the names of the files to write. Without a `form` there is no labelled table."""
        names = []
        if report:
            names += REPORT_FILES
        if form:
            names.append(labelled_name(form))
        return [self.model_name] if self.model_only else [*names, self.model_name]

    def claim(self, names: list[str]) -> None:
        """Fail now, and not after hours of work, if one of these files must not be written."""
        for name in names:
            if self.is_in_place and name == self.model_name:
                self._claim_original()
            else:
                self._claim_file(name)

    def _claim_file(self, name: str) -> None:
        is_there = self.folder.claim(name, self._inputs) is not None
        # Without a table, `earlier_names` decides by comparing the two models.
        if not is_there or self.replace or self.given is None:
            return
        if is_result_of(self.given, self.folder.path, name):
            return
        earlier = None if self.is_in_place else self._earlier_model()
        if earlier and earlier.names.given:
            raise self._names_would_be_lost()  # So --replace would be poor advice.
        raise not_overwritten(self.folder.path / name)

    def _claim_original(self) -> None:
        """The file may have been edited by hand, since all of it that does not change is kept."""
        if self._model_path.read_bytes() != self.original:
            raise InputError(f"{self._model_path} changed while it was being read.")
        entry = untouched_files(self.folder.path).get(self.model_name)
        if entry is None or self.replace or self.given is None:
            return
        if entry.origin not in (NAMED_IN_MODEL, self.given.origin(self.folder.path)):
            raise not_overwritten(self._model_path)

    def _names_would_be_lost(self) -> InputError:
        return InputError(
            f"{self._model_path} holds the names that you gave to other groups "
            "than these, so it is not overwritten. Move it, or choose another folder."
        )

    def require_no_edits(self) -> None:
        """Refuse to put a new fit in place of groups that a person merged or split."""
        earlier = self._earlier_model()
        if earlier and earlier.history:
            raise InputError(
                f"{self._model_path} holds groups that you merged or split, so "
                "it is not overwritten. Move it, or choose another folder."
            )

    def earlier_names(self, model: TableModel) -> dict[int, str]:
        """Return the names that `model` takes over from the one that it is about to replace.

        They are those that a person gave to the same groups. If the groups are others, this fails
        unless the earlier model may go.
        """
        earlier = self._earlier_model()
        if earlier is None:
            return {}
        if not same_groups(earlier, model):
            self._require_replaceable(earlier, model)
            return {}
        given = earlier.names.given
        return {group: name for group, name in given.items() if group not in model.names.given}

    def _require_replaceable(self, earlier: TableModel, model: TableModel) -> None:
        remembered = {*model.names.given.values(), *model.names.former}
        if not remembered.issuperset(earlier.names.given.values()):
            raise self._names_would_be_lost()
        if is_edit_of(model, earlier):
            self.require_none_edited_by_hand()
            return
        self.require_no_edits()
        # With a table, `claim` has checked that the earlier model is of the same input.
        if self.given is None and not self.replace:
            raise not_overwritten(self._model_path)

    def edited_by_hand(self) -> list[Path]:
        """Return the report and labels beside the model that are not as covey left them."""
        if self.model_name != MODEL_FILE:
            return []
        untouched = untouched_files(self.folder.path)
        paths = [self.folder.path / name for name in DESCRIPTIONS if name not in untouched]
        return [path for path in paths if path.exists()]

    def require_none_edited_by_hand(self) -> None:
        if edited := self.edited_by_hand():
            raise InputError(
                f"{edited[0]} is not as covey left it, and would go on showing the old groups. "
                "Move it, or save the new groups in another folder."
            )

    def writing(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """Open a new file. It is as private as the one that held the same things before."""
        alike = [name]
        if name == PROFILE_FILE:
            alike.append(REPORT_FILE)
        if name in LABELLED_FILES:
            alike += LABELLED_FILES
        for other in alike:
            for earlier in (other, OUTDATED + other):
                if (self.folder.path / earlier).exists():
                    return self.folder.writing(name, in_place_of=earlier)
        return self.folder.writing(name)

    def commit(self, model: TableModel, names: list[str]) -> list[Path]:
        """Write the model, and put it in place with the others of `names`, which are written.

        Return the files that are now outdated. After an edit, a report or labels that were not
        written again are kept under such names, since their table may be gone.
        """
        change = _Change.between(self._earlier_model(), model)
        outdated = []
        if change is _Change.EDIT:
            outdated = [name for name in self._left_behind(names) if name in DESCRIPTIONS]
        for name in outdated:
            self.folder.copy(name, OUTDATED + name)
        with self.writing(self.model_name) as file:
            file.write(model_bytes(model, self.original))

        with self.folder.locked():
            # A person or another run may have changed the folder since it was claimed.
            self.claim(names)
            for name in outdated:
                self.folder.claim(name)
                self.folder.claim(OUTDATED + name)
            remove = [*outdated, *self._superseded(names, change)]
            self.folder.commit(self._origin(change), remove, self._unlisted())
        return [self.folder.path / (OUTDATED + name) for name in outdated]

    def _left_behind(self, names: list[str]) -> list[str]:
        """Return the earlier fit's untouched files that are neither written again nor inputs."""
        if self.model_name != MODEL_FILE:
            return []
        inputs = {Path(file.path).resolve() for file in self._inputs if file.local}
        return [
            name
            for name in files_of_the_fit(self.folder.path)
            if name not in names and (self.folder.path / name).resolve() not in inputs
        ]

    def _superseded(self, names: list[str], change: _Change) -> list[str]:
        """Return the earlier fit's files that are to be deleted."""
        left_behind = self._left_behind(names)
        if change is _Change.NEW_FIT:
            return left_behind  # They show other groups, and would mislead.
        # An outdated file goes only when it has been made again.
        return [OUTDATED + name for name in names if OUTDATED + name in left_behind]

    def _unlisted(self) -> list[str]:
        """A model that was edited by hand stays the person's own, so that no fit replaces it."""
        if self.is_in_place and self.model_name not in untouched_files(self.folder.path):
            return [self.model_name]
        return []

    def _origin(self, change: _Change) -> str:
        if self.given:
            return self.given.origin(self.folder.path)
        entry = read_manifest(self.folder.path).get(self.model_name)
        if entry and change is not _Change.NEW_FIT:
            return entry.origin
        return NAMED_IN_MODEL


def _model_file_for(out: Path) -> Path:
    return out if out.suffix == ".json" else out / MODEL_FILE


@contextmanager
def fit_output(path: Path, given: Input | None, replace: bool) -> Iterator[FitOutput]:
    """Open a folder for a result or, if `path` ends in .json, that file for a model alone."""
    model = _model_file_for(path)
    with output_folder(model.parent, model.name) as folder:
        yield FitOutput(folder, model.name, given, replace, model_only=model == path)


@contextmanager
def changing_model(
    path: Path, out: Path | None, replace: bool
) -> Iterator[tuple[TableModel, FitOutput]]:
    """Yield the model in the file `path`, and where it goes when changed: to `out`, or back."""
    model = load_model(path)  # First, since a wrong path should make no folder.
    if out and _model_file_for(out).resolve() != path.resolve():
        with fit_output(out, None, replace) as output:
            yield model, output
        return
    with output_folder(path.parent, path.name) as folder:
        # Read it again, now that no other run can change it.
        original = path.read_bytes()
        model_only = path.name != MODEL_FILE
        yield read_model(path), FitOutput(folder, path.name, None, replace, model_only, original)
