"""The records that fits leave, as the frames of a story."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covey.kernels.tiles import Array
from covey.methods.mixture.em import MixtureIteration
from covey.methods.mixture.expectation import likeliest_labels
from covey.neighbours.metrics import labels_under
from covey.progress import Iteration
from covey.sources.memory import MemorySource
from covey.wording import brief


@dataclass(frozen=True)
class Frame:
    """One moment of a fit, in the rows' own columns."""

    title: str
    labels: Array  # (n,) of the rows that are drawn; -1 for grey
    centres: Array  # (m, d) of clusters, or of windows
    centre_labels: Array  # (m,) for their colours
    trails: Array | None = None  # (steps, m, d) where they have been, up to now
    covariances: Array | None = None  # (m, d, d) or (m, d)
    window: float | None = None  # the radius, if the centres are those of windows


def kmeans_frames(
    rows: Array, history: Sequence[Iteration], metric: str = "euclidean"
) -> list[Frame]:
    """Assigning and moving in turn. After a run has converged, the fit may still find better."""
    source, trail = MemorySource(rows), np.array([step.centres for step in history], np.float64)
    every, labels, converged = np.arange(trail.shape[1]), np.full(len(rows), -1), False
    frames = [Frame("Start", labels, trail[0], every)]
    for number, (step, centres) in enumerate(zip(history, trail, strict=True)):
        trails = None if converged else trail[: number + 1]
        if number and not converged:
            frames.append(Frame(f"Move {number}", labels, centres, every, trails))
        labels, action = labels_under(source, centres, metric), f"Assign {number + 1}"
        if number == len(history) - 1:
            action = "End"
        elif converged:
            action = "Try other centres"
        frames.append(Frame(f"{action}: SSE {brief(step.sse)}", labels, centres, every, trails))
        converged |= step.last
    return frames


def mixture_frames(rows: Array, history: Sequence[MixtureIteration]) -> list[Frame]:
    source, frames = MemorySource(rows), []
    for number, step in enumerate(history):
        mixture = step.mixture
        action = "Start" if not number else "End" if step is history[-1] else f"Step {number}"
        diagonal = mixture.covariance_type in ("diag", "spherical")
        frames.append(
            Frame(
                f"{action}: log-likelihood {step.log_likelihood:.3f}",
                likeliest_labels(source, mixture.density),
                mixture.means,
                np.arange(len(mixture.means)),
                covariances=mixture.stack[:, 0] if diagonal else mixture.matrices,
            )
        )
    return frames


def mean_shift_frames(
    labels: Array, paths: Sequence[Array], modes: Array, bandwidth: float
) -> list[Frame]:
    """`paths` are the climbs of the first few rows. Rows get their `labels` at the end."""
    length = max(map(len, paths))
    trail = np.stack([path[np.arange(length).clip(max=len(path) - 1)] for path in paths], axis=1)
    grey, climbers = np.full(len(labels), -1), labels[: len(paths)]
    frames = [
        Frame(
            f"Shift {at}" if at else "Start", grey, now, climbers, trail[: at + 1], None, bandwidth
        )
        for at, now in enumerate(trail)
    ]
    title = f"End: {len(modes)} mode{'s' * (len(modes) > 1)}"
    return [*frames, Frame(title, labels, modes, np.arange(len(modes)))]
