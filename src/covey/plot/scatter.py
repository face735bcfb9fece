"""The rows as dots, coloured by cluster."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from matplotlib.lines import Line2D

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.plot.canvas import LITERAL, axes_or_new, caption, hide_top_and_right, plain_axes_or_new
from covey.plot.colours import FAINT_INK, cluster_colours
from covey.plot.fitted import fitted, rows_to_show
from covey.plot.marks import draw_centres, draw_dots, draw_outline
from covey.plot.neighbour_layout import neighbour_layout
from covey.plot.view import Viewpoint, view_of

Layout = Literal["auto", "components", "neighbours"]

# Judged by eye.
_MOST_DOTS = 10_000
_MOST_IN_LEGEND = 16
_LEAST_LAID_OUT, _WIDE = 100, 32  # rows, and columns, from which a neighbour layout may be chosen
_OVERLAP = 0.1  # the share of the rows that may be seen next to a row of another cluster
_MOST_STRETCH = 4  # one axis's span over the other's, up to which both get the same scale


def visible_rows(rows: Any, labels: Array, most: int = _MOST_DOTS) -> Array:
    """The numbers of the rows to draw. One with a missing value has no place on a map."""
    chosen = rows_to_show(labels, most)
    if isinstance(rows, np.ndarray):
        chosen = chosen[np.isfinite(rows[chosen]).all(axis=1)]
    if not len(chosen):
        raise InputError("No row is complete, so there is nothing to draw.")
    return chosen


def window_around(places: Array, margin: float = 0.06) -> tuple[Array, Array]:
    """The low and high corners of a view of `places`."""
    low, high = places.min(axis=0), places.max(axis=0)
    spans = np.where(high > low, high - low, (high - low).max() or 1)
    return low - margin * spans, high + margin * spans


def finish_map(ax: Any, view: Viewpoint, window: tuple[Array, Array] | None = None) -> None:
    """Within a `window` distances are true, unless the two directions differ widely in scale."""
    view.label(ax)
    if len(view.titles) == 2:
        hide_top_and_right(ax)
        if not view.titles[1]:
            ax.set_yticks([])
    if window is not None:
        (low, high), spans = window, window[1] - window[0]
        if view.titles[1] and spans.max() < _MOST_STRETCH * spans.min():
            ax.set_aspect("equal")
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))


def finish_panels(axes: Any, view: Viewpoint, window: tuple[Array, Array]) -> None:
    """All show the same window, so only the first or last of a line of them has a scale."""
    corners = np.array([ax.get_position(original=True).p0 for ax in axes])
    for ax, (left, bottom) in zip(axes, corners, strict=True):
        finish_map(ax, view, window)
        in_column, in_row = np.isclose(corners, (left, bottom)).T
        outer = corners[in_column, 1].min() == bottom, corners[in_row, 0].min() == left
        for axis, named in zip((ax.xaxis, ax.yaxis), outer, strict=True):
            axis.set_visible(named)
            if named:
                axis.label.set_size(8)
                axis.set_tick_params(labelsize=8)
                ax.locator_params(axis.axis_name, nbins=4)


def _clusters_overlap(rows: Any, labels: Array, view: Viewpoint) -> bool:
    """Whether the rows are wide, and many are seen next to a row of another cluster."""
    if rows.shape[0] < _LEAST_LAID_OUT or rows.shape[1] < _WIDE:
        return False
    from scipy.spatial import KDTree  # Slow to import.

    places = view.place(rows)
    nearest = KDTree(places).query(places, 2)[1][:, 1]
    return bool(np.mean(labels != labels[nearest]) > _OVERLAP)


def draw_clusters(
    ax: Any,
    rows: Any,
    labels: Array,
    *,
    columns: list[str] | None = None,
    centres: Array | None = None,
    covariances: Array | None = None,
    names: Sequence[str] | None = None,
    layout: Layout = "auto",
) -> Viewpoint:
    """`names` make a legend."""
    chosen = visible_rows(rows, labels)
    shown = rows[chosen]
    view = view_of(shown, columns, 3 if ax.name == "3d" else 2)
    by_neighbours = layout == "neighbours"
    if layout == "auto" and ax.name != "3d" and covariances is None:
        by_neighbours = _clusters_overlap(shown, labels[chosen], view)
    if by_neighbours:
        shown, covariances = neighbour_layout(shown), None
        view, centres = view_of(shown), None
    k = max(int(labels.max()) + 1, len(names or ()), 0 if centres is None else len(centres))
    places, colours = view.place_dots(shown), cluster_colours(k)
    marks = view.place_centres(centres, places, labels[chosen], k)
    if ax.name == "3d":
        ax.computed_zorder = False  # or dots would hide the centres
        ax.set_box_aspect(None, zoom=0.9)
        ax.locator_params(nbins=4)
        ax.tick_params(labelsize=8, pad=0)
        for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
            axis.label.set_size(8)
    draw_dots(ax, places, labels[chosen], colours)
    for label, covariance in enumerate(() if covariances is None else covariances):
        draw_outline(ax, marks[label], view.spread(covariance), colours[label])
    draw_centres(ax, marks, colours)
    finish_map(ax, view)

    remarks = [f"{len(chosen):,} of {len(labels):,} rows"] * (len(chosen) < len(labels))
    if by_neighbours:
        ax.set_axis_off()
        remarks.append("each row beside its nearest neighbours")
    if view.variance_shown is not None:
        remarks.append(f"{view.variance_shown:.0%} of the variance in {rows.shape[1]:,} columns")
    if remarks:
        ax.set_title("Showing " + ", and ".join(remarks), loc="right", size=8, color=FAINT_INK)
    if names and len(names) <= _MOST_IN_LEGEND:
        keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours]
        texts = [f"{label}: {caption(name, 36)}" for label, name in enumerate(names)]
        legend = ax.legend(keys[: len(names)], texts, loc=(1.01, 0), frameon=False, fontsize=8)
        for text in legend.get_texts():
            text.set(**LITERAL)
    return view


def clusters(
    model: Any,
    X: Any = None,
    *,
    dimensions: int | None = None,
    layout: Layout = "auto",
    ax: Any = None,
) -> Any:
    """Draw the rows, coloured by cluster, with the centres and a mixture's ellipses.

    Parameters
    ----------
    model : fitted model, result of `covey.analyze`, or a label for each row
        The clusters to draw.
    X : array, data frame or sparse matrix
        The rows; an analysis brings its own. Of more than 10,000, a sample is drawn. With more
        columns than `dimensions`, they are seen along their principal components.
    dimensions : {2, 3}, optional
        By default 3 on 3-D axes, and otherwise 2.
    layout : {"auto", "components", "neighbours"}
        "neighbours" puts each row beside its nearest ones, on a flat map without axes. "auto" does
        so for wide rows, such as embeddings, whose clusters overlap along two components.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    See Also
    --------
    compare : The same rows under several fits.
    profile : What sets each cluster apart.

    Examples
    --------
    >>> import covey
    >>> X = [[0, 0], [0, 2], [9, 0], [9, 2]]
    >>> covey.plot.clusters(covey.KMeans(2).fit(X), X).get_xlabel()
    'x0'
    """
    if dimensions not in (None, 2, 3):
        raise InputError(f"dimensions must be 2 or 3, not {dimensions!r}.")
    if dimensions and ax is not None and (ax.name == "3d") != (dimensions == 3):
        raise InputError('Axes have projection="3d" for 3 dimensions, and only then.')
    if layout not in get_args(Layout):
        raise InputError(f"layout must be one of {', '.join(get_args(Layout))}, not {layout!r}.")
    fit = fitted(model, X)
    if layout == "neighbours" and (
        dimensions == 3 or getattr(ax, "name", "") == "3d" or min(fit.rows.shape) < 2
    ):
        raise InputError("A neighbour layout is flat, and needs at least two rows and two columns.")
    if fit.names or dimensions == 3:
        ax = axes_or_new(ax, 8.5 if fit.names else 6.4, 4.8, "3d" if dimensions == 3 else None)
    else:
        ax = plain_axes_or_new(ax, 6.4, 4.8)
    draw_clusters(
        ax,
        fit.rows,
        fit.labels,
        columns=fit.columns,
        centres=fit.centres,
        covariances=fit.covariances,
        names=fit.names,
        layout=layout,
    )
    return ax
