"""From a spectral embedding (n, c) to labels, or from a graph's components if it has enough."""

from typing import Any

import numpy as np
from scipy.linalg import polar, qr

from covey.engine.arrays import Array
from covey.engine.kernels.spectral import move_borders
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.neighbours.forests import join_groups
from covey.engine.neighbours.spanning_tree import spanning_tree
from covey.engine.progress import Progress
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.memory import MemorySource

_MOST_ROTATIONS = _MOST_PASSES = 30  # A judgement: both settle in a handful.


def kmeans_labels(vectors: Array, k: int, restarts: int = 1, seed: int = 0) -> Array:
    source = MemorySource(vectors, k=k)
    return KMeansMethod(k, restarts=restarts, seed=seed).fit(source).model.predict(source)


def qr_labels(vectors: Array) -> Array:
    """One cluster for each column, with no random start (Damle, Minden and Ying, 2019)."""
    with one_blas_thread():
        pivots = qr(vectors.T, mode="r", pivoting=True)[1][: vectors.shape[1]]
        return np.abs(vectors @ polar(vectors[pivots].T)[0]).argmax(axis=1)


def discretized_labels(vectors: Array) -> Array:
    """Rotate the rows' directions towards the axes (Yu and Shi, 2003), from `qr_labels`."""
    labels, axes = qr_labels(vectors), np.eye(vectors.shape[1])
    directions = vectors / np.linalg.norm(vectors, axis=0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    with one_blas_thread():
        for _ in range(_MOST_ROTATIONS):
            rotation = polar(directions.T @ axes[labels])[0]
            labels, before = (directions @ rotation).argmax(axis=1), labels
            if np.array_equal(labels, before):
                break
    return labels


def polished(graph: Any, labels: Array) -> Array:
    """Labels with a lower normalised cut, from moving single nodes (Dhillon, Guan and Kulis, 2007).

    The eigenvectors solve only a relaxed problem, and leave the borders ragged.
    """
    labels, degrees = labels.astype(np.int32), graph @ np.ones(len(labels))
    sizes, owners = np.bincount(labels), labels.repeat(np.diff(graph.indptr))
    cuts = np.bincount(owners, graph.data * (owners != labels[graph.indices]), len(sizes))
    matrix = graph.indptr.astype(np.int64), graph.indices.astype(np.int32), graph.data
    clusters = cuts, np.bincount(labels, degrees), sizes, np.zeros(len(sizes))
    for _ in range(_MOST_PASSES):
        if not move_borders(*matrix, degrees, labels, *clusters):
            break
    return labels


def joined_components(components: Array, k: int, rows: Array | None, progress: Progress) -> Array:
    """k unions of components. Any would cut no edge, so the nearest are joined first.

    Without rows, the smallest are taken together.
    """
    count = int(components.max()) + 1
    if rows is None or count == k or k == 1:
        return np.minimum(components, k - 1)
    ends = components[spanning_tree(rows, progress=progress).edges]
    unions = np.arange(count, dtype=np.int32)
    joining = ends[join_groups(unions.copy(), *ends.T)]
    join_groups(unions, *joining[: count - k].T)
    return unions[components]
