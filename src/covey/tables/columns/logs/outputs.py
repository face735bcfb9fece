"""What the columns of a rolled-up table are, and what the user's options mean for them."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from covey.errors import InputError
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.formulas.formula import Formula
from covey.tables.columns.joint.cycle import CycleEncoder
from covey.tables.columns.logs.pivot import Pivot
from covey.tables.columns.logs.roll_up import LogColumn, RollUp, Source
from covey.tables.columns.logs.summary_titles import with_own_words
from covey.tables.columns.names import matches
from covey.tables.read.arrow import is_numeric
from covey.tables.read.table import Table
from covey.tables.spec import ColumnOptions
from covey.wording import option


def _summaries(roll_up: RollUp) -> dict[str, LogColumn]:
    return {name: own for name, own in roll_up.sources.items() if isinstance(own, LogColumn)}


def outputs_named(roll_up: RollUp, pattern: str) -> list[str]:
    """Return the rolled-up columns that a pattern fits, or else those that come from such."""
    named = matches(pattern, [column.name for column in roll_up.columns])
    derived = [name for name, source in _summaries(roll_up).items() if source.name in named]
    pivoted = [
        name for own in roll_up.pivots if matches(pattern, [own.name]) for name in own.outputs
    ]
    return pivoted or matches(pattern, roll_up.sources) or derived


def rolled_up_options(roll_up: RollUp, log: Table, options: ColumnOptions) -> ColumnOptions:
    """Return the options with each of the log's columns replaced by those made of it."""
    made = roll_up.sources
    logged = set(log.schema.names)

    def standing_for(pattern: str) -> list[str]:
        if any(pattern == pivot.name for pivot in roll_up.pivots):
            return outputs_named(roll_up, pattern)
        if matches(pattern, made) or pattern == roll_up.key or not matches(pattern, logged):
            return [pattern]
        if not (own := outputs_named(roll_up, pattern)):
            raise InputError(
                f"{pattern!r} is not rolled up by {roll_up.key}, so it cannot be used. "
                f"{option('role')} can say what it holds."
            )
        return own

    def translated(patterns: Iterable[str]) -> list[str]:
        return [name for pattern in patterns for name in standing_for(pattern)]

    if (weight := options.row_weight) and standing_for(weight) != [weight]:
        raise InputError(
            f"{weight!r} differs between the rows of one {roll_up.key}, so it cannot weight them. "
            f"Name a column that does not, or one such as {standing_for(weight)[0]!r}."
        )
    kept = [column.name for column in roll_up.columns if column.summary == "kept"]
    roles: dict[str, str] = {}
    for pattern, role in options.roles.items():
        if in_log := matches(pattern, logged):
            roles |= {name: role for name in in_log if name in kept}
        else:
            roles[pattern] = role
    return replace(
        options,
        columns=translated(options.columns),
        ignore=[p for p in options.ignore if matches(p, made) or not matches(p, logged)],
        compare=translated(options.compare),
        weights={n: w for pattern, w in options.weights.items() for n in standing_for(pattern)},
        roles=roles,
        missing_codes={},
    )


def _is_total(name: str, source: Source) -> bool:
    if isinstance(source, Pivot):
        return False
    if isinstance(source, Formula):
        return source.sql.is_total
    if source and source.summary == "sum and mean":
        return name.endswith("_sum")
    return source is None or source.summary == "sum"


def _role_of(source: Source) -> str:
    """Return the role of a number that the roll-up made. A circular mean wraps round too."""
    if isinstance(source, LogColumn) and isinstance(source.encoder, CycleEncoder):
        return source.encoder.part_roles[0]
    return "number"


def rolled_up_declarations(roll_up: RollUp, rolled: Table) -> dict[str, Declaration]:
    """A count of 1 or 2 is no flag, and 99 days are no code for a missing value."""
    declared = {roll_up.key: Declaration("id", computed=True)}
    for field in rolled.schema:
        source = roll_up.sources.get(field.name)
        is_kept = isinstance(source, LogColumn) and source.summary == "kept"
        is_number = is_numeric(field.type) and field.type != pa.bool_()
        if isinstance(source, Pivot):
            declared[field.name] = Declaration("series", computed=True)
        elif field.name in roll_up.sources and is_number and not is_kept:
            total = _is_total(field.name, source)
            own = Declaration(_role_of(source), computed=True, total=total)
            declared[field.name] = with_own_words(own, field.name, roll_up, rolled)
    return declared


def share_weights(roll_up: RollUp) -> dict[str, float]:
    """A category's shares together count as one column."""
    shares = {n: c for n, c in _summaries(roll_up).items() if c.summary == "shares"}
    return {name: 1 / len(column.outputs) for name, column in shares.items()}
