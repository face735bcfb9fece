"""HDBSCAN's clusters, parting and thinning as the distance shrinks."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import FuncFormatter, NullFormatter

from covey.engine.arrays import Array
from covey.engine.methods.density.condensed_tree import ROOT, CondensedTree
from covey.errors import InputError
from covey.plot.canvas import plain_axes_or_new
from covey.plot.colours import cluster_colour
from covey.plot.marks import MOST_NUMBERED, draw_branch_number
from covey.wording import brief

# Judgements of what a figure can show.
_MOST_CLUSTERS, _OUTLINE_STEPS = 400, 48
_UNCHOSEN = "#c8c8c8"
_GAP = 0.15  # between all the leaves together, as a share of the rows


def _middles(tree: CondensedTree, shown: Array) -> Array:
    """Where each cluster stands, with its children side by side beneath it."""
    gap = _GAP * tree.sizes[ROOT] / len(shown)
    widths, taken = tree.sizes + gap, np.zeros(len(tree.sizes))
    for cluster in shown[:0:-1]:
        widths[cluster] = max(widths[cluster], taken[cluster])
        taken[tree.parents[cluster]] += widths[cluster]
    middles, edges = np.zeros(len(widths)), -taken / 2
    for cluster in shown[1:]:
        parent = tree.parents[cluster]
        middles[cluster] = middles[parent] + edges[parent] + widths[cluster] / 2
        edges[parent] += widths[cluster]
    return middles


def _draw_condensed_tree(ax: Any, tree: CondensedTree, chosen: Array) -> None:
    """A band per cluster, as wide as its rows. `chosen` (k,) are coloured, with their parts."""
    # A parent is larger than its children, so the largest clusters form a tree.
    shown = np.sort((-tree.sizes).argsort(kind="stable")[:_MOST_CLUSTERS])
    middles, deaths = _middles(tree, shown), tree.deaths()
    levels = np.concatenate([tree.row_exits, tree.births[1:]])
    drawn = (levels > 0) & (levels < np.inf)  # The scale is logarithmic.
    levels = levels[drawn] if drawn.any() else np.ones(1)
    bottom, top = levels.min() / 1.2, levels.max() * 1.2
    labels = np.full(len(tree.parents), -1)
    labels[chosen] = np.arange(len(chosen))

    bands, colours, links = [], [], []
    for cluster in shown:
        parent, x = tree.parents[cluster], middles[cluster]
        birth, death = np.clip([tree.births[cluster], deaths[cluster]], bottom, top)
        exits = np.sort(tree.row_exits[tree.row_clusters == cluster])
        heights = np.geomspace(birth, death, _OUTLINE_STEPS)
        half = (tree.sizes[cluster] - len(exits) + exits.searchsorted(heights, "right")) / 2
        bands.append(
            np.column_stack([np.r_[x - half, (x + half)[::-1]], np.r_[heights, heights[::-1]]])
        )
        links.append([(middles[parent], birth), (x, birth)])
        if labels[cluster] >= 0 and len(chosen) <= MOST_NUMBERED:
            draw_branch_number(ax, x, birth, labels[cluster])
        labels[cluster] = max(labels[cluster], labels[parent])
        colours.append(cluster_colour(labels[cluster]) if labels[cluster] >= 0 else _UNCHOSEN)
    ax.add_collection(LineCollection(links, colors=colours, linewidths=0.8))
    ax.add_collection(PolyCollection(bands, facecolors=colours, edgecolors=colours, linewidths=0.5))

    ax.set_yscale("log")
    ax.autoscale_view()
    ax.set(ylim=(bottom, top), xticks=[], ylabel="distance")
    largest = "" if len(shown) == len(tree.sizes) else f"the largest {len(shown)} "
    ax.set_xlabel(f"{largest}clusters, as wide as their rows (chosen ones in colour)")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: brief(value)))
    ax.yaxis.set_minor_formatter(NullFormatter())
    if top < 1000 * bottom:
        ax.yaxis.get_major_locator().set_params(subs=(1, 2, 5))
    ax.spines[["top", "right", "bottom"]].set_visible(False)


def condensed_tree(model: Any, *, ax: Any = None) -> Any:
    """Draw how HDBSCAN's clusters part as the distance shrinks. Long bands are real groups.

    Parameters
    ----------
    model : fitted `covey.HDBSCAN`
        The fit whose tree is drawn.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    See Also
    --------
    covey.HDBSCAN : Makes the tree.

    Examples
    --------
    >>> import covey
    >>> model = covey.HDBSCAN(3).fit([[0], [1], [2], [10], [11], [12]])
    >>> [text.get_text() for text in covey.plot.condensed_tree(model).texts]
    ['0', '1']
    """
    if not isinstance(getattr(model, "condensed_tree_", None), CondensedTree):
        raise InputError(
            "A condensed tree is drawn of a covey.HDBSCAN that was fitted with the euclidean, "
            "cosine, haversine or precomputed metric."
        )
    ax = plain_axes_or_new(ax, 6.8, 4.8)
    _draw_condensed_tree(ax, model.condensed_tree_, model.chosen_clusters_)
    return ax
