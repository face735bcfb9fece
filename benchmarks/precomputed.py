"""Groups from distances alone, and Leiden's choice of a resolution."""

import collections
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist, squareform

from benchmarks.automatic import CLOUDS, _labelled_sets, _score, _table_and_classes
from benchmarks.timing import quickest

_MOST_ROWS = 400  # of each table


def gower(table):
    """Numbers count by their range, and other columns by whether they differ."""
    import polars as pl

    total = np.zeros((len(table), len(table)))
    frame = pl.DataFrame(table, orient="row") if isinstance(table, np.ndarray) else table
    for column in frame:
        if column.dtype.is_numeric():
            values = column.cast(float).fill_null(strategy="mean").to_numpy()
            total += abs(values[:, None] - values) / (np.ptp(values) or 1)
        else:
            codes = column.cast(str).fill_null("").rank("dense").to_numpy()
            total += codes[:, None] != codes
    return total


def best_silhouette(distances):
    """The usual recipe with the kmedoids package, which never says that there are no groups."""
    import kmedoids

    fits = [kmedoids.fasterpam(distances, k, random_state=0).labels for k in range(2, 11)]
    return max(fits, key=lambda labels: kmedoids.silhouette(distances, labels)[0])


def from_distances(folder):
    import covey

    automatic = covey.AutoCluster(metric="precomputed")
    rng = np.random.default_rng(12)
    verdicts = collections.Counter()
    for cloud in CLOUDS.values():
        for shape in [(100, 3), (400, 2), (400, 5), (400, 20)]:
            rows = cloud(rng, *shape)
            for distances in (squareform(pdist(rows)), gower(rows)):
                verdicts[automatic.fit(distances).verdict_] += 1
    print(f"No groups, under the Euclidean and Gower's distances: {dict(verdicts)}")

    scores = []
    for path in sorted(Path(folder, "classes").glob("*.*z")):
        table, truth = _table_and_classes(path)
        chosen = rng.permutation(len(truth))[:_MOST_ROWS]
        distances, truth = gower(table[chosen]), np.unique_inverse(truth[chosen])[1]
        own = _score(truth, automatic.fit(distances).labels_)
        scores.append(
            (automatic.verdict_ != "none", own, _score(truth, best_silhouette(distances)))
        )
    found, own, peer = np.transpose(scores)
    print(f"{len(own)} tables under Gower's distance: {own.mean():.2f}, peer {peer.mean():.2f}")
    own, peer = own[found > 0], peer[found > 0]
    print(f"The {len(own)} in which groups were found: {own.mean():.2f}, peer {peer.mean():.2f}")

    for n in (1000, 4000, 8000):
        rows = rng.normal(size=(n, 20)) + rng.normal(0, 3, (6, 20))[rng.integers(6, size=n)]
        distances = squareform(pdist(rows, "cityblock"))
        calls = {
            "AutoCluster": automatic.fit,
            "choose_k": lambda matrix: covey.choose_k(matrix, metric="precomputed"),
            "kmedoids": best_silhouette,
        }
        times = (f"{name} {quickest(call, distances)[0]:.2f} s" for name, call in calls.items())
        print(f"{n} rows:", *times, sep="  ")


def resolution(folder):
    """The mean adjusted Rand index on a graph of 15 neighbours, for tables of 200 rows or more."""
    import covey

    sets = _labelled_sets(folder)
    tables = [(X, y) for _, X, y in sets["classes"] + sets["labelled"] if len(y) >= 200]
    for value in (1.0, "auto"):
        model = covey.Leiden(value, n_neighbors=15, random_state=0)
        scores = [_score(y, model.fit_predict(X)) for X, y in tables]
        print(f"resolution={value}: {np.mean(scores):.2f} on {len(scores)} tables")


REPORTS = {"from-distances": from_distances, "resolution": resolution}
