"""A run of k-means, as pictures of it show it."""

from collections.abc import Sequence

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Snapshot
from covey.engine.methods.kmeans.model import NearestMean
from covey.engine.progress import Iteration
from covey.wording import brief


def kmeans_snapshots(rows: Array, history: Sequence[Iteration], metric: str) -> list[Snapshot]:
    """Return the steps of assigning and moving, and then any better centres that the fit found."""
    trail = np.array([step.centres for step in history], np.float64)
    every = np.arange(trail.shape[1])
    labels = np.full(len(rows), -1)
    converged = False
    snapshots = [Snapshot("Start", labels, trail[0], every)]
    for number, (step, centres) in enumerate(zip(history, trail, strict=True)):
        trails = None if converged else trail[: number + 1]
        if number and not converged:
            snapshots.append(Snapshot(f"Move {number}", labels, centres, every, trails))
        labels = NearestMean(centres, metric).label(rows)
        if number == len(history) - 1:
            action = "End"
        elif converged:
            action = "Try other centres"
        else:
            action = f"Assign {number + 1}"
        title = f"{action}: SSE {brief(step.sse)}"
        snapshots.append(Snapshot(title, labels, centres, every, trails))
        converged |= step.last
    return snapshots
