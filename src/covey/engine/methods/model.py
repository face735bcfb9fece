"""What every fit leaves: a model that labels new rows and saves itself as JSON."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.affinities import affinities_to_centres
from covey.engine.methods.registry import METHODS, SHARED_MODELS
from covey.engine.sources.base import Block, RowFunction, Source, Step
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError

NOISE = -1  # the label of a row that belongs to no cluster, as in scikit-learn


class Model(ABC):
    """Labels are from 0 to `n_clusters` - 1, or NOISE.

    Kernels check no bounds. So a model checks its own arrays when it is made, and the rows' width
    before it hands them on.
    """

    kind: ClassVar[str]  # its name in model.json
    metric: str = "euclidean"

    @property
    def loss_name(self) -> str:
        """What a fit of it adds up."""
        return "distance"

    @property
    @abstractmethod
    def n_clusters(self) -> int: ...

    @property
    @abstractmethod
    def n_columns(self) -> int: ...

    @property
    def centres(self) -> Array | None:
        """A point (k, d) that stands for each cluster, if the method has such points."""
        return None

    @property
    def covariances(self) -> Array | None:
        """Each cluster's shape about its centre, (k, d, d) or diagonal (k, d), if it has one."""
        return None

    @property
    def rows_held(self) -> int:
        """How many of the fitted rows could be worked out from what is saved."""
        return 0

    @abstractmethod
    def _labeller(self, source: Source) -> RowFunction:
        """A function that writes the labels of the source's blocks. It may be sent to Dask."""

    @abstractmethod
    def fields(self) -> dict[str, Any]:
        """What is saved: arrays and plain values."""

    @classmethod
    @abstractmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """The fields may be damaged. `covey.engine.stored` has checks for them."""

    def _require_metric(self, known: Sequence[str]) -> None:
        if self.metric not in known:
            raise InputError(f"The metric must be one of {', '.join(known)}.")

    def require_columns(self, count: int) -> None:
        if count != self.n_columns:
            raise InputError(f"The model has {self.n_columns} columns, and the rows have {count}.")

    def _view(self, source: Source) -> Source:
        """The rows as the labeller takes them."""
        return source

    def predict(self, source: Source) -> Array:
        self.require_columns(source.n_columns)
        source = self._view(source)
        return source.map_rows(self._labeller(source), np.int32)

    def label(self, rows: Array) -> Array:
        """`predict` for an array, which may be empty."""
        if not len(rows):
            return np.empty(0, np.int32)
        return self.predict(MemorySource(rows, k=self.n_clusters))

    def log_affinities(self, rows: Array) -> Array:
        """(n, k): how strongly each cluster claims each row, or NaN if the model cannot say."""
        if self.centres is None:
            return np.full((len(rows), self.n_clusters), np.nan)
        return affinities_to_centres(rows, self.centres, self.metric)

    def count(self, source: Source) -> Array:
        """The rows in each cluster, found without keeping their labels."""
        self.require_columns(source.n_columns)
        source = self._view(source)
        return source.apply(_Count(self._labeller(source), self.n_clusters))

    def to_json(self) -> dict[str, Any]:
        fields = self.fields().items()
        plain = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in fields}
        return {"kind": self.kind, **plain}


@dataclass
class _Count(Step[Array]):
    write_labels: RowFunction
    k: int

    def visit(self, block: Block) -> Array:
        labels = np.empty(len(block.rows), np.int32)
        self.write_labels(block, labels)
        return np.bincount(labels - NOISE, minlength=self.k + 1)[1:]

    def merge(self, earlier: Array, later: Array) -> Array:
        return earlier + later


def model_from_json(saved: Any) -> Model:
    try:
        if saved["kind"] in SHARED_MODELS:
            return pkgutil.resolve_name(SHARED_MODELS[saved["kind"]]).from_fields(saved)
        entry = {entry.model_kind: entry for entry in METHODS.values()}[saved["kind"]]
        return entry.method_type().model_type.from_fields(saved)
    except (KeyError, TypeError, IndexError, ValueError, OverflowError) as error:
        raise InputError(f"The saved clusters are damaged: {error}.") from None
