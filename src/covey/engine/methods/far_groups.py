"""A model with further clusters, each of which is a ball that lies far from the others."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.affinities import affinities_to_centres
from covey.engine.methods.model import Model, model_from_json
from covey.engine.neighbours.nearest_centre import distance_table
from covey.engine.sources.base import Block, RowFunction, Source
from covey.engine.sources.memory import MemorySource
from covey.engine.stored import numbers


def ball_of(rows: Array, means: Array, radii: Array) -> Array:
    """Return the first ball that holds each row, or -1."""
    inside = distance_table(MemorySource(rows, k=len(means)), means) <= radii
    return np.where(inside.any(axis=1), inside.argmax(axis=1), -1)


@dataclass(frozen=True)
class WithFarGroups(Model):
    """The far groups are numbered after the clusters of `rest`, which labels all other rows."""

    kind = "far-groups"
    rest: Model
    means: Array  # (f, d)
    radii: Array  # (f,)

    @property
    def n_clusters(self) -> int:
        return self.rest.n_clusters + len(self.means)

    @property
    def n_columns(self) -> int:
        return self.rest.n_columns

    @property
    def centres(self) -> Array | None:
        others = self.rest.centres
        return None if others is None else np.concatenate([others, self.means])

    def _labeller(self, source: Source) -> RowFunction:
        return partial(self._write_labels, self.rest._labeller(source))

    def _write_labels(self, write_rest: RowFunction, block: Block, labels: Array) -> None:
        write_rest(block, labels)
        balls = ball_of(block.rows, self.means, self.radii)
        inside = balls >= 0
        labels[inside] = self.rest.n_clusters + balls[inside]

    def log_affinities(self, rows: Array) -> Array:
        """A ball's claim equals the best other claim at its edge, and falls with the distance."""
        rest = self.rest.log_affinities(rows)
        far = affinities_to_centres(rows, self.means, "euclidean") + 2 * np.log(self.radii)
        return np.hstack([rest, far + rest.max(axis=1, keepdims=True)])

    def fields(self) -> dict[str, Any]:
        return {"rest": self.rest.to_json(), "means": self.means, "radii": self.radii}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        rest = model_from_json(fields["rest"])
        means = numbers(fields["means"], None, rest.n_columns)
        return cls(rest, means, numbers(fields["radii"], len(means)))
