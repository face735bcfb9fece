"""The result of an analysis."""

from dataclasses import dataclass

from covey.engine.arrays import Array
from covey.notes import Note
from covey.tables.describe.findings import Findings
from covey.tables.model.table_model import TableModel
from covey.tables.read.profiling import TableProfile


@dataclass(frozen=True)
class Result:
    """A model, and what it finds in one table. It is all that rendering and storing need."""

    model: TableModel
    findings: Findings[Note]
    profile: TableProfile  # of the table
    streamed: bool
    labels: list[Array]  # in batches; there are none if the rows were streamed
