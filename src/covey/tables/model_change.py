"""Changing a saved model, and keeping the report and labels beside it in step."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from covey.errors import InputError
from covey.tables.columns.plan import Plan
from covey.tables.model.saved_groups import plan_saved
from covey.tables.model.table_model import TableModel
from covey.tables.pipeline import describe_saved
from covey.tables.read.typed_rows import Resources
from covey.tables.render.labelled_table import LABELLED_FILES, usual_format
from covey.tables.render.terminal.edits import EditOutcome
from covey.tables.spec import FileFormat, ReadOptions
from covey.tables.store.fit_output import FitOutput, changing_model
from covey.tables.store.manifest import untouched_files
from covey.tables.store.model_file import MODEL_FILE, model_path
from covey.tables.store.origins import EXAMPLE, Input, opened
from covey.tables.store.result_files import (
    REPORT_FILE,
    REPORT_FILES,
    descriptions_in,
    is_fitted_input,
    labelled_name,
    unchanged_inputs,
)
from covey.tables.store.saving import Saved, save_model, save_result


@dataclass(frozen=True)
class ModelChange:
    """A saved model that is being changed, and the files that must change with it."""

    path: Path  # of the model's file
    model: TableModel  # as it was
    output: FitOutput
    descriptions: list[str]  # the names of the report and labels that are to be made again
    resources: Resources
    open_tables: contextlib.ExitStack

    def require_no_stale_files(self) -> None:
        if self.output.is_in_place:
            self.output.require_none_edited_by_hand()

    def _opened(self, arguments: list[str], options: ReadOptions) -> Input:
        return self.open_tables.enter_context(opened(arguments, options, self.resources.budget))

    def _as_fitted(self, arguments: list[str]) -> Input | None:
        """Open a table as it was opened for the fit, if it is the fit's input."""
        options = self.model.preparation.reading(self.model.spec.reading)
        with contextlib.suppress(InputError, OSError):
            given = self._opened(arguments, options)
            if is_fitted_input(given, self.path.parent):
                return given
        return None

    def open(self, files: list[str], keywords: Mapping[str, Any]) -> Input:
        """Open a table. The fitted files need not be given their reading options again."""
        options = self.model.reading(keywords)
        has_options = ReadOptions.of(keywords) != ReadOptions()
        if not has_options and all(Path(file).is_file() for file in files):
            return self._as_fitted(files) or self._opened(files, options)
        return self._opened(files, options)

    def fitted_input(self) -> Input | None:
        """Find and open the table that the model was fitted on, if it is still as it was."""
        typed = list(self.model.provenance.inputs)
        places = [typed] if typed == EXAMPLE else unchanged_inputs(typed, self.path.parent)
        for place in places:
            if given := self._as_fitted(place):
                return given
        return None

    def _claimed(self, given: Input, descriptions: list[str]) -> list[str]:
        names = [*descriptions, self.output.model_name]
        replace(self.output, given=given).claim(names)
        return names

    def names_for(self, given: Input) -> list[str]:
        """Claim the files to write from this table. There are none if the folder is of another."""
        is_foreign = self.output.is_in_place and not is_fitted_input(given, self.path.parent)
        if is_foreign or not self.descriptions:
            return []
        return self._claimed(given, self.descriptions)

    def claim_all(self, given: Input, form: FileFormat | None) -> list[str]:
        """Claim the files of a whole result. Its labels keep their format, unless one is named."""
        labelled = [name for name in self.descriptions if name in LABELLED_FILES]
        if form or not labelled:
            labelled = [labelled_name(form or usual_format(given.table))]
        return self._claimed(given, [*REPORT_FILES, *labelled])

    def plan(self, model: TableModel, given: Input) -> Plan:
        return plan_saved(model, given.table, self.resources)

    def save_with(self, model: TableModel, plan: Plan, given: Input, names: list[str]) -> Saved:
        """Save the model with those files, which are made from the table that was planned."""
        if not is_fitted_input(given, self.path.parent):
            model = given.recorded_in(model)
        result = describe_saved(model, plan, REPORT_FILE in names)
        self.resources.progress.stage("Writing")
        given.version.require_current()
        return save_result(replace(self.output, given=given), result, names)

    def save(self, model: TableModel) -> Saved:
        """Save the model, with its report and labels if the fitted table is still there."""
        given = self.fitted_input() if self.descriptions else None
        if given is None:
            return save_model(self.output, model)
        names = self.names_for(given)
        return self.save_with(model, self.plan(model, given), given, names)

    def outcome(self, saved: Saved) -> EditOutcome:
        output = self.output
        folder = output.folder.path
        is_unlisted = self.path.name not in untouched_files(folder)
        return EditOutcome(
            saved.model,
            saved.findings,
            saved.written,
            saved.outdated,
            output.edited_by_hand(),
            model_edited_by_hand=output.is_in_place and is_unlisted,
            lacks_report=None if saved.findings or output.model_only else folder,
        )


@contextlib.contextmanager
def changing(
    model: Path, out: Path | None, replacing: bool, report: bool, resources: Resources
) -> Iterator[ModelChange]:
    """Hold a model's folder while it is changed. Without `report`, only the model is written."""
    path = model_path(model)
    with changing_model(path, out, replacing) as (saved, output), contextlib.ExitStack() as tables:
        descriptions = []
        if report and path.name == MODEL_FILE and not output.model_only:
            descriptions = descriptions_in(path.parent)
        if output.is_in_place:
            by_hand = {file.name for file in output.edited_by_hand()}
            descriptions = [name for name in descriptions if name not in by_hand]
        yield ModelChange(path, saved, output, descriptions, resources, tables)
