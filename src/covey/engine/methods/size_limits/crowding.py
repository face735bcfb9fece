"""A start with more centres where rows are crowded, so that the auction has less to move.

K-means gives few centres to a dense mass of nearly equal rows. The auction would pass those rows on
from cluster to cluster, which takes far longer than another fit.
"""

import math
from dataclasses import replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.kmeans.efforts import EFFORTS
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.partition import Partition
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.memory import MemorySource

# These were chosen by measurement on DAISY descriptors, with 256 to 4,096 centres.
_LEAST_CROWDED = 1.5  # times the mean size. Clusters differ by so much without being crowded.
_TOLERATED_EXCESS = 1 / 8  # of all rows
_AXIS_ROWS, _POWER_STEPS = 512, 4  # for finding the longest axis of a part


def uncrowded_centres(
    source: MemorySource, kmeans: KMeansMethod, plain: Partition, size_max: int
) -> Array:
    """Return the centres of `plain`, unless many rows are in crowded clusters.

    If they are, those clusters are cut into parts that fit, and the other rows are fitted again.
    """
    k = kmeans.k
    if source.sparse or not isinstance(kmeans.start, str):
        return plain.centres
    assert plain.labels is not None
    sizes = np.bincount(plain.labels, minlength=k)
    crowded_size = max(size_max, math.ceil(_LEAST_CROWDED * source.n_rows / k))
    if np.maximum(sizes - crowded_size, 0).sum() <= _TOLERATED_EXCESS * source.n_rows:
        return plain.centres

    is_crowded = (sizes > crowded_size)[plain.labels]
    weights = ~is_crowded * (source.weights if len(source.weights) else 1.0)
    members = np.split(plain.labels.argsort(kind="stable"), sizes.cumsum()[:-1])
    seeds: list[Array] = []
    with one_blas_thread():
        for own in members:
            if len(own) > crowded_size:
                n_parts = math.ceil(len(own) / crowded_size)
                seeds += _means_of_equal_parts(source.rows[own], n_parts)
    if not 0 < k - len(seeds) <= np.count_nonzero(weights):
        return plain.centres
    others = replace(kmeans, k=k - len(seeds), effort=EFFORTS["fast"], with_labels=False)
    fit = others.fit(MemorySource(source.rows, weights, k))
    return np.concatenate([fit.model.centres, seeds])


def _means_of_equal_parts(rows: Array, n_parts: int) -> list[Array]:
    """Cut the rows across their longest axis, again and again. Return the mean of each part.

    Rows would make poor centres: in many columns, the most central one is nearest to all others.
    """
    mean = rows.mean(axis=0, dtype=np.float64)
    if n_parts == 1:
        return [mean]
    deviations = rows[:: 1 + len(rows) // _AXIS_ROWS] - mean
    deviations /= np.abs(deviations).max() or 1.0
    axis = deviations[0]
    for _ in range(_POWER_STEPS):
        axis = deviations @ axis @ deviations
        axis /= np.abs(axis).max() or 1.0
    order = (rows @ axis.astype(rows.dtype)).argsort(kind="stable")
    n_first = n_parts // 2
    first, second = np.split(order, [len(rows) * n_first // n_parts])
    return [
        *_means_of_equal_parts(rows[first], n_first),
        *_means_of_equal_parts(rows[second], n_parts - n_first),
    ]
