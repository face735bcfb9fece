"""Sparse rows, and the cosine distance. For the latter, peers are given rows of length 1."""

import functools

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from benchmarks import data
from benchmarks.kmeans import each, estimator, faiss_default, make
from benchmarks.runner import Case

PEERS = ["covey", "scikit-learn"]
# Rows, columns, about how many entries a row has, k, and the float type.
SHAPES = [
    (100_000, 50_000, 100, 50, "float64"),
    (100_000, 50_000, 100, 50, "float32"),
    (300_000, 2000, 12, 200, "float32"),
    (20_000, 2**18, 200, 8, "float64"),
    (3000, 10_000, 60, 5, "float64"),
]


def documents(rows, columns, entries, k, dtype, folder):
    """Tf-idf of words drawn by Zipf's law: a third in the order of one of 2k topics."""
    rng, words = np.random.default_rng(7), int(entries * 1.25)
    ranks = (columns ** rng.random((rows, words))).astype(np.int32) - 1
    shifts = rng.integers(columns, size=2 * k, dtype=np.int32)[rng.integers(2 * k, size=(rows, 1))]
    ranks = (ranks + shifts * (rng.random(ranks.shape) < 1 / 3)) % columns
    picks = rng.permutation(columns).astype(np.int32)[ranks.ravel()]
    starts = np.arange(rows + 1, dtype=np.int32) * words
    counts = scipy.sparse.csr_array((np.ones(len(picks)), picks, starts), (rows, columns))
    counts.sum_duplicates()
    weighted = TfidfTransformer().fit_transform(counts).astype(dtype)
    # The runner saves its input as an array.
    return np.array((weighted.data, weighted.indices, weighted.indptr, columns), _record(weighted))


def _record(matrix):
    entries, borders = (matrix.nnz,), matrix.indptr.shape
    parts = ("data", matrix.dtype, entries), ("indices", "i4", entries), ("indptr", "i4", borders)
    return [*parts, ("columns", "i8")]


def matrix(record):
    shape = len(record["indptr"]) - 1, int(record["columns"])
    return scipy.sparse.csr_array((record["data"], record["indices"], record["indptr"]), shape)


def sse(record, centres):
    rows, centres = matrix(record).astype(np.float64), centres.astype(np.float64)
    return ((centres**2).sum(axis=1) - 2 * (rows @ centres.T)).min(axis=1).sum() + sum(rows.data**2)


def from_start(name, record, seed, k):
    rows = matrix(record)
    model = estimator(name)(k, init=rows[:k].toarray(), n_init=1, max_iter=20, tol=0)
    return model.fit(rows).cluster_centers_


def own_start(name, record, seed, k, kind="KMeans"):
    return estimator(name, kind)(k, random_state=seed).fit(matrix(record)).cluster_centers_


def in_chunks(name, record, seed, k):
    rows, model = matrix(record), estimator(name, "MiniBatchKMeans")(k, random_state=seed)
    for start in range(0, rows.shape[0], 1024):
        model.partial_fit(rows[start : start + 1024])
    return model.cluster_centers_


_fitted = {}


def apply(name, record, seed, k, method):
    rows = matrix(record)
    key = name, rows.shape, rows.dtype, k
    if key not in _fitted:  # Only the first turn pays for this.
        start = rows[:k].toarray()
        _fitted[key] = estimator(name)(k, init=start, n_init=1, max_iter=1).fit(rows[: 20 * k])
    getattr(_fitted[key], method)(rows)


def cases(function, loss=sse, **options):
    return [
        Case(
            f"documents {rows}x{columns} k={k} {dtype}",
            functools.partial(documents, rows, columns, entries, k, dtype),
            each(function, PEERS, **options),
            loss,
            {"k": k},
        )
        for rows, columns, entries, k, dtype in SHAPES
    ]


def cosine_loss(rows, centres):
    return (1 - (normalize(rows) @ normalize(centres).T).max(axis=1)).sum(dtype=np.float64)


def by_direction(name, rows, seed, k):
    if name == "covey":
        return estimator(name)(k, metric="cosine", random_state=seed).fit(rows).cluster_centers_
    return estimator(name)(k, random_state=seed).fit(normalize(rows)).cluster_centers_


def fast_by_direction(rows, seed, k):
    model = estimator("covey")(k, metric="cosine", effort="fast", random_state=seed)
    return model.fit(rows).cluster_centers_


def faiss_by_direction(rows, seed, k):
    return faiss_default(normalize(rows), seed, k, spherical=True)


def cosine_cases(contenders):
    return [
        Case(
            f"{kind.__name__} {rows}x{columns} k={k} float32",
            functools.partial(make, kind, rows, columns, k, "float32"),
            contenders,
            cosine_loss,
            {"k": k},
        )
        for kind, rows, columns, k in [
            (data.blobs, 100_000, 384, 50),
            (data.blobs, 300_000, 16, 20),
        ]
    ]


SUITES = {
    "sparse-same-start": cases(from_start),
    "sparse-defaults": cases(own_start),
    "sparse-mini-batch": cases(own_start, kind="MiniBatchKMeans"),
    "sparse-partial-fit": cases(in_chunks),
    "sparse-predict": cases(apply, None, method="predict"),
    "sparse-transform": cases(apply, None, method="transform"),
    "cosine": cosine_cases(each(by_direction)),
    "cosine-fast": cosine_cases({"covey": fast_by_direction, "faiss": faiss_by_direction}),
}
