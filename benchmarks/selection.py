"""How many groups: the speed of choosing."""

import functools

import numpy as np

from benchmarks import data, kmeans
from benchmarks.interfaces import rows_in_form
from benchmarks.runner import Case


def whole_range(rows, seed):
    import covey

    return covey.choose_k(rows, 20, random_state=seed).k


def automatic(rows, seed):
    import covey

    return covey.AutoCluster(random_state=seed).fit(rows).n_clusters_


def loop(rows, seed):
    """On at most 100,000 rows."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    def score(k, rows=rows[:100_000]):
        labels = KMeans(k, random_state=seed).fit(rows).labels_
        return silhouette_score(rows, labels, sample_size=5000, random_state=seed)

    return max(range(2, 21), key=score)


def _case(name, rows, columns, ours):
    make = functools.partial(kmeans.make, data.blobs, rows, columns, 4, "float64")
    return Case(f"{name} {rows}x{columns}", make, {"covey": ours, "scikit-learn loop": loop})


def _choose(rows, seed, method):
    import covey

    covey.choose_k(rows, 10, method=method, random_state=seed)


def _choose_by_loop(rows, seed, method):
    """What a user of the peers writes: a fit and a cheap score for each k."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances, silhouette_score
    from sklearn.mixture import GaussianMixture

    if method == "k-medoids":
        import kmedoids

        kmedoids.dynmsc(pairwise_distances(rows), 10, random_state=seed)
        return
    for k in range(2, 11):
        if method == "gaussian-mixture":
            GaussianMixture(k, random_state=seed).fit(rows).bic(rows)
        else:
            labels = KMeans(k, random_state=seed).fit(rows).labels_
            silhouette_score(rows, labels, sample_size=2048, random_state=seed)


def _automatic(rows, seed, method):
    automatic(rows, seed)


def _stability(rows, seed, method):
    import covey

    covey.stability(covey.KMeans(5), rows, random_state=seed)


def _stability_by_loop(rows, seed, method):
    from sklearn.cluster import KMeans
    from sklearn.metrics.cluster import contingency_matrix

    rng, labels = np.random.default_rng(seed), KMeans(5, random_state=seed).fit(rows).labels_
    for _ in range(20):
        chosen = np.unique(rng.integers(len(rows), size=min(len(rows), 50_000)))
        contingency_matrix(labels, KMeans(5).fit(rows[chosen]).predict(rows))


def _every(job, rows, columns, method="k-means", form="float64", kind=data.blobs):
    rows, columns = data.varied(rows, columns, kind)
    ours, loop = {
        "choose_k": (_choose, _choose_by_loop),
        "AutoCluster": (_automatic, _choose_by_loop),
        "stability": (_stability, _stability_by_loop),
    }[job]
    return Case(
        f"{job} {kind.__name__} {rows}x{columns} {form} against {method}",
        functools.partial(rows_in_form, kind, rows, columns, 3, form),
        {"covey": ours, "loop": loop},
        options={"method": method},
    )


_SHAPES = [(140, 5), (1500, 2), (9000, 1), (9000, 30), (1000, 1500)]
SUITES = {
    "choose-k": [
        _case("k up to 20", 100_000, 10, whole_range),
        _case("k up to 20", 2000, 5, whole_range),
        _case("AutoCluster", 1_000_000, 10, automatic),
    ],
    "every-selection": [
        *(_every("choose_k", *shape) for shape in [*_SHAPES, (300_000, 6)]),
        _every("choose_k", 9000, 7, form="pandas", kind=data.lognormal),
        _every("choose_k", 9000, 7, form="integers", kind=data.duplicates),
        *(
            _every("choose_k", *shape, method)
            for method in ("k-medoids", "gaussian-mixture")
            for shape in [(140, 5), (3000, 8)]
        ),
        # Of the peers' loops, that over mixtures comes nearest to doing AutoCluster's job.
        *(
            _every("AutoCluster", *shape, "gaussian-mixture")
            for shape in [(140, 5), (1500, 2), (9000, 7), (2000, 40), (500, 200)]
        ),
        *(_every("stability", *shape) for shape in [*_SHAPES, (300_000, 6)]),
    ],
}
