"""Sparse rows, and the cosine distance. For the latter, peers are given rows of length 1."""

import functools

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from benchmarks import data
from benchmarks.kmeans import each, estimator, faiss_default, make, own_start
from benchmarks.minibatch import in_chunks, mini_batch
from benchmarks.runner import Case

PEERS = ["covey", "scikit-learn"]
# Rows, columns, about how many entries a row has, k, and the float type.
LARGE = (100_000, 50_000, 100, 50, "float64")
SHAPES = [
    (20_000, 20_000, 80, 50, "float32"),
    (40_000, 2000, 12, 200, "float32"),
    (6000, 2**18, 200, 8, "float64"),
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
    return TfidfTransformer().fit_transform(counts).astype(dtype)


def sse(rows, centres):
    rows, centres = rows.astype(np.float64), centres.astype(np.float64)
    nearest = ((centres**2).sum(axis=1) - 2 * (rows @ centres.T)).min(axis=1)
    return nearest.sum() + (rows.data**2).sum()


def from_start(name, rows, seed, k):
    model = estimator(name)(k, init=rows[:k].toarray(), n_init=1, max_iter=20, tol=0)
    return model.fit(rows).cluster_centers_


def case(label, contenders, shape, loss=sse, staged=False):
    shape = *data.varied(*shape[:2]), *shape[2:]
    rows, columns, _, k, dtype = shape
    name = f"{label} {rows}x{columns} k={k} {dtype}"
    return Case(name, functools.partial(documents, *shape), contenders, loss, {"k": k}, staged)


def cases(function, shapes=SHAPES):
    return [case("documents", each(function, PEERS), shape) for shape in shapes]


def _stage(name, rows, seed, k, method, count=None, form="csr", weighted=False):
    """`method` of KMeans on the first `count` rows."""
    model = estimator(name)(k, init=rows[:k].toarray(), n_init=1, max_iter=10, tol=0)
    model.fit(rows[: 20 * k])
    rows = rows[:count].asformat(form)
    weights = np.random.default_rng(1).uniform(0.5, 2, rows.shape[0])
    extra = {"sample_weight": weights} if weighted else {}

    def job():
        getattr(model, method)(rows, **extra)

    return job


def method_case(method, shape, **options):
    label = " ".join([method, *(f"{name}={value}" for name, value in options.items())])
    return case(label, each(_stage, PEERS, method=method, **options), shape, None, staged=True)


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


def _stage_by_direction(name, rows, seed, k, method):
    options = {"metric": "cosine"} if name == "covey" else {}
    prepare = np.asarray if name == "covey" else normalize
    model = estimator(name)(k, random_state=seed, **options).fit(prepare(rows[:2000]))

    def job():
        getattr(model, method)(prepare(rows))

    return job


def cosine_case(method, rows, columns, k):
    return Case(
        f"cosine {method} {rows}x{columns} k={k} float32",
        functools.partial(make, data.blobs, rows, columns, k, "float32"),
        each(_stage_by_direction, method=method),
        options={"k": k},
        staged=True,
    )


_TEXTS = (10_000, 30_000, 70, 20, "float64")
SUITES = {
    "sparse-same-start": cases(from_start, [LARGE, *SHAPES[1:]]),
    "sparse-defaults": cases(own_start),
    "sparse-mini-batch": cases(mini_batch),
    "sparse-partial-fit": cases(in_chunks),
    "cosine": cosine_cases(each(by_direction)),
    "cosine-fast": cosine_cases({"covey": fast_by_direction, "faiss": faiss_by_direction}),
    "every-sparse": [
        *(method_case(method, _TEXTS) for method in ("fit", "predict", "transform", "score")),
        *(method_case("predict", _TEXTS, count=count) for count in (1, 150, 1500)),
        *(method_case(method, _TEXTS, count=1) for method in ("transform", "score")),
        method_case("fit", _TEXTS, weighted=True),
        method_case("predict", _TEXTS, form="csc"),
        *(
            method_case(method, shape)
            for shape in [
                (150, 2000, 40, 3, "float64"),
                (30_000, 8000, 50, 2, "float32"),
                (1_000_000, 300, 5, 10, "float32"),
                (8000, 1500, 20, 1000, "float32"),
            ]
            for method in ("fit", "predict")
        ),
        *(cosine_case(method, 50_000, 256, 30) for method in ("predict", "transform")),
        cosine_case("fit", 150, 768, 4),
    ],
}
