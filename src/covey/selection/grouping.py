"""A fit together with the evidence for its number of clusters."""

from dataclasses import dataclass, field
from typing import Literal

from covey.methods.base import Fit
from covey.methods.model import Model
from covey.selection.choice import Choice

Verdict = Literal["separate", "slices", "none"]


@dataclass(frozen=True)
class Grouping:
    """What was found, and why."""

    method: str  # a registered one, or "joined mixture"
    fit: Fit[Model] = field(repr=False)
    verdict: Verdict | None = None  # None if it was not looked into
    runner_up: int | None = None
    choice: Choice | None = None  # k-means at each k, against data with no groups
    # Of automatic clustering:
    valley: float | None = None  # the clearest that parts the rows, in standard errors
    support: float | None = None  # the share of all ways to join that gave much the same
    sample_rows: int | None = None

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def n_clusters(self) -> int:
        return self.model.n_clusters
