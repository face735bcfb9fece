"""The few well-supported groupings of a sample, and which is the best.

docs/how-many.md gives the principles.
"""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from covey.kernels.tiles import Array
from covey.selection import constants, families
from covey.selection.families import Candidate
from covey.selection.gaps import are_parted, group_valleys
from covey.selection.joining import joined, mixture_series
from covey.selection.sample import Points, Sample
from covey.selection.stability import UNJUDGED, resampled_stability
from covey.selection.support import Ballot, merged
from covey.sources.threads import reduce_in_order

# The families that follow a shape wherever it goes, with their weights. Only one tests its gaps.
_SHAPE_FAMILIES = {"joined mixture": 1 / 2, "hdbscan": 1 / 4, "leiden": 1 / 4}
_MOST_LEVELS = 4


@dataclass(frozen=True)
class Supported:
    candidate: Candidate
    support: float  # as a share of the best grouping's
    by_gaps: bool = False  # whether the families that follow shapes voted for it


def _candidates(sample: Sample, most: int) -> tuple[list[Candidate], Candidate | None]:
    """Of every family that suits the rows; and, of flat rows, the mixture with the best BIC."""
    points, counts, by_bic = sample.points, families.spaced_counts(most), list[Candidate]()

    def from_centres() -> Iterable[Candidate]:
        yield from (starts := list(families.kmeans(points, counts)))
        if sample.varying_columns is not None:
            yield from families.latent_classes(sample.varying_columns, starts)
        if not points.flat_dimensions:
            yield from families.mixtures(points, starts)
            return
        spread = np.ascontiguousarray(sample.spread[:, : points.flat_dimensions])
        runs = mixture_series(spread, starts)
        mixtures = [families.mixture_candidate(run.mixture, points) for run in runs]
        by_bic.append(mixtures[int(np.argmin([run.bic for run in runs]))])
        yield from (*mixtures, *joined(runs, spread, points))

    def from_tree() -> Iterable[Candidate]:
        yield from (starts := list(families.ward(points, counts)))
        yield from families.discriminants(points, starts)

    points.graph, points.source  # noqa: B018 (Threads share them.)
    tasks: list[Callable[[], Iterable[Candidate]]] = [
        from_centres,
        partial(families.leiden, points, most),
        from_tree,
        partial(families.spectral, points, counts),
        *[partial(families.density, points)] * bool(points.flat_dimensions),
    ]
    found = reduce_in_order(lambda task: list(task()), tasks, operator.iadd)
    return merged(found), next(iter(by_bic), None)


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
    votes = allowed * _shape_votes(ballot)
    if votes.max() >= constants.GAP_VOTES:
        return int(votes.argmax())
    # With no gaps, there is no case for more groups than a mixture needs components.
    for at, candidate in enumerate(ballot.candidates):
        same = candidate.family == by_bic.family and np.array_equal(candidate.labels, by_bic.labels)
        if same and allowed[at] and by_bic.k <= ballot.counts[best]:
            return at
    return None


def _has_gaps(sample: Sample, candidate: Candidate) -> bool:
    return are_parted(candidate.labels, group_valleys(sample, candidate.labels))


def _with_gaps(sample: Sample, ballot: Ballot, support: Array, best: int) -> int:
    """Of much the same groupings in a near tie, the finest that cuts only along gaps, if any does.

    Every method agrees on splitting a group by a flag, though that shows no gap.
    """
    tied = support >= constants.NEARLY_ALL * support[best]
    tied &= (ballot.likeness[best] >= constants.SAME) & (ballot.counts < ballot.counts[best])
    counts = ballot.counts
    rivals = [int((support * tied * (counts == k)).argmax()) for k in np.unique(counts[tied])]
    if not rivals:
        return best
    for at in [best, *rivals[::-1]]:
        if _has_gaps(sample, ballot.candidates[at]):
            return at
    return best


def candidate_refit(sample: Sample, candidate: Candidate) -> Callable[..., Array]:
    """From the numbers of some rows: the labels that the candidate's method gives those alone."""

    def refit(chosen: Array, *_: object) -> Array:
        labels = np.full(len(candidate.labels), UNJUDGED)
        labels[chosen] = candidate.refit(Points.of(sample.points.rows[chosen]))
        return labels

    return refit


def _steadiest_first(sample: Sample, levels: list[Supported]) -> list[Supported]:
    """Support counts only as far as the groups come back when the rows are drawn again."""

    def score(level: Supported) -> list[float]:
        candidate, rounds = level.candidate, max(1, int(constants.RESAMPLES) // 2)
        refit = candidate_refit(sample, candidate)
        found = resampled_stability(candidate.labels, candidate.k, refit, rounds, 0)
        sizes = np.bincount(candidate.labels)
        return [level.support * float(np.average(found.jaccard, weights=sizes))]

    scores = np.array(reduce_in_order(score, levels, operator.iadd))
    shares = scores / scores.max()
    order = np.argsort(-shares, kind="stable").tolist()
    # As in `_with_gaps`, for levels that differ more. Without flags, a cut may be a real border.
    tied = [at for at in order if shares[at] >= constants.NEARLY_ALL and sample.has_flags]
    first = next((at for at in tied if _has_gaps(sample, levels[at].candidate)), order[0])
    order.sort(key=lambda at: at != first)
    shares = np.minimum(shares / shares[first], 1)
    return [replace(levels[at], support=float(shares[at])) for at in order]


def supported_levels(sample: Sample, k_max: int | None = None) -> list[Supported]:
    """The best first. Each has another number of groups, and is unlike the others."""
    points = sample.points
    most = min(constants.MOST_GROUPS, max(3, len(points.rows) // constants.ROWS_PER_GROUP))
    most = int(min(max(most, min(k_max or 0, len(points.rows) // 2)), len(points.distinct)))
    if min(most, k_max or most) < 2:
        return []
    candidates, by_bic = _candidates(sample, most)
    ballot = Ballot(candidates, points)
    allowed = (ballot.counts > 1) & (ballot.counts <= (k_max or len(points.rows)))
    # A joined mixture is no witness of its own, and noise makes HDBSCAN a poor one.
    witnesses = sorted(set(ballot.families.tolist()) - {"joined mixture", "hdbscan"})
    backing = ballot.backing(witnesses) * allowed
    if not (support := ballot.agreement(witnesses) * backing).any():
        return []
    best = ballot.most_typical(support)
    # Groups that all agree on may have too few rows for any test of density to part them.
    are_few = len(points.rows) < constants.CERTAIN**2 * ballot.counts[best]
    if are_few and ballot.agreement(witnesses)[best] >= constants.NEARLY_ALL:
        by_bic = None
    by_density = _by_density(ballot, allowed, best, by_bic) if by_bic else None
    best = _with_gaps(sample, ballot, support, best) if by_density is None else by_density

    agreement = ballot.agreement(witnesses, may_abstain=True)
    shares = np.minimum(support / (support[best] if by_density is None else support.max()), 1)
    listed = allowed & (agreement >= constants.NEARLY_ALL) & ballot.are_most_compact()
    if by_density is None:
        listed |= shares >= constants.LEVEL_SUPPORT
    chosen, shares[best] = [best], 1
    for at in np.argsort(-agreement * backing, kind="stable").tolist():
        if not listed[at] or len(chosen) == _MOST_LEVELS:
            continue
        steps = np.abs(np.log(ballot.counts[chosen] / ballot.counts[at]))
        # A near tie is worth telling of, even if its k is next door.
        least = 0 if shares[at] >= constants.NEARLY_ALL and len(chosen) == 1 else 2
        apart = steps.min() > least * np.log(constants.K_GROWTH)
        unlike = ballot.likeness[at, chosen].max() < constants.SAME
        # Where density chose, only unions of its groups are levels: anything finer cuts one up.
        nested = by_density is None or _coarsens(candidates[at].labels, candidates[best].labels)
        if apart and unlike and nested:
            chosen.append(at)
    by_gaps = _shape_votes(ballot) >= constants.GAP_VOTES
    levels = [Supported(candidates[at], float(shares[at]), bool(by_gaps[at])) for at in chosen]
    return _steadiest_first(sample, levels) if by_density is None and len(levels) > 1 else levels
