"""Asking the registered methods for candidates, in each view of the sample."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, replace

from covey.engine.methods.candidates import Candidate, SamplePoints, Search
from covey.engine.methods.registry import METHODS, EnsembleRole
from covey.engine.selection.joining import joined_candidates
from covey.engine.selection.sample import Sample
from covey.engine.selection.settings import SETTINGS
from covey.engine.sources.threads import reduce_in_order

_ROLES = {name: entry.ensemble for name, entry in METHODS.items() if entry.ensemble}


@dataclass(frozen=True, eq=False)
class Family:
    """The candidates that one procedure gave in one view of the sample, one for each setting."""

    method: str  # as it is registered
    role: EnsembleRole
    candidates: list[Candidate]
    is_rescaled: bool = False  # If so, its candidates lend support to others but cannot be chosen.
    shape_weight: float = 1.0  # of its vote, if it follows shapes

    def is_independent_of(self, other: "Family") -> bool:
        """Return whether it means something that they agree: not if one started from the other."""
        return self._origin != other._origin or self.is_rescaled != other.is_rescaled

    @property
    def _origin(self) -> str:
        return self.role.starts_from or self.method


def spaced_counts(most: int) -> list[int]:
    """Return 2, 3, 4... in growing steps, up to `most`."""
    counts = []
    count = 2
    while count <= most:
        counts.append(count)
        count = max(count + 1, int(count * SETTINGS.count_growth))
    return counts


def most_groups(points: SamplePoints, wanted: int = 0) -> int:
    """Return how many groups to try: the usual number, or `wanted` if that is more."""
    rows = len(points.rows)
    usual = min(SETTINGS.most_groups, max(3, rows // SETTINGS.smallest_group))
    return min(max(usual, min(wanted, rows // 2)), len(points.distinct))


def search_up_to(points: SamplePoints, most: int) -> Search:
    return Search(points, spaced_counts(most), most, SETTINGS.smallest_group)


def _by_variant(method: str, candidates: Iterable[Candidate]) -> list[Family]:
    variants: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        variants.setdefault(candidate.variant, []).append(candidate)
    return [Family(method, _ROLES[method], own) for own in variants.values()]


def _ask_methods(search: Search) -> list[Family]:
    # A method outside the consensus can win only by valleys, which take flat rows.
    is_flat = search.flat_rows is not None
    asked = [name for name, role in _ROLES.items() if role.in_consensus or is_flat]
    types = {name: METHODS[name].method_type() for name in asked}

    def ask_with_followers(first: str) -> list[Family]:
        starts = list(types[first].candidates(search))
        families = _by_variant(first, starts)
        for name in asked:
            if _ROLES[name].starts_from == first:
                followers = types[name].candidates(replace(search, starts=starts))
                families += _by_variant(name, followers)
        return families

    search.points.graph, search.points.source  # noqa: B018 (The threads share them.)
    firsts = [name for name in asked if not _ROLES[name].starts_from]
    return reduce_in_order(ask_with_followers, firsts, operator.iadd)


def _joined_mixtures(sample: Sample, search: Search, families: list[Family]) -> Family:
    """Return the family whose groups are a mixture's components, joined unless a valley parts."""
    mixtures = next(family for family in families if family.candidates[0].mixture)
    communities: list[Candidate] = []
    if not sample.has_flags:  # A flag makes every group a thin sheet, which is no sign of curves.
        for family in families:
            if family.role.follows_shapes and family.role.in_consensus:
                communities += family.candidates
    joined = list(joined_candidates(search, mixtures.candidates, communities))
    role = replace(mixtures.role, in_consensus=False, follows_shapes=True)
    # It alone tests its valleys, so its vote counts double.
    return Family(mixtures.method, role, joined, shape_weight=2)


def families_of(sample: Sample, most: int) -> list[Family]:
    """Return every method's candidates, with up to about `most` groups."""
    search = replace(search_up_to(sample.points, most), flat_rows=sample.flat_rows)
    families = _ask_methods(search)
    if sample.flat_rows is not None:
        families.append(_joined_mixtures(sample, search, families))
    return families


def rescaled_families_of(sample: Sample, most: int) -> list[Family]:
    """Return the same for the sample's rescaled view."""
    points = sample.rescaled()
    search = search_up_to(points, min(most, len(points.distinct)))
    return [replace(family, is_rescaled=True) for family in _ask_methods(search)]
