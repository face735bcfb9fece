"""Cuts and communities of small graphs, given as dense symmetric tables."""

import numpy as np


def normalised_cut(graph, labels):
    return sum(
        graph[labels == label][:, labels != label].sum() / graph[labels == label].sum()
        for label in set(labels)
    )


def _surplus(graph, resolution):
    degrees = graph.sum(axis=1)
    return (graph - resolution * np.outer(degrees, degrees) / degrees.sum()) / degrees.sum()


def modularity(graph, labels, resolution):
    return _surplus(graph, resolution)[labels[:, None] == labels].sum()


def louvain(graph, resolution):
    """Blondel et al. (2008)."""
    surplus, labels = _surplus(graph, resolution), np.arange(len(graph))
    np.fill_diagonal(surplus, 0)
    moved = True
    while moved:
        moved = False
        for node in range(len(graph)):
            gains = np.bincount(labels, surplus[node])
            if gains.max() > gains[labels[node]] + 1e-12:
                labels[node], moved = gains.argmax(), True
    labels = np.unique(labels, return_inverse=True)[1]
    members = np.eye(labels.max() + 1)[labels]
    if len(members.T) == len(graph):
        return labels
    return louvain(members.T @ graph @ members, resolution)[labels]
