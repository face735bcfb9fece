"""K-medoids, k-medians and the scores. A peer's time includes its distance matrix."""

import functools
import importlib

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks import data
from benchmarks.kmeans import make
from benchmarks.runner import Case
from benchmarks.timing import quickest

_SCIPY_NAMES = {"manhattan": "cityblock"}


def rows_for(kind, n, columns, k, metric, folder):
    rows = make(kind, n, columns, k, "float64", folder)
    return cdist(rows, rows) if metric == "precomputed" else rows


def medoids(package, rows, seed, k, metric):
    model = importlib.import_module(package).KMedoids(k, metric=metric, random_state=seed)
    return model.fit(rows).medoid_indices_


def medoid_loss(metric, rows, chosen):
    if metric == "precomputed":
        return rows[:, chosen].min(axis=1).sum()
    return cdist(rows, rows[chosen], _SCIPY_NAMES.get(metric, metric)).min(axis=1).sum()


def medoid_case(kind, n, columns, k, metric, packages=("covey", "kmedoids")):
    return Case(
        f"{kind.__name__} {n}x{columns} k={k} {metric}",
        functools.partial(rows_for, kind, n, columns, k, metric),
        {package: functools.partial(medoids, package) for package in packages},
        functools.partial(medoid_loss, metric),
        {"k": k, "metric": metric},
    )


def score(module, name, rows, seed, **options):
    labels = np.random.default_rng(0).integers(8, size=len(rows))
    return getattr(importlib.import_module(module), name)(rows, labels, **options)


def score_case(name, n, columns, **options):
    modules = {"covey": "covey", "scikit-learn": "sklearn.metrics"}
    return Case(
        " ".join([name, f"{n}x{columns}", *options.values()]),
        functools.partial(rows_for, data.blobs, n, columns, 4, options.get("metric")),
        {who: functools.partial(score, module, f"{name}_score") for who, module in modules.items()},
        lambda rows, answer: answer,
        options,
    )


def median_iterations(folder):
    """A k-medians iteration over one of k-means that skips nothing, which is what `score` runs."""
    from covey import KMeans, KMedians

    for kind, n, columns, k, dtype in [
        (data.pixels, 273_280, 3, 16, "float32"),
        (data.blobs, 512_000, 24, 8, "float32"),
        (data.blobs, 204_800, 32, 64, "float32"),
        (data.lognormal, 150_000, 13, 30, "float64"),
        (data.patches, 102_400, 48, 128, "float32"),
        (data.blobs, 50_000, 128, 256, "float32"),
    ]:
        rows = make(kind, n, columns, k, dtype, folder)
        start = rows[np.random.default_rng(0).choice(n, k, replace=False)]
        plain, _ = quickest(KMeans(k, init=start, max_iter=1).fit(rows).score, rows)
        short, long = (KMedians(k, init=start, max_iter=most, tol=0) for most in (1, 30))
        first, whole = quickest(short.fit, rows)[0], quickest(long.fit, rows)[0]
        each = (whole - first) / (long.n_iter_ - 1)
        print(
            f"{f'{kind.__name__} {n}x{columns} k={k}':28} {each * 1e3:.1f} ms, "
            f"{each / plain:.1f} times; with the sorting {whole / long.n_iter_ / plain:.1f} times"
        )


SUITES = {
    "medoids": [
        medoid_case(data.blobs, 10_000, 8, 20, "manhattan"),
        medoid_case(data.blobs, 10_000, 8, 20, "euclidean"),
        medoid_case(data.lognormal, 5000, 2, 200, "euclidean"),
        medoid_case(data.patches, 4000, 48, 30, "chebyshev"),
        medoid_case(data.blobs, 4000, 384, 20, "cosine"),
        medoid_case(data.blobs, 4000, 8, 20, "precomputed"),
        medoid_case(data.blobs, 1000, 8, 10, "euclidean"),
        medoid_case(data.blobs, 150, 4, 3, "euclidean"),
    ],
    "medoids-million": [medoid_case(data.blobs, 1_000_000, 8, 20, "manhattan", ["covey"])],
    "scores": [
        score_case("silhouette", 30_000, 10),
        score_case("silhouette", 10_000, 30, metric="manhattan"),
        score_case("silhouette", 5000, 384, metric="cosine"),
        score_case("silhouette", 5000, 8, metric="precomputed"),
        score_case("silhouette", 150, 4),
        score_case("calinski_harabasz", 1_000_000, 10),
        score_case("davies_bouldin", 1_000_000, 10),
    ],
}
REPORTS = {"medians": median_iterations}
