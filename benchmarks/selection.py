"""How many groups: speed, accuracy on labelled sets, and false alarms on data with no groups."""

import collections
import functools
import itertools
from pathlib import Path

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


def battery(folder):
    """Every NAME.data.gz beside its labels. Rows labelled 0 are noise, and are not scored."""
    from sklearn.metrics import adjusted_rand_score

    import covey

    scores = []
    for path in sorted(Path(folder, "battery").glob("*.data.gz")):
        name, rows = path.name.split(".")[0], np.loadtxt(path)
        truth = np.loadtxt(min(path.parent.glob(f"{name}.labels*")))
        auto, shift = covey.AutoCluster().fit(rows), covey.MeanShift().fit(rows)
        real = truth > 0
        scores.append([adjusted_rand_score(truth[real], m.labels_[real]) for m in (auto, shift)])
        print(
            f"{name:24} {truth.max():3.0f} groups | AutoCluster {scores[-1][0]:.2f}, "
            f"{auto.n_clusters_} {auto.verdict_} | MeanShift {scores[-1][1]:.2f} | "
            f"choose_k {covey.choose_k(rows).k}"
        )
    print(
        "Mean adjusted Rand index: AutoCluster {:.3f}, MeanShift {:.3f}".format(*np.mean(scores, 0))
    )


CLOUDS = {
    "Gaussian": lambda rng, n, d: rng.standard_normal((n, d)),
    "correlated": lambda rng, n, d: rng.standard_normal((n, d)) @ rng.standard_normal((d, d)),
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "log-normal": lambda rng, n, d: rng.lognormal(size=(n, d)),
    "heavy-tailed": lambda rng, n, d: rng.standard_t(rng.choice([1, 2, 3]), (n, d)),
    "rounded": lambda rng, n, d: np.round(rng.standard_normal((n, d)) * rng.choice([0.6, 1, 3])),
}


def no_groups(folder):
    import covey

    rng, sizes = np.random.default_rng(11), (100, 100, 200, 500, 1000, 3000, 100_000)
    for name, cloud in CLOUDS.items():
        verdicts = collections.defaultdict(list)
        for n, d in itertools.product(sizes, (1, 2, 3, 5, 10, 20, 50)):
            verdicts[covey.AutoCluster().fit(cloud(rng, n, d)).verdict_].append(f"{n}x{d}")
        others = [f"{v}: {' '.join(shapes)}" for v, shapes in verdicts.items() if v != "none"]
        print(f"{name:13} none {len(verdicts['none'])} of {7 * len(sizes)}", *others, flush=True)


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
REPORTS = {"battery": battery, "no-groups": no_groups}
