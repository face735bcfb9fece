"""Writing a model with its report and labelled table, as one result."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from covey.forks import require_working_polars
from covey.tables.clustering import Clustering
from covey.tables.describe.findings import Findings
from covey.tables.describe.prediction import adapted_to
from covey.tables.model.file import SavedModel
from covey.tables.model.table_model import Placing
from covey.tables.read.column_types import TypedBatch
from covey.tables.render.labelled_table import (
    LABELLED_FILES,
    FileFormat,
    LabelledTable,
    new_names,
    why_unplaced,
)
from covey.tables.store.fit_output import FitOutput
from covey.tables.store.result_files import PROFILE_FILE, REPORT_FILES
from covey.wording import command_line


@dataclass(frozen=True)
class SavedResult:
    model: SavedModel  # with the names that a person gave in the one that it replaced
    findings: Findings | None  # None for a model alone
    written: list[Path]
    outdated: list[Path]  # what an edit left behind, under its new names


def save_model(output: FitOutput, model: SavedModel) -> SavedResult:
    output.claim([output.model_name])
    model = model.with_names(output.earlier_names(model))
    outdated = output.commit(model, [output.model_name])
    return SavedResult(model, None, [output.folder.path / output.model_name], outdated)


def _why_unplaced(model: SavedModel, batch: TypedBatch, _: int) -> tuple[Placing, dict[int, str]]:
    placing = model.table_model.place_batch(batch)
    return placing, why_unplaced(model, batch, placing.labels)


def _write_labels(output: FitOutput, name: str, clustering: Clustering, model: SavedModel) -> None:
    assert output.given
    model = adapted_to(clustering.profile, model)
    annotator = functools.partial(_why_unplaced, model) if clustering.findings.unplaced else None
    require_working_polars()
    output.given.version.require_current()
    with output.writing(name) as file:
        form = cast(FileFormat, Path(name).suffix.removeprefix("."))
        LabelledTable(clustering.profile, model, annotator).write(file, form)
    output.given.version.require_current()


def _noting_new_column(findings: Findings, columns: list[str]) -> Findings:
    renamed = (new for name, new in new_names(columns).items() if new != name)
    if (first := next(renamed, None)) is None:
        return findings
    note = f"The table has labels from before, so the new ones are in {first}."
    return findings if note in findings.notes else replace(findings, notes=[*findings.notes, note])


def _write_report(output: FitOutput, name: str, findings: Findings) -> None:
    from covey.tables.render import report  # Its libraries are slow to import.

    with output.writing(name) as file:
        if name == PROFILE_FILE:
            report.write_workbook(findings, file)
        else:
            file.write(report.render_html(findings).encode())


def save_result(output: FitOutput, clustering: Clustering, names: list[str]) -> SavedResult:
    """`names` are of the files to write."""
    output.claim(names)
    model = clustering.model.with_names(output.earlier_names(clustering.model))
    path = str(output.folder.path / output.model_name)
    command = command_line(["covey", "predict", path, "NEW_FILE", "-o", "labelled-new.csv"])
    findings = replace(model.naming(clustering.findings), predict_command=command)
    for name in (name for name in names if name in LABELLED_FILES):
        _write_labels(output, name, clustering, model)
        findings = _noting_new_column(findings, clustering.profile.table.schema.names)
    for name in (name for name in names if name in REPORT_FILES):
        _write_report(output, name, findings)
    outdated = output.commit(model, names)
    return SavedResult(model, findings, [output.folder.path / name for name in names], outdated)
