"""How well each candidate is supported: real groups are found alike by unlike methods."""

import math
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.candidates import Candidate, SamplePoints
from covey.engine.scores.rand_index import rand_indices
from covey.engine.scores.silhouettes import silhouettes
from covey.engine.selection.ensemble import Family, families_of, rescaled_families_of
from covey.engine.selection.sample import Sample
from covey.engine.selection.settings import SETTINGS


def _compared_rows(points: SamplePoints) -> Array:
    """Return the rows to compare groupings on. All agree on copies of a row, so few are kept."""
    order = np.argsort(points.of_row, kind="stable")
    sorted_points = points.of_row[order]
    earlier_copies = np.arange(len(order)) - sorted_points.searchsorted(sorted_points)
    most_copies = np.median(np.bincount(points.of_row)) * math.sqrt(len(points.distinct))
    return np.sort(order[earlier_copies < most_copies])[: SETTINGS.compared_rows]


def _repeats(family: Family) -> list[list[Candidate]]:
    """Gather the candidates that have the same labels."""
    found: dict[bytes, list[Candidate]] = {}
    for candidate in family.candidates:
        found.setdefault(candidate.labels.tobytes(), []).append(candidate)
    return list(found.values())


class Consensus:
    """The distinct candidates of some families. Every array has an entry for each candidate."""

    def __init__(
        self, points: SamplePoints, families: list[Family], earlier: "Consensus | None" = None
    ) -> None:
        self.points = points
        self.families = families
        self.candidates: list[Candidate] = []
        owners = []
        repeats = []
        for number, family in enumerate(families):
            for same in _repeats(family):
                # The middle setting is the likeliest to give these groups again in a resample.
                self.candidates.append(same[len(same) // 2])
                owners.append(number)
                repeats.append(len(same))
        self.owners = np.array(owners)  # the number of each candidate's family
        self._repeats = np.array(repeats)
        self.counts = np.array([candidate.k for candidate in self.candidates])

        rows = _compared_rows(points)
        self.agreements = rand_indices([each.labels[rows] for each in self.candidates]).clip(0)
        rows = rows[: SETTINGS.silhouette_rows]
        known = earlier.silhouettes if earlier else np.empty(0)
        labellings = [each.labels[rows] for each in self.candidates[len(known) :]]
        added = silhouettes(points.rows[rows], labellings).mean(axis=1)
        self.silhouettes: Array = np.concatenate([known, added])

    def with_families(self, more: list[Family]) -> "Consensus":
        more = [family for family in more if family.candidates]
        return Consensus(self.points, self.families + more, self) if more else self

    def family_of(self, at: int) -> Family:
        return self.families[int(self.owners[at])]

    @cached_property
    def can_be_shown(self) -> Array:
        is_rescaled = np.array([family.is_rescaled for family in self.families])
        return ~is_rescaled[self.owners] & (self.counts > 1)

    @cached_property
    def support(self) -> Array:
        """Return the one score by which candidates are ranked. It has three factors.

        The agreement is how near the independent families come to a candidate at their best. The
        votes are the share of their tries that come near, since one match among many arbitrary
        cuts means little. And if they agree equally on two groupings, the more compact one wins.
        """
        agreement, votes, voters = np.zeros((3, len(self.candidates)))
        for number, family in enumerate(self.families):
            own = (self.owners == number) & (self.counts > 1)
            if family.role.in_consensus and own.any():
                is_independent = np.array([family.is_independent_of(f) for f in self.families])
                # A method cannot join what its neighbour graph does not connect.
                coarsest = self.counts[self.owners == number].min()
                judged = is_independent[self.owners] & (self.counts >= coarsest)
                agreements = self.agreements[judged][:, own]
                agreement[judged] += agreements.max(axis=1)
                votes[judged] += (agreements**SETTINGS.vote_power).mean(axis=1)
                voters[judged] += 1
        voters = np.maximum(voters, 1)
        compactness = (1 + self.silhouettes) ** SETTINGS.compactness_power
        support = agreement / voters * np.sqrt(votes / voters) * compactness

        roles = [family.role for family in self.families]
        wins_only_by_valleys = np.array([r.follows_shapes and not r.in_consensus for r in roles])
        support[wins_only_by_valleys[self.owners] | (self.counts == 1)] = 0
        return support

    @cached_property
    def shape_votes(self) -> Array:
        """Return the share of the tries, by families that follow shapes, that come near."""
        weights = np.zeros(len(self.candidates))
        for number, family in enumerate(self.families):
            if family.role.follows_shapes:
                own = self.owners == number
                weights[own] = family.shape_weight * self._repeats[own] / len(family.candidates)
        return self.agreements**SETTINGS.vote_power @ weights / weights.sum()

    @property
    def best_by_bic(self) -> int:
        bics = [each.mixture.bic if each.mixture else math.nan for each in self.candidates]
        return int(np.nanargmin(bics))

    def most_typical(self, allowed: Array) -> int:
        """Return the allowed candidate that is most like the best supported ones.

        A near tie then changes little, whereas the highest support alone jumps between levels.
        """
        support = np.where(allowed, self.support, 0)
        weights = (support / support.max()) ** SETTINGS.favourite_power
        typicality = np.where(self.can_be_shown & (support > 0), self.agreements @ weights, 0)
        return int(typicality.round(9).argmax())  # Of equals, the first family's wins.

    def same_from_other_families(self, at: int) -> list[Candidate]:
        """Return the nearest candidate of each other family that found much the same groups."""
        found: dict[int, Candidate] = {}
        for other in np.argsort(-self.agreements[at], kind="stable"):
            if self.agreements[at, other] < SETTINGS.same_groups:
                break
            if self.can_be_shown[other] and self.owners[other] != self.owners[at]:
                found.setdefault(int(self.owners[other]), self.candidates[other])
        return list(found.values())

    def is_found_by_most(self, at: int) -> bool:
        """Return whether most families of the consensus found much the same groups."""
        voters = [number for number, each in enumerate(self.families) if each.role.in_consensus]
        nearest = [self.agreements[at, self.owners == number].max() for number in voters]
        return bool(np.median(nearest) >= SETTINGS.same_groups)


def consensus_of(sample: Sample, most: int) -> Consensus:
    """Return the scored candidates of a sample, with up to about `most` groups."""
    consensus = Consensus(sample.points, families_of(sample, most))
    if sample.flat_rows is not None:
        return consensus
    # Asking again costs most where groups are many, so it stops past the likely counts.
    support = consensus.support
    likely = consensus.counts[support >= SETTINGS.well_supported * support.max()]
    most = int(min(2 * likely.max(), consensus.counts.max()))
    return consensus.with_families(rescaled_families_of(sample, most))
