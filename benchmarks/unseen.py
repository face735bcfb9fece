"""Accuracy on generated sets that are like the tables people bring."""

import numpy as np


def _stacked(parts):
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))


def _standardised(parts):
    rows, labels = _stacked(parts)
    return (rows - rows.mean(axis=0)) / rows.std(axis=0), labels


def spending(rng):
    middles, sizes = [[5, 0.3, 3], [3.5, 1.5, 4], [2, 3, 6], [4.5, 2.5, 6.5]], [900, 600, 150, 100]
    return _standardised([rng.normal(m, 0.45, (n, 3)) for m, n in zip(middles, sizes, strict=True)])


def skewed_amounts(rng):
    shapes = [[2, 2, 14], [14, 2, 2], [3, 16, 3]]
    return _standardised([rng.gamma(shape, size=(400, 3)) for shape in shapes])


def survey_answers(rng):
    means = rng.uniform(1.5, 4.5, (4, 12))
    return _stacked([rng.normal(mean, 0.8, (200, 12)).round().clip(1, 5) for mean in means])


def purchase_counts(rng):
    return _stacked([np.sqrt(rng.poisson(rng.gamma(1, 5, 10), (300, 10))) for _ in range(5)])


def towns(rng):
    sizes = (3000 / np.arange(1, 13)).astype(int)
    return _stacked([rng.laplace(rng.uniform(0, 100, 2), n**0.5 / 35, (n, 2)) for n in sizes])


def roads(rng):
    along = rng.uniform(0, 10, (3, 500))
    curves = [np.c_[x, np.sin(x + 0.4 * lane) + 1.3 * lane] for lane, x in enumerate(along)]
    return _stacked([rng.normal(curve, 0.1) for curve in curves])


def embeddings(rng):
    topics, shared = rng.normal(0, 0.6, (12, 256)), rng.normal(0, 0.3, (10, 256))
    sizes = rng.integers(40, 400, 12)
    rows, labels = _stacked([np.tile(t, (n, 1)) for t, n in zip(topics, sizes, strict=True)])
    rows = rng.normal(rows + rng.normal(size=(len(rows), 10)) @ shared)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True), labels


def cell_markers(rng):
    def cells(n):
        return rng.normal(4 * rng.integers(2, size=8), rng.uniform(0.4, 1, 8), (n, 8))

    return _stacked([cells(n) for n in (20_000, 9000, 4000, 1500, 400, 150)])


def gene_expression(rng):
    return _stacked([rng.normal(2 * (rng.random(500) < 0.08), 1, (n, 500)) for n in (40, 30, 20)])


def machine_states(rng):
    def state():
        drift = rng.uniform(-1, 1, (600, 1)) * rng.normal(0, 1.5, 6)
        return rng.normal(0, 2, 6) + drift + 0.25 * rng.standard_t(3, (600, 6))

    return _stacked([state() for _ in range(4)])


def daily_load(rng):
    hours = np.arange(24)
    peaks = [np.exp(-(((hours - peak) / 3) ** 2)) + 0.3 for peak in (7, 13, 19, 22)]
    return _stacked([rng.normal(rng.lognormal(0, 0.25, (250, 1)) * p, 0.12) for p in peaks])


def idle_columns(rng):
    means = np.c_[[[0, 0], [5, 0], [2, 5]], np.zeros((3, 10))]
    return _standardised([rng.normal(mean, 1, (250, 12)) for mean in means])


def body_sizes(rng):
    def species(n):
        return rng.normal(rng.normal(0, 0.25, 5) + rng.normal(0, 0.2, (n, 1)), 0.06)

    return _standardised([np.exp(species(n)) for n in (45, 30, 25)])


def shares(rng):
    return _stacked([rng.dirichlet(1 + 30 * rng.dirichlet([0.7] * 6), 300) for _ in range(4)])


def waiting_times(rng):
    return _stacked([rng.lognormal(m, 0.22, (n, 1)) for m, n in [(1, 900), (2, 500), (3, 200)]])


SETS = [
    *(spending, skewed_amounts, survey_answers, purchase_counts, towns, roads, embeddings),
    *(cell_markers, gene_expression, machine_states, daily_load, idle_columns, body_sizes),
    *(shares, waiting_times),
]


def unseen(folder):
    from sklearn.cluster import HDBSCAN
    from sklearn.metrics import adjusted_rand_score

    import covey

    scores = []
    for seed, make in enumerate(SETS):
        rows, truth = make(np.random.default_rng(seed))
        models = covey.AutoCluster(), covey.MeanShift(random_state=0), HDBSCAN(copy=True)
        scores.append([adjusted_rand_score(truth, model.fit_predict(rows)) for model in models])
        auto, shift, peer = scores[-1]
        print(
            f"{make.__name__:16} {truth.max() + 1:2} groups | AutoCluster {auto:.2f}, "
            f"{models[0].n_clusters_} {models[0].verdict_} | MeanShift {shift:.2f} | "
            f"HDBSCAN {peer:.2f}"
        )
    means = "AutoCluster {:.3f}, MeanShift {:.3f}, HDBSCAN {:.3f}".format(*np.mean(scores, 0))
    print(f"Mean adjusted Rand index: {means}")


REPORTS = {"unseen": unseen}
