"""How a long fit tells its caller what it is doing."""


class Progress:
    """Receives news of a fit, perhaps from several threads. This one ignores it."""

    wants_iterations = False  # Reporting each one slows small fits.

    def stage(self, name: str) -> None:
        """A new part of the work has begun."""

    def iteration(self, number: int, sse: float) -> None:
        """All rows have been labelled once more."""


SILENT = Progress()
