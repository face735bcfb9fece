"""The part of the plane that belongs to each cluster."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array

from covey.engine.arrays import Array
from covey.engine.neighbours.metrics import METRICS, labels_under
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError
from covey.plot.canvas import plain_axes_or_new
from covey.plot.colours import NO_CLUSTER, cluster_colours
from covey.plot.fitted import as_rows, centres_of, column_names, model_of, predict
from covey.plot.marks import draw_centres, draw_dots
from covey.plot.scatter import finish_map, visible_rows, window_around
from covey.plot.view import view_of

# Points a side, about one for each pixel. Even, so that none is the origin, which has no cosine.
_GRID = 600
_BORDER = "#3c3c3c"


def _nearest_under(metric: str, centres: Array, rows: Array) -> Array:
    if metric not in METRICS or metric == "precomputed":
        raise InputError(f"Cells cannot be drawn under the metric {metric!r}.")
    return labels_under(MemorySource(rows, k=len(centres)), centres, metric)


def _draw_voronoi(
    ax: Any,
    centres: Array,
    label_of: Callable[[Array], Array],
    rows: Array | None = None,
    columns: list[str] | None = None,
) -> None:
    """Labels a fine grid, so the cells are true under any rule. Rows and centres are (n, 2)."""
    dots = np.empty((0, 2)) if rows is None else rows[visible_rows(rows, label_of(rows))]
    low, high = window_around(np.concatenate([centres, dots]), 0.05 if len(dots) else 0.3)
    steps = (np.arange(_GRID)[:, None] + 0.5) / _GRID * (high - low) + low
    grid = label_of(np.stack(np.meshgrid(*steps.T), axis=-1).reshape(-1, 2)).reshape(_GRID, _GRID)

    colours = cluster_colours(len(centres))
    tints = to_rgba_array([*colours, NO_CLUSTER]) * 0.25 + 0.75
    inks = np.rint(255 * np.r_[to_rgba_array(_BORDER), tints]).astype(np.uint8)
    border = np.zeros(grid.shape, bool)
    border[1:] |= grid[1:] != grid[:-1]
    border[:, 1:] |= grid[:, 1:] != grid[:, :-1]
    picture = inks.take(np.where(border, 0, grid + (grid >= 0)), axis=0)
    ax.imshow(picture, origin="lower", extent=(low[0], high[0], low[1], high[1]), aspect="auto")
    if len(dots):
        draw_dots(ax, dots, label_of(dots), colours)
    draw_centres(ax, centres, colours)
    finish_map(ax, view_of(centres, columns), (low, high))


def voronoi(model: Any, X: Any = None, *, metric: str | None = None, ax: Any = None) -> Any:
    """Draw the cell of each centre, under the model's own distance. For two columns only.

    Parameters
    ----------
    model : fitted model, or centres of shape (k, 2)
        For a mixture or mean shift, the regions are those that `predict` gives.
    X : array or data frame, optional
        Rows to draw on the cells.
    metric : {"euclidean", "manhattan", "chebyshev", "cosine"}, optional
        For plain centres; with a model, in place of its own.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    See Also
    --------
    clusters : The rows, in any number of columns.

    Examples
    --------
    >>> import covey
    >>> len(covey.plot.voronoi([[0, 0], [3, 1], [1, 4]], metric="manhattan").images)
    1
    """
    is_model = hasattr(model, "fit") or model_of(model)
    centres = centres_of(model) if is_model else as_rows(model).astype(np.float64)
    if centres is None:
        raise InputError("The model has no centres: it is not fitted, or of a kind that has none.")
    rows = None if X is None else as_rows(X.toarray() if hasattr(X, "toarray") else X)
    for columns in (table.shape[1] for table in (centres, rows) if table is not None):
        if columns != 2:
            raise InputError(
                f"Cells are drawn for 2 columns, not {columns}. Try covey.plot.clusters."
            )
    label_of = partial(predict, model)
    if metric or not (hasattr(model, "predict") or model_of(model)):
        label_of = partial(_nearest_under, metric or "euclidean", centres)
    label_of(centres)  # A refusal should come before there is a figure.
    ax = plain_axes_or_new(ax, 5.6, 4.8)
    _draw_voronoi(ax, centres, label_of, rows, column_names(model, X, 2))
    return ax
