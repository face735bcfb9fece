"""How well each row sits in its cluster."""

from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.neighbours.metrics import ALIASES, METRICS
from covey.engine.scores.silhouettes import silhouettes
from covey.engine.sources.sampling import stratified_sample
from covey.errors import InputError
from covey.plot.canvas import hide_top_and_right, plain_axes_or_new
from covey.plot.colours import FAINT_INK, INK, cluster_colour
from covey.plot.fitted import fitted, metric_of
from covey.plot.marks import MOST_NUMBERED

_MOST_ROWS = 5000  # A judgement: the work is quadratic, and more would look the same.


def _draw_silhouette(ax: Any, values: Array, labels: Array, weights: Array | None = None) -> None:
    """A band per cluster, as tall as its share of the rows, with its rows' values in order."""
    weights = np.ones(len(values)) if weights is None else weights
    present, top, middles = np.unique(labels), 0.0, []
    for label in present:
        members = np.flatnonzero(labels == label)
        members = members[np.argsort(-values[members])]
        edges = top + np.r_[0, weights[members].cumsum()] / weights.sum()
        widths = values[np.r_[members, members[-1]]]
        ax.fill_betweenx(edges, widths, step="post", color=cluster_colour(label), linewidth=0.4)
        middles.append((top + edges[-1]) / 2)
        top = edges[-1] + min(0.035, 0.6 / len(present))
    mean = float(np.average(values, weights=weights))
    ax.axvline(0, color=FAINT_INK, linewidth=0.8)
    ax.axvline(mean, color=INK, linestyle="--", linewidth=1.2)
    ax.set_title(f"mean silhouette {mean:.2f} (dashed)", loc="left", size=10)
    every = -(-len(present) // MOST_NUMBERED)
    ax.set_yticks(middles[::every], map(str, present[::every]))
    ax.set(xlim=(min(-0.1, values.min() - 0.03), 1), ylim=(top, -0.02), ylabel="cluster")
    ax.set_xlabel("silhouette: 1 is well inside, 0 on a border, below 0 nearer another cluster")
    hide_top_and_right(ax)


def _sparse_silhouettes(rows: Any, labels: Array, metric: str, weights: Array) -> Array:
    from covey.engine.scores.sparse_silhouettes import SPARSE_METRICS, sparse_silhouettes

    if metric not in SPARSE_METRICS:
        raise InputError(f"Sparse rows are compared as {', '.join(SPARSE_METRICS)}, not {metric}.")
    return sparse_silhouettes(rows, labels, metric, weights)


def silhouette(model: Any, X: Any = None, *, metric: str | None = None, ax: Any = None) -> Any:
    """Draw each row's silhouette, cluster by cluster.

    Parameters
    ----------
    model : fitted model, result of `covey.analyze`, or a label for each row
        The clusters to draw.
    X : array, data frame or sparse matrix
        The rows; an analysis brings its own. Of more than 5,000, a sample is scored. Rows that
        are in no cluster or have a missing value are left out.
    metric : str, optional
        By default the model's own.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    See Also
    --------
    covey.silhouette_samples : The values that are drawn.

    Examples
    --------
    >>> import covey
    >>> covey.plot.silhouette([0, 0, 1, 1], [[0], [1], [10], [11]]).get_title("left")
    'mean silhouette 0.90 (dashed)'
    """
    fit, metric = fitted(model, X), metric or metric_of(model)
    if (metric := ALIASES.get(metric, metric)) not in METRICS:
        raise InputError(f"The metric must be one of {', '.join(METRICS)}, not {metric!r}.")
    dense, usable = isinstance(fit.rows, np.ndarray), fit.labels >= 0
    if dense and np.isnan(fit.rows.min()):
        usable &= ~np.isnan(fit.rows).any(axis=1)
    chosen = np.flatnonzero(usable)
    if np.count_nonzero(np.bincount(fit.labels[chosen])) < 2:
        raise InputError("A silhouette needs at least 2 clusters.")
    weights = np.ones(len(chosen))
    if len(chosen) > _MOST_ROWS:
        drawn, weights = stratified_sample(fit.labels[chosen], _MOST_ROWS, np.random.default_rng(0))
        chosen = chosen[drawn]
    rows = fit.rows[np.ix_(chosen, chosen) if metric == "precomputed" else chosen]
    labels = fit.labels[chosen]
    if dense:
        values = silhouettes(rows, [labels], metric, weights)[0]
    else:
        values = _sparse_silhouettes(rows, labels, metric, weights)
    ax = plain_axes_or_new(ax, 6.8, 4.8)
    _draw_silhouette(ax, values, labels, weights)
    if len(chosen) < len(fit.labels):
        remark = f"From {len(chosen):,} of {len(fit.labels):,} rows"
        ax.set_title(remark, loc="right", size=8, color=FAINT_INK)
    return ax
