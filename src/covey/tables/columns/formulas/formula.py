"""One SQL expression, with the type that it reads each of its columns as."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import polars as pl
import pyarrow as pa

from covey.errors import InputError
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.formulas.operands import (
    DAY_MILLISECONDS,
    Operand,
    as_codes,
    codes_by_label,
    readings,
)
from covey.tables.columns.formulas.sql import Sql
from covey.tables.columns.later_tables import profile_for
from covey.tables.columns.names import respelt
from covey.tables.read.arrow import is_numeric
from covey.tables.read.column_types import (
    ColumnType,
    ColumnTypes,
    Dates,
    Durations,
    Numbers,
    Verbatim,
)
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table
from covey.tables.read.type_choice import WantedType
from covey.tables.read.typed_rows import Resources
from covey.wording import listed

ID = "\tid"  # the column of ids, beside the operands of a formula that aggregates
_DIGITS = 14  # that a product of two floats is sure to have right
_MOST_TRIED = 64  # combinations of kinds; a judgement


@dataclass(frozen=True)
class Formula:
    """It holds nothing of one file's spelling, so that a model can repeat it on another."""

    name: str  # of the column that it makes; empty for a condition
    sql: Sql
    operands: tuple[Operand, ...]

    @property
    def columns(self) -> list[str]:
        return [operand.name for operand in self.operands]

    def spelt_in(self, table: Table) -> list[str]:
        """Return its columns, as a table that may spell them in another way names them."""
        spellings = respelt(self.columns, table.schema.names)
        return [spellings.get(name, name) for name in self.columns]

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "sql": self.sql.text, "reads": list(map(asdict, self.operands))}

    @classmethod
    def from_json(cls, saved: Any) -> "Formula":
        operands = tuple(map(Operand.from_json, saved["reads"]))
        formula = cls(str(saved["name"]), Sql(str(saved["sql"])), operands)
        if sorted(formula.columns) != sorted(formula.sql.columns):
            raise InputError("the columns of an expression are not described in full")
        return formula


def _plain(values: pl.Series) -> pl.Series:
    """Return a result in a type that a table may have. A difference of dates is in days."""
    if values.dtype == pl.Duration:
        return values.dt.total_milliseconds() / DAY_MILLISECONDS
    if values.dtype.is_numeric():
        floats = values.cast(pl.Float64)
        return floats.set(~floats.is_finite().fill_null(True), None)
    return values


@dataclass(frozen=True)
class BoundFormula:
    """A formula that is ready for the batches of one table."""

    formula: Formula
    columns: list[str]  # of the table, one for each operand
    types: ColumnTypes  # of those that are parsed
    codes: Mapping[str, Mapping[str, float]]  # by label, of those that are read as their codes
    factors: Mapping[str, float] = field(default_factory=dict)  # 100 for fractions of percentages

    def operands(self, batch: pa.RecordBatch, ids: pl.Series | None = None) -> pl.DataFrame:
        """Return its typed columns. A formula that aggregates also needs each row's id."""
        columns = {} if ids is None else {ID: ids}
        for operand, name in zip(self.formula.operands, self.columns, strict=True):
            cells = as_codes(batch[name], self.codes[name]) if name in self.codes else batch[name]
            columns[operand.name] = operand.values(cells, self.types.get(name), self.formula.sql)
            if name in self.factors:
                # 0.07 * 100 is a little over 7, which a comparison would show.
                percentages = columns[operand.name] * self.factors[name]
                columns[operand.name] = percentages.round_sig_figs(_DIGITS)
        return pl.DataFrame(columns)

    def sized(self, profile: TableProfile) -> "BoundFormula":
        """Return it with the size of each percentage that the profile of its table shows."""
        pairs = zip(self.formula.operands, self.columns, strict=True)
        operands = tuple(operand.sized(column, profile) for operand, column in pairs)
        return replace(self, formula=replace(self.formula, operands=operands))

    def evaluate(self, operands: pl.DataFrame) -> pl.Series:
        """Return a value for each row or, if it aggregates, for each id as they first appear."""
        formula = self.formula
        has_dates = any(operand.kind == "date" for operand in formula.operands)
        result = formula.sql.expression(has_dates).alias("result")
        try:
            if formula.sql.aggregates:
                values = operands.group_by(ID, maintain_order=True).agg(result)["result"]
            else:
                values = operands.with_columns(result)["result"]
        except pl.exceptions.PolarsError as error:
            problem = str(error).splitlines()[0].split(" (")[0].rstrip(".")
            raise formula.sql.error(problem + self._how_read) from None
        if values.dtype.is_nested():
            raise formula.sql.error("each of its columns must be inside an aggregate such as sum")
        return _plain(values).alias(formula.name)

    def __call__(self, batch: pa.RecordBatch) -> pl.Series:
        return self.evaluate(self.operands(batch))

    @property
    def _how_read(self) -> str:
        kinds = [f"{each.name} as {each.kind}" for each in self.formula.operands]
        return f". It reads {listed(kinds)}" if kinds else ""

    def tried(self, rows: pa.RecordBatch) -> pl.Series:
        """Return its values in some rows, all taken for one id, if they make sense."""
        sql = self.formula.sql
        operands = self.operands(rows, pl.zeros(len(rows), eager=True))
        values = self.evaluate(operands)
        kind = values.dtype
        if not (kind.is_numeric() or kind in (pl.String, pl.Boolean, pl.Date, pl.Datetime)):
            raise sql.error("it gives neither numbers, text, dates, nor true and false")
        # Polars would compare the number with a count of milliseconds.
        for part in sql.compared_with_numbers():
            if operands.select(part.expression(has_dates=True)).dtypes[0].is_temporal():
                raise sql.error(
                    "it compares a date or a length of time with a number. "
                    "Write '2024-01-31' in quotes, or INTERVAL '30 days'"
                )
        return values


def stored_type(stored: pa.DataType) -> ColumnType | None:
    """Return what a column is read as, if its stored type tells."""
    if is_numeric(stored):
        return Numbers()
    if pa.types.is_date(stored) or pa.types.is_timestamp(stored):
        return Dates(None)
    return Durations() if pa.types.is_duration(stored) else None


def _bound(formula: Formula, table: Table, columns: list[str], types: ColumnTypes) -> BoundFormula:
    codes = {
        column: own
        for operand, column in zip(formula.operands, columns, strict=True)
        if operand.kind == "number" and (own := codes_by_label(table, column))
    }
    own_types = {column: types[column] for column in columns if column in types}
    return BoundFormula(formula, columns, {**own_types, **dict.fromkeys(codes, Numbers())}, codes)


def fit_formula(
    name: str, sql: Sql, table: Table, types: ColumnTypes, declared: Mapping[str, Declaration]
) -> BoundFormula:
    """Return the formula with the first reading of its columns under which it makes sense.

    So `code = 'A12'` reads as text a column in which most cells are numbers.
    """
    spellings = respelt(sql.columns, table.schema.names)
    columns = [spellings.get(own, own) for own in sql.columns]
    rows = table.first_rows(list(dict.fromkeys(columns)) or table.schema.names[:1])
    ways = []
    for own, column in zip(sql.columns, columns, strict=True):
        said = declared.get(column, Declaration())
        has_codes = bool(codes_by_label(table, column))
        ways.append(readings(sql, own, rows[column], types.get(column), said, has_codes))
    errors = []
    for operands in itertools.islice(itertools.product(*ways), _MOST_TRIED):
        bound = _bound(Formula(name, sql, operands), table, columns, types)
        try:
            bound.tried(rows)
        except InputError as error:
            errors.append(error)
        else:
            return bound
    raise errors[0]


def wanted_types(formulas: Iterable[Formula], table: Table) -> dict[str, WantedType]:
    """Return what those of a later table's columns that the formulas parse must be read as."""
    return {
        column: operand.wanted_type
        for formula in formulas
        for operand, column in zip(formula.operands, formula.spelt_in(table), strict=True)
        if operand.wanted_type
        and column in table.schema.names
        and not codes_by_label(table, column)
    }


def later_types(formulas: Iterable[Formula], table: Table, resources: Resources) -> ColumnTypes:
    """Return how a later table writes the formulas' numbers and dates. Text takes a pass."""
    types = {}
    unknown = {}
    for column, wanted in wanted_types(formulas, table).items():
        stored = stored_type(table.schema.field(column).type)
        if stored and wanted in (stored, type(stored)):
            types[column] = stored
        else:
            unknown[column] = wanted
    if unknown:
        types.update(profile_for(table, unknown, resources).types)
    return types


def bind(formula: Formula, table: Table, types: ColumnTypes, resources: Resources) -> BoundFormula:
    """Return a saved formula for a later table. A column that it lacks is an error."""
    columns = formula.spelt_in(table)
    table.require_columns(columns)
    own_types = {}
    factors = {}
    for operand, column in zip(formula.operands, columns, strict=True):
        if operand.wanted_type and not codes_by_label(table, column):
            read_as = types.get(column) or stored_type(table.schema.field(column).type)
            if read_as is None or isinstance(read_as, Verbatim):
                raise formula.sql.error(f"{column!r} holds no {operand.kind}s")
            own_types[column] = read_as
        if operand.percent_size:
            profile = profile_for(table, {column: Numbers}, resources)
            factors[column] = operand.factor(column, profile)
    return replace(_bound(formula, table, columns, own_types), factors=factors)
