"""How many groups: speed, accuracy on labelled sets, and false alarms on data with no groups."""

import collections
import functools
import itertools
from pathlib import Path

import numpy as np

from benchmarks import data, kmeans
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


SUITES = {
    "choose-k": [
        _case("k up to 20", 100_000, 10, whole_range),
        _case("k up to 20", 2000, 5, whole_range),
        _case("AutoCluster", 1_000_000, 10, automatic),
    ]
}
REPORTS = {"battery": battery, "no-groups": no_groups}
