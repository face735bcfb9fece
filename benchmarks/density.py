"""HDBSCAN, DBSCAN and the neighbour graph.

The loss is the number of clusters, the number of core rows, or 1 / recall.
"""

import functools
import importlib
import importlib.util
import multiprocessing.util
import resource
import time
from pathlib import Path

import numpy as np

from benchmarks import data, kmeans
from benchmarks.runner import Case

_NEIGHBOURS, _MIN_SAMPLES, _MIN_CLUSTER_SIZE = 16, 10, 50
_CHECKED_ROWS = 500


def ten_blobs(rows, columns, folder):
    from sklearn.datasets import make_blobs

    return make_blobs(rows, columns, centers=10, random_state=0)[0]


def drawn(kind, rows, columns, folder):
    return kind(rows, columns, 20, folder, np.random.default_rng(11)).astype(np.float64)


def table(name, folder):
    rows = np.load(Path(folder, "labelled", f"{name}.npz"))["X"]
    return (rows - rows.mean(axis=0)) / rows.std(axis=0)


def embeddings(count, folder):
    """Sentence embeddings. Any beyond the files' are halfway between two on one topic."""
    files = [np.load(path) for path in sorted(Path(folder, "texts").glob("*.npz"))]
    rows = np.concatenate([file["X"] for file in files]).astype(np.float32)
    topics = np.concatenate([file["y"] + 1000 * at for at, file in enumerate(files)])
    rng = np.random.default_rng(0)
    by_topic = rows[np.lexsort((rng.random(len(rows)), topics))]
    between = rng.permutation(by_topic[1:] + by_topic[:-1])
    rows = np.concatenate([rng.permutation(rows), between])[:count]
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


SHAPES = {
    **{
        f"ten blobs {rows}x{columns}": functools.partial(ten_blobs, rows, columns)
        for rows, columns in [(100_000, 2), (100_000, 10), (20_000, 50)]
    },
    "embeddings 6000x384": functools.partial(embeddings, 6000),
    "overlapping 10000x128": functools.partial(drawn, data.blobs, 10_000, 128),
    "overlapping 20000x64": functools.partial(drawn, data.blobs, 20_000, 64),
    # Nothing was tuned on the rest.
    "birch1 100000x2": functools.partial(data.point_set, name="points/birch1.data.gz"),
    "pixels 100000x3": functools.partial(drawn, data.pixels, 100_000, 3),
    "lognormal 50000x5": functools.partial(drawn, data.lognormal, 50_000, 5),
    "htru2 5000x8": functools.partial(table, "htru2"),
    "pendigits 5000x16": functools.partial(table, "pendigits"),
    "patches 20000x48": functools.partial(drawn, data.patches, 20_000, 48),
}


def installed(function, names):
    modules = {name: kmeans.MODULES.get(name, name).split(".")[0] for name in names}
    present = [name for name in names if importlib.util.find_spec(modules[name])]
    return {name: functools.partial(function, name) for name in present}


@functools.cache
def stop_joblib_at_exit():
    """The hdbscan package's idle workers would keep this process waiting for minutes."""
    from joblib.externals.loky import get_reusable_executor

    def stop():
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)

    multiprocessing.util.Finalize(None, stop, exitpriority=100)


def hdbscan(name, rows, seed):
    # The hdbscan package and fast_hdbscan do not count a row among its own neighbours.
    min_samples = _MIN_SAMPLES - (name != "covey")
    options = {}
    if name == "hdbscan":
        options["core_dist_n_jobs"] = -1
        stop_joblib_at_exit()
    if name == "fast_hdbscan":  # It fails on other layouts.
        rows = np.ascontiguousarray(rows)
    estimator = importlib.import_module(name).HDBSCAN
    model = estimator(min_cluster_size=_MIN_CLUSTER_SIZE, min_samples=min_samples, **options)
    return model.fit(rows).labels_


def cluster_count(rows, labels):
    return max(1, labels.max() + 1)


def core_rows(rows, count):
    return float(count)


def with_radius(make, folder):
    """A radius at which about four rows in five are core rows."""
    from scipy.spatial.distance import cdist

    rows = make(folder)
    values = np.asarray(rows)
    distances = np.sort(cdist(values[:: max(1, len(values) // 200)], values), axis=1)
    radius = max(np.quantile(distances[:, _MIN_SAMPLES - 1], 0.8), distances[distances > 0].min())
    return rows, 1.001 * float(radius)


def dbscan(name, rows_and_radius, seed):
    rows, radius = rows_and_radius
    if name == "dbscan":
        return importlib.import_module(name).DBSCAN(rows, radius, _MIN_SAMPLES)[1].sum()
    model = kmeans.estimator(name, "DBSCAN")(radius, min_samples=_MIN_SAMPLES, n_jobs=-1)
    return len(model.fit(rows).core_sample_indices_)


def graph(name, rows, seed, exact=True):
    """Each row's neighbours, itself among them."""
    if name == "covey":
        import covey

        found = covey.kneighbors_graph(rows, _NEIGHBOURS, include_self=True, exact=exact)
        return found.indices.reshape(len(rows), -1)
    if name == "faiss":
        import faiss

        return faiss.knn(rows, rows, _NEIGHBOURS)[1]
    from evoc.knn_graph import knn_graph

    return knn_graph(rows, _NEIGHBOURS, random_state=np.random.RandomState(seed))[0]


def inverse_recall(rows, found):
    step = len(rows) // _CHECKED_ROWS
    shared = 0
    for part in np.array_split(np.arange(0, len(rows), step), 10):
        scores = np.einsum("ij,ij->i", rows, rows) - 2 * rows[part] @ rows.T
        true = scores.argpartition(_NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        shared += (true[:, :, None] == found[part, None, :]).sum()
    return len(found[::step]) * _NEIGHBOURS / shared


def _dbscan_peers(name):
    return ("covey", "scikit-learn", "intelex", *(["dbscan"] if name.endswith("x2") else []))


_EMBEDDINGS = functools.partial(embeddings, 20_000)
_WIDE_BLOBS = functools.partial(kmeans.make, data.blobs, 20_000, 384, 1, np.float32)
SUITES = {
    "hdbscan": [
        Case(
            name,
            make,
            installed(hdbscan, ("covey", "hdbscan", "fast_hdbscan")),
            cluster_count,
        )
        for name, make in SHAPES.items()
    ],
    "dbscan": [
        Case(
            name,
            functools.partial(with_radius, make),
            installed(dbscan, _dbscan_peers(name)),
            core_rows,
        )
        for name, make in SHAPES.items()
    ],
    "graph": [
        Case(name, make, installed(graph, ("covey", peer)), inverse_recall, {"exact": exact})
        for name, make, peer, exact in [
            ("exact, embeddings 20000x384", _EMBEDDINGS, "faiss", True),
            ("exact, two blobs 20000x384", _WIDE_BLOBS, "faiss", True),
            ("approximate, embeddings 20000x384", _EMBEDDINGS, "evoc", False),
        ]
    ],
}


def growth(title, make, job):
    for rows in (2000, 100_000, 1_000_000):  # The first compiles.
        made = make(rows)
        start = time.perf_counter()
        answer = job(made)
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        print(f"{title}, {rows:,} rows: {seconds:.2f} s, peak {peak:.0f} MB, {answer}", flush=True)


def hdbscan_growth(folder):
    growth(
        "HDBSCAN, ten blobs x2",
        lambda rows: ten_blobs(rows, 2, folder),
        lambda rows: f"{hdbscan('covey', rows, 0).max() + 1} clusters",
    )


def graph_growth(folder):
    from covey.engine.neighbours.graph import nearest_neighbours

    growth(
        "graph, blobs of 500 rows x128",
        lambda rows: kmeans.make(data.blobs, rows, 128, rows // 1000, np.float32, folder),
        lambda rows: f"recall {nearest_neighbours(rows, _NEIGHBOURS).recall:.3f}",
    )


REPORTS = {"hdbscan-growth": hdbscan_growth, "graph-growth": graph_growth}
