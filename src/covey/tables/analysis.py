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

from covey.engine.arrays import Array
from covey.forks import require_working_polars
from covey.tables.clustering import Clustering, Undescribed, cluster_table
from covey.tables.columns.planning import Plan
from covey.tables.describe.comparison import Comparison
from covey.tables.describe.findings import Findings, Group
from covey.tables.describe.prediction import adapted_to
from covey.tables.group_model import GroupModel
from covey.tables.model.editing import merged, split_group
from covey.tables.model.file import SavedModel
from covey.tables.model.k_range import compare_range
from covey.tables.model.table_model import TableModel
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.typed_rows import Resources
from covey.tables.redescribing import describe_saved, plan_saved
from covey.tables.render.labelled_table import FileFormat, usual_format
from covey.tables.request import Request
from covey.tables.store.checkpoint import remove_checkpoint
from covey.tables.store.fit_output import FitOutput, fit_output
from covey.tables.store.folder import OutputFolder
from covey.tables.store.origins import Input
from covey.tables.store.saving import save_result


def _label(table_model: TableModel, batch: TypedBatch) -> list[Array]:
    return [table_model.label_batch(batch)]


class Analysis(GroupModel):
    """The groups in a table. In a notebook it shows itself as the report."""

    def __init__(self, found: Clustering | Undescribed, report: bool, given: Input) -> None:
        self._found, self._report, self._input = found, report, given

    @property
    def _clustering(self) -> Clustering:
        if isinstance(found := self._found, Undescribed):
            self._found = found = found.described(self._input)
        return found

    @property
    def _saved(self) -> SavedModel:
        return self._clustering.model

    @_saved.setter
    def _saved(self, model: SavedModel) -> None:
        self._found = dataclasses.replace(self._clustering, model=model)

    def _show(self, clustering: Clustering) -> None:
        self._found = clustering
        vars(self).pop("labels", None)

    def _require_table(self) -> None:
        """Before it is read again."""
        require_working_polars()
        self._input.version.require_current()

    def _plan(self) -> Plan:
        self._require_table()
        return plan_saved(self._saved, self._input.table, self._clustering.profile.resources)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the labels, and reads the table again only to save it with them."""
        labels, clustering = self.labels, self._clustering
        resources = Resources(clustering.profile.resources.budget)
        profile = dataclasses.replace(clustering.profile, resources=resources, kept=None)
        found = dataclasses.replace(clustering, profile=profile, labels=[])
        return vars(self) | {"labels": labels, "_found": found}

    def __repr__(self) -> str:
        lines = [f"{group.number}: {group.name} ({group.size:,} rows)" for group in self.groups]
        lines += [repr(self.comparison)] if self.comparison else []
        sentences = [self.findings.headline, *self.findings.meaning, *self.findings.advice]
        return "\n".join([" ".join(sentences), *lines])

    @property
    def findings(self) -> Findings:
        """All that the report shows, as data."""
        return self._clustering.findings

    @property
    def streamed(self) -> bool:
        """Whether the rows were fitted on without being held in this process's memory."""
        return self._clustering.streamed

    @property
    def groups(self) -> list[Group]:
        """Each group's name, size, traits, stability and typical rows, by its number."""
        return self.findings.groups

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each group."""
        return self.findings.sizes

    @property
    def verdict(self) -> str | None:
        """Whether the groups are "separate", "slices" of one mass, or there are "none"."""
        return self.findings.verdict

    @property
    def comparison(self) -> Comparison | None:
        """The findings of each k in a range, as in ``comparison[5].sizes``; or else None."""
        return self.findings.comparison

    @functools.cached_property
    def labels(self) -> Array:
        """Each row's group, in the table's order; -1 if it is too incomplete, and -2 for noise."""
        if self._found.labels:
            return np.concatenate(self._found.labels)
        self._require_table()
        profile = self._clustering.profile
        table_model = adapted_to(profile, self._saved).table_model
        encoding = table_model.preparation.encoding
        rows = profile.rows(encoding.names, len(encoding.features))
        return np.concatenate(rows.reduce(functools.partial(_label, table_model), operator.iadd))

    def rename(self, names: Mapping[int, str]) -> None:
        super().rename(names)
        self._found = dataclasses.replace(
            self._clustering, findings=self._saved.naming(self.findings)
        )

    def merge(self, *groups: int) -> None:
        """Make these groups one, as in ``merge(1, 3)``, and describe and judge the groups anew.

        It takes the lowest of their numbers, and later groups move down to leave no gap.
        """
        self._show(describe_saved(merged(self._saved, groups), self._plan(), self._report))

    def split(self, group: int, data: Any = None, *, into: int = 2, **text_options: Any) -> None:
        """Divide a group, as in ``split(2)``, and describe and judge the groups anew.

        The largest part keeps its number, and the others are numbered after the last group.
        The parts are found in the analysed table, or else in `data`.
        """
        plan = self._plan()
        if data is None:
            saved = split_group(self._saved, group, into, plan)
        else:
            saved = self._split_by(data, group, into, text_options)
        self._show(describe_saved(saved, plan, self._report))

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        from covey.tables.render.report import render_html  # Its libraries are slow to import.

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
        """Write report.html, profile.xlsx, the labelled table and model.json, and list them.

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
        form = (form or usual_format(self._clustering.profile.table)) if labelled else None
        result = save_result(output, self._clustering, output.names(self._report, form))
        findings = result.findings or self.findings
        self._found = dataclasses.replace(self._clustering, model=result.model, findings=findings)
        remove_checkpoint(output.folder)
        return result.written


@dataclasses.dataclass(frozen=True)
class Destination:
    path: Path
    replace: bool = False
    form: FileFormat | None = None
    asked_for: bool = True  # Otherwise a table too large for memory is not copied with its labels.


def _fit(
    given: Input, request: Request, resources: Resources, folder: OutputFolder | None, lazily: bool
) -> Analysis:
    found: Clustering | Undescribed
    if request.k_range:
        found = compare_range(given, request, resources, folder)
    else:
        found = cluster_table(given, request, resources, folder, lazily)
    if given.table.format != "frame":  # Whoever could change a frame is waiting here.
        given.version.require_current()
    return Analysis(found, request.report, given)


def analyze_table(
    given: Input,
    request: Request,
    resources: Resources,
    to: Destination | None = None,
    lazily: bool = False,
) -> tuple[Analysis, list[Path]]:
    """The result, and the files that it was saved in. Their folder is checked and held first.

    With `lazily`, a result that is not saved may describe its groups only when they are asked for.
    """
    if to is None:
        return _fit(given, request, resources, None, lazily), []
    with fit_output(to.path, given, to.replace) as output:
        output.claim(output.names(request.report, to.form or usual_format(given.table)))
        output.require_no_edits()
        analysis = _fit(given, request, resources, output.folder, False)
        resources.progress.stage("Writing")
        return analysis, analysis._write(output, to.form, to.asked_for or not analysis.streamed)
