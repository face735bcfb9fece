"""K-means with limits on size. The peer is k-means-constrained, with its defaults."""

import functools
import importlib.util
from pathlib import Path

import numpy as np

import covey
from benchmarks import data, kmeans
from benchmarks.runner import Case
from benchmarks.timing import quickest


def uneven(rows, columns, k, folder, rng):
    """Groups of very unequal size, so that the limits matter."""
    shares = rng.lognormal(size=k)
    groups = rng.choice(k, rows, p=shares / shares.sum())
    return 4 * rng.standard_normal((k, columns))[groups] + rng.standard_normal((rows, columns))


def with_covey(rows, seed, k, **limits):
    return covey.KMeans(k, random_state=seed, **limits).fit(rows).labels_


def with_peer(rows, seed, k, **limits):
    from k_means_constrained import KMeansConstrained

    return KMeansConstrained(k, random_state=seed, **limits).fit(rows).labels_


def sse_of_labels(rows, labels):
    clusters = (rows[labels == label] for label in np.unique(labels))
    return sum(np.square(members - members.mean(axis=0)).sum() for members in clusters)


def case(kind, rows, columns, k, least, most):
    """`least` and `most` are multiples of the mean size."""
    rows, columns = data.varied(rows, columns, kind)
    limits = {
        "size_min": least and int(least * rows / k),
        "size_max": most and int(np.ceil(most * rows / k)),
    }
    contenders = {"covey": with_covey}
    if importlib.util.find_spec("k_means_constrained"):
        contenders["k-means-constrained"] = with_peer
    return Case(
        f"{kind.__name__} {rows}x{columns} k={k} sizes {limits['size_min']}-{limits['size_max']}",
        functools.partial(kmeans.make, kind, rows, columns, k, "float64"),
        contenders,
        sse_of_labels,
        {"k": k, **limits},
    )


def many_centres(folder):
    """What even cells add to a fit, in seconds and in exact labellings of all rows."""
    path = Path(folder, "vectors", "sift.npy")
    if path.exists():
        rows = np.load(path)[:200_000]
    else:
        rows = kmeans.make(data.patches, 200_000, 147, 0, "float32", folder)
    k = 4096
    size_max = round(1.5 * len(rows) / k)
    options = {"n_clusters": k, "effort": "fast", "random_state": 0}
    with_covey(rows[:3000], 0, 30, size_max=100)  # so that nothing is compiled later
    plain_seconds, plain = quickest(covey.KMeans(**options).fit, rows, rounds=1)
    seconds, limited = quickest(covey.KMeans(**options, size_max=size_max).fit, rows, rounds=1)
    labelling, _ = quickest(plain.predict, rows)
    print(f"{rows.shape[0]}x{rows.shape[1]} k={k}: one labelling takes {labelling:.3g} s")
    print(f"no limit: {plain_seconds:.3g} s, largest {plain.cluster_sizes_.max()}")
    print(
        f"size_max={size_max}: {seconds:.3g} s, or {(seconds - plain_seconds) / labelling:.1f} "
        f"labellings more, with {limited.inertia_ / plain.inertia_:.4f} of the SSE"
    )


SUITES = {
    "size-limits": [
        case(data.blobs, 240, 6, 40, 1, 1),
        case(uneven, 3000, 2, 30, 1, 1),
        case(uneven, 3000, 10, 15, 0.5, 1.5),
        case(uneven, 4000, 2, 25, None, 1.2),
        case(data.lognormal, 5000, 8, 10, 0.5, None),
        case(data.patches, 4000, 48, 40, None, 1.5),
        case(data.pixels, 20_000, 3, 8, 1, 1),
    ]
}
REPORTS = {"even-cells": many_centres}
