"""Mean shift's modes, merging as the bandwidth grows."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from covey.engine.arrays import Array
from covey.engine.methods.meanshift.hierarchy import Hierarchy
from covey.errors import InputError
from covey.plot.canvas import plain_axes_or_new
from covey.plot.colours import FAINT_INK, INK, cluster_colour
from covey.plot.fitted import predict
from covey.plot.marks import draw_branch_number
from covey.wording import brief

# What stays legible, judged by eye.
_MOST_BRANCHES = 24
_MOST_SHADED = 3


def _branches(tree: Hierarchy) -> list[int]:
    """The clusters that last longest, ordered so that no two lines of the tree cross."""
    ranked = np.lexsort((tree.last_share, tree.last_level))[::-1]
    kept = set(ranked[tree.last_share[ranked] >= tree.least_share][:_MOST_BRANCHES].tolist())
    children: dict[int, list[int]] = {}
    for mode in ranked[:0:-1].tolist():  # What absorbs a kept mode outlasts it, and comes later.
        if mode in kept:
            kept.add(parent := int(tree.absorbed_by[mode]))
            children.setdefault(parent, []).append(mode)

    def below(mode: int) -> list[int]:
        return [mode, *(each for child in children.get(mode, ()) for each in below(child))]

    return below(int(ranked[0]))


def _shade_lasting_counts(ax: Any, counts: Array, edges: Array) -> None:
    """The longest runs of levels with one number of clusters, from 2 to 12."""
    borders = np.flatnonzero(np.diff(counts, prepend=-1, append=-1))
    runs = [run for run in itertools.pairwise(borders) if 1 < counts[run[0]] <= _MOST_BRANCHES / 2]
    for start, stop in sorted(runs, key=lambda run: (run[0] - run[1], -run[0]))[:_MOST_SHADED]:
        low, high = edges[start], edges[stop]
        ax.axvspan(low, high, fc="#f0f0f0", ec="white", linewidth=2, zorder=0)
        middle, place = ((low * high) ** 0.5, 1.005), ax.get_xaxis_transform()
        ax.annotate(str(counts[start]), middle, xycoords=place, ha="center", va="bottom", size=9)


def _draw_hierarchy(
    ax: Any, tree: Hierarchy, bandwidth: float, label_of: Callable[[Array], Array]
) -> None:
    """A line per mode, as thick as its share of the rows.

    Up to `bandwidth` it has the colour of the cluster that `label_of` puts the mode in.
    """
    branches, levels = _branches(tree), tree.levels
    height = {mode: at for at, mode in enumerate(branches)}
    edges = np.append(tree.bandwidths, max(1.5 * tree.bandwidths[-1], 1.1 * bandwidth))
    cut = max(0, int(tree.bandwidths.searchsorted(bandwidth, "right")) - 1)
    segments, widths, colours = [], [], []
    for mode, y in height.items():
        last = int(tree.last_level[mode])
        slots = [int((level.names == mode).argmax()) for level in levels[: last + 1]]
        seen = min(last, cut)
        label = int(label_of(levels[seen].modes[slots[seen], None])[0])
        for number, slot in enumerate(slots):
            segments.append([(edges[number], y), (edges[number + 1], y)])
            widths.append(1 + 8 * levels[number].shares[slot] ** 0.75)
            colours.append(cluster_colour(label) if number <= cut else FAINT_INK)
        segments.append([(edges[last + 1], y), (edges[last + 1], height[tree.absorbed_by[mode]])])
        widths.append(1)
        colours.append(colours[-1])
        if last >= cut and label >= 0:
            draw_branch_number(ax, bandwidth, y, label)
    ax.add_collection(LineCollection(segments, linewidths=widths, colors=colours))

    ax.axvline(bandwidth, color=INK, linestyle="--", linewidth=1, zorder=1)
    first_join = edges[tree.last_level[branches].min() + 1]
    left = min(max(edges[0], first_join / 2), bandwidth / 1.3)
    in_view = np.where(edges[1:] > left, tree.n_clusters, 0)
    _shade_lasting_counts(ax, in_view, np.maximum(edges, left))
    ax.set_xscale("log")
    ax.set_xlim(left, edges[-1])
    ax.set(ylim=(len(branches) - 0.3, -0.9), yticks=[], ylabel="modes, as thick as their share")
    ax.set_xlabel(f"bandwidth (dashed: {brief(bandwidth)})")
    ax.set_title("The numbers of clusters that last longest", size=10, pad=17)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: brief(value)))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.spines[["top", "right", "left"]].set_visible(False)


def hierarchy(model: Any, *, ax: Any = None) -> Any:
    """Draw how mean shift's modes merge as the bandwidth grows. Long branches are real groups.

    Parameters
    ----------
    model : fitted `covey.MeanShift`, or its `hierarchy_`
        The tree to draw.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    See Also
    --------
    covey.MeanShift : Makes the tree.

    Examples
    --------
    >>> import covey
    >>> model = covey.MeanShift(bandwidth=3).fit([[0], [1], [2], [10], [11], [12]])
    >>> covey.plot.hierarchy(model).get_xlabel()
    'bandwidth (dashed: 3)'
    """
    label_of: Callable[[Array], Array]
    if isinstance(model, Hierarchy):
        cut = model.best_cut()
        tree, bandwidth, label_of = model, cut.bandwidth, cut.predict
    elif hasattr(model, "hierarchy_"):
        tree, bandwidth, label_of = model.hierarchy_, model.bandwidth_, partial(predict, model)
    else:
        raise InputError("A hierarchy is drawn of a fitted covey.MeanShift.")
    ax = plain_axes_or_new(ax, 6.8, 4.8)
    _draw_hierarchy(ax, tree, bandwidth, label_of)
    return ax
