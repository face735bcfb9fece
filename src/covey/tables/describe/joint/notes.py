"""What places, cycles and series have to tell the reader, and what they put in groups' names."""

from covey.notes import Note
from covey.tables.describe.label_notes import Label


class JointNote(Note):
    """Any note of this package that is a whole sentence."""


class Placeholders(JointNote):
    """So many rows are at exactly 0, 0, and were taken to have no place."""

    place: str
    rows: int
    estimated: bool  # from a sample


class LookSwapped(JointNote):
    """These rows lie far off, but would lie among the others if their coordinates were swapped."""

    place: str
    rows: int
    estimated: bool
    example: int  # the number of one of them


class AllLookSwapped(JointNote):
    """Most rows lie in Antarctica, and would not if their coordinates were swapped."""

    latitude: str
    longitude: str


class BeyondOneTurn(JointNote):
    """A few values of a cycle lie outside one turn, and so may be codes for no value."""

    column: str
    period: float


class FittedAlone(JointNote):
    """The table has other numbers, such as the `example`, but they only describe the groups."""

    kind: str  # "place" or "series"
    example: str


class RadiusWithoutUnit(JointNote):
    """A radius for places was given as a plain number, which comes to so many km."""

    parameter: str
    value: float
    km: float


class LooksLikePanel(JointNote):
    """The table has a row for each id and period, and no series was made of them."""

    key: str
    when: str


class LevelCounts(JointNote):
    """The shapes of a series differ only by noise, so its level is fitted on unasked."""


class ByShapeAlone(JointNote):
    """The level of a series only describes the groups."""


class MostlyZeros(JointNote):
    """This share of a series' values is 0, so a row's shape tells little but when it was active."""

    share: float


class HeldToPeriods(JointNote):
    """A series that is mostly zeros was allowed at most so many groups, and would have had more."""

    most: int
    unbounded: int


class JointLabel(Label):
    """Any phrase of this package."""


class InAreas(JointLabel):
    """A group lies in these towns or regions, each of which enough of its people are in."""

    areas: tuple[str, ...]
    has_others: bool  # whether a good part of it lies elsewhere
    side: str = ""  # of the compass, which tells it from other groups in the same areas


class AroundPlace(JointLabel):
    """A group's mean place, in degrees."""

    latitude: float
    longitude: float
    decimals: int


class OfPlace(JointLabel):
    """One of several places of a row, such as where a trip began."""

    title: str
    where: Label


class AroundValue(JointLabel):
    """A group gathers at this value of a cycle."""

    title: str
    value: float
    period: float
    word: str | None  # the nearest month, weekday or point of the compass, if the table has words


class Shape(JointLabel):
    """The outline of a group's curve. With neither a trend nor a peak, it is steady."""

    stem: str = ""  # what is measured, if there are several series
    trend: int = 0  # 1 if it rises, and -1 if it falls
    peak: str | None = None  # the period or the season
    is_dip: bool = False  # whether the peak points down
    # These tell it from groups whose outline is otherwise the same.
    change: float | None = None  # over the whole series, as a share of the average
    height: float | None = None  # of the peak above the average, likewise
    rank: int = 0  # 1 if its peak is the most marked of theirs, and -1 if it is the least
    stronger: str | None = None  # the period or the season in which it is above those groups
