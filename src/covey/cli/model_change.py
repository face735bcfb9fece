"""What the commands share that change a saved model, and keep its report and labels in step."""

import contextlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from covey.analysis.fitting.redescribing import comparison_left_out, describe_saved, plan_saved
from covey.analysis.labelling.labelled_table import LABELLED_FILES, FileFormat, usual_format
from covey.analysis.model.saved import MODEL_FILE, SavedModel, model_path
from covey.analysis.origins import Input
from covey.analysis.output.fit_output import REPORT_FILE, FitOutput, changing_model, descriptions_in
from covey.analysis.output.fitted_input import is_fitted_input, unchanged_inputs
from covey.analysis.output.saving import SavedResult, save_model, save_result
from covey.cli import options as shared
from covey.cli.progress import showing_progress
from covey.cli.summary import print_json, print_object, print_paragraphs, print_summary
from covey.cli.terminal import plain
from covey.errors import InputError
from covey.io.folder import untouched_files
from covey.io.typed_rows import Resources
from covey.io.versions import TableVersion
from covey.prepare.planning import Plan
from covey.sources.budget import Budget
from covey.wording import command_line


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

    def _opened(self, arguments: list[str], *text_options: Any) -> Input:
        example = arguments[1] if arguments == ["--example", "iris"] else None
        opening = shared.opened(
            None if example else arguments,
            example,
            *text_options,
            fitted=self.saved.table_model.preparation,
            budget=self.resources.budget,
        )
        return Input(arguments, TableVersion.of(self.tables.enter_context(opening)))

    def _as_fitted(self, arguments: list[str]) -> Input | None:
        """Read as for the fit, if it is the fit's input."""
        *text_options, _ = astuple(self.saved.recipe.reading)
        with contextlib.suppress(InputError, OSError):
            given = self._opened(arguments, *text_options)
            if is_fitted_input(given, self.path.parent):
                return given
        return None

    def open(self, files: list[str], *text_options: Any) -> Input:
        """The fitted files need not be given their text options again."""
        again = not any(option is not None for option in text_options) and all(
            Path(file).is_file() for file in files
        )
        return (again and self._as_fitted(files)) or self._opened(files, *text_options)

    def fitted_input(self) -> Input | None:
        typed = list(self.saved.recipe.request.inputs)
        places = [typed] if "--example" in typed else unchanged_inputs(typed, self.path.parent)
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
        form = form or (None if labelled else usual_format(given.version.table))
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
        return plan_saved(model, given.version.table, self.resources)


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


def _left_behind(result: SavedResult, change: ModelChange) -> Iterator[str]:
    folder = change.output.folder.path
    if result.outdated:
        yield f"Kept what is now out of date as {', '.join(map(str, result.outdated))}."
    for path in change.output.edited_by_hand():
        yield f"{path} is not as covey left it, so it is left alone, and is now out of date."
    if change.output.source and change.path.name not in untouched_files(folder):
        yield "The model was edited or copied by hand, so covey cluster will not replace it."
    if not result.findings and not change.output.model_only:
        command = command_line(["covey", "report", str(folder), "FILE"])
        yield f"For a report and labels with these groups and names, run: {command}"


def print_names(result: SavedResult, change: ModelChange) -> None:
    for number, name in enumerate(result.model.names):
        print(f"{number:3}  {plain(name)}")
    print()
    print_paragraphs(f"Wrote {', '.join(map(str, result.written))}", *_left_behind(result, change))
    if result.findings and (compared := result.model.recipe.compared):
        print_paragraphs(comparison_left_out(compared))


def print_edit(news: str, result: SavedResult, change: ModelChange, json: bool) -> None:
    model = result.model
    if result.findings and json:
        print_json(result.findings, result.written, model.rows_held)
    elif json:
        about = {
            "k": len(model.names),
            "names": model.names,
            "sizes": model.baseline.sizes.tolist(),
        }
        files = {"report": None, "labelled": None, "model": str(result.written[-1])}
        print_object(about | files | {"outdated": list(map(str, result.outdated))})
    elif result.findings:
        print_paragraphs(news)
        print_summary(result.findings, result.written, model.rows_held)
        print_paragraphs(*_left_behind(result, change))
    else:
        print_paragraphs(news)
        print_names(result, change)
