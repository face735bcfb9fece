"""How well each candidate grouping is supported: real groups are found alike by unlike methods."""

from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.engine.scores.rand_index import rand_indices
from covey.engine.scores.silhouettes import silhouettes
from covey.engine.selection import constants
from covey.engine.selection.families import BOUNDED_KMEANS, Candidate
from covey.engine.selection.sample import SamplePoints

_BY_GAPS = ("joined mixture", "hdbscan")
# These only rework another family's groups, or noise makes them poor witnesses.
_NO_WITNESS = (*_BY_GAPS, BOUNDED_KMEANS)


class Ballot:
    """Candidates, and how much each is like every other."""

    def __init__(self, candidates: list[Candidate], points: SamplePoints) -> None:
        self.candidates, self.counts = candidates, np.array([each.k for each in candidates])
        some = points.telling[: int(constants.SAMPLE_ROWS) // 3]
        self.likeness = rand_indices([each.labels[some] for each in candidates]).clip(0)
        some = some[: int(constants.SAMPLE_ROWS) // 6]
        labellings = [each.labels[some] for each in candidates]
        self.silhouettes = silhouettes(points.rows[some], labellings).mean(axis=1)
        witnesses = {each.witness: each for each in candidates if each.family not in _NO_WITNESS}
        # For each witness, (f, m): which candidates are its own, and on which it may be heard.
        own = [[each.witness == name for each in candidates] for name in witnesses]
        self._own = np.array(own) & (self.counts > 1)
        others = [[each.origin != one.origin for each in candidates] for one in witnesses.values()]
        self._heard = np.array(others) & self._own.any(axis=1, keepdims=True)

    def votes_of(self, family: str) -> Array:
        """For each candidate, the share of the family's tries that gave much the same."""
        votes = np.array([each.votes * (each.family == family) for each in self.candidates])
        return self.likeness**constants.LIKENESS_POWER @ votes / max(votes.sum(), 1)

    def agreement(self, may_abstain: bool = False) -> Array:
        """For each candidate, how near unrelated families come to it at their best, on average.

        A graph cannot join what it does not connect, so a family `may_abstain` below its least k.
        """
        best = np.array([self.likeness[:, own].max(axis=1, initial=0) for own in self._own])
        least = np.where(self._own, self.counts, np.inf).min(axis=1, keepdims=True)
        heard = self._heard & (self.counts >= least) if may_abstain else self._heard
        return (best * heard).sum(axis=0) / np.maximum(heard.sum(axis=0), 1)

    @cached_property
    def backing(self) -> Array:
        """What agreement is multiplied by, with powers that are fitted on the design tables.

        If few tries come close, a match is one in many arbitrary cuts. And of two groupings that
        all agree on, the more compact is the more telling.
        """
        shares = self._own / np.maximum(self._own.sum(axis=1, keepdims=True), 1)
        votes = shares @ self.likeness**constants.LIKENESS_POWER
        close = (votes * self._heard).sum(axis=0) / np.maximum(self._heard.sum(axis=0), 1)
        power = constants.COMPACTNESS_POWER
        return close ** (1 / power) * (1 + self.silhouettes) ** power

    @cached_property
    def support(self) -> Array:
        """Those that follow shapes have none: they win only by their gaps."""
        by_agreement = [each.family not in _BY_GAPS for each in self.candidates]
        return self.agreement() * self.backing * by_agreement * (self.counts > 1)

    def are_most_compact(self) -> Array:
        """Which candidates no other with the next count up or down beats by its silhouette."""
        ranks = np.unique(self.counts, return_inverse=True)[1]
        next_door = np.abs(np.subtract.outer(ranks, ranks)) == 1
        return self.silhouettes >= np.where(next_door, self.silhouettes, -1).max(axis=1)

    def most_typical(self, among: Array, eligible: Array) -> int:
        """The one most like the best supported `among` some, so that a near tie changes little."""
        support, power = self.support * among, constants.LIKENESS_POWER
        weights = (support / support.max()) ** (power * constants.COMPACTNESS_POWER)
        typical = (self.likeness @ weights) * (support > 0) * eligible
        return int(typical.round(9).argmax())  # Of equals, the first family's.
