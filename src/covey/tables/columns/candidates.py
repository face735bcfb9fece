"""Reading the columns that an analysis may use, so that each can be given a role."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from covey.errors import InputError
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.joint.encoder import JointEncoder
from covey.tables.columns.joint.joining import find_joints, in_space, require_no_declared_joint
from covey.tables.columns.later_tables import require_as_fitted
from covey.tables.columns.names import columns_in
from covey.tables.columns.people import possible_ids
from covey.tables.columns.preparation import Preparation
from covey.tables.columns.roles import Role, require_declared_role
from covey.tables.columns.row_weights import require_row_weights
from covey.tables.columns.subjects import is_free_text, vector_roles
from covey.tables.read.profiling import TableProfile, profile_table
from covey.tables.read.table import Table
from covey.tables.read.type_choice import WantedType
from covey.tables.read.typed_rows import Resources
from covey.tables.read.vectors import is_number_list
from covey.tables.spec import ColumnOptions


@dataclass(frozen=True)
class Candidates:
    """The columns that may be fitted on, and what the table's sample shows of them."""

    profile: TableProfile
    wanted: dict[str, WantedType]  # the columns that were read
    names: list[str]  # of those that may be fitted on, in the order that the user knows
    samples: dict[str, ColumnSample]  # of every sampled column but the vectors
    vectors: dict[str, Role]
    texts: list[ColumnSample]
    joints: list[JointEncoder]  # the places, cycles and series

    @property
    def offered(self) -> list[ColumnSample]:
        """The samples of those that may be fitted on."""
        return [self.samples[name] for name in self.names if name in self.samples]

    def sample(self, name: str) -> ColumnSample:
        """Return any column's sample. The numbers of a vector are taken as they are given."""
        if name in self.samples:
            return self.samples[name]
        return ColumnSample(self.profile, name, True, {})


def with_patterns_matched(table: Table, options: ColumnOptions) -> ColumnOptions:
    """Return the options with each pattern replaced by its columns.

    A pattern of columns to fit on gives way to those that are set aside, but a name does not.
    """
    columns = columns_in(table, options.columns)
    ignore = columns_in(table, options.ignore)
    compare = columns_in(table, options.compare)
    set_aside = dict.fromkeys(compare, "held out to compare")
    if options.row_weight:
        table.require_columns([options.row_weight])
        set_aside[options.row_weight] = "the weight of the rows"
    for name in options.columns:
        if name in set_aside and name not in ignore:
            raise InputError(f"{name!r} cannot be both fitted on and {set_aside[name]}.")
    return replace(options, columns=columns, ignore=ignore, compare=compare)


def _candidate_names(table: Table, options: ColumnOptions, frozen: Preparation | None) -> list[str]:
    set_aside = {*options.ignore, *options.compare, options.row_weight}
    names = [name for name in options.columns or table.schema.names if name not in set_aside]
    if frozen:
        names += frozen.encoding.names
    return list(dict.fromkeys(names))


def _require_numbers_for_codes(
    profile: TableProfile, options: ColumnOptions, wanted: Mapping[str, WantedType]
) -> None:
    for pattern in options.missing_codes:
        names = [name for name in columns_in(profile.table, [pattern]) if name in wanted]
        variables = profile.table.files[0].variables
        labelled = any(variables[name].value_labels for name in names if name in variables)
        if names and not labelled and profile.ranges.keys().isdisjoint(names):
            raise InputError(f"{names[0]!r} holds no numbers, so it has no missing codes.")


def _is_text(column: ColumnSample, is_named: bool) -> bool:
    if column.declared.role:
        return column.declared.role == "text"
    return is_free_text(column, is_named)


def read_candidates(
    table: Table,
    options: ColumnOptions,
    resources: Resources,
    declared: Mapping[str, Declaration],
    frozen: Preparation | None,
    subjects: bool,
) -> Candidates:
    """Profile the table. The arguments are those of `plan_table`, with patterns matched."""
    names = _candidate_names(table, options, frozen)
    named = {name for name, own in declared.items() if own.use in ("fitted", "describing")}
    if options.columns:
        named.update(names)
    as_fitted = frozen.wanted_types if frozen else {}
    declared_roles = {name: own.role for name, own in declared.items()}

    wanted: dict[str, WantedType] = {
        name: declared.get(name, Declaration()).wanted_type(table, name)
        for name in [*names, *options.compare]
    }
    if options.row_weight:
        wanted[options.row_weight] = None
    wanted |= as_fitted
    # What is asked for is read as dates if it looks like them, unless its role says otherwise.
    asked_for = {*named, *options.compare, *as_fitted}
    asked_for = {name for name in asked_for if declared_roles.get(name) in (None, "date")}
    find_vectors = bool(named) or subjects
    unwanted = [name for name in table.schema.names if name not in wanted]
    ids = [name for name in unwanted if declared_roles.get(name) == "id"]
    ids += possible_ids(table, unwanted)
    profile = profile_table(
        table, wanted, resources, asked_for, find_vectors=find_vectors, also_sampled=ids
    )
    require_as_fitted(profile, as_fitted)
    if options.row_weight:
        require_row_weights(profile, options.row_weight)

    undeclared = [name for name in names if not declared_roles.get(name)]
    vectors = vector_roles(profile, undeclared, spread=options.scale and subjects)
    as_given = not options.scale
    samples: dict[str, ColumnSample] = {}
    for name in profile.sample.schema.names:
        if name not in vectors and not is_number_list(table.schema.field(name).type):
            samples[name] = ColumnSample(profile, name, as_given, samples, declared.get(name))
    for name in wanted:
        if name in samples:
            require_declared_role(samples[name])
    _require_numbers_for_codes(profile, options, wanted)

    offered = [samples[name] for name in names if name in samples]
    texts = [column for column in offered if _is_text(column, column.name in named)]
    outcomes = [samples[name] for name in options.compare if name in samples]
    joints = []
    if as_given:
        require_no_declared_joint(offered)
    elif subjects:
        joints = find_joints(offered, outcomes, frozen.encoding.columns if frozen else ())
        if options.exact_distances and not frozen:
            joints = [in_space(joint) for joint in joints]
    return Candidates(profile, wanted, names, samples, vectors, texts, joints)
