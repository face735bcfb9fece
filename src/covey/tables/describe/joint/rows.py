"""The sampled rows that have a value in one place, cycle or series, group by group."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.people import People
from covey.tables.columns.plan import Plan
from covey.tables.describe.headcount import Headcount
from covey.tables.describe.label_notes import ByNumber, Label
from covey.tables.describe.profile import Line, Use
from covey.tables.model.labels import noise_last


@dataclass(frozen=True)
class JointRows:
    """An array with an entry for each group has a last one for all rows, as in the profile."""

    k: int
    values: Array  # (n, d)
    labels: Array  # (n,) in which the noise is k
    weights: Array  # (n,)
    positions: Array  # (n,) in the profile's sample
    everybody: People
    use: Use
    is_alone: bool  # whether nothing of another kind is fitted on
    is_first: bool  # of the fitted columns

    @classmethod
    def of(cls, plan: Plan, headcount: Headcount, column: Encoder, values: Array) -> Self:
        """`values` (m, d) are those of every sampled row."""
        examples = headcount.examples
        weights = examples.weights if len(examples.weights) else np.ones(len(examples.labels))
        kept = np.isfinite(values[examples.positions, 0]) & (weights > 0)
        positions = examples.positions[kept]
        labels = noise_last(examples.labels[kept], headcount.k)
        fitted = plan.preparation.encoding.columns
        use: Use = "fitted" if column in fitted else "describing"
        if column in plan.outcomes.columns:
            use = "held out"
        is_alone = all(type(each) is type(column) for each in fitted)
        return cls(
            headcount.k,
            values[positions],
            labels,
            weights[kept],
            positions,
            headcount.people,
            use,
            is_alone,
            is_first=plan.fitted[0] in (part.name for part in column.parts),
        )

    @cached_property
    def members(self) -> list[Array]:
        """(k + 1,) the positions among these rows."""
        order = self.labels.argsort(stable=True)
        ends = np.bincount(self.labels, minlength=self.k).cumsum()
        return [*np.split(order, ends)[: self.k], order]

    def count(self, members: Array) -> int:
        """Return how many people are behind some of these rows."""
        return self.everybody.count(self.positions[members])

    @cached_property
    def _people_with_noise(self) -> Array:
        counts = self.everybody.count_by_group(self.labels, self.k + 1, self.positions)
        return np.append(counts, self.count(self.members[-1]))

    @property
    def people(self) -> Array:
        """(k + 1,)"""
        return np.delete(self._people_with_noise, self.k)

    def means(self, values: Array) -> Array:
        """Return (k + 1, f) the means of some values (n, f), or NaN for a group without rows."""
        means = np.full((self.k + 1, values.shape[1]), np.nan)
        for mean, own in zip(means, self.members, strict=True):
            if len(own):
                mean[:] = np.average(values[own], axis=0, weights=self.weights[own])
        return means

    def quartiles(self, values: Array) -> Array:
        """Return (2, k + 1, f) the values between which half of each group lies."""
        quartiles = np.full((2, self.k + 1, values.shape[1]), np.nan)
        for group, own in enumerate(self.members):
            if len(own):
                quartiles[:, group] = np.quantile(
                    values[own], [0.25, 0.75], 0, weights=self.weights[own], method="inverted_cdf"
                )
        return quartiles

    def without_phrases(self) -> list[Label | None]:
        """Return what opens the name of a group that has no phrase, such as one of a few people.

        Where nothing else is fitted on, it would otherwise be said to be near the average.
        """
        is_only_name = self.is_alone and self.is_first
        return [ByNumber(group) if is_only_name else None for group in range(self.k)]

    def line(self, encoder: Encoder, values: Array, spread: float) -> Line:
        """Return a line of the profile in which no figure (k + 1,) is high or low."""
        profile = self.everybody.profile
        return Line(
            encoder,
            None,
            self.use,
            values,
            medians=np.full(self.k + 1, np.nan),
            rows=np.array(list(map(len, self.members))),
            people=self._people_with_noise,
            weights=np.array([self.weights[own].sum() for own in self.members]),
            scores=np.zeros(self.k),
            deviations=np.zeros(self.k),
            spread=spread,
            from_zero=False,
            sampled=profile.sample.num_rows < profile.n_rows,
        )
