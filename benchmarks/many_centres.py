"""K-means with hundreds to tens of thousands of centres, as for a search index.

Every timing includes labels for all rows. SuperKMeans gives them in its quickest way, which is not
exact. The SSE, the imbalance and the recall all come from exact labels.
"""

import functools
import os
import time
from pathlib import Path

import numpy as np

from benchmarks.kmeans import faiss_default

COUNTS = (256, 1000, 4096, 16_384, 65_536)
_QUERIES, _NEIGHBOURS = 2000, 10
_SEARCHED_SHARE = 0.005  # of the rows
_LEAST_ROWS_PER_CENTRE = 2
_LEAST_ROWS_PER_EVEN_CELL = 32  # With fewer, a limit on size can take minutes.
_MOST_QUANTISED = 16_384  # centres. SuperKMeans 0.2 crashed with sq8 and 65,536.
# Contenders that meet every centre in each iteration are left out above this many multiply-adds.
_MOST_FLAT_WORK = 3e11
_REPEATED_BELOW = 1.5  # seconds


def covey_fit(rows, k, evenness=None, **options):
    import covey

    if evenness:
        options["size_max"] = int(np.ceil(evenness * len(rows) / k))
    model = covey.KMeans(k, random_state=0, **options).fit(rows)
    return model.cluster_centers_, model.labels_


def super_kmeans(rows, k, **options):
    from superkmeans import SuperKMeans

    model = SuperKMeans(k, rows.shape[1], **options)
    centres = model.train(rows)
    model.assign_training_points(rows, centres)
    return centres, None


def flat_super_kmeans(rows, k, **options):
    on_all_rows = {"sampling_fraction": 1.0, "max_points_per_cluster": len(rows)}
    return super_kmeans(rows, k, hierarchical=False, **on_all_rows, **options)


QUICK = {
    "SuperKMeans": super_kmeans,  # Every SSE is given over this one's.
    "covey fast": functools.partial(covey_fit, effort="fast"),
    "covey": covey_fit,
}
QUANTISED = {
    f"SuperKMeans {name}": functools.partial(super_kmeans, quantizer=name)
    for name in ("sq8", "lvq4", "rabitq")
}
EVEN = {"covey fast, size_max": functools.partial(covey_fit, effort="fast", evenness=1.5)}
FLAT = {
    "flat SuperKMeans": flat_super_kmeans,
    "flat SuperKMeans sq8": functools.partial(flat_super_kmeans, quantizer="sq8"),
    "faiss": lambda rows, k: (faiss_default(rows, 0, k, niter=10), None),
}


def nearest(points, queries, count):
    import faiss

    return faiss.knn(queries, np.ascontiguousarray(points, np.float32), count)[1]


def exact_labels(rows, centres):
    import covey

    model = covey.KMeans(len(centres))
    model.cluster_centers_ = centres
    return model.predict(rows)


def recall(labels, centres, queries, true_neighbours):
    """The share of true neighbours in the nearest cells that together hold a share of the rows.

    The cell that passes that share counts in proportion.
    """
    sizes = np.bincount(labels, minlength=len(centres))
    budget = _SEARCHED_SHARE * len(labels)
    cells = nearest(centres, queries, min(len(centres), 32 + int(8 * _SEARCHED_SHARE * len(sizes))))
    before = sizes[cells].cumsum(axis=1) - sizes[cells]
    searched = np.clip((budget - before) / np.maximum(sizes[cells], 1), 0, 1)
    in_cell = labels[true_neighbours][:, :, None] == cells[:, None, :]
    return float((in_cell * searched[:, None, :]).sum(axis=2).mean())


def timed(contender, rows, k):
    seconds = []
    while len(seconds) < 1 or (len(seconds) < 2 and seconds[0] < _REPEATED_BELOW):
        time.sleep(0.15)  # The last contender's idle threads spin for a while.
        start = time.perf_counter()
        answer = contender(rows, k)
        seconds.append(time.perf_counter() - start)
    return min(seconds), *answer


def compare(name, vectors, counts):
    rows, queries = vectors[:-_QUERIES], vectors[-_QUERIES:]
    true_neighbours = nearest(rows, queries, _NEIGHBOURS)
    for k in (k for k in counts if _LEAST_ROWS_PER_CENTRE * k <= len(rows)):
        print(f"{name}, {len(rows):,} x {rows.shape[1]}, k={k:,}")
        contenders = dict(QUICK)
        if k <= _MOST_QUANTISED:
            contenders |= QUANTISED
        if len(rows) >= _LEAST_ROWS_PER_EVEN_CELL * k:
            contenders |= EVEN
        if rows.size * k <= _MOST_FLAT_WORK:
            contenders |= FLAT
        reference = None
        for contender, fit in contenders.items():
            seconds, centres, labels = timed(fit, rows, k)
            if labels is None:
                labels = exact_labels(rows, centres)
            sse = np.square(rows - centres[labels]).sum(dtype=np.float64)
            reference = reference or sse
            imbalance = k * np.square(np.bincount(labels) / len(rows)).sum()
            found = recall(labels, centres, queries, true_neighbours)
            print(
                f"  {contender:22}{seconds:7.2f} s  SSE {sse / reference:.3f}  "
                f"imbalance {imbalance:.2f}  recall {found:.3f}",
                flush=True,
            )


def many_centres(folder):
    """The variable COUNTS, such as "1000,4096", chooses other values of k."""
    counts = [int(k) for k in os.environ.get("COUNTS", "").split(",") if k] or COUNTS
    for file in sorted(Path(folder, "vectors").glob("*.npy")):
        vectors = np.load(file).astype(np.float32, copy=False)
        for fit in (QUICK | QUANTISED | EVEN).values():  # This imports and compiles.
            fit(vectors[:30_000], 1000)
        compare(file.stem, vectors, counts)


REPORTS = {"many-centres": many_centres}
