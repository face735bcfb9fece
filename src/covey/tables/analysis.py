"""A result as its users hold it."""

import dataclasses
import functools
import html
import operator
import os
from pathlib import Path
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.forks import require_working_polars
from covey.notes import Note
from covey.tables import pipeline
from covey.tables.columns.plan import Plan
from covey.tables.describe.comparison import Comparison
from covey.tables.describe.findings import Findings, Group
from covey.tables.describe.name_check import under_names
from covey.tables.describe.result import Result
from covey.tables.group_model import GroupModel
from covey.tables.keywords import with_keywords
from covey.tables.model.editing import merged, split_group
from covey.tables.model.labels import for_every_row
from covey.tables.model.saved_groups import plan_saved
from covey.tables.model.table_model import TableModel
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.typed_rows import Resources
from covey.tables.render.findings_in_words import in_words
from covey.tables.spec import FileFormat, ReadOptions
from covey.tables.store.fit_output import fit_output
from covey.tables.store.origins import Input


def _label(model: TableModel, batch: TypedBatch) -> list[Array]:
    return [model.label(batch).every_label]


class Analysis(GroupModel):
    """The groups in a table. In a notebook it shows itself as the report."""

    def __init__(self, found: Result | pipeline.Undescribed, report: bool, given: Input) -> None:
        self._found = found
        self._report = report
        self._input = given
        self._worded: tuple[Findings[Note], Findings[str]] | None = None  # the latest to be read

    @property
    def _result(self) -> Result:
        if isinstance(self._found, pipeline.Undescribed):
            require_working_polars()
            self._found = pipeline.describe_fit(self._found.fit)
        return self._found

    @property
    def _table_model(self) -> TableModel:
        return self._result.model

    @_table_model.setter
    def _table_model(self, model: TableModel) -> None:
        findings = under_names(self._result.findings, model.names)
        self._found = dataclasses.replace(self._result, model=model, findings=findings)

    def _require_table(self) -> None:
        """Make sure that the table can be read again, and is still what it was."""
        require_working_polars()
        self._input.version.require_current()

    def _plan(self) -> Plan:
        self._require_table()
        return plan_saved(self._table_model, self._input.table, self._result.profile.resources)

    def _describe_anew(self, model: TableModel, plan: Plan) -> None:
        self._found = pipeline.describe_saved(model, plan, self._report)
        vars(self).pop("labels", None)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the labels, and reads the table again only to save it with them."""
        labels = self.labels
        profile = self._result.profile
        resources = Resources(profile.resources.budget)
        profile = dataclasses.replace(profile, resources=resources, kept=None)
        result = dataclasses.replace(self._result, profile=profile, labels=[])
        return vars(self) | {"labels": labels, "_found": result, "_worded": None}

    def __repr__(self) -> str:
        findings = self.findings
        caveats = [*findings.guesses, *findings.meaning]
        lines = [" ".join([findings.headline, *caveats, *findings.advice])]
        lines += [f"{group.number}: {group.name} ({group.size:,} rows)" for group in self.groups]
        if self.comparison:
            lines.append(repr(self.comparison))
        return "\n".join(lines)

    @property
    def findings(self) -> Findings[str]:
        """All that the report shows, as data."""
        found = self._result.findings
        if self._worded is None or self._worded[0] is not found:
            self._worded = found, in_words(found)
        return self._worded[1]

    @property
    def streamed(self) -> bool:
        """Whether the rows were fitted on without being held in this process's memory."""
        return self._result.streamed

    @property
    def groups(self) -> list[Group[str]]:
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
    def comparison(self) -> Comparison[str] | None:
        """The findings of each k in a range, as in ``comparison[5].sizes``; or else None."""
        return self.findings.comparison

    @functools.cached_property
    def labels(self) -> Array:
        """Each row's group, in the table's order.

        It is -1 for a row that is too incomplete or is filtered out, and -2 for noise.
        """
        found = self._found
        profile = found.profile if isinstance(found, Result) else found.fit.plan.profile
        return for_every_row(np.concatenate(found.labels or self._label_again()), profile.table)

    def _label_again(self) -> list[Array]:
        self._require_table()
        profile = self._result.profile
        model = self._table_model.adapted_to(profile)
        encoding = model.preparation.encoding
        rows = profile.rows(encoding.names, len(encoding.features))
        return rows.reduce(functools.partial(_label, model), operator.iadd)

    def merge(self, *groups: int) -> None:
        """Make these groups one, as in ``merge(1, 3)``, and describe and judge the groups anew.

        It takes the lowest of their numbers, and later groups move down to leave no gap.

        Parameters
        ----------
        *groups : int
            The numbers of two or more groups.
        """
        self._describe_anew(merged(self._table_model, groups), self._plan())

    @with_keywords(ReadOptions.keywords())
    def split(self, group: int, data: Any = None, *, into: int = 2, **options: Any) -> None:
        """Divide a group, as in ``split(2)``, and describe and judge the groups anew.

        The largest part keeps its number, and the others are numbered after the last group.

        Parameters
        ----------
        group : int
            The number of the group to divide.
        data : path, list of paths, pandas or Polars frame, or array, optional
            The table in which the parts are found. By default, the one that was analysed.
        into : int, default=2
            The number of parts.
        {options}
        """
        plan = self._plan()
        if data is None:
            model = split_group(self._table_model, group, into, plan)
        else:
            model = self._split_by(data, group, into, options)
        self._describe_anew(model, plan)

    def to_html(self) -> str:
        """Return the report.

        Returns
        -------
        str
            One page of HTML, which needs no other file.
        """
        from covey.tables.render.report import render_html  # Its libraries are slow to import.

        return render_html(self._result.findings)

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
            The format of the labelled table. By default Parquet for Parquet input, and otherwise
            CSV.
        labelled : bool
            Whether to write the labelled table, which is as large as the input.
        replace : bool
            Replace the result of another input too. A file that a person edited is always kept.

        Returns
        -------
        list of Path
            The files that were written.
        """
        with fit_output(Path(path), self._input, replace) as output:
            self._found, written = pipeline.save(
                output, self._result, self._report, format, labelled
            )
        return written
