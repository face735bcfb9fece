"""What each main job gains from more cores: measured on two, and simulated on 2 to 64.

The variable JOBS, such as "k-means,mixture", chooses some of the jobs.
"""

import os
import statistics
import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import data, replay

_ROWS = (100_000, 1_000_000)
_GROUPS = 20
# The methods that search every row's neighbours would take minutes on a million wider rows.
_COLUMNS, _NEIGHBOUR_COLUMNS = 12, 4
_CORES = (2, 8, 16, 64)
_SECONDS, _MOST_TURNS = 3, 15  # for the measurements of one job


def jobs():
    """Return each job by its name, with the number of columns that it is given."""
    import covey

    def fit(kind, *arguments, **options):
        return lambda rows: kind(*arguments, **options).fit(rows)

    def same_start(rows):
        covey.KMeans(_GROUPS, init=rows[:_GROUPS], max_iter=30, tol=0).fit(rows)

    def dbscan(rows):
        covey.DBSCAN(eps=7 * len(rows) ** (-1 / rows.shape[1])).fit(rows)

    seeded = {"random_state": 0}
    return {
        "k-means": (fit(covey.KMeans, _GROUPS, **seeded), _COLUMNS),
        "k-means with k=200": (fit(covey.KMeans, 200, **seeded), _COLUMNS),
        "k-means from a start": (same_start, _COLUMNS),
        "mini-batch": (fit(covey.MiniBatchKMeans, _GROUPS, **seeded), _COLUMNS),
        "mixture": (fit(covey.GaussianMixture, _GROUPS, **seeded), _COLUMNS),
        "k-medians": (fit(covey.KMedians, _GROUPS, **seeded), _COLUMNS),
        "k-medoids": (fit(covey.KMedoids, _GROUPS, **seeded), _COLUMNS),
        "mean shift": (fit(covey.MeanShift, bandwidth=4.0, **seeded), _COLUMNS),
        "automatic": (fit(covey.AutoCluster), _COLUMNS),
        "DBSCAN": (dbscan, _NEIGHBOUR_COLUMNS),
        "HDBSCAN": (fit(covey.HDBSCAN), _NEIGHBOUR_COLUMNS),
        "Ward": (fit(covey.AgglomerativeClustering, _GROUPS), _NEIGHBOUR_COLUMNS),
        "Leiden": (fit(covey.Leiden, **seeded), _NEIGHBOUR_COLUMNS),
        "spectral": (fit(covey.SpectralClustering, _GROUPS, **seeded), _NEIGHBOUR_COLUMNS),
    }


def measured(job):
    """Return the least seconds on one thread and on two, which take turns."""
    seconds = {1: [], 2: []}
    while len(seconds[1]) < _MOST_TURNS and sum(seconds[1]) < _SECONDS:
        for threads, times in seconds.items():
            with threadpool_limits({"openmp": threads, "blas": 1}):
                start = time.perf_counter()
                job()
                times.append(time.perf_counter() - start)
    return min(seconds[1]), min(seconds[2])


def simulated(job):
    """Return the gain on each number of cores, and the share of time under the lock."""
    # A recording that is cut up for the most cores can be replayed on fewer.
    task = replay.record(job, max(_CORES))
    stretches = list(replay.stretches(task))
    total = sum(each.seconds for each in stretches)
    locked = sum(each.seconds for each in stretches if each.locked)
    return [total / replay.Replay(task, cores).seconds for cores in _CORES], locked / total


def report(name, job, rows):
    """Print a line, and return the gain on two cores as measured and as simulated."""
    replay.record(partial(job, rows[:40_000]), 2)  # This imports and compiles.
    job(rows[:40_000])
    one, two = measured(partial(job, rows))
    gains, locked = simulated(partial(job, rows))
    figures = ", ".join(f"{x:.2f}x on {n}" for x, n in zip(gains, _CORES, strict=True))
    print(
        f"{name:21}{len(rows):>10,} x {rows.shape[1]:<3}{one:7.3f} s | measured {one / two:.2f}x | "
        f"simulated {figures} | {locked:.0%} locked",
        flush=True,
    )
    return one / two, gains[0]


def cores(folder):
    chosen = [name for name in os.environ.get("JOBS", "").split(",") if name] or list(jobs())
    gains, errors = [], []
    for count in _ROWS:
        for name in chosen:
            job, columns = jobs()[name]
            rows = data.blobs(count, columns, _GROUPS, folder, np.random.default_rng(0))
            gain, predicted = report(name, job, rows)
            gains.append(gain)
            errors.append(abs(predicted / gain - 1))
    print(f"Two threads over one, as a geometric mean: {statistics.geometric_mean(gains):.2f}x")
    print(f"The simulation of two is off by {statistics.median(errors):.0%} in the median, and")
    print(f"by {max(errors):.0%} at most.")


REPORTS = {"cores": cores}
