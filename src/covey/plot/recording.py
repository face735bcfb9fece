"""The steps of a fit, ready to be drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Method, Snapshot
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError
from covey.plot.fitted import fitted
from covey.plot.matching import matching_numbers
from covey.plot.scatter import visible_rows

_DOTS = 2000  # More would merge in a small panel, judged by eye.


@dataclass(frozen=True)
class Recording:
    rows: Array  # those that are drawn
    frames: list[Snapshot]
    columns: list[str] | None = None
    colour_numbers: Array | None = None  # for each label, where it is not the label itself


def record_method(source: MemorySource, method: Method[Any], seeding: str) -> Recording:
    """One plain run, with none of the search that `fit` adds: the best from a few starts."""
    rows = source.rows[visible_rows(source.rows, np.zeros(source.n_rows, np.intp), _DOTS)]
    method = method.from_plain_start(source, seeding)
    return Recording(rows, method.snapshots(source, method.fit(source), rows))


def record_estimator(estimator: Any, X: Any) -> Recording:
    """One that kept no record is fitted again, and drawn in the colours of its own labels."""
    if not isinstance(getattr(estimator, "_method", None), Method):
        raise InputError("Steps are drawn of a fitted estimator of covey's, such as KMeans.")
    fit = fitted(estimator, X)
    if not isinstance(fit.rows, np.ndarray):
        raise InputError("Steps are drawn of dense rows, not of a sparse matrix.")
    chosen = visible_rows(fit.rows, fit.labels, _DOTS)
    rows, labels = fit.rows[chosen], fit.labels[chosen]
    frames = estimator._method.snapshots(MemorySource(fit.rows), estimator._fit, rows)
    numbers = matching_numbers(labels, frames[-1].labels, len(frames[-1].centres))
    return Recording(rows, frames, fit.columns, numbers)
