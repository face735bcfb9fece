"""How well each candidate grouping is supported: real groups are found alike by unlike methods."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from covey.kernels.tiles import Array
from covey.scores.rand_index import rand_indices
from covey.scores.silhouettes import silhouettes
from covey.selection import constants
from covey.selection.families import STARTED_FROM, Candidate
from covey.selection.sample import Points


def merged(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those that one family gave several times become one, with all their votes."""
    found: dict[tuple[str, bytes], list[Candidate]] = {}
    for candidate in candidates:
        found.setdefault((candidate.family, candidate.labels.tobytes()), []).append(candidate)
    return [replace(same[len(same) // 2], votes=len(same)) for same in found.values()]


class Ballot:
    """Candidates, and how much each is like every other."""

    def __init__(self, candidates: list[Candidate], points: Points) -> None:
        self.candidates, rows = candidates, points.rows[: int(constants.SAMPLE_ROWS) // 6]
        labellings = [candidate.labels[: len(rows)] for candidate in candidates]
        self.silhouettes = silhouettes(rows, labellings).mean(axis=1)
        self.families = np.array([candidate.family for candidate in candidates])
        self.counts = np.array([candidate.k for candidate in candidates])
        some = int(constants.SAMPLE_ROWS) // 3
        self.likeness = rand_indices([each.labels[:some] for each in candidates]).clip(0)

    def votes_of(self, family: str) -> Array:
        """For each candidate, the share of the family's tries that gave much the same."""
        votes = np.array([each.votes * (each.family == family) for each in self.candidates])
        return self.likeness**constants.LIKENESS_POWER @ votes / max(votes.sum(), 1)

    def _witnesses(self, families: Collection[str]) -> tuple[Array, Array]:
        """For each family (f, m): which candidates are its own, and on which it may be heard."""
        names = np.array(list(families))[:, None]
        origins = np.vectorize(lambda name: STARTED_FROM.get(name, name))
        members = (self.families == names) & (self.counts > 1)
        heard = (origins(self.families) != origins(names)) & members.any(axis=1, keepdims=True)
        return members, heard

    def agreement(self, families: Collection[str], may_abstain: bool = False) -> Array:
        """For each candidate, how near unrelated families come to it at their best, on average.

        A graph cannot join what it does not connect, so a family `may_abstain` below its least k.
        """
        members, heard = self._witnesses(families)
        best = np.array([self.likeness[:, own].max(axis=1, initial=0) for own in members])
        if may_abstain:
            heard &= self.counts >= np.where(members, self.counts, np.inf).min(axis=1)[:, None]
        return (best * heard).sum(axis=0) / np.maximum(heard.sum(axis=0), 1)

    def backing(self, families: Collection[str]) -> Array:
        """What agreement is multiplied by, with powers that are fitted on the design tables.

        If few tries come close, a match is one in many arbitrary cuts. And of two groupings that
        all agree on, the more compact is the more telling.
        """
        members, heard = self._witnesses(families)
        shares = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
        votes = shares @ self.likeness**constants.LIKENESS_POWER
        close = (votes * heard).sum(axis=0) / np.maximum(heard.sum(axis=0), 1)
        power = constants.COMPACTNESS_POWER
        return members.any(axis=0) * close ** (1 / power) * (1 + self.silhouettes) ** power

    def are_most_compact(self) -> Array:
        """Which candidates no other with the next count up or down beats by its silhouette."""
        ranks = np.unique(self.counts, return_inverse=True)[1]
        next_door = np.abs(np.subtract.outer(ranks, ranks)) == 1
        return self.silhouettes >= np.where(next_door, self.silhouettes, -1).max(axis=1)

    def most_typical(self, support: Array) -> int:
        """Of the best supported, the one most like the others, so a near tie changes little."""
        weights = (support / support.max()) ** (
            constants.LIKENESS_POWER * constants.COMPACTNESS_POWER
        )
        typical = (self.likeness @ weights) * (support > 0)
        return int(typical.round(9).argmax())  # Of equals, the first family's.
