"""The few well-supported groupings of a sample, and which of them is the default."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.candidates import Candidate
from covey.engine.selection.borders import has_gaps_everywhere
from covey.engine.selection.bounds import Bounds
from covey.engine.selection.consensus import Consensus
from covey.engine.selection.sample import Sample
from covey.engine.selection.settings import SETTINGS
from covey.engine.selection.stability import overlaps
from covey.engine.sources.threads import until


@dataclass(frozen=True, eq=False)
class Supported:
    """A candidate with its standing in a consensus."""

    consensus: Consensus = field(repr=False)
    position: int
    support: float  # as a share of the best candidate's
    follows_shapes: bool = False  # whether it is the best by the vote of such families
    is_unstable: bool = False  # whether it is the best, and was passed over for that

    @property
    def candidate(self) -> Candidate:
        return self.consensus.candidates[self.position]

    @property
    def k(self) -> int:
        return self.candidate.k

    @property
    def silhouette(self) -> float:
        return float(self.consensus.silhouettes[self.position])

    @property
    def method(self) -> str:
        return self.consensus.family_of(self.position).method

    @property
    def also_found_as(self) -> list[Candidate]:
        return self.consensus.same_from_other_families(self.position)

    def agreement_with(self, other: "Supported") -> float:
        return float(self.consensus.agreements[self.position, other.position])


# It gives the share of the rows that are in groups which do not survive resampling.
UnstableShare = Callable[[Supported], float]


def _shared_rows(coarse: Array, fine: Array) -> Array:
    """Return how many rows each fine group (a row) has in each coarse one (a column)."""
    shared = np.zeros((fine.max() + 1, coarse.max() + 1))
    np.add.at(shared, (fine, coarse), 1)
    return shared


def _is_union_of(coarse: Array, fine: Array) -> bool:
    return bool(_shared_rows(coarse, fine).max(axis=1).sum() >= SETTINGS.nested_share * len(fine))


def _cuts_one_group(coarse: Array, fine: Array) -> bool:
    """Return whether the fine grouping cuts one of the coarse groups, and leaves the rest whole."""
    pieces = np.bincount(_shared_rows(coarse, fine).argmax(axis=1))
    return _is_union_of(coarse, fine) and np.count_nonzero(pieces > 1) == 1


def _gives_way(consensus: Consensus, by_shape: int, typical: int) -> bool:
    """Return whether the winner of the vote on shapes gives way to a finer grouping.

    A narrow win may part the clearest groups from a remainder, whose valleys take more rows to see.
    So it gives way if most methods cut that remainder alike, and the BIC asks for more groups too.
    """
    broad = consensus.candidates[by_shape]
    fine = consensus.candidates[typical]
    # A ring or a curve is cut alike too, but its pieces are far more compact than it is.
    is_round = consensus.silhouettes[by_shape] >= consensus.silhouettes[typical] / 2
    return bool(
        is_round
        and consensus.shape_votes[by_shape] < SETTINGS.sure_shape_votes
        and broad.k < min(fine.k, consensus.counts[consensus.best_by_bic])
        and _cuts_one_group(broad.labels, fine.labels)
        and consensus.is_found_by_most(typical)
    )


def _best(sample: Sample, consensus: Consensus, allowed: Array) -> tuple[int, bool]:
    """Return the best of the allowed candidates, and whether it won by the vote on shapes."""
    typical = consensus.most_typical(allowed)
    if sample.flat_rows is None:
        return typical, False
    votes = np.where(allowed & consensus.can_be_shown, consensus.shape_votes, 0)
    if votes.max() >= SETTINGS.shape_votes:
        by_shape = int(votes.argmax())
        return (typical, False) if _gives_way(consensus, by_shape, typical) else (by_shape, True)
    # Flat rows with no valley make no case for more groups than a mixture needs components.
    by_bic = consensus.best_by_bic
    if allowed[by_bic] and 1 < consensus.counts[by_bic] <= consensus.counts[typical]:
        return by_bic, False
    return typical, False


def ranking(sample: Sample, consensus: Consensus, bounds: Bounds) -> list[Supported]:
    """Return the candidates within the bounds: the best, and then the others by their support.

    In flat rows, the families that follow shapes vote first. Methods for compact groups agree on
    the same wrong cuts through a ring.
    """
    candidates = consensus.candidates
    allowed = np.array([bounds.allow(np.bincount(each.labels)) for each in candidates])
    eligible = allowed & consensus.can_be_shown
    support = np.where(eligible, consensus.support, 0)
    if not support.any():
        return []
    order = [at for at in np.argsort(-support, kind="stable").tolist() if support[at]]

    best, follows_shapes = _best(sample, consensus, allowed)
    if follows_shapes:
        shares = support / support.max()
        # Any other grouping would cut through one of its groups.
        fine = candidates[best].labels
        order = [at for at in order if _is_union_of(candidates[at].labels, fine)]
    else:
        shares = np.minimum(support / (support[best] or support.max()), 1)

    others = [Supported(consensus, at, float(shares[at])) for at in order if at != best]
    return [Supported(consensus, best, 1.0, follows_shapes), *others]


def _finest_separate(
    sample: Sample, ranked: list[Supported], unstable_share: UnstableShare
) -> Supported | None:
    """Return the finest well-supported grouping whose groups are all parted by gaps, and stable.

    It must be finer than the best, except in rows with flags. Every method likes to cut by a flag,
    though that shows no gap.
    """
    best_of_count: dict[int, Supported] = {}
    for each in ranked:
        if each.support >= SETTINGS.well_supported and (sample.has_flags or each.k > ranked[0].k):
            best_of_count.setdefault(each.k, each)
    for k in sorted(best_of_count, reverse=True):
        each = best_of_count[k]
        if has_gaps_everywhere(sample, each.candidate.labels) and not unstable_share(each):
            return each
    return None


def _support_left(level: Supported, unstable_share: float) -> float:
    return level.support * (1 - SETTINGS.unstable_loss * unstable_share)


def _stable_replacement(ranked: list[Supported], unstable_share: UnstableShare) -> Supported | None:
    """If the best does not survive resampling, return the best grouping, no finer, that does.

    Each loses support for its rows in unstable groups. The replacement must have more left, so
    that dozens of topics with loose borders do not give way to a few poorly supported ones.
    """
    best, *others = ranked
    unstable = unstable_share(best)
    if unstable < SETTINGS.unstable_share:
        return None
    to_beat = _support_left(best, unstable)
    contenders: list[Supported] = []
    for each in others:
        if each.support <= to_beat:
            break
        earlier = [best, *contenders]
        is_new = all(each.agreement_with(other) < SETTINGS.same_groups for other in earlier)
        if is_new and each.k <= best.k:
            contenders.append(each)

    def some_are_stable(shares: list[float]) -> bool:
        return any(share < SETTINGS.unstable_share for share in shares)

    shares = until(unstable_share, contenders, some_are_stable)
    if not some_are_stable(shares):
        return None
    stable = contenders[len(shares) - 1]
    return stable if _support_left(stable, shares[-1]) > to_beat else None


def _restates_a_flag(sample: Sample, level: Supported) -> bool:
    """Return whether it has two groups, which are the values of one column and of no other."""
    if level.k != 2:
        return False
    matches = [overlaps(level.candidate.labels, flag).min() for flag in sample.flags]
    near = [match for match in matches if match >= SETTINGS.stable_overlap]
    return len(near) == 1 and bool(near[0] >= SETTINGS.flag_overlap)


def _stable_refinement(
    broad: Supported, ranked: list[Supported], unstable_share: UnstableShare
) -> Supported | None:
    """Return the best well-supported grouping that cuts these groups further, and is stable."""
    for each in ranked:
        is_finer = each.k > broad.k and _is_union_of(broad.candidate.labels, each.candidate.labels)
        if is_finer and each.support >= SETTINGS.well_supported and not unstable_share(each):
            return each
    return None


def _most_compact(levels: list[Supported]) -> Supported:
    return max(levels, key=lambda each: each.silhouette)


def _stands_out(level: Supported, rivals: list[Supported]) -> bool:
    """Return whether it is the best supported or the most compact with about as many groups."""
    if rivals[0].follows_shapes:
        # Any union of groups that valleys part is well supported, so only compactness tells.
        adjacent = [each for each in rivals if abs(each.k - level.k) <= 1]
        return level is _most_compact(adjacent)
    ratio = SETTINGS.similar_counts
    similar = [each for each in rivals if 1 / ratio < each.k / level.k < ratio]
    return level is similar[0] or level is _most_compact(similar)


def _are_distinct(one: Supported, other: Supported) -> bool:
    return one.k != other.k and one.agreement_with(other) < SETTINGS.distinct_agreement


def levels_among(
    sample: Sample, ranked: list[Supported], unstable_share: UnstableShare
) -> list[Supported]:
    """Return the default, then the best if that is another, and then a few that are unlike both."""
    if not ranked:
        return []
    best = ranked[0]
    if best.follows_shapes:
        # Fewer rows open chance gaps in a thin shape, so resampling is too hard a test for it.
        default = best
    elif separate := _finest_separate(sample, ranked, unstable_share):
        default = separate
    elif stable := _stable_replacement(ranked, unstable_share):
        default = stable
        best = replace(best, is_unstable=True)
    else:
        default = best
    if not default.follows_shapes and _restates_a_flag(sample, default):
        # Whoever has the column has these groups already.
        default = _stable_refinement(default, ranked, unstable_share) or default

    levels = [default] if default.k == best.k else [default, best]
    rivals = [each for each in ranked if each.support >= SETTINGS.well_supported]
    for each in rivals:
        if _stands_out(each, rivals) and all(_are_distinct(each, level) for level in levels):
            levels.append(each)
    return levels[: SETTINGS.most_levels]
