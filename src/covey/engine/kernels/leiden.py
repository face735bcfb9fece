"""The three phases of the Leiden method (Traag, Waltman and van Eck, 2019), for modularity.

A node gains `weight of its edges to a community - penalty * its degree * the community's degree`
by joining it, where the penalty is the resolution over the sum of all degrees. Every kernel does a
bounded piece of its phase, so that Python can answer Ctrl-C in between.
"""

from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.simd import prefetch

_ROUNDING = 1e-12  # A move must gain more than rounding could, or a node might move for ever.
_AHEAD = 4  # Nodes come in random order, so their edges are fetched this many turns early.


class Network(NamedTuple):
    """Symmetric, in compressed rows. A loop counts towards its node's degree and nothing else."""

    starts: Array  # (n + 1,) int64
    targets: Array  # int32
    weights: Array  # int64, above 0: sums of them are exact, and quicker than floats'
    degrees: Array  # (n,) float64


class EdgeSums(NamedTuple):
    weights: Array  # (n,) int64 by label; all zeros between uses
    labels: Array  # (n + 1,) int32 those that have weight


class Communities(NamedTuple):
    labels: Array  # (n,) int32 of each node
    degrees: Array  # (n,) by label
    sizes: Array  # (n,) by label
    vacant: Array  # (n,) int32 a stack of the labels that are not in use


@inlined
def _add_edges(network: Network, node: Any, labels: Array, sums: EdgeSums, count: Any) -> Any:
    """Add the node's edges to the sums of `count` labels, and return how many there now are."""
    for edge in range(np.uint64(network.starts[node]), np.uint64(network.starts[node + 1])):
        target = np.uint32(network.targets[edge])
        if target != node:
            label = np.uint32(labels[target])
            sums.labels[np.uint64(count)] = label
            count += sums.weights[label] == 0
            sums.weights[label] += network.weights[edge]
    return count


@inlined
def _prefetch_edges(network: Network, soon: int, later: int) -> None:
    prefetch(network.starts, later)
    first = network.starts[np.uint32(soon)]
    prefetch(network.targets, first)
    prefetch(network.targets, first + 16)
    for offset in range(0, 24, 8):
        prefetch(network.weights, first + offset)


@kernel
def move_nodes(
    network: Network,
    penalty: float,
    communities: Communities,
    sums: EdgeSums,
    queue: Array,
    queued: Array,
    state: tuple[int, int, int],
    turns: int,
) -> tuple[int, int, int]:
    """Move each queued node to its best community, and queue the neighbours that it leaves.

    `queue` (n,) is a ring. `state` is its head, its length and the number of vacant labels.
    """
    labels, degrees, sizes = communities.labels, communities.degrees, communities.sizes
    (head, waiting, vacancies), n = state, len(queue)
    while waiting and turns:
        node = np.int64(queue[head])
        if head + 2 * _AHEAD < n:
            _prefetch_edges(network, queue[head + _AHEAD], queue[head + 2 * _AHEAD])
        head, waiting, turns = head + 1 if head + 1 < n else 0, waiting - 1, turns - 1
        queued[node] = False
        own, degree = labels[node], network.degrees[node]
        count = _add_edges(network, node, labels, sums, np.int64(0))
        degrees[own] -= degree
        sizes[own] -= 1
        best = own
        most = sums.weights[own] - penalty * degree * degrees[own] + _ROUNDING * degree
        for place in range(count):
            label = sums.labels[place]
            gain = sums.weights[np.uint32(label)] - penalty * degree * degrees[np.uint32(label)]
            sums.weights[np.uint32(label)] = 0
            if gain > most:
                best, most = label, gain
        if most < 0 and sizes[own]:  # It is better off alone.
            vacancies -= 1
            best = communities.vacant[vacancies]
        labels[node] = best
        degrees[best] += degree
        sizes[best] += 1
        if best == own:
            continue
        if not sizes[own]:
            communities.vacant[vacancies], degrees[own] = own, 0
            vacancies += 1
        for edge in range(np.uint64(network.starts[node]), np.uint64(network.starts[node + 1])):
            target = np.uint32(network.targets[edge])
            if labels[target] != best and not queued[target]:
                tail = head + waiting
                queue[tail if tail < n else tail - n], queued[target] = target, True
                waiting += 1
    return head, waiting, vacancies


@kernel
def refine(
    network: Network,
    penalty: float,
    labels: Array,
    sums: EdgeSums,
    nodes: Array,
    parts: Array,
    part_degrees: Array,
    followers: Array,
) -> None:
    """Each of `nodes` that is still alone joins the best part of its own community, if one gains.

    So parts are connected. A part is named after its first node, from which `followers` (n,) lead
    through the others to -1.
    """
    for turn in range(len(nodes)):
        node = np.int64(nodes[turn])
        if turn + 2 * _AHEAD < len(nodes):
            _prefetch_edges(network, nodes[turn + _AHEAD], nodes[turn + 2 * _AHEAD])
        if followers[node] >= 0:
            continue
        best, most, degree = node, 0.0, network.degrees[node]
        for place in range(_add_edges(network, node, parts, sums, np.int64(0))):
            part = np.uint32(sums.labels[place])
            gain = sums.weights[part] - penalty * degree * part_degrees[part]
            sums.weights[part] = 0
            if gain > most and labels[part] == labels[node]:
                best, most = np.int64(part), gain
        if best != node:
            parts[node], followers[node], followers[best] = best, followers[best], node
            part_degrees[best] += degree


@kernel
def aggregate(
    network: Network,
    numbers: Array,
    firsts: Array,
    followers: Array,
    sums: EdgeSums,
    start: int,
    stop: int,
    coarse: Network,
) -> None:
    """Fill the edges of `coarse`'s nodes from `start` to `stop`. Each is a part of `network`.

    `numbers` (n,) is each node's part, and `firsts` each part's first node.
    """
    edge = coarse.starts[start]
    for part in range(start, stop):
        node, count = np.int64(firsts[part]), np.int64(0)
        while node >= 0:
            count = _add_edges(network, node, numbers, sums, count)
            node = np.int64(followers[node])
        for place in range(count):
            other = np.uint32(sums.labels[place])
            if other != part:
                coarse.targets[edge], coarse.weights[edge] = other, sums.weights[other]
                edge += 1
            sums.weights[other] = 0
        coarse.starts[part + 1] = edge
