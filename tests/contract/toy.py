"""A whole method in one file, with no centres and with noise: stretches of the first column."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import ClusterMixin

from covey.engine.methods.base import Fit, Method
from covey.engine.methods.model import NOISE, Model
from covey.engine.methods.registry import Parameter, Registration
from covey.engine.sources.bad_values import require_usable
from covey.engine.sources.sampling import plain_sample
from covey.engine.stored import numbers
from covey.estimators.base import Estimator

REGISTRATION = Registration(
    "stretches",
    f"{__name__}:StretchMethod",
    f"{__name__}:Stretches",
    "stretches",
    takes_k=False,
    parameters=(Parameter("gap", float, "That parts two stretches."),),
)


@dataclass(frozen=True)
class Intervals(Model):
    kind = "stretches"
    ends: np.ndarray  # (k, 2)
    width: int

    @property
    def n_clusters(self):
        return len(self.ends)

    @property
    def n_columns(self):
        return self.width

    def _labeller(self, source):
        return self._write_labels

    def _write_labels(self, block, labels):
        require_usable(block)
        inside = (self.ends[:, 0] <= block.rows[:, :1]) & (block.rows[:, :1] <= self.ends[:, 1])
        labels[:] = np.where(inside.any(axis=1), inside.argmax(axis=1), NOISE)

    def fields(self):
        return {"ends": self.ends, "width": self.width}

    @classmethod
    def from_fields(cls, fields):
        return cls(numbers(fields["ends"], None, 2), int(numbers(fields["width"])))


@dataclass(frozen=True)
class StretchMethod(Method):
    gap: float | None = None
    model_type = Intervals

    @classmethod
    def from_options(cls, options, source, context):
        return cls(**options.given)

    def fit(self, source, progress=None):
        values = np.sort(plain_sample(source, 10_000, np.random.default_rng(0))[:, 0])
        gap = self.gap or values.std() / 5
        runs = np.split(values, np.flatnonzero(np.diff(values) > gap) + 1)
        ends = np.array([[run[0] - gap / 4, run[-1] + gap / 4] for run in runs if len(run) > 5])
        return Fit(Intervals(ends, source.n_columns), len(values))


class Stretches(ClusterMixin, Estimator):
    _registered_as = "stretches"

    def __init__(self, gap=None):
        self.gap = gap

    def _make_method(self, source):
        return StretchMethod(self.gap)
