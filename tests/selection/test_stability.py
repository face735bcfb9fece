import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from covey import AutoCluster, GaussianMixture, KMeans, KMedoids, MeanShift, stability
from tests.samples import groups_around

CENTRES = [[0, 0], [15, 0], [0, 15]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        KMeans(3),
        GaussianMixture(3),
        MeanShift(),
        AutoCluster(),
        AgglomerativeClustering(3),
        DBSCAN(2),
        make_pipeline(StandardScaler(), KMeans(3)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_real_groups_are_highly_stable(estimator, rng):
    found = stability(estimator, pd.DataFrame(groups_around(CENTRES, 80, 1, rng)[0]), 8)
    assert found.readings == ["highly stable"] * 3
    assert np.median(found.confidence) == 1
    assert not hasattr(estimator, "n_features_in_")


def test_cuts_through_a_round_group_are_not(rng):
    rows, truth = groups_around(CENTRES[:2], [600, 60], 1, rng)
    model = KMeans(4, random_state=5).fit(rows)
    found, real = stability(model, rows), model.labels_[-1]
    assert np.array_equal(found.labels, model.labels_)
    assert found.jaccard[real] == 1
    assert np.delete(found.jaccard, real).max() < 0.85
    assert found.confidence[truth == 0].min() < 0.6
    assert len(str(found).splitlines()) == 5


def test_a_distance_matrix_is_resampled_both_ways(rng):
    rows, _ = groups_around(CENTRES, 40, 1, rng)
    assert stability(KMedoids(3, metric="precomputed"), cdist(rows, rows), 3).jaccard.min() == 1


def test_bad_input_is_named(rng):
    rows = rng.random((30, 2))
    with pytest.raises(ValueError, match="n_resamples"):
        stability(KMeans(2), rows, 0)
    with pytest.raises(ValueError, match="fitted on 20 rows"):
        stability(AgglomerativeClustering().fit(rows[:20]), rows)


def test_a_refit_has_rows_enough_for_its_clusters(rng):
    assert len(stability(KMeans(5), tuple(map(tuple, rng.normal(size=(6, 2))))).jaccard) == 5


def test_a_cluster_is_not_blamed_for_resamples_that_miss_it(rng):
    rows = np.r_[rng.normal(size=(50, 2)), [[99, 99]]]
    assert stability(DBSCAN(9, min_samples=1), rows).jaccard.tolist() == [1, 1]


@pytest.mark.parametrize("estimator", [KMeans(3), make_pipeline(StandardScaler(), KMeans(3))])
def test_a_weight_is_a_repeat_count(estimator, rng):
    rows, _ = groups_around([*CENTRES, [900, 900]], [60, 60, 1, 5], 1, rng)
    weights = np.repeat([1, 40, 0], [120, 1, 5])
    found = stability(estimator, rows[:121], 8, sample_weight=weights[:121])
    assert found.jaccard.min() > 0.95
    assert stability(KMeans(3), rows, 8, sample_weight=weights).jaccard.min() == 1
    with pytest.raises(ValueError, match="takes no sample_weight"):
        stability(AgglomerativeClustering(), rows, sample_weight=weights)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_resamples(rng):
    rows, peaks = groups_around(CENTRES, 5000, 1, rng)[0], []
    model = KMeans(3, effort="fast", random_state=0).fit(rows)
    for resamples in (16, 96):
        tracemalloc.start()
        stability(model, rows, n_resamples=resamples, random_state=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
