"""The one channel by which long work tells its caller what it is doing."""

from dataclasses import dataclass

from covey.engine.arrays import Array


@dataclass(frozen=True)
class Iteration:
    """Where an iterative fit stands after a pass over all rows."""

    centres: Array  # (k, d)
    loss: float  # what the method minimises
    last: bool = False  # whether the run ends here

    @property
    def sse(self) -> float:
        """The loss, by its name in k-means."""
        return self.loss


class Progress:
    """Receives news of a fit, perhaps from several threads. This one ignores it."""

    wants_iterations = False  # Reporting each one slows small fits.

    def stage(self, name: str) -> None:
        """A new part of the work has begun."""

    def iteration(self, iteration: Iteration) -> None:
        """All rows have been labelled once more."""

    def expect(self, rows: int) -> None:
        """From now on a pass has this many rows."""

    def rows(self, count: int) -> None:
        """So many more rows of a file have been worked on."""


SILENT = Progress()


class History(Progress):
    """Keeps the iterations."""

    wants_iterations = True

    def __init__(self) -> None:
        self.iterations: list[Iteration] = []

    def iteration(self, iteration: Iteration) -> None:
        self.iterations.append(iteration)
