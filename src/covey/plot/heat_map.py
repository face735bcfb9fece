"""What sets each cluster apart: its mean of each trait, against the overall mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from covey.engine.arrays import Array
from covey.engine.stats.moments import Moments
from covey.errors import InputError
from covey.plot.canvas import LITERAL, caption, fit_left_margin, plain_axes_or_new
from covey.plot.colours import cluster_colour, ink_on
from covey.plot.fitted import findings_of, fitted
from covey.wording import figure

# What stays legible, judged by eye.
_MOST_TRAITS = 20
_MOST_WITH_VALUES, _MOST_TICKS = 12, 30  # clusters


def _profile_inches(k: int, traits: int) -> tuple[float, float]:
    """A figure size at which `_draw_profile` is legible."""
    return min(12.0, 3.8 + 0.75 * k), max(2.6, 1.4 + 0.3 * min(traits, _MOST_TRAITS))


def _draw_profile(
    ax: Any,
    deviations: Array,
    traits: Sequence[str],
    shown: Sequence[Sequence[str]],
) -> None:
    """A column per cluster, and a row for each of the first 20 traits.

    `deviations` (k, traits) are in standard deviations, and `shown` is text for the same cells.
    """
    cells = np.asarray(deviations, np.float64)[:, :_MOST_TRAITS].T
    count, k = cells.shape
    reach = float(np.clip(np.nan_to_num(abs(cells)).max(initial=0), 1, 2))
    edges = np.arange(k + 1) - 0.5, np.arange(count + 1) - 0.5
    mesh = ax.pcolormesh(*edges, cells, cmap="RdBu_r", vmin=-reach, vmax=reach)
    mesh.set(edgecolor="white", linewidth=1 if k <= _MOST_TICKS else 0)
    if k <= _MOST_WITH_VALUES:
        for (trait, label), fill in zip(
            np.ndindex(count, k), mesh.to_rgba(np.nan_to_num(cells).ravel()), strict=True
        ):
            text, ink = caption(shown[label][trait], 14), ink_on(to_hex(fill))
            style = {"ha": "center", "va": "center", "size": 8, "in_layout": False}
            ax.text(label, trait, text, color=ink, **style, **LITERAL)
    ax.set_ylim(count - 0.5, -0.5)
    ax.set_yticks(range(count), [caption(trait) for trait in traits[:count]], size=9, **LITERAL)
    ticks = range(0, k, -(-k // _MOST_TICKS))
    ax.set_xticks(ticks, map(str, ticks), size=8, weight="bold")
    for label, text in zip(ticks, ax.get_xticklabels(), strict=True):
        colour = cluster_colour(label)
        text.set(color=ink_on(colour), bbox={"boxstyle": "circle", "fc": colour, "ec": "none"})
    ax.tick_params(length=0, pad=7)
    ax.spines[:].set_visible(False)
    ax.set_xlabel("cluster")
    if len(traits) > count:
        ax.set_ylabel(f"the {count} most telling of {len(traits):,} traits")
    bar = ax.figure.colorbar(mesh, ax=ax, ticks=[-reach, 0, reach], extend="both")
    bar.set_ticklabels([f"{reach:.1f} SD\nbelow", "overall\nmean", f"{reach:.1f} SD\nabove"])
    bar.ax.tick_params(labelsize=8)


def _deviations(rows: Any, labels: Array) -> tuple[Array, Array]:
    """The clusters' means (k, d), and the same in standard deviations from the overall mean."""
    groups = np.maximum(labels, -1) + 1  # Rows in no cluster count towards the overall mean.
    moments_of = Moments.of if isinstance(rows, np.ndarray) else Moments.of_sparse
    found = moments_of(rows, groups, groups.max() + 1)
    overall = found.pooled()
    gaps = np.where(found.counts, found.means_from(overall.anchors) - overall.offsets, np.nan)
    spreads = np.sqrt(overall.squares / np.maximum(overall.counts, 1))
    return found.known_means[1:], gaps[1:] / np.where(spreads, spreads, np.inf)


def profile(model: Any, X: Any = None, *, ax: Any = None) -> Any:
    """Draw a heat map of each cluster's mean of each column, the most telling columns first.

    Parameters
    ----------
    model : fitted model, result of `covey.analyze`, or a label for each row
        The clusters to draw.
    X : array, data frame or sparse matrix
        The rows; an analysis brings its own. For other units, pass `model.labels_` with the
        unscaled rows.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    See Also
    --------
    clusters : The rows themselves.
    covey.analyze : Describes the groups in words and figures.

    Examples
    --------
    >>> import covey
    >>> ax = covey.plot.profile([0, 0, 1, 1], [[0, 0], [2, 0], [0, 9], [2, 9]])
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['x1', 'x0']
    """
    if findings := findings_of(model):
        found = findings.profile
        deviations, traits, shown = found.deviations, found.labels, found.shown
    else:
        fit = fitted(model, X)
        if fit.labels.max() < 0:
            raise InputError("No row is in a cluster, so there is nothing to draw.")
        means, deviations = _deviations(fit.rows, fit.labels)
        between = np.bincount(fit.labels[fit.labels >= 0]) @ np.nan_to_num(deviations) ** 2
        order = np.argsort(-between, kind="stable")
        deviations, traits = deviations[:, order], [fit.columns[column] for column in order]
        means = means[:, order[:_MOST_TRAITS]]
        spreads = np.nan_to_num(np.fmax.reduce(means) - np.fmin.reduce(means)).tolist()
        shown = [list(map(figure, row, spreads)) for row in means[:_MOST_WITH_VALUES].tolist()]
    new, ax = ax is None, plain_axes_or_new(ax, *_profile_inches(*deviations.shape))
    _draw_profile(ax, deviations, traits, shown)
    if new:
        fit_left_margin(ax)
    return ax
