"""Axes to draw on, users' text as plain text, and figures as bytes."""

import contextlib
import io
import math
import threading
import unicodedata
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from covey.errors import InputError
from covey.plot.fonts import add_fallback_fonts

# For every piece of text that a user supplied: "$5 to $9" is not mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_PANEL_INCHES = 2.7  # judged by eye, like all the sizes and margins of figures
_settings_lock = threading.RLock()  # Matplotlib's settings belong to the whole process.


def caption(text: object, most: int = 32) -> str:
    """On one line, without control characters, and short enough to leave room for the figure."""
    kept = "".join(" " if unicodedata.category(c)[0] == "C" else c for c in str(text)[: 4 * most])
    kept = " ".join(kept.split())
    return kept if len(kept) <= most else kept[: most // 2] + "…" + kept[1 - most // 2 :]


def new_figure(width: float, height: float) -> Figure:
    """In inches. pyplot does not know of it, so it is quick, and is freed like any object."""
    return Figure((width, height), layout="constrained")


def _shown_figure(width: float, height: float, **options: Any) -> Figure:
    """It belongs to pyplot, so that `plt.show()` and notebooks display it."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), **options)


def _margins(width: float, height: float, left: float, top: float) -> dict[str, Any]:
    """Shares of the figure, from inches. `left` should hold the longest number on a tick."""
    return {
        "left": left / width,
        "right": 1 - 0.3 / width,
        "bottom": 0.55 / height,
        "top": 1 - top / height,
    }


def axes_or_new(ax: Any, width: float, height: float, projection: str | None = None) -> Any:
    """New axes make room for whatever stands around them: a legend, or users' words."""
    if ax is not None:
        return ax
    return _shown_figure(width, height, layout="constrained").add_subplot(projection=projection)


def plain_axes_or_new(ax: Any, width: float, height: float) -> Any:
    """New axes have fixed margins, because measuring them takes as long as drawing."""
    if ax is not None:
        return ax
    return _shown_figure(width, height).subplots(gridspec_kw=_margins(width, height, 1.1, 0.5))


def fit_left_margin(ax: Any) -> None:
    """For plain axes whose ticks are words."""
    figure = ax.figure
    needed = ax.bbox.x0 - ax.yaxis.get_tightbbox().x0 + 0.15 * figure.dpi
    ax.get_subplotspec().get_topmost_subplotspec().get_gridspec().update(
        left=min(0.6, needed / figure.bbox.width), right=1 - 0.4 / figure.get_figwidth()
    )


def grid_shape(count: int) -> tuple[int, int]:
    across = count if count <= 4 else min(6, math.ceil(math.sqrt(count * 1.3)))
    return -(-count // across), across


def grid_inches(count: int) -> tuple[float, float]:
    down, across = grid_shape(count)
    return across * _PANEL_INCHES + 1.1, down * _PANEL_INCHES * 0.9 + 0.5


def grid_on(figure: Figure, count: int) -> Any:
    """An array of `count` axes that fill a figure of the size that `grid_inches` gives."""
    margins = _margins(*grid_inches(count), 0.9, 0.35)
    cells = figure.add_gridspec(*grid_shape(count), wspace=0.08, hspace=0.2, **margins)
    return np.array([figure.add_subplot(cells[n]) for n in range(count)])


def panels(ax: Any, count: int) -> Any:
    """An array of `count` axes: those given, a grid in the place of the one given, or new ones."""
    if ax is None:
        return grid_on(_shown_figure(*grid_inches(count)), count)
    if np.ndim(ax):
        if np.size(ax) < count:
            raise InputError(f"There are {count} panels to draw, but only {np.size(ax)} axes.")
        return np.ravel(ax)[:count]
    if count == 1:
        return np.array([ax])
    if ax.get_subplotspec() is None:
        raise InputError(f"Give ax as a subplot, which can be divided, or as {count} axes.")
    cells = ax.get_subplotspec().subgridspec(*grid_shape(count))
    ax.set_subplotspec(cells[0])
    return np.array([ax, *(ax.figure.add_subplot(cells[n]) for n in range(1, count))])


def hide_top_and_right(ax: Any) -> None:
    ax.spines[["top", "right"]].set_visible(False)


@contextlib.contextmanager
def own_settings() -> Iterator[None]:
    """Around the making of a figure for a file, which no matplotlibrc or style should change."""
    with _settings_lock, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "covey"})
        # An SVG is drawn with its reader's fonts, and `add_fallback_fonts` speaks for a PNG.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def encode(figure: Figure, form: str, dpi: float = 100) -> bytes:
    """As "png" or "svg"; the same bytes on every run. An SVG's text stays text."""
    file = io.BytesIO()
    unstamped = dict.fromkeys(["Date", "Creator", "Format", "Type"] if form == "svg" else [])
    if form != "svg":
        add_fallback_fonts(figure)
    with own_settings():
        figure.savefig(file, format=form, dpi=dpi, metadata=unstamped or {"Software": None})
    return file.getvalue()
