"""Deciding how each column of a log is summed up, and what the user's options mean afterwards."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from covey.errors import InputError
from covey.tables.columns.answers import ScaleEncoder, YesNoEncoder
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.column_uses import require_sound
from covey.tables.columns.declarations import Declaration, declarations
from covey.tables.columns.level_encoders import CategoryEncoder
from covey.tables.columns.logs.roll_up import LogColumn, RollUp
from covey.tables.columns.logs.tally import LogTally, tally_log
from covey.tables.columns.names import matches
from covey.tables.columns.number_encoders import DateEncoder, NumberEncoder
from covey.tables.columns.people import People
from covey.tables.columns.roles import (
    days_per_unit,
    is_identifying,
    objection,
    require_declared_role,
    usable_role,
)
from covey.tables.privacy import fewest_to_name
from covey.tables.read.column_types import Numbers, Verbatim
from covey.tables.read.dates import date_format, holds_dates
from covey.tables.read.profiling import TableProfile, profile_table
from covey.tables.read.table import Table
from covey.tables.read.type_choice import WantedType
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions
from covey.wording import option

# Judgements: the levels of a category that get a share each, and names of what does not add up.
_MOST_SHARES = 12
_RATE_WORDS = {
    *("age", "average", "avg", "latitude", "longitude", "mean", "pct", "percent", "rate"),
    *("rating", "ratio", "score", "stars", "temperature", "unit"),
}
_CHANGED_WORDS = 0.1  # A judgement: a few customers move, or have their country mistyped.
_IN_DIGITS = r"^\s*\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"


def _looks_dated(log: Table, names: list[str]) -> Iterator[str]:
    """By the first rows, which may not yet tell the day from the month."""
    first = log.first_rows(log.schema.names)
    for name in names:
        if not (cells := pl.Series(first[name])).dtype.is_nested() and holds_dates(cells):
            in_digits = cells.cast(pl.String).str.contains(_IN_DIGITS).any()
            if in_digits or date_format(cells):
                yield name


def _read(
    log: Table, key: str, preparing: ColumnOptions, resources: Resources
) -> tuple[TableProfile, list[ColumnSample]]:
    names = log.schema.names
    ignored = {name for pattern in preparing.ignore for name in matches(pattern, names)}
    roles = {pattern: role for pattern, role in preparing.roles.items() if matches(pattern, names)}
    declared = declarations(log, replace(preparing, roles=roles))
    own = {n: declared.get(n, Declaration()) for n in names if n != key and n not in ignored}
    wanted: dict[str, WantedType] = {name: own[name].wanted_type(log, name) for name in own}
    dated = list(_looks_dated(log, [name for name in own if own[name].role in (None, "date")]))
    profile = profile_table(log, wanted | {key: Verbatim}, resources, dated)
    samples: dict[str, ColumnSample] = {}
    for name in filter(own.__contains__, profile.sample.schema.names):
        samples[name] = ColumnSample(profile, name, False, samples, own[name])
    return profile, list(samples.values())


def _proposal(column: ColumnSample) -> LogColumn | str:
    """How it is summed up if it varies within ids, or else why it is left out."""
    require_declared_role(column)
    name, against = column.name, objection(column)
    if column.dated:
        return LogColumn(name, "dates", DateEncoder.fit(column, People(column.profile)))
    if against and against.name == "date" and (days := days_per_unit(column)):
        return LogColumn(name, "dates", NumberEncoder(name, Numbers), days)
    # A refund or a discount may well be blank in most rows.
    sparse = against and against.name == "mostly empty" and column.numeric and column.filled.any()
    if against and not (sparse and not is_identifying(column)):
        return against.reason
    require_sound(column, strict=False)
    encoder = usable_role(column).fit(column)
    if encoder.one_hot:
        shown = replace(encoder, levels=encoder.levels[:_MOST_SHARES], rare=())
        return LogColumn(name, "shares", shown)
    if isinstance(encoder, ScaleEncoder):
        return LogColumn(name, "mean", encoder)
    if isinstance(encoder, YesNoEncoder) or not column.numeric:
        return LogColumn(name, "shares", encoder)
    if not isinstance(encoder, NumberEncoder):  # such as quantities of 1 and 2
        encoder = NumberEncoder.fit(column, People(column.profile))
    is_rate = getattr(encoder, "percent", False) or _RATE_WORDS.intersection(column.name_words)
    return LogColumn(name, "mean" if is_rate else "sum", encoder)


def _with_common_levels(column: LogColumn, tally: LogTally) -> LogColumn:
    """A level that few ids have could point to one of them, however many rows it has."""
    assert column.encoder
    own, fewest = tally.columns[column.name], fewest_to_name(len(tally.ids))
    common = [at for at, sums in enumerate(own.sums) if (sums > 0).sum() >= fewest]
    tally.columns[column.name] = replace(own, sums=[own.sums[at] for at in common])
    levels = tuple(column.encoder.levels[at] for at in common)
    return replace(column, encoder=replace(column.encoder, levels=levels))


def _settled(proposals: list[LogColumn], tally: LogTally) -> Iterator[LogColumn]:
    """Of several dates, the fullest and then the earliest is when a row took place."""

    def rank(column: LogColumn) -> tuple[float, float]:
        own = tally.columns[column.name]
        return -float(own.counts.sum()), float(own.sums[0].sum()) * column.days

    def varies(column: LogColumn) -> bool:
        exceptions = _CHANGED_WORDS if column.name in tally.words else 0
        return not tally.columns[column.name].describes_ids(exceptions)

    varying = list(filter(varies, proposals))
    when = min((column for column in varying if column.summary == "dates"), key=rank, default=None)
    for column in proposals:
        assert column.encoder
        if column not in varying:
            numbers = column.encoder if column.name not in tally.words else None
            if numbers and numbers.levels:
                numbers = NumberEncoder(column.name, Numbers, missing_codes=numbers.missing_codes)
            yield LogColumn(column.name, "kept", numbers)
        elif isinstance(column.encoder, CategoryEncoder):
            if (column := _with_common_levels(column, tally)).outputs:
                yield column
        elif column.summary != "dates" or column is when:
            yield column


def fit_roll_up(
    log: Table, key: str, preparing: ColumnOptions, resources: Resources
) -> tuple[RollUp, Table]:
    log.require_columns([key])
    profile, samples = _read(log, key, preparing, resources)
    verdicts = {column.name: _proposal(column) for column in samples}
    proposals = [each for each in verdicts.values() if isinstance(each, LogColumn)]
    encoders = {column.name: column.encoder for column in proposals if column.encoder}
    worded = {c.name: c.name for c in samples if c.name in encoders and not c.numeric}
    tally = tally_log(profile, key, encoders, worded)
    if tally.rows.max() == 1:
        raise InputError(
            f"No two rows of {log.name} have the same {key}, so there is nothing to roll up. "
            f"Leave {option('per')} out."
        )
    columns = tuple(_settled(proposals, tally))
    spans = [column.span(tally) for column in columns if column.summary == "dates"]
    roll_up, used = RollUp(key, columns, max(spans, default=0)), {c.name for c in columns}
    unused = [
        f"{name} ({verdict})" if isinstance(verdict, str) else name
        for name, verdict in verdicts.items()
        if name not in used
    ]
    remarks = [f"Not rolled up: {', '.join(unused)}."] * bool(unused)
    return roll_up, roll_up.table(profile, tally, remarks)


def outputs_named(roll_up: RollUp, pattern: str) -> list[str]:
    """The rolled-up columns that a pattern fits, or else those made of the log's that it fits."""
    made = roll_up.sources
    named = matches(pattern, [column.name for column in roll_up.columns])
    return matches(pattern, made) or [n for n, c in made.items() if c and c.name in named]


def rolled_up_options(roll_up: RollUp, log: Table, preparing: ColumnOptions) -> ColumnOptions:
    """For the rolled-up table, where a log's column stands for those that are made of it."""
    made, logged = roll_up.sources, set(log.schema.names)

    def standing_for(pattern: str) -> list[str]:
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

    if (weight := preparing.row_weight) and standing_for(weight) != [weight]:
        raise InputError(
            f"{weight!r} differs between the rows of one {roll_up.key}, so it cannot weight them. "
            f"Name a column that does not, or one such as {standing_for(weight)[0]!r}."
        )
    kept = [column.name for column in roll_up.columns if column.summary == "kept"]
    roles: dict[str, str] = {}
    for pattern, role in preparing.roles.items():
        of_log = [name for name in matches(pattern, logged) if name in kept]
        roles |= dict.fromkeys(of_log if matches(pattern, logged) else [pattern], role)
    return replace(
        preparing,
        columns=translated(preparing.columns),
        ignore=[p for p in preparing.ignore if matches(p, made) or not matches(p, logged)],
        compare=translated(preparing.compare),
        weights={n: w for pattern, w in preparing.weights.items() for n in standing_for(pattern)},
        roles=roles,
        missing_codes={},
    )


def rolled_up_declarations(roll_up: RollUp) -> dict[str, Declaration]:
    """A count of 1 or 2 is no flag, and 99 days are no code for a missing value."""
    computed = (
        n for n, source in roll_up.sources.items() if not source or source.summary != "kept"
    )
    numbers = dict.fromkeys(computed, Declaration("number", computed=True))
    return numbers | {roll_up.key: Declaration("id", computed=True)}


def share_weights(roll_up: RollUp) -> dict[str, float]:
    """A category's shares together count as one column."""
    shares = {n: c for n, c in roll_up.sources.items() if c and c.summary == "shares"}
    return {name: 1 / len(column.outputs) for name, column in shares.items()}
