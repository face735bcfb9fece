"""Reading a later table for a saved model to label."""

from dataclasses import dataclass

from covey.tables.columns.later_tables import profile_for
from covey.tables.model.table_model import TableModel
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources


@dataclass(frozen=True)
class LaterTable:
    profile: TableProfile  # of the rows that get a group, so a log has been rolled up
    model: TableModel  # adapted to the way that this table writes its names and values


def read_later(model: TableModel, table: Table, resources: Resources) -> LaterTable:
    table = model.preparation.with_formulas(table, resources)
    table = model.preparation.rolled_up(table, resources)
    model = model.with_columns_of(table)
    profile = profile_for(table, model.preparation.wanted_types, resources)
    return LaterTable(profile, model.adapted_to(profile))
