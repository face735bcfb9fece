"""The same rows under several fits, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.plot.canvas import LITERAL, caption, panels
from covey.plot.colours import cluster_colour
from covey.plot.fitted import Fitted, fitted, loss_of
from covey.plot.marks import draw_centres, draw_dots, draw_outline
from covey.plot.matching import matching_numbers
from covey.plot.scatter import finish_panels, visible_rows, window_around
from covey.plot.view import view_of
from covey.wording import brief

_MOST_PANELS, _AROUND_A_CHOICE, _DOTS = 36, 8, 3000  # what stays legible, judged by eye


def _draw_comparison(axes: Any, fits: Sequence[Fitted], titles: Sequence[str]) -> None:
    """The fits share their rows. Each cluster takes the colour of its match in the panel before."""
    rows = fits[0].rows
    chosen = visible_rows(rows, fits[-1].labels, _DOTS)
    view = view_of(rows[chosen], fits[0].columns)
    places, before = view.place_dots(rows[chosen]), None
    for ax, fit, title in zip(axes, fits, titles, strict=True):
        labels = fit.labels[chosen]
        k = int(fit.labels.max()) + 1 if fit.centres is None else len(fit.centres)
        numbers = np.arange(k) if before is None else matching_numbers(before, labels, k)
        before, colours = np.append(numbers, -1)[labels], [cluster_colour(int(n)) for n in numbers]
        marks = view.place_centres(fit.centres, places, labels, k)
        draw_dots(ax, places, labels, colours, small=True)
        for label, covariance in enumerate(() if fit.covariances is None else fit.covariances):
            draw_outline(ax, marks[label], view.spread(covariance), colours[label])
        draw_centres(ax, marks, colours, numbers, small=True)
        ax.set_title(caption(title, 40), size=10, **LITERAL)
    finish_panels(axes, view, window_around(places))


def _title(model: Any, fit: Fitted, with_method: bool) -> str:
    k = np.count_nonzero(np.bincount(np.maximum(fit.labels + 1, 0))[1:])
    parts = [type(model).__name__] * with_method + [f"k = {k}"]
    if hasattr(model, "inertia_"):
        parts.append(f"{loss_of(model)} {brief(model.inertia_)}")
    return ", ".join(parts)


def compare(models: Any, X: Any, *, ax: Any = None) -> Any:
    """Draw the same rows under several fits, with matching colours and each fit's SSE.

    Parameters
    ----------
    models : list of fitted models or of labels, dict of them by title, or result of `choose_k`
        Several k, restarts or methods; at most 36. The first keeps its usual colours and
        numbers; in the others, clusters take those of their matches. Of a choice, the 8 values
        of k nearest to it are drawn.
    X : array, data frame or sparse matrix
        The rows.
    ax : matplotlib Axes, or one for each model, optional
        A single one is divided into panels.

    Returns
    -------
    ndarray of matplotlib Axes
        The axes that were drawn on.

    See Also
    --------
    clusters : One fit, in more detail.
    elbow : The scores of each k.

    Examples
    --------
    >>> import covey
    >>> X = [[0, 0], [0, 2], [9, 0], [9, 2]]
    >>> axes = covey.plot.compare([covey.KMeans(k).fit(X) for k in (1, 2)], X)
    >>> [ax.get_title() for ax in axes]
    ['k = 1, SSE 85', 'k = 2, SSE 4']
    """
    named = models
    if hasattr(models, "table"):
        nearest = sorted(models.models, key=lambda k: abs(k - models.k))[:_AROUND_A_CHOICE]
        named = {k: models.models[k] for k in sorted(nearest)}
    if hasattr(named, "fit"):
        raise InputError("Give several fitted models, in a list.")
    listed = list(named.values() if isinstance(named, Mapping) else named)
    if not 1 <= len(listed) <= _MOST_PANELS:
        raise InputError(f"Compare from 1 to {_MOST_PANELS} fits, not {len(listed)}.")
    fits = [fitted(model, X) for model in listed]
    if hasattr(models, "table"):
        sse = dict(zip(models.table["k"], models.table["sse"], strict=True))
        titles = [
            f"k = {k}{' (chosen)' * (k == models.k)}, {models.loss} {brief(sse[k])}" for k in named
        ]
    elif isinstance(named, Mapping) and all(isinstance(key, str) for key in named):
        titles = list(named)
    else:
        mixed = len(set(map(type, listed))) > 1
        titles = [
            _title(model, fit, mixed and hasattr(model, "fit"))
            for model, fit in zip(listed, fits, strict=True)
        ]
    axes = panels(ax, len(fits))
    _draw_comparison(axes, fits, titles)
    return axes
