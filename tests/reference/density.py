"""Neighbours, spanning trees, DBSCAN and HDBSCAN from the whole table of distances."""

import numpy as np
from scipy.sparse.csgraph import connected_components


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


def dbscan(table, radius, min_samples, weights=None):
    """Labels, with each border row by its nearest core row, and which rows are core."""
    near = table <= radius
    core = near @ (np.ones(len(table)) if weights is None else weights) >= min_samples
    labels = np.full(len(table), -1)
    if core.any():
        of_core = connected_components(near[core][:, core])[1]
        labels = np.where(near[:, core].any(axis=1), of_core[table[:, core].argmin(axis=1)], -1)
    return labels, core


def hdbscan(table, min_cluster_size, min_samples):
    """Labels, by taking every edge of one length out of the whole graph at a time."""
    reach = mutual_reachability(table, min_samples)
    levels = np.unique(spanning_lengths(reach))[::-1]

    def best(rows, birth):
        """The greatest stability to be had within a cluster, and the clusters that give it."""
        stability, left, large = 0.0, rows, []
        for level in levels[levels < birth]:
            parts = connected_components(reach[left][:, left] < level)[1]
            sizes = np.bincount(parts)
            large = [left[parts == part] for part in np.flatnonzero(sizes >= min_cluster_size)]
            staying = large[0] if len(large) == 1 else []
            if len(staying) < len(left):
                stability += (
                    (len(left) - len(staying)) * (1 / level - 1 / birth) if level else np.inf
                )
            if len(large) != 1:
                break
            left = staying
        below = [best(part, level) for part in large]
        if birth < np.inf and stability >= sum(total for total, _ in below):
            return stability, [rows]
        return sum(total for total, _ in below), [one for _, found in below for one in found]

    labels = np.full(len(table), -1)
    for label, rows in enumerate(sorted(best(np.arange(len(table)), np.inf)[1], key=min)):
        labels[rows] = label
    return labels


def _lineage(tree, cluster):
    """A cluster of a condensed tree, and those that hold it, up to the root."""
    return [cluster, *(_lineage(tree, tree.parents[cluster]) if cluster else [])]


def _rows_under(tree, cluster):
    return [row for row, last in enumerate(tree.row_clusters) if cluster in _lineage(tree, last)]


def _death(tree, cluster):
    children = [child for child in range(1, len(tree.parents)) if tree.parents[child] == cluster]
    return min([*tree.row_exits[tree.row_clusters == cluster], *tree.births[children]])


def outlier_scores(tree):
    densest = [tree.row_exits[_rows_under(tree, c)].min() for c in range(len(tree.parents))]
    return 1 - np.array(densest)[tree.row_clusters] / tree.row_exits


def persistence(tree, cluster):
    exits = np.maximum(tree.row_exits[_rows_under(tree, cluster)], _death(tree, cluster))
    return np.mean(1 / exits - 1 / tree.births[cluster]) * tree.row_exits.min()


def exemplars(tree, cluster):
    return [
        row
        for row in _rows_under(tree, cluster)
        if tree.row_clusters[row] not in tree.parents[1:]
        and tree.row_exits[row] == _death(tree, tree.row_clusters[row])
    ]


def soft_labels(table, tree, chosen):
    """Of the fitted rows, one cluster at a time."""
    own_exemplars, shares = [exemplars(tree, cluster) for cluster in chosen], []
    for row, (last, leaves_at) in enumerate(zip(tree.row_clusters, tree.row_exits, strict=True)):
        partings = {}
        for cluster in chosen:
            shared = max(set(_lineage(tree, last)) & set(_lineage(tree, cluster)))
            partings[cluster] = leaves_at if shared in (last, cluster) else _death(tree, shared)
        nearness = [1 / max(table[row, own].min(), 1e-100) for own in own_exemplars]
        lateness = np.exp(-np.array([*partings.values()]) / _death(tree, last))
        weights = nearness * np.exp(lateness)
        latest = min(sorted(chosen), key=partings.get)
        in_any = min(_death(tree, latest), leaves_at) / partings[latest]
        shares.append(weights / weights.sum() * in_any)
    return np.array(shares)
