"""Places on the globe, and what else the hdbscan package's users call.

The loss of a fit is its number of clusters.
"""

import copy
import functools
import importlib

import numpy as np

from benchmarks import data
from benchmarks.density import cluster_count, drawn, installed, stop_joblib_at_exit, ten_blobs
from benchmarks.runner import Case

_MIN_CLUSTER_SIZE, _MIN_SAMPLES = 15, 10
_NEW_ROWS = 2000
_BOTH = "covey", "hdbscan"


def places(rows, folder):
    """Latitudes and longitudes in radians, around towns of very different sizes."""
    rng = np.random.default_rng(0)
    towns = rng.uniform([-1, -np.pi], [1.2, np.pi], (200, 2))
    sizes = rng.lognormal(size=len(towns))
    homes = rng.choice(len(towns), rows, p=sizes / sizes.sum())
    return towns[homes] + 0.002 * rng.standard_t(4, (rows, 2)).clip(-50, 50)


def connected_graph(folder):
    """The package refuses a graph in several pieces."""
    import covey

    rows = np.random.default_rng(0).lognormal(size=(20_000, 3))
    graph = covey.kneighbors_graph(rows, 20, mode="distance")
    return graph.maximum(graph.T)


def distance_matrix(folder):
    from scipy.spatial.distance import cdist

    rows = ten_blobs(5000, 5, folder)
    return cdist(rows, rows)


def estimator(name, **options):
    if name == "hdbscan":
        options["core_dist_n_jobs"] = -1
        stop_joblib_at_exit()
    min_samples = _MIN_SAMPLES - (name == "hdbscan")  # It does not count the row itself.
    kind = importlib.import_module(name).HDBSCAN
    return kind(min_cluster_size=_MIN_CLUSTER_SIZE, min_samples=min_samples, **options)


def fit(name, rows, seed, metric):
    return estimator(name, metric=metric).fit(rows).labels_


def attribute(name, rows, seed, which):
    """Each reading is of a copy of the fitted estimator, which has not kept the answer."""
    model = estimator(name, gen_min_span_tree=True).fit(rows)
    return lambda: getattr(copy.copy(model), which)


def of_new_rows(name, rows, seed, which):
    model, new = estimator(name, prediction_data=True).fit(rows[_NEW_ROWS:]), rows[:_NEW_ROWS]
    if name == "covey":
        calls = {
            "strengths": lambda: (model.predict(new), model.predict_strength(new)),
            "outlier scores": lambda: model.predict_outlier_score(new),
            "soft labels": lambda: model.predict_proba(new),
            "soft labels of the fitted rows": lambda: model.predict_proba(rows[_NEW_ROWS:]),
        }
        return calls[which]
    import hdbscan

    calls = {
        "strengths": lambda: hdbscan.approximate_predict(model, new),
        "outlier scores": lambda: hdbscan.approximate_predict_scores(model, new),
        "soft labels": lambda: hdbscan.membership_vector(model, new),
        "soft labels of the fitted rows": lambda: hdbscan.all_points_membership_vectors(model),
    }
    return calls[which]


def _fit_case(name, make, metric):
    return Case(name, make, installed(fit, _BOTH), cluster_count, {"metric": metric})


def _call_case(call, which):
    rows = functools.partial(drawn, data.blobs, 20_000, 5)
    return Case(f"{which}, 20000x5", rows, installed(call, _BOTH), None, {"which": which}, True)


SUITES = {
    "haversine": [
        _fit_case(f"{rows} places", functools.partial(places, rows), "haversine")
        for rows in (15_000, 100_000)
    ],
    "hdbscan-calls": [
        _call_case(attribute, "outlier_scores_"),
        _call_case(attribute, "exemplars_"),
        _call_case(attribute, "relative_validity_"),
        _call_case(of_new_rows, "strengths"),
        _call_case(of_new_rows, "outlier scores"),
        _call_case(of_new_rows, "soft labels"),
        _call_case(of_new_rows, "soft labels of the fitted rows"),
        _fit_case("distances 5000x5000", distance_matrix, "precomputed"),
        _fit_case("graph of 20000 rows", connected_graph, "precomputed"),
    ],
}
