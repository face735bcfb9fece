"""The result of an analysis, and saving it."""

import dataclasses
import functools
import html
import operator
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from covey.analysis.checkpoint import remove_checkpoint
from covey.analysis.clustering import Clustering, cluster_table
from covey.analysis.findings import Findings, Group
from covey.analysis.group_model import GroupModel
from covey.analysis.labelled_table import (
    FileFormat,
    LabelledTable,
    new_columns,
    usual_format,
    why_unplaced,
)
from covey.analysis.origins import Input
from covey.analysis.output import REPORT_FILE, FitOutput, fit_output, labelled_name
from covey.analysis.request import Request
from covey.analysis.table_model import TableModel
from covey.forks import require_working_polars
from covey.io.column_types import TypedBatch
from covey.io.folder import OutputFolder
from covey.io.typed_rows import Resources
from covey.kernels.tiles import Array
from covey.wording import command_line


def _label(table_model: TableModel, batch: TypedBatch) -> list[Array]:
    return [table_model.label_batch(batch)]


class Analysis(GroupModel):
    """The groups in a table. In a notebook it shows itself as the report.

    Attributes
    ----------
    findings : Findings
        All that the report shows, as data.
    streamed : bool
        Whether the rows were fitted on without being held in this process's memory.
    """

    def __init__(self, clustering: Clustering, report: bool, given: Input) -> None:
        super().__init__(clustering.model)
        self.findings: Findings = clustering.findings
        self._profile, self._report, self.streamed = clustering.profile, report, clustering.streamed
        self._labels, self._input = clustering.labels, given

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the labels, and reads the table again only to save it with them."""
        labels, budget = self.labels, self._profile.resources.budget
        profile = dataclasses.replace(self._profile, resources=Resources(budget), kept=None)
        return vars(self) | {"labels": labels, "_labels": [], "_profile": profile}

    def __repr__(self) -> str:
        lines = [f"{group.number}: {group.name} ({group.size:,} rows)" for group in self.groups]
        return "\n".join([" ".join([self.findings.headline, *self.findings.meaning]), *lines])

    @property
    def groups(self) -> list[Group]:
        """Each group's name, size, traits, stability and typical rows; the largest first."""
        return self.findings.groups

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each group."""
        return self.findings.sizes

    @property
    def verdict(self) -> str | None:
        """Whether the groups are "separate", "slices" of one mass, or there are "none"."""
        return self.findings.verdict

    @functools.cached_property
    def labels(self) -> Array:
        """Each row's group, in the table's order; -1 if it is too incomplete, and -2 for noise."""
        if self._labels:
            return np.concatenate(self._labels)
        require_working_polars()
        self._input.version.require_current()
        work = functools.partial(_label, self._saved.table_model)
        width = len(self._saved.table_model.preparation.encoding.features)
        return np.concatenate(self._profile.rows(self.columns, width).reduce(work, operator.iadd))

    def rename(self, names: Mapping[int, str]) -> None:
        super().rename(names)
        groups = [
            dataclasses.replace(g, name=name)
            for g, name in zip(self.groups, self.names, strict=True)
        ]
        self.findings = dataclasses.replace(self.findings, groups=groups)

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        from covey.analysis.report import render_html  # Its libraries are slow to import.

        return render_html(self.findings)

    def _repr_html_(self) -> str:
        # In a frame of its own, the page's styles cannot reach the notebook's.
        return (
            f'<iframe sandbox title="Report" srcdoc="{html.escape(self.to_html())}" '
            'style="width:100%;height:48rem;border:0"></iframe>'
        )

    def save(
        self,
        path: str | os.PathLike[str],
        format: FileFormat | None = None,
        labelled: bool = True,
        *,
        replace: bool = False,
    ) -> list[Path]:
        """Write report.html, the labelled table and model.json in a folder, and list them.

        The files change together or not at all, and replace only an earlier result of the same
        input.

        Parameters
        ----------
        path : str or path
            The folder. Given a name that ends in .json, only the model is written.
        format : "csv", "parquet" or "xlsx", optional
            Of the labelled table. By default Parquet for Parquet input, and otherwise CSV.
        labelled : bool
            Whether to write the labelled table, which is as large as the input.
        replace : bool
            Replace the result of another input too. A file that a person edited is always kept.
        """
        with fit_output(Path(path), self._input, replace) as output:
            return self._write(output, format, labelled)

    def _write(self, output: FitOutput, form: FileFormat | None, labelled: bool) -> list[Path]:
        folder = output.folder
        form = (form or usual_format(self._profile.table)) if labelled else None
        names = output.names(self._report, form)
        output.claim(names)
        self.rename(output.earlier_names(self._saved))
        model = str(folder.path / output.model_name)
        command = command_line(["covey", "predict", model, "NEW_FILE", "-o", "labelled-new.csv"])
        self.findings = dataclasses.replace(self.findings, predict_command=command)
        if form and labelled_name(form) in names:
            require_working_polars()
            self._input.version.require_current()
            with output.writing(labelled_name(form)) as file:
                annotator = self._why_unplaced if self.findings.unplaced else None
                LabelledTable(self._profile, self._saved, annotator).write(file, form)
            self._input.version.require_current()
            self._note_new_column()
        if REPORT_FILE in names:
            with output.writing(REPORT_FILE) as file:
                file.write(self.to_html().encode())
        output.commit(self._saved, names)
        remove_checkpoint(folder)
        return [folder.path / name for name in names]

    def _why_unplaced(self, batch: TypedBatch) -> tuple[Array, dict[int, str]]:
        labels = self._saved.table_model.label_batch(batch)
        return labels, why_unplaced(self._saved, batch, labels)

    def _note_new_column(self) -> None:
        column = new_columns(self._profile.table.schema.names)[0]
        note = f"The table has labels from before, so the new ones are in {column}."
        if column != "cluster" and note not in self.findings.notes:
            self.findings = dataclasses.replace(self.findings, notes=[*self.findings.notes, note])


@dataclasses.dataclass(frozen=True)
class Destination:
    path: Path
    replace: bool = False
    form: FileFormat | None = None
    asked_for: bool = True  # Otherwise a table too large for memory is not copied with its labels.


def analyze_table(
    given: Input, request: Request, resources: Resources, to: Destination | None = None
) -> tuple[Analysis, list[Path]]:
    """The result, and the files that it was saved in. Their folder is checked and held first."""
    table, progress = given.version.table, resources.progress

    def fit(folder: OutputFolder | None) -> Analysis:
        clustering = cluster_table(table, request, resources, progress, folder)
        if table.format != "frame":  # Whoever could change a frame is waiting here.
            given.version.require_current()
        return Analysis(clustering, request.report, given)

    if to is None:
        return fit(None), []
    with fit_output(to.path, given, to.replace) as output:
        output.claim(output.names(request.report, to.form or usual_format(table)))
        analysis = fit(output.folder)
        progress.stage("Writing")
        return analysis, analysis._write(output, to.form, to.asked_for or not analysis.streamed)
