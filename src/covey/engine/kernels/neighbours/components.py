"""Joining rows into connected components, with a union-find forest."""

from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.nearest.tree import Boxes
from covey.engine.kernels.neighbours.walk import EMPTY, MIXED, NO_ROW


@inlined
def _root(parents: Array, row: Any) -> Any:
    """With path halving."""
    root = np.uint32(row)
    while parents[root] != root:
        parents[root] = parents[np.uint32(parents[root])]
        root = np.uint32(parents[root])
    return root


@kernel
def join(groups: Array, starts: Array, ends: Array, used: Array) -> None:
    """Add edges in turn. `used` marks those that closed no cycle.

    Before and after, `groups` (n,) int32 holds the lowest row of each row's component.
    """
    for edge in range(starts.shape[0]):
        a, b = _root(groups, starts[edge]), _root(groups, ends[edge])
        used[edge] = a != b
        groups[a if a > b else b] = b if a > b else a
    for row in range(groups.shape[0]):
        groups[row] = groups[np.uint32(groups[row])]


@inlined
def _shared(one: int, other: int) -> int:
    if one == EMPTY or other == EMPTY:
        return max(one, other)
    return one if one == other else MIXED


@kernel
def group_nodes(boxes: Boxes, groups: Array, floors: Array, node_groups: Array) -> None:
    """The group that all of a node's rows share. Rows with an infinite floor do not count."""
    for node in range(node_groups.shape[0] - 1, -1, -1):
        child, shared = boxes.children[node], EMPTY
        if child > 0:
            shared = _shared(node_groups[child], node_groups[child + 1])
        else:
            lowest, highest = NO_ROW, -1
            for row in range(np.uint64(boxes.spans[node, 0]), np.uint64(boxes.spans[node, 1])):
                counts = floors[row] < np.inf
                lowest = min(lowest, groups[row] if counts else NO_ROW)
                highest = max(highest, groups[row] if counts else -1)
            if highest >= 0:
                shared = lowest if lowest == highest else MIXED
        node_groups[node] = shared


@kernel
def find_exits(
    rows: Array,
    near: Array,
    squared: Array,
    floors: Array,
    groups: Array,
    ends: Array,
    lengths: Array,
) -> None:
    """Find the shortest edge from each of `rows` (m,) to those `near` it (m, k) in other groups.

    An edge is as long as the greatest of `squared` (m, k) and its two ends' floors. Without such
    an edge, a row has NO_ROW in `ends` (m,) and infinity in `lengths` (m,).
    """
    for slot in range(rows.shape[0]):
        row = np.uint32(rows[slot])
        end, shortest = np.uint32(NO_ROW), np.inf
        for place in range(near.shape[1]):
            other = np.uint32(near[slot, place])
            if other == NO_ROW or groups[other] == groups[row]:
                continue
            length = max(squared[slot, place], floors[row], floors[other])
            if length < shortest or end == NO_ROW:
                end, shortest = other, length
        ends[slot], lengths[slot] = end, shortest


@kernel
def keep_shortest(
    rows: Array, ends: Array, lengths: Array, groups: Array, shortest: Array, exits: Array
) -> None:
    """Keep each group's shortest edge in `shortest` (n,) and `exits` (n, 2)."""
    for slot in range(rows.shape[0]):
        group = np.uint32(groups[np.uint32(rows[slot])])
        if lengths[slot] < shortest[group]:
            shortest[group] = lengths[slot]
            exits[group, 0], exits[group, 1] = rows[slot], ends[slot]


@kernel
def link(edges: Array, parents: Array, clusters: Array, linkage: Array) -> None:
    """Fill columns 0, 1 and 3 of a SciPy linkage matrix from a tree's edges, shortest first.

    `parents` and `clusters` (n,) both start as 0, 1, 2...
    """
    n = parents.shape[0]
    for edge in range(n - 1):
        a, b = _root(parents, edges[edge, 0]), _root(parents, edges[edge, 1])
        left, right = clusters[a], clusters[b]
        left_size = linkage[left - n, 3] if left >= n else 1.0
        right_size = linkage[right - n, 3] if right >= n else 1.0
        linkage[edge, 0], linkage[edge, 1] = min(left, right), max(left, right)
        linkage[edge, 3] = left_size + right_size
        a, b = (b, a) if left_size < right_size else (a, b)
        parents[b], clusters[a] = a, n + edge
