"""The sums behind the silhouette: from each row to the rows of each cluster."""

import math
from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import kernel
from covey.engine.kernels.nearest.metrics import Points, four_distances
from covey.engine.kernels.nearest.sparse import Entries
from covey.engine.kernels.simd import WIDE, fma, load_wide, store, total, wide


class LabelRuns(NamedTuple):
    """Runs of points on which all the labellings agree. Clusters are numbered across them all."""

    borders: Array  # (runs + 1,) where each starts
    clusters: Array  # (runs, labellings) the cluster that each labelling puts it in
    run_of: Array  # (n,)
    first_cluster: Array  # (labellings + 1,)
    sizes: Array  # (clusters,) their weights


@kernel
def sum_distances(
    tile: Array,
    lane_weights: Array,
    points: Points,
    weights: Array,
    runs: LabelRuns,
    first_point: int,
    sums: Array,
    mirrored: Array,
) -> None:
    """Add up the weighted distances between the lanes and points[first_point:], both ways.

    `sums` (clusters + 1, lanes padded) is zeros and gets each lane's sum for each cluster; its
    last line gathers one run at a time. `mirrored` (n + 3,) gets each point's sum over the
    lanes, unless it is empty. `lane_weights` is padded with zeros.
    """
    running = sums.shape[0] - 1
    for run in range(runs.run_of[first_point], runs.clusters.shape[0]):
        stop = runs.borders[run + 1]
        for point in range(max(first_point, runs.borders[run]), stop, 4):
            p = weights[point]
            q = weights[point + 1] if point + 1 < stop else 0.0
            r = weights[point + 2] if point + 2 < stop else 0.0
            s = weights[point + 3] if point + 3 < stop else 0.0
            to_p = to_q = to_r = to_s = wide(0.0)
            for lane in range(0, sums.shape[1], WIDE):
                a, b, c, d = four_distances(tile, lane, points, point, stop)
                added = fma(a, p, fma(b, q, fma(c, r, fma(d, s, load_wide(sums, (running, lane))))))
                store(sums, (running, lane), added)
                share = load_wide(lane_weights, lane)
                to_p, to_q = fma(a, share, to_p), fma(b, share, to_q)
                to_r, to_s = fma(c, share, to_r), fma(d, share, to_s)
            if mirrored.shape[0]:
                mirrored[point], mirrored[point + 1] = total(to_p), total(to_q)
                mirrored[point + 2], mirrored[point + 3] = total(to_r), total(to_s)
        for lane in range(0, sums.shape[1], WIDE):
            gathered = load_wide(sums, (running, lane))
            store(sums, (running, lane), wide(0.0))
            for labelling in range(runs.clusters.shape[1]):
                at = runs.clusters[run, labelling], lane
                store(sums, at, load_wide(sums, at) + gathered)


@kernel
def sum_by_cluster(table: Array, order: Array, weights: Array, borders: Array, sums: Array) -> None:
    """Fill `sums` (k, m) from `table` (m, n), whose columns `order` sorts into k runs."""
    last = table.shape[0] - 1
    for p in range(0, table.shape[0], 4):
        q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)
        for cluster in range(sums.shape[0]):
            a = b = c = d = 0.0
            for at in range(np.uint64(borders[cluster]), np.uint64(borders[cluster + 1])):
                column, weight = np.uint64(order[at]), weights[at]
                a, b = a + weight * table[p, column], b + weight * table[q, column]
                c, d = c + weight * table[r, column], d + weight * table[s, column]
            sums[cluster, p], sums[cluster, q], sums[cluster, r], sums[cluster, s] = a, b, c, d


@kernel
def measure_sparse(
    rows: Entries, columns: Entries, sizes: Array, first: int, squared: bool, table: Array
) -> None:
    """Fill `table` (m, n) with the Euclidean or Manhattan distances from rows[first:] to all.

    `columns` is the transpose. `sizes` (n,) are the sums of the rows' squares, or magnitudes: two
    rows are as far apart as these say, less what they save in the columns that they share.
    """
    for lane in range(table.shape[0]):
        row, line = first + lane, table[lane]
        for other in range(np.uint64(line.shape[0])):
            line[other] = sizes[row] + sizes[other]
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            own, column = rows.values[entry], rows.columns[entry]
            for at in range(
                np.uint64(columns.starts[column]), np.uint64(columns.starts[column + 1])
            ):
                met = columns.values[at]
                saved = 2 * own * met if squared else abs(own) + abs(met) - abs(own - met)
                line[columns.columns[at]] -= saved
        for other in range(np.uint64(line.shape[0])):
            left = line[other] if line[other] > 0 else 0.0
            line[other] = math.sqrt(left) if squared else left


@kernel
def write_silhouettes(sums: Array, start: int, stop: int, runs: LabelRuns, scores: Array) -> None:
    """Fill scores[:, start:stop] from those rows' `sums` of distances (Rousseeuw, 1987)."""
    for labelling in range(runs.clusters.shape[1]):
        for lane in range(stop - start):
            own, apart = runs.clusters[runs.run_of[start + lane], labelling], math.inf
            for other in range(runs.first_cluster[labelling], runs.first_cluster[labelling + 1]):
                mean = sums[other, lane] / runs.sizes[other]
                apart = mean if other != own and mean < apart else apart
            within = sums[own, lane] / (runs.sizes[own] - 1)
            score = (apart - within) / (apart if apart > within else within)
            defined = runs.sizes[own] > 1 and score == score
            scores[labelling, start + lane] = score if defined else 0.0
