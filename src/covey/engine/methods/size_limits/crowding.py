"""A start with more centres where rows are crowded, so that the auction has less to move.

K-means gives few centres to a dense mass of nearly equal rows. Among many centres, the auction
would pass those rows on from cluster to cluster, which takes far longer than another fit.
"""

import math
from dataclasses import replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.kmeans.efforts import EFFORTS
from covey.engine.methods.kmeans.many_centres import are_many
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.partition import Partition
from covey.engine.sources.memory import MemorySource

# These were chosen by measurement on DAISY descriptors, with 1,000 and 4,096 centres.
_LEAST_CROWDED = 1.5  # times the mean size. Clusters differ by so much without being crowded.
_TOLERATED_EXCESS = 1 / 8  # of all rows


def uncrowded_centres(
    source: MemorySource, kmeans: KMeansMethod, plain: Partition, size_max: int
) -> Array:
    """Return the centres of `plain`, unless many rows are in crowded clusters.

    If they are, some of those rows become centres, and the other rows are fitted again.
    """
    k = kmeans.k
    if not (isinstance(kmeans.start, str) and are_many(source, k)):
        return plain.centres
    assert plain.labels is not None
    sizes = np.bincount(plain.labels, minlength=k)
    crowded_size = max(size_max, math.ceil(_LEAST_CROWDED * source.n_rows / k))
    if np.maximum(sizes - crowded_size, 0).sum() <= _TOLERATED_EXCESS * source.n_rows:
        return plain.centres

    is_crowded = (sizes > crowded_size)[plain.labels]
    weights = ~is_crowded * (source.weights if len(source.weights) else 1.0)
    by_cluster = plain.labels.argsort(kind="stable")
    seeds = by_cluster[is_crowded[by_cluster]][::crowded_size]
    if np.count_nonzero(weights) < k - len(seeds):
        return plain.centres
    others = replace(kmeans, k=k - len(seeds), effort=EFFORTS["fast"], with_labels=False)
    fit = others.fit(MemorySource(source.rows, weights, k))
    return np.concatenate([fit.model.centres, source.rows[seeds]])
