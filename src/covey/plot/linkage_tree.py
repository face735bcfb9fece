"""The dendrogram of an agglomerative clustering."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from scipy.cluster.hierarchy import is_valid_linkage

from covey.engine.arrays import Array
from covey.engine.methods.agglomerative.linkage import cluster_nodes
from covey.errors import InputError
from covey.plot.canvas import LITERAL, axes_or_new, caption, hide_top_and_right
from covey.plot.colours import FAINT_INK, INK, cluster_colour
from covey.plot.marks import draw_branch_number


def _leaf_order(children: list[list[int]], first: int) -> list[int]:
    """From left to right, of the merges that made node `first` and all later ones."""
    order, waiting = [], [first + len(children) - 1]
    while waiting:
        if (node := waiting.pop()) < first:
            order.append(node)
        else:
            waiting += children[node - first][::-1]
    return order


def _draw_dendrogram(ax: Any, matrix: Array, k: int, leaves: int, names: list[str] | None) -> None:
    """The top of the tree, down to `leaves` branches. Each of k clusters has its colour."""
    n, shown = len(matrix) + 1, min(leaves, len(matrix) + 1)
    first, children = 2 * n - shown, matrix[n - shown :, :2].astype(np.intp).tolist()
    order = _leaf_order(children, first)
    places = {node: (float(at), 0.0) for at, node in enumerate(order)}
    for node, (left, right) in enumerate(children, first):
        places[node] = ((places[left][0] + places[right][0]) / 2, float(matrix[node - n, 2]))

    clusters = {node: label for label, node in enumerate(cluster_nodes(matrix, k))} if k > 1 else {}
    colours = {node: cluster_colour(label) for node, label in clusters.items()}
    lines, inks = [], []
    for node, pair in reversed([*enumerate(children, first)]):
        for child in pair:
            colours.setdefault(child, colours.get(node, FAINT_INK))
            lines.append([places[child], (places[child][0], places[node][1]), places[node]])
            inks.append(colours[child])
    ax.add_collection(LineCollection(lines, colors=inks, linewidths=1.5))

    if 1 < k <= shown:
        cut = (matrix[n - k, 2] + (matrix[n - k - 1, 2] if k < n else 0)) / 2
        ax.axhline(cut, color=INK, linestyle="--", linewidth=1, zorder=1)
        for node, label in clusters.items():
            draw_branch_number(ax, places[node][0], cut, label)

    def tick(node: int) -> str:
        return (
            f"({matrix[node - n, 3]:,.0f})"
            if node >= n
            else caption(names[node] if names else node)
        )

    ax.set_xticks(range(shown), [tick(node) for node in order], rotation=90, size=8, **LITERAL)
    ax.set(xlim=(-0.8, shown - 0.2), ylim=(0, 1.05 * matrix[:, 2].max() or 1), ylabel="height")
    ax.set_xlabel("rows" if shown == n else "rows, or (how many)")
    hide_top_and_right(ax)


def dendrogram(model: Any, *, leaves: int = 40, names: Any = None, ax: Any = None) -> Any:
    """Draw the tree of merges, with the cut and its clusters. Long branches are distinct groups.

    Parameters
    ----------
    model : fitted `covey.AgglomerativeClustering`, or a SciPy linkage matrix
        The tree to draw.
    leaves : int, default=40
        Branches to draw. Each stands for all the rows below it.
    names : sequence, optional
        A name for each row, in place of its number.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    See Also
    --------
    covey.AgglomerativeClustering : Makes the tree.

    Examples
    --------
    >>> import covey
    >>> model = covey.AgglomerativeClustering(2).fit([[0], [1], [10], [12]])
    >>> ax = covey.plot.dendrogram(model, names=["ant", "bee", "cat", "dog"])
    >>> [tick.get_text() for tick in ax.get_xticklabels()]
    ['ant', 'bee', 'cat', 'dog']
    """
    matrix = getattr(model, "linkage_matrix_", model)
    if not (isinstance(matrix, np.ndarray) and is_valid_linkage(matrix)):
        raise InputError(
            "A dendrogram is drawn of a covey.AgglomerativeClustering that has the whole tree of "
            "two or more rows, or of a SciPy linkage matrix."
        )
    if not (isinstance(leaves, int | np.integer) and leaves >= 2):
        raise InputError(f"leaves must be a whole number of at least 2, not {leaves!r}.")
    if names is not None and len(names := [str(name) for name in names]) != len(matrix) + 1:
        raise InputError(f"There are {len(names):,} names, and {len(matrix) + 1:,} rows.")
    ax = axes_or_new(ax, 7.2, 4.2)
    _draw_dendrogram(ax, matrix, getattr(model, "n_clusters_", 1), int(leaves), names)
    return ax
