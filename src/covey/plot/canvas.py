"""Axes to draw on, users' text as plain text, and figures as bytes."""

import io
import math
import unicodedata
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

# For every piece of text that a user supplied: "$5 to $9" is not mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_PANEL_INCHES = 2.9


def caption(text: object, most: int = 32) -> str:
    """On one line, without control characters, and short enough to leave room for the figure."""
    kept = "".join(" " if unicodedata.category(c)[0] == "C" else c for c in str(text)[: 4 * most])
    kept = " ".join(kept.split())
    return kept if len(kept) <= most else kept[: most // 2] + "…" + kept[1 - most // 2 :]


def amount(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"


def new_figure(width: float, height: float) -> Figure:
    """In inches. pyplot does not know of it, so it is quick, and is freed like any object."""
    return Figure((width, height), layout="constrained")


def axes_or_new(ax: Any, width: float, height: float, projection: str | None = None) -> Any:
    """New axes belong to pyplot, so that `plt.show()` and notebooks display them."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(width, height), layout="constrained")
    return figure.add_subplot(projection=projection)


def grid_shape(count: int) -> tuple[int, int]:
    across = count if count <= 4 else min(6, math.ceil(math.sqrt(count * 1.3)))
    return -(-count // across), across


def grid_inches(count: int) -> tuple[float, float]:
    down, across = grid_shape(count)
    return across * _PANEL_INCHES + 0.3, down * _PANEL_INCHES * 0.85 + 0.3


def panels(ax: Any, count: int) -> Any:
    """An array of `count` axes: those given, or a grid in the place of the one given."""
    if np.ndim(ax):
        if np.size(ax) < count:
            raise ValueError(f"There are {count} panels to draw, but only {np.size(ax)} axes.")
        return np.ravel(ax)[:count]
    ax = axes_or_new(ax, *grid_inches(count))
    if count == 1:
        return np.array([ax])
    if ax.get_subplotspec() is None:
        raise ValueError(f"Give ax as a subplot, which can be divided, or as {count} axes.")
    cells = ax.get_subplotspec().subgridspec(*grid_shape(count))
    ax.set_subplotspec(cells[0])
    return np.array([ax, *(ax.figure.add_subplot(cells[n]) for n in range(1, count))])


def open_frame(ax: Any) -> None:
    ax.spines[["top", "right"]].set_visible(False)


def encode(figure: Figure, form: str, dpi: float = 100) -> bytes:
    """As "png" or "svg"; the same bytes on every run. An SVG's text stays text."""
    file = io.BytesIO()
    unstamped = dict.fromkeys(["Date", "Creator", "Format", "Type"] if form == "svg" else [])
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "covey"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(file, format=form, dpi=dpi, metadata=unstamped or {"Software": None})
    return file.getvalue()
