"""What Lloyd's driver needs of the rows. Stopping, moving and repairs are the same for all."""

from abc import ABC, abstractmethod

from covey.engine.arrays import Array
from covey.engine.kernels.kmeans.lloyd import RunState
from covey.engine.kernels.nearest.layout import Centres
from covey.engine.sources.base import Driver, Source


class Backend(ABC):
    """One run's labels and bounds. The driver moves `centres` in place between its calls."""

    def __init__(
        self, source: Source, centres: Centres, state: RunState, with_labels: bool
    ) -> None:
        self.source, self.centres, self.state = source, centres, state
        self.with_labels = with_labels

    @staticmethod
    @abstractmethod
    def lay_out(source: Source, start: Array, max_iter: int) -> Centres:
        """A copy of `start` (k, d), in the form that this back end searches."""

    @abstractmethod
    def assign(self, may_run_ahead: bool) -> Driver[int]:
        """Give each row to its nearest centre, update `state.sums`, and return `review`'s status.

        If it `may_run_ahead`, it may first take whole iterations that need nothing of the driver.
        """

    @abstractmethod
    def labels(self) -> Array | None:
        """Those of the last assignment; None if the source could not keep them."""

    def close(self) -> None:  # noqa: B027
        """Free what the run has left with the source."""
