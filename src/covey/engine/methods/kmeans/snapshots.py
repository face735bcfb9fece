"""A run of k-means, as pictures of it show it."""

from collections.abc import Sequence

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Snapshot
from covey.engine.neighbours.metrics import labels_under
from covey.engine.progress import Iteration
from covey.engine.sources.memory import MemorySource
from covey.wording import brief


def kmeans_snapshots(rows: Array, history: Sequence[Iteration], metric: str) -> list[Snapshot]:
    """Assigning and moving in turn. After a run has converged, the fit may still find better."""
    source, trail = MemorySource(rows), np.array([step.centres for step in history], np.float64)
    every, labels, converged = np.arange(trail.shape[1]), np.full(len(rows), -1), False
    snapshots = [Snapshot("Start", labels, trail[0], every)]
    for number, (step, centres) in enumerate(zip(history, trail, strict=True)):
        trails = None if converged else trail[: number + 1]
        if number and not converged:
            snapshots.append(Snapshot(f"Move {number}", labels, centres, every, trails))
        labels, action = labels_under(source, centres, metric), f"Assign {number + 1}"
        if number == len(history) - 1:
            action = "End"
        elif converged:
            action = "Try other centres"
        snapshots.append(
            Snapshot(f"{action}: SSE {brief(step.sse)}", labels, centres, every, trails)
        )
        converged |= step.last
    return snapshots
