"""Rows shared out among their nearest centres."""

import math
from dataclasses import dataclass

from covey.engine.arrays import Array


@dataclass(frozen=True)
class Partition:
    """Every figure is for all rows of a source, each labelled by the nearest of `centres`."""

    centres: Array  # (k, d) float64; for "precomputed", (k,) numbers of rows
    loss: float  # the weighted sum of squared distances for k-means, and otherwise of distances
    within: Array  # (k,) each cluster's share of `loss`
    weights: Array  # (k,)
    counts: Array  # (k,) rows of positive weight
    labels: Array | None  # on request
    trained_rows: int  # fewer than all if the centres come from a sample
    iterations: int = 0
    converged: bool = False
    total_squares: float = math.nan  # of k-means: about the mean of all rows
    distances: int = 0  # of k-means: how many were computed, which is its work free of any clock
    row_numbers: Array | None = None  # (k,) of medoids: the first row that equals each
