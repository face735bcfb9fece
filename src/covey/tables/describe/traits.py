"""What sets a group apart from the table as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.tables.describe.findings import Trait
from covey.tables.describe.profile import NOTABLE, OTHER_LEVELS, Line


@dataclass(frozen=True)
class Contrasts:
    """Some lines of the profile, searched group by group."""

    k: int
    lines: list[Line]

    def _stacked(self, figures: list[Array]) -> Array:
        """Return the figures (k, lines), made smaller where under half of the rows have a value.

        A question that was put to few says little of a whole group.
        """
        reach = np.minimum(1, [2 * line.known for line in self.lines])
        return np.reshape(figures, (len(self.lines), self.k)).T * reach

    @cached_property
    def _deviations(self) -> Array:
        return self._stacked([line.deviations for line in self.lines])

    @cached_property
    def _scores(self) -> Array:
        return self._stacked([line.scores for line in self.lines])

    def _largest_first(self, gaps: Array, least: float) -> Iterator[Line]:
        """Yield lines by their gaps. Of a category, only a level that the group has is telling."""
        for at in np.argsort(-np.abs(gaps).round(9), stable=True):
            line = self.lines[at]
            if abs(gaps[at]) < least:
                return
            two_sided = line.level is None or line.encoder.yes_or_no
            if two_sided or (gaps[at] > 0 and line.level != OTHER_LEVELS):
                yield line

    def telling(self, group: int, most: int, least: float = NOTABLE) -> list[Line]:
        """Return the lines in which the group is furthest from all rows, one for a column."""
        chosen: dict[str, Line] = {}
        for line in self._largest_first(self._deviations[group], least):
            if line.marks[group]:
                chosen.setdefault(line.column, line)
            if len(chosen) == most:
                break
        return list(chosen.values())

    def parting(self, group: int, other: int) -> Iterator[Line]:
        """Yield the lines, from the one in which two groups differ most."""
        return self._largest_first(self._scores[group] - self._scores[other], 0)


def trait(line: Line, group: int) -> Trait:
    medians = line.medians_shown[group], line.medians_shown[-1]
    return Trait(
        line.column,
        line.level,
        float(line.values[group]),
        float(line.values[-1]),
        line.label,
        line.shown[group],
        line.shown[-1],
        line.use == "fitted",
        int(line.people[group]),
        line.marks[group],
        medians if np.isfinite(line.medians[group]) else None,
    )
