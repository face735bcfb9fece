"""What an analysis found. Groups are numbered from 0, and rows from 1.

A field of the type `Text` holds a note, until `render` makes a string of it. A record with a value
from the table, or with a figure that may be of a few rows, counts the `people` behind it.
"""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, Self

from covey.engine.arrays import Array
from covey.tables.describe.comparison import Alternatives, Comparison
from covey.tables.describe.label_notes import NoInterval
from covey.tables.describe.notes import Text
from covey.tables.describe.portraits import Portrait
from covey.tables.describe.profile import Profile
from covey.tables.privacy import Detail, Personal, shareable, too_few

if TYPE_CHECKING:
    from covey.engine.selection.choice import Choice
    from covey.engine.selection.grouping import Level


@dataclass(frozen=True)
class Trait(Detail):
    """A group's mean in the table's own units or, with a `level`, the share of rows at it."""

    column: str
    level: str | None
    value: float
    overall: float
    label: str  # "income", or "sex: female"
    shown: str  # `value` as text: "52,247" or "63%"
    overall_shown: str
    fitted: bool  # False for a column that only describes the groups
    people: int
    mark: float = 0.0  # as the profile's line has it
    medians: tuple[str, str] | None = None  # of the group and of all rows, as text


@dataclass(frozen=True)
class Row(Detail):
    """One row of the table."""

    number: int
    cells: dict[str, str]  # a few of them, as they were written
    people: int = 1


@dataclass(frozen=True)
class Keyword(Detail):
    """A word or phrase that several rows have."""

    text: str
    share: float  # of the group's rows that have it
    overall: float  # of all rows
    people: int  # who wrote it, in the whole table


@dataclass(frozen=True)
class Theme(Generic[Text]):
    """Groups that are alike, where there are too many to read one by one."""

    name: Text
    groups: list[int]
    size: int
    keywords: list[Keyword]


@dataclass(frozen=True)
class Match(Personal):
    """How the groups line up with a held-out column of many levels."""

    column: str
    levels: int
    agreement: float  # the adjusted Rand index
    commonest: list[str | None]  # each group's level; None if only a few of its rows share one
    shares: list[float]  # of each group's rows that are at it
    people: list[int]  # behind those rows

    def shareable(self) -> Self:
        commonest = list(self.commonest)
        shares = list(self.shares)
        for group, people in enumerate(self.people):
            if too_few(people):
                commonest[group] = None
                shares[group] = math.nan
        return replace(self, commonest=commonest, shares=shares)


@dataclass(frozen=True)
class Group(Personal, Generic[Text]):
    """One of the groups in `Findings`.

    Attributes
    ----------
    size : int
        Its rows.
    people : int
        Fewer than its rows, if a repeated id shows that some of those share a person.
    share : float
        Of the rows that could be placed, by weight if they have one.
    traits : list
        What sets it apart: the columns in its name, and a few more.
    typical : list
        The rows nearest its mean, each with its `number` and a few `cells`.
    stability : float or None
        Its mean Jaccard overlap with its match, over refits on resamples.
    keywords, central : list
        Of texts: the most telling words first, and a few of the texts.
    members : list of str
        The names of its rows, most typical first, if `members` gave their column.
    name_fits : bool
        False if covey gave the name earlier, and the figures now belie it.
    """

    number: int
    name: Text
    size: int
    people: int
    share: float
    traits: list[Trait]
    typical: list[Row]
    centre: list[float | str | None] = field(default_factory=list, repr=False)
    stability: float | None = None
    stability_reading: str | None = None  # which `render` makes of the stability
    keywords: list[Keyword] = field(default_factory=list)
    central: list[Row] = field(default_factory=list)
    members: list[str] = field(default_factory=list, repr=False)
    name_fits: bool = True

    def shareable(self) -> Self:
        """Withhold what would give a person away. The groups of a result have been through this.

        Returns
        -------
        Group
            A copy without the parts that too few people are behind.
        """
        return replace(
            self,
            traits=shareable(self.traits),
            typical=shareable(self.typical),
            centre=[] if too_few(self.people) else self.centre,
            keywords=shareable(self.keywords),
            central=shareable(self.central),
        )


@dataclass(frozen=True)
class Estimate(Personal, Generic[Text]):
    """A mean or a share with its 95% interval. A figure is NaN where there are too few rows."""

    count: int  # rows whose outcome is known
    value: float
    low: float
    high: float
    shown: str  # "62%" or "1,234"
    interval_shown: Text  # "57% to 67%"
    people: int

    def shareable(self) -> Self:
        if not self.count or not too_few(self.people):
            return self
        # Findings pass the gate before they are put in words, so the text is a note.
        why: Any = NoInterval("few rows" if too_few(self.count) else "few people")
        nan = math.nan
        return replace(self, value=nan, low=nan, high=nan, shown="n/a", interval_shown=why)


@dataclass(frozen=True)
class Outcome(Generic[Text]):
    """A held-out column's mean or, with a `level`, the share (0 to 1) of rows at that level."""

    column: str
    level: str | None
    label: str
    groups: list[Estimate[Text]]
    overall: Estimate[Text]
    yes_or_no: bool = False  # whether the level is the "yes" of a flag


@dataclass(frozen=True)
class Rule(Detail, Generic[Text]):
    """The rows that meet some conditions are mostly in one group."""

    group: int
    conditions: list[Text]  # all of which hold, such as "Income > 52,000"
    coverage: float  # the share of all rows that meet them
    precision: float  # the share of those that are in the group
    people: int  # who meet them


@dataclass(frozen=True)
class Rules(Generic[Text]):
    """Every row meets exactly one of them. Accuracy is the lower of held-out and all rows'."""

    rules: list[Rule[Text]]
    accuracy: float
    best_column: str
    best_column_accuracy: float  # of thresholds on that column alone
    baseline: float  # of putting every row in the largest group


@dataclass(frozen=True)
class Amount(Personal, Generic[Text]):
    """A total, and how it is shared among the groups. Any rest belongs to the noise."""

    label: Text
    columns: list[str]  # that were added up
    level: str | None  # if the total is the number of rows at this level
    shares: list[float]  # (k,)
    rows: list[int]  # (k,) that each share was worked out from
    sampled: bool
    people: list[int]  # (k,) behind those rows

    def shareable(self) -> Self:
        shares = [
            math.nan if people and too_few(people) else share
            for share, people in zip(self.shares, self.people, strict=True)
        ]
        return replace(self, shares=shares)

    @property
    def rest(self) -> float:
        """The share of the rows that are in no group."""
        return abs(round(1 - sum(self.shares), 12))


@dataclass(frozen=True)
class Sample:
    """A few thousand rows at most, drawn fairly, as they were fitted on."""

    rows: Array  # (n, d)
    labels: Array  # (n,)
    features: list[str]  # (d,)


@dataclass(frozen=True)
class ColumnUse(Generic[Text]):
    """What became of one column."""

    name: str
    # number, flag, category, id, date, text, constant or mostly empty; or "not read"
    role: str
    fitted: bool
    reason: Text  # why it has that role, or was left out
    treatment: list[Text]  # such as "24 missing, filled with 51,382", "logged, being skewed"
    title: str  # what a reader is shown for it
    label: str | None = None  # in full, if the file or a codebook gives one
    weight: float = 0.0  # in the fit, where the usual one is 1
    weight_reason: Text | None = None  # None if the weight is the usual one, or it is not fitted on


@dataclass(frozen=True)
class Outlier(Personal):
    """A value that was clipped for fitting."""

    row: int
    column: str
    shown: str
    people: int = 1

    def shareable(self) -> Self:
        return replace(self, shown="") if too_few(self.people) else self


@dataclass(frozen=True)
class Findings(Generic[Text]):
    """All that the report shows, as data.

    Attributes
    ----------
    verdict : str or None
        "separate", "slices" or "none"; None if it was not looked into.
    headline : str
        Such as "3 groups in 344 rows."
    meaning, advice, notes : list of str
        The verdict and other caveats in plain words; other answers, with the options that give
        them; and notes on reading, preparing and fitting.
    guesses : list of str
        The few guesses about columns that could change the answer, each with the option that
        settles it.
    groups : list of Group
        By their numbers.
    outcomes : list
        Each held-out column's mean or share in each group, with a 95% interval.
    columns : list
        Every column's role and weight, the reasons for them, and its treatment, in the table's
        order.
    fitted : list of str
        The columns that were fitted on.
    levels : tuple
        Of an automatic answer, from the broadest.
    rules : object or None
        Rules of thumb for the groups. None for one group, or without a report.
    choice : Choice or None
        The evidence for each number of groups.
    explained : float
        The share of the variance that lies between the groups.
    command : str
        Repeats the analysis.
    """

    table: str  # its name, safe to show
    rows: int  # all data rows
    unplaced: int  # rows too incomplete to be given a group
    noise: int  # rows that the method puts in no group
    noise_people: int  # behind those rows
    method: str
    verdict: str | None
    headline: Text
    meaning: list[Text]
    runner_up: int | None
    levels: "tuple[Level, ...]"
    groups: list[Group[Text]]
    outcomes: list[Outcome[Text]]
    columns: list[ColumnUse[Text]]
    fitted: list[str]
    sse: float | None  # of k-means, in the units that were fitted on
    explained: float
    outliers: list[Outlier]  # the farthest few
    outlier_rows: int  # rows with a clipped value
    duplicates: int | None  # rows that repeat an earlier one; None if there are too many to check
    described_rows: int  # how many rows the names, rules and typical rows rest on
    notes: list[Text]
    scaled: bool
    seed: int
    version: str
    command: str
    profile: Profile
    sample: Sample
    rules: Rules[Text] | None
    choice: "Choice | None"
    model_file: str = "model.json"  # its name, without the folder
    show_rows: bool = False  # whether the report quotes cells
    directional: bool = False  # whether the rows were texts or vectors, compared by direction
    text: str | None = None  # the column that keywords come from
    themes: list[Theme[Text]] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)
    amounts: list[Amount[Text]] = field(default_factory=list)  # the most important first
    guesses: list[Text] = field(default_factory=list)
    advice: list[Text] = field(default_factory=list)
    title: str | None = None
    noun: str = "row"  # what a row is, such as "customer"
    row_weight: str | None = None  # the column that shares and averages are weighted by
    per: str | None = None  # the id that a log was rolled up by
    members: str | None = None  # the column that lists the groups' members
    portraits: list[Portrait] = field(default_factory=list)
    alternatives: Alternatives[Text] | None = None  # the other numbers of groups in a range

    @property
    def k(self) -> int:
        """The number of groups."""
        return len(self.groups)

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each group."""
        return [group.size for group in self.groups]

    @property
    def centres(self) -> list[list[float | str | None]]:
        """Each group's means in the fitted columns; of a category, its commonest level."""
        return [group.centre for group in self.groups]

    @property
    def noise_share(self) -> float:
        """The share of the rows that the method put in no group."""
        if not self.noise:
            return 0.0
        return max(0.0, 1 - sum(group.share for group in self.groups))

    @property
    def comparison(self) -> Comparison[Text] | None:
        """These findings beside those of each other k, if a range was given."""
        return Comparison(self, self.alternatives) if self.alternatives else None

    def title_of(self, column: str) -> str:
        """Return what a reader is shown for a column.

        Parameters
        ----------
        column : str
            Its name in the table.

        Returns
        -------
        str
            Its label if it has one, and otherwise its name.
        """
        return next((use.title for use in self.columns if use.name == column), column)

    @property
    def column_weights(self) -> dict[str, float]:
        """The weight of each column that was fitted on."""
        return {use.name: use.weight for use in self.columns if use.fitted}

    @property
    def left_out(self) -> dict[str, Text]:
        """Each column that was not fitted on, with the reason."""
        return {use.name: use.reason for use in self.columns if not use.fitted}
