"""What the choice and the encoding of columns have to tell the reader."""

from enum import Enum, auto
from typing import Literal

from covey.notes import Note
from covey.tables.privacy import Value
from covey.tables.units import Unit


class ColumnNote(Note):
    """Any note of this stage."""


# Why a column has its role, or its use.


class Cause(Enum):
    """A reason that needs no further facts."""

    IGNORED = auto()
    NOT_NAMED = auto()
    HELD_OUT = auto()
    ROW_WEIGHT = auto()
    DECLARED = auto()
    IN_CODEBOOK = auto()
    AS_IN_MODEL = auto()
    DESCRIBES = auto()
    CATEGORY_DESCRIBES = auto()
    WEIGHTED = auto()
    WEIGHTLESS = auto()
    EARLIER_LABELS = auto()
    INDEX = auto()
    CONSTANT = auto()
    DATE = auto()
    DATE_BY_NAME = auto()
    DATE_AS_NUMBER = auto()
    YEARS = auto()
    ID_BY_NAME = auto()
    COUNTS_ROWS = auto()
    NUMBERS_ROWS = auto()
    ORDER_TELLS_NOTHING = auto()
    LEADING_ZEROS = auto()
    UNIQUE_WHOLE_NUMBERS = auto()
    UNIQUE_LONG_NUMBERS = auto()
    UNIQUE_WORDS = auto()
    TOO_MANY_VALUES = auto()
    NO_COMMON_LEVEL = auto()
    FEW_VALUES = auto()
    SPARE_VECTOR = auto()
    SPARE_TEXT = auto()
    TEXT_NAMES_GROUPS = auto()


class Because(ColumnNote):
    """The role has one of the plain causes."""

    cause: Cause


class Recognised(ColumnNote):
    """The cells are of the kind that an encoder takes."""

    role: str
    variant: str
    unit: Unit


class PartOf(ColumnNote):
    """The column is one of so many that make a place, a cycle or a series."""

    role: str
    parts: int


# What shows that numbers are labels: the name, the order of the rows, or which rows are alike.
CodeSign = Literal["name", "rows", "likeness", "file"]


class HasLevels(ColumnNote):
    """The column is a category. If its levels are numbers, `shown_by` says how that is known."""

    count: int
    shown_by: CodeSign | None = None


class StoredAs(ColumnNote):
    """The column has a type that covey does not read."""

    stored_type: str


class MostlyEmpty(ColumnNote):
    """Too many cells are empty, or hold a code for a missing value."""

    share: float
    missing_codes: tuple[float, ...]


class SetAside(ColumnNote):
    """An option gave the column a role that is not fitted on."""

    role: str
    option: str


class SurveyWeight(ColumnNote):
    """The column looks like a weight for each respondent."""

    column: str


class FileWeight(ColumnNote):
    """The rows are weighted by the file's own weight. Unless the file names it, that is a guess."""

    column: str
    is_named: bool


class GivesAway(ColumnNote):
    """The column leaks a held-out outcome."""

    outcome: str
    through: Literal["presence", "value", "zero", "order"]


# Why a column has less say than the others, or none.


class Unrelated(ColumnNote):
    """The column depends on no other that is fitted on, or only faintly."""


class Repeats(ColumnNote):
    """The column says almost exactly what these others do."""

    others: tuple[str, ...]


class RepeatedLevel(ColumnNote):
    """The rows at this level are told apart by another column already."""

    level: Value
    counted_in: str


class AskedOfSome(ColumnNote):
    """The column is one of several that are blank in the same rows."""


class BlankIsZero(ColumnNote):
    """A blank is taken for 0."""


# How a column's cells are read.


class MissingCodes(ColumnNote):
    """These numbers stand for no value."""

    codes: tuple[float, ...]


class PooledLevels(ColumnNote):
    """So many levels are too rare for a feature of their own."""

    count: int


class ScaleEnds(ColumnNote):
    """The first and last answers of a scale, with their places on it."""

    first: Value
    first_place: float
    last: Value
    last_place: float


class NonAnswer(ColumnNote):
    """This answer declines to take a place on the scale."""

    answer: Value


class ComparedByWords(ColumnNote):
    """Texts are compared by their own words."""


class EmbeddedBy(ColumnNote):
    """Texts are compared by a sentence model."""

    model: str  # its name, with its revision or checksum


# What becomes of a missing value.


class Filled(ColumnNote):
    """A missing value is replaced in one of the ways that need no further facts."""

    using: Literal["donors", "mean", "no level", "no choice"]


class FilledWithMedian(ColumnNote):
    """A missing number is replaced by the median."""

    median: float
    spread: float
    unit: Unit


class FilledWithLevel(ColumnNote):
    """A missing flag is replaced by its commoner level."""

    level: Value


class NoValue(ColumnNote):
    """A row lacks a value. `column` is None for a vector that is spread over many."""

    column: str | None
    needs: Literal["value", "vector", "text", "known words"] = "value"


class AnyOf(ColumnNote):
    """One at least of these holds."""

    notes: tuple[Note, ...]


# The conditions of a rule.


class InRange(ColumnNote):
    """A number is above one bound and at most another. Either may be absent."""

    column: str
    unit: Unit
    above: float | None
    at_most: float | None


class IsZero(ColumnNote):
    """A number that is never negative is 0."""

    column: str


class AtLevel(ColumnNote):
    """A row is at a level, or is not."""

    column: str
    level: Value
    holds: bool = True


class HasChoice(ColumnNote):
    """A cell of several choices includes this one, or lacks it."""

    column: str
    choice: Value
    holds: bool


class OnSteps(ColumnNote):
    """An answer lies on a stretch of its scale."""

    column: str
    first: Value
    last: Value


# Rolling a log up.


class Derived(ColumnNote):
    """A column was computed by this SQL expression."""

    column: str
    sql: str


class RowsKept(ColumnNote):
    """So many of the rows meet this SQL condition. The others count in nothing."""

    sql: str
    kept: int
    rows: int


class RolledUp(ColumnNote):
    """So many rows of a log became one for each of so many ids."""

    key: str
    rows: int
    ids: int


class Pivoted(ColumnNote):
    """A measure of a log became a series, with a sum or a mean for each period."""

    measure: str
    is_summed: bool
    across: str
    step: str  # what the dates were gathered into, or "none"
    rows_outside: int  # that are in none of the periods


class RowsWithoutId(ColumnNote):
    """So many rows of a log belong to no id."""

    key: str
    rows: int


class MissingInLog(ColumnNote):
    """For each column that has gaps, how many rows were not counted."""

    rows: tuple[tuple[str, int], ...]


class Refunds(ColumnNote):
    """In so many rows of a log this column is negative, and they were taken for refunds."""

    column: str
    rows: int


class StrayDates(ColumnNote):
    """So many of a log's dates lie far from all the others, and were not counted."""

    column: str
    rows: int


class UnitsInLog(ColumnNote):
    """Some cells of a log's column have another unit or currency than the rest."""

    column: str
    other: Note


class LogSpan(ColumnNote):
    """Recency and tenure are counted in this column, which covers so many days."""

    column: str
    days: int


class OtherLogSpan(ColumnNote):
    """The fitted log covered a much longer or shorter time than this one."""

    fitted_days: int


class NotRolledUp(ColumnNote):
    """These columns of a log were left out, each with its reason if it has one."""

    columns: tuple[tuple[str, Note | None], ...]
