"""K-medoids, k-medians and the scores. A peer's time includes its distance matrix."""

import functools
import importlib
from dataclasses import replace

import numpy as np
import scipy.sparse
from scipy.spatial.distance import cdist

from benchmarks import data
from benchmarks.interfaces import method_case, rows_in_form
from benchmarks.kmeans import make
from benchmarks.runner import Case
from benchmarks.timing import quickest

_AWKWARD = data.duplicates, data.ordered, data.lognormal
_OTHER_METRICS = "manhattan", "chebyshev", "cosine", "precomputed"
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
    n, columns = data.varied(n, columns, kind)
    return Case(
        f"{kind.__name__} {n}x{columns} k={k} {metric}",
        functools.partial(rows_for, kind, n, columns, k, metric),
        {package: functools.partial(medoids, package) for package in packages},
        functools.partial(medoid_loss, metric),
        {"k": k, "metric": metric},
    )


def _score(module, name, rows, seed, k, **options):
    labels = np.random.default_rng(0).integers(k, size=rows.shape[0])
    return functools.partial(
        getattr(importlib.import_module(module), name), rows, labels, **options
    )


def _scored_rows(kind, n, columns, form, metric, folder):
    if form == "sparse":
        entries = min(50, columns // 10)
        return scipy.sparse.random_array((n, columns), density=entries / columns, rng=n).tocsr()
    rows = rows_in_form(kind, n, columns, 4, form, folder)
    return cdist(rows, rows) if metric == "precomputed" else rows


def score_case(name, n, columns, k=8, form="float64", kind=data.blobs, **options):
    n, columns = data.varied(n, columns, kind)
    modules = {"covey": "covey", "scikit-learn": "sklearn.metrics"}
    words = [name, kind.__name__, f"{n}x{columns} k={k}", form, *map(str, options.values())]
    return Case(
        " ".join(words),
        functools.partial(_scored_rows, kind, n, columns, form, options.get("metric")),
        {who: functools.partial(_score, path, f"{name}_score") for who, path in modules.items()},
        lambda rows, answer: answer,
        {"k": k, **options},
        staged=True,
    )


def medoid_method(method, shape, form="float64", metric="euclidean"):
    classes = {"covey": "covey.KMedoids", "kmedoids": "kmedoids.KMedoids"}
    case = method_case(classes, method, shape, form, {"n_clusters": shape[2], "metric": metric})
    return replace(case, name=f"{case.name} {metric}")


def _pairwise(rows, seed, n_clusters, metric):
    from sklearn.metrics import pairwise_distances

    def job():
        pairwise_distances(rows, rows[:n_clusters], metric)

    return job


def medoid_transform(*details):
    """`kmedoids` 0.5.5 fails in `transform`, so the peer is the function that it means to call."""
    case = medoid_method("transform", *details)
    return replace(case, contenders={"covey": case.contenders["covey"], "scikit-learn": _pairwise})


def median_fit(shape, form="float64", **more):
    """No library has k-medians. Scikit-learn's k-means, an easier job, gives the scale."""
    classes = {"covey": "covey.KMedians", "scikit-learn k-means": "sklearn.cluster.KMeans"}
    return method_case(
        classes, "fit", shape, form, {"n_clusters": shape[2], "random_state": 0}, **more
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
    "every-distance": [
        *(
            medoid_case(data.blobs, *shape, "euclidean")
            for shape in [
                (140, 5, 4),
                (400, 3, 6),
                (1200, 6, 2),
                (3000, 1, 7),
                (2500, 12, 400),
                (3000, 90, 12),
                (3000, 100, 12),
                (1500, 1500, 9),
                (6000, 200, 15),
            ]
        ),
        *(medoid_case(kind, 2500, 7, 9, "euclidean") for kind in _AWKWARD),
        *(medoid_case(data.blobs, 2500, 20, 9, metric) for metric in _OTHER_METRICS),
        medoid_case(data.blobs, 300, 5, 4, "precomputed"),
        medoid_case(data.blobs, 2000, 768, 10, "cosine"),
        medoid_case(data.blobs, 2000, 300, 10, "manhattan"),
        *(medoid_method("fit", (2000, 9, 6), form) for form in ("float32", "integers", "Fortran")),
        *(
            make_case(*case)
            for make_case in (functools.partial(medoid_method, "predict"), medoid_transform)
            for case in [
                [(140, 5, 4)],
                [(1_000_000, 6, 9)],
                [(300_000, 14, 40), "float32"],
                [(300_000, 14, 9), "Fortran"],
                [(30_000, 400, 25), "float32", "cosine"],
                [(30_000, 400, 25)],
                [(200_000, 14, 40), "float64", "manhattan"],
            ]
        ),
        median_fit((140, 5, 4)),
        median_fit((9000, 11, 7)),
        median_fit((9000, 11, 7), kind=data.lognormal, weighted=True),
        median_fit((1_000_000, 4, 6), "float32"),
        median_fit((40_000, 9, 300)),
        median_fit((6000, 600, 10), "float32"),
    ],
    "every-score": [
        *(
            score_case("silhouette", *shape)
            for shape in [
                (140, 5, 3),
                (900, 7, 4),
                (6000, 1, 2),
                (6000, 12, 90),
                (6000, 12, 100),
                (6000, 12, 2000),
                (5000, 40),
                (4000, 120),
                (4000, 400),
                (2000, 1500),
            ]
        ),
        *(score_case("silhouette", 3000, 9, form=form) for form in ("float32", "bytes", "pandas")),
        *(score_case("silhouette", 3000, 25, metric=metric) for metric in _OTHER_METRICS),
        score_case("silhouette", 4000, 768, form="float32", metric="cosine"),
        score_case("silhouette", 4000, 400, form="float32"),
        score_case("silhouette", 3000, 25, metric="correlation"),
        score_case("silhouette", 1_000_000, 9, sample_size=3000),
        score_case("silhouette", 5000, 20_000, form="sparse"),
        score_case("silhouette", 5000, 20_000, form="sparse", metric="cosine"),
        score_case("silhouette", 4000, 300, form="sparse"),
        score_case("silhouette", 2000, 3000, form="sparse", metric="manhattan"),
        *(
            score_case(name, *case)
            for name in ("calinski_harabasz", "davies_bouldin")
            for case in [
                (140, 5, 3),
                (9000, 11),
                (1_000_000, 1, 2),
                (10_000, 1500, 8, "float32"),
                (50_000, 20, 2000),
                (500_000, 12, 8, "Fortran"),
                (500_000, 12, 8, "Polars"),
            ]
        ),
    ],
}
REPORTS = {"medians": median_iterations}
