"""Leiden on a graph: move nodes, refine, aggregate, and go on with the coarser graph."""

import math
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.leiden import (
    Communities,
    EdgeSums,
    Network,
    aggregate,
    move_nodes,
    refine,
)
from covey.engine.stats.numbering import consecutive_labels, numbered_by_size

_EDGES_AT_ONCE = 2**22  # some tens of milliseconds, so that Ctrl-C is answered
_TOTAL_WEIGHT = 2**52  # at most, so that float64 holds any sum of weights exactly


def network_of(graph: Any) -> Network:
    """Return the network of a symmetric SciPy CSR array whose weights are above 0.

    They are scaled to whole numbers by a power of two, which changes no comparison.
    """
    degrees = graph @ np.ones(graph.shape[0])
    scale = math.ldexp(_TOTAL_WEIGHT, -math.frexp(degrees.sum())[1])
    weights = graph.data * scale
    return Network(
        graph.indptr.astype(np.int64, copy=False),
        graph.indices.astype(np.int32, copy=False),
        np.maximum(weights, 1, out=weights).astype(np.int64),
        degrees * scale,
    )


def leiden_labels(
    network: Network, resolution: float = 1.0, seed: int = 0, iterations: int = 2
) -> Array:
    """Each node's community, 0 being the largest. Every community is connected.

    Each iteration starts from the last one's communities, and cannot lower the modularity.
    """
    generator, total = np.random.default_rng(seed), float(network.degrees.sum())
    labels = np.arange(len(network.degrees), dtype=np.int32)
    for _ in range(iterations if total else 0):
        labels = _iterate(network, resolution / total, labels, generator)
    return numbered_by_size(labels)


def modularity(graph: Any, labels: Array, resolution: float = 1.0) -> float:
    """The share of the weight that is inside communities, less what chance would put there."""
    degrees = np.bincount(labels, graph @ np.ones(len(labels)))
    inside = graph.data[labels.repeat(np.diff(graph.indptr)) == labels[graph.indices]].sum()
    total = degrees.sum()
    return float(inside / total - resolution * np.square(degrees / total).sum()) if total else 0.0


def _iterate(
    network: Network, penalty: float, labels: Array, generator: np.random.Generator
) -> Array:
    n = len(labels)
    sums = EdgeSums(np.zeros(n, np.int64), np.empty(n + 1, np.int32))
    node_of = np.arange(n, dtype=np.int32)  # in the current network, of each node of the first
    while True:
        order = generator.permutation(len(labels)).astype(np.int32)
        labels = _moved(network, penalty, labels, sums, order.copy())
        coarse, numbers, firsts = _coarsened(network, penalty, labels, sums, order)
        if len(firsts) == len(labels):
            return node_of
        network, node_of = coarse, numbers[node_of]
        labels = consecutive_labels(labels[firsts]).astype(np.int32)


def _nodes_at_once(edges: int, nodes: int) -> int:
    return 1 + _EDGES_AT_ONCE * nodes // (edges + nodes)


def _moved(network: Network, penalty: float, labels: Array, sums: EdgeSums, queue: Array) -> Array:
    """`labels` have no gaps."""
    n = len(labels)
    communities = Communities(
        labels.copy(),
        np.bincount(labels, network.degrees, n),
        np.bincount(labels, minlength=n),
        np.arange(n - 1, -1, -1, dtype=np.int32),
    )
    queued, turns = np.ones(n, np.bool_), _nodes_at_once(int(network.starts[-1]), n)
    state = (0, n, n - 1 - int(labels.max()))
    while state[1]:
        state = move_nodes(network, penalty, communities, sums, queue, queued, state, turns)
    return communities.labels


def _coarsened(
    network: Network, penalty: float, labels: Array, sums: EdgeSums, order: Array
) -> tuple[Network, Array, Array]:
    """A network of the communities' refined parts, each node's part, and each part's first node."""
    n, edges = len(labels), int(network.starts[-1])
    parts, followers = np.arange(n, dtype=np.int32), np.full(n, -1, np.int32)
    degrees, step = network.degrees.copy(), _nodes_at_once(edges, n)
    for at in range(0, n, step):
        refine(network, penalty, labels, sums, order[at : at + step], parts, degrees, followers)

    is_first = parts == np.arange(n)
    firsts, numbers = np.flatnonzero(is_first), (is_first.cumsum(dtype=np.int32) - 1)[parts]
    count, step = len(firsts), _nodes_at_once(edges, len(firsts))
    # Room for the worst case costs nothing until it is touched.
    starts, targets = np.zeros(count + 1, np.int64), np.empty(edges, np.int32)
    coarse = Network(starts, targets, np.empty(edges, np.int64), degrees[firsts])
    for at in range(0, count, step):
        aggregate(network, numbers, firsts, followers, sums, at, min(at + step, count), coarse)
    return coarse, numbers, firsts
