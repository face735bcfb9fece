"""Repairing a component that has lost all its rows: it takes half of the heaviest one."""

import numpy as np

from covey.engine.arrays import Array


def _spread(covariance: Array) -> Array:
    """One standard deviation along the widest column, and what other columns do with it."""
    diagonal = len(covariance) == 1
    variances = covariance[0] if diagonal else covariance.diagonal()
    widest = variances.argmax()
    along = variances * (np.arange(len(variances)) == widest) if diagonal else covariance[widest]
    return along / np.sqrt(variances[widest]) if variances[widest] > 0 else 0 * along


def split_heaviest(
    weights: Array, means: Array, stack: Array, apart: bool
) -> tuple[Array, Array, Array]:
    """Copies in which every component has weight. The halves lie `apart`, or coincide."""
    weights, means, stack = weights.copy(), means.copy(), stack.copy()
    for empty in (weights == 0).nonzero()[0]:
        heaviest = weights.argmax()
        covariance = stack[empty % len(stack)] = stack[heaviest % len(stack)]
        offset = _spread(covariance) / 2 if apart else 0
        weights[[empty, heaviest]] = weights[heaviest] / 2
        means[[empty, heaviest]] = means[heaviest] + offset, means[heaviest] - offset
    return weights, means, stack
