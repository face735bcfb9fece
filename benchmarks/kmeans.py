"""K-means in memory. Every timing includes labels for all rows."""

import functools
import importlib
import importlib.util

import numpy as np

from benchmarks import data
from benchmarks.runner import Case
from benchmarks.timing import quickest

TUNED = [
    (data.pixels, 273_280, 3, 16),
    (data.blobs, 512_000, 2, 100),
    (data.blobs, 512_000, 24, 8),
    (data.blobs, 204_800, 32, 64),
    (data.patches, 102_400, 48, 128),
    (data.blobs, 102_400, 128, 256),
    (data.patches, 32_000, 768, 512),
]
UNSEEN = [
    (data.blobs, 1_000_000, 8, 5),
    (data.lognormal, 150_000, 13, 30),
    (data.blobs, 100_000, 70, 20),
    (data.patches, 100_000, 192, 50),
]
MODULES = {"covey": "covey", "scikit-learn": "sklearn.cluster", "intelex": "sklearnex.cluster"}


def make(kind, rows, columns, k, dtype, folder):
    return kind(rows, columns, k, folder, np.random.default_rng(7)).astype(dtype)


def sse(rows, centres):
    """In float64, on all rows, by plain NumPy."""
    total, centres = 0.0, np.asarray(centres, np.float64)
    for part in np.array_split(rows, 1 + len(rows) // 4096):
        nearest = ((centres**2).sum(axis=1) - 2 * part @ centres.T).argmin(axis=1)
        total += ((part - centres[nearest]) ** 2).sum()
    return total


def estimator(name, kind="KMeans"):
    return getattr(importlib.import_module(MODULES[name]), kind)


def given_start(rows, k):
    return rows[np.random.default_rng(0).choice(len(rows), k, replace=False)]


def from_start(name, rows, seed, k):
    model = estimator(name)(k, init=given_start(rows, k), n_init=1, max_iter=100, tol=0)
    return model.fit(rows).cluster_centers_


def own_start(name, rows, seed, k, **options):
    return estimator(name)(k, random_state=seed, **options).fit(rows).cluster_centers_


def faiss_default(rows, seed, k, start=None, **options):
    import faiss

    rows = rows.astype(np.float32, copy=False)
    model = faiss.Kmeans(rows.shape[1], k, seed=seed, **options)
    model.train(rows, init_centroids=start)
    model.index.search(rows, 1)
    return model.centroids


def faiss_from_start(rows, seed, k):
    start = given_start(rows, k).astype(np.float32)
    return faiss_default(rows, seed, k, start, niter=100, max_points_per_centroid=len(rows))


def super_kmeans(rows, seed, k):
    from superkmeans import SuperKMeans

    rows = rows.astype(np.float32, copy=False)
    model = SuperKMeans(k, rows.shape[1], False, iters=25, sampling_fraction=1.0, seed=seed)
    centres = model.train(rows)
    model.assign_training_points(rows, centres)
    return centres


_fitted = {}


def predict(name, rows, seed, k):
    key = name, rows.shape, rows.dtype, k
    if key not in _fitted:  # Only the first turn pays for this.
        _fitted[key] = estimator(name)(k, init=given_start(rows, k), n_init=1, max_iter=1).fit(rows)
    _fitted[key].predict(rows)


def each(function, names=tuple(MODULES), **options):
    present = [name for name in names if importlib.util.find_spec(MODULES[name].split(".")[0])]
    return {name: functools.partial(function, name, **options) for name in present}


def cases(contenders, loss=sse, shapes=TUNED + UNSEEN, dtypes=("float32", "float64")):
    return [
        Case(
            f"{kind.__name__} {rows}x{columns} k={k} {dtype}",
            functools.partial(make, kind, rows, columns, k, dtype),
            contenders,
            loss,
            {"k": k},
        )
        for dtype in dtypes
        for kind, *shape, k in shapes
        for rows, columns in [data.varied(*shape, kind)]
    ]


def iris(folder):
    from sklearn.datasets import load_iris

    return load_iris().data


def optima(folder):
    """Default fits on ten seeds, against the lowest SSE known or scikit-learn's best of ten."""
    for name, k, lowest in [
        ("battery/sipu_s1.data.gz", 15, 8.91765e12),
        ("battery/sipu_a3.data.gz", 50, 2.893742e10),
        ("points/birch1.data.gz", 100, 9.277286e13),
        ("points/u1060.tsp", 100, None),
        ("points/pcb3038.tsp", 100, None),
    ]:
        rows = data.point_set(folder, name)
        reference = lowest or sse(rows, own_start("scikit-learn", rows, 0, k, n_init=10))
        ratios = [sse(rows, own_start("covey", rows, seed, k)) / reference for seed in range(10)]
        against = "lowest known" if lowest else "scikit-learn's best of ten"
        print(f"{name:26} over {against}: mean {np.mean(ratios):.4f}, worst {max(ratios):.4f}")


def best_of_ten(folder):
    """Default fits on five seeds, against scikit-learn's best of ten."""
    for kind, n, columns, k in TUNED + UNSEEN:
        if n >= 100_000:
            rows = make(kind, n, columns, k, "float32", folder)
            reference = sse(rows, own_start("scikit-learn", rows, 0, k, n_init=10))
            ratios = [sse(rows, own_start("covey", rows, seed, k)) / reference for seed in range(5)]
            name = f"{kind.__name__} {n}x{columns} k={k}"
            print(f"{name:28} SSE mean {np.mean(ratios):.4f}, worst {max(ratios):.4f}", flush=True)


def growth(folder):
    """Time per iteration at ten times the rows."""
    for columns, k in [(3, 16), (24, 8), (32, 64), (128, 256)]:
        rows, seconds = make(data.blobs, 2_000_000, columns, k, "float32", folder), []
        for part in (rows[:200_000], rows) * 3:
            model = estimator("covey")(k, init=rows[:k], max_iter=20, tol=0)
            seconds.append(quickest(model.fit, part, rounds=1)[0] / model.n_iter_)
        print(f"{columns} columns, k={k}: {min(seconds[1::2]) / min(seconds[::2]):.1f} times")


_FAST = each(own_start, ["covey"], effort="fast") | {
    "faiss": faiss_default,
    "SuperKMeans": super_kmeans,
}
SUITES = {
    "same-start": cases(each(from_start) | {"faiss": faiss_from_start}),
    "defaults": cases(each(own_start)),
    "fast": cases(_FAST, shapes=[*TUNED, (data.patches, 30_000, 432, 300), *UNSEEN]),
    "predict": cases(each(predict), loss=None),
    "iris": [
        Case(f"iris k=3 n_init={n}", iris, each(own_start), sse, {"k": 3, "n_init": n})
        for n in (10, 1)
    ],
}
REPORTS = {"optima": optima, "best-of-ten": best_of_ten, "growth": growth}
