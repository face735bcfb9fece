"""Deciding how each column of a log is summed up."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns.additivity import own_total
from covey.tables.columns.column_sample import (
    MOST_LEVELS,
    ColumnSample,
    require_sound,
    without_private_codes,
)
from covey.tables.columns.declarations import Declaration, declarations, layered
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.file_declarations import file_declarations
from covey.tables.columns.formulas.formula import BoundFormula
from covey.tables.columns.joint.cycle import CycleEncoder
from covey.tables.columns.level_encoders import CategoryEncoder
from covey.tables.columns.logs.aggregating import aggregate
from covey.tables.columns.logs.pivot import Pivot
from covey.tables.columns.logs.pivot_choice import choose_pivots
from covey.tables.columns.logs.purchases import Purchases, find_purchases, real_amounts
from covey.tables.columns.logs.roll_up import LogColumn, RollUp
from covey.tables.columns.logs.tally import ColumnTally, LogTally, Tallied, tally_log
from covey.tables.columns.names import has_id_name, matches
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
from covey.tables.read.dates import looks_dated
from covey.tables.read.profiling import TableProfile, profile_table
from covey.tables.read.table import Table
from covey.tables.read.type_choice import WantedType
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions
from covey.wording import option

_MOST_SHARES = 12  # levels of a category that get a share each; a judgement
_CHANGED_WORDS = 0.1  # A judgement: a few customers move, or have their country mistyped.


def _read(
    log: Table, key: str, options: ColumnOptions, resources: Resources
) -> tuple[TableProfile, list[ColumnSample]]:
    names = log.schema.names
    ignored = {name for pattern in options.ignore for name in matches(pattern, names)}
    roles = {pattern: role for pattern, role in options.roles.items() if matches(pattern, names)}
    derived = dict.fromkeys(log.derived, Declaration(missing_codes=()))
    given = layered(
        file_declarations(log), derived, declarations(log, replace(options, roles=roles))
    )
    declared = {
        name: given.get(name, Declaration())
        for name in names
        if name != key and (name not in ignored or name == options.across)
    }
    wanted: dict[str, WantedType] = {
        name: own.wanted_type(log, name) for name, own in declared.items()
    }
    may_be_dates = [name for name, own in declared.items() if own.role in (None, "date")]
    first_rows = log.first_rows(names)
    dated = [name for name in may_be_dates if looks_dated(pl.Series(first_rows[name]))]
    profile = profile_table(log, wanted | {key: Verbatim}, resources, dated)
    samples: dict[str, ColumnSample] = {}
    for name in profile.sample.schema.names:
        if name in declared:
            samples[name] = ColumnSample(profile, name, False, samples, declared[name])
    samples |= without_private_codes(samples, People(profile, (key,)))
    return profile, list(samples.values())


def _is_sparse_amount(column: ColumnSample, against: Role) -> bool:
    """A refund or a discount may well be blank in most rows."""
    has_numbers = column.numeric and column.filled.any()
    return against.name == "mostly empty" and bool(has_numbers) and not is_identifying(column)


def _is_repeated_id(column: ColumnSample) -> bool:
    """In a log, an invoice's number repeats too often to look like an id by its values."""
    has_many = column.whole and column.n_distinct > MOST_LEVELS
    return has_many and not column.declared.role and has_id_name(column.name)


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
    if _is_repeated_id(column):
        return Because(Cause.ID_BY_NAME)
    if cycle := next(CycleEncoder.find([column]), None):
        return LogColumn(name, "mean", cycle)
    require_sound(column, strict=False)
    if column.declared.role in (None, "number", "series") and own_total(column, in_log=True):
        return LogColumn(name, "sum", real_amounts(NumberEncoder.fit(column, rows), column))
    encoder = replace(usable_role(column).fit(column, rows), rare=())
    if not encoder.features:
        return Because(Cause.NO_COMMON_LEVEL)
    if encoder.one_hot:
        return LogColumn(name, "shares", replace(encoder, levels=encoder.levels[:_MOST_SHARES]))
    if encoder.steps:
        return LogColumn(name, "mean", encoder)
    if encoder.yes_or_no or not column.numeric:
        return LogColumn(name, "shares", encoder)
    if encoder.levels:  # such as sizes of 1 and 2
        encoder = NumberEncoder.fit(column, rows)
    return LogColumn(name, "mean", encoder)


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
    return LogColumn(column.name, "kept", encoder.parts[0])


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


def _is_asked_for(name: str, options: ColumnOptions) -> bool:
    patterns = [*options.columns, *options.compare, *options.weights]
    return any(matches(pattern, [name]) for pattern in patterns)


def _with_purchases(column: LogColumn, purchases: Purchases) -> LogColumn:
    if column.name in purchases.summed:
        return replace(column, summary="sum")
    return replace(column, summary="mean") if column.name in purchases.averaged else column


def _formulas(
    purchases: Purchases, given: Sequence[BoundFormula], taken: Collection[str]
) -> list[BoundFormula]:
    """Return covey's own formulas and then the user's, which replace any of the same name."""
    taken = {*taken, *(each.formula.name for each in given)}
    return [*(each for each in purchases.formulas if each.formula.name not in taken), *given]


def _require_no_averaged_joint(
    columns: Iterable[LogColumn], samples: Mapping[str, ColumnSample], pivots: Iterable[Pivot]
) -> None:
    """Refuse a role that the roll-up would ignore, since it takes plain sums and means."""
    pivoted = {pivot.name for pivot in pivots}
    for column in columns:
        declared = samples[column.name].declared
        is_obeyed = declared.period or column.summary == "kept" or column.name in pivoted
        if declared.is_part_of_joint and not is_obeyed:
            raise InputError(
                f"{column.name!r} differs between the rows of one id, so it cannot be a "
                f"{declared.role}. To compare the ids by period, use {option('across')}."
            )


def fit_roll_up(
    log: Table,
    key: str,
    options: ColumnOptions,
    resources: Resources,
    aggregates: Sequence[BoundFormula] = (),
) -> tuple[RollUp, Table]:
    """Return how the log is rolled up to one row for each value of `key`, and the result."""
    across = options.across
    log.require_columns([key, across] if across else [key])
    if across == key:
        raise InputError(f"{option('per')} and {option('across')} cannot both name {key!r}.")
    profile, samples = _read(log, key, options, resources)
    verdicts = {column.name: _proposal(column) for column in samples}
    proposed = {name: each for name, each in verdicts.items() if isinstance(each, LogColumn)}
    purchases = find_purchases(profile, key, samples, proposed)
    counted = {n for each in aggregates for n in each.columns if each.formula.sql.only_counts(n)}
    replaced = purchases.used | {
        n for n in counted & set(proposed) if proposed[n].summary == "mean"
    }
    declared_series = {column.name for column in samples if column.declared.role == "series"}
    proposals = [
        _with_purchases(column, purchases)
        for name, column in proposed.items()
        if name not in replaced or _is_asked_for(name, options) or name in declared_series
        if name != across or column.summary == "dates"
    ]

    encoders = {column.name: column.encoder for column in proposals if column.encoder}
    worded = {
        each.name: each.name for each in samples if each.name in encoders and not each.numeric
    }
    dated = [column for column in proposals if column.summary == "dates"]
    fences = {column.name: column.fences(profile, encoders[column.name]) for column in dated}
    tally = tally_log(profile, Tallied(key, encoders, worded, fences, purchases.refunds))
    if tally.rows.max() == 1:
        raise InputError(
            f"No two rows of {log.name} have the same {key}, so there is nothing to roll up. "
            f"Leave {option('per')} out."
        )
    columns, tally = _shareable(_settled(proposals, tally), tally)
    spans = [column.span(tally) for column in columns if column.summary == "dates"]
    kept = [column.name for column in columns if column.summary == "kept"]
    formulas = _formulas(purchases, aggregates, [key, *kept])
    by_name = {column.name: column for column in samples}
    pivots = choose_pivots(across, by_name, columns, purchases, options) if across else []
    by_period = dict(pivot.fitted(profile, key, len(tally.ids)) for pivot in pivots)
    _require_no_averaged_joint(columns, by_name, pivots)
    roll_up = RollUp(
        key,
        tuple(columns),
        max(spans, default=0),
        tuple(each.formula for each in formulas),
        purchases.refunds,
        counts_rows=not purchases.counts_orders or _is_asked_for("count", options),
        pivots=tuple(by_period),
    )

    used = {*replaced, *roll_up.needed_for(roll_up.sources)}
    unused = tuple(
        (name, verdict if isinstance(verdict, Note) else None)
        for name, verdict in verdicts.items()
        if name not in used
    )
    remarks = [NotRolledUp(unused)] if unused else []
    values = aggregate(profile, key, formulas, tally.ids)
    return roll_up, roll_up.table(profile, tally, values, by_period, remarks)
