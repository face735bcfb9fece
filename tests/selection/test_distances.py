"""The automatic answer and the choice of k, from a matrix of distances."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import covey
from covey.engine.selection import distances
from covey.engine.selection.settings import Settings
from covey.engine.stats.principal_coordinates import principal_coordinates

pytestmark = pytest.mark.slow


def automatic(matrix, **options):
    return covey.AutoCluster(metric="precomputed").fit(matrix, **options)


def gower(numbers, categories=None):
    scaled = numbers / np.ptp(numbers, axis=0)
    total = cdist(scaled, scaled, "cityblock")
    if categories is not None:
        total += (categories[:, None] != categories).sum(axis=2)
    return total


@pytest.fixture(scope="module")
def blobs():
    rows, truth = make_blobs(300, n_features=6, centers=4, random_state=1)
    return rows, cdist(rows, rows, "cityblock"), truth


def test_euclidean_distances_give_back_the_rows(rng):
    rows = rng.standard_normal((200, 5)) * [9, 5, 3, 1, 0.1]
    matrix = cdist(rows, rows)
    coordinates = principal_coordinates(matrix, np.arange(0, 200, 2), 50)
    placed = coordinates.place(matrix) * coordinates.unit
    assert coordinates.dimensions == 5
    assert np.allclose(cdist(placed, placed), matrix, atol=1e-3)


def test_groups_are_found_and_new_rows_are_labelled(blobs):
    _, matrix, truth = blobs
    model = automatic(matrix[:200, :200])
    assert (model.n_clusters_, model.verdict_, model.cluster_centers_) == (4, "separate", None)
    labels = model.predict(matrix[:, :200])
    assert np.array_equal(labels[:200], model.labels_)
    assert adjusted_rand_score(truth, labels) == 1
    assert covey.stability(model, matrix[:200, :200], 2).jaccard.min() > 0.9


def test_groups_may_be_curved():
    rows, truth = make_moons(400, noise=0.05, random_state=0)
    assert adjusted_rand_score(truth, automatic(gower(rows)).labels_) == 1


def test_rows_beyond_the_landmarks_are_placed(blobs, monkeypatch):
    monkeypatch.setattr(distances, "SETTINGS", Settings(sample_rows=60))
    assert adjusted_rand_score(blobs[2], automatic(blobs[1]).labels_) == 1


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_and_the_float_type_change_nothing(blobs, unit):
    scaled = (blobs[1] * unit).astype(np.float32)
    assert adjusted_rand_score(blobs[2], automatic(scaled).labels_) == 1


def test_rows_of_weight_zero_are_absent(blobs):
    _, matrix, truth = blobs
    assert automatic(matrix, sample_weight=truth > 0).n_clusters_ == 3


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_matrix_of_blocks_has_groups(noise, rng):
    truth = np.arange(300) % 3
    upper = np.triu(0.3 + rng.uniform(0, noise, (300, 300)) + (truth[:, None] != truth), 1)
    assert adjusted_rand_score(truth, automatic(upper + upper.T).labels_) == 1


def under(metric, rows):
    return cdist(rows, rows, metric)


NO_GROUPS = {
    "normal": lambda rng: under("euclidean", rng.standard_normal((300, 4))),
    "skewed": lambda rng: under("euclidean", rng.lognormal(size=(300, 5))),
    "a box": lambda rng: under("chebyshev", rng.random((300, 3))),
    "flags": lambda rng: under("jaccard", rng.random((300, 20)) < 0.3),
    "ratings": lambda rng: gower(rng.binomial(4, 0.5, (300, 4))),
    "mixed columns": lambda rng: gower(rng.normal(size=(400, 3)), rng.integers(3, size=(400, 2))),
    "equal rows": lambda rng: np.zeros((30, 30)),
    "equally far rows": lambda rng: 1 - np.eye(100),
    "one row": lambda rng: np.zeros((1, 1)),
}


@pytest.mark.parametrize("make", NO_GROUPS.values(), ids=NO_GROUPS)
def test_data_with_no_groups(make, rng):
    model = automatic(make(rng))
    assert (model.n_clusters_, model.verdict_) == (1, "none")


def test_categories_that_go_with_the_numbers_are_groups(rng):
    truth = rng.integers(2, size=400)
    matrix = gower(rng.normal(size=(400, 3)) + 2 * truth[:, None], truth[:, None])
    assert adjusted_rand_score(truth, automatic(matrix).labels_) == 1


def test_choose_k_scores_medoids_on_the_matrix(blobs, rng):
    _, matrix, truth = blobs
    choice = covey.choose_k(matrix, 6, metric="precomputed")
    assert (choice.k, choice.table["k"]) == (4, [1, 2, 3, 4, 5, 6])
    assert adjusted_rand_score(truth, choice.model.predict(matrix)) == 1
    model = choice.models[3]
    assert model.metric == "precomputed"
    assert choice.table["sse"][2] == pytest.approx(matrix[model.medoid_indices_].min(axis=0).sum())
    score = covey.silhouette_score(matrix, model.labels_, metric="precomputed")
    assert choice.table["silhouette"][2] == pytest.approx(score)
    assert covey.choose_k(NO_GROUPS["a box"](rng), metric="precomputed").k == 1


@pytest.mark.parametrize("call", [automatic, lambda X: covey.choose_k(X, metric="precomputed")])
def test_what_is_no_matrix_of_distances_is_refused(call, blobs):
    rows, matrix, _ = blobs
    for wrong, message in [
        (abs(rows), "square"),
        (-matrix, "negative"),
        (np.exp(-matrix), "diagonal"),
        (np.where(matrix > 30, np.nan, matrix), "NaN"),
    ]:
        with pytest.raises(covey.InputError, match=message):
            call(wrong)
    with pytest.raises(TypeError, match="dense"):
        call(sparse.csr_array(matrix))


def test_other_methods_are_refused(blobs):
    with pytest.raises(covey.InputError, match="k-medoids"):
        covey.choose_k(blobs[1], method="k-means", metric="precomputed")
