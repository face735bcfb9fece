"""How a long fit tells its caller what it is doing."""

from covey.algorithms.lloyd import Iteration


class Progress:
    """Receives news of a fit, perhaps from several threads. This one ignores it."""

    wants_iterations = False  # Reporting each one slows small fits.

    def stage(self, name: str) -> None:
        """A new part of the work has begun."""

    def iteration(self, number: int, iteration: Iteration) -> None:
        """All rows have been labelled once more."""

    def expect(self, rows: int) -> None:
        """From now on a pass has this many rows."""

    def rows(self, count: int) -> None:
        """So many more rows of a file have been worked on."""


SILENT = Progress()
