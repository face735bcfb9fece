"""What a description has to tell the reader, as facts. `render/findings_notes.py` words them."""

from typing import Literal, TypeVar

from covey.notes import Note
from covey.tables.model.notes import PersonsEdit
from covey.tables.privacy import Value

# What a record holds where the reader gets words: a note, until `render` makes a string of it.
Text = TypeVar("Text", Note, str)


class Caveat(Note):
    """Any note on the answer: how far to trust it, and what else to try."""


class Headline(Caveat):
    """The table has so many groups."""

    k: int
    rows: int
    noun: str = "row"


class Verdict(Caveat):
    """The groups are separate or slices, or there are none."""

    verdict: str
    noun: str


class CutsOnRequest(Caveat):
    """The rows form one cloud, which was cut only because a number of groups was given."""


class LimitsMattered(Caveat):
    """Without the user's limits, the answer would have `k` groups."""

    k: int


class CloseRunnerUp(Caveat):
    """The evidence for `k` groups is about as strong."""

    k: int


class StableGroups(Caveat):
    """Every group comes back with another sample."""

    noun: str


class UnstableGroups(Caveat):
    """These of the `k` groups change with another sample."""

    groups: tuple[int, ...]
    k: int
    noun: str


class ChosenFromRange(Caveat):
    """The evidence favours one of the compared numbers of groups, or none."""

    compared: range
    chosen: int | None
    some_too_small: bool
    best_is_unstable: bool


class StandingInRange(Caveat):
    """One of the compared numbers of groups was chosen, could not be chosen, or neither."""

    chosen: bool
    too_small: bool


class SlicesPossible(Caveat):
    """There is one group, and the method could cut it into a given number."""


class OtherLevels(Caveat):
    """Other levels of the automatic answer are well supported."""

    counts: tuple[int, ...]  # of groups


class UnstableLevel(Caveat):
    """The level with `k` groups is better supported, but does not survive resampling."""

    k: int


class RunnerUp(Caveat):
    """The next best answer has `k` groups. A level gives it, or that k, or neither."""

    k: int
    by_level: bool = False
    by_k: bool = False


class RowsUnplaced(Caveat):
    """Rows got no group, for this reason or else for having too many values missing."""

    rows: int
    reason: Note | None
    noun: str = "row"


class MembersPossible(Caveat):
    """The column has a name for each row, and so could list the groups' members."""

    column: str
    noun: str


class Remark(Note):
    """Any note on the whole table: how it was fitted, described or saved."""


class Projected(Remark):
    """The fit was made on principal components, which hold this share of the variance."""

    components: int
    share: float


class FromSample(Remark):
    """The clusters or their descriptions come from a sample."""

    what: Literal["clusters", "descriptions"]
    rows: int


class FewerClusters(Remark):
    """The rows differ too little for as many clusters as were asked for."""

    found: int
    asked: int


class ColumnWeights(Remark):
    """The user gave some columns a weight."""

    patterns: tuple[tuple[float, tuple[str, ...]], ...]  # each weight, with its columns


class SharedVote(Remark):
    """The columns of each set repeat each other, and so count as one."""

    sets: tuple[tuple[str, ...], ...]


class CountedOnce(Remark):
    """A level of these columns repeats a value of another, and so counts only there."""

    level: Value
    columns: tuple[str, ...]
    counted_in: str


class Outvoting(Remark):
    """Several columns say much the same. With this weight they would count as one."""

    alike: int
    fitted: int
    patterns: tuple[str, ...]
    weight: float


class RowWeightsMissing(Remark):
    """Some rows have no weight."""

    column: str
    rows: int


class RowWeightsAbsent(Remark):
    """The table lacks the column that the fit was weighted by."""

    column: str


class PeopleCounted(Remark):
    """Something has enough rows to be shown, but too few people by these ids."""

    ids: tuple[str, ...]


class EditsMade(Remark):
    """A person merged or split groups after the fit."""

    edits: tuple[PersonsEdit, ...]


class FittedOnOtherRows(Remark):
    """The model was fitted on other rows than those that are described."""


class ComparisonLeftOut(Remark):
    """The fit compared a range of k, which a later report cannot do."""

    compared: range


class NamesKept(Remark):
    """Of the `k` groups, all but the new ones have an earlier model's names."""

    k: int
    new: tuple[int, ...]
    lost: tuple[str, ...]  # the names of the earlier groups that have no match


class LabelsFromBefore(Remark):
    """The table already has labels, so the new ones are in this column."""

    column: str


class Treatment(Note):
    """Any note on what was done to one column's cells."""


class NonNumbers(Treatment):
    """Cells that hold no number were taken as missing."""

    count: int
    first: Note


class InfiniteValues(Treatment):
    """Infinite values were taken as missing."""


class LimitsAsNumbers(Treatment):
    """Cells such as <1 were taken as numbers."""

    count: int


class Filled(Treatment):
    """Missing values were filled."""

    count: float
    estimated: bool  # whether the count is scaled up from a sample
    filling: Note


class Logged(Treatment):
    """The logarithms of a skewed column were fitted on."""


class Clipped(Treatment):
    """Far-off values were clipped."""

    count: float
    estimated: bool
    below: str | None  # the lower bound as a figure, if some values were beyond it
    above: str | None


class Alert(Note):
    """Any warning about a later table, or about its match with an earlier one."""


class InColumn(Alert):
    """A note holds for one column."""

    column: str
    note: Note


class Rescaled(Alert):
    """A column's numbers were multiplied by this, as percentages or fractions."""

    factor: float


class UnseenLevels(Alert):
    """Rows have a category that the fit did not meet."""

    rows: int
    examples: tuple[Value, ...]


class RowsIncomplete(Alert):
    """Rows are too incomplete to get a group."""

    rows: int


class RowsFarOff(Alert):
    """Rows are far from the fitted ones."""

    rows: int


class Shift(Alert):
    """A figure of the later rows differs from that of the fitted rows."""

    figure: Literal["missing", "level", "mean", "spread", "group"]
    subject: str  # a column, a column with its level, or the number of a group
    then: float
    now: float


class Drift(Alert):
    """The later rows differ from the fitted ones."""

    shifts: tuple[Shift, ...]


class NoSharedIds(Alert):
    """No id is in both tables."""

    column: str


class UnknownNames(Alert):
    """The earlier table has names of groups that the model lacks."""


class GroupDivided(Note):
    """A group of one k splits into these groups of the next."""

    group: int
    parts: tuple[int, ...]


class GroupsRedrawn(Note):
    """These groups are new, and come mostly from those of the k before."""

    groups: tuple[int, ...]
    sources: tuple[int, ...]


class GroupsUnchanged(Note):
    """These groups have much the same rows as with the k before."""

    groups: tuple[int, ...]
