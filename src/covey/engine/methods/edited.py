"""A fitted model whose clusters a person has merged or split. No other row changes its cluster."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.affinities import best_of_each
from covey.engine.methods.centres import NearestCentre
from covey.engine.methods.model import NOISE, Model, model_from_json
from covey.engine.sources.base import Block, RowFunction, Source
from covey.engine.stats.numbering import consecutive_labels
from covey.engine.stored import indices
from covey.errors import InputError


def _renumbered(labels: Array, numbers: Array) -> Array:
    """Negative labels stay as they are."""
    return np.where(labels < 0, labels, numbers[np.maximum(labels, 0)])


@dataclass(frozen=True)
class Merge:
    """Clusters that get the same number become one."""

    numbers: Array  # (k,) the new one of each cluster, or NOISE

    @classmethod
    def of(cls, clusters: list[int], k: int) -> Self:
        """They take the lowest of their numbers, and later clusters move down to leave no gap."""
        targets = np.arange(k)
        targets[clusters] = min(clusters)
        return cls(consecutive_labels(targets))

    def count_after(self, k: int) -> int:
        return int(self.numbers.max()) + 1

    def labels(self, before: Array, rows: Array, k: int) -> Array:
        return _renumbered(before, self.numbers)

    def log_affinities(self, before: Array, rows: Array) -> Array:
        return best_of_each(before, self.numbers, self.count_after(len(self.numbers)))

    def to_json(self) -> dict[str, Any]:
        return {"numbers": self.numbers.tolist()}


@dataclass(frozen=True)
class Split:
    """The first part keeps the cluster's number, and the others are numbered after the last."""

    cluster: int
    parts: NearestCentre

    def count_after(self, k: int) -> int:
        return k + self.parts.n_clusters - 1

    def numbers(self, k: int) -> Array:
        """Of the parts."""
        return np.r_[self.cluster, k : self.count_after(k)]

    def labels(self, before: Array, rows: Array, k: int) -> Array:
        after, members = before.copy(), before == self.cluster
        after[members] = self.numbers(k)[self.parts.label(rows[members])]
        return after

    def log_affinities(self, before: Array, rows: Array) -> Array:
        """A row's nearest part has the whole cluster's claim on it, and the others less."""
        parts = self.parts.log_affinities(rows)
        parts = parts - parts.max(axis=1, keepdims=True) + before[:, [self.cluster]]
        after = np.hstack([before, parts[:, 1:]])
        after[:, self.cluster] = parts[:, 0]
        return after

    def to_json(self) -> dict[str, Any]:
        return {"cluster": self.cluster, "parts": self.parts.to_json()}


Edit = Merge | Split


def _edit_from_json(saved: Any, model: Model) -> Edit:
    k = model.n_clusters
    if "numbers" in saved:
        return Merge(indices(np.subtract(saved["numbers"], NOISE), k, k + 1) + NOISE)
    parts = model_from_json(saved["parts"])
    if not (isinstance(parts, NearestCentre) and parts.n_columns == model.n_columns):
        raise InputError("the parts of a split do not match the columns")
    return Split(int(indices([saved["cluster"]], 1, k)[0]), parts)


@dataclass(frozen=True)
class Edited(Model):
    kind = "edited"
    fitted: Model
    edits: tuple[Edit, ...] = ()

    def then(self, edit: Edit) -> Self:
        return replace(self, edits=(*self.edits, edit))

    @cached_property
    def counts(self) -> list[int]:
        """Of clusters: before each edit, and after the last."""
        counts = [self.fitted.n_clusters]
        for edit in self.edits:
            counts.append(edit.count_after(counts[-1]))
        return counts

    @property
    def metric(self) -> str:  # type: ignore[override]
        return self.fitted.metric

    @property
    def n_clusters(self) -> int:
        return self.counts[-1]

    @property
    def n_columns(self) -> int:
        return self.fitted.n_columns

    @property
    def rows_held(self) -> int:
        splits = (edit for edit in self.edits if isinstance(edit, Split))
        return self.fitted.rows_held + sum(split.parts.rows_held for split in splits)

    def stages(self, rows: Array) -> list[Array]:
        """The rows' labels before each edit, and after the last."""
        stages = [self.fitted.label(rows)]
        for edit, k in zip(self.edits, self.counts, strict=False):
            stages.append(edit.labels(stages[-1], rows, k))
        return stages

    def _labeller(self, source: Source) -> RowFunction:
        return self._write_labels

    def _write_labels(self, block: Block, labels: Array) -> None:
        labels[:] = self.stages(block.rows)[-1]

    def log_affinities(self, rows: Array) -> Array:
        table = self.fitted.log_affinities(rows)
        for edit in self.edits:
            table = edit.log_affinities(table, rows)
        return table

    def fields(self) -> dict[str, Any]:
        return {"fitted": self.fitted.to_json(), "edits": [edit.to_json() for edit in self.edits]}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        model = cls(model_from_json(fields["fitted"]))
        for edit in fields["edits"]:
            model = model.then(_edit_from_json(edit, model))
        return model
