"""Fitted models of every method, reduced to what labelling needs, and their form as JSON."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from covey.algorithms.assignment import write_labels
from covey.kernels.centres import lay_out
from covey.kernels.tiles import Array
from covey.sources.base import Block
from covey.sources.memory import MemorySource


class Model(ABC):
    """Also a row function: `source.map_rows(model, np.int32)` labels any source."""

    kind: ClassVar[str]

    @property
    @abstractmethod
    def centres(self) -> Array:
        """A point (k, d) that stands for each cluster."""

    @abstractmethod
    def __call__(self, block: Block, labels: Array) -> None: ...

    @abstractmethod
    def _fields(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self: ...

    @property
    def n_clusters(self) -> int:
        return len(self.centres)

    def label(self, rows: Array) -> Array:
        if rows.shape[1] != self.centres.shape[1]:
            raise ValueError(f"The model has {self.centres.shape[1]} columns, not {rows.shape[1]}.")
        if not len(rows):
            return np.empty(0, np.int32)
        return MemorySource(rows, k=self.n_clusters).map_rows(self, np.int32)

    def to_json(self) -> dict[str, Any]:
        fields = self._fields().items()
        plain = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in fields}
        return {"kind": self.kind, **plain}


def numbers(values: Any, *shape: int | None) -> Array:
    """Finite numbers of this shape, None being any length. Kernels do not check their indices."""
    array = np.array(values, np.float64)
    fits = array.ndim == len(shape) and all(
        n in (None, m) for n, m in zip(shape, array.shape, strict=True)
    )
    if not (fits and array.size and np.isfinite(array).all()):
        raise ValueError("an array has the wrong shape or is not finite")
    return array


@dataclass(frozen=True)
class NearestCentre(Model):
    kind = "centres"
    points: Array
    metric: str = "euclidean"

    @property
    def centres(self) -> Array:
        return self.points

    def __call__(self, block: Block, labels: Array) -> None:
        write_labels(lay_out(self.points, block.rows.itemsize == 4), block, labels)

    def _fields(self) -> dict[str, Any]:
        return {"centres": self.points, "metric": self.metric}

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        return cls(numbers(fields["centres"], None, None), fields["metric"])


def model_from_json(saved: Any) -> Model:
    kinds = {kind.kind: kind for kind in (NearestCentre,)}
    try:
        return kinds[saved["kind"]]._from_fields(saved)
    except (KeyError, TypeError, IndexError, ValueError, OverflowError) as error:
        raise ValueError(f"The saved clusters are damaged: {error}.") from None
