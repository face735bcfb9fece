"""The few well-supported groupings of a sample, and which is the best.

docs/how-many.md gives the principles.
"""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.selection import constants
from covey.engine.selection.bounds import Bounds
from covey.engine.selection.candidates import Candidates
from covey.engine.selection.families import Candidate
from covey.engine.selection.gaps import group_valleys
from covey.engine.selection.sample import Sample
from covey.engine.selection.support import Ballot

# The families that follow a shape wherever it goes, with their weights. Only one tests its gaps.
_SHAPE_FAMILIES = {"joined mixture": 1 / 2, "hdbscan": 1 / 4, "leiden": 1 / 4}
_MOST_LEVELS = 4


@dataclass(frozen=True, eq=False)
class Supported:
    candidate: Candidate
    support: float  # as a share of the best grouping's
    by_gaps: bool = False  # whether the families that follow shapes voted for it
    seconders: tuple[Candidate, ...] = ()  # if so, the same groups from each of them that has them


def _coarsens(coarse: Array, fine: Array) -> bool:
    shared = np.zeros((fine.max() + 1, coarse.max() + 1))
    np.add.at(shared, (fine, coarse), 1)
    return bool(shared.max(axis=1).sum() >= constants.NEARLY_ALL * len(fine))


def _shape_votes(ballot: Ballot) -> Array:
    return np.sum([weight * ballot.votes_of(name) for name, weight in _SHAPE_FAMILIES.items()], 0)


def _by_density(ballot: Ballot, allowed: Array, best: int, by_bic: Candidate) -> int | None:
    """In few dimensions density can be measured, which is better evidence than agreement.

    Methods for compact groups agree on the same wrong cuts through a ring.
    """
    # Groups that all agree on may have too few rows for any test of density to part them.
    are_few = len(by_bic.labels) < constants.CERTAIN**2 * ballot.counts[best]
    if are_few and ballot.agreement()[best] >= constants.NEARLY_ALL:
        return None
    votes = allowed * _shape_votes(ballot)
    if votes.max() >= constants.GAP_VOTES:
        return int(votes.argmax())
    # With no gaps, there is no case for more groups than a mixture needs components.
    for at, candidate in enumerate(ballot.candidates):
        same = candidate.family == by_bic.family and np.array_equal(candidate.labels, by_bic.labels)
        if same and allowed[at] and by_bic.k <= ballot.counts[best]:
            return at
    return None


def _seconders(ballot: Ballot, at: int) -> tuple[Candidate, ...]:
    alike = np.argsort(ballot.likeness[at], kind="stable")
    alike = alike[ballot.likeness[at, alike] >= constants.NEARLY_ALL]
    nearest = {ballot.candidates[other].family: ballot.candidates[other] for other in alike}
    nearest.pop(ballot.candidates[at].family, None)
    return tuple(nearest[family] for family in _SHAPE_FAMILIES if family in nearest)


def _with_gaps(sample: Sample, ballot: Ballot, support: Array, best: int) -> int:
    """The finest of the best grouping's rivals that cuts only along gaps, if any does.

    Every method likes to cut by a flag, though that shows no gap, so with flags any well-supported
    grouping is a rival. Otherwise a cut may be a real border: only near ties that undo one are.
    """
    counts, shares = ballot.counts, support / support[best]
    are_rivals = shares >= constants.LEVEL_SUPPORT
    if not sample.has_flags:
        are_rivals = (shares >= constants.NEARLY_ALL) & (ballot.likeness[best] >= constants.SAME)
        are_rivals &= counts <= counts[best]
    for k in np.unique(counts[are_rivals])[::-1]:
        at = best if k == counts[best] else int((shares * are_rivals * (counts == k)).argmax())
        valleys = group_valleys(sample, ballot.candidates[at].labels)
        if all(valley >= constants.CERTAIN for valley in valleys):
            return at
    return best


def _others(ballot: Ballot, listed: Array, shares: Array, best: int) -> list[int]:
    """Of the listed, the few that are unlike the best and each other."""
    chosen = [best]
    order = np.argsort(-ballot.agreement(may_abstain=True) * ballot.backing, kind="stable")
    for at in order[listed[order]].tolist():
        steps = np.abs(np.log(ballot.counts[chosen] / ballot.counts[at]))
        # A near tie is worth telling of, even if its k is next door.
        least = 0 if shares[at] >= constants.NEARLY_ALL and len(chosen) == 1 else 2
        apart = steps.min() > least * np.log(constants.K_GROWTH)
        if apart and ballot.likeness[at, chosen].max() < constants.SAME:
            chosen.append(at)
    return chosen[1:_MOST_LEVELS]


def supported_levels(sample: Sample, tried: Candidates, bounds: Bounds) -> list[Supported]:
    """The best first. Each has another number of groups, and is unlike the others."""
    if not (candidates := tried.found):
        return []
    ballot = Ballot(candidates, sample.points)
    usable = (ballot.counts > 1) & [bounds.allow(np.bincount(each.labels)) for each in candidates]
    allowed = usable & [not each.evened for each in candidates]
    if not (support := ballot.support * allowed).any():
        return []
    best = ballot.most_typical(usable, allowed)
    by_density = _by_density(ballot, allowed, best, tried.by_bic) if tried.by_bic else None
    listed = allowed & ballot.are_most_compact()
    listed &= ballot.agreement(may_abstain=True) >= constants.NEARLY_ALL
    if by_density is None:
        best = _with_gaps(sample, ballot, support, best)
        shares = np.minimum(support / support[best], 1)
        listed |= shares >= constants.LEVEL_SUPPORT
    else:  # Only unions of its groups are levels: anything finer cuts one up.
        best, shares = by_density, support / support.max()
        listed &= [_coarsens(each.labels, candidates[best].labels) for each in candidates]
    shares[best], by_gaps = 1, _shape_votes(ballot) >= constants.GAP_VOTES
    return [
        Supported(candidates[at], float(shares[at]), True, _seconders(ballot, at))
        if by_gaps[at]
        else Supported(candidates[at], float(shares[at]))
        for at in (best, *_others(ballot, listed, shares, best))
    ]
