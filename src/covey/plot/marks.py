"""What figures are drawn with: dots, numbered centres and branches, and Gaussians' outlines."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, IdentityTransform

from covey.engine.arrays import Array
from covey.plot.colours import INK, NO_CLUSTER, cluster_colour, ink_on

MOST_NUMBERED = 40  # judged by eye, like the sizes below
_DOT, _LAYERS = Path.circle(radius=0.5), 12
_CIRCLE = np.stack([wave(np.linspace(0, 2 * np.pi, 73)) for wave in (np.cos, np.sin)])


class _FastDots(PathCollection):
    """Dots of one size. Matplotlib rasterises each anew if colours differ; this does so by runs.

    Colours take turns, a layer at a time, so that no cluster lies on top of another.
    """

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        places, colours = np.asarray(self.get_offsets()), np.asarray(self.get_facecolor())
        keys = np.rint(colours * 255).astype(np.uint8).view(np.uint32)[:, 0].astype(np.int64)
        if not self.get_visible() or len(keys) != len(places) or len(self.get_sizes()) != 1:
            super().draw(renderer)
            return
        # Where dots are dense only the top layers show, so those are the thinnest.
        depths = (_LAYERS * np.cbrt(np.linspace(0.999, 0, len(keys)))).astype(np.int64)
        keys = np.where(depths % 2, keys, -keys) - (depths << 33)
        order = keys.argsort(kind="stable")
        size = Affine2D().scale(renderer.points_to_pixels(self.get_sizes()[0] ** 0.5))
        pen, onto = renderer.new_gc(), self.get_offset_transform()
        pen.set_linewidth(0)
        pen.set_snap(False)
        pen.set_clip_rectangle(self.get_clip_box())
        for run in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            fill = tuple(colours[run[0]])
            renderer.draw_markers(pen, _DOT, size, Path(places[run]), onto, fill)
        pen.restore()
        self.stale = False


def draw_dots(
    ax: Any, places: Array, labels: Array, colours: Sequence[str], small: bool = False
) -> None:
    """Dots shrink and fade as they get more, so that density stays visible."""
    crowding = max(len(places), 150) / 150
    size = max(2.0, (14 if small else 26) / crowding**0.5)
    fills = to_rgba_array([*colours, NO_CLUSTER], max(0.55, 0.9 / crowding**0.12))
    fills, style = fills[np.maximum(labels, -1)], {"linewidths": 0, "rasterized": len(places) > 500}
    if places.shape[1] == 3:
        ax.scatter(*places.T, s=size, c=fills, depthshade=False, **style)
        return
    # That pays only where each run of one colour has several dots.
    kind = _FastDots if len(places) > 5 * _LAYERS * len(colours) else PathCollection
    dots = kind([_DOT], [size], offsets=places, offset_transform=ax.transData, **style)
    dots.set(facecolor=fills, transform=IdentityTransform())
    ax.add_collection(dots)
    ax.autoscale_view()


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


def draw_branch_number(ax: Any, x: float, y: float, label: int) -> None:
    """In a ring of the cluster's colour, for a tree."""
    ring = {"boxstyle": "circle", "fc": "white", "ec": cluster_colour(label), "lw": 1.5}
    ax.text(x, y, str(label), ha="center", va="center", size=8, bbox=ring)


def draw_outline(
    ax: Any, centre: Array, covariance: Array, colour: str, radius: float = 2, width: float = 1.5
) -> None:
    """The ellipse `radius` standard deviations out; in three dimensions, three of them."""
    variances, axes = np.linalg.eigh(covariance)
    half_axes = axes * (radius * np.sqrt(np.maximum(variances, 0)))
    for plane in itertools.combinations(range(len(centre)), 2):
        ring = centre[:, None] + half_axes[:, plane] @ _CIRCLE
        ax.plot(*ring, color=colour, linewidth=width, zorder=3)
