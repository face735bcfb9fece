"""A fit together with the evidence for its number of clusters."""

from dataclasses import dataclass, field

from covey.engine.methods.base import Fit
from covey.engine.methods.centres import CentreFit
from covey.engine.methods.model import Model
from covey.engine.methods.partition import Partition
from covey.engine.selection.assessment import Verdict
from covey.engine.selection.choice import Choice
from covey.engine.selection.stability import Stability


@dataclass(frozen=True)
class Level:
    """One well-supported grouping. It goes by its number of groups."""

    level: int  # what to ask for it by, which is `n_clusters`
    n_clusters: int
    support: float  # as a share of the best supported level's
    method: str  # the registered one that gave it
    shown: bool  # whether it is the one that was fitted


@dataclass(frozen=True)
class Grouping:
    """What was found, and why."""

    method: str  # a registered one
    fit: Fit[Model] = field(repr=False)
    verdict: Verdict | None = None  # None if it was not looked into
    runner_up: int | None = None  # the number of groups of the next best level
    choice: Choice | None = None  # k-means at each k, against data with no groups
    valley: float | None = None  # the clearest between two of the groups, in standard errors
    stability: Stability | None = field(default=None, repr=False)  # on the sample
    sample_rows: int | None = None
    levels: tuple[Level, ...] = ()  # of automatic clustering
    unbounded_k: int | None = None  # the best supported count, if bounds ruled it out
    close: bool = False  # whether the runner-up is about as well supported
    unstable_k: int | None = None  # the best supported count, if it was passed over as unstable

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def partition(self) -> Partition | None:
        """Return the clusters' sizes and losses, if the method placed centres."""
        return self.fit.partition if isinstance(self.fit, CentreFit) else None

    @property
    def n_clusters(self) -> int:
        return self.model.n_clusters

    @property
    def support(self) -> float | None:
        return next((level.support for level in self.levels if level.shown), None)
