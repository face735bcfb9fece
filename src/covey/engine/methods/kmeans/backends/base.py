"""The arithmetic that k-means does on rows. The drivers decide, on any hardware."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.kmeans.lloyd import RunState, new_state
from covey.engine.kernels.nearest.layout import Centres
from covey.engine.methods.kmeans.seeding import Seeder
from covey.engine.sources.base import Block, Driver, RowFunction, Source


@dataclass(frozen=True)
class Stopping:
    """A run converges when an iteration is within both tolerances."""

    max_iter: int
    tol: float = np.inf  # squared movement of all centres, over the columns' mean variance
    least_gain: float = np.inf  # the share of the SSE that the movement saved
    few_passes: bool = False  # whether it is expected to end too soon for bounds to pay
    repairs: int = 0  # further iterations, if it would otherwise end with an empty cluster


class Run(ABC):
    """One run of Lloyd's algorithm. The driver moves `centres` in place between its calls."""

    def __init__(
        self,
        source: Source,
        start: Array,
        stopping: Stopping,
        prior: Array | None,
        with_labels: bool,
    ) -> None:
        self.source = source
        self.with_labels = with_labels
        self.centres = self._lay_out(start, stopping.max_iter)
        limits = stopping.max_iter, stopping.tol, stopping.least_gain
        self.state: RunState = new_state(
            self.centres.exact, prior, source.single, source.spherical, *limits
        )
        self._prepare()

    @abstractmethod
    def _lay_out(self, start: Array, max_iter: int) -> Centres:
        """Return a copy of `start` (k, d), in the form that this run searches."""

    def _prepare(self) -> None:  # noqa: B027
        """Make whatever is kept from pass to pass."""

    @abstractmethod
    def assign(self, may_run_ahead: bool) -> Driver[int]:
        """Give each row to its nearest centre, update `state.sums`, and return `review`'s status.

        If it `may_run_ahead`, it may first take whole iterations that need nothing of the driver.
        """

    @abstractmethod
    def labels(self) -> Array | None:
        """Return those of the last assignment, or None if they were not kept."""

    def close(self) -> None:  # noqa: B027
        """Free what the run has left with the source."""


class TwoNearest(NamedTuple):
    """How to find each row's label, and its distances to that centre and to the next nearest."""

    find: Callable[[Block], tuple[Array, Array, Array]]
    scale: float  # The distances are multiplied by it, so that their squares cannot overflow.


@dataclass(frozen=True)
class Backend(ABC):
    """It compares the rows of one source with centres, which are (k, d) arrays."""

    source: Source

    @staticmethod
    @abstractmethod
    def accepts(source: Source) -> bool:
        """Return whether it can reach these rows."""

    @abstractmethod
    def seeder(self, k: int) -> Seeder:
        """Return greedy k-means++ on the rows, which are a sample in memory."""

    @abstractmethod
    def run(self, start: Array, stopping: Stopping, prior: Array | None, with_labels: bool) -> Run:
        """Return a run that has made no pass yet."""

    @abstractmethod
    def two_nearest(self, centres: Array) -> TwoNearest:
        """Return the search that tells how useful each centre is."""

    @abstractmethod
    def nearest(
        self, centres: Array, labels: Array | None
    ) -> Callable[[Block], tuple[Array, Array]]:
        """Return a function that gives a block's labels, and its distances in any one unit.

        It may use the `labels` of all rows, if they are known.
        """

    @abstractmethod
    def labeller(self, centres: Array) -> RowFunction:
        """Return a function that writes the nearest centre; the lowest label where several tie."""

    @abstractmethod
    def loss(self, centres: Array) -> float:
        """Return the weighted squared, or cosine, distances to the nearest centres."""

    def labels(self, centres: Array) -> Array:
        return self.source.map_rows(self.labeller(centres), np.int32)
