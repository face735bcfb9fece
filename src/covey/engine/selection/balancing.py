"""K-means candidates for a choice within bounds, some of them with a least size."""

from collections.abc import Iterator

import numpy as np

from covey.engine.methods.candidates import Candidate, SamplePoints, Search
from covey.engine.methods.kmeans.efforts import EFFORTS
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.mixture.candidates import candidate_of
from covey.engine.methods.mixture.gaussians import Mixture
from covey.engine.methods.registry import EnsembleRole
from covey.engine.methods.size_limits.least_size import fit_with_least_size
from covey.engine.selection.ensemble import Family
from covey.engine.selection.settings import SETTINGS
from covey.engine.sources.memory import MemorySource


def _balanced(points: SamplePoints, k: int, share: float) -> Candidate:
    """Its borders are those of equal, round Gaussians, whose weights stand for the prices."""
    rows = points.rows
    kmeans = KMeansMethod(min(k, len(rows)), effort=EFFORTS["fast"])
    model = fit_with_least_size(MemorySource(rows, k=k), kmeans, share).model
    discounts = model.prices.max() - model.prices
    variance = max(1.0, float(discounts.max()))
    weights = np.exp(discounts / (2 * variance))
    covariance = variance * np.eye(rows.shape[1])
    mixture = Mixture(weights / weights.sum(), model.centres, covariance, "tied")
    return candidate_of(mixture, points, lambda others: _balanced(others, k, share).labels)


def kmeans_families(points: SamplePoints, counts: list[int], share: float) -> Iterator[Family]:
    """Yield k-means with these counts: as it is and then, as a last resort, with moved borders."""
    search = Search(points, counts, max(counts, default=0), SETTINGS.smallest_group)
    role = EnsembleRole(in_consensus=False)
    yield Family("k-means", role, list(KMeansMethod.candidates(search)))
    yield Family("k-means", role, [_balanced(points, k, share) for k in counts if k * share <= 1])
