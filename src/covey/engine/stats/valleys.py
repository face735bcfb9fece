"""Whether rows thin out between two clusters, judged by counting them along a line."""

import numpy as np

from covey.engine.arrays import Array

# The histogram along the line. Its sizes are judgements.
_STEPS = 24  # bins from one cluster's middle to the other's; half as many again lie beyond each
_PEAK_WIDTHS = np.array([1, 2, 4, 7, 12])  # in bins
_STARTS, _STOPS = (_STEPS // 2 + ends for ends in np.triu_indices(_STEPS + 1, 1))


def _positions(left: Array, right: Array) -> Array:
    """Along Fisher's discriminant, with the clusters' medians at 0 and 1.

    Each row is placed by a line fitted without it. Otherwise, given enough columns, a line could
    be found that parts any two sets of rows.
    """
    rows, side = np.r_[left, right], np.arange(len(left) + len(right)) >= len(left)
    rows -= rows.mean(axis=0)
    rows /= np.maximum(np.abs(rows).max(axis=0), 1e-300)
    scatter = rows.T @ rows
    ridge = 1e-6 if rows.shape[1] <= 3 else 1e-3
    scatter += np.diag(ridge * scatter.diagonal() + 1e-12)
    solved = rows @ np.linalg.inv(scatter)
    leverage = np.einsum("ij,ij->i", solved, rows) + 1 / len(rows)
    fitted = solved @ (side @ rows) + side.mean()
    positions = (fitted - leverage * side) / np.maximum(1 - leverage, 1e-9)
    low, high = np.median(positions[~side]), np.median(positions[side])
    return (positions - low) / (high - low) if high > low else np.zeros(len(rows))


def _excess(peak: Array, valley: Array) -> Array:
    """By how many standard errors a stretch is fuller than a valley: the signed root deviance."""
    share = _PEAK_WIDTHS[:, None] / (_PEAK_WIDTHS[:, None] + _STOPS - _STARTS)
    both = np.maximum(peak + valley, 1)
    deviance = peak * np.log(np.maximum(peak, 1) / (both * share))
    deviance += valley * np.log(np.maximum(valley, 1) / (both * (1 - share)))
    return (np.sqrt(2 * np.maximum(deviance, 0)) * (peak > both * share)).max(axis=0)


def valley_between(left: Array, right: Array) -> tuple[float, float]:
    """The clearest valley between two clusters' rows, as two numbers.

    The first is how many standard errors it is below the lower of the peaks beside it. The second
    is its density over that peak's.
    """
    if not (len(left) and len(right)):
        return 0.0, 1.0
    steps = np.floor(np.clip(_positions(left, right) + 0.5, -1, 3) * _STEPS).astype(np.intp)
    counts = np.bincount(steps + _STEPS, minlength=3 * _STEPS)[_STEPS : 3 * _STEPS]
    below = np.r_[0, counts.cumsum()]
    before, after = np.zeros((2, len(_PEAK_WIDTHS), len(below)))
    for row, width in enumerate(_PEAK_WIDTHS):
        stretches = below[width:] - below[:-width]
        before[row, width:] = np.maximum.accumulate(stretches)
        after[row, :-width] = np.maximum.accumulate(stretches[::-1])[::-1]
    valleys, peaks = (
        below[_STOPS] - below[_STARTS],
        np.minimum(before[:, _STARTS], after[:, _STOPS]),
    )
    excess = np.minimum(_excess(before[:, _STARTS], valleys), _excess(after[:, _STOPS], valleys))
    at = excess.argmax()
    floor = (valleys[at] + 1) / (_STOPS[at] - _STARTS[at])
    return float(excess[at]), float(floor / ((peaks[-2, at] + 1) / _PEAK_WIDTHS[-2]))
