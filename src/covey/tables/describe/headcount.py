"""How many people are behind each group's figures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.tables.columns.people import People
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.model.labels import noise_last


@dataclass(frozen=True)
class Headcount:
    """Counts people among the sampled rows that could be placed.

    Where rows share people, a table may have more of them than its sample shows. That errs on the
    side of withholding.
    """

    people: People
    examples: LabelledSample
    k: int

    def among(self, members: Array) -> int:
        """Return how many people are behind some examples, given by position or as a mask."""
        return self.people.count(self.examples.positions[members])

    def _in_sample(self, members: Array) -> Array:
        groups = noise_last(self.examples.labels[members], self.k)
        counts = self.people.count_by_group(groups, self.k + 1, self.examples.positions[members])
        return np.append(counts, self.among(members))

    @cached_property
    def _of_all_examples(self) -> Array:
        return self._in_sample(np.arange(len(self.examples.labels)))

    def behind(self, rows: Array, values: Array | None = None) -> Array:
        """Return (k + 2,) the people in each group, then in the noise, and last in all.

        `rows` (k + 1,) are counted in the table, for each group and the noise. With a feature's
        `values` in the examples, only those that have one are counted.
        """
        rows = np.append(rows, rows.sum())
        if not self.people.share_rows:
            return rows
        if values is None or np.isfinite(values).all():
            seen = self._of_all_examples
        else:
            seen = self._in_sample(np.isfinite(values))
        # Rows that the sample missed still belong to somebody.
        return np.minimum(rows, np.maximum(seen, 1))
