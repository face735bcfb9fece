"""Whether rows thin out between two clusters, judged by counting them along a line."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array

# The histogram along the line. Its sizes are judgements.
_STEPS = 24  # bins from one cluster's middle to the other's; half as many again lie beyond each
_PEAK_WIDTHS = np.array([1, 2, 4, 7, 12])  # in bins
_DEPTH_WIDTH = 3  # which of those a valley's density is compared with
# Every stretch of bins between the two middles is tried as the valley.
_STARTS, _STOPS = (_STEPS // 2 + ends for ends in np.triu_indices(_STEPS + 1, 1))


@dataclass(frozen=True)
class Valley:
    clearness: float  # how many standard errors it lies below the lower of the peaks beside it
    density: float  # as a share of that peak's


NO_VALLEY = Valley(0.0, 1.0)


def _positions(left: Array, right: Array) -> Array:
    """Place the rows along Fisher's discriminant, with the clusters' medians at 0 and 1.

    Each row is placed by a line fitted without it. Otherwise, given enough columns, a line could
    be found that parts any two sets of rows.
    """
    rows = np.concatenate([left, right])
    side = np.arange(len(rows)) >= len(left)
    rows -= rows.mean(axis=0)
    rows /= np.maximum(np.abs(rows).max(axis=0), 1e-300)
    scatter = rows.T @ rows
    ridge = 1e-6 if rows.shape[1] <= 3 else 1e-3
    scatter += np.diag(ridge * scatter.diagonal() + 1e-12)
    solved = rows @ np.linalg.inv(scatter)
    leverage = np.einsum("ij,ij->i", solved, rows) + 1 / len(rows)
    fitted = solved @ (side @ rows) + side.mean()
    positions = (fitted - leverage * side) / np.maximum(1 - leverage, 1e-9)
    low = np.median(positions[~side])
    high = np.median(positions[side])
    return (positions - low) / (high - low) if high > low else np.zeros(len(rows))


def _rows_below_edges(positions: Array) -> Array:
    """Count the rows below each edge of the histogram."""
    edges = np.linspace(-0.5, 1.5, 2 * _STEPS + 1)
    return np.sort(positions).searchsorted(edges)


def _excess(peak: Array, valley: Array) -> Array:
    """Return by how many standard errors the peaks are fuller: the signed root of the deviance."""
    share = _PEAK_WIDTHS[:, None] / (_PEAK_WIDTHS[:, None] + _STOPS - _STARTS)
    both = np.maximum(peak + valley, 1)
    deviance = peak * np.log(np.maximum(peak, 1) / (both * share))
    deviance += valley * np.log(np.maximum(valley, 1) / (both * (1 - share)))
    errors = np.sqrt(2 * np.maximum(deviance, 0))
    return np.where(peak > both * share, errors, 0).max(axis=0)


def valley_between(left: Array, right: Array, at_border: bool = False) -> Valley:
    """Return the clearest valley between two clusters' rows.

    With `at_border`, it must reach the place where one cluster gives way to the other. A dense
    spot inside a cluster has valleys around it too, which say nothing of the border.
    """
    if not (len(left) and len(right)):
        return NO_VALLEY
    positions = _positions(left, right)
    left_below = _rows_below_edges(positions[: len(left)])
    right_below = _rows_below_edges(positions[len(left) :])
    below = left_below + right_below

    # For each width and each edge: the fullest stretch before the edge, and after it.
    before, after = np.zeros((2, len(_PEAK_WIDTHS), len(below)))
    for row, width in enumerate(_PEAK_WIDTHS):
        stretches = below[width:] - below[:-width]
        before[row, width:] = np.maximum.accumulate(stretches)
        after[row, :-width] = np.maximum.accumulate(stretches[::-1])[::-1]
    valleys = below[_STOPS] - below[_STARTS]
    excess = np.minimum(_excess(before[:, _STARTS], valleys), _excess(after[:, _STOPS], valleys))

    at_the_border = 0.0  # rows in a bin
    if at_border:
        misplaced = right_below + len(left) - left_below
        border = np.flatnonzero(misplaced == misplaced.min())
        excess[(border[-1] < _STARTS) | (border[0] > _STOPS)] = 0
        # A wide valley may have a hill in it, just where the border runs.
        edges = border.clip(1, len(below) - 2)
        at_the_border = (below[edges + 1] - below[edges - 1]).min() / 2

    at = excess.argmax()
    floor = max((valleys[at] + 1) / (_STOPS[at] - _STARTS[at]), at_the_border)
    peak = min(before[_DEPTH_WIDTH, _STARTS[at]], after[_DEPTH_WIDTH, _STOPS[at]])
    height = (peak + 1) / _PEAK_WIDTHS[_DEPTH_WIDTH]
    return Valley(float(excess[at]), float(floor / height))
