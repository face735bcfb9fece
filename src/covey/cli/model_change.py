"""What the commands share that change a saved model, and keep its report and labels in step."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from covey.cli.opening import EXAMPLE, opened, text_options_of
from covey.cli.options import Reading
from covey.cli.progress import showing_progress
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.columns.planning import Plan
from covey.tables.model.file import MODEL_FILE, SavedModel, model_path
from covey.tables.read.dialect import TextOptions
from covey.tables.read.typed_rows import Resources
from covey.tables.redescribing import describe_saved, plan_saved
from covey.tables.render.labelled_table import LABELLED_FILES, FileFormat, usual_format
from covey.tables.store.fit_output import FitOutput, changing_model
from covey.tables.store.fitted_input import is_fitted_input, unchanged_inputs
from covey.tables.store.origins import Input
from covey.tables.store.result_files import REPORT_FILE, descriptions_in
from covey.tables.store.saving import SavedResult, save_model, save_result


@dataclass(frozen=True)
class ModelChange:
    path: Path  # of the model's file
    saved: SavedModel  # as it was
    output: FitOutput
    descriptions: list[str]  # the report and labels that are to be made again
    resources: Resources
    tables: contextlib.ExitStack

    def require_no_stale_files(self) -> None:
        if self.output.source:
            self.output.require_none_edited()

    def _opened(self, arguments: list[str], options: TextOptions) -> Input:
        return self.tables.enter_context(opened(arguments, options, self.resources.budget))

    def _as_fitted(self, arguments: list[str]) -> Input | None:
        """Read as for the fit, if it is the fit's input."""
        options = self.saved.table_model.preparation.reading(self.saved.recipe.reading)
        with contextlib.suppress(InputError, OSError):
            given = self._opened(arguments, options)
            if is_fitted_input(given, self.path.parent):
                return given
        return None

    def open(self, files: list[str], reading: Reading) -> Input:
        """The fitted files need not be given their text options again."""
        again = reading == Reading() and all(Path(file).is_file() for file in files)
        options = text_options_of(reading, self.saved.table_model.preparation)
        return (again and self._as_fitted(files)) or self._opened(files, options)

    def fitted_input(self) -> Input | None:
        typed = list(self.saved.recipe.request.inputs)
        places = [typed] if typed == EXAMPLE else unchanged_inputs(typed, self.path.parent)
        return next(filter(None, map(self._as_fitted, places)), None)

    def _claimed(self, given: Input, descriptions: list[str]) -> list[str]:
        names = [*descriptions, self.output.model_name]
        replace(self.output, given=given).claim(names)
        return names

    def names_for(self, given: Input) -> list[str]:
        """The files to write from this table: none if it is not what the folder is about."""
        foreign = self.output.source and not is_fitted_input(given, self.path.parent)
        return [] if foreign or not self.descriptions else self._claimed(given, self.descriptions)

    def claim_all(self, given: Input, form: FileFormat | None) -> list[str]:
        """A whole result. Its labels keep their format, unless `form` names one."""
        labelled = [name for name in self.descriptions if name in LABELLED_FILES and not form]
        form = form or (None if labelled else usual_format(given.table))
        return self._claimed(given, [*self.output.names(True, form)[:-1], *labelled])

    def save_with(
        self, model: SavedModel, plan: Plan, given: Input, names: list[str]
    ) -> SavedResult:
        """With those files, made from the table that was planned."""
        if not is_fitted_input(given, self.path.parent):
            model = replace(model, options=model.recipe.on(given))
        clustering = describe_saved(model, plan, REPORT_FILE in names)
        self.resources.progress.stage("Writing")
        given.version.require_current()
        return save_result(replace(self.output, given=given), clustering, names)

    def save(self, model: SavedModel) -> SavedResult:
        """With its report and labels, if the fitted table is still there to make them from."""
        given = self.fitted_input() if self.descriptions else None
        if given is None:
            return save_model(self.output, model)
        names = self.names_for(given)
        return self.save_with(model, self.plan(model, given), given, names)

    def plan(self, model: SavedModel, given: Input) -> Plan:
        return plan_saved(model, given.table, self.resources)


@contextlib.contextmanager
def changing(
    model: Path, out: Path | None, replacing: bool, report: bool, memory: str | None
) -> Iterator[ModelChange]:
    path, budget = model_path(model), Budget.of(memory)
    with (
        changing_model(path, out, replacing) as (saved, output),
        contextlib.ExitStack() as tables,
        showing_progress() as progress,
    ):
        wanted = report and path.name == MODEL_FILE and not output.model_only
        by_hand = {path.name for path in output.edited_by_hand()} if output.source else set()
        names = [name for name in descriptions_in(path.parent) if wanted and name not in by_hand]
        yield ModelChange(path, saved, output, names, Resources(budget, None, progress), tables)
