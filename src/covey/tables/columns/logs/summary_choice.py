"""Deciding how each column of a log is summed up, and what the user's options mean afterwards."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns.column_sample import ColumnSample, require_sound
from covey.tables.columns.declarations import Declaration, declarations
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.level_encoders import CategoryEncoder
from covey.tables.columns.logs.roll_up import LogColumn, RollUp
from covey.tables.columns.logs.tally import ColumnTally, LogTally, tally_log
from covey.tables.columns.names import matches
from covey.tables.columns.notes import Because, Cause, NotRolledUp
from covey.tables.columns.number_encoders import DateEncoder, NumberEncoder
from covey.tables.columns.people import People
from covey.tables.columns.roles import (
    Role,
    days_per_unit,
    is_identifying,
    objection,
    require_declared_role,
    usable_role,
)
from covey.tables.privacy import may_name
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
    """Yield those whose first rows hold dates. They may not yet tell the day from the month."""
    first_rows = log.first_rows(log.schema.names)
    for name in names:
        cells = pl.Series(first_rows[name])
        if cells.dtype.is_nested() or not holds_dates(cells):
            continue
        if cells.cast(pl.String).str.contains(_IN_DIGITS).any() or date_format(cells):
            yield name


def _read(
    log: Table, key: str, options: ColumnOptions, resources: Resources
) -> tuple[TableProfile, list[ColumnSample]]:
    names = log.schema.names
    ignored = {name for pattern in options.ignore for name in matches(pattern, names)}
    roles = {pattern: role for pattern, role in options.roles.items() if matches(pattern, names)}
    given = declarations(log, replace(options, roles=roles))
    declared = {
        name: given.get(name, Declaration())
        for name in names
        if name != key and name not in ignored
    }
    wanted: dict[str, WantedType] = {
        name: own.wanted_type(log, name) for name, own in declared.items()
    }
    may_be_dates = [name for name, own in declared.items() if own.role in (None, "date")]
    dated = list(_looks_dated(log, may_be_dates))
    profile = profile_table(log, wanted | {key: Verbatim}, resources, dated)
    samples: dict[str, ColumnSample] = {}
    for name in profile.sample.schema.names:
        if name in declared:
            samples[name] = ColumnSample(profile, name, False, samples, declared[name])
    return profile, list(samples.values())


def _is_sparse_amount(column: ColumnSample, against: Role) -> bool:
    """A refund or a discount may well be blank in most rows."""
    has_numbers = column.numeric and column.filled.any()
    return against.name == "mostly empty" and bool(has_numbers) and not is_identifying(column)


def _proposal(column: ColumnSample) -> LogColumn | Note:
    """Return how it is summed up if it varies within ids, or else why it is left out."""
    require_declared_role(column)
    name = column.name
    rows = People(column.profile)  # The tally will count the ids behind each level exactly.
    against = objection(column)
    if column.dated:
        return LogColumn(name, "dates", DateEncoder.fit(column, rows))
    if against and against.name == "date" and (days := days_per_unit(column)):
        return LogColumn(name, "dates", NumberEncoder(name, Numbers), days)
    if against and not _is_sparse_amount(column, against):
        return against.reason
    require_sound(column, strict=False)
    encoder = replace(usable_role(column).fit(column, rows), rare=())
    if not encoder.features:
        return Because(Cause.NO_COMMON_LEVEL)
    if encoder.one_hot:
        return LogColumn(name, "shares", replace(encoder, levels=encoder.levels[:_MOST_SHARES]))
    if encoder.steps:
        return LogColumn(name, "mean", encoder)
    if encoder.yes_or_no or not column.numeric:
        return LogColumn(name, "shares", encoder)
    if encoder.levels:  # such as quantities of 1 and 2
        encoder = NumberEncoder.fit(column, rows)
    is_rate = encoder.is_percentage or _RATE_WORDS.intersection(column.name_words)
    return LogColumn(name, "mean" if is_rate else "sum", encoder)


def _with_nameable_levels(
    encoder: Encoder, tally: ColumnTally, n_ids: int
) -> tuple[Encoder, ColumnTally]:
    """Drop the levels that too few ids have, however many rows are at them."""
    # A flag's one feature counts the rows at its second level.
    counts = tally.sums if encoder.one_hot else [tally.counts - tally.sums[0], tally.sums[0]]
    kept = [at for at, rows in enumerate(counts) if may_name((rows > 0).sum(), n_ids)]
    if len(kept) == len(counts):
        return encoder, tally
    if not encoder.one_hot:
        encoder = CategoryEncoder(encoder.name, encoder.reads, encoder.levels)
    levels = tuple(encoder.levels[at] for at in kept)
    return replace(encoder, levels=levels), replace(tally, sums=[counts[at] for at in kept])


def _without_rare_amounts(encoder: Encoder, tally: ColumnTally, n_ids: int) -> Encoder:
    """If too few ids differ from the usual number, the mean size would give theirs away."""
    usual = tally.lows.drop_nulls().mode().min()
    if usual is None or not isinstance(encoder, NumberEncoder):
        return encoder
    differing = (tally.lows != usual) | (tally.highs != usual)
    return encoder if may_name(differing.sum(), n_ids) else replace(encoder, magnitude=0.0)


def _kept(column: LogColumn, tally: LogTally) -> LogColumn:
    """Return a column that is the same in all of an id's rows. A model needs none of its levels."""
    encoder = column.encoder
    if encoder is None or column.name in tally.words:
        return LogColumn(column.name, "kept", None)
    if encoder.levels:
        encoder = NumberEncoder(column.name, Numbers, missing_codes=encoder.missing_codes)
    return LogColumn(column.name, "kept", encoder)


def _settled(proposals: list[LogColumn], tally: LogTally) -> Iterator[LogColumn]:
    """Yield how each column is summed up, now that the tally shows which vary within ids."""

    def varies(column: LogColumn) -> bool:
        exceptions = _CHANGED_WORDS if column.name in tally.words else 0
        return not tally.columns[column.name].describes_ids(exceptions)

    def rank(column: LogColumn) -> tuple[float, float]:
        own = tally.columns[column.name]
        return -float(own.counts.sum()), float(own.sums[0].sum()) * column.days

    varying = list(filter(varies, proposals))
    # Of several dates, the fullest and then the earliest is when a row took place.
    when = min((column for column in varying if column.summary == "dates"), key=rank, default=None)
    for column in proposals:
        if column not in varying:
            yield _kept(column, tally)
        elif column.summary != "dates" or column is when:
            yield column


def _shareable(columns: Iterable[LogColumn], tally: LogTally) -> tuple[list[LogColumn], LogTally]:
    """Return the columns as a model may hold them, and the tally that goes with those."""
    n_ids = len(tally.ids)
    tallies = dict(tally.columns)
    shareable = []
    for column in columns:
        name = column.name
        encoder = column.encoder
        if encoder and column.summary == "shares" and not encoder.yes_or_no:
            encoder, tallies[name] = _with_nameable_levels(encoder, tallies[name], n_ids)
        elif encoder:
            encoder = _without_rare_amounts(encoder, tallies[name], n_ids)
        if encoder is None or encoder.features:
            shareable.append(replace(column, encoder=encoder))
    return shareable, replace(tally, columns=tallies)


def fit_roll_up(
    log: Table, key: str, options: ColumnOptions, resources: Resources
) -> tuple[RollUp, Table]:
    """Return how the log is rolled up to one row for each value of `key`, and the result."""
    log.require_columns([key])
    profile, samples = _read(log, key, options, resources)
    verdicts = {column.name: _proposal(column) for column in samples}
    proposals = [each for each in verdicts.values() if isinstance(each, LogColumn)]
    encoders = {column.name: column.encoder for column in proposals if column.encoder}
    worded = [column.name for column in samples if column.name in encoders and not column.numeric]
    tally = tally_log(profile, key, encoders, {name: name for name in worded})
    if tally.rows.max() == 1:
        raise InputError(
            f"No two rows of {log.name} have the same {key}, so there is nothing to roll up. "
            f"Leave {option('per')} out."
        )
    columns, tally = _shareable(_settled(proposals, tally), tally)
    spans = [column.span(tally) for column in columns if column.summary == "dates"]
    roll_up = RollUp(key, tuple(columns), max(spans, default=0))
    used = {column.name for column in columns}
    unused = tuple(
        (name, verdict if isinstance(verdict, Note) else None)
        for name, verdict in verdicts.items()
        if name not in used
    )
    remarks = [NotRolledUp(unused)] if unused else []
    return roll_up, roll_up.table(profile, tally, remarks)


def outputs_named(roll_up: RollUp, pattern: str) -> list[str]:
    """Return the rolled-up columns that a pattern fits, or else those that come from such."""
    made = roll_up.sources
    named = matches(pattern, [column.name for column in roll_up.columns])
    derived = [name for name, source in made.items() if source and source.name in named]
    return matches(pattern, made) or derived


def rolled_up_options(roll_up: RollUp, log: Table, options: ColumnOptions) -> ColumnOptions:
    """Return the options with each of the log's columns replaced by those made of it."""
    made = roll_up.sources
    logged = set(log.schema.names)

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


def rolled_up_declarations(roll_up: RollUp) -> dict[str, Declaration]:
    """A count of 1 or 2 is no flag, and 99 days are no code for a missing value."""
    numbers = {}
    for name, source in roll_up.sources.items():
        if source is None or source.summary != "kept":
            is_sum = source is None or name.endswith("_sum")
            numbers[name] = Declaration("number", computed=True, total=is_sum)
    return numbers | {roll_up.key: Declaration("id", computed=True)}


def share_weights(roll_up: RollUp) -> dict[str, float]:
    """A category's shares together count as one column."""
    shares = {n: c for n, c in roll_up.sources.items() if c and c.summary == "shares"}
    return {name: 1 / len(column.outputs) for name, column in shares.items()}
