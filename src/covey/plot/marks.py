"""What maps of rows are drawn with: dots, numbered centres, and the outlines of Gaussians."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array

from covey.kernels.tiles import Array
from covey.plot.colours import INK, NO_CLUSTER, ink_on

MOST_NUMBERED = 40
_CIRCLE = np.stack([wave(np.linspace(0, 2 * np.pi, 73)) for wave in (np.cos, np.sin)])


def draw_dots(
    ax: Any, places: Array, labels: Array, colours: Sequence[str], small: bool = False
) -> None:
    """Dots shrink and fade as they get more, so that density stays visible."""
    crowding = max(len(places), 150) / 150
    ax.scatter(
        *places.T,
        s=max(2.0, (14 if small else 26) / crowding**0.5),
        c=to_rgba_array([*colours, NO_CLUSTER])[np.maximum(labels, -1)],
        alpha=max(0.55, 0.9 / crowding**0.12),
        linewidths=0,
        rasterized=len(places) > 500,
        **({"depthshade": False} if places.shape[1] == 3 else {}),
    )


def draw_centres(
    ax: Any,
    places: Array,
    colours: Sequence[str],
    numbers: Array | None = None,
    small: bool = False,
) -> None:
    """A number on each, so that nothing rests on colour alone."""
    present = np.flatnonzero(np.isfinite(places).all(axis=1)).tolist()
    numbered = len(present) <= MOST_NUMBERED
    ax.scatter(
        *places[present].T,
        s=(130 if small else 190) if numbered else 14,
        c=[colours[label] for label in present],
        edgecolors=INK,
        linewidths=1.1 if numbered else 0.6,
        zorder=4,
        **({"depthshade": False} if places.shape[1] == 3 else {}),
    )
    for label in present if numbered else ():
        ax.text(
            *places[label],
            str(label if numbers is None else numbers[label]),
            color=ink_on(colours[label]),
            fontsize=7 if small else 8,
            fontweight="bold",
            ha="center",
            va="center_baseline",
            zorder=5,
            in_layout=False,
        )


def draw_outline(
    ax: Any, centre: Array, covariance: Array, colour: str, radius: float = 2, width: float = 1.5
) -> None:
    """The ellipse `radius` standard deviations out; in three dimensions, three of them."""
    variances, axes = np.linalg.eigh(covariance)
    half_axes = axes * (radius * np.sqrt(np.maximum(variances, 0)))
    for plane in itertools.combinations(range(len(centre)), 2):
        ring = centre[:, None] + half_axes[:, plane] @ _CIRCLE
        ax.plot(*ring, color=colour, linewidth=width, zorder=3)
