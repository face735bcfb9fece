"""A start with more centres where rows are crowded, so that the auction has less to move.

K-means gives few centres to a dense mass of nearly equal rows. Among many centres, the auction
would pass those rows on from cluster to cluster, which takes far longer than another fit.
"""

from dataclasses import replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.kmeans.efforts import EFFORTS
from covey.engine.methods.kmeans.many_centres import are_many
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.partition import Partition
from covey.engine.sources.memory import MemorySource

# These were chosen by measurement on DAISY descriptors, with 1,000 and 4,096 centres.
_MOST_REFITS = 3
_LEAST_CROWDED = 1.5  # times the mean size. Clusters differ by so much without being crowded.
_TOLERATED_EXCESS = 1 / 8  # of all rows
_GREATEST_FACTOR = 1e4


def uncrowded_centres(
    source: MemorySource, kmeans: KMeansMethod, plain: Partition, size_max: int
) -> Array:
    """Return the centres of `plain`, or of a fit in which the crowded clusters' rows weigh more."""
    k = kmeans.k
    if not (isinstance(kmeans.start, str) and are_many(source, k)):
        return plain.centres
    quick = replace(kmeans, effort=EFFORTS["fast"], restarts=1, with_labels=True)
    crowded_size = max(size_max, _LEAST_CROWDED * source.n_rows / k)
    weights = source.weights if len(source.weights) else np.ones(source.n_rows)
    found = plain
    for _ in range(_MOST_REFITS):
        assert found.labels is not None
        sizes = np.bincount(found.labels, minlength=k)
        if np.maximum(sizes - crowded_size, 0).sum() <= _TOLERATED_EXCESS * source.n_rows:
            break
        weights = weights * _factors(found.within, sizes / crowded_size)[found.labels]
        found = quick.fit(MemorySource(source.rows, weights, k)).partition
    return found.centres


def _factors(errors: Array, fullness: Array) -> Array:
    """Centres go where the error is. So give a crowded cluster the usual error for each part."""
    with np.errstate(divide="ignore", invalid="ignore"):
        factors = fullness * np.fmax(np.median(errors) / errors, 1)
    return np.where(fullness > 1, np.minimum(factors, _GREATEST_FACTOR), 1)
