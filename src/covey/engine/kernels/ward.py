"""Ward's merges by nearest-neighbour chains (Murtagh, 1983), with the searches done in batches.

Merging two clusters costs |a - b|^2 / (1 / size of a + 1 / size of b). That cost is reducible:
no union is cheaper to reach than the cheaper of its parts. So two clusters that are each other's
nearest may merge at any time, and what a search has ruled out stays ruled out.
"""

from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel, routine
from covey.engine.kernels.simd import LANES, fma, lanes, load, lowest_bit, maximum, not_above
from covey.engine.kernels.tiles import (
    CENTRES_AT_ONCE,
    FLOAT32_ROUNDING,
    four_squared_distances,
    framing_error,
    squared_distance,
)

# For any x and f, (x + f)^2 <= x^2 (1 + s) + f^2 (1 + 1 / s). That spares the filter a root.
_SLACK = 2.0**-10
_LEAST_INVERSE = 1e-30  # so that no weight underflows float32; more only lets more through


class Clusters(NamedTuple):
    """One slot for each row, in the order of a k-d tree. A union keeps its larger part's slot."""

    centroids: Array  # (n, d) float64, in a frame that float32 can hold
    sizes: Array  # at least 1
    successors: Array  # a live cluster's own slot, or one that it has merged into
    candidates: Array  # (n, c) the nearest clusters at the last search
    costs: Array  # (n, c) theirs then, rising. No other cluster is below the last.
    formed_at: Array  # the cost of the merge that made it


class LiveClusters(NamedTuple):
    """The live clusters side by side, under the nodes of a tree that is laid out as `Boxes`."""

    slots: Array  # (m,)
    framed: Array  # (m + CENTRES_AT_ONCE, d) float32 centroids
    inverse_sizes: Array  # (m + CENTRES_AT_ONCE,) float32
    spans: Array  # (nodes, 2) positions in `slots`
    children: Array  # (nodes,)
    after: Array  # (nodes,) the next node to visit once its subtree is done; -1 at the end
    boxes: Array  # (nodes, 2, d) float32 lows and highs
    greatest_inverse: Array  # (nodes,) float32


@inlined
def _cost(clusters: Clusters, a: int, b: int) -> float:
    sizes, centroids = clusters.sizes, clusters.centroids
    squared = squared_distance(centroids, a, centroids, b, 1.0)
    return squared * (sizes[a] * sizes[b] / (sizes[a] + sizes[b]))


@kernel
def lay_out_live(clusters: Clusters, live: LiveClusters) -> None:
    """Everything but `slots`, `spans` and `children`, which are given."""
    for parent in range(len(live.children)):
        child = live.children[parent]
        if child > 0:
            live.after[child], live.after[child + 1] = child + 1, live.after[parent]
    framed, boxes, greatest = live.framed, live.boxes, live.greatest_inverse
    for node in range(len(live.after) - 1, -1, -1):
        lows, highs = boxes[node, 0], boxes[node, 1]
        if live.children[node] > 0:
            left, right = live.children[node], live.children[node] + 1
            greatest[node] = max(greatest[left], greatest[right])
            for column in range(framed.shape[1]):
                lows[column] = min(boxes[left, 0, column], boxes[right, 0, column])
                highs[column] = max(boxes[left, 1, column], boxes[right, 1, column])
            continue
        greatest[node] = 0
        for column in range(framed.shape[1]):
            lows[column], highs[column] = np.inf, -np.inf
        for at in range(live.spans[node, 0], live.spans[node, 1]):
            slot = live.slots[at]
            live.inverse_sizes[at] = 1 / clusters.sizes[slot] + _LEAST_INVERSE
            greatest[node] = max(greatest[node], live.inverse_sizes[at])
            for column in range(framed.shape[1]):
                framed[at, column] = value = np.float32(clusters.centroids[slot, column])
                lows[column], highs[column] = min(lows[column], value), max(highs[column], value)


@routine
def _offer(clusters: Clusters, slot: int, other: int) -> None:
    """Put `other` among the slot's candidates, if it is cheap enough."""
    candidates, costs = clusters.candidates, clusters.costs
    cost, place = _cost(clusters, slot, other), costs.shape[1] - 1
    if cost < costs[slot, place]:
        while place and cost < costs[slot, place - 1]:
            candidates[slot, place] = candidates[slot, place - 1]
            costs[slot, place] = costs[slot, place - 1]
            place -= 1
        candidates[slot, place], costs[slot, place] = other, cost


@inlined
def _squared_gaps(tile: Array, boxes: Array, node: int) -> Any:
    """From each lane to the node's box."""
    squares = lanes(0.0)
    for column in range(boxes.shape[2]):
        values = load(tile, (column, 0))
        gap = maximum(lanes(boxes[node, 0, column]) - values, values - boxes[node, 1, column])
        gap = maximum(gap, 0.0)
        squares = fma(gap, gap, squares)
    return squares


@kernel
def find_candidates(
    clusters: Clusters,
    live: LiveClusters,
    leaf_size: int,
    queries: Array,
    tile: Array,
    lines: Array,
) -> int:
    """Search afresh for the clusters at these rising positions, a tile of them at a time.

    Float32 distances only filter: whatever could be among the nearest is measured in float64.
    `lines` is (2, LANES). Returns how many float32 distances that took.
    """
    slots, inverses, columns = live.slots, live.inverse_sizes, live.framed.shape[1]
    count, distances = clusters.costs.shape[1], 0
    widening = (1 + _SLACK) / (1 - (columns + 24) * FLOAT32_ROUNDING)
    for start in range(0, len(queries), LANES):
        filled = min(LANES, len(queries) - start)
        for lane in range(LANES):
            own = queries[start + min(lane, filled - 1)]
            for column in range(columns):
                tile[column, lane] = live.framed[own, column]
            if lane < filled:
                # Its neighbours in the tree's order give a first bound.
                for place in range(count):
                    clusters.candidates[slots[own], place] = slots[own]
                    clusters.costs[slots[own], place] = np.inf
                for other in range(max(own - count, 0), min(own + count + 1, len(slots))):
                    if other != own:
                        _offer(clusters, slots[own], slots[other])
            lines[0, lane] = clusters.costs[slots[own], count - 1] * widening
            lines[1, lane] = inverses[own]
        framing = framing_error(tile, columns)
        margin = framing * framing * (widening / _SLACK)
        real = ~(-2 << (filled - 1))
        node = 0
        while node >= 0:
            # A cluster passes if its squared distance is at most bound * its inverse size + base.
            bound = load(lines, (0, 0))
            base = fma(bound, load(lines, (1, 0)), margin)
            limit = fma(bound, live.greatest_inverse[node], base)
            first, stop = live.spans[node, 0], live.spans[node, 1]
            if not not_above(_squared_gaps(tile, live.boxes, node), limit):
                node = live.after[node]
                continue
            if stop - first > leaf_size and live.children[node] > 0:
                node = live.children[node]
                continue
            node = live.after[node]
            distances += LANES * (stop - first)
            for at in range(first, stop, CENTRES_AT_ONCE):
                a, b, c, d = four_squared_distances(tile, live.framed, at)
                passed = (
                    not_above(a, fma(bound, inverses[at], base)),
                    not_above(b, fma(bound, inverses[at + 1], base)),
                    not_above(c, fma(bound, inverses[at + 2], base)),
                    not_above(d, fma(bound, inverses[at + 3], base)),
                )
                if not passed[0] | passed[1] | passed[2] | passed[3]:
                    continue
                for other in range(at, min(at + CENTRES_AT_ONCE, stop)):
                    bits = passed[other - at] & real
                    while bits:
                        lane = lowest_bit(bits)
                        bits &= bits - 1
                        own = queries[start + lane]
                        if abs(other - own) > count:
                            _offer(clusters, slots[own], slots[other])
                            lines[0, lane] = clusters.costs[slots[own], count - 1] * widening
                bound = load(lines, (0, 0))
                base = fma(bound, load(lines, (1, 0)), margin)
    return distances


@inlined
def _nearest_candidate(clusters: Clusters, slot: int) -> tuple[int, float]:
    """Of the clusters that the candidates are now part of."""
    nearest, least = slot, np.inf
    for place in range(clusters.candidates.shape[1]):
        other = clusters.candidates[slot, place]
        while clusters.successors[other] != other:
            other = clusters.successors[other]
        cost = _cost(clusters, slot, other) if other != slot else np.inf
        if cost < least:
            nearest, least = other, cost
    return nearest, least


@inlined
def _merge(clusters: Clusters, a: int, b: int, cost: float) -> int:
    sizes, centroids, formed_at = clusters.sizes, clusters.centroids, clusters.formed_at
    kept, gone = (a, b) if sizes[a] >= sizes[b] else (b, a)
    sizes[kept] += sizes[gone]
    share = sizes[gone] / sizes[kept]
    for column in range(centroids.shape[1]):
        centroids[kept, column] += (centroids[gone, column] - centroids[kept, column]) * share
    # Rounding must not put a merge below those that made its parts.
    formed_at[kept] = max(cost, formed_at[a], formed_at[b])
    clusters.successors[gone] = kept
    clusters.costs[kept, -1] = -1.0  # Nothing is known of the union's neighbours.
    return kept


@kernel
def follow_chains(
    clusters: Clusters, slots: Array, chain: Array, links: Array, state: Array, merges: Array
) -> int:
    """From each live slot, step to the nearest cluster, and merge the pairs that are mutual.

    A chain is dropped where it meets an earlier one, or a cluster whose nearest is not known.
    `state` (n,) starts at 0. It becomes 1 for the visited, and 2 for those that need a search.
    Fills `merges` (m, 3) with two slots and their cost, and returns how many.
    """
    count = 0
    for start in slots:
        depth = 0 if state[start] else 1
        chain[0] = start
        while depth:
            top = chain[depth - 1]
            state[top] = 1
            nearest, cost = _nearest_candidate(clusters, top)
            others = clusters.costs[top, -1]
            if depth > 1 and links[depth - 1] <= min(cost, others):
                kept = _merge(clusters, chain[depth - 2], top, links[depth - 1])
                merges[count, 0], merges[count, 1] = chain[depth - 2], top
                merges[count, 2], state[kept] = clusters.formed_at[kept], 2
                count, depth = count + 1, depth - 2
            elif cost > others:
                state[top], depth = 2, 0
            elif state[nearest]:
                depth = 0
            else:
                chain[depth], links[depth] = nearest, cost
                depth += 1
    return count
