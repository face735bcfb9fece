"""What a method is given and returns when it proposes groupings for the automatic answer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from covey.engine.arrays import Array
from covey.engine.neighbours.affinity_graph import affinity_graph
from covey.engine.neighbours.graph import Neighbours, nearest_neighbours
from covey.engine.sources.distinct_rows import positions_along_a_line
from covey.engine.sources.memory import MemorySource
from covey.engine.stats.numbering import numbered_by_first_row

if TYPE_CHECKING:
    from covey.engine.methods.mixture.gaussians import Mixture

Derived = TypeVar("Derived")


@dataclass(frozen=True)
class SamplePoints:
    """Rows in a few dimensions. Copies count as one point, so that they do not pass for a group."""

    rows: Array  # (n, m), in random order
    distinct: Array  # (p, m)
    of_row: Array  # (n,) which of those each row is
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, rows: Array) -> Self:
        positions = positions_along_a_line(rows)
        _, firsts, inverse = np.unique(positions, return_index=True, return_inverse=True)
        ranks = firsts.argsort().argsort()
        return cls(rows, rows[np.sort(firsts)], ranks[inverse])

    def once(self, derive: Callable[["SamplePoints"], Derived]) -> Derived:
        """Return `derive(self)`, which is kept for the next caller.

        Before Python 3.12, `cached_property` would let only one thread work at a time.
        """
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]

    @property
    def source(self) -> MemorySource:
        return self.once(_source)

    def per_point(self, labels: Array) -> Array:
        """Turn a label for each row into a label for each distinct point."""
        of_point = np.empty(len(self.distinct), np.intp)
        of_point[self.of_row] = labels
        return of_point

    @property
    def neighbours(self) -> Neighbours:
        return self.once(_neighbours)

    @property
    def graph(self) -> Any:
        return self.once(_graph)


def _source(points: SamplePoints) -> MemorySource:
    return MemorySource(points.distinct, np.sqrt(np.bincount(points.of_row)), k=16)


def _neighbours(points: SamplePoints) -> Neighbours:
    # A graph stays connected with some log n neighbours (von Luxburg, 2007).
    return nearest_neighbours(points.distinct, round(math.log2(len(points.distinct))) + 2)


def _graph(points: SamplePoints) -> Any:
    return affinity_graph(points.neighbours.indices)


@dataclass(frozen=True)
class MixtureGroups:
    """A mixture on the points' leading dimensions, and the group of each of its components."""

    mixture: "Mixture"
    groups: Array  # -1 for a component that holds no row
    bic: float = math.nan


@dataclass(frozen=True, eq=False)
class Candidate:
    """One grouping of the sample."""

    labels: Array  # as `numbered` gives them
    refit: Callable[[SamplePoints], Array] = field(repr=False)  # labels other rows in the same way
    variant: str = ""  # tells apart the procedures of a method that has several
    mixture: MixtureGroups | None = field(default=None, repr=False)  # if one gave the labels

    @cached_property
    def k(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Search:
    """What a method is asked to find candidates in."""

    points: SamplePoints
    counts: list[int]  # the numbers of groups to try, in rising order
    most: int  # A method that takes no k stops once it has passed so many groups.
    smallest_group: int  # in rows
    # If the points have few enough dimensions to measure density: those, with rounding undone.
    flat_rows: Array | None = None
    starts: Sequence[Candidate] = ()  # of the method that its registration starts from


def numbered(labels: Array) -> Array:
    """Number labels from 0 in the order in which they come, so that equal groupings are equal."""
    return numbered_by_first_row(labels, int(labels.max()) + 1)[0]
