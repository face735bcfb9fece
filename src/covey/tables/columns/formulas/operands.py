"""How a formula reads a column, so that its cells mean what they do to the rest of covey."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.formulas.sql import Sql
from covey.tables.columns.number_encoders import NumberEncoder
from covey.tables.columns.words import as_words, truth, word_code
from covey.tables.read.arrow import distinct_texts, is_text
from covey.tables.read.column_types import ColumnType, Dates, Durations, Numbers, parse_batch
from covey.tables.read.coordinates import places_in
from covey.tables.read.numbers import is_missing
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table
from covey.tables.read.type_choice import WantedType

Kind = Literal["number", "date", "duration", "text", "truth", "place"]
DAY_MILLISECONDS = 86_400_000


def codes_by_label(table: Table, column: str) -> dict[str, float]:
    """Return the number behind each label, if the column's cells are labels that tell it."""
    variables = [file.variables[column] for file in table.files if column in file.variables]
    if not variables or not is_text(table.schema.field(column).type):
        return {}
    pairs = {
        (label.strip(), float(code))
        for variable in variables
        for code, label in variable.value_labels.items()
        if not isinstance(code, str)
    }
    codes = dict(pairs)
    return codes if len(codes) == len(pairs) else {}


def as_codes(labels: pa.Array, codes: Mapping[str, float]) -> pa.Array:
    """Return each label's number. A code that has no label stands for itself."""
    texts = pl.Series(labels).str.strip_chars()
    unlabelled = texts.cast(pl.Float64, strict=False)
    return texts.replace_strict(codes, default=unlabelled, return_dtype=pl.Float64).to_arrow()


@dataclass(frozen=True)
class Operand:
    """A column as a formula reads it."""

    name: str  # in the expression
    kind: Kind
    missing_codes: tuple[float, ...] = ()
    two_parts: int = Durations.two_parts  # of a duration
    missing_words: tuple[str, ...] = ()  # the labels of the missing codes, in a text
    yes_or_no: bool = False  # of a text, which a later table may write as TRUE or 1
    unit: str | None = None  # of a number, which a later table's cells are converted to
    percent_size: float = 0.0  # the nearest power of ten to its mean size, if its cells had a %

    @classmethod
    def from_json(cls, saved: Any) -> "Operand":
        if saved["kind"] not in get_args(Kind):
            raise InputError("the columns of an expression are not described in full")
        return cls(
            str(saved["name"]),
            saved["kind"],
            tuple(float(numbers(code)) for code in saved["missing_codes"]),
            int(saved["two_parts"]),
            tuple(map(str, saved["missing_words"])),
            bool(saved["yes_or_no"]),
            None if saved["unit"] is None else str(saved["unit"]),
            abs(float(numbers(saved["percent_size"]))),
        )

    @property
    def wanted_type(self) -> WantedType:
        """What the column is parsed as, or None if its cells are taken as words."""
        parsed: dict[str, WantedType] = {
            "number": Numbers(unit=self.unit) if self.unit else Numbers,
            "date": Dates,
            "duration": Durations(self.two_parts),
        }
        return parsed.get(self.kind)

    def sized(self, column: str, profile: TableProfile) -> "Operand":
        """Return it with the size of its percentages, if the fitted column has the sign."""
        evidence = profile.evidence.get(column)
        if self.kind != "number" or not (evidence and evidence.percent):
            return self
        values = profile.typed_sample.column(column)
        sizes = np.abs(values[np.isfinite(values) & ~np.isin(values, self.missing_codes)])
        if not sizes.any():
            return self
        return replace(self, percent_size=10.0 ** round(math.log10(sizes.mean())))

    def factor(self, column: str, profile: TableProfile) -> float:
        """Return what brings a later table's cells to the fitted percentages."""
        fitted = NumberEncoder(
            column,
            Numbers,
            missing_codes=self.missing_codes,
            percent=True,
            magnitude=self.percent_size,
        )
        return fitted.adapted(profile).factor

    def _meaning(self, text: str) -> float:
        """Return a number that all the spellings of a word share."""
        if self.yes_or_no and not np.isnan(truth(text)):
            return truth(text)
        return word_code(text)

    def _as_text(self, cells: pa.Array, sql: Sql) -> pl.Series:
        """Return the cells, spelt as the texts that they are compared with.

        A cell such as NA is null, unless the expression asks for that very text.
        """
        texts, which = distinct_texts(cells)
        texts = texts.str.strip_chars()
        if compared := sql.texts_compared_with(self.name):
            spellings = {self._meaning(text): text for text in compared}
            respelt = [
                text if text in compared else spellings.get(self._meaning(text), text)
                for text in texts.to_list()
            ]
            texts = pl.Series(respelt, dtype=pl.String)
        is_gap = is_missing(texts) & (texts.str.to_lowercase() != "none")
        is_gap |= texts.is_in(list(self.missing_words))
        return texts.set(is_gap & ~texts.is_in(sql.texts), None).gather(which)

    def values(self, cells: pa.Array, read_as: ColumnType | None, sql: Sql) -> pl.Series:
        if self.kind == "text":
            return self._as_text(cells, sql)
        if self.kind == "place":
            places = places_in(pl.Series(cells).cast(pl.String))
            return places.select(pl.concat_list(pl.all())).to_series()
        if self.kind == "truth":
            words = as_words(cells)
            truths = {word: truth(word) for word in words.drop_nulls().unique()}
            known = {word: bool(value) for word, value in truths.items() if not np.isnan(value)}
            return words.replace_strict(known, default=None, return_dtype=pl.Boolean)
        assert read_as is not None
        typed = parse_batch(pa.record_batch([cells], [self.name]), {self.name: read_as})[0]
        values = typed.column(self.name).astype(np.float64, copy=False)
        values[np.isin(values, self.missing_codes)] = np.nan
        parsed = pl.Series(values, nan_to_null=True)
        if self.kind == "date":
            return (parsed * DAY_MILLISECONDS).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        return parsed


def _kind_of(read_as: ColumnType | None) -> Kind:
    kinds: dict[type, Kind] = {Numbers: "number", Dates: "date", Durations: "duration"}
    return kinds.get(type(read_as), "text")


def _kinds(sql: Sql, name: str, cells: pa.Array, kind: Kind, declared: Declaration) -> list[Kind]:
    if sql.takes_coordinate_of(name):
        return ["place"]
    if cells.type == pa.bool_():
        return ["truth"]
    if kind == "text":
        answers = set(as_words(cells).drop_nulls()).difference(_missing_labels(declared))
        is_yes_or_no = not any(np.isnan(truth(word)) for word in answers)
        return ["text", "truth"] if is_yes_or_no else ["text"]
    is_numbered = is_text(cells.type) or pa.types.is_integer(cells.type)
    if kind != "number" or not is_numbered or sql.compares_size_of(name):
        return [kind]
    if sql.only_counts(name) and not declared.missing_codes:
        return ["text"]  # An invoice C536379 counts too.
    return ["number", "text"]


def _with_codes(kinds: list[Kind], sql: Sql, name: str, declared: Declaration) -> list[Kind]:
    """Add the reading of labels as their codes. As texts they would sort by the alphabet."""
    if sql.compares_size_of(name):
        return ["number"]
    if sql.texts_compared_with(name) or (sql.texts and not declared.order):
        return [*kinds, "number"]
    return ["number", *kinds]


def _missing_labels(declared: Declaration) -> tuple[str, ...]:
    labels = declared.value_labels or {}
    return tuple(labels[code].strip() for code in declared.missing_codes or () if code in labels)


def readings(
    sql: Sql,
    name: str,
    cells: pa.Array,
    read_as: ColumnType | None,
    declared: Declaration,
    has_codes: bool,
) -> list[Operand]:
    """Return the ways to read a column, the likeliest first."""
    kinds = _kinds(sql, name, cells, _kind_of(read_as), declared)
    if has_codes:
        kinds = _with_codes(kinds, sql, name, declared)
    elif declared.order and kinds[0] == "text" and sql.compares_size_of(name):
        raise sql.error(f"it would compare {name} by the alphabet. List the levels with IN")
    return [
        Operand(
            name,
            kind,
            declared.missing_codes or (),
            read_as.two_parts if isinstance(read_as, Durations) else Durations.two_parts,
            _missing_labels(declared) if kind == "text" else (),
            yes_or_no="truth" in kinds,
            unit=read_as.unit if isinstance(read_as, Numbers) else None,
        )
        for kind in kinds
    ]
