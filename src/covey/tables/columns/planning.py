"""From a table to a plan: what becomes of each column, and the preparation of the fitted ones."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables.columns.column_choice import ChosenColumns, choose_columns
from covey.tables.columns.declarations import Declaration, declarations
from covey.tables.columns.encoding import Encoding
from covey.tables.columns.logs.roll_up import RollUp
from covey.tables.columns.logs.summary_choice import (
    fit_roll_up,
    rolled_up_declarations,
    rolled_up_options,
    share_weights,
)
from covey.tables.columns.names import Value, matches, respelt
from covey.tables.columns.people import People
from covey.tables.columns.preparation import Preparation, fit_preparation
from covey.tables.columns.roles import Role
from covey.tables.columns.row_weights import weights_in
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions, ReadOptions


@dataclass(frozen=True)
class Plan:
    profile: TableProfile
    read_with: ReadOptions  # The profile's table has others, if it was rolled up from a log.
    roles: dict[str, Role]  # of every column; the reason says why, if it is left out
    fitted: list[str]  # in the order that the user knows, which need not be the preparation's
    preparation: Preparation
    outcomes: Encoding
    describing: Encoding  # columns that are not fitted on
    people: People  # behind the rows of the profile's sample
    text: str | None = None  # the column whose words name the groups
    matched: Sequence[str] = ()  # held-out columns of many levels
    column_weights: Mapping[str, float] = field(default_factory=dict)  # that the user gave
    row_weight: str | None = None  # the column, which a pass needs for `weights_of`
    declared: Mapping[str, Declaration] = field(default_factory=dict)  # of the profile's columns
    ignored: Sequence[str] = ()  # columns that the user wants neither fitted on nor shown

    @property
    def weights_of(self) -> Callable[[TypedBatch], Array]:
        """Gives a batch's row weights, or UNWEIGHTED. It may be sent to a cluster."""
        return functools.partial(weights_in, self.row_weight)

    @property
    def left_out(self) -> dict[str, str]:
        fitted = set(self.fitted)
        return {name: role.reason for name, role in self.roles.items() if name not in fitted}


def _still_there(preparing: ColumnOptions, frozen: Preparation, table: Table) -> ColumnOptions:
    """A later table need only have the fitted columns, and may spell any in another way."""
    names = set(table.schema.names)

    def found(pattern: str) -> list[str]:
        return [pattern] if matches(pattern, names) else [*respelt([pattern], names).values()]

    def present(patterns: Iterable[str]) -> list[str]:
        return [own for pattern in patterns for own in found(pattern)]

    def by_present(given: Mapping[str, Value]) -> dict[str, Value]:
        return {own: value for pattern, value in given.items() for own in found(pattern)}

    return replace(
        preparing,
        columns=preparing.columns and (present(preparing.columns) or frozen.encoding.names),
        ignore=present(preparing.ignore),
        compare=present(preparing.compare),
        weights=by_present(preparing.weights),
        roles=by_present(preparing.roles),
        missing_codes=by_present(preparing.missing_codes),
        row_weight=next(iter(found(preparing.row_weight)), None) if preparing.row_weight else None,
    )


def _learnt(
    profile: TableProfile, chosen: ChosenColumns, preparing: ColumnOptions, roll_up: RollUp | None
) -> Preparation:
    directional = preparing.subjects and all(column.embedded for column in chosen.fitted.columns)
    if directional and chosen.weights:
        raise InputError("Texts and vectors can be weighted only beside other columns.")
    usual = share_weights(roll_up) if roll_up else {}
    weights = usual | {name: usual.get(name, 1) * w for name, w in chosen.weights.items()}
    preparing = replace(preparing, scale=preparing.scale and not directional)
    return fit_preparation(profile, chosen.fitted, preparing, weights)


def plan_table(
    given: Table, preparing: ColumnOptions, resources: Resources, frozen: Preparation | None = None
) -> Plan:
    """With `frozen`, a saved model's preparation, nothing is learnt of the fitted columns.

    A log is rolled up first, and the plan's profile is of the result.
    """
    table, roll_up = given, None
    if frozen:
        table, roll_up = frozen.rolled_up(given, resources), frozen.roll_up
    elif preparing.per is not None:
        roll_up, table = fit_roll_up(given, preparing.per, preparing, resources)
    if roll_up:
        preparing = rolled_up_options(roll_up, given, preparing)
    if frozen:
        frozen = frozen.renamed(respelt(frozen.encoding.names, table.schema.names))
        table.require_columns(frozen.encoding.names)
        preparing = _still_there(preparing, frozen, table)

    declared = rolled_up_declarations(roll_up) if roll_up else {}
    declared |= declarations(table, preparing)
    chosen = choose_columns(table, preparing, resources, declared, frozen)
    encodings = chosen.fitted, chosen.outcomes, chosen.describing
    profile = chosen.profile.thinned(sum(len(each.features) for each in encodings))
    if frozen:
        preparation = frozen.adapted(profile)
    else:
        preparation = _learnt(profile, chosen, preparing, roll_up)
        preparation = replace(preparation, missing_cells=given.options.missing, roll_up=roll_up)
    return Plan(
        profile,
        given.options,
        chosen.roles,
        chosen.names,
        preparation,
        chosen.outcomes,
        chosen.describing,
        replace(chosen.people, profile=profile),
        chosen.text,
        chosen.matched,
        chosen.weights,
        preparing.row_weight,
        declared,
        chosen.ignored,
    )
