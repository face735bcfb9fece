"""The names of groups, themes and figures, as facts. `render/labels.py` words them."""

from typing import Literal

from covey.notes import Note
from covey.tables.columns.encoders import Encoder
from covey.tables.model.names import Claim


class Label(Note):
    """Any note that stands as the name of a group, a theme or a figure."""


class Phrase(Label):
    """One claim of a name, with what it takes to word it."""

    claim: Claim
    column: str  # as a name shows it
    encoder: Encoder


class ByClaims(Label):
    """A group is named after what sets it apart."""

    phrases: tuple[Phrase, ...]
    noun: str
    opening: tuple[Label, ...] = ()  # what the portraits say of it


class ByKeywords(Label):
    """A group or a theme is named after the words that several people wrote in it."""

    keywords: tuple[str, ...]


class ByNumber(Label):
    """A group has only its number. A negative one is that of the rows in no group."""

    group: int


class LikeGroup(Label):
    """A theme is named after its first group."""

    group: int


class NearAverage(Label):
    """A group stands out in no column."""


class AllRows(Label):
    """There is only one group."""


class Numbered(Label):
    """A name needs a number, since another group or theme has the same."""

    name: Label
    number: int


class ColumnLabel(Label):
    """A total is that of one column, or the count of rows at one level."""

    title: str
    level: str | None


class ColumnFamily(Label):
    """A total is that of several columns, whose titles start alike."""

    titles: tuple[str, ...]


class Interval(Label):
    """An estimate lies between these figures."""

    low: str
    high: str


class NoInterval(Label):
    """An estimate has no interval, for want of rows or of people."""

    cause: Literal["no rows", "few rows", "few people"]
