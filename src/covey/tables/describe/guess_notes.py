"""What covey decided of some columns unasked, and that could change the answer."""

from covey.notes import Guess


class LikelyOutcome(Guess):
    """These fitted columns have the names of outcomes."""


class LeakFitted(Guess):
    """The codebook has these columns fitted on, though they give a held-out outcome away."""

    outcome: str


class WeightNotApplied(Guess):
    """The column looks like a weight for each row, and is not used as one."""


class WeightApplied(Guess):
    """The column looks like the survey's weight, and is used as one."""


class MixedUnits(Guess):
    """Cells in the other currencies or units were taken as missing."""

    usual: str
    others: tuple[str, ...]
    cells: int


class NumbersAsLabels(Guess):
    """The numbers of these columns were taken for ids or codes, and not for amounts."""

    role: str


class YearsLeftOut(Guess):
    """These columns of years were left out as dates, though they may stand for an age."""


class CodesAsMissing(Guess):
    """In these columns, numbers that stand apart were taken for missing values."""

    codes: tuple[float, ...]


class CategoriesUnused(Guess):
    """These categories only describe the groups, and are a large part of the table."""


class LittleSay(Guess):
    """These columns are unrelated to every other, and so have a small weight or none."""


class NotAskedOfAll(Guess):
    """These columns are blank in the same rows, and so only describe the groups."""


class BlanksAsZeros(Guess):
    """In these columns of amounts, a blank was taken for 0."""


class TakenForCycle(Guess):
    """Nobody declared that this column wraps round."""

    period: float


class TakenForPlace(Guess):
    """These two columns were taken for a place, though "lat" may stand for another word."""


class TakenForWriters(Guess):
    """These columns were taken for people's names or codes, which keeps words out of the fit."""


class LooksLikeLog(Guess):
    """The column is an id that repeats, and the table was not rolled up by it."""
