"""The evidence on the number of clusters: the SSE and other scores against k."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from covey.errors import InputError
from covey.plot.canvas import axes_or_new, hide_top_and_right, plain_axes_or_new
from covey.plot.colours import FAINT_INK, INK
from covey.plot.fitted import findings_of, loss_of

_TITLES = {
    "silhouette": "silhouette, higher is better",
    "calinski_harabasz": "Calinski-Harabasz, higher is better",
    "gap": "gap to data with no groups",
    "bic": "BIC, lower is better",
}
_CHOSEN = "#d55e00"
_DISTANCES = "sum of distances"


def _draw_curve(ax: Any, ks: Any, values: Any, k: int | None, label: str | None = None) -> None:
    ax.plot(ks, values, "o-", color=INK, markersize=3.5, linewidth=1.2, label=label)
    if k is not None:
        ax.axvline(k, color=_CHOSEN, linewidth=1.5, zorder=1, label=f"chosen: k = {k}")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    hide_top_and_right(ax)


def draw_elbow(
    ax: Any,
    table: Mapping[str, Sequence[float]],
    k: int | None = None,
    runner_up: int | None = None,
    scores: Sequence[str] = tuple(_TITLES),
) -> None:
    """`table` has the columns "k" and "sse", and perhaps "reference_sse" and the `scores`.

    Each score gets a small panel, in room that is taken from `ax`.
    """
    known = {name for name in table if np.isfinite(np.asarray(table[name], float)).any()}
    ks = table["k"]
    _draw_curve(ax, ks, table["sse"], k, "this data" if "reference_sse" in known else None)
    if "reference_sse" in known:
        ax.plot(ks, table["reference_sse"], "--", color=FAINT_INK, label="data with no groups")
    if runner_up is not None:
        ax.axvline(runner_up, color=_CHOSEN, linestyle=":", label=f"runner-up: k = {runner_up}")
    ax.set(xlabel="number of clusters, k", ylabel="sum of squared errors (SSE)", ylim=(0, None))
    if ax.get_legend_handles_labels()[0]:
        ends_high = table["sse"][-1] > max(table["sse"]) / 2
        ax.legend(loc="lower right" if ends_high else "upper right", fontsize=9, edgecolor="none")

    shown = [name for name in scores if name in known]
    if not shown or ax.get_subplotspec() is None:
        return
    cells = ax.get_subplotspec().subgridspec(len(shown), 2, width_ratios=(3, 2))
    ax.set_subplotspec(cells[:, 0])
    for at, name in enumerate(shown):
        small = ax.figure.add_subplot(cells[at, 1], sharex=ax)
        _draw_curve(small, ks, table[name], k)
        small.set_title(_TITLES.get(name, name), size=8, loc="right", pad=3)
        small.tick_params(labelsize=7, labelbottom=name == shown[-1])
        small.yaxis.get_offset_text().set_size(7)
        small.locator_params("y", nbins=3)
    small.set_xlabel("k")


def elbow(choice: Any, *, scores: Sequence[str] = tuple(_TITLES), ax: Any = None) -> Any:
    """Draw the SSE against k, with the other evidence beside it and the choice marked.

    Parameters
    ----------
    choice : result of `covey.choose_k` or `covey.analyze`, or fitted `covey.AutoCluster`
        Or a list of fitted k-means models.
    scores : names from "silhouette", "calinski_harabasz", "gap" and "bic"
        The small panels; all by default. They share the room of `ax`.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes on which the SSE is drawn.

    See Also
    --------
    covey.choose_k : Makes the table that is drawn.
    compare : The rows under each k.

    Examples
    --------
    >>> import covey
    >>> X = [[0], [1], [10], [11], [20], [21]]
    >>> covey.plot.elbow([covey.KMeans(k).fit(X) for k in range(1, 6)]).get_xlabel()
    'number of clusters, k'
    """
    if unknown := [name for name in scores if name not in _TITLES]:
        raise InputError(f"The scores are {', '.join(_TITLES)}; {unknown[0]!r} is not one.")
    found = getattr(findings_of(choice) or getattr(choice, "evidence_", None), "choice", choice)
    if isinstance(found, Sequence) and found and all(hasattr(fit, "inertia_") for fit in found):
        ks, sse = zip(*sorted((fit.n_clusters, fit.inertia_) for fit in found), strict=True)
        ax = plain_axes_or_new(ax, 5.6, 4)
        draw_elbow(ax, {"k": ks, "sse": sse})
        if loss_of(found[0]) != "SSE":
            ax.set_ylabel(_DISTANCES)
        return ax
    if not hasattr(found, "runner_up") or not hasattr(found, "table"):
        raise InputError("There is no range of k here. Give the result of covey.choose_k(X).")
    ax = axes_or_new(ax, 8.4, 4.6) if scores else plain_axes_or_new(ax, 5.6, 4.6)
    draw_elbow(ax, found.table, found.k, found.runner_up, scores)
    if found.loss != "SSE":
        ax.set_ylabel(_DISTANCES)
    return ax
