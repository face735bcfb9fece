"""How the rows of one set of groups are shared among another's."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.model import NOISE, Model
from covey.engine.sources.base import Block, Source, Step

_MOST = 0.75  # of a group, for an account to pass over the rest of it; a judgement


@dataclass(frozen=True)
class Flow:
    """Each array has a row for each earlier group, and a column for each later one."""

    rows: Array  # how many are in both
    shares: Array  # of all the rows that could be placed, by weight if they have one

    def renumbered(self, earlier: Array, later: Array) -> "Flow":
        """Return the flow between the groups that the clusters have become. Below 0 is none."""
        before = np.equal.outer(earlier, np.arange(earlier.max() + 1))
        after = np.equal.outer(later, np.arange(later.max() + 1))
        return Flow(before.T @ self.rows @ after, before.T @ self.shares @ after)

    def sources(self, group: int) -> list[int]:
        """Return the earlier groups that a later one has rows of, the main one first."""
        order = np.argsort(-self.shares[:, group], stable=True)
        return order[self.rows[order, group] > 0].tolist()

    def main_sources(self, groups: Sequence[int]) -> list[int]:
        """Return the fewest earlier groups that hold most of each of these later ones."""
        found: set[int] = set()
        for group in groups:
            sources = self.sources(group)
            so_far = self.shares[sources, group].cumsum()
            last = int(np.argmax(so_far > _MOST * so_far[-1]))
            found.update(sources[: last + 1])
        return sorted(found)

    @property
    def splits(self) -> dict[int, list[int]]:
        """Each earlier group that is mostly divided among later ones which have little else."""
        inside = self.shares > _MOST * self.shares.sum(axis=0)
        covered = (self.shares * inside).sum(axis=1) > _MOST * self.shares.sum(axis=1)
        divided = np.flatnonzero(covered & (inside.sum(axis=1) > 1)).tolist()
        return {group: np.flatnonzero(inside[group]).tolist() for group in divided}

    @property
    def unchanged(self) -> list[int]:
        """The later groups that have much the same rows as an earlier one, which did not split."""
        either = self.shares.sum(axis=1, keepdims=True) + self.shares.sum(axis=0) - self.shares
        alike = self.shares > _MOST * either
        alike[list(self.splits)] = False
        return np.flatnonzero(alike.any(axis=0)).tolist()

    @property
    def redrawn(self) -> list[int]:
        """The later groups that are neither parts of a split nor unchanged."""
        explained = {*self.unchanged, *itertools.chain(*self.splits.values())}
        return [group for group in range(self.rows.shape[1]) if group not in explained]


@dataclass
class _CrossTabulate(Step[list[Array]]):
    """For each model and the next: the rows, and their weight, in each pair of clusters."""

    models: Sequence[Model]

    def visit(self, block: Block) -> list[Array]:
        weights = block.weights if len(block.weights) else None
        labellings = ((m.label(block.rows) - NOISE, m.n_clusters + 1) for m in self.models)
        tables = []
        for (earlier, height), (later, width) in itertools.pairwise(labellings):
            cells = earlier.astype(np.intp) * width + later
            sums = [np.bincount(cells, each, height * width) for each in (None, weights)]
            tables.append(np.reshape(sums, (2, height, width))[:, 1:, 1:])
        return tables

    def merge(self, earlier: list[Array], later: list[Array]) -> list[Array]:
        return [first + second for first, second in zip(earlier, later, strict=True)]


def flows_between(models: Sequence[Model], source: Source) -> list[Flow]:
    """Return the flow from each model's clusters to the next one's, in one pass over all rows."""
    tables = source.apply(_CrossTabulate(models))
    return [Flow(rows.astype(np.int64), weights / source.total_weight) for rows, weights in tables]
