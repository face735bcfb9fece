"""Writing a model with its report and labelled table, as one result."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from covey.forks import require_working_polars
from covey.notes import Note
from covey.tables.describe.findings import Findings
from covey.tables.describe.name_check import under_names
from covey.tables.describe.notes import LabelsFromBefore
from covey.tables.describe.result import Result
from covey.tables.model.label_columns import new_names
from covey.tables.model.labels import Placing
from covey.tables.model.table_model import TableModel
from covey.tables.read.column_types import TypedBatch
from covey.tables.render.labelled_table import (
    LABELLED_FILES,
    LabelledTable,
    row_remarks,
)
from covey.tables.spec import FileFormat
from covey.tables.store.fit_output import FitOutput
from covey.tables.store.result_files import PROFILE_FILE, REPORT_FILES


@dataclass(frozen=True)
class Saved:
    """What saving did."""

    model: TableModel  # with the names that a person gave in the one that it replaced
    findings: Findings[Note] | None  # as the report shows them; None for a model alone
    written: list[Path]
    outdated: list[Path]  # what an edit left behind, under its new names


def save_model(output: FitOutput, model: TableModel) -> Saved:
    output.claim([output.model_name])
    model = model.renamed(output.earlier_names(model))
    outdated = output.commit(model, [output.model_name])
    return Saved(model, None, [output.folder.path / output.model_name], outdated)


def _annotate(model: TableModel, batch: TypedBatch, _: int) -> tuple[Placing, dict[int, str]]:
    placing = model.place(model.label(batch))
    return placing, row_remarks(model, batch, placing.labels)


def _write_labels(output: FitOutput, name: str, result: Result) -> None:
    assert output.given
    model = result.model.adapted_to(result.profile)
    annotator = functools.partial(_annotate, model) if result.findings.unplaced else None
    form = cast(FileFormat, Path(name).suffix.removeprefix("."))
    require_working_polars()
    output.given.version.require_current()
    with output.writing(name) as file:
        LabelledTable(result.profile, model, annotator).write(file, form)
    output.given.version.require_current()


def _noting_new_column(findings: Findings[Note], columns: list[str]) -> Findings[Note]:
    renamed = [new for name, new in new_names(columns).items() if new != name]
    if not renamed:
        return findings
    note = LabelsFromBefore(renamed[0])
    return findings if note in findings.notes else replace(findings, notes=[*findings.notes, note])


def _write_report(output: FitOutput, name: str, findings: Findings[Note]) -> None:
    from covey.tables.render import report  # Its libraries are slow to import.

    with output.writing(name) as file:
        if name == PROFILE_FILE:
            report.write_workbook(findings, file)
        else:
            file.write(report.render_html(findings).encode())


def save_result(output: FitOutput, result: Result, names: list[str]) -> Saved:
    """Write the files of a result that have these `names`."""
    output.claim(names)
    model = result.model.renamed(output.earlier_names(result.model))
    findings = replace(under_names(result.findings, model.names), model_file=output.model_name)
    for name in names:
        if name in LABELLED_FILES:
            _write_labels(output, name, replace(result, model=model))
            findings = _noting_new_column(findings, result.profile.table.schema.names)
    for name in names:
        if name in REPORT_FILES:
            _write_report(output, name, findings)
    outdated = output.commit(model, names)
    return Saved(model, findings, [output.folder.path / name for name in names], outdated)
