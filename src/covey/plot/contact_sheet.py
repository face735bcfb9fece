"""One image at several numbers of colours, with the elbow curve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from covey.engine.arrays import Array
from covey.images.quantized import Quantized
from covey.plot.canvas import grid_shape, new_figure
from covey.plot.evidence import draw_elbow
from covey.wording import counted

_SIDE = 360  # pixels, at 100 to the inch; judged by eye


def _thinned(pixels: Array) -> Array:
    """Every few pixels of a large picture, so that no copy of it is made at full size."""
    step = max(1, max(pixels.shape[:2]) // (4 * _SIDE))
    return pixels[::step, ::step]


def _thumbnail(pixels: Array) -> Array:
    small = Image.fromarray(pixels)
    small.thumbnail((_SIDE, _SIDE), Image.Resampling.BOX)
    return np.asarray(small)


@dataclass(frozen=True)
class Panel:
    """As much of a result as the sheet needs, so that results need not all be held at once."""

    thumbnail: Array
    palette: Array
    psnr: float
    sse: float

    @classmethod
    def of(cls, result: Quantized) -> Self:
        pixels = result.palette.take(_thinned(result.indices), axis=0)
        return cls(_thumbnail(pixels), result.palette, result.psnr, result.sse)


def _show(ax: Any, pixels: Array, title: str) -> None:
    ax.imshow(pixels)
    ax.set_title(title, size=10)
    ax.set_axis_off()


def draw_contact_sheet(pixels: Array, panels: Sequence[Panel]) -> Figure:
    """`pixels` (height, width, 4) are the original, which comes first. The curve comes last."""
    original = _thumbnail(_thinned(pixels))
    height, width = np.maximum(np.divide(original.shape[:2], max(original.shape[:2])), 0.6) * _SIDE
    down, across = grid_shape(len(panels) + 2)
    figure = new_figure(across * (width / 100 + 0.15), down * (height / 100 + 0.6))
    cells = figure.add_gridspec(down, across)
    _show(figure.add_subplot(cells[0]), original, "original")
    for at, panel in enumerate(panels, 1):
        ax, k = figure.add_subplot(cells[at]), len(panel.palette)
        quality = f"{panel.psnr:.1f} dB" if panel.psnr < math.inf else "exact"
        _show(ax, panel.thumbnail, f"{counted(k, 'colour')}, {quality}")
        swatches = ax.inset_axes((0, -0.09, 1, 0.07))
        swatches.imshow(panel.palette[None], aspect="auto", interpolation="nearest")
        swatches.set_axis_off()
    # A subfigure keeps the curve's labels from widening every picture's margins.
    ax = figure.add_subfigure(cells[down - 1, (len(panels) + 1) % across :]).add_subplot()
    draw_elbow(ax, {"k": [len(p.palette) for p in panels], "sse": [p.sse for p in panels]})
    ax.set(xlabel="colours", ylabel="SSE")
    return figure
