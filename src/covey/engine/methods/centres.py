"""What the methods share that place k centres, and give each row to the nearest."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Fit, Method
from covey.engine.methods.distance_loss import measure
from covey.engine.methods.model import Model
from covey.engine.methods.partition import Partition
from covey.engine.methods.registry import METRICS
from covey.engine.neighbours.metrics import distances_under, labeller
from covey.engine.neighbours.nearest_centre import nearest_labeller
from covey.engine.progress import Iteration
from covey.engine.sources.base import RowFunction, Source
from covey.engine.sources.memory import MemorySource
from covey.engine.stored import numbers
from covey.errors import InputError


@dataclass(frozen=True)
class NearestCentre(Model):
    kind = "centres"
    metrics: ClassVar[tuple[str, ...]] = METRICS
    points: Array  # (k, d) float32 or float64
    metric: str = "euclidean"

    def __post_init__(self) -> None:
        self._require_metric(self.metrics)
        if not (self.points.ndim == 2 and self.points.size and np.isfinite(self.points).all()):
            raise InputError("The centres must be finite numbers, a row for each cluster.")

    @property
    def centres(self) -> Array:
        return self.points

    @property
    def n_clusters(self) -> int:
        return len(self.points)

    @property
    def n_columns(self) -> int:
        return self.points.shape[1]

    def _labeller(self, source: Source) -> RowFunction:
        if self.metric == "euclidean" or source.spherical:
            return nearest_labeller(source, self.points)
        return labeller(self.points, self.metric)

    def distances(self, source: Source) -> Array:
        """Return the (n, k) distances from each row to each centre."""
        self.require_columns(source.n_columns)
        return distances_under(source, self.points, self.metric)

    def loss(self, source: Source) -> float:
        self.require_columns(source.n_columns)
        return measure(source, self.points, self.metric).loss

    def fields(self) -> dict[str, Any]:
        return {"centres": self.points, "metric": self.metric}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        return cls(numbers(fields["centres"], None, None), fields["metric"])


@dataclass(frozen=True, kw_only=True)
class CentreFit(Fit[NearestCentre]):
    """A fit that knows each cluster's size and loss."""

    partition: Partition
    history: tuple[Iteration, ...] = ()  # if the method was asked to keep it
    sample: Source | None = None  # what was trained on, if the fit can be continued from that

    def trimmed(self) -> Self:
        partition = replace(self.partition, labels=None)
        return replace(self, labels=None, partition=partition, sample=None)


class CentreMethod(Method[CentreFit]):
    """It can fit one k from the last, which is what makes choosing k quick."""

    model_type: ClassVar[type[Model]] = NearestCentre
    range_rows: ClassVar[int]  # how many rows a range of k is searched on
    metric: str

    @property
    def least_squares(self) -> bool:
        """Return whether the loss is the sum of squared Euclidean distances."""
        return False

    def view(self, source: Source) -> Source:
        """Return the rows as the method compares them."""
        return source

    @abstractmethod
    def grow(
        self, rows: MemorySource, last: Partition | None, k: int, generator: np.random.Generator
    ) -> Partition:
        """Return a good partition with k centres, from one with at least half as many."""

    @abstractmethod
    def converge(
        self, source: Source, starts: Sequence[Array], fully: bool = False
    ) -> list[Partition]:
        """Return for each start a partition of all rows that is no worse than the start."""

    def model_of(self, found: Partition) -> NearestCentre:
        return NearestCentre(found.centres, self.metric)

    def fit_of(self, found: Partition) -> CentreFit:
        return CentreFit(self.model_of(found), found.trained_rows, found.labels, partition=found)
