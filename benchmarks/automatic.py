"""The automatic answer: how right, how repeatable, and how much each constant matters."""

import collections
import dataclasses
import itertools
from pathlib import Path

import numpy as np

_TABLES = ("classes", "labelled")  # Their columns are prepared first.


def _table_and_classes(path):
    import polars as pl

    if path.suffix == ".npz":
        saved = np.load(path)
        return saved["X"], saved["y"]
    frame = pl.read_csv(path, infer_schema_length=None)
    return frame.drop("label"), frame["label"].to_numpy()


def _labelled_sets(folder):
    """For each collection, its sets' names, rows and classes. A negative class is not scored."""
    import covey

    sets = {"classes": [], "labelled": [], "texts": [], "shapes": [], "battery": []}
    for kind in ("classes", "labelled", "texts", "shapes"):
        paths = [*Path(folder, kind).glob("*.npz"), *Path(folder, kind).glob("*.csv.gz")]
        for path in sorted(paths):
            rows, truth = _table_and_classes(path)
            if kind in _TABLES:
                rows = covey.TablePreparer().fit_transform(rows)
            if kind != "shapes":
                truth = np.unique_inverse(truth)[1]
            sets[kind].append((path.name.split(".")[0], rows, truth))
    for path in sorted(Path(folder, "battery").glob("*.data.gz")):
        name = path.name.split(".")[0]
        truth = np.loadtxt(min(path.parent.glob(f"{name}.labels*"))) - 1
        sets["battery"].append((name, np.loadtxt(path), truth))
    return sets


def _score(truth, labels):
    from sklearn.metrics import adjusted_rand_score

    return adjusted_rand_score(truth[truth >= 0], labels[truth >= 0])


def accuracy(folder):
    """Every second set of `classes` and `shapes` was set aside during the design."""
    import covey

    for kind, sets in _labelled_sets(folder).items():
        scores = []
        for name, rows, truth in sets:
            model = covey.AutoCluster().fit(rows)
            scores.append(_score(truth, model.labels_))
            found = f"{model.n_clusters_:3} of {len(np.unique(truth[truth >= 0])):3}"
            print(f"{name:28} {scores[-1]:5.2f}  {found}  {model.verdict_}")
        print(f"{kind}: {np.mean(scores):.3f}; every second set {np.mean(scores[1::2]):.3f}")


def repeatability(folder):
    """Seeds change nothing, so this leaves out a twentieth of the rows instead, twice."""
    import covey

    sets, same, scores = _labelled_sets(folder), [], []
    for _, rows, _ in itertools.chain(*(sets[kind] for kind in _TABLES)):
        rng = np.random.default_rng(len(rows))
        one, other = (covey.AutoCluster().fit(rows[rng.random(len(rows)) > 0.05]) for _ in range(2))
        same.append((one.n_clusters_, one.verdict_) == (other.n_clusters_, other.verdict_))
        scores.append(_score(one.predict(rows), other.predict(rows)))
    print(f"The same k and verdict: {sum(same)} of {len(same)}; between them {np.mean(scores):.3f}")


def constants(folder):
    """On the sets of up to 1,000 rows and 100 columns, which keeps it to minutes."""
    import covey
    from covey.engine.selection.settings import SETTINGS

    sets = _labelled_sets(folder)
    small = [
        [(rows, truth) for _, rows, truth in sets[kind] if _is_small(rows)]
        for kind in ("labelled", "battery")
    ]

    def scores():
        means = (
            np.mean([_score(y, covey.AutoCluster().fit_predict(X)) for X, y in own])
            for own in small
        )
        return " ".join(f"{mean:.3f}" for mean in means)

    print(f"{len(small[0])} tables and {len(small[1])} shapes: {scores()}")
    for name, value in dataclasses.asdict(SETTINGS).items():
        changed = []
        for factor in (0.5, 2):
            least = 1 if name in ("count_growth", "similar_counts") else 0  # These are ratios.
            most = 0.99 if value < 1 else np.inf  # A share stays one.
            varied = type(value)(min(least + (value - least) * factor, most))
            object.__setattr__(SETTINGS, name, varied)  # The record is frozen.
            changed.append(scores())
        object.__setattr__(SETTINGS, name, value)
        print(f"{name:20} {value:6}  halved {changed[0]}  doubled {changed[1]}", flush=True)


def _is_small(rows):
    return len(rows) <= 1000 and rows.shape[1] <= 100


def _categories(rng, n, d):
    counts = rng.integers(2, 7, d + 1)
    return np.hstack([np.eye(m)[rng.choice(m, n, p=rng.dirichlet([4] * m))] for m in counts])


def _directions(rng, n, d):
    rows = rng.standard_normal((n, 4 * d))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


CLOUDS = {
    "Gaussian": lambda rng, n, d: rng.standard_normal((n, d)) @ rng.standard_normal((d, d)),
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "log-normal": lambda rng, n, d: rng.lognormal(size=(n, d)),
    "counts": lambda rng, n, d: rng.poisson(rng.uniform(0.5, 8, d), (n, d)),
    "ratings": lambda rng, n, d: 1 + rng.binomial(4, rng.uniform(0.3, 0.7, d), (n, d)),
    "categories": _categories,
    "unit vectors": _directions,
}


def no_groups(folder):
    import covey

    rng, shapes = (
        np.random.default_rng(11),
        [*itertools.product((60, 300, 1500), (1, 2, 3, 5, 10, 30))],
    )
    for name, cloud in CLOUDS.items():
        verdicts = collections.defaultdict(list)
        for n, d in [*shapes, (20_000, 2), (20_000, 8)]:
            verdicts[covey.AutoCluster().fit(cloud(rng, n, d)).verdict_].append(f"{n}x{d}")
        others = [f"{v}: {' '.join(found)}" for v, found in verdicts.items() if v != "none"]
        print(f"{name:13} none {len(verdicts['none'])} of {len(shapes) + 2}", *others, flush=True)


REPORTS = {
    "accuracy": accuracy,
    "repeatability": repeatability,
    "constants": constants,
    "no-groups": no_groups,
}
