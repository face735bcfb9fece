"""MiniBatchKMeans, on all rows at once and in chunks."""

import functools

import numpy as np

from benchmarks import data, interfaces, kmeans
from benchmarks.runner import Case

_PAIR = ("covey", "scikit-learn")


def mini_batch(name, rows, seed, k):
    return (
        kmeans.estimator(name, "MiniBatchKMeans")(k, random_state=seed).fit(rows).cluster_centers_
    )


def in_chunks(name, rows, seed, k, size=1024):
    model = kmeans.estimator(name, "MiniBatchKMeans")(k, random_state=seed)
    for at in range(0, rows.shape[0], size):
        model.partial_fit(rows[at : at + size])
    return model.cluster_centers_


def chunk_case(kind, rows, columns, k, size, form="float64"):
    rows, columns = data.varied(rows, columns, kind)
    return Case(
        f"{kind.__name__} {rows}x{columns} k={k} {form} in chunks of {size}",
        functools.partial(interfaces.rows_in_form, kind, rows, columns, k, form),
        kmeans.each(in_chunks, _PAIR),
        _sse,
        {"k": k, "size": size},
    )


def _sse(rows, centres):
    return kmeans.sse(np.asarray(rows), centres)


def method_case(method, shape, form="float64", **options):
    classes = {name: f"{kmeans.MODULES[name]}.MiniBatchKMeans" for name in _PAIR}
    parameters = {"n_clusters": shape[2], "random_state": 0}
    return interfaces.method_case(classes, method, shape, form, parameters, **options)


_USUAL = (40_000, 20, 12)
SUITES = {
    "mini-batch": kmeans.cases(kmeans.each(mini_batch, _PAIR), dtypes=["float32"]),
    "partial-fit": kmeans.cases(kmeans.each(in_chunks, _PAIR), dtypes=["float32"]),
    "every-mini-batch": [
        *(method_case("fit", (rows, 20, 12)) for rows in (150, 8000, 10_000)),
        *(method_case("fit", shape) for shape in [(40_000, 1, 2), (6000, 1500, 10)]),
        method_case("fit", (20_000, 6, 1000)),
        method_case("fit", _USUAL, "pandas"),
        method_case("fit", _USUAL, weighted=True),
        *(method_case("fit", _USUAL, kind=kind) for kind in (data.duplicates, data.lognormal)),
        chunk_case(data.blobs, 6000, 20, 12, 16),
        *(chunk_case(data.blobs, *_USUAL, size) for size in (256, 10_000)),
        chunk_case(data.blobs, 1_200_000, 20, 12, 200_000),
        chunk_case(data.blobs, 10_000, 1500, 10, 500),
        chunk_case(data.blobs, 60_000, 6, 4000, 10_000),
        *(chunk_case(data.blobs, *_USUAL, 1000, form) for form in ("integers", "pandas", "Polars")),
        *(chunk_case(kind, *_USUAL, 1000) for kind in (data.duplicates, data.ordered)),
    ],
}
