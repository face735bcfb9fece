"""Fitted models of every method, reduced to what labelling needs, and their form as JSON."""

import importlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from covey.errors import InputError
from covey.kernels.nearest.centres import lay_out
from covey.kernels.tiles import Array
from covey.methods.mixture.expectation import write_labels as write_likeliest
from covey.methods.mixture.gaussians import Mixture
from covey.neighbours.metrics import METRICS, labeller
from covey.neighbours.nearest_centre import write_labels
from covey.sources.bad_values import require_usable
from covey.sources.base import Block, read_only
from covey.sources.blas import one_blas_thread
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
            raise InputError(f"The model has {self.centres.shape[1]} columns, not {rows.shape[1]}.")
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
        raise InputError("an array has the wrong shape or is not finite")
    return array


def indices(values: Any, count: int | None, limit: int) -> Array:
    array = numbers(values, count)
    if not 0 <= array.min() <= array.max() < limit:
        raise InputError("a number is out of range")
    return array.astype(np.intp)


@dataclass(frozen=True)
class NearestCentre(Model):
    kind = "centres"
    points: Array
    metric: str = "euclidean"

    @property
    def centres(self) -> Array:
        return self.points

    def __call__(self, block: Block, labels: Array) -> None:
        if self.metric == "euclidean":
            write_labels(lay_out(self.points, block.rows.itemsize == 4), block, labels)
        else:
            labeller(self.points, self.metric)(block, labels)

    def _fields(self) -> dict[str, Any]:
        return {"centres": self.points, "metric": self.metric}

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        if fields["metric"] not in set(METRICS) - {"precomputed"}:
            raise InputError("the metric is unknown")
        return cls(numbers(fields["centres"], None, None), fields["metric"])


@dataclass(frozen=True)
class View:
    """Some of `width` columns, perhaps projected on a few axes."""

    width: int
    columns: Array
    origin: Array | None = None
    axes: Array | None = None

    def __call__(self, rows: Array) -> Array:
        rows = rows if len(self.columns) == self.width else rows.take(self.columns, axis=1)
        if self.axes is None:
            return rows
        with one_blas_thread():
            return (rows - self.origin) @ self.axes


@dataclass(frozen=True)
class Components(Model):
    """A row goes to the group of its likeliest component."""

    kind = "components"
    mixture: Mixture
    groups: Array
    middles: Array
    view: View

    @classmethod
    def of(cls, mixture: Mixture) -> Self:
        k, columns = mixture.means.shape
        return cls(mixture, np.arange(k), mixture.means, View(columns, np.arange(columns)))

    @property
    def centres(self) -> Array:
        return self.middles

    def __call__(self, block: Block, labels: Array) -> None:
        require_usable(block)
        seen = Block(read_only(self.view(block.rows)), block.weights, block.start, block.naming)
        write_likeliest(self.mixture.density, seen, labels)
        labels[:] = self.groups[labels]

    def _fields(self) -> dict[str, Any]:
        mixture, view = self.mixture, self.view
        return {
            "centres": self.middles,
            "columns": view.columns,
            "origin": view.origin,
            "axes": view.axes,
            "weights": mixture.weights,
            "means": mixture.means,
            "covariances": mixture.covariances,
            "covariance_type": mixture.covariance_type,
            "groups": self.groups,
        }

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        centres, axes = numbers(fields["centres"], None, None), fields["axes"]
        view = View(centres.shape[1], indices(fields["columns"], None, centres.shape[1]))
        width = len(view.columns)
        if axes is not None:
            view = replace(
                view, origin=numbers(fields["origin"], width), axes=numbers(axes, width, None)
            )
            width = len(axes[0])
        means = numbers(fields["means"], None, width)
        weights = numbers(fields["weights"], len(means))
        mixture = Mixture(weights, means, fields["covariances"], fields["covariance_type"])
        mixture.density  # noqa: B018 (It checks the covariances.)
        return cls(mixture, indices(fields["groups"], len(means), len(centres)), centres, view)


def model_from_json(saved: Any) -> Model:
    """Kinds are found among the subclasses, since mean shift's is loaded only when needed."""
    try:
        if saved["kind"] == "modes":
            importlib.import_module("covey.methods.meanshift.model")
        kinds = {kind.kind: kind for kind in Model.__subclasses__()}
        return kinds[saved["kind"]]._from_fields(saved)
    except (KeyError, TypeError, IndexError, ValueError, OverflowError) as error:
        raise InputError(f"The saved clusters are damaged: {error}.") from None
