"""Comparing rows with a fixed mixture: moments, labels, probabilities and densities."""

import threading
from dataclasses import dataclass
from functools import partial

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.mixture.marginals import new_marginal_space, sweep_incomplete
from covey.engine.kernels.mixture.sweep import SweepSpace, new_sweep_space, sweep
from covey.engine.kernels.tiles import padded
from covey.engine.methods.mixture.gaussians import CALL_WORK, MixtureDensity
from covey.engine.sources.bad_values import require_usable
from covey.engine.sources.base import Block, Source, Step, read_only
from covey.errors import InputError

_NO_MOMENTS, _NO_TABLE = np.empty((0, 0, 0)), np.empty((0, 0))
_NO_LABELS = np.empty(0, np.int32)
_TABLE_CELLS = 2**16  # probabilities held at once for rows with missing values: 512 kB
_local = threading.local()


def _space_for(density: MixtureDensity) -> tuple[SweepSpace, int]:
    """This thread's working space, and the rows for one call of the kernel."""
    shape = density.means.shape, density.whiteners.shape[1]
    if getattr(_local, "shape", None) != shape:
        work = len(density.means) * density.whiteners[0].size
        _local.space = new_sweep_space(*density.means.shape), padded(1 + 4 * CALL_WORK // work, 32)
        _local.shape = shape
    return _local.space


def require_usable_or_missing(block: Block) -> None:
    """Raise for infinity, and for values too large to square."""
    rows = np.where(np.isnan(block.rows), 0, block.rows)
    require_usable(Block(rows, block.weights, block.start, block.naming))


def _sweep(
    density: MixtureDensity,
    block: Block,
    logs: Array,
    labels: Array = _NO_LABELS,
    table: Array = _NO_TABLE,
    moments: Array = _NO_MOMENTS,
    anchors: Array | None = None,
    per_weight: float = 1.0,
) -> float:
    """Fill the arrays that are given, and return the weighted sum of the log densities.

    Complete rows go through in tiles, and then the others one by one.
    """
    constants, means, whiteners = density.constants, density.means, density.whiteners
    about, (space, size) = means if anchors is None else anchors, _space_for(density)
    likelihood, skipped = 0.0, 0
    for at in range(0, len(logs), size):
        some = slice(at, at + size)
        part, count = sweep(
            block.rows[some],
            block.weights[some],
            per_weight,
            constants,
            means,
            whiteners,
            about,
            space,
            moments,
            logs[some],
            labels[some],
            table[some],
        )
        likelihood, skipped = likelihood + part, skipped + count
    if not skipped:
        return likelihood

    (k, columns), gaussians = means.shape, (constants, means, whiteners)
    incomplete, most = _by_missing_columns(block, np.flatnonzero(logs == -np.inf))
    most = 1 if density.diagonal else max(most, 1)
    marginal = density.precisions, about, new_marginal_space(k, columns, most)
    size = padded(
        1 + min(CALL_WORK // (8 + most) // (k * whiteners[0].size), _TABLE_CELLS // k), 32
    )
    for chosen in np.split(incomplete, range(size, len(incomplete), size)):
        values = block.rows.take(chosen, axis=0).astype(np.float64, copy=False)
        weights = read_only(block.weights[chosen] if len(block.weights) else block.weights)
        own_logs, own_table = np.empty(len(chosen)), np.empty((len(chosen), k))
        likelihood += sweep_incomplete(
            values, weights, per_weight, *gaussians, *marginal, moments, own_logs, own_table
        )
        if not np.isfinite(own_logs).all():
            require_usable_or_missing(block)
            row = block.naming.row(block.start + int(chosen[np.isfinite(own_logs).argmin()]))
            raise InputError(f"Input is too far from every component at {row}.")
        logs[chosen] = own_logs
        if len(labels):
            labels[chosen] = own_table.argmax(axis=1)
        if len(table):
            table[chosen] = own_table
    return likelihood


def _by_missing_columns(block: Block, rows: Array) -> tuple[Array, int]:
    """The row numbers, with those that lack the same columns together; and the most one lacks."""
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
        density, anchors, moments = self.density, self.anchors, _NO_MOMENTS
        if anchors is not None:
            _, rows, columns = density.whiteners.shape
            moments = np.zeros((len(anchors), rows + 2, columns))
        logs, per_weight = np.empty(len(block.rows)), 1 / self.total_weight
        mean = _sweep(density, block, logs, _NO_LABELS, _NO_TABLE, moments, anchors, per_weight)
        return mean, moments

    def merge(
        self, earlier: tuple[float, Array], later: tuple[float, Array]
    ) -> tuple[float, Array]:
        return earlier[0] + later[0], np.add(earlier[1], later[1], out=earlier[1])


def _write_log_densities(density: MixtureDensity, block: Block, logs: Array) -> None:
    _sweep(density, block, logs)


def _write_probabilities(density: MixtureDensity, block: Block, table: Array) -> None:
    _sweep(density, block, np.empty(len(table)), table=table)


def write_labels(density: MixtureDensity, block: Block, labels: Array) -> None:
    _sweep(density, block, np.empty(len(labels)), labels)


def likeliest_labels(source: Source, density: MixtureDensity) -> Array:
    """The most probable component for each row; the lowest label where several tie."""
    return source.map_rows(partial(write_labels, density), np.int32)


def probabilities(source: Source, density: MixtureDensity) -> Array:
    """(n, k): the probability that each row came from each component."""
    return source.map_rows(partial(_write_probabilities, density), np.float64, len(density.means))


def log_densities(source: Source, density: MixtureDensity) -> Array:
    """The log density of each row's observed values."""
    return source.map_rows(partial(_write_log_densities, density), np.float64)


def mean_log_density(source: Source, density: MixtureDensity) -> float:
    return source.apply(Expect(density, source.total_weight))[0]
