"""A few short rules that reproduce the groups: the leaves of a small decision tree.

It is CART, grown best first. Importing scikit-learn's would add a second to every report.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from covey.engine.arrays import Array
from covey.notes import Note
from covey.tables.columns.encoders import Feature
from covey.tables.describe.findings import Rule, Rules
from covey.tables.privacy import too_few

# Judgements of what a person can read and trust.
_LEAST_ROWS = 30
_MOST_GROUPS = 24
_DEEPEST = 4
_LEAST_GAIN = 1e-9  # Less is rounding.
_WORTHWHILE = 0.02  # More rules must be right about this much more of the rows.


@dataclass(frozen=True)
class _Test:
    feature: int
    threshold: float
    above: bool = True

    def passes(self, rows: Array) -> Array:
        return (rows[:, self.feature] > self.threshold) == self.above


@dataclass(frozen=True)
class _Leaf:
    tests: tuple[_Test, ...]
    members: Array
    group: int
    right: int  # members that are in that group
    gain: float  # of its best split, in Gini impurity
    split: _Test | None

    def holds(self, rows: Array) -> Array:
        passed = np.ones(len(rows), bool)
        for test in self.tests:
            passed &= test.passes(rows)
        return passed


def _roundest(low: float, high: float) -> float:
    """Return a number with few digits, from `low` up to but not including `high`."""
    for digits in range(-math.ceil(math.log10(max(abs(low), abs(high)))), 17):
        for candidate in (round((low + high) / 2, digits), round(low, digits)):
            if low <= candidate < high:
                return candidate
    return low


@dataclass(frozen=True)
class _TreeBuilder:
    rows: Array
    labels: Array
    k: int
    features: list[int]
    deepest: int

    def _best_split(self, members: Array, counts: Array) -> tuple[float, _Test | None]:
        """Return the greatest gain in Gini impurity, and the test that gives it."""
        labels = self.labels[members]
        n_below = np.arange(1, len(members))
        n_above = n_below[::-1]
        is_too_small = too_few(np.minimum(n_below, n_above))
        gain = _LEAST_GAIN
        split = None
        for feature in self.features:
            order = self.rows[members, feature].argsort()
            values = self.rows[members[order], feature]
            below = (labels[order[:-1]] == np.arange(self.k)[:, None]).cumsum(axis=1)
            above = counts[:, None] - below
            purity = (below * below).sum(axis=0) / n_below + (above * above).sum(axis=0) / n_above
            gains = purity - counts @ counts / len(members)
            gains[is_too_small | (values[:-1] == values[1:])] = 0
            at = gains.argmax()
            if gains[at] > gain:
                gain = gains[at]
                split = _Test(feature, _roundest(*values[at : at + 2].tolist()))
        return gain, split

    def _leaf(self, tests: tuple[_Test, ...], members: Array) -> _Leaf:
        counts = np.bincount(self.labels[members], minlength=self.k)
        gain = _LEAST_GAIN
        split = None
        if len(tests) < self.deepest and counts.max() < len(members):
            gain, split = self._best_split(members, counts)
        return _Leaf(tests, members, int(counts.argmax()), int(counts.max()), gain, split)

    def grow(self, most: int) -> list[_Leaf]:
        """Split where it gains most, then keep the smallest tree that is nearly as right."""
        trees = [[self._leaf((), np.arange(len(self.labels)))]]
        while len(leaves := trees[-1]) < most:
            best = max(leaves, key=lambda leaf: leaf.gain)
            if best.split is None:
                break
            halves = [
                self._leaf((*best.tests, test), best.members[test.passes(self.rows[best.members])])
                for test in (replace(best.split, above=False), best.split)
            ]
            trees.append([leaf for leaf in leaves if leaf is not best] + halves)
        right = [sum(leaf.right for leaf in tree) / len(self.labels) for tree in trees]
        named = [len({leaf.group for leaf in tree}) for tree in trees]
        smallest = next(
            tree
            for tree, share, groups in zip(trees, right, named, strict=True)
            if share >= right[-1] - _WORTHWHILE and groups >= named[-1]
        )
        return _pruned(smallest)


def _pruned(leaves: list[_Leaf]) -> list[_Leaf]:
    """Join the halves of each split that name the same group."""
    for first, second in itertools.combinations(leaves, 2):
        if first.tests[:-1] == second.tests[:-1] and first.group == second.group:
            rest = [leaf for leaf in leaves if leaf is not first and leaf is not second]
            return _pruned([*rest, replace(first, tests=first.tests[:-1])])
    return leaves


def _accuracy(leaves: list[_Leaf], rows: Array, labels: Array) -> float:
    return sum(int((labels[leaf.holds(rows)] == leaf.group).sum()) for leaf in leaves) / len(labels)


def _conditions(tests: tuple[_Test, ...], features: list[Feature], rows: Array) -> list[Note]:
    # Of two tests on one side of a feature, the later is the tighter.
    bounds: dict[int, dict[bool, float]] = {}
    for test in tests:
        bounds.setdefault(test.feature, {})[test.above] = test.threshold
    return [
        features[at].column.condition(features[at].level, sides, rows[:, at].min())
        for at, sides in bounds.items()
    ]


def find_rules(
    rows: Array, labels: Array, k: int, features: list[Feature], people: Callable[[Array], int]
) -> Rules[Note] | None:
    """Return rules for `rows` (n, f), in their own units and in random order, with no gaps.

    `people` counts those behind a mask of the rows.
    """
    if not 1 < k <= _MOST_GROUPS or len(rows) < _LEAST_ROWS:
        return None
    cut = 2 * len(rows) // 3
    builder = _TreeBuilder(
        rows[:cut], labels[:cut], k, list(range(len(features))), max(_DEEPEST, k // 2)
    )
    leaves = builder.grow(k + 4)
    if len(leaves) < 2:
        return None
    by_column: dict[str, list[int]] = {}
    for at, feature in enumerate(features):
        by_column.setdefault(feature.column.name, []).append(at)
    alone = {n: replace(builder, features=ats, deepest=k).grow(k) for n, ats in by_column.items()}
    best = max(alone, key=lambda name: _accuracy(alone[name], rows[:cut], labels[:cut]))

    def accuracy(tree: list[_Leaf]) -> float:
        """Take the lower figure, since a few rows held out can all be right by chance."""
        return min(_accuracy(tree, rows[cut:], labels[cut:]), _accuracy(tree, rows, labels))

    if accuracy(alone[best]) > accuracy(leaves):
        leaves = alone[best]
    rules = []
    for leaf in leaves:
        members = leaf.holds(rows)
        conditions = _conditions(leaf.tests, features, rows)
        coverage = float(members.mean())
        precision = float((labels[members] == leaf.group).mean())
        rules.append(Rule(leaf.group, conditions, coverage, precision, people(members)))
    return Rules(
        sorted(rules, key=lambda rule: (rule.group, -rule.coverage)),
        accuracy(leaves),
        best,
        accuracy(alone[best]),
        float(np.bincount(labels).max() / len(labels)),
    )
