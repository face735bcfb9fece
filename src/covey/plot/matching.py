"""Which cluster of one labelling is which of another, so that they can share a colour."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from covey.engine.arrays import Array


def matching_numbers(reference: Array, labels: Array, k: int) -> Array:
    """A different number for each of k labels, agreeing with `reference` on the most rows."""
    placed = (reference >= 0) & (labels >= 0)
    numbers = max(k, int(reference.max()) + 1)
    overlap = np.bincount(labels[placed] * numbers + reference[placed], minlength=k * numbers)
    return linear_sum_assignment(overlap.reshape(k, numbers), maximize=True)[1]
