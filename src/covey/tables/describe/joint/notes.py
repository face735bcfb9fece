"""What places, cycles and series have to tell the reader, and what they put in groups' names."""

from covey.notes import Note
from covey.tables.describe.notes import Label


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


class ByPlaceAlone(JointNote):
    """The table has other numbers, such as the `example`, but they only describe the groups."""

    example: str


class ByShapeAlone(JointNote):
    """The level of a series only describes the groups."""


class TakenForCycle(JointNote):
    """Nobody declared that this column wraps round."""

    column: str
    period: float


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
