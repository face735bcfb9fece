"""K-means as the textbook has it. Shares no code with covey."""

import numpy as np


def squared_distances(rows, centres):
    rows, centres = np.asarray(rows, np.float64), np.asarray(centres, np.float64)
    return np.stack([((rows - centre) ** 2).sum(axis=1) for centre in centres], axis=1)


def nearest(rows, centres):
    return squared_distances(rows, centres).argmin(axis=1)


def sse(rows, centres, weights=1.0):
    return (weights * squared_distances(rows, centres).min(axis=1)).sum()


def unit(rows):
    rows = np.asarray(rows, np.float64)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def cosine_distances(rows, centres):
    return 1 - unit(rows) @ unit(centres).T


def spherical_lloyd(rows, centres, weights, iterations):
    for _ in range(iterations):
        members = cosine_distances(rows, centres).argmin(axis=1) == np.c_[: len(centres)]
        centres = unit(members * weights @ unit(rows))
    return centres


def lloyd(rows, centres, weights=None, max_iter=300, tol=0.0):
    """The final centres and the number of iterations. No cluster may fall empty."""
    exact = rows.astype(np.float64)
    weights = np.ones(len(rows)) if weights is None else weights
    mean = np.average(exact, 0, weights)
    threshold = tol * np.average((exact - mean) ** 2, 0, weights).mean()
    centres = np.asarray(centres, rows.dtype)
    for iteration in range(1, max_iter + 1):  # noqa: B007
        labels = nearest(exact, centres)
        means = [
            np.average(exact[labels == j], 0, weights[labels == j]) for j in range(len(centres))
        ]
        before, centres = centres, np.array(means, rows.dtype)
        if ((centres.astype(np.float64) - before) ** 2).sum() <= threshold:
            break
    return centres, iteration
