"""What --derive and --where do to a table, in a way that a model repeats on a later one."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns import notes
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.declarations import Declaration, declarations, layered
from covey.tables.columns.file_declarations import file_declarations
from covey.tables.columns.formulas.formula import (
    BoundFormula,
    Formula,
    bind,
    fit_formula,
    later_types,
    stored_type,
)
from covey.tables.columns.formulas.sql import Sql
from covey.tables.columns.missing_codes import is_code_in_log, is_conventional
from covey.tables.columns.names import matches, respelt
from covey.tables.read.arrow import is_numeric, is_text
from covey.tables.read.column_types import ColumnType, Numbers
from covey.tables.read.dates import looks_dated
from covey.tables.read.profiling import TableProfile, decoded_as_wanted, profile_table
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.read.views import with_column, with_rows_where
from covey.tables.spec import ColumnOptions
from covey.wording import option

_SAMPLE_ROWS = 20_000  # enough to tell the spelling of dates


def _noted(table: Table, note: Note) -> Table:
    return replace(table, own_notes=(*table.own_notes, note))


def _with_derived(table: Table, bound: BoundFormula) -> Table:
    formula = bound.formula
    if not bound.columns:
        raise formula.sql.error("it reads no column")
    bound.tried(table.first_rows(list(dict.fromkeys(bound.columns))))
    table = with_column(table, formula.name, bound.columns, bound)
    return _noted(table, notes.Derived(formula.name, formula.sql.text))


def _filtered(table: Table, bound: BoundFormula, resources: Resources) -> Table:
    sql = bound.formula.sql
    if not bound.columns:
        raise sql.error("it reads no column")
    if bound.tried(table.first_rows(list(dict.fromkeys(bound.columns)))).dtype != pl.Boolean:
        raise sql.error(f"{option('where')} needs a condition, which is true or false for a row")
    table = with_rows_where(table, bound.columns, bound, resources)
    assert table.selection
    kept = table.selection.n_kept
    if not kept:
        raise InputError(f"No row of {table.name} meets the condition {sql.text!r}.")
    return _noted(table, notes.RowsKept(sql.text, kept, table.selection.n_rows))


@dataclass(frozen=True)
class Formulas:
    """Columns are derived in order, and then the rows are filtered."""

    derived: tuple[Formula, ...] = ()
    where: Formula | None = None

    def _needed(self, outputs: Iterable[str]) -> list[str]:
        """Return these columns, the condition's, and all that any of them is derived from."""
        needed = [*outputs, *(self.where.columns if self.where else ())]
        for formula in reversed(self.derived):
            if formula.name in needed or respelt([formula.name], needed):
                needed += formula.columns
        return list(dict.fromkeys(needed))

    def needed_for(self, outputs: Iterable[str]) -> list[str]:
        """Return the columns that a table must have, for these to be among those of the result."""
        made = [formula.name for formula in self.derived]
        return [
            name for name in self._needed(outputs) if name not in made and not respelt([name], made)
        ]

    def of(self, table: Table, outputs: Iterable[str], resources: Resources) -> Table:
        """Return a later table with its columns derived and its rows filtered.

        It need have only the columns that `outputs` and the condition come from.
        """
        if not (self.derived or self.where):
            return table
        needed = self.needed_for(outputs)
        spellings = respelt(needed, table.schema.names)
        if self.derived:
            table.require_columns([spellings.get(name, name) for name in needed])
        made = {formula.name for formula in self.derived}
        types = later_types([*self.derived, *filter(None, [self.where])], table, resources)
        types = {name: read_as for name, read_as in types.items() if name not in made}
        for formula in self.derived:
            if set(formula.spelt_in(table)) <= set(table.schema.names):
                table = _with_derived(table, bind(formula, table, types, resources))
        if self.where:
            table = _filtered(table, bind(self.where, table, types, resources), resources)
        return table

    def to_json(self) -> dict[str, Any]:
        return {
            "derived": [formula.to_json() for formula in self.derived],
            "where": self.where and self.where.to_json(),
        }

    @classmethod
    def from_json(cls, saved: Any) -> "Formulas":
        derived = tuple(map(Formula.from_json, saved["derived"]))
        where = None if saved["where"] is None else Formula.from_json(saved["where"])
        if any(formula and formula.sql.aggregates for formula in (*derived, where)):
            raise InputError("an expression for a single row has an aggregate")
        return cls(derived, where)


def _declared_of(table: Table, options: ColumnOptions) -> dict[str, Declaration]:
    """Return what is declared of these columns. Other options may name derived ones."""
    names = table.schema.names
    roles = {key: role for key, role in options.roles.items() if matches(key, names)}
    codes = {key: own for key, own in options.missing_codes.items() if matches(key, names)}
    by_user = declarations(table, replace(options, roles=roles, missing_codes=codes))
    return layered(file_declarations(table), by_user)


def _columns_in(table: Table, sql: Sql) -> list[str]:
    spellings = respelt(sql.columns, table.schema.names)
    return [spellings.get(name, name) for name in sql.columns]


def _stored_types(table: Table, names: Iterable[str]) -> dict[str, ColumnType]:
    types = {name: stored_type(table.schema.field(name).type) for name in names}
    return {name: read_as for name, read_as in types.items() if read_as}


def _profile_of(
    table: Table, names: Collection[str], declared: Mapping[str, Declaration], resources: Resources
) -> TableProfile | None:
    """Return a profile of those columns that are stored as text or numbers. This takes one pass."""
    own = {
        field.name: declared.get(field.name, Declaration())
        for field in table.schema
        if field.name in names and (is_text(field.type) or is_numeric(field.type))
    }
    if not own:
        return None
    rows = table.first_rows(list(own))
    written = [name for name in own if is_text(rows[name].type)]
    may_be_dates = (name for name in written if own[name].role in (None, "date"))
    dated = [name for name in may_be_dates if looks_dated(pl.Series(rows[name]))]
    wanted = {name: own[name].wanted_type(table, name) for name in own}
    profile = profile_table(table, wanted, resources, dated, _SAMPLE_ROWS)
    for name, read_as in profile.types.items():
        if isinstance(read_as, Numbers):
            profile.require_clear_mark(name)
    return profile


def _guessed_codes(
    profile: TableProfile, declared: Mapping[str, Declaration], options: ColumnOptions
) -> dict[str, list[float]]:
    """Return the numbers such as -999 that nobody declared, but that a fit would take as missing.

    A model holds them, so an unusual one, which may be one person's amount, is not among them.
    """
    samples: dict[str, ColumnSample] = {}
    for name in profile.types:
        samples[name] = ColumnSample(profile, name, not options.scale, samples, declared.get(name))
    return {
        name: [
            code
            for code in column.missing_codes
            if is_conventional(code) and (options.per is None or is_code_in_log(code))
        ]
        for name, column in samples.items()
        if column.declared.missing_codes is None
    }


def _checked(table: Table, options: ColumnOptions) -> tuple[dict[str, Sql], Sql | None]:
    """Return the expressions of the derived columns, and the condition."""
    derived = {name: Sql(text) for name, text in options.derive.items()}
    for name, sql in derived.items():
        if name in table.schema.names:
            raise InputError(f"{table.name} has a column {name!r} already. Derive another name.")
        if sql.aggregates and options.per is None:
            raise sql.error(f"it sums several rows up, and only {option('per')} says which")
    where = None if options.where is None else Sql(options.where)
    per_id = {name for name, sql in derived.items() if sql.aggregates}
    if where and (where.aggregates or per_id.intersection(where.columns)):
        raise where.error(f"{option('where')} tests single rows, so it cannot use an aggregate")
    for sql in derived.values():
        if used := sorted(per_id.intersection(sql.columns)):
            raise sql.error(f"{used[0]!r} is no column of the log. Write out its expression")
    return derived, where


def fit_formulas(
    table: Table, options: ColumnOptions, resources: Resources
) -> tuple[Formulas, list[BoundFormula], Table]:
    """Return the formulas for single rows, those that aggregate, and the table after the former."""
    if not options.derive and options.where is None:
        return Formulas(), [], table
    expressions, condition = _checked(table, options)
    every = filter(None, [*expressions.values(), condition])
    names = {name for sql in every for name in _columns_in(table, sql)}
    declared = _declared_of(table, options)
    wanted = {name: own.wanted_type(table, name) for name, own in declared.items()}
    table = decoded_as_wanted(table, wanted)  # A view of it could no longer be.
    profile = _profile_of(table, names, declared, resources)
    written = profile.types if profile else {}
    guessed = _guessed_codes(profile, declared, options) if profile else {}

    def fitted(name: str, sql: Sql, table: Table) -> BoundFormula:
        columns = _columns_in(table, sql)
        table.require_columns(columns)
        # An expression that names a code, as in income = -999, asks for that very number.
        codes = {
            column: Declaration(missing_codes=tuple(itertools.filterfalse(sql.has_number, own)))
            for column, own in guessed.items()
        }
        types = {**written, **_stored_types(table, columns)}
        bound = fit_formula(name, sql, table, types, layered(declared, codes))
        return bound.sized(profile) if profile else bound

    derived = []
    aggregates = []
    for name, sql in expressions.items():
        bound = fitted(name, sql, table)
        if sql.aggregates:
            aggregates.append(bound)
        else:
            derived.append(bound.formula)
            table = _with_derived(table, bound)
    if condition is None:
        return Formulas(tuple(derived)), aggregates, table
    where = fitted("", condition, table)
    return Formulas(tuple(derived), where.formula), aggregates, _filtered(table, where, resources)
