"""A fit, iteration by iteration: as a grid of panels, or as an animation."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from PIL import Image

from covey.engine.arrays import Array
from covey.engine.methods.base import Snapshot
from covey.errors import InputError
from covey.plot.animation import Animation
from covey.plot.canvas import new_figure, panels
from covey.plot.colours import INK, NO_CLUSTER, cluster_colour
from covey.plot.fonts import add_fallback_fonts
from covey.plot.marks import draw_centres, draw_dots, draw_outline
from covey.plot.recording import Recording, record_estimator
from covey.plot.scatter import finish_map, finish_panels, window_around
from covey.plot.view import Viewpoint, view_of

MOST_PANELS, _MOST_PICTURES = 8, 60  # judged by eye


def _abridged(frames: Sequence[Snapshot], most: int) -> list[Snapshot]:
    """The first half in full, where most happens; then ever longer strides to the last."""
    if len(frames) <= most:
        return list(frames)
    whole = most // 2
    later = np.geomspace(1, len(frames) - most + 1, most - whole) - 1 + np.arange(whole, most)
    return [*frames[:whole], *(frames[round(at)] for at in later[:-1]), frames[-1]]


def _draw_frame(
    ax: Any, recording: Recording, frame: Snapshot, view: Viewpoint, dots: Array, small: bool
) -> None:
    numbers = recording.colour_numbers
    if numbers is None:
        numbers = np.arange(len(recording.frames[-1].centres))
    colours, marks = [cluster_colour(int(number)) for number in numbers], view.place(frame.centres)
    own = [(*colours, NO_CLUSTER)[label] for label in frame.centre_labels]
    draw_dots(ax, dots, frame.labels, colours, small)
    if frame.trails is not None:
        lines = view.place(frame.trails).swapaxes(0, 1)
        ink = own if frame.window else INK
        ax.add_collection(LineCollection(list(lines), colors=ink, linewidths=1.2, zorder=3))
    for at, covariance in enumerate(() if frame.covariances is None else frame.covariances):
        draw_outline(ax, marks[at], view.spread(covariance), own[at])
    if frame.window:
        for mark, colour in zip(marks, own, strict=True):
            draw_outline(ax, mark, np.eye(2), colour, radius=frame.window, width=0.7)
        ax.scatter(*marks.T, s=18, c=own, edgecolors=INK, linewidths=0.6, zorder=4)
    else:
        draw_centres(ax, marks, own, numbers, small)
    ax.set_title(frame.title, size=10)


def _layout(recording: Recording) -> tuple[Viewpoint, Array, tuple[Array, Array]]:
    view = view_of(recording.rows, recording.columns)
    dots = view.place_dots(recording.rows)
    starts = view.place(recording.frames[0].centres)
    return view, dots, window_around(np.concatenate([dots, starts]))


def draw_steps(axes: Any, recording: Recording) -> None:
    """One frame on each of `axes`, of which there are no more than frames."""
    view, dots, window = _layout(recording)
    for ax, frame in zip(axes, _abridged(recording.frames, len(axes)), strict=True):
        _draw_frame(ax, recording, frame, view, dots, small=True)
    finish_panels(axes, view, window)


def animate_steps(recording: Recording) -> Animation:
    view, dots, window = _layout(recording)
    figure, pictures = new_figure(5.6, 4.6), []
    ax, canvas = figure.add_subplot(), cast(Any, FigureCanvasAgg(figure))
    finish_map(ax, view, window)
    ax.set_title(" ")  # to keep room for it
    add_fallback_fonts(figure)
    canvas.draw()
    backdrop = canvas.copy_from_bbox(figure.bbox)  # The axes cost more to draw than what moves.
    for frame in _abridged(recording.frames, _MOST_PICTURES):
        _draw_frame(ax, recording, frame, view, dots, small=False)
        canvas.restore_region(backdrop)
        ax.draw_artist(ax.title)
        for artist in sorted((*ax.collections, *ax.lines, *ax.texts), key=lambda a: a.zorder):
            ax.draw_artist(artist)
            artist.remove()
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        pictures.append(picture.quantize(method=Image.Quantize.MAXCOVERAGE))
    return Animation(pictures)


def steps(model: Any, X: Any, *, animate: bool = False, ax: Any = None) -> Any:
    """Draw a fit as it happens: centres moving, windows climbing or ellipses settling.

    Parameters
    ----------
    model : fitted `covey.KMeans`, `covey.MeanShift` or `covey.GaussianMixture`
        A mixture, or k-means without ``keep_history=True``, is fitted to X again, unweighted,
        with the same parameters.
    X : array or data frame
        The rows that were fitted.
    animate : bool
        Whether to return an animation instead of a grid.
    ax : matplotlib Axes, or one for each panel, optional
        A single one is divided into up to 8 panels.

    Returns
    -------
    ndarray of matplotlib Axes, or Animation
        An animation plays in a notebook, and has ``save("fit.gif")`` or ``save("fit.html")``.

    See Also
    --------
    clusters : The finished fit.

    Examples
    --------
    >>> import covey
    >>> X = [[0, 0], [0, 2], [9, 0], [9, 2]]
    >>> model = covey.KMeans(2, init=[[0, 0], [1, 1]]).fit(X)
    >>> [ax.get_title() for ax in covey.plot.steps(model, X)][:3]
    ['Start', 'Assign 1: SSE 132', 'Move 1']
    """
    if animate and ax is not None:
        raise InputError("An animation has a figure of its own, so it takes no ax.")
    recording = record_estimator(model, X)
    if animate:
        return animate_steps(recording)
    axes = panels(ax, min(len(recording.frames), np.size(ax) if np.ndim(ax) else MOST_PANELS))
    draw_steps(axes, recording)
    return axes
