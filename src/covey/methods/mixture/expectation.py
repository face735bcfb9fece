"""Comparing rows with a fixed mixture: moments, labels, probabilities and densities."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.kernels.mixture.ascent import Ascent, ascend
from covey.kernels.mixture.gaussians import Scratch, new_scratch, sweep
from covey.kernels.mixture.marginals import new_holes, sweep_incomplete
from covey.kernels.tiles import Array, padded
from covey.methods.mixture.gaussians import CALL_WORK, MixtureDensity
from covey.sources.bad_values import require_usable
from covey.sources.base import Block, Source, Step, read_only

_NO_MOMENTS, _NO_PROBABILITIES = np.empty((0, 0, 0)), np.empty((0, 0))
_NO_LABELS = np.empty(0, np.int32)
_TABLE_CELLS = 2**16  # probabilities held at once for rows with missing values
_local = threading.local()


def _scratch_for(k: int, columns: int) -> Scratch:
    if getattr(_local, "shape", None) != (k, columns):
        _local.scratch, _local.shape = new_scratch(k, columns), (k, columns)
    return _local.scratch


def require_usable_or_missing(block: Block) -> None:
    """Raise for infinity, and for values too large to square."""
    rows = np.where(np.isnan(block.rows), 0, block.rows)
    require_usable(Block(rows, block.weights, block.start, block.naming))


def _slices(density: MixtureDensity, rows: int, work: int) -> Iterator[slice]:
    size = padded(1 + work // (len(density.means) * density.whiteners[0].size), 32)
    return (slice(at, at + size) for at in range(0, rows, size))


@dataclass(slots=True)
class _Sweep:
    """One block against a density: complete rows in tiles, then the others one by one."""

    density: MixtureDensity
    block: Block
    anchors: Array
    per_weight: float
    # What is filled. All but the log densities may be empty.
    moments: Array
    logs: Array
    labels: Array
    probabilities: Array

    def run(self) -> float:
        density, block, likelihood, skipped = self.density, self.block, 0.0, 0
        scratch = _scratch_for(*density.means.shape)
        for some in _slices(density, len(block.rows), CALL_WORK * 4):
            found = sweep(
                block.rows[some],
                block.weights[some],
                self.per_weight,
                density.constants,
                density.means,
                density.whiteners,
                self.anchors,
                scratch,
                self.moments,
                self.logs[some],
                self.labels[some],
                self.probabilities[some],
            )
            likelihood, skipped = likelihood + found[0], skipped + found[1]
        return likelihood + self._run_skipped() if skipped else likelihood

    def _run_skipped(self) -> float:
        density, block, likelihood = self.density, self.block, 0.0
        chosen, most = _by_holes(block, (self.logs == -np.inf).nonzero()[0])
        k, columns = density.means.shape
        holes = new_holes(k, columns, 1 if density.diagonal else max(most, 1))
        work = min(CALL_WORK // (8 + len(holes.work)), _TABLE_CELLS * density.whiteners[0].size)
        for some in _slices(density, len(chosen), work):
            rows = chosen[some]
            logs, table = np.empty(len(rows)), np.empty((len(rows), k))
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
                self.moments,
                logs,
                table,
            )
            if not np.isfinite(logs).all():
                require_usable_or_missing(block)
                row = block.naming.row(block.start + int(rows[np.isfinite(logs).argmin()]))
                raise InputError(f"Input is too far from every component at {row}.")
            self.logs[rows] = logs
            if len(self.labels):
                self.labels[rows] = table.argmax(axis=1)
            if len(self.probabilities):
                self.probabilities[rows] = table
        return likelihood


def _by_holes(block: Block, rows: Array) -> tuple[Array, int]:
    """The row numbers with like holes side by side, and the most holes in a row."""
    missing = np.isnan(block.rows.take(rows, axis=0))
    order = np.lexsort(np.packbits(missing, axis=1).T)
    return rows[order], int(missing.sum(axis=1).max())


@dataclass
class Expect(Step[tuple[float, Array]]):
    """The mean log density of the rows and, if there are `anchors`, their moments about those."""

    density: MixtureDensity
    total_weight: float
    anchors: Array | None = None

    def visit(self, block: Block) -> tuple[float, Array]:
        anchors, moments = self.density.means, _NO_MOMENTS
        if self.anchors is not None:
            _, rows, columns = self.density.whiteners.shape
            anchors, moments = self.anchors, np.zeros((len(anchors), rows + 2, columns))
        logs, per_weight = np.empty(len(block.rows)), 1 / self.total_weight
        against = _Sweep(
            self.density, block, anchors, per_weight, moments, logs, _NO_LABELS, _NO_PROBABILITIES
        )
        return against.run(), moments

    def merge(
        self, earlier: tuple[float, Array], later: tuple[float, Array]
    ) -> tuple[float, Array]:
        return earlier[0] + later[0], np.add(earlier[1], later[1], out=earlier[1])


@dataclass
class Ascend(Step[tuple[list[float], Ascent, bool]]):
    """Up to `passes` iterations on a block that holds all the rows, as `ascend` makes them."""

    density: MixtureDensity
    total_weight: float
    spherical: bool
    added: float
    floor: Array
    tol: float
    previous: float
    passes: int

    def visit(self, block: Block) -> tuple[list[float], Ascent, bool]:
        density, log_likelihoods = self.density, np.empty(self.passes)
        (k, columns), (count, rows, width) = density.means.shape, density.whiteners.shape
        stack = np.empty((count, min(rows, columns), columns))
        state = Ascent(
            density.constants.copy(),
            density.means.copy(),
            density.whiteners.copy(),
            np.empty(k),
            np.empty((k, columns)),
            stack,
            np.empty((k, rows + 2, width)),
            np.empty(stack.shape[1:]),
            np.empty(count),
            np.empty(count, np.bool_),
            np.empty(len(block.rows)),
            _NO_LABELS,
            _NO_PROBABILITIES,
        )
        made, gave_up = ascend(
            block.rows,
            block.weights,
            1 / self.total_weight,
            _scratch_for(k, columns),
            state,
            self.spherical,
            self.added,
            self.floor,
            self.tol,
            self.previous,
            log_likelihoods,
        )
        return log_likelihoods[:made].tolist(), state, gave_up

    def merge(self, earlier: Any, later: Any) -> Any:
        raise AssertionError("there is only one block")


def _write(
    density: MixtureDensity,
    block: Block,
    logs: Array,
    labels: Array = _NO_LABELS,
    table: Array = _NO_PROBABILITIES,
) -> None:
    _Sweep(density, block, density.means, 1.0, _NO_MOMENTS, logs, labels, table).run()


def _write_probabilities(density: MixtureDensity, block: Block, table: Array) -> None:
    _write(density, block, np.empty(len(table)), table=table)


def write_labels(density: MixtureDensity, block: Block, labels: Array) -> None:
    _write(density, block, np.empty(len(labels)), labels)


def likeliest_labels(source: Source, density: MixtureDensity) -> Array:
    """The most probable component for each row; the lowest label where several tie."""
    return source.map_rows(partial(write_labels, density), np.int32)


def probabilities(source: Source, density: MixtureDensity) -> Array:
    """(n, k): the probability that each row came from each component."""
    return source.map_rows(partial(_write_probabilities, density), np.float64, len(density.means))


def log_densities(source: Source, density: MixtureDensity) -> Array:
    """The log density of each row's observed values."""
    return source.map_rows(partial(_write, density), np.float64)


def mean_log_density(source: Source, density: MixtureDensity) -> float:
    return source.apply(Expect(density, source.total_weight))[0]
