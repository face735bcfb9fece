"""Which columns are categorical, and the design matrix in which a class's log density is linear."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.mixture.column_stats import ColumnStats
from covey.engine.sources.base import Block, Step

MAX_LEVELS = 12  # Enough for months, or a rating from 0 to 10; a judgement.
NO_DUMMY = -1  # the level of a row that has 0 in all of a category's dummies
_ROUNDING = 2.0**-24  # of float32, so that a level is known in either precision
_FARTHEST = 1e100  # standard deviations; its square leaves float64 room for sums


@dataclass(frozen=True)
class Categorical:
    """One column and its values; or several dummies, whose levels count from the first of them."""

    first: int
    width: int
    levels: Array  # ascending

    def values(self, columns: Array) -> Array:
        """(n,) from all the columns (d, n). NaN where dummies show no one level."""
        own = columns[self.first : self.first + self.width]
        if self.width == 1:
            return own[0]
        on = own == 1
        none = np.where(own.any(axis=0), np.nan, NO_DUMMY)
        return np.where(on.sum(axis=0) == 1, np.arange(self.width, dtype=float) @ on, none)


@dataclass(frozen=True)
class Variables:
    categorical: tuple[Categorical, ...]
    numeric: Array  # (m,) the positions of the other columns
    origins: Array  # (m,) with `units`, what standardises them
    units: Array

    @cached_property
    def sizes(self) -> Array:
        """How many levels each categorical variable has."""
        return np.array([len(variable.levels) for variable in self.categorical], np.intp)

    @cached_property
    def borders(self) -> list[int]:
        """Where the design's parts start, after the first."""
        return [1 + int(self.sizes.sum()) + part * len(self.numeric) for part in range(3)]

    @cached_property
    def _bounds(self) -> Array:
        """(2, levels, 1): the least and greatest value that count as each level."""
        bounds = [np.empty((2, 0))]
        for levels in (variable.levels for variable in self.categorical):
            slack = np.minimum(abs(levels) * _ROUNDING, np.diff(levels).min(initial=np.inf) / 4)
            bounds.append(np.array([levels - slack, levels + slack]))
        return np.hstack(bounds)[..., None]

    def parts(self, terms: Array) -> list[Array]:
        """Views along the last axis: the constant, levels, presence, values and squares."""
        edges = [0, 1, *self.borders, None]
        return [terms[..., edges[at] : edges[at + 1]] for at in range(5)]

    def indicators(self, rows: Array) -> Array:
        """(levels, n) whether each row has each level. NaN and unseen levels have none."""
        if not self.categorical:
            return np.empty((0, len(rows)), np.bool_)
        columns = np.ascontiguousarray(rows.T, np.float64)
        each = np.array([variable.values(columns) for variable in self.categorical])
        each = each.repeat(self.sizes, axis=0)
        return (self._bounds[0] <= each) & (each <= self._bounds[1])

    def design(self, rows: Array, indicators: Array | None = None) -> Array:
        """(n, terms), as `parts` lists them. NaN gives zeros, so adds nothing."""
        design = np.empty((len(rows), self.borders[-1] + len(self.numeric)), order="F")
        constant, levels, present, values, squares = (part.T for part in self.parts(design))
        constant[:] = 1
        levels[:] = self.indicators(rows) if indicators is None else indicators
        standard = (rows.T[self.numeric] - self.origins[:, None]) / self.units[:, None]
        present[:] = known = ~np.isnan(standard)
        values[:] = np.where(known, standard.clip(-_FARTHEST, _FARTHEST), 0)
        np.square(values, out=squares)
        return design


@dataclass
class ColumnSummary:
    rows: int  # that have weight
    values: list[Array]  # of each column; no more than it takes to tell that they are too many
    ones: Array  # (d,) the rows that have 1 in each column
    exclusive: Array  # (d,) the most columns, ending at each, in which no row repeats its 1
    zeros: Array  # (d,) the most columns, ending at each, in all of which some row has 0


def _run_lengths(marks: Array) -> Array:
    """For each cell of (d, n), how many unmarked ones end there, going down the columns."""
    lengths = np.zeros(marks.shape, np.int32)
    for at, marked in enumerate(marks):
        lengths[at] = (lengths[at - 1] + 1) * ~marked
    return lengths


@dataclass
class SummariseColumns(Step[ColumnSummary]):
    max_levels: int

    def _first_few(self, values: Array) -> Array:
        distinct = np.unique(values)
        return distinct[~np.isnan(distinct)][: self.max_levels + 1].astype(np.float64)

    def visit(self, block: Block) -> ColumnSummary:
        rows = block.rows[block.weights > 0] if len(block.weights) else block.rows
        columns = np.ascontiguousarray(rows.T)
        on, width = columns == 1, len(columns)
        # A 1 may share a run with the columns before it, back to the row's previous 1.
        room = np.where(on[1:], _run_lengths(on)[:-1] + 1, width).min(axis=1, initial=width)
        zeros = _run_lengths(columns != 0).max(axis=1, initial=0)
        values = list(map(self._first_few, columns))
        return ColumnSummary(len(rows), values, on.sum(axis=1), np.r_[1, room], zeros)

    def merge(self, earlier: ColumnSummary, later: ColumnSummary) -> ColumnSummary:
        pairs = zip(earlier.values, later.values, strict=True)
        return ColumnSummary(
            earlier.rows + later.rows,
            [self._first_few(np.concatenate(pair)) for pair in pairs],
            earlier.ones + later.ones,
            np.minimum(earlier.exclusive, later.exclusive),
            np.maximum(earlier.zeros, later.zeros),
        )


def _dummy_runs(summary: ColumnSummary) -> list[range]:
    """Runs of 0/1 columns of which no row has 1 in two.

    A rare flag may also exclude a category's first level, so runs that cover most rows go first.
    """
    runs, start = [], 0
    for at, values in enumerate(summary.values):
        start = max(start, at + 1 - summary.exclusive[at]) if values.tolist() == [0, 1] else at + 1
        runs.append(range(start, at + 1))
    taken, chosen = set[int](), []
    for run in sorted(runs, key=lambda run: (-summary.ones[run.start : run.stop].sum(), -len(run))):
        # What is left of a run is unbroken: one that lay inside it would have come later.
        if len(free := [at for at in run if at not in taken]) > 1:
            chosen.append(range(free[0], free[-1] + 1))
            taken.update(free)
    return chosen


def find_variables(summary: ColumnSummary, stats: ColumnStats, max_levels: int) -> Variables:
    few = np.array([len(values) <= max_levels for values in summary.values])
    found = {at: Categorical(at, 1, summary.values[at]) for at in np.flatnonzero(few).tolist()}
    for run in _dummy_runs(summary):
        for at in run:
            del found[at]
        lowest = NO_DUMMY if summary.zeros[run[-1]] >= len(run) else 0
        found[run[0]] = Categorical(run[0], len(run), np.arange(lowest, len(run), dtype=float))
    categorical = tuple(found[at] for at in sorted(found))
    return Variables(categorical, np.flatnonzero(~few), stats.means[~few], stats.deviations[~few])
