"""From a table to a plan: what becomes of each column, and the preparation of the fitted ones.

The table is read, each column is given a role and a use, and then the encoders are fitted.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from covey.errors import InputError
from covey.tables.columns.additivity import find_totals
from covey.tables.columns.candidates import Candidates, read_candidates, with_patterns_matched
from covey.tables.columns.column_sample import without_private_codes
from covey.tables.columns.column_uses import Roles, decide_roles, has_many_levels, used_as
from covey.tables.columns.column_weights import Weighing, weigh_columns
from covey.tables.columns.declarations import (
    Declaration,
    Use,
    declarations,
    layered,
    with_declared_uses,
)
from covey.tables.columns.encoder_fitting import (
    find_people,
    hides_levels,
    hiding_rare_amounts,
    learn_fitted,
    learn_unfitted,
    require_levels,
    without_levels,
)
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.encoding import Encoding
from covey.tables.columns.file_declarations import file_declarations, file_weight
from covey.tables.columns.formulas.formulas import fit_formulas
from covey.tables.columns.joint.joining import joined, names_in
from covey.tables.columns.joint.series import LevelEncoder, SeriesEncoder
from covey.tables.columns.level_encoders import FlagEncoder
from covey.tables.columns.logs.outputs import (
    rolled_up_declarations,
    rolled_up_options,
    share_weights,
)
from covey.tables.columns.logs.roll_up import RollUp
from covey.tables.columns.logs.summary_choice import fit_roll_up
from covey.tables.columns.names import Setting, matches, respelt
from covey.tables.columns.people import People
from covey.tables.columns.plan import Plan, all_weights, weights_given
from covey.tables.columns.preparation import FoundWeight, Preparation, fit_preparation
from covey.tables.columns.roles import Role
from covey.tables.columns.subjects import main_text
from covey.tables.columns.titles import with_titles
from covey.tables.read.column_types import Verbatim
from covey.tables.read.profiling import TableProfile, profile_table
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions, ReadOptions
from covey.wording import option


def _for_later_table(options: ColumnOptions, frozen: Preparation, table: Table) -> ColumnOptions:
    """A later table need only have the fitted columns, and may spell any in another way."""
    names = set(table.schema.names)

    def found(pattern: str) -> list[str]:
        if matches(pattern, names):
            return [pattern]
        return list(respelt([pattern], names).values())

    def present(patterns: Iterable[str]) -> list[str]:
        return [own for pattern in patterns for own in found(pattern)]

    def by_present(given: Mapping[str, Setting]) -> dict[str, Setting]:
        return {own: setting for pattern, setting in given.items() for own in found(pattern)}

    columns = present(options.columns)
    if options.columns and not columns:
        columns = frozen.encoding.names
    row_weights = found(options.row_weight) if options.row_weight else []
    return replace(
        options,
        columns=columns,
        ignore=present(options.ignore),
        compare=present(options.compare),
        weights=by_present(options.weights),
        roles=by_present(options.roles),
        missing_codes=by_present(options.missing_codes),
        declared=by_present(options.declared),
        row_weight=row_weights[0] if row_weights else None,
    )


def _with_totals(candidates: Candidates, roles: Roles, encoders: Mapping[str, Encoder]) -> Roles:
    """Return a new role for each column that is used as a number and may be added up."""
    numbers = [
        column
        for name, column in candidates.samples.items()
        if name in encoders and encoders[name].is_amount
    ]
    return {name: replace(roles[name], total=total) for name, total in find_totals(numbers).items()}


def _encoding(encoders: Mapping[str, Encoder], roles: Roles, use: Use) -> Encoding:
    return Encoding(tuple(each for name, each in encoders.items() if roles[name].use == use))


def _in_order_of_values(candidates: Candidates, names: list[str]) -> list[str]:
    """Random draws fall column by column, so moving a column could change the groups found."""

    def rank(name: str) -> tuple[float, str]:
        is_vector = name in candidates.vectors
        return 0.0 if is_vector else candidates.samples[name].fingerprint, name

    return sorted(names, key=rank)


def _weigh(
    candidates: Candidates,
    roles: Roles,
    encoders: Mapping[str, Encoder],
    options: ColumnOptions,
    scale_free: bool,
) -> Weighing:
    names = _in_order_of_values(candidates, used_as(roles, "fitted"))
    fitted = Encoding(tuple(encoders[name] for name in names))
    scale_free = scale_free or options.whiten  # Whitening would undo any weight.
    return weigh_columns(candidates, fitted, options, weights_given(roles), scale_free)


def _naming_text(candidates: Candidates, fitted: Encoding, named: bool) -> str | None:
    """Return the text whose words name the groups, if the groups rest on a text or a vector."""
    text = main_text(candidates.texts)
    if named and candidates.texts:
        return (text or candidates.texts[0]).name
    if in_fit := [column for column in candidates.texts if column.name in fitted.names]:
        return (main_text(in_fit) or in_fit[0]).name
    if text and any(encoder.directional for encoder in fitted.columns):
        return text.name
    return None


def _with_text_kept(candidates: Candidates, text: str, options: ColumnOptions) -> TableProfile:
    """Free text is not kept on the first pass, since few tables are fitted on it."""
    profile = candidates.profile
    wanted = candidates.wanted | {text: Verbatim}
    return profile_table(
        profile.table,
        wanted,
        profile.resources,
        options.compare,
        find_vectors=True,
        also_sampled=profile.sample.schema.names,
    )


def _learn_preparation(
    profile: TableProfile,
    fitted: Encoding,
    roles: Roles,
    options: ColumnOptions,
    roll_up: RollUp | None,
    subjects: bool,
    found: Mapping[str, FoundWeight],
) -> Preparation:
    given = weights_given(roles)
    if subjects and all(encoder.directional for encoder in fitted.columns):
        if given:
            raise InputError("Texts and vectors can be weighted only beside other columns.")
        options = replace(options, scale=False)
    weights = share_weights(roll_up) if roll_up else {}
    for name, weight in all_weights(roles, found).items():
        weights[name] = weights.get(name, 1) * weight
    preparation = fit_preparation(profile, fitted, options, weights)
    return replace(preparation, roll_up=roll_up, found_weights=found)


@dataclass(frozen=True)
class _Columns:
    """What is known of a table's columns so far. Planning adds to the roles and the encoders."""

    options: ColumnOptions  # with each pattern replaced by its columns
    declared: Mapping[str, Declaration]
    candidates: Candidates
    people: People
    roles: Roles
    encoders: dict[str, Encoder] = field(default_factory=dict)

    def encoding(self, use: Use) -> Encoding:
        return _encoding(self.encoders, self.roles, use)


def _read_columns(
    table: Table,
    options: ColumnOptions,
    resources: Resources,
    roll_up: RollUp | None,
    frozen: Preparation | None,
    subjects: bool,
) -> _Columns:
    """Read the table, give each column a role, and find the people behind the rows."""
    computed = rolled_up_declarations(roll_up, table) if roll_up else {}
    derived = dict.fromkeys(table.derived, Declaration(missing_codes=()))
    declared = layered(file_declarations(table), derived, computed, declarations(table, options))
    declared = with_titles(declared, table.schema.names)
    options = with_patterns_matched(table, options)

    candidates = read_candidates(table, options, resources, declared, frozen, subjects)
    roles = decide_roles(candidates, options, declared, frozen, subjects)
    people = find_people(candidates, roles, declared)
    if changed := without_private_codes(candidates.samples, people):
        candidates.samples.update(changed)
        roles = decide_roles(candidates, options, declared, frozen, subjects)
    if options.scale:
        # The two numbers of such an outcome would be named as its levels.
        flags = [name for name in used_as(roles, "held out") if roles[name].encoder is FlagEncoder]
        roles |= hiding_rare_amounts(candidates, roles, flags, people)
    return _Columns(options, declared, candidates, people, roles)


def _finished(
    columns: _Columns,
    read_with: ReadOptions,
    fitted: Encoding,
    prepare: Callable[[TableProfile], Preparation],
) -> Plan:
    """Return the plan. `prepare` gives its preparation, once the sample has its final rows."""
    candidates = columns.candidates
    options = columns.options
    roles = columns.roles | _with_totals(candidates, columns.roles, columns.encoders)
    outcomes = columns.encoding("held out")
    describing = columns.encoding("describing")
    describing = Encoding((*_levels(fitted), *describing.columns, *_levels(describing)))
    text = _naming_text(candidates, fitted, named=bool(options.columns))
    matched = [name for name in options.compare if has_many_levels(candidates.samples.get(name))]
    loses_levels = hides_levels(candidates, columns.encoders, columns.people)
    candidates.samples.clear()  # Each refers to the others, which would keep them all in memory.

    profile = candidates.profile
    if text and text in fitted.names and text not in profile.types:
        profile = _with_text_kept(candidates, text, options)
    profile = profile.thinned(sum(len(each.features) for each in (fitted, outcomes, describing)))
    people = columns.people
    if profile is not people.profile:
        people = replace(people, profile=profile)
    return Plan(
        profile=profile,
        read_with=read_with,
        people=people,
        loses_levels=loses_levels,
        roles=roles,
        fitted=[name for name in candidates.names if roles[name].use == "fitted"],
        preparation=prepare(profile),
        outcomes=outcomes,
        describing=describing,
        text=text,
        matched=matched,
        row_weight=options.row_weight,
        declared=columns.declared,
        ignored=options.ignore,
    )


def _add_unfitted(columns: _Columns) -> None:
    """Add the encoders that no model holds, and leave out each column that has no level."""
    unfitted = learn_unfitted(columns.candidates, columns.roles, columns.options, columns.people)
    columns.encoders.update(unfitted)
    columns.roles.update(without_levels(columns.encoders))


def _add_fitted(columns: _Columns) -> None:
    candidates = columns.candidates
    roles = columns.roles
    if columns.options.scale:
        names = used_as(roles, "fitted")
        roles.update(hiding_rare_amounts(candidates, roles, names, columns.people))
    columns.encoders.update(learn_fitted(candidates, roles, columns.options, columns.people))


def _add_weights(columns: _Columns, scale_free: bool) -> Mapping[str, FoundWeight]:
    """Weigh the fitted columns, which may change their encoders and uses. Return the weights."""
    roles = columns.roles
    joints = columns.candidates.joints
    series = [joint for joint in joints if isinstance(joint, SeriesEncoder)]
    if any(roles[name].use == "fitted" for name in names_in(series)):
        return {}  # Its periods would be tested as so many columns, and not by their shape.
    weighing = _weigh(columns.candidates, roles, columns.encoders, columns.options, scale_free)
    weights = dict(weighing.weights)
    for joint in joints:  # What is found of a joint must be found alike of all its parts.
        names = names_in([joint])
        if len({weights.get(name) for name in names}) > 1:
            for name in names:
                weights.pop(name, None)
    columns.encoders.update(weighing.encoders)
    for name, weight in weights.items():
        if not weight.value:
            roles[name] = roles[name].used("describing", weight.reason)
    return weights


def _levels(encoding: Encoding) -> tuple[LevelEncoder, ...]:
    """Return the level of each series, unless the encoding has it already."""
    series = (column for column in encoding.columns if isinstance(column, SeriesEncoder))
    return tuple(each.level for each in series if each.level not in encoding.columns)


def _fitted_encoding(columns: _Columns, keep_order: bool) -> Encoding:
    names = [name for name in columns.encoders if columns.roles[name].use == "fitted"]
    if not keep_order:
        names = _in_order_of_values(columns.candidates, names)
    fitted = [columns.encoders[name] for name in names]
    profile = columns.candidates.profile
    for at, column in enumerate(fitted):
        if isinstance(column, SeriesEncoder):
            fitted[at] = column.judged(profile.typed_sample)
    series = [column for column in fitted if isinstance(column, SeriesEncoder)]
    if not columns.options.with_level:
        # Shapes that differ only by noise would give groups that mean nothing.
        series = [each for each in series if each.one_shape]
    elif not series:
        raise InputError(f"{option('with_level', True)} is for a series, but none is fitted on.")
    return Encoding((*fitted, *(each.level for each in series)))


def plan_table(
    given: Table,
    options: ColumnOptions,
    resources: Resources,
    *,
    subjects: bool = True,
    keep_order: bool = False,
    scale_free: bool = False,
) -> Plan:
    """Return the plan for a new fit. It is of the result of deriving, filtering and rolling up.

    With `subjects`, a table that is mainly a text or a vector is fitted on that alone. Without
    `keep_order`, the prepared columns take an order that their values decide. With `scale_free`,
    the plan is for a method that fits each column's spread itself, and so ignores weights.
    """
    options = with_declared_uses(options)
    formulas, aggregates, log = fit_formulas(given, options, resources)
    table = log
    roll_up = None
    if options.per is not None:
        roll_up, table = fit_roll_up(log, options.per, options, resources, aggregates)
        options = rolled_up_options(roll_up, log, options)
    elif options.across is not None:
        raise InputError(
            f"{option('across')} makes a series for each id. Name it with {option('per')}."
        )
    own_weight = file_weight(table, options, declarations(table, options))
    if own_weight:
        options = replace(options, row_weight=own_weight.column)

    columns = _read_columns(table, options, resources, roll_up, None, subjects)
    if own_weight:
        columns.roles[own_weight.column] = Role("weight", own_weight)
    _add_fitted(columns)
    _add_unfitted(columns)
    named = [*options.columns, *options.compare, *options.weights]  # A pattern names no column.
    require_levels(columns.encoders, named, columns.people)
    weights = _add_weights(columns, scale_free)
    columns = replace(columns, encoders=joined(columns.candidates.joints, columns.encoders))
    fitted = _fitted_encoding(columns, keep_order)

    def learn(profile: TableProfile) -> Preparation:
        preparation = _learn_preparation(
            profile, fitted, columns.roles, columns.options, roll_up, subjects, weights
        )
        return replace(
            preparation,
            missing_cells=given.options.missing,
            formulas=formulas,
            transposed=bool(given.options.transpose),
        )

    return _finished(columns, given.options, fitted, learn)


def _captioned(encoder: Encoder, candidates: Candidates) -> Encoder:
    """A place or a series is no one column, and so has no column's label."""
    return encoder if len(encoder.parts) > 1 else encoder.captioned(candidates.sample(encoder.name))


def plan_later_table(
    given: Table, options: ColumnOptions, resources: Resources, frozen: Preparation
) -> Plan:
    """Return the plan for a saved model's preparation. Nothing is learnt of the fitted columns."""
    options = with_declared_uses(options)
    log = frozen.with_formulas(given, resources)
    table = frozen.rolled_up(log, resources)
    if frozen.roll_up:
        options = rolled_up_options(frozen.roll_up, log, options)
    frozen = frozen.renamed(respelt(frozen.encoding.names, table.schema.names))
    table.require_columns(frozen.encoding.names)
    options = _for_later_table(options, frozen, table)

    columns = _read_columns(table, options, resources, frozen.roll_up, frozen, subjects=True)
    fitted = Encoding(
        tuple(_captioned(each, columns.candidates) for each in frozen.encoding.columns)
    )
    frozen = replace(frozen, encoding=fitted)
    columns.encoders.update((each.parts[0].name, each) for each in fitted.columns)
    _add_unfitted(columns)
    columns = replace(columns, encoders=joined(columns.candidates.joints, columns.encoders))
    return _finished(columns, given.options, fitted, frozen.adapted)
