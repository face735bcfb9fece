"""EM for Gaussian mixtures as the textbook has it, one row at a time where values are missing."""

import numpy as np


def _joint(rows, weights, means, matrices):
    """(n, k): the log of weight times density, over each row's observed columns."""
    table = np.empty((len(rows), len(weights)))
    for i, row in enumerate(rows):
        seen = ~np.isnan(row)
        gaps, blocks = row[seen] - means[:, seen], matrices[:, seen][:, :, seen]
        squares = (gaps * np.linalg.solve(blocks, gaps[..., None])[..., 0]).sum(axis=1)
        table[i] = np.log(weights) - (squares + np.linalg.slogdet(2 * np.pi * blocks)[1]) / 2
    return table


def log_densities(rows, weights, means, matrices):
    return np.logaddexp.reduce(_joint(rows, weights, means, matrices), axis=1)


def probabilities(rows, weights, means, matrices):
    table = _joint(rows, weights, means, matrices)
    return np.exp(table - np.logaddexp.reduce(table, axis=1, keepdims=True))


def iterate(rows, counts, weights, means, matrices, kind, added=0.0):
    """The next weights, means and (k, d, d) covariances."""
    shares = probabilities(rows, weights, means, matrices) * counts[:, None]
    (n, d), k = rows.shape, len(weights)
    completed, doubt = np.repeat(rows[:, None], k, axis=1), np.zeros((n, k, d, d))
    for i in np.flatnonzero(np.isnan(rows).any(axis=1)):
        seen, holes = np.flatnonzero(~np.isnan(rows[i])), np.flatnonzero(np.isnan(rows[i]))
        for c, matrix in enumerate(matrices):
            across = matrix[np.ix_(seen, holes)]
            slopes = np.linalg.solve(matrix[np.ix_(seen, seen)], across).T
            completed[i, c, holes] = means[c, holes] + slopes @ (rows[i, seen] - means[c, seen])
            doubt[i, c][np.ix_(holes, holes)] = matrix[np.ix_(holes, holes)] - slopes @ across
    totals = shares.sum(axis=0)
    means = np.einsum("nk,nkd->kd", shares, completed) / totals[:, None]
    gaps = completed - means
    products = gaps[..., :, None] * gaps[..., None, :] + doubt
    matrices = np.einsum("nk,nkij->kij", shares, products) / totals[:, None, None]
    if kind == "tied":
        matrices = np.stack([np.average(matrices, axis=0, weights=totals)] * k)
    elif kind == "diag":
        matrices = matrices * np.eye(d)
    elif kind == "spherical":
        matrices = np.trace(matrices, axis1=1, axis2=2)[:, None, None] / d * np.eye(d)
    return totals / totals.sum(), means, matrices + added * np.eye(d)
