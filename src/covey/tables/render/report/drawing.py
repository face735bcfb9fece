"""A Matplotlib drawing as an image for the page."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from covey.plot.canvas import encode, new_figure, own_settings

_WIDTH = 5.4  # inches: at this its text can still be read on a phone


@dataclass(frozen=True)
class Picture:
    address: str
    inches: float  # across
    description: str  # for whoever cannot see it
    caption: str


@own_settings()
def draw_picture(description: str, height: float, draw: Callable[[Any], str]) -> Picture:
    """Return a picture so many inches high. `draw` fills its axes, and returns its caption."""
    figure = new_figure(_WIDTH, height)
    caption = draw(figure.add_subplot())
    for ax in figure.axes:
        for dots in ax.collections:
            dots.set_rasterized(True)  # As shapes they would spell out each row's position.
    content = base64.b64encode(encode(figure, "svg", dpi=150)).decode()
    return Picture(f"data:image/svg+xml;base64,{content}", _WIDTH, description, caption)
