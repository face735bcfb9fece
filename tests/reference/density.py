"""Neighbours and spanning trees from the whole table of distances."""

import numpy as np


def distance_table(rows, others=None, metric="euclidean"):
    rows = np.asarray(rows, np.float64)
    others = rows if others is None else np.asarray(others, np.float64)
    if metric == "cosine":
        rows, others = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (rows, others))
    squared = np.array([((others - row) ** 2).sum(axis=1) for row in rows])
    return squared / 2 if metric == "cosine" else np.sqrt(squared)


def neighbours(table, k, *, leave_out_self=True):
    table = table.copy()
    if leave_out_self:
        np.fill_diagonal(table, np.inf)
    indices = table.argsort(axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(table, indices, axis=1)


def mutual_reachability(table, min_samples):
    core = np.sort(table, axis=1)[:, min(min_samples, len(table)) - 1]
    return np.maximum(table, np.maximum.outer(core, core))


def spanning_lengths(table):
    """By Prim's method, in ascending order."""
    inside, gaps, lengths = np.arange(len(table)) == 0, table[0].copy(), []
    while not inside.all():
        row = np.where(inside, np.inf, gaps).argmin()
        lengths.append(gaps[row])
        inside[row], gaps = True, np.minimum(gaps, table[row])
    return np.sort(lengths)
