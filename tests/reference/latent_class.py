"""A latent class model, a column at a time."""

import numpy as np
from scipy.stats import norm


def joint_densities(rows, weights, levels, probabilities, means, variances):
    """(n, k). All but the first two arguments have an entry for each column of their kind."""
    joint = np.tile(weights, (len(rows), 1))
    for column, values in levels.items():
        for at, value in enumerate(values):
            joint[rows[:, column] == value] *= probabilities[column][:, at]
    for column, spread in variances.items():
        known = ~np.isnan(rows[:, column])
        joint[known] *= norm.pdf(rows[known, column, None], means[:, column], np.sqrt(spread))
    return joint


def level_probabilities(column, values, shares):
    """(k, levels) from responsibilities (n, k), with one more row in each class."""
    counts = np.array([shares[column == value].sum(axis=0) for value in values]).T + 1 / len(values)
    return counts / counts.sum(axis=1, keepdims=True)


def mean_and_variance(column, shares):
    column, shares = column[~np.isnan(column)], shares[~np.isnan(column)]
    mean = column @ shares / shares.sum(axis=0)
    return mean, ((column[:, None] - mean) ** 2 * shares).sum(axis=0) / shares.sum(axis=0)
