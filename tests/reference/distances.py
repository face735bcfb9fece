"""K-medians, swaps of medoids and the scores, as their definitions state them."""

import numpy as np


def table(rows, points, metric):
    rows, points = np.asarray(rows, np.float64), np.asarray(points, np.float64)
    if metric == "cosine":
        lengths = np.linalg.norm(rows, axis=1)[:, None] * np.linalg.norm(points, axis=1)
        return np.maximum(0, 1 - rows @ points.T / lengths)
    order = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[metric]
    return np.linalg.norm(rows[:, None] - points, order, axis=2)


def k_medians(rows, start, iterations):
    centres = np.array(start, np.float64)
    for _ in range(iterations):
        labels = table(rows, centres, "manhattan").argmin(axis=1)
        centres = np.array([np.median(rows[labels == j], axis=0) for j in range(len(centres))])
    return centres


def lowest_loss_after_one_swap(distances, medoids, weights):
    losses = []
    for slot in range(len(medoids)):
        others = np.delete(distances[:, medoids], slot, axis=1).min(axis=1, initial=np.inf)
        losses.append((weights @ np.minimum(distances, others[:, None]))[weights > 0].min())
    return min(losses)


def silhouettes(distances, labels):
    scores = np.zeros(len(labels))
    for row, own in enumerate(labels):
        if (company := (labels == own).sum() - 1) > 0:
            a = distances[row, labels == own].sum() / company
            b = min(distances[row, labels == other].mean() for other in set(labels) - {own})
            scores[row] = (b - a) / max(a, b) if max(a, b) else 0
    return scores
