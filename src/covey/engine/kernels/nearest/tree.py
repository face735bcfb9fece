"""K-d trees: one whose nodes know their rows' weight, mean and radius, and one of boxes."""

import math
from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.simd import DOUBLES, doubles, fma, load_doubles, maximum, minimum, store
from covey.engine.kernels.tiles import padded, squared_distance
from covey.errors import InputError


class Tree(NamedTuple):
    """Nodes in pre-order: a node's left child follows it, and `after` is where its subtree ends."""

    means: Array  # (nodes, d)
    weights: Array
    radii: Array  # no row is farther from the mean
    spans: Array  # (nodes, 2) its rows, as the build reordered them
    after: Array
    columns: Array  # rows at or below the threshold in this column go left
    thresholds: Array

    @property
    def leaves(self) -> Array:
        return np.flatnonzero(self.after == np.arange(1, len(self.after) + 1))


class Boxes(NamedTuple):
    """A node's two children are side by side, and come after it. The root is node 0."""

    corners: Array  # (nodes, 2, d) the least and the greatest values of its rows
    spans: Array  # (nodes, 2) its rows, as the build reordered them
    children: Array  # the first of the two; negative for a leaf
    columns: Array  # rows at or below the threshold in this column go to the first child
    thresholds: Array


LEAF = -1


def empty_boxes(nodes: int, columns: int) -> Boxes:
    return Boxes(
        np.empty((nodes, 2, columns)),
        np.empty((nodes, 2), np.intp),
        np.empty(nodes, np.intp),
        np.empty(nodes, np.intp),
        np.empty(nodes),
    )


def build_tree(rows: Array, weights: Array, leaf_size: int, leaf_radius: float) -> Tree:
    """Split until a node has `leaf_size` rows or lies within `leaf_radius` of its mean.

    `rows` (n, d) are float64 and `weights` positive; both are reordered in place. With a
    `leaf_size` of 1 the tree is for looking rows up, and only leaves have their radius.
    """
    (n, d), most = rows.shape, 2 * len(rows)
    # Room for the worst case costs nothing until it is touched.
    tree = Tree(
        np.empty((most, d)),
        np.empty(most),
        np.empty(most),
        np.empty((most, 2), np.intp),
        np.empty(most, np.intp),
        np.empty(most, np.intp),
        np.empty(most),
    )
    pending, box = np.empty((n + 1, 2), np.intp), np.empty((3, padded(d, DOUBLES)))
    count = _build(rows, weights, leaf_size, leaf_radius, tree, pending, box)
    return Tree(*(field[:count].copy() for field in tree))


def lookup_tree(columns: Array, thresholds: Array, means: Array, weights: Array) -> Tree:
    """A tree for `find_leaves`, from its splits and its leaves' means and weights."""
    nodes, leaves = len(columns), columns < 0
    unfilled = np.where(leaves, -1, 1).cumsum()
    if unfilled[-1] != -1 or unfilled[:-1].min(initial=0) < 0:
        raise InputError("the splits do not form a tree")
    after = list(range(1, nodes + 1))
    for parent in np.flatnonzero(~leaves)[::-1].tolist():
        after[parent] = after[after[parent + 1]]
    spans, zeros = np.zeros((nodes, 2), np.intp), np.zeros(nodes)
    tree = Tree(
        np.zeros((nodes, means.shape[1])),
        zeros.copy(),
        zeros,
        spans,
        np.array(after),
        columns,
        thresholds,
    )
    tree.means[leaves], tree.weights[leaves] = means, weights
    return tree


@inlined
def _measure(rows: Array, weights: Array, start: int, stop: int, box: Array) -> float:
    """Fill `box` with the lows, highs and mean. The mean of equal rows is exactly their value."""
    weight = 0.0
    for column in range(0, rows.shape[1], DOUBLES):
        rest = rows.shape[1] - column
        first = low = high = load_doubles(rows, (start, column), rest)
        offsets, weight = doubles(0.0), 0.0
        for row in range(start, stop):
            values = load_doubles(rows, (row, column), rest)
            low, high = minimum(values, low), maximum(values, high)
            offsets = fma(values - first, weights[np.uint64(row)], offsets)
            weight += weights[np.uint64(row)]
        store(box, (0, column), low)
        store(box, (1, column), high)
        store(box, (2, column), fma(offsets, 1 / weight, first))
    return weight


@inlined
def _partition(
    rows: Array, tags: Array, start: int, stop: int, column: int, threshold: float
) -> int:
    """Lomuto's scheme without a branch, which would be mispredicted for every other row.

    `tags` (n,) move with their rows.
    """
    left = np.uint64(start)
    for row in range(np.uint64(start), np.uint64(stop)):
        goes_left = rows[row, np.uint64(column)] <= threshold
        for j in range(rows.shape[1]):
            rows[row, j], rows[left, j] = rows[left, j], rows[row, j]
        tags[row], tags[left] = tags[left], tags[row]
        left += np.uint64(goes_left)
    return int(np.int64(left))


@kernel
def _build(
    rows: Array,
    weights: Array,
    leaf_size: int,
    leaf_radius: float,
    tree: Tree,
    pending: Array,
    box: Array,
) -> int:
    pending[0, 0], pending[0, 1] = 0, rows.shape[0]
    waiting, node = 1, 0
    while waiting:
        waiting -= 1
        start, stop = pending[waiting, 0], pending[waiting, 1]
        tree.spans[node, 0], tree.spans[node, 1] = start, stop
        tree.weights[node] = _measure(rows, weights, start, stop, box)
        widest = 0
        for column in range(rows.shape[1]):
            tree.means[node, column] = box[2, column]
            if box[1, column] - box[0, column] > box[1, widest] - box[0, widest]:
                widest = column
        low, high = box[0, widest], box[1, widest]
        farthest = np.inf
        if leaf_size > 1 or high - low <= 2 * leaf_radius:
            farthest = 0.0
            for row in range(start, stop):
                squared = squared_distance(rows, row, tree.means, node, 1.0)
                farthest = squared if squared > farthest else farthest
        tree.radii[node] = math.sqrt(farthest)
        tree.columns[node] = -1
        if stop - start > leaf_size and tree.radii[node] > leaf_radius:
            threshold = (low + high) / 2 if (low + high) / 2 < high else low
            middle = _partition(rows, weights, start, stop, widest, threshold)
            tree.columns[node], tree.thresholds[node] = widest, threshold
            pending[waiting, 0], pending[waiting, 1] = middle, stop
            pending[waiting + 1, 0], pending[waiting + 1, 1] = start, middle
            waiting += 2
        node += 1
    for parent in range(node - 1, -1, -1):
        leaf = tree.columns[parent] < 0
        tree.after[parent] = parent + 1 if leaf else tree.after[tree.after[parent + 1]]
    return node


@kernel
def split_boxes(
    rows: Array, order: Array, leaf_size: int, boxes: Boxes, first: int, stop: int, box: Array
) -> None:
    """Measure the nodes from `first` to `stop`, and halve each along its longest side.

    It leaves in `children` the row at which the second half starts. `box` is working space.
    """
    for node in range(first, stop):
        start, end = boxes.spans[node, 0], boxes.spans[node, 1]
        for column in range(0, rows.shape[1], DOUBLES):
            lows, highs = doubles(np.inf), doubles(-np.inf)
            for row in range(start, end):
                values = load_doubles(rows, (row, column), rows.shape[1] - column)
                lows, highs = minimum(values, lows), maximum(values, highs)
            store(box, (0, column), lows)
            store(box, (1, column), highs)
        widest, width = 0, -1.0
        for column in range(rows.shape[1]):
            low, high = box[0, column], box[1, column]
            boxes.corners[node, 0, column], boxes.corners[node, 1, column] = low, high
            if high - low > width:
                widest, width = column, high - low
        boxes.children[node] = LEAF
        if end - start > leaf_size and width > 0:
            low, high = box[0, widest], box[1, widest]
            threshold = (low + high) / 2 if (low + high) / 2 < high else low
            boxes.children[node] = _partition(rows, order, start, end, widest, threshold)
            boxes.columns[node], boxes.thresholds[node] = widest, threshold


@kernel
def add_children(boxes: Boxes, first: int, stop: int) -> int:
    """Number the halves that `split_boxes` made from `stop` on, and return the next free number."""
    free = stop
    for node in range(first, stop):
        middle = boxes.children[node]
        if middle != LEAF:
            boxes.children[node] = free
            boxes.spans[free, 0], boxes.spans[free, 1] = boxes.spans[node, 0], middle
            boxes.spans[free + 1, 0], boxes.spans[free + 1, 1] = middle, boxes.spans[node, 1]
            free += 2
    return free


@kernel
def find_places(boxes: Boxes, rows: Array, places: Array) -> None:
    """Where the leaf starts that each row falls in."""
    for row in range(rows.shape[0]):
        node = 0
        while boxes.children[node] > 0:
            second = rows[row, boxes.columns[node]] > boxes.thresholds[node]
            node = boxes.children[node] + second
        places[row] = boxes.spans[node, 0]


@kernel
def find_leaves(tree: Tree, rows: Array, reach: float, leaves: Array) -> None:
    """The leaf that each row falls in; its complement (~) if that mean is beyond `reach`."""
    for row in range(rows.shape[0]):
        node = 0
        while tree.columns[node] >= 0:
            left = rows[row, tree.columns[node]] <= tree.thresholds[node]
            node = node + 1 if left else tree.after[node + 1]
        near = math.sqrt(squared_distance(rows, row, tree.means, node, 1.0)) <= reach
        leaves[row] = node if near else ~node


@kernel
def claim_neighbours(
    tree: Tree, rows: Array, turns: Array, reach: float, owners: Array, gaps: Array
) -> None:
    """In turn, each row without an owner claims those in `reach` that have no nearer one.

    `rows` are in the tree's order. `owners` start at -1, and their squared `gaps` at infinity.
    """
    for claimant in turns:
        node = 0 if owners[claimant] < 0 else len(tree.after)
        while node < len(tree.after):
            outermost = (tree.radii[node] + reach) * (1 + 1e-12)
            if squared_distance(rows, claimant, tree.means, node, 1.0) > outermost * outermost:
                node = tree.after[node]
                continue
            if tree.columns[node] < 0:
                for row in range(tree.spans[node, 0], tree.spans[node, 1]):
                    if gaps[row] > 0:
                        gap = squared_distance(rows, claimant, rows, row, 1.0)
                        if gap <= reach * reach and gap < gaps[row]:
                            owners[row], gaps[row] = claimant, gap
            node += 1
