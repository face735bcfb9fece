"""Mean shift as the textbook has it. Shares no code with covey."""

import numpy as np


def heights(distances, kernel, rings=3, falloff=1):
    """`distances` are in bandwidths."""
    if kernel == "gaussian":
        return np.exp(-(distances**2) / 2)
    bands = 1 if kernel == "flat" else rings
    inwards = np.minimum(np.floor((1 - distances) * bands) + 1, bands)
    return np.where(distances <= 1, np.maximum(inwards, 0) ** falloff, 0)


def climb(rows, start, bandwidth, kernel="flat", **shape):
    """The path, and the weight in the last window."""
    path = [np.asarray(start, np.float64)]
    while len(path) <= 301:
        pull = heights(np.linalg.norm(rows - path[-1], axis=1) / bandwidth, kernel, **shape)
        path.append(np.average(rows, 0, pull))
        if np.linalg.norm(path[-1] - path[-2]) <= 1e-3 * bandwidth:
            break
    return np.array(path), pull.sum()


def mean_shift(rows, bandwidth, kernel="flat", **shape):
    """The modes, densest first, and the one that each row climbs to."""
    climbs = [climb(rows, row, bandwidth, kernel, **shape) for row in rows]
    modes = []
    for _, end in sorted(((weight, tuple(path[-1])) for path, weight in climbs), reverse=True):
        if all(np.linalg.norm(np.subtract(end, mode)) > bandwidth for mode in modes):
            modes.append(end)
    modes = np.array(modes)
    return modes, np.array([np.linalg.norm(modes - p[-1], axis=1).argmin() for p, _ in climbs])
