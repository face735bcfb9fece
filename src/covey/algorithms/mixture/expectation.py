"""Comparing rows with a fixed mixture: moments, labels, probabilities and densities."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from covey.algorithms.mixture.model import CALL_WORK, Density
from covey.kernels.gaussians import Scratch, new_scratch, sweep
from covey.kernels.marginals import new_holes, sweep_incomplete
from covey.kernels.tiles import Array, padded
from covey.sources.bad_values import require_usable
from covey.sources.base import Block, Source, Step, read_only

_NO_MOMENTS, _NO_PROBABILITIES = np.empty((0, 0, 0)), np.empty((0, 0))
_local = threading.local()


def _scratch_for(k: int, columns: int) -> Scratch:
    if getattr(_local, "shape", None) != (k, columns):
        _local.scratch, _local.shape = new_scratch(k, columns), (k, columns)
    return _local.scratch


def require_usable_or_missing(block: Block) -> None:
    """Raise for infinity, and for values too large to square."""
    rows = np.where(np.isnan(block.rows), 0, block.rows)
    require_usable(Block(rows, block.weights, block.start, block.naming))


@dataclass
class _Sweep:
    """One block against a density: complete rows in tiles, then the others one by one."""

    density: Density
    anchors: Array
    per_weight: float = 1.0

    def run(self, block: Block, moments: Array, logs: Array, probabilities: Array) -> float:
        density, likelihood, skipped = self.density, 0.0, 0
        scratch = _scratch_for(*density.means.shape)
        for some in self._slices(len(logs), CALL_WORK * 4):
            found = sweep(
                block.rows[some],
                block.weights[some],
                self.per_weight,
                density.constants,
                density.means,
                density.whiteners,
                self.anchors,
                scratch,
                moments,
                logs[some],
                probabilities[some],
            )
            likelihood, skipped = likelihood + found[0], skipped + found[1]
        if skipped:
            likelihood += self._run_skipped(block, moments, logs, probabilities)
        return likelihood

    def _slices(self, rows: int, work: int) -> Iterator[slice]:
        size = padded(1 + work // (len(self.anchors) * self.density.whiteners[0].size), 32)
        return (slice(at, at + size) for at in range(0, rows, size))

    def _run_skipped(
        self, block: Block, moments: Array, logs: Array, probabilities: Array
    ) -> float:
        density, likelihood = self.density, 0.0
        chosen, most = _by_holes(block, (logs == -np.inf).nonzero()[0])
        holes = new_holes(*density.means.shape, 1 if density.diagonal else max(most, 1))
        for some in self._slices(len(chosen), CALL_WORK // (8 + len(holes.work))):
            rows = chosen[some]
            found, table = np.empty(len(rows)), np.empty((len(rows), probabilities.shape[1]))
            likelihood += sweep_incomplete(
                block.rows.take(rows, axis=0).astype(np.float64, copy=False),
                read_only(block.weights[rows] if len(block.weights) else block.weights),
                self.per_weight,
                density.constants,
                density.means,
                density.whiteners,
                density.precisions,
                self.anchors,
                holes,
                moments,
                found,
                table,
            )
            if not np.isfinite(found).all():
                require_usable_or_missing(block)
                row = block.start + rows[np.isfinite(found).argmin()]
                raise ValueError(f"Row {row} is too far from every component to have a density.")
            logs[rows] = found
            if len(probabilities):
                probabilities[rows] = table
        return likelihood


def _by_holes(block: Block, rows: Array) -> tuple[Array, int]:
    """The row numbers with like holes side by side, and the most holes in a row."""
    missing = np.isnan(block.rows.take(rows, axis=0))
    order = np.lexsort(np.packbits(missing, axis=1).T)
    return rows[order], int(missing.sum(axis=1).max())


@dataclass
class Expect(Step[tuple[float, Array]]):
    """The mean log density of the rows and, if there are `anchors`, their moments about those."""

    density: Density
    total_weight: float
    anchors: Array | None = None

    def visit(self, block: Block) -> tuple[float, Array]:
        anchors, moments = self.density.means, _NO_MOMENTS
        if self.anchors is not None:
            _, rows, columns = self.density.whiteners.shape
            anchors, moments = self.anchors, np.zeros((len(anchors), rows + 2, columns))
        against = _Sweep(self.density, anchors, 1 / self.total_weight)
        return against.run(block, moments, np.empty(len(block.rows)), _NO_PROBABILITIES), moments

    def merge(
        self, earlier: tuple[float, Array], later: tuple[float, Array]
    ) -> tuple[float, Array]:
        return earlier[0] + later[0], earlier[1] + later[1]


def write_log_densities(density: Density, block: Block, logs: Array) -> None:
    _Sweep(density, density.means).run(block, _NO_MOMENTS, logs, _NO_PROBABILITIES)


def write_probabilities(density: Density, block: Block, table: Array) -> None:
    """`table` is (n, k) float64."""
    _Sweep(density, density.means).run(block, _NO_MOMENTS, np.empty(len(table)), table)


def write_labels(density: Density, block: Block, labels: Array) -> None:
    k = len(density.means)
    size = padded(1 + 2**17 // k, 256)
    for at in range(0, len(labels), size):
        rows = block.rows[at : at + size]
        table = np.empty((len(rows), k))
        part = Block(rows, block.weights[at : at + size], block.start + at, block.naming)
        write_probabilities(density, part, table)
        labels[at : at + size] = table.argmax(axis=1)


def likeliest_labels(source: Source, density: Density) -> Array:
    """The most probable component for each row; the lowest label where several tie."""
    return source.map_rows(partial(write_labels, density), np.int32)


def probabilities(source: Source, density: Density) -> Array:
    """(n, k): the probability that each row came from each component."""
    return source.map_rows(partial(write_probabilities, density), np.float64, len(density.means))


def log_densities(source: Source, density: Density) -> Array:
    """The log density of each row's observed values."""
    return source.map_rows(partial(write_log_densities, density), np.float64)


def mean_log_density(source: Source, density: Density) -> float:
    return source.apply(Expect(density, source.total_weight))[0]
