"""Centres with prices. A row goes to the one for which its error plus the price is lowest."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.affinities import affinities_to_centres
from covey.engine.methods.kmeans.model import NearestMean
from covey.engine.neighbours.centre_search import laid_out_for
from covey.engine.neighbours.nearest_centre import nearest_labeller, own_distances
from covey.engine.sources.base import Block, RowFunction, Source, Step, read_only
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse import SparseRows
from covey.engine.sources.sphere import at_unit_length, under_metric
from covey.engine.stored import numbers
from covey.errors import InputError


def lifted_centres(centres: Array, prices: Array) -> Array:
    """Add a column that adds the prices to squared distances, so that plain searches obey them."""
    return np.column_stack([centres, np.sqrt(prices - prices.min())])


def lifted_rows(rows: Any) -> Any:
    """Add a column of zeros, to match `lifted_centres`."""
    if isinstance(rows, SparseRows):
        return SparseRows(*rows.entries, rows.shape[1] + 1)
    return read_only(np.pad(rows, [(0, 0), (0, 1)]))


def _write_labels(nearest: RowFunction, block: Block, labels: Array) -> None:
    nearest(replace(block, rows=lifted_rows(block.rows), cache={}), labels)


@dataclass(frozen=True)
class PricedCentres(NearestMean):
    """The error is the squared distance or, under "cosine", that distance."""

    kind = "priced-centres"
    prices: Array = field(kw_only=True)  # (k,)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prices.shape != (self.n_clusters,) or not np.isfinite(self.prices).all():
            raise InputError("The prices must be finite numbers, one for each centre.")

    def _view(self, source: Source) -> Source:
        return under_metric(source, self.metric)

    def _labeller(self, source: Source) -> RowFunction:
        centres = lifted_centres(self.points, self.prices * source.squares_per_error)
        return partial(_write_labels, nearest_labeller(source, centres))

    def loss(self, source: Source) -> float:
        """Return the rows' errors in the clusters that they are labelled with, without prices."""
        self.require_columns(source.n_columns)
        source = self._view(source)
        step = _Errors(self._labeller(source), laid_out_for(source, self.points))
        return source.apply(step) / source.squares_per_error

    def log_affinities(self, rows: Array) -> Array:
        """Prices count, so that the claims of two clusters are equal on their border."""
        source = self._view(MemorySource(rows, k=self.n_clusters))
        centres = lifted_centres(self.points, self.prices * source.squares_per_error)
        unit_rows = at_unit_length(rows)[0] if source.spherical else rows
        return affinities_to_centres(lifted_rows(unit_rows), centres, "euclidean")

    def fields(self) -> dict[str, Any]:
        return {**super().fields(), "prices": self.prices}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        centres = numbers(fields["centres"], None, None)
        return cls(centres, fields["metric"], prices=numbers(fields["prices"], len(centres)))


@dataclass
class _Errors(Step[float]):
    write_labels: RowFunction
    centres: Any  # laid out for the rows

    def visit(self, block: Block) -> float:
        labels = np.empty(len(block.rows), np.uint32)
        self.write_labels(block, labels)
        squares = np.square(own_distances(block.rows, self.centres, labels) / self.centres.scale)
        return float((squares * block.weights if len(block.weights) else squares).sum())

    def merge(self, earlier: float, later: float) -> float:
        return earlier + later
