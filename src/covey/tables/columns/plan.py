"""The record of what becomes of each column of a table, which every later stage reads."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from covey.engine.arrays import Array
from covey.notes import Note
from covey.tables.columns.column_uses import Roles
from covey.tables.columns.declarations import (
    Declaration,
)
from covey.tables.columns.encoding import Encoding
from covey.tables.columns.notes import Because, Cause
from covey.tables.columns.people import People
from covey.tables.columns.preparation import FoundWeight, Preparation
from covey.tables.columns.roles import Role
from covey.tables.columns.row_weights import weights_in
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.tables.spec import ReadOptions


@dataclass(frozen=True)
class Plan:
    """All that was decided and learnt of a table's columns."""

    profile: TableProfile
    read_with: ReadOptions  # The profile's table has others, if it was rolled up from a log.
    people: People  # behind the rows of the profile's sample
    loses_levels: bool  # whether some level has enough rows to be named, but too few people
    roles: dict[str, Role]  # of every column, with its use, its weight and the reason
    fitted: list[str]  # in the order that the user knows, which need not be the preparation's
    preparation: Preparation
    outcomes: Encoding
    describing: Encoding  # columns that are not fitted on
    text: str | None  # the column whose words name the groups
    matched: Sequence[str]  # held-out columns of many levels
    row_weight: str | None  # the column, which a pass needs for `weights_of`
    declared: Mapping[str, Declaration]  # of the profile's columns
    ignored: Sequence[str]  # columns that the user wants neither fitted on nor shown

    @property
    def weights_of(self) -> Callable[[TypedBatch], Array]:
        """A function that gives a batch's row weights. It may be sent to a cluster."""
        return functools.partial(weights_in, self.row_weight)

    @cached_property
    def given_weights(self) -> dict[str, float]:
        """The weights that the user gave."""
        return weights_given(self.roles)

    @cached_property
    def column_weights(self) -> dict[str, float]:
        """The weight of every fitted column."""
        weights = all_weights(self.roles, self.preparation.found_weights)
        return {name: weights.get(name, 1.0) for name in self.fitted}

    def why_weighted(self, name: str) -> Note | None:
        """Return the reason for a column's weight, or None if that is simply the usual one."""
        if name in self.given_weights:
            return Because(Cause.WEIGHTED)
        found = self.preparation.found_weights.get(name)
        return found.reason if found else None

    @property
    def left_out(self) -> dict[str, Note]:
        """The reason for each column that is not fitted on."""
        return {name: role.reason for name, role in self.roles.items() if role.use != "fitted"}


def weights_given(roles: Roles) -> dict[str, float]:
    """Return the weights that the user gave, by column."""
    return {name: role.weight for name, role in roles.items() if role.weight}


def all_weights(roles: Roles, found: Mapping[str, FoundWeight]) -> dict[str, float]:
    """Return the weights that were found or given. One that was given goes first."""
    fitted = {name: weight.value for name, weight in found.items() if weight.value}
    return fitted | weights_given(roles)
