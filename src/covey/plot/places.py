"""Places as a map, which is drawn from them alone: it has degrees and a scale, but no coasts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from covey.engine.arrays import Array
from covey.engine.sources.globe import EARTH_RADIUS_KM
from covey.plot.colours import FAINT_INK, INK
from covey.plot.marks import draw_centres, draw_dots

_KM_PER_DEGREE = math.radians(EARTH_RADIUS_KM)
# Judged by eye.
_MARGIN = 0.07
_LEAST_SPAN = 0.002  # degrees
_SHAPES = (0.45, 1.0)  # the least and the greatest height, over the width
_LEAST_SQUEEZE = 0.2  # of the longitudes, near a pole
_WIDEST_TO_SCALE = 90  # degrees of latitude, over which no one scale is true


def _western_edge(longitudes: Array) -> float:
    """Return where to cut the globe open: in the widest gap, so that no group is cut in two."""
    ordered = np.sort(longitudes % 360)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    return float(ordered[gaps.argmax()] + gaps.max() / 2)


def _degrees(value: float, sides: str) -> str:
    value = round((float(value) + 180) % 360 - 180, 6)
    side = sides[value < 0] if value % 180 else ""
    return f"{abs(value):.9g}\N{DEGREE SIGN}{side}"


def _draw_scale(ax: Any, km_per_degree: float) -> None:
    left, right = ax.get_xlim()
    quarter = (right - left) * km_per_degree / 4
    power = 10.0 ** math.floor(math.log10(quarter))
    km = max(step * power for step in (1, 2, 5) if step * power <= quarter)
    share = km / (4 * quarter)
    ax.plot([0.03, 0.03 + share], [0.04, 0.04], color=INK, linewidth=2, transform=ax.transAxes)
    words = f"{km:,.0f} km" if km >= 1 else f"{1000 * km:.0f} m"
    ax.text(0.03, 0.055, words, size=8, color=INK, va="bottom", transform=ax.transAxes)


def draw_places(
    ax: Any, places: Array, labels: Array, centres: Array, colours: Sequence[str]
) -> float:
    """Draw latitudes and longitudes (n, 2), with the groups' `centres` (k, 2) numbered.

    Return the map's height over its width.
    """
    edge = _western_edge(places[:, 1])

    def on_map(degrees: Array) -> Array:
        return np.column_stack([(degrees[:, 1] - edge) % 360 + edge, degrees[:, 0]])

    dots = on_map(places)
    draw_dots(ax, dots, labels, colours)
    draw_centres(ax, on_map(centres), colours, small=True)

    low, high = dots.min(axis=0), dots.max(axis=0)
    middle = (low + high) / 2
    squeeze = max(math.cos(math.radians(middle[1])), _LEAST_SQUEEZE)
    width, height = np.maximum(high - low, _LEAST_SPAN) * (1 + 2 * _MARGIN) * (squeeze, 1)
    shape = float(np.clip(height / width, *_SHAPES))
    width = max(width, height / shape)
    ax.set_xlim(middle[0] + np.array([-0.5, 0.5]) * width / squeeze)
    ax.set_ylim(middle[1] + np.array([-0.5, 0.5]) * width * shape)
    ax.set_aspect(1 / squeeze)

    for axis, sides in ((ax.xaxis, "EW"), (ax.yaxis, "NS")):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 3, 5, 10]))
        axis.set_major_formatter(lambda value, _, sides=sides: _degrees(value, sides))
    ax.set_yticks([tick for tick in ax.get_yticks()[1:-1] if abs(tick) <= 90])
    ax.tick_params(labelsize=8, length=0, colors=FAINT_INK)
    ax.grid(color="#e8e8e8", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[:].set_color("#d0d0d0")
    if height < _WIDEST_TO_SCALE:
        _draw_scale(ax, _KM_PER_DEGREE * squeeze)
    return shape
